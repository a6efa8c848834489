"""From a file of any format to a pandas frame."""

import re
from dataclasses import replace
from os.path import isfile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from treewright.data.c45_costs import parse_costs
from treewright.data.readers import declared as formats
from treewright.data.readers.delimited import delimited_grid
from treewright.data.readers.grid import Grid, RawColumn, spelt
from treewright.data.readers.kinds import declared_kinds, typed
from treewright.data.readers.layout import are_row_labels, tidied
from treewright.data.readers.options import Job
from treewright.data.readers.sources import as_utf8, unpacked
from treewright.data.schema import Column
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, suggestion
from treewright.files import read_bytes

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_ARFF = re.compile(rb"(?i)(?:\s++|%[^\r\n]*+)*+@relation\s")
_CASES = (".data", ".test", ".cases")


class Reading(NamedTuple):
    """``keys`` has the job's key columns, as the file spells them."""

    frame: Any
    keys: dict[str, Any]


def data_file(path: Path) -> Path:
    """A ``.names`` file, or its stem, stands for the ``.data`` file beside it."""
    if path.suffix.lower() == ".names":
        return _sibling(path, ".data")
    return Path(f"{path}.data") if not isfile(path) and isfile(f"{path}.names") else path  # noqa: PTH113


def input_files(path: Path) -> list[Path]:
    """Every file that reading this path may open."""
    path = data_file(path)
    return [path, _sibling(path, ".names"), _sibling(path, ".costs")] if path.suffix else [path]


def read_table(path: Path, job: Job) -> Reading:
    content, suffix = unpacked(path, job)
    if content.startswith(b"PAR1") or suffix in (".parquet", ".pq"):
        return _from_frame(formats.parquet_frame(content, job), job)
    if content.startswith((_OLD_WORKBOOK, b"PK\x03\x04")):
        from treewright.data.readers.workbook import workbook_grid

        return _from_grid(workbook_grid(content, job), job)
    content = as_utf8(content, job)
    if suffix == ".arff" or _ARFF.match(content):
        return _from_frame(formats.arff_frame(content.decode(), job), job)
    if content[:200].lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml", b'{"', b'[{"', b"{\n", b"[\n")):
        raise TreewrightError(f"{job.source} holds HTML, XML or JSON, not a table. Save the table as CSV or .xlsx.")
    if suffix in _CASES and (names_path := _sibling(path, ".names")).is_file():
        if names := formats.names_unless_prose(_companion(names_path, job), str(names_path)):
            costs_path = _sibling(path, ".costs")
            has_costs = suffix == ".data" and costs_path.is_file()
            costs = parse_costs(_companion(costs_path, job), str(costs_path), names.classes) if has_costs else {}
            return _from_frame(formats.cases_frame(content.decode(), names, costs, job, suffix == ".data"), job)
        job.note(f"{names_path.name} is prose, not declarations, so the columns' kinds come from their values.")
    return _from_grid(delimited_grid(content, job, usually_has_names=suffix not in _CASES), job)


def _companion(path: Path, job: Job) -> str:
    """The same letters must mean the same in a ``.data`` file and in the files beside it."""
    encoding = job.options.encoding or (None if job.form[-1].startswith("utf") else job.form[-1])
    return as_utf8(read_bytes(path), Job(str(path), replace(job.options, encoding=encoding))).decode()


def _sibling(path: Path, suffix: str) -> Path:
    plain = path.with_suffix("") if path.suffix.lower() in (".gz", ".zip") else path
    return plain.with_suffix(suffix.upper() if plain.suffix.isupper() else suffix)


def _from_grid(grid: Grid, job: Job) -> Reading:
    grid = tidied(grid, job)
    declared = _checked_kinds(grid.names, job)
    raw = dict(zip(grid.names, grid.columns, strict=True))
    keys = {name: _as_written(raw[name]) for name in _named(job.keys, grid.names, job)}
    index, first = pd.RangeIndex(grid.n_rows), grid.names[0]
    if are_row_labels(first) and not isinstance(declared.get(first), Column):
        job.note("the first column has no name, so it is taken as row labels. Name it to learn from it.")
        index, declared[first] = pd.Index(_as_written(raw[first])), "ignore"
    return Reading(_as_expected(pd.DataFrame(typed(grid, declared, job), index, copy=False), declared), keys)


def _from_frame(frame: Any, job: Job) -> Reading:
    """A declared kind stands, unless the user or the model says otherwise."""
    if not (job.options.kinds or job.options.missing or job.expected or job.keys):
        return Reading(frame, {})
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        raise TreewrightError(f"{job.source} has two columns of one name. Give each its own.")
    labels = {name: frame.index.get_level_values(name) for name in frame.index.names if name is not None}
    held = labels | dict(frame.items())
    keys = {name: _as_written(_raw(held[name])) for name in _named(job.keys, list(held), job)}
    declared = _checked_kinds(list(frame), job)
    changed = {}
    for name, series in frame.items():
        kind, said = _kind_of(series), declared.get(name)
        if isinstance(said, Column):
            has_words = kind == "category" and all(isinstance(level, str) for level in said.levels)
            is_new = has_words and (said.kind != kind or not set(series.dropna().unique()) <= set(said.levels))
        else:
            is_new = said not in (None, kind)
        if is_new or (job.options.missing and _holds_missing(series, job)):
            changed[name] = said if is_new or isinstance(said, Column) else "text" if kind == "category" else kind
    if changed:
        grid = Grid(list(changed), [_raw(frame[name]) for name in changed], lambda row: f"row {row + 1}")
        values = typed(grid, changed, job)  # type: ignore[arg-type]
        frame = frame.drop(columns=[name for name in changed if name not in values])
        for name, column in values.items():
            frame[name] = column
    return Reading(_as_expected(frame, declared), keys)


def _holds_missing(series: Any, job: Job) -> bool:
    return not set(job.options.missing).isdisjoint(_raw(series).in_words[1])


def _kind_of(series: Any) -> str:
    return {"b": "boolean", "M": "date", "f": "number", "i": "number", "u": "number"}.get(series.dtype.kind, "category")


def _raw(series: Any) -> RawColumn:
    codes, distinct = pd.factorize(series, use_na_sentinel=False)
    return RawColumn.of_words(codes, [spelt(value) for value in distinct])


def _as_written(raw: RawColumn) -> Any:
    codes, words = raw.in_words
    return pd.array(words, dtype="str").take(codes)


def _checked_kinds(names: list[str], job: Job) -> dict[str, str | Column]:
    if not job.expected:
        _named([str(name) for name in job.options.kinds], names, job)
    return declared_kinds(names, job)


def _named(wanted: Any, names: list[str], job: Job) -> list[str]:
    match, found = matcher(names), []
    for name in wanted:
        if (own := match(name)) is None:
            raise TreewrightError(f"{job.source} has no column {name!r}. {suggestion(name, names)}")
        found.append(own)
    return found


def _as_expected(frame: Any, declared: dict[str, str | Column]) -> Any:
    renamed = {name: kind.name for name, kind in declared.items() if isinstance(kind, Column) and kind.name != name}
    return frame.rename(columns=renamed) if renamed else frame
