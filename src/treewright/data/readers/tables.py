"""From a file of any format to a table: whole, or in chunks if the job's workspace is on disk."""

import re
from collections.abc import Iterator
from dataclasses import replace
from os.path import isdir, isfile
from pathlib import Path

from treewright.data.file_frames import Chunks, ColumnArrays
from treewright.data.readers.declared import from_declared, from_pandas
from treewright.data.readers.options import Job
from treewright.data.readers.sources import ZIP, as_utf8, files_in, unpacked
from treewright.data.readers.statistical import FORMATS, statistical_frame
from treewright.data.readers.workspace import Content
from treewright.errors import TreewrightError
from treewright.files import read_bytes

PARQUET = b"PAR1"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_ARFF = re.compile(rb"(?i)(?:\s++|%[^\r\n]*+)*+@relation\s")
_CASES = (".data", ".test", ".cases")


def data_file(path: Path) -> Path:
    """The file to read for a path. A ``.names`` file, or its stem, stands for the ``.data`` file beside it."""
    if path.suffix.lower() == ".names":
        return _sibling(path, ".data")
    return Path(f"{path}.data") if not isfile(path) and isfile(f"{path}.names") else path  # noqa: PTH113


def input_files(path: Path) -> list[Path]:
    """Every file that reading this path may open."""
    path = data_file(path)
    if isdir(path):  # noqa: PTH112
        return files_in(path)
    return [path, _sibling(path, ".names"), _sibling(path, ".costs"), *_catalogs(path)] if path.suffix else [path]


def read_table(path: Path, job: Job) -> Iterator[ColumnArrays]:
    """Read a file or a folder by the format that its first bytes or its suffix show."""
    if isdir(path):  # noqa: PTH112
        return from_declared(_parquet_chunks(path, None, job), job)
    content, suffix = unpacked(path, job)
    if content[:4] == PARQUET or suffix in (".parquet", ".pq"):
        return from_declared(_parquet_chunks(path, content, job), job)
    if suffix in FORMATS:
        catalog = next((file for file in _catalogs(path) if file.is_file()), None)
        return from_declared([from_pandas(statistical_frame(content[:], suffix, catalog, job), job)].__iter__, job)
    if content[:4] in (_OLD_WORKBOOK, ZIP):
        from treewright.data.readers.workbook import read_workbook

        return read_workbook(content[:], job)
    content = as_utf8(content, job)
    if suffix == ".arff" or _ARFF.match(content):
        from treewright.data.readers.arff import read_arff

        return from_declared([read_arff(content[:].decode(), job)].__iter__, job)
    if content[:200].lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml", b'{"', b'[{"', b"{\n", b"[\n")):
        raise TreewrightError(f"{job.source} holds HTML, XML or JSON, not a table. Save the table as CSV or .xlsx.")
    if suffix in _CASES and (chunks := _declared_cases(path, content, suffix == ".data", job)):
        return from_declared(chunks, job)
    from treewright.data.readers.delimited import read_delimited

    job.rows_may_end_in_periods = suffix in _CASES
    return read_delimited(content, job, usually_has_names=suffix not in _CASES)


def _parquet_chunks(path: Path, content: Content | None, job: Job) -> Chunks:
    from treewright.data.readers.parquet import Parquet

    job.form.append("Parquet")
    chunks = Parquet(path, content, job).chunks
    return chunks if job.workspace.chunk_bytes else list(chunks()).__iter__


def _declared_cases(path: Path, content: Content, is_training: bool, job: Job) -> Chunks | None:
    """The cases of a ``.data`` or ``.test`` file, if a ``.names`` file beside it declares their columns."""
    from treewright.data.readers.c45.frames import chunks_of_cases, names_unless_prose
    from treewright.data.readers.c45.names import parse_costs

    names_path, costs_path = _sibling(path, ".names"), _sibling(path, ".costs")
    if not names_path.is_file():
        return None
    if (names := names_unless_prose(_companion(names_path, job), str(names_path))) is None:
        job.note(f"{names_path.name} is prose, not declarations, so the columns' kinds come from their values.")
        return None
    has_costs = is_training and costs_path.is_file()
    costs = parse_costs(_companion(costs_path, job), str(costs_path), names.classes) if has_costs else {}
    return chunks_of_cases(content, names, costs, job, is_training)


def _companion(path: Path, job: Job) -> str:
    """The same letters must mean the same in a ``.data`` file and in the files beside it."""
    encoding = job.options.encoding or (None if job.form[-1].startswith("utf") else job.form[-1])
    return as_utf8(read_bytes(path), Job(str(path), replace(job.options, encoding=encoding)))[:].decode()


def _catalogs(path: Path) -> list[Path]:
    """Where SAS may keep a table's value labels."""
    return [_sibling(path, ".sas7bcat"), path.with_name("formats.sas7bcat")] if ".sas7bdat" in path.name.lower() else []


def _sibling(path: Path, suffix: str) -> Path:
    plain = path.with_suffix("") if path.suffix.lower() in (".gz", ".zip") else path
    return plain.with_suffix(suffix.upper() if plain.suffix.isupper() else suffix)
