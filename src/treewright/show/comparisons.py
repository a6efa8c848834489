"""Models side by side, and the one to use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from treewright.errors import counted, listing
from treewright.evaluation.comparing import Candidate, ComparisonResult
from treewright.files import PathLike
from treewright.show.conditions import printable
from treewright.show.evaluations import Evaluation
from treewright.show.figures import figure_name, figure_text, fixed, percent, rows_text
from treewright.show.printing import Block, PrintedResult, plain
from treewright.show.tables import TextTable
from treewright.show.validations import NOT_FIGURES, folds_text

OPTIMISM = "The winner's figure is a little optimistic, since it won on these folds."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(PrintedResult):
    """The result of ``compare``. ``best`` is the recommended estimator, fitted on all rows."""

    result: ComparisonResult
    best: Any = None
    shows_all: bool = False

    @property
    def measure(self) -> str:
        """The column of ``table`` by which the models were ranked."""
        return self.result.measure

    @property
    def test(self) -> Evaluation | None:
        """The recommended model on the test rows, if there are any."""
        return None if self.result.test is None else Evaluation(self.result.test)

    @property
    def table(self) -> Any:
        """A pandas frame with a row for each model. ``standard_error`` is that of the ``measure``."""
        import pandas as pd

        return pd.DataFrame(self._records())

    def plot(self, path: PathLike | None = None, *, ax: Any = None) -> Any:
        """Draw the ``measure`` against size. ``path``, ``ax`` and the result are as in an estimator's ``plot``."""
        from treewright.show.pictures.charts import comparison_picture

        return comparison_picture(self.result).sent(path, ax)

    def to_dict(self) -> dict[str, Any]:
        """Every model and the recommendation in plain values, as ``--json`` prints them."""
        result, models = self.result, self._records()
        return plain(
            {
                "target": result.target,
                "rows": result.n_rows,
                "measure": result.measure,
                "rare_class": result.rarity and result.rarity._asdict(),
                "recommended": next((model for model in models if model["recommended"]), None),
                "test": self.test and self.test.to_dict(),
                "models": models,
                "left_out": result.left_out,
                "failures": result.failures,
            }
        )

    def blocks(self) -> Iterator[Block]:
        """The table of models, the recommendation, its test, and what was left out."""
        result, shown = self.result, self._shown()
        yield "\n".join(self._introduction(len(shown)))
        yield self._grid(shown)
        yield "\n".join(self._verdict())
        if self.test is not None:
            yield self.test.test_summary()
        notes = [f"{name} failed: {printable(message)}" for name, message in result.failures.items()]
        if result.left_out:
            notes.append(f"Left out as slow on a table this large: {listing(result.left_out)}. Name one to try it.")
        if notes:
            yield "\n".join(notes)

    def _records(self) -> list[dict[str, Any]]:
        result, recommended = self.result, self.result.recommended
        rows = []
        for one in result.candidates:
            figures = (name for name in one.validated.folds if name not in (*NOT_FIGURES, "size", "seconds"))
            rows.append(
                {"learner": one.learner, "settings": one.changes, "size": one.size, "unit": one.validated.unit}
                | {name: one.validated.estimate(name).mean for name in figures}
                | {"standard_error": one.validated.estimate(result.measure).standard_error, "seconds": one.seconds}
                | {"readable": one.model is not None, "recommended": one is recommended}
            )
        return rows

    def _shown(self) -> list[Candidate]:
        """Each readable model that beats all smaller ones, and each learner's best; then the larger models."""
        result, readable = self.result, self.result.readable
        others = sorted((one for one in result.candidates if one.model is None), key=lambda one: one.size or 2**63)
        if self.shows_all:
            return [*readable, *others]
        kept: list[Candidate] = []
        for one in readable:
            if not kept or result.loss(one).mean < result.loss(kept[-1]).mean - 1e-12:
                kept.append(one)
        for learner in {one.learner for one in readable}:
            kept.append(min((one for one in readable if one.learner == learner), key=lambda one: result.loss(one).mean))
        notable = (one for one in others if not one.changes or one.validated.unit not in ("leaves", "rules"))
        return [*(one for one in readable if one in kept), *notable]

    def _introduction(self, n_shown: int) -> Iterator[str]:
        result, n_tried = self.result, len(self.result.candidates)
        some = f" The table shows {n_shown} of them." if n_shown < n_tried else ""
        rows = rows_text(result.n_rows, result.is_weighted)
        yield (
            f"Compared {counted(n_tried, 'model')} for {printable(result.target)} by {figure_name(result.measure)}, on "
            f"{rows} in {folds_text(result.candidates[0].validated)}.{some}"
        )
        if result.rarity:
            yield (
                f"The class {result.rarity.label!r} is rare ({percent(result.rarity.share, 1)} of the rows), so the "
                "least error may come from never predicting it. AUC judges how well a model orders rows by risk "
                "instead, and the trees keep splits that change the risk but not the label. Use their probabilities, "
                "which are those of the real class shares; or give costs, or another measure."
            )

    def _grid(self, shown: list[Candidate]) -> TextTable:
        measure, recommended = self.result.measure, self.result.recommended
        usual = ("error", "auc") if self.result.plan.task == "classification" else ("rmse", "r2")
        besides = [figure for figure in usual if figure != measure]
        rows = [["", "learner", "size", figure_name(measure), "+/-", *map(figure_name, besides), "seconds", "settings"]]
        for previous, one in zip([None, *shown], shown, strict=False):
            if one.model is None and previous is not None and previous.model is not None:
                rows.append([""] * len(rows[0]))
            estimate = one.validated.estimate
            figures = [figure_text(measure, figure) for figure in estimate(measure)]
            figures += [figure_text(figure, estimate(figure).mean) for figure in besides]
            mark, seconds = "*" if one is recommended else "", fixed(one.seconds, 3)
            rows.append([mark, one.learner, _size_text(one), *figures, seconds, _settings_text(one.changes)])
        return TextTable(rows, "<<<" + ">" * (len(rows[0]) - 4) + "<")

    def _verdict(self) -> Iterator[str]:
        result, chosen, best = self.result, self.result.recommended, self.result.best
        limit = f"one tree or rule set of at most {result.plan.max_size:,} leaves or rules"
        if chosen is None or best is None:
            yield f"No model is readable ({limit}), so none is recommended. Allow a larger size, or more learners."
            return
        why = "the best"
        if chosen is not best:
            why = f"the smallest within one standard error of the best ({self._described(best)})"
        yield f"* Recommended: {self._described(chosen)}. Of the readable models ({limit}), it is {why}."
        if chosen.size == 1:
            yield "It gives every row the same answer: no readable model does clearly better on these columns."
        larger = [one for one in result.candidates if one.model is None]
        if larger:
            rival = min(larger, key=lambda one: result.loss(one).mean)
            if result.loss(rival).mean < result.loss(chosen).mean:
                yield f"The price of readability: the best larger model is {self._described(rival)}."
            else:
                yield f"No larger model beats it: the best is {self._described(rival)}."
        if self.test is None:
            yield f"{OPTIMISM} Give test rows (--test, or test= in Python) for an honest one."
        else:
            yield f"{OPTIMISM} That on the test rows is honest."

    def _described(self, one: Candidate) -> str:
        measure = self.result.measure
        name = f"boosted {one.learner}" if "trials" in one.changes else one.learner
        size = f" with {_size_text(one)}" if one.size else ""
        return f"{name}{size}, {figure_name(measure)} {figure_text(measure, one.validated.estimate(measure).mean)}"


def _size_text(one: Candidate) -> str:
    unit = one.validated.unit
    singular = {"leaves": "leaf", "rules": "rule"}.get(unit, unit)
    return counted(one.size, singular, unit) if unit else "-"


def _settings_text(changes: dict[str, Any]) -> str:
    if "trials" in changes:
        return f"boosted, trials={changes['trials']}"
    if "pruning_options" in changes:
        return f"pruned by {changes['pruning']}, {_settings_text(changes['pruning_options'])}"
    return ", ".join(f"{name}={value!r}" for name, value in changes.items()) or "its own"
