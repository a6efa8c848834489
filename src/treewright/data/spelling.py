"""Matching names and categories that were typed in different ways."""

import unicodedata
from collections.abc import Callable, Iterable


def folded(text: str) -> str:
    """What remains of a text when letter case, letter width, spacing and a final period do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".") or text


def matcher(choices: Iterable[str]) -> Callable[[str], str | None]:
    """Finds a text among the choices: itself, or else the only one that differs from it in nothing that counts."""
    exact = set(choices)
    by_folded: dict[str, str | None] = {}

    def match(text: str) -> str | None:
        if text in exact:
            return text
        if not by_folded:
            for choice in exact:
                key = folded(choice)
                by_folded[key] = None if key in by_folded else choice
        return by_folded.get(folded(text))

    return match
