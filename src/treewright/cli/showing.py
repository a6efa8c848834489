"""The work of the commands that write a saved model in another form: ``show`` and ``export``."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from treewright.allowed import one_of, whole_from
from treewright.cli.arguments import ShowOptions
from treewright.cli.pairs import parse_values
from treewright.cli.reading import Reader, files_of
from treewright.errors import TreewrightError, counted, notice
from treewright.evaluation.testing import on_rows
from treewright.files import refuse_overwriting, replacing
from treewright.learn.registry import load_checked
from treewright.learn.reviewing import Labelled
from treewright.model.model import Model
from treewright.scale.holdout import RowSubset
from treewright.show.evaluations import Evaluation
from treewright.show.models import headline, model_text
from treewright.show.rules import rule_table, rule_table_text
from treewright.show.spreadsheet import csv_lines

PICTURE_SUFFIXES = (".svg", ".png", ".pdf")
PICTURE_OPTIONS = ("max_depth", "node", "style", "tree", "max_rules", "title")
# The options that each plot takes.
PLOTS = {
    "importance": (),
    "pruning": ("test", "weights"),
    "confusion": ("test", "weights"),
    "roc": ("test", "weights", "positive"),
    "gains": ("test", "weights", "positive"),
}


def run_show(model_path: Path, options: ShowOptions, reader: Reader, output: Path | None) -> None:
    """Print a saved model, or write the picture, report or table that the output's suffix asks for."""
    refuse_overwriting(output, model_path, *files_of(options.test), *files_of(options.highlight))
    suffix = None if output is None else output.suffix.lower()
    if suffix not in (None, ".csv", ".html", ".htm", *PICTURE_SUFFIXES):
        raise TreewrightError(
            f"Cannot tell what to write to {output}. End the name in .svg, .png or .pdf for a picture, in .html for a "
            "report, or in .csv for the rules."
        )
    model = load_checked(model_path)
    if output is None or suffix == ".csv":
        _show_as_text(model, options, output)
    elif suffix not in PICTURE_SUFFIXES:
        _write_report(model, options, reader, output)
        notice(f"Wrote the report to {output}.")
    else:
        (_draw_model if options.plot is None else _draw_plot)(model, options, reader, output)
        notice(f"Wrote the picture to {output}.")


def _write_report(model: Model, options: ShowOptions, reader: Reader, output: Path) -> None:
    from treewright.evaluation.segments.question import Question
    from treewright.show.report.document import document_of

    options.allow_only(("test", "weights", "by", "period", "value", "accept", "title"), "a report")
    period: Any = options.period
    question = Question(options.by, period, values=parse_values(options.value), accept=options.accept)
    document_of(model, _test_rows(model, options, reader), options.title, question).save(output)


def _show_as_text(model: Model, options: ShowOptions, output: Path | None) -> None:
    options.allow_only(("max_depth", "rules"), "text")
    if not options.rules and output is None:
        print(f"{headline(model)}\n\n{model_text(model, options.max_depth)}")
        return
    if options.max_depth is not None:
        raise TreewrightError("--max-depth folds a tree, not its rules. For fewer rules, use `treewright prune`.")
    if output is None:
        print(f"{headline(model)}\n\n{rule_table_text(model.predictor)}")
        return
    table = rule_table(model.predictor)
    with replacing(output) as stream:
        stream.writelines(csv_lines(table))
    notice(f"Wrote {counted(len(table['number']), 'rule')} to {output}.")


def _draw_model(model: Model, options: ShowOptions, reader: Reader, output: Path) -> None:
    from treewright.show.pictures.models import PlotOptions, plot_model

    if options.row is not None and options.highlight is None:
        raise TreewrightError("--row picks a row of the table that --highlight names. Give that too.")
    options.allow_only((*PICTURE_OPTIONS, "highlight", "row"), "the picture of a model")
    choices: dict[str, Any] = {name: value for name in PICTURE_OPTIONS if (value := getattr(options, name)) is not None}
    if options.highlight is not None:
        frame = reader.read(options.highlight, model.schema, only=set(model.predictor.tested_columns)).frame
        row = 1 if options.row is None else options.row
        whole_from(1, frame.n_rows).require("--row", row)
        choices["highlight"] = RowSubset(frame, np.array([row - 1]))
    plot_model(model, PlotOptions(**choices), output)


def _draw_plot(model: Model, options: ShowOptions, reader: Reader, output: Path) -> None:
    from treewright.show.pictures.charts import path_picture
    from treewright.show.pictures.importance import importance_picture

    one_of(*PLOTS).require("--plot", options.plot)
    options.allow_only(("plot", *PLOTS[str(options.plot)]), f"--plot {options.plot}")
    rows = _test_rows(model, options, reader)
    if options.plot == "importance":
        importance_picture(model).save(output)
    elif options.plot == "pruning":
        path_picture(model, rows, None).save(output)
    elif rows is None:
        raise TreewrightError(f"--plot {options.plot} needs labelled rows. Give a table of them with --test.")
    elif options.plot == "confusion":
        Evaluation(on_rows(model, rows)).plot_confusion(output)
    else:
        result = Evaluation(on_rows(model, rows))
        (result.plot_roc if options.plot == "roc" else result.plot_gains)(output, positive=options.positive)


def _test_rows(model: Model, options: ShowOptions, reader: Reader) -> Labelled | None:
    if options.test is not None:
        return reader.labelled(options.test, model.schema, options.weights)
    if options.weights is not None:
        raise TreewrightError("--weights names a column of the table that --test names. Give that too.")
    return None


def run_export(
    model: Path,
    to: str,
    dialect: str | None,
    table: str | None,
    keep: Sequence[str],
    columns: Sequence[str],
    leaf: bool,
    reasons: int | None,
    output: Path | None,
) -> None:
    """Write a saved model in another language, to a file or to standard output."""
    from treewright.export.formats import export_text

    refuse_overwriting(output, model)
    if unpaired := [pair for pair in columns if "=" not in pair]:
        raise TreewrightError(f"--column {unpaired[0]} gives only one name. Write MODEL_NAME=TABLE_NAME.")
    renamed = dict(pair.rsplit("=", 1) for pair in columns)
    text = export_text(
        load_checked(model), to, dialect=dialect, table=table, keep=keep, columns=renamed, leaf=leaf, reasons=reasons
    )
    if output is None:
        # The terminal's encoding may lack a category's letters, and any stand-in for them would change the answers.
        sys.stdout.buffer.write(text.encode())
        return
    with replacing(output) as stream:
        stream.write(text.encode())
    notice(f"Wrote {output}.")
