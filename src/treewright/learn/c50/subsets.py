"""The test on subsets of values: start with a block for each value, merge greedily, and charge for the choice."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.engine import Entropy, KnownValues, LevelTable, impurity_of, level_table, tabulate
from treewright.learn.c50.candidates import EPSILON, offer
from treewright.model.nodes import TOLERANCE, exceeds
from treewright.runtime import Array, kernel, unsigned

# Blocks whose class shares are this close are merged at once.
ALIKE = 0.001
# Merging takes the cube of the number of blocks, so the likeness is loosened until there are no more than this.
MOST_BLOCKS = 256


class Blocks(NamedTuple):
    """One thread's scratch for merging levels into blocks.

    A block is a row of ``levels``. ``order`` lists those that are left, without that of N/A.

    A row was merged into the row ``leaders[row]`` at step ``steps[row]``. ``charges[n, k]`` is the bits that it takes
    to name a partition of n things into k blocks.
    """

    levels: LevelTable
    order: Array
    leaders: Array
    steps: Array
    costs: Array
    losses: Array  # For each pair of blocks: what their merger adds to the cost.
    slots: Array  # Each block's place in `losses`.
    charges: Array


def partition_charges(most_levels: int) -> Array:
    """Tabulate the bits that name a partition: the logarithms of the Stirling numbers of the second kind."""
    charges = np.full((most_levels + 1, min(most_levels, MOST_BLOCKS + 1) + 1), -np.inf)
    charges[0, 0] = 0.0
    log_blocks = np.log2(np.arange(1, charges.shape[1]))
    for row in range(most_levels):
        charges[row + 1, 1:] = np.logaddexp2(charges[row, 1:] + log_blocks, charges[row, :-1])
    return charges


def new_blocks(charges: Array, n_classes: int) -> Blocks:
    """Make the scratch for as many levels as there are charges."""
    most = len(charges)
    order, leaders, steps, slots = np.empty((4, most), np.int64)
    losses = np.empty((min(most, MOST_BLOCKS),) * 2)
    return Blocks(level_table(most, n_classes), order, leaders, steps, np.empty(most), losses, slots, charges)


@kernel
def score_subsets(
    blocks: Blocks, bits: Entropy, candidate: Any, known: KnownValues, min_cases: float, apart: int, table: Array
) -> None:
    """Find a column's best grouping of levels, and offer it as the candidate.

    ``apart`` is 1 if the first level is N/A, which keeps a block of its own. ``table`` gets each level's branch.
    """
    levels, weight = blocks.levels, known.weight + known.unknown_weight
    n_rows = tabulate(levels, known)
    gain, sizes = impurity_of(bits, known.totals, known.present), bits.term(known.unknown_weight)
    count = large_apart = 0
    heaviest = 0.0
    for row in range(n_rows):
        blocks.costs[row] = impurity_of(bits, levels.totals[row], known.present)
        gain -= blocks.costs[row]
        sizes += bits.term(levels.weights[row])
        heaviest = max(heaviest, levels.weights[row])
        blocks.leaders[row], blocks.steps[row] = -1, 0
        if levels.levels[row] < apart:
            large_apart = int(levels.weights[row] >= min_cases - EPSILON)
        elif levels.weights[row] > EPSILON:
            blocks.order[count] = blocks.leaders[row] = row
            count += 1
    if exceeds(min_cases, heaviest) or gain <= 0 or count + apart < 2:
        return

    n_first, best_step, best_charge = count + apart, 0, 0.0
    best_gain, best_information = gain, bits.impurity(weight, sizes)
    step, likeness = 1, ALIKE
    while likeness == ALIKE or count > MOST_BLOCKS:
        count, sizes, loss = _merge_alike(blocks, bits, known.present, count, sizes, likeness)
        gain -= 0.0 if likeness == ALIKE else loss
        likeness *= 2
    for position in range(count):
        blocks.slots[blocks.order[position]] = position
        _weigh_mergers(blocks, bits, known.present, blocks.order[position], position)
    while True:
        n_large = large_apart
        for position in range(count):
            n_large += int(levels.weights[blocks.order[position]] >= min_cases - EPSILON)
        if step > 1 or (count + apart < n_first and n_large >= 2):
            charge, information = blocks.charges[n_first, count + apart], bits.impurity(weight, sizes)
            if (gain - charge) / information >= (best_gain - best_charge) / best_information - TOLERANCE:
                best_step, best_gain, best_charge, best_information = step, gain, charge, information
        least_large = min_cases - EPSILON if n_large == 2 else math.inf
        first, second, loss = _favourite_merger(blocks, count, least_large, gain, weight)
        if count + apart <= 2 or first < 0:
            break
        step += 1
        gain -= loss
        sizes += _absorb(blocks, bits, known.present, blocks.order[first], blocks.order[second], step)
        count -= 1
        for position in range(second, count):
            blocks.order[position] = blocks.order[position + 1]
        _weigh_mergers(blocks, bits, known.present, blocks.order[first], count)
    charged = best_gain / weight - best_charge / known.weight
    if charged > 0:
        offer(candidate, charged, best_information / weight, _write_table(blocks, n_rows, best_step, apart, table))


@kernel
def _absorb(blocks: Blocks, bits: Entropy, present: Array, row: int, other: int, step: int) -> float:
    """Merge a block into an earlier one; return what that adds to the sum of the size terms."""
    weights, totals = blocks.levels.weights, blocks.levels.totals
    before = bits.term(weights[row]) + bits.term(weights[other])
    weights[row] += weights[other]
    for label in present:
        totals[row, label] += totals[other, label]
    blocks.costs[row] = impurity_of(bits, totals[row], present)
    blocks.leaders[other], blocks.steps[other] = row, step
    return bits.term(weights[row]) - before


@kernel
def _merge_alike(
    blocks: Blocks, bits: Entropy, present: Array, count: int, sizes: float, likeness: float
) -> tuple[int, float, float]:
    """Merge the blocks of like class shares; return how many are left, the sum of size terms, and the gain lost."""
    weights, totals, order = blocks.levels.weights, blocks.levels.totals, blocks.order
    position, loss = 0, 0.0
    while position < count:
        row, kept = order[position], position + 1
        for later in range(position + 1, count):
            other, is_alike = order[later], True
            for label in present:
                if abs(totals[row, label] / weights[row] - totals[other, label] / weights[other]) > likeness:
                    is_alike = False
                    break
            if is_alike:
                loss -= blocks.costs[row] + blocks.costs[other]
                sizes += _absorb(blocks, bits, present, row, other, 1)
                loss += blocks.costs[row]
            else:
                order[kept] = other
                kept += 1
        position, count = position + 1, kept
    return count, sizes, loss


@kernel
def _weigh_mergers(blocks: Blocks, bits: Entropy, present: Array, row: int, count: int) -> None:
    """Work out the merger of one block with each of the first ``count``."""
    weights, totals = blocks.levels.weights, blocks.levels.totals
    for position in range(count):
        other, terms = blocks.order[position], 0.0
        for label in present:
            terms += bits.term(totals[row, label] + totals[other, label])
        loss = bits.impurity(weights[row] + weights[other], terms) - blocks.costs[row] - blocks.costs[other]
        blocks.losses[blocks.slots[row], blocks.slots[other]] = loss
        blocks.losses[blocks.slots[other], blocks.slots[row]] = loss


@kernel
def _favourite_merger(
    blocks: Blocks, count: int, least_large: float, gain: float, weight: float
) -> tuple[int, int, float]:
    """The positions of the pair to merge, or -1, and its loss. Two blocks of ``least_large`` or more stay apart."""
    weights, order = blocks.levels.weights, blocks.order
    best_first = best_second = -1
    best_loss, bar = 0.0, gain - TOLERANCE * weight
    for first in range(count):
        losses, is_large = blocks.losses[blocks.slots[order[first]]], weights[order[first]] >= least_large
        for second in range(first + 1, count):
            other = unsigned(order[unsigned(second)])
            loss = losses[unsigned(blocks.slots[other])]
            if loss < bar and not (is_large and weights[other] >= least_large):
                best_first, best_second, best_loss, bar = first, second, loss, loss - EPSILON * weight
    return best_first, best_second, best_loss


@kernel
def _write_table(blocks: Blocks, n_rows: int, step: int, apart: int, table: Array) -> int:
    """Give each level its branch after so many steps, those without a block last; return the number of branches."""
    levels, n_branches = blocks.levels.levels, apart
    for level in range(len(table)):
        table[level] = 0 if level < apart else -1
    for row in range(n_rows):
        if 0 < blocks.steps[row] <= step:
            table[levels[row]] = table[levels[blocks.leaders[row]]]
        elif blocks.leaders[row] >= 0:
            table[levels[row]] = n_branches
            n_branches += 1
    has_rest = False
    for level in range(len(table)):
        if table[level] < 0:
            table[level], has_rest = n_branches, True
    return n_branches + int(has_rest)
