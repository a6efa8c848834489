"""The node that is being split, as a learner's splitter sees it, and the random numbers that it may draw there.

Those depend only on the node's seed, and so not on which thread splits it, or when.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from treewright.engine.histogram import BinnedColumns, Histogram, build_histogram, drain_histogram
from treewright.engine.partition import Branches, measure_branches, weigh_branches
from treewright.engine.ranking.ranks import Ranks
from treewright.engine.splitting.column import KnownValues, SortedColumn, without_unknowns
from treewright.engine.splitting.scan import ScanScratch
from treewright.model.nodes import GROUPS, NO_BRANCH, THRESHOLD, branch_of, total
from treewright.runtime import Array, kernel, signed, unsigned

# Positions in `TreeBuffer.counts`.
N_ITEMS, N_NODES, N_GROUPS, N_SURROGATES = range(4)


class ColumnScorer(Protocol):
    """What looks at a node's columns, one at a time. It is a named tuple, and is often the splitter itself."""

    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Look at one column's cases at the current node, and remember what was found."""

    def findings(self, column: int) -> list[Array]:
        """The arrays, or parts of them, in which ``score`` keeps what it found in a column.

        This is no kernel, and only growing on disk needs it: there a copy of the scorer looks at each column, and
        its findings are brought back.

        A scorer that keeps only the best so far also has ``prefers(findings)``, to say whether they beat its own.
        """


class TreeBuffer(NamedTuple):
    """A subtree as it grows: its nodes so far, and a stack of those still to be split."""

    nodes: Array
    class_weights: Array
    groups: Array
    surrogates: Array
    work_items: Array
    counts: Array


class GrowerScratch(NamedTuple):
    """One thread's scratch."""

    histogram: Histogram
    scan: ScanScratch
    branches: Branches
    entries: Array
    weight_of_row: Array
    amount_of_row: Array
    is_high: Array
    branch_of_row: Array
    totals: Array
    present: Array
    places: Array
    offsets: Array
    blank: Array  # One node, as every new one starts.


class NodeContext(NamedTuple):
    """A node's cases, and the range of the sorted lists that holds them. Values are ranks here.

    The node is ``tree.nodes[node]``: compiled code can neither keep a record in a tuple nor return one.

    If ``by_branch`` is set, the cases' labels are their branches, and so are those of the columns that scorers get.
    """

    node: int
    class_weights: Array
    cases: Array
    lists: Array
    start: int
    unit: bool | np.bool_
    by_branch: bool | np.bool_
    seed: Any
    ranks: Ranks
    tree: TreeBuffer
    scratch: GrowerScratch

    @kernel
    def score_columns(self, scorer: ColumnScorer, columns: Array) -> None:
        """Show a scorer each of the columns in turn."""
        ranks, scratch, class_weights, node = self.ranks, self.scratch, self.class_weights, self.tree.nodes[self.node]
        numeric = len(ranks.targets) > 0 and not self.by_branch
        n_present = 0
        for label in range(1 if numeric else len(class_weights)):
            scratch.present[n_present] = label
            n_present += int(numeric or class_weights[label] > 0)
            scratch.totals[label] = 0.0 if numeric else class_weights[label]
        present, totals = scratch.present[:n_present], scratch.totals
        weight = total(class_weights) if self.by_branch else node["weight"]
        is_marked = _gather(self, columns)
        for column in columns:
            sorted_column = _sorted_column_of(self, column, is_marked, numeric)
            sorted_column, unknown, squares = without_unknowns(sorted_column, ranks.n_values[column], present, totals)
            squares = node["squares"] - squares
            known = KnownValues(sorted_column, weight - unknown, totals, present, squares, unknown, node["mean"])
            scorer.score(column, known, scratch.scan)
            if unknown > 0:
                for label in present:
                    totals[label] = 0.0 if numeric else class_weights[label]

    @kernel
    def route_cases(self, test: Any, only_unplaced: bool) -> None:
        """Fill in each case's branch at a test. One that the test cannot place gets the number of branches."""
        ranks, scratch, cases = self.ranks, self.scratch, self.cases
        place, unknown = ranks.places[test["column"]], ranks.n_values[test["column"]]
        of_case, groups = scratch.branches.of_case, self.tree.groups
        unplaced = signed(self.tree.nodes[self.node]["n_branches"])
        if ranks.is_presorted[test["column"]]:
            for entry in self.lists[place][self.start : self.start + len(cases)]:
                scratch.branch_of_row[ranks.packing.slot_of(entry)] = _branch_among(
                    test, groups, ranks.packing.rank_of(entry), unknown, unplaced
                )
            for position in range(len(cases)):
                if not only_unplaced or of_case[position] == unplaced:
                    of_case[position] = scratch.branch_of_row[cases[position]["row"]]
        elif unknown < len(cases) and not only_unplaced:
            for rank in range(unknown + 1):
                scratch.entries[rank] = _branch_among(test, groups, rank, unknown, unplaced)
            for position in range(len(cases)):
                of_case[position] = scratch.entries[ranks.codes[cases[position]["row"], unsigned(place)]]
        else:
            for position in range(len(cases)):
                if not only_unplaced or of_case[position] == unplaced:
                    rank = signed(ranks.codes[cases[position]["row"], place])
                    of_case[position] = _branch_among(test, groups, rank, unknown, unplaced)

    @kernel
    def send_unplaced(self, unplaced: int, branch: int) -> None:
        """Send the cases that no test has placed down one branch."""
        of_case = self.scratch.branches.of_case
        for position in range(len(self.cases)):
            if of_case[position] == unplaced:
                of_case[position] = branch

    @kernel
    def weigh(self) -> float:
        """Weigh the branches of the routed cases; return the weight that has one."""
        n_branches = signed(self.tree.nodes[self.node]["n_branches"])
        known = weigh_branches(self.scratch.branches, self.cases, n_branches)
        if len(self.ranks.targets):
            measure_branches(self.scratch.branches, self.cases, n_branches, self.ranks.targets)
        return known

    @kernel
    def labelled_by_branch(self, divisors: Array, branch_weights: Array) -> "NodeContext":
        """The routed cases with their branches as labels, and each weight divided by the divisor of its class."""
        self.label_spare_cases(divisors, branch_weights)
        return self.on_spare_cases(branch_weights)

    @kernel
    def label_spare_cases(self, divisors: Array, branch_weights: Array) -> None:
        """Write the cases of ``labelled_by_branch``, and weigh their branches."""
        scratch, cases = self.scratch, self.scratch.branches.spare_cases[: len(self.cases)]
        for branch in range(len(branch_weights)):
            branch_weights[branch] = 0.0
        for position in range(len(cases)):
            case, branch = self.cases[position], scratch.branches.of_case[position]
            weight = case["weight"] / divisors[case["label"]]
            cases[position]["row"], cases[position]["label"], cases[position]["weight"] = case["row"], branch, weight
            branch_weights[branch] += weight
            if len(self.lists):
                scratch.is_high[case["row"]] = branch

    @kernel
    def on_spare_cases(self, branch_weights: Array) -> "NodeContext":
        """The same node, on the cases that ``label_spare_cases`` wrote."""
        scratch, cases = self.scratch, self.scratch.branches.spare_cases[: len(self.cases)]
        return NodeContext(
            self.node, branch_weights, cases, self.lists, self.start, self.unit, np.True_, self.seed, self.ranks,
            self.tree, scratch,
        )  # fmt: skip

    @kernel
    def set_groups(self, test: Any, branch_of_level: Array) -> None:
        """Make a test one on groups, with a copy of the start of this table."""
        start, n_levels = self.tree.counts[N_GROUPS], self.ranks.n_values[test["column"]]
        test["kind"], test["groups"] = GROUPS, start
        self.tree.counts[N_GROUPS] += n_levels
        for level in range(n_levels):
            self.tree.groups[start + level] = branch_of_level[level]

    @kernel
    def set_cut(self, test: Any, below: int, above: int, last_low: int) -> None:
        """Make a test a cut between the ranks ``below`` and ``above``. Its ``column`` must be set already.

        ``last_low`` counts only for a column of ordered levels, of which those up to it form the low group.
        """
        test["kind"], test["n_branches"], test["threshold"], test["upper"] = THRESHOLD, 2, below, above
        if self.ranks.has_levels[test["column"]]:
            table = self.tree.groups[self.tree.counts[N_GROUPS] :]
            for level in range(self.ranks.n_values[test["column"]]):
                table[level] = level > last_low
            self.set_groups(test, table)

    @kernel
    def new_surrogate(self) -> int:
        """Give the node one more surrogate, a blank one; return its index."""
        node, counts = self.tree.nodes[self.node], self.tree.counts
        if not node["n_surrogates"]:
            node["surrogates"] = counts[N_SURROGATES]
        node["n_surrogates"] += 1
        counts[N_SURROGATES] += 1
        self.tree.surrogates[counts[N_SURROGATES] - 1] = self.scratch.blank[0]
        return counts[N_SURROGATES] - 1

    @kernel
    def exchange_branches(self) -> None:
        """Mirror the node's two-way test, once its cases are routed and weighed."""
        branches = self.scratch.branches
        self.mirror(self.tree.nodes[self.node])
        for position in range(len(self.cases)):
            branches.of_case[position] ^= branches.of_case[position] < 2
        branches.starts[1] = branches.starts[2] - branches.starts[1]
        branches.weights[0], branches.weights[1] = branches.weights[1], branches.weights[0]
        for figures in (branches.class_weights, branches.moments):
            for place in range(figures.shape[1]):
                figures[0, place], figures[1, place] = figures[1, place], figures[0, place]

    @kernel
    def mirror(self, test: Any) -> None:
        """Exchange the two branches of a test."""
        if test["kind"] == GROUPS:
            for place in range(test["groups"], test["groups"] + self.ranks.n_values[test["column"]]):
                self.tree.groups[place] ^= self.tree.groups[place] >= 0
        else:
            test["mirrored"] ^= 1


@kernel
def _branch_among(test: Any, groups: Array, rank: int, unknown_rank: int, unplaced: int) -> int:
    value = -math.inf if rank == 0 and test["has_not_applicable"] else float(rank)
    branch = NO_BRANCH if rank == unknown_rank else branch_of(test, groups, value)
    return unplaced if branch < 0 else branch


@kernel
def _gather(context: NodeContext, columns: Array) -> bool:
    """Build the binned columns' histogram, and file the cases' figures by row for the presorted columns."""
    ranks, scratch, cases = context.ranks, context.scratch, context.cases
    mean = context.tree.nodes[context.node]["mean"]
    count = 0
    for column in columns:
        if not ranks.is_presorted[column]:
            scratch.places[count], scratch.offsets[count] = ranks.places[column], ranks.offsets[ranks.places[column]]
            count += 1
    if count < len(columns) and not context.unit:
        for position in range(len(cases)):
            scratch.weight_of_row[cases[position]["row"]] = cases[position]["weight"]
    if count < len(columns) and len(ranks.targets):
        for position in range(len(cases)):
            row = cases[position]["row"]
            scratch.amount_of_row[row] = cases[position]["weight"] * (ranks.targets[row] - mean)
    offsets = ranks.offsets if count == ranks.codes.shape[1] else scratch.offsets
    binned = BinnedColumns(ranks.codes, scratch.places[:count], offsets, ranks.packing.label_bits)
    return build_histogram(scratch.histogram, cases, binned, ranks.targets, mean)


@kernel
def _sorted_column_of(context: NodeContext, column: int, is_marked: bool, numeric: bool) -> SortedColumn:
    ranks, scratch, histogram = context.ranks, context.scratch, context.scratch.histogram
    place, packing = ranks.places[column], ranks.packing
    if not ranks.is_presorted[column]:
        start, stop = ranks.offsets[place], ranks.offsets[place + 1]
        count = drain_histogram(histogram, start, stop, is_marked, scratch.entries, packing.slot_bits)
        entries = scratch.entries[:count]
        weights, amounts = histogram.entry_weights, histogram.entry_amounts
        return SortedColumn(entries, weights, amounts, histogram.entry_details, np.False_, np.False_, numeric, packing)
    entries = context.lists[place][context.start : context.start + len(context.cases)]
    if context.by_branch:
        without_label = ~(((1 << packing.label_bits) - 1) << packing.slot_bits)
        for position in range(len(entries)):
            branch = signed(scratch.is_high[packing.slot_of(entries[position])])
            scratch.entries[position] = (entries[position] & without_label) | (branch << packing.slot_bits)
        entries = scratch.entries[: len(entries)]
    weights, amounts = scratch.weight_of_row, scratch.amount_of_row
    return SortedColumn(entries, weights, amounts, histogram.entry_details, context.unit, np.True_, numeric, packing)


@kernel
def random_bits(seed: Any, salt: int) -> Any:
    """Draw number ``salt`` of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = seed + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def random_share(seed: Any, salt: int) -> float:
    """Draw a number from 0 up to 1, which depends only on the seed and the salt."""
    return float(random_bits(seed, salt) >> np.uint64(11)) / 2**53
