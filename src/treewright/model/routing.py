"""The kernels that send rows down a tree.

``Routes.route`` is the one step down. Most rows take one branch at every split, and ``descend`` moves those in batches.
A row that stops, because a split shares it out, is finished by ``blend``. With 60 and 40 training rows on the two sides
of ``age <= 45``, a row of unknown age gets 0.6 of the one leaf's probabilities and 0.4 of the other's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.data.table import Cells
from treewright.model.nodes import BETWEEN, LEAF, NO_BRANCH, STAYS, THRESHOLD, branch_of, exceeds, low_share
from treewright.runtime import Array, Runner, kernel, prefetch, signed, unsigned

# Scratch for `descend`, which moves a third as many rows at once.
DESCENT_SCRATCH = 384
ROWS_IN_TASK = 16_384


class Routing(NamedTuple):
    """How a tree shares a row among branches. By default every share counts, and thresholds are hard.

    A node of less than ``least_weight`` counts as unreached: it gets no share, and has its parent's probabilities.
    Children may then weigh a little less than their parent. At a threshold, a share below ``least_share`` of a row
    with a number there goes no further; a row of which nothing is left has the root's probabilities. If it ``softens``,
    a value strictly between a threshold's bounds goes both ways, by ``low_share``.
    """

    least_weight: float = 0.0
    least_share: float = 0.0
    softens: bool = False


C50_ROUTING = Routing(1e-4, 0.01, True)
# After a count on other rows, any node may be unreached.
RECOUNTED_ROUTING = Routing(1e-300)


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
        """The branch that a row takes at a node: by its split, or else a surrogate, or else its ``unknown``.

        If the row takes no one branch, the result is ``NO_BRANCH``, ``STAYS`` or ``BETWEEN``.
        """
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


def descended(routes: Routes, rows: Array, runner: Runner, start: int = 0) -> Array:
    """The node at which each row stops when it ``descend``s from the root, or from the node at ``start``."""
    ends = np.full(len(rows), start, np.intp)
    runner.call(descend, routes, rows, ends, np.empty(DESCENT_SCRATCH, np.intp))
    return ends


class Visits(NamedTuple):
    """The nodes that one row reaches, its share in each, and whether it ends there."""

    reached: Array
    shares: Array
    is_end: Array


def new_visits(n_nodes: int) -> Visits:
    """Scratch for ``share_out`` in a tree of so many nodes."""
    return Visits(np.empty(n_nodes, np.intp), np.empty(n_nodes), np.empty(n_nodes, bool))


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
            # In a recounted tree, no branch may have any weight to share by.
            visits.is_end[visit] = True
            for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
                if nodes[child]["weight"] > routes.least_weight:
                    reached[count] = child
                    shares[count] = shares[visit] * nodes[child]["weight"] / node["weight"]
                    count += 1
                    visits.is_end[visit] = False
        visit += 1
    return count


@kernel
def _has_number_to_cut(routes: Routes, node: Any, row: int) -> bool:
    return node["kind"] == THRESHOLD and routes.cells.at(row, signed(node["column"])) > -math.inf


@kernel
def main_end(visits: Visits, count: int) -> int:
    """The node at which the largest share of a row ends, or the root if no share is left."""
    main, largest_share = 0, 0.0
    for visit in range(count):
        if visits.is_end[visit] and exceeds(visits.shares[visit], largest_share):
            main, largest_share = visits.reached[visit], visits.shares[visit]
    return main


@kernel
def blend(routes: Routes, outputs: Array, rows: Array, ends: Array, votes: Array, visits: Visits) -> None:
    """Finish rows that stopped at a test: add up the outputs where they end, and note the end of largest share."""
    for position in range(len(rows)):
        count = share_out(routes, rows[position], signed(ends[position]), visits)
        ends[position] = main_end(visits, count)
        for visit in range(count):
            if visits.is_end[visit]:
                index, share = visits.reached[visit], visits.shares[visit]
                for label in range(votes.shape[1]):
                    votes[position, label] += share * outputs[index, label]


@kernel
def find_branches(routes: Routes, nodes: Array, rows: Array, branches: Array) -> None:
    """Find each row's route at the node that it has reached. At a leaf it stays."""
    for position in range(len(rows)):
        node = routes.nodes[nodes[position]]
        branches[position] = STAYS if node["kind"] == LEAF else routes.route(node, rows[position])
