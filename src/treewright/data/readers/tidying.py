"""Leaving out the rows that are not data: units, repeats of the header, totals and notes."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from treewright.data.readers import unknowns
from treewright.data.readers.grid import ChunkedColumn, Grid
from treewright.data.readers.heading import LEAST_TELLING_COLUMNS, ROWS_TO_JUDGE_BY, Row, is_value, n_filled
from treewright.data.readers.numbers import as_number
from treewright.data.readers.options import Job
from treewright.data.spelling import folded
from treewright.errors import TreewrightError
from treewright.runtime import Array

MOST_ROWS_BELOW = 10
_TOTAL = re.compile(
    r"(grand |sub)?total[es]?|sum(me|a)?|average|mean|gesamt(summe)?|totaal|итого|всего|[合总總][计計]", re.IGNORECASE
)
_UNIT = re.compile(r"|-|[(\[].*[)\]]")
_NO_NAME = re.compile(r"(Unnamed: 0)?")


def tidied(grid: Grid, job: Job) -> Grid:
    """Only the rows of data, and the columns that have a name or a value."""
    kept = np.ones(grid.n_rows, bool)
    kept[np.asarray(grid.blank, np.intp)] = False
    if not job.options.all_rows:
        _drop_other_rows(grid, kept, job)
    grid = grid.take(kept)
    used = [
        (name, column)
        for name, column in zip(grid.names, grid.columns, strict=True)
        if name or not column.holds("").all()
    ]
    if not used:
        raise TreewrightError(f"{job.source} holds no table. Give one whose first row names the columns.")
    names = [name or f"column {position}" for position, (name, _) in enumerate(used, start=1)]
    if len(used) > 1 and _NO_NAME.fullmatch(used[0][0]) and all(name for name, _ in used[1:]):
        names[0] = used[0][0]
    for name, count in Counter(names).items():
        if count > 1:
            raise TreewrightError(
                f"{job.source}: the header names more than one column {name!r}. Give each column its own name or, "
                f"if that row is not the header, use {job.options.spell('header', 'LINE')} (0 for none)."
            )
    return Grid(names, [column for _, column in used], grid.place)


def are_row_labels(name: str) -> bool:
    """R and pandas save their row labels as a first column with no name."""
    return bool(_NO_NAME.fullmatch(name))


def _drop_other_rows(grid: Grid, kept: Array, job: Job) -> None:
    def drop(rows: Sequence[int] | Array, what: str) -> None:
        if len(rows):
            kept[rows] = is_data[rows] = False
            more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            place = grid.place(int(rows[0]))
            job.note(f"left out {place}{more}, as {what}. {job.options.spell('all_rows')} keeps all.")

    bare, is_data = np.asarray(grid.bare, np.intp), kept.copy()
    is_data[bare] = False
    drop(_repeats_of_header(grid, is_data), "the header again")
    top = _first_rows(is_data, ROWS_TO_JUDGE_BY + 1)
    if len(top) > 1 and _holds_units(grid, top):
        drop(top[:1], "units")
    bottom = _last_rows(is_data, MOST_ROWS_BELOW + 1)
    for rows in (bottom[first:] for first in range(1, len(bottom))):
        if all(_is_note(grid.row(row)) for row in rows) and (rows[0] - 1 in grid.blank or rows[0] - 1 in bare):
            drop(rows, "notes below the table")
            break
    totals: list[int] = []
    for row in _last_rows(is_data, MOST_ROWS_BELOW + 2)[:1:-1]:
        is_data[row] = False
        if not _holds_totals(grid, row, is_data):
            is_data[row] = True
            break
        totals.insert(0, row)
    drop(totals, "totals")
    # A model is asked about a row even if all its values are unknown, or the later answers would be out of line.
    last = (grid.n_rows if len(grid.names) == 1 else max(_last_rows(is_data, 1), default=-1)) if job.expected else -1
    drop(bare[bare > last], "empty")


def _first_rows(is_data: Array, count: int) -> Array:
    """Without listing all the rows, which would take eight bytes for each."""
    size = count
    while len(rows := np.flatnonzero(is_data[:size])) < count and size < len(is_data):
        size *= 4
    return rows[:count]


def _last_rows(is_data: Array, count: int) -> Array:
    return len(is_data) - 1 - _first_rows(is_data[::-1], count)[::-1]


def _repeats_of_header(grid: Grid, is_data: Array) -> Sequence[int] | Array:
    repeats = grid.rows_holding(grid.names) if len(grid.names) > 1 and any(grid.names) else ()
    if len(grid.names) < LEAST_TELLING_COLUMNS and len(repeats):
        others = np.setdiff1d(_first_rows(is_data, 2 * ROWS_TO_JUDGE_BY), repeats)
        return repeats if any(_is_numeric(column, others) for column in grid.columns) else ()
    return repeats


def _is_note(row: Row) -> bool:
    return len(row) > 1 and n_filled(row) == 1 and any(re.search(r"\w\W* ", cell) for cell in row[:2])


def _is_numeric(column: ChunkedColumn, rows: Array) -> bool:
    if not column.has_words:
        return True
    known = [cell for cell in map(column.cell, rows[:ROWS_TO_JUDGE_BY]) if cell not in unknowns.AMONG_NUMBERS]
    return 2 * sum(as_number(cell) is not None for cell in known) > len(known)


def _holds_units(grid: Grid, rows: Array) -> bool:
    cells = grid.row(rows[0])
    if len(cells) < 2 or any(map(is_value, cells)):
        return False
    numeric = [_is_numeric(column, rows[1:]) for column in grid.columns]
    pairs = list(zip(cells, numeric, strict=True))
    if all(not cell or (is_numeric and cell == "-") for cell, is_numeric in pairs):
        return "-" in cells and not any(column.holds("-").sum() > 1 for column in grid.columns)
    return all(is_numeric or _UNIT.fullmatch(cell) for cell, is_numeric in pairs) and any(
        is_numeric and cell not in unknowns.AMONG_NUMBERS for cell, is_numeric in pairs
    )


def _holds_totals(grid: Grid, row: int, is_above: Array) -> bool:
    """A word such as "Total" is not enough, since it may be a category, nor is one sum, which may be chance."""
    cells, above = grid.row(row), _first_rows(is_above, ROWS_TO_JUDGE_BY)
    words = [at for at, cell in enumerate(cells) if cell not in unknowns.AMONG_NUMBERS and as_number(cell) is None]
    numbers = [at for at, cell in enumerate(cells) if as_number(cell) is not None]
    sums = (_is_sum(cells[at], grid.columns[at], is_above) for at in numbers)
    if not words:
        return len(numbers) > 1 and len(above) > 5 and all(sums)
    label, column = cells[words[0]], grid.columns[words[0]]
    if len(words) > 1 or not _TOTAL.fullmatch(folded(label).rstrip(":")) or column.holds(label).sum() > 1:
        return False
    lacks_its_words = any(not cell and not _is_numeric(grid.columns[at], above) for at, cell in enumerate(cells))
    return _is_numeric(column, above) or lacks_its_words or any(sums)


def _is_sum(cell: str, column: ChunkedColumn, is_above: Array) -> bool:
    total = as_number(cell)
    assert total is not None
    added, n_terms = dict.fromkeys(".,", 0.0), dict.fromkeys(".,", 0)
    for rows, raw in column.chunks():
        data = raw.data[is_above[rows]]
        numbers = [as_number(word) for word in raw.words or ()]
        for mark in ".," if column.has_words else ".":
            values = np.array([n.value(mark) if n else np.nan for n in numbers]).take(data) if numbers else data
            is_term = np.abs(values) > 0
            with np.errstate(all="ignore"):
                added[mark] += float(values.sum(dtype=np.float64, where=is_term))
            n_terms[mark] += int(np.count_nonzero(is_term))
    return any(
        n_terms[read_with] > 1 and math.isclose(added[read_with], total.value(mark), rel_tol=1e-4)
        for mark, read_with in zip(".,", ".," if column.has_words else "..", strict=True)
    )
