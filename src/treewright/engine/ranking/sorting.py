"""Turning a column of many values into a sorted list.

NumPy's sort is five times slower on some processors than on others, so this is a radix sort, of an estimate of each
value's place. An insertion sort then mends the few values that shared an estimate.
"""

import numpy as np

from treewright.data.blocks import blocks, stable_order
from treewright.engine.ranking.presorted import Packing, copy_entries
from treewright.runtime import Array, Runner, kernel, signed, unsigned

LEAST_ROWS_FOR_RADIX = 1000
MOST_BAND_BITS = 16
MOST_DIGIT_BITS = 11
MOST_INSERTED = 32
MAGNITUDE = 2**63 - 1
INFINITY = 0x7FF0000000000000


def sort_column(
    values: Array, labels: Array, n_levels: int, packing: Packing, entries: Array, distinct: Array, runner: Runner
) -> int:
    """Fill ``entries`` with the sorted list, and the start of ``distinct`` with each rank's value; return how many.

    A level is its own rank. ``n_levels`` is -1 for a column of numbers.
    """
    ordered, is_sorted = distinct[: len(values)], False
    if len(values) >= LEAST_ROWS_FOR_RADIX:
        digit_bits = min(packing.slot_bits + 3, 62 - packing.slot_bits - packing.label_bits) // 2
        bands = np.zeros((1 << min(packing.slot_bits + 1, MOST_BAND_BITS)) + 1, np.uint32)
        digits = np.zeros((2, 1 << digit_bits), np.uint32)
        runner.call(estimate_places, values.view(np.int64), labels, entries, bands, digits, packing)
        runner.call(sort_by_digits, entries, ordered.view(np.int64), digits, packing)
        is_sorted = runner.call(settle_order, values, entries, ordered, packing)
    if not is_sorted:
        order = stable_order(values, runner) if runner.budget else np.argsort(values)
        for block in blocks(len(values)):
            rows = order[block].astype(np.int64)
            entries[block], ordered[block] = labels[rows].astype(np.int64) << packing.slot_bits | rows, values[rows]
    count = runner.call(write_ranks, entries, ordered, n_levels, packing)
    if n_levels < 0:
        return count
    distinct[:n_levels] = np.arange(n_levels)
    return n_levels


@kernel
def _half_key(bits: int) -> int:
    """An integer that rises with the float that has these bits. Halved, so that differences cannot overflow."""
    return (signed(bits & MAGNITUDE) >> 1) ^ (signed(bits) >> 63)


@kernel
def estimate_places(bits: Array, labels: Array, entries: Array, bands: Array, digits: Array, packing: Packing) -> None:
    """Make entries whose rank is an estimate, in two digits, and count each digit. Unknowns get the last place.

    The values are counted in bands, and taken to be spread evenly within each.
    """
    least, most = MAGNITUDE >> 1, ~(MAGNITUDE >> 1)
    for value in bits:
        is_known = value & MAGNITUDE <= INFINITY
        least = min(least, _half_key(value) if is_known else least)
        most = max(most, _half_key(value) if is_known else most)
    shift = 0
    while (most - least) >> shift >= len(bands) - 1:
        shift += 1
    for value in bits:
        if value & MAGNITUDE <= INFINITY:
            bands[unsigned(((_half_key(value) - least) >> shift) + 1)] += 1
    for band in range(1, len(bands)):
        bands[band] += bands[band - 1]
    base = digits.shape[1]
    digit_bits = int(np.log2(base))
    scale, width = (base * base - 2) / len(bits), 1 / (1 << shift)
    for row in range(len(bits)):
        place = base * base - 1
        if bits[row] & MAGNITUDE <= INFINITY:
            key = _half_key(bits[row]) - least
            before, after = signed(bands[unsigned(key >> shift)]), signed(bands[unsigned((key >> shift) + 1)])
            place = int((before + (after - before) * ((key & ((1 << shift) - 1)) * width)) * scale)
        digits[0, unsigned(place & (base - 1))] += 1
        digits[1, unsigned(place >> digit_bits)] += 1
        entries[row] = (((place << packing.label_bits) | signed(labels[row])) << packing.slot_bits) | row


@kernel
def sort_by_digits(entries: Array, spare: Array, digits: Array, packing: Packing) -> None:
    """Sort entries by the two digits of their estimated places."""
    for turn in range(2):
        source, destination = (spare, entries) if turn else (entries, spare)
        _move_by_digit(source, destination, digits[turn], packing, turn * int(np.log2(digits.shape[1])))


@kernel
def _move_by_digit(source: Array, destination: Array, counts: Array, packing: Packing, shift: int) -> None:
    """One pass of a radix sort, on the digit of the rank that starts at a bit. It uses up the digits' counts."""
    start = 0
    for digit in range(len(counts)):
        counts[digit], start = start, start + signed(counts[digit])
    for entry in source:
        digit = unsigned((packing.rank_of(entry) >> shift) & (len(counts) - 1))
        destination[counts[digit]] = entry
        counts[digit] += 1


@kernel
def sort_by_rank(entries: Array, spare: Array, counts: Array, packing: Packing) -> None:
    """Sort entries that have their true ranks. Digits are no wider than there are entries to fill them."""
    if len(entries) <= MOST_INSERTED:
        for position in range(1, len(entries)):
            moved, place = entries[position], position
            while place and moved < entries[place - 1]:
                entries[place] = entries[place - 1]
                place -= 1
            entries[place] = moved
        return
    highest = 1
    for entry in entries:
        highest = max(highest, packing.rank_of(entry))
    n_bits = int(np.log2(highest)) + 1
    n_passes = -(-n_bits // min(int(np.log2(len(entries))) + 1, MOST_DIGIT_BITS))
    width = -(-n_bits // n_passes)
    for turn in range(n_passes):
        source, destination = (spare, entries) if turn % 2 else (entries, spare)
        for digit in range(1 << width):
            counts[digit] = 0
        for entry in source:
            counts[unsigned((packing.rank_of(entry) >> turn * width) & ((1 << width) - 1))] += 1
        _move_by_digit(source, destination, counts[: 1 << width], packing, turn * width)
    if n_passes % 2:
        copy_entries(spare, entries)


@kernel
def settle_order(values: Array, entries: Array, ordered: Array, packing: Packing) -> bool:
    """Gather the entries' values, and mend their order. Gives up, returning false, if that would be slow."""
    for position in range(len(entries)):
        ordered[position] = values[packing.slot_of(entries[position])]
    moves = 0
    for position in range(1, len(entries)):
        value = ordered[position]
        if value < ordered[position - 1]:
            moved, place = entries[position], position
            while place and value < ordered[place - 1]:
                ordered[place], entries[place] = ordered[place - 1], entries[place - 1]
                place -= 1
            ordered[place], entries[place] = value, moved
            moves += position - place
            if moves > 8 * len(entries):
                return False
    return True


@kernel
def write_ranks(entries: Array, ordered: Array, n_levels: int, packing: Packing) -> int:
    """Give sorted entries their true ranks, and move the distinct values to the front; return how many."""
    count, previous = 0, np.nan
    shift = packing.slot_bits + packing.label_bits
    for position in range(len(entries)):
        value = ordered[position]
        if value != value:
            rank = count if n_levels < 0 else n_levels
        else:
            count += int(value != previous)
            ordered[unsigned(count - 1)] = value + 0.0
            rank = count - 1 if n_levels < 0 else int(value)
            previous = value
        entries[position] = (rank << shift) | (entries[position] & ((1 << shift) - 1))
    return count
