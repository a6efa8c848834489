"""How a learner did in cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from treewright.errors import counted
from treewright.evaluation.notices import remark_on_gap, remark_on_ranking
from treewright.evaluation.scores import Scores
from treewright.evaluation.validation import CrossValidationResult, FoldMetrics
from treewright.runtime import Array
from treewright.show.conditions import printable
from treewright.show.figures import figure_name, figure_text, rows_text
from treewright.show.printing import Block, PrintedResult, plain, records
from treewright.show.scored_rows import ScoredRows
from treewright.show.tables import TextTable

NOT_FIGURES = ("repeat", "fold", "rows")


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(PrintedResult, ScoredRows):
    """The result of ``cross_validate``.

    The mean of each figure in ``summary`` is also an attribute: ``error``, ``training_error`` or ``size``, say.

    ``predictions``, ``confusion``, ``by_class`` and ``curve`` pool the held-out rows of the first repeat.
    """

    result: CrossValidationResult

    @property
    def scores(self) -> Scores:
        """Each held-out row's truth, answer and probabilities, as arrays."""
        return self.result.scores

    @property
    def _positions(self) -> Array:
        return self.result.rows

    @property
    def folds(self) -> Any:
        """A pandas frame with each fold's figures."""
        import pandas as pd

        return pd.DataFrame(self.result.validated.folds)

    @property
    def summary(self) -> Any:
        """A pandas frame with each figure's ``mean`` and ``standard_error``."""
        import pandas as pd

        return pd.DataFrame.from_dict(self._estimates(), orient="index")

    def __getattr__(self, name: str) -> float:
        if name.startswith("_") or name == "result" or name not in self._estimates():
            raise AttributeError(f"This cross-validation has no {name!r}. See its `summary`.")
        return self._estimates()[name]["mean"]

    def to_dict(self) -> dict[str, Any]:
        """The figures and tables in plain values, as ``--json`` prints them."""
        result = self.result
        about = {"learner": result.learner, "target": result.target, "size_unit": result.validated.unit}
        return plain(about | self._estimates() | self._class_dict() | {"folds": records(result.validated.folds)})

    def blocks(self) -> Iterator[Block]:
        """The figures on held-out and on training rows, remarks on them, and the figures by class."""
        result, scores, validated = self.result, self.scores, self.result.validated
        rows, folds = rows_text(scores.n_rows, scores.is_weighted), folds_text(validated)
        yield f"{result.learner} for {printable(result.target)}, cross-validated on {rows} in {folds}:"
        grid = [["", "held out", "standard error", "training"]]
        for figure, estimate in self._estimates().items():
            if figure.startswith("training_") or figure in ("size", "seconds") or np.isnan(estimate["mean"]):
                continue
            own = f"training_{figure}"
            training = figure_text(own, validated.estimate(own).mean) if own in validated.folds else ""
            grid.append([figure_name(figure), *(figure_text(figure, x) for x in validated.estimate(figure)), training])
        yield TextTable(grid, "<>>>")
        yield "\n".join(self._remarks())
        if scores.classes:
            yield from self.class_blocks()

    def _remarks(self) -> Iterator[str]:
        scores, validated = self.scores, self.result.validated
        loss, simplest = ("error", "commonest class") if scores.classes else ("rmse", "mean")
        if validated.unit:
            size, error = (figure_text("size", figure) for figure in validated.estimate("size"))
            yield f"Size: {size} {validated.unit} (standard error {error})."
        yield f"Always giving the {simplest}: {figure_name(loss)} {figure_text(loss, scores.baseline)}."
        if scores.classes and (remark := remark_on_ranking(scores, validated.estimate("auc").mean)):
            yield remark
        training, held_out = validated.estimate(f"training_{loss}").mean, validated.estimate(loss).mean
        gap = remark_on_gap(training, held_out, scores.n_rows, not scores.classes)
        if gap and validated.unit in ("leaves", "rules"):
            yield gap

    def _estimates(self) -> dict[str, dict[str, float]]:
        validated = self.result.validated
        return {name: validated.estimate(name)._asdict() for name in validated.folds if name not in NOT_FIGURES}


def folds_text(validated: FoldMetrics) -> str:
    """Say how many folds and repeats there were."""
    repeats = int(np.max(validated.folds["repeat"]))
    return counted(len(validated.folds["fold"]) // repeats, "fold") + (f", {repeats} times" if repeats > 1 else "")
