"""A reader's workspace on disk."""

import copy
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO, Any, Self

from treewright.data.readers.workspace import Content, Item, Workspace, mapped
from treewright.errors import TreewrightError
from treewright.runtime import Runner

# Parsing a chunk of short cells takes this many times its size.
SWELLING = 32
MOST_CHUNK_BYTES = 1 << 22


class DiskWorkspace(Workspace):
    """Keeps what a reader has read in scratch files.

    Its files, in ``folder`` or the system's own, have no names, so they go even if the process is killed.
    """

    def __init__(self, folder: Path | None, limit: int, runner: Runner) -> None:
        # Reading wants threads, but is no reason for the rest of a small job to compile its kernels.
        runner = copy.copy(runner)
        runner.expect(limit)
        self.chunk_bytes = min(max(limit // (SWELLING * runner.threads), 1), MOST_CHUNK_BYTES)
        self._folder, self._runner, self._lock = folder, runner, threading.Lock()
        self._shelf: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._shelf:
            self._shelf.close()

    def joined(self, blocks: Iterable[bytes]) -> Content:
        """Write the blocks to one file, and map it."""
        with self._new_file() as file:
            for block in blocks:
                self._append(file, block)
            return mapped(file)

    def keep(self, item: Item) -> Callable[[], Item]:
        """Put an item on disk, and return a function that fetches it."""
        pickled = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
        with self._lock:
            self._shelf = self._shelf or self._new_file()
            return partial(self._fetch, self._shelf, self._append(self._shelf, pickled), len(pickled))

    def runner(self, size: int) -> Runner:
        """The job's own runner, whatever the size."""
        return self._runner

    def report(self, stage: str, share_done: float) -> None:
        """Show progress through the job's runner."""
        self._runner.report(stage, share_done)

    def _fetch(self, shelf: IO[bytes], start: int, size: int) -> Any:
        with self._lock:
            shelf.seek(start)
            return pickle.loads(shelf.read(size))

    def _new_file(self) -> IO[bytes]:
        try:
            return tempfile.TemporaryFile(buffering=0, dir=self._folder)
        except OSError as error:
            raise write_failure(self._folder, error) from None

    def _append(self, file: IO[bytes], block: bytes) -> int:
        try:
            start, rest = file.seek(0, os.SEEK_END), memoryview(block)
            while rest:
                rest = rest[file.write(rest) :]
        except OSError as error:
            raise write_failure(self._folder, error) from None
        return start


def write_failure(folder: Path | None, error: OSError) -> TreewrightError:
    """The error for a folder that is full or cannot be written to."""
    return TreewrightError(
        f"Cannot write in {folder or tempfile.gettempdir()} ({error.strerror}). Free some space there, or choose "
        "another folder."
    )
