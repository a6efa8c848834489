"""Counting right and wrong answers."""

from dataclasses import dataclass

import numpy as np

from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.conform import UNSEEN_CLASS, conform_labels
from treewright.data.schema import Level, Target
from treewright.errors import TreewrightError, counted, listing, notice
from treewright.kernels import Array


@dataclass(frozen=True)
class Truth:
    """The true classes of some rows. Classes that the model never saw follow its own; -1 is unknown."""

    classes: tuple[Level, ...]
    labels: Array

    def confusion(self, predicted: Array) -> Array:
        """Rows are true classes, and columns predicted ones."""
        known, size = self.labels != UNKNOWN_CODE, len(self.classes)
        return np.bincount(self.labels[known] * size + predicted[known], minlength=size * size).reshape(size, size)

    def errors(self, predicted: Array) -> int:
        return int(np.count_nonzero((self.labels != predicted) & (self.labels != UNKNOWN_CODE)))

    @property
    def n_known(self) -> int:
        return int(np.count_nonzero(self.labels != UNKNOWN_CODE))


def truth_of(values: Values, target: Target) -> Truth:
    """Rows of unknown class are left out, and those of a class never seen count as wrong, each with a notice."""
    labels = conform_labels(values, target)
    n_unknown = int(np.count_nonzero(labels == UNKNOWN_CODE))
    if n_unknown == len(labels):
        raise TreewrightError(f"No row has a known {target.name!r}, so there is nothing to score. Give labelled rows.")
    if n_unknown:
        notice(f"Left out of the score {counted(n_unknown, 'row')} whose {target.name!r} is unknown.")
    unseen = labels == UNSEEN_CLASS
    distinct, inverse = np.unique(values.data[unseen], return_inverse=True)
    strangers = [values.column.levels[code] for code in distinct] if values.column.has_levels else distinct.tolist()
    if strangers:
        notice(f"Counted as wrong {counted(len(inverse), 'row')} of classes not in training: {listing(strangers)}.")
    labels[unseen] = len(target.classes) + inverse
    return Truth((*target.classes, *strangers), labels)
