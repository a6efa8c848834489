"""From a file or a frame to an encoded table."""
