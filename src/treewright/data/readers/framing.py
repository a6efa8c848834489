"""From a grid's cells, or a frame with declared kinds, to what the user or the model wants: a frame for each chunk."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treewright.data.frames import series_values
from treewright.data.readers.cells import Cells
from treewright.data.readers.converting import converted
from treewright.data.readers.grid import ChunkedColumn, Grid, RawColumn, spelt
from treewright.data.readers.kinds import decide, declared_kinds
from treewright.data.readers.options import Job
from treewright.data.readers.summaries import summary
from treewright.data.readers.tidying import are_row_labels, tidied
from treewright.data.schema import Column
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, suggestion

# Gives a table's chunks as pandas frames, at least one, as often as it is called.
Frames = Callable[[], Iterator[Any]]


class Reading(NamedTuple):
    """``keys`` has the job's key columns, as the file spells them."""

    frame: Any
    keys: dict[str, Any]


def from_grid(grid: Grid, job: Job) -> Iterator[Reading]:
    grid = tidied(grid, job)
    declared = _checked_kinds(grid.names, job)
    columns, key_names = dict(zip(grid.names, grid.columns, strict=True)), _named(job.keys, grid.names, job)
    first = grid.names[0]
    if has_labels := are_row_labels(first) and not isinstance(declared.get(first), Column):
        job.note("the first column has no name, so it is taken as row labels. Name it to learn from it.")
        declared[first] = "ignore"
    for index, values in enumerate(_typed(grid, declared, job)):
        keys = {name: _as_written(columns[name].chunk(index)) for name in key_names}
        rows = pd.RangeIndex(*grid.starts[index : index + 2])
        labels = pd.Index(_as_written(columns[first].chunk(index))) if has_labels else rows
        yield Reading(_as_expected(pd.DataFrame(values, labels, copy=False), declared), keys)


def from_frames(frames: Frames, job: Job) -> Iterator[Reading]:
    """A declared kind stands, unless the user or the model says otherwise."""
    if not (job.options.kinds or job.options.missing or job.expected or job.keys):
        yield from (Reading(frame, {}) for frame in frames())
        return

    def named_frames() -> Iterator[Any]:
        return (frame.rename(columns=str) for frame in frames())

    changed: dict[str, str | Column] = {}
    for frame in named_frames():
        if frame.columns.has_duplicates:
            raise TreewrightError(f"{job.source} has two columns of one name. Give each its own.")
        key_names, declared = _named(job.keys, list(_held(frame)), job), _checked_kinds(list(frame), job)
        changed |= _changes(frame, declared, job)
    changed = {name: changed[name] for name in frame if name in changed}
    ignored = [name for name, kind in changed.items() if kind == "ignore"]
    retyped = [name for name in changed if name not in ignored]
    chunks = _typed(_as_grid(named_frames(), retyped, job), changed, job) if retyped else iter(())
    for frame in named_frames():
        keys = {name: _as_written(_raw(_held(frame)[name])) for name in key_names}
        frame = frame.drop(columns=ignored)
        for name, values in next(chunks, {}).items():
            frame[name] = values
        yield Reading(_as_expected(frame, declared), keys)


def _typed(grid: Grid, declared: dict[str, str | Column], job: Job) -> Iterator[dict[str, Any]]:
    """For each chunk, an array of each column's values, but for the columns to ignore."""
    columns = {
        name: column for name, column in zip(grid.names, grid.columns, strict=True) if declared.get(name) != "ignore"
    }
    summaries: list[Cells] = []
    for name, column in columns.items():
        job.workspace.report("Finding kinds", len(summaries) / len(columns))
        summaries.append(summary(name, column, declared.get(name), grid.place, job))
    rules = dict(zip(columns, decide(summaries, declared, job), strict=True))
    # Converting the summaries gives the notes and the errors of the whole table.
    # Categories give neither, and take the longest, so they go on threads.
    words = [cells for cells in summaries if rules[cells.name].kind == "category"]
    with job.workspace.runner(sum(len(cells.raw.data) for cells in words)) as runner:
        done = dict(runner.map(lambda cells: (cells.name, converted(cells, rules[cells.name])), words))
    values = {c.name: done[c.name] if c.name in done else converted(c, rules[c.name]) for c in summaries}
    if len(grid.starts) == 2:
        yield values
        return
    del summaries, words, done, values
    for index, start in enumerate(grid.starts[:-1]):

        def place(row: int, start: int = start) -> str:
            return grid.place(start + row)

        job.workspace.report("Converting", index / len(grid.starts))
        quiet = job.quiet()
        yield {name: converted(Cells(name, columns[name].chunk(index), place, quiet), rules[name]) for name in rules}


def _changes(frame: Any, declared: Mapping[str, str | Column], job: Job) -> dict[str, str | Column]:
    """The columns that must be read again as words, with the kind to read them as."""
    changed: dict[str, str | Column] = {}
    for name, series in frame.items():
        if (said := declared.get(name)) is None and not job.options.missing:
            continue
        kind = _kind_of(series, name)
        if isinstance(said, Column):
            has_words = kind == "category" and all(isinstance(level, str) for level in said.levels)
            is_new = has_words and (said.kind != kind or not set(series.dropna().unique()) <= set(said.levels))
        else:
            is_new = said not in (None, kind)
        if said and is_new:
            changed[name] = said
        elif job.options.missing and not set(job.options.missing).isdisjoint(_raw(series).in_words[1]):
            changed[name] = said if isinstance(said, Column) else "text" if kind == "category" else kind
    return changed


def _kind_of(series: Any, name: str) -> str:
    if series.dtype == object:
        return series_values(series, name).column.kind
    return {"b": "boolean", "M": "date", "f": "number", "i": "number", "u": "number"}.get(series.dtype.kind, "category")


def _as_grid(frames: Iterator[Any], names: list[str], job: Job) -> Grid:
    chunks = [(len(frame), [job.workspace.keep(_raw(frame[name])) for name in names]) for frame in frames]
    starts = [0, *accumulate(n_rows for n_rows, _ in chunks)]
    columns = [ChunkedColumn([fetchers[at] for _, fetchers in chunks], starts) for at in range(len(names))]
    return Grid(names, columns, lambda row: f"row {row + 1}")


def _held(frame: Any) -> dict[str, Any]:
    """The named levels of the index, and the columns."""
    labels = {name: frame.index.get_level_values(name) for name in frame.index.names if name is not None}
    return labels | dict(frame.items())


def _raw(series: Any) -> RawColumn:
    codes, distinct = pd.factorize(series, use_na_sentinel=False)
    return RawColumn.of_words(codes, np.array([spelt(value) for value in distinct], dtype=object))


def _as_written(raw: RawColumn) -> Any:
    codes, words = raw.in_words
    return pd.array(words, dtype="str").take(codes)


def _checked_kinds(names: list[str], job: Job) -> dict[str, str | Column]:
    if not job.expected:
        _named([str(name) for name in job.options.kinds], names, job)
    return declared_kinds(names, job)


def _named(wanted: Collection[str], names: list[str], job: Job) -> list[str]:
    match, found = matcher(names), []
    for name in wanted:
        if (own := match(name)) is None:
            raise TreewrightError(f"{job.source} has no column {name!r}. {suggestion(name, names)}")
        found.append(own)
    return found


def _as_expected(frame: Any, declared: dict[str, str | Column]) -> Any:
    renamed = {name: kind.name for name, kind in declared.items() if isinstance(kind, Column) and kind.name != name}
    return frame.rename(columns=renamed) if renamed else frame
