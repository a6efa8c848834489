"""Leaving out the rows that are not data: units, second headers, totals and notes."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from treewright.data.matching import level_finder
from treewright.data.readers.grid import ChunkedColumn, Grid
from treewright.data.readers.heading import LEAST_TELLING_COLUMNS, ROWS_TO_JUDGE_BY, Row, n_filled
from treewright.data.readers.options import Job
from treewright.data.readers.shapes import UNKNOWN_VALUES, is_word, traits_of
from treewright.data.schema import Column
from treewright.errors import TreewrightError
from treewright.runtime import Array

MOST_ROWS_BELOW = 10
MOST_SECOND_HEADERS = 3
FOOTNOTE = re.compile(r"(?i)(data )?(sources?|notes?|quelle|fuente|fonte|资料来源|来源|注) ?[:\uff1a]|[*†©#]+ ?\w+ \w")
_SUM = "(?:grand |sub-?)?total[es]?|sum(?:me|a)?|gesamt(?:summe)?|ergebnis|totaal|итого|всего|[合总總小][计計]|汇总"
_SUMMARY = f"{_SUM}|(?:grand )?average|mean"
# For Arrow too: the word alone, or before or after the name of a group.
_LABEL = rf"(?i)^(?:(?:{_SUMMARY})|(.+?)[ -]+(?:{_SUMMARY})|(?:{_SUM})(?: for| of|:)? (.+?))[.:]?$"
_UNIT = re.compile(r"|-|[(\[].*[)\]]")
_NO_NAME = re.compile(r"(Unnamed: 0)?")


def tidied(grid: Grid, job: Job) -> Grid:
    """Keep only the rows of data, and the columns that have a name or a value."""
    if not job.options.all_rows:
        grid = grid.take(_Rows(grid, job).kept())
    pairs = zip(grid.names, grid.columns, strict=True)
    used = [(name, column) for name, column in pairs if name or not column.holds("").all()]
    if not used:
        raise TreewrightError(f"{job.source} holds no table. Give one whose first row names the columns.")
    used.sort(key=lambda pair: pair[0] == job.target_in_file)
    names = [name or f"column {position}" for position, (name, _) in enumerate(used, start=1)]
    if len(used) > 1 and are_row_labels(used[0][0]) and all(name for name, _ in used[1:]):
        names[0] = used[0][0]
    for name, count in Counter(names).items():
        if count > 1:
            raise TreewrightError(
                f"{job.source}: the header names more than one column {name!r}. Give each column its own name or, "
                f"if that row is not the header, use {job.options.spell('header', 'LINE')} (0 for none)."
            )
    return replace(grid, names=names, columns=[column for _, column in used])


def are_row_labels(name: str) -> bool:
    """Whether a first column of this name holds the row labels that R and pandas save."""
    return bool(_NO_NAME.fullmatch(name))


class _Rows:
    """Judges a grid's rows. For a model, a row that it can read is always data, or later answers would move up."""

    def __init__(self, grid: Grid, job: Job) -> None:
        self._grid, self._job = grid, job
        self._is_empty = grid.rows_holding([""] * len(grid.names))
        self._is_data = ~self._is_empty
        declared = job.declared_kinds(grid.names) if job.expected else {}
        self._expected = {
            at: own for at, name in enumerate(grid.names) if isinstance(own := declared.get(name), Column)
        }

    def kept(self) -> Array:
        grid, is_data = self._grid, self._is_data
        self._drop(self._repeats_of_header(), "the header again")
        for row in _first_rows(is_data, MOST_SECOND_HEADERS):
            if not self._is_second_header(row):
                break
            self._drop(row[None], "units or a second header")
        self._drop(self._notes(), "notes below the table")
        self._drop(self._totals(), "totals")
        # A model is asked about a row even if all its values are unknown, if answers follow it.
        n_asked = len(is_data) if len(grid.names) == 1 else max(_last_rows(is_data, 1), default=-1) + 1
        n_asked *= bool(self._job.expected)
        is_data[:n_asked] |= self._is_empty[:n_asked]
        self._drop(n_asked + np.flatnonzero(self._is_empty[n_asked:]), "empty")
        return is_data

    def _drop(self, rows: Array, what: str) -> None:
        if len(rows):
            self._is_data[rows] = False
            more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            place = self._grid.place(int(rows[0]))
            self._job.note(f"left out {place}{more}, as {what}. {self._job.options.spell('all_rows')} keeps all.")

    @cached_property
    def _samples(self) -> list[list[str]]:
        """Each column's known cells in the first rows, but for the very first."""
        rows = _first_rows(~self._is_empty, ROWS_TO_JUDGE_BY + 1)[1:]
        return [[cell for cell in column.cells(rows) if cell not in UNKNOWN_VALUES] for column in self._grid.columns]

    @cached_property
    def _are_numeric(self) -> list[bool]:
        """Whether each column holds quantities."""
        # A dozen cells are enough to tell, which counts in a table of thousands of columns.
        samples = (sample[:: 1 + len(sample) // 15] for sample in self._samples)
        return [2 * sum(map(is_word, sample)) < len(sample) for sample in samples]

    def _is_word(self, cell: str) -> bool:
        return is_word(cell) and cell not in self._job.options.missing

    def _is_unreadable(self, row: Row) -> bool:
        """Whether the row has a word where the model expects a quantity."""
        return any(not column.has_levels and self._is_word(row[at]) for at, column in self._expected.items())

    def _is_category(self, cell: str, at: int) -> bool:
        return at in self._expected and level_finder(self._expected[at])(cell) is not None

    def _repeats_of_header(self) -> Array:
        names = self._grid.names
        repeats = np.flatnonzero(self._grid.rows_holding(names) if len(names) > 1 and any(names) else [])
        is_telling = len(names) >= LEAST_TELLING_COLUMNS or not len(repeats) or any(self._are_numeric)
        return repeats if is_telling else repeats[:0]

    def _is_second_header(self, row: int) -> bool:
        """Units, or a survey's questions: words over the quantities, and over categories what no other row has."""
        grid, cells = self._grid, self._grid.row(row)
        if len(cells) < 2 or not all(is_word(cell) or cell in UNKNOWN_VALUES for cell in cells):
            return False
        columns = list(zip(cells, grid.columns, self._samples, self._are_numeric, strict=True))
        if set(cells) <= {"", "-"}:
            over_numbers = all(is_numeric for cell, _, _, is_numeric in columns if cell)
            are_units = over_numbers and all(one.holds("-").sum() < 2 for one in grid.columns)
            if are_units and self._job.expected:
                self._job.note(
                    f"{grid.place(row)} is answered as a row of unknowns. If its dashes are units, remove it."
                )
            return are_units and not self._job.expected
        n_units = sum(is_numeric and self._is_word(cell) for cell, _, _, is_numeric in columns)
        n_questions = n_new = 0
        for cell, column, sample, is_numeric in columns:
            if not is_numeric and not _UNIT.fullmatch(cell):
                others = [other for other in sample if other != cell]
                is_repetitive = 2 * len(set(others)) <= len(others)
                if cell in UNKNOWN_VALUES or not (is_repetitive or n_units > 1) or column.holds(cell).sum() > 1:
                    return False
                n_new += 1
                n_questions += " " in cell and len(cell) > max(map(len, others), default=len(cell))
        are_questions = n_questions > 1 and 2 * n_questions >= len(cells)
        if self._job.expected:
            is_known = any(self._is_category(cell, at) for at, cell in enumerate(cells))
            return self._is_unreadable(cells) or (are_questions and not is_known and any("?" in c for c in cells))
        return are_questions or (n_units > 0 and (n_units, n_new) != (1, 1))

    def _notes(self) -> Array:
        """The last rows, if each is a line of text, and the first stands apart or starts as a footnote does."""
        grid, bottom = self._grid, _last_rows(self._is_data, MOST_ROWS_BELOW + 1)
        first = len(bottom)
        for index in range(len(bottom) - 1, 0, -1):
            row, cells = bottom[index], grid.row(bottom[index])
            at, text = next((at, cell) for at, cell in enumerate(cells) if cell)
            above = self._samples[at][: len(self._samples[at]) // 2]
            is_alone = n_filled(cells) == 1 and is_word(text)
            is_misplaced = any(map(self._is_word, compress(cells, self._are_numeric)))
            is_marked = FOOTNOTE.match(text) and (is_alone or is_misplaced) and not any(map(FOOTNOTE.match, above))
            is_prose = is_alone and re.search(r"\w\W* ", text)
            if len(cells) < 2 or at > 1 or not (is_marked or is_prose) or self._is_category(text, at):
                break
            is_long = len(text.split()) > 3 and len(text) > 2 * max(map(len, above), default=len(text))
            is_apart = self._is_empty[row - 1] or grid.line(row) > grid.line(row - 1) + 1
            if is_marked or (
                is_apart and (is_long or self._is_unreadable(cells)) if self._job.expected else is_apart or is_long
            ):
                first = index
        return bottom[first:]

    def _totals(self) -> Array:
        """Rows of totals, and of subtotals within the table."""
        found = [
            self._labelled_totals(at) for at in range(len(self._grid.names)) if at == 0 or not self._are_numeric[at]
        ]
        rows = np.array(sorted(set(np.concatenate(found).tolist())), np.intp)
        last = _last_rows(self._is_data, 7)
        if len(rows) or len(last) < 7 or self._job.expected:
            return rows
        cells = self._grid.row(last[-1])
        numbers = [at for at, cell in enumerate(cells) if cell not in UNKNOWN_VALUES]
        if len(numbers) < 2 or not all("number" in traits_of(cells[at]) for at in numbers):
            return rows
        # With no label, several numbers must all be sums, and of enough terms that it is no chance.
        return last[-1:] if all(self._are_sums(self._grid.columns[at], last[-1:], 3)[0] for at in numbers) else rows

    def _labelled_totals(self, at: int) -> Array:
        """A word such as "Total" is not enough, since it may be a category, nor is one sum, which may be chance."""
        column = self._grid.columns[at]
        rows = np.flatnonzero(column.rows_of(lambda cells: cells.matching(_LABEL)) & self._is_data)
        if not len(rows) or 2 * len(rows) > len(self._is_data):
            return rows[:0]
        labels, above = column.cells(rows), column.cells(np.maximum(rows - 1, 0))
        n_numbers, n_sums, has_words, lacks_words = self._beside_labels(rows, at)
        groups = np.array([((found := re.match(_LABEL, label)) and (found[1] or found[2])) or "" for label in labels])
        names_group, adds_up = (groups != "") & (groups == np.array(above)), (n_sums > 0) & (n_sums == n_numbers)
        if self._job.expected:
            says_sum = np.array([bool(re.search(f"(?i){_SUM}", label)) for label in labels])
            is_total = says_sum & ((n_sums > 0) & (lacks_words | names_group) | adds_up & (n_sums > 1))
            is_total |= at in self._expected and not self._expected[at].has_levels
        else:
            is_last = (rows == _last_rows(self._is_data, len(rows))) & (rows > 1)
            is_total = names_group | adds_up & ((groups == "") | (n_sums > 1) | lacks_words)
            is_total |= (groups == "") & (self._are_numeric[at] | is_last & (lacks_words | (n_sums > 0)))
        # A label that also stands in a row of data is a category.
        categories = {label for label, is_so in zip(labels, is_total & ~has_words, strict=True) if not is_so}
        totals = {label for label in set(labels) - categories if not self._is_category(label, at)}
        return rows[[label in totals for label in labels]]

    def _beside_labels(self, rows: Array, at: int) -> tuple[Array, Array, Array, Array]:
        """In the other columns of each row: how many numbers and sums, and whether a word is there or is missing."""
        (n_numbers, n_sums), (has_words, lacks_words) = np.zeros((2, len(rows)), int), np.zeros((2, len(rows)), bool)
        # Words come first, since they usually settle it.
        for other in sorted(set(range(len(self._grid.names))) - {at}, key=self._are_numeric.__getitem__):
            if has_words.all():
                break
            column = self._grid.columns[other]
            cells = np.array(column.cells(rows), object)
            if self._are_numeric[other]:
                n_numbers += ["number" in traits_of(cell) for cell in cells]
                n_sums += self._are_sums(column, rows, 2)
            else:
                # A subtotal may repeat its group's name in a column before its own.
                is_group = (other < at) & (cells == np.array(column.cells(np.maximum(rows - 1, 0)), object))
                has_words |= np.array([cell not in UNKNOWN_VALUES for cell in cells]) & ~is_group
                lacks_words |= cells == ""
        return n_numbers, n_sums, has_words, lacks_words

    def _are_sums(self, column: ChunkedColumn, rows: Array, least_terms: int) -> Array:
        """Whether each of these rows holds the sum of the other rows above it: all, or since the last of these."""
        is_term, found = self._is_data.copy(), np.zeros(len(rows), bool)
        is_term[rows] = False
        for mark in ".,":
            own, running, before = [], [], np.zeros((2, 1))
            for span, cells in column.chunks():
                values = cells.numbers(mark)
                terms = np.where(is_term[span] & (np.abs(values) < 1e300), values, 0)
                sums = np.hstack([before, [terms, terms != 0]]).cumsum(axis=1)
                inside = rows[(span.start <= rows) & (rows < span.stop)] - span.start
                own.append(values[inside])
                running.append(sums[:, inside])
                before = sums[:, -1:]
            grand = np.hstack(running)
            for totals, n_terms in (grand, np.diff(grand, prepend=0)):
                found |= (n_terms >= least_terms) & np.isclose(totals, np.concatenate(own), rtol=1e-4, atol=0)
        return found


def _first_rows(is_data: Array, count: int) -> Array:
    """Without listing all the rows, which would take eight bytes for each."""
    size = max(count, 1)
    while len(rows := np.flatnonzero(is_data[:size])) < count and size < len(is_data):
        size *= 4
    return rows[:count]


def _last_rows(is_data: Array, count: int) -> Array:
    return len(is_data) - 1 - _first_rows(is_data[::-1], count)[::-1]
