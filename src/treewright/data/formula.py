"""R-style formulas: ``target ~ a + b``, ``target ~ . - id``, with backticks around awkward names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, suggestion

MOST_CHARACTERS = 1_000_000
_SIDES = re.compile(r"((?:`[^`]*+`|[^`~]++)*+)~((?:`[^`]*+`|[^`~]++)*+)")
_PIECES = re.compile(r"(`[^`]*`|[+-])")


@dataclass(frozen=True)
class Selection:
    """The target's name, and the columns to learn from in the table's order.

    Those that are ``screened`` were not asked for by name, and are left out if they turn out to be identifiers.
    """

    target: str
    features: tuple[str, ...]
    screened: frozenset[str] = frozenset()

    def without(self, *names: str | None) -> Self:
        """The same selection, less these columns."""
        unwanted = set(names)
        return replace(self, features=tuple(name for name in self.features if name not in unwanted))


def select(formula: str, names: Sequence[str]) -> Selection:
    """Apply a formula to a table's column names. Its target need not be among them."""
    if len(formula) > MOST_CHARACTERS:
        raise TreewrightError(
            f"The formula has over {MOST_CHARACTERS:,} characters, which is the limit. Use '.' in it."
        )
    match = matcher(names)
    shown = repr(formula if len(formula) < 200 else f"{formula[:200]}...")
    sides = _SIDES.fullmatch(formula)
    if sides is None or not sides[1].strip():
        raise TreewrightError(
            f"Cannot read the formula {shown}. Write the target, one '~' and the columns, as in 'y ~ a + b' or "
            "'y ~ . - id', with a pair of backticks around a name that holds '~'."
        )
    target = _unquoted(sides[1])
    target = match(target) or target
    # The last word on a column decides, and a dot speaks of all.
    signs: dict[str | None, str] = {}
    terms = _terms(shown, sides[2], names, match)
    for sign, name in terms:
        if name == target and sign == "+":
            raise TreewrightError(f"The formula {shown} uses {target!r} to predict itself. Remove it on the right.")
        if name is None:
            signs.clear()
        signs[name] = sign
    features = tuple(name for name in names if signs.get(name, signs.get(None)) == "+" and name != target)
    if not features:
        raise TreewrightError(f"The formula {shown} leaves no column to learn from. Add one, or '.' for all.")
    return Selection(target, features, frozenset(features) - {name for sign, name in terms if sign == "+"})


def quoted(name: str) -> str:
    """A column's name as it is written in a formula."""
    return name if re.fullmatch(r"[A-Za-z_][\w.]*", name) else f"`{name}`"


def _terms(
    shown: str, text: str, names: Sequence[str], match: Callable[[str], str | None]
) -> list[tuple[str, str | None]]:
    """Each term with its sign; ``None`` stands for the dot.

    The longest run of pieces that names a column is one term, so ``capital-gain`` needs no backticks.
    """
    pieces: list[list[str]] = [[]]
    signs = ["+"]
    for piece in _PIECES.split(text):
        if piece in ("+", "-"):
            pieces.append([])
            signs.append(piece)
        else:
            pieces[-1].append(piece)
    words = ["".join(word) for word in pieces]
    lengths = sorted({1, *(1 + name.count("-") + name.count("+") for name in names)}, reverse=True)
    terms: list[tuple[str, str | None]] = []
    start = 0
    while start < len(words):
        for stop in (start + length for length in lengths if start + length <= len(words)):
            name = _unquoted(words[start] + "".join(signs[i] + words[i] for i in range(start + 1, stop)))
            if (known := match(name)) is not None or words[start].strip() == ".":
                break
        if words[start].strip() == ".":
            terms.append((signs[start], None))
            stop = start + 1
        elif known is not None:
            terms.append((signs[start], known))
        elif not name:
            raise TreewrightError(f"The formula {shown} has a gap where a column should be. Name one, or use '.'.")
        else:
            raise TreewrightError(
                f"The formula {shown} names {name[:200]!r}, but the table has no such column. "
                + suggestion(name[:200], names)
            )
        start = stop
    return terms


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text.startswith("`") and text.endswith("`") and text.count("`") == 2 else text
