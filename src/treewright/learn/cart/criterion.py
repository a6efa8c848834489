"""What a CART split minimises: an impurity for classes, or an objective for numbers."""

from typing import Any, NamedTuple

from treewright.engine import Entropy, KnownValues, ScanScratch, best_cut, impurity_of
from treewright.engine.criterion import Gini
from treewright.engine.splitting.scan import best_cut_by_objective, best_cut_by_squares
from treewright.model.objectives import Objective, SquaredError
from treewright.model.poisson import Poisson
from treewright.runtime import Array, kernel

GINI, ENTROPY, SQUARED_ERROR, OBJECTIVE = range(4)
KINDS = {"gini": GINI, "entropy": ENTROPY, "squared_error": SQUARED_ERROR}


class CartCriterion(NamedTuple):
    """All of CART's criteria as one type, so that its grower is compiled once. ``kind`` chooses outside the scans.

    ``losses`` is what a unit of each class's weight loses by each answer, or empty if any error loses 1.
    """

    kind: int
    entropy: Entropy
    losses: Array
    objective: Objective = Poisson()  # Only for the kind `OBJECTIVE`.

    @kernel
    def cost_of(self, known: KnownValues, weight: float, totals: Array) -> float:
        """The cost of leaving some of the known cases together, given their weight and totals."""
        if self.kind == GINI:
            return impurity_of(Gini(0), totals, known.present)
        if self.kind == ENTROPY:
            return impurity_of(self.entropy, totals, known.present)
        if self.kind == SQUARED_ERROR:
            return SquaredError(0).loss_of_sums(weight, totals[0])
        return self.objective.loss_of_sums(weight, known.target_total(weight, totals[0]))

    @kernel
    def cheapest_cut(
        self, known: KnownValues, first: int, last: int, ceiling: float, tolerance: float, scratch: ScanScratch
    ) -> tuple[int, float]:
        """The position and cost of the best cut, by the scan that suits the criterion."""
        if self.kind == GINI:
            return best_cut(Gini(0), known, first, last, ceiling, tolerance, scratch)[:2]
        if self.kind == ENTROPY:
            return best_cut(self.entropy, known, first, last, ceiling, tolerance, scratch)[:2]
        if self.kind == SQUARED_ERROR:
            return best_cut_by_squares(known, first, last, ceiling, tolerance)
        return best_cut_by_objective(self.objective, known, first, last, ceiling, tolerance)

    @kernel
    def scale_of(self, node: Any) -> float:
        """About the most that a split of this node can gain."""
        if self.kind == OBJECTIVE:
            return self.objective.loss_bound(node["mean"], node["squares"])
        return node["squares"] if self.kind == SQUARED_ERROR else node["weight"]

    @kernel
    def risk_of(self, node: Any, class_weights: Array) -> float:
        """The most that a node loses as a leaf."""
        least = self.scale_of(node) if self.kind >= SQUARED_ERROR else node["estimate"]
        for answer in range(len(self.losses)):
            loss = 0.0
            for label in range(len(class_weights)):
                loss += class_weights[label] * self.losses[label, answer]
            least = min(least, loss) if answer else loss
        return least
