"""Soft thresholds: how far from each threshold it hardly matters which way a case goes."""

import math

import numpy as np

from treewright.data.table import Table
from treewright.learn.node_rows import errors_by_value, rows_at_tests
from treewright.model.nodes import NO_BRANCH, THRESHOLD
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def softened(tree: Tree, table: Table, rows: Array, weights: Array, runner: Runner) -> Tree:
    """Each threshold moves to the middle of its gap, and gets bounds."""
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
        known, (values, if_low, if_high) = at.weights[at.branches >= 0].sum(), errors_by_value(tree, table, at, runner)
        deviation = math.sqrt(max(errors[index] * (known - errors[index]), 0.0) / (known + 0.001))
        cut = values.searchsorted(node["threshold"], "right")
        lower = _bound(values[:cut][::-1], if_low[:cut][::-1], if_high[:cut][::-1], deviation)
        upper = _bound(values[cut:], if_high[cut:], if_low[cut:], deviation)
        middle = values[cut - 1] / 2 + values[cut] / 2
        if math.isfinite(upper - lower) and values[cut - 1] < middle < values[cut]:
            node["lower"], node["threshold"], node["upper"] = lower, middle, upper
    return result


def _bound(values: Array, own_errors: Array, other_errors: Array, deviation: float) -> float:
    """The first value, going outward, by which the other side has clearly done worse."""
    own, other = np.cumsum(own_errors), np.cumsum(other_errors)
    is_clear = (other > 2 * own + 1) | (other - own > deviation)
    return float(values[is_clear.argmax() if is_clear.any() else -1])
