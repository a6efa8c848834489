"""Reading the true classes of the rows that a model is scored on, and counting its right and wrong answers."""

from dataclasses import dataclass

import numpy as np

from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.conform import UNSEEN_CLASS, conform_labels
from treewright.data.frames import Frame
from treewright.data.schema import Level, Target, level_order
from treewright.errors import TreewrightError, counted, listing, notice
from treewright.runtime import Array


@dataclass(frozen=True)
class Truth:
    """The true classes of some rows. Classes that the model never saw follow its own; -1 is unknown."""

    classes: tuple[Level, ...]
    labels: Array

    def confusion(self, predicted: Array) -> Array:
        """Count the rows by true class (down) and predicted class (across)."""
        known, size = self.labels != UNKNOWN_CODE, len(self.classes)
        return np.bincount(self.labels[known] * size + predicted[known], minlength=size * size).reshape(size, size)

    def errors(self, predicted: Array) -> int:
        """Count the wrong answers among the rows of known class."""
        return int(np.count_nonzero((self.labels != predicted) & (self.labels != UNKNOWN_CODE)))

    @property
    def n_known(self) -> int:
        """The number of rows of known class."""
        return int(np.count_nonzero(self.labels != UNKNOWN_CODE))


class TruthReader:
    """Labels rows that come in pieces. Classes that the model never saw are numbered as they are met."""

    def __init__(self, target: Target) -> None:
        self._target, self._n_rows, self._n_unknown, self._n_unseen = target, 0, 0, 0
        self._unseen_classes: dict[Level, int] = {}
        self._declared: tuple[Level, ...] = ()

    @property
    def n_classes(self) -> int:
        """The number of classes so far: the model's, and those that it never saw."""
        return self._target.n_classes + len(self._unseen_classes)

    def labels(self, values: Values) -> Array:
        """Label one piece of the target. Any known number has the label 0."""
        if self._target.is_numeric:
            labels = np.where(values.unknown, UNKNOWN_CODE, 0)
        else:
            labels = conform_labels(values, self._target)
        unseen = labels == UNSEEN_CLASS
        distinct, inverse = np.unique(values.data[unseen], return_inverse=True)
        names = [values.column.levels[code] for code in distinct] if values.column.has_levels else distinct.tolist()
        labels[unseen] = np.array([self._unseen_classes.setdefault(name, self.n_classes) for name in names])[inverse]
        self._n_rows, self._n_unseen = self._n_rows + len(labels), self._n_unseen + len(inverse)
        self._n_unknown += int(np.count_nonzero(labels == UNKNOWN_CODE))
        self._declared = values.column.levels if values.declared else ()
        return labels

    def finish(self) -> tuple[tuple[Level, ...], Array]:
        """Give the notices. Returns all classes in their order, and the position there of each label."""
        name, own = self._target.name, self._target.classes
        if self._n_unknown == self._n_rows:
            raise TreewrightError(f"No row has a known {name!r}, so there is nothing to score. Give labelled rows.")
        if self._n_unknown:
            notice(f"Left out of the score {counted(self._n_unknown, 'row')} whose {name!r} is unknown.")
        unseen_classes = [level for level in self._declared if level in self._unseen_classes]
        if len(unseen_classes) < len(self._unseen_classes):
            unseen_classes = sorted(self._unseen_classes, key=level_order)
        if unseen_classes:
            rows = counted(self._n_unseen, "row")
            notice(f"Counted as wrong {rows} of classes not in training: {listing(unseen_classes)}.")
        labels = [*range(len(own)), *(self._unseen_classes[level] for level in unseen_classes)]
        return (*own, *unseen_classes), np.argsort(labels)


def require_one_for_each_row(targets: Values, frame: Frame) -> None:
    """Refuse targets that were given apart from a frame, and are more or fewer than its rows."""
    if len(targets.data) != frame.n_rows:
        raise TreewrightError(f"X has {counted(frame.n_rows, 'row')} but y has {len(targets.data):,}. Match them.")


def truth_of(values: Values, target: Target) -> Truth:
    """Read the true classes of some rows.

    Rows of unknown class are left out, and those of a class never seen count as wrong, each with a notice.
    """
    reader = TruthReader(target)
    labels = reader.labels(values)
    # One piece meets its classes in their order.
    return Truth(reader.finish()[0], labels)
