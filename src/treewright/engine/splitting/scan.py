"""Scanning a sorted column: for the best threshold, or for one branch for each level.

A *cut* at position p lies between entries p - 1 and p, where their values differ. Its *cost* is the sum of the
impurities of its two sides. The scan moves one entry at a time from the high side to the low one. By entropy:

    rank    0    1    1    2    3
    class   A    A    B    B    B
    cost       3.25      2.75 4.00         the cut at position 3 is the cheapest

A long column is first added up in blocks, and a block is skipped if a bound shows that no cut in it can be the best.
"""

import math
from typing import NamedTuple

import numpy as np

from treewright.engine.criterion import Criterion, impurity_of
from treewright.engine.splitting.column import KnownValues, SortedColumn, add_up
from treewright.model.nodes import exceeds
from treewright.model.objectives import Objective
from treewright.runtime import Array, kernel

# Shorter columns are simply walked. Longer ones are cut into blocks, most of which a bound rules out.
LEAST_ENTRIES_FOR_BLOCKS = 96
MOST_CORNERS = 64


class ScanScratch(NamedTuple):
    """Scratch for one thread."""

    sides: Array  # For each class: its weight on the low side, and its terms on the low and the high side.
    block_ends: Array
    block_weights: Array  # The weight of each class below each block's end.
    corners: Array


def new_scan_scratch(n_rows: int, n_classes: int) -> ScanScratch:
    """Make one thread's scratch, for columns of up to so many rows."""
    most_blocks = 2 * math.isqrt(n_rows) + 4
    return ScanScratch(
        np.zeros((n_classes, 3)),
        np.zeros(most_blocks, np.int64),
        np.zeros((most_blocks, n_classes)),
        np.zeros((MOST_CORNERS, 3)),
    )


@kernel
def cut_range(sorted_column: SortedColumn, least_weight: float, least_cases: float) -> tuple[int, int]:
    """The first and last position with enough weight and enough cases on both sides."""
    first, weight, cases = 0, 0.0, 0.0
    while first < len(sorted_column.entries) and (exceeds(least_weight, weight) or cases < least_cases):
        weight += sorted_column.weight_at(first)
        cases += sorted_column.cases_at(first)
        first += 1
    last, weight, cases = len(sorted_column.entries), 0.0, 0.0
    while last >= first and last > 0 and (exceeds(least_weight, weight) or cases < least_cases):
        last -= 1
        weight += sorted_column.weight_at(last)
        cases += sorted_column.cases_at(last)
    return max(first, 1), min(last, len(sorted_column.entries) - 1)


@kernel
def count_cuts(sorted_column: SortedColumn, first: int, last: int) -> int:
    """Count the cuts from position ``first`` to ``last``."""
    count = 0
    for position in range(first, last + 1):
        count += int(sorted_column.rank_at(position) != sorted_column.rank_at(position - 1))
    return count


@kernel
def best_cut(
    criterion: Criterion,
    known: KnownValues,
    first: int,
    last: int,
    ceiling: float,
    tolerance: float,
    scratch: ScanScratch,
) -> tuple[int, float, float]:
    """Find the cheapest cut from ``first`` to ``last``; return its position, its cost and its low side's weight.

    The lowest wins among those within ``tolerance``. The position is 0 if none costs less than ``ceiling``.
    """
    sorted_column, present = known.sorted_column, known.present
    for label in present:
        scratch.block_weights[0, label] = 0.0
    n_blocks = 1
    scratch.block_ends[1] = last
    best_cost = ceiling
    if last >= LEAST_ENTRIES_FOR_BLOCKS and len(present) < 32 and (2 << len(present)) ** 2 < 4 * last:
        n_blocks, least_at_ends = _mark_blocks(criterion, known, first, last, scratch)
        best_cost = min(ceiling, least_at_ends + 2 * tolerance)

    best, best_below = 0, 0.0
    sides = scratch.sides
    for block in range(n_blocks):
        if n_blocks > 1 and _least_cost_within(criterion, known, block, scratch) >= best_cost:
            continue
        below = low_terms = high_terms = 0.0
        for label in present:
            weight = scratch.block_weights[block, label]
            sides[label, 0] = weight
            sides[label, 1] = criterion.term(weight)
            sides[label, 2] = criterion.term(known.totals[label] - weight)
            below += weight
            low_terms += sides[label, 1]
            high_terms += sides[label, 2]
        for position in range(scratch.block_ends[block], scratch.block_ends[block + 1]):
            label, weight = sorted_column.label_at(position), sorted_column.weight_at(position)
            below += weight
            weight += sides[label, 0]
            low, high = criterion.term(weight), criterion.term(known.totals[label] - weight)
            low_terms += low - sides[label, 1]
            high_terms += high - sides[label, 2]
            sides[label, 0], sides[label, 1], sides[label, 2] = weight, low, high
            if sorted_column.has_cut_after(position) and position + 1 >= first:
                cost = criterion.impurity(below, low_terms) + criterion.impurity(known.weight - below, high_terms)
                if cost < best_cost - tolerance:
                    best, best_cost, best_below = position + 1, cost, below
    return best, best_cost, best_below


@kernel
def _mark_blocks(
    criterion: Criterion, known: KnownValues, first: int, last: int, scratch: ScanScratch
) -> tuple[int, float]:
    """Note the class weights at the end of each block; return how many blocks, and the least cost at their ends."""
    sorted_column, weights = known.sorted_column, scratch.block_weights
    length = max(int(math.sqrt(last)), 16)
    least_cost = math.inf
    block = start = 0
    while start < last:
        stop = min(sorted_column.end_of_value(min(start + length, last) - 1), last)
        block += 1
        scratch.block_ends[block] = stop
        for label in known.present:
            weights[block, label] = weights[block - 1, label]
        add_up(sorted_column, start, stop, known.present, 1.0, weights[block])
        if first <= stop < last:
            below = low_terms = high_terms = 0.0
            for label in known.present:
                below += weights[block, label]
                low_terms += criterion.term(weights[block, label])
                high_terms += criterion.term(known.totals[label] - weights[block, label])
            cost = criterion.impurity(below, low_terms) + criterion.impurity(known.weight - below, high_terms)
            least_cost = min(least_cost, cost)
        start = stop
    return block, least_cost


@kernel
def _least_cost_within(criterion: Criterion, known: KnownValues, block: int, scratch: ScanScratch) -> float:
    """A bound on the cost of any cut in a block.

    The low side's class weights stay in a box whose corners take each class from one end of the block or the
    other, and a concave cost is least at a corner.
    """
    corners = scratch.corners
    count = 1
    corners[0, 0] = corners[0, 1] = corners[0, 2] = 0.0
    for label in known.present:
        whole = known.totals[label]
        before, after = scratch.block_weights[block, label], scratch.block_weights[block + 1, label]
        if after > before:
            if 2 * count > len(corners):
                return -math.inf
            low, high = criterion.term(after), criterion.term(whole - after)
            for corner in range(count):
                corners[count + corner, 0] = corners[corner, 0] + after
                corners[count + corner, 1] = corners[corner, 1] + low
                corners[count + corner, 2] = corners[corner, 2] + high
        low, high = criterion.term(before), criterion.term(whole - before)
        for corner in range(count):
            corners[corner, 0] += before
            corners[corner, 1] += low
            corners[corner, 2] += high
        if after > before:
            count *= 2
    least = math.inf
    for corner in range(count):
        below = corners[corner, 0]
        low = criterion.impurity(below, corners[corner, 1])
        least = min(least, low + criterion.impurity(known.weight - below, corners[corner, 2]))
    return least


@kernel
def best_cut_by_objective(
    objective: Objective, known: KnownValues, first: int, last: int, ceiling: float, tolerance: float
) -> tuple[int, float]:
    """Find the cheapest cut for a numeric target, by any objective; return its position and cost, as ``best_cut``."""
    best, below, amount = 0, 0.0, 0.0
    for position in range(last):
        below += known.sorted_column.weight_at(position)
        amount += known.sorted_column.amount_at(position)
        if known.sorted_column.has_cut_after(position) and position + 1 >= first:
            above = known.weight - below
            cost = objective.loss_of_sums(below, known.target_total(below, amount))
            cost += objective.loss_of_sums(above, known.target_total(above, known.totals[0] - amount))
            if cost < ceiling - tolerance:
                best, ceiling = position + 1, cost
    return best, ceiling


@kernel
def best_cut_by_squares(
    known: KnownValues, first: int, last: int, ceiling: float, tolerance: float
) -> tuple[int, float]:
    """Do the same for squared error, multiplied out, since few cuts are good enough to be worth a division."""
    sorted_column, mean = known.sorted_column, known.totals[0] / known.weight
    unsplit = -mean * known.totals[0]
    best, best_gain = 0, unsplit - ceiling
    below = amount = 0.0
    for position in range(last):
        below += sorted_column.weight_at(position)
        amount += sorted_column.amount_at(position)
        excess, spread = amount - mean * below, below * (known.weight - below)
        is_better = excess * excess * known.weight > (best_gain + tolerance) * spread > 0
        if is_better and sorted_column.has_cut_after(position) and position + 1 >= first:
            best, best_gain = position + 1, excess * excess * known.weight / spread
    return best, unsplit - best_gain


@kernel
def split_by_level(
    criterion: Criterion, known: KnownValues, least: float, scratch: ScanScratch
) -> tuple[float, float, int]:
    """Score the split with a branch for each level; return its gain, split information and number of filled branches.

    Both figures are times the node's weight. A filled branch has over half a case. Their number is -1, and there is
    no split, unless two branches weigh ``least`` or more.
    """
    cost, sizes = 0.0, criterion.term(known.unknown_weight)
    position = n_large = n_filled = 0
    while position < len(known.sorted_column.entries):
        position, size, impurity = next_value(criterion, known.sorted_column, position, scratch)
        cost += impurity
        sizes += criterion.term(size)
        n_large += int(not exceeds(least, size))
        n_filled += int(exceeds(size, 0.5))
    if n_large < 2:
        return 0.0, 0.0, -1
    information = criterion.impurity(known.weight + known.unknown_weight, sizes)
    return impurity_of(criterion, known.totals, known.present) - cost, information, n_filled


@kernel
def next_value(
    criterion: Criterion, sorted_column: SortedColumn, start: int, scratch: ScanScratch
) -> tuple[int, float, float]:
    """The end, weight and impurity of the cases that share the value at ``start``."""
    stop = sorted_column.end_of_value(start)
    if stop == start + 1:
        return stop, sorted_column.weight_at(start), 0.0
    sums = scratch.sides
    for position in range(start, stop):
        sums[sorted_column.label_at(position), 0] = 0.0
    for position in range(start, stop):
        sums[sorted_column.label_at(position), 0] += sorted_column.weight_at(position)
    weight = terms = 0.0
    for position in range(start, stop):
        label = sorted_column.label_at(position)
        weight += sums[label, 0]
        terms += criterion.term(sums[label, 0])
        sums[label, 0] = 0.0
    return stop, weight, criterion.impurity(weight, terms)
