"""From class weights to probabilities, and from probabilities to an answer."""

from dataclasses import dataclass

import numpy as np

from treewright.model.nodes import TOLERANCE
from treewright.runtime import Array


@dataclass(frozen=True, eq=False)
class BayesDecision:
    """The rule that picks a class: the one of least expected cost, given any priors and costs.

    ``class_factors`` turn the training shares into the priors. ``costs`` is true classes by predicted ones.
    """

    class_factors: Array | None = None
    costs: Array | None = None

    @property
    def are_plain(self) -> bool:
        """Whether there are neither priors nor costs, so that the heaviest class wins."""
        return self.class_factors is None and self.costs is None

    def adjusted(self, class_weights: Array) -> Array:
        """Scale class weights by the priors."""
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


def first_best(scores: Array, favourite: int = 0) -> Array:
    """In each row, the position of a score that ties with the highest: the favourite, or else the first."""
    is_best = scores >= scores.max(axis=1, keepdims=True) * (1 - TOLERANCE)
    return np.where(is_best[:, favourite], favourite, is_best.argmax(axis=1)) if favourite else is_best.argmax(axis=1)


def shares_of(votes: Array, if_none: Array) -> Array:
    """Each row's votes, scaled to sum to 1."""
    votes = np.where(votes.any(axis=1, keepdims=True), votes, if_none)
    return votes / votes.sum(axis=1, keepdims=True)


def tempered(votes: Array, confidences: Array, is_seen: Array, if_none: Array) -> Array:
    """Shares of a vote among rules, drawn toward even so that a class with all the votes gets just its confidence.

    Of two classes, one with all the votes and a confidence of 0.8 gets 0.8, and one with three quarters gets 0.65.
    """
    shares, even = shares_of(votes, if_none), 1 / np.count_nonzero(is_seen)
    if even == 1:
        return shares
    drawn = (even + (shares - even) * (confidences[:, None] - even) / (1 - even)) * is_seen
    return np.where(votes.any(axis=1, keepdims=True), drawn, shares)


def looked_up(probabilities: Array, ends: Array, classes: Array) -> Array:
    """Look up some classes' probabilities at the node or rule where each row ends.

    The smaller table is made first, so one row costs little.
    """
    if len(ends) < len(probabilities):
        return probabilities.take(ends, axis=0).take(classes, axis=1)
    return probabilities.take(classes, axis=1).take(ends, axis=0)
