"""What a tree is grown with: the grower's parameters, and the arrays that its kernels fill.

Threads and tasks each grow a part of the tree in buffers of their own, and the parts are joined at the end.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from treewright.data.schema import Schema
from treewright.engine.grower.depth_first import WORK_ITEM, GrowerLimits
from treewright.engine.histogram import new_histogram
from treewright.engine.partition import CASE, SampleBuffer, enlarged, new_branches
from treewright.engine.ranking.ranks import CAPACITY_WITH_UNKNOWNS, RankedTable
from treewright.engine.splitting.context import N_GROUPS, N_ITEMS, N_NODES, N_SURROGATES, GrowerScratch, TreeBuffer
from treewright.engine.splitting.scan import new_scan_scratch
from treewright.engine.splitting.thresholds import SNAPPED
from treewright.errors import TreewrightError
from treewright.model.nodes import NO_BRANCH, NODE
from treewright.model.splits import Split
from treewright.runtime import Array, Empty, transient

# Memory that is never written to costs nothing, and saves copying.
MOST_FIRST_BYTES = 16 << 20
MOST_TREE_BYTES = 4 << 30
# For each of a tree buffer's arrays, the count of its items that are in use.
USED = [N_NODES, N_NODES, N_GROUPS, N_SURROGATES, N_ITEMS]


@dataclass(frozen=True)
class GrowerParams:
    """What the grower needs to know besides the splitter. ``SingleTree`` fills in what the user's settings decide.

    ``first_split`` is forced on the root. A learner that prunes what it has grown first
    makes a copy, if it ``keeps_grown``. ``counts_cases`` has histograms count cases as well as weigh them.
    """

    max_depth: int | None = None
    branches_unknowns: bool = False
    first_split: Split | None = None
    keeps_grown: bool = True
    thresholds: int = SNAPPED
    shares_unknowns: bool = True
    counts_cases: bool = False
    least_leaf_cases: float = 0
    least_leaf_weight: float = 0
    most_surrogates: int = 0
    seed: int = 0


class Allocator:
    """Makes the arrays for growing on one ranked table. It holds none of the table's cells, so a task can carry it."""

    def __init__(self, ranked: RankedTable, params: GrowerParams) -> None:
        table, ranks = ranked.table, ranked.ranks
        self.schema, self.ranks, self.n_rows, self.n_lists = table.schema, ranks, table.n_rows, len(ranked.lists)
        self.shares = ranked.has_unknowns and params.shares_unknowns and not params.branches_unknowns
        self.is_detailed = table.targets is not None or (params.counts_cases and ranked.weights is not None)
        self.n_classes = table.n_classes
        self.most_branches = int(ranks.n_values[ranks.has_levels].max(initial=3)) + 1
        self.limits = GrowerLimits(
            2**62 if params.max_depth is None else int(params.max_depth),
            float(params.least_leaf_cases) if params.branches_unknowns else math.inf,
            float(params.least_leaf_weight),
            int(params.most_surrogates),
        )

    def for_rows(self, n_rows: int, **by_row: Array) -> Self:
        """An allocator for some rows, numbered afresh from 0, with their own ``codes`` or ``targets``."""
        part = copy.copy(self)
        part.n_rows, part.ranks = n_rows, self.ranks._replace(**by_row)  # type: ignore[arg-type]
        return part

    def new_samples(self, n_cases: int) -> SampleBuffer:
        """Make the buffer for so many cases, with spare places for the children that share unknowns."""
        length = n_cases * (CAPACITY_WITH_UNKNOWNS if self.shares else 1)
        return SampleBuffer(transient(length, CASE), transient((self.n_lists, length), np.int64))

    def new_tree(self, n_cases: int = 0) -> TreeBuffer:
        """Make a buffer of a likely size for a subtree of so many cases. For none, it can hold just a root."""
        more = self.most_branches + 1 if n_cases else 0
        likely = max(min(n_cases, 16_000), n_cases // 2)
        n_nodes = min(likely, MOST_FIRST_BYTES // (NODE.itemsize + 8 * self.n_classes)) + 2 * more + 1
        return TreeBuffer(
            transient(n_nodes, NODE),
            np.empty((n_nodes, self.n_classes)),
            np.empty(n_nodes + more * self.limits.most_surrogates, np.int32),
            np.empty(min(n_cases, 64) * self.limits.most_surrogates, NODE),
            np.zeros(min(n_cases, 64) + 2 * more + 1, WORK_ITEM),
            np.array([1, 1, 0, 0], np.int64),
        )

    def enlarged_tree(self, tree: TreeBuffer) -> TreeBuffer:
        """Enlarge a tree buffer, if need be, so that one more node can be split."""
        more, surrogates = self.most_branches + 1, self.limits.most_surrogates
        extras = more, more, more * (1 + surrogates), surrogates, more
        sizes = zip(tree[:-1], tree.counts[USED].tolist(), extras, strict=True)
        return TreeBuffer._make([*(enlarged(array, used, used + extra) for array, used, extra in sizes), tree.counts])

    def new_scratch(self, n_cases: int, empty: Empty = transient) -> GrowerScratch:
        """Make one thread's scratch, for nodes of up to so many cases."""
        ranks, rows_presorted = self.ranks, self.n_rows if self.n_lists else 0
        n_labels = 1 << ranks.packing.label_bits
        return GrowerScratch(
            new_histogram(int(ranks.offsets[-1]), n_cases, self.is_detailed),
            new_scan_scratch(n_cases, max(self.n_classes, 2)),
            new_branches(n_cases, self.most_branches, self.n_classes, empty),
            entries=empty(n_cases if self.n_lists else min(n_cases, int(ranks.offsets[-1])), np.int64),
            weight_of_row=empty(rows_presorted, np.float64),
            amount_of_row=empty(rows_presorted if len(ranks.targets) else 0, np.float64),
            is_high=empty(rows_presorted, np.uint8),
            branch_of_row=empty(rows_presorted, np.uint32),
            totals=np.empty(n_labels),
            present=np.empty(n_labels + 1, np.uint32),
            places=np.empty(len(ranks.places), np.uint64),
            offsets=np.empty(len(ranks.places), np.int64),
            blank=blank_node(),
        )


class SubtreeTask(NamedTuple):
    """A subtree that is ready to grow: a root with one work item, whose cases come first among the samples."""

    allocator: Allocator
    samples: SampleBuffer
    tree: TreeBuffer

    @property
    def n_cases(self) -> int:
        """The number of cases at its root."""
        return int(self.tree.work_items[0]["stop"])


def detach_item(source: TreeBuffer, position: int, destination: TreeBuffer) -> TreeBuffer:
    """Make one of the waiting work items the root of another tree buffer."""
    index = source.work_items[position]["node"]
    destination.nodes[0], destination.class_weights[0] = source.nodes[index], source.class_weights[index]
    destination.work_items[0] = source.work_items[position]
    destination.work_items[0]["node"] = 0
    return destination


def blank_node() -> Array:
    """An array of one node, as every new one starts."""
    blank = np.zeros(1, NODE)
    blank["unknown"] = NO_BRANCH
    return blank


@dataclass
class TreePart:
    """A part of a tree. Its root stands in for node ``index`` of the part ``parent``, which comes before it."""

    tree: TreeBuffer
    parent: int = 0
    index: int = 0


def join_parts(parts: Sequence[TreePart]) -> TreeBuffer:
    """Join the parts into one buffer, of just the size needed. A node's children still come after it."""
    trees = [trimmed(part.tree) for part in parts]
    if len(trees) == 1:
        return trees[0]
    by_field = zip(*(tree[:-1] for tree in trees), strict=True)
    nodes, class_weights, groups, surrogates, items = map(_end_to_end, by_field)
    counts = np.array([tree.counts for tree in trees])
    starts = np.cumsum(counts, axis=0) - counts
    for name, which in (("first_child", N_NODES), ("groups", N_GROUPS), ("surrogates", N_SURROGATES)):
        nodes[name] += np.repeat(starts[:, which], counts[:, N_NODES])
    surrogates["groups"] += np.repeat(starts[:, N_GROUPS], counts[:, N_SURROGATES])
    roots = starts[:, N_NODES]
    for part, root in reversed(list(zip(parts, roots, strict=True))[1:]):
        nodes[roots[part.parent] + part.index] = nodes[root]
    return TreeBuffer(nodes, class_weights, groups, surrogates, items, counts.sum(axis=0))


def trimmed(tree: TreeBuffer) -> TreeBuffer:
    """View only the part of a buffer that is in use."""
    used = tree.counts[USED].tolist()
    return TreeBuffer._make([*(array[:n] for array, n in zip(tree[:-1], used, strict=True)), tree.counts])


def refuse_a_huge_tree(parts: Sequence[TreePart], schema: Schema) -> None:
    """Stop a fit whose tree has outgrown the limit on memory."""
    n_nodes, n_groups = (sum(int(part.tree.counts[which]) for part in parts) for which in (N_NODES, N_GROUPS))
    n_classes = schema.target.n_classes
    if n_nodes * (NODE.itemsize + 8 * n_classes) + 4 * n_groups > MOST_TREE_BYTES:
        widest = max(schema.columns, key=lambda column: len(column.levels))
        advice = f"leave out {widest.name!r}, which has {len(widest.levels):,} levels, " if widest.levels else ""
        raise TreewrightError(
            f"The tree has passed the limit of {MOST_TREE_BYTES >> 30} GB, with {n_nodes:,} nodes for "
            f"{n_classes:,} classes. Check the target, {advice}or set max_depth."
        )


def _end_to_end(arrays: Sequence[Array]) -> Array:
    whole = transient((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    np.concatenate([array.view(np.uint8) for array in arrays], out=whole.view(np.uint8))
    return whole
