"""What a table's columns are: names, kinds and levels. A model carries this with it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, Self

import numpy as np

from treewright.data.habits import Habits
from treewright.runtime import Array

Kind = Literal["number", "date", "category", "boolean"]
Form = Literal["plain", "duration", "time", "month"]
Precision = Literal["double", "single"]
Task = Literal["classification", "regression"]
Level = str | bool | int | float

EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Column:
    """A number is stored as itself, a date as seconds since 1970 (UTC), and a level as its position.

    ``form`` says how a quantity is written. A duration is a number of seconds, a time of day a number of seconds
    from midnight, and a month the date of its first day. ``unit`` is the sign that the file's numbers had, such as
    ``kg``, ``$`` or ``%``.
    """

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    ordered: bool = False
    form: Form = "plain"
    unit: str = ""

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "boolean")

    @cached_property
    def level_types(self) -> frozenset[type]:
        return frozenset(map(type, self.levels))

    def spell(self, value: float, precision: Precision = "double") -> str:
        """A stored number or date, in the shortest text that reads back as the same value."""
        if self.kind == "date":
            return spell_date(value)
        return str(np.float32(value) if precision == "single" else float(value)).removesuffix(".0")


@dataclass(frozen=True)
class Target:
    """The classes, in the order that settles ties. A declared class need not be among those ``seen``.

    A numeric target has no classes.
    """

    name: str
    classes: tuple[Level, ...]
    seen: tuple[bool, ...]
    dtype: str = "object"
    ordered: bool = False

    @property
    def is_numeric(self) -> bool:
        return not self.classes

    @property
    def task(self) -> Task:
        return "regression" if self.is_numeric else "classification"

    @property
    def n_classes(self) -> int:
        """For a numeric target, all rows count as one class."""
        return len(self.classes) or 1

    @property
    def column(self) -> Column:
        return Column(self.name, "number" if self.is_numeric else "category", self.classes)

    @cached_property
    def labels(self) -> Array:
        """The classes as an array of the type in which they were given."""
        return np.array(self.classes, dtype=self.dtype)

    @cached_property
    def sorted_seen(self) -> Array:
        """The positions of the classes that occur, sorted by value: the order of the probabilities."""
        seen = [position for position, occurs in enumerate(self.seen) if occurs]
        return np.array(sorted(seen, key=lambda position: level_order(self.classes[position])), np.intp)


@dataclass(frozen=True)
class Schema:
    """``named`` is false for an array, whose columns are known only by position."""

    columns: tuple[Column, ...]
    target: Target
    named: bool = True
    precision: Precision = "double"
    habits: Habits = Habits()  # noqa: RUF009 - A tuple is safe to share.

    @cached_property
    def n_levels(self) -> Array:
        return np.array([len(column.levels) for column in self.columns])

    def with_levels_of(self, positions: set[int]) -> Self:
        """Forget the levels of all other columns. They may be people's names, and the model has no use for them."""
        columns = (
            replace(column, levels=()) if column.levels and position not in positions else column
            for position, column in enumerate(self.columns)
        )
        return replace(self, columns=tuple(columns))


def spell_level(level: Level) -> str:
    return str(level).lower() if isinstance(level, bool) else str(level)


def spell_date(seconds: float) -> str:
    try:
        return (EPOCH + timedelta(seconds=float(seconds))).isoformat(sep=" ").removesuffix(" 00:00:00")
    except OverflowError:
        return f"{seconds:g} seconds from 1970"


def level_order(level: Level) -> tuple[bool, Level]:
    """A sort key that puts numbers before text."""
    return isinstance(level, str), level
