"""What a row must meet to get to a node of a tree, or to fall under a rule, as data."""

import math
from collections.abc import Iterable
from functools import cache, reduce
from typing import NamedTuple, Self

from treewright.data.schema import Schema
from treewright.model.firing import ABOVE, AMONG, APPLICABLE_AT_MOST, AT_MOST, IS_KNOWN, IS_MISSING, NOT_APPLICABLE
from treewright.model.nodes import NO_BRANCH, NOT_APPLICABLE_BRANCH
from treewright.model.rules import Condition, RuleSet
from treewright.model.splits import Split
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

    Levels that ``are_chosen`` were grouped by the user.
    """

    column: int
    low: Bound | None = None
    high: Bound | None = None
    levels: tuple[int, ...] | None = None
    known: bool = True
    missing: bool = False
    applicable: bool | None = None
    are_chosen: bool = False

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
            self.are_chosen or other.are_chosen,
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


def condition_of_branch(schema: Schema, split: Split, branch: int) -> Condition:
    """The condition of one branch of a split, which may be a surrogate."""
    column, side = split.column, branch ^ split.mirrored
    missing = split.names_unknown and split.unknown == branch
    if split.kind == "threshold" and side <= 1:
        low = APPLICABLE_AT_MOST if split.has_not_applicable else AT_MOST
        return Condition(column, ABOVE if side else low, split.highest_low_value, (), missing, split.strict)
    if split.has_not_applicable and side == NOT_APPLICABLE_BRANCH:
        return Condition(column, NOT_APPLICABLE, or_missing=missing)
    if split.kind == "presence" and not side:
        return Condition(column, IS_KNOWN)
    if split.kind == "values" and branch < len(schema.columns[column].levels):
        return Condition(column, AMONG, levels=(branch,), or_missing=missing)
    if split.kind == "groups" and ((levels := split.levels_taking(branch)) or not missing):
        return Condition(column, AMONG, levels=levels, or_missing=missing)
    return Condition(column, IS_MISSING)


def branch_conditions(tree: Tree, index: int) -> list[Condition]:
    """The condition of each branch of a node. A leaf has none."""
    if not tree.children(index):
        return []
    split = tree.split(index)
    return [condition_of_branch(tree.schema, split, branch) for branch in range(split.n_branches)]


def rule_constraints(rule_set: RuleSet, index: int) -> list[Constraint]:
    """The merged conditions of one rule."""
    return merged(rule_set.rule(index).conditions)


class Paths:
    """The conditions that are printed for the nodes of a tree. No path is walked twice.

    They say all that the tests say outright. Where one branch takes whatever its test cannot place, its condition
    includes those levels, and unknowns too if the training rows had any. ``model/coverage.py`` counts rows likewise.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree, self.split = tree, cache(tree.split)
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

    def step_to(self, index: int) -> tuple[Split, int]:
        """The split of a node's parent, and the branch of it that leads to the node."""
        parent = int(self.tree.parents[index])
        return self.split(parent), index - self.tree.children(parent).start

    def _own(self, index: int) -> Constraint:
        split, branch = self.step_to(index)
        own = constraint_of(condition_of_branch(self.tree.schema, split, branch))
        if split.kind == "groups" and split.is_forced and branch < max(split.groups):
            # The last group takes the levels that the user left out.
            own = own._replace(are_chosen=True)
        if split.unknown != branch or split.surrogates or split.kind == "presence":
            return own
        own = own._replace(missing=own.missing or self.tree.had_unknowns(own.column))
        if split.kind != "groups":
            return own
        levels = split.levels_taking(branch, NO_BRANCH)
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
