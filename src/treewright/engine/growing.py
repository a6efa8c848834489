"""Growing a whole tree: setting up its root, choosing a schedule, and turning its cuts into thresholds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treewright.data.blocks import moments_of
from treewright.data.schema import Schema
from treewright.engine.grower.buffers import Allocator, GrowerParams, SubtreeTask, blank_node
from treewright.engine.grower.depth_first import Splitter, force_split, start_root, weigh_leaf
from treewright.engine.grower.on_demand import Demand, grow_on_demand, is_worth_asking
from treewright.engine.grower.threads import grow_in_memory
from treewright.engine.out_of_core.schedule import grow_on_disk
from treewright.engine.partition import SampleBuffer, cases_of
from treewright.engine.ranking.ranks import RankedTable
from treewright.engine.splitting.context import N_ITEMS, TreeBuffer
from treewright.engine.splitting.thresholds import place_thresholds
from treewright.model.splits import records_of
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


class Grown(NamedTuple):
    """A grown tree, not yet compacted. ``partitioned`` has the cases in the order of its leaves, if they lie so."""

    tree: Tree
    partitioned: Array | None


def grow(
    ranked: RankedTable,
    make_splitter: Callable[[], Splitter],
    params: GrowerParams,
    runner: Runner,
    demand: Demand | None = None,
) -> Grown:
    """Grow a tree on the ranked rows. Each thread makes a splitter of its own.

    Nodes that a ``demand`` does not ask for may be left as leaves.
    """
    task = _root_task(ranked, make_splitter(), params, runner)
    if demand is not None and runner.budget is None and is_worth_asking(demand, task):
        buffer = grow_on_demand(task, make_splitter, demand, runner, "Growing the tree")
    else:
        buffer = grow_subtree(task, make_splitter, runner, "Growing the tree")
    tree = Tree(ranked.table.schema, buffer.nodes, buffer.class_weights, buffer.groups, buffer.surrogates)
    for tests in (tree.nodes, tree.surrogates):
        runner.call(place_thresholds, tests, ranked.ranks, params.thresholds, single_columns(tree.schema))
    if params.first_split is not None and tree.nodes[0]["is_forced"]:
        for name in ("threshold", "lower", "upper", "strict"):
            tree.nodes[0][name] = records_of([params.first_split]).nodes[0][name]
    is_partitioned = runner.budget is None and not task.allocator.shares
    return Grown(tree, task.samples.cases[: len(ranked.rows)] if is_partitioned else None)


def grow_subtree(
    task: SubtreeTask, make_splitter: Callable[[], Splitter], runner: Runner, stage: str = ""
) -> TreeBuffer:
    """Grow from a started root, in memory or on disk. Thresholds are ranks until ``place_thresholds`` has run."""
    return (grow_in_memory if runner.budget is None else grow_on_disk)(task, make_splitter, runner, stage)


def single_columns(schema: Schema) -> Array:
    """Which columns hold 32-bit numbers."""
    if schema.precision != "single":
        return np.zeros(len(schema.columns), bool)
    return np.array([column.kind == "number" for column in schema.columns])


def _root_task(ranked: RankedTable, splitter: Splitter, params: GrowerParams, runner: Runner) -> SubtreeTask:
    table, rows, weights, allocator = ranked.table, ranked.rows, ranked.weights, Allocator(ranked, params)
    cases = cases_of(table, rows, weights, ranked.lists.shape[1], runner.empty)
    buffer = allocator.new_tree(len(rows) if runner.budget is None else 1)
    buffer.nodes[:1], root = blank_node(), buffer.nodes[0]
    is_whole = len(rows) == table.n_rows and weights is table.weights
    class_weights = table.class_weights if is_whole else np.bincount(table.labels[rows], weights, table.n_classes)
    buffer.class_weights[0] = class_weights
    weigh_leaf(root, buffer.class_weights[0], 0)
    if table.targets is not None:
        root["mean"], root["squares"] = table.moments if is_whole else moments_of(table.targets[rows], weights)
    start_root(buffer, len(rows), 0, weights is None, params.seed)
    if params.first_split is not None and allocator.limits.max_depth:
        forced = records_of([params.first_split])
        force_split(buffer, ranked.ranks, forced.nodes[0], forced.groups)
    goes_on = root["is_forced"] or not splitter.stops(root, buffer.class_weights[0])
    buffer.counts[N_ITEMS] = goes_on and allocator.limits.max_depth > 0
    return SubtreeTask(allocator, SampleBuffer(cases, ranked.lists), buffer)
