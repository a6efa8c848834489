"""The words for a branch of a test."""

from typing import Any

import numpy as np

from treewright.data.schema import Level, spell_level
from treewright.model.nodes import PRESENCE, THRESHOLD, VALUES
from treewright.model.tree import Tree, shown_thresholds


def printable(value: Level) -> str:
    """A name or value on one line, without control characters that a terminal would obey."""
    text = spell_level(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def condition(tree: Tree, index: int) -> str:
    """What a row must meet to get to a node from its parent."""
    parent = int(tree.parents[index])
    return branch_condition(tree, tree.nodes[parent], index - int(tree.nodes["first_child"][parent]))


def branch_condition(tree: Tree, test: Any, branch: int) -> str:
    """The same for a branch of any of the tree's tests or surrogates."""
    name = printable(tree.schema.columns[test["column"]].name)
    known = _for_known_values(tree, test, branch)
    missing = [f"{name} is missing"] if test["names_unknown"] and test["unknown"] == branch else []
    return " or ".join([f"{name} {known}", *missing] if known else missing)


def _for_known_values(tree: Tree, test: Any, branch: int) -> str:
    column, side = tree.schema.columns[test["column"]], branch ^ int(test["mirrored"])
    if test["kind"] == PRESENCE:
        return "" if side else "is known"
    if test["kind"] == THRESHOLD:
        if side > 1:
            return ""
        operator = (("<=", ">"), ("<", ">="))[int(test["strict"])][side]
        text = f"{operator} {column.spell(float(shown_thresholds(test)), tree.schema.precision)}"
        if test["lower"] != test["upper"]:
            bounds = (test["lower"], test["upper"])
            lower, upper = (column.spell(round(b) if column.kind == "date" else float(f"{b:.6g}")) for b in bounds)
            text += f" [{lower} to {upper}]"
        return text
    codes = [branch] if test["kind"] == VALUES else np.flatnonzero(tree.table_of(test) == branch).tolist()
    levels = [printable(column.levels[code]) for code in codes if code < len(column.levels)]
    if len(levels) < 2:
        return "".join(f"= {level}" for level in levels)
    return f"in {{{', '.join(map(_in_list, levels))}}}"


def _in_list(text: str) -> str:
    return f'"{text}"' if "," in text or "}" in text else text
