"""The words for conditions. Every text, table and picture gets them from here."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from treewright.data.schema import Column, Level, Schema, spell_level
from treewright.model.nodes import THRESHOLD
from treewright.model.paths import Bound, Constraint, condition_of_branch, constraint_of
from treewright.model.tree import Tree

NO_CONDITIONS = "all rows"
# What breaks a line, steers a terminal, turns the text round or has no place in XML. Other spaces and joiners stay,
# since many languages are written with them.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")


def printable(value: Level) -> str:
    """A name or value on one line, without control characters that a terminal would obey."""
    text = spell_level(value)
    return text if text.isprintable() else _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def column_name(tree: Tree, test: Any) -> str:
    """Of one of the tree's tests or surrogates."""
    return printable(tree.schema.columns[test["column"]].name)


def spelt_value(schema: Schema, column: int, value: float) -> str:
    """A known value, from its encoding."""
    described = schema.columns[column]
    return printable(described.levels[int(value)]) if described.has_levels else described.spell(value, schema.precision)


def condition(tree: Tree, index: int) -> str:
    """What a row must meet to get to a node from its parent."""
    parent = int(tree.parents[index])
    return branch_condition(tree, tree.nodes[parent], index - int(tree.nodes["first_child"][parent]))


def edge_condition(tree: Tree, index: int) -> str:
    """The same for an edge of a picture, below a box that names the column."""
    test = tree.nodes[tree.parents[index]]
    text = branch_condition(tree, test, index - int(test["first_child"]), named=False)
    return text.replace("<=", "≤").replace(">=", "≥") if test["kind"] == THRESHOLD else text


def branch_condition(tree: Tree, test: Any, branch: int, *, named: bool = True) -> str:
    """The same for a branch of any of the tree's tests or surrogates. Soft bounds follow their threshold."""
    column, soft = tree.schema.columns[test["column"]], ""
    if test["lower"] != test["upper"] and branch < 2:
        bounds = (test["lower"], test["upper"])
        lower, upper = (column.spell(round(b) if column.kind == "date" else float(f"{b:.6g}")) for b in bounds)
        soft = f" [{lower} to {upper}]"
    return constraint_text(constraint_of(condition_of_branch(tree, test, branch)), tree.schema, soft, named=named)


class Wording:
    """Words the merged conditions of a model's leaves or rules. They share many, so each is worded once."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._texts: dict[Constraint, str] = {}

    def __call__(self, constraints: Iterable[Constraint]) -> str:
        constraints, parts = list(constraints), []
        for constraint in constraints:
            if constraint not in self._texts:
                self._texts[constraint] = constraint_text(constraint, self._schema)
            has_or = constraint.known and constraint.missing
            parts.append(f"({self._texts[constraint]})" if has_or and len(constraints) > 1 else self._texts[constraint])
        return " and ".join(parts) or NO_CONDITIONS


def constraint_text(constraint: Constraint, schema: Schema, after_known: str = "", *, named: bool = True) -> str:
    name = printable(schema.columns[constraint.column].name) if named else ""
    missing = f"{name} is missing" if named else "is missing"
    if not constraint.known and constraint.missing:
        return missing
    text = _for_known_values(name, constraint, schema) + after_known if constraint.known else f"{name} in {{}}"
    text = text if named else text.lstrip()
    return f"{text} or {missing}" if constraint.missing else text


def _for_known_values(name: str, constraint: Constraint, schema: Schema) -> str:
    column = schema.columns[constraint.column]
    if constraint.levels is not None:
        return f"{name} {_group(constraint.levels, column)}"
    if constraint.applicable is False:
        return f"{name} = N/A"
    low, high = spelt_bounds(constraint, schema)
    if high:
        start = f"{low.text} {'<=' if low.closed else '<'} " if low else ""
        return f"{start}{name} {'<=' if high.closed else '<'} {high.text}"
    return f"{name} {'>=' if low.closed else '>'} {low.text}" if low else f"{name} is known"


class SpeltBound(NamedTuple):
    text: str
    closed: bool


def spelt_bounds(constraint: Constraint, schema: Schema) -> tuple[SpeltBound | None, SpeltBound | None]:
    """The low and the high end of its range, where it has them."""
    column = schema.columns[constraint.column]

    def spelt(bound: Bound, is_low: bool) -> SpeltBound:
        value, closed = bound
        # A cut may lie between two microseconds, or within a month.
        if (written := column.as_written(value)) != value:
            value, closed = written, (written > value) == is_low
        return SpeltBound(column.spell(value, schema.precision), closed)

    return constraint.low and spelt(constraint.low, True), constraint.high and spelt(constraint.high, False)


def _group(codes: tuple[int, ...], column: Column) -> str:
    """By its shorter side."""
    if len(codes) == 1:
        return f"= {printable(column.levels[codes[0]])}"
    is_turned = len(column.levels) / 2 < len(codes) < len(column.levels)
    shown = sorted(set(range(len(column.levels))).difference(codes)) if is_turned else codes
    return f"{'not in' if is_turned else 'in'} {{{', '.join([_in_list(column.levels[code]) for code in shown])}}}"


@lru_cache(16_384, typed=True)
def _in_list(level: Level) -> str:
    text = printable(level)
    return f'"{text}"' if "," in text or "}" in text else text
