"""Sending rows down a tree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treewright.data.table import Cells, Table
from treewright.kernels import Array, Runner, kernel, signed, unsigned
from treewright.model.nodes import LEAF, NO_BRANCH, branch_of, exceeds
from treewright.model.tree import Tree, first_best

ROWS_IN_STEP = 256
ROWS_IN_TASK = 32_768


class Routes(NamedTuple):
    """A tree and the rows to send down it."""

    nodes: Array
    groups: Array
    cells: Cells


@kernel
def descend(routes: Routes, rows: Array, ends: Array, moving: Array) -> None:
    """Move each row on from ``ends[i]`` until it meets a leaf, or a test at which its value is unknown.

    A batch of rows moves a step at a time, so that the processor overlaps their waits for memory.
    """
    nodes = routes.nodes
    for start in range(0, len(rows), len(moving)):
        n_moving = 0
        for position in range(start, min(start + len(moving), len(rows))):
            moving[n_moving] = position
            n_moving += int(nodes[ends[position]]["kind"] != LEAF)
        while n_moving:
            still_moving = 0
            for slot in range(n_moving):
                position = unsigned(moving[unsigned(slot)])
                node = nodes[unsigned(ends[position])]
                branch = branch_of(node, routes.groups, routes.cells.at(rows[position], node["column"]))
                if branch != NO_BRANCH:
                    child = node["first_child"] + branch
                    ends[position] = child
                    moving[unsigned(still_moving)] = position
                    still_moving += int(nodes[unsigned(child)]["kind"] != LEAF)
            n_moving = still_moving


@kernel
def share_out(routes: Routes, row: int, start: int, reached: Array, shares: Array) -> int:
    """List the nodes that a row reaches from ``start``, with its share in each; return how many.

    Where its value is unknown, a row follows every branch in proportion to the training weight there.
    """
    nodes = routes.nodes
    reached[0] = start
    shares[0] = 1.0
    count = 1
    visited = 0
    while visited < count:
        node = nodes[reached[visited]]
        share = shares[visited]
        visited += 1
        if node["kind"] == LEAF:
            continue
        branch = branch_of(node, routes.groups, routes.cells.at(row, node["column"]))
        if branch != NO_BRANCH:
            reached[count] = node["first_child"] + branch
            shares[count] = share
            count += 1
            continue
        for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
            if nodes[child]["weight"] > 0:
                reached[count] = child
                shares[count] = share * nodes[child]["weight"] / node["weight"]
                count += 1
    return count


@kernel
def blend(
    routes: Routes, probabilities: Array, rows: Array, ends: Array, votes: Array, reached: Array, shares: Array
) -> None:
    """Finish rows that stopped at an unknown: add up their leaves' votes, and end each at its main leaf."""
    for position in range(len(rows)):
        largest_share = 0.0
        for visit in range(share_out(routes, rows[position], signed(ends[position]), reached, shares)):
            index = reached[visit]
            if routes.nodes[index]["kind"] == LEAF:
                for label in range(votes.shape[1]):
                    votes[position, label] += shares[visit] * probabilities[index, label]
                if exceeds(shares[visit], largest_share):
                    largest_share = shares[visit]
                    ends[position] = index


@kernel
def count_visits(routes: Routes, labels: Array, counts: Array, reached: Array, shares: Array) -> None:
    for row in range(len(labels)):
        for visit in range(share_out(routes, row, 0, reached, shares)):
            counts[reached[visit], labels[row]] += shares[visit]


@dataclass(frozen=True)
class Outcome:
    """Where rows ended. Those at the positions ``blended`` reached several leaves, and have their own ``votes``."""

    tree: Tree
    leaves: Array
    blended: Array
    votes: Array

    def labels(self) -> Array:
        labels = self.tree.answers.take(self.leaves)
        labels[self.blended] = first_best(self.votes)
        return labels

    def probabilities(self, classes: Array) -> Array:
        """A column for each of the given classes."""
        probabilities = self.tree.probabilities[:, classes].take(self.leaves, axis=0)
        probabilities[self.blended] = (self.votes / self.votes.sum(axis=1, keepdims=True))[:, classes]
        return probabilities


def send_down(tree: Tree, cells: Cells, rows: Array, runner: Runner, start: int = 0) -> Outcome:
    routes = Routes(tree.nodes, tree.groups, cells)
    leaves = np.full(len(rows), start, np.intp)

    def send_part(first: int) -> tuple[Array, Array]:
        part, ends = rows[first : first + ROWS_IN_TASK], leaves[first : first + ROWS_IN_TASK]
        runner.call(descend, routes, part, ends, np.empty(ROWS_IN_STEP, np.intp))
        stopped = np.flatnonzero(tree.nodes["kind"][ends] != LEAF)
        votes = np.zeros((len(stopped), tree.class_weights.shape[1]))
        if len(stopped):
            main_leaves = ends[stopped]
            runner.call(blend, routes, tree.probabilities, part[stopped], main_leaves, votes, *_room_for_visits(tree))
            ends[stopped] = main_leaves
        return first + stopped, votes

    blended, votes = zip(*runner.map(send_part, range(0, max(len(rows), 1), ROWS_IN_TASK), "Predicting"), strict=True)
    return Outcome(tree, leaves, np.concatenate(blended), np.concatenate(votes))


def unweighted_counts(tree: Tree, table: Table, runner: Runner) -> Array:
    """How many of the table's rows of each class reach each node."""
    counts = np.zeros_like(tree.class_weights)
    routes = Routes(tree.nodes, tree.groups, table.cells)
    runner.call(count_visits, routes, table.labels, counts, *_room_for_visits(tree))
    return counts


def _room_for_visits(tree: Tree) -> tuple[Array, Array]:
    return np.empty(len(tree), np.intp), np.empty(len(tree))


@kernel
def find_branches(routes: Routes, index: int, rows: Array, branches: Array) -> None:
    node = routes.nodes[index]
    for position in range(len(rows)):
        branches[position] = branch_of(node, routes.groups, routes.cells.at(rows[position], node["column"]))


def rows_by_branch(tree: Tree, index: int, cells: Cells, rows: Array, runner: Runner) -> list[Array]:
    """The rows that each branch of one test gets. Those whose value is unknown there are left out."""
    branches = np.empty(len(rows), np.intp)
    runner.call(find_branches, Routes(tree.nodes, tree.groups, cells), index, rows, branches)
    ends = np.cumsum(np.bincount(branches + 1, minlength=len(tree.children(index)) + 1))
    return np.split(rows[np.argsort(branches, kind="stable")], ends[:-1])[1:]
