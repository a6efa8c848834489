"""How CART finds the test of most improvement at a node."""

from typing import Any, NamedTuple

import numpy as np

from treewright.engine.chance import uniform
from treewright.engine.scan import Known, ScanRoom, cut_range
from treewright.engine.site import Site
from treewright.learn.cart.groupings import Groupings, Limits, best_grouping
from treewright.learn.cart.objectives import Objective
from treewright.learn.cart.surrogates import Surrogates, add_surrogates
from treewright.model.nodes import NO_BRANCH, STAYS, TOLERANCE, exceeds
from treewright.runtime import Array, kernel

# Improvements tie within this share of the node's whole impurity, which is about a billionth of a good one.
TIE = 1e-11

BEST = np.dtype(
    [
        ("improvement", "f8"),
        ("tolerance", "f8"),
        ("seed", "u8"),
        ("column", "i8"),
        ("below", "i8"),
        ("above", "i8"),
    ],
    align=True,
)


class Stopping(NamedTuple):
    least_cases: int
    least_improvement: float
    price: float  # A node that loses no more than this cannot pay for a test.


class Unknowns(NamedTuple):
    """A case's weight is its row's times the divisor of its class, which stands for priors and costs."""

    divisors: Array
    are_scaled: bool
    follow_majority: bool
    on_tie: int


class Columns(NamedTuple):
    order: Array
    n_drawn: int
    is_grouped: Array
    n_levels: Array
    values: Array
    value_starts: Array


class CartRule(NamedTuple):
    objective: Objective
    stopping: Stopping
    limits: Limits
    unknowns: Unknowns
    columns: Columns
    groupings: Groupings
    surrogates: Surrogates
    best: Array
    branch_of_level: Array  # Of the best test so far, if it is on groups.

    @kernel
    def stops(self, node: Any, class_weights: Array) -> bool:
        if node["n_cases"] < self.stopping.least_cases or self.objective.is_pure(node):
            return True
        return self.stopping.price >= 0 and self.objective.risk_of(node, class_weights) <= self.stopping.price

    @kernel
    def find_test(self, site: Site) -> bool:
        """If the columns drawn offer no test, more are drawn."""
        node, best, order, n_drawn = (
            site.growth.nodes[site.node],
            self.best[0],
            self.columns.order,
            self.columns.n_drawn,
        )
        best["improvement"], best["column"], best["seed"] = 0.0, -1, site.seed
        best["tolerance"] = TIE * self.objective.scale_of(node)
        for column in range(len(order)):
            order[column] = column
        start = 0
        while best["column"] < 0 and start < len(order):
            stop = min(start + n_drawn, len(order))
            for turn in range(start, stop if n_drawn < len(order) else 0):
                other = turn + int(uniform(site.seed, 2 * turn) * (len(order) - turn))
                order[turn], order[other] = order[other], order[turn]
            site.score_columns(self, order[start:stop])
            start = stop
        if best["column"] < 0 or exceeds(self.stopping.least_improvement, best["improvement"]):
            return False
        node["column"], node["n_branches"], node["score"] = best["column"], 2, best["improvement"]
        if self.columns.is_grouped[best["column"]]:
            site.set_groups(node, self.branch_of_level)
        else:
            site.set_cut(node, best["below"], best["above"], (best["below"] + best["above"]) // 2)
        return True

    @kernel
    def score(self, column: int, known: Known, room: ScanRoom) -> None:
        """Only a test that beats the best so far is of interest, which lets the scan skip most cuts."""
        if known.is_constant():
            return
        best, limits, runs = self.best[0], self.limits, known.runs
        unsplit = self.objective.cost_of(known.weight, known.totals, known.present)
        ceiling = unsplit - best["improvement"]
        if self.columns.is_grouped[column]:
            count, cost = best_grouping(self.objective, limits, self.groupings, known, ceiling, best, column)
            if cost < ceiling:
                best["improvement"], best["column"] = unsplit - cost, column
                for level in range(self.columns.n_levels[column]):
                    self.branch_of_level[level] = NO_BRANCH
                for row in range(count):
                    self.branch_of_level[self.groupings.table.levels[row]] = not self.groupings.is_first[row]
            return
        first, last = cut_range(runs, limits.least_weight, limits.least_cases)
        if limits.is_random:
            position = _random_cut(self.columns, column, known, best["seed"])
            first, last = max(first, position), min(last, position)
        if first <= last:
            position, cost = self.objective.cheapest_cut(known, first, last, ceiling, best["tolerance"], room)
            if position:
                best["improvement"], best["column"] = unsplit - cost, column
                best["below"], best["above"] = runs.rank_at(position - 1), runs.rank_at(position)

    def findings(self, column: int) -> list[Array]:
        return [self.best, self.branch_of_level[: self.columns.n_levels[column]]]

    def prefers(self, found: list[Array]) -> bool:
        return bool(found[0]["improvement"][0] > self.best["improvement"][0] + self.best["tolerance"][0])

    @kernel
    def route_unknowns(self, site: Site) -> None:
        """The side of lower mean comes first, as in rpart, whose ties and pruning depend on that."""
        node, branches, unknowns = site.growth.nodes[site.node], site.room.branches, self.unknowns
        if min(branches.weights[0], branches.weights[1]) > 0:
            first, second = self.objective.mean_of(branches, 0), self.objective.mean_of(branches, 1)
            if first >= second - (0.0 if len(site.ranks.targets) else TOLERANCE):
                site.exchange_branches()
            if self.surrogates.most:
                add_surrogates(self.surrogates, site, unknowns.divisors)
        left, right = branches.weights[0], branches.weights[1]
        if unknowns.are_scaled:
            left = right = 0.0
            for label in range(len(unknowns.divisors)):
                left += branches.class_weights[0, label] / unknowns.divisors[label]
                right += branches.class_weights[1, label] / unknowns.divisors[label]
        majority = 0 if exceeds(left, right) else 1 if exceeds(right, left) else unknowns.on_tie
        node["unknown"] = majority if unknowns.follow_majority else STAYS


@kernel
def _random_cut(columns: Columns, column: int, known: Known, seed: Any) -> int:
    """The cut at a value drawn evenly from between the least and the greatest."""
    runs, values = known.runs, columns.values[columns.value_starts[column] :]
    low, high, along = 0, len(runs.entries) - 1, uniform(seed, 2 * column + 1)
    greatest = values[runs.rank_at(high)]
    drawn = values[runs.rank_at(low)] * (1 - along) + greatest * along
    while high - low > 1:
        middle = (low + high) // 2
        value = values[runs.rank_at(middle)]
        is_low = value < greatest and (value <= drawn or runs.rank_at(middle) == runs.rank_at(0))
        low, high = (middle, high) if is_low else (low, middle)
    return high
