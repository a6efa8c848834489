"""Objectives for numbers. Each has the statistics of a leaf, the value that the leaf predicts, and its loss.

The statistics are two plain sums over a set of rows: their ``weight``, and the ``total`` of weight times target. A node
keeps them as its weight and its mean. Both add up, so a split is scored from its two sides' sums alone:

    rows with targets 1, 1, 4:   weight 3, total 6, mean 2, loss_of_sums -12
    split into (1, 1) and (4):   loss_of_sums -2 and -16, so the squared error falls by 6
"""

from typing import Any, NamedTuple, Protocol

from treewright.model.poisson import Poisson
from treewright.runtime import Array, kernel


class Objective(Protocol):
    """A named tuple whose methods, but for ``check``, are kernels.

    The loss must be a deviance: by any value, rows lose what they lose by their mean, and what the mean loses by it.
    """

    @property
    def loss_name(self) -> str:
        """What its mean loss is called."""

    def leaf_value(self, weight: Any, mean: Any) -> Any:
        """What a leaf predicts, given the weight and the mean of its rows. Both may be arrays."""

    def loss_of_sums(self, weight: float, total: float) -> float:
        """What a leaf with these sums loses, less a part that no split changes; infinity if it may not be a leaf."""

    def loss_of(self, target: Any, value: Any) -> Any:
        """What a unit of weight loses if ``value`` is predicted for ``target``. Both may be arrays."""

    def loss_bound(self, mean: float, squares: float) -> float:
        """The most that a leaf can lose, given its mean and its weighted sum of squares about that."""

    def check(self, targets: Array, name: str) -> None:
        """Refuse a target that this objective cannot predict."""


class SquaredError(NamedTuple):
    """Least squares. A shift of the target changes no gain, so its sums may be taken about any centre."""

    unused: int = 0  # Numba cannot tell named tuples without fields apart.

    @property
    def loss_name(self) -> str:
        """What its mean loss is called."""
        return "mean squared error"

    @kernel
    def leaf_value(self, weight: Any, mean: Any) -> Any:
        """The mean."""
        return mean

    @kernel
    def loss_of_sums(self, weight: float, total: float) -> float:
        """The squared error, less the sum of the targets' squares."""
        return -total * total / weight if weight > 0.0 else 0.0

    @kernel
    def loss_of(self, target: Any, value: Any) -> Any:
        """The squared error of one prediction."""
        return (target - value) ** 2

    @kernel
    def loss_bound(self, mean: float, squares: float) -> float:
        """The loss itself."""
        return squares

    def check(self, targets: Array, name: str) -> None:
        """Accept any numbers."""


OBJECTIVES: dict[str, Objective] = {"squared_error": SquaredError(), "poisson": Poisson()}
