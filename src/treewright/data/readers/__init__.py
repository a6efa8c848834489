"""The file formats, and the tidying and typing that they share."""
