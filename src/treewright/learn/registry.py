"""The learners by name, and the one path from a frame to a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from treewright.data.columns import Values
from treewright.data.formula import Selection, select
from treewright.data.frames import Frame
from treewright.data.table import Table
from treewright.data.training import training_table
from treewright.errors import TreewrightError, suggestion
from treewright.files import PathLike
from treewright.kernels import Runner
from treewright.learn.c45.fit import fit_c45
from treewright.learn.c45.settings import C45Settings
from treewright.learn.settings import Settings
from treewright.model.model import Model
from treewright.model.storage import damaged, load_model
from treewright.model.tree import Tree


@dataclass(frozen=True)
class Learner:
    """``fit`` returns the tree as grown, and the final one."""

    name: str
    title: str
    settings: type[Settings]
    fit: Callable[[Table, Any, Runner], tuple[Tree, Tree]]


@dataclass(frozen=True)
class Fit:
    model: Model
    grown: Tree
    table: Table


LEARNERS = {learner.name: learner for learner in [Learner("c45", "C4.5", C45Settings, fit_c45)]}
DEFAULT_LEARNER = "c45"


def learner_named(name: str) -> Learner:
    if name not in LEARNERS:
        raise TreewrightError(f"There is no learner called {name!r}. {suggestion(str(name), LEARNERS)}")
    return LEARNERS[name]


def selection_for(frame: Frame, settings: Settings, target_name: str, left_out: str | None = None) -> Selection:
    """The formula's columns, or else all but the target. ``left_out`` is a column of weights."""
    names = [name for name in frame.names if name != left_out]
    if settings.formula is not None:
        return select(settings.formula, names)
    return Selection(target_name, tuple(name for name in names if name != target_name))


def fit_frame(
    learner: Learner,
    settings: Settings,
    frame: Frame,
    selection: Selection,
    target: Values | None = None,
    weights: Any = None,
) -> Fit:
    with Runner(frame.n_rows * len(selection.features), settings.n_jobs) as runner:
        table = training_table(
            frame, selection, runner, target=target, weights=weights, class_weight=settings.class_weight
        )
        table = table.in_precision(getattr(settings, "precision", "double"))
        grown, tree = learner.fit(table, settings, runner)
        return Fit(Model.fitted(learner.name, settings.as_dict(), tree, table, runner), grown, table)


def load_checked(path: PathLike) -> Model:
    """A saved model, with its learner and settings checked too."""
    model = load_model(path)
    try:
        learner_named(model.learner).settings.of(model.settings)
    except TreewrightError as error:
        raise damaged(path, str(error)) from None
    return model
