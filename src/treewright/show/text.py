"""A tree as indented text."""

import heapq

import numpy as np

from treewright.allowed import whole_from
from treewright.errors import TreewrightError, counted
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import NO_CONDITIONS, column_name, condition, printable
from treewright.show.figures import amount, rounded

INDENT = "|   "


def tree_text(tree: Tree, max_depth: int | None = None, max_lines: int | None = None) -> str:
    """One line for each node, under its number. A leaf gives its class, its rows, and how many of them it gets wrong;
    or its mean, its rows and their standard deviation.

    A test that is folded to keep within the limits reads as a leaf, and says how many leaves it hides.
    """
    if not whole_from(0).or_none().accepts(max_depth):
        raise TreewrightError(f"Cannot show a tree to depth {max_depth}. Give a whole depth of 0 or more.")
    is_open = opened_tests(tree, max_depth, max_lines)
    is_shown = np.ones(len(tree), bool)
    for level in tree.levels[1:]:
        is_shown[level] = is_shown[tree.parents[level]] & is_open[tree.parents[level]]
    shown = tree.by_number[is_shown[tree.by_number]]
    ends = iter(answer_texts(tree, shown[~is_open[shown]]))
    figures = (tree.depths, tree.numbers, is_open, tree.is_leaf, tree.class_counts.sum(axis=1))
    lines = []
    for index, depth, number, opens, is_leaf, rows in zip(
        shown.tolist(), *(f[shown].tolist() for f in figures), strict=True
    ):
        line = f"{INDENT * depth}{number}) {condition(tree, index) if index else NO_CONDITIONS}"
        if opens:
            figure = significance(tree, index)
            line += f" ({amount(rows)})" + (figure and f" splits on {column_name(tree, tree.nodes[index])}, {figure}")
        else:
            line += f": {next(ends)}"
            if not is_leaf:
                line += f" ... {counted(int(tree.leaves_below[index]), 'leaf', 'leaves')} folded"
        lines.append(line)
    return "\n".join(lines)


def answer_texts(body: Tree | RuleSet, indices: Array) -> list[str]:
    """The answer of each of some nodes or rules, with the training rows behind it."""
    counts, answers = body.class_counts[indices], body.answers[indices]
    rows = counts.sum(axis=1)
    if isinstance(body, Tree) and body.schema.target.is_numeric:
        means = zip(answers.tolist(), rows.tolist(), body.spreads[indices].tolist(), strict=True)
        return [f"{rounded(mean)} ({amount(size)}, sd {rounded(spread, 3)})" for mean, size, spread in means]
    names, mistakes = list(map(printable, body.schema.target.classes)), rows - counts[np.arange(len(rows)), answers]
    return [
        f"{names[label]} ({amount(size)}{f', {amount(wrong)} wrong' if wrong >= 0.05 else ''})"
        for label, size, wrong in zip(answers.tolist(), rows.tolist(), mistakes.tolist(), strict=True)
    ]


def significance(tree: Tree, index: int) -> str:
    """Empty unless a statistical test chose the node's column."""
    if tree.score_name != "statistic" or (node := tree.nodes[index])["is_forced"]:
        return ""
    return f"statistic {node['score']:.4g}" if node["p_value"] == 1 else _p_value_text(node["p_value"])


def _p_value_text(p_value: float) -> str:
    return "p < 1e-16" if p_value < 1e-16 else f"p = {p_value:.3g}"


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
