"""How a model's training file was written, which the model keeps so that new rows are read alike."""

from typing import Any, NamedTuple

HABIT_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"), "percent": ("points", "fraction")}


class Habits(NamedTuple):
    """How the training file was written, so that a file to predict is read alike even if it is only one row.

    ``missing`` has the user's own codes for unknown, such as ``-999``.
    """

    missing: tuple[str, ...] = ()
    percent: str | None = None
    layout: str | None = None
    decimal: str | None = None
    date_order: str | None = None

    @property
    def are_valid(self) -> bool:
        chosen = all(getattr(self, name) in (None, *choices) for name, choices in HABIT_CHOICES.items())
        return chosen and all(isinstance(text, str) for text in (*self.missing, self.layout or ""))


def habits_from(document: dict[str, Any]) -> Habits:
    """Read the habits in a model file, which were written by ``Habits._asdict``."""
    habits = Habits(**document)
    if not isinstance(habits.missing, list) or not habits.are_valid:
        raise ValueError("'habits' is not valid")
    return habits._replace(missing=tuple(habits.missing))
