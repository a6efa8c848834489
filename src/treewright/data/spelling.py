"""Matching names and categories that were typed in different ways."""

import unicodedata
from collections.abc import Callable, Iterable


def folded(text: str) -> str:
    """What remains of a text when letter case, letter width, spacing and a final period do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".") or text


def matcher(choices: Iterable[str]) -> Callable[[str], str | None]:
    """Make a function that finds a text among the choices: itself, or else the only one that is folded alike.

    An underscore counts as a space, so ``Late Payments`` finds ``late_payments``.
    """
    exact = set(choices)
    by_key: dict[str, str | None] = {}

    def key_of(text: str) -> str:
        return folded(text).replace("_", " ")

    def match(text: str) -> str | None:
        if text in exact:
            return text
        if not by_key:
            for choice in exact:
                key = key_of(choice)
                by_key[key] = None if key in by_key else choice
        return by_key.get(key_of(text))

    return match
