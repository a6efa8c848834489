"""The work of the commands that learn from a table: ``fit``, ``cv`` and ``compare``."""

import json
import sys
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from treewright.cli.arguments import CompareOptions, FoldOptions, LearnerOptions, TargetOptions, TestOptions
from treewright.cli.fit_summary import fit_figures, remarks, smaller_trees, summary_text
from treewright.cli.problem import Problem, learner_request
from treewright.cli.reading import Reader, check_output
from treewright.cli.reporting import print_report
from treewright.data.formula import Selection
from treewright.data.frames import Frame
from treewright.data.identifiers import without_identifiers
from treewright.errors import TreewrightError, notice, notices_once
from treewright.evaluation.results import with_test_result
from treewright.evaluation.testing import with_any_weights
from treewright.learn.registry import costs_of, fit_table, table_for
from treewright.model.storage import save_model
from treewright.runtime import Runner
from treewright.scale.fitting import training_on
from treewright.scale.holdout import Boundary, RowSubset, holdout_split, split_after
from treewright.scale.resources import Resources
from treewright.scale.stored import is_stored, open_folder
from treewright.scale.streaming import pieces
from treewright.show.printing import plain

if TYPE_CHECKING:
    from treewright.evaluation.validation import ValidationSetup


def run_fit(
    data: Path,
    aim: TargetOptions,
    method: LearnerOptions,
    testing: TestOptions,
    resources: Resources,
    reader: Reader,
    output: Path | None,
    as_json: bool,
) -> None:
    """Fit a model, test and save it if asked, and print a summary."""
    ways = {"--test": testing.test, "--holdout": testing.holdout, "--holdout-after": testing.holdout_after}
    if len(given := [option for option, value in ways.items() if value is not None]) > 1:
        raise TreewrightError(f"{given[0]} and {given[1]} both give rows to test on. Give only one.")
    boundary = None if testing.holdout_after is None else Boundary.parse("--holdout-after", testing.holdout_after)
    check_output(output, data, testing.test)
    request = learner_request(aim, method)
    with training_on(data, reader.options(aim.target), resources, request) as training, ExitStack() as stack:
        assert training.file is not None
        file, problem = training.file, Problem(training.frame, aim, request)
        learner, settings = problem.learner, problem.settings()
        with training.runner(learner, settings, problem.selection) as runner:
            local = training.for_the_table(runner)
            train, held, selection = _held_out(problem, testing, boundary, local)
            table = table_for(settings, train, selection, local, None, aim.weights)
            test, weights = None, aim.weights
            if held is not None:
                test, weights = held.pieces(table.n_classes, local), weights or held.weights_name
            if testing.test is not None:
                files = stack.enter_context(closing(pieces(testing.test, reader.options(), resources, table.schema)))
                # A mistake in the file shows with its first piece, so that is read before the fit.
                test = (one.frame for one in chain([next(files)], files))
            with notices_once():
                fit = fit_table(learner, settings, table, runner, keeps_grown=True)
                smaller = smaller_trees(fit, learner, settings, runner)
            test_rows = None if test is None else (with_any_weights(frame, weights) for frame in test)
            figures, evaluation = fit_figures(fit, smaller, test_rows, local)
        about = {"data": file.source, "format": file.form, "notes": file.notes, "rows_read": problem.frame.n_rows}
        if output is not None:
            tested = evaluation and with_test_result(evaluation.tested, held_out=held is not None)
            save_model(tested or fit.model, output)
        figures = about | figures
        print(json.dumps(plain(figures), indent=2) if as_json else summary_text(fit, problem, figures, evaluation))
        sys.stdout.flush()
        for remark in remarks(fit, figures):
            notice(remark)
    if output is not None:
        notice(f"Saved the model in {output}.")


def _held_out(
    problem: Problem, testing: TestOptions, boundary: Boundary | None, runner: Runner
) -> tuple[Frame, RowSubset | None, Selection]:
    """Give the rows to learn from, any that are held out, and the columns to learn from."""
    if testing.holdout is None and boundary is None:
        return problem.frame, None, problem.selection
    # Among only some of the rows, a column that counts them would have gaps.
    frame, selection = without_identifiers(problem.frame, problem.selection, runner)
    if boundary is None:
        assert testing.holdout is not None
        return *holdout_split(frame, testing.holdout, testing.seed, problem.target.data, runner), selection
    train, held = split_after(frame, boundary, runner)
    if boundary.column in problem.selection.screened and selection.features != (boundary.column,):
        notice(f"Left out {boundary.column!r}, since later rows have new values. A formula can name it.")
        selection = selection.without(boundary.column)
    return train, held, selection


def run_cv(
    data: Path,
    aim: TargetOptions,
    method: LearnerOptions,
    folding: FoldOptions,
    resources: Resources,
    reader: Reader,
    as_json: bool,
) -> None:
    """Cross-validate one learner, and print its figures."""
    from treewright.evaluation.validation import cross_validated
    from treewright.show.validations import CrossValidation

    problem = _problem_in(data, reader, aim, method, folding)
    settings = problem.settings()
    problem.mention_guesses()
    with resources.cluster_budget() as budget:
        result = cross_validated(problem.learner, settings, _setup(problem, folding), budget)
    print_report(CrossValidation(result), as_json)


def run_compare(
    data: Path,
    aim: TargetOptions,
    comparing: CompareOptions,
    folding: FoldOptions,
    resources: Resources,
    reader: Reader,
    output: Path | None,
    as_json: bool,
) -> None:
    """Compare the learners, print their figures, and save the recommended model if asked."""
    from treewright.evaluation.comparing import ComparisonPlan, compared
    from treewright.show.comparisons import Comparison

    check_output(output, data, comparing.test)
    problem = _problem_in(data, reader, aim, LearnerOptions(), folding)
    problem.mention_guesses()
    names = [name.strip() for given in comparing.learners for name in given.split(",")] or None
    measure = comparing.measure and comparing.measure.lower()
    costs = problem.values.get("costs") or costs_of(problem.frame, problem.selection.target)
    plan = ComparisonPlan(problem.task, names, comparing.max_size, measure, costs, aim.formula, comparing.weights_are)
    path = comparing.test
    test = None if path is None else lambda schema: reader.labelled(path, schema).frame
    with resources.cluster_budget() as budget:
        result = compared(_setup(problem, folding), plan, test, budget)
    print_report(Comparison(result, shows_all=comparing.everything), as_json)
    if output is not None:
        if (model := result.recommended_model) is None:
            raise TreewrightError(f"No model is recommended, so {output} was not written. Raise --max-size.")
        save_model(model, output)
        notice(f"Saved the recommended model, fitted on all rows, in {output}.")


def _problem_in(
    data: Path, reader: Reader, aim: TargetOptions, method: LearnerOptions, folding: FoldOptions
) -> Problem:
    # A folder of columns is used as it is, since reading it whole would declare every category to each fold.
    frame = open_folder(data) if is_stored(data) else reader.read(data, target=aim.target).frame
    return Problem(frame, aim, learner_request(aim, method), folding.folds)


def _setup(problem: Problem, folding: FoldOptions) -> "ValidationSetup":
    from treewright.evaluation.validation import ValidationSetup

    cv = int(folding.folds) if folding.folds.removeprefix("-").isdecimal() else folding.folds
    return ValidationSetup(problem.frame, problem.selection, None, problem.weights, cv, folding.repeats, folding.seed)
