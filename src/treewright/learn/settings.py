"""What a learner takes and gives: its settings, each declared once with its default, check and documentation, and its
result.

An estimator inherits from its learner's settings, so they are its signature, and their methods are all private.
"""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from treewright.allowed import (
    A_CLASS,
    CLASS_WEIGHTS,
    N_JOBS,
    OPTIONS,
    TEXT,
    THRESHOLDS,
    Allowed,
    is_sequence,
    nearest_setting,
    one_of,
    whole_from,
)
from treewright.data.columns import as_level
from treewright.data.training import ClassWeight
from treewright.errors import TreewrightError, suggestion
from treewright.model.predictor import Predictor
from treewright.model.tree import Tree
from treewright.prune.methods import METHODS_AS_SETTINGS, check_method

Default = TypeVar("Default")
Declared = TypeVar("Declared", bound="Settings")
Costs = Mapping[tuple[Any, Any], float] | None


def setting(default: Default, allowed: Allowed, doc: str) -> Default:
    """Declare one setting."""
    return dataclasses.field(default=default, metadata={"allowed": allowed, "doc": doc})


@dataclass_transform(kw_only_default=True, eq_default=False)
def settings_class(declared: type[Declared]) -> type[Declared]:
    """Make a class of settings a dataclass."""
    return dataclasses.dataclass(kw_only=True, repr=False, eq=False)(declared)


@settings_class
class Settings:
    """What every learner takes."""

    random_state: int | None = setting(
        None, whole_from(0).or_none(), "The seed for all random choices. None is the same as 0."
    )
    formula: str | None = setting(
        None, TEXT.or_none(), "The target and the columns to use, as in 'y ~ a + b' or 'y ~ . - id'."
    )
    n_jobs: int | None = setting(
        None,
        N_JOBS.or_none(),
        "Threads to use. None means all cores, or one inside a worker thread or process. It never changes the model.",
    )

    def _check_together(self) -> None:
        """Refuse settings that are each allowed, but not with one another."""


@settings_class
class ClassSettings(Settings):
    """What every learner of classes takes."""

    class_weight: ClassWeight = setting(
        None,
        CLASS_WEIGHTS.or_none(),
        "A factor for the weight of each class's rows. 'balanced' gives every class the same total weight.",
    )
    event: Any = setting(
        None, A_CLASS.or_none(), "The class whose rate is shown, and by which segments rank. None is the rarer of two."
    )


@settings_class
class ExposureSettings(Settings):
    """What a learner of numbers takes if it can learn rates."""

    exposure: str | None = setting(
        None,
        TEXT.or_none(),
        "A column such as years insured. The target then counts events, and the tree predicts their rate for each unit "
        "of exposure, with criterion='poisson'.",
    )


@settings_class
class CountingSettings(Settings):
    """What every learner takes whose tests and least sizes go by the number of cases."""

    weights_are: str = setting(
        "auto",
        one_of("auto", "counts", "relative"),
        "Whether row weights count identical rows, or only their ratios matter. 'auto' takes weights with any fraction "
        "as relative and whole numbers as counts, but refuses whole numbers that are all 10 or more.",
    )


class SplitForm(NamedTuple):
    """The sort of test that a learner makes, for finding a column's best one outside of growing."""

    is_binary: bool = False
    criterion: str = "entropy"
    least_branch: float = 0
    has_round_cuts: bool = False


def depth_setting(default: int | None) -> int | None:
    """Declare ``max_depth``."""
    return setting(default, whole_from(0).or_none(), "The most tests on any path from the root to a leaf.")


@settings_class
class TreeSettings(Settings):
    """What every learner of one tree takes."""

    max_depth: int | None = depth_setting(None)
    max_leaf_nodes: int | None = setting(
        None,
        whole_from(1).or_none(),
        "The most leaves, empty ones included. The tests that gain most are kept; pruning may then remove more.",
    )
    pruning: str | None = setting(
        "auto",
        one_of("auto", None, *METHODS_AS_SETTINGS),
        "'auto' is the learner's own pruning, and None keeps the grown tree. Any other method replaces the learner's.",
    )
    pruning_options: Mapping[str, Any] | None = setting(
        None, OPTIONS.or_none(), "Options of the pruning method, as `prune` takes them: {'alpha': 0.01}, say."
    )
    unknowns: str = setting(
        "auto",
        one_of("auto", "branch"),
        "'auto' is the learner's own way with unknown values. 'branch' makes unknown a value, with its own branch.",
    )
    first_split: str | None = setting(None, TEXT.or_none(), "A column that the root must test.")
    first_threshold: float | str | None = setting(
        None, THRESHOLDS.or_none(), "Where to cut that column, as `<=`. None finds the best place."
    )

    def _check_together(self) -> None:
        super()._check_together()
        if self.first_threshold is not None and self.first_split is None:
            raise TreewrightError("first_threshold is set, but no column for it. Name one in first_split.")
        if self.pruning not in ("auto", None):
            check_method(str(self.pruning), self.pruning_options or {}, is_numeric=not isinstance(self, ClassSettings))
        elif self.pruning_options:
            raise TreewrightError("pruning_options is set, but no method for them. Name one, as in pruning='ccp'.")

    def _form(self) -> SplitForm:
        return SplitForm()


def fields_of(declared: type[Settings]) -> list[dataclasses.Field[Any]]:
    """List the settings: the learner's own first, then those that it shares with others."""
    by_name = {field.name: field for field in dataclasses.fields(declared)}  # type: ignore[arg-type,unused-ignore]
    names = (name for owner in declared.__mro__ for name in inspect.get_annotations(owner) if name in by_name)
    return [by_name[name] for name in dict.fromkeys(names)]


def checked(declared: type[Declared], values: Mapping[str, Any]) -> Declared:
    """Make settings from the user's values, or refuse them."""
    fields = {field.name: field for field in fields_of(declared)}
    for name, value in values.items():
        if name not in fields:
            hint = nearest_setting(name, fields) or suggestion(name, fields)
            raise TreewrightError(f"This learner has no setting {name!r}. {hint}")
        fields[name].metadata["allowed"].require(f"The setting {name}", value)
    settings = declared(**values)
    settings._check_together()
    return settings


def as_dict(settings: Settings) -> dict[str, Any]:
    """Give the settings in plain Python values, as a model holds them."""
    return {field.name: _plain(getattr(settings, field.name)) for field in fields_of(type(settings))}


def changed(settings: Declared, **values: Any) -> Declared:
    """Copy the settings with some other values, which are not checked."""
    return type(settings)(**(vars(settings) | values))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        keys = (tuple(map(as_level, key)) if isinstance(key, tuple) else as_level(key) for key in value)
        return dict(zip(keys, map(_plain, value.values()), strict=True))
    if is_sequence(value):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


@dataclasses.dataclass(frozen=True)
class Fitted:
    """What a learner returns. ``grown`` is the tree before pruning, and ``metadata`` goes into the model."""

    predictor: Predictor
    grown: Tree | None = None
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)
