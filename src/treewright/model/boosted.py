"""C5.0's boosted trees or rule sets, which answer by a vote."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from treewright.data.schema import Schema
from treewright.data.table import Cells
from treewright.errors import TreewrightError
from treewright.kernels import Array, Runner
from treewright.model.firing import Verdicts, fire
from treewright.model.predict import Outcome, send_down
from treewright.model.rules import RuleSet
from treewright.model.stakes import first_best
from treewright.model.tree import Tree

Trial = Tree | RuleSet


@dataclass(frozen=True, eq=False)
class Boosted:
    """Each trial adds its ``confidences()`` to the class that it predicts, and the highest total wins.

    A tie goes to the ``favourite`` if that is among the tied, or else to the first class. Costs play no part here.
    The trials are called ``trees``, as in a forest, but they are all trees or all rule sets.
    """

    schema: Schema
    trees: tuple[Trial, ...]

    @property
    def favourite(self) -> int:
        first = self.trees[0]
        return int(first.nodes["label"][0]) if isinstance(first, Tree) else first.default_label

    @property
    def class_totals(self) -> Array:
        first = self.trees[0]
        return first.class_weights[0] if isinstance(first, Tree) else first.class_totals

    @cached_property
    def tested_columns(self) -> list[int]:
        return sorted(set().union(*(trial.tested_columns for trial in self.trees)))

    def with_schema(self, schema: Schema) -> Self:
        return replace(self, schema=schema, trees=tuple(trial.with_schema(schema) for trial in self.trees))

    def worth_of_columns(self) -> Array:
        return np.sum([trial.worth_of_columns() for trial in self.trees], axis=0)

    def outcome(self, cells: Cells, rows: Array, runner: Runner) -> "Poll":
        return self.poll((outcome_of_trial(trial, cells, rows, runner) for trial in self.trees), len(rows))

    def poll(self, outcomes: Iterable[Outcome | Verdicts], n_rows: int) -> "Poll":
        votes = np.zeros((n_rows, self.schema.target.n_classes))
        for outcome in outcomes:
            votes[np.arange(n_rows), outcome.answers()] += outcome.confidences()
        return Poll(self, votes)


@dataclass(frozen=True)
class Poll:
    """Each row's total vote for each class."""

    boosted: Boosted
    votes: Array

    def answers(self) -> Array:
        favourite_first = np.append(self.boosted.favourite, np.arange(self.votes.shape[1]))
        return favourite_first[first_best(self.votes[:, favourite_first])]

    def probabilities(self, classes: Array) -> Array:
        """The shares of the vote. A row with no votes gets the training shares."""
        seen = np.array(self.boosted.schema.target.seen)
        votes = self.votes * seen
        votes[~votes.any(axis=1)] = self.boosted.class_totals
        return (votes / votes.sum(axis=1, keepdims=True))[:, classes]

    def numbers(self) -> Array:
        raise TreewrightError("A boosted model has no one leaf or rule for a row. Fit with trials=1 to get those.")


def outcome_of_trial(trial: Trial, cells: Cells, rows: Array, runner: Runner) -> Outcome | Verdicts:
    return send_down(trial, cells, rows, runner) if isinstance(trial, Tree) else fire(trial, cells, rows, runner)
