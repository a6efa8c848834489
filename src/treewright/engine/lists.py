"""Keeping the sorted lists in step with the cases."""

from treewright.engine.cases import Branches
from treewright.engine.runs import Packing
from treewright.runtime import Array, kernel, signed, unsigned


@kernel
def deal_list_in_two(entries: Array, is_high: Array, spare: Array, packing: Packing) -> None:
    """Low rows first, then high ones, each in order. Writing to both sides avoids a branch that cannot be guessed."""
    low = high = 0
    for position in range(len(entries)):
        entry = entries[position]
        side = signed(is_high[packing.slot_of(entry)])
        entries[unsigned(low)] = entry
        spare[unsigned(high)] = entry
        high += side
        low += 1 - side
    copy_entries(spare[:high], entries[low:])


@kernel
def deal_list(
    entries: Array, branch_of_row: Array, branches: Branches, n_branches: int, spare: Array, packing: Packing
) -> None:
    cursors = branches.cursors
    for branch in range(n_branches + 1):
        cursors[branch] = branches.starts[branch]
    for position in range(len(entries)):
        entry = entries[position]
        branch = branch_of_row[packing.slot_of(entry)]
        spare[unsigned(cursors[branch])] = entry
        cursors[branch] += 1
    copy_entries(spare[: len(entries)], entries)


@kernel
def merge_lists(first: Array, second: Array, merged: Array) -> None:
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
    """``kept`` may start where ``entries`` do. It needs a spare place, as all are written and only some counted."""
    count = 0
    for entry in entries:
        kept[unsigned(count)] = entry
        count += signed(is_kept[packing.slot_of(entry)])


@kernel
def keep_entries(lists: Array, length: int, is_kept: Array, kept: Array, packing: Packing) -> None:
    for place in range(len(lists)):
        filter_list(lists[place][:length], is_kept, kept[place], packing)


@kernel
def inherit_list(
    entries: Array, values: Array, old: Packing, tails: Array, keeps_ranks: bool, kept: Array, own: Array, new: Packing
) -> int:
    """Make the list of some of the rows, and ``own`` their distinct values; return how many of those there are.

    A row's tail is its new label and slot, or -1 if it is left out.
    """
    position = count = 0
    previous = -1
    for entry in entries:
        tail = tails[old.slot_of(entry)]
        if tail >= 0:
            rank, new_rank = old.rank_of(entry), count
            if rank < len(values):
                count += int(rank != previous)
                previous, new_rank = rank, count - 1
                own[unsigned(new_rank)] = values[unsigned(rank)]
            kept[unsigned(position)] = ((rank if keeps_ranks else new_rank) << (new.slot_bits + new.label_bits)) | tail
            position += 1
    return count


@kernel
def copy_entries(source: Array, destination: Array) -> None:
    for position in range(len(source)):
        destination[position] = source[position]
