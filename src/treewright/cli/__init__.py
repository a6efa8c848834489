"""The ``treewright`` command."""
