"""Telling, without reading it, how much memory a source's table would take."""

import gzip
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from treewright.data.frames import is_dask_frame
from treewright.data.readers.lines import count_line_ends
from treewright.data.readers.options import Job
from treewright.data.readers.separators import SEPARATORS
from treewright.data.readers.sources import DAMAGED_ARCHIVE, GZIP, ZIP
from treewright.data.readers.tables import PARQUET
from treewright.data.readers.workspace import BYTES_IN_CELL, Workspace
from treewright.data.reading import path_to_read
from treewright.files import STANDARD_INPUT
from treewright.scale.stored import is_stored, manifest_in

BYTES_TO_SAMPLE = 1 << 18


def size_in_memory(source: Any) -> int | None:
    """Roughly the bytes of a source's cells at eight each, or of its text if that is more.

    ``None`` if that cannot be told cheaply, as for standard input, a Dask frame or a file that cannot be read.
    """
    if is_dask_frame(source):
        return None
    path = path_to_read(source)
    with suppress(*DAMAGED_ARCHIVE):
        if is_stored(path):
            manifest = manifest_in(path)
            return BYTES_IN_CELL * manifest.n_rows * len(manifest.columns)
        if str(path) != STANDARD_INPUT and (path.is_file() or path.is_dir()):
            return _size_of_file(path)
    return None


def _size_of_file(path: Path) -> int:
    content = None if path.is_dir() else Workspace().content(path)
    if content is None or content[:4] == PARQUET:
        from treewright.data.readers.parquet import Parquet

        return Parquet(path, content, Job(str(path))).n_bytes
    size, sample = len(content), content[:BYTES_TO_SAMPLE]
    if sample[:2] == GZIP:
        with path.open("rb") as packed, gzip.open(packed) as stream:
            sample = stream.read(16 * BYTES_TO_SAMPLE)
            size = size * len(sample) // packed.tell()
    elif sample[:4] == ZIP:
        with zipfile.ZipFile(path) as archive:
            member = max(archive.infolist(), key=lambda member: member.file_size)
            is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            size, sample = member.file_size, archive.open(member).read(BYTES_TO_SAMPLE) if is_bounded else b""
    n_separators = max(sample.count(sign.encode()) for sign in SEPARATORS) or sample.count(b" ")
    return max(size, size * BYTES_IN_CELL * (n_separators + count_line_ends(sample)) // max(len(sample), 1))
