"""R-style formulas: ``target ~ a + b``, ``target ~ . - id``, with backticks around awkward names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from treewright.errors import TreewrightError, suggestion

_SIDES = re.compile(r"((?:`[^`]*`|[^`~])*)~((?:`[^`]*`|[^`~])*)")
_PIECES = re.compile(r"(`[^`]*`|[+-])")


@dataclass(frozen=True)
class Selection:
    """The target's name, and the columns to learn from in the table's order."""

    target: str
    features: tuple[str, ...]


def select(formula: str, names: Sequence[str]) -> Selection:
    """Apply a formula to a table's column names. Its target need not be among them."""
    sides = _SIDES.fullmatch(formula)
    if sides is None or not sides[1].strip():
        raise TreewrightError(
            f"Cannot read the formula {formula!r}. Write the target, one '~' and the columns, as in 'y ~ a + b' or "
            "'y ~ . - id', with a pair of backticks around a name that holds '~'."
        )
    target = _unquoted(sides[1])
    chosen: set[str] = set()
    for sign, name in _terms(formula, sides[2], names):
        if name == target and sign == "+":
            raise TreewrightError(f"The formula {formula!r} uses {target!r} to predict itself. Remove it on the right.")
        meant = set(names) if name is None else {name}
        chosen = chosen | meant if sign == "+" else chosen - meant
    features = tuple(name for name in names if name in chosen and name != target)
    if not features:
        raise TreewrightError(f"The formula {formula!r} leaves no column to learn from. Add one, or '.' for all.")
    return Selection(target, features)


def _terms(formula: str, text: str, names: Sequence[str]) -> list[tuple[str, str | None]]:
    """Each term with its sign; ``None`` stands for the dot.

    The longest run of pieces that names a column is one term, so ``capital-gain`` needs no backticks.
    """
    words, signs = [""], ["+"]
    for piece in _PIECES.split(text):
        if piece in ("+", "-"):
            words.append("")
            signs.append(piece)
        else:
            words[-1] += piece
    known = set(names)
    most_words = 1 + max((name.count("-") + name.count("+") for name in names), default=0)
    terms: list[tuple[str, str | None]] = []
    start = 0
    while start < len(words):
        for stop in range(min(start + most_words, len(words)), start, -1):
            name = _unquoted(words[start] + "".join(signs[i] + words[i] for i in range(start + 1, stop)))
            if name in known or words[start].strip() == ".":
                break
        if words[start].strip() == ".":
            terms.append((signs[start], None))
            stop = start + 1
        elif name in known:
            terms.append((signs[start], name))
        elif not name:
            raise TreewrightError(f"The formula {formula!r} has a gap where a column should be. Name one, or use '.'.")
        else:
            raise TreewrightError(
                f"The formula {formula!r} names {name!r}, but the table has no such column. {suggestion(name, names)}"
            )
        start = stop
    return terms


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text.startswith("`") and text.endswith("`") and text.count("`") == 2 else text
