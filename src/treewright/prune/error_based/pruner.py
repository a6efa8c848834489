"""Running error-based pruning: the cases that it sends down the tree, its arrays and its threads."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from treewright.data.blocks import blocks, row_numbers, taken
from treewright.data.table import Cells, Table, cells_of
from treewright.engine.partition import BUFFER_FULL, FINISHED, Branches, cases_of, enlarged, new_branches, size_of
from treewright.model.nodes import LEAF
from treewright.model.routing import Routes
from treewright.model.tree import Tree
from treewright.prune.error_based.policy import PruningPolicy, c45_policy
from treewright.prune.error_based.raising import (
    N_CHANGES,
    N_DEFERRED,
    N_RESERVED,
    NEEDS_REGROWTH,
    NOTE,
    PRUNE,
    WORK_ITEM,
    PruningState,
    WorkStack,
    new_work_stack,
    prune_depth_first,
)
from treewright.runtime import Array, Runner, kernel, transient

SUBTREES_FOR_EACH_THREAD = 3
CAPACITY_TO_REGROW = 3


# Reserves so many nodes and groups in the shared arrays, and says where it starts; `None` if they are full.
Claim = Callable[[int, int], tuple[int, int] | None]


class Regrower(Protocol):
    """One thread's means of growing a work item's main branch again, on all the work item's cases."""

    def __call__(self, pruning: PruningState, stack: WorkStack, claim: Claim) -> bool:
        """Give the top work item's main branch new children; false if the claim failed, and it must be called again."""


class Regrowth(NamedTuple):
    """How raised subtrees are grown again, and the most branches that a new test can have."""

    new_regrower: Callable[[], Regrower]
    most_branches: int


class PruningCases(NamedTuple):
    """The cases to prune with. If ``is_partitioned``, they are in the order of the leaves.

    If rows were renumbered, ``origins`` has their old numbers.
    """

    cells: Cells
    cases: Array
    is_partitioned: bool
    origins: Array | None = None


class Pruned(NamedTuple):
    """A pruned tree, and whether pruning changed anything."""

    tree: Tree
    changed: bool


def prune_by_estimated_error(
    grown: Tree, table: Table, confidence: float, runner: Runner, partitioned: Array | None = None
) -> Pruned:
    """Prune with the table's rows. Every node takes its figures from them, and its estimate from ``confidence``.

    ``partitioned`` are the table's cases in the order of the leaves, if growing left them so. The tree is used up.
    """
    sample = pruning_cases(grown, table, runner, partitioned)
    return Pruner(grown, sample, table.class_weights, c45_policy(confidence), runner).run()


@dataclass
class _Worker:
    stack: WorkStack
    branches: Branches
    regrower: Regrower | None


class Pruner:
    """Prunes a tree in place; or, if it may regrow, an enlarged copy. ``class_weights`` are the sample's."""

    def __init__(
        self,
        tree: Tree,
        sample: PruningCases,
        class_weights: Array,
        policy: PruningPolicy,
        runner: Runner,
        regrowth: Regrowth | None = None,
    ) -> None:
        self.cases, self.regrowth, self.runner = sample.cases, regrowth, runner
        self.most_branches = max(int(tree.nodes["n_branches"].max()), regrowth.most_branches if regrowth else 0)
        self.n_grown, self.lock = len(tree), threading.Lock()
        self.used = self.wanted = len(tree), len(tree.groups)
        if regrowth is not None:
            # Memory that is never written to costs nothing.
            nodes, weights, groups = (
                enlarged(array, len(array), CAPACITY_TO_REGROW * len(array))
                for array in (tree.nodes, tree.class_weights, tree.groups)
            )
            tree = replace(tree, nodes=nodes, class_weights=weights, groups=groups)
        self.tree, root = tree, tree.nodes[0]
        tree.class_weights[0] = class_weights
        root["weight"], root["label"] = class_weights.sum(), policy.majority(class_weights, int(root["label"]))
        notes = transient(len(tree), NOTE)
        first_notes = notes[: self.n_grown]
        first_notes.view(np.uint8)[:] = 0
        first_notes["n_cases"], first_notes["is_partitioned"] = -1, sample.is_partitioned
        routes = Routes(tree.nodes, tree.groups, tree.surrogates, sample.cells, *tree.routing[:2])
        self.pruning = PruningState(routes, tree.class_weights, notes, np.empty_like(tree.class_weights), policy)

    def run(self) -> Pruned:
        """Prune, and compact the result. This can be done only once."""
        root, n_changes = self.tree.nodes[0], 0
        if root["kind"] == LEAF:
            root["estimate"] = self.pruning.policy.leaf_estimate(self.tree.class_weights[0], root["weight"])
        else:
            n_changes = self._prune(self.cases)
        tree = self._tree_so_far()
        del self.tree, self.pruning
        return Pruned(tree.compacted(self.runner), n_changes > 0)

    def _tree_so_far(self) -> Tree:
        routes, (n_nodes, n_groups) = self.pruning.routes, self.used
        weights = self.pruning.class_weights[:n_nodes]
        return replace(self.tree, nodes=routes.nodes[:n_nodes], class_weights=weights, groups=routes.groups[:n_groups])

    def _drop_cut_nodes(self, items: Array) -> None:
        """Compact the tree midway. Most nodes are cut off by now, and regrowing near the root needs their memory."""
        routes, _, notes, _, policy = self.pruning
        tree, origins = self._tree_so_far().compacted_from(self.runner)
        places = np.zeros(self.used[0], np.int32)
        places[origins] = np.arange(len(origins))
        notes = notes.take(origins)
        notes["parent"], items["node"] = places[notes["parent"]], places[items["node"]]
        routes = routes._replace(nodes=tree.nodes, groups=tree.groups)
        self.tree, self.n_grown = tree, len(tree)
        self.used = self.wanted = len(tree), len(tree.groups)
        self.pruning = PruningState(routes, tree.class_weights, notes, np.empty_like(tree.class_weights), policy)

    def _prune(self, cases: Array) -> int:
        """Partition the cases down the top of the tree, prune the subtrees below on all threads, then the top."""
        root = np.zeros(1, WORK_ITEM)
        root["stop"] = root["top"] = len(cases)
        threads = self.runner.threads
        if threads == 1:
            return self._finish([self._worker(cases, root, len(cases))])
        splitting_worker = self._worker(cases, root, len(cases), len(cases) // (SUBTREES_FOR_EACH_THREAD * threads) + 1)
        self._run(splitting_worker)
        top = splitting_worker.stack
        reserved = int(top.counts[N_RESERVED])
        # Cut off at the end of what is in use, so that a thread that needs more makes a copy of its own.
        cases, deferred = top.cases[:reserved], top.deferred[: top.counts[N_DEFERRED]]
        subtrees = deferred[deferred["task"] == PRUNE]
        subtrees = subtrees[np.argsort(size_of(subtrees))]
        n_changes = self._finish([self._worker(cases, subtrees[first::threads], reserved) for first in range(threads)])
        decisions = deferred[deferred["task"] != PRUNE][::-1]
        if self.regrowth:
            self._drop_cut_nodes(decisions)
        return n_changes + self._finish([self._worker(top.cases, decisions, reserved)])

    def _worker(self, cases: Array, items: Array, reserved: int, defers_below: int = 0) -> _Worker:
        n_classes = self.pruning.class_weights.shape[1]
        stack = new_work_stack(cases, len(items) + 2 * self.most_branches + 64, n_classes, defers_below)
        stack.counts[:] = len(items), 0, 0, reserved
        stack.work_items[: len(items)] = items
        regrower = self.regrowth.new_regrower() if self.regrowth else None
        branches = new_branches(int(size_of(items).max(initial=0)), self.most_branches, n_classes, self.runner.spare)
        return _Worker(stack, branches, regrower)

    def _finish(self, workers: list[_Worker]) -> int:
        """Run the workers to the end, and count their changes. Shared arrays are enlarged only while none runs."""
        unfinished = workers
        while unfinished:
            self._enlarge()
            are_done = self.runner.map(self._run, unfinished)
            unfinished = [worker for worker, is_done in zip(unfinished, are_done, strict=True) if not is_done]
        return sum(int(worker.stack.counts[N_CHANGES]) for worker in workers)

    def _claim(self, n_nodes: int, n_groups: int) -> tuple[int, int] | None:
        with self.lock:
            starts, routes = self.used, self.pruning.routes
            ends = starts[0] + n_nodes, starts[1] + n_groups
            if ends[0] > len(routes.nodes) or ends[1] > len(routes.groups):
                self.wanted = ends
                return None
            self.used = ends
            return starts

    def _enlarge(self) -> None:
        (routes, class_weights, notes, tried, policy), (n_nodes, n_groups) = self.pruning, self.used
        nodes, class_weights, notes, tried = (
            enlarged(array, n_nodes, self.wanted[0]) for array in (routes.nodes, class_weights, notes, tried)
        )
        routes = routes._replace(nodes=nodes, groups=enlarged(routes.groups, n_groups, self.wanted[1]))
        self.pruning = PruningState(routes, class_weights, notes, tried, policy)

    def _run(self, worker: _Worker) -> bool:
        """Work through one thread's stack; false if it had to stop until the shared arrays are enlarged."""
        while (status := self.runner.call(prune_depth_first, self.pruning, worker.stack, worker.branches)) != FINISHED:
            if status == BUFFER_FULL:
                worker.stack = self._enlarged_stack(worker.stack)
            elif status == NEEDS_REGROWTH and worker.regrower:
                if not worker.regrower(self.pruning, worker.stack, self._claim):
                    return False
            else:
                is_reached = self.pruning.notes["n_cases"][: self.n_grown] >= 0
                self.runner.report("Pruning the tree", float(is_reached.mean()))
        return True

    def _enlarged_stack(self, stack: WorkStack) -> WorkStack:
        n_items, n_deferred, _, reserved = stack.counts.tolist()
        item = stack.work_items[n_items - 1]
        top = max(int(item["top"]), reserved)
        needed = top + int(size_of(item)) if item["shared_start"] < item["shared_stop"] else 0
        return stack._replace(
            cases=enlarged(stack.cases, top, needed, empty=self.runner.spare),
            work_items=enlarged(stack.work_items, n_items, n_items + self.most_branches + 1),
            deferred=enlarged(stack.deferred, n_deferred, n_deferred + bool(stack.defers_below)),
        )


def pruning_cases(
    tree: Tree,
    table: Table,
    runner: Runner,
    partitioned: Array | None,
    some: tuple[Array, Array | None] | None = None,
) -> PruningCases:
    """Make the cases of the table's rows, or of ``some`` with their weights, unless growing left them ready."""
    if partitioned is not None:
        return PruningCases(table.cells, partitioned, True)
    if runner.budget is not None:
        return _in_leaf_order(tree.compacted(runner), table, runner)
    rows, weights = some or (np.arange(table.n_rows), table.weights)
    return PruningCases(table.cells, cases_of(table, rows, weights, len(rows)), False)


def reordered(columns: Array, origins: Array, runner: Runner) -> Array:
    """Each of the matrix's rows, which are a table's columns, in a new order."""
    result = runner.for_tasks(len(columns), len(origins), columns.dtype)
    runner.spread(_gather, [(old, origins, new) for old, new in zip(columns, result, strict=True)], "Sorting rows")
    return result


def _gather(_: Runner, column: Array, origins: Array, gathered: Array) -> None:
    column.take(origins, out=gathered[: len(origins)], mode="clip")


def _in_leaf_order(tree: Tree, table: Table, runner: Runner) -> PruningCases:
    """A copy of the table in which a subtree's rows lie together, so that pruning it reads few pages of the disk."""
    ends, sizes, is_partitioned = runner.empty(table.n_rows, np.int32), np.zeros(len(tree) + 1, np.int64), True
    for block in blocks(table.n_rows):
        outcome = tree.outcome(table.cells, np.arange(block.start, block.stop), runner)
        ends[block], is_partitioned = outcome.numbers(), is_partitioned and not len(outcome.blended)
        runner.report("Sorting rows", block.stop / table.n_rows)
    origins = runner.empty(table.n_rows, np.intp)
    runner.call(order_by_count, ends, sizes, origins)
    weights = None if table.weights is None else taken(table.weights, origins, runner)
    cases = cases_of(table, row_numbers(table.n_rows, runner), weights, table.n_rows, runner.empty)
    cases["label"] = taken(table.labels, origins, runner)
    return PruningCases(cells_of(reordered(table.values.T, origins, runner).T), cases, is_partitioned, origins)


@kernel
def order_by_count(keys: Array, cursors: Array, order: Array) -> None:
    """A stable counting sort. ``cursors`` starts as a zero for each key."""
    for key in keys:
        cursors[key] += 1
    start = 0
    for key in range(len(cursors)):
        cursors[key], start = start, start + cursors[key]
    for position in range(len(keys)):
        order[cursors[keys[position]]] = position
        cursors[keys[position]] += 1
