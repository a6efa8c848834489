"""Arguments that several commands take. One that has its help here needs none in a command's docstring."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
Output = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Pairs = Annotated[Repeated, Parameter(name="--set")]
Costs = Annotated[Repeated, Parameter(name="--cost")]
Everything = Annotated[bool, Parameter(name="--all")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]
SavedModel = Annotated[Path, Parameter(help="A saved model.")]
AnyTable = Annotated[Path, Parameter(help="A table: CSV, .xlsx, ARFF, Parquet or a .data file; - for standard input.")]
Weights = Annotated[str | None, Parameter(help="A column of row weights.")]

_WHAT = Group("What to learn", sort_key=1)


@Parameter(name="*", group=_WHAT)
@dataclass(frozen=True, kw_only=True)
class Aim:
    """What is to be predicted, and from what.

    Parameters
    ----------
    target
        The column to predict. The default is the last one.
    formula
        The target and the columns to use, as in 'y ~ a + b' or 'y ~ . - id'.
    task
        Take the target as 'classes' or as 'numbers', if that should not be guessed.
    costs
        What one kind of error costs, as TRUE:PREDICTED=N. Repeat it for more; any other error costs 1.
    """

    target: str | None = None
    formula: str | None = None
    task: str | None = None
    weights: Weights = None
    costs: Costs = ()


@Parameter(name="*", group=_WHAT)
@dataclass(frozen=True, kw_only=True)
class Method:
    """One learner, and its settings.

    Parameters
    ----------
    learner
        The algorithm. `treewright learners` lists them, with their settings.
    settings
        One of the learner's settings, as KEY=VALUE. Repeat it for more.
    """

    learner: str | None = None
    settings: Pairs = ()


@Parameter(name="*", group=Group("Folds", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Dealing:
    """How a cross-validation deals the rows.

    Parameters
    ----------
    folds
        The number of folds, or a column that has each row's fold.
    repeats
        How many times to deal the rows into folds.
    seed
        The seed of the dealing.
    """

    folds: str = "10"
    repeats: int = 1
    seed: int = 0


_LARGE = Group("Large data", sort_key=3)
Scratch = Annotated[
    Path | None, Parameter(group=_LARGE, help="The folder for scratch files. The default is the system's, on disk.")
]
MemoryLimit = Annotated[
    str | None,
    Parameter(
        group=_LARGE, help="The memory for the rows and the work on them, such as 2GB; or none, to hold them all."
    ),
]
Scheduler = Annotated[
    str | None,
    Parameter(
        group=_LARGE,
        help="A Dask scheduler, such as tcp://127.0.0.1:8786, whose workers do the work. They must share --scratch.",
    ),
]
KeepColumns = Annotated[
    Path | None,
    Parameter(group=_LARGE, help="A folder to keep the table in as it was read, for later fits to start from."),
]

AS_GUESSED, DEFAULT_METHOD, TEN_FOLDS = Aim(), Method(), Dealing()
