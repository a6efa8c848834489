"""A tree as indented text."""

import heapq

import numpy as np

from treewright.allowed import whole_from
from treewright.errors import TreewrightError, counted
from treewright.model.paths import Paths
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import NO_CONDITIONS, branch_label, column_name
from treewright.show.summaries import Summaries, significance

INDENT = "|   "


def tree_text(tree: Tree, max_depth: int | None = None, max_lines: int | None = None, with_rates: bool = False) -> str:
    """Write a tree with one line for each node, under its number.

    A leaf gives its class, its rows, and how many of them it gets wrong; or its mean, its rows and their standard
    deviation. A test that is folded to keep within the limits reads as a leaf, and says how many
    leaves it hides. ``with_rates``, every node gives its rate of the event and its share of the rows instead.
    """
    if not whole_from(0).or_none().accepts(max_depth):
        raise TreewrightError(f"Cannot show a tree to depth {max_depth}. Give a whole depth of 0 or more.")
    is_open = opened_tests(tree, max_depth, max_lines)
    is_shown = np.ones(len(tree), bool)
    for level in tree.levels[1:]:
        is_shown[level] = is_shown[tree.parents[level]] & is_open[tree.parents[level]]
    shown = tree.by_number[is_shown[tree.by_number]]
    paths, summaries, lines = Paths(tree), Summaries(tree), []
    columns = (shown, tree.depths[shown], tree.numbers[shown], is_open[shown], tree.is_leaf[shown])
    for index, depth, number, opens, is_leaf in zip(*(column.tolist() for column in columns), strict=True):
        line = f"{INDENT * depth}{number}) {branch_label(paths, index) if index else NO_CONDITIONS}"
        if opens:
            line += f": {summaries.rate_line(index)}" if with_rates else f" {summaries.line(index, as_test=True)}"
            if figure := significance(tree, paths.split(index)):
                line += f" splits on {column_name(tree.schema, tree.split_columns[index])}, {figure}"
        else:
            answer = summaries.answer(index)
            figures = summaries.rate_line(index) if with_rates else summaries.line(index)
            line += f": {figures} -> {answer}" if with_rates else f": {answer} {figures}"
            if not is_leaf:
                line += f" ... {counted(int(tree.leaves_below[index]), 'leaf', 'leaves')} folded"
        lines.append(line)
    return "\n".join(lines)


def opened_tests(tree: Tree, max_depth: int | None, max_lines: int | None) -> Array:
    """Which tests show their branches. Those that most rows meet come first, and the root may take twice the lines."""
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
                heapq.heappush(waiting, (-tree.weights[child], child))
    return is_open
