"""Splitting separated text into cells with pandas, a piece on each thread."""

import io
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from treewright.data.readers.grid import ChunkedColumn, RawColumn
from treewright.data.readers.lines import Text, spans_of_lines
from treewright.data.readers.workspace import Workspace
from treewright.errors import TreewrightError
from treewright.kernels import Array

BYTES_IN_PIECE = 1 << 22
LEAST_ROWS_IN_PIECE = 2000

Span = tuple[int, int]


class _Piece(NamedTuple):
    """What pandas made of some lines. ``misread`` are the columns that turned out not to be plain numbers."""

    columns: dict[int, Callable[[], RawColumn]]
    n_rows: int
    n_separators: int
    n_quoted_separators: int
    misread: set[int]


class Parsed:
    """A text's columns. pandas itself converts those that are ``plain`` numbers, given with their marks.

    ``irregular`` are the pieces in which some row has more or fewer separators than it should.
    """

    def __init__(
        self, text: Text, width: int, decimal: str, plain: Mapping[int, frozenset[str]], workspace: Workspace
    ) -> None:
        self._text, self._width, self._decimal, self._workspace = text, width, decimal, workspace
        self._end = len(text.content)
        while self._end > text.start and text.content[self._end - 1] in b"\r\n":
            self._end -= 1
        self.spans, pieces = self._first_reading(plain)
        n_surplus = [p.n_separators - p.n_quoted_separators - p.n_rows * (width - 1) for p in pieces]
        if again := set().union(*(piece.misread for piece in pieces)):
            for index, second in enumerate(self._read_all(self.spans, again, {}) or ()):
                pieces[index].columns.update(second.columns)
                n_surplus[index] -= second.n_quoted_separators
        self.irregular = [index for index, surplus in enumerate(n_surplus) if surplus]
        self.starts = [0, *accumulate(piece.n_rows for piece in pieces)]
        self.columns = [self._column([piece.columns.pop(at) for piece in pieces]) for at in range(width)]

    def _column(self, fetchers: Sequence[Callable[[], RawColumn]]) -> ChunkedColumn:
        if self._workspace.chunk_bytes:
            return ChunkedColumn(fetchers, self.starts)
        return ChunkedColumn.whole(RawColumn.of_parts([fetch() for fetch in fetchers]))

    @property
    def place(self) -> Callable[[int], str]:
        return partial(_place, self._text, self.spans, self.starts)

    def _first_reading(self, plain: Mapping[int, frozenset[str]]) -> tuple[list[Span], list[_Piece]]:
        text, as_text = self._text, [at for at in range(self._width) if at not in plain]
        size = self._workspace.chunk_bytes or max(BYTES_IN_PIECE, 4 * self._width * LEAST_ROWS_IN_PIECE)
        spans = list(spans_of_lines(text.content, text.start, self._end, size)) or [(text.start, text.start)]
        if pieces := self._read_all(spans, as_text, plain):
            return spans, pieces
        # A piece ended inside quotation marks, so find where the rows really end.
        starts, line = [text.start], 1
        for line, _, stop in text.records():  # noqa: B007 - The last line is wanted below.
            if starts[-1] + size < stop < self._end:
                starts.append(stop)
        spans = list(zip(starts, [*starts[1:], self._end], strict=True))
        if pieces := self._read_all(spans, as_text, plain):
            return spans, pieces
        raise TreewrightError(f"{text.source}, line {line}: a quotation mark is never closed. Close or remove it.")

    def _read_all(
        self, spans: Sequence[Span], as_text: Collection[int], plain: Mapping[int, frozenset[str]]
    ) -> list[_Piece] | None:
        has_failed = False

        def read(span: Span) -> _Piece | None:
            nonlocal has_failed
            try:
                return None if has_failed else self._read(span, as_text, plain)
            except pd.errors.ParserError:
                has_failed = True
                return None

        with self._workspace.runner(len(self._text.content)) as runner:
            pieces = runner.map(read, spans, "Reading")
        return None if has_failed else [piece for piece in pieces if piece]

    def _read(self, span: Span, as_text: Collection[int], plain: Mapping[int, frozenset[str]]) -> _Piece:
        separator, decimal, (start, stop) = self._text.separator, self._decimal, span
        header = separator.join(map(str, range(self._width))).encode() + b"\n"
        lines = b"".join([header, memoryview(self._text.content)[start:stop], b"\n" * (start < stop == self._end)])
        frame = pd.read_csv(
            io.BytesIO(lines),
            sep=separator,
            usecols=[str(at) for at in (*as_text, *plain)],
            index_col=False,
            # Not "category", for which pandas makes 01 and 1 into one number.
            dtype={str(at): "str" for at in as_text},
            decimal=decimal,
            na_values={str(at): ["", *(marks - {decimal})] for at, marks in plain.items()},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
        characters = np.frombuffer(lines, np.uint8)[len(header) - 1 :]
        columns = {at: RawColumn(frame[str(at)].to_numpy(), None, marks) for at, marks in plain.items()}
        misread = {at for at in plain if columns[at].data.dtype.kind not in "if"}
        whole = [at for at, marks in plain.items() if decimal not in marks and at not in misread]
        is_padded = whole and _has_leading_zeros(characters, separator)
        misread.update(at for at in whole if is_padded or _has_fractions(columns[at].data))
        n_quoted = 0
        for at in as_text:
            columns[at] = raw = RawColumn.of_words(*frame[str(at)].array.factorize())
            if raw.words and separator in "".join(raw.words):
                n_quoted += int(np.dot([word.count(separator) for word in raw.words], raw.counts))
        kept = {at: self._workspace.keep(raw) for at, raw in columns.items() if at not in misread}
        return _Piece(kept, len(frame), int(np.count_nonzero(characters == ord(separator))), n_quoted, misread)


def _place(text: Text, spans: Sequence[Span], starts: Sequence[int], row: int) -> str:
    index = bisect_right(starts, row) - 1
    return f"line {next(islice(text.records(spans[index][0]), row - starts[index], None)).line}"


def _has_fractions(numbers: Array) -> bool:
    return numbers.dtype.kind == "f" and bool(
        (np.trunc(numbers) - np.nan_to_num(numbers)).any(where=np.isfinite(numbers))
    )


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
