"""What a tree is grown with: the learner's plan, and the arrays that the kernels take."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from treewright.engine.cases import CASE, branches_room, enlarged
from treewright.engine.ranking import ROOM_WITH_UNKNOWNS, RankedTable
from treewright.engine.scan import scan_room
from treewright.engine.site import Growth, Room
from treewright.engine.split import JOB, Bounds, Store
from treewright.engine.tally import tally_room
from treewright.engine.thresholds import SNAPPED
from treewright.model.nodes import NO_BRANCH, NODE
from treewright.model.tree import Tree
from treewright.runtime import Array, Empty, transient

# Room that is never written to costs nothing, and saves copying.
MOST_FIRST_BYTES = 16 << 20


@dataclass(frozen=True)
class Plan:
    """What the engine needs to know besides the rule. The first four are the user's, and the rest the learner's.

    ``first_test`` is a tree whose root's test is forced on the root. A learner that prunes what it has grown
    first makes a copy, if it ``keeps_grown``.
    """

    max_depth: int | None = None
    branches_unknowns: bool = False
    first_test: Tree | None = None
    keeps_grown: bool = True
    thresholds: int = SNAPPED
    shares_unknowns: bool = True
    counts_cases: bool = False
    least_leaf_cases: float = 0
    least_leaf_weight: float = 0
    most_surrogates: int = 0
    seed: int = 0


class Workshop:
    """Makes the arrays for growing on one ranked table. It holds none of the table's cells, so a task can carry it."""

    def __init__(self, ranked: RankedTable, plan: Plan) -> None:
        table, ranks = ranked.table, ranked.ranks
        self.schema, self.ranks, self.n_rows, self.n_lists = table.schema, ranks, table.n_rows, len(ranked.lists)
        self.shares = ranked.has_unknowns and plan.shares_unknowns and not plan.branches_unknowns
        self.is_detailed = table.targets is not None or (plan.counts_cases and ranked.weights is not None)
        self.n_classes = table.n_classes
        self.most_branches = int(ranks.n_values[ranks.has_levels].max(initial=3)) + 1
        self.bounds = Bounds(
            2**62 if plan.max_depth is None else int(plan.max_depth),
            float(plan.least_leaf_cases) if plan.branches_unknowns else math.inf,
            float(plan.least_leaf_weight),
            int(plan.most_surrogates),
        )

    def for_rows(self, n_rows: int, **by_row: Array) -> Self:
        """For some rows, numbered afresh from 0, with their own ``codes`` or ``targets``. Their ranks stay."""
        part = copy.copy(self)
        part.n_rows, part.ranks = n_rows, self.ranks._replace(**by_row)  # type: ignore[arg-type]
        return part

    def new_store(self, n_cases: int) -> Store:
        length = n_cases * (ROOM_WITH_UNKNOWNS if self.shares else 1)
        return Store(transient(length, CASE), transient((self.n_lists, length), np.int64))

    def new_growth(self, n_cases: int = 0) -> Growth:
        """With some room for a subtree of so many cases. For none, it can hold just a root."""
        more = self.most_branches + 1 if n_cases else 0
        likely = max(min(n_cases, 16_000), n_cases // 2)
        n_nodes = min(likely, MOST_FIRST_BYTES // (NODE.itemsize + 8 * self.n_classes)) + 2 * more + 1
        return Growth(
            transient(n_nodes, NODE),
            np.empty((n_nodes, self.n_classes)),
            np.empty(n_nodes + more * self.bounds.most_surrogates, np.int32),
            np.empty(min(n_cases, 64) * self.bounds.most_surrogates, NODE),
            np.zeros(min(n_cases, 64) + 2 * more + 1, JOB),
            np.array([1, 1, 0, 0], np.int64),
        )

    def with_room(self, growth: Growth) -> Growth:
        """The same growth, with room to split one more node."""
        nodes, class_weights, groups, surrogates, jobs, counts = growth
        n_jobs, n_nodes, n_groups, n_surrogates = counts.tolist()
        more, most_surrogates = self.most_branches + 1, self.bounds.most_surrogates
        return Growth(
            enlarged(nodes, n_nodes, n_nodes + more),
            enlarged(class_weights, n_nodes, n_nodes + more),
            enlarged(groups, n_groups, n_groups + more * (1 + most_surrogates)),
            enlarged(surrogates, n_surrogates, n_surrogates + most_surrogates),
            enlarged(jobs, n_jobs, n_jobs + more),
            counts,
        )

    def new_room(self, n_cases: int, empty: Empty = transient) -> Room:
        ranks, rows_listed = self.ranks, self.n_rows if self.n_lists else 0
        n_labels = 1 << ranks.packing.label_bits
        return Room(
            tally_room(int(ranks.offsets[-1]), n_cases, self.is_detailed),
            scan_room(n_cases, max(self.n_classes, 2)),
            branches_room(n_cases, self.most_branches, self.n_classes, empty),
            entries=empty(n_cases if self.n_lists else min(n_cases, int(ranks.offsets[-1])), np.int64),
            weight_of_row=empty(rows_listed, np.float64),
            amount_of_row=empty(rows_listed if len(ranks.targets) else 0, np.float64),
            is_high=empty(rows_listed, np.uint8),
            branch_of_row=empty(rows_listed, np.uint32),
            totals=np.empty(n_labels),
            present=np.empty(n_labels + 1, np.uint32),
            places=np.empty(len(ranks.places), np.uint64),
            offsets=np.empty(len(ranks.places), np.int64),
            blank=blank_node(),
        )


class Seedling(NamedTuple):
    """A subtree that is ready to grow: a root with one job, whose cases are at the start of the store."""

    workshop: Workshop
    store: Store
    growth: Growth

    @property
    def n_cases(self) -> int:
        return int(self.growth.jobs[0]["stop"])


def transplant(source: Growth, position: int, destination: Growth) -> Growth:
    """Make one of the waiting jobs the root of a growth of its own."""
    index = source.jobs[position]["node"]
    destination.nodes[0], destination.class_weights[0] = source.nodes[index], source.class_weights[index]
    destination.jobs[0] = source.jobs[position]
    destination.jobs[0]["node"] = 0
    return destination


def blank_node() -> Array:
    blank = np.zeros(1, NODE)
    blank["unknown"] = NO_BRANCH
    return blank
