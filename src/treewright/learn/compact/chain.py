"""One line of search: a draft, the buffers to improve it, and the calls into the kernels."""

import math
from typing import Any

import numpy as np

from treewright.learn.compact.draft import NO_NODE, DraftTree, SearchProblem, empty_draft
from treewright.learn.compact.growing import new_scratch
from treewright.learn.compact.splitter import new_splitter
from treewright.learn.compact.trials import TASK, list_grafts, run_trials
from treewright.runtime import Array, Runner

# A kernel returns after this much work, for progress and Ctrl-C.
WORK_IN_CALL = 50_000_000
# The pool holds a tree that is grown too large, with its buds, and a trial's subtree of the same size.
NODES_FOR_EACH_LEAF = 20


class Chain:
    """A draft that one thread at a time improves."""

    def __init__(self, problem: SearchProblem, runner: Runner) -> None:
        n_nodes = NODES_FOR_EACH_LEAF * (problem.limits.most_leaves + 2)
        self.draft = empty_draft(problem, n_nodes, runner)
        self.scratch = new_scratch(problem, n_nodes, runner)
        self._splitter, self._runner = new_splitter(problem, runner), runner
        self._grafts = runner.empty((problem.limits.most_leaves, 2), np.int64)

    @property
    def root(self) -> Any:
        """The root's record, with the tree's cost and its number of leaves."""
        return self.draft.nodes[self.draft.header["root"][0]]

    def leaves(self) -> list[int]:
        """List the leaves, from left to right."""
        leaves, waiting = [], [int(self.draft.header["root"][0])]
        while waiting:
            node = self.draft.nodes[index := waiting.pop()]
            if node["is_split"]:
                waiting += int(node["right"]), int(node["left"])
            else:
                leaves.append(index)
        return leaves

    def rows_of(self, index: int) -> Array:
        """The positions in the sample of a node's rows."""
        return self.draft.rows[self.draft.nodes["start"][index] : self.draft.nodes["end"][index]]

    def grow(self, problem: SearchProblem, n_leaves: int, work: float) -> None:
        """Grow greedily to this many leaves and prune, then polish for as long as the work allows."""
        self._run(problem, work, self.draft, first_leaves=n_leaves)

    def perturb(self, problem: SearchProblem, seed: int, n_trials: int, work: float) -> None:
        """Make this many random trials, or as many as the work allows."""
        self._run(problem, work, self.draft, seed=seed, trials_left=n_trials)

    def graft_from(self, problem: SearchProblem, donor: DraftTree) -> None:
        """Try each subtree in which another draft differs from this one."""
        columns = problem.bins.columns
        if count := self._runner.call(list_grafts, columns, self.draft, donor, self._grafts, self.scratch.waiting):
            self._run(problem, math.inf, donor, n_grafts=count)

    def _run(self, problem: SearchProblem, work: float, donor: DraftTree, **fields: int) -> None:
        task, header = np.zeros(1, TASK), self.draft.header[0]
        for name, value in (fields | {"unpolished": NO_NODE}).items():
            task[name] = value
        end = header["work"] + work
        while True:
            task["last_work"] = min(header["work"] + WORK_IN_CALL, end)
            arguments = (self.draft, donor, self._splitter, self.scratch, task, self._grafts)
            if self._runner.call(run_trials, problem, *arguments) or header["work"] >= end:
                return
            self._runner.report("", 0.0)
