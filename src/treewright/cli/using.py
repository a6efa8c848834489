"""``treewright predict``, ``show`` and ``describe``."""

import csv
import io
import json
import re
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from treewright.data.describing import describe
from treewright.data.reading import read
from treewright.data.schema import Level, Schema, Target, spell_level
from treewright.errors import counted, notice
from treewright.files import refuse_overwriting, replacing
from treewright.learn.registry import load_checked
from treewright.model.model import Answers, outcome_on
from treewright.show.conditions import printable
from treewright.show.models import headline, model_text
from treewright.show.tables import aligned

ROWS_IN_WRITE = 65_536
# What a spreadsheet would run. A plain number, or a lone sign, is harmless.
_FORMULA = re.compile(r"(?![+-]?[\d.]*$)\s*[=+\-@]|[\t\r]")


def run_predict(model_path: Path, data: Path, encoding: str | None, output: Path | None) -> None:
    refuse_overwriting(output, model_path, data)
    model = load_checked(model_path)
    rows = read_for(model.schema, data, encoding)
    outcome = outcome_on(model.body, rows)
    if output is None:
        _write_answers(outcome, model.schema.target, sys.stdout.buffer)
        return
    with replacing(output) as stream:
        _write_answers(outcome, model.schema.target, stream)
    notice(f"Wrote {counted(len(rows), 'prediction')} to {output}.")


def read_for(schema: Schema, path: Path, encoding: str | None) -> Any:
    """Read rows for a fitted model: what it knows as text stays text, whatever this file alone would suggest."""
    columns = (*schema.columns, schema.target.column)
    as_text = [column.name for column in columns if any(isinstance(level, str) for level in column.levels)]
    return read(path, encoding=encoding, text_columns=as_text)


def _write_answers(outcome: Answers, target: Target, stream: BinaryIO) -> None:
    import pandas as pd

    stream.write(_line(["prediction", *(f"p_{spell_level(target.classes[label])}" for label in target.sorted_seen)]))
    answers = outcome.answers()
    shares = np.empty((len(answers), 0)) if target.is_numeric else outcome.probabilities(target.sorted_seen)
    for start in range(0, len(answers), ROWS_IN_WRITE):
        rows = slice(start, start + ROWS_IN_WRITE)
        part = np.ascontiguousarray(np.column_stack([answers[rows], shares[rows]]))
        # Many rows share their answer, so each is worded once.
        which, distinct = pd.factorize(part.view((np.void, part.strides[0])).ravel().astype(object))
        lines = [
            _line([answer if target.is_numeric else _as_text(target.classes[int(answer)]), *rest])
            for answer, *rest in np.frombuffer(b"".join(distinct)).reshape(len(distinct), -1).tolist()
        ]
        stream.write(b"".join(np.array(lines, dtype=object)[which]))


def _as_text(level: Level) -> str:
    text = spell_level(level)
    return f"'{text}" if isinstance(level, str) and _FORMULA.match(text) else text


def _line(cells: list[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n").encode(errors="backslashreplace") + b"\n"


def run_show(model_path: Path, max_depth: int | None) -> None:
    model = load_checked(model_path)
    text = model_text(model, max_depth)
    print(f"{headline(model)}\n\n{text}")


def run_describe(data: Path, encoding: str | None, as_json: bool) -> None:
    frame = read(data, encoding=encoding)
    summary = describe(frame)
    if as_json:
        print(json.dumps({"rows": len(frame), "columns": summary.to_dict("records")}, indent=2))
        return
    rows = [
        [printable(name), kind, f"{unknown:,}", f"{distinct:,}", printable(values)]
        for name, kind, unknown, distinct, values in summary.itertuples(index=False)
    ]
    print(f"{data}: {counted(len(frame), 'row')}, {counted(len(summary), 'column')}\n")
    print(aligned([list(summary.columns), *rows], "<<>><"))
