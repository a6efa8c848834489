"""C4.5's error-based pruning, with subtree raising (Quinlan 1993, chapter 4)."""

from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.engine.cases import FINISHED, NEEDS_ROOM, branches_room, cases_of, enlarged, size_of
from treewright.kernels import Array, Runner
from treewright.model.nodes import LEAF, heaviest
from treewright.model.predict import routes_of
from treewright.model.tree import Tree
from treewright.prune.pessimism import pessimism
from treewright.prune.raising import (
    JOB,
    N_CHANGES,
    N_PUT_OFF,
    N_RESERVED,
    NOTE,
    PRUNE,
    Pruning,
    Stack,
    prune_jobs,
)

SUBTREES_FOR_EACH_THREAD = 3
CASES_IN_BATCH = 1024


class Pruned(NamedTuple):
    tree: Tree
    changed: bool


def prune_by_estimated_error(
    grown: Tree, table: Table, confidence: float, runner: Runner, dealt: Array | None = None
) -> Pruned:
    """Prune with the table's rows. Every node takes its figures from them, and its estimate from ``confidence``.

    ``dealt`` are the table's cases in the order of the leaves, if growing left them so.
    """
    tree = grown.copy()
    root, estimator = tree.nodes[0], pessimism(confidence)
    tree.class_weights[0] = table.class_weights
    root["weight"], root["label"] = table.class_weights.sum(), heaviest(table.class_weights, int(root["label"]))
    if root["kind"] == LEAF:
        root["estimate"] = estimator.leaf_estimate(table.class_weights)
        return Pruned(tree, False)

    notes = np.zeros(len(tree), NOTE)
    notes["n_cases"], notes["is_dealt"] = -1, dealt is not None
    routes = routes_of(tree, table.cells)
    pruner = _Pruner(Pruning(routes, tree.class_weights, notes, np.empty_like(tree.class_weights), estimator), runner)
    n_changes = pruner.prune(
        cases_of(table, np.arange(table.n_rows), table.weights, table.n_rows) if dealt is None else dealt
    )
    return Pruned(tree.compacted(runner), n_changes > 0)


class _Pruner:
    def __init__(self, pruning: Pruning, runner: Runner) -> None:
        self.pruning, self.runner = pruning, runner
        self.most_branches = int(pruning.routes.nodes["n_branches"].max())

    def prune(self, cases: Array) -> int:
        """Deal the cases down the top of the tree, prune the subtrees below on all threads, then prune the top."""
        root = np.zeros(1, JOB)
        root["stop"] = root["top"] = len(cases)
        threads = self.runner.threads
        if threads == 1:
            return int(self._run(cases, root, len(cases)).counts[N_CHANGES])
        top = self._run(cases, root, len(cases), put_off_below=len(cases) // (SUBTREES_FOR_EACH_THREAD * threads) + 1)
        reserved = int(top.counts[N_RESERVED])
        # Cut off at the end of what is in use, so that a thread that needs more makes a copy of its own.
        cases, put_off = top.cases[:reserved], top.put_off[: top.counts[N_PUT_OFF]]
        subtrees = put_off[put_off["task"] == PRUNE]
        subtrees = subtrees[np.argsort(size_of(subtrees))]
        lots = [subtrees[first::threads] for first in range(threads)]
        n_changes = sum(self.runner.map(lambda lot: self._run(cases, lot, reserved).counts[N_CHANGES], lots))
        decisions = put_off[put_off["task"] != PRUNE][::-1]
        return int(n_changes + self._run(top.cases, decisions, reserved).counts[N_CHANGES])

    def _run(self, cases: Array, jobs: Array, reserved: int, put_off_below: int = 0) -> Stack:
        stack = Stack(
            cases,
            np.zeros(len(jobs) + 2 * self.most_branches + 64, JOB),
            np.zeros(64 if put_off_below else 0, JOB),
            put_off_below,
            np.array([len(jobs), 0, 0, reserved], np.int64),
            np.zeros(2),
            np.empty((4, CASES_IN_BATCH), np.intp),
        )
        stack.jobs[: len(jobs)] = jobs
        n_cases = int(size_of(jobs).max(initial=0))
        branches = branches_room(n_cases, self.most_branches, self.pruning.class_weights.shape[1])
        while (status := self.runner.call(prune_jobs, self.pruning, stack, branches)) != FINISHED:
            if status == NEEDS_ROOM:
                stack = self._with_room(stack)
            else:
                self.runner.report("Pruning the tree", float(np.mean(self.pruning.notes["n_cases"] >= 0)))
        return stack

    def _with_room(self, stack: Stack) -> Stack:
        n_jobs, n_put_off, _, reserved = stack.counts.tolist()
        job = stack.jobs[n_jobs - 1]
        top = max(int(job["top"]), reserved)
        needed = top + int(size_of(job)) if job["shared_start"] < job["shared_stop"] else 0
        return stack._replace(
            cases=enlarged(stack.cases, top, needed),
            jobs=enlarged(stack.jobs, n_jobs, n_jobs + self.most_branches + 1),
            put_off=enlarged(stack.put_off, n_put_off, n_put_off + bool(stack.put_off_below)),
        )
