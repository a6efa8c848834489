"""Growing a raised test's branches again, in the midst of pruning, on all the cases that it now gets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treewright.data.blocks import taken
from treewright.engine.cases import CASE, FINISHED, PAUSED
from treewright.engine.grow import grow_seedling, single_columns
from treewright.engine.lists import copy_entries
from treewright.engine.on_disk import most_cases_in_memory
from treewright.engine.ranking import Ranks
from treewright.engine.replanting import RowRanks, copy_cases, digit_counts, make_list, make_list_as_task
from treewright.engine.site import N_GROUPS, N_JOBS, N_NODES, N_SURROGATES, Growth
from treewright.engine.split import Sharing, Store, grow_depth_first
from treewright.engine.thresholds import SNAPPED, place_thresholds
from treewright.engine.workshop import Seedling, Workshop
from treewright.learn.c50.rule import NEARLY, C50Rule
from treewright.model.nodes import GROUPS, LEAF, NO_BRANCH, THRESHOLD, exceeds, make_leaf
from treewright.prune import raising
from treewright.prune.error_based import Claim
from treewright.prune.judging import EMPTY
from treewright.prune.raising import UNTRIED, Pruning, Stack
from treewright.runtime import Array, Runner, kernel, signed, transient

# A branch that had this share of its parent's weight is raised as it stands.
NEARLY_ALL = 0.95
# Up to so many cases times columns, a subtree is grown on one thread, in arrays that are kept for the next.
MOST_SMALL_WORK = 40_000


class Regrower:
    """One thread's. The engine is called from here and not from pruning's kernel, so that it is compiled only once."""

    def __init__(self, workshop: Workshop, make_rule: Callable[[], C50Rule], source: RowRanks, runner: Runner) -> None:
        self.workshop, self.make_rule, self.source, self.runner = workshop, make_rule, source, runner
        self.is_single, self.alone = single_columns(workshop.schema), Sharing(np.zeros(1, np.int64), 0, 0)
        self.capacity = MOST_SMALL_WORK // len(workshop.ranks.places) + 1
        self.small = self._unplanted(self.capacity, runner.in_memory())
        self.rule, self.room, self.counts = make_rule(), self.small.workshop.new_room(self.capacity), digit_counts()
        self.ungrafted: Growth | None = None

    def __call__(self, pruning: Pruning, stack: Stack, claim: Claim) -> bool:
        top = stack.counts[raising.N_JOBS] - 1
        jobs = stack.jobs[top : top + 1]
        cases = stack.cases[jobs["start"][0] : jobs["stop"][0]]
        growth = self.ungrafted or self._grown_small(pruning, jobs, cases) or self._grown(pruning, jobs, cases)
        starts = claim(int(growth.counts[N_NODES]), int(growth.counts[N_GROUPS]))
        self.ungrafted = None if starts else growth
        if starts:
            self.runner.call(graft, growth, self.workshop.ranks, self.is_single, pruning, jobs, *starts)
        return bool(starts)

    def _unplanted(self, n_cases: int, runner: Runner) -> Seedling:
        workshop = self.workshop.for_rows(n_cases, codes=transient((n_cases, self.source.codes.shape[1]), np.uint16))
        if runner.budget is None:
            return Seedling(workshop, workshop.new_store(n_cases), workshop.new_growth(n_cases))
        store = Store(runner.empty(n_cases, CASE), runner.for_tasks(workshop.n_lists, n_cases, np.int64))
        return Seedling(workshop, store, workshop.new_growth(1))

    def _grown_small(self, pruning: Pruning, jobs: Array, cases: Array) -> Growth | None:
        """``None`` if the cases are too many, or some array filled up."""
        if len(cases) > self.capacity:
            return None
        (workshop, store, growth), call = self.small, self.runner.call
        call(plant, growth, workshop.ranks, pruning, jobs, cases, store, self.source, self.room.entries, self.counts)
        arguments = self.rule, workshop.ranks, store, growth, self.room, workshop.bounds, self.alone
        while (status := call(grow_depth_first, *arguments)[0]) == PAUSED:
            pass
        return growth if status == FINISHED else None

    def _grown(self, pruning: Pruning, jobs: Array, cases: Array) -> Growth:
        fits = len(cases) <= most_cases_in_memory(self.workshop, self.runner)
        runner, source = self.runner.in_memory() if fits else self.runner, self.source
        workshop, store, growth = seedling = self._unplanted(len(cases), runner)
        unlisted = source._replace(listed=source.listed[:0])
        runner.call(
            plant, growth, workshop.ranks, pruning, jobs, cases, store, unlisted, self.room.entries, self.counts
        )
        if runner.budget is not None:
            cases = taken(cases, None, runner)
        packing = workshop.ranks.packing
        tasks = [(ranks, cases, packing, entries) for ranks, entries in zip(source.listed, store.lists, strict=True)]
        runner.spread(make_list_as_task, tasks)
        return grow_seedling(seedling, self.make_rule, runner)


@kernel
def plant(
    growth: Growth,
    ranks: Ranks,
    pruning: Pruning,
    jobs: Array,
    cases: Array,
    store: Store,
    source: RowRanks,
    spare: Array,
    counts: Array,
) -> None:
    """Start a subtree for the one job, on a copy of its cases and with sorted lists of them."""
    _force_root(growth, ranks, pruning, jobs[0])
    growth.jobs[0]["unit"] = copy_cases(source, cases, store, ranks)
    for place in range(len(source.listed)):
        make_list(source.listed[place], cases, ranks.packing, store.lists[place], spare, counts)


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
    first["depth"], first["home"] = job["depth"], -1


@kernel
def _rank_of(ranks: Ranks, column: int, value: float) -> int:
    """That of the greatest distinct value that does not exceed this one."""
    values, low, length = ranks.values[ranks.value_starts[column] :], 0, ranks.n_values[column]
    while length > 1:
        half = length >> 1
        low += half if values[low + half] <= value else 0
        length -= half
    return low


@kernel
def graft(
    growth: Growth, ranks: Ranks, is_single: Array, pruning: Pruning, jobs: Array, first_node: int, first_group: int
) -> None:
    """Move a grown subtree into the shared arrays, and hang it under the main branch's test."""
    nodes, n_nodes, n_groups = pruning.routes.nodes, growth.counts[N_NODES], growth.counts[N_GROUPS]
    revert(growth.nodes[:n_nodes], growth.class_weights)
    place_thresholds(growth.nodes[1:n_nodes], ranks, SNAPPED, is_single)
    copy_entries(growth.groups[:n_groups], pruning.routes.groups[first_group:])
    for place in range(n_nodes):
        index = first_node + place
        nodes[index] = growth.nodes[place]
        nodes[index]["first_child"] += first_node
        nodes[index]["groups"] += first_group
        note = pruning.notes[index]
        note["n_cases"], note["parent"], note["is_dealt"], note["trial"] = -1, 0, False, UNTRIED
        for label in range(growth.class_weights.shape[1]):
            pruning.class_weights[index, label] = growth.class_weights[place, label]
    test, root = nodes[jobs[0]["main"]], nodes[first_node]
    test["first_child"], test["n_branches"] = root["first_child"], root["n_branches"]
    test["unknown"], test["names_unknown"] = root["unknown"], root["names_unknown"]
    jobs[0]["is_raised"] = True
