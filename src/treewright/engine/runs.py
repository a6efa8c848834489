"""A column's cases at one node, in order of value: what every score is computed from."""

from typing import NamedTuple

import numpy as np

from treewright.runtime import Array, kernel, signed, unsigned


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

    If ``unit`` is set, every entry weighs 1 and ``weights`` is not read. If ``single`` is, every entry is one case.
    If ``numeric`` is, ``amounts`` are the weighted deviations of the target from the node's mean.
    """

    entries: Array
    weights: Array
    amounts: Array
    details: Array  # For a tally: each entry's cases, and its weighted squared deviations.
    unit: bool | np.bool_
    single: bool | np.bool_
    numeric: bool | np.bool_
    packing: Packing

    @kernel
    def with_entries(self, entries: Array) -> "Runs":
        return Runs(
            entries, self.weights, self.amounts, self.details, self.unit, self.single, self.numeric, self.packing
        )

    @kernel
    def slot_at(self, position: int) -> int:
        return self.packing.slot_of(self.entries[unsigned(position)])

    @kernel
    def cases_at(self, position: int) -> float:
        """Only a detailed tally counts cases. Otherwise they are taken to weigh 1 each."""
        if self.single:
            return 1.0
        return self.details[self.slot_at(position), 0] if len(self.details) else self.weight_at(position)

    @kernel
    def amount_at(self, position: int) -> float:
        """What an entry adds to the total of its ``component_at``: its weight, or its weighted deviation."""
        return self.amounts[self.slot_at(position)] if self.numeric else self.weight_at(position)

    @kernel
    def component_at(self, position: int) -> int:
        return 0 if self.numeric else signed(self.label_at(position))

    @kernel
    def squares_at(self, position: int) -> float:
        if self.single:
            return self.amount_at(position) ** 2 / self.weight_at(position)
        return self.details[self.slot_at(position), 1]

    @kernel
    def rank_at(self, position: int) -> int:
        return self.packing.rank_of(self.entries[unsigned(position)])

    @kernel
    def label_at(self, position: int) -> int:
        return self.packing.label_of(self.entries[unsigned(position)])

    @kernel
    def weight_at(self, position: int) -> float:
        return 1.0 if self.unit else self.weights[self.slot_at(position)]

    @kernel
    def end_of_value(self, position: int) -> int:
        """The first position past this one that has another value."""
        rank = self.rank_at(position)
        while position < len(self.entries) and self.rank_at(position) == rank:
            position += 1
        return position


@kernel
def add_up(runs: Runs, start: int, stop: int, present: Array, sign: float, totals: Array) -> None:
    """Add the amounts of some entries to the totals of their components, or with a sign of -1 take them off."""
    if runs.numeric or len(present) != 2:
        for position in range(start, stop):
            totals[runs.component_at(position)] += sign * runs.amount_at(position)
        return
    # Two sums stay in registers, and counting becomes vector instructions.
    first, second, other = 0.0, 0.0, signed(present[1])
    if runs.unit:
        count = 0
        for position in range(start, stop):
            count += int(signed(runs.label_at(position)) == other)
        first, second = float(stop - start - count), float(count)
    else:
        for position in range(start, stop):
            weight = runs.weights[runs.slot_at(position)]
            own = weight * int(signed(runs.label_at(position)) == other)
            first += weight - own
            second += own
    totals[present[0]] += sign * first
    totals[other] += sign * second


@kernel
def without_unknowns(runs: Runs, unknown_rank: int, present: Array, totals: Array) -> tuple[Runs, float, float]:
    """The runs of known value, and the weight and squares of the rest, whose amounts are taken off ``totals``."""
    count = len(runs.entries)
    weight = squares = 0.0
    while count and runs.rank_at(count - 1) == unknown_rank:
        count -= 1
        weight += runs.weight_at(count)
        if runs.numeric:
            squares += runs.squares_at(count)
    if count < len(runs.entries):
        add_up(runs, count, len(runs.entries), present, -1.0, totals)
    return runs.with_entries(runs.entries[:count]), weight, squares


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
    return runs.with_entries(joined[: len(runs.entries)])
