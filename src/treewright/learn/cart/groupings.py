"""Putting a column's levels into two groups."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.engine import KnownValues, LevelTable, level_table, order_by_keys, random_share, tabulate
from treewright.learn.cart.criterion import CartCriterion
from treewright.model.nodes import exceeds
from treewright.runtime import Array, kernel, trailing_zeros

POWER_ITERATIONS = 20


class SplitLimits(NamedTuple):
    """What each side of a split must hold, and how splits are searched for."""

    least_cases: float
    least_weight: float
    is_random: bool
    has_one_order: bool  # For numbers or two classes, the best grouping is a cut in one order of the levels.
    most_exhaustive: int


class Groupings(NamedTuple):
    """Scratch for a search. After one that succeeds, ``is_first`` says which rows of the table form the first group."""

    table: LevelTable
    sides: Array  # The totals of each group, and two more rows for finding the principal component.
    is_first: Array


def new_groupings(most_levels: int, n_classes: int) -> Groupings:
    """Make one thread's scratch, for columns of up to so many levels."""
    return Groupings(level_table(most_levels, n_classes), np.empty((4, n_classes)), np.empty(most_levels, bool))


class GroupingSearch(NamedTuple):
    """What stays the same throughout the search on one column."""

    criterion: CartCriterion
    limits: SplitLimits
    scratch: Groupings
    known: KnownValues
    n_levels: int
    n_cases: float
    tolerance: float


@kernel
def best_grouping(
    criterion: CartCriterion,
    limits: SplitLimits,
    scratch: Groupings,
    known: KnownValues,
    ceiling: float,
    best: Any,
    column: int,
) -> tuple[int, float]:
    """The number of levels present, and the cost of their best grouping; or ``ceiling`` if none is cheaper."""
    table = scratch.table
    count, n_cases = tabulate(table, known), 0.0
    for row in range(count):
        n_cases += table.cases[row]
    search = GroupingSearch(criterion, limits, scratch, known, count, n_cases, best["tolerance"])
    if not (limits.is_random or limits.has_one_order) and count <= limits.most_exhaustive:
        return count, _try_all(search, ceiling)

    first, last, n_orders = 1, count - 1, 1
    if limits.is_random:
        first = last = 1 + int(random_share(best["seed"], 2 * column + 1) * last)
    elif not limits.has_one_order and len(known.present) > 2:
        n_orders = len(known.present) + 1
    # Means are measured in standard deviations, since keys are rounded.
    unit = math.sqrt(known.squares / known.weight) if known.squares > 0 else 1.0
    for turn in range(n_orders):
        if turn == len(known.present):
            _principal_keys(search)
        else:
            for row in range(count):
                table.keys[row] = table.totals[row, known.present[turn]] / table.weights[row] / unit
                if limits.is_random:
                    table.keys[row] = random_share(best["seed"], (column + 1 << 32) + row)
        order_by_keys(table, count)
        ceiling = _try_prefixes(search, first, last, ceiling)
    return count, ceiling


@kernel
def _start_empty(search: GroupingSearch) -> None:
    for label in search.known.present:
        search.scratch.sides[0, label] = 0.0


@kernel
def _cost_after_moving(search: GroupingSearch, row: int, sign: float, weight: float, cases: float) -> float:
    """Move a level into the first group or out of it, which leaves that group with the given weight and cases."""
    known, sides, limits = search.known, search.scratch.sides, search.limits
    for label in known.present:
        sides[0, label] += sign * search.scratch.table.totals[row, label]
        sides[1, label] = known.totals[label] - sides[0, label]
    if min(cases, search.n_cases - cases) < limits.least_cases or (
        limits.least_weight and exceeds(limits.least_weight, min(weight, known.weight - weight))
    ):
        return math.inf
    cost = search.criterion.cost_of(known, weight, sides[0])
    return cost + search.criterion.cost_of(known, known.weight - weight, sides[1])


@kernel
def _try_prefixes(search: GroupingSearch, first: int, last: int, ceiling: float) -> float:
    table, best_length = search.scratch.table, 0
    _start_empty(search)
    weight = cases = 0.0
    for length in range(1, last + 1):
        row = table.order[length - 1]
        weight += table.weights[row]
        cases += table.cases[row]
        cost = _cost_after_moving(search, row, 1.0, weight, cases)
        if cost < ceiling - search.tolerance and length >= first:
            best_length, ceiling = length, cost
    if best_length:
        for position in range(search.n_levels):
            search.scratch.is_first[table.order[position]] = position < best_length
    return ceiling


@kernel
def _try_all(search: GroupingSearch, ceiling: float) -> float:
    """Try every grouping, by a Gray code that moves one level at a time. The last level stays in the second group."""
    table, best_code = search.scratch.table, 0
    _start_empty(search)
    weight = cases = 0.0
    for step in range(1, 1 << (search.n_levels - 1)):
        row, code = trailing_zeros(step), step ^ (step >> 1)
        sign = 1.0 if code >> row & 1 else -1.0
        weight += sign * table.weights[row]
        cases += sign * table.cases[row]
        cost = _cost_after_moving(search, row, sign, weight, cases)
        if cost < ceiling - search.tolerance:
            best_code, ceiling = code, cost
    if best_code:
        for row in range(search.n_levels):
            search.scratch.is_first[row] = best_code >> row & 1
    return ceiling


@kernel
def _principal_keys(search: GroupingSearch) -> None:
    """Each level's place on the first principal component of the class shares (Coppersmith, Hong and Hosking 1999)."""
    table, known = search.scratch.table, search.known
    direction, image = search.scratch.sides[2], search.scratch.sides[3]
    for label in known.present:
        image[label] = math.sin(label + 1.0)
    for _ in range(POWER_ITERATIONS):
        largest = 1e-300
        for label in known.present:
            largest = max(largest, abs(image[label]))
        for label in known.present:
            direction[label], image[label] = image[label] / largest, 0.0
        centre = 0.0
        for label in known.present:
            centre += direction[label] * known.totals[label] / known.weight
        for row in range(search.n_levels):
            along = 0.0
            for label in known.present:
                along += direction[label] * table.totals[row, label]
            table.keys[row] = along / table.weights[row] - centre
            for label in known.present:
                image[label] += table.keys[row] * table.totals[row, label]
