"""Rates by segment: counting rows, and the tables that follow from the counts."""
