"""Ranking each column once, so that growing sees small integers and never sorts."""
