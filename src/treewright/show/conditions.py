"""The words for conditions. Every text, table and picture gets them from here."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Literal, NamedTuple

from treewright.data.schema import Column, Level, Schema, spell_level
from treewright.model.paths import Bound, Constraint, Paths, condition_of_branch, constraint_of
from treewright.model.splits import Split
from treewright.model.tree import Tree
from treewright.show.figures import rounded, with_thousands

NO_CONDITIONS = "all rows"
# In characters: the most that is printed of one category, and of a list of them.
LONGEST_VALUE = 100
LONGEST_LIST = 300
# A larger group is written by its shorter side, even if the user chose it.
MOST_CHOSEN_LEVELS = 20
# What breaks a line, steers a terminal, turns the text round or has no place in XML. Other spaces and joiners stay,
# since many languages are written with them.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")

# How conditions are written. Plain ones can be pasted into code. Typeset ones are only to be read, and have ≤, ≥, ≠ and
# thousands separators. The classic commands write `not in {a}` in place of `!= a`.
Notation = Literal["plain", "typeset", "classic"]


def printable(value: Level) -> str:
    """A name or value on one line, without control characters that a terminal would obey."""
    text = spell_level(value)
    return text if text.isprintable() else _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def shortened(text: str, longest: int = LONGEST_VALUE) -> str:
    """Cut a very long value, such as a note, short."""
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def column_name(schema: Schema, column: int) -> str:
    """A column's name, ready to print."""
    return printable(schema.columns[column].name)


def spelt_value(schema: Schema, column: int, value: float) -> str:
    """Write a known value, from its encoding."""
    described = schema.columns[column]
    if described.has_levels:
        return shortened(printable(described.levels[int(value)]))
    return described.spell(value, schema.precision)


def branch_label(paths: Paths, index: int, *, named: bool = True, whole: bool = False) -> str:
    """What a row must meet to get to a node from its parent.

    A label that is not ``named`` is typeset for an edge of a picture, below a box that names the column. A ``whole``
    one lists every category, however many.
    """
    schema = paths.tree.schema
    soft = _soft_bounds(schema, *paths.step_to(index))
    return constraint_text(paths.of_branch(index), schema, soft, named=named, whole=whole)


def condition(tree: Tree, index: int) -> str:
    """Write the condition that leads to a node as the classic commands trace it: whole, and by itself."""
    schema, (split, branch) = tree.schema, Paths(tree).step_to(index)
    constraint = constraint_of(condition_of_branch(schema, split, branch))
    return constraint_text(constraint, schema, _soft_bounds(schema, split, branch), whole=True, notation="classic")


def split_text(schema: Schema, split: Split) -> str:
    """Write a split in one line: the first of two branches, or all of several."""
    if split.kind == "values":
        return "one branch for each value"
    shown = range(split.n_branches) if split.n_branches > 2 else [int(split.mirrored)]
    constraints = {branch: constraint_of(condition_of_branch(schema, split, branch)) for branch in shown}
    return "; ".join(constraint_text(own, schema, _soft_bounds(schema, split, at)) for at, own in constraints.items())


def _soft_bounds(schema: Schema, split: Split, branch: int) -> str:
    if split.soft_bounds is None or branch > 1:
        return ""
    column, bounds = schema.columns[split.column], split.soft_bounds
    resolution = (bounds[1] - bounds[0]) / 10
    lower, upper = (
        column.spell(round(b) if column.kind == "date" else float(rounded(b, 6, resolution))) for b in bounds
    )
    return f" [{lower} to {upper}]"


class Wording:
    """Words the merged conditions of a model's leaves or rules. They share many, so each is worded once.

    Long lists of categories are cut short, unless they are to be ``whole``.
    """

    def __init__(self, schema: Schema, *, whole: bool = False, notation: Notation = "plain") -> None:
        self._text_of = cache(partial(constraint_text, schema=schema, whole=whole, notation=notation))

    def __call__(self, constraints: Iterable[Constraint]) -> str:
        """The constraints in one line, joined by "and"."""
        return " and ".join(self.parts(constraints)) or NO_CONDITIONS

    def parts(self, constraints: Iterable[Constraint]) -> list[str]:
        """The text of each constraint, as it stands among the others."""
        constraints, parts = list(constraints), []
        for constraint in constraints:
            text, has_or = self._text_of(constraint), constraint.known and constraint.missing
            parts.append(f"({text})" if has_or and len(constraints) > 1 else text)
        return parts


def constraint_text(
    constraint: Constraint,
    schema: Schema,
    after_known: str = "",
    *,
    named: bool = True,
    whole: bool = False,
    notation: Notation = "plain",
) -> str:
    """Write what a constraint asks of its column. ``after_known`` follows the part about known values."""
    is_typeset = notation == "typeset" or not named
    column = schema.columns[constraint.column]
    name = f"{printable(column.name)} " if named else ""
    if not constraint.known:
        return f"{name}is missing" if constraint.missing else f"{name}in {{}}"
    if constraint.applicable is False:
        text = f"{name}= N/A"
    elif any(bounds := spelt_bounds(constraint, schema, whole=whole, thousands=is_typeset)):
        text = _range(name, *bounds, is_typeset)
    elif constraint.levels is None:
        text = f"{name}is known"
    else:
        codes, is_negated = _side_to_list(constraint.levels, len(column.levels), constraint.are_chosen)
        if len(codes) != 1 or (is_negated and notation == "classic"):
            text = f"{name}{'not in' if is_negated else 'in'} {{{_listing(codes, column, whole)}}}"
        else:
            sign = ("≠" if is_typeset else "!=") if is_negated else "="
            text = f"{name}{sign} {_level(column.levels[codes[0]], whole)}"
    return text + after_known + (" or missing" if constraint.missing else "")


class SpeltBound(NamedTuple):
    """An end of a range, in words. A ``closed`` one is itself in the range."""

    text: str
    closed: bool


def spelt_bounds(
    constraint: Constraint, schema: Schema, *, whole: bool = False, thousands: bool = False
) -> tuple[SpeltBound | None, SpeltBound | None]:
    """Write the low and the high end of a constraint's range, where it has them.

    A run of ordered levels is a range too. Numbers may be given ``thousands`` separators.
    """
    column, codes = schema.columns[constraint.column], constraint.levels
    if codes and column.ordered and 1 < len(codes) == codes[-1] - codes[0] + 1:
        first, last = (SpeltBound(_level(column.levels[code], whole), True) for code in (codes[0], codes[-1]))
        is_from_lowest, is_to_highest = codes[0] == 0, codes[-1] == len(column.levels) - 1
        return None if is_from_lowest else first, None if is_to_highest and not is_from_lowest else last

    def spelt(bound: Bound, is_low: bool) -> SpeltBound:
        value, closed = bound
        # A cut may lie between two microseconds, or within a month.
        if (written := column.as_written(value)) != value:
            value, closed = written, (written > value) == is_low
        text = column.spell(value, schema.precision)
        return SpeltBound(with_thousands(text) if thousands and column.is_plain_number else text, closed)

    return constraint.low and spelt(constraint.low, True), constraint.high and spelt(constraint.high, False)


def _range(name: str, low: SpeltBound | None, high: SpeltBound | None, is_typeset: bool) -> str:
    at_most, at_least = ("≤", "≥") if is_typeset else ("<=", ">=")
    if low and high and not name:
        return f"{low.text} to {high.text}"
    if high:
        start = f"{low.text} {at_most if low.closed else '<'} " if low else ""
        return f"{start}{name}{at_most if high.closed else '<'} {high.text}"
    assert low is not None
    return f"{name}{at_least if low.closed else '>'} {low.text}"


def _side_to_list(codes: Sequence[int], n_levels: int, are_chosen: bool) -> tuple[Sequence[int], bool]:
    """The levels of a group, or else the fewer levels outside it; and whether they are those outside."""
    if n_levels / 2 < len(codes) < n_levels and not (are_chosen and len(codes) <= MOST_CHOSEN_LEVELS):
        return sorted(set(range(n_levels)).difference(codes)), True
    return codes, False


def _listing(shown: Sequence[int], column: Column, whole: bool) -> str:
    listed: list[str] = []
    length = 0
    for code in shown:
        text = _level(column.levels[code], whole)
        length += len(text) + 2
        if length > LONGEST_LIST and not whole and len(shown) - len(listed) > 1:
            listed.append(f"... {len(shown) - len(listed):,} more")
            break
        listed.append(f'"{text}"' if "," in text or "}" in text else text)
    return ", ".join(listed)


def _level(level: Level, whole: bool) -> str:
    return printable(level) if whole else shortened(printable(level))
