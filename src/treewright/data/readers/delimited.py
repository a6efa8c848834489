"""CSV files, and those with other separators. Arrow splits them into cells, a piece on each thread."""

import csv
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from treewright.data.file_frames import ColumnArrays
from treewright.data.readers.arrow import TEXT, to_numpy
from treewright.data.readers.framing import from_grid
from treewright.data.readers.grid import Chunk, ChunkedColumn, Grid, trimmed
from treewright.data.readers.heading import ROWS_TO_JUDGE_BY, find_heading
from treewright.data.readers.lines import MOST_LINE_BYTES, count_line_ends, spans_of_lines, whole_lines
from treewright.data.readers.options import Job
from treewright.data.readers.separators import LAYOUTS, find_quote, find_separator, first_line_if_directive
from treewright.data.readers.shapes import UNKNOWN_WORDS, is_number
from treewright.data.readers.tidying import FOOTNOTE, MOST_ROWS_BELOW, are_row_labels
from treewright.data.readers.workspace import Content
from treewright.data.schema import Column
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, counted

BYTES_IN_PIECE = 1 << 22
LEAST_ROWS_IN_PIECE = 2000
_UNKNOWN = UNKNOWN_WORDS | {"NA"}
_WORDS = pa.dictionary(pa.int32(), TEXT)
# Cells that Arrow reads as we do, and that leave nothing in doubt: no leading zeros, and not all like 1.234.
_FRACTIONS = r"(?=(?s:.*?)^(?!-?[1-9]\d{0,2}_\d{3}$).*_)(?:-?(?:0|[1-9]\d*+)(?:_\d++)?(?:[eE][-+]?\d++)?\n)++"
_MOMENTS = r"(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?_\n)++"
_TYPES = [
    ("number", _FRACTIONS.replace("_", r"\."), pa.float64(), "0.5"),
    ("number", _FRACTIONS.replace("_", ","), pa.float64(), "0,5"),
    ("date", _MOMENTS.replace("_", ""), pa.timestamp("us"), "2000-01-01"),
    ("date", _MOMENTS.replace("_", r"(?:Z|[-+]\d\d:\d\d)"), pa.timestamp("us", "UTC"), "2000-01-01"),
]

csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_BYTES))


class Record(NamedTuple):
    """A row's cells, and where its bytes start and stop. A ``problem`` is why it could not be split."""

    cells: list[str]
    start: int
    stop: int
    problem: str = ""


class ParsePlan(NamedTuple):
    """What the first rows promise. Most have ``n_cells``, of which those beyond the table's ``width`` are empty.

    Arrow converts the ``typed`` columns, each given with its type and an example, in which ``unknown`` cells may occur.
    """

    width: int
    n_cells: int
    typed: Mapping[int, tuple[Any, str]] = {}
    decimal: str = "."
    unknown: frozenset[str] = frozenset()


@dataclass
class Piece:
    """The rows of a stretch of text. ``misfits`` have too few cells or too many, and come after so many rows."""

    start: int
    stop: int
    n_rows: int = 0
    columns: list[Callable[[], Chunk]] = field(default_factory=list)
    misfits: list[tuple[int, Record]] = field(default_factory=list)


@dataclass(frozen=True)
class Text:
    """Separated text. Weka quotes with apostrophes, and then puts a backslash before one that is part of a value."""

    content: Content
    source: str
    separator: str
    quote: str

    @property
    def escape(self) -> str | None:
        """The sign that makes the next one ordinary."""
        return "\\" if self.quote == "'" else None

    def records(self, start: int) -> Iterator[Record]:
        """Split each row from there on. This is slower than Arrow, but takes rows of any length."""
        stop, is_past_end = start, False

        def lines() -> Iterator[str]:
            nonlocal stop, is_past_end
            for line in chain.from_iterable(block.splitlines(True) for block in whole_lines(self.content, stop)):
                stop += len(line)
                yield line.decode()
            is_past_end = True

        options = {"delimiter": self.separator, "quotechar": self.quote, "escapechar": self.escape}
        try:
            for cells in csv.reader(lines(), skipinitialspace=True, **options):  # type: ignore[arg-type]
                yield Record(cells, start, stop, "a quotation mark is never closed" * is_past_end)
                start = stop
        except csv.Error as error:
            yield Record([], start, len(self.content), str(error))

    def line_at(self, position: int) -> int:
        """The number of the line in which a byte lies."""
        return sum(map(count_line_ends, whole_lines(self.content, 0, position))) + 1

    def check(self, record: Record) -> None:
        """Refuse a record that could not be split."""
        if record.problem:
            where = f"{self.source}, line {self.line_at(record.start)}"
            raise TreewrightError(f"{where}: {record.problem}. Close or remove the quotation mark.")


def read_delimited(content: Content, job: Job, usually_has_names: bool) -> Iterator[ColumnArrays]:
    """Read the table in a separated text."""
    return from_grid(_as_grid(content, job, usually_has_names), job)


def _as_grid(content: Content, job: Job, usually_has_names: bool) -> Grid:
    """Split the rows into cells, from the header to the last one."""
    directive = first_line_if_directive(content)
    separator = job.options.separator or directive[4:5].decode() or find_separator(content, usually_has_names)
    job.layout = LAYOUTS.get(separator, repr(separator))
    job.form.append(job.layout)
    if separator == " ":
        content = job.workspace.joined(_without_margins(content))
    text = Text(content, job.source, separator, find_quote(content, separator))
    head = _head(text, job)
    rows = [[] if directive and not record.start else [trimmed(cell) for cell in record.cells] for record in head]
    names, n_above = find_heading(rows, job, usually_has_names)
    start, sample = head[n_above - 1].stop if n_above else 0, [row for row in rows[n_above:] if any(row)]
    while len(names) > 1 and not names[-1] and not any(any(row[len(names) - 1 :]) for row in sample):
        names.pop()
    n_cells = max(len(names), *(length for length, _ in Counter(map(len, sample or [names])).most_common(1)))
    if n_cells == len(names) + 1 and _has_row_names(text, start, sample):
        names.insert(0, "")
    job.check_target(names)
    plan = _plan(names, n_cells, sample if len(content) > BYTES_IN_PIECE else [], job)
    pieces = _pieces(text, start, plan, job)
    job.used |= plan.unknown & {"NA"} if pieces else set()
    pieces = pieces or _pieces(text, start, ParsePlan(len(names), n_cells), job)
    starts = [0, *accumulate(piece.n_rows for piece in pieces)]
    places = [piece.start for piece in pieces]

    def column(at: int) -> ChunkedColumn:
        fetchers = [piece.columns[at] for piece in pieces]
        if job.workspace.chunk_bytes:
            return ChunkedColumn(fetchers, starts)
        return ChunkedColumn.whole(Chunk.joined([fetch() for fetch in fetchers]))

    def line(row: int, width: int = len(names)) -> int:
        index = bisect_right(starts, row) - 1
        records = (record for record in text.records(places[index]) if _as_row(record, width) is not None)
        return text.line_at(next(islice(records, row - starts[index], None)).start)

    with job.workspace.runner(len(content)) as runner:
        grid = Grid(names, runner.map(column, range(len(names))), line, "line")
    misfits = [(first + row, record) for first, one in zip(starts, pieces, strict=False) for row, record in one.misfits]
    _allow_only_notes(misfits, text, grid, job)
    return grid


def _without_margins(content: Content) -> Iterator[bytes]:
    for block in whole_lines(content):
        lines = block.replace(b"\t", b" ").splitlines()
        yield b"".join((line.strip() if b'"' in line else b" ".join(line.split())) + b"\n" for line in lines)


def _head(text: Text, job: Job) -> list[Record]:
    """The first rows, with any blank lines among them."""
    head, n_wanted = [], (job.options.header or 1) + ROWS_TO_JUDGE_BY
    for record in text.records(0):
        text.check(record)
        head.append(record)
        if (n_wanted := n_wanted - bool("".join(record.cells).strip())) == 0 or len(head) > 1000 * ROWS_TO_JUDGE_BY:
            break
    return head


def _has_row_names(text: Text, start: int, sample: list[list[str]]) -> bool:
    """R's write.table gives its row names, which are quoted or count the rows, no place in the header."""
    labels = [row[0] for row in sample]
    are_labels = text.content[start : start + 1] == b'"' or labels == [str(n + 1) for n in range(len(labels))]
    is_full = len(set(map(len, sample))) == 1 and any(row[-1] for row in sample)
    return are_labels and is_full and len(set(labels)) == len(labels) > 1


def _plan(names: list[str], n_cells: int, sample: list[list[str]], job: Job) -> ParsePlan:
    """Fractions and timestamps are nearly all different, so it is slow to list them as words.

    The last column is always read as words, which show whether a piece ends within quotation marks.
    """
    declared = job.kinds_in_file | job.declared_kinds(names) | dict.fromkeys(map(matcher(names), job.keys), "text")
    typed, unknown, decimal = {}, {""}, job.options.decimal
    for at, (name, *cells) in enumerate(zip(names[:-1], *sample, strict=False) if not job.options.missing else ()):
        if isinstance(said := declared.get(name), Column):
            said = said.kind if said.form == "plain" and said.unit != "%" and said.name not in job.unused else "text"
        lines = "\n".join([*(cell for cell in cells if cell not in _UNKNOWN), ""])
        for kind, pattern, arrow_type, example in _TYPES if at or not are_row_labels(name) else ():
            mark = example[1] if kind == "number" else decimal
            if said in (None, kind) and decimal in (None, mark) and re.fullmatch(pattern, lines, re.ASCII | re.M):
                typed[at], decimal = (arrow_type, example), mark
                unknown |= _UNKNOWN.intersection(cells)
    return ParsePlan(len(names), n_cells, typed, decimal or ".", frozenset(unknown))


def _pieces(text: Text, start: int, plan: ParsePlan, job: Job) -> list[Piece]:
    """Split the rows into cells. Give nothing if some piece cannot be read with the plan's types."""
    end = len(text.content)
    while end > start and text.content[end - 1] in b"\r\n":
        end -= 1
    size = job.workspace.chunk_bytes or max(BYTES_IN_PIECE, 4 * plan.width * LEAST_ROWS_IN_PIECE)
    spans = list(spans_of_lines(text.content, start, end, size)) or [(start, start)]
    has_failed = False

    def read(span: tuple[int, int]) -> Piece:
        nonlocal has_failed
        piece = Piece(*span)
        columns = None if has_failed else _split_regular(text, piece, plan)
        if columns or not plan.typed:
            columns = columns or _split_irregular(text, piece, plan.width)
            piece.n_rows, piece.columns = len(columns[0].codes), [job.workspace.keep(cells) for cells in columns]
        else:
            has_failed = True
        return piece

    with job.workspace.runner(len(text.content)) as runner:
        pieces = runner.map(read, spans, "Reading")
    for index, (first, stop) in enumerate(spans[1:], 1):
        # A line break within quotation marks ends no row, so the piece before this one may have run on into it.
        if (reached := pieces[index - 1].stop) > first:
            pieces[index] = read((reached, max(reached, stop)))
    return [] if has_failed else pieces


def _split_regular(text: Text, piece: Piece, plan: ParsePlan) -> list[Chunk] | None:
    """Split a piece with Arrow, unless its rows differ in length or it ends within quotation marks."""
    width, n_cells = plan.width, plan.n_cells
    lines = b"".join([memoryview(text.content)[piece.start : piece.stop], b"\n"])
    lines = lines[:-1] if width == 1 and lines[-2:-1] in b"\r\n" else lines
    if text.separator == " " and b"  " in lines:
        return None  # Lines with quotation marks keep their runs of blanks, in which Arrow would find empty cells.
    has_quotes, names = text.quote.encode() in lines, [str(at) for at in range(n_cells)]
    types = dict.fromkeys(names, _WORDS) | {str(at): arrow_type for at, (arrow_type, _) in plan.typed.items()}
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(lines),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(lines) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=text.separator,
                quote_char=text.quote,
                escape_char=text.escape or False,
                newlines_in_values=has_quotes,
                ignore_empty_lines=width > 1,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=types, decimal_point=plan.decimal, null_values=list(plan.unknown)
            ),
        )
    except pa.ArrowInvalid:
        return None
    if (
        not table.num_rows
        or table.column(0).num_chunks > 1
        or (has_quotes and table.column(n_cells - 1)[-1].as_py().endswith("\n"))
    ):
        return None
    columns = [_as_chunk(column.chunk(0), plan.typed.get(at)) for at, column in enumerate(table.columns)]
    # Arrow takes a quotation mark after a space as part of the value.
    if (
        has_quotes
        and f" {text.quote}".encode() in lines
        and any(cells.matching(f"^{text.quote}").any() for cells in columns)
    ):
        return None
    return columns[:width] if all(cells.among([""]).all() for cells in columns[width:]) else None


def _as_chunk(array: Any, typed: tuple[Any, str] | None) -> Chunk:
    if typed is None:
        return Chunk.of_words(to_numpy(array.indices, np.int32), array.dictionary)
    if array.type == pa.float64():
        return Chunk.of_values(to_numpy(array, np.float64, np.nan), typed[1])
    microseconds = to_numpy(array.view(pa.int64()), np.int64, np.iinfo(np.int64).min)
    return Chunk.of_values(microseconds.view("datetime64[us]"), typed[1])


def _split_irregular(text: Text, piece: Piece, width: int) -> list[Chunk]:
    rows: list[list[str]] = []
    for record in text.records(piece.start) if piece.start < piece.stop else ():
        if (row := _as_row(record, width)) is not None:
            rows.append(row)
        elif record.problem or "".join(record.cells).strip():
            piece.misfits.append((len(rows), record))
        if record.stop >= piece.stop or len(piece.misfits) > MOST_ROWS_BELOW:
            piece.stop = max(piece.stop, record.stop)
            break
    return [Chunk.of_texts(cells) for cells in (zip(*rows, strict=True) if rows else [()] * width)]


def _as_row(record: Record, width: int) -> list[str] | None:
    """A cell for each column, or ``None`` for a misfit or a blank line. In one column, that is an empty cell."""
    cells = record.cells or [""]
    fits = len(cells) >= width and not record.problem and not "".join(cells[width:]).strip()
    return cells[:width] if fits else None


def _allow_only_notes(misfits: list[tuple[int, Record]], text: Text, grid: Grid, job: Job) -> None:
    """A few lines of text may follow the table. Any other row of the wrong length is an error."""
    if not misfits:
        return
    (row, first), width, spell = misfits[0], len(grid.names), job.options.spell
    is_empty = grid.rows_holding([""] * width)
    is_below = len(misfits) <= MOST_ROWS_BELOW and is_empty[row:].all() and not is_empty[:row].all()
    is_apart = is_below and (is_empty[row - 1] or text.line_at(first.start) > grid.line(row - 1) + 1)
    for _, record in misfits:
        text.check(record)
        cells = [cell.strip() for cell in record.cells]
        is_prose = is_apart and " " in cells[0] and not any(map(is_number, cells[:-1]))
        is_note = (
            (len(cells) == 1 and not is_number(cells[0])) or FOOTNOTE.match(cells[0]) or (is_prose and not job.expected)
        )
        if not (is_below and is_note):
            record = record if is_below else first
            raise TreewrightError(
                f"{text.source}, line {text.line_at(record.start)}: found {counted(len(record.cells), 'value')}, but "
                f"the table has {counted(width, 'column')}. Give each row a value for each column (empty if unknown), "
                f"and quote values that hold {text.separator!r}. If the table was misread, use "
                f"{spell('header', 'LINE')} or {spell('separator', 'SIGN')}."
            )
    job.note(f"left out the text below the table, from line {text.line_at(first.start)}: {first.cells[0][:40]!r}.")
