"""A ``.data`` file whose columns a ``.names`` file declares, as pandas frames."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from treewright.data.frames import pandas_array
from treewright.data.readers.c45.cases import Cases, parse_cases, parse_chunks
from treewright.data.readers.c45.names import CASE_WEIGHT, Names, parse_names
from treewright.data.readers.framing import Frames
from treewright.data.readers.lines import spans_of_lines
from treewright.data.readers.options import Job
from treewright.data.readers.workspace import Content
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


def cases_frames(
    content: Content, names: Names, costs: Mapping[tuple[str, str], float], job: Job, is_training: bool
) -> Frames:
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

    def as_frame(cases: Cases) -> Any:
        arrays = {column.name: pandas_array(cases.values(at)) for at, column in enumerate(columns)}
        arrays |= {
            column.name: arrays[column.name].set_categories(column.levels) for column in columns if column.levels
        }
        frame = pd.DataFrame(arrays, copy=False)
        if cases.given_weights is not None:
            add_weights(frame, np.nan_to_num(cases.given_weights, nan=mean_weight), job)
        labels = [pd.Index(np.asarray(pandas_array(label)), name=label.column.name) for label in cases.labels]
        return frame.set_index(labels) if labels else frame

    return lambda: (as_frame(fetch()) for fetch in fetchers)


def add_weights(frame: Any, weights: Any, job: Job) -> None:
    """Put the row weights that a file gives beside its columns before the last one, which is the target."""
    if CASE_WEIGHT in frame:
        raise TreewrightError(f"{job.source} has both weights and a column called {CASE_WEIGHT!r}. Rename the column.")
    frame.insert(frame.shape[1] - 1, CASE_WEIGHT, weights)
    job.form += ["weighted"] * ("weights" not in job.facts)
    job.facts["weights"] = CASE_WEIGHT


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
