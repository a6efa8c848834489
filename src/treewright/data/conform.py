"""Encoding new rows as a fitted model expects them: columns by name, categories by value."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treewright.data.blocks import filled, taken
from treewright.data.columns import UNKNOWN_CODE, Values, as_level, dates, numbers_as_categories
from treewright.data.frames import Frame
from treewright.data.schema import Column, Level, Schema, Target
from treewright.data.spelling import matcher
from treewright.data.table import rounded_to_single
from treewright.errors import TreewrightError, counted, listing, suggestion
from treewright.runtime import Array, Runner

UNSEEN_CLASS = -2
_KIND_IN_WORDS = {"number": "numbers", "date": "dates", "category": "categories", "boolean": "true or false"}
_TRUTHS = {"true": True, "false": False}


def conform(frame: Frame, schema: Schema, wanted: Sequence[int], runner: Runner) -> Array:
    """A matrix with the schema's columns, of which only the ``wanted`` ones are sure to be filled in."""
    positions = positions_in(frame, schema)
    all_numbers = all(schema.columns[index].kind == "number" for index in wanted)
    matrix = frame.matrix(positions) if all_numbers and runner.budget is None else None
    if matrix is None:
        shape = frame.n_rows, len(positions)
        matrix = encoded = runner.budget.mapped(shape, np.float64, "F") if runner.budget else np.zeros(shape, order="F")

        def encode(index: int) -> None:
            encoded[:, index] = _as_column(frame.values(positions[index]), schema.columns[index], runner)

        runner.map(encode, wanted, "Encoding columns")
    matrix = np.asarray(matrix, dtype=np.float64)
    return rounded_to_single(matrix, schema.columns, runner) if schema.precision == "single" else matrix


def unseen_categories(frame: Frame, schema: Schema, wanted: Sequence[int]) -> tuple[int, dict[str, Level]]:
    """How many rows hold a category that the model never saw, and the first such value of each column."""
    positions, in_any, examples = positions_in(frame, schema), np.zeros(frame.n_rows, bool), {}
    for index in wanted:
        if (column := schema.columns[index]).has_levels:
            values = frame.values(positions[index])
            is_unseen = np.isnan(_as_column(values, column)) & ~values.unknown
            if is_unseen.any():
                in_any |= is_unseen
                first = values.data[is_unseen.argmax()].item()
                examples[column.name] = values.column.levels[first] if values.column.has_levels else first
    return int(in_any.sum()), examples


def conform_labels(values: Values, target: Target, runner: Runner | None = None) -> Array:
    """Positions among the target's classes; -1 where unknown, and ``UNSEEN_CLASS`` for any other class."""
    found, unknown = _as_column(values, target.column, runner), values.unknown

    def labels(rows: slice) -> Array:
        return np.where(unknown[rows], UNKNOWN_CODE, np.nan_to_num(found[rows], nan=UNSEEN_CLASS))

    return filled(len(found), np.intp, runner, labels)


def level_finder(column: Column) -> Callable[[Any], int | None]:
    """Finds a value among the levels. A file has only text, so a level also answers to its spelling."""
    exact = {level: position for position, level in enumerate(column.levels)}
    by_meaning: dict[Level, int] = {}

    def find(value: Any) -> int | None:
        level = as_level(value)
        if level is None or level in exact:
            return None if level is None else exact[level]
        if not by_meaning:
            by_meaning.update((meaning_of(known), position) for known, position in reversed(exact.items()))
        position = by_meaning.get(meaning_of(level))
        # Two spellings of one number, such as the codes '01' and '1', are different categories.
        both_text = position is not None and isinstance(level, str) and isinstance(column.levels[position], str)
        return None if both_text else position

    return find


def meaning_of(level: Level) -> Level:
    if not isinstance(level, str):
        return level
    try:
        return int(level) if level.isdigit() else float(level)
    except ValueError:
        return _TRUTHS.get(level.lower(), level)


def positions_in(frame: Frame, schema: Schema) -> list[int]:
    if not (frame.named and schema.named):
        if len(frame.names) != len(schema.columns):
            raise TreewrightError(
                f"X has {len(frame.names)} features, but treewright is expecting {len(schema.columns)} features as "
                f"input. Give the columns that it was fitted on: {listing(column.name for column in schema.columns)}."
            )
        return list(range(len(frame.names)))
    match = matcher(frame.position.keys() - {column.name for column in schema.columns} - {schema.target.name})
    found = [column.name if column.name in frame.position else match(column.name) for column in schema.columns]
    absent = [column.name for column, name in zip(schema.columns, found, strict=True) if name is None]
    absent += [name for name, count in Counter(found).items() if count > 1 and name is not None]
    if absent:
        others = sorted(set(frame.names) - {column.name for column in schema.columns} - {schema.target.name})
        hint = f" For {absent[0]!r}: {suggestion(absent[0], others)}" if others else ""
        raise TreewrightError(
            f"The table lacks {counted(len(absent), 'column')} that the model was fitted on: {listing(absent)}. "
            f"Add each, if need be as unknowns, or rename.{hint}"
        )
    return [frame.position[name] for name in found if name is not None]


def _as_column(values: Values, column: Column, runner: Runner | None = None) -> Array:
    given = values.column
    if given.kind == column.kind and not column.has_levels:
        return values.data
    if column.has_levels and given.kind != "date":
        values = values if given.has_levels else numbers_as_categories(values, runner)
        positions = np.array([*map(level_finder(column), values.column.levels), None], dtype=np.float64)
        return taken(positions, values.data, runner)
    if values.unknown.all():
        return filled(len(values.data), np.float64, runner, lambda _: np.nan)
    if given.has_levels:
        return _parsed(values, column)
    raise TreewrightError(
        f"Column {column.name!r} held {_KIND_IN_WORDS[column.kind]} when the model was fitted, but now holds "
        f"{_KIND_IN_WORDS[given.kind]}. Convert it."
    )


def _parsed(values: Values, column: Column) -> Array:
    """Text or categories where the model expects numbers or dates."""
    import pandas as pd

    levels = values.column.levels
    if column.kind == "date":
        moments = pd.to_datetime([str(level) for level in levels], format="ISO8601", errors="coerce", utc=True)
        parsed = dates(column.name, moments.tz_localize(None).to_numpy()).data
    else:
        meanings = (meaning_of(level) for level in levels)
        parsed = np.array([np.nan if isinstance(meaning, str) else meaning for meaning in meanings], dtype=np.float64)
    converted = np.append(parsed, np.nan).take(values.data)
    bad = np.flatnonzero(np.isnan(converted) & ~values.unknown)
    if len(bad):
        example = "a date such as 2024-01-31" if column.kind == "date" else "a number"
        raise TreewrightError(
            f"Column {column.name!r} held {_KIND_IN_WORDS[column.kind]} when the model was fitted, but row "
            f"{bad[0] + 1:,} (counting from 1) holds {levels[values.data[bad[0]]]!r} "
            f"({counted(len(bad), 'such row')}). Write {example} there, or leave it empty if it is unknown."
        )
    return converted
