"""The commands' arguments and help. Each imports its work only when it runs, so that ``--help`` is quick."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from treewright.cli.arguments import (
    AnyTable,
    AsJson,
    ClusterOptions,
    CompareOptions,
    Costs,
    Everything,
    FoldOptions,
    LargeFitOptions,
    LearnerOptions,
    MemoryOptions,
    Output,
    Pairs,
    Repeated,
    SavedModel,
    SegmentOptions,
    ShowOptions,
    TargetOptions,
    TestOptions,
    Weights,
)
from treewright.cli.reading import Reader


def fit(
    data: AnyTable,
    /,
    *,
    aim: TargetOptions = TargetOptions(),
    method: LearnerOptions = LearnerOptions(),
    testing: TestOptions = TestOptions(),
    large: LargeFitOptions = LargeFitOptions(),
    reader: Reader = Reader(),
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Learn a tree from a table, and say how well it does.

    Parameters
    ----------
    output
        The file to save the model in.
    """
    from treewright.cli.fitting import run_fit

    run_fit(data, aim, method, testing, large.resources(), reader, output, as_json)


def cv(
    data: AnyTable,
    /,
    *,
    aim: TargetOptions = TargetOptions(),
    method: LearnerOptions = LearnerOptions(),
    folding: FoldOptions = FoldOptions(),
    cluster: ClusterOptions = ClusterOptions(),
    reader: Reader = Reader(),
    as_json: AsJson = False,
) -> None:
    """Cross-validate a learner: say how well it does on rows that it did not learn from."""
    from treewright.cli.fitting import run_cv

    run_cv(data, aim, method, folding, cluster.resources(), reader, as_json)


def compare(
    data: AnyTable,
    /,
    *,
    aim: TargetOptions = TargetOptions(),
    comparing: CompareOptions = CompareOptions(),
    folding: FoldOptions = FoldOptions(),
    cluster: ClusterOptions = ClusterOptions(),
    reader: Reader = Reader(),
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate the learners at several sizes, and recommend a model that can be read.

    That is the smallest readable model within one standard error of the best readable one.

    Parameters
    ----------
    output
        The file to save the recommended model in, fitted on all rows.
    """
    from treewright.cli.fitting import run_compare

    run_compare(data, aim, comparing, folding, cluster.resources(), reader, output, as_json)


def edit(
    model: SavedModel,
    data: Path,
    /,
    *edits: str,
    split: Repeated = (),
    grow: Repeated = (),
    join: Repeated = (),
    answer: Repeated = (),
    recount: bool = False,
    weights: Weights = None,
    reader: Reader = Reader(),
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Change a saved tree by hand, and count it again on a table.

    Node numbers mean those of the tree that was given. In a terminal, with no edits, it shows the tree and takes them
    one by one, with a menu of splits and undo.

    Parameters
    ----------
    data
        The labelled rows to count on.
    edits
        A text file with an edit on each line, such as `split 4 debt at=45`; or one such line, in quotes.
    split
        "NODE COLUMN", then at=CUT,... or group=CATEGORY,... for each group, and unknowns=low, high, largest, branch
        or shared. Without cuts or groups the column gets its best test.
    grow
        "NODE", then learner=NAME and any SETTING=VALUE.
    join
        "LEAF LEAF...": neighbouring bands, categories, or all the leaves below a node.
    answer
        "LEAF ANSWER": override the leaf's decision.
    recount
        Only renew the figures. Every other edit does that too.
    output
        The file to save the edited model in.
    """
    from treewright.cli.editing import run_edit

    by_verb = {"split": split, "grow": grow, "join": join, "answer": answer, "recount": ("",) * recount}
    lines = [f"{verb} {rest}".strip() for verb, given in by_verb.items() for rest in given]
    run_edit(model, data, edits, lines, weights, reader, output, as_json)


def learners(name: str | None = None, /, *, as_json: AsJson = False) -> None:
    """List the learners, with their settings.

    Parameters
    ----------
    name
        One learner, to explain each of its settings.
    """
    from treewright.cli.reporting import run_learners

    run_learners(name, as_json)


def predict(
    model: SavedModel,
    data: Path,
    /,
    *,
    keep: Repeated = (),
    leaf: bool = False,
    reasons: int | None = None,
    memory: MemoryOptions = MemoryOptions(),
    reader: Reader = Reader(),
    output: Output = None,
) -> None:
    """Write a table with one row for each input row: the prediction, then each class's probability.

    Parameters
    ----------
    data
        A table with the model's columns, in any order.
    keep
        A column to copy to the output, such as an identifier. Repeat it for more.
    leaf
        Add the number of the row's leaf or rule.
    reasons
        Add up to this many reasons: the row's conditions that raised its rate most.
    output
        The file to write, instead of standard output. It is CSV, unless its name ends in .parquet or .xlsx.
    """
    from treewright.cli.predicting import run_predict

    run_predict(model, data, memory.resources(), reader, keep, leaf, reasons, output)


def segments(
    model: SavedModel,
    data: Path,
    /,
    *,
    options: SegmentOptions = SegmentOptions(),
    memory: MemoryOptions = MemoryOptions(),
    reader: Reader = Reader(),
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Give the event's rate in each leaf or rule, with cut-offs and stability over time.

    Parameters
    ----------
    data
        A table with the model's columns. Without its target there are shares and their stability, but no rates.
    output
        A file to write besides: .xlsx for a workbook of all tables and pictures, or .csv for the table of segments.
    """
    from treewright.cli.segmenting import run_segments

    run_segments(model, data, options, memory.resources(), reader, output, as_json)


def evaluate(
    model: SavedModel,
    data: Path,
    /,
    *,
    costs: Costs = (),
    weights: Weights = None,
    everything: Everything = False,
    memory: MemoryOptions = MemoryOptions(),
    reader: Reader = Reader(),
    as_json: AsJson = False,
) -> None:
    """Say how well a saved model does on labelled rows.

    Parameters
    ----------
    data
        A table with the model's columns and its target, best of rows that it was not fitted on.
    costs
        What one kind of error costs, as TRUE:PREDICTED=N. Repeat it for more. The default is the model's own costs.
    everything
        List every leaf or rule, not only the busiest.
    """
    from treewright.cli.reporting import run_evaluate

    run_evaluate(model, data, costs, weights, memory.resources(), reader, everything, as_json)


def explain(
    model: SavedModel, data: Path, /, *, row: int | None = None, reader: Reader = Reader(), as_json: AsJson = False
) -> None:
    """Say why a saved model gives one row its answer.

    Parameters
    ----------
    data
        A table with the model's columns.
    row
        Which row, counting from 1 below the header. The default is the first.
    """
    from treewright.cli.explaining import run_explain

    run_explain(model, data, row, reader, as_json)


def consult(model: SavedModel, /, *, as_json: AsJson = False) -> None:
    """Ask only the questions that a saved model needs, then give its answer and the reasons."""
    from treewright.cli.explaining import run_consult

    run_consult(model, as_json)


def describe(data: AnyTable, /, *, reader: Reader = Reader(), as_json: AsJson = False) -> None:
    """List a table's columns, as treewright reads them."""
    from treewright.cli.reporting import run_describe

    run_describe(data, reader, as_json)


def show(
    model: SavedModel, /, *, output: Output = None, options: ShowOptions = ShowOptions(), reader: Reader = Reader()
) -> None:
    """Print a saved model, draw it, or write a report on it.

    Parameters
    ----------
    output
        The file to write: .svg, .png or .pdf for a picture, .html for a report, .csv for the table of rules.
    """
    from treewright.cli.showing import run_show

    run_show(model, options, reader, output)


def export(
    model: SavedModel,
    /,
    *,
    to: str,
    dialect: str | None = None,
    table: str | None = None,
    keep: Repeated = (),
    columns: Annotated[Repeated, Parameter(name="--column")] = (),
    leaf: bool = False,
    reasons: int | None = None,
    output: Output = None,
) -> None:
    """Write a saved model as a query or a program that gives the same answers, or as a graph.

    Parameters
    ----------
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
    leaf
        Add the number of the row's leaf or rule.
    reasons
        For SQL: add up to this many reasons, as `predict` does.
    output
        The file to write, instead of standard output.
    """
    from treewright.cli.showing import run_export

    run_export(model, to, dialect, table, keep, columns, leaf, reasons, output)


def prune(
    model: Path,
    data: Path | None = None,
    /,
    *,
    method: str = "ccp",
    options: Pairs = (),
    path: bool = False,
    weights: Weights = None,
    reader: Reader = Reader(),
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
    output
        The file to save the smaller model in.
    """
    from treewright.cli.pruning import run_prune

    run_prune(model, data, method, options, path, weights, reader, output, as_json)
