"""From class weights to probabilities, and from probabilities to an answer."""

from dataclasses import dataclass

import numpy as np

from treewright.kernels import Array
from treewright.model.nodes import TOLERANCE


@dataclass(frozen=True, eq=False)
class Stakes:
    """``class_factors`` turn the training shares into the priors. ``costs`` is true classes by predicted ones."""

    class_factors: Array | None = None
    costs: Array | None = None

    @property
    def are_plain(self) -> bool:
        return self.class_factors is None and self.costs is None

    def adjusted(self, class_weights: Array) -> Array:
        return class_weights if self.class_factors is None else class_weights * self.class_factors

    def answers(self, probabilities: Array) -> Array:
        """In each row, the first class of least expected cost."""
        if self.costs is None:
            return first_best(probabilities)
        expected = probabilities @ self.costs
        return (expected <= expected.min(axis=1, keepdims=True) * (1 + TOLERANCE)).argmax(axis=1)

    def confidences(self, scores: Array) -> Array:
        """In each row, the highest score; with costs, 1 less the answer's share of all classes' expected costs."""
        if self.costs is None:
            return scores.max(axis=1)
        expected = scores @ self.costs
        sums = expected.sum(axis=1)
        return 1 - expected.min(axis=1) / np.where(sums > 0, sums, 1.0)

    def losses(self, class_weights: Array, answers: Array) -> Array:
        """What each row of class weights loses by its answer."""
        is_wrong = np.arange(class_weights.shape[1]) != answers[:, None]
        return (self.adjusted(class_weights) * (is_wrong if self.costs is None else self.costs.T[answers])).sum(axis=1)


def first_best(scores: Array) -> Array:
    """In each row, the position of the first score that ties with the highest."""
    return (scores >= scores.max(axis=1, keepdims=True) * (1 - TOLERANCE)).argmax(axis=1)
