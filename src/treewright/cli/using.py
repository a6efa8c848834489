"""``treewright predict`` and ``describe``."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from treewright.cli.reading import Reader, files_of
from treewright.data.conform import unseen_categories
from treewright.data.frames import as_frame
from treewright.data.schema import Level, Target, spell_level
from treewright.errors import TreewrightError, counted, listing, notice
from treewright.evaluation.merging import distinct_rows
from treewright.files import refuse_overwriting, replacing
from treewright.learn.registry import load_checked
from treewright.model.model import Answers, outcome_on
from treewright.scale.resources import Resources
from treewright.scale.streaming import counting_from, pieces
from treewright.show.spreadsheet import csv_line

ROWS_IN_WRITE = 65_536


def run_predict(
    model_path: Path, data: Path, resources: Resources, reader: Reader, keep: Sequence[str], output: Path | None
) -> None:
    refuse_overwriting(output, model_path, *files_of(data))
    model = load_checked(model_path)
    target, tested = model.schema.target, model.body.tested_columns
    n_rows, n_unseen = 0, 0
    examples: dict[str, Level] = {}
    with ExitStack() as stack:
        files = stack.enter_context(closing(pieces(data, reader.options(), resources, model.schema, set(tested), keep)))
        for number, file in enumerate(files):
            rows = as_frame(file.frame)
            with counting_from(n_rows):
                outcome = outcome_on(model.body, rows)
            count, found = unseen_categories(rows, model.schema, tested)
            n_rows, n_unseen, examples = n_rows + rows.n_rows, n_unseen + count, found | examples
            if number == 0:
                heading = _heading(target, file.keys)
                stream = sys.stdout.buffer if output is None else stack.enter_context(replacing(output))
                stream.write(heading)
            stream.writelines(_lines(outcome, target, file.keys))
    if n_unseen:
        names = [column.name for column in model.schema.columns if column.name in examples]
        notice(
            f"{counted(n_unseen, 'row')} held a category that the model never saw, such as {examples[names[0]]!r}, "
            f"in {listing(names, most=20)}. Each such value is taken as unknown."
        )
    if output is not None:
        notice(f"Wrote {counted(n_rows, 'prediction')} to {output}.")


def _heading(target: Target, keys: dict[str, Any]) -> bytes:
    names = ["prediction", *(f"p_{spell_level(target.classes[label])}" for label in target.sorted_seen)]
    if taken := keys.keys() & names:
        raise TreewrightError(f"--keep {listing(taken)} would repeat a name in the output. Rename that column.")
    return csv_line([*keys, *names])


def _lines(outcome: Answers, target: Target, keys: dict[str, Any]) -> Iterator[bytes]:
    answers = outcome.answers()
    shares = np.empty((len(answers), 0)) if target.is_numeric else outcome.probabilities(target.sorted_seen)
    for start in range(0, len(answers), ROWS_IN_WRITE):
        rows = slice(start, start + ROWS_IN_WRITE)
        # Many rows share their answer, so each is worded once.
        which, samples = distinct_rows([answers[rows], *shares[rows].T])
        lines = [
            csv_line([answer if target.is_numeric else target.classes[answer], *rest])
            for answer, rest in zip(answers[rows][samples].tolist(), shares[rows][samples].tolist(), strict=True)
        ]
        written = np.array(lines, dtype=object)[which]
        if keys:
            cells = zip(*(column[rows].tolist() for column in keys.values()), strict=True)
            written = np.array([csv_line([*row, ""])[:-1] for row in cells], dtype=object) + written
        yield b"".join(written)
