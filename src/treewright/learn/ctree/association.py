"""The permutation test of whether a column is independent of the target, in closed form.

The target has *components*: an indicator for each class, or the one number.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from treewright.engine import KnownValues, LevelTable, ScanScratch, tabulate
from treewright.model.nodes import TOLERANCE, exceeds
from treewright.runtime import Array, kernel

RESULT = np.dtype(
    [("statistic", "f8"), ("degrees", "f8"), ("p_value", "f8"), ("criterion", "f8"), ("is_tested", "?")], align=True
)
LARGEST = sys.float_info.max
MOST_TERMS = 100_000


@kernel
def variance_of(known: KnownValues, component: int) -> float:
    """The variance of one component of the target; 0 if it does not vary among these cases."""
    mean = known.totals[component] / known.weight
    if known.sorted_column.numeric:
        variance = known.squares / known.weight - mean * mean
        return variance if variance > TOLERANCE * known.squares / known.weight else 0.0
    return mean * (1 - mean) if 1e-12 < mean < 1 - 1e-12 else 0.0


class Association(NamedTuple):
    """Tests each column for independence of the target."""

    least_weight: float
    by_maximum: bool
    is_grouped: Array
    values: Array
    value_starts: Array
    table: LevelTable
    sums: Array
    results: Array

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Note a column's statistic and its degrees of freedom."""
        result = self.results[column]
        result["statistic"] = result["degrees"] = 0.0
        result["is_tested"] = not exceeds(self.least_weight, known.weight)
        if not result["is_tested"] or known.is_constant() or known.weight <= 1:
            return
        n_rows, squares = 1, 0.0
        if self.is_grouped[column]:
            n_rows = tabulate(self.table, known)
        else:
            squares = _covary(self.values[self.value_starts[column] :], known, self.sums)
            if squares <= 0:
                return
        quadratic, largest, n_varying = 0.0, 0.0, 0
        for component in known.present:
            variance, mean = variance_of(known, component), known.totals[component] / known.weight
            n_varying += int(variance > 0)
            for row in range(n_rows if variance > 0 else 0):
                excess, size, spread = self.sums[component], squares, squares
                if self.is_grouped[column]:
                    size = self.table.weights[row]
                    excess, spread = self.table.totals[row, component] - size * mean, size * (1 - size / known.weight)
                quadratic += excess * excess / (size * (variance if known.sorted_column.numeric else mean))
                if self.by_maximum:
                    largest = max(largest, excess * excess / (spread * variance))
        correction = (known.weight - 1) / known.weight
        result["statistic"] = math.sqrt(largest * correction) if self.by_maximum else quadratic * correction
        result["degrees"] = max(n_rows - 1, 1) * (n_varying if known.sorted_column.numeric else max(n_varying - 1, 0))

    def findings(self, column: int) -> list[Array]:
        """A column's result."""
        return [self.results[column : column + 1]]


@kernel
def _covary(values: Array, known: KnownValues, sums: Array) -> float:
    """The column's sum of squares; and in ``sums``, its sum of products with each component. All about the means.

    Values are measured from a middling one, in units of their range, so that no scale overflows or cancels.
    """
    sorted_column, count = known.sorted_column, len(known.sorted_column.entries)
    low, high = values[sorted_column.rank_at(0)], values[sorted_column.rank_at(count - 1)]
    zoom = 0.5 if max(-low, high) > 1 else 2.0**500
    middle = _finite(values[sorted_column.rank_at(count // 2)]) * zoom
    extent = _finite(high) * zoom - _finite(low) * zoom
    scale = 1 / extent if extent else 0.0
    for component in known.present:
        sums[component] = 0.0
    amount = squares = 0.0
    for position in range(count):
        value = (_finite(values[sorted_column.rank_at(position)]) * zoom - middle) * scale
        amount += sorted_column.weight_at(position) * value
        squares += sorted_column.weight_at(position) * value * value
        sums[sorted_column.component_at(position)] += sorted_column.amount_at(position) * value
    for component in known.present:
        sums[component] -= known.totals[component] * amount / known.weight
    return squares - amount * amount / known.weight


@kernel
def _finite(value: float) -> float:
    return min(max(value, -LARGEST), LARGEST)


@kernel
def upper_tail(statistic: float, degrees: float) -> float:
    """The upper tail of the chi-squared distribution, which compiled kernels cannot take from SciPy.

    By the incomplete gamma function's series or continued fraction (Abramowitz and Stegun, 6.5.29 and 6.5.31).
    """
    shape, x = degrees / 2, statistic / 2
    if x <= 0 or shape <= 0:
        return 1.0
    factor = math.exp(shape * math.log(x) - x - math.lgamma(shape))
    if x < shape + 1:
        term = series = 1 / shape
        for step in range(1, MOST_TERMS):
            term *= x / (shape + step)
            series += term
            if term < 1e-17 * series:
                break
        return 1 - factor * series
    # Steed's method, which adds up the differences between convergents.
    denominator = x + 1 - shape
    ratio = change = fraction = 1 / denominator
    for step in range(1, MOST_TERMS):
        denominator += 2
        ratio = 1 / (denominator - step * (step - shape) * ratio)
        change *= denominator * ratio - 1
        fraction += change
        if abs(change) < 1e-17 * fraction:
            break
    return factor * fraction
