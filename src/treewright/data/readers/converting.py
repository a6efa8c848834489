"""Turning a column's cells into values, by the rule that was settled for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treewright.data.habits import USUAL_CENTURY
from treewright.data.readers.grid import TEXT, Chunk
from treewright.data.schema import SECONDS_IN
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
    spellings: Mapping[str, str] = field(default_factory=lambda: {"": ""})
    levels: Sequence[str] = ()


def converted(cells: Chunk, rule: ColumnRule, missing: Collection[str] = ()) -> Any:
    """Read cells as an array for pandas. A number that is ``missing`` is unknown however it is written."""
    if cells.values is not None:
        return _whole_if_possible(cells.values) if rule.kind == "number" else cells.values
    if rule.kind == "number":
        return _numbers(cells, rule, missing).take(cells.codes)
    if rule.kind in ("date", "month"):
        moments = cells.quantities.moments(rule.date_order, rule.century).take(cells.codes)
        if rule.kind == "date":
            return moments
        return pd.arrays.PeriodArray(moments.astype("datetime64[M]").view(np.int64), dtype=pd.PeriodDtype("M"))
    if rule.kind in ("time", "duration"):
        quantities = cells.quantities
        in_units = quantities.numbers(rule.decimal) * quantities.per_unit(lambda unit: SECONDS_IN.get(unit, np.nan))
        seconds = np.fmin(quantities.clock(), in_units).clip(-9e12, 9e12)
        spans = np.round(seconds * 1e6).astype("timedelta64[us]").take(cells.codes)
        if rule.kind == "duration":
            return spans
        return pd.arrays.ArrowExtensionArray(pa.array(spans.view(np.int64), pa.time64("us"), mask=np.isnat(spans)))
    if rule.kind == "boolean":
        truths = np.array([TRUTHS.get(word.lower(), np.nan) for word in cells.words.to_pylist()]).take(cells.codes)
        return pd.arrays.BooleanArray(truths == 1, np.isnan(truths)) if np.isnan(truths).any() else truths == 1
    found = pc.index_in(cells.words, pa.array(list(rule.spellings), TEXT))
    respelt = pa.array([level or None for level in rule.spellings.values()], TEXT).take(found)
    words = pc.if_else(found.is_valid(), respelt, cells.words)
    if rule.kind == "ordered":
        positions = pc.index_in(words, pa.array(rule.levels, TEXT)).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(positions.take(cells.codes), rule.levels, ordered=True)
    return words.take(cells.codes).to_pandas().array


def as_written(cells: Chunk) -> Any:
    """The cells' texts as an array for pandas, with no unknowns."""
    return converted(cells, ColumnRule("text", spellings={}))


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
