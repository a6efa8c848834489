"""Replacing each value by its rank among its column's distinct values. An unknown comes after all others.

    values  7.5  2.0  NaN  7.5         distinct  2.0  7.5
    ranks     1    0    2    1

A column with few values is *binned*: it keeps those ranks by row, and each node adds them up in a histogram. Any other
is *presorted*: it keeps its rows in order of rank, here 1, 0, 3, 2, and each node has a range of that list.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from treewright.data.blocks import row_numbers
from treewright.data.table import FoldOrigin, Table
from treewright.engine.ranking.presorted import Packing, keep_entries
from treewright.engine.ranking.sorting import sort_column
from treewright.errors import TreewrightError
from treewright.runtime import Array, Runner, kernel, signed, transient, unsigned

# A column is binned while its (value, class) cells stay in the cache and are few beside the rows.
MOST_HISTOGRAM_CELLS = 8192
ROWS_FOR_EACH_CELL = 4
# A histogram has a bit for each cell, and each column's cells fill whole words of those.
CELLS_IN_WORD = 64
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
ROWS_IN_TASK = 65_536
# With unknowns, a child is put together beyond the end of its parent.
CAPACITY_WITH_UNKNOWNS = 3


class Ranks(NamedTuple):
    """What kernels need to know of the columns.

    For a binned column, ``codes[row, places[column]]`` is a rank. For a presorted one, ``places[column]`` is its
    list. An unknown has the rank ``n_values[column]``. ``values[value_starts[column] + rank]`` is the value of a
    rank. ``targets`` is empty unless they are numbers.
    """

    n_values: Array
    has_levels: Array
    is_presorted: Array
    places: Array
    codes: Array
    offsets: Array  # Where each binned column's cells start, and where the last one's end.
    packing: Packing
    values: Array
    value_starts: Array
    targets: Array


@dataclass(frozen=True)
class RankedTable:
    """Some of a table's rows, ready to grow a tree on.

    Growing a tree uses up the ``lists``. ``weights`` are those of the ``rows``, or ``None`` if all are 1.
    """

    table: Table
    ranks: Ranks
    lists: Array
    rows: Array
    weights: Array | None
    has_unknowns: bool

    def distinct(self, column: int) -> Array:
        """A column's known values, in order."""
        start = self.ranks.value_starts[column]
        return self.ranks.values[start : start + self.ranks.n_values[column]]

    def subset(self, rows: Array, runner: Runner, repeats: Array | None = None) -> Self:
        """The same ranks for some of the table's rows, in rising order, with lists of their own."""
        is_kept = np.zeros(self.table.n_rows, np.uint8)
        is_kept[rows] = 1
        lists = np.empty((len(self.lists), _list_length(len(rows), self.has_unknowns) + 1), np.int64)
        if len(lists):
            runner.call(keep_entries, self.lists, len(self.rows), is_kept, lists, self.ranks.packing)
        weights = None if self.table.weights is None else self.table.weights[rows]
        if repeats is not None:
            weights = repeats if weights is None else repeats * weights
        return replace(self, lists=lists, rows=rows, weights=weights)


def rank(table: Table, runner: Runner, least_labels: int = 1) -> RankedTable:
    """Rank a table's columns. ``least_labels`` leaves room in each entry for more labels than there are classes."""
    if table.fold_origin is not None and table.fold_origin.values is table.values:
        return _inherited(table, table.fold_origin, least_labels, runner)
    n_rows, n_columns = table.values.shape
    packing = packing_of(table, max(table.n_classes, least_labels))
    found, codes = _binned_columns(table, packing, runner)
    binned, presorted = list(found), [column for column in range(n_columns) if column not in found]
    is_presorted = np.array([column not in found for column in range(n_columns)])
    has_levels = np.array([column.has_levels for column in table.schema.columns])

    n_values = np.maximum(table.schema.n_levels, n_rows)
    n_values[binned] = [len(numbering.distinct) for numbering in found.values()]
    values, value_starts = _array_for_values(n_values, runner)
    for column, numbering in found.items():
        values[value_starts[column] :][: n_values[column]] = numbering.distinct
    has_unknowns = any(numbering.has_unknowns for numbering in found.values()) or any(
        column in table.incomplete_columns and np.isnan(table.values[:, column].min()) for column in presorted
    )
    lists = runner.for_tasks(len(presorted), _list_length(n_rows, has_unknowns and runner.budget is None), np.int64)
    n_levels = np.where(has_levels, table.schema.n_levels, -1).tolist()
    tasks = [
        (table.values[:, column], table.labels, n_levels[column], packing, entries, values[value_starts[column] :])
        for column, entries in zip(presorted, lists[:, :n_rows], strict=True)
    ]
    n_values[presorted] = runner.spread(_list_column, tasks, "Sorting columns")
    places = np.where(is_presorted, np.cumsum(is_presorted), np.cumsum(~is_presorted)) - 1
    offsets = _offsets(n_values[binned], packing)
    targets = np.empty(0) if table.targets is None else table.targets
    ranks = Ranks(n_values, has_levels, is_presorted, places, codes, offsets, packing, values, value_starts, targets)
    return RankedTable(table, ranks, lists, row_numbers(n_rows, runner), table.weights, has_unknowns)


def _array_for_values(most_values: Array, runner: Runner) -> tuple[Array, Array]:
    """An array for all columns' distinct values, and where each one's start."""
    if runner.budget is None:
        return np.empty(most_values.sum()), np.cumsum(most_values) - most_values
    by_column = runner.for_tasks(len(most_values), int(most_values.max()), np.float64)
    return by_column.ravel(), np.arange(len(most_values)) * by_column.shape[1]


def _list_column(
    runner: Runner, column: Array, labels: Array, n_levels: int, packing: Packing, entries: Array, distinct: Array
) -> int:
    own, own_distinct = runner.draft_of(entries), runner.draft_of(distinct[: max(len(column), n_levels)])
    count = sort_column(np.ascontiguousarray(column), labels, n_levels, packing, own, own_distinct, runner)
    entries[:], distinct[:count] = own, own_distinct[:count]
    return count


def _inherited(table: Table, fold_origin: FoldOrigin, least_labels: int, runner: Runner) -> RankedTable:
    """A fold's ranks, from those of the whole table without sorting. Values that only other rows hold are gone."""
    whole: RankedTable = fold_origin.shared(("ranks", least_labels), partial(rank, least_labels=least_labels))
    old, n_rows, packing = whole.ranks, table.n_rows, packing_of(table, max(table.n_classes, least_labels))
    keeps_ranks = old.has_levels & (table.schema.n_levels == old.n_values)
    n_values, values = old.n_values.copy(), np.empty_like(old.values)

    binned = np.flatnonzero(~old.is_presorted)
    codes = old.codes.take(fold_origin.rows, axis=0)
    starts = np.append(0, np.cumsum(old.n_values[binned] + 1))
    occurs = np.zeros(starts[-1], bool)
    runner.call(mark_codes, codes, starts, occurs)
    for place, column in enumerate(binned.tolist()):
        is_kept = occurs[starts[place] : starts[place + 1] - 1] | keeps_ranks[column]
        n_values[column] = np.count_nonzero(is_kept)
        values[old.value_starts[column] :][: n_values[column]] = whole.distinct(column)[is_kept]
        if not is_kept.all():
            runner.call(renumber_codes, codes, place, np.append(0, np.cumsum(is_kept)))

    lists = np.empty((len(whole.lists), _list_length(n_rows, whole.has_unknowns)), np.int64)
    tails = np.full(whole.table.n_rows, -1, np.int64)
    tails[fold_origin.rows] = table.labels.astype(np.int64) << packing.slot_bits | np.arange(n_rows)
    for place, column in enumerate(np.flatnonzero(old.is_presorted).tolist()):
        source = whole.lists[place, : len(tails)], whole.distinct(column), old.packing
        own = lists[place], values[old.value_starts[column] :], packing
        count = runner.call(inherit_list, *source, tails, bool(keeps_ranks[column]), *own)
        n_values[column] = n_values[column] if keeps_ranks[column] else count

    for column in np.flatnonzero(old.has_levels).tolist():
        values[old.value_starts[column] :][: n_values[column]] = np.arange(n_values[column])
    ranks = old._replace(
        n_values=n_values,
        codes=codes,
        offsets=_offsets(n_values[binned], packing),
        packing=packing,
        values=values,
        targets=np.empty(0) if table.targets is None else table.targets,
    )
    return RankedTable(table, ranks, lists, np.arange(n_rows), table.weights, whole.has_unknowns)


def _offsets(n_values: Array, packing: Packing) -> Array:
    words = -(-((n_values + 1) << packing.label_bits) // CELLS_IN_WORD)
    return np.append(0, np.cumsum(words) * CELLS_IN_WORD)


def _list_length(n_rows: int, has_unknowns: bool) -> int:
    return n_rows * CAPACITY_WITH_UNKNOWNS if has_unknowns else n_rows


def packing_of(table: Table, n_labels: int) -> Packing:
    """Choose the widths of an entry's fields for a table, or refuse one that is too large for 63 bits."""
    packing = Packing(table.n_rows.bit_length(), (n_labels - 1).bit_length())
    most_values = max(table.n_rows, *(len(column.levels) for column in table.schema.columns))
    if most_values.bit_length() + packing.slot_bits + packing.label_bits > 63:
        raise TreewrightError(
            f"{table.n_rows:,} rows with {table.n_classes:,} classes are more than one fit can hold "
            "(rows squared times classes must stay below about 10^18). Use a sample of the rows."
        )
    return packing


class _Numbering(NamedTuple):
    distinct: Array
    rank_of_number: Array
    has_unknowns: bool


def _binned_columns(table: Table, packing: Packing, runner: Runner) -> tuple[dict[int, _Numbering], Array]:
    """Find the columns to bin, and their codes. On disk there are none, since a task there has one column."""
    if runner.budget is not None:
        return {}, np.empty((0, 0), np.uint16)
    most_values = (
        min(max(table.n_rows // ROWS_FOR_EACH_CELL, CELLS_IN_WORD), MOST_HISTOGRAM_CELLS) >> packing.label_bits
    )
    numbers = transient(table.values.shape[::-1], np.uint16)
    numberings = runner.map(
        lambda column: _number_values(table, column, most_values, numbers[column], runner),
        range(len(numbers)),
        "Ranking columns",
    )
    found = {column: numbering for column, numbering in enumerate(numberings) if numbering is not None}
    return found, _row_major_codes(numbers, found, runner)


def _number_values(table: Table, column: int, most: int, numbers: Array, runner: Runner) -> _Numbering | None:
    """Number a column's values as they appear, unless there are more than ``most``."""
    described = table.schema.columns[column]
    if len(described.levels) > most:
        return None
    bits = table.values[:, column].view(np.uint64)
    # A prefix is enough to turn most columns of many values away, without copying them.
    for part in (bits[: 2 * most + 2], bits) if not bits.flags.contiguous else (bits,):
        seen = np.empty(most + 1, np.uint64)
        slots = np.zeros(16 << most.bit_length(), np.uint16)
        count = runner.call(number_values, np.ascontiguousarray(part), numbers, seen, slots, 64 - most.bit_length() - 4)
        if count < 0:
            return None
    values = seen[:count].view(np.float64)
    unknown = np.isnan(values)
    if described.has_levels:
        distinct = np.arange(float(len(described.levels)))
    else:
        # Without the counts, NumPy would import its masked arrays, which takes longer than ranking a small table.
        distinct = np.unique(values[~unknown], return_counts=True)[0] + 0.0
    return _Numbering(distinct, distinct.searchsorted(values), bool(unknown.any()))


def _row_major_codes(numbers: Array, numberings: dict[int, _Numbering], runner: Runner) -> Array:
    n_rows = numbers.shape[1]
    codes = np.empty((n_rows, len(numberings)), np.uint16)
    if numberings:
        tables = [numbering.rank_of_number for numbering in numberings.values()]
        starts = np.cumsum([0, *map(len, tables)])
        columns, ranks = np.array(list(numberings)), np.concatenate(tables).astype(np.uint16)
        runner.map(
            lambda row: runner.call(interleave, numbers, columns, ranks, starts, codes[row : row + ROWS_IN_TASK], row),
            range(0, n_rows, ROWS_IN_TASK),
        )
    return codes


@kernel
def number_values(bits: Array, numbers: Array, seen: Array, slots: Array, shift: int) -> int:
    """Give each value its position in ``seen``, by a hash table; return how many, or -1 if ``seen`` is too short."""
    count = 0
    for row in range(len(bits)):
        value = bits[row]
        slot = signed(((value ^ (value >> np.uint64(32))) * np.uint64(HASH_MULTIPLIER)) >> np.uint64(shift))
        while True:
            held = signed(slots[unsigned(slot)])
            if held == 0:
                if count == len(seen):
                    return -1
                seen[count] = value
                count += 1
                slots[unsigned(slot)] = held = count
                break
            if seen[unsigned(held - 1)] == value:
                break
            slot = (slot + 1) & (len(slots) - 1)
        numbers[row] = held - 1
    return count


@kernel
def interleave(numbers: Array, columns: Array, ranks: Array, starts: Array, codes: Array, first_row: int) -> None:
    """Turn columns of numbers into rows of ranks, a cache's worth of rows at a time."""
    for block in range(0, len(codes), 256):
        for place in range(len(columns)):
            source, table = numbers[columns[place], first_row:], ranks[starts[place] :]
            for row in range(block, min(block + 256, len(codes))):
                codes[unsigned(row), place] = table[source[unsigned(row)]]


@kernel
def mark_codes(codes: Array, starts: Array, occurs: Array) -> None:
    """Mark which ranks of each binned column occur."""
    for row in range(len(codes)):
        for place in range(codes.shape[1]):
            occurs[unsigned(starts[place] + signed(codes[row, place]))] = True


@kernel
def renumber_codes(codes: Array, place: int, new_codes: Array) -> None:
    """Replace one binned column's ranks by new ones."""
    for row in range(len(codes)):
        codes[row, place] = new_codes[codes[row, place]]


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
