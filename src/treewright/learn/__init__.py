"""The learners. Each is a dataclass of settings and a function from a table to a tree."""
