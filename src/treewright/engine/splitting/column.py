"""One column's cases at one node, in order of value or added up by level: what every split is scored from."""

from typing import NamedTuple

import numpy as np

from treewright.engine.ranking.presorted import Packing
from treewright.model.nodes import TOLERANCE
from treewright.runtime import Array, kernel, signed, unsigned


class SortedColumn(NamedTuple):
    """A column's entries at a node, in order of rank.

    An entry of a presorted list is one case, and ``single`` is set. One of a histogram is all cases of a value and
    class. If ``unit`` is set, every entry weighs 1 and ``weights`` is not read. If ``numeric`` is, ``amounts`` are
    the weighted deviations of the target from the node's mean.
    """

    entries: Array
    weights: Array
    amounts: Array
    details: Array  # For a histogram: each entry's cases, and its weighted squared deviations.
    unit: bool | np.bool_
    single: bool | np.bool_
    numeric: bool | np.bool_
    packing: Packing

    @kernel
    def with_entries(self, entries: Array) -> "SortedColumn":
        """The same column with other entries, such as a slice of these."""
        return SortedColumn(
            entries, self.weights, self.amounts, self.details, self.unit, self.single, self.numeric, self.packing
        )

    @kernel
    def slot_at(self, position: int) -> int:
        """Where an entry's figures are in ``weights``, ``amounts`` and ``details``."""
        return self.packing.slot_of(self.entries[unsigned(position)])

    @kernel
    def cases_at(self, position: int) -> float:
        """The number of cases in an entry. Unless a histogram is detailed, its weight stands in for that."""
        if self.single:
            return 1.0
        return self.details[self.slot_at(position), 0] if len(self.details) else self.weight_at(position)

    @kernel
    def amount_at(self, position: int) -> float:
        """What an entry adds to the total of its ``component_at``: its weight, or its weighted deviation."""
        return self.amounts[self.slot_at(position)] if self.numeric else self.weight_at(position)

    @kernel
    def component_at(self, position: int) -> int:
        """Which total an entry adds to: that of its class, or the only one of a numeric target."""
        return 0 if self.numeric else signed(self.label_at(position))

    @kernel
    def squares_at(self, position: int) -> float:
        """An entry's weighted squared deviations from the node's mean."""
        if self.single:
            return self.amount_at(position) ** 2 / self.weight_at(position)
        return self.details[self.slot_at(position), 1]

    @kernel
    def rank_at(self, position: int) -> int:
        """The rank of an entry's value."""
        return self.packing.rank_of(self.entries[unsigned(position)])

    @kernel
    def label_at(self, position: int) -> int:
        """An entry's class."""
        return self.packing.label_of(self.entries[unsigned(position)])

    @kernel
    def weight_at(self, position: int) -> float:
        """An entry's weight."""
        return 1.0 if self.unit else self.weights[self.slot_at(position)]

    @kernel
    def has_cut_after(self, position: int) -> bool:
        """Whether the next entry has another value, so that a threshold can lie between the two."""
        return self.rank_at(position) != self.rank_at(position + 1)

    @kernel
    def ranks_beside(self, cut: int) -> tuple[int, int]:
        """The ranks just below and just above the cut at a position."""
        return self.rank_at(cut - 1), self.rank_at(cut)

    @kernel
    def end_of_value(self, position: int) -> int:
        """The first position past this one that has another value."""
        rank = self.rank_at(position)
        while position < len(self.entries) and self.rank_at(position) == rank:
            position += 1
        return position


@kernel
def add_up(sorted_column: SortedColumn, start: int, stop: int, present: Array, sign: float, totals: Array) -> None:
    """Add the amounts of some entries to the totals of their components, or with a sign of -1 take them off."""
    if sorted_column.numeric or len(present) != 2:
        for position in range(start, stop):
            totals[sorted_column.component_at(position)] += sign * sorted_column.amount_at(position)
        return
    # Two sums stay in registers, and counting becomes vector instructions.
    first, second, other = 0.0, 0.0, signed(present[1])
    if sorted_column.unit:
        count = 0
        for position in range(start, stop):
            count += int(signed(sorted_column.label_at(position)) == other)
        first, second = float(stop - start - count), float(count)
    else:
        for position in range(start, stop):
            weight = sorted_column.weights[sorted_column.slot_at(position)]
            own = weight * int(signed(sorted_column.label_at(position)) == other)
            first += weight - own
            second += own
    totals[present[0]] += sign * first
    totals[other] += sign * second


@kernel
def without_unknowns(
    sorted_column: SortedColumn, unknown_rank: int, present: Array, totals: Array
) -> tuple[SortedColumn, float, float]:
    """Drop the unknowns, and take their amounts off ``totals``; return the rest, and their weight and squares."""
    count = len(sorted_column.entries)
    weight = squares = 0.0
    while count and sorted_column.rank_at(count - 1) == unknown_rank:
        count -= 1
        weight += sorted_column.weight_at(count)
        if sorted_column.numeric:
            squares += sorted_column.squares_at(count)
    if count < len(sorted_column.entries):
        add_up(sorted_column, count, len(sorted_column.entries), present, -1.0, totals)
    return sorted_column.with_entries(sorted_column.entries[:count]), weight, squares


@kernel
def with_close_values_joined(
    sorted_column: SortedColumn, distinct: Array, least_gap: float, joined: Array
) -> SortedColumn:
    """Give each value that is no more than ``least_gap`` above the one before it that one's rank."""
    shift = sorted_column.packing.slot_bits + sorted_column.packing.label_bits
    rank = previous = sorted_column.rank_at(0)
    for position in range(len(sorted_column.entries)):
        own = sorted_column.rank_at(position)
        if distinct[previous] < distinct[own] - least_gap:
            rank = own
        previous = own
        joined[position] = sorted_column.entries[position] - ((own - rank) << shift)
    return sorted_column.with_entries(joined[: len(sorted_column.entries)])


class KnownValues(NamedTuple):
    """The cases at a node whose value of one column is known. Only the classes ``present`` have any weight.

    For a numeric target there is one class, whose total is the weighted deviation from the node's mean.
    """

    sorted_column: SortedColumn
    weight: float
    totals: Array
    present: Array
    squares: float  # About the node's mean.
    unknown_weight: float
    node_mean: float

    @kernel
    def is_constant(self) -> bool:
        """Whether the column has nothing to split on here: one value, or a known weight lost in rounding."""
        if len(self.sorted_column.entries) < 2 or self.weight <= 1e-14 * self.unknown_weight:
            return True
        return self.sorted_column.rank_at(0) == self.sorted_column.rank_at(len(self.sorted_column.entries) - 1)

    @kernel
    def with_column(self, sorted_column: SortedColumn) -> "KnownValues":
        """The same totals with another sorted column."""
        return KnownValues(
            sorted_column, self.weight, self.totals, self.present, self.squares, self.unknown_weight, self.node_mean
        )

    @kernel
    def target_total(self, weight: float, amount: float) -> float:
        """Turn some cases' weighted deviation into the weighted sum of their targets. What rounding left of 0 is 0."""
        total = self.node_mean * weight + amount
        return total if abs(total) > TOLERANCE * abs(self.node_mean) * self.weight else 0.0


class LevelTable(NamedTuple):
    """One row for each level that occurs. ``totals`` has the class weights, or the weighted deviation."""

    levels: Array
    weights: Array
    cases: Array
    totals: Array
    keys: Array
    order: Array


def level_table(most_levels: int, n_classes: int) -> LevelTable:
    """Make one thread's scratch for columns of up to so many levels."""
    (levels, order), (weights, cases, keys) = np.empty((2, most_levels), np.int64), np.empty((3, most_levels))
    return LevelTable(levels, weights, cases, np.empty((most_levels, n_classes)), keys, order)


@kernel
def tabulate(table: LevelTable, known: KnownValues) -> int:
    """Add up the known cases by level; return the number of levels that occur."""
    sorted_column, row = known.sorted_column, -1
    for position in range(len(sorted_column.entries)):
        if row < 0 or sorted_column.rank_at(position) != table.levels[row]:
            row += 1
            table.levels[row], table.weights[row], table.cases[row] = sorted_column.rank_at(position), 0.0, 0.0
            for label in known.present:
                table.totals[row, label] = 0.0
        table.weights[row] += sorted_column.weight_at(position)
        table.cases[row] += sorted_column.cases_at(position)
        table.totals[row, sorted_column.component_at(position)] += sorted_column.amount_at(position)
    return row + 1


@kernel
def order_by_keys(table: LevelTable, count: int) -> None:
    """Put the first rows in order of their keys, the earlier first on a tie, by Shell's sort.

    Keys are rounded, so that they tie where only the order of adding up tells them apart.
    """
    keys, order = table.keys, table.order
    for row in range(count):
        keys[row], order[row] = np.rint(keys[row] * 2**33), row
    gap = count
    while gap > 1:
        gap = max(gap * 4 // 13, 1)
        for position in range(gap, count):
            row, place = order[position], position
            while place >= gap and (keys[order[place - gap]], order[place - gap]) > (keys[row], row):
                order[place] = order[place - gap]
                place -= gap
            order[place] = row
