"""Growing in memory: threads work depth first, and one that has jobs to spare hands one to any that is idle."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treewright.engine.cases import FINISHED, NEEDS_ROOM, enlarged, size_of
from treewright.engine.pieces import Piece, joined, refuse_a_huge_tree
from treewright.engine.site import N_JOBS, Growth, Room
from treewright.engine.split import JOB, Rule, Sharing, Store, assemble_elsewhere, grow_depth_first
from treewright.engine.workshop import Seedling, transplant
from treewright.runtime import Runner

# A smaller job, in cases times columns, is over before another thread has woken up.
LEAST_WORK_TO_HAND_OVER = 8_000


@dataclass
class _Subtree(Piece):
    """The piece that one thread grows. It has a store until it is finished."""

    store: Store | None = None
    weight_left: float = 0.0


def grow_in_memory(seedling: Seedling, make_rule: Callable[[], Rule], runner: Runner, stage: str = "") -> Growth:
    return _Grower(seedling, make_rule, runner, stage).run()


class _Grower:
    def __init__(self, seedling: Seedling, make_rule: Callable[[], Rule], runner: Runner, stage: str) -> None:
        self.workshop, self.n_cases = seedling.workshop, seedling.n_cases
        self.make_rule, self.runner, self.stage = make_rule, runner, stage
        # With shared cases a job is copied to be handed over, so the larger half stays where it is.
        most_size = self.n_cases * 2 // 3 if self.workshop.shares else self.n_cases
        least_size = LEAST_WORK_TO_HAND_OVER // len(self.workshop.ranks.places) + 1
        self.sharing = Sharing(np.zeros(1, np.int64), least_size, most_size)
        self.subtrees: list[_Subtree] = []
        self.waiting: list[int] = []
        self.n_unfinished = 0
        self.failed = False
        self.changed = threading.Condition()
        self._offer(_Subtree(seedling.growth, store=seedling.store))

    def run(self) -> Growth:
        self.runner.map(self._work, range(self.runner.threads))
        return joined(self.subtrees)

    def _work(self, _: int) -> None:
        try:
            rule, room = self.make_rule(), self.workshop.new_room(self.n_cases)
            while (number := self._take()) is not None:
                self._grow_subtree(number, rule, room)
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
        subtree.weight_left = float(subtree.growth.nodes[0]["weight"])
        with self.changed:
            self.subtrees.append(subtree)
            self.waiting.append(len(self.subtrees) - 1)
            self.n_unfinished += 1
            self.sharing.idle[0] -= 1
            self.changed.notify()

    def _grow_subtree(self, number: int, rule: Rule, room: Room) -> None:
        subtree, ranks, bounds = self.subtrees[number], self.workshop.ranks, self.workshop.bounds
        while not self.failed and subtree.store is not None:
            store, growth = subtree.store, subtree.growth
            status, spare = self.runner.call(grow_depth_first, rule, ranks, store, growth, room, bounds, self.sharing)
            if status == FINISHED:
                subtree.store, subtree.weight_left = None, 0.0
            elif status == NEEDS_ROOM:
                self._make_room(subtree, store)
            elif spare >= 0:
                self._hand_over(number, store, spare, room)
            else:
                subtree.weight_left = growth.nodes["weight"][growth.jobs["node"][: growth.counts[N_JOBS]]].sum()
                left = sum(part.weight_left for part in self.subtrees) / self.subtrees[0].growth.nodes[0]["weight"]
                self.runner.report(self.stage, max(1 - left, 0.0))

    def _hand_over(self, number: int, store: Store, spare: int, room: Room) -> None:
        growth = self.subtrees[number].growth
        index, size = int(growth.jobs[spare]["node"]), int(size_of(growth.jobs[spare]))
        gift = transplant(growth, spare, self.workshop.new_growth(size))
        growth.counts[N_JOBS] -= 1
        jobs = growth.jobs.view((np.void, JOB.itemsize))
        jobs[spare : growth.counts[N_JOBS]] = jobs[spare + 1 : growth.counts[N_JOBS] + 1]
        if self.workshop.shares:
            # Without shared cases, ranges never overlap or move, and threads can share one store.
            source, store = store, self.workshop.new_store(size)
            gift.jobs[0]["top"], gift.jobs[0]["home"] = 0, -1
            self.runner.call(assemble_elsewhere, source, store, gift.jobs, room.is_high, self.workshop.ranks.packing)
        self._offer(_Subtree(gift, number, index, store))

    def _make_room(self, subtree: _Subtree, store: Store) -> None:
        refuse_a_huge_tree(self.subtrees, self.workshop.schema)
        growth = subtree.growth = self.workshop.with_room(subtree.growth)
        job = growth.jobs[growth.counts[N_JOBS] - 1]
        if job["shared_start"] < job["shared_stop"]:
            top, needed = int(job["top"]), int(job["top"] + size_of(job)) + 1
            subtree.store = Store(enlarged(store.cases, top, needed), enlarged(store.lists, top, needed, axis=1))
