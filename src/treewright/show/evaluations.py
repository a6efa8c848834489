"""How a fitted model did on labelled rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from treewright.errors import TreewrightError, counted
from treewright.evaluation.scores import Scores
from treewright.evaluation.testing import Tested
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import printable
from treewright.show.figures import figure_name, figure_text
from treewright.show.models import headline
from treewright.show.reports import Block, Report, plain, records
from treewright.show.rules import rule_table
from treewright.show.scored_rows import ScoredRows
from treewright.show.tables import Grid

MOST_PARTS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Report, ScoredRows):
    """Each of the ``figures`` is also an attribute: ``error``, ``auc`` or ``rmse``, say."""

    tested: Tested
    most_parts: int | None = MOST_PARTS_SHOWN

    @property
    def scores(self) -> Scores:
        return self.tested.scores

    @property
    def _positions(self) -> Array:
        return self.tested.rows

    @cached_property
    def figures(self) -> dict[str, float]:
        scores = self.scores
        figures = {"rows": scores.n_rows, **scores.figures()}
        if not scores.classes:
            return figures | {"baseline_rmse": scores.baseline}
        figures["error_low"], figures["error_high"] = scores.interval
        if scores.costs is not None:
            figures["total_cost"] = float((scores.costs * scores.confusion).sum())
        return figures | {"baseline_error": scores.baseline}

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
        model = self.tested.model
        about = {"learner": model.learner, "target": model.schema.target.name}
        return plain(
            about | self.figures | self._class_dict() | ({"leaves": records(self._parts)} if self._parts else {})
        )

    def blocks(self) -> Iterator[Block]:
        yield f"{headline(self.tested.model)}. On {counted(self.scores.n_rows, 'row')}:"
        yield "\n".join(self._summary_lines())
        if self.scores.classes:
            yield from self._class_blocks()
        if self._parts:
            yield from self._part_blocks()

    def test_summary(self) -> str:
        """The main figures alone, for another report."""
        return "\n".join([f"On {counted(self.scores.n_rows, 'test row')}:", *self._summary_lines()])

    def _summary_lines(self) -> Iterator[str]:
        scores, figures = self.scores, self.figures
        if not scores.classes:
            rmse, baseline, mae = (figure_text("rmse", figures[name]) for name in ("rmse", "baseline_rmse", "mae"))
            yield f"RMSE: {rmse}. Always giving the mean: {baseline}."
            yield f"MAE: {mae}"
            yield f"R squared: {figure_text('r2', figures['r2'])}"
            return
        commonest = printable(scores.classes[int(scores.totals.argmax())])
        yield (
            f"Error: {figures['error']:.2%} (95% interval {figures['error_low']:.2%} to {figures['error_high']:.2%}). "
            f"Always giving the commonest class, {commonest}: {figures['baseline_error']:.2%}."
        )
        if not np.isnan(figures["auc"]):
            averaged = ", the mean of each class against the rest" if np.count_nonzero(scores.totals) > 2 else ""
            yield f"AUC: {figures['auc']:.3f}{averaged}"
        if "cost" in figures:
            yield f"Cost: {figures['total_cost']:,.10g} in all, {figure_text('cost', figures['cost'])} for each row"

    @cached_property
    def _parts(self) -> dict[str, Array]:
        if self.tested.parts is None:
            return {}
        body: Any = self.tested.model.body
        trained, by_number = rule_table(body), np.argsort(body.numbers)
        indices = by_number[body.numbers[by_number].searchsorted(trained["number"])]
        if self.scores.classes:
            own = {"answer": trained["answer"], "training_rows": trained["rows"]}
            own["training_error"] = 1 - trained["confidence"]
        else:
            own = {"answer": trained["mean"], "training_rows": trained["rows"], "training_rmse": trained["spread"]}
        tested = {name: figures[indices] for name, figures in self.tested.parts.items()}
        return {"number": trained["number"], **own, **tested, "conditions": trained["conditions"]}

    def _part_blocks(self) -> Iterator[Block]:
        parts, loss = self._parts, "error" if self.scores.classes else "rmse"
        noun, nouns = ("leaf", "leaves") if isinstance(self.tested.model.body, Tree) else ("rule", "rules")
        shown = np.sort(np.argsort(-parts["rows"], kind="stable")[: self.most_parts])
        if len(shown) < len(parts["rows"]):
            yield f"The {len(shown)} of {len(parts['rows']):,} {nouns} that most of these rows reach:"
        names = ["training_rows", f"training_{loss}", "rows", loss]
        rows = [[noun, "answer", *map(figure_name, names), "conditions"]]
        for row in records({name: column[shown].tolist() for name, column in parts.items()}):
            answer = printable(row["answer"]) if self.scores.classes else figure_text("mean", row["answer"])
            rows.append([str(row["number"]), answer, *(figure_text(n, row[n]) for n in names), row["conditions"]])
        yield Grid(rows, "><>>>><")
