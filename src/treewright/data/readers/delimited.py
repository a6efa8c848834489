"""CSV files, and those with other separators."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from treewright.data.readers import unknowns
from treewright.data.readers.grid import Grid, trimmed
from treewright.data.readers.heading import ROWS_TO_JUDGE_BY, find_heading
from treewright.data.readers.kinds import declared_kinds
from treewright.data.readers.lines import Record, Text, count_line_ends, whole_lines
from treewright.data.readers.numbers import as_number
from treewright.data.readers.options import Job
from treewright.data.readers.parsing import BYTES_IN_PIECE, Parsed, Plan
from treewright.data.readers.separators import LAYOUTS, find_separator
from treewright.data.readers.tidying import MOST_ROWS_BELOW
from treewright.data.readers.workspace import Content
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, counted

BYTES_TO_SAMPLE = 1 << 16
MOST_UNCHECKED_COLUMNS = 50
_PLAIN = {
    mark: re.compile(rf"(?:[-+]?(?:(?:0|[1-9]\d*+)(?:[{mark}]\d*+)?|[{mark}]\d++)(?:[eE][-+]?\d++)?\n)++", re.ASCII)
    for mark in ".,"
}
_UNAMBIGUOUS = re.compile(r"(?m)^(?![-+]?[1-9]\d{0,2}[.,]\d{3}$).*[.,]")
# These mean unknown only in some columns, which must therefore be seen as words.
_NOT_FOR_PANDAS = unknowns.NONE | {".", ",", "-"}


def delimited_grid(content: Content, job: Job, usually_has_names: bool = True) -> Grid:
    separator = job.options.separator or find_separator(content, usually_has_names)
    job.layout = LAYOUTS.get(separator, repr(separator))
    job.form.append(job.layout)
    if separator == " ":
        content = job.workspace.joined(_without_margins(content))
    text = Text(content, job.source, separator)
    starts, head = _head(text, job)
    names, n_above = find_heading(head, job, usually_has_names)
    text = replace(text, start=starts[n_above])
    sample = [row for row in head[n_above:] if any(row)]
    while len(names) > 1 and not names[-1] and not any(any(row[len(names) - 1 :]) for row in sample):
        names.pop()
    _check_room(text, len(names), job)
    parsed = Parsed(text, _plan(names, sample, text, job), job.workspace)
    grid = Grid(names, parsed.columns, parsed.place)
    with_empty_rows = np.flatnonzero(np.diff(grid.rows_holding([""] * len(names)).searchsorted(parsed.starts)))
    rows = _Rows(text, len(names), job)
    for index, (start, _) in enumerate(parsed.spans):
        first, stop = parsed.starts[index : index + 2]
        if index in parsed.irregular or rows.notes or index in with_empty_rows:
            rows.check(islice(text.records(start), stop - first), first)
        else:
            rows.has_data = True
    if rows.notes:
        note = rows.notes[0]
        job.note(f"left out the text below the table, from line {text.line_at(note.start)}: {note.cells[0][:40]!r}.")
    return replace(grid, blank=rows.blank, bare=rows.bare)


def _without_margins(content: Content) -> Iterator[bytes]:
    for block in whole_lines(content):
        yield b"".join(line.strip() + b"\n" for line in block.replace(b"\t", b" ").splitlines())


def _head(text: Text, job: Job) -> tuple[list[int], list[list[str]]]:
    """Where each of the first rows starts, and the next; and their cells."""
    starts, rows = [0], []
    least = (job.options.header or 0) + ROWS_TO_JUDGE_BY
    for cells, _, stop in text.records():
        starts.append(stop)
        rows.append([trimmed(cell) for cell in cells])
        if stop > BYTES_TO_SAMPLE and len(rows) > least:
            break
    return starts, rows


def _check_room(text: Text, width: int, job: Job) -> None:
    """pandas pads short rows, so many of them under a wide header would fill the memory."""
    n_lines = sum(map(count_line_ends, whole_lines(text.content))) if width > MOST_UNCHECKED_COLUMNS else 0
    if n_lines * width > 4 * len(text.content) + BYTES_IN_PIECE:
        _Rows(text, width, job).check(text.records(), 0)
        raise TreewrightError(f"{job.source} is nearly all blank lines. Remove them.")


def _plan(names: Sequence[str], sample: list[list[str]], text: Text, job: Job) -> Plan:
    """The decimal mark is the one with which most columns start as plain numbers."""
    separator, start = text.separator, text.content[text.start : text.start + BYTES_TO_SAMPLE]
    cells = [column[1:] for column in islice(zip_longest(names, *sample, fillvalue=""), len(names))]
    declared = declared_kinds([name or f"column {at}" for at, name in enumerate(names, 1)], job)
    declared |= dict.fromkeys(filter(None, map(matcher(names), job.keys)), "text")
    kinds = [declared.get(name or f"column {at}", "number") for at, name in enumerate(names, 1)]
    found = {
        mark: {
            at: marks
            for at, kind in enumerate(kinds)
            if getattr(kind, "kind", kind) == "number" and (marks := _plain_marks(cells[at], mark)) is not None
        }
        for mark in job.options.decimal or ".,"
        if mark != separator
    }
    decimal = max(found, key=lambda mark: len(found[mark]), default=".")
    plain = found.get(decimal, {})
    repetitive = {at for at, some in enumerate(cells) if at not in plain and _are_repetitive(some)}
    return Plan(len(names), decimal, plain, repetitive, separator == " " or f"{separator} ".encode() in start)


def _are_repetitive(cells: Sequence[str]) -> bool:
    distinct = set(cells)
    return 2 * len(distinct) < len(cells) and not all(
        word.lower() in ("true", "false") or as_number(word) for word in distinct
    )


def _plain_marks(cells: Sequence[str], decimal: str) -> frozenset[str] | None:
    """If these are plain numbers whose decimal mark is not in doubt, that mark and the ways they write unknown."""
    lines = "".join(f"{cell}\n" for cell in cells if cell not in unknowns.AMONG_NUMBERS)
    marks = unknowns.AMONG_NUMBERS.intersection(cells)
    if not _PLAIN[decimal].fullmatch(lines) or marks & _NOT_FOR_PANDAS:
        return None
    if decimal not in lines:
        return marks
    return marks | {decimal} if _UNAMBIGUOUS.search(lines) else None


class _Rows:
    """Finds the blank rows, with any lines of text below the table, and the bare ones. Other misfits are errors."""

    def __init__(self, text: Text, width: int, job: Job) -> None:
        self._text, self._width, self._job = text, width, job
        self.blank, self.bare = array("q"), array("q")
        self.notes: list[Record] = []
        self.has_data = False

    def check(self, records: Iterable[Record], first_row: int) -> None:
        width = self._width
        for row, record in enumerate(records, first_row):
            cells = record.cells
            if not "".join(cells).strip():
                (self.bare if len(cells) > 1 or width == 1 else self.blank).append(row)
            elif len(cells) == 1 < width and self._may_be_note(cells[0]):
                self.notes.append(record)
                self.blank.append(row)
            elif self.notes:
                raise self._misfit(self.notes[0])
            elif len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip()):
                raise self._misfit(record)
            else:
                self.has_data = True

    def _may_be_note(self, line: str) -> bool:
        return self.has_data and as_number(line) is None and len(self.notes) < MOST_ROWS_BELOW

    def _misfit(self, record: Record) -> TreewrightError:
        text, spell = self._text, self._job.options.spell
        return TreewrightError(
            f"{text.source}, line {text.line_at(record.start)}: found {counted(len(record.cells), 'value')}, but the "
            f"table has {counted(self._width, 'column')}. Give each row a value for each column (empty if unknown), "
            f"and quote values that hold {text.separator!r}. If the table was misread, use "
            f"{spell('header', 'LINE')} or {spell('separator', 'SIGN')}."
        )
