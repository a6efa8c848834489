"""The learners by name, and the one path from a frame to a fitted model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from treewright.allowed import nearest_setting
from treewright.data.columns import Values
from treewright.data.formula import Selection, select
from treewright.data.frames import Frame
from treewright.data.schema import Task
from treewright.data.spelling import matcher
from treewright.data.table import Table
from treewright.data.training import guessed_task, training_table
from treewright.errors import TreewrightError, listing, notice, suggestion
from treewright.files import PathLike
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45_rules.settings import C45RulesSettings
from treewright.learn.c50.settings import C50RulesSettings, C50Settings
from treewright.learn.cart.settings import CartClassSettings, CartNumberSettings
from treewright.learn.compact.settings import CompactClassSettings, CompactSettings
from treewright.learn.ctree.settings import CTreeClassSettings, CTreeSettings
from treewright.learn.forest import ForestClassSettings, ForestSettings, fit_forest
from treewright.learn.id3 import ID3Settings, fit_id3
from treewright.learn.local.settings import LocalSettings
from treewright.learn.settings import (
    ClassSettings,
    Costs,
    CountingSettings,
    Fitted,
    Settings,
    as_dict,
    checked,
    fields_of,
)
from treewright.learn.single import SingleTree
from treewright.learn.weights import in_cases
from treewright.model.model import Model
from treewright.model.predictor import PredictorReader
from treewright.model.profile import with_profile
from treewright.model.segments import with_training_counts
from treewright.model.storage import damaged, load_model
from treewright.model.tree import Tree
from treewright.runtime import Runner


@dataclass(frozen=True)
class Learner:
    """One algorithm, and what it can do.

    ``for_classes`` and ``for_numbers`` are its settings for each task. If it ``works_on_disk``, it keeps within a
    memory budget. Above ``slow_from_rows`` it takes longer than all the others together, so ``compare`` runs it only
    if it is named.
    """

    name: str
    title: str
    summary: str
    learn: Callable[[Table, Any, Runner], Fitted]
    for_classes: type[Settings]
    for_numbers: type[Settings] | None = None
    read_predictor: PredictorReader | None = None
    works_on_disk: bool = False
    slow_from_rows: float = math.inf

    @property
    def single_tree(self) -> SingleTree | None:
        """The means of growing one tree, if the learner's models can be pruned and grown again."""
        return self.learn if isinstance(self.learn, SingleTree) else None

    def takes(self, setting: str, task: Task = "classification") -> bool:
        """Whether it has a setting of this name for a task."""
        return any(field.name == setting for field in fields_of(self.tasks[task]))

    @property
    def tasks(self) -> dict[Task, type[Settings]]:
        """Its settings for each task that it can do."""
        return {"classification": self.for_classes, **({"regression": self.for_numbers} if self.for_numbers else {})}

    def fit(self, table: Table, settings: Any, runner: Runner, keeps_grown: bool = False) -> Fitted:
        """Learn from a table. With ``keeps_grown``, a single tree comes with the tree as it was before pruning."""
        learn = replace(self.single_tree, keeps_grown=keeps_grown) if self.single_tree else self.learn
        table = in_cases(table, settings, runner) if isinstance(settings, CountingSettings) else table
        return learn(table, settings, runner)

    def settings(self, task: Task, values: Mapping[str, Any]) -> Settings:
        """Check the user's values, and make the settings for a task from them."""
        if task not in self.tasks:
            able = listing(name for name, learner in LEARNERS.items() if task in learner.tasks)
            raise TreewrightError(f"{self.name} predicts classes, not numbers. Use one of {able}.")
        if values.get("exposure") is not None and not self.takes("exposure", task):
            able = listing(
                one.name for one in LEARNERS.values() if one.for_numbers and one.takes("exposure", "regression")
            )
            raise TreewrightError(f"exposure is for counts, taken as numbers by one of {able}. Use that.")
        own = {field.name for field in fields_of(self.tasks[task])}
        for name in values:
            if name not in own:
                self._refuse_another_learners(name, task)
        is_of_rates = values.get("exposure") is not None
        return checked(self.tasks[task], {**values, "criterion": "poisson"} if is_of_rates else values)

    def _refuse_another_learners(self, name: str, task: Task) -> None:
        """Raise an error that says which learners have a setting, if any has."""
        owners = [other.name for other in LEARNERS.values() if task in other.tasks and other.takes(name, task)]
        nearest = nearest_setting(name, [field.name for field in fields_of(self.tasks[task])])
        if owners:
            one = next((usual for usual in USUAL_LEARNERS if usual in owners), owners[0])
            raise TreewrightError(
                f"{self.name} has no setting {name!r}. These learners do: {listing(owners)}. "
                f"Name one, as in learner={one!r} (--learner {one}). {nearest}".rstrip()
            )
        if owners := [other.name for other in LEARNERS.values() if other.takes(name)]:
            what = f"{self.name} for numbers" if self.name in owners else self.name
            raise TreewrightError(
                f"{what} has no setting {name!r}. For classes, these do: {listing(owners)}. {nearest}".rstrip()
            )


@dataclass(frozen=True)
class Fit:
    """A fitted model, with its tree before pruning if that was kept, and the table that it learned from."""

    model: Model
    grown: Tree | None
    table: Table


@dataclass(frozen=True)
class _Deferred:
    """A function of ``treewright.learn`` that is imported when it is called, so that a job loads only its learner."""

    module: str
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return getattr(import_module(f"treewright.learn.{self.module}"), self.name)(*arguments)


LEARNERS = {
    learner.name: learner
    for learner in [
        Learner(
            "compact",
            "Compact",
            "A search for the most accurate tree of its size, with round cuts.",
            _Deferred("compact.fit", "fit_compact"),
            CompactClassSettings,
            CompactSettings,
            works_on_disk=True,
        ),
        Learner(
            "id3",
            "ID3",
            "Quinlan's first learner: the most gain, unpruned.",
            SingleTree(fit_id3),
            ID3Settings,
            works_on_disk=True,
        ),
        Learner(
            "c45",
            "C4.5",
            "Gain ratio, and error-based pruning.",
            SingleTree(_Deferred("c45.fit", "fit_c45")),
            C45Settings,
            works_on_disk=True,
        ),
        Learner(
            "c45-rules",
            "C4.5",
            "An ordered list of rules, from a C4.5 tree.",
            _Deferred("c45_rules.fit", "fit_c45_rules"),
            C45RulesSettings,
            slow_from_rows=10_000,
        ),
        Learner(
            "c50",
            "C5.0",
            "C4.5's successor: smaller trees, costs and boosting.",
            SingleTree(_Deferred("c50.fit", "fit_c50")),
            C50Settings,
            works_on_disk=True,
        ),
        Learner(
            "c50-rules",
            "C5.0",
            "Rules that vote, from a C5.0 tree.",
            SingleTree(_Deferred("c50.fit", "fit_c50")),
            C50RulesSettings,
            slow_from_rows=100_000,
        ),
        Learner(
            "cart",
            "CART",
            "Two-way tests, surrogates, and pruning by cp, as in rpart.",
            SingleTree(_Deferred("cart.fit", "fit_cart")),
            CartClassSettings,
            CartNumberSettings,
            works_on_disk=True,
        ),
        Learner(
            "ctree",
            "Conditional inference",
            "Two-way tests that must be significant, as in party.",
            SingleTree(_Deferred("ctree.fit", "fit_ctree")),
            CTreeClassSettings,
            CTreeSettings,
            works_on_disk=True,
        ),
        Learner(
            "local-c45",
            "Locally weighted C4.5",
            "A small C4.5 tree for each row, from the training rows nearest to it.",
            _Deferred("local.fit", "fit_local"),
            LocalSettings,
            read_predictor=_Deferred("local.model", "local_model_from"),
            slow_from_rows=5_000,
        ),
        Learner(
            "forest",
            "Random",
            "Many CART trees: accurate, but not to be read.",
            fit_forest,
            ForestClassSettings,
            ForestSettings,
            slow_from_rows=500_000,
        ),
    ]
}
DEFAULT_LEARNER = "compact"
# Of several learners that have a setting, a message suggests the first that is here.
USUAL_LEARNERS = ("c50", "cart")
TASK_NAMES: dict[str, Task] = {
    "classes": "classification",
    "classification": "classification",
    "numbers": "regression",
    "regression": "regression",
}


def learner_named(name: str) -> Learner:
    """Look up a learner, or suggest the name that was meant."""
    if name not in LEARNERS:
        raise TreewrightError(f"There is no learner called {name!r}. {suggestion(str(name), LEARNERS)}")
    return LEARNERS[name]


def learner_and_tasks(name: str | None, task: str | None) -> tuple[Learner, list[Task]]:
    """Settle the learner, and list the tasks that are possible before the target is seen."""
    if task is not None and task not in TASK_NAMES:
        raise TreewrightError(f"There is no task called {task!r}. {suggestion(str(task), TASK_NAMES)}")
    learner = learner_named(name or DEFAULT_LEARNER)
    return learner, [TASK_NAMES[task]] if task else list(learner.tasks)


def learner_and_task(name: str | None, task: str | None, target: Values) -> tuple[Learner, Task]:
    """Settle the learner and the task. A task that is not given follows from the learner and the target."""
    learner, possible = learner_and_tasks(name, task)
    return learner, guessed_task(target) if len(possible) > 1 else possible[0]


def selection_for(frame: Frame, formula: str | None, target_name: str, left_out: str | None = None) -> Selection:
    """Select the formula's columns, or else all but the target. ``left_out`` is a column of weights."""
    names = [name for name in frame.names if name != left_out]
    if formula is not None:
        return select(formula, names)
    target_name = matcher(names)(target_name) or target_name
    return Selection(target_name, tuple(names), screened=frozenset(names)).without(target_name)


def with_costs_of(frame: Frame, target_name: str, learner: Learner, values: dict[str, Any]) -> dict[str, Any]:
    """Add to the settings the costs that came with the table's file, unless they have their own."""
    if not frame.costs.get(target_name) or "costs" in values:
        return values
    if not learner.takes("costs"):
        notice(f"The table has a .costs file, but {learner.name} takes no costs. They are not used.")
        return values
    return values | {"costs": costs_of(frame, target_name, "The setting costs=None leaves them out.")}


def costs_of(frame: Frame, target_name: str, cure: str = "Costs that you give take their place.") -> Costs:
    """The costs that came with the table's file, with a notice that they are used."""
    costs = {(true, predicted): cost for true, predicted, cost in frame.costs.get(target_name, ())}
    if costs:
        notice(f"Using the costs in the table's .costs file. {cure}")
    return costs or None


def table_for(
    settings: Settings, frame: Frame, selection: Selection, runner: Runner, target: Values | None, weights: Any
) -> Table:
    """Encode the table that a learner with these settings learns from."""
    class_weight = settings.class_weight if isinstance(settings, ClassSettings) else None
    task: Task = "classification" if isinstance(settings, ClassSettings) else "regression"
    table = training_table(
        frame,
        selection,
        runner,
        target=target,
        weights=weights,
        class_weight=class_weight,
        task=task,
        **rate_settings(settings),
    )
    return table.in_precision(getattr(settings, "precision", "double"))


def rate_settings(settings: Settings) -> dict[str, Any]:
    """The ``event`` and the ``exposure``, which belong to the table's target and not to any learner."""
    return {name: getattr(settings, name, None) for name in ("event", "exposure")}


def fit_frame(
    learner: Learner,
    settings: Settings,
    frame: Frame,
    selection: Selection,
    target: Values | None = None,
    weights: Any = None,
) -> Fit:
    """Encode a frame, and fit a model to it."""
    with Runner(frame.n_rows * len(selection.features), settings.n_jobs) as runner:
        return fit_table(learner, settings, table_for(settings, frame, selection, runner, target, weights), runner)


def fit_table(learner: Learner, settings: Settings, table: Table, runner: Runner, keeps_grown: bool = False) -> Fit:
    """Fit a model to an encoded table."""
    fitted = learner.fit(table, settings, runner, keeps_grown)
    return Fit(model_of(learner, settings, fitted, table, runner), fitted.grown, table)


def model_of(learner: Learner, settings: Settings, fitted: Fitted, table: Table, runner: Runner) -> Model:
    """Make a model of what a learner fitted, with all that it keeps about its training rows."""
    model = with_profile(Model.of(learner.name, as_dict(settings), fitted.predictor, fitted.metadata), table)
    return with_training_counts(model, table, runner)


def settings_of(model: Model) -> Settings:
    """The checked settings that a model was fitted with."""
    return learner_named(model.learner).settings(model.schema.target.task, model.settings)


def load_checked(path: PathLike) -> Model:
    """Load a saved model, and check its learner and settings too."""
    model = load_model(path, {name: learner.read_predictor for name, learner in LEARNERS.items()})
    try:
        settings_of(model)
    except TreewrightError as error:
        raise damaged(path, str(error)) from None
    return model
