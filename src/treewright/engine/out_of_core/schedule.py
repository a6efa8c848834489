"""The order of work when a tree grows within a memory budget (after Mehta, Agrawal and Rissanen 1996).

A node that is too large for memory is split on disk, by one task for each column. Any other is grown to the end by the
ordinary grower, as one task. A task writes only to new files, so it can be run again. If a million cases fit:

    2.5M  on disk
    |-- 0.7M  waits, then grows in memory
    '-- 1.8M  on disk, after which the root's files are needed only by the 0.7M
        |-- 0.9M  in memory
        '-- 0.9M  in memory, beside the other two if there are workers
"""

from collections.abc import Callable
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from treewright.engine.grower.buffers import Allocator, SubtreeTask, TreePart, join_parts, refuse_a_huge_tree, trimmed
from treewright.engine.grower.depth_first import Splitter
from treewright.engine.grower.threads import grow_in_memory
from treewright.engine.out_of_core.large_node import own_copy, split_on_disk
from treewright.engine.partition import SampleBuffer
from treewright.engine.splitting.context import N_ITEMS, TreeBuffer
from treewright.runtime import Runner

# What growing in memory takes for each case besides its lists: the case, its scratch, and a share of the tree.
BYTES_FOR_EACH_CASE = 120
# With shared unknowns, a sample buffer is several times as long, and may have to be enlarged.
GROWTH_WITH_UNKNOWNS = 5
SUBTREES_SHARE_OF_BUDGET = 0.75
LEAST_SUBTREE = 64
# A subtree that fits is still split further, down to this size, until there are some for each worker.
LEAST_SUBTREE_TO_SPREAD = 50_000
SUBTREES_FOR_EACH_WORKER = 4
# Waiting subtrees keep their parents' files open.
MOST_WAITING_PARENTS = 64
MOST_NODES_AT_ONCE = 16
TASKS_FOR_FULL_SUBTREE = 8


class _Waiting(NamedTuple):
    task: SubtreeTask
    parent: int
    place: int  # Among the nodes of the piece `parent`.


def grow_on_disk(task: SubtreeTask, make_splitter: Callable[[], Splitter], runner: Runner, stage: str) -> TreeBuffer:
    """Grow a subtree within the runner's budget."""
    if not task.tree.counts[N_ITEMS]:
        return trimmed(task.tree)
    n_cases = task.n_cases
    samples = SampleBuffer(task.samples.cases[:n_cases], task.samples.lists[:, :n_cases])
    return _Schedule(SubtreeTask(task.allocator, samples, trimmed(task.tree)), make_splitter, runner, stage).run()


class _Schedule:
    def __init__(self, root: SubtreeTask, make_splitter: Callable[[], Splitter], runner: Runner, stage: str) -> None:
        self.root, self.make_splitter, self.runner, self.stage = root, make_splitter, runner, stage
        to_spread = max(root.n_cases // (SUBTREES_FOR_EACH_WORKER * runner.n_workers), LEAST_SUBTREE_TO_SPREAD)
        self.most_cases = min(most_cases_in_memory(root.allocator, runner), to_spread)
        self.tree_parts: list[TreePart] = []
        self.sizes: list[int] = []
        self.large: list[_Waiting] = []
        self.small: list[_Waiting] = []
        self.whole_weight, self.weight_done = float(root.tree.nodes[0]["weight"]), 0.0
        self._queue(_Waiting(root, 0, 0))

    def run(self) -> TreeBuffer:
        while self.large or self.small:
            if self.large and not self._has_enough_subtrees():
                self._split_large()
            else:
                self._grow_small()
            refuse_a_huge_tree(self.tree_parts, self.root.allocator.schema)
            self.runner.report(self.stage, self.weight_done / self.whole_weight)
        return join_parts(self.tree_parts)

    def _queue(self, waiting: _Waiting) -> None:
        (self.large if waiting.task.n_cases > self.most_cases else self.small).append(waiting)

    def _has_enough_subtrees(self) -> bool:
        """Whether enough small subtrees wait to keep every worker busy, or to hold too much of the disk."""
        parents = {waiting.parent for waiting in self.small}
        return (
            sum(waiting.task.n_cases for waiting in self.small)
            >= SUBTREES_FOR_EACH_WORKER * self.runner.n_workers * self.most_cases
            or len(parents) >= MOST_WAITING_PARENTS
            or sum(self.sizes[parent] for parent in parents) > 1.5 * self.root.n_cases
        )

    def _split_large(self) -> None:
        """Split the latest large node. A cluster gets several side by side, since each exchange with it is slow."""
        count = MOST_NODES_AT_ONCE if self.runner.budget and self.runner.budget.cluster else 1
        nodes, self.large = self.large[-count:], self.large[:-count]
        families = self.runner.overlap(lambda node: split_on_disk(node.task, self.make_splitter(), self.runner), nodes)
        for node, (tree, children) in zip(nodes, families, strict=True):
            number = self._keep(node, own_copy(trimmed(tree)))
            # The largest comes last, so that its parent's files can go as soon as it is split.
            for index, child in sorted(children.items(), key=lambda child: -child[1].n_cases):
                self._queue(_Waiting(child, number, index))
                self.weight_done -= child.tree.nodes[0]["weight"]

    def _grow_small(self) -> None:
        nodes, self.small, splitter = sorted(self.small, key=lambda node: -node.task.n_cases), [], self.make_splitter()
        # Tiny subtrees, as below a test of many levels, share a task.
        ends = np.cumsum([node.task.n_cases for node in nodes]) // max(self.most_cases // TASKS_FOR_FULL_SUBTREE, 1)
        batches = [[node.task for _, node in some] for _, some in groupby(zip(ends, nodes, strict=True), itemgetter(0))]
        grown = self.runner.spread(_grow_subtrees, [(batch, splitter) for batch in batches])
        for node, tree in zip(nodes, chain.from_iterable(grown), strict=True):
            self._keep(node, tree)

    def _keep(self, node: _Waiting, tree: TreeBuffer) -> int:
        self.tree_parts.append(TreePart(tree, node.parent, node.place))
        self.sizes.append(node.task.n_cases)
        self.weight_done += tree.nodes[0]["weight"]
        return len(self.tree_parts) - 1


def most_cases_in_memory(allocator: Allocator, runner: Runner) -> float:
    """How many cases a subtree may have, and still be grown in memory by one task."""
    each = 8 * allocator.n_lists * (GROWTH_WITH_UNKNOWNS if allocator.shares else 1) + BYTES_FOR_EACH_CASE
    return max(SUBTREES_SHARE_OF_BUDGET * runner.task_bytes / each, LEAST_SUBTREE)


def _grow_subtrees(runner: Runner, tasks: list[SubtreeTask], splitter: Splitter) -> list[TreeBuffer]:
    return [_grow_subtree(runner, task, splitter) for task in tasks]


def _grow_subtree(runner: Runner, task: SubtreeTask, splitter: Splitter) -> TreeBuffer:
    (allocator, stored, tree), n_cases = task, task.n_cases
    samples = allocator.new_samples(n_cases)
    samples.cases.view(np.uint8)[: stored.cases.nbytes] = stored.cases.view(np.uint8)
    samples.lists[:, :n_cases] = stored.lists
    copy = SubtreeTask(allocator, samples, own_copy(tree))
    return own_copy(grow_in_memory(copy, lambda: own_copy(splitter), runner.in_memory()))
