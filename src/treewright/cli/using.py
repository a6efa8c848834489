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
from treewright.data.schema import Level, Schema, spell_level
from treewright.errors import counted, notice
from treewright.files import refuse_overwriting, replacing
from treewright.learn.registry import learner_named, load_checked
from treewright.model.model import outcome_on
from treewright.model.predict import Outcome
from treewright.show.conditions import printable
from treewright.show.tables import aligned
from treewright.show.text import tree_text

ROWS_IN_WRITE = 65_536
# What a spreadsheet would run. A plain number, or a lone sign, is harmless.
_FORMULA = re.compile(r"(?![+-]?[\d.]*$)\s*[=+\-@]|[\t\r]")


def run_predict(model_path: Path, data: Path, encoding: str | None, output: Path | None) -> None:
    refuse_overwriting(output, model_path, data)
    model = load_checked(model_path)
    outcome = outcome_on(model.tree, read_for(model.schema, data, encoding))
    if output is None:
        _write_answers(outcome, sys.stdout.buffer)
        return
    with replacing(output) as stream:
        _write_answers(outcome, stream)
    notice(f"Wrote {counted(len(outcome.leaves), 'prediction')} to {output}.")


def read_for(schema: Schema, path: Path, encoding: str | None) -> Any:
    """Read rows for a fitted model: what it knows as text stays text, whatever this file alone would suggest."""
    columns = (*schema.columns, schema.target.column)
    as_text = [column.name for column in columns if any(isinstance(level, str) for level in column.levels)]
    return read(path, encoding=encoding, text_columns=as_text)


def _write_answers(outcome: Outcome, stream: BinaryIO) -> None:
    target = outcome.tree.schema.target
    stream.write(_line(["prediction", *(f"p_{spell_level(target.classes[label])}" for label in target.sorted_seen)]))
    # Rows that end at one leaf share their line, so each is worded once.
    keys = outcome.leaves.copy()
    keys[outcome.blended] = len(outcome.tree) + np.arange(len(outcome.blended))
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    answers = zip(outcome.labels()[firsts], outcome.probabilities(target.sorted_seen)[firsts].tolist(), strict=True)
    lines = np.array([_line([_as_text(target.classes[label]), *shares]) for label, shares in answers], dtype=object)
    for start in range(0, len(which), ROWS_IN_WRITE):
        stream.write(b"".join(lines[which[start : start + ROWS_IN_WRITE]]))


def _as_text(level: Level) -> str:
    text = spell_level(level)
    return f"'{text}" if isinstance(level, str) and _FORMULA.match(text) else text


def _line(cells: list[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n").encode(errors="backslashreplace") + b"\n"


def run_show(model_path: Path, max_depth: int | None) -> None:
    model = load_checked(model_path)
    tree, text = model.tree, tree_text(model.tree, max_depth)
    size = f"{counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.depth}"
    print(f"{learner_named(model.learner).title} tree for {printable(model.schema.target.name)}: {size}\n\n{text}")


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
