"""Tables larger than memory: kept on disk, read in chunks, and shared with a cluster."""
