"""CSV files, and those with other separators."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, dropwhile, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treewright.data.readers import unknowns
from treewright.data.readers.dates import looks_like_date
from treewright.data.readers.grid import Grid, RawColumn, trimmed
from treewright.data.readers.kinds import declared_kinds
from treewright.data.readers.layout import MOST_ROWS_BELOW, ROWS_TO_JUDGE_BY, find_heading
from treewright.data.readers.numbers import as_number
from treewright.data.readers.options import Job
from treewright.data.readers.sources import MOST_LINE_BYTES
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, counted
from treewright.kernels import Array, Runner

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
NO_SEPARATOR = "\x1f"
_FORMS = SEPARATORS | {" ": "spaces", NO_SEPARATOR: "one column"}
BYTES_TO_SNIFF = 1 << 13
LINES_TO_SNIFF = 30
BYTES_TO_SAMPLE = 1 << 16
BYTES_IN_PIECE = 1 << 22
LEAST_ROWS_IN_PIECE = 2000
MOST_UNCHECKED_COLUMNS = 50
_PLAIN = {
    mark: re.compile(rf"(?:[-+]?(?:(?:0|[1-9]\d*+)(?:[{mark}]\d*+)?|[{mark}]\d++)(?:[eE][-+]?\d++)?\n)++", re.ASCII)
    for mark in ".,"
}
_UNAMBIGUOUS = re.compile(r"(?m)^(?![-+]?[1-9]\d{0,2}[.,]\d{3}$).*[.,]")
_QUOTED = re.compile(r'(?<![^,;\t| \r\n])"(?:[^"]|"")*+(?:"|$)')
_MARKS = frozenset(".,")
# These mean unknown only in some columns, which must therefore be seen as words.
_NOT_FOR_PANDAS = _MARKS | {"-"} | unknowns.NONE

csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_BYTES))


@dataclass(frozen=True)
class _Text:
    """A file's UTF-8, of which the rows of data start at ``start``."""

    content: bytes
    separator: str
    start: int = 0

    def records(self, source: str) -> Iterator[tuple[int, list[str]]]:
        """Each row of data with its first line. This is slower than pandas, but sees how many cells a row has."""
        stream = io.BytesIO(self.content)
        first = line = len(stream.read(self.start).splitlines()) + 1
        lines = io.TextIOWrapper(stream, "utf-8", newline="")
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for row in rows:
                yield line, row
                line = first + rows.line_num
        except csv.Error as error:
            raise TreewrightError(f"{source}, line {line}: {error}. Check the quotation marks.") from None

    def place(self, row: int) -> str:
        return f"line {next(islice(self.records(''), row, None))[0]}"


class _Piece(NamedTuple):
    """What pandas made of some lines, with what its reading hides."""

    numbers: dict[int, Array]
    words: dict[int, tuple[Array, Any]]
    n_separators: int
    has_leading_zeros: bool


def delimited_grid(content: bytes, job: Job, usually_has_names: bool = True) -> Grid:
    separator = job.options.separator or _separator(content, usually_has_names)
    job.layout = _FORMS.get(separator, repr(separator))
    job.form.append(job.layout)
    if separator == " ":
        content = b"\n".join(line.strip() for line in content.replace(b"\t", b" ").splitlines())
    lines, head = _head(_Text(content, separator), job)
    names, n_above = find_heading(head, job, usually_has_names)
    text = _Text(content, separator, _start_of_line(content, lines[n_above]) if n_above < len(lines) else len(content))
    sample = [row for row in head[n_above:] if any(row)]
    while len(names) > 1 and not names[-1] and not any(any(row[len(names) - 1 :]) for row in sample):
        names.pop()
    _check_room(text, len(names), job)
    columns, n_separators = _columns(text, names, sample, job)
    grid = Grid(names, columns, text.place)
    if n_separators == grid.n_rows * (len(names) - 1) and not len(grid.rows_holding([""] * len(names))):
        return grid
    blank, bare = ([row for row in rows if row < grid.n_rows] for rows in _irregular_rows(text, len(names), job))
    return Grid(names, columns, text.place, blank, bare)


def _separator(content: bytes, usually_has_names: bool) -> str:
    sample = content[:BYTES_TO_SNIFF].decode(errors="ignore").replace("\0", "")
    lines = [line for line in sample.splitlines() if line.strip()][:LINES_TO_SNIFF]
    unquoted = [line for line in _QUOTED.sub("x", sample).splitlines() if line.strip()][:LINES_TO_SNIFF]
    signs = [sign for sign in SEPARATORS if _runs_through(sign, unquoted)]
    if _is_aligned_by_blanks(lines) and (not signs or (signs == ["\t"] and not usually_has_names and "  " in sample)):
        return " "
    if len(signs) < 2:
        return signs[0] if signs else NO_SEPARATOR
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=signs)
    return dialect.delimiter if dialect and dialect.delimiter else signs[0]


def _runs_through(sign: str, lines: Sequence[str]) -> bool:
    """A sign that most lines lack, from its first on, belongs to a title or a value. So may a decimal comma."""
    below = list(dropwhile(lambda line: sign not in line, lines))
    n_lines = sum(sign in line for line in below)
    if len(below) < len(lines) and (n_lines < 2 or all(map(as_number, lines[1:-1] or lines[1:]))):
        return False
    return 2 * n_lines >= len(below) > 0


def _is_aligned_by_blanks(lines: Sequence[str]) -> bool:
    """As in many UCI files. One column of phrases, dates or numbers such as 1 234 is not."""
    rows = [line.split() for line in lines]
    return (
        len(rows) > 1
        and all(len(row) > 1 for row in rows[:-1])
        and all(any(map(as_number, row)) for row in rows[1:-1])
        and not any(as_number(line) or looks_like_date(line) for line in lines)
        and (len({len(row) for row in rows[:-1]}) == 1 or '"' in lines[0])
        and sum(as_number(cell) is not None for cell in rows[1]) > 1
    )


def _head(text: _Text, job: Job) -> tuple[list[int], list[list[str]]]:
    lines, rows, size = [], [], 0
    least = (job.options.header or 0) + ROWS_TO_JUDGE_BY
    for line, row in text.records(job.source):
        lines.append(line)
        rows.append([trimmed(cell) for cell in row])
        size += sum(map(len, row)) + len(row) + 1
        if size > BYTES_TO_SAMPLE and len(rows) > least:
            break
    return lines, rows


def _start_of_line(content: bytes, line: int) -> int:
    return next(islice(re.finditer(rb"\r\n?|\n", content), line - 2, None)).end() if line > 1 else 0


def _check_room(text: _Text, width: int, job: Job) -> None:
    """pandas pads short rows, so many of them under a wide header would fill the memory."""
    n_lines = max(text.content.count(b"\n"), text.content.count(b"\r")) if width > MOST_UNCHECKED_COLUMNS else 0
    if n_lines * width > 4 * len(text.content) + BYTES_IN_PIECE:
        _irregular_rows(text, width, job)
        raise TreewrightError(f"{job.source} is nearly all blank lines. Remove them.")


def _columns(text: _Text, names: Sequence[str], sample: list[list[str]], job: Job) -> tuple[list[RawColumn], int]:
    """The cells, and how many separators lie between them. pandas converts the columns of plain numbers itself."""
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
        if mark != text.separator
    }
    decimal = max(found, key=lambda mark: len(found[mark]), default=".")
    plain = found.get(decimal, {})
    read = partial(_read_pieces, text, len(names), decimal, job)
    pieces = read([at for at in range(len(names)) if at not in plain], plain)
    columns, has_leading_zeros = {}, any(piece.has_leading_zeros for piece in pieces)
    for at in range(len(names)):
        if at not in plain:
            columns[at] = _joined_words([piece.words.pop(at) for piece in pieces])
        elif all(piece.numbers[at].dtype.kind in "if" for piece in pieces):
            numbers = np.concatenate([piece.numbers.pop(at) for piece in pieces])
            if decimal in plain[at] or not (has_leading_zeros or _has_fractions(numbers)):
                columns[at] = RawColumn(numbers, None, plain[at])
    if again := [at for at in plain if at not in columns]:
        second = read(again, {})
        columns |= {at: _joined_words([piece.words[at] for piece in second]) for at in again}
    n_separators = sum(piece.n_separators for piece in pieces)
    for column in columns.values():
        if column.words and text.separator in "".join(column.words):
            n_separators -= np.dot([word.count(text.separator) for word in column.words], column.counts)
    return [columns[at] for at in range(len(names))], n_separators


def _plain_marks(cells: Sequence[str], decimal: str) -> frozenset[str] | None:
    """If these are plain numbers whose decimal mark is not in doubt, that mark and the ways they write unknown."""
    lines = "".join(f"{cell}\n" for cell in cells if cell not in unknowns.AMONG_NUMBERS)
    marks = unknowns.AMONG_NUMBERS.intersection(cells)
    if not _PLAIN[decimal].fullmatch(lines) or marks & _NOT_FOR_PANDAS:
        return None
    if decimal not in lines:
        return marks
    return marks | {decimal} if _UNAMBIGUOUS.search(lines) else None


def _has_fractions(numbers: Array) -> bool:
    return numbers.dtype.kind == "f" and bool(
        (np.trunc(numbers) - np.nan_to_num(numbers)).any(where=np.isfinite(numbers))
    )


def _joined_words(parts: Sequence[tuple[Array, Any]]) -> RawColumn:
    # A position of -1 is an empty cell, and picks the last of its piece's words.
    words = [[*distinct.tolist(), *([""] if positions.min(initial=0) < 0 else [])] for positions, distinct in parts]
    merged = RawColumn.of_words(np.arange(sum(map(len, words))), list(chain.from_iterable(words)))
    tables = np.split(merged.data, np.cumsum([len(some) for some in words[:-1]], dtype=np.intp))
    codes = [table.take(positions) for table, (positions, _) in zip(tables, parts, strict=True)]
    return RawColumn(np.concatenate(codes), merged.words)


def _read_pieces(
    text: _Text, width: int, decimal: str, job: Job, as_text: list[int], plain: dict[int, frozenset[str]]
) -> list[_Piece]:
    content, separator = text.content, text.separator
    end = len(content)
    while end > text.start and content[end - 1] in b"\r\n":
        end -= 1
    header = separator.join(map(str, range(width))).encode() + b"\n"

    def read(span: tuple[int, int]) -> _Piece:
        lines = b"".join([header, memoryview(content)[span[0] : span[1]], b"\n" if span[0] < span[1] == end else b""])
        frame = pd.read_csv(
            io.BytesIO(lines),
            sep=separator,
            usecols=[str(at) for at in (*as_text, *plain)],
            index_col=False,
            # Not "category", for which pandas makes 01 and 1 into one number.
            dtype={str(at): "str" for at in as_text},
            decimal=decimal,
            na_values={str(at): ["", *(marks - _MARKS)] for at, marks in plain.items()},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
        characters = np.frombuffer(lines, np.uint8)[len(header) - 1 :]
        any_whole = any(decimal not in marks for marks in plain.values())
        is_padded = any_whole and _has_leading_zeros(characters, separator)
        numbers = {at: frame[str(at)].to_numpy() for at in plain}
        words = {at: frame[str(at)].array.factorize() for at in as_text}
        return _Piece(numbers, words, int(np.count_nonzero(characters == ord(separator))), is_padded)

    size, starts = max(BYTES_IN_PIECE, 4 * width * LEAST_ROWS_IN_PIECE), [text.start]
    while start := content.find(b"\n", starts[-1] + size, end) + 1:
        starts.append(start)
    # If a piece ends inside quotation marks it fails, and the file is read in one.
    for spans in dict.fromkeys([tuple(zip(starts, [*starts[1:], end], strict=True)), ((text.start, end),)]):
        try:
            with Runner(len(content)) as runner:
                return runner.map(read, spans, "Reading")
        except pd.errors.ParserError:
            continue
    line = max((line for line, _ in text.records(job.source)), default=1)
    raise TreewrightError(f"{job.source}, line {line}: a quotation mark is never closed. Close or remove it.")


def _has_leading_zeros(characters: Array, separator: str) -> bool:
    """Whether a cell is a code such as 01, which pandas takes for 1. A line end starts and ends the text."""
    is_edge = (characters <= ord('"')) | (characters == ord(separator))
    is_digit = characters - np.uint8(ord("0")) <= 9
    found = np.flatnonzero(is_edge[:-2] & (characters[1:-1] == ord("0")) & is_digit[2:]) + 3
    for _ in range(20):
        if is_edge[found].any():
            return True
        found = found[is_digit[found]] + 1
    return False


def _irregular_rows(text: _Text, width: int, job: Job) -> tuple[list[int], list[int]]:
    """The blank rows, with any lines of text below the table, and the bare ones. Other misfits are errors."""
    blank: list[int] = []
    bare: list[int] = []
    n_rows = 0
    notes: list[tuple[int, int, list[str]]] = []

    def misfit(line: int, row: list[str]) -> TreewrightError:
        spell = job.options.spell
        return TreewrightError(
            f"{job.source}, line {line}: found {counted(len(row), 'value')}, but the table has "
            f"{counted(width, 'column')}. Give each row a value for each column (empty if unknown), and quote values "
            f"that hold {text.separator!r}. If the table was misread, use {spell('header', 'LINE')} or "
            f"{spell('separator', 'SIGN')}."
        )

    for number, (line, row) in enumerate(text.records(job.source)):
        if not "".join(row).strip():
            (bare if len(row) > 1 or width == 1 else blank).append(number)
        elif len(row) == 1 < width and n_rows and as_number(row[0]) is None and len(notes) < MOST_ROWS_BELOW:
            notes.append((number, line, row))
        elif notes:
            raise misfit(*notes[0][1:])
        elif len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
            raise misfit(line, row)
        else:
            n_rows += 1
    if notes:
        job.note(f"left out the text below the table, from line {notes[0][1]}: {notes[0][2][0][:40]!r}.")
    return [*blank, *(number for number, _, _ in notes)], bare
