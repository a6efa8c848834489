"""Growing within a memory budget, with the table sharded by column (Mehta, Agrawal and Rissanen 1996).

A node that is too large for memory is split by one task for each column, and so are its lists. Any other is grown to
the end by the ordinary grower, as one task. A task writes only to new files, so it can be run again.
"""

from collections.abc import Callable
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from treewright.engine.in_memory import grow_in_memory
from treewright.engine.pieces import Piece, joined, refuse_a_huge_tree, trimmed
from treewright.engine.sharded_site import own_copy
from treewright.engine.sharded_split import split_on_disk
from treewright.engine.site import N_JOBS, Growth
from treewright.engine.split import Rule, Store
from treewright.engine.workshop import Seedling, Workshop
from treewright.runtime import Runner

# What growing in memory takes for each case besides its lists: the case, a room's arrays, and a share of the tree.
BYTES_FOR_EACH_CASE = 120
# With shared unknowns, a store is several times as long, and may have to be enlarged.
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
    seedling: Seedling
    parent: int
    place: int  # Among the nodes of the piece `parent`.


def grow_on_disk(seedling: Seedling, make_rule: Callable[[], Rule], runner: Runner, stage: str = "") -> Growth:
    if not seedling.growth.counts[N_JOBS]:
        return trimmed(seedling.growth)
    n_cases = seedling.n_cases
    store = Store(seedling.store.cases[:n_cases], seedling.store.lists[:, :n_cases])
    return _Schedule(Seedling(seedling.workshop, store, trimmed(seedling.growth)), make_rule, runner, stage).run()


class _Schedule:
    def __init__(self, root: Seedling, make_rule: Callable[[], Rule], runner: Runner, stage: str) -> None:
        self.root, self.make_rule, self.runner, self.stage = root, make_rule, runner, stage
        to_spread = max(root.n_cases // (SUBTREES_FOR_EACH_WORKER * runner.n_workers), LEAST_SUBTREE_TO_SPREAD)
        self.most_cases = min(most_cases_in_memory(root.workshop, runner), to_spread)
        self.pieces: list[Piece] = []
        self.sizes: list[int] = []
        self.large: list[_Waiting] = []
        self.small: list[_Waiting] = []
        self.whole_weight, self.weight_done = float(root.growth.nodes[0]["weight"]), 0.0
        self._queue(_Waiting(root, 0, 0))

    def run(self) -> Growth:
        while self.large or self.small:
            if self.large and not self._has_enough_subtrees():
                self._split_large()
            else:
                self._grow_small()
            refuse_a_huge_tree(self.pieces, self.root.workshop.schema)
            self.runner.report(self.stage, self.weight_done / self.whole_weight)
        return joined(self.pieces)

    def _queue(self, waiting: _Waiting) -> None:
        (self.large if waiting.seedling.n_cases > self.most_cases else self.small).append(waiting)

    def _has_enough_subtrees(self) -> bool:
        """Enough to keep every worker busy, or to hold too much of the disk."""
        parents = {waiting.parent for waiting in self.small}
        return (
            sum(waiting.seedling.n_cases for waiting in self.small)
            >= SUBTREES_FOR_EACH_WORKER * self.runner.n_workers * self.most_cases
            or len(parents) >= MOST_WAITING_PARENTS
            or sum(self.sizes[parent] for parent in parents) > 1.5 * self.root.n_cases
        )

    def _split_large(self) -> None:
        """A cluster gets a level's nodes side by side, since each exchange with it takes a while."""
        count = MOST_NODES_AT_ONCE if self.runner.budget and self.runner.budget.cluster else 1
        nodes, self.large = self.large[-count:], self.large[:-count]
        families = self.runner.overlap(lambda node: split_on_disk(node.seedling, self.make_rule(), self.runner), nodes)
        for node, (growth, children) in zip(nodes, families, strict=True):
            number = self._keep(node, own_copy(trimmed(growth)))
            # The largest comes last, so that its parent's files can go as soon as it is split.
            for index, child in sorted(children.items(), key=lambda child: -child[1].n_cases):
                self._queue(_Waiting(child, number, index))
                self.weight_done -= child.growth.nodes[0]["weight"]

    def _grow_small(self) -> None:
        nodes, self.small, rule = sorted(self.small, key=lambda node: -node.seedling.n_cases), [], self.make_rule()
        # Tiny subtrees, as below a test of many levels, share a task.
        ends = np.cumsum([node.seedling.n_cases for node in nodes]) // max(self.most_cases // TASKS_FOR_FULL_SUBTREE, 1)
        batches = [
            [node.seedling for _, node in some] for _, some in groupby(zip(ends, nodes, strict=True), itemgetter(0))
        ]
        grown = self.runner.spread(_grow_subtrees, [(batch, rule) for batch in batches])
        for node, growth in zip(nodes, chain.from_iterable(grown), strict=True):
            self._keep(node, growth)

    def _keep(self, node: _Waiting, growth: Growth) -> int:
        self.pieces.append(Piece(growth, node.parent, node.place))
        self.sizes.append(node.seedling.n_cases)
        self.weight_done += growth.nodes[0]["weight"]
        return len(self.pieces) - 1


def most_cases_in_memory(workshop: Workshop, runner: Runner) -> float:
    each = 8 * workshop.n_lists * (GROWTH_WITH_UNKNOWNS if workshop.shares else 1) + BYTES_FOR_EACH_CASE
    return max(SUBTREES_SHARE_OF_BUDGET * runner.task_bytes / each, LEAST_SUBTREE)


def _grow_subtrees(runner: Runner, seedlings: list[Seedling], rule: Rule) -> list[Growth]:
    return [_grow_subtree(runner, seedling, rule) for seedling in seedlings]


def _grow_subtree(runner: Runner, seedling: Seedling, rule: Rule) -> Growth:
    (workshop, stored, growth), n_cases = seedling, seedling.n_cases
    store = workshop.new_store(n_cases)
    store.cases.view(np.uint8)[: stored.cases.nbytes] = stored.cases.view(np.uint8)
    store.lists[:, :n_cases] = stored.lists
    copy = Seedling(workshop, store, own_copy(growth))
    return own_copy(grow_in_memory(copy, lambda: own_copy(rule), runner.in_memory()))
