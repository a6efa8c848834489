"""Growing one C4.5 tree, and undoing the splits that save no training errors."""

from collections.abc import Callable

from treewright.engine import GrowerParams, Grown, RankedTable, grow
from treewright.learn.c45 import EPSILON
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45.splitter import C45Splitter
from treewright.model.nodes import LEAF, make_leaf
from treewright.model.tree import Tree
from treewright.prune.best_first import keep_best_first
from treewright.runtime import Array, Runner, kernel


def grow_c45(
    ranked: RankedTable,
    make_splitter: Callable[[], C45Splitter],
    settings: C45Settings,
    params: GrowerParams,
    runner: Runner,
) -> Grown:
    """Grow and collapse a tree. It is not compacted."""
    tree, partitioned = grow(ranked, make_splitter, params, runner)
    tree = collapse(tree, EPSILON, runner)
    if settings.max_leaf_nodes is not None:
        tree = collapse(keep_best_first(tree.compacted(runner), settings.max_leaf_nodes, runner), EPSILON, runner)
    return Grown(tree, partitioned)


def collapse(tree: Tree, least_saving: float, runner: Runner) -> Tree:
    """Make a leaf of each test whose subtree saves no more than ``least_saving`` errors, in place."""
    runner.call(collapse_nodes, tree.nodes, tree.class_weights, least_saving)
    return tree


@kernel
def collapse_nodes(nodes: Array, class_weights: Array, least_saving: float) -> None:
    """Do what ``collapse`` does, from the last node to the root."""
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
