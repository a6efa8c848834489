"""What the user can tell a reader, and what the reader tells the user."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from treewright.data.habits import CENTURIES, HABIT_CHOICES, Habits
from treewright.data.readers.workspace import Workspace
from treewright.data.schema import Column
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, listing, suggestion

KINDS = ("number", "date", "month", "time", "duration", "boolean", "category", "ordered", "text", "ignore")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Options:
    """The arguments of ``treewright.read``, which describes them. Messages name them as flags if ``as_flags``.

    A ``target`` changes no reading: it is only looked for in the header, so that a misspelling is caught at once. The
    columns that are ``wanted`` beside a model's own, such as the dates to go by, have their kinds guessed.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    header: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    percent: str | None = None
    missing: Collection[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    all_rows: bool = False
    order: Mapping[str, Sequence[str]] = field(default_factory=dict)
    century: int | None = None
    as_flags: bool = False
    target: str | None = field(default=None, compare=False)
    wanted: Collection[str] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        for name, choices in HABIT_CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise TreewrightError(
                    f"{self.spell(name, getattr(self, name))} is not allowed. Use {listing(choices)}."
                )
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise TreewrightError(f"{self.spell('header', self.header)} is not allowed. Give a line from 1 up, or 0.")
        if self.century is not None and (type(self.century) is not int or self.century not in CENTURIES):
            raise TreewrightError(f"{self.spell('century', self.century)} is not allowed. Give a year, such as 1930.")
        if self.separator is not None:
            object.__setattr__(self, "separator", _SEPARATOR_NAMES.get(self.separator, self.separator))
            if not re.fullmatch(r"[\x01-\x09 !#-,/:-@\[-`{-~]", str(self.separator)):
                raise TreewrightError(
                    f"{self.spell('separator', self.separator)} is not allowed. Give one sign, 'tab' or 'space'."
                )
        missing = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", frozenset(str(word).strip() for word in missing))
        if not isinstance(self.kinds, Mapping):
            raise TreewrightError("kinds gives each column's kind by its name, as in kinds={'zip': 'category'}.")
        for column, kind in self.kinds.items():
            if kind not in KINDS:
                raise TreewrightError(f"{kind!r} is not a kind for column {column!r}. {suggestion(str(kind), KINDS)}")
        if not isinstance(self.order, Mapping) or not all(isinstance(own, list | tuple) for own in self.order.values()):
            raise TreewrightError(
                "order lists a column's categories by its name, as in order={'size': ['S', 'M', 'L']}."
            )
        orders = {str(name): [str(level).strip() for level in levels] for name, levels in self.order.items()}
        for name, levels in orders.items():
            if not 0 < len(levels) == len(set(levels) - {""}):
                raise TreewrightError(f"{self.spell_order(name, levels)} is not allowed. List each category once.")
        object.__setattr__(self, "order", orders)
        object.__setattr__(self, "kinds", {**self.kinds, **dict.fromkeys(orders, "ordered")})

    def spell(self, name: str, value: object = None) -> str:
        """An option as the user would type it."""
        if not self.as_flags:
            return f"{name}={[value] if name == 'missing' else True if value is None else value!r}"
        return f"--{name.replace('_', '-')}" + ("" if value is None else f" {_for_shell(value)}")

    def spell_kind(self, column: str, kind: str) -> str:
        """A column's kind as the user would give it."""
        return f"--kind {_for_shell(f'{column}={kind}')}" if self.as_flags else f"kinds={ {column: kind}!r}"

    def spell_order(self, column: str, levels: Sequence[str]) -> str:
        """The order of a column's categories as the user would give it."""
        if self.as_flags:
            return f"--order {_for_shell(column + '=' + ','.join(levels))}"
        return f"order={ {column: list(levels)}!r}"


def _for_shell(value: object) -> str:
    return str(value) if re.fullmatch(r"[\w=]+(,\w+)*", str(value)) else f'"{value}"'


@dataclass
class Job:
    """The reading of one file. ``expected`` are a fitted model's columns, of which it never tests the ``unused``.

    The ``keys`` are kept as written. ``layout`` is the separator's name, ``used`` gathers the decimal marks, date
    orders and use of NA that the file shows, and ``facts`` what the frame is to carry in its ``attrs``.
    """

    source: str
    options: Options = field(default_factory=Options)
    expected: Sequence[Column] = ()
    keys: Sequence[str] = ()
    trained_on: Habits = Habits()  # noqa: RUF009 - A tuple is safe to share.
    unused: Collection[str] = ()
    workspace: Workspace = field(default_factory=Workspace)
    layout: str | None = None
    used: set[str] = field(default_factory=set)
    form: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    kinds_in_file: dict[str, str] = field(default_factory=dict)
    target_in_file: str | None = None
    rows_may_end_in_periods: bool = False
    _notes: dict[str, list[str]] = field(default_factory=dict)

    def note(self, decision: str, column: str | None = None) -> None:
        """Record a decision. One that holds for several columns is reported once."""
        self._notes.setdefault(decision, []).extend([] if column is None else [column])

    def declared_kinds(self, names: Collection[str]) -> dict[str, str | Column]:
        """What the model or the user says of each column, by its name in the file."""
        match, exact = matcher(names), set(names)
        # A name that matches exactly comes last, and so wins.
        said: list[tuple[str, str | Column]] = [(str(name), kind) for name, kind in self.options.kinds.items()]
        said += [(column.name, column) for column in sorted(self.expected, key=lambda column: column.name in exact)]
        return {name: kind for given, kind in said if (name := match(given)) is not None}

    def order_of(self, name: str) -> Sequence[str]:
        """The categories that the user has listed for a column, if any."""
        return self.options.order.get(matcher(self.options.order)(name) or name, ())

    def column_named(self, name: str, names: Sequence[str], purpose: str = "") -> str:
        """Find the file's column that the user means by a name."""
        if (found := matcher(names)(name)) is None:
            raise TreewrightError(f"{self.source} has no column {name!r}{purpose}. {suggestion(name, names)}")
        return found

    def check_target(self, names: Sequence[str]) -> None:
        """Refuse a header that lacks the target, before the rows are read."""
        if self.options.target is not None and not self.expected:
            names = [name or f"column {at}" for at, name in enumerate(names, 1)]
            self.column_named(self.options.target, names, " to take as the target")

    def check_kinds(self, names: Sequence[str]) -> None:
        """Refuse a kind for a column that the file lacks. Options that served in training may stay for a model."""
        exact = set(names)
        for name in () if self.expected else self.options.kinds:
            if name not in exact:
                self.column_named(str(name), names)

    def as_in_training(self, habit: str) -> set[str]:
        """The training file's decimal mark or date order, if this file has its layout and so is likely of its make."""
        return {getattr(self.trained_on, habit)} - {None} if self.layout == self.trained_on.layout else set()

    @property
    def habits(self) -> Habits:
        """What a model that is fitted on this file has to remember."""
        found = [self.used & set(HABIT_CHOICES[habit]) for habit in ("decimal", "date_order")]
        decimal, order = (min(values) if len(values) == 1 else None for values in found)
        if self.layout == "commas" and decimal == ".":
            decimal = None  # This goes without saying.
        layout = self.layout if decimal or order else None
        return Habits(
            tuple(sorted(self.options.missing)), self.options.percent, layout, decimal, order, self.options.century
        )

    @property
    def notes(self) -> list[str]:
        """A line for each decision."""
        return [
            f"{self.source}, column{'s' * (len(columns) > 1)} {listing(columns)}: {decision}"
            if columns
            else f"{self.source}: {decision}"
            for decision, columns in self._notes.items()
        ]
