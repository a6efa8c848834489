"""The node that is being split, as a learner's rule sees it."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from treewright.engine.cases import Branches, measure_branches, weigh_branches
from treewright.engine.ranking import Ranks
from treewright.engine.runs import Runs, without_unknowns
from treewright.engine.scan import Known, ScanRoom
from treewright.engine.tally import Coded, Tally, drain_tally, tally_cases
from treewright.model.nodes import GROUPS, NO_BRANCH, THRESHOLD, branch_of, total
from treewright.runtime import Array, kernel, signed, unsigned

# Positions in `Growth.counts`.
N_JOBS, N_NODES, N_GROUPS, N_SURROGATES = range(4)


class Scorer(Protocol):
    """A named tuple whose method is a kernel."""

    def score(self, column: int, known: Known, room: ScanRoom) -> None:
        """Look at one column's cases at the current node, and remember what was found."""

    def findings(self, column: int) -> list[Array]:
        """The arrays, or parts of them, in which ``score`` remembers. This is no kernel, and only growing on disk
        needs it: there a copy of the scorer looks at each column, and its findings are brought back.

        A scorer that keeps only the best so far also has ``prefers(findings)``, to say whether they beat its own.
        """


class Growth(NamedTuple):
    """A subtree as it grows: its nodes so far, and a stack of those still to be split."""

    nodes: Array
    class_weights: Array
    groups: Array
    surrogates: Array
    jobs: Array
    counts: Array


class Room(NamedTuple):
    """One thread's scratch."""

    tally: Tally
    scan: ScanRoom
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


class Site(NamedTuple):
    """A node's cases, and the range of the sorted lists that holds them. Values are ranks here.

    The node is ``growth.nodes[node]``: compiled code can neither keep a record in a tuple nor return one.

    If ``by_branch`` is set, the cases' labels are their branches, and so are those of the runs that scorers get.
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
    growth: Growth
    room: Room

    @kernel
    def score_columns(self, scorer: Scorer, columns: Array) -> None:
        """Show a scorer each of the columns in turn."""
        ranks, room, class_weights = self.ranks, self.room, self.class_weights
        numeric = len(ranks.targets) > 0 and not self.by_branch
        n_present = 0
        for label in range(1 if numeric else len(class_weights)):
            room.present[n_present] = label
            n_present += int(numeric or class_weights[label] > 0)
            room.totals[label] = 0.0 if numeric else class_weights[label]
        present = room.present[:n_present]
        weight = total(class_weights) if self.by_branch else self.growth.nodes[self.node]["weight"]
        is_marked = _gather(self, columns)
        for column in columns:
            runs = _runs_of(self, column, is_marked, numeric)
            runs, unknown, squares = without_unknowns(runs, ranks.n_values[column], present, room.totals)
            known = Known(
                runs, weight - unknown, room.totals, present, self.growth.nodes[self.node]["squares"] - squares, unknown
            )
            scorer.score(column, known, room.scan)
            if unknown > 0:
                for label in present:
                    room.totals[label] = 0.0 if numeric else class_weights[label]

    @kernel
    def route_cases(self, test: Any, only_unplaced: bool) -> None:
        """Fill in each case's branch at a test. One that the test cannot place gets the number of branches."""
        ranks, room, cases = self.ranks, self.room, self.cases
        place, unknown = ranks.places[test["column"]], ranks.n_values[test["column"]]
        of_case, groups = room.branches.of_case, self.growth.groups
        unplaced = signed(self.growth.nodes[self.node]["n_branches"])
        if ranks.is_listed[test["column"]]:
            for entry in self.lists[place][self.start : self.start + len(cases)]:
                room.branch_of_row[ranks.packing.slot_of(entry)] = _branch_among(
                    test, groups, ranks.packing.rank_of(entry), unknown, unplaced
                )
            for position in range(len(cases)):
                if not only_unplaced or of_case[position] == unplaced:
                    of_case[position] = room.branch_of_row[cases[position]["row"]]
        elif unknown < len(cases) and not only_unplaced:
            for rank in range(unknown + 1):
                room.entries[rank] = _branch_among(test, groups, rank, unknown, unplaced)
            for position in range(len(cases)):
                of_case[position] = room.entries[ranks.codes[cases[position]["row"], unsigned(place)]]
        else:
            for position in range(len(cases)):
                if not only_unplaced or of_case[position] == unplaced:
                    rank = signed(ranks.codes[cases[position]["row"], place])
                    of_case[position] = _branch_among(test, groups, rank, unknown, unplaced)

    @kernel
    def send_unplaced(self, unplaced: int, branch: int) -> None:
        of_case = self.room.branches.of_case
        for position in range(len(self.cases)):
            if of_case[position] == unplaced:
                of_case[position] = branch

    @kernel
    def weigh(self) -> float:
        """Weigh the branches of the routed cases; return the weight that has one."""
        n_branches = signed(self.growth.nodes[self.node]["n_branches"])
        known = weigh_branches(self.room.branches, self.cases, n_branches)
        if len(self.ranks.targets):
            measure_branches(self.room.branches, self.cases, n_branches, self.ranks.targets)
        return known

    @kernel
    def labelled_by_branch(self, divisors: Array, branch_weights: Array) -> "Site":
        """The routed cases with their branches as labels, and each weight divided by the divisor of its class."""
        self.label_spare_cases(divisors, branch_weights)
        return self.on_spare_cases(branch_weights)

    @kernel
    def label_spare_cases(self, divisors: Array, branch_weights: Array) -> None:
        room, cases = self.room, self.room.branches.spare_cases[: len(self.cases)]
        for branch in range(len(branch_weights)):
            branch_weights[branch] = 0.0
        for position in range(len(cases)):
            case, branch = self.cases[position], room.branches.of_case[position]
            weight = case["weight"] / divisors[case["label"]]
            cases[position]["row"], cases[position]["label"], cases[position]["weight"] = case["row"], branch, weight
            branch_weights[branch] += weight
            if len(self.lists):
                room.is_high[case["row"]] = branch

    @kernel
    def on_spare_cases(self, branch_weights: Array) -> "Site":
        room, cases = self.room, self.room.branches.spare_cases[: len(self.cases)]
        return Site(
            self.node, branch_weights, cases, self.lists, self.start, self.unit, np.True_, self.seed, self.ranks,
            self.growth, room,
        )  # fmt: skip

    @kernel
    def set_groups(self, test: Any, branch_of_level: Array) -> None:
        """Make a test one on groups, with a copy of the start of this table."""
        start, n_levels = self.growth.counts[N_GROUPS], self.ranks.n_values[test["column"]]
        test["kind"], test["groups"] = GROUPS, start
        self.growth.counts[N_GROUPS] += n_levels
        for level in range(n_levels):
            self.growth.groups[start + level] = branch_of_level[level]

    @kernel
    def set_cut(self, test: Any, below: int, above: int, last_low: int) -> None:
        """Make a test a cut between two ranks. Ordered levels up to ``last_low`` form the low group."""
        test["kind"], test["n_branches"], test["threshold"], test["upper"] = THRESHOLD, 2, below, above
        if self.ranks.has_levels[test["column"]]:
            table = self.growth.groups[self.growth.counts[N_GROUPS] :]
            for level in range(self.ranks.n_values[test["column"]]):
                table[level] = level > last_low
            self.set_groups(test, table)

    @kernel
    def new_surrogate(self) -> int:
        """Give the node one more surrogate, a blank one; return its index."""
        node, counts = self.growth.nodes[self.node], self.growth.counts
        if not node["n_surrogates"]:
            node["surrogates"] = counts[N_SURROGATES]
        node["n_surrogates"] += 1
        counts[N_SURROGATES] += 1
        self.growth.surrogates[counts[N_SURROGATES] - 1] = self.room.blank[0]
        return counts[N_SURROGATES] - 1

    @kernel
    def exchange_branches(self) -> None:
        """Mirror the node's two-way test, once its cases are routed and weighed."""
        branches = self.room.branches
        self.mirror(self.growth.nodes[self.node])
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
                self.growth.groups[place] ^= self.growth.groups[place] >= 0
        else:
            test["mirrored"] ^= 1


@kernel
def _branch_among(test: Any, groups: Array, rank: int, unknown_rank: int, unplaced: int) -> int:
    value = -math.inf if rank == 0 and test["has_not_applicable"] else float(rank)
    branch = NO_BRANCH if rank == unknown_rank else branch_of(test, groups, value)
    return unplaced if branch < 0 else branch


@kernel
def _gather(site: Site, columns: Array) -> bool:
    """Tally those of the columns that are tallied, and file the cases' figures by row for those that are listed."""
    ranks, room, cases, mean = site.ranks, site.room, site.cases, site.growth.nodes[site.node]["mean"]
    count = 0
    for column in columns:
        if not ranks.is_listed[column]:
            room.places[count], room.offsets[count] = ranks.places[column], ranks.offsets[ranks.places[column]]
            count += 1
    if count < len(columns) and not site.unit:
        for position in range(len(cases)):
            room.weight_of_row[cases[position]["row"]] = cases[position]["weight"]
    if count < len(columns) and len(ranks.targets):
        for position in range(len(cases)):
            row = cases[position]["row"]
            room.amount_of_row[row] = cases[position]["weight"] * (ranks.targets[row] - mean)
    coded = Coded(
        ranks.codes,
        room.places[:count],
        ranks.offsets if count == ranks.codes.shape[1] else room.offsets,
        ranks.packing.label_bits,
    )
    return tally_cases(room.tally, cases, coded, ranks.targets, mean)


@kernel
def _runs_of(site: Site, column: int, is_marked: bool, numeric: bool) -> Runs:
    ranks, room, tally = site.ranks, site.room, site.room.tally
    place, packing = ranks.places[column], ranks.packing
    if not ranks.is_listed[column]:
        start, stop = ranks.offsets[place], ranks.offsets[place + 1]
        entries = room.entries[: drain_tally(tally, start, stop, is_marked, room.entries, packing.slot_bits)]
        weights, amounts = tally.entry_weights, tally.entry_amounts
        return Runs(entries, weights, amounts, tally.entry_details, np.False_, np.False_, numeric, packing)
    entries = site.lists[place][site.start : site.start + len(site.cases)]
    if site.by_branch:
        without_label = ~(((1 << packing.label_bits) - 1) << packing.slot_bits)
        for position in range(len(entries)):
            branch = signed(room.is_high[packing.slot_of(entries[position])])
            room.entries[position] = (entries[position] & without_label) | (branch << packing.slot_bits)
        entries = room.entries[: len(entries)]
    weights, amounts = room.weight_of_row, room.amount_of_row
    return Runs(entries, weights, amounts, tally.entry_details, site.unit, np.True_, numeric, packing)
