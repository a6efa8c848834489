"""C5.0's order of visiting a tree: children before parents, and branches in order, that of N/A first."""

import numpy as np

from treewright.model.nodes import NOT_APPLICABLE_BRANCH
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel


def postorder(tree: Tree, least_weight: float, runner: Runner) -> Array:
    """The nodes' indices. A branch of no more than ``least_weight`` is not entered."""
    order, waiting = np.empty((2, len(tree)), np.intp)
    return order[runner.call(list_backwards, tree.nodes, least_weight, order, waiting) :]


@kernel
def list_backwards(nodes: Array, least_weight: float, order: Array, waiting: Array) -> int:
    """Fill ``order`` from its end; return where it starts."""
    start, n_waiting, waiting[0] = len(order), 1, 0
    while n_waiting:
        start, n_waiting = start - 1, n_waiting - 1
        order[start] = waiting[n_waiting]
        node = nodes[order[start]]
        for turn in range(node["n_branches"]):
            is_turned = node["has_not_applicable"] and turn <= NOT_APPLICABLE_BRANCH
            waiting[n_waiting] = node["first_child"] + ((turn + NOT_APPLICABLE_BRANCH) % 3 if is_turned else turn)
            n_waiting += int(nodes[waiting[n_waiting]]["weight"] > least_weight)
    return start
