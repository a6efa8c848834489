"""A tree as indented text."""

import heapq
import math

import numpy as np

from treewright.allowed import whole_from
from treewright.data.schema import Target
from treewright.errors import TreewrightError, counted
from treewright.kernels import Array
from treewright.model.tree import Tree
from treewright.show.conditions import condition, printable

INDENT = "|   "


def tree_text(tree: Tree, max_depth: int | None = None, max_lines: int | None = None) -> str:
    """One line for each node, under its number. A leaf gives its class, its rows, and how many of them it gets wrong;
    or its mean, its rows and their standard deviation.

    A test that is folded to keep within the limits reads as a leaf, and says how many leaves it hides.
    """
    if not whole_from(0).or_none().accepts(max_depth):
        raise TreewrightError(f"Cannot show a tree to depth {max_depth}. Give a whole depth of 0 or more.")
    is_open = opened_tests(tree, max_depth, max_lines)
    leaves_below = tree.summed_over_subtrees(tree.is_leaf.astype(np.int64))
    rows = tree.class_counts.sum(axis=1)
    lines = []
    waiting = [(0, 0)]
    while waiting:
        index, depth = waiting.pop()
        line = f"{INDENT * depth}{tree.numbers[index]}) {condition(tree, index) if index else 'all rows'}"
        if is_open[index]:
            line += f" ({amount(rows[index])}){_significance(tree, index)}"
            waiting.extend((child, depth + 1) for child in reversed(tree.children(index)))
        else:
            line += f": {leaf_text(tree, index, rows[index])}"
            if tree.children(index):
                line += f" ... {counted(int(leaves_below[index]), 'leaf', 'leaves')} folded"
        lines.append(line)
    return "\n".join(lines)


def leaf_text(tree: Tree, index: int, rows: float) -> str:
    node, answer = tree.nodes[index], tree.answers[index]
    if tree.schema.target.is_numeric:
        return (
            f"{rounded(answer)} ({amount(rows)}, sd {rounded(math.sqrt(node['squares'] / (node['weight'] or 1)), 3)})"
        )
    return class_and_rows(tree.schema.target, answer, tree.class_counts[index])


def class_and_rows(target: Target, label: int, counts: Array) -> str:
    rows = counts.sum()
    mistakes = f", {amount(rows - counts[label])} wrong" if rows - counts[label] >= 0.05 else ""
    return f"{printable(target.classes[label])} ({amount(rows)}{mistakes})"


def _significance(tree: Tree, index: int) -> str:
    figure = significance(tree, index)
    return figure and f" splits on {printable(tree.schema.columns[tree.nodes['column'][index]].name)}, {figure}"


def significance(tree: Tree, index: int) -> str:
    """Empty unless a statistical test chose the node's column."""
    node = tree.nodes[index]
    if tree.score_name != "statistic" or node["is_forced"]:
        return ""
    return f"statistic {node['score']:.4g}" if node["p_value"] == 1 else p_value_text(node["p_value"])


def p_value_text(p_value: float) -> str:
    return "p < 1e-16" if p_value < 1e-16 else f"p = {p_value:.3g}"


def rounded(number: float, digits: int = 5) -> str:
    """To so many significant digits, but a large number is written out whole."""
    return f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"


def opened_tests(tree: Tree, max_depth: int | None, max_lines: int | None) -> Array:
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


def amount(rows: float, thousands: str = "") -> str:
    return f"{rows:{thousands}.1f}".removesuffix(".0")
