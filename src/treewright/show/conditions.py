"""The words for a branch of a test."""

import numpy as np

from treewright.data.schema import Level, spell_level
from treewright.model.nodes import THRESHOLD, VALUES
from treewright.model.tree import Tree


def printable(value: Level) -> str:
    """A name or value on one line, without control characters that a terminal would obey."""
    text = spell_level(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def condition(tree: Tree, index: int) -> str:
    """What a row must meet to get to a node from its parent."""
    parent = int(tree.parents[index])
    test = tree.nodes[parent]
    branch, column = index - test["first_child"], tree.schema.columns[test["column"]]
    name = printable(column.name)
    if test["kind"] == THRESHOLD:
        text = f"{name} {'>' if branch else '<='} {column.spell(test['threshold'], tree.schema.precision)}"
        if test["lower"] != test["upper"]:
            bounds = (test["lower"], test["upper"])
            lower, upper = (column.spell(round(b) if column.kind == "date" else float(f"{b:.6g}")) for b in bounds)
            text += f" [{lower} to {upper}]"
        return text
    codes = [branch] if test["kind"] == VALUES else np.flatnonzero(tree.branch_of_level(parent) == branch).tolist()
    if len(codes) == 1:
        return f"{name} = {printable(column.levels[codes[0]])}"
    return f"{name} in {{{', '.join(_in_list(printable(column.levels[code])) for code in codes)}}}"


def _in_list(text: str) -> str:
    return f'"{text}"' if "," in text or "}" in text else text
