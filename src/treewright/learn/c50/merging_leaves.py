"""Merging the sibling leaves of a pruned tree that give the same class."""

from dataclasses import replace

import numpy as np

from treewright.learn.c50.candidates import EACH_VALUE, SUBSETS
from treewright.model.nodes import GROUPS, LEAF, NO_BRANCH, VALUES
from treewright.model.tree import Tree
from treewright.prune.branches import narrow_groups
from treewright.prune.error_based.policy import EMPTY
from treewright.runtime import Array, Runner, kernel, signed

# Which leaves under one test merge.
SAME_LABEL, SAME_LABEL_AND_FILL, ALL_EMPTY = range(3)


def merge_like_leaves(tree: Tree, described: Array, merging: int, runner: Runner) -> Tree:
    """Drop the levels that cannot reach each test, and merge its like leaves, in place; then compact."""
    nodes = tree.nodes
    by_value = np.flatnonzero(nodes["kind"] == VALUES)
    if not len(by_value) and not len(tree.groups):
        return tree
    # Any of these may become a test on groups, and then needs a table.
    sizes = described["n_levels"][nodes["column"][by_value]]
    nodes["groups"][by_value] = len(tree.groups) + np.cumsum(sizes) - sizes
    groups = np.append(tree.groups, np.empty(sizes.sum(), np.int32))
    runner.call(narrow_groups, nodes, groups, tree.parents, tree.schema.n_levels, False)
    scratch = np.empty((2, max(int(nodes["n_branches"].max()), 2 * tree.class_weights.shape[1])), np.int64)
    runner.call(merge_leaves, nodes, tree.class_weights, groups, described, merging, scratch)
    return replace(tree, groups=groups).compacted(runner)


@kernel
def merge_leaves(
    nodes: Array, class_weights: Array, groups: Array, described: Array, merging: int, scratch: Array
) -> None:
    """Merge like leaves, children first, since merging moves them. An empty leaf with no level left is dropped."""
    new_branch, leaders = scratch[0], scratch[1]
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node["kind"] != VALUES and node["kind"] != GROUPS:
            continue
        column, first = described[node["column"]], signed(node["first_child"])
        table = groups[node["groups"] : node["groups"] + column["n_levels"]]
        merges = column["sort"] == SUBSETS or (column["sort"] == EACH_VALUE and column["width"] > 3)
        for branch in range(node["n_branches"]):
            is_needed = branch == node["unknown"] or nodes[first + branch]["weight"] > 0
            new_branch[branch] = 0 if is_needed else NO_BRANCH
        for level in range(len(table)):
            if node["kind"] == VALUES:
                table[level] = level
            if table[level] >= 0:
                new_branch[table[level]] = 0
        for sort in range(2 * class_weights.shape[1]):
            leaders[sort] = -1
        count = 0
        for branch in range(node["n_branches"]):
            if new_branch[branch] == NO_BRANCH:
                continue
            child, sort = nodes[first + branch], -1
            is_apart = branch == node["unknown"] or (column["apart"] and branch == table[0])
            if merges and child["kind"] == LEAF and not is_apart:
                sort = _sort_of_leaf(signed(child["label"]), child["weight"] < EMPTY, merging)
            is_first = sort < 0 or leaders[sort] < 0
            new_branch[branch] = count if is_first else leaders[sort]
            _move(nodes, class_weights, first + branch, first + new_branch[branch], is_first)
            count += int(is_first)
            if sort >= 0:
                leaders[sort] = new_branch[branch]
        if count < node["n_branches"]:
            node["kind"], node["n_branches"] = GROUPS, count
            node["unknown"] = new_branch[node["unknown"]] if node["unknown"] >= 0 else node["unknown"]
            for level in range(len(table)):
                table[level] = new_branch[table[level]] if table[level] >= 0 else table[level]


@kernel
def _sort_of_leaf(label: int, is_empty: bool, merging: int) -> int:
    """Give a leaf a number that it shares with those that it merges with, or -1 if it stays alone."""
    if merging == ALL_EMPTY:
        return 0 if is_empty else -1
    return 2 * label + int(is_empty and merging == SAME_LABEL_AND_FILL)


@kernel
def _move(nodes: Array, class_weights: Array, source: int, place: int, is_first: bool) -> None:
    if is_first:
        nodes[place] = nodes[source]
    else:
        nodes[place]["weight"] += nodes[source]["weight"]
        nodes[place]["n_cases"] += nodes[source]["n_cases"]
    for label in range(class_weights.shape[1]):
        class_weights[place, label] = class_weights[source, label] + (0.0 if is_first else class_weights[place, label])
