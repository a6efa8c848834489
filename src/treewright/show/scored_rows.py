"""The frames, plots and tables of any result that has an answer for each row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from treewright.data.matching import level_finder
from treewright.data.schema import Column, spell_level
from treewright.errors import MOST_CHOICES, TreewrightError, listing
from treewright.evaluation.scores import Scores
from treewright.files import PathLike
from treewright.runtime import Array
from treewright.show.conditions import printable
from treewright.show.figures import figure_name, figure_text
from treewright.show.printing import Block, records
from treewright.show.tables import MOST_CLASSES_IN_MATRIX, TextTable, confusion_grid

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from treewright.show.pictures.picture import Picture


class ScoredRows(ABC):
    """What an evaluation and a cross-validation both offer, from the answers that they hold."""

    @property
    @abstractmethod
    def scores(self) -> Scores:
        """Each row's truth, answer and probabilities, as arrays."""

    @property
    @abstractmethod
    def _positions(self) -> Array: ...

    @property
    def _event(self) -> int | None:
        """The position of the model's event among the classes, if that is known."""
        return None

    @property
    def confusion(self) -> "pd.DataFrame":
        """A pandas frame of true classes by predicted ones."""
        import pandas as pd

        used, names = self._used_classes()
        counts = self.scores.confusion[np.ix_(used, used)]
        return pd.DataFrame(counts, pd.Index(names, name="true"), pd.Index(names, name="predicted"))

    @property
    def by_class(self) -> "pd.DataFrame":
        """A pandas frame of each class's rows, predictions, precision, recall, F1 and AUC against the rest."""
        import pandas as pd

        return pd.DataFrame(self._by_class()).set_index("class")

    @property
    def predictions(self) -> "pd.DataFrame":
        """A pandas frame, indexed by position in the table: ``true``, ``prediction``, and ``p_<class>`` for each."""
        import pandas as pd

        scores = self.scores
        columns = {"true": scores.truth, "prediction": scores.answers}
        if scores.probabilities is not None:
            columns = {name: pd.Index(scores.classes).take(labels).to_numpy() for name, labels in columns.items()}
            shares = zip(scores.classes, scores.probabilities.T, strict=True)
            columns |= {f"p_{spell_level(name)}": column for name, column in shares}
        return pd.DataFrame(columns | ({} if scores.weights is None else {"weight": scores.weights}), self._positions)

    def curve(self, positive: Any = None) -> "pd.DataFrame":
        """The points of the ROC and gains curves of one class, by default the rarest, in a pandas frame.

        Of the rows whose probability of it is at least ``threshold``: their ``share`` of all rows, of the class's
        (``recall``) and of the others (``false_positive_rate``), and their ``precision``.
        """
        import pandas as pd

        self._require_classes()
        scores, label = self.scores, self.positive_label(positive)
        thresholds, hits, false_alarms = scores.curve(label)
        with np.errstate(invalid="ignore"):
            share, recall = (hits + false_alarms) / scores.totals.sum(), hits / hits[-1]
            rates = {"false_positive_rate": false_alarms / false_alarms[-1], "precision": hits / (hits + false_alarms)}
        return pd.DataFrame({"threshold": thresholds, "share": share, "recall": recall, **rates})

    def plot_confusion(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Picture | Any":
        """Draw ``confusion``. ``path``, ``ax`` and the result are as in an estimator's ``plot``."""
        from treewright.show.pictures.confusion import confusion_picture

        return confusion_picture(self.scores, self._used_classes()[0]).sent(path, ax)

    def plot_roc(
        self, path: PathLike | None = None, *, ax: "Axes | None" = None, positive: Any = None
    ) -> "Picture | Any":
        """Draw the ROC curve of one class against the rest: by default the rarer of two, or each of the commonest."""
        return self._curves(positive, as_gains=False).sent(path, ax)

    def plot_gains(
        self, path: PathLike | None = None, *, ax: "Axes | None" = None, positive: Any = None
    ) -> "Picture | Any":
        """Draw how much of a class is found among the rows likeliest to be of it. Classes are as in ``plot_roc``."""
        return self._curves(positive, as_gains=True).sent(path, ax)

    def _curves(self, positive: Any, *, as_gains: bool) -> "Picture":
        from treewright.show.pictures.charts import curves_picture

        self._require_classes()
        chosen = None if positive is None else self.positive_label(positive)
        return curves_picture(self.scores, self.positive_label(), chosen, as_gains=as_gains)

    def positive_label(self, name: Any = None) -> int:
        """A class's position in ``scores.classes``: by default the event's, or that of the rarest among the rows."""
        totals, classes = self.scores.totals, self.scores.classes
        if name is None and self._event is not None and totals[self._event]:
            return self._event
        if name is None:
            return len(totals) - 1 - int(np.where(totals > 0, totals, np.inf)[::-1].argmin())
        if (label := level_finder(Column("", "category", classes))(name)) is None:
            raise TreewrightError(f"There is no class {name!r}. Choose from {listing(classes, MOST_CHOICES)}.")
        return label

    def _require_classes(self) -> None:
        if not self.scores.classes:
            raise TreewrightError("This is for classes, and the target holds numbers. See `predictions` instead.")

    def _used_classes(self) -> tuple[Array, list[Any]]:
        """The positions and the names of the classes that occur or are predicted."""
        self._require_classes()
        scores = self.scores
        used = np.flatnonzero(scores.totals + np.bincount(scores.answers, minlength=len(scores.classes)))
        return used, [scores.classes[label] for label in used.tolist()]

    def _by_class(self) -> dict[str, Any]:
        used, names = self._used_classes()
        return {"class": names, **{name: column[used] for name, column in self.scores.by_class().items()}}

    def class_blocks(self) -> Iterator[Block]:
        """The confusion matrix, and each class's precision and recall."""
        by_class = self._by_class()
        if len(by_class["class"]) <= MOST_CLASSES_IN_MATRIX:
            yield confusion_grid(self.scores.classes, self.scores.confusion)
        names = ["rows", *["weight"] * self.scores.is_weighted, "precision", "recall"]
        if len(by_class["class"]) > 2:
            names.append("auc")
        rows = [[printable(row["class"]), *(figure_text(n, row[n]) for n in names)] for row in records(by_class)]
        yield TextTable([["class", *map(figure_name, names)], *rows], "<" + ">" * len(names))

    def _class_dict(self) -> dict[str, Any]:
        if not self.scores.classes:
            return {}
        confusion = {"classes": self.scores.classes, "counts": self.scores.confusion.tolist()}
        return {"confusion": confusion, "by_class": records(self._by_class())}
