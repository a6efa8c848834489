"""Models as SQL, Python, PMML and DOT."""
