"""What a row must meet to get to a node of a tree, or to fall under a rule, as data."""

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from treewright.model.firing import ABOVE, AMONG, APPLICABLE_AT_MOST, AT_MOST, IS_KNOWN, IS_MISSING, NOT_APPLICABLE
from treewright.model.nodes import GROUPS, NOT_APPLICABLE_BRANCH, PRESENCE, THRESHOLD, VALUES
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

    An unknown value meets it if ``missing``. In a tree, one that does not may still get to the node, since a test that
    does not name unknowns shares them out or routes them.
    """

    column: int
    low: Bound | None = None
    high: Bound | None = None
    levels: tuple[int, ...] | None = None
    known: bool = True
    missing: bool = False
    applicable: bool | None = None

    def joined(self, other: Self) -> "Constraint":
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
    """``test`` is one of the tree's nodes or surrogates."""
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


def node_constraints(tree: Tree, index: int) -> list[Constraint]:
    """The merged conditions on the path to one node."""
    path = []
    while index:
        parent = int(tree.parents[index])
        path.append(condition_of_branch(tree, tree.nodes[parent], index - tree.children(parent).start))
        index = parent
    return merged(reversed(path))


def rule_constraints(rule_set: RuleSet, index: int) -> list[Constraint]:
    return merged(rule_set.rule(index).conditions)


def leaf_constraints(tree: Tree) -> Iterable[tuple[int, list[Constraint]]]:
    """Each leaf's index and ``node_constraints``, in preorder, without walking any path twice."""
    waiting: list[tuple[int, dict[int, Constraint]]] = [(0, {})]
    while waiting:
        index, by_column = waiting.pop()
        children = tree.children(index)
        if not children:
            yield index, list(by_column.values())
            continue
        for child, condition in zip(reversed(children), reversed(branch_conditions(tree, index)), strict=True):
            new, old = constraint_of(condition), by_column.get(condition.column)
            waiting.append((child, by_column | {new.column: old.joined(new) if old else new}))
