"""Finding a node's best split: what a learner's splitter is shown, and the scans that it can use."""
