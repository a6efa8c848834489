"""What a CART test minimises: an impurity for classes, and squared error for numbers."""

from typing import Any, NamedTuple

from treewright.engine.criterion import Criterion, impurity_of
from treewright.engine.partition import Branches
from treewright.engine.splitting.column import KnownValues
from treewright.engine.splitting.scan import ScanScratch, best_cut
from treewright.runtime import Array, kernel


class Impurity(NamedTuple):
    """``losses`` is what a unit of each class's weight loses by each answer, or empty if any error loses 1."""

    criterion: Criterion
    losses: Array

    @kernel
    def cost_of(self, weight: float, totals: Array, present: Array) -> float:
        return impurity_of(self.criterion, totals, present)

    @kernel
    def cheapest_cut(
        self, known: KnownValues, first: int, last: int, ceiling: float, tolerance: float, scratch: ScanScratch
    ) -> tuple[int, float]:
        return best_cut(self.criterion, known, first, last, ceiling, tolerance, scratch)[:2]

    @kernel
    def scale_of(self, node: Any) -> float:
        """About the largest that a cost at this node can be."""
        return node["weight"]

    @kernel
    def risk_of(self, node: Any, class_weights: Array) -> float:
        least = node["estimate"]
        for answer in range(len(self.losses)):
            loss = 0.0
            for label in range(len(class_weights)):
                loss += class_weights[label] * self.losses[label, answer]
            least = min(least, loss) if answer else loss
        return least

    @kernel
    def is_pure(self, node: Any) -> bool:
        return node["estimate"] <= 1e-12 * node["weight"]

    @kernel
    def mean_of(self, branches: Branches, branch: int) -> float:
        """The mean of the classes' positions."""
        result = 0.0
        for label in range(branches.class_weights.shape[1]):
            result += label * branches.class_weights[branch, label]
        return result / branches.weights[branch]


class SquaredError(NamedTuple):
    """A cost leaves out the sum of squared deviations, which no test changes."""

    unused: int = 0

    @kernel
    def cost_of(self, weight: float, totals: Array, present: Array) -> float:
        return -totals[0] * totals[0] / weight if weight > 0.0 else 0.0

    @kernel
    def cheapest_cut(
        self, known: KnownValues, first: int, last: int, ceiling: float, tolerance: float, scratch: ScanScratch
    ) -> tuple[int, float]:
        sorted_column, mean = known.sorted_column, known.totals[0] / known.weight
        unsplit = -mean * known.totals[0]
        best, best_gain = 0, unsplit - ceiling
        below = amount = 0.0
        for position in range(last):
            below += sorted_column.weight_at(position)
            amount += sorted_column.amount_at(position)
            excess, spread = amount - mean * below, below * (known.weight - below)
            # Multiplied out, since few cuts are good enough to be worth a division.
            if (
                excess * excess * known.weight > (best_gain + tolerance) * spread > 0
                and sorted_column.rank_at(position) != sorted_column.rank_at(position + 1)
                and position + 1 >= first
            ):
                best, best_gain = position + 1, excess * excess * known.weight / spread
        return best, unsplit - best_gain

    @kernel
    def scale_of(self, node: Any) -> float:
        return node["squares"]

    @kernel
    def risk_of(self, node: Any, class_weights: Array) -> float:
        return node["squares"]

    @kernel
    def is_pure(self, node: Any) -> bool:
        return node["squares"] <= 0.0

    @kernel
    def mean_of(self, branches: Branches, branch: int) -> float:
        return branches.moments[branch, 0]


Objective = Impurity | SquaredError
