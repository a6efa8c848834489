"""Assigning rows to the folds of a cross-validation, however the user asked for them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from treewright.allowed import is_sequence, whole_from
from treewright.data.folds import folds_of
from treewright.data.frames import Frame, series_values
from treewright.data.table import Table
from treewright.data.training import column_of
from treewright.errors import TreewrightError, counted, listing, notice
from treewright.runtime import Array

MOST_REPEATS = 1000


class FoldSpec(NamedTuple):
    """One fold of one repeat.

    ``rows`` gives the table's rows to learn from and those held out. They are made late, since folds may be many.
    """

    repeat: int
    fold: int
    rows: Callable[[], tuple[Array, Array]]


def fold_specs(table: Table, frame: Frame, cv: Any, repeats: int, seed: int | None) -> list[FoldSpec]:
    """List the folds of a cross-validation.

    ``cv`` is a number of folds, each row's fold, a column that holds those, or pairs of training and test rows.
    """
    whole_from(1, MOST_REPEATS).require("repeats", repeats)
    whole_from(0).or_none().require("The seed", seed)
    if not (isinstance(cv, str) or is_sequence(cv)):
        _check_count(table, cv)
        assignments = [folds_of(table, cv, [seed or 0, repeat], stratified=True) for repeat in range(repeats)]
    elif repeats > 1:
        raise TreewrightError("Folds that are given cannot be repeated. Leave repeats out, or give a number of folds.")
    elif isinstance(cv, list | tuple) and cv and is_sequence(cv[0]):
        return [FoldSpec(1, fold, partial(_rows_of_pair, table, frame.n_rows, pair)) for fold, pair in enumerate(cv, 1)]
    else:
        values = column_of(frame, cv, "the folds") if isinstance(cv, str) else series_values(cv, "cv")
        if len(values.data) != frame.n_rows or values.unknown.any():
            known = counted(int(np.count_nonzero(~values.unknown)), "fold number")
            raise TreewrightError(f"Got {known} for {counted(frame.n_rows, 'row')}. Give one for each row.")
        assignments = [folds_of(table, values.data, 0, stratified=False)]
    return [
        FoldSpec(repeat, fold + 1, partial(_rows_of_fold, folds, fold))
        for repeat, folds in enumerate(assignments, 1)
        for fold in range(folds.max() + 1)
    ]


def _check_count(table: Table, count: Any) -> None:
    whole_from(2).require("The number of folds", count)
    if count > table.n_rows:
        cure = f"Use at most {table.n_rows:,} folds" if table.n_rows > 1 else "Give more rows"
        raise TreewrightError(f"Cannot split {counted(table.n_rows, 'row')} into {count:,} folds. {cure}.")
    counts = np.bincount(table.labels)
    scarce = np.flatnonzero((counts > 0) & (counts < count))
    if len(scarce) and count < table.n_rows:
        names = listing(table.schema.target.classes[label] for label in scarce)
        notice(f"There are fewer rows than folds of {names}, so some folds test none. Fewer folds would be steadier.")


def _rows_of_fold(folds: Array, fold: int) -> tuple[Array, Array]:
    return np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _rows_of_pair(table: Table, n_given: int, pair: Sequence[Any]) -> tuple[Array, Array]:
    sides = [np.asarray(side) for side in pair]
    is_sound = len(sides) == 2 and all(side.ndim == 1 and side.dtype.kind in "iu" and len(side) for side in sides)
    both = np.concatenate(sides).astype(np.intp) if is_sound else np.array([-1])
    if both.min() < 0 or both.max() >= n_given or np.bincount(both).max() > 1:
        raise TreewrightError(
            f"Each split must be a pair of training and test positions from 0 to {n_given - 1:,}, with no row twice."
        )
    side_of = np.zeros(n_given, np.int8)
    side_of[sides[0]], side_of[sides[1]] = 1, 2
    side_of = side_of if table.origins is None else side_of[table.origins]
    if not (side_of == 2).any():
        raise TreewrightError("A split holds out only rows of unknown target or zero weight. Drop those rows first.")
    return np.flatnonzero(side_of == 1), np.flatnonzero(side_of == 2)
