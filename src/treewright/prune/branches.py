"""Changing a test's branches: joining some of them, or taking away the levels that cannot reach them."""

from dataclasses import replace

import numpy as np

from treewright.model.building import pool
from treewright.model.nodes import GROUPS, NO_BRANCH, PRESENCE, THRESHOLD, VALUES, make_leaf
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel


def join_branches(tree: Tree, leaders_by_test: dict[int, Array], runner: Runner) -> Tree:
    """Join some of the branches of the given tests.

    A test's leaders say which branch each one joins: ``[0, 1, 0]`` joins the third to the first. An empty branch may
    have ``NO_BRANCH``, and is then dropped.
    """
    result = tree.copy()
    tables, n_groups = [result.groups], len(result.groups)
    # Children first, since joining moves them.
    for index in sorted(leaders_by_test, reverse=True):
        node, leaders = result.nodes[index], leaders_by_test[index]
        kept = np.unique(leaders[leaders >= 0])
        if len(kept) < 2:
            make_leaf(node)
            node["estimate"] = node["weight"] - result.class_weights[index, node["label"]]
            continue
        if node["has_not_applicable"]:
            continue  # No test joins just two of its sides.
        for branch, leader in enumerate(kept):
            pool(result, node["first_child"] + np.flatnonzero(leaders == leader), node["first_child"] + branch)
        # Joined branches take the place of the first of them.
        new_branch = np.where(leaders >= 0, kept.searchsorted(leaders), NO_BRANCH).astype(np.int32)
        node["n_branches"] = len(kept)
        if node["unknown"] >= 0:
            node["unknown"] = new_branch[node["unknown"]]
        if node["kind"] in (VALUES, GROUPS):
            n_levels = tree.schema.n_levels[node["column"]]
            table = np.arange(n_levels, dtype=np.int32) if node["kind"] == VALUES else tree.branch_of_level(index)
            tables.append(np.where(table >= 0, new_branch[table.clip(min=0)], table))
            node["kind"], node["groups"] = GROUPS, n_groups
            n_groups += n_levels
        elif node["kind"] == THRESHOLD and new_branch[0] == new_branch[1]:
            node["kind"], node["mirrored"] = PRESENCE, 0
    return replace(result, groups=np.concatenate(tables)).compacted(runner)


def narrow_remainders(tree: Tree, runner: Runner) -> Tree:
    """Take from each test's last branch the levels that a test above has ruled out, and drop it if none is left."""
    tree = tree.copy()
    runner.call(narrow_groups, tree.nodes, tree.groups, tree.parents, tree.schema.n_levels, True)
    return tree.compacted(runner)


@kernel
def narrow_groups(nodes: Array, groups: Array, parents: Array, n_levels: Array, only_last: bool) -> None:
    """Take from each test on groups the levels that the nearest one above it, on the same column, has ruled out.

    C5.0 does so in every branch. C4.5 does so ``only_last``, in its remainder, which it drops if that leaves nothing.
    """
    for index in range(len(nodes)):
        node, below = nodes[index], index
        while node["kind"] == GROUPS and below and not (only_last and node["names_unknown"]):
            above = nodes[parents[below]]
            if above["kind"] == GROUPS and above["column"] == node["column"]:
                table, last, has_last = groups[node["groups"] :], node["n_branches"] - 1, False
                for level in range(n_levels[node["column"]]):
                    is_ruled_out = groups[above["groups"] + level] != below - above["first_child"]
                    if is_ruled_out and (table[level] == last or not only_last):
                        table[level] = NO_BRANCH
                    has_last |= table[level] == last
                node["n_branches"] -= only_last and not has_last
                break
            below = parents[below]
