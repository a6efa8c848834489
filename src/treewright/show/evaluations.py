"""How a fitted model did on labelled rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from treewright.errors import TreewrightError
from treewright.evaluation.notices import remark_on_ranking
from treewright.evaluation.scores import Scores, as_counts
from treewright.evaluation.testing import EvaluationResult
from treewright.model.coverage import Coverage
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import Notation, Wording, printable
from treewright.show.figures import figure_name, figure_text, percent, rows_text
from treewright.show.models import headline
from treewright.show.printing import Block, PrintedResult, plain, records
from treewright.show.rules import column_texts, other_figures, rule_conditions, rule_indices
from treewright.show.scored_rows import ScoredRows
from treewright.show.tables import TextTable

MOST_PARTS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(PrintedResult, ScoredRows):
    """The result of ``evaluate``.

    Each of the ``figures`` is also an attribute: ``error``, ``auc`` or ``rmse``, say.
    """

    tested: EvaluationResult
    most_parts: int | None = MOST_PARTS_SHOWN

    @property
    def scores(self) -> Scores:
        """Each row's truth, answer and probabilities, as arrays."""
        return self.tested.scores

    @property
    def _event(self) -> int | None:
        return self.tested.model.schema.target.event_label

    @property
    def _positions(self) -> Array:
        return self.tested.rows

    @cached_property
    def figures(self) -> dict[str, float]:
        """The main metrics by name."""
        scores = self.scores
        figures = {"rows": scores.n_rows, **scores.figures_in_context()}
        if scores.classes and scores.costs is not None:
            figures["total_cost"] = float((scores.costs * scores.confusion).sum())
        return figures

    def __getattr__(self, name: str) -> float:
        if name.startswith("_") or name in ("tested", "figures") or name not in self.figures:
            raise AttributeError(f"This evaluation has no {name!r}. See its `figures`.")
        return self.figures[name]

    @property
    def leaves(self) -> Any:
        """A pandas frame of how each leaf or rule did on these rows, beside its training figures."""
        import pandas as pd

        if not self._parts:
            raise TreewrightError("Only one tree or rule set has leaves or rules to judge. Fit one, such as 'cart'.")
        return pd.DataFrame(self._parts).set_index("number")

    def to_dict(self) -> dict[str, Any]:
        """The figures and tables in plain values, as ``--json`` prints them."""
        model = self.tested.model
        about = {"learner": model.learner, "target": model.schema.target.name}
        leaves = {"leaves": records(self._parts)} if self._parts else {}
        return plain(about | self.figures | self._class_dict() | leaves)

    def blocks(self) -> Iterator[Block]:
        """The main figures, those by class, and those by leaf or rule."""
        yield f"{headline(self.tested.model)}. On {rows_text(self.scores.n_rows, self.scores.is_weighted)}:"
        yield "\n".join(self._summary_lines())
        if self.scores.classes:
            yield from self.class_blocks()
        if self.tested.coverage is not None:
            yield from self.part_blocks(self.tested.coverage)

    def test_summary(self) -> str:
        """The main figures alone, for another report."""
        rows = rows_text(self.scores.n_rows, self.scores.is_weighted, "test row")
        return "\n".join([f"On {rows}:", *self._summary_lines()])

    def _summary_lines(self) -> Iterator[str]:
        scores, figures = self.scores, self.figures
        if not scores.classes:
            rmse, baseline, mae = (figure_text("rmse", figures[name]) for name in ("rmse", "baseline_rmse", "mae"))
            yield f"RMSE: {rmse}. Always giving the mean: {baseline}."
            yield f"MAE: {mae}"
            yield f"R squared: {figure_text('r2', figures['r2'])}"
            return
        commonest = printable(scores.classes[int(scores.totals.argmax())])
        error, low, high, baseline = (percent(x, 2) for x in (scores.error, *scores.interval, scores.baseline))
        simplest = f"Always giving the commonest class, {commonest}: {baseline}."
        yield f"Error: {error} (95% interval {low} to {high}). {simplest}"
        if not np.isnan(figures["auc"]):
            averaged = ", the mean of each class against the rest" if np.count_nonzero(scores.totals) > 2 else ""
            yield f"AUC: {figure_text('auc', figures['auc'])}{averaged}"
        if remark := remark_on_ranking(scores, figures["auc"]):
            yield remark
        if "cost" in figures:
            unit = "unit of weight" if scores.is_weighted else "row"
            yield f"Cost: {figures['total_cost']:,.10g} in all, {figure_text('cost', figures['cost'])} for each {unit}"

    @cached_property
    def _parts(self) -> dict[str, Array]:
        tested = self.tested.coverage
        if tested is None:
            return {}
        return _leaf_table(tested, rule_indices(tested.predictor), Wording(tested.predictor.schema, whole=True))

    def part_blocks(self, tested: Coverage, notation: Notation = "plain") -> Iterator[Block]:
        """How the leaves or rules that most rows reach did on them."""
        noun, nouns = ("leaf", "leaves") if isinstance(tested.predictor, Tree) else ("rule", "rules")
        indices = rule_indices(tested.predictor)
        busiest = np.argsort(-(tested.weights + tested.other_weights)[indices], kind="stable")[: self.most_parts]
        if len(busiest) < len(indices):
            yield f"The {len(busiest)} of {len(indices):,} {nouns} that most of these rows reach:"
        table = _leaf_table(tested, indices[np.sort(busiest)], Wording(tested.predictor.schema, notation=notation))
        headings = {name: figure_name(name) for name in table if name != "mean"} | {"number": noun}
        columns = [(heading, column_texts(table, name)) for name, heading in headings.items()]
        yield TextTable.of_columns(columns, "><" + ">" * (len(columns) - 3) + "<")
        if tested.has_others:
            yield "Other rows do not meet the conditions, and get to the leaf through a value that is unknown."


def _leaf_table(tested: Coverage, indices: Array, wording: Wording) -> dict[str, Array]:
    """The figures of some leaves or rules on the test rows, beside those on the training rows."""
    predictor, target = tested.predictor, tested.predictor.schema.target
    loss, trained = "rmse" if target.is_numeric else "error", Coverage.of(predictor)
    answers = predictor.answers if target.is_numeric else target.labels[predictor.answers]
    table = {"number": predictor.numbers, "answer": answers}
    table |= {"training_rows": as_counts(trained.rows), f"training_{loss}": trained.errors}
    table |= {"rows": as_counts(tested.rows)} | ({"weight": tested.weights} if tested.is_weighted else {})
    table |= ({"mean": tested.means} if target.is_numeric else {}) | {loss: tested.errors}
    table |= other_figures(tested) if tested.has_others else {}
    conditions = rule_conditions(predictor, indices, wording)
    return {name: column[indices] for name, column in table.items()} | {"conditions": np.array(conditions, object)}
