"""A ``.data`` file whose columns a ``.names`` file declares, as a table like any other."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.file_frames import Chunks, ColumnArrays
from treewright.data.readers.c45.cases import Cases, parse_cases, parse_chunks
from treewright.data.readers.c45.names import CASE_WEIGHT, Names, parse_names
from treewright.data.readers.lines import spans_of_lines
from treewright.data.readers.options import Job
from treewright.data.readers.workspace import Content
from treewright.data.schema import Column
from treewright.errors import TreewrightError

_DECLARATION = re.compile(r"\b(continuous|ignore|label|date|time|timestamp|discrete \d+)\.?$|:=|^[^:]+:.*,|,$")
_NUMBERED_HEADING = re.compile(r"\d+\.\s+\w")


def names_unless_prose(text: str, source: str) -> Names | None:
    """Parse a ``.names`` file, or give ``None`` if it describes the data in words, as many of UCI's do.

    One that tries to declare the data and fails is an error.
    """
    try:
        return parse_names(text, source, "any")
    except TreewrightError:
        lines = [kept for line in text.splitlines() if (kept := line.partition("|")[0].strip())]
        n_declarations = sum(bool(_DECLARATION.search(line[:1000])) for line in lines[1:])
        if 2 * n_declarations > len(lines) - 1 > 0 and not any(map(_NUMBERED_HEADING.match, lines)):
            raise
        return None


def chunks_of_cases(
    content: Content, names: Names, costs: Mapping[tuple[str, str], float], job: Job, is_training: bool
) -> Chunks:
    """Read the cases, with their weights and labels. The ``costs`` become one of the job's facts."""
    job.form.append(f"declared in {names.source}")
    job.facts["declared"] = [attribute.name for attribute in names.attributes if attribute.form == "listed"]
    if costs:
        job.facts["costs"] = {names.target.name: [[*pair, cost] for pair, cost in costs.items()]}
    job.check_target([names.target.name, *(attribute.name for attribute in names.attributes)])
    fetchers = [job.workspace.keep(cases) for cases in _parsed(content, names, job, is_training)]
    last = fetchers[-1]()
    columns = [last.values(at).column for at in range(len(last.names))]
    mean_weight = 1.0 if last.given_weights is None else _mean_weight(fetch() for fetch in fetchers)

    def arrays_of(cases: Cases) -> ColumnArrays:
        arrays = {column.name: _with_levels_of(column, cases.values(at)) for at, column in enumerate(columns)}
        if cases.given_weights is not None:
            arrays = with_weights(arrays, np.nan_to_num(cases.given_weights, nan=mean_weight), job)
        labels = [(one.column.name, np.array([*one.column.levels, None], object)[one.data]) for one in cases.labels]
        return ColumnArrays(arrays, cases.n_rows, labels)

    return lambda: (arrays_of(fetch()) for fetch in fetchers)


def with_weights(arrays: dict[str, Any], weights: Any, job: Job) -> dict[str, Any]:
    """Put the row weights that a file gives beside its columns before the last one, which is the target."""
    if CASE_WEIGHT in arrays:
        raise TreewrightError(f"{job.source} has both weights and a column called {CASE_WEIGHT!r}. Rename the column.")
    job.form += ["weighted"] * ("weights" not in job.facts)
    job.facts["weights"] = CASE_WEIGHT
    *others, target = arrays.items()
    return dict([*others, (CASE_WEIGHT, weights), target])


def _with_levels_of(column: Column, values: Values) -> Values:
    """An early chunk lacks the levels that first appear in later ones."""
    if values.column == column:
        return values
    position = {level: at for at, level in enumerate(column.levels)}
    codes = np.array([*(position[level] for level in values.column.levels), UNKNOWN_CODE], np.int32)
    return Values(column, codes.take(values.data), declared=True)


def _parsed(content: Content, names: Names, job: Job, is_training: bool) -> Iterator[Cases]:
    def texts(size: int) -> Iterator[str]:
        for start, stop in spans_of_lines(content, 0, len(content), size):
            job.workspace.report("Reading", start / len(content))
            yield content[start:stop].decode()

    if size := job.workspace.chunk_bytes:
        return parse_chunks(texts(size), len(content), job.source, names, is_training=is_training)
    return iter([parse_cases(content[:].decode(), job.source, names, is_training=is_training)])


def _mean_weight(chunks: Iterator[Cases]) -> float:
    """Of the positive weights. The sum is exact, so that it does not depend on where the chunks end."""
    counts = []

    def positive(weights: Any) -> list[float]:
        counts.append(int((weights > 0).sum()))
        return weights[weights > 0].tolist()

    try:
        total = math.fsum(chain.from_iterable(positive(cases.given_weights) for cases in chunks))
    except OverflowError:
        total = math.inf
    return total / sum(counts) if total else 1.0
