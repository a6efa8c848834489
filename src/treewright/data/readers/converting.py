"""Turning a column's cells into values, by the rule that was settled for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from treewright.data.readers.cells import WORDS_TO_JUDGE_BY, Cells
from treewright.data.readers.numbers import CURRENCY, as_number
from treewright.runtime import Array

_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0}
_EXAMPLES = {"number": "a number", "date": "a date", "boolean": "true or false"}


@dataclass(frozen=True)
class Rule:
    """How to read one column. ``spellings`` has each word that is another category typed differently."""

    kind: str
    unknown: frozenset[str]
    decimal: str = "."
    date_order: str = "dmy"
    spellings: Mapping[str, str] = field(default_factory=dict)


def converted(cells: Cells, rule: Rule) -> Any:
    if rule.kind == "number":
        return _whole_if_possible(_numbers(cells, rule))
    codes, words = cells.raw.in_words
    if rule.kind == "date":
        moments = cells.moments(rule.date_order)
        _check(cells, np.isnat(moments), rule)
        return np.where(cells.known, moments, np.datetime64("NaT", "us")).take(codes)
    if rule.kind == "boolean":
        truths = np.array([_TRUTHS.get(word.lower(), np.nan) for word in words])
        _check(cells, np.isnan(truths), rule)
        values = truths.take(codes)
        return values == 1 if cells.known.all() else pd.arrays.BooleanArray(values == 1, ~cells.known.take(codes))
    levels = [None if word in rule.unknown else rule.spellings.get(word, word) for word in words]
    return pd.array(levels, dtype="str").take(codes)


def _check(cells: Cells, failed: Array, rule: Rule) -> None:
    if (failed & cells.known).any():
        job, style = cells.job, {"number": f" (with {rule.decimal!r} for decimals)", "date": ""}.get(rule.kind, "")
        other = (
            ""
            if job.expected
            else f", or take the column as categories with {job.options.spell_kind(cells.name, 'category')}"
        )
        if rule.kind == "date" and any(word.isdecimal() for word in cells.words):
            other += ". If it is a spreadsheet's day number, format the column as dates and save it again"
        like = "as it was when the model was fitted" if job.expected else "like the others"
        raise cells.mistake(
            failed & cells.known,
            f"which is not {_EXAMPLES[rule.kind]}{style} {like}. Correct it, or make it unknown with <missing>{other}.",
        )


def _numbers(cells: Cells, rule: Rule) -> Array:
    options = cells.job.options
    if cells.raw.words is None:
        codes_for_unknown = [number.value(rule.decimal) for number in map(as_number, options.missing) if number]
        data = cells.raw.data
        return np.where(np.isin(data, codes_for_unknown), np.nan, data) if codes_for_unknown else data
    values = np.array([number.value(rule.decimal) if number else np.nan for number in cells.numbers])
    _check(cells, np.isnan(values), rule)
    units = [number.unit if number and number.with_point != 0 else None for number in cells.numbers]
    if unit := next(filter(None, units), None):
        # A sum of money may lack its sign. But 0.5 beside 50%, or 2 beside 2 kg, may be in another unit.
        allowed = (None, unit, "") if re.fullmatch(CURRENCY, unit) else (None, unit)
        if any(is_odd := [other not in allowed for other in units]):
            as_categories = options.spell_kind(cells.name, "category")
            raise cells.mistake(
                is_odd,
                f"but others are in {unit!r}. Write all in one unit, or use {as_categories}.",
            )
        if unit == "%" and options.percent == "fraction":
            values = np.array([float(f"{value / 100:.15g}") for value in values.tolist()])
        elif unit == "%":
            cells.note(f"12% is taken as 12. With {options.spell('percent', 'fraction')} it is 0.12.")
        else:
            cells.note(f"dropped {unit!r} from the numbers.")
    return values.take(cells.raw.data)


def _whole_if_possible(numbers: Array) -> Array:
    """So that 12 and 12.0 give the same classes."""
    for some in (numbers[:WORDS_TO_JUDGE_BY], numbers):
        if numbers.dtype.kind != "f" or not ((some == np.trunc(some)) & (np.abs(some) < 2**53)).all():
            return numbers
    return numbers.astype(np.int64)
