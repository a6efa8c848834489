"""Growing a raised test's branches again, in the midst of pruning, on all the cases that it now gets."""

from typing import Any

import numpy as np

from treewright.data.table import Cells
from treewright.engine.cases import CASE, FINISHED, PAUSED, enlarged
from treewright.engine.grow import Workshop
from treewright.engine.lists import copy_entries, merge_lists
from treewright.engine.ranking import ROOM_WITH_UNKNOWNS, Ranks
from treewright.engine.site import N_GROUPS, N_JOBS, N_NODES, N_SURROGATES, Growth
from treewright.engine.split import Sharing, Store, grow_depth_first
from treewright.engine.thresholds import SNAPPED, place_thresholds
from treewright.kernels import Array, Runner, kernel, signed
from treewright.learn.c50.rule import NEARLY, C50Rule
from treewright.model.nodes import GROUPS, LEAF, NO_BRANCH, THRESHOLD, exceeds, make_leaf
from treewright.prune import raising
from treewright.prune.judging import EMPTY
from treewright.prune.raising import UNTRIED, Pruning, Stack

# A branch that had this share of its parent's weight is raised as it stands.
NEARLY_ALL = 0.95
FIRST_CAPACITY = 4096


class Regrower:
    """One thread's. The engine is called from here and not from pruning's kernel, so that it is compiled only once.

    If the lists ``are_dealt``, each node's range in them is as growing left it.
    """

    def __init__(self, workshop: Workshop, rule: C50Rule, are_dealt: bool, runner: Runner) -> None:
        self.workshop, self.rule, self.runner = workshop, rule, runner
        ranked, schema = workshop.ranked, workshop.ranked.table.schema
        self.ranks, self.dealt_lists = ranked.ranks, ranked.lists if are_dealt else ranked.lists[:0]
        self.is_single = np.array([schema.precision == "single" and each.kind == "number" for each in schema.columns])
        self.alone = Sharing(np.zeros(1, np.int64), 0, 0)
        self._equip(FIRST_CAPACITY)

    def _equip(self, n_cases: int) -> None:
        ranked = self.workshop.ranked
        length = n_cases * (ROOM_WITH_UNKNOWNS if ranked.has_unknowns else 1)
        nodes, class_weights, groups, surrogates, jobs, counts = self.workshop.new_growth(n_cases)
        nodes, class_weights, groups = (enlarged(each, 0, n_cases // 2) for each in (nodes, class_weights, groups))
        self.growth = Growth(nodes, class_weights, groups, surrogates, enlarged(jobs, 0, n_cases // 8), counts)
        self.store = Store(np.empty(length, CASE), np.empty((len(ranked.lists), length), np.int64))
        self.capacity, self.room = n_cases, self.workshop.new_room(n_cases)

    def __call__(self, pruning: Pruning, stack: Stack, plot: Array) -> bool:
        top = stack.counts[raising.N_JOBS] - 1
        jobs = stack.jobs[top : top + 1]
        cases = stack.cases[jobs["start"][0] : jobs["stop"][0]]
        while len(cases) > self.capacity or not self._grow(pruning, jobs, cases):
            self._equip(max(2 * self.capacity, len(cases)))
        return self.runner.call(graft, self.growth, self.ranks, self.is_single, pruning, plot, jobs)

    def _grow(self, pruning: Pruning, jobs: Array, cases: Array) -> bool:
        """False if some array filled up."""
        growth, store, call = self.growth, self.store, self.runner.call
        call(plant, growth, self.ranks, pruning, jobs, cases, store, self.dealt_lists, self.room.entries)
        arguments = self.rule, self.ranks, store, growth, self.room, self.workshop.bounds, self.alone
        while (status := call(grow_depth_first, *arguments)[0]) == PAUSED:
            pass
        return status == FINISHED


@kernel
def plant(
    growth: Growth, ranks: Ranks, pruning: Pruning, jobs: Array, cases: Array, store: Store, dealt: Array, spare: Array
) -> None:
    """Start a subtree for the one job, on a copy of its cases and with sorted lists of them."""
    job = jobs[0]
    _force_root(growth, ranks, pruning, job)
    for position in range(len(cases)):
        store.cases[position] = cases[position]
        growth.jobs[0]["unit"] &= cases[position]["weight"] == 1
    for column in range(len(ranks.places)):
        if ranks.is_listed[column]:
            entries = store.lists[ranks.places[column]][: len(cases)]
            if len(dealt):
                copy_entries(dealt[ranks.places[column]][job["start"] : job["stop"]], entries)
            else:
                _look_up_entries(ranks, pruning.routes.cells, column, cases, entries)
            _sort_entries(entries, spare)


@kernel
def revert(nodes: Array, class_weights: Array) -> None:
    """Empty the branches that got next to nothing, and make a leaf of each test that saves next to no errors."""
    for index in range(len(nodes) - 1, -1, -1):
        node, errors_below = nodes[index], 0.0
        if node["kind"] == LEAF:
            continue
        for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
            if nodes[child]["weight"] < EMPTY:
                nodes[child]["weight"], nodes[child]["estimate"], nodes[child]["label"] = 0.0, 0.0, node["label"]
                for label in range(class_weights.shape[1]):
                    class_weights[child, label] = 0.0
            errors_below += nodes[child]["estimate"]
        node["estimate"] = node["weight"] - class_weights[index, node["label"]]
        if node["is_forced"] or exceeds(NEARLY * node["estimate"], errors_below):
            node["estimate"] = errors_below
        else:
            make_leaf(node)


@kernel
def _force_root(growth: Growth, ranks: Ranks, pruning: Pruning, job: Any) -> None:
    growth.nodes[0] = pruning.routes.nodes[job["main"]]
    root, first, counts = growth.nodes[0], growth.jobs[0], growth.counts
    root["is_forced"] = True
    counts[N_JOBS], counts[N_NODES], counts[N_GROUPS], counts[N_SURROGATES] = 1, 1, 0, 0
    if root["names_unknown"]:
        root["n_branches"], root["unknown"], root["names_unknown"] = root["n_branches"] - 1, NO_BRANCH, False
    if root["kind"] == THRESHOLD:
        root["threshold"] = _rank_of(ranks, signed(root["column"]), root["threshold"])
    elif root["kind"] == GROUPS:
        counts[N_GROUPS] = ranks.n_values[root["column"]]
        copy_entries(pruning.routes.groups[root["groups"] : root["groups"] + counts[N_GROUPS]], growth.groups)
        root["groups"] = 0
    for label in range(growth.class_weights.shape[1]):
        growth.class_weights[0, label] = pruning.class_weights[job["node"], label]
    first["node"] = first["start"] = first["shared_start"] = first["shared_stop"] = 0
    first["stop"] = first["top"] = job["stop"] - job["start"]
    first["depth"], first["home"], first["unit"] = job["depth"], -1, True


@kernel
def _rank_of(ranks: Ranks, column: int, value: float) -> int:
    """That of the greatest distinct value that does not exceed this one."""
    if value != value:
        return ranks.n_values[column]
    values, low, length = ranks.values[ranks.value_starts[column] :], 0, ranks.n_values[column]
    while length > 1:
        half = length >> 1
        low += half if values[low + half] <= value else 0
        length -= half
    return low


@kernel
def _look_up_entries(ranks: Ranks, cells: Cells, column: int, cases: Array, entries: Array) -> None:
    for position in range(len(cases)):
        row, label = signed(cases[position]["row"]), signed(cases[position]["label"])
        rank = _rank_of(ranks, column, cells.at(row, column))
        entries[position] = ((rank << ranks.packing.label_bits | label) << ranks.packing.slot_bits) | row


@kernel
def _sort_entries(entries: Array, spare: Array) -> None:
    """Merge neighbouring runs until one is left. A list that growing has dealt out has only a run for each leaf."""
    while _end_of_run(entries, 0) < len(entries):
        start = 0
        while start < len(entries):
            middle = _end_of_run(entries, start)
            stop = _end_of_run(entries, middle)
            merge_lists(entries[start:middle], entries[middle:stop], spare[start:stop])
            start = stop
        copy_entries(spare[: len(entries)], entries)


@kernel
def _end_of_run(entries: Array, start: int) -> int:
    stop = min(start + 1, len(entries))
    while stop < len(entries) and entries[stop - 1] <= entries[stop]:
        stop += 1
    return stop


@kernel
def graft(growth: Growth, ranks: Ranks, is_single: Array, pruning: Pruning, plot: Array, jobs: Array) -> bool:
    """Move a grown subtree to this thread's plot in the shared arrays, and hang it under the main branch's test."""
    nodes, n_nodes, n_groups = pruning.routes.nodes, growth.counts[N_NODES], growth.counts[N_GROUPS]
    first_node, first_group = plot[0, 0], plot[0, 1]
    if first_node + n_nodes > plot[1, 0] or first_group + n_groups > plot[1, 1]:
        plot[2, 0], plot[2, 1] = n_nodes, n_groups
        return False
    revert(growth.nodes[:n_nodes], growth.class_weights)
    place_thresholds(growth.nodes[1:n_nodes], ranks, SNAPPED, is_single)
    plot[0, 0], plot[0, 1] = first_node + n_nodes, first_group + n_groups
    copy_entries(growth.groups[:n_groups], pruning.routes.groups[first_group:])
    for place in range(n_nodes):
        index = first_node + place
        nodes[index] = growth.nodes[place]
        nodes[index]["first_child"] += first_node
        nodes[index]["groups"] += first_group
        note = pruning.notes[index]
        note["n_cases"], note["is_dealt"], note["trial"] = -1, False, UNTRIED
        for label in range(growth.class_weights.shape[1]):
            pruning.class_weights[index, label] = growth.class_weights[place, label]
    test, root = nodes[jobs[0]["main"]], nodes[first_node]
    test["first_child"], test["n_branches"] = root["first_child"], root["n_branches"]
    test["unknown"], test["names_unknown"] = root["unknown"], root["names_unknown"]
    jobs[0]["is_raised"] = True
    return True
