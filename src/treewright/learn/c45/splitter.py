"""How C4.5 scores each column at a node and chooses among them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from treewright.engine import (
    Entropy,
    KnownValues,
    NodeContext,
    RankedTable,
    ScanScratch,
    best_cut,
    count_cuts,
    cut_range,
    entropy,
    impurity_of,
    split_by_level,
)
from treewright.engine.splitting.column import with_close_values_joined
from treewright.learn.c45 import EPSILON
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45.subsets import LevelGroups, new_level_groups, score_subsets
from treewright.model.nodes import GROUPS, THRESHOLD, TOLERANCE, VALUES, exceeds
from treewright.runtime import Array, Runner, kernel

# In single precision, values this close are not told apart.
LEAST_GAP = 1e-5
# A column with this many levels for each row is left out of the average gain.
MANY_VALUES = 0.3
NO_LIMIT = 2**62


CANDIDATE = np.dtype(
    [
        ("gain", "f8"),
        ("information", "f8"),  # Split information: the entropy of the branches' sizes.
        ("kind", "i8"),
        ("n_branches", "i8"),  # 0 if the column offers no test.
        ("below", "i8"),  # The ranks on either side of a threshold.
        ("above", "i8"),
    ]
)


class CloseValues(NamedTuple):
    """Where a column's values start in ``distinct`` if some are too close to cut between, and -1 if none are."""

    starts: Array
    distinct: Array
    joined: Array


class C45Splitter(NamedTuple):
    """Finds each column's best split, and chooses among them by gain ratio or by gain."""

    entropy: Entropy
    min_cases: float
    by_ratio: bool
    groups: LevelGroups
    table_starts: Array  # Where each column's table lies in `tables`. Only one that is tested by subsets has any.
    tables: Array
    close: CloseValues
    columns: Array
    n_levels: Array  # -1 for a column of numbers.
    is_averaged: Array
    n_classes: int
    max_branches: int
    candidates: Array

    @kernel
    def stops(self, node: Any, class_weights: Array) -> bool:
        """Whether a node is pure, or too light for two branches."""
        return node["estimate"] <= TOLERANCE or exceeds(2 * self.min_cases, node["weight"])

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Note a column's best split among the candidates."""
        candidate = self.candidates[column]
        candidate["n_branches"] = 0
        if known.is_constant():
            return
        if self.n_levels[column] < 0:
            _score_threshold(self, column, known, scratch)
        elif self.table_starts[column] < self.table_starts[column + 1]:
            table = self.tables[self.table_starts[column] : self.table_starts[column + 1]]
            score_subsets(self.groups, self.entropy, self.min_cases, self.by_ratio, candidate, known, table)
        else:
            # This test is offered even if it gains nothing, which is how exclusive-or gets learned.
            gain, information, n_filled = split_by_level(self.entropy, known, self.min_cases, scratch)
            weight = known.weight + known.unknown_weight
            candidate["kind"], candidate["n_branches"] = VALUES, self.n_levels[column] if n_filled >= 0 else 0
            candidate["gain"], candidate["information"] = gain / weight, information / weight

    def findings(self, column: int) -> list[Array]:
        """A column's candidate, and its table of levels."""
        start, stop = self.table_starts[column : column + 2]
        return [self.candidates[column : column + 1], self.tables[start:stop]]

    @kernel
    def find_split(self, context: NodeContext) -> bool:
        """Score all columns, and give the node the best candidate; false if there is none."""
        context.score_columns(self, self.columns)
        column = best_column(self.candidates, self.is_averaged, self.by_ratio, self.max_branches)
        if column < 0:
            return False
        node, winner = context.tree.nodes[context.node], self.candidates[column]
        node["kind"], node["column"], node["n_branches"] = winner["kind"], column, winner["n_branches"]
        node["threshold"], node["upper"] = winner["below"], winner["above"]
        if winner["kind"] == GROUPS:
            context.set_groups(node, self.tables[self.table_starts[column] :])
        return True

    @kernel
    def route_unknowns(self, context: NodeContext) -> None:
        """Leave the unknowns to be shared among all branches."""


@kernel
def _score_threshold(splitter: C45Splitter, column: int, known: KnownValues, scratch: ScanScratch) -> None:
    """Find the cut of most gain, which is charged for the number of cuts that there were to choose from."""
    sorted_column, min_cases, unknown_weight = known.sorted_column, splitter.min_cases, known.unknown_weight
    if exceeds(2 * min_cases, known.weight):
        return
    close = splitter.close
    if close.starts[column] >= 0:
        distinct = close.distinct[close.starts[column] :]
        known = known.with_column(with_close_values_joined(sorted_column, distinct, LEAST_GAP, close.joined))
    tenth_of_a_class = 0.1 * known.weight / splitter.n_classes
    least_side = min(tenth_of_a_class, 25.0) if exceeds(tenth_of_a_class, min_cases) else min_cases
    first, last = cut_range(known.sorted_column, least_side, 0.0)
    n_cuts = count_cuts(known.sorted_column, first, last)
    if not n_cuts:
        return
    if least_side < min_cases:
        first, last = cut_range(known.sorted_column, min_cases, 0.0)
    weight = known.weight + unknown_weight
    break_even = impurity_of(splitter.entropy, known.totals, known.present) - math.log2(n_cuts)
    if break_even <= 0 or last < first:
        return
    position, cost, below = best_cut(splitter.entropy, known, first, last, break_even, TOLERANCE * weight, scratch)
    if position:
        candidate, bits = splitter.candidates[column], splitter.entropy
        sizes = bits.term(below) + bits.term(known.weight - below) + bits.term(unknown_weight)
        candidate["kind"], candidate["n_branches"] = THRESHOLD, 2
        candidate["gain"] = (break_even - cost) / weight
        candidate["information"] = bits.impurity(weight, sizes) / weight
        candidate["below"], candidate["above"] = sorted_column.ranks_beside(position)


@kernel
def best_column(candidates: Array, is_averaged: Array, by_ratio: bool, max_branches: int) -> int:
    """The first best by gain, or by gain ratio among those of at least average gain; -1 if there is none."""
    sum_of_gains, count = 0.0, 0
    for column in range(len(candidates)):
        if candidates[column]["n_branches"] and is_averaged[column]:
            sum_of_gains += candidates[column]["gain"]
            count += 1
    if by_ratio and not count:
        return -1
    best, best_score = -1, -EPSILON
    for column in range(len(candidates)):
        if not 0 < candidates[column]["n_branches"] <= max_branches:
            continue
        score, information = candidates[column]["gain"], candidates[column]["information"]
        if by_ratio:
            if score < sum_of_gains / count - EPSILON - TOLERANCE or information <= EPSILON:
                continue
            score /= information
        if information > 0 and score > best_score + TOLERANCE:
            best, best_score = column, score
    return best


def splitter_maker(
    ranked: RankedTable, settings: C45Settings, runner: Runner | None = None
) -> Callable[[], C45Splitter]:
    """Return a function that makes a splitter, with scratch of its own, for each thread."""
    table, ranks = ranked.table, ranked.ranks
    n_levels = np.where(ranks.has_levels, ranks.n_values, -1)
    is_averaged = n_levels < MANY_VALUES * table.class_weights.sum() - TOLERANCE
    if settings.subsets or not is_averaged.any():
        is_averaged[:] = True
    bits, n_grouped = entropy(table.n_rows, runner), np.where((n_levels > 2) & settings.subsets, n_levels, 0)
    close_starts = np.where(_has_close_values(ranked), ranks.value_starts, -1)
    max_leaves = int(settings.max_leaf_nodes or NO_LIMIT)

    def make_splitter() -> C45Splitter:
        return C45Splitter(
            bits,
            float(settings.min_cases),
            settings.criterion == "gain_ratio",
            new_level_groups(int(n_grouped.max()), table.n_classes),
            np.append(0, np.cumsum(n_grouped)),
            np.empty(n_grouped.sum(), np.int32),
            CloseValues(close_starts, ranks.values, np.empty(table.n_rows if close_starts.max() >= 0 else 0, np.int64)),
            np.arange(len(n_levels)),
            n_levels,
            is_averaged,
            table.n_classes,
            max_leaves,
            np.zeros(len(n_levels), CANDIDATE),
        )

    return make_splitter


def _has_close_values(ranked: RankedTable) -> list[bool]:
    is_single, columns = ranked.table.schema.precision == "single", range(len(ranked.ranks.places))
    return [is_single and not (values[:-1] < values[1:] - LEAST_GAP).all() for values in map(ranked.distinct, columns)]
