"""Making a training table: choosing the columns, and encoding them, the classes and the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.data.blocks import blocks, filled, rows_where, scaled_by_code, taken, taken_rows, totals_by_code
from treewright.data.by_class import factors_by_class
from treewright.data.columns import UNKNOWN_CODE, Values, numbers_as_categories
from treewright.data.conform import UNSEEN_CLASS, conform, conform_labels, unknown_codes
from treewright.data.events import as_rates, with_event
from treewright.data.formula import Selection
from treewright.data.frames import Frame, as_array
from treewright.data.identifiers import without_identifiers
from treewright.data.precision import restore_decimals
from treewright.data.schema import Column, Schema, Target, Task
from treewright.data.table import TARGET, Table, weight_kind_of
from treewright.errors import TreewrightError, counted, listing, notice, suggestion
from treewright.runtime import Array, Runner

ClassWeight = Mapping[Any, float] | str | None

# A target of whole numbers is guessed to hold classes if it has no more distinct values than this.
MOST_GUESSED_CLASSES = 10
# Cross-validation adds up the fourth powers of errors, and impurities the squares of weights.
LARGEST_TARGET = LARGEST_WEIGHT = 1e70


def column_of(frame: Frame, name: str, purpose: str) -> Values:
    """A column's values. ``purpose`` says what it is wanted for, in the error if the frame lacks it."""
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
    task: Task = "classification",
    event: Any = None,
    exposure: str | None = None,
) -> Table:
    """Encode the selected columns, but for identifiers. The target is a column of the frame, unless it is given."""
    if frame.weights_name not in (None, selection.target):
        weights = frame.weights_name if weights is None else weights
        selection = selection.without(frame.weights_name)
    selection = selection.without(exposure)
    if not frame.n_rows:
        raise TreewrightError("The table has no rows. A tree needs at least one to learn from.")
    if not selection.features:
        raise TreewrightError(
            f"The table has 0 feature(s) (shape=({frame.n_rows}, 0)) while a minimum of 1 is required. "
            "Give at least one column besides the target."
        )
    target = _checked_target(frame, selection, target)
    numbers = target_numbers(target) if task == "regression" else None
    if numbers is None:
        described, labels = _classes(selection.target, target, runner)
    else:
        described, labels = Target(selection.target, (), (), exposure=exposure), _one_class(target)
    weights = checked_weights(weights, frame, runner)
    if numbers is None:
        described = with_event(described, event, totals_by_code(labels, described.n_classes, weights))
    elif exposure is not None:
        numbers, weights = as_rates(numbers, weights, column_of(frame, exposure, "the exposure"), runner)
    row_weights = weighted_by_class(weights, described, labels, class_weight, runner)
    rows = _kept_rows(labels, row_weights, runner)
    frame, selection = without_identifiers(frame, selection, runner)
    columns, values, undeclared = _features(frame, [frame.position[name] for name in selection.features], rows, runner)
    if frame.units or frame.habits.missing:
        columns = tuple(_as_written(column, own, frame) for column, own in zip(columns, values.T, strict=True))
    schema = Schema(columns, described, frame.named, habits=frame.habits)
    table = _table(schema, values, labels, row_weights, numbers, rows, runner)
    undeclared = undeclared if target.declared else undeclared | {TARGET}
    factors = _class_factors(weights, described, labels, class_weight)
    return replace(table, undeclared=undeclared, weight_kind=weight_kind_of(weights), class_factors=factors)


def labelled_table(
    frame: Frame,
    schema: Schema,
    runner: Runner,
    *,
    target: Values | None = None,
    weights: Any = None,
    class_weight: ClassWeight = None,
) -> Table:
    """Labelled rows as a fitted model reads them. Rows of a class that it never saw are left out, with a notice."""
    if not frame.n_rows:
        raise TreewrightError("The table has no rows. Give at least one labelled row.")
    target = _checked_target(frame, Selection(schema.target.name, ()), target)
    numbers = target_numbers(target) if schema.target.is_numeric else None
    labels = conform_labels(target, schema.target, runner) if numbers is None else _one_class(target)
    is_unseen = labels == UNSEEN_CLASS
    if is_unseen.any():
        if not (labels >= 0).any():
            classes = listing(schema.target.classes)
            raise TreewrightError(f"No row has one of the model's classes, {classes}. Check the target.")
        notice(f"Left out {counted(int(is_unseen.sum()), 'row')} of classes that the model never saw.")
        labels[is_unseen] = UNKNOWN_CODE
    weights = checked_weights(weights, frame, runner)
    if numbers is not None and schema.target.exposure is not None:
        numbers, weights = as_rates(numbers, weights, column_of(frame, schema.target.exposure, "the exposure"), runner)
    row_weights = weighted_by_class(weights, schema.target, labels, class_weight, runner)
    rows = _kept_rows(labels, row_weights, runner)
    # The levels of a column that the model never tests are forgotten.
    wanted = [index for index, column in enumerate(schema.columns) if column.levels or not column.has_levels]
    values = conform(frame, schema, wanted, runner)
    values = values if rows is None else taken_rows(values, rows, runner)
    table = _table(schema, values, labels, row_weights, numbers, rows, runner)
    factors = _class_factors(weights, schema.target, labels, class_weight)
    return replace(table, weight_kind=weight_kind_of(weights), class_factors=factors)


def guessed_task(target: Values) -> Task:
    """Guess whether a target holds classes or numbers. Numbers are classes only if they are whole, few, and repeat."""
    if target.column.kind != "number":
        return "classification"
    most = min(MOST_GUESSED_CLASSES, max((len(target.data) - int(target.unknown.sum())) // 2, 2))
    distinct = target.data[:0]
    for rows in blocks(len(target.data)):
        distinct = np.union1d(distinct, target.data[rows][~np.isnan(target.data[rows])])
        if len(distinct) > most or (distinct != np.trunc(distinct)).any():
            return "regression"
    return "classification"


def _one_class(target: Values) -> Array:
    """The labels of a numeric target."""
    return np.where(target.unknown, np.int8(UNKNOWN_CODE), np.int8(0))


def _kept_rows(labels: Array, weights: Array | None, runner: Runner) -> Array | None:
    kept = labels != UNKNOWN_CODE
    if weights is not None:
        kept &= weights > 0
    if not kept.any():
        raise TreewrightError("All weights are zero, so no row is left to learn from. Give some row a positive weight.")
    return None if kept.all() else rows_where(kept, runner)


def _table(
    schema: Schema,
    values: Array,
    labels: Array,
    weights: Array | None,
    targets: Array | None,
    rows: Array | None,
    runner: Runner,
) -> Table:
    """Only ``values`` is already limited to the rows."""
    weights = weights if weights is None or rows is None else taken(weights, rows, runner)
    weights = None if weights is None or (weights == 1).all() else weights
    targets = None if targets is None else taken(targets, rows, runner, np.float64)
    return Table(schema, values, taken(labels, rows, runner, np.int32), weights, targets, rows, budget=runner.budget)


def target_numbers(target: Values) -> Array:
    """A numeric target's values, checked."""
    name = target.column.name
    if target.column.kind not in ("number", "boolean"):
        raise TreewrightError(
            f"The target {name!r} holds {'dates' if target.column.kind == 'date' else 'categories'}, not numbers. "
            "Choose another target, convert this one, or take it as classes."
        )
    numbers, largest = target.data, np.float64(LARGEST_TARGET)
    huge = np.flatnonzero((numbers > largest) | (numbers < -largest))
    if len(huge):
        raise TreewrightError(
            f"The target {name!r} contains infinity or a value too large: {numbers[huge[0]]:g} in row {huge[0] + 1:,} "
            f"(counting from 1). Correct it, or rescale the target to stay within {LARGEST_TARGET:g}."
        )
    if numbers.dtype == np.float64 and 0 < (reach := _reach(numbers)) < 1 / LARGEST_TARGET:
        raise TreewrightError(f"The target {name!r} is too small to square, at most {reach:g} from 0. Rescale it.")
    return numbers


def _reach(numbers: Array) -> float:
    """How far from 0 the known numbers go."""
    return float(max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)))


def _features(
    frame: Frame, positions: Sequence[int], rows: Array | None, runner: Runner
) -> tuple[tuple[Column, ...], Array, frozenset[int]]:
    if runner.budget is None and (matrix := frame.matrix(positions)) is not None:
        columns = tuple(Column(frame.names[position], "number") for position in positions)
        numbers = np.asarray(matrix if rows is None else matrix[rows], dtype=np.float64)
        for column in numbers.T if matrix.dtype == np.float32 else ():
            restore_decimals(column)
        return columns, numbers, frozenset()
    encoded = runner.empty((frame.n_rows if rows is None else len(rows), len(positions)), np.float64, "F")
    undeclared = set()

    def encode(index: int) -> Column:
        values = frame.values(positions[index])
        values = values if rows is None else values.take(rows, runner)
        encoded[:, index] = values.data
        if values.data.dtype == np.float32:
            restore_decimals(encoded[:, index])
        if values.column.has_levels:
            np.copyto(encoded[:, index], np.nan, where=values.unknown)
            if not values.declared:
                undeclared.add(index)
        return values.column

    return tuple(runner.map(encode, range(len(positions)), "Encoding columns")), encoded, frozenset(undeclared)


def _as_written(column: Column, values: Array, frame: Frame) -> Column:
    """Add the unit and the codes for unknown that the file had. A code that a row holds now is a value after all."""
    codes = tuple(code for code in unknown_codes(column, frame.habits.missing) if code not in values)
    return replace(column, unit=frame.units.get(column.name, "") if column.is_plain_number else "", unknown_codes=codes)


def _checked_target(frame: Frame, selection: Selection, given: Values | None) -> Values:
    target = column_of(frame, selection.target, "the target") if given is None else given
    if len(target.data) != frame.n_rows:
        raise TreewrightError(
            f"X has {counted(frame.n_rows, 'row')} but y has {len(target.data):,}. Give one target for each row."
        )
    n_unknown = int(np.count_nonzero(target.unknown))
    if n_unknown and given is not None:
        raise TreewrightError(
            f"Input y contains NaN or another unknown in {counted(n_unknown, 'row')}, first at position "
            f"{target.unknown.argmax()}. Drop those rows, or fit from one frame with a formula, which leaves them out."
        )
    if n_unknown == frame.n_rows:
        raise TreewrightError(f"The target {selection.target!r} is unknown in every row. Choose another target.")
    if n_unknown:
        notice(f"Left out {counted(n_unknown, 'row')} whose {selection.target!r} is unknown.")
    return target


def _classes(name: str, target: Values, runner: Runner) -> tuple[Target, Array]:
    if target.column.kind == "date":
        raise TreewrightError(
            f"The target {name!r} holds dates, not classes. Name another (--target), or turn it into text."
        )
    dtype = target.data.dtype
    if target.column.kind == "number":
        _check_whole(target)
        target = numbers_as_categories(target, runner)
    else:
        kinds = {type(level) for level in target.column.levels}
        dtype = np.array(target.column.levels).dtype if len(kinds) == 1 and str not in kinds else np.dtype(object)
    levels = target.column.levels
    seen = totals_by_code(target.data, len(levels)) > 0
    return Target(name, levels, tuple(seen.tolist()), dtype.name, target.column.ordered), target.data


def _check_whole(target: Values) -> None:
    for rows in blocks(len(target.data) if target.data.dtype.kind == "f" else 0):
        some = target.data[rows]
        fractions = some[~np.isnan(some) & (np.isinf(some) | (some != np.trunc(some)))]
        if len(fractions):
            raise TreewrightError(
                f"Unknown label type: the target {target.column.name!r} holds continuous numbers such as "
                f"{fractions.min()}, not classes. Predict it as a number with 'cart', or cut it into named ranges."
            )


def checked_weights(weights: Any, frame: Frame, runner: Runner | None = None) -> Array | None:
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
        given = as_array(weights)
        checked = taken(given, None, runner, np.float64) if given.ndim == 1 else given.astype(np.float64)
    except (TypeError, ValueError):
        raise TreewrightError("The weights are not all numbers. Give each row a number of zero or more.") from None
    if checked.ndim == 0:
        checked = filled(n_rows, np.float64, runner, lambda _: given)
    if checked.shape != (n_rows,):
        raise TreewrightError(f"The weights have shape {checked.shape}. Give one for each of the {n_rows:,} rows.")
    bad = np.flatnonzero(~np.isfinite(checked) | (checked < 0))
    if len(bad):
        raise TreewrightError(
            f"The weight of row {bad[0] + 1:,} (counting from 1) is {checked[bad[0]]}. Give each row a finite "
            "weight of zero or more."
        )
    if (reach := _reach(checked)) and not 1 / LARGEST_WEIGHT <= reach <= LARGEST_WEIGHT:
        raise TreewrightError(f"The largest weight is {reach:g}, which cannot be squared. Scale them to average 1.")
    return checked


def _class_factors(weights: Array | None, target: Target, labels: Array, class_weight: ClassWeight) -> Array | None:
    if not isinstance(class_weight, str):
        return None if class_weight is None else factors_by_class(class_weight, target)
    totals = totals_by_code(labels, len(target.classes), weights)
    return np.divide(totals.sum(), np.count_nonzero(totals) * totals, out=np.ones(len(totals)), where=totals > 0)


def weighted_by_class(
    weights: Array | None, target: Target, labels: Array, class_weight: ClassWeight, runner: Runner | None = None
) -> Array | None:
    """Multiply each row's weight by that of its class."""
    factors = _class_factors(weights, target, labels, class_weight)
    return weights if factors is None else scaled_by_code(weights, labels, factors, runner)
