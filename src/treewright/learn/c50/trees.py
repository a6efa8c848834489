"""Building one C5.0 tree: grow it, prune it locally and globally, and merge its like leaves."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from treewright.data.blocks import blocks, scaled_by_code
from treewright.data.by_class import cost_matrix
from treewright.data.columns import NOT_APPLICABLE
from treewright.data.schema import Column
from treewright.data.table import Table
from treewright.engine import GrowerParams, RankedTable, entropy, grow, rank
from treewright.engine.grower.buffers import Allocator
from treewright.engine.ranking.resorting import row_ranks
from treewright.learn.c50.candidates import CANDIDATE, EACH_VALUE, NUMBERS, ORDERED, SUBSETS
from treewright.learn.c50.global_pruning import prune_globally
from treewright.learn.c50.merging_leaves import ALL_EMPTY, SAME_LABEL, SAME_LABEL_AND_FILL, merge_like_leaves
from treewright.learn.c50.regrowing import NEARLY_ALL, C50Regrower
from treewright.learn.c50.settings import C50Common, C50RulesSettings
from treewright.learn.c50.splitter import COLUMN, C50Splitter, GainLimits
from treewright.learn.c50.subsets import new_blocks, partition_charges
from treewright.learn.collapsing import collapse_as_c50, collapsed, count_errors
from treewright.model.decision import BayesDecision
from treewright.model.nodes import TOLERANCE
from treewright.model.routing import C50_ROUTING
from treewright.model.tree import Tree
from treewright.prune.best_first import leaf_limit
from treewright.prune.error_based.policy import EMPTY, c50_policy
from treewright.prune.error_based.pruner import Pruner, Regrowth, pruning_cases, reordered
from treewright.runtime import Array, Runner

# Without subsets, a column with this many values for each row is never tested.
MANY_VALUES = 0.3
# The floor under a test's gain changes its nature between so many rows for each class and twice as many.
MANY_ROWS = 500


@dataclass(frozen=True)
class TrialInputs:
    """What one tree is built from. ``weights`` are those of the ``rows``, or ``None`` if all are 1.

    ``n_cases`` counts the cases, with any that boosting has retired. ``is_grown_on`` marks some of the rows, if the
    rest are only to be pruned with. Nothing is grown after a tree that ``is_last``, so it may use up the sorted lists.
    """

    rows: Array
    weights: Array | None
    usable: Array
    n_cases: int
    min_cases: float
    is_grown_on: Array | None = None
    leaves_for_weight: float = math.inf
    is_later_trial: bool = False
    is_for_winnowing: bool = False
    is_last: bool = False


class TrialTrees(NamedTuple):
    """One trial's tree. The one before pruning is there only if the parameters keep it, or for winnowing."""

    grown: Tree | None
    pruned: Tree


class TrialBuilder:
    """Builds all the trees of one fit, from columns that are ranked once.

    Its ``table`` has C5.0's weights: they average 1 and, for two classes, are multiplied by ``factors`` for the costs.
    """

    def __init__(self, table: Table, settings: C50Common, params: GrowerParams, runner: Runner) -> None:
        self.settings, self.params, self.runner = settings, params, runner
        self.for_rules = isinstance(settings, C50RulesSettings)
        self.costs = cost_matrix(settings.costs, table.schema.target)
        self.factors = _cost_factors(self.costs, table)
        weights = table.weights
        if weights is not None:
            weights = np.divide(weights, weights.mean(), out=runner.empty(table.n_rows))
        if len(self.factors):
            weights = scaled_by_code(weights, table.labels, self.factors, runner)
        self.table = table if weights is None else replace(table, weights=weights)
        self.min_cases = float(settings.min_cases * self.factors.min(initial=1.0))
        self.ranked = rank(self.table, runner)
        self.described = _described(self.ranked, settings.subsets)
        self._entropy = entropy(table.n_rows, runner)
        self._charges = partition_charges(
            int(self.described["n_levels"][self.described["sort"] == SUBSETS].max(initial=0))
        )

    def whole(self) -> TrialInputs:
        """The inputs of a first trial: all rows and all columns."""
        table = self.table
        return TrialInputs(
            self.ranked.rows, table.weights, np.ones(len(self.described), bool), table.n_rows, self.min_cases
        )

    def plain(self, weights: Array, labels: Array) -> Array:
        """Take the factors for costs out of some cases' weights."""
        return weights / self.factors[labels] if len(self.factors) else weights

    def build(self, inputs: TrialInputs) -> TrialTrees:
        """Grow and prune one tree."""
        settings, table, runner = self.settings, self.table, self.runner
        ranked, make_splitter = self._ranked_for(inputs), self._splitter_maker(inputs)
        allocator = Allocator(ranked, self.params)
        regrows = settings.pruning is not None and not inputs.is_later_trial and settings.max_leaf_nodes is None
        # Growing writes over the lists if cases are shared out, and otherwise only rearranges them.
        source = row_ranks(ranked, runner) if regrows and allocator.shares else None
        demand = leaf_limit(settings.max_leaf_nodes, collapse=collapse_as_c50)
        tree, partitioned = grow(ranked, make_splitter, self.params, runner, demand)
        source = source or (row_ranks(ranked, runner) if regrows else None)
        del ranked
        if inputs.is_last:
            self.ranked = replace(self.ranked, lists=np.empty((allocator.n_lists, 0), np.int64))
        tree = collapsed(replace(tree, routing=C50_ROUTING), collapse_as_c50, settings.max_leaf_nodes, runner)
        tree = tree.compacted(runner)
        if settings.pruning is None:
            tree = self._with_errors_counted(self._with_costs(tree))
            return TrialTrees(tree, tree)

        grown = self._with_costs(tree.copy()) if self.params.keeps_grown or inputs.is_for_winnowing else None
        totals = tree.class_weights[0].copy()
        if inputs.is_grown_on is not None:
            totals, partitioned = np.bincount(table.labels[inputs.rows], inputs.weights, table.n_classes), None
        sample = pruning_cases(tree, table, runner, partitioned, (inputs.rows, inputs.weights))
        policy, regrowth = c50_policy(settings.confidence, inputs.min_cases, self.factors), None
        if source is not None:
            if sample.origins is not None:
                source = source._replace(presorted=reordered(source.presorted, sample.origins, runner))
            policy = policy._replace(regrows_below=NEARLY_ALL)
            regrowth = Regrowth(partial(C50Regrower, allocator, make_splitter, source, runner), allocator.most_branches)
        pruner = Pruner(tree, sample, totals, policy, runner, regrowth)
        del tree
        tree = pruner.run().tree
        if settings.global_pruning and self.costs is None and not inputs.is_for_winnowing:
            tree = prune_globally(tree, self._errors_of(tree, inputs), inputs.n_cases, runner)
        merging = ALL_EMPTY if self.for_rules or inputs.is_later_trial else SAME_LABEL_AND_FILL
        tree = merge_like_leaves(
            self._with_costs(tree), self.described, SAME_LABEL if settings.subsets else merging, runner
        )
        return TrialTrees(grown, self._with_errors_counted(tree))

    def _ranked_for(self, inputs: TrialInputs) -> RankedTable:
        rows, weights = inputs.rows, inputs.weights
        if inputs.is_grown_on is not None and weights is not None:
            rows, weights = rows[inputs.is_grown_on], weights[inputs.is_grown_on]
        is_whole = inputs.is_last and len(rows) == self.table.n_rows
        return replace(self.ranked if is_whole else self.ranked.subset(rows, self.runner), weights=weights)

    def _splitter_maker(self, inputs: TrialInputs) -> Callable[[], C50Splitter]:
        described, n_classes, usable = self.described, self.table.n_classes, inputs.usable
        widths = np.where(described["sort"] == NUMBERS, 0, described["n_levels"] + 1 - described["apart"])
        if not self.settings.subsets and (widths < MANY_VALUES * self.table.n_rows - TOLERANCE).any():
            usable = usable & (widths < MANY_VALUES * inputs.n_cases - TOLERANCE)
        blend = min(max(inputs.n_cases // n_classes / MANY_ROWS - 1, 0.0), 1.0)
        floor = (0.0, 0.0) if inputs.is_for_winnowing else (1 - blend, 0.9 * blend)
        limits = GainLimits(inputs.min_cases, *floor, inputs.leaves_for_weight)
        return lambda: C50Splitter(
            self._entropy,
            limits,
            np.flatnonzero(usable),
            described,
            self.ranked.ranks.values,
            self.factors,
            np.zeros(len(described), CANDIDATE),
            np.empty(described["n_levels"].sum(), np.int32),
            np.empty(n_classes),
            new_blocks(self._charges, n_classes),
        )

    def _errors_of(self, tree: Tree, inputs: TrialInputs) -> float:
        """Count a tree's training errors: from its leaves or, if cases are shared among those, by predicting."""
        table = self.table
        if not (self.ranked.has_unknowns and any(np.isnan(table.values[:, c].min()) for c in tree.tested_columns)):
            return float(self._with_errors_counted(tree).nodes["estimate"][0])
        errors = 0.0
        for block in blocks(len(inputs.rows)):
            rows = inputs.rows[block]
            is_wrong = tree.outcome(table.cells, rows, self.runner).answers() != table.labels[rows]
            errors += is_wrong.sum() if inputs.weights is None else inputs.weights[block][is_wrong].sum()
        return float(errors)

    def _with_costs(self, tree: Tree) -> Tree:
        """Take the factors for costs out of a tree's weights, and label each node by least cost."""
        if self.costs is None:
            return tree
        tree = replace(tree.copy(), decision=BayesDecision(costs=self.costs))
        if len(self.factors):
            tree.class_weights[:] /= self.factors
            tree.nodes["weight"] = tree.class_weights.sum(axis=1)
        is_filled = tree.nodes["weight"] >= EMPTY
        tree.nodes["label"][is_filled] = tree.decision.answers(tree.class_weights[is_filled])
        return tree

    def _with_errors_counted(self, tree: Tree) -> Tree:
        self.runner.call(count_errors, tree.nodes, tree.class_weights)
        return tree


def tree_size(tree: Tree) -> int:
    """A tree's size as C5.0 counts it: the leaves that hold cases."""
    return int(np.count_nonzero(tree.is_leaf & (tree.nodes["weight"] >= EMPTY)))


def has_not_applicable(column: Column) -> bool:
    """Whether a column's first level is C5.0's N/A."""
    return column.levels[:1] == (NOT_APPLICABLE,)


def _cost_factors(costs: Array | None, table: Table) -> Array:
    """For two classes, the cost of missing each, relative to the mean. A cost of 0 would leave its class no weight."""
    if costs is None or len(costs) != 2 or not costs.sum(axis=1).all():
        return np.empty(0)
    return costs.sum(axis=1) / np.average(costs.sum(axis=1), weights=table.class_weights)


def _described(ranked: RankedTable, subsets: bool) -> Array:
    ranks, columns = ranked.ranks, ranked.table.schema.columns
    described = np.zeros(len(columns), COLUMN)
    n_levels = ranked.table.schema.n_levels
    lowest = ranks.values.take(ranks.value_starts, mode="clip") if len(ranks.values) else 0.0
    is_listed_first = np.array([has_not_applicable(column) for column in columns])
    apart = np.where(ranks.has_levels, is_listed_first, (lowest == -np.inf) & (ranks.n_values > 0))
    has_many, is_ordered = n_levels - apart > 2, np.array([column.ordered for column in columns])
    described["sort"] = np.select(
        [~ranks.has_levels, has_many & is_ordered, has_many & subsets], [NUMBERS, ORDERED, SUBSETS], EACH_VALUE
    )
    described["apart"], described["n_levels"] = apart, n_levels
    described["width"] = np.where(described["sort"] == EACH_VALUE, np.maximum(n_levels + 1 - apart, 3), 3)
    described["values"], described["table"] = ranks.value_starts, np.cumsum(n_levels) - n_levels
    return described
