"""Finding the table among titles, units, totals and notes."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from treewright.data.readers import unknowns
from treewright.data.readers.dates import looks_like_date
from treewright.data.readers.grid import Grid, RawColumn
from treewright.data.readers.numbers import as_number
from treewright.data.readers.options import Job
from treewright.data.spelling import folded, matcher
from treewright.errors import TreewrightError, counted

Row = Sequence[str]

MOST_COLUMNS = 200_000
ROWS_TO_JUDGE_BY = 60
COLUMNS_TO_JUDGE_BY = 300
MOST_ROWS_BELOW = 10
# In fewer columns than this, names may by chance be values too.
LEAST_TELLING_COLUMNS = 4
_TOTAL = re.compile(
    r"(grand |sub)?total[es]?|sum(me|a)?|average|mean|gesamt(summe)?|totaal|итого|всего|[合总總][计計]", re.IGNORECASE
)
_UNIT = re.compile(r"|-|[(\[].*[)\]]")
_NO_NAME = re.compile(r"(Unnamed: 0)?")


class Heading(NamedTuple):
    """The columns' names, ``""`` where the file gives none, and how many rows come before the data."""

    names: list[str]
    n_above: int


def find_heading(head: Sequence[Row], job: Job, usually_has_names: bool = True) -> Heading:
    """From a file's first rows, blank ones included."""
    given, spell = job.options.header, job.options.spell
    numbers = [number for number, row in enumerate(head) if any(row)][:ROWS_TO_JUDGE_BY]
    if not numbers:
        raise TreewrightError(f"{job.source} is empty. Give a table whose first row names the columns.")
    if max(map(len, head)) > MOST_COLUMNS:
        raise TreewrightError(f"{job.source} has over {MOST_COLUMNS:,} columns, which is the limit. Give fewer.")
    if given:
        if given > len(head) or not any(head[given - 1]):
            raise TreewrightError(f"{job.source} has no names in row {given}. Correct {spell('header', given)}.")
        return Heading(list(head[given - 1]), given)
    rows = [head[number][:COLUMNS_TO_JUDGE_BY] for number in numbers]
    first = _row_of_expected_names(rows, job) if given is None else None
    has_names = first is not None
    if first is None:
        first = _first_row_of_table(rows)
        has_names = given is None and _holds_names(rows[first], rows[first + 1 :], job, usually_has_names)
    start = numbers[first]
    if first:
        job.note(
            f"skipped {counted(first, 'row')} above the table, from {next(filter(None, rows[0]))[:40]!r}. "
            f"{spell('header', numbers[0] + 1)} would take the names from there."
        )
    if has_names:
        return Heading(list(head[start]), start + 1)
    if given is None:
        job.note(
            "no row names the columns, so they are 'column 1', 'column 2' and so on. "
            f"{spell('header', start + 1)} would take the names from the first row."
        )
    return Heading([""] * len(head[start]), start)


def _is_value(cell: str) -> bool:
    return as_number(cell) is not None or looks_like_date(cell)


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _row_of_expected_names(rows: Sequence[Row], job: Job) -> int | None:
    match = matcher(column.name for column in job.expected)
    found = [len({match(cell) for cell in row if not _is_value(cell)} - {None}) for row in rows]
    return found.index(max(found)) if 2 * max(found) > min(len(job.expected), COLUMNS_TO_JUDGE_BY) else None


def _first_row_of_table(rows: Sequence[Row]) -> int:
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    width = lengths.most_common(1)[0][0] if lengths else 1
    full = max(_n_filled(row[:width]) for row in rows)
    for number, row in enumerate(rows):
        lacks_only_corner = _n_filled(row) == full - 1 > 0 and not row[0] and any(other[0] for other in rows)
        if (_n_filled(row) >= full or lacks_only_corner) and not row[0].startswith(("```", "sep=")):
            # Only names fill a row with words that head numbers, or never recur. What precedes them has gaps.
            below = {cell for other in rows[number + 1 :] for cell in other}
            if not any(map(_is_value, row)) and (any(map(_is_value, below)) or below.isdisjoint(filter(None, row))):
                return number
            if lacks_only_corner or full == 1:
                return number
            break
    return next((number for number, row in enumerate(rows) if 2 * _n_filled(row) > full), 0)


def _holds_names(row: Row, below: Sequence[Row], job: Job, usually: bool) -> bool:
    columns = list(zip_longest(row, *(other for other in below if other != row), fillvalue=""))[: len(row)]
    known = [[cell for cell in column[1:] if cell not in unknowns.AMONG_NUMBERS] for column in columns]
    recurring = {cell for cell, rest in zip(row, known, strict=True) if cell in rest}
    over_values = [cell for cell, rest in zip(row, known, strict=True) if 2 * sum(map(_is_value, rest)) > len(rest)]
    values = [cell for cell in row if _is_value(cell)]
    words = set(row) - set(values) - unknowns.AMONG_NUMBERS
    if words.intersection(over_values) - recurring and (usually or not values):
        return True
    if not usually or (job.expected and job.expected[0].name.startswith("column ")):
        return False
    if not values:
        return len(row) < LEAST_TELLING_COLUMNS or not words <= recurring
    if all(cell.isdecimal() and len(cell) < 9 for cell in values) and not words & recurring:
        is_series = {int(later) - int(earlier) for earlier, later in pairwise(values)} == {1}
        if is_series and (values[0] == "0" or len(values[0]) == 4 or (words and len(values) > 2)):
            return True  # Years, or numbered columns such as pandas writes.
    if below and not any(map(_is_value, over_values)) and not words & recurring:
        return True
    if len(set(row)) < len(row) or (words <= recurring and (words or 2 * len(recurring) > len(row))):
        return False
    spell = job.options.spell
    raise TreewrightError(
        f"{job.source}: the first row holds values such as {values[0]!r}, so it may be data or the columns' names. "
        f"Use {spell('header', 0)} if it is data, or give its line, as in {spell('header', 1)}."
    )


def tidied(grid: Grid, job: Job) -> Grid:
    """Only the rows of data, and the columns that have a name or a value."""
    kept = np.ones(grid.n_rows, bool)
    kept[list(grid.blank)] = False
    if not job.options.all_rows:
        _drop_other_rows(grid, kept, job)
    grid = grid.take(np.flatnonzero(kept))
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


def _drop_other_rows(grid: Grid, kept: np.ndarray, job: Job) -> None:
    def drop(rows: Sequence[int], what: str) -> None:
        if len(rows):
            kept[rows] = False
            more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            job.note(f"left out {grid.place(rows[0])}{more}, as {what}. {job.options.spell('all_rows')} keeps all.")

    gaps = {*grid.blank, *grid.bare}
    is_data = kept.copy()
    is_data[list(gaps)] = False
    repeats = grid.rows_holding(grid.names).tolist() if len(grid.names) > 1 and any(grid.names) else []
    if len(grid.names) < LEAST_TELLING_COLUMNS and repeats:
        others = np.setdiff1d(np.flatnonzero(is_data)[: 2 * ROWS_TO_JUDGE_BY], repeats)
        repeats = repeats if any(_is_numeric(column, others) for column in grid.columns) else []
    drop(repeats, "the header again")
    is_data[repeats] = False
    rows = np.flatnonzero(is_data)
    if len(rows) > 1 and _holds_units(grid, rows):
        drop([int(rows[0])], "units")
        rows = rows[1:]
    for count in range(min(MOST_ROWS_BELOW, len(rows) - 1), 0, -1):
        if rows[-count] - 1 in gaps and all(_is_note(grid.row(row)) for row in rows[-count:]):
            drop(rows[-count:].tolist(), "notes below the table")
            rows = rows[:-count]
            break
    end = len(rows)
    while end > max(2, len(rows) - MOST_ROWS_BELOW) and _holds_totals(grid, rows[:end]):
        end -= 1
    drop(rows[end:].tolist(), "totals")
    # A model is asked about a row even if all its values are unknown, or the later answers would be out of line.
    last = (grid.n_rows if len(grid.names) == 1 else rows[end - 1] if end else -1) if job.expected else -1
    drop([row for row in grid.bare if row > last], "empty")


def _is_note(row: Row) -> bool:
    return len(row) > 1 and _n_filled(row) == 1 and any(re.search(r"\w\W* ", cell) for cell in row[:2])


def _is_numeric(column: RawColumn, rows: np.ndarray) -> bool:
    if column.words is None:
        return True
    known = [cell for cell in map(column.cell, rows[:ROWS_TO_JUDGE_BY]) if cell not in unknowns.AMONG_NUMBERS]
    return 2 * sum(as_number(cell) is not None for cell in known) > len(known)


def _holds_units(grid: Grid, rows: np.ndarray) -> bool:
    cells = grid.row(rows[0])
    if len(cells) < 2 or any(map(_is_value, cells)):
        return False
    numeric = [_is_numeric(column, rows[1:]) for column in grid.columns]
    pairs = list(zip(cells, numeric, strict=True))
    if all(not cell or (is_numeric and cell == "-") for cell, is_numeric in pairs):
        return "-" in cells and not any(column.holds("-").sum() > 1 for column in grid.columns)
    return all(is_numeric or _UNIT.fullmatch(cell) for cell, is_numeric in pairs) and any(
        is_numeric and cell not in unknowns.AMONG_NUMBERS for cell, is_numeric in pairs
    )


def _holds_totals(grid: Grid, rows: np.ndarray) -> bool:
    """A word such as "Total" is not enough, since it may be a category, nor is one sum, which may be chance."""
    cells, above = grid.row(rows[-1]), rows[:-1]
    words = [at for at, cell in enumerate(cells) if cell not in unknowns.AMONG_NUMBERS and as_number(cell) is None]
    numbers = [at for at, cell in enumerate(cells) if as_number(cell) is not None]
    sums = (_is_sum(cells[at], grid.columns[at], above) for at in numbers)
    if not words:
        return len(numbers) > 1 and len(above) > 5 and all(sums)
    label, column = cells[words[0]], grid.columns[words[0]]
    if len(words) > 1 or not _TOTAL.fullmatch(folded(label).rstrip(":")) or column.holds(label).sum() > 1:
        return False
    lacks_its_words = any(not cell and not _is_numeric(grid.columns[at], above) for at, cell in enumerate(cells))
    return _is_numeric(column, above) or lacks_its_words or any(sums)


def _is_sum(cell: str, column: RawColumn, rows: np.ndarray) -> bool:
    total = as_number(cell)
    assert total is not None
    parts = [as_number(word) for word in column.words or ()]
    for mark in ".,":
        values = column.data[rows]
        if column.words is not None:
            values = np.array([part.value(mark) if part else np.nan for part in parts]).take(values)
        with np.errstate(all="ignore"):
            added = float(np.nansum(values, dtype=np.float64))
        if np.count_nonzero(np.nan_to_num(values)) > 1 and math.isclose(added, total.value(mark), rel_tol=1e-4):
            return True
    return False
