"""What each node of a tree loses, on its training rows or on others."""

from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.model.decision import BayesDecision
from treewright.model.objectives import Objective
from treewright.model.routing import Routes, Visits, new_visits, share_out
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel


class NodeLosses(NamedTuple):
    """What each node loses if it is a leaf, and what it loses while it is a test, on the rows that stay there."""

    as_leaf: Array
    as_test: Array


def training_losses(tree: Tree) -> NodeLosses:
    """Each node's losses on the training rows, from the figures that the tree holds."""
    if tree.schema.target.is_numeric:
        by_parent = tree.losses + tree.weights * tree.objective.loss_of(tree.answers, tree.answers[tree.parents])
    else:
        by_parent = tree.decision.losses(tree.class_weights, tree.answers[tree.parents])
    stayed = tree.losses - tree.summed_over_children(by_parent)
    return NodeLosses(tree.losses, np.where(~tree.is_leaf & (stayed > 1e-12 * tree.losses), stayed, 0.0))


def total_loss(tree: Tree, losses: NodeLosses) -> float:
    """Add up the nodes' losses over a tree as it stands."""
    return float(np.where(tree.is_leaf, losses.as_leaf, losses.as_test).sum())


class _Scoring(NamedTuple):
    """``costs`` is empty if any error costs 1, and ``targets`` unless they are numbers."""

    objective: Objective
    answers: Array
    class_factors: Array
    costs: Array
    labels: Array
    targets: Array


def losses_on(
    tree: Tree, table: Table, rows: Array, runner: Runner, decision: BayesDecision | None = None
) -> NodeLosses:
    """Each node's losses on some rows, in two columns: their weighted sums, and those of their squares.

    A row that is shared out adds its fractions.
    """
    decision = decision or tree.decision
    if table.targets is not None:
        tree.objective.check(table.targets, table.schema.target.name)
    scoring = _Scoring(
        tree.objective,
        tree.answers.astype(np.float64),
        decision.adjusted(np.ones(table.n_classes)),
        np.empty((0, 0)) if decision.costs is None else np.ascontiguousarray(decision.costs),
        table.labels,
        np.empty(0) if table.targets is None else table.targets,
    )
    losses = NodeLosses(np.zeros((len(tree), 2)), np.zeros((len(tree), 2)))
    runner.call(
        add_losses, scoring, tree.routes(table.cells), rows, table.weights_of(rows), losses, new_visits(len(tree))
    )
    return losses


def validation_losses(tree: Tree, table: Table, runner: Runner) -> NodeLosses:
    """Each node's summed losses on all of a table's rows."""
    return NodeLosses(*(sums[:, 0] for sums in losses_on(tree, table, np.arange(table.n_rows), runner)))


@kernel
def add_losses(
    scoring: _Scoring, routes: Routes, rows: Array, weights: Array, losses: NodeLosses, visits: Visits
) -> None:
    """Send each row down the tree, and add its loss to every node that it reaches."""
    for position in range(len(rows)):
        row, label = rows[position], scoring.labels[rows[position]]
        for visit in range(share_out(routes, row, 0, visits)):
            index, weight = visits.reached[visit], weights[position] * visits.shares[visit]
            answer = scoring.answers[index]
            if len(scoring.targets):
                loss = scoring.objective.loss_of(scoring.targets[row], answer)
            else:
                cost = scoring.costs[label, int(answer)] if len(scoring.costs) else 1.0 * (label != answer)
                loss = scoring.class_factors[label] * cost
            losses.as_leaf[index, 0] += weight * loss
            losses.as_leaf[index, 1] += weight * loss * loss
            if visits.is_end[visit]:
                losses.as_test[index, 0] += weight * loss
                losses.as_test[index, 1] += weight * loss * loss
