"""The encoded table that learners and models work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from treewright.data.schema import Column, Precision, Schema
from treewright.kernels import Array, kernel, unsigned


class Cells(NamedTuple):
    """A matrix as kernels read it. Row-major and column-major arrays share this one type, so neither is copied."""

    flat: Array
    row_step: int
    column_step: int

    @kernel
    def at(self, row: int, column: int) -> float:
        return self.flat[unsigned(row * self.row_step + column * self.column_step)]


def cells_of(values: Array) -> Cells:
    by_column = values.flags.f_contiguous
    flat = values.ravel("F" if by_column else "C").view()
    flat.flags.writeable = False
    return Cells(flat, 1, len(values)) if by_column else Cells(flat, values.shape[1], 1)


@dataclass(frozen=True)
class Table:
    """Training rows. ``values`` is rows by columns in 64-bit floats, NaN where unknown, and is never written to.

    ``labels`` are positions among the schema's classes. ``weights`` are positive, or ``None`` if all are 1.
    """

    schema: Schema
    values: Array
    labels: Array
    weights: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.schema.target.classes)

    @cached_property
    def cells(self) -> Cells:
        return cells_of(self.values)

    @cached_property
    def class_weights(self) -> Array:
        return np.bincount(self.labels, self.weights, self.n_classes).astype(np.float64)

    def weights_of(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def in_precision(self, precision: Precision) -> Self:
        if precision == self.schema.precision:
            return self
        schema = replace(self.schema, precision=precision)
        return replace(self, schema=schema, values=rounded_to_single(self.values, schema.columns))


def rounded_to_single(values: Array, columns: tuple[Column, ...]) -> Array:
    """Numbers rounded to 32 bits. Dates are left alone: rounding would move them by a minute or so."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32).astype(np.float64)
    others = [position for position, column in enumerate(columns) if column.kind != "number"]
    rounded[:, others] = values[:, others]
    return rounded
