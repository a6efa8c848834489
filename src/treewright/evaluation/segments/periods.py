"""Dividing rows into periods by a column: dates by month, quarter or year, and anything else by its values."""

from typing import Any, Literal

import numpy as np

from treewright.allowed import one_of
from treewright.data.columns import Values
from treewright.data.schema import level_order
from treewright.errors import TreewrightError
from treewright.evaluation.scores import factorize
from treewright.runtime import Array

Period = Literal["month", "quarter", "year"]

MOST_PERIODS = 1000
UNKNOWN_PERIOD = "(missing)"
SECONDS_IN_DAY = 86_400


class Periods:
    """Numbers the periods of rows that come in pieces, in the order in which they are met."""

    def __init__(self, period: Period | None) -> None:
        one_of("month", "quarter", "year").or_none().require("period", period)
        self._period = period
        self._numbers: dict[Any, int] = {}
        self._sort_keys: list[tuple[Any, ...]] = []

    def __len__(self) -> int:
        return len(self._numbers)

    def numbers(self, values: Values) -> Array:
        """The number of each row's period."""
        column = values.column
        if self._period is not None and column.kind != "date":
            raise TreewrightError(
                f"A period such as {self._period!r} is for dates, and {column.name!r} holds none. Convert the column, "
                "or leave the period out to go by its values."
            )
        data = np.floor(values.data / SECONDS_IN_DAY) if column.kind == "date" else values.data
        codes, distinct = factorize(data)
        return np.array([self._number(value, values) for value in distinct.tolist()], np.intp).take(codes)

    def in_order(self) -> tuple[list[Any], list[int]]:
        """The periods' names from first to last, and their numbers."""
        names, order = list(self._numbers), sorted(range(len(self)), key=self._sort_keys.__getitem__)
        return [names[number] for number in order], order

    def _number(self, value: Any, values: Values) -> int:
        name, sort_key = self._described(value, values)
        if name not in self._numbers:
            if len(self) == MOST_PERIODS:
                raise TreewrightError(
                    f"{values.column.name!r} divides the rows into over {MOST_PERIODS:,} periods, which is the limit. "
                    "Choose a column with fewer values, or a longer period."
                )
            self._numbers[name] = len(self)
            self._sort_keys.append(sort_key)
        return self._numbers[name]

    def _described(self, value: Any, values: Values) -> tuple[Any, tuple[Any, ...]]:
        """The name of a value's period, and a key that sorts it. A date comes as a number of days."""
        column = values.column
        if value < 0 if column.has_levels else not np.isfinite(value):
            return UNKNOWN_PERIOD, (True,)
        if column.has_levels:
            level = column.levels[value]
            return level, (False, False, value) if column.ordered else (False, *level_order(level))
        if column.kind != "date":
            number = int(value) if value == int(value) else value
            return number if column.is_plain_number else column.spell(value), (False, False, value)
        year, month = divmod(int(np.datetime64(int(value), "D").astype("datetime64[M]").astype(int)) + 1970 * 12, 12)
        names = {"month": f"{year}-{month + 1:02}", "quarter": f"{year}-Q{month // 3 + 1}", "year": str(year)}
        return names[self._period or "month"], (False, False, value)
