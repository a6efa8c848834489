"""The candidate cuts of a column of numbers or dates: round ones, each with the bits that it takes to write down."""

import numpy as np

from treewright.data.schema import Column
from treewright.runtime import Array

MOST_CUTS = 128
# What each step to a finer cut costs, beside the growing number of cuts to choose from: 40, then 45, then 43.
BITS_FOR_FINER = 0.5
DAY = 86_400
MONTHS_IN_STEPS = (120, 12, 6, 3, 1)
SECONDS_IN_STEPS = (DAY, 21_600, 3600, 1800, 900, 300, 60, 30, 10, 5, 1)
MOST_DIGITS = 15
# Up to here a power of ten is exact, and so a whole number divided by it is the float that its decimal text gives.
MOST_EXACT_POWER = 22


def candidate_cuts(values: Array, column: Column) -> tuple[Array, Array]:
    """Choose the rising thresholds that tests on a column may use; return them, and the bits of each.

    The known values are divided into ranges, and each range offers its roundest number. So the values 3, 8, 9 and 31
    give the cuts 5, 8 and 20.
    """
    distinct, counts = np.unique(values[values == values], return_counts=True)
    if len(distinct) < 2:
        return np.empty(0), np.empty(0)
    edges = distinct if len(distinct) <= MOST_CUTS + 1 else distinct[_quantile_positions(counts)]
    with np.errstate(all="ignore"):
        cuts, steps = _roundest_between(edges, column)
    _, rank, n_of_rank = np.unique(steps, return_inverse=True, return_counts=True)
    return cuts, np.log2(np.cumsum(n_of_rank))[rank] + BITS_FOR_FINER * rank


def _quantile_positions(counts: Array) -> Array:
    """Space edges half by rows and half by distinct values, so that one frequent value cannot swallow them all."""
    share = counts / counts.sum()
    frequent = np.flatnonzero(share > 4 / MOST_CUTS)
    mass = np.cumsum(np.minimum(share, 4 / MOST_CUTS) + 1 / len(counts))
    spaced = np.searchsorted(mass, np.linspace(0, mass[-1], MOST_CUTS + 1 - 3 * len(frequent)))
    return np.unique(np.concatenate([spaced, frequent - 1, frequent, frequent + 1]).clip(0, len(counts) - 1))


def _roundest_between(edges: Array, column: Column) -> tuple[Array, Array]:
    """Find the roundest cut from each edge up to, but not at, the next; return the cuts and how fine each is."""
    low, high = edges[:-1], edges[1:]
    finite = np.nan_to_num(edges, posinf=edges[-2] + abs(edges[-2]) + 2, neginf=edges[1] - abs(edges[1]) - 2)
    middle = np.nan_to_num(finite[:-1] / 2 + finite[1:] / 2)
    ladder = [np.zeros((1, 2, len(middle))), _round_decimals(middle)]
    if column.kind == "date" or column.form != "plain":
        ladder.insert(int(column.kind != "date"), _round_times(middle, edges, column))
    # Steps by (below, above) by ranges. The last resort is the lower edge itself.
    candidates = np.concatenate([*ladder, np.stack([np.nan_to_num(low)] * 2)[None]])
    distances = np.where((low <= candidates) & (candidates < high), abs(candidates - middle), np.inf)
    ranges = np.arange(len(low))
    steps = (distances < np.inf).any(axis=1).argmax(axis=0)
    cuts = candidates[steps, distances[steps, :, ranges].argmin(axis=1), ranges]
    return np.where((low <= cuts) & (cuts < high), cuts, low) + 0.0, steps


def _round_decimals(middle: Array) -> Array:
    """List the multiples on either side of each number, of ever finer steps: for 43 those of 100, 50, 10, 5, 1..."""
    magnitude = np.floor(np.log10(np.where(middle == 0, 1.0, abs(middle))))
    step = np.arange(2 * MOST_DIGITS + 1)[:, None]
    power, leading = magnitude + 1 - (step + 1) // 2, 1 + 4 * (step % 2)
    scale = 10.0 ** abs(power)
    below = np.floor(np.where(power < 0, middle * scale, middle / scale) / leading) * leading
    digits = np.stack([below, below + leading], axis=1)
    multiples = np.where(power[:, None] < 0, digits / scale[:, None], digits * scale[:, None])
    if abs(power).max() > MOST_EXACT_POWER:
        multiples.flat = [float(f"{multiple:.{MOST_DIGITS}g}") for multiple in multiples.flat]
    return multiples


def _round_times(middle: Array, edges: Array, column: Column) -> Array:
    """List the round moments on either side of each one: decades, years, quarters, months, days, hours and so on.

    A column of whole days is cut at the last day of a period, as in ``<= 2020-12-31``, and one of months at its
    last month.
    """
    seconds = np.array(SECONDS_IN_STEPS if column.kind == "date" else (100 * DAY, 10 * DAY, *SECONDS_IN_STEPS))
    by_clock = (np.floor(middle / seconds[:, None])[:, None] + np.arange(2)[:, None]) * seconds[:, None, None]
    if column.kind != "date":
        return by_clock
    months = np.array(MONTHS_IN_STEPS)[:, None, None]
    month = middle.astype(np.int64).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    starts = (month // months + np.arange(2)[:, None]) * months - (column.form == "month")
    by_calendar = starts.astype("datetime64[M]").astype("datetime64[s]").astype(np.int64).astype(float)
    if column.form != "month" and not (edges % DAY).any():
        by_calendar -= DAY
    return np.concatenate([by_calendar, by_clock])
