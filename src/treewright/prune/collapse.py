"""Undoing splits that save no training errors."""

from treewright.model.nodes import LEAF, make_leaf
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel


def collapse(tree: Tree, least_saving: float, runner: Runner) -> Tree:
    """Make a leaf of each test whose subtree saves no more than ``least_saving`` errors, in place."""
    runner.call(collapse_nodes, tree.nodes, tree.class_weights, least_saving)
    return tree


@kernel
def collapse_nodes(nodes: Array, class_weights: Array, least_saving: float) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node["kind"] != LEAF:
            errors_below = 0.0
            for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
                errors_below += nodes[child]["estimate"]
            node["estimate"] = errors_below
            if (
                errors_below >= node["weight"] - class_weights[index, node["label"]] - least_saving
                and not node["is_forced"]
            ):
                make_leaf(node)
