"""Turning a column's cells into values, by the rule that was settled for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from treewright.data.columns import Values, booleans, dates, durations, times_of_day
from treewright.data.file_frames import Texts
from treewright.data.habits import USUAL_CENTURY
from treewright.data.readers.grid import Chunk
from treewright.data.schema import SECONDS_IN, Column
from treewright.runtime import Array

TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}


@dataclass(frozen=True)
class ColumnRule:
    """How to read one column, all of whose cells are known to fit it.

    Numbers are multiplied by ten to the ``power``. ``spellings`` has each word that is another category typed
    differently, or "" if it is unknown. ``levels`` are ordered categories.
    """

    kind: str
    decimal: str = "."
    unit: str = ""
    power: int = 0
    date_order: str = "dmy"
    century: int = USUAL_CENTURY
    spellings: Mapping[str, str] = field(default_factory=dict)
    levels: Sequence[str] = ()


def converted(cells: Chunk, rule: ColumnRule, missing: Collection[str]) -> Any:
    """Read cells as a column of a ``FileFrame``. A number that is ``missing`` is unknown however it is written."""
    if cells.values is not None:
        return _whole_if_possible(cells.values) if rule.kind == "number" else cells.values
    if rule.kind == "number":
        return _numbers(cells, rule, missing).take(cells.codes)
    if rule.kind in ("date", "month"):
        moments = cells.quantities.moments(rule.date_order, rule.century).take(cells.codes)
        return moments if rule.kind == "date" else dates("", moments.astype("datetime64[M]"))
    if rule.kind in ("time", "duration"):
        quantities = cells.quantities
        in_units = quantities.numbers(rule.decimal) * quantities.per_unit(lambda unit: SECONDS_IN.get(unit, np.nan))
        seconds = np.fmin(quantities.clock(), in_units).clip(-9e12, 9e12)
        spans = np.round(seconds * 1e6).astype("timedelta64[us]").take(cells.codes)
        return durations("", spans) if rule.kind == "duration" else times_of_day("", spans)
    if rule.kind == "boolean":
        truths = np.array([TRUTHS.get(word.lower(), np.nan) for word in cells.words.to_pylist()])
        return booleans("", truths.take(cells.codes))
    cells = cells.respelt(rule.spellings)
    if rule.kind == "ordered":
        column = Column("", "category", tuple(rule.levels), ordered=True)
        return Values(column, cells.positions_in(rule.levels).take(cells.codes), declared=True)
    return Texts(cells.codes, cells.words)


def _numbers(cells: Chunk, rule: ColumnRule, missing: Collection[str]) -> Array:
    numbers = cells.quantities.numbers(rule.decimal)
    if missing:
        codes = Chunk.of_texts(list(missing)).quantities.numbers(rule.decimal)
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    if rule.power:
        # In binary, 7 / 100 is not the number that 0.07 is read as.
        numbers = np.array([float(f"{number * 10.0**rule.power:.15g}") for number in numbers.tolist()])
    return _whole_if_possible(numbers)


def _whole_if_possible(numbers: Array) -> Array:
    """So that 12 and 12.0 give the same classes. The first few numbers usually settle it."""
    are_whole = (((some == np.trunc(some)) & (np.abs(some) < 2**53)).all() for some in (numbers[:100], numbers))
    return numbers.astype(np.int64) if all(are_whole) else numbers
