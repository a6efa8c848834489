"""Entropy, in bits, as a criterion for the scan."""

import math
from typing import NamedTuple

import numpy as np

from treewright.kernels import Array, kernel, unsigned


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


def entropy(n_rows: int) -> Entropy:
    counts = np.arange(n_rows + 1.0)
    counts[1:] *= np.log2(counts[1:])
    return Entropy(counts)
