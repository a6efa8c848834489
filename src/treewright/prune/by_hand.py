"""Pruning by business sense: by support, depth or node number, and merging leaves that say the same."""

from collections.abc import Sequence

import numpy as np

from treewright.errors import TreewrightError, listing
from treewright.model.nodes import NO_BRANCH, TOLERANCE
from treewright.model.tree import Tree
from treewright.prune.branches import join_branches
from treewright.runtime import Array, Runner


def to_depth(tree: Tree, max_depth: int, runner: Runner) -> Tree:
    """Make leaves of the nodes at a depth."""
    is_cut = np.zeros(len(tree), bool)
    if max_depth < tree.depth:
        is_cut[tree.levels[max_depth]] = True
    return tree.cut(is_cut, runner)


def at_nodes(tree: Tree, numbers: Sequence[int], runner: Runner) -> Tree:
    """Make leaves of the nodes with these numbers."""
    if absent := [int(number) for number in numbers if not 1 <= number <= len(tree)]:
        raise TreewrightError(
            f"The tree has no node {listing(absent)}. Give numbers from 1 to {len(tree):,}, as its text shows them."
        )
    return tree.cut(np.isin(tree.numbers, numbers), runner)


def by_support(tree: Tree, min_support: float, runner: Runner) -> Tree:
    """Prune until no leaf has fewer rows, or a smaller share of them. A test keeps the branches that have enough."""
    rows = tree.class_counts.sum(axis=1)
    least = (min_support * rows[0] if min_support < 1 else min_support) * (1 - TOLERANCE)
    is_small, is_test = rows < least, ~tree.is_leaf
    n_small = tree.summed_over_children(is_small)
    is_cut = is_test & (is_small | ((n_small > 0) & (tree.nodes["n_branches"] == 2)))
    tree = tree.cut(is_cut, runner)
    rows = tree.class_counts.sum(axis=1)
    tests = np.unique(tree.parents[1:][rows[1:] < least]).tolist()
    return join_branches(tree, {index: _supported(tree, index, rows, least) for index in tests}, runner)


def _supported(tree: Tree, index: int, rows: Array, least: float) -> Array:
    """The leaders that pool the small branches, with a leaf that agrees or else the smallest if they need more."""
    children = np.array(tree.children(index))
    sizes, leaders = rows[children], np.arange(len(children))
    pool = sizes < least
    if sizes[pool].sum() < least and not pool.all():
        weights = tree.decision.adjusted(tree.class_weights[children[pool]].sum(axis=0, keepdims=True))
        answer = tree.decision.answers(weights)[0] if weights.any() else tree.answers[index]
        agrees = tree.is_leaf[children] & (tree.answers[children] == answer)
        partner = np.lexsort((sizes, ~tree.is_leaf[children], ~agrees, pool))[0]
        if not (weights.any() or agrees[partner]):
            return np.where(pool, NO_BRANCH, leaders)
        pool[partner] = True
    return np.where(pool, pool.argmax(), leaders)


def merge_alike(tree: Tree, runner: Runner) -> Tree:
    """Merge sibling leaves that have the same answer, and make a leaf of any subtree that has only one answer."""
    differs = np.append(False, tree.answers[1:] != tree.answers[tree.parents[1:]])
    n_different = tree.summed_over_subtrees(differs.astype(np.int64)) - differs
    tree = tree.cut((n_different == 0) & ~tree.nodes["is_forced"], runner)
    leaders_by_test = {}
    may_merge = (tree.summed_over_children(tree.is_leaf) > 1) & (tree.nodes["n_branches"] > 2)
    for index in np.flatnonzero(may_merge).tolist():
        children = np.array(tree.children(index))
        leaders, leaves = np.arange(len(children)), np.flatnonzero(tree.nodes["n_branches"][children] == 0)
        _, firsts, which = np.unique(tree.answers[children[leaves]], return_index=True, return_inverse=True)
        leaders[leaves] = leaves[firsts][which]
        if len(firsts) < len(leaves) and leaders.any():
            leaders_by_test[index] = leaders
    return join_branches(tree, leaders_by_test, runner)
