"""Which of a table's rows reach a tree's nodes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.model.counting import branches_at, rows_at
from treewright.model.nodes import NO_BRANCH
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


class NodeRows(NamedTuple):
    """The rows that reach a node, with their weights there and their branches at its test."""

    node: int
    rows: Array
    weights: Array
    branches: Array


def rows_at_tests(
    tree: Tree, table: Table, rows: Array, weights: Array, runner: Runner, shares_unknowns: bool = True
) -> Iterator[NodeRows]:
    """Send rows down a tree, and give those at each test in preorder. Unknowns are shared out, or go no further."""
    waiting = [(0, rows, weights)] if tree.children(0) else []
    while waiting:
        index, rows, weights = waiting.pop()
        branches = branches_at(tree, index, table.cells, rows, runner)
        yield NodeRows(index, rows, weights, branches)
        is_shared = (branches == NO_BRANCH) & shares_unknowns
        for branch, child in reversed(list(enumerate(tree.children(index)))):
            if tree.children(child) and (goes := (branches == branch) | is_shared).any():
                share = tree.nodes["weight"][child] / tree.nodes["weight"][index]
                waiting.append((child, rows[goes], weights[goes] * np.where(is_shared[goes], share, 1.0)))


def table_at(tree: Tree, index: int, table: Table, runner: Runner, kept: Table | None = None) -> Table:
    """The rows that reach a node, with their weights there. The table must code its levels as the tree does.

    They are copied from ``kept``, if only some of the table's columns are wanted.
    """
    rows, shares = rows_at(tree, index, table, runner)
    weights = table.weights_of(rows) * shares
    return replace((kept or table).take(rows), weights=None if (weights == 1).all() else weights)
