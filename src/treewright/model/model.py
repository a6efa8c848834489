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
    """A predictor, with the name and the settings of the learner that fitted it.

    ``metadata`` is what the learner found besides, such as an out-of-bag error, in plain Python values.
    """

    learner: str
    settings: dict[str, Any]
    predictor: Predictor
    metadata: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, learner: str, settings: dict[str, Any], predictor: Predictor, metadata: dict[str, Any]) -> Self:
        """A model that has forgotten the levels of the columns that it never tests."""
        return cls(
            learner,
            settings,
            predictor.with_schema(predictor.schema.with_levels_of(set(predictor.tested_columns))),
            metadata,
        )

    @property
    def schema(self) -> Schema:
        """The columns and the target that it was fitted on."""
        return self.predictor.schema

    @property
    def tree(self) -> Tree:
        """Its one tree. Any other kind of model is refused."""
        if isinstance(self.predictor, CustomPredictor):
            raise self.predictor.lacks("single tree")
        if not isinstance(self.predictor, Tree):
            raise TreewrightError(
                f"This needs a single tree, and this {self.learner!r} model is not one. Fit one, such as 'cart'."
            )
        return self.predictor

    def importances(self) -> Array:
        """Each column's importance as a share of the whole; all zero if no column is used."""
        rises = self.metadata.get("permutation_importances")
        worth = self.predictor.raw_importances() if rises is None else np.clip(rises, 0, None)
        return worth / (worth.sum() or 1.0)


def answers_for(predictor: Predictor, table: Table, runner: Runner) -> Array:
    """Answer every row of an encoded table."""
    runner.expect(predictor.prediction_cells(table.n_rows))
    return predictor.outcome(table.cells, np.arange(table.n_rows), runner).answers()


def outcome_on(
    predictor: Predictor, data: Any, n_jobs: int | None = None, unseen: UnseenCategories | None = None
) -> Answers:
    """Answer the rows of any frame or array. Categories that the model never saw are counted in ``unseen``."""
    frame = as_frame(data)
    with Runner(predictor.prediction_cells(frame.n_rows), n_jobs) as runner:
        values = conform(frame, predictor.schema, predictor.tested_columns, runner, unseen)
        return predictor.outcome(cells_of(values), np.arange(frame.n_rows), runner)
