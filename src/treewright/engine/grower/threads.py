"""Growing in memory: threads work depth first, and one that has work items to spare hands one to any that is idle."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treewright.engine.grower.buffers import (
    Allocator,
    SubtreeTask,
    TreePart,
    detach_item,
    join_parts,
    refuse_a_huge_tree,
)
from treewright.engine.grower.depth_first import WORK_ITEM, Splitter, WorkSharing, assemble_elsewhere, grow_depth_first
from treewright.engine.partition import BUFFER_FULL, FINISHED, SampleBuffer, enlarged, size_of
from treewright.engine.splitting.context import N_ITEMS, GrowerScratch, TreeBuffer
from treewright.runtime import Runner

# A smaller work item, in cases times columns, is over before another thread has woken up.
LEAST_WORK_TO_HAND_OVER = 8_000


@dataclass
class _Subtree(TreePart):
    """The part that one thread grows. It has samples until it is finished."""

    samples: SampleBuffer | None = None
    weight_left: float = 0.0


def grow_in_memory(
    task: SubtreeTask, make_splitter: Callable[[], Splitter], runner: Runner, stage: str = ""
) -> TreeBuffer:
    """Grow a subtree on all the runner's threads."""
    return _Grower(task, make_splitter, runner, stage).run()


class _Grower:
    def __init__(self, task: SubtreeTask, make_splitter: Callable[[], Splitter], runner: Runner, stage: str) -> None:
        self.allocator, self.n_cases = task.allocator, task.n_cases
        self.make_splitter, self.runner, self.stage = make_splitter, runner, stage
        # With shared cases a work item is copied to be handed over, so the larger half stays where it is.
        most_size = self.n_cases * 2 // 3 if self.allocator.shares else self.n_cases
        least_size = LEAST_WORK_TO_HAND_OVER // len(self.allocator.ranks.places) + 1
        self.sharing = WorkSharing(np.zeros(1, np.int64), least_size, most_size)
        self.subtrees: list[_Subtree] = []
        self.waiting: list[int] = []
        self.n_unfinished = 0
        self.failed = False
        self.changed = threading.Condition()
        self._offer(_Subtree(task.tree, samples=task.samples))

    def run(self) -> TreeBuffer:
        self.runner.map(self._work, range(self.runner.threads))
        return join_parts(self.subtrees)

    def _work(self, _: int) -> None:
        try:
            splitter, scratch = self.make_splitter(), self.allocator.new_scratch(self.n_cases)
            while (number := self._take()) is not None:
                self._grow_subtree(number, splitter, scratch)
                with self.changed:
                    self.n_unfinished -= 1
                    if not self.n_unfinished:
                        self.changed.notify_all()
        except BaseException:
            with self.changed:
                self.failed = True
                self.changed.notify_all()
            raise

    def _take(self) -> int | None:
        with self.changed:
            self.sharing.idle[0] += 1
            while not self.waiting and self.n_unfinished and not self.failed:
                self.changed.wait(0.1)
            return self.waiting.pop() if self.waiting and not self.failed else None

    def _offer(self, subtree: _Subtree) -> None:
        subtree.weight_left = float(subtree.tree.nodes[0]["weight"])
        with self.changed:
            self.subtrees.append(subtree)
            self.waiting.append(len(self.subtrees) - 1)
            self.n_unfinished += 1
            self.sharing.idle[0] -= 1
            self.changed.notify()

    def _grow_subtree(self, number: int, splitter: Splitter, scratch: GrowerScratch) -> None:
        subtree, ranks, limits = self.subtrees[number], self.allocator.ranks, self.allocator.limits
        while not self.failed and subtree.samples is not None:
            samples, tree = subtree.samples, subtree.tree
            status, spare = self.runner.call(
                grow_depth_first, splitter, ranks, samples, tree, scratch, limits, self.sharing
            )
            if status == FINISHED:
                subtree.samples, subtree.weight_left = None, 0.0
            elif status == BUFFER_FULL:
                refuse_a_huge_tree(self.subtrees, self.allocator.schema)
                subtree.samples, subtree.tree = enlarged_buffers(self.allocator, samples, tree)
            elif spare >= 0:
                self._hand_over(number, samples, spare, scratch)
            else:
                subtree.weight_left = tree.nodes["weight"][tree.work_items["node"][: tree.counts[N_ITEMS]]].sum()
                left = sum(part.weight_left for part in self.subtrees) / self.subtrees[0].tree.nodes[0]["weight"]
                self.runner.report(self.stage, max(1 - left, 0.0))

    def _hand_over(self, number: int, samples: SampleBuffer, spare: int, scratch: GrowerScratch) -> None:
        tree = self.subtrees[number].tree
        item = tree.work_items[spare]
        index, buffer = int(item["node"]), self.allocator.new_tree(int(size_of(item)))
        task = task_of_item(SubtreeTask(self.allocator, samples, tree), spare, buffer, scratch, self.runner)
        tree.counts[N_ITEMS] -= 1
        items = tree.work_items.view((np.void, WORK_ITEM.itemsize))
        items[spare : tree.counts[N_ITEMS]] = items[spare + 1 : tree.counts[N_ITEMS] + 1]
        self._offer(_Subtree(task.tree, number, index, task.samples))


def task_of_item(
    source: SubtreeTask, position: int, buffer: TreeBuffer, scratch: GrowerScratch, runner: Runner
) -> SubtreeTask:
    """Make one of the stacked work items a task that can grow apart from the rest, in an empty tree buffer."""
    allocator, samples, tree = source
    items = detach_item(tree, position, buffer).work_items
    # Without shared cases, ranges never overlap or move, and tasks can share one sample buffer.
    if allocator.shares:
        samples = allocator.new_samples(int(size_of(items[0])))
        items[0]["top"], items[0]["home"] = 0, -1
        runner.call(assemble_elsewhere, source.samples, samples, items, scratch.is_high, allocator.ranks.packing)
    return SubtreeTask(allocator, samples, buffer)


def enlarged_buffers(allocator: Allocator, samples: SampleBuffer, tree: TreeBuffer) -> tuple[SampleBuffer, TreeBuffer]:
    """Enlarge the buffers, so that the work item on top of the stack can be split."""
    item = tree.work_items[tree.counts[N_ITEMS] - 1]
    if item["shared_start"] < item["shared_stop"]:
        top, needed = int(item["top"]), int(item["top"] + size_of(item)) + 1
        samples = SampleBuffer(enlarged(samples.cases, top, needed), enlarged(samples.lists, top, needed, axis=1))
    return samples, allocator.enlarged_tree(tree)
