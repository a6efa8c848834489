"""Cost-complexity pruning (Breiman, Friedman, Olshen and Stone 1984).

A tree costs its loss plus *alpha* for each leaf. A test's *effective alpha* is the least at which it is pruned: one
that saves 6 errors with 3 extra leaves has 2, unless a weaker test below it goes first. These give the whole path of
subtrees.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.model.decision import BayesDecision
from treewright.model.nodes import TOLERANCE
from treewright.model.tree import Tree
from treewright.prune.losses import NodeLosses, losses_on, training_losses
from treewright.runtime import Array, Runner, kernel

LINK = np.dtype(
    [("saving", "f8"), ("n_leaves", "f8"), ("own", "f8"), ("weakest", "f8"), ("effective_alpha", "f8")], align=True
)


# Grows a tree on some rows, and gives it with its effective alphas and the rising alphas at which to try it.
FoldGrower = Callable[[Array, Runner], tuple[Tree, Array, Array]]


class PathErrors(NamedTuple):
    """The mean loss of each tree on rows that it was not grown on, from the smallest tree to the largest."""

    errors: Array
    standard_errors: Array

    def choice(self, rule: str) -> int:
        """Choose the smallest tree of least error ("min"), or within a standard error of that ("1se")."""
        tolerance = TOLERANCE * self.errors[0]
        least = int(np.argmax(self.errors <= self.errors.min() + tolerance))
        margin = self.standard_errors[least] if rule == "1se" else 0.0
        return int(np.argmax(self.errors <= self.errors[least] + margin + tolerance))


def estimates_of(sums: Array, weight: float) -> PathErrors:
    """Work out the mean losses and their standard errors, from the sums of the losses and of their squares."""
    means = sums[:, 0].clip(min=0) / weight
    return PathErrors(means, np.sqrt((sums[:, 1] / weight - means**2).clip(min=0) / weight))


@dataclass(frozen=True)
class PruningPath:
    """A tree's nested subtrees, one for each of the ``alphas``, which rise from 0."""

    tree: Tree
    effective_alphas: Array
    alphas: Array

    def cut_at(self, alpha: float) -> Array:
        """Mark the nodes that are leaves at an alpha."""
        return self.effective_alphas <= alpha * (1 + TOLERANCE)

    def sizes_and_errors(self) -> tuple[Array, Array]:
        """Each subtree's number of leaves and mean training loss."""
        losses, ones = training_losses(self.tree), np.ones(len(self.tree))
        figures = NodeLosses(np.column_stack([ones, losses.as_leaf]), np.column_stack([0 * ones, losses.as_test]))
        n_leaves, errors = along_path(self.tree, self.effective_alphas, self.alphas, figures).T
        return n_leaves.astype(np.int64), errors.clip(min=0) / self.tree.nodes["weight"][0]

    def validated(self, table: Table, runner: Runner) -> PathErrors:
        """Measure each subtree on a table's rows."""
        losses = losses_on(self.tree, table, np.arange(table.n_rows), runner)
        return estimates_of(
            along_path(self.tree, self.effective_alphas, self.alphas, losses)[::-1], table.class_weights.sum()
        )

    def cross_validated(
        self, table: Table, folds: Array, regrow: Callable[[Table, Runner], Tree], runner: Runner
    ) -> PathErrors:
        """Estimate each subtree's error, by the path of a tree that is grown anew for each fold."""
        probes = np.append(between(self.alphas), np.finfo(float).max / 2)
        runner.expect(table.values.size * (folds.max() + 1))

        def grow_on(rows: Array, part: Runner) -> tuple[Tree, Array, Array]:
            tree = regrow(table.take(rows), part)
            return tree, path_of(tree, part).effective_alphas, probes

        return estimates_of(cross_validated_sums(table, folds, grow_on, [None], runner)[0], table.class_weights.sum())


def between(alphas: Array) -> Array:
    """The geometric mean of each two neighbouring alphas, which stands for the tree that is best between them."""
    return np.sqrt(alphas[:-1] * alphas[1:])


def cross_validated_sums(
    table: Table, folds: Array, grow_on: FoldGrower, variants: Sequence[BayesDecision | None], runner: Runner
) -> Array:
    """Add up the held-out losses and their squares along each fold's path, from the smallest tree to the largest.

    The result has those sums for each of the variants of the priors and costs, where ``None`` is the tree's own.
    """

    def score_fold(fold: int) -> list[Array]:
        part, held = runner.part(), np.flatnonzero(folds == fold)
        tree, effective_alphas, probes = grow_on(np.flatnonzero(folds != fold), part)
        return [along_path(tree, effective_alphas, probes, losses_on(tree, table, held, part, one)) for one in variants]

    return np.sum(runner.map(score_fold, range(folds.max() + 1), "Cross-validating"), axis=0)[:, ::-1]


def path_of(tree: Tree, runner: Runner) -> PruningPath:
    """Find a tree's pruning path."""
    losses, links = training_losses(tree), np.zeros(len(tree), LINK)
    below = tree.summed_over_subtrees(np.where(tree.is_leaf, losses.as_leaf, losses.as_test))
    links["saving"], links["n_leaves"] = losses.as_leaf - below, tree.leaves_below
    links["effective_alpha"] = np.where(tree.is_leaf, 0.0, np.inf)
    runner.call(cut_weakest_links, tree.nodes, tree.parents, links, TOLERANCE * losses.as_leaf[0])
    effective_alphas = never_above_parents(tree, links["effective_alpha"] / tree.nodes["weight"][0])
    return PruningPath(
        tree, effective_alphas, np.unique(np.append(effective_alphas[np.isfinite(effective_alphas)], 0.0))
    )


def never_above_parents(tree: Tree, effective_alphas: Array) -> Array:
    """Lower each effective alpha to its parent's, in place, since a test goes when its parent does."""
    for level in tree.levels[1:]:
        effective_alphas[level] = np.minimum(effective_alphas[level], effective_alphas[tree.parents[level]])
    return effective_alphas


def along_path(tree: Tree, effective_alphas: Array, alphas: Array, figures: NodeLosses) -> Array:
    """For each of the rising alphas, add up the figures over the tree that is pruned at that alpha."""
    leaf_from = np.where(tree.is_leaf, 0, (alphas * (1 + TOLERANCE)).searchsorted(effective_alphas))
    gone_from = np.append(len(alphas), leaf_from[tree.parents[1:]])
    changes = np.zeros((len(alphas) + 1, figures.as_leaf.shape[1]))
    changes[0] = figures.as_test.sum(axis=0)
    np.add.at(changes, leaf_from, figures.as_leaf - figures.as_test)
    np.subtract.at(changes, gone_from, figures.as_leaf)
    return changes.cumsum(axis=0)[:-1]


@kernel
def cut_weakest_links(nodes: Array, parents: Array, links: Array, tolerance: float) -> None:
    """Cut the weakest test again and again, and note the alpha at which each goes.

    ``own`` is a test's saving for each extra leaf, and ``weakest`` the least of those in its subtree.
    """
    for index in range(len(nodes) - 1, -1, -1):
        _refresh(nodes, links, index)
    alpha = 0.0
    while links[0]["weakest"] < math.inf:
        index = 0
        while links[index]["own"] > links[index]["weakest"]:
            index = nodes[index]["first_child"]
            while links[index]["weakest"] > links[0]["weakest"]:
                index += 1
        link = links[index]
        if link["own"] > alpha + tolerance:
            alpha = link["own"]
        saving, n_extra = link["saving"], link["n_leaves"] - 1
        link["effective_alpha"], link["weakest"] = alpha, math.inf
        while index:
            index = parents[index]
            links[index]["saving"] -= saving
            links[index]["n_leaves"] -= n_extra
            _refresh(nodes, links, index)


@kernel
def _refresh(nodes: Array, links: Array, index: int) -> None:
    node, link = nodes[index], links[index]
    may_go = node["n_branches"] > 0 and not node["is_forced"]
    link["own"] = link["weakest"] = link["saving"] / max(link["n_leaves"] - 1, 1.0) if may_go else math.inf
    for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
        link["weakest"] = min(link["weakest"], links[child]["weakest"])
