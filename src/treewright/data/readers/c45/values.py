"""What the tokens of one attribute mean."""

import math
import re
from datetime import datetime

import numpy as np

from treewright.data.columns import NOT_APPLICABLE, UNKNOWN_CODE, Values
from treewright.data.readers.c45.names import Attribute, Names
from treewright.data.readers.c45.tokens import cleaned
from treewright.data.schema import EPOCH, Column
from treewright.errors import TreewrightError, suggestion
from treewright.runtime import Array

UNKNOWN = "?"
_NOT_APPLICABLE_CODE = -2

_DAY, _TIME = r"(\d{4})[/-](\d\d?)[/-](\d\d?)", r"(\d\d?):(\d\d):(\d\d)"
_MOMENTS = {"date": re.compile(_DAY), "time": re.compile(_TIME), "timestamp": re.compile(f"{_DAY} {_TIME}")}
_EXAMPLES = {"date": "2024/01/31", "time": "23:59:00", "timestamp": "2024/01/31 23:59:00"}


class BadValueError(TreewrightError):
    """A value that C5.0 reports and then takes as unknown."""


class AttributeReader:
    """Gathers one attribute's values, as numbers or as positions among its levels."""

    def __init__(self, attribute: Attribute, names: Names, is_training: bool) -> None:
        self.attribute, self._names = attribute, names
        self.has_levels = attribute.form in ("listed", "open", "label")
        self.unknown = UNKNOWN_CODE if self.has_levels else math.nan
        self.parts: list[Array] = []
        self._most_values = attribute.most_values if is_training and attribute.form == "open" else math.inf
        self._has_not_applied = False
        self._codes = {value: code for code, value in enumerate(attribute.values)}
        self._may_not_apply = names.dialect != "c45" and attribute.name != names.target.name

    def meaning(self, token: str) -> float:
        """The number, or the position among the levels, that a raw token stands for."""
        value, name, form = cleaned(token, self._names.dialect), self.attribute.name, self.attribute.form
        if value == UNKNOWN or (not value and form == "label"):
            return self.unknown
        if value in self._codes:
            return self._codes[value]
        if not value:
            raise BadValueError(f"the value of {name!r} is empty. Write {UNKNOWN} for an unknown.")
        if value == NOT_APPLICABLE and self._may_not_apply:
            return _NOT_APPLICABLE_CODE if self.has_levels else -math.inf
        if not self.has_levels:
            return self._number(value)
        if form == "listed":
            raise BadValueError(
                f"{value!r} is not declared as a value of {name!r}. {suggestion(value, self._codes)} "
                f"Correct it, or add it to {self._names.source}."
            )
        if len(self._codes) >= self._most_values:
            raise TreewrightError(
                f"{name!r} has more than the {self._most_values} values that {self._names.source} allows. "
                "Raise that number."
            )
        return self._codes.setdefault(value, len(self._codes))

    def values(self) -> Values:
        """Take the values gathered since the last call. Levels last from call to call, but labels do not."""
        name = self.attribute.name
        data: Array = np.concatenate(self.parts, dtype=np.int32 if self.has_levels else np.float64, casting="unsafe")
        self.parts.clear()
        if not self.has_levels:
            return Values(Column(name, "date" if self.attribute.form in ("date", "timestamp") else "number"), data)
        levels = tuple(self._codes)
        if self.attribute.form == "label":
            self._codes.clear()
        self._has_not_applied |= bool(data.min() == _NOT_APPLICABLE_CODE)
        if self._has_not_applied:
            levels = (NOT_APPLICABLE, *levels)
            data = np.array([*range(1, len(levels)), 0, UNKNOWN_CODE], np.int32).take(data)
        return Values(Column(name, "category", levels, self.attribute.ordered), data, declared=True)

    def _number(self, value: str) -> float:
        name, form = self.attribute.name, self.attribute.form
        try:
            return float(value) if form == "continuous" else _seconds(value, form)
        except ValueError:
            expected = "a number" if form == "continuous" else f"a {form} such as {_EXAMPLES[form]}"
            raise BadValueError(
                f"{value!r} is not {expected}, but {name!r} is declared {form}. Correct it, or write {UNKNOWN}."
            ) from None


def _seconds(value: str, form: str) -> float:
    """A time from midnight; a date or a timestamp from 1970. C5.0 keeps a timestamp to the nearest minute."""
    match = _MOMENTS[form].fullmatch(value)
    if match is None:
        raise ValueError(value)
    parts = [int(part) for part in match.groups()]
    year, month, day, hour, minute, second = [1970, 1, 1, *parts] if form == "time" else [*parts, 0, 0, 0][:6]
    seconds = (datetime(year, month, day, hour, minute, second) - EPOCH).total_seconds()
    return (seconds + 30) // 60 * 60 if form == "timestamp" else seconds
