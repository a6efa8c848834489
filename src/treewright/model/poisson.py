"""The objective for counts and rates: half the Poisson deviance, as scikit-learn defines it."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.errors import TreewrightError
from treewright.runtime import Array, kernel

# Stands in for 0 under a logarithm.
TINY = 1e-300


class Poisson(NamedTuple):
    """Poisson deviance, for targets that are counts or rates.

    A row loses ``y * log(y / value) - y + value``. No split may leave a side whose targets are all 0.
    """

    unused: int = 0  # Numba cannot tell named tuples without fields apart.

    @property
    def loss_name(self) -> str:
        """What its mean loss is called."""
        return "mean half Poisson deviance"

    @kernel
    def leaf_value(self, weight: Any, mean: Any) -> Any:
        """The mean count, or the rate."""
        return mean

    @kernel
    def loss_of_sums(self, weight: float, total: float) -> float:
        """Half the deviance, less the sum of ``y * log(y)``."""
        return -total * math.log(total / weight) if total > 0.0 and weight > 0.0 else math.inf

    @kernel
    def loss_of(self, target: Any, value: Any) -> Any:
        """Half the deviance of one prediction."""
        return target * (np.log(np.maximum(target, TINY)) - np.log(np.maximum(value, TINY))) - target + value

    @kernel
    def loss_bound(self, mean: float, squares: float) -> float:
        """Pearson's statistic, which is a bound because ``log(x) <= x - 1``."""
        return squares / mean if mean > 0.0 else 0.0

    def check(self, targets: Array, name: str) -> None:
        """Refuse negative targets, and targets that are all 0."""
        if targets.min() < 0 or targets.max() == 0:
            found = f"holds {targets.min():g}" if targets.min() < 0 else "is 0 in every row"
            raise TreewrightError(
                f"criterion='poisson' needs a target of 0 or more that is not always 0, and {name!r} {found}. "
                "Use criterion='squared_error'."
            )
