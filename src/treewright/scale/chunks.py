"""Reading a source a chunk at a time, by the same rules as when it is read whole."""

from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from treewright.data.file_frames import ColumnArrays
from treewright.data.frames import Frame, is_dask_frame
from treewright.data.readers.declared import from_declared, from_pandas
from treewright.data.readers.options import Job, Options
from treewright.data.readers.tables import read_table
from treewright.data.readers.workspace import BYTES_IN_CELL, Workspace
from treewright.data.reading import File, as_files, path_to_read, reading_job, source_name
from treewright.data.schema import Schema
from treewright.runtime import Runner
from treewright.scale.scratch import DiskWorkspace
from treewright.scale.stored import StoredFrame, is_stored, open_folder


def chunks(
    source: Any,
    options: Options,
    limit: int,
    runner: Runner,
    schema: Schema | None = None,
    *,
    only: Collection[int] | None = None,
    keys: Sequence[str] = (),
    scratch_folder: Path | None = None,
) -> Generator[File, None, None]:
    """Read a source in one or more chunks, using about ``limit`` bytes of memory. A chunk may have no rows.

    The source is a path, a stored table or its folder, or a Dask frame. The notices come once, before the first chunk.
    Text is parsed whole before then too, into scratch files in ``scratch_folder`` or else in the budget's.
    """
    source = open_folder(source, runner) if is_stored(source) else source
    folder = scratch_folder or (runner.budget.folder if runner.budget else None)
    with DiskWorkspace(folder, limit, runner) as scratch:
        job = replace(reading_job("", options, schema, only, keys), workspace=scratch)
        if isinstance(source, StoredFrame):
            job.source, job.form, job.facts = str(source.folder), [source.form], dict(source.facts)
            readings = from_declared(partial(_stored_chunks, source, scratch), job)
        elif is_dask_frame(source):
            job.source, job.form = "the Dask frame", ["Dask"]
            readings = from_declared(partial(_dask_chunks, source, job), job)
        else:
            path = path_to_read(source)
            job.source = source_name(path)
            readings = read_table(path, job)
        yield from as_files(readings, job)


def _stored_chunks(stored: Frame, workspace: Workspace) -> Iterator[ColumnArrays]:
    columns = {name if stored.named else at: stored.values(at) for at, name in enumerate(stored.names)}
    for rows in _slices(stored.n_rows, len(columns), workspace):
        yield ColumnArrays({name: values.take(rows) for name, values in columns.items()}, rows.stop - rows.start)
        workspace.report("Reading", rows.stop / max(stored.n_rows, 1))


def _dask_chunks(source: Any, job: Job) -> Iterator[ColumnArrays]:
    for index in range(source.npartitions):
        job.workspace.report("Reading", index / source.npartitions)
        frame = source.partitions[index].compute()
        yield from (from_pandas(frame.iloc[rows], job) for rows in _slices(len(frame), frame.shape[1], job.workspace))


def _slices(n_rows: int, n_columns: int, workspace: Workspace) -> Iterator[slice]:
    step = workspace.rows_in_chunk(BYTES_IN_CELL * n_columns)
    return (slice(start, min(start + step, n_rows)) for start in range(0, max(n_rows, 1), step))
