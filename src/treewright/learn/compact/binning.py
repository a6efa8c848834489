"""Turning each column into small whole numbers once, so that the search needs only sums over bins."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treewright.data.schema import Column
from treewright.data.table import Table
from treewright.learn.compact.cuts import candidate_cuts
from treewright.runtime import Array, Runner

MOST_NAMED_LEVELS = 4096
# A level is rare if it has fewer rows than this, and a smaller share of them than this.
RARE_ROWS, RARE_SHARE = 5, 0.002
# In an unordered column, the bin of all rare levels. No test names it.
RARE_BIN = 0
# The bits that say which way unknowns go, or that they have a test of their own.
BITS_FOR_UNKNOWNS = 1.0

COLUMN = np.dtype(
    [
        ("unknown_bin", "i8"),  # The last bin. Those before it hold the known values, in order if they have one.
        ("first_bits", "i8"),  # Where the column's part of `Bins.bits` starts.
        ("most_named", "i8"),  # How many bins a test may name, or 0 if the column is cut in order.
        ("direction", "i8"),  # 1 or -1 if the answer must rise or fall with the column.
    ]
)


class Bins(NamedTuple):
    """The table as the search sees it. ``codes`` is columns by rows, and ``columns`` has a ``COLUMN`` for each.

    ``bits[first_bits + i]`` is the length of the test that cuts after bin i, or that names i + 1 levels.
    """

    codes: Array
    columns: Array
    bits: Array


@dataclass(frozen=True)
class BinnedColumn:
    """What a column's bins mean: the ``cuts`` between bins of numbers, or the bin of each level."""

    bits: Array
    unknown_bin: int
    most_named: int = 0
    cuts: Array | None = None
    bin_of_level: Array | None = None


def bin_table(table: Table, rows: Array, directions: Array, runner: Runner) -> tuple[Bins, list[BinnedColumn]]:
    """Bin some rows of every column; return the arrays for the kernels, and what each column's bins mean."""
    described = table.schema.columns
    codes = runner.spare((len(described), len(rows)), np.uint16)
    binned = runner.map(
        lambda column: _bin_column(table.values[rows, column], described[column], codes[column]), range(len(described))
    )
    columns = np.zeros(len(binned), COLUMN)
    lengths = np.array([len(column.bits) for column in binned])
    columns["first_bits"] = np.cumsum(lengths) - lengths
    columns["unknown_bin"] = [column.unknown_bin for column in binned]
    columns["most_named"] = [column.most_named for column in binned]
    columns["direction"] = directions
    # A constant column offers no test, so adding one changes no tree.
    n_useful = int(np.count_nonzero(codes.min(axis=1) < codes.max(axis=1)))
    bits = np.concatenate([column.bits for column in binned]) + np.log2(max(n_useful, 2))
    return Bins(codes, columns, bits), binned


def _bin_column(values: Array, column: Column, codes: Array) -> BinnedColumn:
    """Fill in a column's codes. Two levels can be split in only one way, so they count as ordered."""
    is_unknown = np.isnan(values)
    for_unknowns = BITS_FOR_UNKNOWNS * is_unknown.any()
    if not column.has_levels:
        cuts, bits = candidate_cuts(values, column)
        codes[:] = np.searchsorted(cuts, values) + is_unknown
        return BinnedColumn(np.append(bits + for_unknowns, BITS_FOR_UNKNOWNS), len(cuts) + 1, cuts=cuts)

    levels = np.where(is_unknown, len(column.levels), values).astype(np.intp)
    counts = np.bincount(levels, minlength=len(column.levels) + 1)[:-1]
    if column.ordered or np.count_nonzero(counts) <= 2:
        seen = np.flatnonzero(counts)
        ends = seen[:-1][:: len(seen) // MOST_NAMED_LEVELS + 1]
        bin_of_level, unknown_bin, most_named = np.searchsorted(ends, np.arange(len(counts))), len(ends) + 1, 0
        bits = np.append(np.full(len(ends), np.log2(max(len(ends), 1)) + for_unknowns), BITS_FOR_UNKNOWNS)
    else:
        is_common = counts >= min(RARE_ROWS, RARE_SHARE * len(values))
        is_common[np.argsort(-counts, kind="stable")[MOST_NAMED_LEVELS:]] = False
        bin_of_level, unknown_bin = np.where(is_common, np.cumsum(is_common), RARE_BIN), int(is_common.sum()) + 1
        bits = _bits_of_groups(int(is_common.sum() + counts[~is_common].any() + is_unknown.any()))
        most_named = len(bits)
    codes[:] = np.append(bin_of_level, unknown_bin)[levels]
    return BinnedColumn(bits, unknown_bin, most_named, bin_of_level=bin_of_level)


def _bits_of_groups(n_bins: int) -> Array:
    """Count the bits that name 1, 2... up to half of the bins: how many there are, and then which.

    One of 50 levels takes 5.6 bits, and 25 of them take 51. So a level is named only if its own rows pay for that.
    """
    named = np.arange(1, max(n_bins // 2, 1) + 1)
    choices = np.cumsum(np.log2(np.maximum(n_bins + 1 - named, 1) / named))
    return choices + np.log2(named) - (2 * named == n_bins)
