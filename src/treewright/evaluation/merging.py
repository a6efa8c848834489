"""The scores of rows that come in pieces: joined, or merged so that their size does not grow with the rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treewright.evaluation.scores import Scores
from treewright.runtime import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedClasses(Scores):
    """One line stands for all rows of the same class, answer and probabilities, and has the sum of their weights."""

    counts: Array
    squared_weights: float | None

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def is_weighted(self) -> bool:
        return self.squared_weights is not None

    @property
    def line_counts(self) -> Array:
        return self.counts

    @property
    def effective_rows(self) -> float:
        return self.n_rows if self.squared_weights is None else float(self.totals.sum()) ** 2 / self.squared_weights

    def sums_by(self, codes: Array, size: int) -> Array:
        sums = super().sums_by(codes, size)
        return sums.astype(np.intp) if self.squared_weights is None else sums


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedNumbers(Scores):
    """One line stands for a piece. It has the piece's weight and mean target, and its other means in ``moments``."""

    count: int
    moments: Array
    has_weights: bool

    @property
    def is_weighted(self) -> bool:
        return self.has_weights

    @property
    def n_rows(self) -> int:
        return self.count

    @property
    def mean_misses(self) -> tuple[float, float]:
        return self._mean(self.moments[:, 0]), self._mean(self.moments[:, 1])

    @property
    def baseline(self) -> float:
        return (super().baseline ** 2 + self._mean(self.moments[:, 2])) ** 0.5


def joined(pieces: list[Scores]) -> Scores:
    """The lines of all, in turn."""
    if len(pieces) == 1:
        return pieces[0]
    names = [name for name in ("truth", "answers", "probabilities") if getattr(pieces[0], name) is not None]
    arrays: Any = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in names}
    if any(piece.weights is not None for piece in pieces):
        arrays["weights"] = np.concatenate([piece.line_weights for piece in pieces])
    return replace(pieces[0], **arrays)


def merged(pieces: list[Scores]) -> Scores:
    """The same figures from fewer lines. The pieces may be merged ones themselves."""
    if not pieces[0].classes:
        weights, means, *moments = np.concatenate([_moments(piece) for piece in pieces]).T
        count, has_weights = sum(piece.n_rows for piece in pieces), any(piece.is_weighted for piece in pieces)
        return MergedNumbers(
            (), means, means, None, weights, count=count, moments=np.column_stack(moments), has_weights=has_weights
        )
    whole, squares = joined(pieces), [_squared_weights(piece) for piece in pieces]
    assert whole.probabilities is not None
    groups, samples = distinct_rows([whole.truth, whole.answers, *whole.probabilities.T])
    lines = whole.truth[samples], whole.answers[samples], whole.probabilities[samples]
    weights, total = np.bincount(groups, whole.line_weights), None if None in squares else sum(filter(None, squares))
    counts = np.bincount(groups, np.concatenate([piece.line_counts for piece in pieces])).astype(np.intp)
    return MergedClasses(whole.classes, *lines, weights, counts=counts, squared_weights=total)


def distinct_rows(columns: list[Array]) -> tuple[Array, Array]:
    """Each row's group, of the rows that are the same in all columns, and one row of each group."""
    import pandas as pd

    groups = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        groups = pd.factorize(groups * len(distinct) + codes)[0]
    samples = np.empty(groups.max(initial=-1) + 1, np.intp)
    samples[groups] = np.arange(len(groups))
    return groups, samples


def _moments(piece: Scores) -> Array:
    if isinstance(piece, MergedNumbers):
        return np.column_stack([piece.line_weights, piece.truth, piece.moments])
    mean = np.average(piece.truth, weights=piece.weights)
    return np.array([[piece.line_weights.sum(), mean, *piece.mean_misses, piece.baseline**2]])


def _squared_weights(piece: Scores) -> float | None:
    if isinstance(piece, MergedClasses):
        return piece.squared_weights
    return None if piece.weights is None else float(piece.weights @ piece.weights)
