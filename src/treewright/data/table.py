"""The encoded table that learners and models work on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from treewright.data.blocks import blocks, moments_of, taken, taken_rows, totals_by_code
from treewright.data.schema import Column, Precision, Schema
from treewright.runtime import Array, Runner, kernel, prefetch, unsigned
from treewright.runtime.budget import Budget

# The position that stands for the target among the columns.
TARGET = -1

# Whole weights that are all this large may be counts of rows, but are as likely to be a survey's.
LEAST_AMBIGUOUS_WEIGHT = 10
WeightKind = Literal["counts", "relative", "ambiguous"]


class Cells(NamedTuple):
    """A matrix as kernels read it. Row-major and column-major arrays share this one type, so neither is copied."""

    flat: Array
    row_step: int
    column_step: int

    @kernel
    def at(self, row: int, column: int) -> float:
        """The value of one cell."""
        return self.flat[unsigned(row * self.row_step + column * self.column_step)]

    @kernel
    def expect(self, row: int, column: int) -> None:
        """Ask for a cell to be brought into the cache, ahead of its use."""
        prefetch(self.flat, row * self.row_step + column * self.column_step)


def cells_of(values: Array) -> Cells:
    """View a matrix as kernels read it."""
    by_column = values.flags.f_contiguous
    flat = values.ravel("F" if by_column else "C").view()
    flat.flags.writeable = False
    return Cells(flat, 1, len(values)) if by_column else Cells(flat, values.shape[1], 1)


class FoldOrigin(NamedTuple):
    """Which rows of a whole table a fold has. It holds only while the fold's values are this very array.

    ``shared(key, work)`` gives ``work(whole, runner)``, which is worked out once for all folds.
    """

    shared: Callable[[Any, Callable[["Table", Runner], Any]], Any]
    rows: Array
    values: Array


@dataclass(frozen=True)
class Table:
    """Labelled rows. ``values`` is rows by columns in 64-bit floats, NaN where unknown, and is never written to.

    ``labels`` are positions among the schema's classes. ``weights`` are positive, or ``None`` if all are 1.
    A numeric target is in ``targets``, and its labels are all 0. If rows of the user's table were left out,
    ``origins`` has the positions there of those that are here. ``undeclared`` has the columns, and perhaps
    ``TARGET``, whose levels are just those that the rows hold. A fold's training table has a ``fold_origin``.
    With a ``budget`` its arrays are on disk, and so are those of any table that is made from it.
    ``weight_kind`` is what the user's row weights looked like, before any class weights, which are the
    ``class_factors``.
    """

    schema: Schema
    values: Array
    labels: Array
    weights: Array | None = None
    targets: Array | None = None
    origins: Array | None = None
    undeclared: frozenset[int] = frozenset()
    fold_origin: FoldOrigin | None = None
    budget: Budget | None = None
    weight_kind: WeightKind = "counts"
    class_factors: Array | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        """The number of classes, which is 1 for a numeric target."""
        return self.schema.target.n_classes

    def mean_loss(self, answers: Any, weights: Array | None) -> float:
        """The share of wrong classes, or the mean squared error."""
        losses = answers != self.labels if self.targets is None else (answers - self.targets) ** 2
        return float(np.average(losses, weights=weights))

    def score_of(self, answers: Array, weights: Array | None) -> float:
        """The share of right classes, or R squared."""
        loss = self.mean_loss(answers, weights)
        whole = 1.0 if self.targets is None else self.mean_loss(np.average(self.targets, weights=weights), weights)
        return 1 - loss / whole if whole else float(loss == 0)

    def shuffled_columns(self, rng: "np.random.Generator") -> Iterator[Array]:
        """The values with each column in turn shuffled. One array is used for all."""
        values = self.values.copy()
        for column in range(values.shape[1]):
            values[:, column] = rng.permutation(self.values[:, column])
            yield values
            values[:, column] = self.values[:, column]

    @cached_property
    def cells(self) -> Cells:
        """The values, as kernels read them."""
        return cells_of(self.values)

    @cached_property
    def class_weights(self) -> Array:
        """The total weight of each class."""
        return totals_by_code(self.labels, self.n_classes, self.weights)

    @cached_property
    def incomplete_columns(self) -> frozenset[int]:
        """The columns that hold an unknown or an infinity, from which CART learns as from an unknown."""

        def in_block(rows: slice) -> list[int]:
            is_finite = np.isfinite(self.values[rows])
            return [] if is_finite.all() else np.flatnonzero(~is_finite.all(axis=0)).tolist()

        return frozenset().union(*map(in_block, blocks(*self.values.shape)))

    @cached_property
    def moments(self) -> tuple[float, float]:
        """A numeric target's mean, and its weighted sum of squares about that."""
        return (0.0, 0.0) if self.targets is None else moments_of(self.targets, self.weights)

    @property
    def has_row_weights(self) -> bool:
        """Whether the rows have weights besides those of their classes."""
        if self.weights is None or self.class_factors is None:
            return self.weights is not None
        return any((self.weights[rows] != self.class_factors[self.labels[rows]]).any() for rows in blocks(self.n_rows))

    @property
    def class_divisors(self) -> Array:
        """What to divide each class's weight by, to take ``class_weight`` out of a figure that is shown."""
        factors = np.ones(self.n_classes) if self.class_factors is None else self.class_factors
        return np.where(factors > 0, factors, 1.0)

    def weights_of(self, rows: Array) -> Array:
        """The weights of some rows, which are ones if the table has none."""
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def take(self, rows: Array) -> Self:
        """Some of the rows, under the same schema."""
        runner = Runner(0, budget=self.budget)
        weights, targets = (
            None if array is None else taken(array, rows, runner) for array in (self.weights, self.targets)
        )
        origins = rows if self.origins is None else taken(self.origins, rows, runner)
        values, labels = taken_rows(self.values, rows, runner), taken(self.labels, rows, runner)
        return replace(self, values=values, labels=labels, weights=weights, targets=targets, origins=origins)

    def in_precision(self, precision: Precision) -> Self:
        """The same table, with its numbers rounded to 32 bits if the precision is "single"."""
        if precision == self.schema.precision:
            return self
        schema = replace(self.schema, precision=precision)
        return replace(
            self, schema=schema, values=rounded_to_single(self.values, schema.columns, Runner(0, budget=self.budget))
        )


def weight_kind_of(weights: Array | None) -> WeightKind:
    """Say what weights stand for: any fraction makes them relative, and any small whole number makes them counts."""
    parts = [] if weights is None else [weights[block] for block in blocks(len(weights))]
    if any((part != np.rint(part)).any() for part in parts):
        return "relative"
    has_small = any(((part > 0) & (part < LEAST_AMBIGUOUS_WEIGHT)).any() for part in parts)
    return "counts" if has_small or not parts else "ambiguous"


def rounded_to_single(values: Array, columns: tuple[Column, ...], runner: Runner) -> Array:
    """Numbers rounded to 32 bits. Dates are left alone: rounding would move them by a minute or so."""
    rounded = runner.empty(values.shape, np.float64, "F" if values.flags.f_contiguous else "C")
    is_number = np.array([column.kind == "number" for column in columns])
    for rows in blocks(len(values), len(columns)):
        with np.errstate(over="ignore"):
            rounded[rows] = values[rows].astype(np.float32)
        rounded[rows, ~is_number] = values[rows, ~is_number]
    return rounded
