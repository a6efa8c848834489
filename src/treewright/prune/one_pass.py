"""The methods that judge each test once: reduced-error, minimum-error and pessimistic pruning.

Each returns a mask of the nodes to make leaves of. A tie goes to the smaller tree.
"""

import numpy as np

from treewright.model.nodes import TOLERANCE
from treewright.model.tree import Tree
from treewright.prune.losses import NodeLosses, training_losses
from treewright.runtime import Array


def cheapest_subtree(tree: Tree, losses: NodeLosses) -> Array:
    """Find the smallest subtree of least loss. With losses on validation rows, this is reduced-error pruning."""
    best, kept = losses.as_leaf.copy(), losses.as_test.copy()
    is_cut, tolerance = tree.is_leaf, TOLERANCE * losses.as_leaf[0]
    for level in reversed(tree.levels):
        is_cut[level] |= (losses.as_leaf[level] <= kept[level] + tolerance) & ~tree.nodes["is_forced"][level]
        best[level] = np.where(is_cut[level], best[level], kept[level])
        np.add.at(kept, tree.parents[level], best[level])
    return is_cut


def minimum_error(tree: Tree, m: float | None, priors: Array | None, weight_of_case: float) -> Array:
    """Find the subtree of least expected error.

    Niblett and Bratko 1986, with the m-estimate of Cestnik and Bratko 1991. By default, Laplace's estimate.
    """
    n_classes, weights = len(tree.schema.target.sorted_seen), tree.nodes["weight"]
    m = (n_classes if m is None else m) * weight_of_case
    prior = 1 / n_classes if priors is None else priors[tree.answers]
    errors = training_losses(tree)
    static = np.divide(errors.as_leaf + m * (1 - prior), weights + m, out=np.zeros(len(tree)), where=weights > 0)
    return cheapest_subtree(tree, NodeLosses(weights * static, errors.as_test))


def pessimistic(tree: Tree, z: float, weight_of_case: float) -> Array:
    """Find the tests that do not clearly beat a leaf.

    Quinlan 1987: half an error more for each leaf, and ``z`` standard errors more for a subtree.
    """
    errors = NodeLosses(*(losses / weight_of_case for losses in training_losses(tree)))
    weights = tree.nodes["weight"] / weight_of_case
    below = tree.summed_over_subtrees(np.where(tree.is_leaf, errors.as_leaf + 0.5, errors.as_test))
    spread = np.sqrt((below * (weights - below)).clip(min=0) / np.where(weights > 0, weights, 1.0))
    tolerance = TOLERANCE * (errors.as_leaf[0] + 0.5)
    return (errors.as_leaf + 0.5 <= below + z * spread + tolerance) & ~tree.nodes["is_forced"]
