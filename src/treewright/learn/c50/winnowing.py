"""Winnowing: try a tree on half the cases, and keep only the columns that it tests to good effect."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.data.table import cells_of
from treewright.learn.c50.trees import TrialBuilder, TrialInputs
from treewright.model.nodes import exceeds
from treewright.model.tree import Tree
from treewright.runtime import Array


class Winnowed(NamedTuple):
    """Which columns winnowing keeps.

    A column's importance is the factor by which the errors rise without it, or 0 if it has none.
    """

    usable: Array
    importances: Array


def winnow(builder: TrialBuilder) -> Winnowed:
    """Choose the columns to use, by a tree on half the cases that is tried on the other half."""
    table, whole = builder.table, builder.whole()
    if table.n_rows < 2:
        return Winnowed(whole.usable, np.ones(len(whole.usable)))
    is_built_on = _build_half(table.labels)
    rows, check = np.flatnonzero(is_built_on), table.take(np.flatnonzero(~is_built_on))
    weights = None if table.weights is None else table.weights[rows]
    min_cases = max(whole.min_cases / 2, 2.0)
    inputs = TrialInputs(rows, weights, whole.usable, len(rows), min_cases, is_for_winnowing=True)
    costs = 1 - np.eye(table.n_classes) if builder.costs is None else builder.costs
    check_weights = builder.plain(check.weights_of(np.arange(check.n_rows)), check.labels)

    def loss_of(tree: Tree) -> float:
        # Thresholds are snapped to values of both halves, so these cases go as they would by the midpoints.
        answers = tree.outcome(cells_of(check.values), np.arange(check.n_rows), builder.runner).answers()
        return float(costs[check.labels, answers] @ check_weights)

    grown, pruned = builder.build(inputs)
    tested = (grown or pruned).tested_columns
    base, importances = loss_of(pruned), np.zeros(len(whole.usable))
    importances[tested] = 1.0
    is_harmful = np.zeros(len(importances), bool)
    for column in pruned.tested_columns:
        values = check.values[:, column].copy()
        check.values[:, column] = np.nan
        loss = loss_of(pruned)
        check.values[:, column] = values
        is_harmful[column] = exceeds(base, loss)
        importances[column] = 0.0 if is_harmful[column] else loss / base if base else 1 + loss
    if is_harmful.any() and exceeds(loss_of(builder.build(replace(inputs, usable=~is_harmful)).pruned), base):
        importances[is_harmful], is_harmful[:] = 1.0, False
    return Winnowed(np.isin(np.arange(len(importances)), tested) & ~is_harmful, importances)


def _build_half(labels: Array) -> Array:
    """Every other case of each class, until half of all are taken."""
    by_class = np.argsort(labels, kind="stable")
    places = np.arange(len(labels)) - labels[by_class].searchsorted(labels[by_class])
    is_taken = np.zeros(len(labels), bool)
    is_taken[np.sort(by_class[places % 2 == 0])[: len(labels) // 2]] = True
    return is_taken
