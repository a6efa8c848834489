"""``treewright predict`` and ``describe``."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from treewright.cli.reading import Reader, files_of
from treewright.data.conform import unseen_categories
from treewright.data.describing import describe
from treewright.data.frames import as_frame
from treewright.data.schema import Target, spell_level
from treewright.errors import TreewrightError, counted, listing, notice
from treewright.files import refuse_overwriting, replacing
from treewright.learn.registry import load_checked
from treewright.model.model import Answers, outcome_on
from treewright.show.conditions import printable
from treewright.show.spreadsheet import csv_line
from treewright.show.tables import aligned

ROWS_IN_WRITE = 65_536


def run_predict(model_path: Path, data: Path, reader: Reader, keep: Sequence[str], output: Path | None) -> None:
    refuse_overwriting(output, model_path, *files_of(data))
    model = load_checked(model_path)
    tested = model.body.tested_columns
    file = reader.read(data, model.schema, only=set(tested), keys=keep)
    rows = as_frame(file.frame)
    outcome = outcome_on(model.body, rows)
    n_unseen, examples = unseen_categories(rows, model.schema, tested)
    if n_unseen:
        columns = listing(examples, most=20)
        notice(
            f"{counted(n_unseen, 'row')} held a category that the model never saw, such as "
            f"{next(iter(examples.values()))!r}, in {columns}. Each such value is taken as unknown."
        )
    if output is None:
        _write_answers(outcome, model.schema.target, file.keys, sys.stdout.buffer)
        return
    with replacing(output) as stream:
        _write_answers(outcome, model.schema.target, file.keys, stream)
    notice(f"Wrote {counted(rows.n_rows, 'prediction')} to {output}.")


def _write_answers(outcome: Answers, target: Target, keys: dict[str, Any], stream: BinaryIO) -> None:
    import pandas as pd

    names = ["prediction", *(f"p_{spell_level(target.classes[label])}" for label in target.sorted_seen)]
    if taken := keys.keys() & names:
        raise TreewrightError(f"--keep {listing(taken)} would repeat a name in the output. Rename that column.")
    stream.write(csv_line([*keys, *names]))
    answers = outcome.answers()
    shares = np.empty((len(answers), 0)) if target.is_numeric else outcome.probabilities(target.sorted_seen)
    for start in range(0, len(answers), ROWS_IN_WRITE):
        rows = slice(start, start + ROWS_IN_WRITE)
        part = np.ascontiguousarray(np.column_stack([answers[rows], shares[rows]]))
        # Many rows share their answer, so each is worded once.
        which, distinct = pd.factorize(part.view((np.void, part.strides[0])).ravel().astype(object))
        lines = [
            csv_line([answer if target.is_numeric else target.classes[int(answer)], *rest])
            for answer, *rest in np.frombuffer(b"".join(distinct)).reshape(len(distinct), -1).tolist()
        ]
        written = np.array(lines, dtype=object)[which]
        if keys:
            cells = zip(*(column[rows].tolist() for column in keys.values()), strict=True)
            written = np.array([csv_line([*row, ""])[:-1] for row in cells], dtype=object) + written
        stream.write(b"".join(written))


def run_describe(data: Path, reader: Reader, as_json: bool) -> None:
    file = reader.read(data)
    frame = file.frame
    summary = describe(frame)
    if as_json:
        print(
            json.dumps(
                {"format": file.form, "notes": file.notes, "rows": len(frame), "columns": summary.to_dict("records")},
                indent=2,
            )
        )
        return
    rows = [
        [printable(name), kind, f"{unknown:,}", f"{distinct:,}", printable(values)]
        for name, kind, unknown, distinct, values in summary.itertuples(index=False)
    ]
    print(f"{file.source} ({file.form}): {counted(len(frame), 'row')}, {counted(len(summary), 'column')}\n")
    print(aligned([list(summary.columns), *rows], "<<>><"))
