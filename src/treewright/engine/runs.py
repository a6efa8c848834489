"""A column's cases at one node, in order of value: what every score is computed from."""

from typing import NamedTuple

import numpy as np

from treewright.kernels import Array, kernel, signed, trailing_zeros, unsigned

CELLS_IN_WORD = 64


class Packing(NamedTuple):
    """An entry is one 64-bit integer: from the top, a value's rank, a class, and the slot that holds its weight."""

    slot_bits: int
    label_bits: int

    @kernel
    def rank_of(self, entry: int) -> int:
        return entry >> (self.slot_bits + self.label_bits)

    @kernel
    def label_of(self, entry: int) -> int:
        return unsigned((entry >> self.slot_bits) & ((1 << self.label_bits) - 1))

    @kernel
    def slot_of(self, entry: int) -> int:
        return unsigned(entry & ((1 << self.slot_bits) - 1))


class Runs(NamedTuple):
    """Entries in order of rank. One from a sorted list is a case; one from a tally is all cases of a value and class.

    If ``unit`` is set, every entry weighs 1 and ``weights`` is not read.
    """

    entries: Array
    weights: Array
    unit: bool | np.bool_
    packing: Packing

    @kernel
    def rank_at(self, position: int) -> int:
        return self.packing.rank_of(self.entries[unsigned(position)])

    @kernel
    def label_at(self, position: int) -> int:
        return self.packing.label_of(self.entries[unsigned(position)])

    @kernel
    def weight_at(self, position: int) -> float:
        return 1.0 if self.unit else self.weights[self.packing.slot_of(self.entries[unsigned(position)])]

    @kernel
    def end_of_value(self, position: int) -> int:
        """The first position past this one that has another value."""
        rank = self.rank_at(position)
        while position < len(self.entries) and self.rank_at(position) == rank:
            position += 1
        return position


class Tally(NamedTuple):
    """The weight of each (column, value, class), with a bit for each cell in use. Both are zero between nodes."""

    cells: Array
    occupied: Array


@kernel
def tally_cases(tally: Tally, cases: Array, codes: Array, offsets: Array, label_bits: int) -> None:
    """Add up the cases for all tallied columns at once, since one row's codes share a cache line."""
    cells, occupied = tally.cells, tally.occupied
    n_columns = codes.shape[1]
    few = 4 * len(cases) * n_columns < len(cells)
    for position in range(len(cases)):
        case = cases[position]
        row, label, weight = case["row"], signed(case["label"]), case["weight"]
        for column in range(n_columns):
            cell = offsets[column] + (signed(codes[row, column]) << label_bits) + label
            cells[unsigned(cell)] += weight
            if few:
                occupied[unsigned(cell >> 6)] |= np.uint64(1) << np.uint64(cell & 63)
    if not few:
        for word in range(len(occupied)):
            bits = np.uint64(0)
            for bit in range(CELLS_IN_WORD):
                bits |= np.uint64(cells[unsigned(word * CELLS_IN_WORD + bit)] > 0) << np.uint64(bit)
            occupied[word] = bits


@kernel
def drain_tally(tally: Tally, start: int, stop: int, entries: Array, weights: Array, slot_bits: int) -> int:
    """Turn one column's cells into entries, and empty them; return how many."""
    count = 0
    for word in range(start >> 6, stop >> 6):
        bits = tally.occupied[unsigned(word)]
        tally.occupied[unsigned(word)] = 0
        while bits:
            cell = word * CELLS_IN_WORD + trailing_zeros(bits)
            bits &= bits - np.uint64(1)
            entries[unsigned(count)] = ((cell - start) << slot_bits) | count
            weights[unsigned(count)] = tally.cells[unsigned(cell)]
            tally.cells[unsigned(cell)] = 0.0
            count += 1
    return count


@kernel
def without_unknowns(runs: Runs, unknown_rank: int, class_weights: Array) -> tuple[Runs, float]:
    """The runs of known value, and the weight of the rest, which is also taken off ``class_weights``."""
    count = len(runs.entries)
    unknown = 0.0
    while count and runs.rank_at(count - 1) == unknown_rank:
        count -= 1
        weight = runs.weight_at(count)
        class_weights[runs.label_at(count)] -= weight
        unknown += weight
    return Runs(runs.entries[:count], runs.weights, runs.unit, runs.packing), unknown


@kernel
def with_close_values_joined(runs: Runs, distinct: Array, least_gap: float, joined: Array) -> Runs:
    """The same runs, where a value no more than ``least_gap`` above the one before it takes that one's rank."""
    shift = runs.packing.slot_bits + runs.packing.label_bits
    rank = previous = runs.rank_at(0)
    for position in range(len(runs.entries)):
        own = runs.rank_at(position)
        if distinct[previous] < distinct[own] - least_gap:
            rank = own
        previous = own
        joined[position] = runs.entries[position] - ((own - rank) << shift)
    return Runs(joined[: len(runs.entries)], runs.weights, runs.unit, runs.packing)
