"""A new learner in one file: cut each column of numbers at its median, and take the best of those cuts by Gini."""

from typing import Any, NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.engine import GrowerParams, KnownValues, NodeContext, ScanScratch, best_cut, grow, impurity_of, rank
from treewright.engine.criterion import Gini
from treewright.estimators.base import Classifier
from treewright.estimators.trees import TreeEstimator
from treewright.learn.registry import LEARNERS, Learner
from treewright.learn.settings import ClassSettings, Fitted, TreeSettings, settings_class
from treewright.learn.single import SingleTree
from treewright.prune.best_first import keep_best_first
from treewright.runtime import Array, Runner, kernel

BEST = np.dtype([("gain", "f8"), ("column", "i8"), ("below", "i8"), ("above", "i8")])


class MedianSplitter(NamedTuple):
    """A named tuple cannot change, so the best cut so far is kept in ``best``, an array of one record."""

    gini: Gini
    columns: Array
    best: Array

    @kernel
    def stops(self, node: Any, class_weights: Array) -> bool:
        return node["estimate"] < 1  # Less than one case is of another class.

    @kernel
    def find_split(self, context: NodeContext) -> bool:
        node, best = context.tree.nodes[context.node], self.best[0]
        best["gain"], best["column"] = 0.0, -1
        context.score_columns(self, self.columns)  # This calls `score` for each column.
        if best["column"] < 0:
            return False
        node["column"] = best["column"]
        context.set_cut(node, best["below"], best["above"], best["below"])
        return True

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        if known.is_constant():
            return
        values, best = known.sorted_column, self.best[0]
        median, weight = 0, values.weight_at(0)
        while weight < known.weight / 2:
            median += 1
            weight += values.weight_at(median)
        cut = values.end_of_value(median)
        if cut < len(values.entries):
            unsplit = impurity_of(self.gini, known.totals, known.present)
            is_better, cost, _ = best_cut(self.gini, known, cut, cut, unsplit - best["gain"], 1e-9, scratch)
            if is_better:
                best["gain"], best["column"] = unsplit - cost, column
                best["below"], best["above"] = values.ranks_beside(cut)

    @kernel
    def route_unknowns(self, context: NodeContext) -> None:
        """Leave the unknowns to be shared between the branches."""


@settings_class
class MedianSettings(TreeSettings, ClassSettings):
    """It has only the settings that all single trees for classes share."""


def fit_median(table: Table, settings: MedianSettings, params: GrowerParams, runner: Runner) -> Fitted:
    columns = np.flatnonzero([not column.has_levels for column in table.schema.columns])
    grown = grow(rank(table, runner), lambda: MedianSplitter(Gini(), columns, np.zeros(1, BEST)), params, runner)
    return Fitted(keep_best_first(grown.tree.compacted(runner), settings.max_leaf_nodes, runner))


LEARNERS["median"] = Learner("median", "Median", "Cuts at medians.", SingleTree(fit_median), MedianSettings)


class MedianClassifier(MedianSettings, Classifier, TreeEstimator):
    """The best of the cuts at each column's median, until the leaves are pure."""

    _learner = "median"
