"""Removing the scratch folders of processes that were killed.

A job locks a file in its folder, and the system releases the lock however the process ends. Unlike a process's number,
that cannot be mistaken for another's, after a restart or in another container.
"""

import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

LOCK_FILE = "in-use.lock"


@contextmanager
def marked_in_use(folder: Path) -> Iterator[None]:
    """Mark a new scratch folder as ours, and as in use for the ``with``. One that cannot be locked stays unmarked."""
    with ExitStack() as stack:
        with suppress(OSError):
            (folder / LOCK_FILE).touch(0o600)
            file = stack.enter_context((folder / LOCK_FILE).open("rb+", buffering=0))
            # The mark is written second, so that a live folder is never seen marked and unlocked.
            _lock(file)
            file.write(_mark())
        yield


def remove_leftovers(parent: Path) -> None:
    """Remove the scratch folders that this user made on this machine, and that no process uses any more."""
    with suppress(OSError):
        for folder in list(parent.glob("treewright-*")):
            with suppress(OSError):
                if _is_left_over(folder):
                    shutil.rmtree(folder, ignore_errors=True)


def _is_left_over(folder: Path) -> bool:
    """Whether a folder is ours and unused. One that has no lock file, or is in use, raises an ``OSError``."""
    if folder.is_symlink() or (hasattr(os, "getuid") and folder.stat().st_uid != os.getuid()):
        return False
    with (folder / LOCK_FILE).open("rb+", buffering=0) as file:
        if file.read(len(_mark()) + 1) != _mark():
            return False
        _lock(file)
    return True


def _mark() -> bytes:
    """The lock file's text. It names the machine, since a shared folder may not show its locks to another."""
    return f"Scratch files of treewright on {socket.gethostname()}\n".encode()


def _lock(file: BinaryIO) -> None:
    """Lock a file until it is closed, or raise an ``OSError`` at once."""
    if sys.platform == "win32":
        import msvcrt

        file.seek(0)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
