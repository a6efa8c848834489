"""How treewright speaks to its user: one kind of error, and one-line notices."""

import difflib
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TreewrightError(ValueError):
    """A mistake that the user can mend. The message says where it is, what it is and what to do."""


def notice(message: str) -> None:
    """Say one line on standard error, or wherever the program has sent the ``treewright`` logger."""
    logging.getLogger("treewright").warning(message)


@contextmanager
def notices_once() -> Iterator[None]:
    """While a job is repeated, as on each fold, say each notice only the first time, whatever its figures."""
    said: dict[str, logging.LogRecord] = {}

    def is_first(record: logging.LogRecord) -> bool:
        return said.setdefault(re.sub(r"[\d,.]+", "", record.getMessage()), record) is record

    logging.getLogger("treewright").addFilter(is_first)
    try:
        yield
    finally:
        logging.getLogger("treewright").removeFilter(is_first)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items, so that a message stays short however wide the table."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that points from a misspelt word to the likely one, or else lists the choices."""
    choices = list(choices)
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f"Did you mean {by_folded[close[0]]!r}?" if close else f"Choose from {listing(choices)}."


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
