"""One column's values, in a form that no longer depends on the library or the file that they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from treewright.data.blocks import distinct_numbers, filled, taken, totals_by_code
from treewright.data.schema import Column, Form, Level, level_order
from treewright.runtime import Array, Runner

UNKNOWN_CODE = -1
# In C5.0's files this is a known value: the first level of a category, and -inf as a number or a date.
NOT_APPLICABLE = "N/A"


@dataclass(frozen=True)
class Values:
    """One column's description and its value in each row.

    ``data`` holds numbers (NaN if unknown) or positions among the column's levels (-1 if unknown).

    Levels that are ``declared`` keep their order and count even when no row holds them.
    """

    column: Column
    data: Array
    declared: bool = False

    @property
    def unknown(self) -> Array:
        """Whether each row's value is unknown."""
        return self.data == UNKNOWN_CODE if self.column.has_levels else np.isnan(self.data)

    def take(self, rows: Array | slice, runner: Runner | None = None) -> Self:
        """The given rows, as if there had been no others."""
        data = self.data[rows] if isinstance(rows, slice) else taken(self.data, rows, runner)
        if self.declared or self.column.kind != "category":
            return replace(self, data=data)
        occurs = totals_by_code(data, len(self.column.levels)) > 0
        levels = tuple(self.column.levels[code] for code in np.flatnonzero(occurs).tolist())
        recoding = np.append(np.cumsum(occurs) - 1, UNKNOWN_CODE)
        return replace(self, column=replace(self.column, levels=levels), data=taken(recoding, data, runner, np.int32))


def numbers_as_categories(values: Values, runner: Runner | None) -> Values:
    """Turn a column of numbers into categories, one for each distinct number."""
    distinct = distinct_numbers(values.data)
    levels = categories(values.column.name, np.arange(len(distinct)), distinct)
    codes = filled(
        len(values.data), np.int32, runner, lambda rows: levels.data[distinct.searchsorted(values.data[rows])]
    )
    return replace(levels, data=codes)


def categories(
    name: str, codes: Array, distinct: Iterable[Any], *, declared: bool = False, ordered: bool = False
) -> Values:
    """A column of categories, from codes into its distinct values. Blank text is unknown."""
    spelt = [as_level(value) for value in distinct]
    known = dict.fromkeys(level for level in spelt if level is not None)
    levels = list(known) if declared else sorted(known, key=level_order)
    if levels != spelt:
        position: dict[Level | None, int] = {level: index for index, level in enumerate(levels)}
        codes = np.array([*(position.get(level, UNKNOWN_CODE) for level in spelt), UNKNOWN_CODE], np.int32).take(codes)
    return Values(Column(name, "category", tuple(levels), ordered), codes, declared)


def booleans(name: str, zero_one_or_nan: Array) -> Values:
    """A column of true and false, from ones, zeros and NaN for unknown."""
    codes = np.nan_to_num(zero_one_or_nan, nan=UNKNOWN_CODE).astype(np.int8)
    return Values(Column(name, "boolean", (False, True)), codes, declared=True)


def dates(name: str, moments: Array) -> Values:
    """A column of dates from NumPy's, or of months if that is their unit."""
    form: Form = "month" if moments.dtype == "datetime64[M]" else "plain"
    # A count of nanoseconds is rounded on its way to a float, so one moment would differ by its unit.
    moments = moments.astype("datetime64[us]") if moments.dtype == "datetime64[ns]" else moments
    return Values(Column(name, "date", form=form), (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def durations(name: str, spans: Array) -> Values:
    """A column of durations, in seconds."""
    return Values(Column(name, "number", form="duration"), spans / np.timedelta64(1, "s"))


def times_of_day(name: str, since_midnight: Array) -> Values:
    """A column of times of day, in seconds from midnight."""
    return Values(Column(name, "number", form="time"), durations(name, since_midnight).data)


def as_level(value: Any) -> Level | None:
    """A value as something that a model file can hold; anything exotic, such as an interval, as its text."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if isinstance(value, np.bool_ | np.number):
        value = value.item()
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float) and not np.isinf(value):
        return None if np.isnan(value) else value
    return str(value)
