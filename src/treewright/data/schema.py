"""What a table's columns are: names, kinds and levels. A model carries this with it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, Self

import numpy as np

from treewright.data.habits import Habits
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, suggestion
from treewright.runtime import Array

Kind = Literal["number", "date", "category", "boolean"]
Form = Literal["plain", "duration", "time", "month"]
Precision = Literal["double", "single"]
Task = Literal["classification", "regression"]
Level = str | bool | int | float

EPOCH = datetime(1970, 1, 1)
SECONDS_IN = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "days": 86400, "weeks": 7 * 86400}


@dataclass(frozen=True)
class Column:
    """What one column is: its name, its kind and any levels.

    A number is stored as itself, a date as seconds since 1970 (UTC), and a level as its position.

    ``form`` says how a quantity is written. A duration is a number of seconds, a time of day a number of seconds
    from midnight, and a month the date of its first day. ``unit`` is the sign that the file's numbers had, such as
    ``kg``, ``$`` or ``%``. ``unknown_codes`` are stored values that mean unknown here, such as -999.
    """

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    ordered: bool = False
    form: Form = "plain"
    unit: str = ""
    unknown_codes: tuple[float, ...] = ()

    @property
    def has_levels(self) -> bool:
        """Whether it holds categories or booleans, and not quantities."""
        return self.kind in ("category", "boolean")

    @cached_property
    def level_types(self) -> frozenset[type]:
        """The Python types of its levels."""
        return frozenset(map(type, self.levels))

    @property
    def is_plain_number(self) -> bool:
        """Whether it holds numbers that are neither durations nor times of day."""
        return self.kind == "number" and self.form == "plain"

    @property
    def written_kind(self) -> str:
        """Its kind as a reader's options name it, where a month, a time and a duration are kinds of their own."""
        return self.kind if self.form == "plain" else self.form

    def spell(self, value: float, precision: Precision = "double") -> str:
        """A stored quantity in its own form, such as ``70 kg``, ``09:30`` or ``5 days``, with every digit it needs."""
        if self.kind == "date":
            return spell_date(value)[:7] if self.form == "month" and abs(value) < 2e11 else spell_date(value)
        if self.form != "plain" and abs(value) < 1e13:
            return _spell_time(value) if self.form == "time" and value >= 0 else _spell_duration(value)
        text = str(np.float32(value) if precision == "single" else float(value)).removesuffix(".0")
        if self.unit.endswith(("$", "£", "¥")):
            return f"-{self.unit}{text[1:]}" if text.startswith("-") else self.unit + text
        return text + self.unit if self.unit in ("", "%") else f"{text} {self.unit}"

    def as_written(self, value: float) -> float:
        """What ``spell`` says of a value: a time to the nearest microsecond, and a month by its first day."""
        if self.form == "month":
            return float(month_starts(np.array([value]))[0])
        return value if self.is_plain_number else round(value, 6)


@dataclass(frozen=True)
class Target:
    """What a model predicts.

    The classes, in the order that settles ties. A declared class need not be among those ``seen``.

    The ``event`` is the class whose rate is shown. A numeric target has no classes. If it has an ``exposure``, which
    names a column, it counts events, and is held and predicted as a rate for each unit of that.
    """

    name: str
    classes: tuple[Level, ...]
    seen: tuple[bool, ...]
    dtype: str = "object"
    ordered: bool = False
    event: Level | None = None
    exposure: str | None = None

    @property
    def event_label(self) -> int | None:
        """The position of the event among the classes, if there is one."""
        return self.classes.index(self.event) if self.event is not None and self.event in self.classes else None

    @property
    def is_numeric(self) -> bool:
        """Whether it holds numbers, and not classes."""
        return not self.classes

    @property
    def task(self) -> Task:
        """Regression for numbers, and classification for classes."""
        return "regression" if self.is_numeric else "classification"

    @property
    def n_classes(self) -> int:
        """The number of classes. For a numeric target, all rows count as one class."""
        return len(self.classes) or 1

    @property
    def column(self) -> Column:
        """The target described as a column."""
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
    """A table's columns and its target. ``named`` is false for an array, whose columns are known only by position."""

    columns: tuple[Column, ...]
    target: Target
    named: bool = True
    precision: Precision = "double"
    habits: Habits = Habits()  # noqa: RUF009 - A tuple is safe to share.

    @cached_property
    def n_levels(self) -> Array:
        """The number of levels of each column, which is 0 for numbers and dates."""
        return np.array([len(column.levels) for column in self.columns])

    def position_of(self, name: str, purpose: str) -> int:
        """Find a column by a name that the user typed for some ``purpose``, such as the setting ``first_split``."""
        names = [column.name for column in self.columns]
        if (found := matcher(names)(name)) is None:
            raise TreewrightError(
                f"{purpose} names {name!r}, which is not a column that the model learns from. {suggestion(name, names)}"
            )
        return names.index(found)

    def with_levels_of(self, positions: set[int]) -> Self:
        """Forget the levels of all other columns. They may be people's names, and the model has no use for them."""
        columns = (
            replace(column, levels=()) if column.levels and position not in positions else column
            for position, column in enumerate(self.columns)
        )
        return replace(self, columns=tuple(columns))


def spell_level(level: Level) -> str:
    """Write a level as text, with booleans as ``true`` and ``false``."""
    return str(level).lower() if isinstance(level, bool) else str(level)


def spell_date(seconds: float) -> str:
    """Write a stored date in ISO form, with its time unless that is midnight."""
    try:
        return (EPOCH + timedelta(seconds=float(seconds))).isoformat(sep=" ").removesuffix(" 00:00:00")
    except OverflowError:
        return f"{seconds:g} seconds from 1970"


def _spell_time(seconds: float) -> str:
    minutes, microseconds = divmod(round(seconds * 1e6), 60_000_000)
    rest = f":{microseconds / 1e6:09.6f}".rstrip("0").removesuffix(".") if microseconds else ""
    return f"{minutes // 60:02}:{minutes % 60:02}{rest}"


def _spell_duration(seconds: float) -> str:
    minutes, microseconds = divmod(round(abs(seconds) * 1e6), 60_000_000)
    days, rest = minutes // 1440, f"{microseconds / 1e6:f}".rstrip("0").removesuffix(".")
    parts = {"day" if days == 1 else "days": days, "h": minutes // 60 % 24, "min": minutes % 60, "s": rest}
    text = " ".join(f"{count} {unit}" for unit, count in parts.items() if str(count) != "0")
    return ("-" if seconds < 0 else "") + text if text else "0 s"


def month_starts(seconds: Array) -> Array:
    """Each stored date moved back to the start of its month."""
    is_date = np.abs(seconds) < 1e15
    months = np.floor(np.where(is_date, seconds, 0)).astype("datetime64[s]").astype("datetime64[M]")
    return np.where(is_date, months.astype("datetime64[s]").astype(np.int64), seconds)


def level_order(level: Level) -> tuple[bool, Level]:
    """A sort key that puts numbers before text."""
    return isinstance(level, str), level
