"""A fitted model: what answers, with the learner and the settings that made it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from treewright.data.conform import UnseenCategories, conform
from treewright.data.frames import as_frame
from treewright.data.schema import Schema
from treewright.data.table import Table, cells_of
from treewright.errors import TreewrightError
from treewright.model.predictor import Answers, CustomPredictor, Predictor
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


@dataclass(frozen=True, eq=False)
class Model:
    """``figures`` are what the learner found besides, such as an out-of-bag error, in plain Python values."""

    learner: str
    settings: dict[str, Any]
    body: Predictor
    figures: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, learner: str, settings: dict[str, Any], body: Predictor, figures: dict[str, Any]) -> Self:
        """A model that has forgotten the levels of the columns that it never tests."""
        return cls(learner, settings, body.with_schema(body.schema.with_levels_of(set(body.tested_columns))), figures)

    @property
    def schema(self) -> Schema:
        return self.body.schema

    @property
    def tree(self) -> Tree:
        if isinstance(self.body, CustomPredictor):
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


def answers_for(body: Predictor, table: Table, runner: Runner) -> Array:
    """Answer every row of an encoded table."""
    runner.expect(body.prediction_cells(table.n_rows))
    return body.outcome(table.cells, np.arange(table.n_rows), runner).answers()


def outcome_on(
    body: Predictor, data: Any, n_jobs: int | None = None, unseen: UnseenCategories | None = None
) -> Answers:
    """Answer the rows of any frame or array. Categories that the model never saw are counted in ``unseen``."""
    frame = as_frame(data)
    with Runner(body.prediction_cells(frame.n_rows), n_jobs) as runner:
        values = conform(frame, body.schema, body.tested_columns, runner, unseen)
        return body.outcome(cells_of(values), np.arange(frame.n_rows), runner)
