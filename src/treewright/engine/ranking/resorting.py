"""Making presorted lists afresh for any of a table's cases, once growing has used up the first ones."""

from typing import NamedTuple

import numpy as np

from treewright.engine.ranking.presorted import Packing, copy_entries
from treewright.engine.ranking.ranks import RankedTable, Ranks
from treewright.engine.ranking.sorting import MOST_DIGIT_BITS, sort_by_rank
from treewright.runtime import Array, Runner, kernel, signed, unsigned


class RowRanks(NamedTuple):
    """Each row's rank in each presorted column, and its ``codes`` for the binned ones."""

    presorted: Array
    codes: Array


def row_ranks(ranked: RankedTable, runner: Runner) -> RowRanks:
    """Look up every row's ranks, from lists that still have each of the ranked rows once, in any order."""
    presorted = runner.for_tasks(len(ranked.lists), ranked.table.n_rows, np.uint32)
    lists, packing = ranked.lists[:, : len(ranked.rows)], ranked.ranks.packing
    runner.spread(_unsort, [(entries, packing, ranks) for entries, ranks in zip(lists, presorted, strict=True)])
    return RowRanks(presorted, ranked.ranks.codes)


def _unsort(runner: Runner, entries: Array, packing: Packing, ranks: Array) -> None:
    runner.call(file_ranks, entries, packing, ranks)


@kernel
def file_ranks(entries: Array, packing: Packing, ranks: Array) -> None:
    """Write each entry's rank at its row."""
    for entry in entries:
        ranks[packing.slot_of(entry)] = packing.rank_of(entry)


@kernel
def copy_cases(source: RowRanks, cases: Array, copies: Array, ranks: Ranks) -> bool:
    """Copy the cases, and their codes into ``ranks``, numbering rows from 0; true if all weigh 1."""
    is_unit = True
    for position in range(len(cases)):
        copies[position] = cases[position]
        copies[position]["row"] = position
        is_unit &= cases[position]["weight"] == 1
        if source.codes.shape[1]:
            copy_entries(source.codes[cases[position]["row"]], ranks.codes[position])
    return is_unit


@kernel
def make_list(ranks: Array, cases: Array, packing: Packing, entries: Array, spare: Array, counts: Array) -> None:
    """Make the presorted list of one column for the cases that ``copy_cases`` numbered."""
    for position in range(len(cases)):
        rank, label = signed(ranks[cases[position]["row"]]), signed(cases[position]["label"])
        entries[unsigned(position)] = ((rank << packing.label_bits | label) << packing.slot_bits) | position
    sort_by_rank(entries[: len(cases)], spare[: len(cases)], counts, packing)


def digit_counts() -> Array:
    """Make the scratch that ``sort_by_rank`` counts in."""
    return np.empty(1 << MOST_DIGIT_BITS, np.uint32)


def make_list_as_task(runner: Runner, ranks: Array, cases: Array, packing: Packing, entries: Array) -> None:
    """Run ``make_list`` as one of a runner's tasks."""
    own, spare = runner.draft_of(entries[: len(cases)]), runner.spare(len(cases), np.int64)
    runner.call(make_list, ranks, cases, packing, own, spare, digit_counts())
    entries[: len(cases)] = own
