"""What ``treewright fit`` says: what it read and guessed, and how well the model does."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from treewright.cli.problem import Problem
from treewright.data.schema import Schema
from treewright.errors import counted, listing, notices_once
from treewright.evaluation.notices import remark_on_gap, remarks_on_fit
from treewright.evaluation.testing import Evaluator, training_loss
from treewright.learn.compact.settings import CompactCommon
from treewright.learn.registry import Fit, Learner
from treewright.learn.reviewing import Labelled
from treewright.learn.settings import Settings, changed
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Runner
from treewright.show.conditions import printable
from treewright.show.evaluations import Evaluation
from treewright.show.figures import percent, rounded, rows_text
from treewright.show.models import brief_text
from treewright.show.printing import blocks_text
from treewright.show.tables import aligned, confusion_grid, records_text

MOST_NAMES = 20
KIND_HEADINGS = {"number": "Numbers", "date": "Dates", "category": "Categories", "boolean": "Booleans"}
# The sizes that are offered beside a larger tree of the compact learner's own size, by their keys among the figures.
OFFERED_SIZES = {f"at_most_{size}_leaves": size for size in (32, 16, 8)}


def smaller_trees(fit: Fit, learner: Learner, settings: Settings, runner: Runner) -> dict[str, Predictor]:
    """Fit the trees that ``--leaves`` would give, if the compact learner chose a size that is hard to read."""
    is_own_size = isinstance(settings, CompactCommon) and settings.max_leaf_nodes is None
    if not is_own_size or fit.model.predictor.size()["leaves"] <= max(OFFERED_SIZES.values()):
        return {}
    return {
        key: learner.fit(fit.table, changed(settings, max_leaf_nodes=size), runner).predictor
        for key, size in OFFERED_SIZES.items()
    }


def fit_figures(
    fit: Fit, smaller: dict[str, Predictor], test: Iterable[Labelled] | None, runner: Runner
) -> tuple[dict[str, Any], Evaluation | None]:
    """The figures of a fit and of any smaller trees, and how it did on the test rows, which come in pieces."""
    table, schema = fit.table, fit.table.schema
    figures: dict[str, Any] = {
        "learner": fit.model.learner,
        "target": schema.target.name,
        "task": schema.target.task,
        "columns": {column.name: column.kind for column in schema.columns},
        "training_rows": table.n_rows,
    }
    predictors: dict[str, Predictor] = {"grown": fit.grown} if fit.grown else {}
    predictors |= {"final": fit.model.predictor, **smaller}
    tested = {} if test is None else _tested(fit, predictors, test)
    weighted = ["training"] * table.has_row_weights + ["test"] * bool(tested and tested["final"].scores.is_weighted)
    figures |= {"weighted": weighted} if weighted else {}
    for name, predictor in predictors.items():
        losses = {}
        # A model that holds its rows would look each one up: that says nothing, and takes the square of their number.
        if not predictor.n_rows_held:
            losses["training"] = training_loss(predictor, table, runner, fit.model.settings["n_jobs"])
        if tested:
            scores = tested[name].scores
            losses["test"] = scores.error if scores.classes else scores.mean_errors[0], scores.n_wrong
        figures[name] = predictor.size()
        for part, (loss, n_wrong) in losses.items():
            figures[name] |= {f"{part}_rmse": loss**0.5} if schema.target.is_numeric else {f"{part}_errors": n_wrong}
            if part in weighted and not schema.target.is_numeric:
                figures[name][f"weighted_{part}_error"] = loss
    evaluation = tested.get("final")
    if evaluation is not None:
        scores = evaluation.scores
        figures |= {"test_rows": scores.n_rows, "test": evaluation.figures}
        if scores.classes:
            figures["test_error_rate"] = scores.error
            figures["confusion"] = {"classes": scores.classes, "counts": scores.confusion}
    return figures | {name: value for name, value in fit.model.metadata.items() if name != "training"}, evaluation


def _tested(fit: Fit, predictors: dict[str, Predictor], test: Iterable[Labelled]) -> dict[str, Evaluation]:
    evaluators = {
        name: Evaluator(replace(fit.model, predictor=predictor), keeps_rows=False)
        for name, predictor in predictors.items()
    }
    with notices_once():
        for rows in test:
            for evaluator in evaluators.values():
                evaluator.add(rows)
        return {name: Evaluation(evaluator.result()) for name, evaluator in evaluators.items()}


def summary_text(fit: Fit, problem: Problem, figures: dict[str, Any], evaluation: Evaluation | None) -> str:
    """What was read and guessed, the model in brief, and its figures."""
    introduction = _introduction(figures, fit.table.schema, problem)
    return "\n\n".join([introduction, brief_text(fit.model), *_results(figures, evaluation)])


def remarks(fit: Fit, figures: dict[str, Any]) -> Iterator[str]:
    """The signs that the fit went wrong, in one line each."""
    yield from remarks_on_fit(fit.model.predictor, fit.table)
    if "test" in figures and isinstance(fit.model.predictor, Tree | RuleSet) and not fit.model.is_judged_by_rates:
        final, is_numeric = figures["final"], fit.table.targets is not None
        training = final["training_rmse"] if is_numeric else final["training_errors"] / fit.table.n_rows
        training = final.get("weighted_training_error", training)
        held_out = figures["test"]["rmse" if is_numeric else "error"]
        if gap := remark_on_gap(training, held_out, figures["test_rows"], is_numeric):
            yield gap


def _introduction(figures: dict[str, Any], schema: Schema, problem: Problem) -> str:
    target = schema.target
    classes = [level for level, seen in zip(target.classes, target.seen, strict=True) if seen]
    guess = " (the last column; --target names another)" if problem.is_target_guessed else ""
    taken = "numbers" if target.is_numeric else f"{counted(len(classes), 'class', 'classes')}: {_some(classes)}"
    other = (
        f" (--task {'classes' if target.is_numeric else 'numbers'} overrides that)" if problem.is_task_guessed else ""
    )
    lines = [
        f"Read {counted(figures['rows_read'], 'row')} from {figures['data']} ({figures['format']}).",
        f"Target: {printable(target.name)}{guess}, taken as {taken}{other}",
    ]
    for kind, heading in KIND_HEADINGS.items():
        if names := [column.name for column in schema.columns if column.kind == kind]:
            lines.append(f"{heading}: {_some(names)}")
    rows = rows_text(figures["training_rows"], "training" in figures.get("weighted", ()))
    lines.append(f"Learner: {figures['learner']}, on {rows}")
    return "\n".join(textwrap.fill(line, 110, subsequent_indent="    ", break_on_hyphens=False) for line in lines)


def _some(items: list[Any]) -> str:
    return listing(items, MOST_NAMES, printable)


def _results(figures: dict[str, Any], evaluation: Evaluation | None) -> Iterator[str]:
    if "xerror" in figures.get("cp_table", [{}])[0]:
        yield records_text(figures["cp_table"])
    headings = {"grown": "Before pruning", "final": "After pruning"} if "grown" in figures else {"final": ""}
    if offered := {key: f"--leaves {size}" for key, size in OFFERED_SIZES.items() if key in figures}:
        headings = {"final": "This tree", **offered}
    rows = [["", *(name.replace("_", " ").replace("rmse", "RMSE") for name in figures["final"])]]
    rows += [
        [heading, *(_cell(name, value, figures) for name, value in figures[key].items())]
        for key, heading in headings.items()
    ]
    yield aligned(rows, "<" + ">" * (len(rows[0]) - 1))
    if evaluation is not None:
        yield blocks_text([evaluation.test_summary()])
        if evaluation.scores.classes:
            yield aligned(*confusion_grid(evaluation.scores.classes, evaluation.scores.confusion))


def _cell(name: str, value: Any, figures: dict[str, Any]) -> str:
    if name.endswith("_errors"):
        part = name.removesuffix("_errors")
        if part in figures.get("weighted", ()):
            return counted(value, "row")
        return f"{value:,} ({percent(value / figures[f'{part}_rows'], 1)})"
    if name.endswith("_error"):
        return percent(value, 1)
    return rounded(value) if name.endswith("_rmse") else f"{value:,}"
