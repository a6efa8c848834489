"""What a model said of some labelled rows, and the metrics that follow from that.

Rows that come in pieces are joined, or merged so that the size of their scores does not grow with their number.
"""

import math
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from treewright.data.blocks import ROWS_IN_BLOCK, blocks
from treewright.data.schema import Level
from treewright.runtime import Array

# A 95% interval reaches this many standard deviations each way.
Z = 1.959963984540054
# Hashing in pandas is quicker than sorting in NumPy, but up to here it would not make up for importing pandas.
MOST_VALUES_TO_SORT = 50_000


class Curve(NamedTuple):
    """The points of an ROC or gains curve.

    At each distinct probability of a class, from the highest down, the weight so far of its rows and of others.
    """

    thresholds: Array
    hits: Array
    false_alarms: Array

    @property
    def area(self) -> float:
        """The area under the ROC curve: NaN unless there are rows of both sorts."""
        pairs = self.hits[-1] * self.false_alarms[-1]
        return float(np.trapezoid(self.hits, self.false_alarms) / pairs) if pairs else math.nan


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's answers beside the truth, with a line for each row.

    ``truth`` and ``answers`` are positions among the ``classes``, or numbers if there are no classes.

    ``probabilities`` has a column for each class. ``costs`` is true classes by predicted ones.
    """

    classes: tuple[Level, ...]
    truth: Array
    answers: Array
    probabilities: Array | None = None
    weights: Array | None = None
    costs: Array | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows, whatever their weights."""
        return len(self.truth)

    @property
    def is_weighted(self) -> bool:
        """Whether the user gave the rows weights."""
        return self.weights is not None

    @property
    def line_counts(self) -> Array:
        """The number of rows that each line stands for."""
        return np.ones(len(self.truth), np.intp)

    def figures(self) -> dict[str, float]:
        """The main metrics by name: error, AUC and cost; or RMSE, MAE and R squared."""
        if not self.classes:
            (squared, absolute), whole = self.mean_errors, self.baseline**2
            r2 = 1 - squared / whole if whole else float(squared == 0)
            return {"rmse": squared**0.5, "mae": absolute, "r2": r2 if self.n_rows > 1 else math.nan}
        figures = {"error": self.error}
        if self.probabilities is not None:
            figures["auc"] = self.auc
        if self.costs is not None:
            figures["cost"] = self._mean(self.costs[self.truth, self.answers])
        return figures

    def figures_in_context(self) -> dict[str, float]:
        """The main metrics, with the baseline to judge them by and, for classes, the error's interval."""
        if not self.classes:
            return self.figures() | {"baseline_rmse": self.baseline}
        low, high = self.interval
        return self.figures() | {"error_low": low, "error_high": high, "baseline_error": self.baseline}

    @property
    def mean_errors(self) -> tuple[float, float]:
        """Of numbers: the mean squared error, and the mean absolute one."""
        residuals = self.answers - self.truth
        return self._mean(residuals**2), self._mean(np.abs(residuals))

    @property
    def effective_rows(self) -> float:
        """Kish's number of unweighted rows that would say as much."""
        shares = None if self.weights is None else self.weights / self.weights.sum()
        return self.n_rows if shares is None else 1 / float(shares @ shares)

    @property
    def error(self) -> float:
        """The weighted share of wrong classes."""
        return self._mean(self.truth != self.answers)

    @property
    def n_wrong(self) -> int:
        """The number of rows of the wrong class, whatever their weights."""
        return int(self.line_counts[self.truth != self.answers].sum())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the error."""
        low, high = wilson_interval(self.error, self.effective_rows)
        return float(low), float(high)

    @property
    def baseline(self) -> float:
        """The error of always giving these rows' commonest class, or the RMSE of always giving their mean."""
        if self.classes:
            return float(1 - self.totals.max() / self.totals.sum())
        return self._mean((self.truth - self._mean(self.truth)) ** 2) ** 0.5

    @cached_property
    def totals(self) -> Array:
        """The weight of each true class."""
        return self.sums_by(self.truth, len(self.classes))

    @cached_property
    def confusion(self) -> Array:
        """The confusion matrix: true classes down, and predicted ones across."""
        size = len(self.classes)
        return self.sums_by(self.truth.astype(np.intp) * size + self.answers, size**2).reshape(size, size)

    @cached_property
    def aucs(self) -> Array:
        """Each class's AUC against the rest. Two classes have the same area, so it is found once."""
        if len(self.classes) == 2:
            return np.full(2, self.curve(1).area)
        assert self.probabilities is not None
        # A tree gives all rows of a leaf the same probabilities, so each class has only the leaves to put in order.
        groups, probabilities = _alike_rows(self.probabilities)
        size, n_classes = probabilities.shape
        hits = np.bincount(self.truth.astype(np.intp) * size + groups, self.weights, n_classes * size).reshape(-1, size)
        weights = np.bincount(groups, self.weights, size)
        parts = np.array_split(np.arange(n_classes), min(hits.size // ROWS_IN_BLOCK + 1, n_classes))
        return np.concatenate([_areas(probabilities.T[part], hits[part], weights) for part in parts])

    @property
    def auc(self) -> float:
        """The plain mean of the classes' AUCs."""
        return mean_of_known(self.aucs)

    def curve(self, label: int) -> Curve:
        """Trace one class's curve. It starts from nothing, at an infinite threshold."""
        assert self.probabilities is not None
        places, thresholds = factorize(self.probabilities[:, label], sort=True)
        sums = np.bincount(2 * places + (self.truth == label), self.weights, 2 * len(thresholds)).reshape(-1, 2)
        false_alarms, hits = np.vstack([np.zeros(2), sums[::-1].cumsum(axis=0)]).T
        return Curve(np.append(np.inf, thresholds[::-1]), hits, false_alarms)

    def by_class(self) -> dict[str, Array]:
        """Tabulate each class's rows, precision, recall, F1 and AUC.

        A precision is NaN for a class that is never predicted, and a recall for one that no row has.
        """
        right = np.bincount(self.truth, (self.truth == self.answers) * self.line_weights, len(self.classes))
        predicted = self.sums_by(self.answers, len(self.classes))
        with np.errstate(invalid="ignore"):
            shares = {"precision": right / predicted, "recall": right / self.totals}
            shares["f1"] = 2 * right / (predicted + self.totals)
        rows = np.bincount(self.truth, self.line_counts, len(self.classes)).astype(np.intp)
        weights = {"weight": self.totals} if self.is_weighted else {}
        return {"rows": rows, **weights, "predicted": predicted, **shares, "auc": self.aucs}

    def sums_by(self, codes: Array, size: int) -> Array:
        """Add up the weights of the lines by their codes."""
        return np.bincount(codes, self.weights, size)

    @property
    def line_weights(self) -> Array:
        """Each line's weight, which is 1 if there are none."""
        return np.ones(len(self.truth)) if self.weights is None else self.weights

    def _mean(self, figures: Array) -> float:
        return float(np.average(figures, weights=self.weights))


def wilson_interval(shares: Array | float, counts: Array | float) -> tuple[Array, Array]:
    """Wilson's 95% interval for shares of so many rows."""
    centre, scale = shares + Z**2 / (2 * counts), 1 + Z**2 / counts
    reach = Z * np.sqrt(np.maximum(shares * (1 - shares), 0) / counts + (Z / (2 * counts)) ** 2)
    return np.maximum((centre - reach) / scale, 0.0), np.minimum((centre + reach) / scale, 1.0)


def _alike_rows(matrix: Array) -> tuple[Array, Array]:
    """Each row's group, and one row of each group. Rows of a group are equal, and nearly all equal rows share one."""
    keys = np.einsum("ij,j->i", matrix, np.random.default_rng(0).random(matrix.shape[1]))
    groups, samples = distinct_rows([keys])
    if not all((matrix[samples[groups[rows]]] == matrix[rows]).all() for rows in blocks(*matrix.shape)):
        groups, samples = distinct_rows(list(matrix.T))
    return groups, matrix[samples]


def _areas(probabilities: Array, hits: Array, weights: Array) -> Array:
    """For each class, the probability that one of its rows scores higher than another row. A tie counts half.

    The first two are classes by groups of rows. ``hits`` is the weight of the class in a group, out of ``weights``.
    """
    order = probabilities.argsort(axis=1)
    probabilities, hits = np.take_along_axis(probabilities, order, 1), np.take_along_axis(hits, order, 1)
    others = np.pad((weights[order] - hits).clip(min=0).cumsum(axis=1), ((0, 0), (1, 0)))
    is_edge = np.diff(probabilities, prepend=-np.inf, append=np.inf) > 0
    below = np.maximum.accumulate(np.where(is_edge, others, 0.0), axis=1)[:, :-1]
    up_to = np.minimum.accumulate(np.where(is_edge, others, np.inf)[:, ::-1], axis=1)[:, -2::-1]
    pairs = hits.sum(axis=1) * others[:, -1]
    return np.divide((hits * (below + up_to)).sum(axis=1) / 2, pairs, out=np.full(len(pairs), np.nan), where=pairs > 0)


def as_counts(counts: Array) -> Array:
    """Turn counts into integers, unless some have a fraction."""
    return counts.astype(np.int64) if (counts == np.trunc(counts)).all() else counts


def mean_of_known(figures: Array) -> float:
    """The mean of the figures that are not NaN."""
    known = figures[~np.isnan(figures)]
    return float(known.mean()) if len(known) else math.nan


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedClasses(Scores):
    """Scores for classes, in few lines.

    One line stands for all rows of the same class, answer and probabilities, and has the sum of their weights.
    """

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
    """Scores for numbers, in few lines.

    One line stands for a piece. It has the piece's weight and mean target, and its other means in ``moments``.
    """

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
    def mean_errors(self) -> tuple[float, float]:
        return self._mean(self.moments[:, 0]), self._mean(self.moments[:, 1])

    @property
    def baseline(self) -> float:
        return (super().baseline ** 2 + self._mean(self.moments[:, 2])) ** 0.5


def joined(pieces: list[Scores]) -> Scores:
    """Put the lines of several pieces one after another."""
    if len(pieces) == 1:
        return pieces[0]
    names = [name for name in ("truth", "answers", "probabilities") if getattr(pieces[0], name) is not None]
    arrays: Any = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in names}
    if any(piece.weights is not None for piece in pieces):
        arrays["weights"] = np.concatenate([piece.line_weights for piece in pieces])
    return replace(pieces[0], **arrays)


def merged(pieces: list[Scores]) -> Scores:
    """Merge pieces into fewer lines that give the same metrics. They may be merged ones themselves."""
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


def factorize(values: Array, *, sort: bool = False) -> tuple[Array, Array]:
    """Give each value's code, and the distinct values: sorted, or else in the order in which they are met."""
    if len(values) > MOST_VALUES_TO_SORT or "pandas" in sys.modules:
        import pandas as pd

        return pd.factorize(values, sort=sort, use_na_sentinel=False)
    distinct, firsts, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.arange(len(distinct)) if sort else firsts.argsort()
    return order.argsort()[codes], distinct[order]


def distinct_rows(columns: list[Array]) -> tuple[Array, Array]:
    """Each row's group, of the rows that are the same in all columns, and one row of each group."""
    groups = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        codes, distinct = factorize(column)
        groups = factorize(groups * len(distinct) + codes)[0]
    samples = np.empty(groups.max(initial=-1) + 1, np.intp)
    samples[groups] = np.arange(len(groups))
    return groups, samples


def _moments(piece: Scores) -> Array:
    if isinstance(piece, MergedNumbers):
        return np.column_stack([piece.line_weights, piece.truth, piece.moments])
    mean = np.average(piece.truth, weights=piece.weights)
    return np.array([[piece.line_weights.sum(), mean, *piece.mean_errors, piece.baseline**2]])


def _squared_weights(piece: Scores) -> float | None:
    if isinstance(piece, MergedClasses):
        return piece.squared_weights
    return None if piece.weights is None else float(piece.weights @ piece.weights)
