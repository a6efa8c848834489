"""Soft thresholds: how far each threshold could move before the errors rise by a standard deviation."""

import math
from collections.abc import Iterator

import numpy as np

from treewright.data.table import Table
from treewright.model.building import rows_by_branch
from treewright.model.nodes import THRESHOLD
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def soften(tree: Tree, table: Table, runner: Runner) -> tuple[Tree, list[int]]:
    """The tree with bounds on its thresholds, and the nodes that were given them, in preorder."""
    softened, visited = tree.copy(), []
    for index, rows in _tests_with_known_rows(tree, table, runner):
        node = softened.nodes[index]
        if node["kind"] == THRESHOLD:
            runner.report("Softening thresholds", tree.numbers[index] / len(tree))
            visited.append(index)
            # Unknowns that are a value of their own do not move with the threshold.
            if len(rows := rows[~np.isnan(table.values[rows, node["column"]])]):
                node["lower"], node["upper"] = _bounds(tree, table, index, rows, runner)
    return softened, visited


def _tests_with_known_rows(tree: Tree, table: Table, runner: Runner) -> Iterator[tuple[int, Array]]:
    """A row whose value is unknown at a test plays no part there or below."""
    waiting = [(0, np.arange(table.n_rows))]
    while waiting:
        index, rows = waiting.pop()
        if len(rows) and tree.children(index):
            branches = rows_by_branch(tree, index, table.cells, rows, runner)
            yield index, np.concatenate(branches)
            waiting.extend(reversed(list(zip(tree.children(index), branches, strict=True))))


def _bounds(tree: Tree, table: Table, index: int, rows: Array, runner: Runner) -> tuple[float, float]:
    node = tree.nodes[index]
    threshold, weights = float(node["threshold"]), table.weights_of(rows)
    if_low, if_high = (
        weights * (tree.outcome(table.cells, rows, runner, start=child).answers() != table.labels[rows])
        for child in tree.children(index)[:2]
    )
    values, ranks = np.unique(table.values[rows, node["column"]], return_inverse=True)
    errors = if_high.sum() + np.cumsum(np.bincount(ranks, if_low - if_high))
    is_low = values <= threshold + (1e-6 if tree.schema.precision == "single" else 0.0)
    at_threshold, n = errors[is_low][-1] if is_low.any() else if_high.sum(), weights.sum()
    limit = at_threshold + math.sqrt((at_threshold + 0.5) * (n - at_threshold + 0.5) / (n + 1))

    def crossing(pair: int) -> float:
        low, high = values[pair : pair + 2].tolist()
        along = float((limit - errors[pair]) / (errors[pair + 1] - errors[pair]))
        return low + along * (high - low) if math.isfinite(high - low) else threshold

    too_many = errors > limit
    falls = np.flatnonzero(too_many[:-1] & ~too_many[1:] & is_low[1:])
    rises = np.flatnonzero(~too_many[:-1] & too_many[1:] & ~is_low[1:])
    lower = crossing(falls[0]) if len(falls) else values[0]
    upper = crossing(rises[-1]) if len(rises) else values[-1]
    return min(lower, threshold), max(upper, threshold)
