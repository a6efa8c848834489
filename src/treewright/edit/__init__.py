"""Changing a fitted tree by hand, with every figure kept true and a record of each change."""
