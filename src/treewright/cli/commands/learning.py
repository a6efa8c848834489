"""The commands that learn from a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from treewright.cli.arguments import (
    AS_GUESSED,
    DEFAULT_METHOD,
    TEN_FOLDS,
    Aim,
    AnyTable,
    AsJson,
    Dealing,
    Everything,
    KeepColumns,
    MemoryLimit,
    Method,
    Output,
    Repeated,
    Scheduler,
    Scratch,
)
from treewright.cli.reading import AS_DETECTED, Reader


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Testing:
    """Which rows a fit is tested on.

    Parameters
    ----------
    test
        A file of other rows to test the tree on.
    holdout
        The share of the rows to keep back for testing, such as 0.3.
    seed
        Which rows --holdout picks.
    """

    test: Path | None = None
    holdout: float | None = None
    seed: int = 0


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Choosing:
    """What a comparison tries, and how it chooses.

    Parameters
    ----------
    learners
        A learner to try. Repeat it for more. The default is all, but for the slowest on a large table.
    max_size
        The most leaves or rules that count as readable.
    measure
        What to rank by: error, auc or cost; for numbers rmse, mae or r2. The default is the cost if there are costs,
        the AUC if a class is rare, or else the first.
    test
        A file of other rows, for an honest figure of the recommended model.
    everything
        List every model that was tried.
    """

    learners: Annotated[Repeated, Parameter(name=["--learner", "--learners"])] = ()
    max_size: int = 60
    measure: str | None = None
    test: Path | None = None
    everything: Everything = False


UNTESTED, AMONG_ALL = Testing(), Choosing()


def fit(
    data: AnyTable,
    /,
    *,
    aim: Aim = AS_GUESSED,
    method: Method = DEFAULT_METHOD,
    testing: Testing = UNTESTED,
    memory_limit: MemoryLimit = None,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    keep_columns: KeepColumns = None,
    reader: Reader = AS_DETECTED,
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
    from treewright.scale.resources import Resources

    run_fit(
        data, aim, method, testing, Resources(memory_limit, scheduler, scratch, keep_columns), reader, output, as_json
    )


def cv(
    data: AnyTable,
    /,
    *,
    aim: Aim = AS_GUESSED,
    method: Method = DEFAULT_METHOD,
    dealing: Dealing = TEN_FOLDS,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    reader: Reader = AS_DETECTED,
    as_json: AsJson = False,
) -> None:
    """Cross-validate a learner: say how well it does on rows that it did not learn from."""
    from treewright.cli.judging import run_cv
    from treewright.scale.resources import Resources

    run_cv(data, aim, method, dealing, Resources(None, scheduler, scratch), reader, as_json)


def compare(
    data: AnyTable,
    /,
    *,
    aim: Aim = AS_GUESSED,
    choosing: Choosing = AMONG_ALL,
    dealing: Dealing = TEN_FOLDS,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    reader: Reader = AS_DETECTED,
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
    from treewright.cli.judging import run_compare
    from treewright.scale.resources import Resources

    run_compare(data, aim, choosing, dealing, Resources(None, scheduler, scratch), reader, output, as_json)


def learners(name: str | None = None, /, *, as_json: AsJson = False) -> None:
    """List the learners, with their settings.

    Parameters
    ----------
    name
        One learner, to explain each of its settings.
    """
    from treewright.cli.learners import run_learners

    run_learners(name, as_json)
