"""Error-based pruning, with subtree raising: C4.5's (Quinlan 1993, chapter 4), and C5.0's local pruning."""
