"""The chi-squared distribution, which compiled kernels cannot take from SciPy."""

import math

from treewright.runtime import kernel

MOST_TERMS = 100_000


@kernel
def upper_tail(statistic: float, degrees: float) -> float:
    """By the incomplete gamma function's series or continued fraction (Abramowitz and Stegun, 6.5.29 and 6.5.31)."""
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
