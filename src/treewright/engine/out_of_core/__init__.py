"""Growing a tree on a table that is larger than the memory budget."""
