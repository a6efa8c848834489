"""How treewright speaks to its user: one kind of error, and one-line notices."""

import difflib
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

MOST_CHOICES = 30


class TreewrightError(ValueError):
    """A mistake that the user can mend. The message says where it is, what it is and what to do."""


def notice(message: str) -> None:
    """Say one line on standard error, or wherever the program has sent the ``treewright`` logger."""
    logging.getLogger("treewright").warning(message)


@contextmanager
def filtered_log(name: str, is_wanted: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    """Have a logger pass on only the wanted records, for the ``with``."""
    logging.getLogger(name).addFilter(is_wanted)
    try:
        yield
    finally:
        logging.getLogger(name).removeFilter(is_wanted)


def notices_once() -> AbstractContextManager[None]:
    """While a job is repeated, as on each fold, say each notice only the first time, whatever its figures."""
    said: dict[str, logging.LogRecord] = {}

    def is_first(record: logging.LogRecord) -> bool:
        return said.setdefault(re.sub(r"[\d,.]+", "", record.getMessage()), record) is record

    return filtered_log("treewright", is_first)


def listing(items: Iterable[Any], most: int = 8, spell: Callable[[Any], str] = repr) -> str:
    """Quote the first few items, so that a message stays short however wide the table.

    One or two beyond ``most`` are listed too, since counting them would save nothing.
    """
    items = list(items)
    shown = items if len(items) <= most + 2 else items[:most]
    return ", ".join(map(spell, shown)) + (f" and {len(items) - most:,} more" if shown is not items else "")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a misspelt word to the likely one, or else lists the choices."""
    choices = list(choices)
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[close[0]]!r}?" if close else f"Choose from {listing(choices, MOST_CHOICES)}."


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun, as in ``1 row`` and ``1,200 rows``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
