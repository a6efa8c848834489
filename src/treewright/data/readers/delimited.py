"""CSV files, and those with other separators."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from treewright.data.readers import unknowns
from treewright.data.readers.grid import Grid, trimmed
from treewright.data.readers.heading import ROWS_TO_JUDGE_BY, find_heading
from treewright.data.readers.kinds import declared_kinds
from treewright.data.readers.lines import Text, count_line_ends, whole_lines
from treewright.data.readers.numbers import as_number
from treewright.data.readers.options import Job
from treewright.data.readers.parsing import BYTES_IN_PIECE, Parsed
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
    parsed = Parsed(text, len(names), *_plain_columns(names, sample, separator, job), job.workspace)
    grid = Grid(names, parsed.columns, parsed.place)
    if not parsed.irregular and not len(grid.rows_holding([""] * len(names))):
        return grid
    blank, bare = _irregular_rows(text, len(names), grid.n_rows, job)
    return replace(grid, blank=blank, bare=bare)


def _without_margins(content: Content) -> Iterator[bytes]:
    for block in whole_lines(content):
        yield b"".join(line.strip() + b"\n" for line in block.replace(b"\t", b" ").splitlines())


def _head(text: Text, job: Job) -> tuple[list[int], list[list[str]]]:
    """Where each of the first rows starts, and the next; and their cells."""
    starts, rows = [0], []
    least = (job.options.header or 0) + ROWS_TO_JUDGE_BY
    for _, cells, stop in text.records():
        starts.append(stop)
        rows.append([trimmed(cell) for cell in cells])
        if stop > BYTES_TO_SAMPLE and len(rows) > least:
            break
    return starts, rows


def _check_room(text: Text, width: int, job: Job) -> None:
    """pandas pads short rows, so many of them under a wide header would fill the memory."""
    n_lines = sum(map(count_line_ends, whole_lines(text.content))) if width > MOST_UNCHECKED_COLUMNS else 0
    if n_lines * width > 4 * len(text.content) + BYTES_IN_PIECE:
        _irregular_rows(text, width, n_lines, job)
        raise TreewrightError(f"{job.source} is nearly all blank lines. Remove them.")


def _plain_columns(
    names: Sequence[str], sample: list[list[str]], separator: str, job: Job
) -> tuple[str, dict[int, frozenset[str]]]:
    """The decimal mark with which most columns start as plain numbers, and those columns with their marks."""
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
    return decimal, found.get(decimal, {})


def _plain_marks(cells: Sequence[str], decimal: str) -> frozenset[str] | None:
    """If these are plain numbers whose decimal mark is not in doubt, that mark and the ways they write unknown."""
    lines = "".join(f"{cell}\n" for cell in cells if cell not in unknowns.AMONG_NUMBERS)
    marks = unknowns.AMONG_NUMBERS.intersection(cells)
    if not _PLAIN[decimal].fullmatch(lines) or marks & _NOT_FOR_PANDAS:
        return None
    if decimal not in lines:
        return marks
    return marks | {decimal} if _UNAMBIGUOUS.search(lines) else None


def _irregular_rows(text: Text, width: int, n_rows: int, job: Job) -> tuple[Sequence[int], Sequence[int]]:
    """The blank rows, with any lines of text below the table, and the bare ones. Other misfits are errors."""
    blank, bare = array("q"), array("q")
    has_rows = False
    notes: list[tuple[int, int, list[str]]] = []

    def misfit(line: int, row: list[str]) -> TreewrightError:
        spell = job.options.spell
        return TreewrightError(
            f"{job.source}, line {line}: found {counted(len(row), 'value')}, but the table has "
            f"{counted(width, 'column')}. Give each row a value for each column (empty if unknown), and quote values "
            f"that hold {text.separator!r}. If the table was misread, use {spell('header', 'LINE')} or "
            f"{spell('separator', 'SIGN')}."
        )

    for number, (line, row, _) in enumerate(islice(text.records(), n_rows)):
        if not "".join(row).strip():
            (bare if len(row) > 1 or width == 1 else blank).append(number)
        elif len(row) == 1 < width and has_rows and as_number(row[0]) is None and len(notes) < MOST_ROWS_BELOW:
            notes.append((number, line, row))
        elif notes:
            raise misfit(*notes[0][1:])
        elif len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
            raise misfit(line, row)
        else:
            has_rows = True
    if notes:
        job.note(f"left out the text below the table, from line {notes[0][1]}: {notes[0][2][0][:40]!r}.")
    blank.extend(number for number, _, _ in notes)
    return blank, bare
