"""A tree as indented text."""

import heapq

import numpy as np

from treewright.errors import TreewrightError, counted
from treewright.kernels import Array
from treewright.model.tree import Tree
from treewright.show.conditions import condition, printable

INDENT = "|   "


def tree_text(tree: Tree, max_depth: int | None = None, max_lines: int | None = None) -> str:
    """One line for each node, under its number. A leaf gives its class, its rows, and how many of them it gets wrong.

    A test that is folded to keep within the limits reads as a leaf, and says how many leaves it hides.
    """
    if max_depth is not None and max_depth < 0:
        raise TreewrightError(f"Cannot show a tree to depth {max_depth}. Give a depth of 0 or more.")
    is_open = _opened(tree, max_depth, max_lines)
    leaves_below = tree.summed_over_subtrees(tree.is_leaf.astype(np.int64))
    rows = tree.class_counts.sum(axis=1)
    wrong = rows - tree.class_counts[np.arange(len(tree)), tree.answers]
    lines = []
    waiting = [(0, 0)]
    while waiting:
        index, depth = waiting.pop()
        line = f"{INDENT * depth}{tree.numbers[index]}) {condition(tree, index) if index else 'all rows'}"
        if is_open[index]:
            line += f" ({_amount(rows[index])})"
            waiting.extend((child, depth + 1) for child in reversed(tree.children(index)))
        else:
            mistakes = f", {_amount(wrong[index])} wrong" if wrong[index] >= 0.05 else ""
            line += f": {printable(tree.schema.target.classes[tree.answers[index]])} ({_amount(rows[index])}{mistakes})"
            if tree.children(index):
                line += f" ... {counted(int(leaves_below[index]), 'leaf', 'leaves')} folded"
        lines.append(line)
    return "\n".join(lines)


def _opened(tree: Tree, max_depth: int | None, max_lines: int | None) -> Array:
    """Which tests show their branches. Those that most rows meet come first, and the root gets extra room."""
    is_allowed = ~tree.is_leaf
    if max_depth is not None and max_depth < tree.depth:
        is_allowed[tree.levels[max_depth].start :] = False
    if max_lines is None:
        return is_allowed
    is_open = np.zeros(len(tree), bool)
    n_lines, waiting = 1, [(0.0, 0)]
    while waiting:
        _, index = heapq.heappop(waiting)
        children = tree.children(index)
        if is_allowed[index] and n_lines + len(children) <= max_lines * (1 if index else 2):
            is_open[index] = True
            n_lines += len(children)
            for child in children:
                heapq.heappush(waiting, (-tree.nodes["weight"][child], child))
    return is_open


def _amount(rows: float) -> str:
    return f"{rows:.1f}".removesuffix(".0")
