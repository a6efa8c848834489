"""Work on long columns a block at a time, so that under a memory budget nothing as long as they are is in memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from treewright.runtime import Array, Runner

ROWS_IN_BLOCK = 1 << 16
LEAST_ROWS_IN_BLOCK = 64


def spans(n_rows: int, step: int) -> Iterator[slice]:
    """Cut rows into slices of ``step`` rows, of which the last may be shorter."""
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def blocks(n_rows: int, n_columns: int = 1) -> Iterator[slice]:
    """Cut rows into slices of a bounded number of cells."""
    return spans(n_rows, max(ROWS_IN_BLOCK // max(n_columns, 1), LEAST_ROWS_IN_BLOCK))


def filled(n_rows: int, dtype: Any, runner: Runner | None, make: Callable[[slice], Any]) -> Array:
    """Make an array, within the runner's budget, from what ``make`` gives for each block of its rows."""
    array = np.empty(n_rows, dtype) if runner is None else runner.empty(n_rows, dtype)
    for block in blocks(n_rows):
        array[block] = make(block)
    return array


def taken(array: Array, rows: Array | None, runner: Runner | None, dtype: Any = None) -> Array:
    """Copy some rows of a vector, or all of them, within the runner's budget."""
    n_rows = len(array if rows is None else rows)
    return filled(n_rows, dtype or array.dtype, runner, lambda block: array[block if rows is None else rows[block]])


def taken_rows(matrix: Array, rows: Array, runner: Runner) -> Array:
    """Copy some rows of a matrix, within the runner's budget."""
    if runner.budget is None:
        return matrix.T.take(rows, axis=1).T if matrix.flags.f_contiguous else matrix[rows]
    some = runner.empty((len(rows), matrix.shape[1]), matrix.dtype, "F")
    for column in range(matrix.shape[1]):
        for block in blocks(len(rows)):
            some[block, column] = matrix[rows[block], column]
    return some


def rows_where(is_wanted: Array, runner: Runner) -> Array:
    """Find the positions of a mask's true items, within the runner's budget."""
    rows, count = runner.empty(int(np.count_nonzero(is_wanted)), np.intp), 0
    for block in blocks(len(is_wanted)):
        found = block.start + np.flatnonzero(is_wanted[block])
        rows[count : count + len(found)] = found
        count += len(found)
    return rows


def totals_by_code(codes: Array, n_codes: int, weights: Array | None = None) -> Array:
    """The weight of each code, leaving out the unknowns, whose code is -1."""
    totals = np.zeros(n_codes + 1)
    for block in blocks(len(codes)):
        totals += np.bincount(
            codes[block].astype(np.intp) + 1, None if weights is None else weights[block], n_codes + 1
        )
    return totals[1:]


def distinct_numbers(numbers: Array) -> Array:
    """Find the distinct numbers in order, with one NaN at the end if there are any."""
    return np.unique(np.concatenate([numbers[:0], *(np.unique(numbers[block]) for block in blocks(len(numbers)))]))


def scaled_by_code(weights: Array | None, codes: Array, factors: Array, runner: Runner | None) -> Array:
    """Each weight, or 1, times the factor of its code."""
    return filled(
        len(codes), np.float64, runner, lambda block: factors[codes[block]] * (1 if weights is None else weights[block])
    )


def row_numbers(n_rows: int, runner: Runner) -> Array:
    """Make ``np.arange(n_rows)`` within the runner's budget."""
    return filled(n_rows, np.intp, runner, lambda block: np.arange(block.start, block.stop))


def moments_of(targets: Array, weights: Array | None) -> tuple[float, float]:
    """The mean, and the weighted sum of squares about it. Measured from one of the values, a constant is exact."""
    parts = [(targets[block], None if weights is None else weights[block]) for block in blocks(len(targets))]

    def total(term: Callable[[Array], Array]) -> float:
        return float(sum((term(some) if shares is None else term(some) * shares).sum() for some, shares in parts))

    mean = targets[0] + total(lambda some: some - targets[0]) / (len(targets) if weights is None else weights.sum())
    return float(mean), total(lambda some: (some - mean) ** 2)


def stable_order(keys: Array, runner: Runner) -> Array:
    """Do a stable ``argsort`` within the budget. The positions come as floats."""
    # Complex numbers sort by one part and then the other, in place.
    pairs = runner.spare(len(keys), np.complex128)
    for block in blocks(len(keys)):
        pairs[block].real, pairs[block].imag = keys[block], np.arange(block.start, block.stop)
    pairs.sort()
    return pairs.imag
