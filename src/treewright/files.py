"""Reading and writing whole files, with errors in the user's terms."""

import errno
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from treewright.errors import TreewrightError

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)")


class MissingFileError(TreewrightError, FileNotFoundError):
    """An input file is not there."""


def path_of(name: object) -> Path:
    """Check a file's name and make it a path.

    A leading ``~`` is the home folder, which neither Python nor PowerShell sees to.
    """
    if not isinstance(name, str | os.PathLike) or "\0" in str(name):
        raise TreewrightError(f"{name!r:.80} is not the name of a file. Give one, as text or as a Path.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path raises an error for a name such as Excel's ~$book.xlsx.


def suffix_of(name: object) -> str:
    """A file's suffix in lower case; empty for anything but the name of a file."""
    return Path(name).suffix.lower() if isinstance(name, str | os.PathLike) else ""


def read_bytes(path: PathLike, most: int | None = None) -> bytes:
    """A file's contents. One of more than ``most`` bytes is refused unread."""
    with opened(path) as stream:
        if most is not None and os.fstat(stream.fileno()).st_size > most:
            raise TreewrightError(f"{path} is larger than {most >> 20:,} MB, which is the limit. Check the name.")
        return stream.read()


@contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file to read its bytes."""
    try:
        with path_of(path).open("rb") as stream:
            yield stream
    except FileNotFoundError:
        raise MissingFileError(f"Cannot open {path}: there is no such file. Check the name and the folder.") from None
    except OSError as error:
        raise TreewrightError(f"Cannot open {path}: {error.strerror}. Give a file that you can read.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file whose contents take the place of ``path`` only once they are complete."""
    target = path_of(path)
    try:
        if (target.exists() and not target.is_file()) or _DESCRIPTOR.fullmatch(str(target)):
            # A device or a pipe has no contents to protect, and must not be renamed over.
            with target.open("ab") as stream:
                yield stream
            return
        target = Path(os.path.realpath(target))
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TreewrightError(
            f"Cannot write {path}: {error.strerror}. Give a file that no other program has open, in a folder "
            "that exists, has room and is writable."
        ) from None


def refuse_overwriting(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Refuse an output that is also an input, under any name."""
    if output is None or not os.path.isfile(path_of(output)):  # noqa: PTH113 - Path raises an error for a long name.
        return
    for path in filter(None, inputs):
        with suppress(OSError):
            status = os.fstat(sys.stdin.fileno()) if str(path) == STANDARD_INPUT else path_of(path).stat()
            if os.path.samestat(status, path_of(output).stat()):
                raise TreewrightError(f"The output {output} is also an input, and would be lost. Choose another name.")
