"""The settings of the compact learner."""

import math
from collections.abc import Mapping

from treewright.allowed import COSTS, SHARE, TEXT, Allowed, is_number, mapping, number_from, one_of, whole_from
from treewright.learn.settings import (
    ClassSettings,
    Costs,
    ExposureSettings,
    Settings,
    SplitForm,
    depth_setting,
    setting,
    settings_class,
)

DIRECTIONS = mapping(
    "a mapping from a column's name to 1 (rising), -1 (falling) or 0",
    Allowed("", lambda value: is_number(value) and value in (-1, 0, 1)),
    TEXT.accepts,
)
LEAF_SIZES = whole_from(1) | Allowed("a share up to 0.5", lambda value: SHARE.accepts(value) and value <= 0.5)


def as_rows(min_samples_leaf: float, n_rows: int) -> int:
    """Turn a least size of a leaf, which may be a share of ``n_rows``, into a number of rows."""
    if min_samples_leaf >= 1:
        return int(min_samples_leaf)
    # Rounded first, since 0.07 * 100 is a little over 7.
    return max(math.ceil(round(min_samples_leaf * n_rows, 6)), 1)


@settings_class
class CompactCommon(Settings):
    """What the compact learner takes for any target."""

    max_leaf_nodes: int | None = setting(
        None,
        whole_from(1).or_none(),
        "The most leaves. The search finds the best tree within that. None lets it choose its own size.",
    )
    max_depth: int | None = depth_setting(None)
    min_samples_leaf: float | None = setting(
        None,
        LEAF_SIZES.or_none(),
        "The fewest rows, or the least share of them, in a leaf. None means 5 rows, or fewer in a very small table.",
    )
    monotonic_cst: Mapping[str, int] | None = setting(
        None,
        DIRECTIONS.or_none(),
        "As in {'debt': 1}: the mean, or the rate of the event, never moves the other way as that column rises.",
    )
    effort: float = setting(
        1.0, number_from(0, 1000), "How much to search, counted in work and not in seconds. 10 takes ten times as long."
    )

    def _form(self) -> SplitForm:
        return SplitForm(is_binary=True, has_round_cuts=True)


@settings_class
class CompactSettings(CompactCommon, ExposureSettings):
    """The compact learner's settings for numbers."""

    criterion: str = setting(
        "squared_error",
        one_of("squared_error", "poisson"),
        "The loss to minimise. 'poisson' is for counts and rates, which cannot be negative.",
    )


@settings_class
class CompactClassSettings(CompactCommon, ClassSettings):
    """The compact learner's settings for classes."""

    costs: Costs = setting(None, COSTS.or_none(), "What each kind of error costs. Any that is not named costs 1.")
