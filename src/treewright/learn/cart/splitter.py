"""How CART finds the test of most improvement at a node."""

from typing import Any, NamedTuple

import numpy as np

from treewright.engine import KnownValues, NodeContext, ScanScratch, cut_range, random_share
from treewright.learn.cart.criterion import CartCriterion
from treewright.learn.cart.groupings import Groupings, SplitLimits, best_grouping
from treewright.learn.cart.surrogates import SurrogateSearch, add_surrogates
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
    """What keeps a node a leaf."""

    least_cases: int
    least_improvement: float
    alpha: float  # A node that loses no more than this cannot pay for a test.


class UnknownRouting(NamedTuple):
    """Where the cases go that no surrogate can place.

    A case's weight is its row's times the divisor of its class, which stands for priors and costs.
    """

    divisors: Array
    are_scaled: bool
    follow_majority: bool
    on_tie: int


class ColumnDraw(NamedTuple):
    """The columns, and how many of them to draw at each node. ``order`` is scratch for the draw."""

    order: Array
    n_drawn: int
    is_grouped: Array
    n_levels: Array
    values: Array
    value_starts: Array


class CartSplitter(NamedTuple):
    """Finds the two-way split of most improvement, and its surrogates."""

    criterion: CartCriterion
    stopping: Stopping
    limits: SplitLimits
    unknowns: UnknownRouting
    columns: ColumnDraw
    groupings: Groupings
    surrogates: SurrogateSearch
    best: Array
    branch_of_level: Array  # Of the best test so far, if it is on groups.

    @kernel
    def stops(self, node: Any, class_weights: Array) -> bool:
        """Whether a node is pure, has too few cases, or loses too little to pay for a split."""
        is_pure = node["estimate"] <= 1e-12 * node["weight"] and node["squares"] <= 0.0
        if is_pure or node["n_cases"] < self.stopping.least_cases:
            return True
        return self.stopping.alpha >= 0 and self.criterion.risk_of(node, class_weights) <= self.stopping.alpha

    @kernel
    def find_split(self, context: NodeContext) -> bool:
        """Give the node the best split on the columns drawn, drawing more if they offer none."""
        node, best = context.tree.nodes[context.node], self.best[0]
        order, n_drawn = self.columns.order, self.columns.n_drawn
        best["improvement"], best["column"], best["seed"] = 0.0, -1, context.seed
        best["tolerance"] = TIE * self.criterion.scale_of(node)
        for column in range(len(order)):
            order[column] = column
        start = 0
        while best["column"] < 0 and start < len(order):
            stop = min(start + n_drawn, len(order))
            for turn in range(start, stop if n_drawn < len(order) else 0):
                other = turn + int(random_share(context.seed, 2 * turn) * (len(order) - turn))
                order[turn], order[other] = order[other], order[turn]
            context.score_columns(self, order[start:stop])
            start = stop
        if best["column"] < 0 or exceeds(self.stopping.least_improvement, best["improvement"]):
            return False
        node["column"], node["n_branches"], node["score"] = best["column"], 2, best["improvement"]
        if self.columns.is_grouped[best["column"]]:
            context.set_groups(node, self.branch_of_level)
        else:
            context.set_cut(node, best["below"], best["above"], (best["below"] + best["above"]) // 2)
        return True

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Keep a column's best split if it beats the best so far, which lets the scan skip most cuts."""
        if known.is_constant():
            return
        best, limits, sorted_column = self.best[0], self.limits, known.sorted_column
        unsplit = self.criterion.cost_of(known, known.weight, known.totals)
        ceiling = unsplit - best["improvement"]
        if self.columns.is_grouped[column]:
            count, cost = best_grouping(self.criterion, limits, self.groupings, known, ceiling, best, column)
            if cost < ceiling:
                best["improvement"], best["column"] = unsplit - cost, column
                for level in range(self.columns.n_levels[column]):
                    self.branch_of_level[level] = NO_BRANCH
                for row in range(count):
                    self.branch_of_level[self.groupings.table.levels[row]] = not self.groupings.is_first[row]
            return
        first, last = cut_range(sorted_column, limits.least_weight, limits.least_cases)
        if limits.is_random:
            position = _random_cut(self.columns, column, known, best["seed"])
            first, last = max(first, position), min(last, position)
        if first <= last:
            position, cost = self.criterion.cheapest_cut(known, first, last, ceiling, best["tolerance"], scratch)
            if position:
                best["improvement"], best["column"] = unsplit - cost, column
                best["below"], best["above"] = sorted_column.ranks_beside(position)

    def findings(self, column: int) -> list[Array]:
        """The best split so far, and its table of levels."""
        return [self.best, self.branch_of_level[: self.columns.n_levels[column]]]

    def prefers(self, found: list[Array]) -> bool:
        """Whether another task's findings beat the best so far."""
        return bool(found[0]["improvement"][0] > self.best["improvement"][0] + self.best["tolerance"][0])

    @kernel
    def route_unknowns(self, context: NodeContext) -> None:
        """Find the surrogates and the majority's side.

        The side of lower mean is put first, as in rpart, whose ties and pruning depend on that.
        """
        node, branches, unknowns = context.tree.nodes[context.node], context.scratch.branches, self.unknowns
        if min(branches.weights[0], branches.weights[1]) > 0:
            first, second = _mean_of(context, 0), _mean_of(context, 1)
            if first >= second - (0.0 if len(context.ranks.targets) else TOLERANCE):
                context.exchange_branches()
            if self.surrogates.most:
                add_surrogates(self.surrogates, context, unknowns.divisors)
        left, right = branches.weights[0], branches.weights[1]
        if unknowns.are_scaled:
            left = right = 0.0
            for label in range(len(unknowns.divisors)):
                left += branches.class_weights[0, label] / unknowns.divisors[label]
                right += branches.class_weights[1, label] / unknowns.divisors[label]
        majority = 0 if exceeds(left, right) else 1 if exceeds(right, left) else unknowns.on_tie
        node["unknown"] = majority if unknowns.follow_majority else STAYS


@kernel
def _mean_of(context: NodeContext, branch: int) -> float:
    """A branch's mean of the target, or of the classes' positions."""
    branches, result = context.scratch.branches, 0.0
    for label in range(branches.class_weights.shape[1]):
        result += label * branches.class_weights[branch, label]
    return branches.moments[branch, 0] if len(context.ranks.targets) else result / branches.weights[branch]


@kernel
def _random_cut(columns: ColumnDraw, column: int, known: KnownValues, seed: Any) -> int:
    """The cut at a value drawn evenly from between the least and the greatest."""
    sorted_column, values = known.sorted_column, columns.values[columns.value_starts[column] :]
    low, high, along = 0, len(sorted_column.entries) - 1, random_share(seed, 2 * column + 1)
    greatest = values[sorted_column.rank_at(high)]
    drawn = values[sorted_column.rank_at(low)] * (1 - along) + greatest * along
    while high - low > 1:
        middle = (low + high) // 2
        value = values[sorted_column.rank_at(middle)]
        is_low = value < greatest and (value <= drawn or sorted_column.rank_at(middle) == sorted_column.rank_at(0))
        low, high = (middle, high) if is_low else (low, middle)
    return high
