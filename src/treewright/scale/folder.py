"""Storing a table in a folder of memory-mapped columns."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from treewright.data.frames import is_dask_frame
from treewright.data.readers.options import Options
from treewright.data.reading import File, path_to_read
from treewright.errors import TreewrightError
from treewright.files import PathLike, path_of
from treewright.runtime import Runner
from treewright.scale.chunks import chunks
from treewright.scale.column_files import ColumnWriter
from treewright.scale.scratch import write_failure
from treewright.scale.stored import (
    MANIFEST,
    SUBFOLDER,
    Manifest,
    StoredFrame,
    column_path,
    is_stored,
    manifest_in,
    open_folder,
    signatures,
)


def store(source: Any, folder: PathLike, options: Options, limit: int, runner: Runner) -> StoredFrame:
    """Read a file, a folder of Parquet or a Dask frame into ``folder``, using about ``limit`` bytes of memory.

    A source that is stored already is only opened, unless the options change its columns. A folder that holds this
    very reading already is used as it is. Any other must be new, empty or a stored table.
    """
    if is_stored(source) and not (options.kinds or options.missing):
        return open_folder(source, runner)
    folder = path_of(folder).absolute()
    path = None if is_dask_frame(source) else path_to_read(source)
    files, reading = signatures(path), _reading(options)
    if files and is_stored(folder):
        with suppress(TreewrightError):
            kept = manifest_in(folder)
            if (kept.files, kept.reading) == (files, reading):
                return open_folder(folder, runner)
    is_new = _claim(folder, path)
    subfolder = folder / f"columns-{uuid.uuid4().hex}"
    try:
        subfolder.mkdir(0o700)
        with closing(chunks(source, options, limit, runner, scratch_folder=subfolder)) as parts:
            described = _write_columns(parts, subfolder)
        if signatures(path) != files:
            raise TreewrightError(f"{path} was changed while it was being read. Try again once it is complete.")
        origin = str(path.absolute()) if path and files else None
        manifest = Manifest(path=origin, files=files, reading=reading, subfolder=subfolder.name, **described)
        (subfolder / MANIFEST).touch(0o600)
        (subfolder / MANIFEST).write_bytes(manifest.encoded())
        (subfolder / MANIFEST).replace(folder / MANIFEST)
    except BaseException as error:
        shutil.rmtree(subfolder, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        if isinstance(error, OSError) and str(error.filename or folder).startswith(str(folder)) and error.errno:
            raise write_failure(folder, error) from None
        raise
    for entry in folder.iterdir():
        if entry != subfolder and SUBFOLDER.fullmatch(entry.name):
            shutil.rmtree(entry, ignore_errors=True)
    return StoredFrame(folder, manifest)


def _reading(options: Options) -> dict[str, Any]:
    said = vars(options) | {"missing": sorted(options.missing), "kinds": sorted(map(str, options.kinds.items()))}
    del said["as_flags"], said["target"]
    return {"version": version("treewright")} | {name: repr(value) for name, value in said.items()}


def _claim(folder: Path, source: Path | None) -> bool:
    """Make the folder, or be sure that it is ours to fill. True if it is new."""
    if source is not None and folder.resolve().is_relative_to(source.resolve()):
        raise TreewrightError(f"Cannot store {source} in {folder}, which is part of it. Choose another folder.")
    try:
        if not folder.exists():
            folder.mkdir(0o700)
            return True
        if is_stored(folder) or (folder.is_dir() and not any(folder.iterdir())):
            return False
    except OSError as error:
        raise TreewrightError(
            f"Cannot make the folder {folder} ({error.strerror}). Choose one inside a folder that you can write to."
        ) from None
    raise TreewrightError(f"{folder} is there already, and is not a stored table. Choose a new or empty folder.")


def _write_columns(parts: Iterator[File], subfolder: Path) -> dict[str, Any]:
    """Write each column's files, and return the manifest's fields that come from the reading."""
    writers: list[ColumnWriter] = []
    n_rows = 0
    for file in parts:
        frame = file.frame
        for position in range(len(frame.names)):
            values = frame.values(position)
            if position == len(writers):
                writers.append(ColumnWriter(column_path(subfolder, position), file.source, values))
            writers[position].add(values)
        n_rows += frame.n_rows
    said: dict[str, Any] = {"source": file.source, "form": file.form, "notes": file.notes, "habits": list(frame.habits)}
    said |= {"named": frame.named, "weights_name": frame.weights_name, "costs": dict(frame.costs)}
    said |= {"units": dict(frame.units), "declared": sorted(frame.declared)}
    return said | {"n_rows": n_rows, "columns": [writer.finish() for writer in writers]}
