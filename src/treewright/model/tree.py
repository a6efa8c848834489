"""A tree as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from treewright.data.schema import Schema
from treewright.kernels import Array, Runner
from treewright.model.nodes import GROUPS, LEAF, TOLERANCE, copy_reachable


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are stored breadth first, from the root at index 0. Users see ``numbers`` instead.

    ``class_weights`` is nodes by classes. ``unweighted`` is the same without row and class weights, or ``None``
    if there were none. Both hold fractions where rows with unknown values were shared out.
    """

    schema: Schema
    nodes: Array
    class_weights: Array
    groups: Array
    unweighted: Array | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def class_counts(self) -> Array:
        return self.class_weights if self.unweighted is None else self.unweighted

    @property
    def is_leaf(self) -> Array:
        return self.nodes["kind"] == LEAF

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.is_leaf))

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    @cached_property
    def tested_columns(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.nodes["column"][~self.is_leaf])).tolist()

    @cached_property
    def parents(self) -> Array:
        """Each node's parent; the root is its own."""
        return np.append(0, np.repeat(np.arange(len(self)), self.nodes["n_branches"]))

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        first_child = np.append(self.nodes["first_child"], len(self))
        levels = [slice(0, 1)]
        while levels[-1].stop < len(self):
            levels.append(slice(levels[-1].stop, int(first_child[levels[-1].stop])))
        return levels

    @cached_property
    def numbers(self) -> Array:
        """Each node's number as users see it: from 1, in preorder."""
        sizes = self.summed_over_subtrees(np.ones(len(self), np.int64))
        before = np.cumsum(sizes) - sizes
        eldest = self.nodes["first_child"][self.parents[1:]]
        numbers = np.append(1, 1 + before[1:] - before[eldest])
        for level in self.levels[1:]:
            numbers[level] += numbers[self.parents[level]]
        return numbers

    @cached_property
    def probabilities(self) -> Array:
        """Each node's class shares. One that no training row reached is sure of its label."""
        totals = self.class_weights.sum(axis=1, keepdims=True)
        shares = self.class_weights / np.where(totals > 0, totals, 1.0)
        empty = np.flatnonzero(totals == 0)
        shares[empty, self.nodes["label"][empty]] = 1.0
        return shares

    @cached_property
    def answers(self) -> Array:
        """The class predicted for a row that ends at each node."""
        return first_best(self.probabilities)

    def bits_saved(self) -> Array:
        """At each test, the fall in entropy times weight from the node to its children."""
        logs = np.log2(self.probabilities, out=np.zeros_like(self.probabilities), where=self.probabilities > 0)
        bits = -(self.class_weights * logs).sum(axis=1)
        return np.where(self.is_leaf, 0.0, bits - np.bincount(self.parents[1:], bits[1:], len(self))).clip(min=0)

    def children(self, index: int) -> range:
        first = int(self.nodes["first_child"][index])
        return range(first, first + int(self.nodes["n_branches"][index]))

    def branch_of_level(self, index: int) -> Array:
        """The table of a test on groups, as a view."""
        node = self.nodes[index]
        return self.groups[node["groups"] : node["groups"] + len(self.schema.columns[node["column"]].levels)]

    def preorder(self) -> Iterator[int]:
        return iter(np.argsort(self.numbers).tolist())

    def summed_over_subtrees(self, figures: Array) -> Array:
        sums = figures.copy()
        for level in reversed(self.levels[1:]):
            np.add.at(sums, self.parents[level], sums[level].copy())
        return sums

    def copy(self) -> Self:
        """A tree whose arrays may be changed. Once nodes have been cut off or moved, it must be ``compacted``."""
        return replace(
            self, nodes=copied(self.nodes), class_weights=self.class_weights.copy(), groups=self.groups.copy()
        )

    def compacted(self, runner: Runner) -> Self:
        """Only what the root can reach, in the standard order."""
        nodes, origins = np.empty(len(self), self.nodes.dtype), np.empty(len(self), np.int32)
        count = runner.call(copy_reachable, self.nodes, nodes, origins)
        nodes, origins = nodes[:count] if count > len(self) // 2 else copied(nodes[:count]), origins[:count]
        grouped = np.flatnonzero(nodes["kind"] == GROUPS if len(self.groups) else [])
        tables = [self.branch_of_level(origins[index]) for index in grouped]
        nodes["groups"][grouped] = np.cumsum([0, *map(len, tables)])[:-1]
        return replace(
            self,
            nodes=nodes,
            class_weights=self.class_weights.take(origins, axis=0),
            groups=np.concatenate([self.groups[:0], *tables]),
            unweighted=None if self.unweighted is None else self.unweighted.take(origins, axis=0),
        )


def copied(records: Array) -> Array:
    """``records.copy()``, which goes field by field, is several times slower than a copy of the bytes."""
    return records.view(np.uint8).copy().view(records.dtype)


def first_best(scores: Array) -> Array:
    """In each row, the position of the first score that ties with the highest."""
    return (scores >= scores.max(axis=1, keepdims=True) * (1 - TOLERANCE)).argmax(axis=1)
