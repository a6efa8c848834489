"""Where a reader keeps what it has read so far."""

import io
import mmap
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from treewright.files import STANDARD_INPUT, opened
from treewright.runtime import Runner

Content = bytes | mmap.mmap
Item = TypeVar("Item")

BYTES_IN_BLOCK = 1 << 20
BYTES_IN_CELL = 8
# A chunk of text swells many times over when it is parsed, but cells are ready for use.
CELL_BYTES_PER_TEXT_BYTE = 4
CELL_BYTES_AT_ONCE = 1 << 27


class _Mapped(mmap.mmap):
    def seekable(self) -> Any:
        """zipfile asks, and a map can answer only from Python 3.13."""
        return True


class Workspace:
    """Memory, where a table is read whole. With a workspace on disk, the same readers give it in chunks.

    ``chunk_bytes`` is then how much of a file to work on at once.
    """

    chunk_bytes: int | None = None

    def rows_in_chunk(self, row_bytes: int) -> int:
        """How many rows to take at once of a table that needs no parsing."""
        size = CELL_BYTES_PER_TEXT_BYTE * self.chunk_bytes if self.chunk_bytes else CELL_BYTES_AT_ONCE
        return max(size // max(row_bytes, 1), 1)

    def content(self, path: Path) -> Content:
        """A file's bytes, or those of standard input. A large file is mapped, which spares a copy."""
        if str(path) == STANDARD_INPUT:
            return self.joined(blocks_from(sys.stdin.buffer))
        with opened(path) as stream:
            is_large = os.fstat(stream.fileno()).st_size > BYTES_IN_BLOCK
            return mapped(stream) if is_large else self.joined(blocks_from(stream))

    def joined(self, blocks: Iterable[bytes]) -> Content:
        """Join blocks of bytes into one content."""
        whole = io.BytesIO()
        whole.writelines(blocks)
        return whole.getvalue()

    def keep(self, item: Item) -> Callable[[], Item]:
        """Put something aside. The result fetches it."""
        return lambda: item

    def runner(self, size: int) -> Runner:
        """A runner for work on so many cells."""
        return Runner(size)

    def report(self, stage: str, share_done: float) -> None:
        """Show the progress of work on chunks."""


def mapped(file: IO[bytes]) -> Content:
    """Map a file into memory, for reading."""
    return _Mapped(file.fileno(), 0, access=mmap.ACCESS_READ) if os.fstat(file.fileno()).st_size else b""


def stream_of(content: Content) -> Any:
    """A stream that reads a content from its start."""
    if isinstance(content, bytes):
        return io.BytesIO(content)
    content.seek(0)
    return content


def blocks_from(stream: IO[bytes]) -> Iterator[bytes]:
    """Read a stream a block at a time."""
    return iter(partial(stream.read, BYTES_IN_BLOCK), b"")
