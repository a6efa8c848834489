"""The two-way split of one column that sets some component of the target furthest from its expectation."""

import math
from typing import NamedTuple

import numpy as np

from treewright.engine import KnownValues, LevelTable, ScanScratch, order_by_keys, tabulate
from treewright.learn.ctree.association import variance_of
from treewright.model.nodes import TOLERANCE, exceeds
from treewright.runtime import Array, kernel

SPLIT = np.dtype([("score", "f8"), ("below", "i8"), ("above", "i8")], align=True)
# Each side needs more than this share of the weight.
LEAST_SHARE = 0.01


class TwoWaySearch(NamedTuple):
    """Finds the best two-way split of the chosen column.

    A score is the largest squared standardised excess of the low side, but for a factor that all share.
    """

    least_weight: float
    is_grouped: Array
    n_levels: Array
    table: LevelTable
    components: Array  # For each: its total on the low side, its mean, and the inverse of its variance.
    best: Array
    branch_of_level: Array

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Note the column's best cut or grouping."""
        components, best, sorted_column = self.components, self.best[0], known.sorted_column
        best["score"] = TOLERANCE**2
        for component in known.present:
            variance = variance_of(known, component)
            components[component, 0], components[component, 1] = 0.0, known.totals[component] / known.weight
            components[component, 2] = 1 / variance if variance else 0.0
        if self.is_grouped[column]:
            count = tabulate(self.table, known)
            for component in known.present:
                if components[component, 2]:
                    _split_levels(self, known, count, component, self.branch_of_level[: self.n_levels[column]])
            return
        below = 0.0
        for position in range(len(sorted_column.entries) - 1):
            below += sorted_column.weight_at(position)
            components[sorted_column.component_at(position), 0] += sorted_column.amount_at(position)
            if sorted_column.has_cut_after(position) and _beats_best(self, known, below):
                best["below"], best["above"] = sorted_column.ranks_beside(position + 1)

    def findings(self, column: int) -> list[Array]:
        """The best split, and its table of levels."""
        return [self.best, self.branch_of_level]

    @kernel
    def has_split(self) -> bool:
        """Whether the last column offered a split."""
        return self.best[0]["score"] > TOLERANCE**2


@kernel
def _beats_best(search: TwoWaySearch, known: KnownValues, below: float) -> bool:
    if exceeds(max(search.least_weight, LEAST_SHARE * known.weight + 1), min(below, known.weight - below)):
        return False
    largest = 0.0
    for component in known.present:
        excess = search.components[component, 0] - below * search.components[component, 1]
        largest = max(largest, excess * excess * search.components[component, 2])
    score = largest * known.weight / (below * (known.weight - below))
    if not exceeds(score, search.best[0]["score"]):
        return False
    search.best[0]["score"] = score
    return True


@kernel
def _split_levels(search: TwoWaySearch, known: KnownValues, count: int, component: int, branch_of_level: Array) -> None:
    """Cut the levels in order of one component's standardised excess. That of an absent level is 0."""
    table, components = search.table, search.components
    for row in range(count):
        size = table.weights[row]
        excess = table.totals[row, component] - size * components[component, 1]
        table.keys[row] = excess * math.sqrt(components[component, 2] / (size * max(known.weight - size, 1e-300)))
    order_by_keys(table, count)
    for other in known.present:
        components[other, 0] = 0.0
    below, last_low = 0.0, math.nan
    for position in range(count - 1):
        row = table.order[position]
        below += table.weights[row]
        for other in known.present:
            components[other, 0] += table.totals[row, other]
        if table.keys[row] < table.keys[table.order[position + 1]] and _beats_best(search, known, below):
            last_low = table.keys[row]
    if last_low == last_low:
        for level in range(len(branch_of_level)):
            branch_of_level[level] = last_low >= 0
        for row in range(count):
            branch_of_level[table.levels[row]] = table.keys[row] <= last_low
