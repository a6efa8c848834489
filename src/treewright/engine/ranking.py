"""Ranking each column once, so that growing sees small integers and never sorts."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from treewright.data.table import Table
from treewright.engine.runs import CELLS_IN_WORD, Packing
from treewright.errors import TreewrightError
from treewright.kernels import Array, Runner, kernel, signed, unsigned

# A column is tallied while its (value, class) cells stay in the cache and are few beside the rows.
MOST_TALLY_CELLS = 8192
ROWS_FOR_EACH_CELL = 4
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
ROWS_IN_TASK = 65_536
LARGEST_KEY = 2**63 - 1
# With unknowns, a child is put together beyond the end of its parent.
ROOM_WITH_UNKNOWNS = 3


class Ranks(NamedTuple):
    """What kernels need to know of the columns.

    A column with few values is *tallied*: ``codes[row, places[column]]`` is its rank. Any other is *listed*:
    ``places[column]`` is its sorted list. An unknown has the rank ``n_values[column]``, after all others.
    """

    n_values: Array
    has_levels: Array
    is_listed: Array
    places: Array
    codes: Array
    offsets: Array  # Where each tallied column's cells start, and where the last one's end.
    packing: Packing


@dataclass(frozen=True)
class RankedTable:
    """``distinct[column]`` is a numeric column's known values, in order. Growing a tree uses up the ``lists``."""

    table: Table
    ranks: Ranks
    distinct: list[Array]
    lists: Array
    rows: Array
    has_unknowns: bool

    def subset(self, rows: Array) -> Self:
        """The same ranks for some of the rows, with lists of their own."""
        is_kept = np.zeros(self.table.n_rows, bool)
        is_kept[rows] = True
        lists = np.empty((len(self.lists), _room(len(rows), self.has_unknowns)), np.int64)
        for kept, entries in zip(lists, self.lists[:, : len(self.rows)], strict=True):
            kept[: len(rows)] = entries[is_kept[entries & ((1 << self.ranks.packing.slot_bits) - 1)]]
        return replace(self, lists=lists, rows=np.flatnonzero(is_kept))


def rank(table: Table, runner: Runner) -> RankedTable:
    n_rows, n_columns = table.values.shape
    packing = _packing(table)
    most_values = min(max(n_rows // ROWS_FOR_EACH_CELL, CELLS_IN_WORD), MOST_TALLY_CELLS) >> packing.label_bits
    found, codes = _tallied_columns(table, most_values, runner)
    tallied, listed = list(found), [column for column in range(n_columns) if column not in found]

    has_unknowns = any(numbering.has_unknowns for numbering in found.values()) or (
        bool(listed) and bool(np.isnan(table.values.min()))
    )
    lists = np.empty((len(listed), _room(n_rows, has_unknowns)), np.int64)
    distinct = {column: numbering.distinct for column, numbering in found.items()}
    sorted_values = runner.map(
        lambda place: _sort_column(table, listed[place], packing, lists[place, :n_rows], runner),
        range(len(listed)),
        "Sorting columns",
    )
    distinct.update(zip(listed, sorted_values, strict=True))

    n_values = np.array([len(distinct[column]) for column in range(n_columns)])
    is_listed = np.array([column not in found for column in range(n_columns)])
    places = np.where(is_listed, np.cumsum(is_listed), np.cumsum(~is_listed)) - 1
    words = -(-((n_values[tallied] + 1) << packing.label_bits) // CELLS_IN_WORD)
    offsets = np.append(0, np.cumsum(words) * CELLS_IN_WORD)
    has_levels = np.array([column.has_levels for column in table.schema.columns])
    ranks = Ranks(n_values, has_levels, is_listed, places, codes, offsets, packing)
    in_order = [distinct[column] for column in range(n_columns)]
    return RankedTable(table, ranks, in_order, lists, np.arange(n_rows), has_unknowns)


def _room(n_rows: int, has_unknowns: bool) -> int:
    return n_rows * ROOM_WITH_UNKNOWNS if has_unknowns else n_rows


def _packing(table: Table) -> Packing:
    packing = Packing(table.n_rows.bit_length(), (table.n_classes - 1).bit_length())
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


def _tallied_columns(table: Table, most_values: int, runner: Runner) -> tuple[dict[int, _Numbering], Array]:
    numbers = np.empty(table.values.shape[::-1], np.uint16)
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
        count = runner.call(number_values, _read_only(part), numbers, seen, slots, 64 - most.bit_length() - 4)
        if count < 0:
            return None
    values = seen[:count].view(np.float64)
    unknown = np.isnan(values)
    distinct = np.arange(float(len(described.levels))) if described.has_levels else np.unique(values[~unknown]) + 0.0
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


def _sort_column(table: Table, column: int, packing: Packing, entries: Array, runner: Runner) -> Array:
    """Fill ``entries`` with the column's sorted list; return its distinct values."""
    values = _read_only(table.values[:, column])
    # NumPy sorts integers several times faster than it finds an order, so each row rides in its key's low bits.
    runner.call(sort_keys, values.view(np.int64), entries, packing.slot_bits)
    entries.sort()
    ordered = np.empty(len(values))
    if not runner.call(settle_order, values, entries, ordered, packing):
        entries[:] = np.argsort(values)
        ordered[:] = values[entries]
    described = table.schema.columns[column]
    n_levels = len(described.levels) if described.has_levels else -1
    count = runner.call(pack_entries, entries, ordered, table.labels, n_levels, packing)
    if described.has_levels:
        return np.arange(float(n_levels))
    return ordered[:count] if 2 * count > len(ordered) else ordered[:count].copy()


def _read_only(column: Array) -> Array:
    """Contiguous and read-only whatever its source, so that a kernel is compiled for one type."""
    view = np.ascontiguousarray(column).view()
    view.flags.writeable = False
    return view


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
def sort_keys(bits: Array, keys: Array, row_bits: int) -> None:
    """Integers that sort as the floats with these bits do, unknowns last, with the low bits given to the row."""
    for row in range(len(bits)):
        magnitude = bits[row] & LARGEST_KEY
        key = -magnitude if bits[row] < 0 else magnitude
        if magnitude > 0x7FF0000000000000:
            key = LARGEST_KEY
        keys[row] = (key >> row_bits << row_bits) | row


@kernel
def settle_order(values: Array, keys: Array, ordered: Array, packing: Packing) -> bool:
    """Turn sorted keys into rows, and mend the order of values that differ only in the bits that the keys lack.

    Gives up, returning false, if so many do that an insertion sort would be slow.
    """
    for position in range(len(keys)):
        row = packing.slot_of(keys[position])
        keys[position] = row
        ordered[position] = values[row]
    moves = 0
    for position in range(1, len(keys)):
        value = ordered[position]
        if value < ordered[position - 1]:
            moved, place = keys[position], position
            while place and value < ordered[place - 1]:
                ordered[place], keys[place] = ordered[place - 1], keys[place - 1]
                place -= 1
            ordered[place], keys[place] = value, moved
            moves += position - place
            if moves > 8 * len(keys):
                return False
    return True


@kernel
def pack_entries(entries: Array, ordered: Array, labels: Array, n_levels: int, packing: Packing) -> int:
    """Turn rows into entries, and move the distinct values to the front of ``ordered``; return how many.

    A level is its own rank. ``n_levels`` is -1 for a column of numbers.
    """
    count = 0
    previous = np.nan
    for position in range(len(entries)):
        value, row = ordered[position], entries[position]
        if value != value:
            rank = count if n_levels < 0 else n_levels
        else:
            count += int(value != previous)
            ordered[unsigned(count - 1)] = value + 0.0
            rank = count - 1 if n_levels < 0 else int(value)
            previous = value
        entries[position] = (((rank << packing.label_bits) | signed(labels[unsigned(row)])) << packing.slot_bits) | row
    return count
