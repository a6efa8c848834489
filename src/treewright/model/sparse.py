"""Keeping a forest of many classes small: most nodes hold few of the classes, so only the figures above 0 are stored.

class_weights  4 0 1        starts     0   2 3
               0 0 1   ->   positions  0 2 5
                            values     4 1 1
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treewright.model.tree import Tree
from treewright.runtime import Array

# With no more classes than this, a node's class weights take about as much memory as the rest of it.
MOST_DENSE_CLASSES = 32
BY_CLASS = ("class_weights", "unweighted", "coverage")


class SparseRows(NamedTuple):
    """An array's items that are not 0, with their positions in the flattened array, and where each row's start."""

    starts: Array
    positions: Array
    values: Array


NO_ROWS = SparseRows(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


def sparse_rows(array: Array) -> SparseRows:
    """Leave out an array's zeros."""
    positions = np.flatnonzero(array != 0)
    starts = positions.searchsorted(np.arange(len(array) + 1) * math.prod(array.shape[1:]))
    return SparseRows(starts, positions, array.take(positions))


def dense(positions: Array, values: Array, shape: tuple[int, ...]) -> Array:
    """Make an array of zeros, with these values at these positions."""
    array = np.zeros(shape)
    array.put(positions, values)
    return array


class SparseTree(NamedTuple):
    """A tree in two parts: an ``outline`` whose arrays by class have no rows, and the ``figures`` that they held."""

    outline: Tree
    figures: dict[str, SparseRows]

    def expanded(self) -> Tree:
        """The whole tree."""
        arrays: dict[str, Any] = {
            name: dense(rows.positions, rows.values, (len(self.outline), *getattr(self.outline, name).shape[1:]))
            for name, rows in self.figures.items()
        }
        return replace(self.outline, **arrays) if arrays else self.outline


def sparse_tree(tree: Tree) -> SparseTree:
    """Take a tree apart. One of few classes is its own outline."""
    if tree.schema.target.n_classes <= MOST_DENSE_CLASSES:
        return SparseTree(tree, {})
    arrays = {name: array for name in BY_CLASS if (array := getattr(tree, name)) is not None}
    outline = replace(tree, **{name: array[:0].copy() for name, array in arrays.items()})
    return SparseTree(outline, {name: sparse_rows(array) for name, array in arrays.items()})


@dataclass(frozen=True, eq=False)
class SparseTrees(Sequence[Tree]):
    """A sequence of trees, each of which is expanded only while it is looked at."""

    parts: tuple[SparseTree, ...]

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: Any) -> Any:
        return SparseTrees(self.parts[index]) if isinstance(index, slice) else self.parts[index].expanded()
