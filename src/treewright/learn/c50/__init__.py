"""C5.0, release 2.07: trees, rule sets, boosting and winnowing."""
