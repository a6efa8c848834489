"""C4.5's rules: an ordered list, drawn from the paths of an unpruned tree (Quinlan 1993, chapter 5)."""
