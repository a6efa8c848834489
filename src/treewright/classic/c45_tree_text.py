"""A tree as Release 8 prints it."""

from collections.abc import Iterator

import numpy as np

from treewright.model.nodes import GROUPS, LEAF, THRESHOLD, TOLERANCE
from treewright.model.tree import Tree

WIDTH = 80
INDENT = "|   "
# Release 8 prints [S??] for any further subtree and never shows it. The report has to match, so we do too.
MOST_SUBTREES = 99


def classic_tree_text(tree: Tree, root: int = 0) -> str:
    """The tree below ``root`` as Release 8 prints it, with wide subtrees put off until the end."""
    return "".join(_C45Printer(tree).pieces(root))


def byte_length(text: str) -> int:
    """The width of a text as a C program counts it."""
    return len(text.encode(errors="surrogateescape"))


class _C45Printer:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.nodes = tree, tree.nodes
        self.deferred: list[int] = []

    def pieces(self, root: int) -> Iterator[str]:
        yield "Decision Tree:\n"
        yield from self._predictor(root)
        yield "\n"
        for number, index in enumerate(self.deferred, start=1):
            yield f"\n\nSubtree [S{number}]\n"
            yield from self._predictor(index)
            yield "\n"
        yield "\n"

    def _predictor(self, root: int) -> Iterator[str]:
        waiting = [(root, 0)]
        while waiting:
            index, depth = waiting.pop()
            node = self.nodes[index]
            if depth:
                yield f"\n{INDENT * (depth - 1)}{self._heading(index, depth - 1)}"
            if node["kind"] == LEAF:
                errors = f"/{node['estimate']:.1f}" if node["estimate"] > TOLERANCE else ""
                yield f" {self._label(index)} ({node['weight']:.1f}{errors})"
            elif not depth or len(INDENT) * depth + self._widest_line(index) <= WIDTH:
                leaves_first = sorted(self.tree.children(index), key=lambda child: self.nodes[child]["kind"] != LEAF)
                waiting.extend((child, depth + 1) for child in reversed(leaves_first))
            elif len(self.deferred) < MOST_SUBTREES:
                self.deferred.append(index)
                yield f"[S{len(self.deferred)}]"
            else:
                yield "[S??]"

    def _label(self, index: int) -> str:
        return str(self.tree.schema.target.classes[self.nodes[index]["label"]])

    def _widest_line(self, index: int) -> int:
        """Release 8's guess. For groups it measures the k-th declared value, whatever branch k holds."""
        column = self.tree.schema.columns[self.nodes[index]["column"]]
        widths = (
            (byte_length(str(column.levels[branch])) if column.levels else 4)
            + (byte_length(self._label(child)) + 6 if self.nodes[child]["kind"] == LEAF else 0)
            for branch, child in enumerate(self.tree.children(index))
        )
        return byte_length(column.name) + 5 + max(widths)

    def _heading(self, index: int, depth: int) -> str:
        parent = int(self.tree.parents[index])
        test = self.nodes[parent]
        branch, column = index - test["first_child"], self.tree.schema.columns[test["column"]]
        if test["kind"] == THRESHOLD:
            bounds = f"[{test['lower']:g},{test['upper']:g}]" if test["lower"] != test["upper"] else ""
            return f"{column.name} {'>' if branch else '<='} {test['threshold']:g} {bounds}:"
        codes = np.flatnonzero(self.tree.branch_of_level(parent) == branch) if test["kind"] == GROUPS else [branch]
        first, *others = (str(column.levels[code]) for code in codes)
        if not others:
            return f"{column.name} = {first}:"
        margin = byte_length(column.name) + 5
        text, used = f"{column.name} in {{{first}", margin + byte_length(first) + 1
        for value in others:
            text += ","
            if used + byte_length(value) + 11 > WIDTH:
                text, used = f"{text}\n{INDENT * depth}{' ' * margin}", margin
            text, used = text + value, used + byte_length(value) + 1
        return text + "}:"
