"""Growing a raised test's branches again, in the midst of pruning, on all the cases that it now gets."""

from collections.abc import Callable

import numpy as np

from treewright.data.blocks import taken
from treewright.engine.grower.buffers import Allocator, SubtreeTask
from treewright.engine.grower.depth_first import WorkSharing, force_split, grow_depth_first, start_root
from treewright.engine.growing import grow_subtree, single_columns
from treewright.engine.out_of_core.schedule import most_cases_in_memory
from treewright.engine.partition import CASE, FINISHED, PAUSED, SampleBuffer
from treewright.engine.ranking.presorted import copy_entries
from treewright.engine.ranking.ranks import Ranks
from treewright.engine.ranking.resorting import RowRanks, copy_cases, digit_counts, make_list, make_list_as_task
from treewright.engine.splitting.context import N_GROUPS, N_NODES, TreeBuffer
from treewright.engine.splitting.thresholds import SNAPPED, place_thresholds
from treewright.learn.c50.splitter import C50Splitter
from treewright.learn.collapsing import collapse_as_c50
from treewright.prune.error_based import raising
from treewright.prune.error_based.pruner import Claim
from treewright.prune.error_based.raising import UNTRIED, PruningState, WorkStack
from treewright.runtime import Array, Runner, kernel, transient

# A branch that had this share of its parent's weight is raised as it stands.
NEARLY_ALL = 0.95
# Up to so many cases times columns, a subtree is grown on one thread, in arrays that are kept for the next.
MOST_SMALL_WORK = 40_000


class C50Regrower:
    """Grows raised subtrees again, for one thread.

    The engine is called from here and not from pruning's kernel, so that it is compiled only once.
    """

    def __init__(
        self, allocator: Allocator, make_splitter: Callable[[], C50Splitter], source: RowRanks, runner: Runner
    ) -> None:
        self.allocator, self.make_splitter, self.source, self.runner = allocator, make_splitter, source, runner
        self.is_single, self.alone = single_columns(allocator.schema), WorkSharing(np.zeros(1, np.int64))
        self.capacity = MOST_SMALL_WORK // len(allocator.ranks.places) + 1
        self.small = self._empty_task(self.capacity, runner.in_memory())
        self.splitter, self.scratch = make_splitter(), self.small.allocator.new_scratch(self.capacity)
        self.sort_scratch = self.scratch.entries, digit_counts()
        self.ungrafted: TreeBuffer | None = None

    def __call__(self, pruning: PruningState, stack: WorkStack, claim: Claim) -> bool:
        top = stack.counts[raising.N_ITEMS] - 1
        jobs = stack.work_items[top : top + 1]
        cases = stack.cases[jobs["start"][0] : jobs["stop"][0]]
        tree = self.ungrafted or self._grown_small(pruning, jobs, cases) or self._grown(pruning, jobs, cases)
        starts = claim(int(tree.counts[N_NODES]), int(tree.counts[N_GROUPS]))
        self.ungrafted = None if starts else tree
        if starts:
            self.runner.call(graft, tree, self.allocator.ranks, self.is_single, pruning, jobs, *starts)
        return bool(starts)

    def _empty_task(self, n_cases: int, runner: Runner) -> SubtreeTask:
        allocator = self.allocator.for_rows(n_cases, codes=transient((n_cases, self.source.codes.shape[1]), np.uint16))
        if runner.budget is None:
            return SubtreeTask(allocator, allocator.new_samples(n_cases), allocator.new_tree(n_cases))
        samples = SampleBuffer(runner.empty(n_cases, CASE), runner.for_tasks(allocator.n_lists, n_cases, np.int64))
        return SubtreeTask(allocator, samples, allocator.new_tree(1))

    def _grown_small(self, pruning: PruningState, jobs: Array, cases: Array) -> TreeBuffer | None:
        """Grow a subtree in the arrays that are kept; ``None`` if the cases are too many, or some array fills up."""
        if len(cases) > self.capacity:
            return None
        (allocator, samples, tree), call = self.small, self.runner.call
        call(start_with_lists, tree, allocator.ranks, pruning, jobs, cases, samples, self.source, self.sort_scratch)
        arguments = self.splitter, allocator.ranks, samples, tree, self.scratch, allocator.limits, self.alone
        while (status := call(grow_depth_first, *arguments)[0]) == PAUSED:
            pass
        return tree if status == FINISHED else None

    def _grown(self, pruning: PruningState, jobs: Array, cases: Array) -> TreeBuffer:
        fits = len(cases) <= most_cases_in_memory(self.allocator, self.runner)
        runner, source = self.runner.in_memory() if fits else self.runner, self.source
        allocator, samples, tree = task = self._empty_task(len(cases), runner)
        runner.call(start_on_copy, tree, allocator.ranks, pruning, jobs, cases, samples.cases, source)
        if runner.budget is not None:
            cases = taken(cases, None, runner)
        packing = allocator.ranks.packing
        tasks = [
            (ranks, cases, packing, entries) for ranks, entries in zip(source.presorted, samples.lists, strict=True)
        ]
        runner.spread(make_list_as_task, tasks)
        return grow_subtree(task, self.make_splitter, runner)


@kernel
def start_on_copy(
    tree: TreeBuffer, ranks: Ranks, pruning: PruningState, jobs: Array, cases: Array, copies: Array, source: RowRanks
) -> None:
    """Start a subtree with the split of the one job's main branch, on a copy of all the job's cases."""
    job, routes = jobs[0], pruning.routes
    tree.nodes[0] = routes.nodes[job["main"]]
    copy_entries(pruning.class_weights[job["node"]], tree.class_weights[0])
    start_root(tree, len(cases), job["depth"], copy_cases(source, cases, copies, ranks), 0)
    force_split(tree, ranks, routes.nodes[job["main"]], routes.groups)


@kernel
def start_with_lists(
    tree: TreeBuffer, ranks: Ranks, pruning: PruningState, jobs: Array, cases: Array, samples: SampleBuffer,
    source: RowRanks, scratch: tuple[Array, Array],
) -> None:  # fmt: skip
    """Start a subtree and presort the cases, in one call, since most subtrees that are grown again are tiny."""
    start_on_copy(tree, ranks, pruning, jobs, cases, samples.cases, source)
    for place in range(len(source.presorted)):
        make_list(source.presorted[place], cases, ranks.packing, samples.lists[place], scratch[0], scratch[1])


@kernel
def graft(
    tree: TreeBuffer,
    ranks: Ranks,
    is_single: Array,
    pruning: PruningState,
    jobs: Array,
    first_node: int,
    first_group: int,
) -> None:
    """Move a grown subtree into the shared arrays, and hang it under the main branch's test."""
    nodes, n_nodes, n_groups = pruning.routes.nodes, tree.counts[N_NODES], tree.counts[N_GROUPS]
    collapse_as_c50(tree.nodes[:n_nodes], tree.class_weights)
    place_thresholds(tree.nodes[1:n_nodes], ranks, SNAPPED, is_single)
    copy_entries(tree.groups[:n_groups], pruning.routes.groups[first_group:])
    for place in range(n_nodes):
        index = first_node + place
        nodes[index] = tree.nodes[place]
        nodes[index]["first_child"] += first_node
        nodes[index]["groups"] += first_group
        note = pruning.notes[index]
        note["n_cases"], note["parent"], note["is_partitioned"], note["trial"] = -1, 0, False, UNTRIED
        for label in range(tree.class_weights.shape[1]):
            pruning.class_weights[index, label] = tree.class_weights[place, label]
    test, root = nodes[jobs[0]["main"]], nodes[first_node]
    test["first_child"], test["n_branches"] = root["first_child"], root["n_branches"]
    test["unknown"], test["names_unknown"] = root["unknown"], root["names_unknown"]
    jobs[0]["is_raised"] = True
