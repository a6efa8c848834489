"""Why this split? Each column's best test at one node, with the textbook's figures."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treewright.data.conform import conform
from treewright.data.table import Cells, Table, cells_of
from treewright.errors import TreewrightError
from treewright.learn.best_splits import best_stump
from treewright.learn.registry import settings_of
from treewright.learn.reviewing import Labelled, runner_for
from treewright.learn.settings import SplitForm, TreeSettings
from treewright.model.building import branches_at
from treewright.model.model import Model
from treewright.model.nodes import NO_BRANCH, branch_of
from treewright.model.tree import Tree, total_bits
from treewright.runtime import Array, Runner


class Split(NamedTuple):
    """The test is at the index ``node`` of ``tree``, or there is none."""

    column: str
    tree: Tree | None
    node: int
    figures: dict[str, float]
    chosen: bool


def splits_at(model: Model, rows: Labelled, number: Any) -> list[Split]:
    tree, settings = model.tree, settings_of(model)
    if number not in range(1, len(tree) + 1):
        raise TreewrightError(f"The tree has no node {number!r}. Give a number from 1 to {len(tree):,}.")
    index = int(np.flatnonzero(tree.numbers == number)[0])
    form = settings._form() if isinstance(settings, TreeSettings) else SplitForm()
    branches_unknowns = model.settings.get("unknowns") == "branch"
    with runner_for(model, rows) as runner:
        table = rows.to_learn_from(model, runner)
        as_read = conform(rows.frame, model.schema, tree.tested_columns, runner)
        as_read = as_read if table.origins is None else as_read[table.origins]
        reached, shares = _rows_at(tree, index, cells_of(as_read), table.n_rows, runner)
        if not len(reached):
            raise TreewrightError(f"None of these rows reaches node {number}. Give the training rows.")
        table = replace(table.take(reached), weights=table.weights_of(reached) * shares)
        splits = []
        for column, described in enumerate(model.schema.columns):
            chosen = bool(tree.children(index)) and column == tree.nodes["column"][index]
            owner = tree if chosen else best_stump(table, column, form, runner, branches_unknowns)
            values = as_read[reached] if chosen else table.values
            place = index if chosen else 0
            figures = {} if owner is None else _figures(table, _branches(owner, place, values[:, column]))
            splits.append(Split(described.name, owner, place, figures, bool(chosen)))
        return splits


def _rows_at(tree: Tree, index: int, cells: Cells, n_rows: int, runner: Runner) -> tuple[Array, Array]:
    path = []
    while index:
        path.append(index)
        index = int(tree.parents[index])
    rows, shares = np.arange(n_rows), np.ones(n_rows)
    for child in reversed(path):
        parent = int(tree.parents[child])
        branches = branches_at(tree, parent, cells, rows, runner)
        fraction = tree.nodes["weight"][child] / tree.nodes["weight"][parent]
        shares = shares * np.where(
            branches == NO_BRANCH, fraction, branches == child - tree.nodes["first_child"][parent]
        )
        rows, shares = rows[shares > 0], shares[shares > 0]
    return rows, shares


def _branches(tree: Tree, index: int, values: Array) -> Array:
    """By the test alone, without its surrogates."""
    node = tree.nodes[index]
    distinct, which = np.unique(values, return_inverse=True)
    branches = np.array([branch_of(node, tree.groups, value) for value in distinct.tolist()])[which]
    return np.where((branches < 0) & node["names_unknown"], node["unknown"], branches)


def _figures(table: Table, branches: Array) -> dict[str, float]:
    """Over the rows of known value. As in C4.5, a gain is scaled by their share, and the others count as a branch."""
    known, all_weights = branches >= 0, table.weights_of(np.arange(table.n_rows))
    if not known.any():
        return {}
    branches, weights, whole = branches[known], all_weights[known], all_weights.sum()
    sizes = np.bincount(branches, weights)
    if table.targets is not None:
        deviations = table.targets[known] - np.average(table.targets[known], weights=weights)
        between = (np.bincount(branches, weights * deviations)[sizes > 0] ** 2 / sizes[sizes > 0]).sum()
        return {"variance": max(weights @ deviations**2 - between, 0.0) / sizes.sum(), "gain": between / whole}
    counts = np.zeros((len(sizes), table.n_classes))
    np.add.at(counts, (branches, table.labels[known]), weights)
    gain = max(total_bits(counts.sum(axis=0)) - total_bits(counts).sum(), 0.0) / whole
    information = float(total_bits(np.append(sizes, all_weights[~known].sum())) / whole)
    return {
        "entropy": total_bits(counts).sum() / sizes.sum(),
        "gini": 1 - ((counts**2).sum(axis=1)[sizes > 0] / sizes[sizes > 0]).sum() / sizes.sum(),
        "gain": gain,
        "split_information": information,
        "gain_ratio": gain / information if information else 0.0,
    }
