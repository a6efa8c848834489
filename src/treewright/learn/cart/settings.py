"""CART's settings, and those that forests share with it under other defaults."""

from collections.abc import Mapping, Sequence
from typing import Any

from treewright.allowed import COSTS, FOLDS, PRIORS, SHARE, Allowed, number_from, one_of, whole_from
from treewright.errors import TreewrightError
from treewright.learn.settings import (
    ClassSettings,
    Costs,
    ExposureSettings,
    Settings,
    SplitForm,
    TreeSettings,
    depth_setting,
    setting,
    settings_class,
)
from treewright.model.objectives import OBJECTIVES

ROWS = whole_from(1) | SHARE
FEATURES = whole_from(1) | Allowed("a share up to 1.0", lambda value: SHARE.accepts(value) or value == 1.0)


def split_setting(default: int) -> float:
    """Declare ``min_samples_split``."""
    return setting(default, ROWS, "A node with fewer rows, or a smaller share of them, is a leaf.")


def leaf_setting(default: int) -> float:
    """Declare ``min_samples_leaf``."""
    return setting(default, ROWS, "The fewest rows, or the least share of them, on each side of a test.")


def features_setting(default: float | str | None) -> float | str | None:
    """Declare ``max_features``."""
    allowed = (one_of("sqrt", "log2") | FEATURES).or_none()
    return setting(default, allowed, "How many columns to draw at random for each node. None means all.")


def levels_setting(default: int) -> int:
    """Declare ``max_exhaustive_levels``."""
    return setting(
        default,
        whole_from(0, 30),
        "With three or more classes, try all groupings of up to this many levels; beyond it, only likely ones.",
    )


def criterion_setting() -> str:
    """Declare ``criterion`` for classes."""
    return setting("gini", one_of("gini", "entropy"), "The impurity that a test must reduce most.")


def numeric_criterion_setting() -> str:
    """Declare ``criterion`` for numbers."""
    doc = "The loss that a test must reduce most. 'poisson' is for counts and rates, which cannot be negative."
    return setting("squared_error", one_of(*OBJECTIVES), doc)


@settings_class
class GrowingSettings(Settings):
    """How one CART tree grows, alone or in a forest."""

    criterion: str = numeric_criterion_setting()
    min_samples_split: float = split_setting(20)
    min_samples_leaf: float = leaf_setting(7)
    min_weight_fraction_leaf: float = setting(
        0.0, number_from(0, 0.5), "The least share of the total weight on each side of a test."
    )
    min_impurity_decrease: float = setting(
        0.0, number_from(0), "The least fall in impurity (entropy in bits), times the node's share of the weight."
    )
    max_features: float | str | None = features_setting(None)
    splitter: str = setting(
        "best", one_of("best", "random"), "Whether to search each column for its best test, or draw one at random."
    )


@settings_class
class CartSettings(GrowingSettings, TreeSettings):
    """CART's settings for any target. The defaults are rpart's."""

    cp: float | None = setting(
        0.01, number_from(0).or_none(), "The price of a test, as a share of the root's loss. None means no pruning."
    )
    cv: int | Sequence[int] | None = setting(
        None, FOLDS.or_none(), "Cross-validate each row of the table of cp values. rpart uses 10 folds."
    )
    cp_rule: str | None = setting(
        None,
        one_of("1se", "min", None),
        "Prune further: to the least cross-validated error, or the smallest tree within a standard error of that.",
    )
    max_surrogates: int = setting(5, whole_from(0, 1000), "How many stand-ins each test keeps for unknown values.")
    unplaced: str = setting(
        "majority",
        one_of("majority", "stay"),
        "A row that no surrogate can place follows the majority, or stays at the node and gets its answer.",
    )
    max_depth: int | None = depth_setting(30)

    def _check_together(self) -> None:
        super()._check_together()
        if (self.cv is not None or self.cp_rule is not None) and (self.cp is None or self.pruning != "auto"):
            raise TreewrightError("cv and cp_rule belong to pruning by cp. Give a cp, such as 0, and pruning='auto'.")

    def _form(self) -> SplitForm:
        return SplitForm(True, self.criterion, self.min_samples_leaf if self.min_samples_leaf >= 1 else 0)


@settings_class
class CartNumberSettings(CartSettings, ExposureSettings):
    """CART's settings for numbers."""


@settings_class
class CartClassSettings(CartSettings, ClassSettings):
    """CART's settings for classes."""

    criterion: str = criterion_setting()
    priors: Mapping[Any, float] | Sequence[float] | None = setting(
        None, PRIORS.or_none(), "The classes' shares where the tree will be used. None means those of the table."
    )
    costs: Costs = setting(None, COSTS.or_none(), "What each kind of error costs. Any that is not named costs 1.")
    max_exhaustive_levels: int = levels_setting(20)
