"""C5.0's boosted trees or rule sets, which answer by a vote."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from treewright.data.table import Cells
from treewright.errors import TreewrightError
from treewright.model.ensemble import Ensemble, Member, outcome_of_member
from treewright.model.firing import Verdicts
from treewright.model.predict import Outcome
from treewright.model.stakes import first_best, shares_of, tempered
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

Trial = Member


class Boosted(Ensemble[Trial]):
    """Each trial adds its ``confidences()`` to the class that it predicts, and the highest total wins.

    A tie goes to the ``favourite`` if that is among the tied, or else to the first class. Costs play no part here.
    """

    @property
    def favourite(self) -> int:
        first = self.trees[0]
        return int(first.nodes["label"][0]) if isinstance(first, Tree) else first.default_label

    @property
    def class_totals(self) -> Array:
        first = self.trees[0]
        return first.class_weights[0] if isinstance(first, Tree) else first.class_totals

    def outcome(self, cells: Cells, rows: Array, runner: Runner) -> "Poll":
        return self.poll((outcome_of_member(trial, cells, rows, runner) for trial in self.trees), len(rows))

    def poll(self, outcomes: Iterable[Outcome | Verdicts], n_rows: int) -> "Poll":
        votes, surest = np.zeros((2, n_rows, self.schema.target.n_classes))
        for outcome in outcomes:
            chosen, confidences = (np.arange(n_rows), outcome.answers()), outcome.confidences()
            votes[chosen] += confidences
            surest[chosen] = np.maximum(surest[chosen], confidences)
        return Poll(self, votes, surest)


@dataclass(frozen=True)
class Poll:
    """Each row's total vote for each class, and the highest that one trial gave it."""

    boosted: Boosted
    votes: Array
    surest: Array

    def answers(self) -> Array:
        return first_best(self.votes, self.boosted.favourite)

    def probabilities(self, classes: Array) -> Array:
        """The shares of the vote, tempered if rules cast it. A row with no votes gets the training shares."""
        is_seen, totals = np.array(self.boosted.schema.target.seen), self.boosted.class_totals
        if isinstance(self.boosted.trees[0], Tree):
            return shares_of(self.votes * is_seen, totals)[:, classes]
        confidences = self.surest[np.arange(len(self.votes)), self.answers()]
        return tempered(self.votes * is_seen, confidences, is_seen, totals)[:, classes]

    def numbers(self) -> Array:
        raise TreewrightError("A boosted model has no one leaf or rule for a row. Fit with trials=1 to get those.")
