"""Histograms: adding up a node's cases by value and class, for the columns that have few values.

Each rank is a bin, so nothing is approximated. Cases of (rank, class) (2, A), (0, B) and (2, A) fill two cells,
which drain in order as the entries (0, B) of weight 1 and (2, A) of weight 2. A scan reads those as it would a
presorted list.
"""

from typing import NamedTuple

import numpy as np

from treewright.engine.partition import row_ahead
from treewright.engine.ranking.ranks import CELLS_IN_WORD
from treewright.runtime import Array, kernel, prefetch, signed, trailing_zeros, unsigned


class Histogram(NamedTuple):
    """The weight of each (column, value, class), with a bit for each cell in use. All is zero between nodes.

    ``details`` is empty, or has for each cell its cases, its weighted squared deviations and its weighted deviations.
    The last three arrays receive one column's cells.
    """

    cells: Array
    occupied: Array
    details: Array
    entry_weights: Array
    entry_amounts: Array
    entry_details: Array


def new_histogram(n_cells: int, n_cases: int, is_detailed: bool) -> Histogram:
    """Make one thread's empty histogram. A detailed one also counts cases and sums a numeric target."""
    n_entries = min(n_cases, n_cells)
    return Histogram(
        np.zeros(n_cells),
        np.zeros(n_cells // CELLS_IN_WORD, np.uint64),
        np.zeros((n_cells * is_detailed, 3)),
        np.empty(n_entries),
        np.empty(n_entries * is_detailed),
        np.empty((n_entries * is_detailed, 2)),
    )


class BinnedColumns(NamedTuple):
    """The columns to add up: their places in ``codes``, and where their cells start. All of them come in order."""

    codes: Array
    places: Array
    offsets: Array
    label_bits: int


@kernel
def build_histogram(histogram: Histogram, cases: Array, binned: BinnedColumns, targets: Array, mean: float) -> bool:
    """Add up several columns at once, since one row's codes share a cache line; return whether cells were marked."""
    cells, occupied, details = histogram.cells, histogram.occupied, histogram.details
    codes, places, offsets = binned.codes, binned.places, binned.offsets
    marks = 4 * len(cases) * codes.shape[1] < len(cells)
    is_all = len(places) == codes.shape[1]
    if not len(places):
        return marks
    # Nearly all of a fit's time can go here, so the commonest case has a loop of its own.
    if is_all and not (marks or len(details)):
        for position in range(len(cases)):
            prefetch(codes[unsigned(row_ahead(cases, position))], 0)
            ranks, weight = codes[cases[position]["row"]], cases[position]["weight"]
            own = cells[cases[position]["label"] :]
            for place in range(len(ranks)):
                own[unsigned(offsets[place] + (signed(ranks[place]) << binned.label_bits))] += weight
        return marks
    if not (marks or len(details)):
        for turn in range(0, len(places), 4):
            _add_up_to_four(cells, cases, binned, turn)
        return marks
    for position in range(len(cases)):
        prefetch(codes[unsigned(row_ahead(cases, position))], 0)
        case = cases[position]
        row, label, weight = case["row"], signed(case["label"]), case["weight"]
        deviation = targets[row] - mean if len(targets) else 0.0
        for turn in range(len(places)):
            place = unsigned(turn) if is_all else unsigned(places[turn])
            cell = offsets[turn] + (signed(codes[row, place]) << binned.label_bits) + label
            cells[unsigned(cell)] += weight
            if marks:
                occupied[unsigned(cell >> 6)] |= np.uint64(1) << np.uint64(cell & 63)
            if len(details):
                details[unsigned(cell), 0] += 1.0
                details[unsigned(cell), 1] += weight * deviation * deviation
                details[unsigned(cell), 2] += weight * deviation
    return marks


@kernel
def _add_up_to_four(cells: Array, cases: Array, binned: BinnedColumns, first: int) -> None:
    """A forest draws a few columns at each node. Spelt out, their places stay in registers."""
    places, offsets, last, bits = binned.places, binned.offsets, len(binned.places) - 1, binned.label_bits
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    some = places[first], places[second], places[third], places[fourth]
    starts = offsets[first], offsets[second], offsets[third], offsets[fourth]
    for position in range(len(cases)):
        prefetch(binned.codes[unsigned(row_ahead(cases, position))], 0)
        ranks, weight = binned.codes[cases[position]["row"]], cases[position]["weight"]
        own = cells[cases[position]["label"] :]
        for turn in range(4):
            if first + turn <= last:
                own[unsigned(starts[turn] + (signed(ranks[some[turn]]) << bits))] += weight


@kernel
def drain_histogram(
    histogram: Histogram, start: int, stop: int, is_marked: bool, entries: Array, slot_bits: int
) -> int:
    """Turn one column's cells into entries, and empty them; return how many."""
    cells, details = histogram.cells, histogram.details
    count = 0
    for word in range(start >> 6, stop >> 6):
        bits = histogram.occupied[unsigned(word)]
        histogram.occupied[unsigned(word)] = 0
        if not is_marked:
            for bit in range(CELLS_IN_WORD):
                bits |= np.uint64(cells[unsigned(word * CELLS_IN_WORD + bit)] > 0) << np.uint64(bit)
        while bits:
            cell = word * CELLS_IN_WORD + trailing_zeros(bits)
            bits &= bits - np.uint64(1)
            slot, place = unsigned(count), unsigned(cell)
            entries[slot] = ((cell - start) << slot_bits) | count
            histogram.entry_weights[slot], cells[place] = cells[place], 0.0
            if len(details):
                histogram.entry_details[slot, 0] = details[place, 0]
                histogram.entry_details[slot, 1] = details[place, 1]
                histogram.entry_amounts[slot] = details[place, 2]
                details[place, 0] = details[place, 1] = details[place, 2] = 0.0
            count += 1
    return count
