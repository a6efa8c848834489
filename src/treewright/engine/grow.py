"""Growing a whole tree: planting its root, choosing a schedule, and placing its thresholds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treewright.data.blocks import blocks
from treewright.data.schema import Schema
from treewright.engine.cases import cases_of
from treewright.engine.in_memory import grow_in_memory
from treewright.engine.on_disk import grow_on_disk
from treewright.engine.ranking import RankedTable
from treewright.engine.site import N_GROUPS, N_JOBS, Growth
from treewright.engine.split import Rule, Store, weigh_leaf
from treewright.engine.thresholds import place_thresholds
from treewright.engine.workshop import Plan, Seedling, Workshop, blank_node
from treewright.model.nodes import THRESHOLD
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


class Grown(NamedTuple):
    """The tree is not compacted. ``dealt`` are the cases in the order of its leaves, if growing left them so."""

    tree: Tree
    dealt: Array | None


def grow(ranked: RankedTable, make_rule: Callable[[], Rule], plan: Plan, runner: Runner) -> Grown:
    """Grow a tree on the ranked rows. Each thread makes a rule of its own."""
    seedling = _planted(ranked, make_rule(), plan, runner)
    growth = grow_seedling(seedling, make_rule, runner, "Growing the tree")
    tree = Tree(ranked.table.schema, growth.nodes, growth.class_weights, growth.groups, growth.surrogates)
    for tests in (tree.nodes, tree.surrogates):
        runner.call(place_thresholds, tests, ranked.ranks, plan.thresholds, single_columns(tree.schema))
    if plan.first_test is not None and tree.nodes[0]["is_forced"]:
        for name in ("threshold", "lower", "upper", "strict"):
            tree.nodes[0][name] = plan.first_test.nodes[0][name]
    is_dealt = runner.budget is None and not seedling.workshop.shares
    return Grown(tree, seedling.store.cases[: len(ranked.rows)] if is_dealt else None)


def grow_seedling(seedling: Seedling, make_rule: Callable[[], Rule], runner: Runner, stage: str = "") -> Growth:
    """Its thresholds are still ranks."""
    return (grow_in_memory if runner.budget is None else grow_on_disk)(seedling, make_rule, runner, stage)


def single_columns(schema: Schema) -> Array:
    """Which columns hold 32-bit numbers."""
    if schema.precision != "single":
        return np.zeros(len(schema.columns), bool)
    return np.array([column.kind == "number" for column in schema.columns])


def _planted(ranked: RankedTable, rule: Rule, plan: Plan, runner: Runner) -> Seedling:
    table, rows, weights, workshop = ranked.table, ranked.rows, ranked.weights, Workshop(ranked, plan)
    cases = cases_of(table, rows, weights, ranked.lists.shape[1], runner.empty)
    growth = workshop.new_growth(len(rows) if runner.budget is None else 1)
    growth.nodes[:1], root = blank_node(), growth.nodes[0]
    is_whole = len(rows) == table.n_rows and weights is table.weights
    class_weights = table.class_weights if is_whole else np.bincount(table.labels[rows], weights, table.n_classes)
    growth.class_weights[0], root["n_cases"] = class_weights, len(rows)
    weigh_leaf(root, growth.class_weights[0], 0)
    if table.targets is not None:
        root["mean"], root["squares"] = moments_of(table.targets if is_whole else table.targets[rows], weights)
    job = growth.jobs[0]
    job["stop"] = job["top"] = len(rows)
    job["unit"], job["seed"] = weights is None, plan.seed
    if plan.first_test is not None and workshop.bounds.max_depth:
        _force(growth, plan.first_test, ranked)
    goes_on = root["is_forced"] or not rule.stops(root, growth.class_weights[0])
    growth.counts[N_JOBS] = goes_on and workshop.bounds.max_depth > 0
    return Seedling(workshop, Store(cases, ranked.lists), growth)


def moments_of(targets: Array, weights: Array | None) -> tuple[float, float]:
    """The mean, and the weighted sum of squares about it. Measured from one of the values, a constant is exact."""
    parts = [(targets[block], None if weights is None else weights[block]) for block in blocks(len(targets))]

    def total(term: Callable[[Array], Array]) -> float:
        return float(sum((term(some) if shares is None else term(some) * shares).sum() for some, shares in parts))

    mean = targets[0] + total(lambda some: some - targets[0]) / (len(targets) if weights is None else weights.sum())
    return float(mean), total(lambda some: (some - mean) ** 2)


def _force(growth: Growth, stump: Tree, ranked: RankedTable) -> None:
    root, test = growth.nodes[0], stump.nodes[0]
    for name in ("kind", "column", "n_branches", "score"):
        root[name] = test[name]
    if test["kind"] == THRESHOLD:
        below = ranked.distinct(test["column"]).searchsorted(test["threshold"], "right") - 1
        root["threshold"] = root["upper"] = below
    root["is_forced"], growth.counts[N_GROUPS] = True, len(stump.groups)
    growth.groups[: len(stump.groups)] = stump.groups
