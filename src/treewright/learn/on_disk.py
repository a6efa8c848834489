"""Which learners and settings can work within a memory budget."""

from typing import Any, NamedTuple

import numpy as np

from treewright.errors import TreewrightError, listing
from treewright.learn.registry import LEARNERS
from treewright.learn.settings import Settings


class _Limit(NamedTuple):
    allowed: tuple[Any, ...]
    instead: str


_WINDOWS = _Limit((None,), "Leave it out: windows are a way round small memory, and all rows are used here")
_FOLDS = _Limit((None,), "Choose cp on a sample of the rows, and give that")
# Each of these regrows on other rows, or keeps several figures for every row.
_LIMITS = {
    "pruning": _Limit(("auto", None), "Use 'auto'; or fit with None, and prune the model on a sample of the rows"),
    "first_split": _Limit((None,), "Leave it out, or fit a tree to each part of the table"),
    "soft_thresholds": _Limit((False,), "Leave it out"),
    "precision": _Limit(("double",), "Use 'double'"),
    "trials": _Limit((1,), "Use 1"),
    "winnow": _Limit((False,), "Winnow on a sample of the rows, and name the columns that it keeps in a formula"),
    **dict.fromkeys(("window_trials", "window_size", "window_increment"), _WINDOWS),
    **dict.fromkeys(("cv", "cp_rule"), _FOLDS),
}


def learners_on_disk() -> list[str]:
    """The names of the learners that can work within a memory budget."""
    return [name for name, learner in LEARNERS.items() if learner.works_on_disk]


def check_on_disk(learner: str, settings: Settings) -> None:
    """Refuse a learner or a setting that needs the table in memory."""
    if not LEARNERS[learner].works_on_disk:
        raise TreewrightError(
            f"{learner} needs its table in memory. Use one of {listing(learners_on_disk())}, or a sample of the rows."
        )
    for name, (allowed, instead) in _LIMITS.items():
        value = getattr(settings, name, allowed[0])
        if np.ndim(value) or value not in allowed:
            raise TreewrightError(f"The setting {name} needs the table in memory. {instead}.")
