"""What a row must meet to get to a node of a tree, or to fall under a rule, as data."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from treewright.model.firing import ABOVE, AMONG, APPLICABLE_AT_MOST, AT_MOST, IS_KNOWN, IS_MISSING, NOT_APPLICABLE
from treewright.model.nodes import GROUPS, NO_BRANCH, NOT_APPLICABLE_BRANCH, PRESENCE, THRESHOLD, VALUES
from treewright.model.rules import Condition, RuleSet
from treewright.model.tree import Tree


class Bound(NamedTuple):
    """An end of a range, as it is shown. A ``closed`` one is itself in the range."""

    value: float
    closed: bool


class Constraint(NamedTuple):
    """All that some conditions ask of one column.

    A known value meets it if ``known``, and if it is within the bounds and among the levels, where there are any.
    ``applicable`` is true if C5.0's N/A is ruled out among numbers, and false if nothing else will do.

    An unknown value meets it if ``missing``. In a tree, one that does not may still get to the node, by a surrogate
    or as a share.
    """

    column: int
    low: Bound | None = None
    high: Bound | None = None
    levels: tuple[int, ...] | None = None
    known: bool = True
    missing: bool = False
    applicable: bool | None = None

    def joined(self, other: Self) -> "Constraint":
        """What a value must meet to meet both."""
        lows, highs = ([end for end in ends if end] for ends in ((self.low, other.low), (self.high, other.high)))
        levels = other.levels if self.levels is None else self.levels
        if self.levels is not None and other.levels is not None:
            levels = tuple(sorted(set(self.levels).intersection(other.levels)))
        return Constraint(
            self.column,
            max(lows, key=lambda end: (end.value, not end.closed), default=None),
            min(highs, default=None),
            levels,
            self.known and other.known and levels != () and {self.applicable, other.applicable} != {True, False},
            self.missing and other.missing,
            other.applicable if self.applicable is None else self.applicable,
        )


def constraint_of(condition: Condition) -> Constraint:
    """Turn one condition into a constraint, with its threshold as it is shown."""
    column, kind, threshold, levels, missing, strict = condition
    shown = math.nextafter(threshold, math.inf) if strict else threshold
    return Constraint(
        column,
        Bound(shown, strict) if kind == ABOVE else None,
        Bound(shown, not strict) if kind in (AT_MOST, APPLICABLE_AT_MOST) else None,
        levels if kind == AMONG else None,
        kind != IS_MISSING,
        kind == IS_MISSING or (missing and kind != IS_KNOWN),
        kind == APPLICABLE_AT_MOST if kind in (APPLICABLE_AT_MOST, NOT_APPLICABLE) else None,
    )


def merged(conditions: Iterable[Condition]) -> list[Constraint]:
    """One constraint for each column, in the order in which the columns first appear."""
    by_column: dict[int, list[Constraint]] = {}
    for condition in conditions:
        by_column.setdefault(condition.column, []).append(constraint_of(condition))
    return [reduce(Constraint.joined, own) for own in by_column.values()]


def condition_of_branch(tree: Tree, test: Any, branch: int) -> Condition:
    """The condition of one branch of a test, which is one of the tree's nodes or surrogates."""
    column, kind, side = int(test["column"]), int(test["kind"]), branch ^ int(test["mirrored"])
    missing = bool(test["names_unknown"]) and int(test["unknown"]) == branch
    if kind == THRESHOLD and side <= 1:
        low = APPLICABLE_AT_MOST if test["has_not_applicable"] else AT_MOST
        return Condition(column, ABOVE if side else low, float(test["threshold"]), (), missing, bool(test["strict"]))
    if test["has_not_applicable"] and side == NOT_APPLICABLE_BRANCH:
        return Condition(column, NOT_APPLICABLE, or_missing=missing)
    if kind == PRESENCE and not side:
        return Condition(column, IS_KNOWN)
    if kind == VALUES and branch < len(tree.schema.columns[column].levels):
        return Condition(column, AMONG, levels=(branch,), or_missing=missing)
    if kind == GROUPS and ((levels := np.flatnonzero(tree.table_of(test) == branch).tolist()) or not missing):
        return Condition(column, AMONG, levels=tuple(levels), or_missing=missing)
    return Condition(column, IS_MISSING)


def branch_conditions(tree: Tree, index: int) -> list[Condition]:
    """The condition of each branch of a node."""
    test = tree.nodes[index]
    return [condition_of_branch(tree, test, branch) for branch in range(test["n_branches"])]


def rule_constraints(rule_set: RuleSet, index: int) -> list[Constraint]:
    """The merged conditions of one rule."""
    return merged(rule_set.rule(index).conditions)


class Paths:
    """The conditions that are printed for the nodes of a tree. No path is walked twice.

    They say all that the tests say outright. Where one branch takes whatever its test cannot place, its condition
    includes those levels, and unknowns too if the training rows had any. ``model/coverage.py`` counts rows likewise.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._by_column: dict[int, dict[int, Constraint]] = {0: {}}

    def to_node(self, index: int) -> list[Constraint]:
        """The merged conditions on the way from the root to a node."""
        return list(self._merged(index).values())

    def of_branch(self, index: int) -> Constraint:
        """The condition that leads to a node from its parent, without what the tests above have ruled out."""
        return self.narrowed(self._own(index), int(self.tree.parents[index]))

    def narrowed(self, constraint: Constraint, index: int) -> Constraint:
        """A constraint without the levels, or the unknowns, that the path to a node has ruled out."""
        if constraint.levels is None and not (constraint.missing and constraint.known):
            return constraint
        if (above := self._merged(index).get(constraint.column)) is None:
            return constraint
        both = above.joined(constraint)
        return constraint._replace(levels=both.levels, known=both.known, missing=both.missing)

    def _own(self, index: int) -> Constraint:
        tree, parent = self.tree, int(self.tree.parents[index])
        test, branch = tree.nodes[parent], index - tree.children(parent).start
        own = constraint_of(condition_of_branch(tree, test, branch))
        if test["unknown"] != branch or test["n_surrogates"] or test["kind"] == PRESENCE:
            return own
        own = own._replace(missing=own.missing or tree.had_unknowns(own.column))
        if test["kind"] != GROUPS:
            return own
        table = tree.table_of(test)
        levels = tuple(np.flatnonzero((table == branch) | (table == NO_BRANCH)).tolist())
        return own._replace(levels=levels, known=bool(levels))

    def _merged(self, index: int) -> dict[int, Constraint]:
        path = []
        while index not in self._by_column:
            path.append(index)
            index = int(self.tree.parents[index])
        by_column = self._by_column[index]
        for step in reversed(path):
            new = self._own(step)
            old = by_column.get(new.column)
            self._by_column[step] = by_column = by_column | {new.column: old.joined(new) if old else new}
        return by_column
