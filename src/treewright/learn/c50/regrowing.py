"""Growing a raised test's branches again, in the midst of pruning, on all the cases that it now gets."""

from typing import Any, NamedTuple

from treewright.data.table import Cells
from treewright.engine.cases import FINISHED, NEEDS_ROOM, PAUSED
from treewright.engine.lists import copy_entries, merge_lists
from treewright.engine.ranking import Ranks
from treewright.engine.site import N_GROUPS, N_JOBS, N_NODES, N_SURROGATES, Growth, Room
from treewright.engine.split import Bounds, Sharing, Store, grow_depth_first
from treewright.engine.thresholds import SNAPPED, place_thresholds
from treewright.kernels import Array, kernel, signed
from treewright.learn.c50.rule import NEARLY, C50Rule
from treewright.model.nodes import GROUPS, LEAF, NO_BRANCH, THRESHOLD, exceeds, make_leaf
from treewright.prune.judging import EMPTY
from treewright.prune.raising import NEEDS_NODES, NEEDS_TOOLS, UNTRIED, Pruning, Stack

# A branch that had this share of its parent's weight is raised as it stands.
NEARLY_ALL = 0.95


class Regrower(NamedTuple):
    """``dealt_lists`` is empty, or has the sorted lists as growing left them, with each node's range intact."""

    rule: C50Rule
    ranks: Ranks
    store: Store
    growth: Growth
    room: Room
    bounds: Bounds
    sharing: Sharing
    dealt_lists: Array
    is_single: Array
    is_on: bool

    @kernel
    def regrow(self, pruning: Pruning, stack: Stack, job: Any) -> int:
        nodes, growth, cases = pruning.routes.nodes, self.growth, stack.cases[job["start"] : job["stop"]]
        if not self.is_on or not exceeds(NEARLY_ALL * nodes[job["node"]]["weight"], nodes[job["main"]]["weight"]):
            return FINISHED
        if len(cases) > len(self.room.entries):
            return NEEDS_TOOLS
        _plant(growth, self.ranks, pruning, job)
        for position in range(len(cases)):
            self.store.cases[position] = cases[position]
            growth.jobs[0]["unit"] &= cases[position]["weight"] == 1
        for column in range(len(self.ranks.places)):
            if self.ranks.is_listed[column]:
                place = self.ranks.places[column]
                entries = self.store.lists[place][: len(cases)]
                if len(self.dealt_lists):
                    copy_entries(self.dealt_lists[place][job["start"] : job["stop"]], entries)
                else:
                    _look_up_entries(self.ranks, pruning.routes.cells, column, cases, entries)
                _sort_entries(entries, self.room.entries)
        status = PAUSED
        while status == PAUSED:
            status = grow_depth_first(self.rule, self.ranks, self.store, growth, self.room, self.bounds, self.sharing)[
                0
            ]
        if status == NEEDS_ROOM:
            return NEEDS_TOOLS
        revert(growth.nodes[: growth.counts[N_NODES]], growth.class_weights)
        place_thresholds(growth.nodes[1 : growth.counts[N_NODES]], self.ranks, SNAPPED, self.is_single)
        return _graft(growth, pruning, stack.plot, job["main"])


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
def _plant(growth: Growth, ranks: Ranks, pruning: Pruning, job: Any) -> None:
    """Start a subtree with the main branch's test forced on its root."""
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
def _graft(growth: Growth, pruning: Pruning, plot: Array, main: int) -> int:
    """Move a grown subtree to this thread's plot in the shared arrays, and hang it under the main branch's test."""
    nodes, n_nodes, n_groups = pruning.routes.nodes, growth.counts[N_NODES], growth.counts[N_GROUPS]
    first_node, first_group = plot[0, 0], plot[0, 1]
    if first_node + n_nodes > plot[1, 0] or first_group + n_groups > plot[1, 1]:
        plot[2, 0], plot[2, 1] = n_nodes, n_groups
        return NEEDS_NODES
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
    test, root = nodes[main], nodes[first_node]
    test["first_child"], test["n_branches"] = root["first_child"], root["n_branches"]
    test["unknown"], test["names_unknown"] = root["unknown"], root["names_unknown"]
    return FINISHED
