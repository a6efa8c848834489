"""Pictures. Import these modules only when drawing, since they import matplotlib."""
