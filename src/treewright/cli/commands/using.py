"""The commands that put rows to a saved model, or just read them."""

from pathlib import Path

from treewright.cli.arguments import (
    AnyTable,
    AsJson,
    Costs,
    Everything,
    MemoryLimit,
    Output,
    Repeated,
    SavedModel,
    Scratch,
    Weights,
)
from treewright.cli.reading import AS_DETECTED, Reader


def predict(
    model: SavedModel,
    data: Path,
    /,
    *,
    keep: Repeated = (),
    memory_limit: MemoryLimit = None,
    scratch: Scratch = None,
    reader: Reader = AS_DETECTED,
    output: Output = None,
) -> None:
    """Write CSV with one row for each input row: the prediction, then each class's probability.

    Parameters
    ----------
    data
        A table with the model's columns, in any order.
    keep
        A column to copy to the output, such as an identifier. Repeat it for more.
    output
        The file to write, instead of standard output.
    """
    from treewright.cli.using import run_predict
    from treewright.scale.resources import Resources

    run_predict(model, data, Resources(memory_limit, scratch=scratch), reader, keep, output)


def evaluate(
    model: SavedModel,
    data: Path,
    /,
    *,
    costs: Costs = (),
    weights: Weights = None,
    everything: Everything = False,
    memory_limit: MemoryLimit = None,
    scratch: Scratch = None,
    reader: Reader = AS_DETECTED,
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
    from treewright.cli.judging import run_evaluate
    from treewright.scale.resources import Resources

    run_evaluate(model, data, costs, weights, Resources(memory_limit, scratch=scratch), reader, everything, as_json)


def explain(
    model: SavedModel, data: Path, /, *, row: int | None = None, reader: Reader = AS_DETECTED, as_json: AsJson = False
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


def describe(data: AnyTable, /, *, reader: Reader = AS_DETECTED, as_json: AsJson = False) -> None:
    """List a table's columns, as treewright reads them."""
    from treewright.cli.using import run_describe

    run_describe(data, reader, as_json)
