"""Encoding new rows as a fitted model expects them: columns by name, categories by value."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import reduce
from typing import Any

import numpy as np

from treewright.data.blocks import filled, taken
from treewright.data.columns import UNKNOWN_CODE, Values, dates, numbers_as_categories
from treewright.data.frames import Frame
from treewright.data.matching import is_word_for_unknown, level_finder, number_in
from treewright.data.precision import looks_rounded
from treewright.data.schema import SECONDS_IN, Column, Level, Schema, Target, month_starts, spell_date, spell_level
from treewright.data.spelling import matcher
from treewright.data.table import rounded_to_single
from treewright.errors import TreewrightError, counted, listing, notice, suggestion
from treewright.runtime import Array, Runner

UNSEEN_CLASS = -2
_KIND_IN_WORDS = {"number": "numbers", "date": "dates", "category": "categories", "boolean": "true or false"}
_EXAMPLES = {
    "month": "a month such as 2024-01",
    "time": "a time such as 09:30",
    "duration": "a duration such as 1:30:00",
}
_TRUTHS = {"true": 1.0, "false": 0.0}
_CLOCK = re.compile(r"(-?)(\d+):(\d\d)(?::(\d\d(?:\.\d*)?))?")


class UnseenCategories:
    """Counts the rows that hold a category which the model never saw, over all pieces of a table."""

    def __init__(self) -> None:
        self.n_rows = 0
        self.examples: dict[str, Level] = {}

    def report(self) -> None:
        """Give one notice of them, if there were any."""
        if self.n_rows:
            notice(
                f"{counted(self.n_rows, 'row')} held a category that the model never saw, such as "
                f"{next(iter(self.examples.values()))!r:.60}, in {listing(self.examples, most=20)}. Each such value "
                "is taken as unknown."
            )


def conform(
    frame: Frame, schema: Schema, wanted: Sequence[int], runner: Runner, unseen: UnseenCategories | None = None
) -> Array:
    """Encode a frame as a matrix with the schema's columns, of which only the ``wanted`` are sure to be filled in."""
    positions, columns = positions_in(frame, schema), schema.columns
    are_plain = all(columns[index].kind == "number" and not columns[index].unknown_codes for index in wanted)
    matrix = frame.matrix(positions) if are_plain and runner.budget is None else None
    if matrix is None:
        shape = frame.n_rows, len(positions)
        matrix = encoded = runner.budget.mapped(shape, np.float64, "F") if runner.budget else np.zeros(shape, order="F")

        def encode(index: int) -> tuple[Array, Level] | None:
            values, column = frame.values(positions[index]), columns[index]
            if not column.has_levels:
                encoded[:, index] = _quantities(values, column, schema.habits.missing, runner)
                return None
            values, found = _matched(values, column, runner)
            encoded[:, index] = taken(found, values.data, runner)
            return _unseen_rows(values, found, schema.habits.missing) if unseen else None

        unseen_by_column = zip(wanted, runner.map(encode, wanted, "Encoding columns"), strict=True)
        if unseen and (found := {columns[index].name: own for index, own in unseen_by_column if own}):
            unseen.n_rows += int(reduce(np.logical_or, (rows for rows, _ in found.values())).sum())
            unseen.examples |= {name: unseen.examples.get(name, level) for name, (_, level) in found.items()}
    matrix = np.asarray(matrix, dtype=np.float64)
    return rounded_to_single(matrix, columns, runner) if schema.precision == "single" else matrix


def unknown_codes(column: Column, words: Sequence[str]) -> tuple[float, ...]:
    """Those of the user's words for unknown that are also values of this kind of column, as it stores them."""
    if column.has_levels or not words:
        return ()
    return tuple(sorted({code for code in _parsed(words, column).tolist() if math.isfinite(code)}))


def conform_labels(values: Values, target: Target, runner: Runner | None = None) -> Array:
    """Positions among the target's classes; -1 where unknown, and ``UNSEEN_CLASS`` for any other class."""
    values, positions = _matched(values, target.column, runner)
    found, unknown = taken(positions, values.data, runner), values.unknown

    def labels(rows: slice) -> Array:
        return np.where(unknown[rows], UNKNOWN_CODE, np.nan_to_num(found[rows], nan=UNSEEN_CLASS))

    return filled(len(found), np.intp, runner, labels)


def positions_in(frame: Frame, schema: Schema) -> list[int]:
    """Where the frame has each of the schema's columns."""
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


def _matched(values: Values, column: Column, runner: Runner | None) -> tuple[Values, Array]:
    """The values as categories, and the position of each among the model's, or NaN. A last NaN is for unknowns."""
    given = values.column
    if not given.has_levels:
        values = numbers_as_categories(values, runner)
    levels: Sequence[Any] = values.column.levels
    if given.form == "time":
        levels = [spell_date(seconds + 0.0)[11:] or "00:00:00" for seconds in levels]
    elif given.kind == "date":
        levels = [given.spell(seconds) for seconds in levels]
    found = np.array([*map(level_finder(column), levels), None], dtype=np.float64)
    if given.kind == "date" and len(levels) and np.isnan(found).all():
        raise _wrong_kind(column, given)
    return values, found


def _unseen_rows(values: Values, found: Array, codes: Sequence[str]) -> tuple[Array, Level] | None:
    """Which rows hold a category that has no match, and the first such category."""
    levels, is_unseen = values.column.levels, np.zeros(len(found), bool)
    for position in np.flatnonzero(np.isnan(found[:-1])).tolist():
        is_unseen[position] = not is_word_for_unknown(str(levels[position]).removesuffix(".0"), codes)
    if not is_unseen.any() or not (rows := is_unseen[values.data]).any():
        return None
    return rows, levels[values.data[rows.argmax()]]


def _quantities(values: Values, column: Column, codes: Sequence[str], runner: Runner) -> Array:
    """A column of numbers or dates, as the model stores it."""
    given = values.column
    if given.form == "duration" and column.unit:
        if column.unit not in SECONDS_IN:
            raise TreewrightError(
                f"Column {column.name!r} was in {column.unit!r}, but now holds durations. Convert it."
            )
        data = filled(len(values.data), np.float64, runner, lambda rows: values.data[rows] / SECONDS_IN[column.unit])
    elif given.kind == column.kind:
        data = values.data
    elif values.unknown.all():
        return filled(len(values.data), np.float64, runner, lambda _: np.nan)
    elif given.has_levels:
        data = _from_text(values, column, codes)
    else:
        raise _wrong_kind(column, given)
    if not column.unknown_codes and column.form != "month":
        return data

    def stored(rows: slice) -> Array:
        some = month_starts(data[rows]) if column.form == "month" else data[rows]
        return np.where(np.isin(some, codes_in_any_precision(column)), np.nan, some)

    return filled(len(data), np.float64, runner, stored)


def codes_in_any_precision(column: Column) -> list[float]:
    """The column's codes for unknown, with those such as -99.9 also as 32 bits hold them."""
    rounded = (float(np.float32(code)) for code in column.unknown_codes if abs(code) < 1e6)
    return sorted({*column.unknown_codes, *filter(looks_rounded, rounded)})


def _wrong_kind(column: Column, given: Column) -> TreewrightError:
    return TreewrightError(
        f"Column {column.name!r} held {_KIND_IN_WORDS[column.kind]} when the model was fitted, but now holds "
        f"{_KIND_IN_WORDS[given.kind]}. Convert it."
    )


def _from_text(values: Values, column: Column, codes: Sequence[str]) -> Array:
    """Text or categories where the model expects numbers or dates."""
    levels = values.column.levels
    parsed = _parsed([spell_level(level) for level in levels], column)
    is_bad = np.append(np.isnan(parsed), False)
    is_bad[is_bad] = [not is_word_for_unknown(str(levels[at]), codes) for at in np.flatnonzero(is_bad)]
    if len(bad := np.flatnonzero(is_bad[values.data])):
        example = _EXAMPLES.get(column.form, "a date such as 2024-01-31" if column.kind == "date" else "a number")
        raise TreewrightError(
            f"Column {column.name!r} held {_KIND_IN_WORDS[column.kind]} when the model was fitted, but row "
            f"{bad[0] + 1:,} (counting from 1) holds {levels[values.data[bad[0]]]!r} "
            f"({counted(len(bad), 'such row')}). Write {example} there, or leave it empty if it is unknown."
        )
    return np.append(parsed, np.nan).take(values.data)


def _parsed(texts: Sequence[str], column: Column) -> Array:
    """Each text as the column stores it, or NaN."""
    if column.kind == "date":
        import pandas as pd

        dated = [text if re.match(r"\s*\d{4}", text) else "" for text in texts]
        moments = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
        seconds = dates(column.name, moments.tz_localize(None).to_numpy()).data
        # pandas 2 parses no date beyond 2262, and 9999-12-31 often stands for "no end".
        for at in np.flatnonzero(np.isnan(seconds)):
            with suppress(ValueError):
                moment = datetime.fromisoformat(dated[at].strip())
                seconds[at] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return seconds

    def number(text: str) -> float | None:
        if column.form != "plain" and (clock := _CLOCK.fullmatch(text.strip())):
            sign, hours, minutes, seconds = clock.groups("0")
            return (int(hours) * 3600 + int(minutes) * 60 + float(seconds)) * (-1 if sign else 1)
        return _TRUTHS.get(text.lower(), number_in(text))

    return np.array([number(text) for text in texts], dtype=np.float64)
