"""Sending rows down a tree."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from treewright.data.table import Cells, Table
from treewright.model.nodes import BETWEEN, LEAF, NO_BRANCH, STAYS, THRESHOLD, branch_of, exceeds, low_share
from treewright.model.stakes import looked_up, shares_of
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel, prefetch, signed, unsigned

# Scratch for `descend`, which moves a third as many rows at once.
DESCENT_ROOM = 384
ROWS_IN_TASK = 32_768
# Not the number of threads, which would change the rounding of sums.
PARTS_TO_COUNT_IN = 8


class Routes(NamedTuple):
    """A tree and the rows to send down it."""

    nodes: Array
    groups: Array
    surrogates: Array
    cells: Cells
    least_weight: float = 0.0
    least_share: float = 0.0
    is_soft: bool = False

    @kernel
    def route(self, node: Any, row: int) -> int:
        """A row's branch at a test: by the test, a surrogate or the node's route. Or a negative stand-in."""
        value = self.cells.at(row, signed(node["column"]))
        if self.is_soft and node["lower"] < value < node["upper"]:
            return BETWEEN
        branch = branch_of(node, self.groups, value)
        if branch != NO_BRANCH:
            return branch
        for index in range(node["surrogates"], node["surrogates"] + node["n_surrogates"]):
            surrogate = self.surrogates[index]
            branch = branch_of(surrogate, self.groups, self.cells.at(row, signed(surrogate["column"])))
            if branch != NO_BRANCH:
                return branch
        return signed(node["unknown"])


def routes_of(tree: Tree, cells: Cells) -> Routes:
    return Routes(tree.nodes, tree.groups, tree.surrogates, cells, *tree.routing[:2], tree.is_soft)


@kernel
def descend(routes: Routes, rows: Array, ends: Array, moving: Array) -> None:
    """Move each row on from ``ends[i]`` until it meets a leaf, or a test at which it takes no one branch.

    A batch of rows moves a step at a time, so that the processor overlaps their waits for memory.
    """
    nodes, middle = routes.nodes, len(moving) // 3
    moving, by_kind = moving[:middle], moving[middle:]
    for start in range(0, len(rows), len(moving)):
        n_moving = min(len(moving), len(rows) - start)
        for slot in range(n_moving):
            moving[slot] = start + slot
        while n_moving:
            # Rows at thresholds come first, so that the processor can guess the kind of each test.
            first = last = middle
            for slot in range(n_moving):
                position = unsigned(moving[slot])
                node = nodes[unsigned(ends[position])]
                by_kind[unsigned(first - 1)] = by_kind[unsigned(last)] = position
                first -= int(node["kind"] == THRESHOLD)
                last += int(node["kind"] != THRESHOLD) & int(node["kind"] != LEAF)
                routes.cells.expect(rows[position], signed(node["column"]))
            n_moving = 0
            for slot in range(first, last):
                position = unsigned(by_kind[unsigned(slot)])
                node = nodes[unsigned(ends[position])]
                branch = routes.route(node, rows[position])
                if branch >= 0:
                    ends[position] = node["first_child"] + branch
                    prefetch(nodes, node["first_child"] + branch)
                    moving[unsigned(n_moving)] = position
                    n_moving += 1


class Visits(NamedTuple):
    """The nodes that one row reaches, its share in each, and whether it ends there."""

    reached: Array
    shares: Array
    is_end: Array


def visits_room(tree: Tree) -> Visits:
    return Visits(np.empty(len(tree), np.intp), np.empty(len(tree)), np.empty(len(tree), bool))


@kernel
def share_out(routes: Routes, row: int, start: int, visits: Visits) -> int:
    """List a row's visits from ``start``; return how many. It is shared in proportion to the training weights."""
    nodes, reached, shares = routes.nodes, visits.reached, visits.shares
    reached[0] = start
    shares[0] = 1.0
    count = 1
    visit = 0
    while visit < count:
        node = nodes[reached[visit]]
        branch = STAYS if node["kind"] == LEAF else routes.route(node, row)
        visits.is_end[visit] = branch == STAYS
        if branch >= 0:
            reached[count] = node["first_child"] + branch
            shares[count] = shares[visit]
            count += int(shares[visit] >= routes.least_share or not _has_number_to_cut(routes, node, row))
        elif branch == BETWEEN:
            low = low_share(node, routes.cells.at(row, signed(node["column"])))
            for side in range(2):
                reached[count] = node["first_child"] + side
                shares[count] = shares[visit] * (1 - low if side else low)
                count += int(shares[count] >= routes.least_share)
        elif branch == NO_BRANCH:
            for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
                if nodes[child]["weight"] > routes.least_weight:
                    reached[count] = child
                    shares[count] = shares[visit] * nodes[child]["weight"] / node["weight"]
                    count += 1
        visit += 1
    return count


@kernel
def _has_number_to_cut(routes: Routes, node: Any, row: int) -> bool:
    return node["kind"] == THRESHOLD and routes.cells.at(row, signed(node["column"])) > -math.inf


@kernel
def blend(routes: Routes, outputs: Array, rows: Array, ends: Array, votes: Array, visits: Visits) -> None:
    """Finish rows that stopped at a test: add up the outputs where they end, and note the end of largest share."""
    for position in range(len(rows)):
        largest_share = 0.0
        for visit in range(share_out(routes, rows[position], signed(ends[position]), visits)):
            if visits.is_end[visit]:
                index, share = visits.reached[visit], visits.shares[visit]
                for label in range(votes.shape[1]):
                    votes[position, label] += share * outputs[index, label]
                if exceeds(share, largest_share):
                    largest_share = share
                    ends[position] = index


@kernel
def count_visits(routes: Routes, labels: Array, first_row: int, counts: Array, visits: Visits) -> None:
    for row in range(len(labels)):
        for visit in range(share_out(routes, first_row + row, 0, visits)):
            counts[visits.reached[visit], labels[row]] += visits.shares[visit]


@dataclass(frozen=True)
class Outcome:
    """Where rows ended. Those at the positions ``blended`` reached no one leaf, and have their own ``votes``."""

    tree: Tree
    leaves: Array
    blended: Array
    votes: Array

    def answers(self) -> Array:
        answers = self.tree.answers.take(self.leaves)
        is_numeric = self.tree.schema.target.is_numeric
        answers[self.blended] = self.votes[:, 0] if is_numeric else self.tree.stakes.answers(self.votes)
        return answers

    def probabilities(self, classes: Array) -> Array:
        probabilities = looked_up(self.tree.probabilities, self.leaves, classes)
        probabilities[self.blended] = shares_of(self.votes, self.tree.probabilities[0])[:, classes]
        return probabilities

    def confidences(self) -> Array:
        """What each answer counts for in C5.0's boosting."""
        confidences = self.tree.confidences.take(self.leaves)
        confidences[self.blended] = self.tree.stakes.confidences(self.votes)
        return confidences

    def numbers(self) -> Array:
        return self.tree.numbers.take(self.leaves)


def send_down(tree: Tree, cells: Cells, rows: Array, runner: Runner, start: int = 0) -> Outcome:
    routes = routes_of(tree, cells)
    leaves = np.full(len(rows), start, np.intp)

    def send_part(first: int) -> tuple[Array, Array]:
        part, ends = rows[first : first + ROWS_IN_TASK], leaves[first : first + ROWS_IN_TASK]
        runner.call(descend, routes, part, ends, np.empty(DESCENT_ROOM, np.intp))
        stopped = np.flatnonzero(tree.nodes["kind"][ends] != LEAF)
        votes = np.zeros((len(stopped), tree.class_weights.shape[1]))
        if len(stopped):
            main_leaves = ends[stopped]
            runner.call(blend, routes, tree.outputs, part[stopped], main_leaves, votes, visits_room(tree))
            ends[stopped] = main_leaves
        return first + stopped, votes

    blended, votes = zip(*runner.map(send_part, range(0, max(len(rows), 1), ROWS_IN_TASK), "Predicting"), strict=True)
    return Outcome(tree, leaves, np.concatenate(blended), np.concatenate(votes))


def unweighted_counts(tree: Tree, table: Table, runner: Runner, n_classes: int | None = None) -> Array:
    """How many of the table's rows of each class reach each node."""
    routes, step = routes_of(tree, table.cells), max(-(-table.n_rows // PARTS_TO_COUNT_IN), ROWS_IN_TASK)

    def count_part(first: int) -> Array:
        counts = np.zeros((len(tree), n_classes or tree.class_weights.shape[1]))
        runner.call(count_visits, routes, table.labels[first : first + step], first, counts, visits_room(tree))
        return counts

    return reduce(np.add, runner.map(count_part, range(0, max(table.n_rows, 1), step), "Counting rows"))


@kernel
def find_branches(routes: Routes, nodes: Array, rows: Array, branches: Array) -> None:
    """Find each row's route at the node that it has reached. At a leaf it stays."""
    for position in range(len(rows)):
        node = routes.nodes[nodes[position]]
        branches[position] = STAYS if node["kind"] == LEAF else routes.route(node, rows[position])


def branches_at(tree: Tree, index: int, cells: Cells, rows: Array, runner: Runner) -> Array:
    """Each row's route at one test."""
    branches = np.empty(len(rows), np.intp)
    runner.call(find_branches, routes_of(tree, cells), np.full(len(rows), index), rows, branches)
    return branches


def rows_by_branch(tree: Tree, index: int, cells: Cells, rows: Array, runner: Runner) -> list[Array]:
    """The rows that each branch of one test gets. Those that take no one branch are left out."""
    branches = branches_at(tree, index, cells, rows, runner).clip(min=NO_BRANCH)
    ends = np.cumsum(np.bincount(branches + 1, minlength=len(tree.children(index)) + 1))
    return np.split(rows[np.argsort(branches, kind="stable")], ends[:-1])[1:]
