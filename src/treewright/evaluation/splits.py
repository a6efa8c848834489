"""Why this split? Each column's best test at one node, with the textbook's figures."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treewright.data.conform import conform
from treewright.data.matching import level_finder
from treewright.data.schema import Schema
from treewright.data.table import Table
from treewright.errors import TreewrightError
from treewright.evaluation.scores import as_counts
from treewright.learn.best_splits import best_split
from treewright.learn.compact.settings import CompactCommon
from treewright.learn.registry import settings_of
from treewright.learn.reviewing import Labelled, runner_for
from treewright.learn.settings import SplitForm, TreeSettings
from treewright.model.counting import rows_at
from treewright.model.model import Model
from treewright.model.splits import Split
from treewright.model.tree import total_bits
from treewright.runtime import Array


class ColumnSplit(NamedTuple):
    """A column's best split at a node, if it has one, with its figures. ``schema`` has the levels to word it by.

    ``rows`` and ``rates`` are those of each branch, and last those of the unknowns that the test does not place. A rate
    is the share of the model's event, or the mean of a numeric target.
    """

    column: str
    split: Split | None
    schema: Schema
    figures: dict[str, float]
    chosen: bool
    rows: tuple[float, ...] = ()
    rates: tuple[float, ...] = ()


def splits_at(model: Model, rows: Labelled, number: Any) -> list[ColumnSplit]:
    """Find each column's best split on the rows that reach a node, and list them with the most gain first.

    The tested column gets the tree's own split.
    """
    tree, settings = model.tree, settings_of(model)
    if number not in range(1, len(tree) + 1):
        raise TreewrightError(f"The tree has no node {number!r}. Give a number from 1 to {len(tree):,}.")
    index = int(tree.by_number[int(number) - 1])
    form = settings._form() if isinstance(settings, TreeSettings | CompactCommon) else SplitForm()
    branches_unknowns = model.settings.get("unknowns") == "branch"
    with runner_for(model, rows) as runner:
        # The model has forgotten the levels of untested columns, so rivals are scored on a table of their own.
        table = rows.to_learn_from(model, runner)
        as_read = conform(rows.frame, model.schema, tree.tested_columns, runner)
        as_read = as_read if table.origins is None else as_read[table.origins]
        reached, shares = rows_at(tree, index, replace(table, values=as_read), runner)
        if not len(reached):
            raise TreewrightError(f"None of these rows reaches node {number}. Give the training rows.")
        table = replace(table.take(reached), weights=table.weights_of(reached) * shares)
        outcomes = _outcomes(model, table)
        splits = []
        for column, described in enumerate(model.schema.columns):
            split: Split | None
            if chosen := bool(column == tree.split_columns[index]):
                split, schema, values = tree.split(index), model.schema, as_read[reached, column]
            else:
                split = best_split(table, column, form, runner, branches_unknowns)
                schema, values = table.schema, table.values[:, column]
            if split is None:
                splits.append(ColumnSplit(described.name, None, schema, {}, chosen))
                continue
            branches = _branches(split, values)
            sides = _sides(split, branches, shares, table, outcomes)
            splits.append(ColumnSplit(described.name, split, schema, _figures(table, branches), chosen, *sides))
        return sorted(splits, key=lambda one: -round(one.figures.get("gain", -1.0), 12))


def _outcomes(model: Model, table: Table) -> Array | None:
    """What a rate is the mean of: a numeric target, or whether each row is an event."""
    target, event = model.schema.target, model.schema.target.event_label
    if event is None:
        return table.targets
    return table.labels == level_finder(table.schema.target.column)(target.classes[event])


def _sides(
    split: Split, branches: Array, shares: Array, table: Table, outcomes: Array | None
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The rows and the rate on each side, in the order in which the split is worded."""
    sides = np.where(branches < 0, split.n_branches, np.where(branches < 2, branches ^ split.mirrored, branches))
    rows = as_counts(np.bincount(sides, shares, split.n_branches))
    if outcomes is None:
        return tuple(rows.tolist()), ()
    weights = table.weights_of(np.arange(table.n_rows)) / table.class_divisors[table.labels]
    with np.errstate(invalid="ignore"):
        rates = np.bincount(sides, weights * outcomes, len(rows)) / np.bincount(sides, weights, len(rows))
    return tuple(rows.tolist()), tuple(rates.tolist())


def _branches(split: Split, values: Array) -> Array:
    """By the test alone, without its surrogates."""
    distinct, which = np.unique(values, return_inverse=True)
    branches = np.array(split.branches_of(distinct.tolist()))[which]
    return np.where((branches < 0) & split.names_unknown, split.unknown, branches)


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
