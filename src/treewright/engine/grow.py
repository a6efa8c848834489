"""Growing a whole tree: threads work depth first, and one that has jobs to spare hands one to any that is idle."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treewright.engine.cases import CASE, FINISHED, NEEDS_ROOM, branches_room, cases_of, enlarged, size_of
from treewright.engine.ranking import ROOM_WITH_UNKNOWNS, RankedTable
from treewright.engine.runs import CELLS_IN_WORD, Tally
from treewright.engine.scan import scan_room
from treewright.engine.split import (
    JOB,
    N_GROUPS,
    N_JOBS,
    N_NODES,
    Growth,
    Room,
    Rule,
    Sharing,
    Store,
    assemble_elsewhere,
    grow_depth_first,
    start_as_leaf,
)
from treewright.errors import TreewrightError
from treewright.kernels import Array, Runner
from treewright.model.nodes import NODE
from treewright.model.tree import Tree

# A smaller job, in cases times columns, is over before another thread has woken up.
LEAST_WORK_TO_HAND_OVER = 8_000
MOST_TREE_BYTES = 4 << 30


@dataclass
class _Subtree:
    """A part of the tree that one thread grows. Its root stands in for node ``index`` of the part ``parent``."""

    store: Store | None
    growth: Growth
    parent: int = 0
    index: int = 0
    weight_left: float = 0.0


def grow(ranked: RankedTable, make_rule: Callable[[], Rule], runner: Runner) -> Tree:
    """The tree that a rule grows on the ranked rows. Its thresholds are still ranks, and it is not compacted."""
    return _Grower(ranked, make_rule, runner).run()


class _Grower:
    def __init__(self, ranked: RankedTable, make_rule: Callable[[], Rule], runner: Runner) -> None:
        self.ranked, self.make_rule, self.runner = ranked, make_rule, runner
        ranks = ranked.ranks
        self.most_branches = int(ranks.n_values[ranks.has_levels].max(initial=2))
        n_cases = len(ranked.rows)
        # With unknowns a job is copied to be handed over, so the larger half stays where it is.
        most_size = n_cases * 2 // 3 if ranked.has_unknowns else n_cases
        self.sharing = Sharing(np.zeros(1, np.int64), LEAST_WORK_TO_HAND_OVER // len(ranks.places) + 1, most_size)
        self.subtrees: list[_Subtree] = []
        self.waiting: list[int] = []
        self.n_unfinished = 0
        self.failed = False
        self.changed = threading.Condition()

    def run(self) -> Tree:
        table, rows = self.ranked.table, self.ranked.rows
        store = Store(cases_of(table, rows, self.ranked.lists.shape[1]), self.ranked.lists)
        growth = self._new_growth(len(rows))
        if len(rows) == table.n_rows:
            growth.class_weights[0] = table.class_weights
        else:
            growth.class_weights[0] = np.bincount(table.labels[rows], table.weights_of(rows), table.n_classes)
        start_as_leaf(growth.nodes[0], growth.class_weights[0], 0)
        job = growth.jobs[0]
        job["stop"] = job["top"] = len(rows)
        job["unit"] = table.weights is None
        growth.counts[N_JOBS] = not self.make_rule().stops(growth.class_weights[0], 0)
        self._offer(_Subtree(store, growth))
        self.runner.map(self._work, range(self.runner.threads))
        return self._joined()

    def _work(self, _: int) -> None:
        try:
            rule, room = self.make_rule(), self._new_room()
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
        subtree, ranks = self.subtrees[number], self.ranked.ranks
        while not self.failed and subtree.store is not None:
            store, growth = subtree.store, subtree.growth
            status, spare = self.runner.call(grow_depth_first, rule, ranks, store, growth, room, self.sharing)
            if status == FINISHED:
                subtree.store, subtree.weight_left = None, 0.0
            elif status == NEEDS_ROOM:
                self._make_room(subtree, store)
            elif spare >= 0:
                self._hand_over(number, store, spare)
            else:
                subtree.weight_left = growth.nodes["weight"][growth.jobs["node"][: growth.counts[N_JOBS]]].sum()
                left = sum(part.weight_left for part in self.subtrees) / self.subtrees[0].growth.nodes[0]["weight"]
                self.runner.report("Growing the tree", max(1 - left, 0.0))

    def _hand_over(self, number: int, store: Store, spare: int) -> None:
        growth = self.subtrees[number].growth
        index, size = int(growth.jobs[spare]["node"]), int(size_of(growth.jobs[spare]))
        gift = self._new_growth(size)
        gift.nodes[0], gift.class_weights[0] = growth.nodes[index], growth.class_weights[index]
        gift.jobs[0] = growth.jobs[spare]
        gift.jobs[0]["node"] = 0
        growth.counts[N_JOBS] -= 1
        jobs = growth.jobs.view((np.void, JOB.itemsize))
        jobs[spare : growth.counts[N_JOBS]] = jobs[spare + 1 : growth.counts[N_JOBS] + 1]
        if self.ranked.has_unknowns:
            # Without unknowns, ranges never overlap or move, and threads can share one store.
            room = size * ROOM_WITH_UNKNOWNS
            source, store = store, Store(np.empty(room, CASE), np.empty((len(store.lists), room), np.int64))
            gift.jobs[0]["top"], gift.jobs[0]["home"] = 0, -1
            self.runner.call(assemble_elsewhere, source, store, gift.jobs)
        self._offer(_Subtree(store, gift, number, index))

    def _make_room(self, subtree: _Subtree, store: Store) -> None:
        nodes, class_weights, groups, jobs, counts = subtree.growth
        n_jobs, n_nodes, n_groups = counts.tolist()
        self._refuse_a_huge_tree()
        more = self.most_branches + 1
        subtree.growth = Growth(
            enlarged(nodes, n_nodes, n_nodes + more),
            enlarged(class_weights, n_nodes, n_nodes + more),
            enlarged(groups, n_groups, n_groups + more),
            enlarged(jobs, n_jobs, n_jobs + more),
            counts,
        )
        job = jobs[n_jobs - 1]
        if job["shared_start"] < job["shared_stop"]:
            top, needed = int(job["top"]), int(job["top"] + size_of(job))
            subtree.store = Store(enlarged(store.cases, top, needed), enlarged(store.lists, top, needed, axis=1))

    def _refuse_a_huge_tree(self) -> None:
        table = self.ranked.table
        n_nodes = sum(int(subtree.growth.counts[N_NODES]) for subtree in self.subtrees)
        if n_nodes * (NODE.itemsize + 8 * table.n_classes) > MOST_TREE_BYTES:
            widest = max(table.schema.columns, key=lambda column: len(column.levels))
            advice = f"leave out {widest.name!r}, which has {len(widest.levels):,} levels, " if widest.levels else ""
            raise TreewrightError(
                f"The tree has passed the limit of {MOST_TREE_BYTES >> 30} GB, with {n_nodes:,} nodes for "
                f"{table.n_classes:,} classes. Check the target, {advice}or set max_depth."
            )

    def _new_growth(self, n_cases: int) -> Growth:
        more = self.most_branches + 1
        n_nodes = min(n_cases // 2, 16_384) + 2 * more
        return Growth(
            np.zeros(n_nodes, NODE),
            np.empty((n_nodes, self.ranked.table.n_classes)),
            np.empty(2 * more, np.int32),
            np.zeros(64 + 2 * more, JOB),
            np.array([1, 1, 0], np.int64),
        )

    def _new_room(self) -> Room:
        table, n_cases, n_cells = self.ranked.table, len(self.ranked.rows), int(self.ranked.ranks.offsets[-1])
        rows_listed = table.n_rows if len(self.ranked.lists) else 0
        return Room(
            Tally(np.zeros(n_cells), np.zeros(n_cells // CELLS_IN_WORD, np.uint64)),
            scan_room(n_cases, table.n_classes),
            branches_room(n_cases, self.most_branches, table.n_classes),
            entries=np.empty(n_cases, np.int64),
            entry_weights=np.empty(min(n_cases, n_cells)),
            weight_of_row=np.empty(rows_listed),
            is_high=np.empty(rows_listed, np.uint8),
            branch_of_row=np.empty(rows_listed, np.uint32),
            known_class_weights=np.empty(table.n_classes),
            present=np.empty(table.n_classes + 1, np.uint32),
        )

    def _joined(self) -> Tree:
        parts = [subtree.growth for subtree in self.subtrees]
        n_nodes, n_groups = ([int(part.counts[which]) for part in parts] for which in (N_NODES, N_GROUPS))
        roots = np.cumsum([0, *n_nodes])[:-1]
        nodes = _end_to_end([part.nodes.view((np.void, NODE.itemsize)) for part in parts], n_nodes).view(NODE)
        nodes["first_child"] += np.repeat(roots, n_nodes)
        nodes["groups"] += np.repeat(np.cumsum([0, *n_groups])[:-1], n_nodes)
        for subtree, root in reversed(list(zip(self.subtrees, roots, strict=True))[1:]):
            nodes[roots[subtree.parent] + subtree.index] = nodes[root]
        class_weights = _end_to_end([part.class_weights for part in parts], n_nodes)
        groups = _end_to_end([part.groups for part in parts], n_groups)
        return Tree(self.ranked.table.schema, nodes, class_weights, groups)


def _end_to_end(arrays: list[Array], lengths: list[int]) -> Array:
    return np.concatenate([array[:length] for array, length in zip(arrays, lengths, strict=True)])
