"""Assigning a table's rows to folds, and making the table that each fold leaves to learn from."""

import threading
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from treewright.data.schema import Target
from treewright.data.table import TARGET, FoldOrigin, Table
from treewright.data.training import ClassWeight, weighted_by_class
from treewright.errors import TreewrightError, counted
from treewright.runtime import Array, Runner


def shuffled_rows(n_rows: int, seed: int | list[int] | None, strata: Array | None = None) -> Array:
    """The rows at random, stratum by stratum, so that an even pick from them has its share of each."""
    order = np.random.default_rng(seed).permutation(n_rows)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def held_out(order: Array, count: int) -> Array:
    """Mark ``count`` rows to hold out, picked at even steps through the shuffled rows."""
    is_held = np.zeros(len(order), bool)
    is_held[order[((np.arange(count) + 0.5) * len(order) / count).astype(np.intp)]] = True
    return is_held


def folds_of(table: Table, cv: Any, seed: int | list[int], *, stratified: bool) -> Array:
    """Each row's fold, from 0. ``cv`` is how many, or has a fold number for each row of the user's table."""
    if np.ndim(cv) == 0:
        folds = np.empty(table.n_rows, np.intp)
        order = shuffled_rows(table.n_rows, seed, table.labels if stratified else None)
        folds[order] = np.arange(table.n_rows) % cv
        return folds
    given = np.asarray(cv)
    if len(given) != table.n_rows if table.origins is None else len(given) <= table.origins.max():
        raise TreewrightError(f"cv has {counted(len(given), 'fold number')}. Give one for each row of the table.")
    folds = np.unique(given if table.origins is None else given[table.origins], return_inverse=True)[1]
    if not folds.any():
        raise TreewrightError("cv puts every row in one fold. Give at least two different fold numbers.")
    return folds


class Fold(NamedTuple):
    """One fold: the table to learn from, and the rows held out.

    ``held_values`` are encoded as the training table's are. ``classes`` has the whole's position of each class.
    """

    training: Table
    rows: Array
    held: Array
    held_values: Array
    classes: Array


class FoldSource:
    """The whole table, without class weights, from which folds are made, and the work that they share."""

    def __init__(self, table: Table, runner: Runner) -> None:
        self.table, self._runner = table, runner
        self._counts = {column: self._level_counts(column, slice(None)) for column in table.undeclared - {TARGET}}
        self._shared: dict[Any, Any] = {}
        self._lock = threading.Lock()

    def shared(self, key: Any, work: Callable[[Table, Runner], Any]) -> Any:
        """Something of the whole table, worked out once however many threads ask."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = work(self.table, self._runner)
            return self._shared[key]

    def fold(self, rows: Array, held: Array, class_weight: ClassWeight = None, *, keeps_classes: bool = False) -> Fold:
        """Make a fold. Its training table is the one that the ``rows``, which must rise, would make alone.

        With ``keeps_classes``, a class that they lack stays, as if declared, so that settings may still name it.
        """
        table = self.table
        target, classes = self._target(rows, keeps_classes)
        weights = None if table.weights is None else table.weights[rows]
        weights = weighted_by_class(weights, table.schema.target, table.labels[rows], class_weight)
        if weights is not None and not weights.all():
            rows, weights = rows[weights > 0], weights[weights > 0]
        if not len(rows):
            raise TreewrightError("A fold leaves no row of positive weight to learn from. Use other folds or weights.")
        is_out = np.ones(table.n_rows, bool)
        is_out[rows] = False
        out, training, held_values = np.flatnonzero(is_out), table.take(rows), table.take(held).values
        columns = list(table.schema.columns)
        for column, counts in self._counts.items():
            occurs = counts > self._level_counts(column, out)
            if not occurs.all():
                columns[column] = replace(columns[column], levels=tuple(compress(columns[column].levels, occurs)))
                codes = np.append(np.where(occurs, np.cumsum(occurs) - 1, np.nan), np.nan)
                for values in (training.values, held_values):
                    values[:, column] = codes[_as_codes(values[:, column], len(occurs))]
        labels = training.labels
        training = replace(
            training,
            schema=replace(table.schema, columns=tuple(columns), target=target),
            labels=labels if len(classes) == table.n_classes else classes.searchsorted(labels).astype(np.int32),
            weights=None if weights is None or (weights == 1).all() else weights,
            fold_origin=FoldOrigin(self.shared, rows, training.values),
        )
        return Fold(training, rows, held, held_values, classes)

    def _target(self, rows: Array, keeps_classes: bool) -> tuple[Target, Array]:
        target = self.table.schema.target
        if target.is_numeric:
            return target, np.zeros(1, np.intp)
        seen = np.bincount(self.table.labels[rows], minlength=target.n_classes) > 0
        kept = seen | (keeps_classes or TARGET not in self.table.undeclared)
        target = replace(target, classes=tuple(compress(target.classes, kept)), seen=tuple(seen[kept].tolist()))
        return target, np.flatnonzero(kept)

    def _level_counts(self, column: int, rows: Any) -> Array:
        n_levels = len(self.table.schema.columns[column].levels)
        return np.bincount(_as_codes(self.table.values[rows, column], n_levels), minlength=n_levels + 1)[:-1]


def _as_codes(values: Array, n_levels: int) -> Array:
    """An unknown comes after the last level."""
    return np.fmin(values, n_levels).astype(np.intp)
