"""Growing a whole tree: threads work depth first, and one that has jobs to spare hands one to any that is idle."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treewright.engine.cases import CASE, FINISHED, NEEDS_ROOM, branches_room, cases_of, enlarged, size_of
from treewright.engine.ranking import ROOM_WITH_UNKNOWNS, RankedTable
from treewright.engine.scan import scan_room
from treewright.engine.site import N_GROUPS, N_JOBS, N_NODES, N_SURROGATES, Growth, Room
from treewright.engine.split import JOB, Bounds, Rule, Sharing, Store, assemble_elsewhere, grow_depth_first, weigh_leaf
from treewright.engine.tally import tally_room
from treewright.engine.thresholds import SNAPPED, place_thresholds
from treewright.errors import TreewrightError
from treewright.kernels import Array, Runner
from treewright.model.nodes import NO_BRANCH, NODE, THRESHOLD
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


@dataclass(frozen=True)
class Plan:
    """What the engine needs to know besides the rule. The first three are the user's, and the rest the learner's.

    ``first_test`` is a tree whose root's test is forced on the root.
    """

    max_depth: int | None = None
    branches_unknowns: bool = False
    first_test: Tree | None = None
    thresholds: int = SNAPPED
    shares_unknowns: bool = True
    counts_cases: bool = False
    least_leaf_cases: float = 0
    least_leaf_weight: float = 0
    most_surrogates: int = 0
    seed: int = 0


class Grown(NamedTuple):
    """The tree is not compacted. ``dealt`` are the cases in the order of its leaves, unless some were shared out."""

    tree: Tree
    dealt: Array | None


def grow(ranked: RankedTable, make_rule: Callable[[], Rule], plan: Plan, runner: Runner) -> Grown:
    """Grow a tree on the ranked rows. Each thread makes a rule of its own."""
    tree, dealt = _Grower(ranked, make_rule, plan, runner).run()
    schema = tree.schema
    is_single = np.zeros(len(schema.columns), bool)
    if schema.precision == "single":
        is_single[:] = [column.kind == "number" for column in schema.columns]
    for tests in (tree.nodes, tree.surrogates):
        runner.call(place_thresholds, tests, ranked.ranks, plan.thresholds, is_single)
    if plan.first_test is not None and tree.nodes[0]["is_forced"]:
        for name in ("threshold", "lower", "upper", "strict"):
            tree.nodes[0][name] = plan.first_test.nodes[0][name]
    return Grown(tree, dealt)


class Workshop:
    """The bounds and the arrays that ``grow_depth_first`` takes. A pruner that grows a subtree again needs them too."""

    def __init__(self, ranked: RankedTable, plan: Plan) -> None:
        self.ranked, self.plan, ranks = ranked, plan, ranked.ranks
        self.most_branches = int(ranks.n_values[ranks.has_levels].max(initial=3)) + 1
        self.bounds = Bounds(
            2**62 if plan.max_depth is None else int(plan.max_depth),
            float(plan.least_leaf_cases) if plan.branches_unknowns else math.inf,
            float(plan.least_leaf_weight),
            int(plan.most_surrogates),
        )

    def new_growth(self, n_cases: int) -> Growth:
        more = self.most_branches + 1
        n_nodes = min(n_cases, 16_384) + 2 * more
        return Growth(
            np.empty(n_nodes, NODE),
            np.empty((n_nodes, self.ranked.table.n_classes)),
            np.empty(n_nodes + more * self.bounds.most_surrogates, np.int32),
            np.empty(64 * self.bounds.most_surrogates, NODE),
            np.zeros(64 + 2 * more, JOB),
            np.array([1, 1, 0, 0], np.int64),
        )

    def new_room(self, n_cases: int) -> Room:
        table, ranks = self.ranked.table, self.ranked.ranks
        rows_listed = table.n_rows if len(self.ranked.lists) else 0
        is_detailed = table.targets is not None or (self.plan.counts_cases and self.ranked.weights is not None)
        n_labels = 1 << ranks.packing.label_bits
        return Room(
            tally_room(int(ranks.offsets[-1]), n_cases, is_detailed),
            scan_room(n_cases, max(table.n_classes, 2)),
            branches_room(n_cases, self.most_branches, table.n_classes),
            entries=np.empty(n_cases, np.int64),
            weight_of_row=np.empty(rows_listed),
            amount_of_row=np.empty(0 if table.targets is None else rows_listed),
            is_high=np.empty(rows_listed, np.uint8),
            branch_of_row=np.empty(rows_listed, np.uint32),
            totals=np.empty(n_labels),
            present=np.empty(n_labels + 1, np.uint32),
            places=np.empty(len(ranks.places), np.uint64),
            offsets=np.empty(len(ranks.places), np.int64),
            blank=_blank_node(),
        )


class _Grower(Workshop):
    def __init__(self, ranked: RankedTable, make_rule: Callable[[], Rule], plan: Plan, runner: Runner) -> None:
        super().__init__(ranked, plan)
        self.make_rule, self.runner = make_rule, runner
        ranks, n_cases = ranked.ranks, len(ranked.rows)
        self.shares = ranked.has_unknowns and plan.shares_unknowns and not plan.branches_unknowns
        # With shared cases a job is copied to be handed over, so the larger half stays where it is.
        most_size = n_cases * 2 // 3 if self.shares else n_cases
        self.sharing = Sharing(np.zeros(1, np.int64), LEAST_WORK_TO_HAND_OVER // len(ranks.places) + 1, most_size)
        self.subtrees: list[_Subtree] = []
        self.waiting: list[int] = []
        self.n_unfinished = 0
        self.failed = False
        self.changed = threading.Condition()

    def run(self) -> Grown:
        table, rows, weights = self.ranked.table, self.ranked.rows, self.ranked.weights
        store = Store(cases_of(table, rows, weights, self.ranked.lists.shape[1]), self.ranked.lists)
        growth = self.new_growth(len(rows))
        growth.nodes[:1], root = _blank_node(), growth.nodes[0]
        is_whole = len(rows) == table.n_rows and weights is table.weights
        class_weights = table.class_weights if is_whole else np.bincount(table.labels[rows], weights, table.n_classes)
        growth.class_weights[0], root["n_cases"] = class_weights, len(rows)
        weigh_leaf(root, growth.class_weights[0], 0)
        if table.targets is not None:
            targets = table.targets[rows]
            root["mean"] = targets[0] + np.average(targets - targets[0], weights=weights)
            root["squares"] = np.average((targets - root["mean"]) ** 2, weights=weights) * root["weight"]
        job = growth.jobs[0]
        job["stop"] = job["top"] = len(rows)
        job["unit"], job["seed"] = weights is None, self.plan.seed
        if self.plan.first_test is not None and self.bounds.max_depth:
            self._force(growth, self.plan.first_test)
        goes_on = root["is_forced"] or not self.make_rule().stops(root, growth.class_weights[0])
        growth.counts[N_JOBS] = goes_on and self.bounds.max_depth > 0
        self._offer(_Subtree(store, growth))
        self.runner.map(self._work, range(self.runner.threads))
        return Grown(self._joined(), None if self.shares else store.cases[: len(rows)])

    def _force(self, growth: Growth, stump: Tree) -> None:
        root, test = growth.nodes[0], stump.nodes[0]
        for name in ("kind", "column", "n_branches", "score"):
            root[name] = test[name]
        if test["kind"] == THRESHOLD:
            below = self.ranked.distinct(test["column"]).searchsorted(test["threshold"], "right") - 1
            root["threshold"] = root["upper"] = below
        root["is_forced"], growth.counts[N_GROUPS] = True, len(stump.groups)
        growth.groups[: len(stump.groups)] = stump.groups

    def _work(self, _: int) -> None:
        try:
            rule, room = self.make_rule(), self.new_room(len(self.ranked.rows))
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
            status, spare = self.runner.call(
                grow_depth_first, rule, ranks, store, growth, room, self.bounds, self.sharing
            )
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
        gift = self.new_growth(size)
        gift.nodes[0], gift.class_weights[0] = growth.nodes[index], growth.class_weights[index]
        gift.jobs[0] = growth.jobs[spare]
        gift.jobs[0]["node"] = 0
        growth.counts[N_JOBS] -= 1
        jobs = growth.jobs.view((np.void, JOB.itemsize))
        jobs[spare : growth.counts[N_JOBS]] = jobs[spare + 1 : growth.counts[N_JOBS] + 1]
        if self.shares:
            # Without shared cases, ranges never overlap or move, and threads can share one store.
            room = size * ROOM_WITH_UNKNOWNS
            source, store = store, Store(np.empty(room, CASE), np.empty((len(store.lists), room), np.int64))
            gift.jobs[0]["top"], gift.jobs[0]["home"] = 0, -1
            self.runner.call(assemble_elsewhere, source, store, gift.jobs)
        self._offer(_Subtree(store, gift, number, index))

    def _make_room(self, subtree: _Subtree, store: Store) -> None:
        nodes, class_weights, groups, surrogates, jobs, counts = subtree.growth
        n_jobs, n_nodes, n_groups, n_surrogates = counts.tolist()
        self._refuse_a_huge_tree()
        more = self.most_branches + 1
        subtree.growth = Growth(
            enlarged(nodes, n_nodes, n_nodes + more),
            enlarged(class_weights, n_nodes, n_nodes + more),
            enlarged(groups, n_groups, n_groups + more * (1 + self.bounds.most_surrogates)),
            enlarged(surrogates, n_surrogates, n_surrogates + self.bounds.most_surrogates),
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
        n_groups = sum(int(subtree.growth.counts[N_GROUPS]) for subtree in self.subtrees)
        if n_nodes * (NODE.itemsize + 8 * table.n_classes) + 4 * n_groups > MOST_TREE_BYTES:
            widest = max(table.schema.columns, key=lambda column: len(column.levels))
            advice = f"leave out {widest.name!r}, which has {len(widest.levels):,} levels, " if widest.levels else ""
            raise TreewrightError(
                f"The tree has passed the limit of {MOST_TREE_BYTES >> 30} GB, with {n_nodes:,} nodes for "
                f"{table.n_classes:,} classes. Check the target, {advice}or set max_depth."
            )

    def _joined(self) -> Tree:
        parts = [subtree.growth for subtree in self.subtrees]
        n_nodes, n_groups, n_surrogates = (
            [int(part.counts[which]) for part in parts] for which in (N_NODES, N_GROUPS, N_SURROGATES)
        )
        nodes = _end_to_end([part.nodes for part in parts], n_nodes)
        surrogates = _end_to_end([part.surrogates for part in parts], n_surrogates)
        if len(parts) > 1:
            roots, tables, stand_ins = (np.cumsum([0, *counts])[:-1] for counts in (n_nodes, n_groups, n_surrogates))
            for name, starts in (("first_child", roots), ("groups", tables), ("surrogates", stand_ins)):
                nodes[name] += np.repeat(starts, n_nodes)
            surrogates["groups"] += np.repeat(tables, n_surrogates)
            for subtree, root in reversed(list(zip(self.subtrees, roots, strict=True))[1:]):
                nodes[roots[subtree.parent] + subtree.index] = nodes[root]
        class_weights = _end_to_end([part.class_weights for part in parts], n_nodes)
        groups = _end_to_end([part.groups for part in parts], n_groups)
        return Tree(self.ranked.table.schema, nodes, class_weights, groups, surrogates)


def _blank_node() -> Array:
    blank = np.zeros(1, NODE)
    blank["unknown"] = NO_BRANCH
    return blank


def _end_to_end(arrays: list[Array], lengths: list[int]) -> Array:
    if len(arrays) == 1:
        return arrays[0][: lengths[0]]
    used = [array[:length].view(np.uint8) for array, length in zip(arrays, lengths, strict=True)]
    return np.concatenate(used).view(arrays[0].dtype)
