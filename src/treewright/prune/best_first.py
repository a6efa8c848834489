"""Keeping the tree that best-first growth would have reached."""

import heapq

import numpy as np

from treewright.kernels import Array, Runner
from treewright.model.nodes import LEAF
from treewright.model.tree import Tree


def keep_best_first(tree: Tree, worth: Array, most_leaves: int, runner: Runner) -> Tree:
    """From the root, keep the waiting test of most ``worth`` for as long as the leaves number ``most_leaves`` or fewer.

    A node's test does not depend on the order in which nodes are split, so this can follow depth-first growth.
    """
    if tree.n_leaves <= most_leaves:
        return tree
    # Rounded, so that the lower node number settles a tie and rounding noise does not.
    priorities = -np.round(worth / (worth.max() or 1.0), 9)
    is_kept = np.zeros(len(tree), bool)
    n_leaves, waiting = 1, [(0.0, 1, 0)]
    while waiting:
        *_, index = heapq.heappop(waiting)
        children = tree.children(index)
        if children and n_leaves + len(children) - 1 <= most_leaves:
            is_kept[index] = True
            n_leaves += len(children) - 1
            for child in children:
                heapq.heappush(waiting, (priorities[child], tree.numbers[child], child))
    smaller = tree.copy()
    cut = np.flatnonzero(~is_kept & ~tree.is_leaf)
    nodes = smaller.nodes
    nodes["kind"][cut], nodes["n_branches"][cut] = LEAF, 0
    nodes["estimate"][cut] = nodes["weight"][cut] - tree.class_weights[cut, nodes["label"][cut]]
    return smaller.compacted(runner)
