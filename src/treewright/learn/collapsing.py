"""Undoing the splits that save no training errors, as C4.5 and C5.0 each do once a tree is grown."""

from collections.abc import Callable
from typing import Any

from treewright.learn.c45 import EPSILON
from treewright.model.nodes import LEAF, exceeds, make_leaf
from treewright.model.tree import Tree
from treewright.prune.best_first import keep_best_first
from treewright.prune.error_based.policy import EMPTY
from treewright.runtime import Array, Runner, kernel

# C5.0 keeps a test only if its subtree makes less than this share of the errors that a leaf would.
MOST_ERRORS_LEFT = 0.999


def collapsed(tree: Tree, collapse: Callable[[Array, Array], None], most_leaves: int | None, runner: Runner) -> Tree:
    """Collapse a grown tree in place, and again if it must be cut to ``most_leaves``. It is not compacted."""
    runner.call(collapse, tree.nodes, tree.class_weights)
    if most_leaves is not None:
        tree = keep_best_first(tree.compacted(runner), most_leaves, runner)
        runner.call(collapse, tree.nodes, tree.class_weights)
    return tree


@kernel
def collapse(nodes: Array, class_weights: Array) -> None:
    """Make a leaf of each test whose subtree saves no errors, in place, as C4.5 does."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node["kind"] != LEAF:
            node["estimate"] = _errors_below(nodes, node)
            if node["estimate"] >= errors_as_leaf(nodes, class_weights, index) - EPSILON and not node["is_forced"]:
                make_leaf(node)


@kernel
def collapse_as_c50(nodes: Array, class_weights: Array) -> None:
    """Empty the branches that got next to nothing, and make a leaf of each test that saves next to no errors."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node["kind"] == LEAF:
            continue
        for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
            if nodes[child]["weight"] < EMPTY:
                nodes[child]["weight"], nodes[child]["estimate"], nodes[child]["label"] = 0.0, 0.0, node["label"]
                for label in range(class_weights.shape[1]):
                    class_weights[child, label] = 0.0
        node["estimate"], below = errors_as_leaf(nodes, class_weights, index), _errors_below(nodes, node)
        if node["is_forced"] or exceeds(MOST_ERRORS_LEFT * node["estimate"], below):
            node["estimate"] = below
        else:
            make_leaf(node)


@kernel
def count_errors(nodes: Array, class_weights: Array) -> None:
    """Make each node's estimate the training errors of the leaves below it."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node["kind"] == LEAF:
            node["estimate"] = errors_as_leaf(nodes, class_weights, index)
        else:
            node["estimate"] = _errors_below(nodes, node)


@kernel
def errors_as_leaf(nodes: Array, class_weights: Array, index: int) -> float:
    """The weight at a node that is not of its class."""
    return nodes[index]["weight"] - class_weights[index, nodes[index]["label"]]


@kernel
def _errors_below(nodes: Array, node: Any) -> float:
    errors = 0.0
    for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
        errors += nodes[child]["estimate"]
    return errors
