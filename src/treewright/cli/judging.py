"""``treewright evaluate``, ``cv`` and ``compare``."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np

from treewright.cli.arguments import Aim, Dealing, Method
from treewright.cli.commands.learning import Choosing
from treewright.cli.problem import Problem
from treewright.cli.reading import Reader, check_output
from treewright.cli.settings import parse_costs
from treewright.data.columns import Values
from treewright.data.frames import Frame, as_frame
from treewright.errors import TreewrightError, notice
from treewright.evaluation.comparing import Terms, compared
from treewright.evaluation.testing import on_pieces
from treewright.evaluation.validation import Design, cross_validated
from treewright.learn.registry import costs_of, learner_and_task, load_checked
from treewright.learn.reviewing import Labelled
from treewright.model.storage import save_model
from treewright.scale.resources import Resources
from treewright.scale.stored import is_stored, open_folder
from treewright.scale.streaming import pieces
from treewright.show.comparisons import Comparison
from treewright.show.evaluations import MOST_PARTS_SHOWN, Evaluation
from treewright.show.reports import Report
from treewright.show.validations import CrossValidation


def run_evaluate(
    model_path: Path,
    data: Path,
    costs: tuple[str, ...],
    weights: str | None,
    resources: Resources,
    reader: Reader,
    whole: bool,
    as_json: bool,
) -> None:
    model = load_checked(model_path)
    charges = parse_costs(costs, Values(model.schema.target.column, np.empty(0)))
    with closing(pieces(data, reader.options(), resources, model.schema)) as files:
        rows = (Labelled(as_frame(file.frame), weights=weights) for file in files)
        result = on_pieces(model, rows, charges, keeps_rows=False)
    print_report(Evaluation(result, None if whole else MOST_PARTS_SHOWN), as_json)


def run_cv(
    data: Path, aim: Aim, method: Method, dealing: Dealing, resources: Resources, reader: Reader, as_json: bool
) -> None:
    problem = Problem(_frame_in(data, reader), aim, method, dealing.folds)
    learner, settings = problem.learner_and_settings()
    problem.mention_guesses(learner_and_task(method.learner, aim.task, problem.target)[1])
    with resources.cluster_budget() as budget:
        result = cross_validated(learner, settings, _design(problem, dealing), budget)
    print_report(CrossValidation(result), as_json)


def run_compare(
    data: Path,
    aim: Aim,
    choosing: Choosing,
    dealing: Dealing,
    resources: Resources,
    reader: Reader,
    output: Path | None,
    as_json: bool,
) -> None:
    check_output(output, data, choosing.test)
    problem = Problem(_frame_in(data, reader), aim, folds=dealing.folds)
    task = learner_and_task(None, aim.task, problem.target)[1]
    problem.mention_guesses(task)
    names = [name.strip() for given in choosing.learners for name in given.split(",")] or None
    costs = problem.values.get("costs") or costs_of(problem.frame, problem.selection.target)
    terms = Terms(task, names, choosing.max_size, choosing.measure and choosing.measure.lower(), costs, aim.formula)
    path = choosing.test
    test = None if path is None else lambda schema: as_frame(reader.read(path, schema).frame)
    with resources.cluster_budget() as budget:
        result = compared(_design(problem, dealing), terms, test, budget)
    print_report(Comparison(result, shows_all=choosing.everything), as_json)
    if output is not None:
        if result.recommended is None or result.recommended.model is None:
            raise TreewrightError(f"No model is recommended, so {output} was not written. Raise --max-size.")
        save_model(result.recommended.model, output)
        notice(f"Saved the recommended model, fitted on all rows, in {output}.")


def _frame_in(data: Path, reader: Reader) -> Frame:
    """A folder of columns is used as it is, since a pandas frame of it would declare every category to each fold."""
    return open_folder(data) if is_stored(data) else as_frame(reader.read(data).frame)


def _design(problem: Problem, dealing: Dealing) -> Design:
    cv = int(dealing.folds) if dealing.folds.removeprefix("-").isdecimal() else dealing.folds
    return Design(problem.frame, problem.selection, None, problem.aim.weights, cv, dealing.repeats, dealing.seed)


def print_report(report: Report, as_json: bool) -> None:
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)
