"""The commands' arguments and help. Each imports its work only when it runs, so that ``--help`` is quick."""

import io
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from treewright.cli import judging_commands
from treewright.cli.arguments import AsJson, Costs, Output, Pairs
from treewright.cli.reading import AS_DETECTED, Reader
from treewright.console import as_command

USAGE_ERROR = 2

app = App(
    name="treewright",
    help="Decision trees that people can read, check and put to work.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


@app.command(sort_key=0)
def fit(
    data: Path,
    /,
    *,
    target: str | None = None,
    formula: str | None = None,
    learner: str | None = None,
    task: str | None = None,
    settings: Pairs = (),
    costs: Costs = (),
    test: Path | None = None,
    holdout: float | None = None,
    seed: int = 0,
    weights: str | None = None,
    reader: Reader = AS_DETECTED,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Learn a tree from a table, and say how well it does.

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
    test
        A file of other rows to test the tree on.
    holdout
        The share of the rows to keep back for testing, such as 0.3.
    seed
        Which rows --holdout picks.
    weights
        A column of row weights.
    output
        The file to save the model in.
    as_json
        Print the figures as JSON.
    """
    from treewright.cli.fitting import Testing, run_fit
    from treewright.cli.problem import Request

    request = Request(data, target, formula, task, costs, weights, reader)
    run_fit(request, learner, settings, Testing(test, holdout, seed), output, as_json)


@app.command(sort_key=1)
def predict(
    model: Path,
    data: Path,
    /,
    *,
    keep: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    reader: Reader = AS_DETECTED,
    output: Output = None,
) -> None:
    """Write CSV with one row for each input row: the prediction, then each class's probability.

    Parameters
    ----------
    model
        A saved model.
    data
        A table with the model's columns, in any order.
    keep
        A column to copy to the output, such as an identifier. Repeat it for more.
    output
        The file to write, instead of standard output.
    """
    from treewright.cli.using import run_predict

    run_predict(model, data, reader, keep, output)


@app.command(sort_key=2)
def show(
    model: Path,
    /,
    *,
    output: Output = None,
    max_depth: int | None = None,
    rules: bool = False,
    node: int | None = None,
    style: str | None = None,
    tree: int | None = None,
    max_rules: int | None = None,
    title: str | None = None,
    highlight: Path | None = None,
    row: int | None = None,
    plot: str | None = None,
    test: Path | None = None,
    positive: str | None = None,
    reader: Reader = AS_DETECTED,
) -> None:
    """Print a saved model, draw it, or write a report on it.

    Parameters
    ----------
    model
        A saved model.
    output
        The file to write: .svg, .png or .pdf for a picture, .html for a report, .csv for the table of rules.
    max_depth
        Fold the tree below this many tests. Without it, a picture is folded to fit a slide.
    rules
        Print a table with a row for each leaf or rule.
    node
        The number of the node where a picture starts.
    style
        How a picture shows leaves: 'colour' or 'bars'.
    tree
        Which member of an ensemble to draw, from 1.
    max_rules
        How many rules of a set to draw.
    title
        The heading of a model's picture or report.
    highlight
        A table, one of whose rows has its path marked in the picture.
    row
        Which row that is. The default is the first, 1.
    plot
        Draw this instead of the model: 'importance', 'pruning', 'confusion', 'roc' or 'gains'.
    test
        A table of labelled rows, for a report or a plot.
    positive
        The class whose ROC or gains curve to draw.
    """
    from treewright.cli.showing import ShowOptions, run_show

    given = (max_depth, rules or None, node, style, tree, max_rules, title, highlight, row, plot, test, positive)
    run_show(model, ShowOptions(*given), reader, output)


@app.command(sort_key=2)
def export(
    model: Path,
    /,
    *,
    to: str,
    dialect: str | None = None,
    table: str | None = None,
    keep: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    columns: Annotated[tuple[str, ...], Parameter(name="--column", show_default=False)] = (),
    output: Output = None,
) -> None:
    """Write a saved model as a query or a program that gives the same answers, or as a graph.

    Parameters
    ----------
    model
        A saved model.
    to
        The format: sql, python, pmml or dot.
    dialect
        For SQL: sqlite (the default), duckdb, postgres, mysql, tsql or bigquery.
    table
        For SQL: the table or view to read, such as sales.cases. The default is cases.
    keep
        For SQL: a column to copy to the output, such as an identifier. Repeat it for more.
    columns
        For SQL: a column that has another name in the table, as MODEL_NAME=TABLE_NAME. Repeat it for more.
    output
        The file to write, instead of standard output.
    """
    from treewright.cli.exporting import run_export

    run_export(model, to, dialect, table, keep, columns, output)


@app.command(sort_key=3)
def describe(data: Path, /, *, reader: Reader = AS_DETECTED, as_json: AsJson = False) -> None:
    """List a table's columns, as treewright reads them.

    Parameters
    ----------
    data
        A table: CSV, .xlsx, ARFF, Parquet or a .data file; - for standard input.
    as_json
        Print the list as JSON.
    """
    from treewright.cli.using import run_describe

    run_describe(data, reader, as_json)


@app.command(sort_key=4)
def prune(
    model: Path,
    data: Path | None = None,
    /,
    *,
    method: str = "ccp",
    options: Pairs = (),
    path: bool = False,
    weights: str | None = None,
    reader: Reader = AS_DETECTED,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Make a saved tree smaller, and say what changed.

    The methods, with their options:

    - `rep`: reduced-error, on validation rows.
    - `pep`: pessimistic; `z=1`.
    - `mep`: minimum-error; `m`, `priors`.
    - `ccp`: cost-complexity, by `alpha` or `cp`, on validation rows, or on the training rows with `cv=10`;
      `rule=1se` or `min`.
    - `error-based`: C4.5's, on the training rows; `confidence=0.25`.
    - `support`: `min_support`, in rows or as a share.
    - `depth`: `max_depth`.
    - `leaves`: `max_leaf_nodes`.
    - `nodes`: `nodes=[4,9]`, numbered as `show` does.
    - `merge`: sibling leaves that give the same answer.

    Parameters
    ----------
    model
        A saved tree.
    data
        Labelled rows, for a method that needs them.
    method
        How to prune.
    options
        One of the method's options, as KEY=VALUE. Repeat it for more.
    path
        List the trees of the cost-complexity path instead, with their errors on the rows if there are any.
    weights
        A column of row weights.
    output
        The file to save the smaller model in.
    as_json
        Print the figures as JSON.
    """
    from treewright.cli.pruning import PruneRequest, run_prune

    run_prune(PruneRequest(model, data, method, options, path, weights, reader, output, as_json))


@app.command(sort_key=5)
def learners(name: str | None = None, /, *, as_json: AsJson = False) -> None:
    """List the learners, with their settings.

    Parameters
    ----------
    name
        One learner, to explain each of its settings.
    as_json
        Print the list as JSON.
    """
    from treewright.cli.learners import run_learners

    run_learners(name, as_json)


for command in judging_commands.COMMANDS:
    app.command(command, sort_key=2.5)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with as_command("treewright"):
        try:
            app(arguments, print_error=False, exit_on_error=False)
        except CycloptsError as error:
            print(f"treewright: {str(error).strip()} See --help.", file=sys.stderr)
            sys.exit(USAGE_ERROR)
