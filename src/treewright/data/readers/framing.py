"""From a grid's cells to the table that the user or the model wants, a chunk at a time."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate
from typing import Any

from treewright.data.file_frames import Chunks, ColumnArrays, Texts
from treewright.data.readers.converting import converted
from treewright.data.readers.grid import Chunk, ChunkedColumn, Grid
from treewright.data.readers.kinds import Survey, decide
from treewright.data.readers.options import Job
from treewright.data.readers.tidying import are_row_labels, tidied
from treewright.data.schema import Column

Kinds = Mapping[str, str | Column]


def from_grid(grid: Grid, job: Job) -> Iterator[ColumnArrays]:
    """Find the table in a grid, and give each column its kind."""
    grid = tidied(grid, job)
    job.check_kinds(grid.names)
    declared = ({} if job.expected else job.kinds_in_file) | job.declared_kinds(grid.names)
    columns, first = dict(zip(grid.names, grid.columns, strict=True)), grid.names[0]
    key_names = [job.column_named(key, grid.names) for key in job.keys]
    if has_labels := are_row_labels(first) and not isinstance(declared.get(first), Column):
        job.note("the first column has no name, so it is taken as row labels. Name it to learn from it.")
        declared[first] = "ignore"
    for index, arrays in enumerate(typed(grid, declared, job)):
        cells = columns[first].chunk(index)
        labels = [(None, Texts(cells.codes, cells.words))] if has_labels else []
        keys = {name: columns[name].chunk(index).as_written() for name in key_names}
        yield ColumnArrays(arrays, len(cells.codes), labels, keys)


def read_again(chunks: Chunks, kinds: Kinds, job: Job) -> Iterator[ColumnArrays]:
    """Give some typed columns other ``kinds``, by writing their values as text and reading that.

    The columns that the job keeps as keys are added as text too.
    """
    names = [name for name, kind in kinds.items() if kind != "ignore"]
    keep = job.workspace.keep
    kept = [(one.n_rows, [keep(Chunk.of_array(one.by_name[name])) for name in names]) for one in chunks() if names]
    starts = [0, *accumulate(n_rows for n_rows, _ in kept)]
    columns = [ChunkedColumn([fetchers[at] for _, fetchers in kept], starts) for at in range(len(names))]
    new_arrays = typed(Grid(names, columns, lambda row: row + 1), kinds, job) if names else iter(())
    for chunk in chunks():
        held = {name: array for name, array in chunk.labels if name is not None} | dict(chunk.by_name)
        key_names = (job.column_named(key, list(held)) for key in job.keys)
        keys = {name: Chunk.of_array(held[name]).as_written() for name in key_names}
        arrays = {name: array for name, array in chunk.by_name.items() if kinds.get(name) != "ignore"}
        yield chunk._replace(by_name=arrays | next(new_arrays, {}), keys=keys)


def typed(grid: Grid, declared: Kinds, job: Job) -> Iterator[dict[str, Any]]:
    """For each chunk, an array of each column's values, but for the columns to ignore."""
    missing = dict.fromkeys(job.options.missing, "")
    surveys = [
        Survey(
            name,
            column.changed(lambda _, cells: cells.respelt(missing), grid.starts) if missing else column,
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
