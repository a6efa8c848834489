"""``treewright fit``."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from treewright.cli.settings import parse_settings
from treewright.cli.using import read_for
from treewright.data.frames import as_frame
from treewright.data.reading import read
from treewright.data.schema import Schema
from treewright.data.splitting import split
from treewright.data.training import column_of
from treewright.errors import TreewrightError, counted, notice
from treewright.evaluate.confusion import truth_of
from treewright.files import refuse_overwriting
from treewright.kernels import Runner
from treewright.learn.registry import DEFAULT_LEARNER, Fit, fit_frame, learner_named, selection_for
from treewright.model.model import CELLS_FOR_EACH_PREDICTION, outcome_on
from treewright.model.predict import send_down
from treewright.model.storage import save_model
from treewright.model.tree import Tree
from treewright.show.conditions import printable
from treewright.show.tables import aligned, confusion_text
from treewright.show.text import tree_text

MOST_TREE_LINES = 40
MOST_NAMES = 20


@dataclass(frozen=True)
class FitRequest:
    data: Path
    target: str | None
    formula: str | None
    learner: str | None
    settings: tuple[str, ...]
    test: Path | None
    holdout: float | None
    seed: int
    weights: str | None
    encoding: str | None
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
    refuse_overwriting(request.output, request.data, request.data.parent / f"{request.data.stem}.names", request.test)
    learner = learner_named(request.learner or DEFAULT_LEARNER)
    settings = learner.settings.of(values)

    train, test = read(request.data, encoding=request.encoding), None
    n_read, whole = len(train), as_frame(train)
    last_name = next((name for name in reversed(whole.names) if name != request.weights), "")
    selection = selection_for(whole, settings, request.target or last_name, request.weights)
    if request.holdout is not None:
        train, test = split(train, request.holdout, random_state=request.seed, stratify=selection.target)
    fit = fit_frame(learner, settings, as_frame(train), selection, weights=request.weights)
    if request.test is not None:
        test = read_for(fit.table.schema, request.test, request.encoding)

    figures = {"data": str(request.data), "rows_read": n_read, **_figures(fit, test, settings.n_jobs)}
    if request.output is not None:
        save_model(fit.model, request.output)
    if request.as_json:
        print(json.dumps(figures, indent=2))
    else:
        guessed = request.target is None and settings.formula is None
        print(_introduction(figures, fit.table.schema, guessed), _tree(fit.model.tree), _results(figures), sep="\n\n")
    if request.output is not None:
        notice(f"Saved the model in {request.output}.")


def _figures(fit: Fit, test: Any, n_jobs: int | None) -> dict[str, Any]:
    table, schema = fit.table, fit.table.schema
    figures: dict[str, Any] = {
        "learner": fit.model.learner,
        "target": schema.target.name,
        "columns": {column.name: column.kind for column in schema.columns},
        "training_rows": table.n_rows,
    }
    trees = {"grown": fit.grown, "pruned": fit.model.tree}
    with Runner(table.n_rows * CELLS_FOR_EACH_PREDICTION, n_jobs) as runner:
        for name, tree in trees.items():
            wrong = send_down(tree, table.cells, np.arange(table.n_rows), runner).labels() != table.labels
            figures[name] = {"nodes": len(tree), "leaves": tree.n_leaves, "training_errors": int(wrong.sum())}
    if test is not None:
        frame = as_frame(test)
        truth = truth_of(column_of(frame, schema.target.name, "the target of the test rows"), schema.target)
        for name, tree in trees.items():
            predicted = outcome_on(tree, frame, n_jobs).labels()
            figures[name]["test_errors"] = truth.errors(predicted)
        figures["test_rows"] = truth.n_known
        figures["test_error_rate"] = truth.errors(predicted) / truth.n_known
        figures["confusion"] = {"classes": truth.classes, "counts": truth.confusion(predicted).tolist()}
    return figures


def _introduction(figures: dict[str, Any], schema: Schema, guessed_target: bool) -> str:
    target = schema.target
    classes = [level for level, seen in zip(target.classes, target.seen, strict=True) if seen]
    guess = " (the last column; --target names another)" if guessed_target else ""
    lines = [
        f"Read {counted(figures['rows_read'], 'row')} from {figures['data']}.",
        f"Target: {printable(target.name)}{guess}, taken as {counted(len(classes), 'class', 'classes')}: "
        + _some(classes),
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


def _tree(tree: Tree) -> str:
    text = tree_text(tree, max_lines=MOST_TREE_LINES)
    n_shown = text.count("\n") + 1
    folded = f"\n({n_shown} of {len(tree):,} nodes; `treewright show` prints a saved tree whole)"
    return text + (folded if n_shown < len(tree) else "")


def _results(figures: dict[str, Any]) -> str:
    parts = [part for part in ("training", "test") if f"{part}_rows" in figures]
    rows = [["", "nodes", "leaves", *(f"{part} errors" for part in parts)]]
    for heading, tree in (("Before pruning", figures["grown"]), ("After pruning", figures["pruned"])):
        errors = [
            f"{tree[f'{part}_errors']:,} ({tree[f'{part}_errors'] / figures[f'{part}_rows']:.1%})" for part in parts
        ]
        rows.append([heading, f"{tree['nodes']:,}", f"{tree['leaves']:,}", *errors])
    text = aligned(rows, "<" + ">" * (len(rows[0]) - 1))
    if "confusion" not in figures:
        return text
    confusion = confusion_text(figures["confusion"]["classes"], np.array(figures["confusion"]["counts"]))
    return f"{text}\n\nOn {counted(figures['test_rows'], 'test row')}:\n{confusion}"
