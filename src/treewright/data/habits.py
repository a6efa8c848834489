"""How a model's training file was written, which the model keeps so that new rows are read alike."""

from typing import Any, NamedTuple

HABIT_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"), "percent": ("points", "fraction")}
# As in POSIX, the first of the hundred years that a two-digit year can mean.
USUAL_CENTURY = 1969
CENTURIES = range(1000, 9900)


class Habits(NamedTuple):
    """How the training file was written, so that a file to predict is read alike even if it is only one row.

    ``missing`` has the user's own codes for unknown, such as ``-999``. A model that ``has_units`` was fitted on a
    workbook's percentages as they are shown, and knows which of its columns had a unit.
    """

    missing: tuple[str, ...] = ()
    percent: str | None = None
    layout: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    century: int | None = None
    has_units: bool = True

    @property
    def are_valid(self) -> bool:
        """Whether each habit is one that a reader could have found."""
        chosen = all(getattr(self, name) in (None, *choices) for name, choices in HABIT_CHOICES.items())
        typed = isinstance(self.has_units, bool) and (self.century is None or type(self.century) is int)
        is_text = all(isinstance(text, str) for text in (*self.missing, self.layout or ""))
        return chosen and typed and is_text and (self.century or USUAL_CENTURY) in CENTURIES


def habits_from(document: dict[str, Any]) -> Habits:
    """Read the habits in a model file, which were written by ``Habits._asdict``. Format 1 lacks the last two."""
    habits = Habits(century=USUAL_CENTURY, has_units=False)._replace(**document)
    if not isinstance(habits.missing, list) or not habits.are_valid:
        raise ValueError("'habits' is not valid")
    return habits._replace(missing=tuple(habits.missing))
