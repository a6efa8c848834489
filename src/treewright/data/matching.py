"""How a value in a new row is matched to what a model was fitted on.

``predict`` and every export work from the tables that are made here, so a row gets one answer by any route. A text is
therefore tidied only in ways that SQL and PMML can repeat. What they cannot do, such as composing accents, is done to
the categories instead, by listing each under several spellings.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

import numpy as np

from treewright.data.columns import as_level
from treewright.data.schema import Column, Level, spell_level

# Space, tab, line feed, carriage return, no-break space and ideographic space.
BLANKS = " \t\n\r\xa0\u3000"
# In lower case. Where a number or a date belongs, these mean that it is unknown.
WORDS_FOR_UNKNOWN = ("", "?", "-", ".", "#n/a", "n/a", "na", "nan", "none", "null")
_TRUTH_PAIRS = (("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))
_WITHOUT_BLANKS = dict.fromkeys(map(ord, BLANKS))
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}

Tidying = Literal["exact", "trimmed", "loose"]


def loose(text: str) -> str:
    """What remains of a text without letter case, blanks and final periods."""
    return text.translate(_WITHOUT_BLANKS).rstrip(".").lower()


TIDYINGS: dict[Tidying, Callable[[str], str]] = {"exact": str, "trimmed": lambda text: text.strip(" "), "loose": loose}


class Spellings:
    """The ways in which each category of a column may be given.

    A value is looked up as text in each of the tables ``by_text``, and then as a number in ``by_number``.
    """

    def __init__(self, column: Column) -> None:
        self._column = column
        self._positions = {level: position for position, level in enumerate(column.levels)}

    def find(self, value: Any) -> int | None:
        """The position of a value among the categories, or ``None``."""
        level = as_level(value)
        if level is None:
            return None
        if level in self._positions:
            return self._positions[level]
        if isinstance(level, str | bool):
            for tidying, table in self.by_text.items():
                if (position := table.get(TIDYINGS[tidying](spell_level(level)))) is not None:
                    return position
        number = number_in(level)
        position = None if number is None else self.by_number.get(number)
        # Two spellings of one number, such as the codes '250.0' and '250.00', are different categories.
        is_text = position is not None and isinstance(level, str) and isinstance(self._column.levels[position], str)
        return None if is_text else position

    @cached_property
    def by_text(self) -> dict[Tidying, dict[str, int]]:
        """Positions by tidied text, the strictest table first. A category is in the loosest that tells it apart.

        So ``Premium`` is listed once, as ``premium``, while ``AA`` beside ``Aa`` is listed as it is.
        """
        texts = {at: level for at, level in enumerate(self._column.levels) if isinstance(level, str)}
        waiting, tables = texts, {}
        for tidying in reversed(TIDYINGS):
            found = _unambiguous((TIDYINGS[tidying](text), at) for at, text in texts.items())
            tables[tidying] = {key: at for key, at in found.items() if key and at in waiting}
            placed = set(tables[tidying].values())
            waiting = {at: text for at, text in waiting.items() if at not in placed}
        is_wide = any(
            unicodedata.east_asian_width(sign) == "W" for sign in set(self._column.name).union(*texts.values())
        )
        others = [(key, at) for at, text in texts.items() for key in _other_spellings(text, is_wide)]
        others += [(word, at) for truth, at in self._truths.items() for word in _words_for(truth)]
        taken = set(map(loose, texts.values()))
        tables["loose"] |= {key: at for key, at in _unambiguous(others).items() if key and key not in taken}
        return {tidying: tables[tidying] for tidying in TIDYINGS if tables[tidying]}

    @cached_property
    def by_number(self) -> dict[float, int]:
        """Positions by the number that a category is or spells, also as 32 bits round it."""
        table: dict[float, int] = {}
        # Of 2, "2" and "02", the plainest has the number.
        plainest_first = sorted(self._column.levels, key=lambda level: len(level) if isinstance(level, str) else 0)
        for level in plainest_first:
            if (number := number_in(level)) is not None:
                table.setdefault(number, self._positions[level])
        rounded = [(float(np.float32(number)), at) for number, at in table.items() if number % 1 and abs(number) < 1e5]
        return {int(truth): at for truth, at in self._truths.items()} | _unambiguous(rounded) | table

    @cached_property
    def _truths(self) -> dict[bool, int]:
        """The categories that a boolean stands for. The F of M and F is not one, nor the No of No, DSL and Fibre."""
        keys = _unambiguous((loose(spell_level(level)), at) for at, level in enumerate(self._column.levels))
        for pair in (*_TRUTH_PAIRS, ("0", "1"), ("0.0", "1.0")):
            found = {bool(truth): keys[word] for truth, word in enumerate(pair) if word in keys}
            if len(found) == 2 or (found and (len(keys) == 1 or pair[0] in ("false", "0", "0.0"))):
                return found
        return {}


def level_finder(column: Column) -> Callable[[Any], int | None]:
    """A function that gives a value's position among the column's categories, or ``None``."""
    return Spellings(column).find


def number_in(level: Level) -> float | None:
    """The number that a value is or spells. A whole one stays whole, since a long code does not fit a float."""
    if not isinstance(level, str):
        return level
    with suppress(ValueError):
        number = int(level) if level.isdigit() else float(level)
        return number if number == number else None
    return None


def is_word_for_unknown(text: str, codes: Sequence[str]) -> bool:
    """Whether a text is a usual way of writing unknown, or one of the user's own ``codes`` for it."""
    return text.strip().lower() in (*WORDS_FOR_UNKNOWN, *map(str.lower, codes))


def _words_for(truth: bool) -> tuple[str, ...]:
    return _TRUTH_PAIRS[0][truth], _TRUTH_PAIRS[1][truth], _TRUTH_PAIRS[2][truth], str(int(truth))


def _other_spellings(text: str, is_wide: bool) -> set[str]:
    """With accents stored the other way, in the other width, or with letters that change on their way to capitals."""
    forms = {text.translate(_FULL_WIDTH)} if is_wide else set()
    if not text.isascii():
        forms |= {unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC")}
        forms |= {text.upper(), "".join(sign.lower()[0] for sign in text.upper())}
    return set(map(loose, forms))


def _unambiguous(pairs: Iterable[tuple[Any, int]]) -> dict[Any, int]:
    """Each key that belongs to one position only."""
    owners = defaultdict(set)
    for key, position in pairs:
        owners[key].add(position)
    return {key: min(positions) for key, positions in sorted(owners.items()) if len(positions) == 1}
