"""Criteria for classes: how impure a set of cases is. A split is good if its branches' impurities add up to little.

Impurity here is times the weight, so that branches simply add. Three cases of one class and one of another have an
entropy of 4 log 4 - (3 log 3 + 1 log 1) = 3.25 bits, and a Gini impurity of 4 - (9 + 1) / 4 = 1.5.
Numeric targets have objectives instead, in ``model/objectives.py``.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from treewright.data.blocks import filled
from treewright.runtime import Array, Runner, kernel, unsigned

MOST_TABULATED = 1 << 17


class Criterion(Protocol):
    """A measure of impurity, as a named tuple whose methods are kernels.

    The total impurity of a set of cases is ``impurity(weight, sum of term(weight of each class))``.

    It must be concave in the class weights, as entropy and Gini are: the scan's bounds rely on that.
    """

    def term(self, weight: float) -> float:
        """What one class of this weight adds to the sum of terms."""

    def impurity(self, weight: float, terms: float) -> float:
        """The impurity of cases of this total weight, given the sum of their classes' terms."""


class Entropy(NamedTuple):
    """Shannon's entropy, in bits.

    ``n * log2(n)`` is looked up for whole numbers, which is all there are until cases are weighted or shared.
    """

    table: Array

    @kernel
    def term(self, weight: float) -> float:
        """``weight * log2(weight)``."""
        if 0.0 <= weight < len(self.table):
            whole = int(weight)
            if whole == weight:
                return self.table[unsigned(whole)]
        return weight * math.log2(weight) if weight > 0.0 else 0.0

    @kernel
    def impurity(self, weight: float, terms: float) -> float:
        """The entropy, times the weight."""
        return self.term(weight) - terms


def entropy(n_rows: int, runner: Runner | None = None) -> Entropy:
    """Make the entropy criterion for so many rows. Under a budget its table is on disk, where tasks share it."""
    return Entropy(filled(min(n_rows, MOST_TABULATED) + 1, np.float64, runner, _terms))


def _terms(block: slice) -> Array:
    counts = np.arange(block.start, block.stop, dtype=np.float64)
    return counts * np.log2(counts.clip(min=1))


class Gini(NamedTuple):
    """Gini's index: the probability that two cases differ in class."""

    unused: int = 0  # Numba cannot tell named tuples without fields apart.

    @kernel
    def term(self, weight: float) -> float:
        """The weight squared."""
        return weight * weight

    @kernel
    def impurity(self, weight: float, terms: float) -> float:
        """The index, times the weight."""
        return weight - terms / weight if weight > 0.0 else 0.0


@kernel
def impurity_of(criterion: Criterion, class_weights: Array, present: Array) -> float:
    """The impurity of cases with these class weights, of which only those ``present`` are read."""
    weight = terms = 0.0
    for label in present:
        weight += class_weights[label]
        terms += criterion.term(class_weights[label])
    return criterion.impurity(weight, terms)
