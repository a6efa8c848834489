"""Soft thresholds: how far each threshold could move before the errors rise by a standard deviation."""

import math

import numpy as np

from treewright.data.table import Table
from treewright.learn.node_rows import errors_by_value, rows_at_tests
from treewright.model.nodes import THRESHOLD
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def soften(tree: Tree, table: Table, runner: Runner) -> tuple[Tree, list[int]]:
    """The tree with bounds on its thresholds, and the nodes that were given them, in preorder."""
    softened, visited, rows = tree.copy(), [], np.arange(table.n_rows)
    for at in rows_at_tests(tree, table, rows, table.weights_of(rows), runner, shares_unknowns=False):
        node = softened.nodes[at.node]
        if node["kind"] == THRESHOLD:
            runner.report("Softening thresholds", tree.numbers[at.node] / len(tree))
            visited.append(at.node)
            # Unknowns that are a value of their own do not move with the threshold.
            if len(known := at.weights[~np.isnan(table.values[at.rows, node["column"]])]):
                by_value = errors_by_value(tree, table, at, runner)
                node["lower"], node["upper"] = _bounds(tree, float(node["threshold"]), known.sum(), *by_value)
    return softened, visited


def _bounds(
    tree: Tree, threshold: float, n: float, values: Array, if_low: Array, if_high: Array
) -> tuple[float, float]:
    errors = if_high.sum() + np.cumsum(if_low - if_high)
    is_low = values <= threshold + (1e-6 if tree.schema.precision == "single" else 0.0)
    at_threshold = errors[is_low][-1] if is_low.any() else if_high.sum()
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
