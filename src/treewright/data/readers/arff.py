"""ARFF, the format of Weka."""

import re
from typing import Any

import arff
import numpy as np
import pandas as pd

from treewright.data.readers.options import Job
from treewright.data.readers.sources import MOST_CELLS
from treewright.data.readers.weights import add_weights
from treewright.errors import TreewrightError

_ARFF_DATE = re.compile(r"""(?i)(@attribute (?:'.*'|".*"|\S+) +)date\b *(.*)""")
_ARFF_INTEGER = re.compile(r"(?i)(?<= )integer$")
_ARFF_WEIGHT = re.compile(r",\s*\{\s*(\d[\d.]{0,30})\s*\}$")
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_JAVA_DATE |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "'": ""}


def arff_frame(text: str, job: Job) -> Any:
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
        add_weights(frame, weights, job.source)
        job.form.append("weighted")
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
