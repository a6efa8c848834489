"""The arguments and help of the commands that judge and explain. As in ``main``, each imports its work late."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from treewright.cli.arguments import AsJson, Costs, Output, Pairs
from treewright.cli.reading import AS_DETECTED, Reader

Everything = Annotated[bool, Parameter(name="--all")]


def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    costs: Costs = (),
    weights: str | None = None,
    everything: Everything = False,
    reader: Reader = AS_DETECTED,
    as_json: AsJson = False,
) -> None:
    """Say how well a saved model does on labelled rows.

    Parameters
    ----------
    model
        A saved model.
    data
        A table with the model's columns and its target, best of rows that it was not fitted on.
    costs
        What one kind of error costs, as TRUE:PREDICTED=N. Repeat it for more. The default is the model's own costs.
    weights
        A column of row weights.
    everything
        List every leaf or rule, not only the busiest.
    as_json
        Print the figures as JSON.
    """
    from treewright.cli.judging import run_evaluate

    run_evaluate(model, data, costs, weights, reader, everything, as_json)


def cv(
    data: Path,
    /,
    *,
    target: str | None = None,
    formula: str | None = None,
    learner: str | None = None,
    task: str | None = None,
    settings: Pairs = (),
    costs: Costs = (),
    folds: str = "10",
    repeats: int = 1,
    seed: int = 0,
    weights: str | None = None,
    reader: Reader = AS_DETECTED,
    as_json: AsJson = False,
) -> None:
    """Cross-validate a learner: say how well it does on rows that it did not learn from.

    Parameters
    ----------
    data
        A table: CSV, .xlsx, ARFF, Parquet or a .data file; - for standard input.
    target
        The column to predict. The default is the last one.
    formula
        The target and the columns to use, as in 'y ~ a + b' or 'y ~ . - id'.
    learner
        The algorithm. `treewright learners` lists them, with their settings.
    task
        Take the target as 'classes' or as 'numbers', if that should not be guessed.
    settings
        One of the learner's settings, as KEY=VALUE. Repeat it for more.
    costs
        What one kind of error costs, as TRUE:PREDICTED=N. Repeat it for more; any other error costs 1.
    folds
        The number of folds, or a column that has each row's fold.
    repeats
        How many times to deal the rows into folds.
    seed
        The seed of the dealing.
    weights
        A column of row weights.
    as_json
        Print the figures as JSON.
    """
    from treewright.cli.judging import Dealing, run_cv
    from treewright.cli.problem import Request

    request = Request(data, target, formula, task, costs, weights, reader, folds)
    run_cv(request, learner, settings, Dealing(folds, repeats, seed), as_json)


def compare(
    data: Path,
    /,
    *,
    target: str | None = None,
    formula: str | None = None,
    task: str | None = None,
    learners: Annotated[tuple[str, ...], Parameter(name=["--learner", "--learners"], show_default=False)] = (),
    max_size: int = 60,
    measure: str | None = None,
    costs: Costs = (),
    test: Path | None = None,
    folds: str = "10",
    repeats: int = 1,
    seed: int = 0,
    weights: str | None = None,
    everything: Everything = False,
    reader: Reader = AS_DETECTED,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate the learners at several sizes, and recommend a model that can be read.

    That is the smallest readable model within one standard error of the best readable one.

    Parameters
    ----------
    data
        A table: CSV, .xlsx, ARFF, Parquet or a .data file; - for standard input.
    target
        The column to predict. The default is the last one.
    formula
        The target and the columns to use, as in 'y ~ a + b' or 'y ~ . - id'.
    task
        Take the target as 'classes' or as 'numbers', if that should not be guessed.
    learners
        A learner to try. Repeat it for more. The default is all, but for the slowest on a large table.
    max_size
        The most leaves or rules that count as readable.
    measure
        What to rank by: error, auc or cost; for numbers rmse, mae or r2. The default is the cost if there are costs,
        the AUC if a class is rare, or else the first.
    costs
        What one kind of error costs, as TRUE:PREDICTED=N. Repeat it for more; any other error costs 1.
    test
        A file of other rows, for an honest figure of the recommended model.
    folds
        The number of folds, or a column that has each row's fold.
    repeats
        How many times to deal the rows into folds.
    seed
        The seed of the dealing.
    weights
        A column of row weights.
    everything
        List every model that was tried.
    output
        The file to save the recommended model in, fitted on all rows.
    as_json
        Print the figures as JSON.
    """
    from treewright.cli.judging import Choosing, Dealing, run_compare
    from treewright.cli.problem import Request

    request = Request(data, target, formula, task, costs, weights, reader, folds)
    choosing = Choosing(learners, max_size, measure, test, output, everything)
    run_compare(request, Dealing(folds, repeats, seed), choosing, as_json)


def explain(
    model: Path, data: Path, /, *, row: int | None = None, reader: Reader = AS_DETECTED, as_json: AsJson = False
) -> None:
    """Say why a saved model gives one row its answer.

    Parameters
    ----------
    model
        A saved model.
    data
        A table with the model's columns.
    row
        Which row, counting from 1 below the header. The default is the first.
    as_json
        Print the explanation as JSON.
    """
    from treewright.cli.explaining import run_explain

    run_explain(model, data, row, reader, as_json)


def consult(model: Path, /, *, as_json: AsJson = False) -> None:
    """Ask only the questions that a saved model needs, then give its answer and the reasons.

    Parameters
    ----------
    model
        A saved model.
    as_json
        Print the explanation as JSON.
    """
    from treewright.cli.explaining import run_consult

    run_consult(model, as_json)


COMMANDS = (evaluate, cv, compare, explain, consult)
