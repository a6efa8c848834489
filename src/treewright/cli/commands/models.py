"""The commands that show, export or prune a saved model."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from treewright.cli.arguments import AsJson, Output, Pairs, Repeated, SavedModel, Weights
from treewright.cli.reading import AS_DETECTED, Reader
from treewright.errors import TreewrightError


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ShowOptions:
    """Each applies to only some outputs.

    Parameters
    ----------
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

    max_depth: int | None = None
    rules: bool = False
    node: int | None = None
    style: str | None = None
    tree: int | None = None
    max_rules: int | None = None
    title: str | None = None
    highlight: Path | None = None
    row: int | None = None
    plot: str | None = None
    test: Path | None = None
    positive: str | None = None

    def allow_only(self, names: Collection[str], subject: str) -> None:
        for field in fields(self):
            if field.name not in names and getattr(self, field.name) is not field.default:
                raise TreewrightError(
                    f"--{field.name.replace('_', '-')} does not apply to {subject}. Leave it out, or see --help for "
                    "the output that it is for."
                )


PLAINLY = ShowOptions()


def show(
    model: SavedModel, /, *, output: Output = None, options: ShowOptions = PLAINLY, reader: Reader = AS_DETECTED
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
    output
        The file to write, instead of standard output.
    """
    from treewright.cli.exporting import run_export

    run_export(model, to, dialect, table, keep, columns, output)


def prune(
    model: Path,
    data: Path | None = None,
    /,
    *,
    method: str = "ccp",
    options: Pairs = (),
    path: bool = False,
    weights: Weights = None,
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
    output
        The file to save the smaller model in.
    """
    from treewright.cli.pruning import PruneRequest, run_prune

    run_prune(PruneRequest(model, data, method, options, path, weights, reader, output, as_json))
