"""What the user can tell a reader, and what the reader tells the user."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from treewright.data.habits import HABIT_CHOICES, Habits
from treewright.data.readers.workspace import Workspace
from treewright.data.schema import Column
from treewright.errors import TreewrightError, listing, suggestion

KINDS = ("number", "date", "boolean", "category", "text", "ignore")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Options:
    """The arguments of ``treewright.read``, which describes them. Messages name them as flags if ``as_flags``."""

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
    as_flags: bool = False

    def __post_init__(self) -> None:
        for name, choices in HABIT_CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise TreewrightError(
                    f"{self.spell(name, getattr(self, name))} is not allowed. Use {listing(choices)}."
                )
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise TreewrightError(f"{self.spell('header', self.header)} is not allowed. Give a line from 1 up, or 0.")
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

    def spell(self, name: str, value: object = None) -> str:
        """An option as the user would type it."""
        if not self.as_flags:
            return f"{name}={[value] if name == 'missing' else True if value is None else value!r}"
        return f"--{name.replace('_', '-')}" + ("" if value is None else f" {_for_shell(value)}")

    def spell_kind(self, column: str, kind: str) -> str:
        return f"--kind {_for_shell(f'{column}={kind}')}" if self.as_flags else f"kinds={ {column: kind}!r}"


def _for_shell(value: object) -> str:
    return str(value) if re.fullmatch(r"[\w=]+", str(value)) else f'"{value}"'


@dataclass
class Job:
    """The reading of one file. ``expected`` are a fitted model's columns, and ``keys`` are kept as written.

    ``layout`` is the separator's name, and ``used`` gathers the decimal marks and date orders that were applied.
    """

    source: str
    options: Options = field(default_factory=Options)
    expected: Sequence[Column] = ()
    keys: Sequence[str] = ()
    trained_on: Habits = Habits()  # noqa: RUF009 - A tuple is safe to share.
    workspace: Workspace = field(default_factory=Workspace)
    layout: str | None = None
    used: set[str] = field(default_factory=set)
    form: list[str] = field(default_factory=list)
    rows_may_end_in_periods: bool = False
    _notes: dict[str, list[str]] = field(default_factory=dict)

    def note(self, decision: str, column: str | None = None) -> None:
        """Record a decision. One that holds for several columns is reported once."""
        self._notes.setdefault(decision, []).extend([] if column is None else [column])

    def quiet(self) -> "Job":
        """The same job, for work whose decisions are reported elsewhere."""
        return replace(self, _notes={})

    def as_in_training(self, habit: str) -> set[str]:
        """The training file's decimal mark or date order, if this file has its layout and so is likely of its make."""
        return {getattr(self.trained_on, habit)} - {None} if self.layout == self.trained_on.layout else set()

    @property
    def habits(self) -> Habits:
        found = [self.used & set(HABIT_CHOICES[habit]) for habit in ("decimal", "date_order")]
        decimal, order = (min(values) if len(values) == 1 else None for values in found)
        if self.layout == "commas" and decimal == ".":
            decimal = None  # This goes without saying.
        layout = self.layout if decimal or order else None
        return Habits(tuple(sorted(self.options.missing)), self.options.percent, layout, decimal, order)

    @property
    def notes(self) -> list[str]:
        return [
            f"{self.source}, column{'s' * (len(columns) > 1)} {listing(columns)}: {decision}"
            if columns
            else f"{self.source}: {decision}"
            for decision, columns in self._notes.items()
        ]
