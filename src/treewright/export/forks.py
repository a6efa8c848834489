"""Tests and rules as plain conditions on 64-bit values, for formats that know nothing of N/A or of 32 bits."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from treewright.data.schema import Schema
from treewright.errors import TreewrightError
from treewright.model.nodes import NO_BRANCH, PRESENCE, STAYS, THRESHOLD, VALUES
from treewright.model.paths import Bound, Constraint, condition_of_branch, constraint_of, rule_constraints
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree

# What a value must meet for each route. The routes exclude one another, and NO_BRANCH has what the test cannot place.
Places = dict[int, Constraint]
# The numbers above the first, if there is one, and up to the second.
Span = tuple[float | None, float]


class Fork(NamedTuple):
    """A row takes its route from the first test that places it, or else the ``fallback``.

    A test without surrogates has the fallback folded in, so there NO_BRANCH means that the row is shared out.
    """

    tests: list[Places]
    fallback: int

    @property
    def routes(self) -> list[int]:
        """The branches in order, and then the stand-ins."""
        routes = {route for places in self.tests for route in places}
        return sorted(routes if len(self.tests) == 1 else routes - {NO_BRANCH} | {self.fallback}, key=_branches_first)


class Entry(NamedTuple):
    """A line of an outline, in which a row takes the first entry that it meets and goes on among those under it.

    Without a ``fork``, every row meets it. ``is_end`` says that the row gets the answer of the ``node``.
    """

    depth: int
    fork: Fork | None
    route: int
    node: int
    is_end: bool


def shares_rows(tree: Tree) -> bool:
    """Whether some row could go down several branches."""
    tests = tree.nodes[~tree.is_leaf]
    is_sharing = tree.is_soft or bool(((tests["unknown"] == NO_BRANCH) & (tests["kind"] != PRESENCE)).any())
    if is_sharing and len(tree.surrogates):
        raise TreewrightError("This tree both follows surrogates and shares rows out. Only Python can hold that.")
    return is_sharing


def fork_at(tree: Tree, index: int) -> Fork:
    node, surrogates = tree.nodes[index], tree.surrogates_of(index)
    fallback = int(node["unknown"])
    if not len(surrogates):
        return Fork([_places(tree, node, fallback)], fallback)
    return Fork([_places(tree, test, NO_BRANCH) for test in (node, *surrogates)], fallback)


def routes_of_levels(tree: Tree, test: Any) -> list[int]:
    n_levels = len(tree.schema.columns[test["column"]].levels)
    if test["kind"] == PRESENCE:
        return [int(test["mirrored"])] * n_levels
    return list(range(n_levels)) if test["kind"] == VALUES else tree.table_of(test).tolist()


def _places(tree: Tree, test: Any, fallback: int) -> Places:
    column, kind = int(test["column"]), test["kind"]
    unknown = Constraint(column, known=False, missing=True)
    if kind == PRESENCE:
        return {int(test["mirrored"]): Constraint(column), 1 ^ int(test["mirrored"]): unknown}
    if kind == THRESHOLD:
        sides = (condition_of_branch(tree, test, branch) for branch in range(2 + int(test["has_not_applicable"])))
        places = dict(enumerate(plain(constraint_of(side)._replace(missing=False), tree.schema) for side in sides))
    else:
        by_route = _levels_by_route(tree, test, fallback)
        places = {route: Constraint(column, levels=tuple(levels)) for route, levels in by_route.items()}
    return places | {fallback: places.get(fallback, unknown)._replace(missing=True)}


def _levels_by_route(tree: Tree, test: Any, fallback: int) -> dict[int, list[int]]:
    """The routes are in the order of their first levels."""
    if test["kind"] == VALUES:
        return {level: [level] for level in routes_of_levels(tree, test)}
    routes = np.where((table := tree.table_of(test)) == NO_BRANCH, fallback, table)
    return {route: np.flatnonzero(routes == route).tolist() for route in dict.fromkeys(routes.tolist())}


def plain_constraints(rule_set: RuleSet, index: int) -> list[Constraint]:
    return [plain(constraint, rule_set.schema) for constraint in rule_constraints(rule_set, index)]


def plain(constraint: Constraint, schema: Schema) -> Constraint:
    """The same constraint, in bounds alone, and for values that have not been rounded."""
    constraint = with_na_as_bound(constraint)
    if schema.precision == "double" or schema.columns[constraint.column].kind != "number":
        return constraint
    above, up_to = span_of(constraint)
    return constraint._replace(
        low=None if above is None else Bound(_last_to_round_to(above), False),
        high=constraint.high and Bound(_last_to_round_to(up_to), True),
    )


def lowest_number(schema: Schema) -> float:
    """A value that is not above this is minus infinity to the model."""
    return _last_to_round_to(-math.inf) if schema.precision == "single" else -math.inf


def with_na_as_bound(constraint: Constraint) -> Constraint:
    if constraint.applicable is False:
        return constraint._replace(high=Bound(-math.inf, True))
    return constraint._replace(low=constraint.low or Bound(-math.inf, False)) if constraint.applicable else constraint


def span_of(constraint: Constraint) -> Span:
    low, high = constraint.low, constraint.high or Bound(math.inf, True)
    up_to = high.value if high.closed else math.nextafter(high.value, -math.inf)
    return low and (math.nextafter(low.value, -math.inf) if low.closed else low.value), up_to


def _last_to_round_to(limit: float) -> float:
    """The largest number that is at most ``limit`` once it is rounded to 32 bits."""
    if limit == math.inf:
        return limit
    with np.errstate(over="ignore"):
        below = np.float32(limit)
        if float(below) > limit:
            below = np.nextafter(below, np.float32(-math.inf))
        above = np.nextafter(below, np.float32(math.inf))
        middle = (max(float(below), -(2.0**128)) + min(float(above), 2.0**128)) / 2
        return middle if np.float32(middle) == below else math.nextafter(middle, -math.inf)


def outline(tree: Tree, *, flat: bool) -> Iterator[Entry]:
    """The entries under the root of a tree that shares no row out.

    In a ``flat`` outline, the branch that nests most comes last, and its entries carry on the list of its siblings.
    The depth is then at most the binary logarithm of the number of leaves, however deep the tree.
    """
    nesting, is_leaf = _nesting(tree) if flat else None, tree.is_leaf
    waiting: list[Entry] = []

    def open_up(index: int, depth: int) -> None:
        fork, first = fork_at(tree, index), tree.children(index).start
        ends = {route: index if route == STAYS else first + route for route in fork.routes}
        entries = [Entry(depth, fork, route, end, end == index or bool(is_leaf[end])) for route, end in ends.items()]
        if nesting is not None:
            last = max(reversed(entries), key=lambda entry: 0 if entry.is_end else nesting[entry.node])
            entries = [*(entry for entry in entries if entry is not last), last._replace(fork=None)]
        waiting.extend(reversed(entries))

    if not is_leaf[0]:
        open_up(0, 0)
    while waiting:
        entry = waiting.pop()
        carries_on = entry.fork is None and not entry.is_end
        if not carries_on:
            yield entry
        if not entry.is_end:
            open_up(entry.node, entry.depth + (not carries_on))


def _nesting(tree: Tree) -> list[int]:
    """How deep each subtree's flat outline is: its Strahler number."""
    nesting = [0] * len(tree)
    for index in reversed(np.flatnonzero(~tree.is_leaf).tolist()):
        *others, most = sorted(nesting[child] for child in tree.children(index))
        nesting[index] = max(most, max(others, default=0) + 1)
    return nesting


def _branches_first(route: int) -> tuple[bool, int]:
    return route < 0, route
