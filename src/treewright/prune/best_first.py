"""Keeping the tree that best-first growth would have reached, and telling the grower which nodes that takes."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def keep_best_first(tree: Tree, most_leaves: int | None, runner: Runner) -> Tree:
    """From the root, keep the waiting test of most gain for as long as the leaves number ``most_leaves`` or fewer.

    A node's test does not depend on the order in which nodes are split, so this can follow growth in any order.
    """
    if most_leaves is None or tree.n_leaves <= most_leaves:
        return tree
    is_cut = np.ones(len(tree), bool)
    is_cut[[index for index, _ in _best_first(tree, ~tree.is_leaf, most_leaves)]] = False
    return tree.cut(is_cut, runner)


@dataclass(frozen=True)
class LeafLimit:
    """Asks the grower for the nodes that ``keep_best_first`` will look at.

    ``score_name`` is that of the finished tree. ``collapse`` is the kernel, if the learner has one, that first makes
    leaves of the tests whose subtrees save too few errors. Growing further must never make it undo more.
    """

    most_leaves: int
    score_name: str = ""
    collapse: Callable[[Array, Array], None] | None = None

    def wanted(self, tree: Tree, is_waiting: Array, runner: Runner) -> Array:
        """The waiting leaves that best-first growth meets first, and some that it is likely to meet after those."""
        collapsed = tree
        if self.collapse is not None:
            collapsed = tree.copy()
            runner.call(self.collapse, collapsed.nodes, collapsed.class_weights)
        tree = replace(tree, class_weights=collapsed.class_weights, score_name=self.score_name)
        # A test that saves nothing yet may still be saved by what grows below it.
        in_doubt = collapsed.is_leaf & ~tree.is_leaf & (tree.summed_over_subtrees(is_waiting.astype(np.int64)) > 0)
        is_needed, n_needed = np.zeros(len(tree), bool), 0
        for index, n_leaves in _best_first(tree, ~collapsed.is_leaf | in_doubt, self.most_leaves):
            children = [child for child in tree.children(index) if is_waiting[child] and n_leaves < self.most_leaves]
            is_needed[index], is_needed[children] = in_doubt[index], True
            n_needed += len(children)
            # Looking ahead keeps the threads busy and the rounds few, but may split a node in vain.
            if n_needed >= max(2 * runner.threads, n_leaves // 2):
                break
        for level in tree.levels[1:]:
            is_needed[level] |= is_needed[tree.parents[level]]
        return np.flatnonzero(is_needed & is_waiting)


def leaf_limit(
    most_leaves: int | None, score_name: str = "", collapse: Callable[[Array, Array], None] | None = None
) -> LeafLimit | None:
    """The demand for the setting ``max_leaf_nodes``, or ``None`` if there is no limit."""
    return None if most_leaves is None else LeafLimit(most_leaves, score_name, collapse)


def _best_first(tree: Tree, is_test: Array, most_leaves: int) -> Iterator[tuple[int, int]]:
    """Yield each test that is kept, in turn, with the number of leaves after it."""
    worth = np.where(is_test, tree.gains(), 0.0)
    # Rounded, so that the lower node number settles a tie and rounding noise does not.
    priorities = -np.round(worth / (worth.max() or 1.0), 9)
    n_leaves, waiting = 1, [(0.0, 1, 0)]
    while waiting:
        *_, index = heapq.heappop(waiting)
        children = tree.children(index)
        if is_test[index] and n_leaves + len(children) - 1 <= most_leaves:
            n_leaves += len(children) - 1
            yield index, n_leaves
            for child in children:
                heapq.heappush(waiting, (priorities[child], tree.numbers[child], child))
