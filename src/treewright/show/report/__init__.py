"""The HTML report: one file that needs no network and holds no training rows."""
