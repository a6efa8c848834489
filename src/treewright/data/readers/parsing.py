"""Splitting separated text into cells with pandas, a piece on each thread."""

import io
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treewright.data.readers.grid import ChunkedColumn, RawColumn
from treewright.data.readers.lines import Text, spans_of_lines
from treewright.data.readers.workspace import Workspace
from treewright.errors import TreewrightError
from treewright.runtime import Array
from treewright.runtime.runner import thread_count

BYTES_IN_PIECE = 1 << 22
MOST_BYTES_IN_PIECE = 1 << 24
# Each piece has a cost of its own, so a large file gets only enough of them to keep the threads even.
PIECES_FOR_EACH_THREAD = 4
LEAST_ROWS_IN_PIECE = 2000
# A scan of this many bytes keeps its temporary arrays in the processor's cache.
BYTES_IN_SCAN = 1 << 18
MOST_DIGITS = 20

Span = tuple[int, int]


class Plan(NamedTuple):
    """What the first rows promise. pandas converts the ``plain`` numbers, which are given with their marks.

    The other columns are read as words, of which those in ``repetitive`` seem to have few distinct ones.
    If it ``has_margins``, some cells start with spaces.
    """

    width: int
    decimal: str
    plain: Mapping[int, frozenset[str]]
    repetitive: Collection[int]
    has_margins: bool


class _Piece(NamedTuple):
    """What pandas made of some lines. ``misread`` are the columns that turned out not to be plain numbers."""

    columns: dict[int, Callable[[], RawColumn]]
    misread: set[int]
    n_rows: int
    is_regular: bool


class Parsed:
    """A text's columns. ``starts`` has the first row of each of the ``spans``, and then the number of rows.

    ``irregular`` are the spans in which some row may have too few cells or too many, which pandas does not show.
    """

    def __init__(self, text: Text, plan: Plan, workspace: Workspace) -> None:
        self._text, self._workspace = text, workspace
        self._end = len(text.content)
        while self._end > text.start and text.content[self._end - 1] in b"\r\n":
            self._end -= 1
        self.spans, pieces = self._first_reading(plan)
        if misread := set().union(*(piece.misread for piece in pieces)):
            second = self._on_threads(partial(self._read_again, plan._replace(plain={}), misread), self.spans)
            for piece, columns in zip(pieces, second, strict=True):
                piece.columns.update(columns)
        self.irregular = {index for index, piece in enumerate(pieces) if not piece.is_regular}
        self.starts = [0, *accumulate(piece.n_rows for piece in pieces)]
        self.columns = self._on_threads(partial(self._column, pieces), range(plan.width))

    @property
    def place(self) -> Callable[[int], str]:
        return partial(_place, self._text, self.spans, self.starts)

    def _on_threads(self, work: Callable[[Any], Any], items: Sequence[Any], stage: str = "Reading") -> list[Any]:
        with self._workspace.runner(len(self._text.content)) as runner:
            return runner.map(work, items, stage)

    def _column(self, pieces: Sequence[_Piece], at: int) -> ChunkedColumn:
        fetchers = [piece.columns.pop(at) for piece in pieces]
        if self._workspace.chunk_bytes:
            return ChunkedColumn(fetchers, self.starts)
        return ChunkedColumn.whole(RawColumn.of_parts([fetch() for fetch in fetchers]))

    def _first_reading(self, plan: Plan) -> tuple[list[Span], list[_Piece]]:
        text = self._text
        share = min(len(text.content) // (PIECES_FOR_EACH_THREAD * thread_count(None)), MOST_BYTES_IN_PIECE)
        size = self._workspace.chunk_bytes or max(BYTES_IN_PIECE, share, 4 * plan.width * LEAST_ROWS_IN_PIECE)
        spans = list(spans_of_lines(text.content, text.start, self._end, size)) or [(text.start, text.start)]
        if pieces := self._pieces_unless_cut(plan, spans):
            return spans, pieces
        starts, last = [text.start], text.start
        for record in text.records():
            if starts[-1] + size < (last := record.start) < self._end:
                starts.append(last)
        spans = list(zip(starts, [*starts[1:], self._end], strict=True))
        if pieces := self._pieces_unless_cut(plan, spans):
            return spans, pieces
        raise TreewrightError(
            f"{text.source}, line {text.line_at(last)}: a quotation mark is never closed. Close or remove it."
        )

    def _pieces_unless_cut(self, plan: Plan, spans: Sequence[Span]) -> list[_Piece] | None:
        """``None`` if a span ends inside quotation marks."""
        is_cut = False

        def read(span: Span) -> _Piece | None:
            nonlocal is_cut
            try:
                return None if is_cut else self._read(plan, span)
            except pd.errors.ParserError:
                is_cut = True
                return None

        pieces = self._on_threads(read, spans)
        return None if is_cut else pieces

    def _read(self, plan: Plan, span: Span) -> _Piece:
        lines, separator = self._lines(plan, span), self._text.separator
        every = range(plan.width)
        # Unless it is told which columns to use, pandas refuses any row that is too long, but for the first.
        has_long_rows = span[0] < span[1] and len(next(self._text.records(span[0])).cells) > plan.width
        try:
            columns = _columns(lines, separator, plan, every if has_long_rows else None)
        except pd.errors.ParserError:
            columns, has_long_rows = _columns(lines, separator, plan, every), True
        characters = np.frombuffer(lines, np.uint8)[lines.index(b"\n") :]
        misread = {at for at in plan.plain if columns[at].data.dtype.kind not in "if"}
        whole = [at for at, marks in plan.plain.items() if plan.decimal not in marks and at not in misread]
        is_padded = whole and _has_leading_zeros(characters, separator)
        misread.update(at for at in whole if is_padded or not _are_small_and_whole(columns[at].data))
        last = columns[plan.width - 1]
        may_be_short = plan.width - 1 in misread or last.holds("").any()
        is_regular = not has_long_rows and not (may_be_short and _lacks_cells(characters, separator, columns))
        kept = {at: self._workspace.keep(raw) for at, raw in columns.items() if at not in misread}
        return _Piece(kept, misread, len(last.data), is_regular)

    def _read_again(self, plan: Plan, wanted: Collection[int], span: Span) -> dict[int, Callable[[], RawColumn]]:
        columns = _columns(self._lines(plan, span), self._text.separator, plan, wanted)
        return {at: self._workspace.keep(raw) for at, raw in columns.items()}

    def _lines(self, plan: Plan, span: Span) -> bytes:
        """Under a header of the columns' numbers."""
        start, stop = span
        header = self._text.separator.join(map(str, range(plan.width))).encode() + b"\n"
        return b"".join([header, memoryview(self._text.content)[start:stop], b"\n" * (start < stop == self._end)])


def _place(text: Text, spans: Sequence[Span], starts: Sequence[int], row: int) -> str:
    index = bisect_right(starts, row) - 1
    record = next(islice(text.records(spans[index][0]), row - starts[index], None))
    return f"line {text.line_at(record.start)}"


def _columns(lines: bytes, separator: str, plan: Plan, wanted: Collection[int] | None) -> dict[int, RawColumn]:
    positions = range(plan.width) if wanted is None else wanted
    frame = pd.read_csv(
        io.BytesIO(lines),
        sep=separator,
        usecols=None if wanted is None else [str(at) for at in wanted],
        index_col=False,
        dtype={str(at): "category" if at in plan.repetitive else "str" for at in positions if at not in plan.plain},
        decimal=plan.decimal,
        na_values={str(at): ["", *(marks - {plan.decimal})] for at, marks in plan.plain.items()},
        keep_default_na=False,
        # This slows pandas by a third. Words are trimmed later anyway, but a quotation mark must start its cell.
        skipinitialspace=plan.has_margins or b'"' in lines,
        skip_blank_lines=False,
        low_memory=False,
    )
    columns, converted = {}, []
    for at in positions:
        series = frame[str(at)]
        if at in plan.plain:
            columns[at] = RawColumn(series.to_numpy(), None, plan.plain[at])
        elif at not in plan.repetitive:
            columns[at] = RawColumn.of_words(*series.array.factorize())
        elif isinstance(series.array.categories.dtype, pd.StringDtype):
            codes, in_order_met = pd.factorize(series.array.codes)
            columns[at] = RawColumn.of_words(codes, series.array.categories.to_numpy()[in_order_met])
        else:
            # Categories are the quickest to read, but if all look like numbers, pandas makes 01 and 1 into one.
            converted.append(at)
    if converted:
        columns |= _columns(lines, separator, plan._replace(plain={}, repetitive=()), converted)
    return columns


def _lacks_cells(characters: Array, separator: str, columns: Mapping[int, RawColumn]) -> bool:
    """Whether some rows are too short, given that none is too long. If in doubt, true."""
    n_between = int(np.count_nonzero(characters == ord(separator)))
    for raw in columns.values():
        if raw.words and separator in "".join(raw.words):
            n_between -= int(np.dot([word.count(separator) for word in raw.words], raw.counts))
        elif raw.words is None and raw.data.dtype.kind not in "if":
            n_between -= sum(cell.count(separator) for cell in raw.data.tolist() if isinstance(cell, str))
    return n_between != len(columns[0].data) * (len(columns) - 1)


def _are_small_and_whole(numbers: Array) -> bool:
    """A fraction's mark may be in doubt, and long numbers may be identifiers that 64-bit floats would merge."""
    if numbers.dtype.kind == "f" and ((np.trunc(numbers) != numbers) & ~np.isnan(numbers)).any():
        return False
    return bool(np.fmin.reduce(numbers, initial=0) > -(2**53) and np.fmax.reduce(numbers, initial=0) < 2**53)


def _has_leading_zeros(characters: Array, separator: str) -> bool:
    """Whether a cell is a code such as 01, which pandas takes for 1. A line end starts and ends the text."""

    def is_edge(some: Array) -> Array:
        return (some <= ord('"')) | (some == ord(separator))

    def is_digit(some: Array) -> Array:
        return some - np.uint8(ord("0")) <= 9

    for start in range(0, len(characters), BYTES_IN_SCAN):
        some = characters[start : start + BYTES_IN_SCAN + 2]
        is_likely = some[1:-1] == ord("0")
        is_likely &= is_digit(some[2:])
        is_likely &= some[:-2] <= ord(",") if separator <= "," else is_edge(some[:-2])
        found = np.flatnonzero(is_likely) + start
        found = found[is_edge(characters[found])] + 3
        for _ in range(MOST_DIGITS):
            if not len(found):
                break
            if is_edge(characters[found]).any():
                return True
            found = found[is_digit(characters[found])] + 1
    return False
