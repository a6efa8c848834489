"""``treewright evaluate``, ``cv`` and ``compare``."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treewright.cli.problem import Problem, Request
from treewright.cli.reading import Reader, files_of
from treewright.cli.settings import parse_costs
from treewright.data.columns import Values
from treewright.data.frames import as_frame
from treewright.errors import TreewrightError, notice
from treewright.evaluation.comparing import Terms, compared
from treewright.evaluation.testing import on_rows
from treewright.evaluation.validation import Design, cross_validated
from treewright.files import refuse_overwriting
from treewright.learn.registry import costs_of, learner_and_task, load_checked
from treewright.learn.reviewing import Labelled
from treewright.model.storage import save_model
from treewright.show.comparisons import Comparison
from treewright.show.evaluations import MOST_PARTS_SHOWN, Evaluation
from treewright.show.reports import Report
from treewright.show.validations import CrossValidation


@dataclass(frozen=True)
class Dealing:
    """``folds`` is a number, or the name of a column."""

    folds: str
    repeats: int
    seed: int

    def design(self, problem: Problem) -> Design:
        cv = int(self.folds) if self.folds.removeprefix("-").isdecimal() else self.folds
        return Design(problem.frame, problem.selection, None, problem.request.weights, cv, self.repeats, self.seed)


@dataclass(frozen=True)
class Choosing:
    learners: tuple[str, ...]
    max_size: int
    measure: str | None
    test: Path | None
    output: Path | None
    shows_all: bool


def run_evaluate(
    model_path: Path,
    data: Path,
    costs: tuple[str, ...],
    weights: str | None,
    reader: Reader,
    whole: bool,
    as_json: bool,
) -> None:
    model = load_checked(model_path)
    rows = Labelled(as_frame(reader.read(data, model.schema).frame), weights=weights)
    result = on_rows(model, rows, parse_costs(costs, Values(model.schema.target.column, np.empty(0))))
    print_report(Evaluation(result, None if whole else MOST_PARTS_SHOWN), as_json)


def run_cv(request: Request, learner_name: str | None, pairs: tuple[str, ...], dealing: Dealing, as_json: bool) -> None:
    problem = Problem(request, pairs)
    learner, settings = problem.learner_and_settings(learner_name)
    problem.mention_guesses(learner_and_task(learner_name, request.task, problem.target)[1])
    print_report(CrossValidation(cross_validated(learner, settings, dealing.design(problem))), as_json)


def run_compare(request: Request, dealing: Dealing, choosing: Choosing, as_json: bool) -> None:
    refuse_overwriting(choosing.output, *files_of(request.data, choosing.test))
    problem = Problem(request)
    task = learner_and_task(None, request.task, problem.target)[1]
    problem.mention_guesses(task)
    names = [name.strip() for given in choosing.learners for name in given.split(",")] or None
    costs = problem.values.get("costs") or costs_of(problem.frame, problem.selection.target)
    terms = Terms(task, names, choosing.max_size, choosing.measure and choosing.measure.lower(), costs, request.formula)
    path = choosing.test
    test = None if path is None else lambda schema: as_frame(request.reader.read(path, schema).frame)
    result = compared(dealing.design(problem), terms, test)
    print_report(Comparison(result, shows_all=choosing.shows_all), as_json)
    if choosing.output is not None:
        if result.recommended is None or result.recommended.model is None:
            raise TreewrightError(f"No model is recommended, so {choosing.output} was not written. Raise --max-size.")
        save_model(result.recommended.model, choosing.output)
        notice(f"Saved the recommended model, fitted on all rows, in {choosing.output}.")


def print_report(report: Report, as_json: bool) -> None:
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)
