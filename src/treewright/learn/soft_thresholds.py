"""Soft thresholds: how far from each threshold it hardly matters which way a case goes.

C4.5 and C5.0 both try a test's cases on each of its sides, and differ in how they draw bounds from the errors.
"""

import math

import numpy as np

from treewright.data.table import Table
from treewright.learn.node_rows import NodeRows, rows_at_tests
from treewright.model.nodes import NO_BRANCH, THRESHOLD
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def soften_as_c45(tree: Tree, table: Table, runner: Runner) -> tuple[Tree, list[int]]:
    """Give each threshold bounds; return the new tree, and those nodes in preorder."""
    softened, visited, rows = tree.copy(), [], np.arange(table.n_rows)
    for at in rows_at_tests(tree, table, rows, table.weights_of(rows), runner, shares_unknowns=False):
        node = softened.nodes[at.node]
        if node["kind"] == THRESHOLD:
            runner.report("Softening thresholds", tree.numbers[at.node] / len(tree))
            visited.append(at.node)
            # Unknowns that are a value of their own do not move with the threshold.
            if len(known := at.weights[~np.isnan(table.values[at.rows, node["column"]])]):
                by_value = _errors_by_value(tree, table, at, runner)
                node["lower"], node["upper"] = _c45_bounds(tree, float(node["threshold"]), known.sum(), *by_value)
    return softened, visited


def _c45_bounds(
    tree: Tree, threshold: float, weight: float, values: Array, if_low: Array, if_high: Array
) -> tuple[float, float]:
    """Find how far the threshold could move each way before the errors rise by a standard deviation."""
    errors = if_high.sum() + np.cumsum(if_low - if_high)
    is_low = values <= threshold + (1e-6 if tree.schema.precision == "single" else 0.0)
    at_threshold = errors[is_low][-1] if is_low.any() else if_high.sum()
    limit = at_threshold + math.sqrt((at_threshold + 0.5) * (weight - at_threshold + 0.5) / (weight + 1))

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


def soften_as_c50(tree: Tree, table: Table, rows: Array, weights: Array, runner: Runner) -> Tree:
    """Move each threshold to the middle of its gap, and give it bounds."""
    errors, result = tree.nodes["estimate"].copy(), tree.copy()
    visits = rows_at_tests(tree, table, rows, weights, runner)
    # C5.0 counts no errors below a test that meets unknown values.
    for index in sorted((at.node for at in visits if (at.branches == NO_BRANCH).any()), reverse=True):
        lost = errors[index]
        errors[index] = 0.0
        while index:
            index = tree.parents[index]
            errors[index] -= lost
    for at in rows_at_tests(tree, table, rows, weights, runner):
        index, node = at.node, result.nodes[at.node]
        if node["kind"] != THRESHOLD or not ((at.branches == 0).any() and (at.branches == 1).any()):
            continue
        runner.report("Softening thresholds", tree.numbers[index] / len(tree))
        known, (values, if_low, if_high) = at.weights[at.branches >= 0].sum(), _errors_by_value(tree, table, at, runner)
        deviation = math.sqrt(max(errors[index] * (known - errors[index]), 0.0) / (known + 0.001))
        cut = values.searchsorted(node["threshold"], "right")
        lower = _c50_bound(values[:cut][::-1], if_low[:cut][::-1], if_high[:cut][::-1], deviation)
        upper = _c50_bound(values[cut:], if_high[cut:], if_low[cut:], deviation)
        middle = values[cut - 1] / 2 + values[cut] / 2
        if math.isfinite(upper - lower) and values[cut - 1] < middle < values[cut]:
            node["lower"], node["threshold"], node["upper"] = lower, middle, upper
    return result


def _c50_bound(values: Array, own_errors: Array, other_errors: Array, deviation: float) -> float:
    """The first value, going outward, by which the other side has clearly done worse."""
    own, other = np.cumsum(own_errors), np.cumsum(other_errors)
    is_clear = (other > 2 * own + 1) | (other - own > deviation)
    return float(values[is_clear.argmax() if is_clear.any() else -1])


def _errors_by_value(tree: Tree, table: Table, at: NodeRows, runner: Runner) -> tuple[Array, Array, Array]:
    """Try a threshold's rows on both its sides; return their distinct values, and each one's errors on each side."""
    values = table.values[at.rows, tree.nodes["column"][at.node]]
    is_number = ((at.branches == 0) | (at.branches == 1)) & ~np.isnan(values)
    rows, weights = at.rows[is_number], at.weights[is_number]
    values, ranks = np.unique(values[is_number], return_inverse=True)
    if_low, if_high = (
        np.bincount(ranks, weights * (tree.outcome(table.cells, rows, runner, child).answers() != table.labels[rows]))
        for child in tree.children(at.node)[:2]
    )
    return values, if_low, if_high
