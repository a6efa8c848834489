"""Keeping the tree that best-first growth would have reached."""

import heapq

import numpy as np

from treewright.model.tree import Tree
from treewright.runtime import Runner


def keep_best_first(tree: Tree, most_leaves: int | None, runner: Runner) -> Tree:
    """From the root, keep the waiting test of most gain for as long as the leaves number ``most_leaves`` or fewer.

    A node's test does not depend on the order in which nodes are split, so this can follow depth-first growth.
    """
    if most_leaves is None or tree.n_leaves <= most_leaves:
        return tree
    worth = tree.gains()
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
    return tree.cut(~is_kept, runner)
