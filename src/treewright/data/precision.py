"""Numbers that were stored in 32 bits.

1.7 in 32 bits is 1.7000000476837158, which is above the threshold 1.7. Nobody means that number, so at a threshold it
counts as the threshold itself. The rule looks at the value and not at its type, so that every export can follow it.
"""

import numpy as np

from treewright.data.blocks import blocks
from treewright.runtime import Array, kernel

# Rounding to 32 bits moves a number by less than this share of itself.
ROUNDING = 2.0**-24
MOST_DECIMALS = 12


@kernel
def looks_rounded(number: Array | float) -> Array | bool:
    """Whether a 32-bit number has the long tail that rounding leaves. People do mean 16777220, 0.375 or 1 / 1024."""
    spread = number * (2.0**41 + 1)
    first_12_bits = spread - (spread - number)
    return (number * 16 % 1 != 0) & (first_12_bits != number)


@kernel
def stands_for(value: float, threshold: float) -> bool:
    """Whether a value is the threshold as 32 bits hold it. A cut midway between two 32-bit numbers has none."""
    gap = threshold - value
    if not ((abs(gap) < ROUNDING * abs(value)) & (gap != 0)) or abs(value) > 1e6:
        return False
    return bool(np.float64(np.float32(threshold + gap / 10_000)) == value and looks_rounded(value))


@kernel
def is_plain(value: float, threshold: float) -> bool:
    """Whether a value is finite and cannot stand for the threshold, so that one comparison places it."""
    gap = threshold - value
    return bool((abs(gap) > ROUNDING * abs(value)) | (gap == 0))


@kernel
def is_above(value: float, threshold: float, is_strict: bool) -> bool:
    """Whether a number goes to the high side. One that equals the threshold as shown does if the test is ``<``."""
    return is_strict if stands_for(value, threshold) else value > threshold


def as_in_training(queries: Array, training: Array) -> Array:
    """Rows in which each number that is a training value, as 32 bits hold it, is that value again."""
    with np.errstate(all="ignore"):
        is_rounded = (queries.astype(np.float32) == queries) & looks_rounded(queries)
    restored = queries.copy() if is_rounded.any() else queries
    for column in np.flatnonzero(is_rounded.any(axis=0)):
        known = np.unique(training[np.abs(training[:, column]) < 1e30, column])
        given, rounded = queries[:, column], known.astype(np.float32)
        rows = np.flatnonzero(is_rounded[:, column] & np.isin(given, rounded) & ~np.isin(given, known))
        restored[rows, column] = known[rounded.searchsorted(given[rows])]
    return restored


def restore_decimals(numbers: Array) -> None:
    """In a column that came in 32 bits, put back the decimals that were typed, if all its numbers have few.

    A tree is then the one that the same table gives in 64 bits.
    """
    n_decimals, largest = 0, 0.0
    for rows in blocks(len(numbers)):
        some = numbers[rows][np.isfinite(numbers[rows])]
        largest = max(largest, np.abs(some).max(initial=0))
        # Decimals must lie some steps of 32 bits apart, so that a cut between two of them rounds to neither.
        while n_decimals <= MOST_DECIMALS and 10.0**-n_decimals > 4 * ROUNDING * largest:
            decimals = some.round(n_decimals)
            if ((decimals == some) | ((decimals.astype(np.float32) == some) & looks_rounded(some))).all():
                break
            n_decimals += 1
        else:
            return
    for rows in blocks(len(numbers) if n_decimals else 0):
        numbers[rows] = numbers[rows].round(n_decimals)
