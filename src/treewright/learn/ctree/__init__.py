"""Conditional inference trees (Hothorn, Hornik and Zeileis 2006), as the R package party grows them."""
