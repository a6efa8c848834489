"""Growing one C4.5 tree, and undoing the splits that save no training errors."""

from treewright.engine import GrowerParams, Grown, RankedTable, grow
from treewright.learn.c45 import EPSILON
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45.splitter import splitter_maker
from treewright.model.nodes import LEAF, make_leaf
from treewright.prune.best_first import keep_best_first, leaf_limit
from treewright.runtime import Array, Runner, kernel


def grow_c45(ranked: RankedTable, settings: C45Settings, params: GrowerParams, runner: Runner) -> Grown:
    """Grow and collapse a tree. It is not compacted."""
    demand = leaf_limit(settings.max_leaf_nodes, collapse=collapse)
    tree, partitioned = grow(ranked, splitter_maker(ranked, settings, runner), params, runner, demand)
    runner.call(collapse, tree.nodes, tree.class_weights)
    if settings.max_leaf_nodes is not None:
        tree = keep_best_first(tree.compacted(runner), settings.max_leaf_nodes, runner)
        runner.call(collapse, tree.nodes, tree.class_weights)
    return Grown(tree, partitioned)


@kernel
def collapse(nodes: Array, class_weights: Array) -> None:
    """Make a leaf of each test whose subtree saves no errors, in place."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node["kind"] != LEAF:
            errors_below = 0.0
            for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
                errors_below += nodes[child]["estimate"]
            node["estimate"] = errors_below
            as_leaf = node["weight"] - class_weights[index, node["label"]]
            if errors_below >= as_leaf - EPSILON and not node["is_forced"]:
                make_leaf(node)
