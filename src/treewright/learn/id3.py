"""ID3 (Quinlan 1986): the test of most gain, until the leaves are pure.

Beyond the paper, a column of numbers is cut at its threshold of most gain, and unknowns are shared out as in C4.5.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.allowed import number_from
from treewright.data.table import Table
from treewright.engine import (
    Criterion,
    GrowerParams,
    KnownValues,
    NodeContext,
    ScanScratch,
    best_cut,
    cut_range,
    entropy,
    grow,
    impurity_of,
    rank,
    split_by_level,
)
from treewright.learn.presence import unknown_counts
from treewright.learn.settings import ClassSettings, CountingSettings, Fitted, TreeSettings, setting, settings_class
from treewright.model.nodes import THRESHOLD, TOLERANCE, VALUES, exceeds
from treewright.model.tree import Tree
from treewright.prune.best_first import keep_best_first, leaf_limit
from treewright.runtime import Array, Runner, kernel

# Where most values are unknown, every node holds a share of most rows, so the work would grow as the rows squared.
# There a node is a leaf once the shares that it holds average less than this.
LEAST_MEAN_SHARE = 0.01

BEST = np.dtype([("gain", "f8"), ("tolerance", "f8"), ("column", "i8"), ("below", "i8"), ("above", "i8")], align=True)


@settings_class
class ID3Settings(TreeSettings, CountingSettings, ClassSettings):
    """ID3's settings. It has no pruning of its own."""

    min_weight_fraction_leaf: float = setting(
        0.0, number_from(0, 0.5), "A test needs two branches with at least this share of the total weight each."
    )


class ID3Splitter(NamedTuple):
    """Finds the split of most gain. It scores the columns itself, and keeps only the best so far."""

    criterion: Criterion
    columns: Array
    n_levels: Array  # 0 for a column of numbers.
    least_branch: float
    least_mean_weight: float  # Of the cases at a node that is split.
    most_branches: int
    best: Array

    @kernel
    def stops(self, node: Any, class_weights: Array) -> bool:
        """Whether a node is pure, is too light for two branches, or holds only tiny shares of many rows."""
        least_weight = max(2 * self.least_branch, self.least_mean_weight * node["n_cases"])
        return node["estimate"] <= TOLERANCE * self.least_branch or exceeds(least_weight, node["weight"])

    @kernel
    def find_split(self, context: NodeContext) -> bool:
        """Score all columns, and give the node the best split; false if there is none."""
        node, best = context.tree.nodes[context.node], self.best[0]
        best["gain"], best["column"], best["tolerance"] = -math.inf, -1, TOLERANCE * node["weight"]
        context.score_columns(self, self.columns)
        if best["column"] < 0:
            return False
        n_levels = self.n_levels[best["column"]]
        node["kind"], node["n_branches"] = (VALUES, n_levels) if n_levels else (THRESHOLD, 2)
        node["column"], node["threshold"], node["upper"] = best["column"], best["below"], best["above"]
        return True

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Keep a column's best split if it beats the best so far."""
        if known.is_constant() or self.n_levels[column] > self.most_branches:
            return
        sorted_column, best, tolerance = known.sorted_column, self.best[0], self.best[0]["tolerance"]
        if self.n_levels[column]:
            gain, _, n_filled = split_by_level(self.criterion, known, self.least_branch, scratch)
            if n_filled >= 0 and gain > best["gain"] + tolerance:
                best["gain"], best["column"] = gain, column
            return
        unsplit = impurity_of(self.criterion, known.totals, known.present)
        first, last = cut_range(sorted_column, self.least_branch, 0.0)
        if first <= last:
            position, cost, _ = best_cut(self.criterion, known, first, last, unsplit - best["gain"], tolerance, scratch)
            if position:
                best["gain"], best["column"] = unsplit - cost, column
                best["below"], best["above"] = sorted_column.ranks_beside(position)

    def findings(self, column: int) -> list[Array]:
        """The best split so far, for growing on disk."""
        return [self.best]

    def prefers(self, found: list[Array]) -> bool:
        """Whether another task's findings beat the best so far."""
        return bool(found[0]["gain"][0] > self.best["gain"][0] + self.best["tolerance"][0])

    @kernel
    def route_unknowns(self, context: NodeContext) -> None:
        """Leave the unknowns to be shared among all branches."""


def fit_id3(
    table: Table, settings: ID3Settings, params: GrowerParams, runner: Runner, criterion: Criterion | None = None
) -> Fitted:
    """Fit an ID3 tree, by entropy unless another criterion is given."""
    least_branch = settings.min_weight_fraction_leaf * table.class_weights.sum()
    return Fitted(grow_id3(table, params, runner, least_branch, settings.max_leaf_nodes, criterion))


def grow_id3(
    table: Table,
    params: GrowerParams,
    runner: Runner,
    least_branch: float = 0,
    most_leaves: int | None = None,
    criterion: Criterion | None = None,
) -> Tree:
    """Grow a tree by gain alone.

    Two branches must weigh at least a whole row, or fractions of rows would be split without end.
    """
    ranked, n_levels = rank(table, runner), table.schema.n_levels
    lightest_row = 1.0 if table.weights is None else float(table.weights.min(initial=1))
    is_mostly_unknown = ranked.has_unknowns and 2 * unknown_counts(table).sum() > table.values.size
    splitter = ID3Splitter(
        criterion or entropy(table.n_rows, runner),
        np.arange(len(n_levels)),
        n_levels,
        float(max(least_branch, lightest_row)),
        LEAST_MEAN_SHARE * lightest_row if is_mostly_unknown else 0.0,
        int(most_leaves or 2**62),
        np.zeros(1, BEST),
    )
    grown = grow(ranked, lambda: splitter._replace(best=np.zeros(1, BEST)), params, runner, leaf_limit(most_leaves))
    return keep_best_first(grown.tree.compacted(runner), most_leaves, runner)
