"""A fitted model: what answers, with the learner and the settings that made it."""

from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from treewright.data.conform import UnseenCategories, conform
from treewright.data.frames import as_frame
from treewright.data.schema import Schema
from treewright.data.table import Cells, Table, cells_of
from treewright.errors import TreewrightError
from treewright.model.boosted import Boosted
from treewright.model.custom import CustomBody
from treewright.model.ensemble import Member, outcome_of_member
from treewright.model.forest import Forest
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

# Sending a row down a tree is about as much work as fitting on this many cells.
CELLS_FOR_EACH_PREDICTION = 2
RULES_AS_COSTLY_AS_A_TREE = 8

# Each has `schema`, `tested_columns`, `with_schema` and `worth_of_columns`; an ensemble has `trees` and `outcome`.
Body = Tree | RuleSet | Forest | Boosted | CustomBody


class Answers(Protocol):
    """What a model says of some rows."""

    def answers(self) -> Array:
        """Positions among the classes, or numbers."""

    def probabilities(self, classes: Array) -> Array:
        """A column for each of the classes at the given positions."""

    def numbers(self) -> Array:
        """The number of the leaf or the rule that answered."""


@dataclass(frozen=True, eq=False)
class Model:
    """``figures`` are what the learner found besides, such as an out-of-bag error, in plain Python values."""

    learner: str
    settings: dict[str, Any]
    body: Body
    figures: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, learner: str, settings: dict[str, Any], body: Body, figures: dict[str, Any]) -> Self:
        """A model that has forgotten the levels of the columns that it never tests."""
        return cls(learner, settings, body.with_schema(body.schema.with_levels_of(set(body.tested_columns))), figures)

    @property
    def schema(self) -> Schema:
        return self.body.schema

    @property
    def tree(self) -> Tree:
        if isinstance(self.body, CustomBody):
            raise self.body.lacks("single tree")
        if not isinstance(self.body, Tree):
            raise TreewrightError(
                f"This needs a single tree, and this {self.learner!r} model is not one. Fit one, such as 'cart'."
            )
        return self.body

    def importances(self) -> Array:
        """Each column's share of the whole; all zero if none is used."""
        rises = self.figures.get("permutation_importances")
        worth = self.body.worth_of_columns() if rises is None else np.clip(rises, 0, None)
        return worth / (worth.sum() or 1.0)


def members_of(body: Body) -> tuple[Member, ...]:
    if isinstance(body, CustomBody):
        raise body.lacks("tree or rules to show")
    return (body,) if isinstance(body, Member) else body.trees


def prediction_cells(body: Body, n_rows: int) -> int:
    """The size of a job of predicting, for a ``Runner``."""
    if isinstance(body, CustomBody):
        return body.prediction_cells(n_rows)
    members = members_of(body)
    n_trees = sum(1 + len(each) // RULES_AS_COSTLY_AS_A_TREE if isinstance(each, RuleSet) else 1 for each in members)
    return n_rows * CELLS_FOR_EACH_PREDICTION * n_trees


def outcome_of(body: Body, cells: Cells, rows: Array, runner: Runner) -> Answers:
    if isinstance(body, Member):
        return outcome_of_member(body, cells, rows, runner)
    return body.outcome(cells, rows, runner)


def answers_for(body: Body, table: Table, runner: Runner) -> Array:
    runner.expect(prediction_cells(body, table.n_rows))
    return outcome_of(body, table.cells, np.arange(table.n_rows), runner).answers()


def outcome_on(body: Body, data: Any, n_jobs: int | None = None, unseen: UnseenCategories | None = None) -> Answers:
    """Answer the rows of any frame or array. Categories that the model never saw are counted in ``unseen``."""
    frame = as_frame(data)
    with Runner(prediction_cells(body, frame.n_rows), n_jobs) as runner:
        values = conform(frame, body.schema, body.tested_columns, runner, unseen)
        return outcome_of(body, cells_of(values), np.arange(frame.n_rows), runner)
