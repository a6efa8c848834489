"""Partitioning: rearranging a node's cases so that each branch has a range of its own. Growing and pruning both do it.

A case is a row with its class and its weight at the node. All lie in one array, of which a node has a range. Once
each case has its branch, a stable sort puts them branch by branch, with the unknowns last:

    rows      0 1 2 3 4           rows      1 4 | 0 3 | 2
    branches  1 0 ? 1 0    ->     starts    0     2     4

Each presorted list is partitioned in the same way, so it stays sorted within each branch. A child that gets a share of
the unknowns is put together further up the array only when its turn comes, so memory follows one path of the tree.
"""

from typing import Any, NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.engine.ranking.presorted import Packing, copy_entries
from treewright.model.nodes import exceeds, total
from treewright.runtime import Array, Empty, kernel, signed, transient, unsigned

CASE = np.dtype([("row", "u4"), ("label", "u4"), ("weight", "f8")], align=True)

# A work item is a node that waits on a stack, with the range of its cases.
WORK_ITEM_FIELDS = [
    ("node", "i8"),
    ("start", "i8"),
    ("stop", "i8"),
    ("shared_start", "i8"),  # The parent's unknowns, of which this node gets `share`.
    ("shared_stop", "i8"),
    ("share", "f8"),
    ("top", "i8"),  # Where the unused part of the array begins.
]

# Why a kernel that works through a stack of work items returned.
FINISHED = 0
PAUSED = 1
BUFFER_FULL = 2

# Work between pauses, in cases times columns: about a twentieth of a second, so that Ctrl-C is prompt.
WORK_BETWEEN_PAUSES = 10_000_000

# `weigh_branches` keeps this many sums for each branch, if the branches are few.
LANES = 4
MOST_BRANCHES_IN_LANES = 4
# How many cases ahead a loop asks for a row that it will need.
LOOK_AHEAD = 16


class Branches(NamedTuple):
    """One node's branches: which each case takes, and their sums. The unknowns count as one more, the last."""

    of_case: Array
    starts: Array
    cursors: Array
    weights: Array
    class_weights: Array
    moments: Array  # For a numeric target: each branch's mean, and its squares about that.
    spare_cases: Array


def new_branches(n_cases: int, most_branches: int, n_classes: int, empty: Empty) -> Branches:
    """Make one thread's ``Branches``, for nodes of up to so many cases and branches."""
    return Branches(
        empty(n_cases, np.uint32),
        np.empty(most_branches + 2, np.int64),
        np.empty(most_branches + 2, np.int64),
        np.empty(most_branches + 1),
        np.empty((max(most_branches + 1, LANES * MOST_BRANCHES_IN_LANES), n_classes)),
        np.empty((most_branches + 1, 3)),
        empty(n_cases, CASE),
    )


def cases_of(table: Table, rows: Array, weights: Array | None, length: int, empty: Empty = transient) -> Array:
    """Make an array of ``length`` cases that starts with these rows of a table."""
    cases = empty(length, CASE)
    filled = cases[: len(rows)]
    filled["row"] = rows
    filled["label"] = table.labels if len(rows) == table.n_rows else table.labels[rows]
    filled["weight"] = 1.0 if weights is None else weights
    return cases


def enlarged(array: Array, used: int, needed: int, axis: int = 0, empty: Empty = transient) -> Array:
    """Return ``array`` if it is long enough along an axis, or else a longer one with the same ``used`` items."""
    if needed <= array.shape[axis]:
        return array
    shape = list(array.shape)
    shape[axis] = max(needed * 3 // 2, array.shape[axis] * 2)
    larger = empty(tuple(shape), array.dtype)
    as_bytes = np.dtype((np.void, array.itemsize))
    larger.view(as_bytes).swapaxes(0, axis)[:used] = array.view(as_bytes).swapaxes(0, axis)[:used]
    return larger


@kernel
def size_of(item: Any) -> Any:
    """The number of a work item's cases, its share of the unknowns included. It takes an array of work items too."""
    return item["stop"] - item["start"] + item["shared_stop"] - item["shared_start"]


@kernel
def row_ahead(cases: Array, position: int) -> int:
    """The row of a case some way ahead of this position, for prefetching."""
    return signed(cases[unsigned(min(position + LOOK_AHEAD, len(cases) - 1))]["row"])


@kernel
def assemble_cases(item: Any, source: Array, destination: Array) -> None:
    """Copy a work item's own cases, then its share of the unknowns."""
    own, shared = source[item["start"] : item["stop"]], source[item["shared_start"] : item["shared_stop"]]
    for position in range(len(own)):
        destination[position] = own[position]
    for position in range(len(shared)):
        destination[unsigned(len(own) + position)] = shared[position]
        destination[unsigned(len(own) + position)]["weight"] *= item["share"]


@kernel
def weigh_branches(branches: Branches, cases: Array, n_branches: int) -> float:
    """Count and weigh the cases of each branch, given ``branches.of_case``; return the known weight."""
    class_weights, starts = branches.class_weights, branches.starts
    # Adding to one sum again and again makes each case wait for the last, so many cases take turns among several.
    has_lanes = n_branches < MOST_BRANCHES_IN_LANES and len(cases) > 32 * class_weights.shape[1]
    n_rows, turns = (LANES * MOST_BRANCHES_IN_LANES, LANES - 1) if has_lanes else (n_branches + 1, 0)
    for branch in range(n_branches + 1):
        starts[branch + 1] = 0
    for row in range(n_rows):
        for label in range(class_weights.shape[1]):
            class_weights[row, label] = 0.0
    for position in range(len(cases)):
        branch = signed(branches.of_case[position])
        starts[unsigned(branch + 1)] += 1
        row = unsigned((position & turns) * MOST_BRANCHES_IN_LANES + branch)
        class_weights[row, cases[position]["label"]] += cases[position]["weight"]
    for row in range(MOST_BRANCHES_IN_LANES, n_rows if has_lanes else 0):
        for label in range(class_weights.shape[1]):
            class_weights[row % MOST_BRANCHES_IN_LANES, label] += class_weights[row, label]
    starts[0] = 0
    known = 0.0
    for branch in range(n_branches):
        starts[branch + 1] += starts[branch]
        branches.weights[branch] = total(class_weights[branch])
        known += branches.weights[branch]
    starts[n_branches + 1] = len(cases)
    return known


@kernel
def share_unknowns(branches: Branches, n_branches: int, known: float) -> None:
    """Add to each weighed branch's ``class_weights``, but not to its weight, its share of the unknowns."""
    class_weights = branches.class_weights
    if 0 < branches.starts[n_branches] < branches.starts[n_branches + 1]:
        for branch in range(n_branches):
            share = branches.weights[branch] / known
            for label in range(class_weights.shape[1]):
                class_weights[branch, label] += share * class_weights[n_branches, label]


@kernel
def measure_branches(branches: Branches, cases: Array, n_branches: int, targets: Array) -> None:
    """Find each weighed branch's moments. Measured from one of its own values, a constant comes out exact."""
    moments = branches.moments
    for branch in range(n_branches + 1):
        moments[branch, 0], moments[branch, 1], moments[branch, 2] = 0.0, 0.0, np.nan
    for position in range(len(cases)):
        branch, target = branches.of_case[position], targets[cases[position]["row"]]
        if moments[branch, 2] != moments[branch, 2]:
            moments[branch, 2] = target
        deviation = target - moments[branch, 2]
        moments[branch, 0] += cases[position]["weight"] * deviation
        moments[branch, 1] += cases[position]["weight"] * deviation * deviation
    for branch in range(n_branches):
        if branches.weights[branch] > 0:
            shift = moments[branch, 0] / branches.weights[branch]
            moments[branch, 1] = max(moments[branch, 1] - shift * moments[branch, 0], 0.0)
            moments[branch, 0] = moments[branch, 2] + shift


@kernel
def partition_cases(branches: Branches, cases: Array, n_branches: int) -> None:
    """Sort weighed cases by branch, keeping their order within each."""
    spare, cursors = branches.spare_cases, branches.cursors
    if branches.starts[2] == len(cases):
        low, high = 0, branches.starts[1]
        for position in range(len(cases)):
            is_high = signed(branches.of_case[position])
            spare[unsigned(high if is_high else low)] = cases[position]
            high += is_high
            low += 1 - is_high
    else:
        for branch in range(n_branches + 1):
            cursors[branch] = branches.starts[branch]
        for position in range(len(cases)):
            branch = branches.of_case[position]
            spare[unsigned(cursors[branch])] = cases[position]
            cursors[branch] += 1
    for position in range(len(cases)):
        cases[position] = spare[position]


@kernel
def describe_child(item: Any, branches: Branches, branch: int, n_branches: int, start: int, known: float) -> None:
    """Point a work item at one branch of the cases that were partitioned from ``start``."""
    item["start"] = start + branches.starts[branch]
    item["stop"] = start + branches.starts[branch + 1]
    item["shared_start"] = start + branches.starts[n_branches]
    item["shared_stop"] = start + branches.starts[n_branches + 1]
    item["share"] = branches.weights[branch] / known


@kernel
def main_branch(branches: Branches, n_branches: int) -> int:
    """The branch with the most known weight; the last, on a tie."""
    main = 0
    for branch in range(1, n_branches):
        if not exceeds(branches.weights[main], branches.weights[branch]):
            main = branch
    return main


@kernel
def partition_list_in_two(entries: Array, is_high: Array, spare: Array, packing: Packing) -> None:
    """Partition a presorted list into low rows and high ones. Writing to both avoids a branch in the loop."""
    low = high = 0
    for position in range(len(entries)):
        entry = entries[position]
        side = signed(is_high[packing.slot_of(entry)])
        entries[unsigned(low)] = entry
        spare[unsigned(high)] = entry
        high += side
        low += 1 - side
    copy_entries(spare[:high], entries[low:])


@kernel
def partition_list(
    entries: Array, branch_of_row: Array, branches: Branches, n_branches: int, spare: Array, packing: Packing
) -> None:
    """Partition a presorted list among any number of weighed branches, keeping its order within each."""
    cursors = branches.cursors
    for branch in range(n_branches + 1):
        cursors[branch] = branches.starts[branch]
    for position in range(len(entries)):
        entry = entries[position]
        branch = branch_of_row[packing.slot_of(entry)]
        spare[unsigned(cursors[branch])] = entry
        cursors[branch] += 1
    copy_entries(spare[: len(entries)], entries)


class SampleBuffer(NamedTuple):
    """Cases, with a list for each presorted column. A node has the same range in all of them."""

    cases: Array
    lists: Array
