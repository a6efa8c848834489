"""What it takes to state a condition, in bits."""

import math

import numpy as np

from treewright.learn.c50.candidates import NUMBERS, ORDERED, bits_for
from treewright.learn.c50.trees import Builder
from treewright.model.rules import Condition


class ConditionCosts:
    """Only the numbers that the first trial's tree tests are charged for their thresholds."""

    def __init__(self, builder: Builder, n_usable: int, first_tested: list[int]) -> None:
        self._builder, self._for_column, self._first_tested = builder, bits_for(n_usable), set(first_tested)
        self._known: dict[tuple[int, int], float] = {}

    def __call__(self, condition: Condition) -> float:
        key = (condition.column, len(condition.levels))
        if key not in self._known:
            self._known[key] = self._for_column + self._for_values(*key)
        return self._known[key]

    def _for_values(self, column: int, n_named: int) -> float:
        described, table = self._builder.described[column], self._builder.table
        n_values = int(self._builder.ranked.ranks.n_values[column] - described["apart"])
        if described["sort"] == NUMBERS:
            return 1 + math.log2(n_values - 1) / 2 if n_values > 2 and column in self._first_tested else 0.0
        if described["sort"] == ORDERED:
            return 1 + math.log2(n_values) / 2
        values = table.values[:, column]
        counts = np.bincount(values[values == values].astype(np.intp))
        shares = counts[counts > 0] / table.n_rows
        if n_named == 1:
            return float(-shares @ np.log2(shares))
        return math.log2(math.comb(len(shares), min(n_named, len(shares) - 1)))
