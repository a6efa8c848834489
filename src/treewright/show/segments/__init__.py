"""Segments and reasons as frames, text, plots and a workbook."""
