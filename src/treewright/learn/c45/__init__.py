"""C4.5 Release 8 (Quinlan 1993, "C4.5: Programs for Machine Learning"; 1996 for its treatment of numbers)."""

# Release 8's margin in comparing gains and errors.
EPSILON = 0.001
