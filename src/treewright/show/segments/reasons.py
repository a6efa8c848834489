"""Each row's reasons, in words."""

from typing import Any, NamedTuple

import numpy as np

from treewright.allowed import whole_from
from treewright.data.conform import UnseenCategories, conform
from treewright.data.events import event_label_of
from treewright.data.frames import Frame
from treewright.data.table import cells_of
from treewright.model.model import Model
from treewright.model.paths import Constraint
from treewright.model.predictor import Answers
from treewright.model.reasons import MET, NO_REASON, UNKNOWN, UNMET, RankedReasons, reason_codes
from treewright.model.rules import RuleSet
from treewright.model.segments import segmented, training_figures
from treewright.runtime import Array, Runner
from treewright.show.conditions import column_name, constraint_text

MOST_REASONS = 100
NO_RULE = "meets no rule"


class Reasoned(NamedTuple):
    """What a model says of some rows. ``codes`` is ranks by rows, and has positions among the wording's texts."""

    outcome: Answers
    codes: Array


class ReasonWording:
    """Words up to ``count`` reasons for each segment, when a row first needs them. ``texts`` only ever grows."""

    def __init__(self, model: Model, count: int, event: Any = None) -> None:
        whole_from(1, MOST_REASONS).require("The number of reasons", count)
        self._predictor, target, self._count = segmented(model), model.schema.target, count
        label = None if target.is_numeric and event is None else event_label_of(target, event)
        self._ranking = RankedReasons(training_figures(model, label))
        self._slots = np.full((len(self._predictor), count), NO_REASON, np.int32)
        self._is_ranked = np.zeros(len(self._predictor), bool)
        self._reasons: dict[Constraint | None, int] = {}
        self._codes: list[list[int]] = []
        self._texts: dict[str, int] = {}
        self.names = [f"reason_{rank}" for rank in range(1, count + 1)]

    @property
    def texts(self) -> list[str]:
        """The words of every reason that has been given so far."""
        return list(self._texts)

    def of_segment(self, index: int) -> list[Constraint | None]:
        """The reasons of a node or a rule, the strongest first."""
        return self._ranking(index)[: self._count]

    def words(self, reason: Constraint | None) -> dict[int, str]:
        """A reason's words, for each way in which a row may stand to it."""
        if reason is None:
            return {MET: NO_RULE}
        # Of a condition that ends in "or missing", a row is told only the part that is true of it.
        text = constraint_text(reason._replace(missing=reason.missing and not reason.known), self._predictor.schema)
        unknown = f"{column_name(self._predictor.schema, reason.column)} is missing"
        unknown += "" if reason.missing else f" (treated as {text})"
        texts = {MET: text, UNKNOWN: unknown, UNMET: f"treated as {text}"}
        return {standing: texts[standing] for standing in self._ranking.standings(reason)}

    def of_rows(self, frame: Frame, n_jobs: int | None, unseen: UnseenCategories) -> Reasoned:
        """Answer some rows, and find their reasons."""
        predictor = self._predictor
        with Runner(predictor.prediction_cells(frame.n_rows), n_jobs) as runner:
            cells = cells_of(conform(frame, predictor.schema, predictor.tested_columns, runner, unseen))
            outcome: Any = predictor.outcome(cells, np.arange(frame.n_rows), runner)
            ends = outcome.deciders if isinstance(predictor, RuleSet) else outcome.leaves
            for index in np.flatnonzero((np.bincount(ends, minlength=len(predictor)) > 0) & ~self._is_ranked).tolist():
                slots = list(map(self._slot, self.of_segment(index)))
                self._slots[index, : len(slots)], self._is_ranked[index] = slots, True
            codes = np.array(self._codes, np.int32).reshape(-1, 3)
            picked = reason_codes(self._ranking, list(self._reasons), codes, self._slots, cells, ends, runner)
        return Reasoned(outcome, picked)

    def _slot(self, reason: Constraint | None) -> int:
        if reason not in self._reasons:
            self._reasons[reason], words = len(self._reasons), self.words(reason)
            texts = (words.get(standing, words[MET]) for standing in (MET, UNKNOWN, UNMET))
            self._codes.append([self._texts.setdefault(text, len(self._texts)) for text in texts])
        return self._reasons[reason]
