"""The distinct conditions in some trees, and the paths that are made of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treewright.model.firing import IS_MISSING
from treewright.model.nodes import GROUPS, THRESHOLD, TOLERANCE
from treewright.model.paths import branch_conditions
from treewright.model.rules import Condition, Rule
from treewright.model.tree import Tree
from treewright.runtime import Array

# The forms of a condition, in the order in which a rule lists them.
ONE_VALUE, CUT, SUBSET = 0, 1, 2
ENTRY = np.dtype([("threshold", "f8"), ("column", "i4"), ("form", "i4")], align=True)


class Draft(NamedTuple):
    """A rule whose conditions are positions in the catalog."""

    number: int
    conditions: tuple[int, ...]
    label: int
    error: float


class LeafPaths(NamedTuple):
    """The paths to a tree's leaves.

    Leaf i has the conditions ``slots[starts[i] : starts[i + 1]]``, from the root down.
    """

    slots: Array
    starts: Array
    labels: Array


class Catalog:
    """The distinct conditions of some trees, each with a position.

    ``origins`` has a tree and a node to which each condition leads. ``paths`` has an item for each tree.
    """

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._positions: dict[tuple[Condition, int], int] = {}
        self.origins: list[tuple[Tree, int]] = []
        self.paths = [_paths(tree, self._entered(tree)) for tree in trees]
        self.conditions = [condition for condition, _ in self._positions]
        self.entries = np.array([(c.threshold, c.column, form) for c, form in self._positions], ENTRY)

    def spelt_out(self, rule: Draft) -> Rule:
        """Turn a draft into a rule of the model."""
        return Rule(tuple(self.conditions[position] for position in rule.conditions), rule.label, 1 - rule.error)

    def _entered(self, tree: Tree) -> Array:
        """The position of the condition that leads to each node that is heavy enough to give a rule."""
        positions, is_heavy = [-1], _is_heavy(tree).tolist()
        tests = np.flatnonzero(~tree.is_leaf)
        for test, kind in zip(tests.tolist(), tree.nodes["kind"][tests].tolist(), strict=True):
            form = CUT if kind == THRESHOLD else SUBSET if kind == GROUPS else ONE_VALUE
            for condition in branch_conditions(tree, test):
                key, child = (condition, ONE_VALUE if condition.kind == IS_MISSING else form), len(positions)
                if is_heavy[child] and key not in self._positions:
                    self._positions[key] = len(self.origins)
                    self.origins.append((tree, child))
                positions.append(self._positions.get(key, -1))
        return np.array(positions, np.int32)


def _is_heavy(tree: Tree) -> Array:
    """Whether each node is, or leads to, a leaf of at least one case."""
    return tree.summed_over_subtrees((tree.is_leaf & (tree.nodes["weight"] >= 1 - TOLERANCE)).astype(np.int32)) > 0


def _paths(tree: Tree, positions: Array) -> LeafPaths:
    leaves = np.flatnonzero(tree.is_leaf & (positions >= 0) & (tree.nodes["weight"] >= 1 - TOLERANCE))
    leaves = leaves[np.argsort(tree.numbers[leaves])]
    starts = np.append(0, np.cumsum(tree.depths[leaves]))
    slots = np.empty(starts[-1], np.int32)
    nodes, places = leaves, starts[1:] - 1
    while len(nodes):
        slots[places] = positions[nodes]
        goes_on = tree.parents[nodes] > 0
        nodes, places = tree.parents[nodes[goes_on]], places[goes_on] - 1
    return LeafPaths(slots, starts, tree.nodes["label"][leaves])
