"""The formats that declare their columns' kinds: ARFF, Parquet, and ``.names`` with ``.data``."""

import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from treewright.data.c45_cases import parse_cases
from treewright.data.c45_names import CASE_WEIGHT, Names, parse_names
from treewright.data.columns import Values
from treewright.data.readers.options import Job
from treewright.data.readers.sources import MOST_CELLS
from treewright.errors import TreewrightError

# A pandas date cannot be -inf, so a date that is N/A comes before all others in this way.
YEAR_ONE = -62_135_596_800
_DECLARATION = re.compile(r"\b(continuous|ignore|label|date|time|timestamp|discrete \d+)\.?$|:=|^[^:]+:.*,|,$")
_NUMBERED_HEADING = re.compile(r"\d+\.\s+\w")
_ARFF_DATE = re.compile(r"""(?i)(@attribute (?:'.*'|".*"|\S+) +)date\b *(.*)""")
_ARFF_INTEGER = re.compile(r"(?i)(?<= )integer$")
_ARFF_WEIGHT = re.compile(r",\s*\{\s*(\d[\d.]{0,30})\s*\}$")
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_JAVA_DATE |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "'": ""}


def names_unless_prose(text: str, source: str) -> Names | None:
    """Many UCI ``.names`` files describe the data in words. One that tries to declare it and fails is an error."""
    try:
        return parse_names(text, source, "any")
    except TreewrightError:
        lines = [kept for line in text.splitlines() if (kept := line.partition("|")[0].strip())]
        n_declarations = sum(bool(_DECLARATION.search(line[:1000])) for line in lines[1:])
        if 2 * n_declarations > len(lines) - 1 > 0 and not any(map(_NUMBERED_HEADING.match, lines)):
            raise
        return None


def cases_frame(text: str, names: Names, costs: Mapping[tuple[str, str], float], job: Job, is_training: bool) -> Any:
    def array(values: Values) -> Any:
        column = values.column
        if column.has_levels:
            return pd.Categorical.from_codes(values.data, list(column.levels), column.ordered)
        return np.maximum(values.data, YEAR_ONE).astype("datetime64[s]") if column.kind == "date" else values.data

    job.form.append(f"declared in {names.source}")
    cases = parse_cases(text, job.source, names, is_training=is_training)
    frame = pd.DataFrame({name: array(cases.values(at)) for at, name in enumerate(cases.names)}, copy=False)
    if cases.given_weights is not None:
        positive = cases.given_weights[cases.given_weights > 0]
        _add_weights(frame, np.nan_to_num(cases.given_weights, nan=positive.mean() if len(positive) else 1), job)
    if costs:
        triples = [[*pair, cost] for pair, cost in costs.items()]
        frame.attrs.setdefault("treewright", {})["costs"] = {names.target.name: triples}
    labels = [pd.Index(array(label), dtype="str", name=label.column.name) for label in cases.labels]
    return frame.set_index(labels) if labels else frame


def _add_weights(frame: Any, weights: Any, job: Job) -> None:
    if CASE_WEIGHT in frame:
        raise TreewrightError(f"{job.source} has both weights and a column called {CASE_WEIGHT!r}. Rename the column.")
    frame.insert(frame.shape[1] - 1, CASE_WEIGHT, weights)
    frame.attrs["treewright"] = {"weights": CASE_WEIGHT}
    job.form.append("weighted")


def parquet_frame(content: bytes, job: Job) -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise TreewrightError(f"Reading {job.source} needs pyarrow. Install it with: pip install pyarrow") from None
    job.form.append("Parquet")
    try:
        return pyarrow.parquet.read_table(io.BytesIO(content)).to_pandas()
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise TreewrightError(f"Cannot read {job.source} as Parquet ({error}). Write the file again.") from None


def arff_frame(text: str, job: Job) -> Any:
    import arff

    job.form.append("ARFF")
    lines, date_formats, weights = _for_liac(text, job.source)
    try:
        table = arff.loads("\n".join(lines), encode_nominal=True)
    except (arff.ArffException, ValueError, IndexError) as error:
        problem = "a line is malformed" if not isinstance(error, arff.ArffException) else _wording(error)
        raise TreewrightError(f"Cannot read {job.source} as ARFF: {problem}. Correct it, or save it as CSV.") from None
    columns = {}
    for at, (name, kind) in enumerate(table["attributes"]):
        cells = [row[at] for row in table["data"]]
        try:
            if at in date_formats:
                columns[name] = pd.to_datetime(cells, format=date_formats[at], utc=True).tz_localize(None)
            elif isinstance(kind, list):
                columns[name] = pd.Categorical.from_codes([-1 if code is None else code for code in cells], kind)
            else:
                columns[name] = pd.array(cells, dtype="str") if kind == "STRING" else np.array(cells, np.float64)
        except (ValueError, re.error) as error:
            problem = str(error).partition(" You might")[0]
            raise TreewrightError(f"{job.source}, attribute {name!r}: {problem} Correct its declaration.") from None
    frame = pd.DataFrame(columns)
    if set(weights) - {1.0}:
        _add_weights(frame, weights, job)
    return frame


def _wording(error: Any) -> str:
    """liac-arff formats the user's text into its message, and fails on a percent sign there."""
    return error.message.replace("%d", str(error.line))[:300].rstrip(".")


def _for_liac(text: str, source: str) -> tuple[list[str], dict[int, str], list[float]]:
    """liac-arff takes no dates, weights or tabs in the header, and cuts the fraction off an "integer"."""
    lines, date_formats, weights = [], {}, []
    n_attributes, in_data = 0, False
    for line in map(str.strip, re.split(r"\r\n?|\n", text)):
        if in_data and line and not line.startswith("%"):
            weight = _ARFF_WEIGHT.search(line, max(len(line) - 60, 0))
            is_number = weight is not None and weight[1].count(".") < 2
            weights.append(float(weight[1]) if weight and is_number else 1.0)
            line = line[: weight.start()] if weight and is_number else line
        elif line.startswith("@"):
            line = _ARFF_INTEGER.sub("numeric", line.replace("\t", " "))
            if date := _ARFF_DATE.fullmatch(line):
                java = date[2][1:-1] if date[2][:1] in "\"'" else date[2]
                python = re.sub("|".join(_JAVA_DATE), lambda match: _JAVA_DATE[match[0]], java.replace("\\", ""))
                line, date_formats[n_attributes] = f"{date[1]}string", python or "ISO8601"
            n_attributes += line.lower().startswith("@attribute")
            in_data = line.lower().startswith("@data")
        lines.append(line)
    if len(weights) * n_attributes > max(MOST_CELLS, len(text)):
        raise TreewrightError(f"{source} is sparse and has over {MOST_CELLS:,} cells, which is the limit. Use Parquet.")
    return lines, date_formats, weights
