"""From a grid's cells, or a frame with declared kinds, to what the user or the model wants: a frame for each chunk."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import pandas as pd

from treewright.data.frames import series_values
from treewright.data.readers.converting import as_written, converted
from treewright.data.readers.grid import Chunk, ChunkedColumn, Grid
from treewright.data.readers.kinds import Survey, decide
from treewright.data.readers.options import Job
from treewright.data.readers.tidying import are_row_labels, tidied
from treewright.data.schema import Column
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, suggestion

# Gives a table's chunks as pandas frames, at least one, as often as it is called.
Frames = Callable[[], Iterator[Any]]
Kinds = Mapping[str, str | Column]


class Reading(NamedTuple):
    """A chunk of a table. ``keys`` has the job's key columns, as the file spells them."""

    frame: Any
    keys: dict[str, Any]


def from_grid(grid: Grid, job: Job) -> Iterator[Reading]:
    """Find the table in a grid, and give each column its kind."""
    grid = tidied(grid, job)
    declared = ({} if job.expected else job.kinds_in_file) | _checked_kinds(grid.names, job)
    columns, key_names = dict(zip(grid.names, grid.columns, strict=True)), _named(job.keys, grid.names, job)
    first = grid.names[0]
    if has_labels := are_row_labels(first) and not isinstance(declared.get(first), Column):
        job.note("the first column has no name, so it is taken as row labels. Name it to learn from it.")
        declared[first] = "ignore"
    for index, values in enumerate(typed(grid, declared, job)):
        keys = {name: as_written(columns[name].chunk(index)) for name in key_names}
        rows = pd.RangeIndex(*grid.starts[index : index + 2])
        labels = pd.Index(as_written(columns[first].chunk(index))) if has_labels else rows
        yield Reading(_as_expected(pd.DataFrame(values, labels, copy=False), declared), keys)


def from_frames(frames: Frames, job: Job) -> Iterator[Reading]:
    """Give frames whose columns have kinds already. These stand, unless the user or the model says otherwise."""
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
    chunks = typed(_as_grid(named_frames(), retyped, job), changed, job) if retyped else iter(())
    for frame in named_frames():
        keys = {name: as_written(Chunk.of_series(_held(frame)[name])) for name in key_names}
        frame = frame.drop(columns=ignored)
        for name, values in next(chunks, {}).items():
            frame[name] = values
        yield Reading(_as_expected(frame, declared), keys)


def typed(grid: Grid, declared: Kinds, job: Job) -> Iterator[dict[str, Any]]:
    """For each chunk, an array of each column's values, but for the columns to ignore."""
    missing = job.options.missing
    surveys = [
        Survey(
            name,
            column.changed(lambda _, cells: cells.emptied(missing), grid.starts) if missing else column,
            declared.get(name),
            grid.place,
            job,
        )
        for name, column in zip(grid.names, grid.columns, strict=True)
        if declared.get(name) != "ignore"
    ]
    with job.workspace.runner(grid.starts[-1] * len(surveys)) as runner:
        runner.map(Survey.count_looks, surveys, "Finding kinds")
        rules = dict(zip((survey.name for survey in surveys), decide(surveys, job), strict=True))
    if units := {name: rule.unit for name, rule in rules.items() if rule.unit}:
        job.facts["units"] = units

    def convert(index: int, survey: Survey) -> Any:
        return converted(survey.column.chunk(index), rules[survey.name], missing)

    for index in range(len(grid.starts) - 1):
        job.workspace.report("Converting", index / len(grid.starts))
        yield dict(zip(rules, runner.map(partial(convert, index), surveys), strict=True))


def _changes(frame: Any, declared: Kinds, job: Job) -> dict[str, str | Column]:
    """The columns that must be read again as words, with the kind to read them as."""
    changed: dict[str, str | Column] = {}
    for name, series in frame.items():
        if (said := declared.get(name)) is None and not job.options.missing:
            continue
        kind = _kind_of(series, name)
        if isinstance(said, Column):
            is_new = kind in ("category", "ordered") and said.kind != "category" and said.name not in job.unused
        else:
            is_new = said not in (None, kind) or bool(job.order_of(name))
        if said and is_new:
            changed[name] = said
        elif job.options.missing and Chunk.of_series(series).among(job.options.missing).any():
            changed[name] = said if isinstance(said, Column) else "text" if kind in ("category", "ordered") else kind
    return changed


def _kind_of(series: Any, name: str) -> str:
    column = series_values(series if series.dtype == object else series.iloc[:0], name).column
    return "ordered" if column.ordered else column.kind if column.form == "plain" else column.form


def _as_grid(frames: Iterator[Any], names: list[str], job: Job) -> Grid:
    chunks = [(len(frame), [job.workspace.keep(Chunk.of_series(frame[name])) for name in names]) for frame in frames]
    starts = [0, *accumulate(n_rows for n_rows, _ in chunks)]
    columns = [ChunkedColumn([fetchers[at] for _, fetchers in chunks], starts) for at in range(len(names))]
    return Grid(names, columns, lambda row: row + 1)


def _held(frame: Any) -> dict[str, Any]:
    """The named levels of the index, and the columns."""
    labels = {name: frame.index.get_level_values(name) for name in frame.index.names if name is not None}
    return labels | dict(frame.items())


def _checked_kinds(names: list[str], job: Job) -> dict[str, str | Column]:
    if not job.expected:
        _named([str(name) for name in job.options.kinds], names, job)
    return job.declared_kinds(names)


def _named(wanted: Collection[str], names: list[str], job: Job) -> list[str]:
    match, found = matcher(names), []
    for name in wanted:
        if (own := match(name)) is None:
            raise TreewrightError(f"{job.source} has no column {name!r}. {suggestion(name, names)}")
        found.append(own)
    return found


def _as_expected(frame: Any, declared: Kinds) -> Any:
    renamed = {name: kind.name for name, kind in declared.items() if isinstance(kind, Column) and kind.name != name}
    return frame.rename(columns=renamed) if renamed else frame
