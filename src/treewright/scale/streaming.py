"""The rows that a fitted model is to answer, in pieces that fit in memory."""

import math
import os
import re
import tempfile
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from treewright.data.file_frames import ColumnArrays, FileFrame
from treewright.data.frames import is_dask_frame
from treewright.data.readers.options import Options
from treewright.data.reading import File, read_file
from treewright.data.schema import Schema
from treewright.errors import TreewrightError
from treewright.files import PathLike
from treewright.runtime import Runner
from treewright.scale.resources import CELLS_FOR_EACH_CLASS, NO_LIMIT, Resources, scratch_parent

USUAL_LIMIT = 1 << 29
# A file is read whole, which needs no scratch files, if its cells take no more than this share of the limit.
MOST_WHOLE_SHARE = 1 / 8
_ROW = re.compile(r"(?<=row )[\d,]+(?= \(counting from 1\))")


def is_path(data: Any) -> bool:
    """Whether the rows are given as the name of a file or folder."""
    return isinstance(data, str | os.PathLike)


def is_source(data: Any) -> bool:
    """Whether the rows have yet to be read: a path, or a Dask frame."""
    return is_path(data) or is_dask_frame(data)


def read_whole(path: PathLike, options: Options, schema: Schema | None, only: Collection[int] | None = None) -> File:
    """A file or a folder of columns as one frame. ``only`` is as for ``pieces``."""
    first, *others = pieces(path, options, Resources(NO_LIMIT), schema, only)
    if not others:
        return first
    import pandas as pd

    whole = pd.concat([file.frame.to_pandas() for file in (first, *others)], ignore_index=True)
    return first._replace(frame=FileFrame(ColumnArrays.of_pandas(whole), first.frame.facts))


def pieces(
    source: Any,
    options: Options,
    resources: Resources,
    schema: Schema | None,
    only: Collection[int] | None = None,
    keys: Sequence[str] = (),
) -> Generator[File, None, None]:
    """Read a source in one or more pieces that each fit in memory.

    Columns are read by a model's kinds: those of all its columns and its target, or ``only`` some.

    A Dask frame keeps its own kinds, as any other frame does.
    """
    from treewright.scale.chunks import chunks

    limit = resources.limit or USUAL_LIMIT
    if schema is not None:
        limit = limit * len(schema.columns) // (len(schema.columns) + CELLS_FOR_EACH_CLASS * schema.target.n_classes)
    if not is_path(source):
        schema = None
    most_bytes = math.inf if resources.stays_in_memory or _has_no_scratch(resources) else limit * MOST_WHOLE_SHARE
    if _is_read_whole(source, most_bytes):
        yield read_file(source, options, schema, only=only, keys=keys)
        return
    folder = scratch_parent(resources.scratch)
    with Runner(0) as runner:
        yield from chunks(source, options, limit, runner, schema, only=only, keys=keys, scratch_folder=folder)


def _has_no_scratch(resources: Resources) -> bool:
    """Whether there is no folder for scratch files, as in a container whose files are all read-only."""
    try:
        return not (resources.scratch or tempfile.gettempdir())
    except FileNotFoundError:
        return True


def _is_read_whole(source: Any, most_bytes: float) -> bool:
    from treewright.scale.sizes import size_in_memory
    from treewright.scale.stored import is_stored

    if not is_path(source) or is_stored(source):
        return False
    return most_bytes == math.inf or ((size := size_in_memory(source)) is not None and size <= most_bytes)


@contextmanager
def counting_from(n_before: int) -> Iterator[None]:
    """While a piece is worked on, an error counts its row from the start of the whole table."""
    try:
        yield
    except TreewrightError as error:
        error.args = (_ROW.sub(lambda row: f"{n_before + int(row[0].replace(',', '')):,}", str(error)),)
        raise
