"""How error-based pruning estimates a leaf's errors and picks the branch to raise: where C4.5 and C5.0 differ.

The estimate is an upper confidence limit (Quinlan 1993, chapter 4). At 25%, a leaf of 6 cases and no errors is
expected to make 1.24.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.engine.partition import Branches
from treewright.model.nodes import LEAF, THRESHOLD, TOLERANCE, exceeds, heaviest
from treewright.runtime import Array, kernel

# C4.5 interpolates in this table. The true normal quantile would give other trees.
_CONFIDENCES = (0.0, 0.001, 0.005, 0.01, 0.05, 0.10, 0.20, 0.40, 1.00)
_DEVIATIONS = (4.0, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0.0)


class Pessimism(NamedTuple):
    """Estimates the errors that a leaf will make on new cases.

    Below one error the estimate is interpolated, but in C5.0 only for more than ``least_interpolated`` weight.
    """

    log_confidence: float
    deviation_squared: float
    least_interpolated: float

    @kernel
    def expected_errors(self, weight: float, errors: float) -> float:
        """The errors on ``weight`` cases at the upper confidence limit of the observed rate."""
        if weight <= 0.0:
            return 0.0
        is_interpolated = errors < 1e-6 or (errors < 0.9999 and weight > self.least_interpolated)
        counted = 1.0 if is_interpolated else errors
        if counted + 0.5 >= weight - 1e-9:
            extra = 0.67 * (weight - counted)
        else:
            z2, corrected = self.deviation_squared, counted + 0.5
            spread = math.sqrt(z2 * (corrected * (1 - corrected / weight) + z2 / 4))
            extra = weight * (corrected + z2 / 2 + spread) / (weight + z2) - counted
        if not is_interpolated:
            return errors + extra
        # Below one error, go in a straight line from the exact binomial limit for none.
        for_none = -weight * math.expm1(self.log_confidence / weight)
        return errors + for_none + (errors * (extra - for_none) if errors >= 1e-6 else 0.0)


def pessimism(confidence: float, least_interpolated: float = 0.0) -> Pessimism:
    """Make the estimator for a confidence level."""
    deviation = float(np.interp(confidence, _CONFIDENCES, _DEVIATIONS))
    return Pessimism(math.log(confidence), deviation**2, least_interpolated)


# In C5.0, a branch or a leaf of less weight is empty.
EMPTY = 0.05
LEAST_SHARE_TO_RAISE = 0.1
# An estimate can fall by a ten-thousandth where its formula changes, so a trial stops only when clearly lost.
DOUBT = 0.01


class PruningPolicy(NamedTuple):
    """The choices of one program's pruning.

    Branches lighter than ``least_weight`` are scored together; those below ``empty_weight`` are passed over.

    ``factors`` is empty, or has what the weights of each of two classes were multiplied by, for their costs.
    ``doubt`` is the most by which further cases may lower the estimate of a subtree's leaves.
    A branch that is raised with less than the share ``regrows_below`` of its parent's weight is first grown again.
    """

    pessimism: Pessimism
    least_weight: float
    empty_weight: float
    factors: Array
    doubt: float
    follows_c50: bool
    regrows_below: float = 0.0

    @kernel
    def leaf_estimate(self, class_weights: Array, weight: float) -> float:
        """The errors expected of a leaf with these class weights."""
        if weight <= 0.0:
            return 0.0
        if not len(self.factors):
            most = 0.0
            for class_weight in class_weights:
                most = max(most, class_weight)
            return self.pessimism.expected_errors(weight, weight - most)
        label = heaviest(class_weights, 0)
        errors = (weight - class_weights[label]) / self.factors[1 - label]
        plain = class_weights[label] / self.factors[label] + errors
        return self.factors[1 - label] * self.pessimism.expected_errors(plain, errors)

    @kernel
    def majority(self, class_weights: Array, old_label: int) -> int:
        """The heaviest class. On a tie C4.5 keeps the old label, and C5.0 takes the first."""
        return heaviest(class_weights, 0 if self.follows_c50 else old_label)

    @kernel
    def apportion(self, branches: Branches, n_branches: int, known: float) -> float:
        """Set the branches' shares of the unknowns, as ``apportion_plainly`` does."""
        return apportion_plainly(branches, n_branches, known, self.factors)

    @kernel
    def main_child(self, nodes: Array, node: Any) -> int:
        """The test that might take its parent's place, or -1."""
        main = -1
        for index in range(node["first_child"], node["first_child"] + node["n_branches"]):
            child = nodes[index]
            if not self.follows_c50:
                if main < 0 or not exceeds(nodes[main]["weight"], child["weight"]):
                    main = index
            elif (
                child["kind"] != LEAF
                and not exceeds(LEAST_SHARE_TO_RAISE * node["weight"], child["weight"])
                and not (child["kind"] == THRESHOLD and child["column"] == node["column"])
                and (main < 0 or exceeds(child["weight"], nodes[main]["weight"]))
            ):
                main = index
        return main if main >= 0 and nodes[main]["kind"] != LEAF else -1


@kernel
def apportion_plainly(branches: Branches, n_branches: int, known: float, factors: Array) -> float:
    """Have unknowns shared out as if there were no ``factors``; return how much of their weight is due to those."""
    if not len(factors) or not 0 < branches.starts[n_branches] < branches.starts[n_branches + 1]:
        return 0.0
    weights, plain = branches.class_weights, 0.0
    for branch in range(n_branches):
        branches.weights[branch] = weights[branch, 0] / factors[0] + weights[branch, 1] / factors[1]
        plain += branches.weights[branch]
    for branch in range(n_branches):
        branches.weights[branch] *= known / plain
    return weights[n_branches, 0] * (1 - 1 / factors[0]) + weights[n_branches, 1] * (1 - 1 / factors[1])


def c45_policy(confidence: float) -> PruningPolicy:
    """Make C4.5's policy."""
    return PruningPolicy(pessimism(confidence), 0.0, 0.0, np.empty(0), DOUBT, False)


def c50_policy(confidence: float, min_cases: float, factors: Array) -> PruningPolicy:
    """Make the policy of C5.0's local pruning."""
    # With factors, an estimate jumps when the leaf's class changes.
    doubt = math.inf if len(factors) else DOUBT
    return PruningPolicy(
        pessimism(max(confidence, 1e-6), 1 + TOLERANCE), max(min_cases, EMPTY), EMPTY, factors, doubt, True
    )
