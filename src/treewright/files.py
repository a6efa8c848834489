"""Reading and writing whole files, with errors in the user's terms."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from treewright.errors import TreewrightError

PathLike = str | os.PathLike[str]


class MissingFileError(TreewrightError, FileNotFoundError):
    """An input file is not there."""


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        raise MissingFileError(f"Cannot open {path}: there is no such file. Check the name and the folder.") from None
    except OSError as error:
        raise TreewrightError(f"Cannot open {path}: {error.strerror}. Give a file that you can read.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file whose contents take the place of ``path`` only once they are complete."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe has no contents to protect, and must not be renamed over.
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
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
            f"Cannot write {path}: {error.strerror}. Give a file in a folder that exists, has room and is writable."
        ) from None


def refuse_overwriting(output: PathLike | None, *inputs: PathLike | None) -> None:
    if output is None or not Path(output).is_file():
        return
    for path in inputs:
        if path is not None and Path(path).exists() and Path(output).samefile(path):
            raise TreewrightError(f"The output {output} is also an input, and would be lost. Choose another name.")
