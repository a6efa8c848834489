"""The engine's unit, splitting one node, and the depth-first loop over it."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from treewright.engine.cases import (
    FINISHED,
    JOB_FIELDS,
    NEEDS_ROOM,
    PAUSED,
    WORK_BETWEEN_PAUSES,
    Branches,
    assemble_cases,
    deal_cases,
    describe_child,
    main_branch,
    size_of,
    weigh_branches,
)
from treewright.engine.lists import copy_entries, deal_list, deal_list_in_two, merge_lists
from treewright.engine.ranking import Ranks
from treewright.engine.runs import Runs, Tally, drain_tally, tally_cases, without_unknowns
from treewright.engine.scan import Known, ScanRoom
from treewright.kernels import Array, kernel, signed
from treewright.model.nodes import GROUPS, NO_BRANCH, branch_of, heaviest, make_leaf, total

JOB = np.dtype(
    [
        *JOB_FIELDS,
        ("depth", "i8"),
        ("home", "i8"),  # For a parent's last child: the parent's place, which it may take over. Otherwise -1.
        ("unit", "?"),  # Every case weighs 1.
    ],
    align=True,
)

# Positions in `Growth.counts`.
N_JOBS, N_NODES, N_GROUPS = range(3)

# Only the oldest jobs, which are the largest, are worth handing to another thread.
JOBS_TO_CONSIDER = 32


class Rule(Protocol):
    """What a learner tells the engine. It is a named tuple whose methods are kernels; each thread has its own."""

    def stops(self, class_weights: Array, depth: int) -> bool:
        """Whether a node stays a leaf without a look at its columns."""

    def score(self, column: int, known: Known, unknown_weight: float, room: ScanRoom) -> None:
        """Find and remember the best test of one column at the current node."""

    def choose(self, node: Any, groups: Array) -> bool:
        """Write the winning test into ``node``, and its table into ``groups`` if it has one; false for no test.

        Values are ranks here. A threshold is the rank below the cut, and ``upper`` the next rank at the node.
        """


class Store(NamedTuple):
    """Cases, with one sorted list for each listed column. A node has the same range in all of them."""

    cases: Array
    lists: Array


class Growth(NamedTuple):
    """A subtree as it grows: its nodes so far, and a stack of those still to be split."""

    nodes: Array
    class_weights: Array
    groups: Array
    jobs: Array
    counts: Array


class Room(NamedTuple):
    """One thread's scratch."""

    tally: Tally
    scan: ScanRoom
    branches: Branches
    entries: Array
    entry_weights: Array
    weight_of_row: Array
    is_high: Array
    branch_of_row: Array
    known_class_weights: Array
    present: Array


class Sharing(NamedTuple):
    """When to hand work over: ``idle[0]`` counts waiting threads, and a job's size must be within the bounds."""

    idle: Array
    least_size: int
    most_size: int


@kernel
def grow_depth_first(
    rule: Rule, ranks: Ranks, store: Store, growth: Growth, room: Room, sharing: Sharing
) -> tuple[int, int]:
    """Split nodes until none is left or Python must step in; return why, and a job to hand over or -1."""
    jobs, counts = growth.jobs, growth.counts
    most_branches = len(room.branches.weights)
    work = 0
    while counts[N_JOBS]:
        if sharing.idle[0] > 0 and counts[N_JOBS] > 1:
            spare = _job_to_hand_over(jobs[: min(counts[N_JOBS], JOBS_TO_CONSIDER)], sharing)
            if spare >= 0:
                return PAUSED, spare
        if work > WORK_BETWEEN_PAUSES:
            return PAUSED, -1
        job = jobs[counts[N_JOBS] - 1]
        is_shared = job["shared_start"] < job["shared_stop"]
        if (
            counts[N_JOBS] + most_branches > len(jobs)
            or counts[N_NODES] + most_branches > len(growth.nodes)
            or counts[N_GROUPS] + most_branches > len(growth.groups)
            or (is_shared and job["top"] + size_of(job) > len(store.cases))
        ):
            return NEEDS_ROOM, -1
        work += (size_of(job) + 32) * len(ranks.places)
        if is_shared:
            assemble(job, store, store)
        counts[N_JOBS] -= 1
        node = growth.nodes[job["node"]]
        _score_columns(rule, ranks, store, job, growth.class_weights[job["node"]], room)
        if rule.choose(node, growth.groups[counts[N_GROUPS] :]):
            if node["kind"] == GROUPS:
                node["groups"] = counts[N_GROUPS]
                counts[N_GROUPS] += ranks.n_values[node["column"]]
            _make_children(rule, ranks, store, job, growth, room)
    return FINISHED, -1


@kernel
def _job_to_hand_over(jobs: Array, sharing: Sharing) -> int:
    best, best_size = -1, sharing.least_size
    for index in range(len(jobs)):
        if best_size <= size_of(jobs[index]) <= sharing.most_size:
            best, best_size = index, size_of(jobs[index])
    return best


@kernel
def assemble(job: Any, source: Store, destination: Store) -> None:
    """Put a job's own and shared cases together in ``destination``, at its top or else its home, and point it there."""
    size, top, home = size_of(job), job["top"], job["home"]
    assemble_cases(job, source.cases, destination.cases[top:])
    if home >= 0:
        for position in range(size):
            destination.cases[home + position] = destination.cases[top + position]
    for place in range(len(source.lists)):
        entries, merged = source.lists[place], destination.lists[place][top : top + size]
        merge_lists(entries[job["start"] : job["stop"]], entries[job["shared_start"] : job["shared_stop"]], merged)
        if home >= 0:
            copy_entries(merged, destination.lists[place][home:])
    job["start"] = top if home < 0 else home
    job["stop"] = job["start"] + size
    job["shared_start"] = job["shared_stop"] = 0
    job["top"] = max(top, job["stop"])


@kernel
def assemble_elsewhere(source: Store, destination: Store, jobs: Array) -> None:
    assemble(jobs[0], source, destination)


@kernel
def _score_columns(rule: Rule, ranks: Ranks, store: Store, job: Any, class_weights: Array, room: Room) -> None:
    start, stop = job["start"], job["stop"]
    cases = store.cases[start:stop]
    n_present = 0
    for label in range(len(class_weights)):
        room.present[n_present] = label
        n_present += int(class_weights[label] > 0)
        room.known_class_weights[label] = class_weights[label]
    present, weight = room.present[:n_present], total(class_weights)
    tally_cases(room.tally, cases, ranks.codes, ranks.offsets, ranks.packing.label_bits)
    if len(store.lists) and not job["unit"]:
        for position in range(len(cases)):
            room.weight_of_row[cases[position]["row"]] = cases[position]["weight"]

    for column in range(len(ranks.places)):
        place = ranks.places[column]
        if ranks.is_listed[column]:
            runs = Runs(store.lists[place][start:stop], room.weight_of_row, job["unit"], ranks.packing)
        else:
            first_cell, end_cell = ranks.offsets[place], ranks.offsets[place + 1]
            slot_bits = ranks.packing.slot_bits
            count = drain_tally(room.tally, first_cell, end_cell, room.entries, room.entry_weights, slot_bits)
            runs = Runs(room.entries[:count], room.entry_weights, np.False_, ranks.packing)
        runs, unknown = without_unknowns(runs, ranks.n_values[column], room.known_class_weights)
        rule.score(column, Known(runs, weight - unknown, room.known_class_weights, present), unknown, room.scan)
        if unknown > 0:
            for label in present:
                room.known_class_weights[label] = class_weights[label]


@kernel
def _route_cases(ranks: Ranks, store: Store, job: Any, node: Any, groups: Array, room: Room) -> None:
    """Fill in each case's branch."""
    cases = store.cases[job["start"] : job["stop"]]
    place, unknown_rank = ranks.places[node["column"]], ranks.n_values[node["column"]]
    is_listed = ranks.is_listed[node["column"]]
    if is_listed:
        for entry in store.lists[place][job["start"] : job["stop"]]:
            room.branch_of_row[ranks.packing.slot_of(entry)] = ranks.packing.rank_of(entry)
    for position in range(len(cases)):
        row = cases[position]["row"]
        rank = signed(room.branch_of_row[row]) if is_listed else signed(ranks.codes[row, place])
        branch = NO_BRANCH if rank == unknown_rank else branch_of(node, groups, float(rank))
        room.branches.of_case[position] = node["n_branches"] if branch == NO_BRANCH else branch


@kernel
def _make_children(rule: Rule, ranks: Ranks, store: Store, job: Any, growth: Growth, room: Room) -> None:
    """Give a node with a test its children, and stack those that may be split in turn."""
    node, branches, counts = growth.nodes[job["node"]], room.branches, growth.counts
    # The first child's job is about to overwrite this one.
    start, stop, top, depth = job["start"], job["stop"], job["top"], job["depth"] + 1
    n_branches, cases = signed(node["n_branches"]), store.cases[start:stop]
    _route_cases(ranks, store, job, node, growth.groups, room)
    known = weigh_branches(branches, cases, n_branches)
    unit = job["unit"] and branches.starts[n_branches] == len(cases)
    first_child, first_job = counts[N_NODES], counts[N_JOBS]
    node["first_child"] = first_child
    counts[N_NODES] += n_branches

    # The main branch is stacked first, so that it is split last and can take over its parent's place.
    main = main_branch(branches, n_branches)
    for turn in range(n_branches):
        branch = main if turn == 0 else turn - int(turn <= main)
        child, class_weights = growth.nodes[first_child + branch], growth.class_weights[first_child + branch]
        for label in range(len(class_weights)):
            class_weights[label] = branches.class_weights[branch, label]
        is_empty = branches.starts[branch] == branches.starts[branch + 1]
        start_as_leaf(child, class_weights, signed(node["label"]) if is_empty else 0)
        if is_empty or rule.stops(class_weights, depth):
            continue
        waiting = growth.jobs[counts[N_JOBS]]
        describe_child(waiting, branches, branch, n_branches, start, known)
        waiting["node"], waiting["top"], waiting["depth"], waiting["unit"] = first_child + branch, top, depth, unit
        waiting["home"] = start if counts[N_JOBS] == first_job else -1
        counts[N_JOBS] += 1

    if counts[N_JOBS] > first_job:
        if len(store.lists):
            _deal_lists(store, start, stop, n_branches, ranks, room)
        deal_cases(branches, cases, n_branches)


@kernel
def _deal_lists(store: Store, start: int, stop: int, n_branches: int, ranks: Ranks, room: Room) -> None:
    cases, branches = store.cases[start:stop], room.branches
    # A byte for each row stays in the cache where four would not.
    if branches.starts[2] == len(cases):
        for position in range(len(cases)):
            room.is_high[cases[position]["row"]] = branches.of_case[position]
        for place in range(len(store.lists)):
            deal_list_in_two(store.lists[place][start:stop], room.is_high, room.entries, ranks.packing)
    else:
        for position in range(len(cases)):
            room.branch_of_row[cases[position]["row"]] = branches.of_case[position]
        for place in range(len(store.lists)):
            entries = store.lists[place][start:stop]
            deal_list(entries, room.branch_of_row, branches, n_branches, room.entries, ranks.packing)


@kernel
def start_as_leaf(node: Any, class_weights: Array, favourite: int) -> None:
    make_leaf(node)
    node["label"] = heaviest(class_weights, favourite)
    node["weight"] = total(class_weights)
    node["estimate"] = node["weight"] - class_weights[node["label"]]
