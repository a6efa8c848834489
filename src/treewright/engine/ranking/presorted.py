"""Presorted lists: a column's cases in order of value, each packed into one integer that sorts by its rank."""

from typing import NamedTuple

from treewright.runtime import Array, kernel, signed, unsigned


class Packing(NamedTuple):
    """An entry is one 64-bit integer: from the top, a value's rank, a class, and the slot that holds its weight."""

    slot_bits: int
    label_bits: int

    @kernel
    def rank_of(self, entry: int) -> int:
        """The rank of an entry's value."""
        return entry >> (self.slot_bits + self.label_bits)

    @kernel
    def label_of(self, entry: int) -> int:
        """An entry's class."""
        return unsigned((entry >> self.slot_bits) & ((1 << self.label_bits) - 1))

    @kernel
    def slot_of(self, entry: int) -> int:
        """Where an entry's weight is: its row, or its place among a histogram's drained cells."""
        return unsigned(entry & ((1 << self.slot_bits) - 1))


@kernel
def merge_lists(first: Array, second: Array, merged: Array) -> None:
    """Merge two sorted lists into one."""
    in_first = in_second = 0
    while in_first < len(first) and in_second < len(second):
        one, other = first[unsigned(in_first)], second[unsigned(in_second)]
        merged[unsigned(in_first + in_second)] = min(one, other)
        takes_second = int(other < one)
        in_second += takes_second
        in_first += 1 - takes_second
    copy_entries(first[in_first:], merged[in_first + in_second :])
    copy_entries(second[in_second:], merged[len(first) + in_second :])


@kernel
def filter_list(entries: Array, is_kept: Array, kept: Array, packing: Packing) -> None:
    """Copy the entries of the rows that are kept.

    ``kept`` may start where ``entries`` do. It needs a spare place, as all are written and only some counted.
    """
    count = 0
    for entry in entries:
        kept[unsigned(count)] = entry
        count += signed(is_kept[packing.slot_of(entry)])


@kernel
def keep_entries(lists: Array, length: int, is_kept: Array, kept: Array, packing: Packing) -> None:
    """Filter each of the lists."""
    for place in range(len(lists)):
        filter_list(lists[place][:length], is_kept, kept[place], packing)


@kernel
def copy_entries(source: Array, destination: Array) -> None:
    """Copy an array to the start of another. Numba's slice assignment would allocate."""
    for position in range(len(source)):
        destination[position] = source[position]
