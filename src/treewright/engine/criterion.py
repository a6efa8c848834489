"""Entropy, in bits, as a criterion for the scan."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from treewright.data.blocks import filled
from treewright.runtime import Array, Runner, kernel, unsigned

MOST_TABULATED = 1 << 17


class Criterion(Protocol):
    """The total impurity of a set of cases is ``impurity(weight, sum of term(weight of each class))``.

    It must be concave in the class weights, as entropy and Gini are: the scan's bounds rely on that.
    """

    def term(self, weight: float) -> float: ...

    def impurity(self, weight: float, terms: float) -> float: ...


class Entropy(NamedTuple):
    """``n * log2(n)`` is looked up for whole numbers, which is all there are until cases are weighted or shared."""

    table: Array

    @kernel
    def term(self, weight: float) -> float:
        if 0.0 <= weight < len(self.table):
            whole = int(weight)
            if whole == weight:
                return self.table[unsigned(whole)]
        return weight * math.log2(weight) if weight > 0.0 else 0.0

    @kernel
    def impurity(self, weight: float, terms: float) -> float:
        return self.term(weight) - terms


def entropy(n_rows: int, runner: Runner | None = None) -> Entropy:
    """Under a runner's budget the table is on disk, where tasks share it."""
    return Entropy(filled(min(n_rows, MOST_TABULATED) + 1, np.float64, runner, _terms))


def _terms(block: slice) -> Array:
    counts = np.arange(block.start, block.stop, dtype=np.float64)
    return counts * np.log2(counts.clip(min=1))


class Gini(NamedTuple):
    unused: int = 0  # Numba cannot tell named tuples without fields apart.

    @kernel
    def term(self, weight: float) -> float:
        return weight * weight

    @kernel
    def impurity(self, weight: float, terms: float) -> float:
        return weight - terms / weight if weight > 0.0 else 0.0


@kernel
def impurity_of(criterion: Criterion, class_weights: Array, present: Array) -> float:
    weight = terms = 0.0
    for label in present:
        weight += class_weights[label]
        terms += criterion.term(class_weights[label])
    return criterion.impurity(weight, terms)
