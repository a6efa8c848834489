"""The commands' groups of options. An argument that has its help here needs none in a command's docstring."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from treewright.errors import TreewrightError

if TYPE_CHECKING:
    from treewright.scale.resources import Resources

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
class TargetOptions:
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
class LearnerOptions:
    """One learner, and its settings.

    Parameters
    ----------
    learner
        The algorithm. The default is compact. `treewright learners` lists them, with their settings.
    leaves
        The most leaves. By default the learner chooses the size.
    increasing
        A column with which the mean, or the event's rate, must never fall. Repeat it for more.
    decreasing
        A column with which it must never rise.
    event
        The class whose rate to show, such as the loans that went bad. The default is the rarer of two.
    exposure
        A column such as years insured. The target then counts events, and the tree gives their rate for each unit.
    settings
        One of the learner's settings, as KEY=VALUE. Repeat it for more.
    """

    learner: str | None = None
    leaves: int | None = None
    increasing: Repeated = ()
    decreasing: Repeated = ()
    event: str | None = None
    exposure: str | None = None
    settings: Pairs = ()


@Parameter(name="*", group=Group("Folds", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class FoldOptions:
    """How a cross-validation assigns the rows to folds.

    Parameters
    ----------
    folds
        The number of folds, or a column that has each row's fold.
    repeats
        How many times to cross-validate, with other folds each time.
    seed
        The seed that assigns rows to folds.
    """

    folds: str = "10"
    repeats: int = 1
    seed: int = 0


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TestOptions:
    """Which rows a fit is tested on.

    Parameters
    ----------
    test
        A file of other rows to test the tree on.
    holdout
        The share of the rows to keep back for testing, such as 0.3.
    holdout_after
        Test out of time: keep back the rows after a date, as COLUMN=DATE, such as month=2024-09.
    seed
        Which rows --holdout picks.
    """

    test: Path | None = None
    holdout: float | None = None
    holdout_after: str | None = None
    seed: int = 0


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class CompareOptions:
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
    weights_are
        Whether the weights are counts of identical rows, or relative. By default that is told from the weights.
    test
        A file of other rows, for an honest figure of the recommended model.
    everything
        List every model that was tried.
    """

    learners: Annotated[Repeated, Parameter(name=["--learner", "--learners"])] = ()
    max_size: int = 60
    measure: str | None = None
    weights_are: str = "auto"
    test: Path | None = None
    everything: Everything = False


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ShowOptions:
    """What ``show`` is to show. Each option applies to only some outputs.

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
    weights
        The column of those rows' weights.
    by
        For a report: a column that divides those rows into periods, such as the month.
    period
        How to divide a column of dates: month (the default), quarter or year.
    value
        For a report's cut-offs: what accepting a row is worth, as CLASS=N for each class, or a column.
    accept
        Which rates those cut-offs accept first: low or high.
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
    weights: str | None = None
    by: str | None = None
    period: str | None = None
    value: Repeated = ()
    accept: str | None = None
    positive: str | None = None

    def allow_only(self, names: Collection[str], subject: str) -> None:
        """Refuse any other option that was given, since it would have no effect on this output."""
        for field in fields(self):
            if field.name not in names and getattr(self, field.name) is not field.default:
                raise TreewrightError(
                    f"--{field.name.replace('_', '-')} does not apply to {subject}. Leave it out, or see --help for "
                    "the output that it is for."
                )


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SegmentOptions:
    """What ``segments`` is to work out.

    Parameters
    ----------
    by
        A column that divides the rows into periods, such as the month.
    period
        How to divide a column of dates: month (the default), quarter or year.
    after
        Count only the rows after a date, as COLUMN=DATE, such as month=2024-09.
    values
        What accepting a row is worth, as CLASS=N for each class; or the column that has each row's value.
    costs
        What one kind of error costs, as TRUE:PREDICTED=N, in place of values. The default is the model's own costs.
    accept
        Which rates the cut-offs accept first: low, as a lender does, or high, as a campaign does. The default is low,
        unless the values make an event worth most.
    event
        The class whose rate is wanted, if not the model's own event.
    exposure
        The column of exposures, if it has another name than when the model was fitted.
    everything
        Print every line of the tables, however many.
    """

    by: str | None = None
    period: str | None = None
    after: str | None = None
    values: Annotated[Repeated, Parameter(name="--value")] = ()
    costs: Costs = ()
    accept: str | None = None
    event: str | None = None
    exposure: str | None = None
    weights: Weights = None
    everything: Everything = False


_LARGE = Group("Large data", sort_key=3)


@Parameter(name="*", group=_LARGE)
@dataclass(frozen=True, kw_only=True)
class _ResourceOptions:
    """Each field, here and in the subclasses, is one of those of ``Resources``."""

    scratch: Annotated[
        Path | None, Parameter(help="The folder for scratch files. The default is the system's, on disk.")
    ] = None

    def resources(self) -> "Resources":
        """What the job may use."""
        from treewright.scale.resources import Resources

        return Resources(**vars(self))


@dataclass(frozen=True, kw_only=True)
class MemoryOptions(_ResourceOptions):
    """The options of a command that can work on a table larger than memory."""

    memory_limit: Annotated[
        str | None,
        Parameter(help="The memory for the rows and the work on them, such as 2GB; or none, to hold them all."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(_ResourceOptions):
    """The options of a command that can work on a cluster."""

    client: Annotated[
        str | None,
        Parameter(
            name="--scheduler",
            help="A Dask scheduler, such as tcp://127.0.0.1:8786, to do the work. Its workers must share --scratch.",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class LargeFitOptions(ClusterOptions, MemoryOptions):
    """The options of a fit, which can do both."""

    keep_columns: Annotated[
        Path | None, Parameter(help="A folder to keep the table in as it was read, for later fits to start from.")
    ] = None
