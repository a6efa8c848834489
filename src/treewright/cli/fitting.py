"""The work of the commands that learn from a table: ``fit``, ``cv`` and ``compare``."""

import json
import sys
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from treewright.cli.arguments import CompareOptions, FoldOptions, LearnerOptions, TargetOptions, TestOptions
from treewright.cli.fit_summary import fit_figures, remarks, smaller_trees, summary_text
from treewright.cli.problem import Problem, given_settings, given_task
from treewright.cli.reading import Reader, check_output
from treewright.cli.reporting import print_report
from treewright.data.frames import Frame, as_frame
from treewright.data.identifiers import without_identifiers
from treewright.errors import TreewrightError, notice, notices_once
from treewright.evaluation.results import with_test_result
from treewright.learn.registry import costs_of, fit_table, learner_and_task, table_for
from treewright.learn.reviewing import Labelled
from treewright.model.storage import save_model
from treewright.scale.fitting import LearnerRequest, training_on
from treewright.scale.holdout import Boundary, holdout_split, split_after
from treewright.scale.resources import Resources
from treewright.scale.stored import is_stored, open_folder
from treewright.scale.streaming import pieces
from treewright.show.reports import plain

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
    request = LearnerRequest(method.learner, given_task(aim, method), given_settings(aim, method))
    with training_on(data, reader.options(aim.target), resources, request) as training, ExitStack() as stack:
        assert training.file is not None
        file, problem = training.file, Problem(training.frame, aim, method)
        learner, settings = problem.learner_and_settings()
        with training.runner(learner, settings, problem.selection) as runner:
            local, train, selection, held = training.for_the_table(runner), training.frame, problem.selection, None
            if testing.holdout is not None:
                # Among only some of the rows, a column that counts them would have gaps.
                train, selection = without_identifiers(train, selection, local)
                train, held = holdout_split(train, testing.holdout, testing.seed, problem.target.data, local)
            if boundary is not None:
                train, selection = without_identifiers(train, selection, local)
                train, held = split_after(train, boundary, local)
                if boundary.column in problem.selection.screened and selection.features != (boundary.column,):
                    notice(f"Left out {boundary.column!r}, since later rows have new values. A formula can name it.")
                    selection = selection.without(boundary.column)
            table = table_for(settings, train, selection, local, None, aim.weights)
            test = None if held is None else held.pieces(table.n_classes, local)
            if testing.test is not None:
                files = stack.enter_context(closing(pieces(testing.test, reader.options(), resources, table.schema)))
                # A mistake in the file shows with its first piece, so that is read before the fit.
                test = (as_frame(one.frame) for one in chain([next(files)], files))

            def labelled(frame: Frame) -> Labelled:
                weights = aim.weights or (None if held is None else frame.weights_name)
                return Labelled(frame, weights=weights if weights in frame.position else None)

            with notices_once():
                fit = fit_table(learner, settings, table, runner, keeps_grown=True)
                smaller = smaller_trees(fit, learner, settings, runner)
            figures, evaluation = fit_figures(fit, smaller, None if test is None else map(labelled, test), local)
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

    problem = Problem(_frame_in(data, reader, aim.target), aim, method, folding.folds)
    learner, settings = problem.learner_and_settings()
    problem.mention_guesses(learner_and_task(method.learner, problem.task, problem.target)[1])
    with resources.cluster_budget() as budget:
        result = cross_validated(learner, settings, _design(problem, folding), budget)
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
    problem = Problem(_frame_in(data, reader, aim.target), aim, LearnerOptions(), folding.folds)
    task = learner_and_task(None, aim.task, problem.target)[1]
    problem.mention_guesses(task)
    names = [name.strip() for given in comparing.learners for name in given.split(",")] or None
    costs = problem.values.get("costs") or costs_of(problem.frame, problem.selection.target)
    terms = ComparisonPlan(
        task, names, comparing.max_size, comparing.measure and comparing.measure.lower(), costs, aim.formula
    )
    path = comparing.test
    test = None if path is None else lambda schema: as_frame(reader.read(path, schema).frame)
    with resources.cluster_budget() as budget:
        result = compared(_design(problem, folding), terms, test, budget)
    print_report(Comparison(result, shows_all=comparing.everything), as_json)
    if output is not None:
        if result.recommended is None or result.recommended.model is None:
            raise TreewrightError(f"No model is recommended, so {output} was not written. Raise --max-size.")
        save_model(result.recommended.model, output)
        notice(f"Saved the recommended model, fitted on all rows, in {output}.")


def _frame_in(data: Path, reader: Reader, target: str | None) -> Frame:
    """A folder of columns is used as it is, since a pandas frame of it would declare every category to each fold."""
    return open_folder(data) if is_stored(data) else as_frame(reader.read(data, target=target).frame)


def _design(problem: Problem, folding: FoldOptions) -> "ValidationSetup":
    from treewright.evaluation.validation import ValidationSetup

    cv = int(folding.folds) if folding.folds.removeprefix("-").isdecimal() else folding.folds
    return ValidationSetup(
        problem.frame, problem.selection, None, problem.aim.weights, cv, folding.repeats, folding.seed
    )
