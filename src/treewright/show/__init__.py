"""Models and results, for people to read."""
