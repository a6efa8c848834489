"""``treewright fit``."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from treewright.cli.reading import Reader, files_of
from treewright.cli.settings import parse_costs, parse_settings
from treewright.data.frames import as_frame
from treewright.data.schema import Schema
from treewright.data.splitting import split
from treewright.data.training import column_of
from treewright.errors import TreewrightError, counted, notice
from treewright.evaluation.confusion import truth_of
from treewright.files import refuse_overwriting
from treewright.kernels import Runner
from treewright.learn.registry import Fit, fit_frame, learner_and_task, selection_for, with_costs_of
from treewright.learn.reviewing import Labelled
from treewright.model.model import Body, answers_for, outcome_on
from treewright.model.storage import save_model
from treewright.show.conditions import printable
from treewright.show.models import brief_text, size_of
from treewright.show.tables import aligned, confusion_text, records_text
from treewright.show.text import rounded

MOST_NAMES = 20


@dataclass(frozen=True)
class FitRequest:
    data: Path
    target: str | None
    formula: str | None
    learner: str | None
    task: str | None
    settings: tuple[str, ...]
    costs: tuple[str, ...]
    test: Path | None
    holdout: float | None
    seed: int
    weights: str | None
    reader: Reader
    output: Path | None
    as_json: bool


def run_fit(request: FitRequest) -> None:
    values = parse_settings(request.settings)
    if request.formula is not None:
        values["formula"] = request.formula
    if request.target is not None and values.get("formula") is not None:
        raise TreewrightError("--target and --formula both name the target. Give only one.")
    if request.test is not None and request.holdout is not None:
        raise TreewrightError("--test and --holdout both give rows to test on. Give only one.")
    refuse_overwriting(request.output, *files_of(request.data, request.test))

    file = request.reader.read(request.data)
    train, test = file.frame, None
    n_read, whole = len(train), as_frame(train)
    last_name = next((name for name in reversed(whole.names) if name != request.weights), "")
    selection = selection_for(whole, values.get("formula"), request.target or last_name, request.weights)
    target = column_of(whole, selection.target, "the target")
    if request.costs:
        values["costs"] = parse_costs(request.costs, target)
    learner, task = learner_and_task(request.learner, request.task, target)
    settings = learner.settings(task, with_costs_of(whole, selection.target, learner, values))
    if request.holdout is not None:
        train, test = split(train, request.holdout, random_state=request.seed, stratify=selection.target)
    fit = fit_frame(learner, settings, as_frame(train), selection, weights=request.weights)
    if request.test is not None:
        test = request.reader.read(request.test, fit.table.schema).frame

    figures = {"data": file.source, "format": file.form, "notes": file.notes, "rows_read": n_read}
    figures |= _figures(fit, test, settings.n_jobs)
    if request.output is not None:
        save_model(fit.model, request.output)
    if request.as_json:
        print(json.dumps(figures, indent=2))
    else:
        guessed = request.target is None and settings.formula is None
        may_differ = request.task is None and target.column.kind == "number"
        introduction = _introduction(figures, fit.table.schema, guessed, may_differ)
        print(introduction, brief_text(fit.model), *_results(figures, fit.model.figures), sep="\n\n")
    if request.output is not None:
        notice(f"Saved the model in {request.output}.")


def _figures(fit: Fit, test: Any, n_jobs: int | None) -> dict[str, Any]:
    table, schema = fit.table, fit.table.schema
    figures: dict[str, Any] = {
        "learner": fit.model.learner,
        "target": schema.target.name,
        "task": schema.target.task,
        "columns": {column.name: column.kind for column in schema.columns},
        "training_rows": table.n_rows,
    }
    bodies: dict[str, Body] = {"grown": fit.grown, "final": fit.model.body} if fit.grown else {"final": fit.model.body}
    with Runner(0, n_jobs) as runner:
        tables = {"training": table}
        if test is not None and schema.target.is_numeric:
            tables["test"] = Labelled(as_frame(test)).as_read_by(fit.model, runner)
            figures["test_rows"] = tables["test"].n_rows
        for name, body in bodies.items():
            figures[name] = size_of(body)
            for part, rows in tables.items():
                loss = rows.mean_loss(answers_for(body, rows, runner), None)
                figures[name] |= (
                    {f"{part}_rmse": loss**0.5}
                    if schema.target.is_numeric
                    else {f"{part}_errors": round(loss * rows.n_rows)}
                )
    if test is not None and not schema.target.is_numeric:
        frame = as_frame(test)
        truth = truth_of(column_of(frame, schema.target.name, "the target of the test rows"), schema.target)
        for name, body in bodies.items():
            predicted = outcome_on(body, frame, n_jobs).answers()
            figures[name]["test_errors"] = truth.errors(predicted)
        figures["test_rows"] = truth.n_known
        figures["test_error_rate"] = truth.errors(predicted) / truth.n_known
        figures["confusion"] = {"classes": truth.classes, "counts": truth.confusion(predicted).tolist()}
    return figures | fit.model.figures


def _introduction(figures: dict[str, Any], schema: Schema, guessed_target: bool, guessed_task: bool) -> str:
    target = schema.target
    classes = [level for level, seen in zip(target.classes, target.seen, strict=True) if seen]
    guess = " (the last column; --target names another)" if guessed_target else ""
    taken = "numbers" if target.is_numeric else f"{counted(len(classes), 'class', 'classes')}: {_some(classes)}"
    other = f" (--task {'classes' if target.is_numeric else 'numbers'} overrides that)" if guessed_task else ""
    lines = [
        f"Read {counted(figures['rows_read'], 'row')} from {figures['data']} ({figures['format']}).",
        f"Target: {printable(target.name)}{guess}, taken as {taken}{other}",
    ]
    for kind, heading in {
        "number": "Numbers",
        "date": "Dates",
        "category": "Categories",
        "boolean": "Booleans",
    }.items():
        if names := [column.name for column in schema.columns if column.kind == kind]:
            lines.append(f"{heading}: {_some(names)}")
    lines.append(f"Learner: {figures['learner']}, on {counted(figures['training_rows'], 'row')}")
    return "\n".join(textwrap.fill(line, 110, subsequent_indent="    ", break_on_hyphens=False) for line in lines)


def _some(items: list[Any]) -> str:
    rest = f" and {len(items) - MOST_NAMES:,} more" if len(items) > MOST_NAMES else ""
    return ", ".join(map(printable, items[:MOST_NAMES])) + rest


def _results(figures: dict[str, Any], learners_own: dict[str, Any]) -> Iterator[str]:
    if "xerror" in learners_own.get("cp_table", [{}])[0]:
        yield records_text(learners_own["cp_table"])
    headings = {"grown": "Before pruning", "final": "After pruning"} if "grown" in figures else {"final": ""}
    rows = [["", *(name.replace("_", " ").replace("rmse", "RMSE") for name in figures["final"])]]
    rows += [
        [heading, *(_cell(name, value, figures) for name, value in figures[key].items())]
        for key, heading in headings.items()
    ]
    yield aligned(rows, "<" + ">" * (len(rows[0]) - 1))
    if "confusion" in figures:
        confusion = confusion_text(figures["confusion"]["classes"], np.array(figures["confusion"]["counts"]))
        yield f"On {counted(figures['test_rows'], 'test row')}:\n{confusion}"


def _cell(name: str, value: Any, figures: dict[str, Any]) -> str:
    if name.endswith("_errors"):
        return f"{value:,} ({value / figures[name.replace('errors', 'rows')]:.1%})"
    return rounded(value) if name.endswith("_rmse") else f"{value:,}"
