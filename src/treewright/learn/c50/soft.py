"""Soft thresholds: how far from each threshold it hardly matters which way a case goes."""

import math
from collections.abc import Iterator

import numpy as np

from treewright.data.table import Table
from treewright.model.building import branches_at
from treewright.model.nodes import NO_BRANCH, THRESHOLD
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def softened(tree: Tree, table: Table, rows: Array, weights: Array, runner: Runner) -> Tree:
    """Each threshold moves to the middle of its gap, and gets bounds."""
    errors, result = tree.nodes["estimate"].copy(), tree.copy()
    visits = _tests_with_cases(tree, table, rows, weights, runner)
    # C5.0 counts no errors below a test that meets unknown values.
    for index in sorted((index for index, *_, routes in visits if (routes == NO_BRANCH).any()), reverse=True):
        lost = errors[index]
        errors[index] = 0.0
        while index:
            index = tree.parents[index]
            errors[index] -= lost
    for index, own, shares, routes in _tests_with_cases(tree, table, rows, weights, runner):
        node, is_number = result.nodes[index], (routes == 0) | (routes == 1)
        if node["kind"] != THRESHOLD or not ((routes == 0).any() and (routes == 1).any()):
            continue
        runner.report("Softening thresholds", tree.numbers[index] / len(tree))
        known, own, shares = shares[routes >= 0].sum(), own[is_number], shares[is_number]
        values, ranks = np.unique(table.values[own, node["column"]], return_inverse=True)
        if_low, if_high = (
            np.bincount(ranks, shares * (tree.outcome(table.cells, own, runner, child).answers() != table.labels[own]))
            for child in tree.children(index)[:2]
        )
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


def _tests_with_cases(
    tree: Tree, table: Table, rows: Array, weights: Array, runner: Runner
) -> Iterator[tuple[int, Array, Array, Array]]:
    """Each test, with the rows that reach it, their weights there, and their branches."""
    waiting = [(0, rows, weights)] if tree.children(0) else []
    while waiting:
        index, rows, weights = waiting.pop()
        routes = branches_at(tree, index, table.cells, rows, runner)
        yield index, rows, weights, routes
        for branch, child in enumerate(tree.children(index)):
            if tree.children(child):
                share = tree.nodes["weight"][child] / tree.nodes["weight"][index]
                goes = (routes == branch) | (routes == NO_BRANCH)
                waiting.append((child, rows[goes], (weights * np.where(routes == NO_BRANCH, share, 1.0))[goes]))
