"""The lines and the records of a text in UTF-8, which may be too large to copy."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from treewright.data.readers.workspace import Content
from treewright.errors import TreewrightError

MOST_LINE_BYTES = 32 << 20
_BYTES_AT_ONCE = 1 << 14
_LINE_END = re.compile(rb"\r\n?|\n")

csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_BYTES))


class Record(NamedTuple):
    """A row, and where its bytes start and stop."""

    cells: list[str]
    start: int
    stop: int


@dataclass(frozen=True)
class Text:
    """Separated text, whose rows of data start at ``start``."""

    content: Content
    source: str
    separator: str
    start: int = 0

    def records(self, start: int | None = None) -> Iterator[Record]:
        """Each row from there on. This is slower than pandas, but sees how many cells a row has."""
        start = stop = self.start if start is None else start

        def lines() -> Iterator[str]:
            nonlocal stop
            for block in whole_lines(self.content, stop):
                for text in block.splitlines(keepends=True):
                    stop += len(text)
                    yield text.decode()

        try:
            for cells in csv.reader(lines(), delimiter=self.separator, skipinitialspace=True):
                yield Record(cells, start, stop)
                start = stop
        except csv.Error as error:
            raise TreewrightError(
                f"{self.source}, line {self.line_at(start)}: {error}. Check the quotation marks."
            ) from None

    def line_at(self, position: int) -> int:
        return sum(map(count_line_ends, whole_lines(self.content, 0, position))) + 1


def spans_of_lines(content: Content, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """Stretches of whole lines, each just over ``size`` bytes long."""
    while start < end:
        found = _LINE_END.search(content, min(start + size, end), end)
        stop = found.end() if found else end
        yield start, stop
        start = stop


def whole_lines(
    content: Content, start: int = 0, end: int | None = None, size: int = _BYTES_AT_ONCE
) -> Iterator[bytes]:
    spans = spans_of_lines(content, start, len(content) if end is None else end, size)
    return (content[first:stop] for first, stop in spans)


def count_line_ends(block: bytes) -> int:
    return block.count(b"\n") + (block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0)


def check_line_lengths(content: Content, source: str) -> None:
    start = 0
    while len(content) - start > MOST_LINE_BYTES:
        stop = start + MOST_LINE_BYTES + 1
        start = content.rfind(b"\n", start, stop) + 1 or content.rfind(b"\r", start, stop) + 1
        if not start:
            raise TreewrightError(
                f"{source} has a line of over {MOST_LINE_BYTES >> 20} MB, which is the limit. Give each row a line."
            )
