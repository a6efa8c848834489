"""How a fitted model did on labelled rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from treewright.data.conform import level_finder
from treewright.data.schema import Column
from treewright.errors import TreewrightError, counted, listing
from treewright.evaluation.scores import Scores
from treewright.evaluation.testing import Tested
from treewright.files import PathLike
from treewright.kernels import Array
from treewright.show.conditions import printable
from treewright.show.models import headline
from treewright.show.reports import Block, Report, figure_name, figure_text, plain, records
from treewright.show.rules import rule_table
from treewright.show.tables import MOST_CLASSES_IN_MATRIX, Grid, confusion_grid

MOST_PARTS_SHOWN = 12


class ScoredRows:
    """The frames of a result that has an answer for each row."""

    @property
    def scores(self) -> Scores:
        raise NotImplementedError

    @property
    def _positions(self) -> Array:
        raise NotImplementedError

    @property
    def confusion(self) -> Any:
        """A pandas frame of true classes by predicted ones."""
        import pandas as pd

        used, names = self._used_classes()
        counts = self.scores.confusion[np.ix_(used, used)]
        return pd.DataFrame(counts, pd.Index(names, name="true"), pd.Index(names, name="predicted"))

    @property
    def by_class(self) -> Any:
        """A pandas frame of each class's rows, predictions, precision, recall, F1 and AUC against the rest."""
        import pandas as pd

        return pd.DataFrame(self._by_class()).set_index("class")

    @property
    def predictions(self) -> Any:
        """A pandas frame, indexed by position in the table: ``true``, ``prediction``, and ``p_<class>`` for each."""
        import pandas as pd

        scores = self.scores
        columns = {"true": scores.truth, "prediction": scores.answers}
        if scores.probabilities is not None:
            columns = {name: pd.Index(scores.classes).take(labels).to_numpy() for name, labels in columns.items()}
            shares = zip(scores.classes, scores.probabilities.T, strict=True)
            columns |= {f"p_{printable(name)}": column for name, column in shares}
        return pd.DataFrame(columns | ({} if scores.weights is None else {"weight": scores.weights}), self._positions)

    def curve(self, positive: Any = None) -> Any:
        """The points of the ROC and gains curves of one class, by default the rarest, in a pandas frame.

        Of the rows whose probability of it is at least ``threshold``: their ``share`` of all rows, of the class's
        (``recall``) and of the others (``false_positive_rate``), and their ``precision``.
        """
        import pandas as pd

        self._used_classes()
        scores, label = self.scores, self.positive_label(positive)
        thresholds, hits, false_alarms = scores.curve(label)
        with np.errstate(invalid="ignore"):
            shares = {"share": (hits + false_alarms) / scores.totals.sum(), "recall": hits / hits[-1]}
            shares |= {
                "false_positive_rate": false_alarms / false_alarms[-1],
                "precision": hits / (hits + false_alarms),
            }
        return pd.DataFrame({"threshold": thresholds, **shares})

    def plot_confusion(self, path: PathLike | None = None, *, ax: Any = None) -> Any:
        """Draw ``confusion``. ``path``, ``ax`` and the result are as in an estimator's ``plot``."""
        from treewright.show.pictures.confusion import confusion_picture

        return confusion_picture(self.scores, self._used_classes()[0]).sent(path, ax)

    def plot_roc(self, path: PathLike | None = None, *, ax: Any = None, positive: Any = None) -> Any:
        """Draw the ROC curve of one class against the rest: by default the rarer of two, or each of the commonest."""
        return self._curves(positive, as_gains=False).sent(path, ax)

    def plot_gains(self, path: PathLike | None = None, *, ax: Any = None, positive: Any = None) -> Any:
        """Draw how much of a class is found among the rows likeliest to be of it. Classes are as in ``plot_roc``."""
        return self._curves(positive, as_gains=True).sent(path, ax)

    def _curves(self, positive: Any, *, as_gains: bool) -> Any:
        from treewright.show.pictures.curves import curves_picture

        self._used_classes()
        chosen = None if positive is None else self.positive_label(positive)
        return curves_picture(self.scores, self.positive_label(), chosen, as_gains=as_gains)

    def positive_label(self, name: Any = None) -> int:
        """A class's position in ``scores.classes``: by default that of the rarest among the rows."""
        totals, classes = self.scores.totals, self.scores.classes
        if name is None:
            return len(totals) - 1 - int(np.where(totals > 0, totals, np.inf)[::-1].argmin())
        if (label := level_finder(Column("", "category", classes))(name)) is None:
            raise TreewrightError(f"There is no class {name!r}. Choose from {listing(classes)}.")
        return label

    def _used_classes(self) -> tuple[Array, list[Any]]:
        scores = self.scores
        if not scores.classes:
            raise TreewrightError("This is for classes, and the target holds numbers. See `predictions` instead.")
        used = np.flatnonzero(scores.totals + np.bincount(scores.answers, minlength=len(scores.classes)))
        return used, [scores.classes[label] for label in used.tolist()]

    def _by_class(self) -> dict[str, Any]:
        used, names = self._used_classes()
        return {"class": names, **{name: column[used] for name, column in self.scores.by_class().items()}}

    def _class_blocks(self) -> Iterator[Block]:
        by_class = self._by_class()
        if len(by_class["class"]) <= MOST_CLASSES_IN_MATRIX:
            yield confusion_grid(self.scores.classes, self.scores.confusion)
        names = ["rows", "precision", "recall", *(["auc"] if len(by_class["class"]) > 2 else [])]
        rows = [[printable(row["class"]), *(figure_text(n, row[n]) for n in names)] for row in records(by_class)]
        yield Grid([["class", *map(figure_name, names)], *rows], "<" + ">" * len(names))

    def _class_dict(self) -> dict[str, Any]:
        if not self.scores.classes:
            return {}
        confusion = {"classes": self.scores.classes, "counts": self.scores.confusion.tolist()}
        return {"confusion": confusion, "by_class": records(self._by_class())}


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
        noun, nouns = ("leaf", "leaves") if hasattr(self.tested.model.body, "nodes") else ("rule", "rules")
        shown = np.sort(np.argsort(-parts["rows"], kind="stable")[: self.most_parts])
        if len(shown) < len(parts["rows"]):
            yield f"The {len(shown)} of {len(parts['rows']):,} {nouns} that most of these rows reach:"
        names = ["training_rows", f"training_{loss}", "rows", loss]
        rows = [[noun, "answer", *map(figure_name, names), "conditions"]]
        for row in records({name: column[shown].tolist() for name, column in parts.items()}):
            answer = printable(row["answer"]) if self.scores.classes else figure_text("mean", row["answer"])
            rows.append([str(row["number"]), answer, *(figure_text(n, row[n]) for n in names), row["conditions"]])
        yield Grid(rows, "><>>>><")
