"""The lines of a text in UTF-8, which may be too large to copy."""

import re
from collections.abc import Iterator

from treewright.data.readers.workspace import Content
from treewright.errors import TreewrightError

MOST_LINE_BYTES = 32 << 20
_BYTES_AT_ONCE = 1 << 14
_LINE_END = re.compile(rb"\r\n?|\n")


def spans_of_lines(content: Content, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """Cut a text into stretches of whole lines, each just over ``size`` bytes long."""
    while start < end:
        found = _LINE_END.search(content, min(start + size, end), end)
        stop = found.end() if found else end
        yield start, stop
        start = stop


def whole_lines(content: Content, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """Copy a text a few lines at a time."""
    spans = spans_of_lines(content, start, len(content) if end is None else end, _BYTES_AT_ONCE)
    return (content[first:stop] for first, stop in spans)


def count_line_ends(block: bytes) -> int:
    """Count the line ends of any system."""
    return block.count(b"\n") + (block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0)


def check_line_lengths(content: Content, source: str) -> None:
    """Refuse a text with a line beyond the limit."""
    start = 0
    while len(content) - start > MOST_LINE_BYTES:
        stop = start + MOST_LINE_BYTES + 1
        start = content.rfind(b"\n", start, stop) + 1 or content.rfind(b"\r", start, stop) + 1
        if not start:
            raise TreewrightError(
                f"{source} has a line of over {MOST_LINE_BYTES >> 20} MB, which is the limit. Give each row a line."
            )
