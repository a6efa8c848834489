"""A fitted model: what answers, with the learner and the settings that made it."""

from dataclasses import dataclass, field, replace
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

    ``metadata`` is what the learner found besides, such as an out-of-bag error, in plain Python values. It also has
    the ``training`` profile of ``model/profile.py``, and any ``test`` result of ``evaluation/results.py``.

    Where training rows count in several leaves or rules, ``segment_counts`` has each segment's own rows,
    and then the weight of each class among them. They hold only for this very predictor.
    """

    learner: str
    settings: dict[str, Any]
    predictor: Predictor
    metadata: dict[str, Any] = field(default_factory=dict)
    segment_counts: Array | None = None

    @classmethod
    def of(cls, learner: str, settings: dict[str, Any], predictor: Predictor, metadata: dict[str, Any]) -> Self:
        """A model that has forgotten the levels of the columns that it never tests."""
        schema = predictor.schema.with_levels_of(set(predictor.tested_columns))
        return cls(learner, settings, predictor.with_schema(schema), metadata)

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

    @property
    def is_about_rates(self) -> bool:
        """Whether its rates of the event matter more than its labels: it is compact's, or its event was named."""
        return self.schema.target.event is not None and (
            self.learner == "compact" or self.settings.get("event") is not None
        )

    @property
    def is_judged_by_rates(self) -> bool:
        """Whether a count of errors would do it no justice: it is about rates, or gives every row the same label.

        Costs and priors are given to change the labels, so a model that has them is judged by those.
        """
        predictor, has_costs = self.predictor, self.settings.get("costs") or self.settings.get("priors") is not None
        is_of_one_label = isinstance(predictor, Tree) and len(predictor) > 1 and not np.ptp(predictor.answers)
        return self.schema.target.event is not None and not has_costs and (self.is_about_rates or is_of_one_label)

    def with_event(self, label: int) -> Self:
        """The same model, showing the rate of the class at another position."""
        target = replace(self.schema.target, event=self.schema.target.classes[label])
        return replace(self, predictor=self.predictor.with_schema(replace(self.schema, target=target)))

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
