"""Test every column; stop if none is significant; otherwise split the most significant."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treewright.data.blocks import taken
from treewright.data.table import Table
from treewright.engine import GrowerParams, NodeContext, grow, level_table, rank
from treewright.engine.splitting.thresholds import LOWER
from treewright.learn.ctree.association import RESULT, Association, upper_tail
from treewright.learn.ctree.separation import SPLIT, TwoWaySearch
from treewright.learn.ctree.settings import CTreeSettings
from treewright.learn.settings import Fitted
from treewright.model.nodes import exceeds
from treewright.prune.best_first import keep_best_first, leaf_limit
from treewright.runtime import Array, Runner, kernel

BONFERRONI, UNIVARIATE, STATISTIC = range(3)
COLUMNS_TO_TRY = 2


class CTreeSplitter(NamedTuple):
    """Chooses a column by significance, and only then the split on it."""

    association: Association
    two_way: TwoWaySearch
    columns: Array
    test_type: int
    least_criterion: float

    @kernel
    def stops(self, node: Any, class_weights: Array) -> bool:
        """Whether a node is pure or too light."""
        is_pure = node["estimate"] <= 0 and node["squares"] <= 0
        return is_pure or exceeds(self.association.least_weight, node["weight"])

    @kernel
    def find_split(self, context: NodeContext) -> bool:
        """Split the most significant column, or else the next; false if neither will do."""
        node, results, two_way = context.tree.nodes[context.node], self.association.results, self.two_way
        context.score_columns(self.association, self.columns)
        _set_criteria(results, self.test_type)
        for _ in range(COLUMNS_TO_TRY):
            column = _most_significant(results)
            if results[column]["criterion"] <= self.least_criterion:
                return False
            context.score_columns(two_way, self.columns[column : column + 1])
            if two_way.has_split():
                node["column"], node["n_branches"] = column, 2
                node["score"], node["p_value"] = results[column]["statistic"], results[column]["p_value"]
                if two_way.is_grouped[column]:
                    context.set_groups(node, two_way.branch_of_level)
                else:
                    best = two_way.best[0]
                    context.set_cut(node, best["below"], best["above"], best["below"])
                return True
            results[column]["criterion"] = -1.0
        return False

    @kernel
    def route_unknowns(self, context: NodeContext) -> None:
        """Send the unknowns to the heavier side."""
        weights = context.scratch.branches.weights
        context.tree.nodes[context.node]["unknown"] = 0 if exceeds(weights[0], weights[1]) else 1


@kernel
def _set_criteria(results: Array, test_type: int) -> None:
    """Give each column its p-value, and the criterion by which it is chosen.

    As in party, a criterion rounds to 1 for any p-value below about 1e-16, and then the statistic decides.
    """
    n_tested = 0
    for column in range(len(results)):
        n_tested += int(results[column]["is_tested"])
    power = float(n_tested) if test_type == BONFERRONI else 1.0
    for column in range(len(results)):
        result = results[column]
        result["criterion"], result["p_value"] = result["statistic"], 1.0
        if test_type != STATISTIC:
            own = upper_tail(result["statistic"], result["degrees"])
            result["criterion"] = (1 - own) ** power if own < 1 else 0.0
            result["p_value"] = -math.expm1(power * math.log1p(-own)) if own < 1 else 1.0


@kernel
def _most_significant(results: Array) -> int:
    best = 0
    for column in range(1, len(results)):
        one, other = results[column], results[best]
        is_like = not (exceeds(one["statistic"], other["statistic"]) or exceeds(other["statistic"], one["statistic"]))
        is_tied = is_like and abs(one["criterion"] - other["criterion"]) <= 1e-10 * max(other["criterion"], 1.0)
        if not is_tied and (one["criterion"], one["statistic"]) > (other["criterion"], other["statistic"]):
            best = column
    return best


def fit_ctree(table: Table, settings: CTreeSettings, params: GrowerParams, runner: Runner) -> Fitted:
    """Fit a conditional inference tree."""
    schema, columns = table.schema, np.arange(len(table.schema.columns))
    if schema.target.ordered:
        table = replace(table, targets=taken(table.labels, None, runner, np.float64))
    ranked = rank(table, runner)
    is_grouped = np.array([column.has_levels and not column.ordered for column in schema.columns])
    most_levels = int(schema.n_levels.max())
    test_type = ("bonferroni", "univariate", "statistic").index(settings.test_type)

    def make_splitter() -> CTreeSplitter:
        levels = level_table(most_levels, table.n_classes)
        association = Association(
            float(settings.min_samples_split),
            settings.statistic == "max",
            is_grouped,
            ranked.ranks.values,
            ranked.ranks.value_starts,
            levels,
            np.zeros(table.n_classes),
            np.zeros(len(columns), RESULT),
        )
        two_way = TwoWaySearch(
            float(settings.min_samples_leaf),
            is_grouped,
            schema.n_levels,
            levels,
            np.empty((table.n_classes, 3)),
            np.zeros(1, SPLIT),
            np.empty(most_levels, np.int32),
        )
        least = settings.min_statistic if test_type == STATISTIC else 1 - settings.alpha
        return CTreeSplitter(association, two_way, columns, test_type, float(least))

    params = replace(params, thresholds=LOWER, shares_unknowns=False, least_leaf_weight=settings.min_samples_leaf)
    grown = grow(ranked, make_splitter, params, runner, leaf_limit(settings.max_leaf_nodes))
    tree = replace(grown.tree, score_name="statistic").compacted(runner)
    if params.first_split is not None:
        tree.nodes["score"][0], tree.nodes["p_value"][0] = 0.0, 1.0
    return Fitted(keep_best_first(tree, settings.max_leaf_nodes, runner))
