"""Reading a table from a file, in three stages.

1. A library splits the file into columns of text (``delimited``, ``workbook``) or of typed values (the other formats).
2. ``heading`` and ``tidying`` find the table among them.
3. ``kinds`` settles how each column is to be read, and ``converting`` reads it so, a whole column at a time.
"""
