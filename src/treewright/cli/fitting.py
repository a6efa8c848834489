"""``treewright fit``."""

import json
import sys
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from treewright.cli.arguments import Aim, Method
from treewright.cli.commands.learning import Testing
from treewright.cli.fit_summary import measured, remarks, summary_text
from treewright.cli.problem import Problem, given_settings
from treewright.cli.reading import Reader, check_output
from treewright.data.frames import as_frame
from treewright.data.identifiers import without_identifiers
from treewright.errors import TreewrightError, notice
from treewright.learn.registry import fit_table, table_for
from treewright.model.storage import save_model
from treewright.scale.fitting import Intent, training_on
from treewright.scale.holdout import held_apart
from treewright.scale.resources import Resources
from treewright.scale.streaming import pieces
from treewright.show.reports import plain


def run_fit(
    data: Path,
    aim: Aim,
    method: Method,
    testing: Testing,
    resources: Resources,
    reader: Reader,
    output: Path | None,
    as_json: bool,
) -> None:
    if testing.test is not None and testing.holdout is not None:
        raise TreewrightError("--test and --holdout both give rows to test on. Give only one.")
    check_output(output, data, testing.test)
    intent = Intent(method.learner, aim.task, given_settings(aim, method))
    with training_on(data, reader.options(), resources, intent) as training, ExitStack() as stack:
        assert training.file is not None
        file, problem = training.file, Problem(training.frame, aim, method)
        learner, settings = problem.learner_and_settings()
        with training.runner(learner, settings, problem.selection) as runner:
            local, train, selection, held = training.for_the_table(runner), training.frame, problem.selection, None
            if testing.holdout is not None:
                # Among only some of the rows, a column that counts them would have gaps.
                train, selection = without_identifiers(train, selection, local)
                train, held = held_apart(train, testing.holdout, testing.seed, problem.target.data, local)
            table = table_for(settings, train, selection, local, None, aim.weights)
            test = None if held is None else held.pieces(table.n_classes, local)
            if testing.test is not None:
                files = stack.enter_context(closing(pieces(testing.test, reader.options(), resources, table.schema)))
                # A mistake in the file shows with its first piece, so that is read before the fit.
                test = (as_frame(one.frame) for one in chain([next(files)], files))
            fit = fit_table(learner, settings, table, runner, keeps_grown=True)
            figures, evaluation = measured(fit, test, local)
        about = {"data": file.source, "format": file.form, "notes": file.notes, "rows_read": problem.frame.n_rows}
        if output is not None:
            save_model(fit.model, output)
        figures = about | figures
        print(json.dumps(plain(figures), indent=2) if as_json else summary_text(fit, problem, figures, evaluation))
        sys.stdout.flush()
        for remark in remarks(fit, figures):
            notice(remark)
    if output is not None:
        notice(f"Saved the model in {output}.")
