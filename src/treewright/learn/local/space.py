"""Where rows lie for the purpose of measuring distances, and how much each column counts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.learn.local.settings import LocalSettings
from treewright.model.tree import total_bits
from treewright.runtime import Array, Runner

N_BINS = 10
# A smaller gain is a rounding error, of which the root would make much.
LEAST_GAIN = 1e-12
ROWS_IN_BLOCK = 512
# In the sketch, an unknown lies at least 1 from anywhere that a query can be put.
SKETCHED_UNKNOWN = -2.0
# A query may lie far outside a column's range, but its squares must not overflow.
FARTHEST = 1e100


class Axis(NamedTuple):
    """One column's known training values in order, and for each and the end how many known values lie below it."""

    distinct: Array
    n_below: Array
    has_levels: bool

    def positions(self, values: Array, scaling: str) -> Array:
        """A number's rank or share of the range, or a level's own position. NaN for a level that was never seen."""
        if self.has_levels:
            return np.where(np.isin(values, self.distinct), values, np.nan)
        if scaling == "rank":
            below, up_to = (self.n_below[self.distinct.searchsorted(values, side)] for side in ("left", "right"))
            return np.where(np.isnan(values), np.nan, (below + up_to) / max(2 * self.n_below[-1], 1))
        finite = self.distinct[np.isfinite(self.distinct)]
        low, high = finite[[0, -1]] / 2 if len(finite) else (0.0, 0.0)
        with np.errstate(over="ignore"):
            shares = (values / 2 - low) / (high - low) if high > low else np.where(np.isnan(values), np.nan, 0.0)
        return np.where(np.isinf(values), values > 0, shares.clip(-FARTHEST, FARTHEST))

    def bins(self) -> Array:
        """The bin of each distinct value: the number of deciles below it. A level is a bin of its own."""
        places = np.arange(len(self.distinct))
        if self.has_levels:
            return places
        deciles = self.n_below.searchsorted(np.arange(1, N_BINS) * self.n_below[-1] // N_BINS, "right") - 1
        return np.unique(deciles).searchsorted(places)


class Points(NamedTuple):
    """The training rows as the search reads them.

    ``positions`` is rows by columns. ``sketch`` is the same in 32 bits and times the root of the relevance, as blocks
    by columns by rows, so that one vector instruction works on many rows.
    """

    positions: Array
    sketch: Array
    relevance: Array
    has_levels: Array


@dataclass(frozen=True)
class Space:
    """The training rows, placed on an axis for each column.

    ``ranks`` is rows by columns: each value's place among its axis's distinct ones. An unknown comes last.
    """

    axes: list[Axis]
    scaling: str
    points: Points
    ranks: Array

    def positions(self, values: Array) -> Array:
        """Place rows of values on the axes."""
        return np.column_stack(
            [axis.positions(own, self.scaling) for axis, own in zip(self.axes, values.T, strict=True)]
        )


def space_of(table: Table, settings: LocalSettings, runner: Runner) -> Space:
    """Place a table's rows, and measure each column's relevance."""
    n_rows, n_columns = table.values.shape
    n_blocks = -(-n_rows // ROWS_IN_BLOCK)
    ranks, positions = np.empty((n_columns, n_rows), np.int32), np.empty((n_columns, n_rows))
    gains = np.zeros(n_columns)

    def measure(column: int) -> Axis:
        distinct, ranks[column], counts = np.unique(table.values[:, column], return_inverse=True, return_counts=True)
        is_known = ~np.isnan(distinct)
        n_below = np.append(0, counts[is_known].cumsum())
        axis = Axis(distinct[is_known] + 0.0, n_below, table.schema.columns[column].has_levels)
        positions[column] = axis.positions(distinct, settings.scaling)[ranks[column]]
        gains[column] = _gain(axis, ranks[column], table) if settings.relevance else 0.0
        return axis

    axes = runner.map(measure, range(n_columns), "Ranking columns")
    relevance = np.sqrt(gains) / np.sqrt(gains).mean() if gains.any() else np.ones(n_columns)
    sketch = np.zeros((n_columns, n_blocks * min(n_rows, ROWS_IN_BLOCK)), np.float32)
    sketch[:, :n_rows] = np.nan_to_num(positions, nan=SKETCHED_UNKNOWN) * np.sqrt(relevance)[:, None]
    by_block = sketch.reshape(n_columns, n_blocks, -1).swapaxes(0, 1).copy()
    points = Points(positions.T.copy(), by_block, relevance, np.array([axis.has_levels for axis in axes]))
    return Space(axes, settings.scaling, points, ranks.T.copy())


def _gain(axis: Axis, ranks: Array, table: Table) -> float:
    """The information gain among the rows of known value, times their share."""
    rows = np.flatnonzero(ranks < len(axis.distinct))
    bins, labels, weights = axis.bins()[ranks[rows]], table.labels[rows], table.weights_of(rows)
    # Only the pairs that occur are counted, since levels times classes can be far more than the rows.
    pairs = np.unique(bins * table.n_classes + labels, return_inverse=True)[1]
    of_class, of_bin, of_pair = (total_bits(np.bincount(keys, weights) * 1.0) for keys in (labels, bins, pairs))
    gain = float(of_class + of_bin - of_pair) / table.class_weights.sum()
    return gain if gain > LEAST_GAIN else 0.0
