"""What each node of a tree loses, on its training rows or on others."""

from typing import NamedTuple

import numpy as np

from treewright.data.blocks import blocks
from treewright.data.table import Table
from treewright.model.decision import BayesDecision
from treewright.model.objectives import Objective
from treewright.model.routing import Routes, Visits, descended, new_visits, share_out
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel, signed, unsigned


class NodeLosses(NamedTuple):
    """What each node loses if it is a leaf, and what it loses while it is a test, on the rows that stay there."""

    as_leaf: Array
    as_test: Array


def training_losses(tree: Tree) -> NodeLosses:
    """Each node's losses on the training rows, from the figures that the tree holds."""
    if tree.schema.target.is_numeric:
        by_parent = tree.losses_by(tree.answers[tree.parents])
    else:
        by_parent = tree.decision.losses(tree.class_weights, tree.answers[tree.parents])
    stayed = tree.losses - tree.summed_over_children(by_parent)
    return NodeLosses(tree.losses, np.where(~tree.is_leaf & (stayed > 1e-12 * tree.losses), stayed, 0.0))


def total_loss(tree: Tree, losses: NodeLosses) -> float:
    """Add up the nodes' losses over a tree as it stands."""
    return float(np.where(tree.is_leaf, losses.as_leaf, losses.as_test).sum())


class _Scoring(NamedTuple):
    """What a row loses by each node's answer. ``costs`` is empty if any error costs 1."""

    objective: Objective
    answers: Array
    class_factors: Array
    costs: Array


class _RoutedRows(NamedTuple):
    """Rows that have gone down as far as they can without being shared, in preorder of the nodes where they end.

    Those that pass a node therefore lie together, in its range. ``targets`` is empty for classes.
    """

    rows: Array
    ends: Array
    labels: Array
    targets: Array
    weights: Array
    range_starts: Array
    range_stops: Array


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
    )
    losses = NodeLosses(np.zeros((len(tree), 2)), np.zeros((len(tree), 2)))
    routes, visits = tree.routes(table.cells), new_visits(len(tree))
    for block in blocks(len(rows)):
        some = rows[block].astype(np.intp)
        ends = descended(routes, some, runner)
        order = tree.numbers[ends].argsort()
        some, ends = some[order], ends[order]
        starts, stops = tree.numbers[ends].searchsorted([tree.numbers, tree.numbers + tree.nodes_below])
        targets = np.empty(0) if table.targets is None else table.targets[some]
        routed = _RoutedRows(some, ends, table.labels[some], targets, table.weights_of(some), starts, stops)
        runner.call(add_losses, scoring, routes, routed, losses, visits)
    return losses


def validation_losses(tree: Tree, table: Table, runner: Runner) -> NodeLosses:
    """Each node's summed losses on all of a table's rows."""
    return NodeLosses(*(sums[:, 0] for sums in losses_on(tree, table, np.arange(table.n_rows), runner)))


@kernel
def add_losses(scoring: _Scoring, routes: Routes, routed: _RoutedRows, losses: NodeLosses, visits: Visits) -> None:
    """Add each row's loss to every node that it reaches: on its way to its end, and in shares beyond."""
    for index in range(len(routes.nodes)):
        answer, summed, squared = scoring.answers[index], 0.0, 0.0
        for position in range(routed.range_starts[index], routed.range_stops[index]):
            loss, weight = _loss_of(scoring, routed, unsigned(position), answer), routed.weights[unsigned(position)]
            summed += weight * loss
            squared += weight * loss * loss
        _add(losses.as_leaf, index, summed, squared)
    for position in range(len(routed.rows)):
        for visit in range(share_out(routes, routed.rows[position], routed.ends[position], visits)):
            index, weight = visits.reached[visit], routed.weights[position] * visits.shares[visit]
            loss = _loss_of(scoring, routed, unsigned(position), scoring.answers[index])
            if visit:
                _add(losses.as_leaf, index, weight * loss, weight * loss * loss)
            if visits.is_end[visit]:
                _add(losses.as_test, index, weight * loss, weight * loss * loss)


@kernel
def _loss_of(scoring: _Scoring, routed: _RoutedRows, position: int, answer: float) -> float:
    if len(routed.targets):
        return scoring.objective.loss_of(routed.targets[position], answer)
    label = unsigned(routed.labels[position])
    cost = scoring.costs[label, int(answer)] if len(scoring.costs) else 1.0 * (signed(label) != int(answer))
    return scoring.class_factors[label] * cost


@kernel
def _add(sums: Array, index: int, summed: float, squared: float) -> None:
    sums[index, 0] += summed
    sums[index, 1] += squared
