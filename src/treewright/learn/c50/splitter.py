"""How C5.0 scores each column at a node and chooses among them."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.engine import (
    Entropy,
    KnownValues,
    NodeContext,
    ScanScratch,
    best_cut,
    count_cuts,
    cut_range,
    impurity_of,
    split_by_level,
)
from treewright.engine.splitting.scan import next_value
from treewright.learn.c50.candidates import EACH_VALUE, EPSILON, NUMBERS, ORDERED, SUBSETS, bits_for, offer, single
from treewright.learn.c50.subsets import Blocks, score_subsets
from treewright.model.nodes import THRESHOLD, TOLERANCE, VALUES, exceeds, total
from treewright.prune.error_based.policy import EMPTY, apportion_plainly
from treewright.runtime import Array, kernel, signed

# Figures count as level with another if they reach this share of it.
NEARLY = 0.999

COLUMN = np.dtype(
    [
        ("sort", "i8"),
        ("apart", "i8"),  # 1 if the first rank is N/A.
        ("n_levels", "i8"),
        ("width", "i8"),  # The branches that C5.0 counts, which always include one for N/A. Subsets count their own.
        ("values", "i8"),  # Where its distinct values start.
        ("table", "i8"),  # Where its levels' branches start.
    ]
)


class GainLimits(NamedTuple):
    """What a split must reach to be considered.

    The least gain is ``of_mean`` times the mean gain plus ``of_coding`` times the cost of naming a column.
    """

    min_cases: float
    of_mean: float
    of_coding: float
    leaves_for_weight: float  # The budget of leaves for each unit of a node's weight.


class C50Splitter(NamedTuple):
    """Finds each column's best split, and chooses among them by gain ratio, preferring simpler ones."""

    entropy: Entropy
    limits: GainLimits
    columns: Array  # Those that may be tested.
    described: Array
    distinct: Array
    factors: Array
    candidates: Array
    tables: Array
    totals: Array
    blocks: Blocks

    @kernel
    def stops(self, node: Any, class_weights: Array) -> bool:
        """Whether a node is all but pure, too light, or without a budget for two leaves."""
        weight = node["weight"]
        return (
            not exceeds(NEARLY * weight, weight - node["estimate"])
            or exceeds(max(2 * self.limits.min_cases, EMPTY), weight)
            or np.rint(self.limits.leaves_for_weight * weight) < 2
        )

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Note a column's best split among the candidates."""
        candidate, described = self.candidates[column], self.described[column]
        candidate["gain"] = 0.0
        if known.is_constant():
            return
        weight = known.weight + known.unknown_weight
        most_branches = np.rint(self.limits.leaves_for_weight * weight) + 1
        if described["sort"] == EACH_VALUE:
            gain, information, n_filled = split_by_level(self.entropy, known, self.limits.min_cases, scratch)
            if 0 <= n_filled <= most_branches:
                offer(candidate, gain / weight, information / weight, n_filled)
        elif described["sort"] == SUBSETS:
            table = self.tables[described["table"] : described["table"] + described["n_levels"]]
            score_subsets(self.blocks, self.entropy, candidate, known, self.limits.min_cases, described["apart"], table)
            if candidate["n_branches"] > most_branches:
                candidate["gain"] = 0.0
        else:
            _score_cut(self, candidate, described, known, scratch)

    def findings(self, column: int) -> list[Array]:
        """A column's candidate, and its table of levels."""
        start, n_levels = self.described["table"][column], self.described["n_levels"][column]
        return [self.candidates[column : column + 1], self.tables[start : start + n_levels]]

    @kernel
    def find_split(self, context: NodeContext) -> bool:
        """Score the usable columns, and give the node the best candidate; false if there is none."""
        context.score_columns(self, self.columns)
        column = _best_column(self.candidates, self.described, self.columns, self.limits, total(context.class_weights))
        if column < 0:
            return False
        node, winner, described = context.tree.nodes[context.node], self.candidates[column], self.described[column]
        node["column"], table, apart = column, self.tables[described["table"] :], described["apart"]
        if described["sort"] == NUMBERS:
            node["kind"], node["n_branches"], node["has_not_applicable"] = THRESHOLD, 2 + apart, apart > 0
            node["threshold"], node["upper"] = winner["below"], winner["above"]
        elif described["sort"] == EACH_VALUE:
            node["kind"], node["n_branches"] = VALUES, described["n_levels"]
        else:
            if described["sort"] == ORDERED:
                for level in range(described["n_levels"]):
                    table[level] = 0 if level < apart else apart + int(level >= winner["above"])
            node["n_branches"] = winner["n_branches"]
            context.set_groups(node, table)
        return True

    @kernel
    def route_unknowns(self, context: NodeContext) -> None:
        """Leave the unknowns to be shared among all branches, by weights without the factors for costs."""
        if len(self.factors):
            branches, n_branches = context.scratch.branches, signed(context.tree.nodes[context.node]["n_branches"])
            apportion_plainly(branches, n_branches, total(branches.weights[:n_branches]), self.factors)


@kernel
def _score_cut(splitter: C50Splitter, candidate: Any, described: Any, known: KnownValues, scratch: ScanScratch) -> None:
    """Find the cut of most gain, and charge for naming it: among the cuts, or as a number if that is cheaper."""
    bits, sorted_column, min_cases = splitter.entropy, known.sorted_column, splitter.limits.min_cases
    weight, least_side = known.weight + known.unknown_weight, min_cases
    if described["sort"] == NUMBERS:
        least_side = max(min_cases, min(25.0, 0.1 * known.weight / len(splitter.totals)))
    unsplit, sizes = impurity_of(bits, known.totals, known.present), bits.term(known.unknown_weight)
    if described["apart"] and sorted_column.rank_at(0) == 0:
        stop, size, impurity = next_value(bits, sorted_column, 0, scratch)
        unsplit -= impurity
        sizes += bits.term(size)
        for label in known.present:
            splitter.totals[label] = known.totals[label]
        for position in range(stop):
            splitter.totals[sorted_column.label_at(position)] -= sorted_column.weight_at(position)
        sorted_column = sorted_column.with_entries(sorted_column.entries[stop:])
        known = KnownValues(
            sorted_column, known.weight - size, splitter.totals, known.present, 0.0, known.unknown_weight, 0.0
        )
    if exceeds(2 * min_cases, known.weight):
        return
    first, last = cut_range(sorted_column, least_side, 0.0)
    if described["sort"] == NUMBERS and not sorted_column.unit and known.weight != np.rint(known.weight):
        first = cut_range(sorted_column, least_side - 1e-5, 0.0)[0]
    if last < first:
        return
    # A gain below EPSILON is never used, and at a large node that rules out nearly all cuts of a useless column.
    ceiling = unsplit - NEARLY * EPSILON * weight
    position, cost, below = best_cut(bits, known, first, last, ceiling, TOLERANCE * weight, scratch)
    if not position:
        return
    candidate["below"], candidate["above"] = sorted_column.ranks_beside(position)
    choices = float(count_cuts(sorted_column, first, last))
    if described["sort"] == NUMBERS:
        values = splitter.distinct[described["values"] :]
        spread = (
            values[sorted_column.rank_at(len(sorted_column.entries) - 1)] / 2 - values[sorted_column.rank_at(0)] / 2
        )
        gap = values[candidate["above"]] / 2 - values[candidate["below"]] / 2
        if spread / choices < gap:
            choices = spread / gap
    sizes += bits.term(below) + bits.term(known.weight - below)
    gain = (unsplit - cost - bits_for(choices)) / weight
    offer(candidate, gain, bits.impurity(weight, sizes) / weight, 2 + described["apart"])


@kernel
def _best_column(candidates: Array, described: Array, columns: Array, limits: GainLimits, weight: float) -> int:
    """The best by gain ratio among those of enough gain, or a simpler one that is nearly as good; -1 if none."""
    sum_of_gains, count = 0.0, 0
    for column in columns:
        if candidates[column]["gain"] >= EPSILON:
            sum_of_gains += candidates[column]["gain"]
            count += 1
    if not count:
        return -1
    floor = limits.of_mean * sum_of_gains / count + limits.of_coding * math.log2(count) / weight
    best, best_ratio, best_width = -1, 0.0, 0
    for column in columns:
        gain, information = candidates[column]["gain"], candidates[column]["information"]
        if gain >= max(EPSILON, NEARLY * floor) and information > 0:
            ratio, width = single(gain / information), described[column]["width"]
            if described[column]["sort"] == SUBSETS:
                width = candidates[column]["n_branches"]
            is_simpler = width < best_width or (width == best_width and gain > candidates[best]["gain"])
            if best < 0 or ratio > best_ratio or (ratio > NEARLY * best_ratio and is_simpler):
                best, best_ratio, best_width = column, ratio, width
    return best
