"""The work of ``treewright predict``."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from treewright.cli.reading import Reader, files_of
from treewright.data.conform import UnseenCategories
from treewright.errors import counted, notice
from treewright.files import refuse_overwriting
from treewright.learn.registry import load_checked
from treewright.model.model import outcome_on
from treewright.model.segments import segmented
from treewright.scale.resources import Resources
from treewright.scale.streaming import counting_from, pieces
from treewright.show.prediction_files import Predictions, prediction_writer
from treewright.show.segments.reasons import ReasonWording


def run_predict(
    model_path: Path,
    data: Path,
    resources: Resources,
    reader: Reader,
    keep: Sequence[str],
    leaf: bool,
    reasons: int | None,
    output: Path | None,
) -> None:
    """Write a saved model's answer for each row of a table, which is read a piece at a time."""
    refuse_overwriting(output, model_path, *files_of(data))
    model = load_checked(model_path)
    target, tested = model.schema.target, model.predictor.tested_columns
    n_rows, unseen = 0, UnseenCategories()
    if leaf:
        segmented(model)  # This refuses a model that has no numbered leaves.
    wording = None if reasons is None else ReasonWording(model, reasons)
    names = ["leaf"] * leaf + (wording.names if wording else [])
    with ExitStack() as stack:
        files = stack.enter_context(closing(pieces(data, reader.options(), resources, model.schema, set(tested), keep)))
        for number, file in enumerate(files):
            rows = file.frame
            with counting_from(n_rows):
                if wording is None:
                    outcome, codes = outcome_on(model.predictor, rows, unseen=unseen), np.empty((0, 0))
                else:
                    outcome, codes = wording.of_rows(rows, None, unseen)
            n_rows += rows.n_rows
            if number == 0:
                write = stack.enter_context(prediction_writer(output, target, list(file.keys), names, resources))
            shares = np.empty((rows.n_rows, 0)) if target.is_numeric else outcome.probabilities(target.sorted_seen)
            extras = [*([outcome.numbers()] if leaf else []), *codes]
            texts = wording.texts if wording else []
            write(Predictions(list(file.keys.values()), outcome.answers(), shares, extras, texts))
    unseen.report()
    if output is not None:
        notice(f"Wrote {counted(n_rows, 'prediction')} to {output}.")
