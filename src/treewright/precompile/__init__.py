"""Compiling every kernel ahead of its use, as the wheel's build does: ``python -m treewright.precompile``."""
