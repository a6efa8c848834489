"""Growing a tree in memory: the loop that splits node after node, its arrays, and its threads."""
