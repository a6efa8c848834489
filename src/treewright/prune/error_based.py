"""Error-based pruning, with subtree raising: C4.5's (Quinlan 1993, chapter 4), and C5.0's local pruning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from treewright.data.table import Table
from treewright.engine.cases import FINISHED, NEEDS_ROOM, Branches, branches_room, enlarged, size_of
from treewright.kernels import Array, Runner
from treewright.model.nodes import LEAF
from treewright.model.predict import routes_of
from treewright.model.tree import Tree
from treewright.prune.judging import Judge, c45_judge
from treewright.prune.raising import (
    JOB,
    N_CHANGES,
    N_PUT_OFF,
    N_RESERVED,
    NEEDS_REGROWTH,
    NOTE,
    PRUNE,
    Pruning,
    Stack,
    prune_jobs,
)
from treewright.prune.samples import Sample, sample_of

SUBTREES_FOR_EACH_THREAD = 3
CASES_IN_BATCH = 1024
LEAST_PLOT = 256


class Regrower(Protocol):
    """One thread's means of growing a job's main branch again, on all the job's cases."""

    def __call__(self, pruning: Pruning, stack: Stack, plot: Array) -> bool:
        """Give the top job's main branch new children, in a plot of the shared arrays; false if that is too small.

        The plot's columns are for nodes and for groups. Its rows are the next free one, the end, and how many it wants.
        """


class Regrowth(NamedTuple):
    new_regrower: Callable[[], Regrower]
    most_branches: int


class Pruned(NamedTuple):
    tree: Tree
    changed: bool


def prune_by_estimated_error(
    grown: Tree, table: Table, confidence: float, runner: Runner, dealt: Array | None = None
) -> Pruned:
    """Prune with the table's rows. Every node takes its figures from them, and its estimate from ``confidence``.

    ``dealt`` are the table's cases in the order of the leaves, if growing left them so.
    """
    sample = sample_of(grown, table, runner, dealt)
    return prune_by_judge(grown, sample, table.class_weights, c45_judge(confidence), runner)


def prune_by_judge(
    grown: Tree, sample: Sample, class_weights: Array, judge: Judge, runner: Runner, regrowth: Regrowth | None = None
) -> Pruned:
    """``class_weights`` are those of the whole sample."""
    if regrowth is None:
        tree = grown.copy()
    else:
        # Room for every thread's plot. Memory that is never written to costs nothing.
        nodes, weights, groups = (
            enlarged(array, len(array), (runner.threads + 2) * (len(array) + LEAST_PLOT))
            for array in (grown.nodes, grown.class_weights, grown.groups)
        )
        tree = replace(grown, nodes=nodes, class_weights=weights, groups=groups)
    root = tree.nodes[0]
    tree.class_weights[0] = class_weights
    root["weight"], root["label"] = class_weights.sum(), judge.majority(class_weights, int(root["label"]))
    if root["kind"] == LEAF:
        root["estimate"] = judge.leaf_estimate(class_weights, root["weight"])
        return Pruned(tree if regrowth is None else tree.compacted(runner), False)

    notes = np.zeros(len(tree), NOTE)
    notes["n_cases"][: len(grown)], notes["is_dealt"][: len(grown)] = -1, sample.is_dealt
    routes = routes_of(tree, sample.cells)._replace(is_soft=False)
    pruning = Pruning(routes, tree.class_weights, notes, np.empty_like(tree.class_weights), judge)
    pruner = _Pruner(pruning, grown, regrowth, runner)
    n_changes = pruner.prune(sample.cases)
    if regrowth is not None:
        routes, (n_nodes, n_groups) = pruner.pruning.routes, pruner.allotted
        class_weights = pruner.pruning.class_weights[:n_nodes]
        tree = replace(tree, nodes=routes.nodes[:n_nodes], class_weights=class_weights, groups=routes.groups[:n_groups])
    del pruner, pruning, notes
    return Pruned(tree.compacted(runner), n_changes > 0)


@dataclass
class _Worker:
    stack: Stack
    branches: Branches
    plot: Array
    regrower: Regrower | None


class _Pruner:
    def __init__(self, pruning: Pruning, grown: Tree, regrowth: Regrowth | None, runner: Runner) -> None:
        self.pruning, self.regrowth, self.runner = pruning, regrowth, runner
        self.most_branches = max(int(grown.nodes["n_branches"].max()), regrowth.most_branches if regrowth else 0)
        self.grown_sizes = np.array([len(grown), len(grown.groups)])
        self.allotted = self.grown_sizes.copy()

    def prune(self, cases: Array) -> int:
        """Deal the cases down the top of the tree, prune the subtrees below on all threads, then prune the top."""
        root = np.zeros(1, JOB)
        root["stop"] = root["top"] = len(cases)
        threads = self.runner.threads
        if threads == 1:
            return self._finish([self._worker(cases, root, len(cases))])
        dealer = self._worker(cases, root, len(cases), len(cases) // (SUBTREES_FOR_EACH_THREAD * threads) + 1)
        self._run(dealer)
        top = dealer.stack
        reserved = int(top.counts[N_RESERVED])
        # Cut off at the end of what is in use, so that a thread that needs more makes a copy of its own.
        cases, put_off = top.cases[:reserved], top.put_off[: top.counts[N_PUT_OFF]]
        subtrees = put_off[put_off["task"] == PRUNE]
        subtrees = subtrees[np.argsort(size_of(subtrees))]
        n_changes = self._finish([self._worker(cases, subtrees[first::threads], reserved) for first in range(threads)])
        decisions = put_off[put_off["task"] != PRUNE][::-1]
        return n_changes + self._finish([self._worker(top.cases, decisions, reserved)])

    def _worker(self, cases: Array, jobs: Array, reserved: int, put_off_below: int = 0) -> _Worker:
        n_classes = self.pruning.class_weights.shape[1]
        stack = Stack(
            cases,
            np.zeros(len(jobs) + 2 * self.most_branches + 64, JOB),
            np.zeros(64 if put_off_below else 0, JOB),
            put_off_below,
            np.array([len(jobs), 0, 0, reserved], np.int64),
            np.zeros(2),
            np.empty((4, CASES_IN_BATCH), np.intp),
            np.zeros(n_classes),
        )
        stack.jobs[: len(jobs)] = jobs
        regrower = self.regrowth.new_regrower() if self.regrowth else None
        branches = branches_room(int(size_of(jobs).max(initial=0)), self.most_branches, n_classes, self.runner.spare)
        return _Worker(stack, branches, np.zeros((3, 2), np.int64), regrower)

    def _finish(self, workers: list[_Worker]) -> int:
        """Return the number of changes. The shared arrays are enlarged only while no thread is at work."""
        unfinished = workers
        while unfinished:
            if self.regrowth:
                self._allot([worker.plot for worker in unfinished])
            are_done = self.runner.map(self._run, unfinished)
            unfinished = [worker for worker, is_done in zip(unfinished, are_done, strict=True) if not is_done]
        return sum(int(worker.stack.counts[N_CHANGES]) for worker in workers)

    def _allot(self, plots: list[Array]) -> None:
        used_nodes, used_groups = self.allotted.tolist()
        for plot in plots:
            plot[0] = self.allotted
            self.allotted += self.grown_sizes + 2 * plot[2] + LEAST_PLOT
            plot[1] = self.allotted
        (routes, class_weights, notes, tried, judge), (n_nodes, n_groups) = self.pruning, self.allotted.tolist()
        self.pruning = Pruning(
            routes._replace(
                nodes=enlarged(routes.nodes, used_nodes, n_nodes), groups=enlarged(routes.groups, used_groups, n_groups)
            ),
            enlarged(class_weights, used_nodes, n_nodes),
            enlarged(notes, used_nodes, n_nodes),
            enlarged(tried, 0, n_nodes),
            judge,
        )

    def _run(self, worker: _Worker) -> bool:
        """False if it had to stop for want of a larger plot."""
        while (status := self.runner.call(prune_jobs, self.pruning, worker.stack, worker.branches)) != FINISHED:
            if status == NEEDS_ROOM:
                worker.stack = self._with_room(worker.stack)
            elif status == NEEDS_REGROWTH and worker.regrower:
                if not worker.regrower(self.pruning, worker.stack, worker.plot):
                    return False
            else:
                is_reached = self.pruning.notes["n_cases"][: self.grown_sizes[0]] >= 0
                self.runner.report("Pruning the tree", float(is_reached.mean()))
        return True

    def _with_room(self, stack: Stack) -> Stack:
        n_jobs, n_put_off, _, reserved = stack.counts.tolist()
        job = stack.jobs[n_jobs - 1]
        top = max(int(job["top"]), reserved)
        needed = top + int(size_of(job)) if job["shared_start"] < job["shared_stop"] else 0
        return stack._replace(
            cases=enlarged(stack.cases, top, needed, empty=self.runner.spare),
            jobs=enlarged(stack.jobs, n_jobs, n_jobs + self.most_branches + 1),
            put_off=enlarged(stack.put_off, n_put_off, n_put_off + bool(stack.put_off_below)),
        )
