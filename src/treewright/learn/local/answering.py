"""Running the kernel of the local trees: its arrays, and batches of queries on all threads."""

import math
import threading
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table, cells_of
from treewright.engine import GrowerParams, RankedTable
from treewright.engine.grower.buffers import MOST_TREE_BYTES, Allocator
from treewright.engine.grower.depth_first import WORK_ITEM, WorkSharing
from treewright.engine.partition import CASE, SampleBuffer
from treewright.engine.ranking.ranks import CAPACITY_WITH_UNKNOWNS, Ranks, packing_of
from treewright.engine.ranking.resorting import digit_counts
from treewright.engine.splitting.context import N_GROUPS, N_NODES, TreeBuffer
from treewright.errors import TreewrightError
from treewright.learn.c45.splitter import splitter_maker
from treewright.learn.local.neighbours import new_search
from treewright.learn.local.settings import LocalSettings
from treewright.learn.local.space import space_of
from treewright.learn.local.trees import LocalGrower, LocalPruner, QueryScratch, TrainingRows, answer_queries
from treewright.model.nodes import NODE
from treewright.model.routing import Routes, new_visits
from treewright.model.tree import Tree
from treewright.prune.branches import narrow_remainders
from treewright.prune.error_based import raising
from treewright.prune.error_based.policy import c45_policy
from treewright.runtime import Array, Runner

# Measuring this many values is about as much work as fitting on one cell.
VALUES_MEASURED_FOR_EACH_CELL = 60
# Most local trees stop at the root or just below it, so a neighbour's cell costs less than one of a whole fit.
NEIGHBOUR_CELLS_FOR_EACH_CELL = 12
CELLS_IN_TASK = 500_000
MOST_QUERIES_IN_TASK = 128
SPARE_CASES = 64


class Neighbourhood(NamedTuple):
    """One query's neighbours, the nearest first, with the weights that they have in its tree."""

    rows: Array
    distances: Array
    weights: Array
    tree: Tree


def cells_for_a_query(table: Table, n_neighbours: int) -> int:
    """The work of one query, for a ``Runner``."""
    n_rows, n_columns = table.values.shape
    by_row = n_rows / VALUES_MEASURED_FOR_EACH_CELL + min(n_neighbours, n_rows) / NEIGHBOUR_CELLS_FOR_EACH_CELL
    return math.ceil(by_row * n_columns)


class LocalTrees:
    """Grows a tree on the rows of ``table`` that are near a query, for any number of neighbours."""

    def __init__(self, table: Table, settings: LocalSettings, runner: Runner) -> None:
        self.table, self.settings = table, settings
        self.space = space = space_of(table, settings, runner)
        n_values = np.array([len(axis.distinct) for axis in space.axes])
        self._training = TrainingRows(
            space.points,
            table.labels.astype(np.int64),
            table.weights_of(np.arange(table.n_rows)),
            space.ranks,
            n_values,
            np.concatenate([axis.distinct for axis in space.axes]),
            np.cumsum(n_values) - n_values,
        )

    def votes(self, values: Array, n_neighbours: int, runner: Runner) -> Array:
        """Each query's probabilities. Equal queries are answered once."""
        work = cells_for_a_query(self.table, n_neighbours)
        runner.expect(work * len(values))
        as_bytes = np.ascontiguousarray(values).view((np.void, 8 * values.shape[1])).ravel()
        _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        queries, votes = values[firsts], np.zeros((len(firsts), self.table.n_classes))
        positions = np.ascontiguousarray(self.space.positions(queries))
        size = min(CELLS_IN_TASK // work + 1, MOST_QUERIES_IN_TASK)
        by_thread: dict[int, QueryScratch] = {}

        def answer_part(first: int) -> None:
            part, thread = slice(first, first + size), threading.get_ident()
            own = by_thread.get(thread) or self._first_scratch(n_neighbours)
            by_thread[thread] = self._answer(own, queries[part], positions[part], votes[part], runner)

        runner.map(answer_part, range(0, len(queries), size), "Growing local trees")
        return votes[places]

    def neighbourhood(self, values: Array, n_neighbours: int, runner: Runner) -> Neighbourhood:
        """Find one query's neighbours and tree, as ``votes`` does. Its values are a vector."""
        query, votes = values[None, :], np.zeros((1, self.table.n_classes))
        runner.expect(cells_for_a_query(self.table, n_neighbours))
        own = self._answer(self._first_scratch(n_neighbours), query, self.space.positions(query), votes, runner)
        search, buffer = own.search, own.grower.tree
        order = np.argsort(search.distances[: own.n_kept[0]], kind="stable")
        n_nodes, n_groups = buffer.counts[[N_NODES, N_GROUPS]]
        tree = Tree(self.table.schema, buffer.nodes[:n_nodes], buffer.class_weights, buffer.groups[:n_groups])
        tree = tree.compacted(runner)
        if self.settings.subsets and self.settings.pruning:
            tree = narrow_remainders(tree, runner)
        rows = search.rows[order]
        return Neighbourhood(rows, search.distances[order], search.nearness[order] * self.table.weights_of(rows), tree)

    def _answer(
        self, own: QueryScratch, queries: Array, positions: Array, votes: Array, runner: Runner
    ) -> QueryScratch:
        """Answer some queries; return the scratch, or the larger one that took its place."""
        done = 0
        while True:
            # Ties can make a neighbourhood far larger than was foreseen.
            runner.expect(min(len(own.grower.scratch.entries), self.table.n_rows) * queries.shape[1])
            cells = cells_of(queries[done:])
            done += runner.call(answer_queries, own, self._training, positions[done:], cells, votes[done:])
            if done == len(queries):
                return own
            n_cases, n_nodes, n_kept = len(own.grower.scratch.entries), len(own.grower.tree.nodes), int(own.n_kept[0])
            sizes = (2 * n_kept, n_nodes) if n_kept > n_cases else (2 * n_cases, 2 * n_nodes)
            own = self._new_scratch(len(own.search.heap), *sizes)

    def _first_scratch(self, n_neighbours: int) -> QueryScratch:
        n_cases = min(n_neighbours, self.table.n_rows) + SPARE_CASES
        return self._new_scratch(n_neighbours, n_cases, n_cases + 4 * int(self.table.schema.n_levels.max()))

    def _new_scratch(self, n_neighbours: int, n_cases: int, n_nodes: int) -> QueryScratch:
        table, settings = self.table, self.settings
        if n_nodes * (NODE.itemsize + 16 * table.n_classes) > MOST_TREE_BYTES:
            raise TreewrightError(
                f"A local tree has passed the limit of {MOST_TREE_BYTES >> 30} GB, with {table.n_classes:,} classes. "
                "Check the target, leave out columns of very many levels, or set max_depth."
            )
        ranked = self._blank_ranking(n_cases)
        allocator = Allocator(ranked, GrowerParams(settings.max_depth))
        buffer = TreeBuffer(
            np.empty(n_nodes, NODE),
            np.empty((n_nodes, table.n_classes)),
            np.empty(n_nodes, np.int32),
            np.empty(0, NODE),
            np.empty(n_nodes, WORK_ITEM),
            np.zeros(4, np.int64),
        )
        grower = LocalGrower(
            ranked.ranks,
            SampleBuffer(np.empty(ranked.lists.shape[1], CASE), ranked.lists),
            buffer,
            allocator.new_scratch(n_cases),
            allocator.limits,
            WorkSharing(np.zeros(1, np.int64)),
            digit_counts(),
            np.zeros(len(ranked.lists), bool),
        )
        return QueryScratch(
            splitter_maker(ranked, settings._of_trees())(),
            new_search(self.space.points, n_neighbours, settings.kernel, settings.weight_threshold),
            grower,
            self._pruner(buffer, grower.samples.cases),
            new_visits(n_nodes),
            np.zeros(1, np.int64),
        )

    def _blank_ranking(self, n_cases: int) -> RankedTable:
        """Make lists and values for the kernel to fill. The table is whole, since C4.5's splitter reads its size."""
        table, has_levels = self.table, self.space.points.has_levels
        columns, most_values = np.arange(len(has_levels)), min(n_cases, table.n_rows)
        ranks = Ranks(
            n_values=np.where(has_levels, table.schema.n_levels, most_values),
            has_levels=has_levels,
            is_presorted=np.ones(len(columns), bool),
            places=columns,
            codes=np.empty((0, 0), np.uint16),
            offsets=np.zeros(1, np.int64),
            packing=packing_of(table, table.n_classes),
            values=np.empty(len(columns) * most_values),
            value_starts=columns * most_values,
            targets=np.empty(0),
        )
        lists = np.empty((len(columns), n_cases * CAPACITY_WITH_UNKNOWNS), np.int64)
        return RankedTable(table, ranks, lists, np.empty(0, np.intp), table.weights, has_unknowns=True)

    def _pruner(self, buffer: TreeBuffer, cases: Array) -> LocalPruner:
        n_nodes, blank_note = len(buffer.nodes), np.zeros(1, raising.NOTE)
        blank_note["n_cases"] = -1
        pruning = raising.PruningState(
            Routes(buffer.nodes, buffer.groups, buffer.surrogates, self.table.cells, 0.0, 0.0, False),
            buffer.class_weights,
            np.empty(n_nodes, raising.NOTE),
            np.empty_like(buffer.class_weights),
            c45_policy(self.settings.confidence),
        )
        stack = raising.new_work_stack(cases, n_nodes, self.table.n_classes)
        return LocalPruner(
            pruning, stack, np.zeros(1, raising.WORK_ITEM), blank_note, self.settings.pruning is not None
        )
