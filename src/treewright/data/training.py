"""Making a training table: choosing the columns, and encoding them, the classes and the weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treewright.data.columns import UNKNOWN_CODE, Values, categories
from treewright.data.conform import level_finder
from treewright.data.formula import Selection
from treewright.data.frames import Frame, as_array
from treewright.data.schema import Column, Schema, Target
from treewright.data.table import Table
from treewright.errors import TreewrightError, counted, listing, notice, suggestion
from treewright.kernels import Array, Runner

ClassWeight = Mapping[Any, float] | str | None


def column_of(frame: Frame, name: str, purpose: str) -> Values:
    if name not in frame.position:
        raise TreewrightError(f"The table has no column {name!r} to take as {purpose}. {suggestion(name, frame.names)}")
    return frame.values(frame.position[name])


def training_table(
    frame: Frame,
    selection: Selection,
    runner: Runner,
    *,
    target: Values | None = None,
    weights: Any = None,
    class_weight: ClassWeight = None,
) -> Table:
    """Encode the selected columns. The target is a column of the frame, unless it is given."""
    if not frame.n_rows:
        raise TreewrightError("The table has no rows. A tree needs at least one to learn from.")
    if not selection.features:
        raise TreewrightError(
            f"The table has 0 feature(s) (shape=({frame.n_rows}, 0)) while a minimum of 1 is required. "
            "Give at least one column besides the target."
        )
    classes, labels = _classes(selection.target, _checked_target(frame, selection, target))
    row_weights = _weighted_by_class(checked_weights(weights, frame), classes, labels, class_weight)
    kept = labels != UNKNOWN_CODE
    if row_weights is not None:
        kept &= row_weights > 0
    if not kept.any():
        raise TreewrightError("All weights are zero, so no row is left to learn from. Give some row a positive weight.")
    rows = None if kept.all() else np.flatnonzero(kept)
    columns, values = _features(frame, [frame.position[name] for name in selection.features], rows, runner)
    if rows is not None:
        labels, row_weights = labels[rows], None if row_weights is None else row_weights[rows]
    if row_weights is not None and (row_weights == 1).all():
        row_weights = None
    return Table(Schema(columns, classes, frame.named), values, labels.astype(np.int32), row_weights)


def _features(
    frame: Frame, positions: Sequence[int], rows: Array | None, runner: Runner
) -> tuple[tuple[Column, ...], Array]:
    if (matrix := frame.matrix(positions)) is not None:
        columns = tuple(Column(frame.names[position], "number") for position in positions)
        return columns, np.asarray(matrix if rows is None else matrix[rows], dtype=np.float64)
    encoded = np.empty((frame.n_rows if rows is None else len(rows), len(positions)), order="F")

    def encode(index: int) -> Column:
        values = frame.values(positions[index])
        values = values if rows is None else values.take(rows)
        encoded[:, index] = values.data
        if values.column.has_levels:
            encoded[values.unknown, index] = np.nan
        return values.column

    return tuple(runner.map(encode, range(len(positions)), "Encoding columns")), encoded


def _checked_target(frame: Frame, selection: Selection, given: Values | None) -> Values:
    target = column_of(frame, selection.target, "the target") if given is None else given
    if len(target.data) != frame.n_rows:
        raise TreewrightError(
            f"X has {counted(frame.n_rows, 'row')} but y has {len(target.data):,}. Give one class for each row."
        )
    unknown = np.flatnonzero(target.unknown)
    if len(unknown) and given is not None:
        raise TreewrightError(
            f"Input y contains NaN or another unknown in {counted(len(unknown), 'row')}, first at position "
            f"{unknown[0]}. Drop those rows, or fit from one frame with a formula, which leaves them out."
        )
    if len(unknown) == frame.n_rows:
        raise TreewrightError(f"The target {selection.target!r} is unknown in every row. Choose another target.")
    if len(unknown):
        notice(f"Left out {counted(len(unknown), 'row')} whose {selection.target!r} is unknown.")
    return target


def _classes(name: str, target: Values) -> tuple[Target, Array]:
    if target.column.kind == "date":
        raise TreewrightError(f"The target {name!r} holds dates, not classes. Choose another, or turn it into text.")
    dtype = target.data.dtype
    if target.column.kind == "number":
        target = _numbers_as_classes(target)
    else:
        kinds = {type(level) for level in target.column.levels}
        dtype = np.array(target.column.levels).dtype if len(kinds) == 1 and str not in kinds else np.dtype(object)
    levels = target.column.levels
    seen = np.bincount(target.data.astype(np.intp) + 1, minlength=len(levels) + 1)[1:] > 0
    return Target(name, levels, tuple(seen.tolist()), dtype.name), target.data


def _numbers_as_classes(target: Values) -> Values:
    distinct = np.unique(target.data)
    codes = np.searchsorted(distinct, target.data)
    if distinct.dtype.kind == "f":
        fractions = distinct[~np.isnan(distinct) & (np.isinf(distinct) | (distinct != np.trunc(distinct)))]
        if len(fractions):
            raise TreewrightError(
                f"Unknown label type: the target {target.column.name!r} holds continuous numbers such as "
                f"{fractions[0]}, not classes. Choose another target, or cut this one into named ranges."
            )
    return categories(target.column.name, codes, distinct)


def checked_weights(weights: Any, frame: Frame) -> Array | None:
    """Row weights, from an array or from the name of one of the frame's columns."""
    if weights is None:
        return None
    n_rows = frame.n_rows
    if isinstance(weights, str):
        values = column_of(frame, weights, "the weights")
        if values.column.kind != "number":
            raise TreewrightError(
                f"The weights in {weights!r} are not all numbers. Correct them, or name another column."
            )
        weights = values.data
    try:
        checked = as_array(weights).astype(np.float64)
    except (TypeError, ValueError):
        raise TreewrightError("The weights are not all numbers. Give each row a number of zero or more.") from None
    if checked.ndim == 0:
        checked = np.full(n_rows, checked)
    if checked.shape != (n_rows,):
        raise TreewrightError(f"The weights have shape {checked.shape}. Give one for each of the {n_rows:,} rows.")
    bad = np.flatnonzero(~np.isfinite(checked) | (checked < 0))
    if len(bad):
        raise TreewrightError(
            f"The weight of row {bad[0] + 1:,} (counting from 1) is {checked[bad[0]]}. Give each row a finite "
            "weight of zero or more."
        )
    return checked


def _weighted_by_class(weights: Array | None, target: Target, labels: Array, class_weight: ClassWeight) -> Array | None:
    if class_weight is None:
        return weights
    factors = np.ones(len(target.classes))
    if isinstance(class_weight, str):
        known = labels != UNKNOWN_CODE
        totals = np.bincount(labels[known], None if weights is None else weights[known], len(factors))
        np.divide(totals.sum(), np.count_nonzero(totals) * totals, out=factors, where=totals > 0)
    else:
        find = level_finder(target.column)
        positions = {name: find(name) for name in class_weight}
        strangers = [name for name, position in positions.items() if position is None]
        # As in scikit-learn, a spare key is harmless if every class has one: a fold may lack a rare class.
        if strangers and not set(target.sorted_seen.tolist()) <= set(positions.values()):
            raise TreewrightError(
                f"class_weight names {listing(strangers)}, but the classes are {listing(target.classes)}. "
                "Use those names."
            )
        for name, position in positions.items():
            if position is not None:
                factors[position] = class_weight[name]
    return factors[labels] if weights is None else factors[labels] * weights
