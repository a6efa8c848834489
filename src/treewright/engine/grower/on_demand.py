"""Growing only the nodes that a tree of limited size can reach.

Growth goes in rounds. Each shows the tree so far to a ``Demand``, which picks some of the nodes that wait, and those
are split side by side. With a limit of three leaves:

    round 1    A            round 2    A               C gains more than B and fills the tree,
               |-- waits               |-- B           so no child of either is ever looked at
               '-- waits               '-- C
"""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Protocol

import numpy as np

from treewright.engine.grower.buffers import SubtreeTask, TreePart, join_parts, refuse_a_huge_tree, trimmed
from treewright.engine.grower.depth_first import Splitter, WorkSharing, grow_depth_first
from treewright.engine.grower.threads import enlarged_buffers, grow_in_memory, task_of_item
from treewright.engine.partition import BUFFER_FULL, size_of
from treewright.engine.splitting.context import N_ITEMS, N_NODES, GrowerScratch, TreeBuffer
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

# Below so many cases times columns, a whole subtree is grown in less time than it takes to ask about its nodes.
LEAST_WORK_TO_ASK = 4_000
# That bound rises with each round, so that a very deep tree does not take a round for each level.
RISE_IN_EACH_ROUND = 1.1
# Shared unknowns are copied into each waiting node. Beyond this many times the root's cases, no more may wait.
MOST_WAITING_CASES = 4


class Demand(Protocol):
    """Says which nodes are worth splitting."""

    @property
    def most_leaves(self) -> int:
        """About how many leaves it will ask for."""

    def wanted(self, tree: Tree, is_waiting: Array, runner: Runner) -> Array:
        """The indices of the waiting leaves to split next; none, if the tree has all that it needs."""


def is_worth_asking(demand: Demand, task: SubtreeTask) -> bool:
    """Whether so few leaves are wanted that growing on demand is quicker than growing the whole tree."""
    work = task.n_cases * len(task.allocator.ranks.places)
    return bool(task.tree.counts[N_ITEMS]) and work > LEAST_WORK_TO_ASK * demand.most_leaves


def grow_on_demand(
    task: SubtreeTask, make_splitter: Callable[[], Splitter], demand: Demand, runner: Runner, stage: str
) -> TreeBuffer:
    """Grow, in memory, a tree that has every node that is asked for, and may have more."""
    return _Rounds(task, make_splitter, runner).run(demand, stage)


class _Rounds:
    def __init__(self, root: SubtreeTask, make_splitter: Callable[[], Splitter], runner: Runner) -> None:
        self.allocator, self.n_cases = root.allocator, root.n_cases
        self.make_splitter, self.runner = make_splitter, runner
        # At first the tree is a bare root, which the root's own part will replace.
        self.tree, self.waiting = trimmed(root.tree._replace(counts=np.array([0, 1, 0, 0]))), {0: root}
        self.least_size = LEAST_WORK_TO_ASK / len(root.allocator.ranks.places)
        self.tools: SimpleQueue[tuple[Splitter, GrowerScratch]] = SimpleQueue()
        for _ in range(runner.threads):
            self.tools.put((make_splitter(), self.allocator.new_scratch(self.n_cases)))

    def run(self, demand: Demand, stage: str) -> TreeBuffer:
        wanted = [0]
        while wanted:
            self._grow(sorted(wanted, key=lambda index: -_size(self.waiting[index])))
            tree, origins = Tree(self.allocator.schema, *self.tree[:4]).compacted_from(self.runner)
            wanted = origins[demand.wanted(tree, np.isin(origins, list(self.waiting)), self.runner)].tolist()
            self.least_size = min(self.least_size * RISE_IN_EACH_ROUND, self.n_cases)
            self.runner.report(stage, min(tree.n_leaves / (2 * demand.most_leaves), 1.0))
        return self.tree

    def _grow(self, wanted: list[int]) -> None:
        """Split these waiting nodes, and join what comes of them to the tree."""
        is_crowded = sum(map(_size, self.waiting.values())) > MOST_WAITING_CASES * self.n_cases
        step = self._finish if is_crowded else self._split
        results = self.runner.map(lambda index: step(self.waiting.pop(index)), wanted)
        parts, start = [TreePart(self.tree)], len(self.tree.nodes)
        for index, (tree, children) in zip(wanted, results, strict=True):
            parts.append(TreePart(tree, 0, index))
            self.waiting |= {start + place: child for place, child in children.items()}
            start += int(tree.counts[N_NODES])
        refuse_a_huge_tree(parts, self.allocator.schema)
        self.tree = join_parts(parts)

    def _split(self, task: SubtreeTask) -> tuple[TreeBuffer, dict[int, SubtreeTask]]:
        """Grow until there is a choice of large nodes; return the part, and by their places the tasks that wait."""
        allocator, samples, tree = task
        splitter, scratch = tools = self.tools.get()
        # The grower pauses as it would for an idle thread.
        sharing = WorkSharing(np.ones(1, np.int64), int(self.least_size), self.n_cases)
        try:
            while True:
                arguments = splitter, allocator.ranks, samples, tree, scratch, allocator.limits, sharing
                if self.runner.call(grow_depth_first, *arguments)[0] != BUFFER_FULL:
                    break
                samples, tree = enlarged_buffers(allocator, samples, tree)
            source = SubtreeTask(allocator, samples, tree)
            children = {
                index: task_of_item(source, position, allocator.new_tree(1), scratch, self.runner)
                for position, index in enumerate(tree.work_items["node"][: tree.counts[N_ITEMS]].tolist())
            }
        finally:
            self.tools.put(tools)
        tree.counts[N_ITEMS] = 0
        return tree, children

    def _finish(self, task: SubtreeTask) -> tuple[TreeBuffer, dict[int, SubtreeTask]]:
        return grow_in_memory(task, self.make_splitter, self.runner.part()), {}


def _size(task: SubtreeTask) -> int:
    return int(size_of(task.tree.work_items[0]))
