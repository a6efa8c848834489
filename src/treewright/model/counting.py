"""Counting a table's rows through a tree: which reach a node, and every node's figures afresh."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.data.blocks import blocks, spans
from treewright.data.table import Cells, Table
from treewright.model.coverage import count_coverage
from treewright.model.nodes import NO_BRANCH
from treewright.model.objectives import OBJECTIVES
from treewright.model.routing import ROWS_IN_TASK, Routes, descended, find_branches
from treewright.model.tree import Tree, copied
from treewright.runtime import Array, Runner


def unweighted_counts(tree: Tree, table: Table, runner: Runner) -> Array:
    """How many of the table's rows of each class reach each node."""
    return count_coverage(tree, replace(table, weights=None, targets=None), runner)[..., 1:].sum(axis=1)


def branches_at(tree: Tree, index: int, cells: Cells, rows: Array, runner: Runner) -> Array:
    """Each row's route at one test."""
    return _branches(tree.routes(cells), np.full(len(rows), index), rows, runner)


def rows_at(tree: Tree, index: int, table: Table, runner: Runner) -> tuple[Array, Array]:
    """The rows that reach a node, and each one's share there. Rows are shared out by the tree's own weights."""
    routes, rows, shares = _hard_routes(tree, table), np.arange(table.n_rows), np.ones(table.n_rows)
    for node in tree.node(index).path:
        branches = _branches(routes, np.full(len(rows), node.parent.index), rows, runner)
        shares = shares * np.where(
            branches == NO_BRANCH, node.weight / (node.parent.weight or 1.0), branches == node.branch
        )
        rows, shares = rows[shares > 0], shares[shares > 0]
    return rows, shares


class _RowShares(NamedTuple):
    """Rows, or shares of them, each at a node."""

    rows: Array
    nodes: Array
    shares: Array

    def taken(self, which: Array) -> "_RowShares":
        return _RowShares(*(array[which] for array in self))


class _Totals:
    """Sums over the rows that end at each node, which ``upwards`` turns into sums over those that reach it."""

    def __init__(self, tree: Tree, table: Table) -> None:
        self._tree, self._table = tree, table
        self.weights, self.counts = np.zeros((2, len(tree), table.n_classes))
        self.means, self.n_cases = np.zeros((2, len(tree)))
        # Each node's loss about its mean: by squared error, and by the tree's objective if that is another.
        self.losses = {name: np.zeros(len(tree)) for name in ("squared_error", tree.objective_name)}

    def add(self, parts: _RowShares) -> None:
        table, n_nodes, shape = self._table, len(self._tree), self.weights.shape
        weights = parts.shares if table.weights is None else parts.shares * table.weights[parts.rows]
        if table.targets is not None:
            self._add_targets(parts.nodes, weights, table.targets[parts.rows])
        cells = parts.nodes * shape[1] + table.labels[parts.rows]
        self.weights += np.bincount(cells, weights, self.weights.size).reshape(shape)
        if table.weights is not None:
            self.counts += np.bincount(cells, parts.shares, self.counts.size).reshape(shape)
        self.n_cases += np.bincount(parts.nodes, minlength=n_nodes)

    def upwards(self) -> None:
        for level in reversed(self._tree.levels[1:]):
            parents = self._tree.parents[level]
            if self._table.targets is not None:
                self._add_targets(parents, self.weights[level, 0], self.means[level])
            for sums in (self.weights, self.counts, self.n_cases, *self.losses.values()):
                np.add.at(sums, parents, sums[level].copy())

    def _add_targets(self, nodes: Array, weights: Array, targets: Array) -> None:
        """Pool means and losses as Chan, Golub and LeVeque do, which loses no digits when the mean is far from 0."""
        n_nodes, before = len(self._tree), self.weights[:, 0]
        added, origins = np.bincount(nodes, weights, n_nodes), np.zeros(n_nodes)
        origins[nodes[weights > 0]] = targets[weights > 0]
        means = origins + np.bincount(nodes, weights * (targets - origins[nodes]), n_nodes) / np.where(added, added, 1)
        pooled = self.means + added / np.where(added, before + added, 1) * (means - self.means)
        for name, losses in self.losses.items():
            loss_of = OBJECTIVES[name].loss_of
            losses += before * loss_of(self.means, pooled)
            losses += np.bincount(nodes, weights * loss_of(targets, pooled[nodes]), n_nodes)
        self.means = pooled


def recounted(tree: Tree, table: Table, runner: Runner) -> Tree:
    """The same splits, with every weight, class and mean counted afresh on a table.

    A row that a split shares out goes to each branch in proportion to the weight that the split does place there, as
    in C4.5. A node that no row reaches answers as its parent does.
    """
    runner.expect(2 * table.n_rows)
    routes, totals = _hard_routes(tree, table), _Totals(tree, table)
    stops = runner.empty(table.n_rows, np.intp)

    def send_down(part: slice) -> None:
        stops[part] = descended(routes, np.arange(part.start, part.stop), runner)

    runner.map(send_down, list(spans(table.n_rows, ROWS_IN_TASK)), "Counting rows")
    is_leaf, stopped, at_stops = tree.is_leaf, [], np.zeros(len(tree))
    for block in blocks(table.n_rows):
        parts = _RowShares(np.arange(block.start, block.stop), stops[block], np.ones(block.stop - block.start))
        at_stops += np.bincount(parts.nodes, None if table.weights is None else table.weights[block], len(tree))
        totals.add(parts if (is_done := is_leaf[parts.nodes]).all() else parts.taken(is_done))
        stopped.append(parts.taken(~is_done))
    _share_out(tree, table, _joined(stopped), tree.summed_over_subtrees(at_stops), totals, runner)
    totals.upwards()
    return _with_totals(replace(tree, schema=table.schema), totals, table.weights is not None)


def _share_out(tree: Tree, table: Table, stopped: _RowShares, placed: Array, totals: _Totals, runner: Runner) -> None:
    """Take the rows that stopped at a split further, a depth at a time. ``placed`` is the weight that went on whole."""
    routes, first_child, n_branches = _hard_routes(tree, table), tree.nodes["first_child"], tree.nodes["n_branches"]
    moving = stopped.taken(np.arange(0))
    for level in tree.levels if len(stopped.rows) else ():
        parts = _joined([moving, stopped.taken((stopped.nodes >= level.start) & (stopped.nodes < level.stop))])
        branches = _branches(routes, parts.nodes, parts.rows, runner)
        whole = parts._replace(nodes=first_child[parts.nodes] + branches).taken(branches >= 0)
        known = placed + np.bincount(whole.nodes, whole.shares * table.weights_of(whole.rows), len(tree))
        known_below = tree.summed_over_children(known)
        is_shared = (branches == NO_BRANCH) & (known_below[parts.nodes] > 0)
        totals.add(parts.taken((branches < 0) & ~is_shared))
        counts = n_branches[parts.nodes] * is_shared
        copies = parts.taken(np.repeat(np.arange(len(counts)), counts))
        children = first_child[copies.nodes] + np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        shares = copies.shares * known[children] / known_below[copies.nodes]
        moving = _joined([whole, _RowShares(copies.rows, children, shares).taken(shares > 0)])


def _with_totals(tree: Tree, totals: _Totals, is_weighted: bool) -> Tree:
    nodes, weights = copied(tree.nodes), totals.weights
    nodes["weight"], nodes["n_cases"] = weights.sum(axis=1), totals.n_cases
    nodes["mean"], nodes["squares"] = totals.means, totals.losses["squared_error"]
    nodes["label"] = tree.decision.answers(tree.decision.adjusted(weights))
    for level in tree.levels[1:]:
        empty = level.start + np.flatnonzero(nodes["weight"][level] == 0)
        for name in ("label", "mean"):
            nodes[name][empty] = nodes[name][tree.parents[empty]]
    errors = nodes["weight"] - weights[np.arange(len(tree)), nodes["label"]]
    nodes["estimate"] = tree.summed_over_subtrees(errors * tree.is_leaf)
    losses = None if tree.objective_name == "squared_error" else totals.losses[tree.objective_name].clip(min=0)
    counts = totals.counts if is_weighted else None
    return replace(tree, nodes=nodes, class_weights=weights, unweighted=counts, objective_losses=losses, coverage=None)


def _hard_routes(tree: Tree, table: Table) -> Routes:
    """The routes that training takes, which knows nothing of soft thresholds."""
    return Routes(tree.nodes, tree.groups, tree.surrogates, table.cells)


def _branches(routes: Routes, nodes: Array, rows: Array, runner: Runner) -> Array:
    branches = np.empty(len(rows), np.intp)
    runner.call(find_branches, routes, nodes, rows, branches)
    return branches


def _joined(parts: Sequence[_RowShares]) -> _RowShares:
    return _RowShares(*map(np.concatenate, zip(*parts, strict=True)))
