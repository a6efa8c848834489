"""From a pruned tree to a set of rules that vote."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.engine.entropy import entropy
from treewright.errors import TreewrightError
from treewright.learn.c50.condition_costs import ConditionCosts
from treewright.learn.c50.electing import (
    CANDIDATE_RULE,
    FULL_VOTE,
    STANDING,
    Election,
    choose_first_rules,
    improve,
    order_by_utility,
)
from treewright.learn.c50.proposing import Bench, Cases, Paths, Proposals, propose
from treewright.learn.c50.trees import Brief, Builder
from treewright.learn.c50.walking import postorder
from treewright.model.nodes import TOLERANCE
from treewright.model.paths import branch_conditions
from treewright.model.predict import send_down
from treewright.model.rules import AMONG, Condition, Rule, RuleSet, packed
from treewright.model.stakes import Stakes
from treewright.model.tree import Tree
from treewright.runtime import Array

LEAST_COVER = 0.99
LEAST_LIFT = 0.95
DEFAULT_CONFIDENCE = 0.5
NODES_IN_TASK = 128
MOVES_BETWEEN_REPORTS = 16
# There is a bit for each row and each candidate, in two copies for a moment, so this many may take 5 GB.
MOST_BITS = 2 * 10**10


class Candidate(NamedTuple):
    """``tally`` has the class weights that it covers, without the factors for costs."""

    conditions: tuple[Condition, ...]
    label: int
    vote: int
    tally: Array
    cover: Array


class RuleMaker:
    """Makes the rules of each of a fit's trials."""

    def __init__(self, builder: Builder, by_utility: bool) -> None:
        self.builder, self.by_utility, self.runner = builder, by_utility, builder.runner
        self.factors = builder.factors if len(builder.factors) else np.ones(builder.table.n_classes)
        self.cost_of: ConditionCosts

    def rules_of(self, tree: Tree, brief: Brief) -> RuleSet:
        table = self.builder.table
        if not brief.is_later_trial:
            self.cost_of = ConditionCosts(self.builder, int(brief.usable.sum()), tree.tested_columns)
        cases = self._cases(tree, brief)
        candidates = self._candidates(tree, cases)
        if self.builder.settings.subsets:
            candidates = [_shrunken(candidate, cases, tree.tested_columns) for candidate in candidates]
        election = self._election(candidates, cases, brief.min_cases)
        bits_for_error, last = self._bits_for_error(tree), len(candidates)
        while (last := self.runner.call(improve, election, bits_for_error, last, MOVES_BETWEEN_REPORTS)) >= 0:
            self.runner.report("Choosing rules", 0.5)

        is_uncovered = election.standings["leader"] == table.n_classes
        uncovered = np.bincount(cases.labels[is_uncovered], cases.weights[is_uncovered], table.n_classes)
        scores = (uncovered + 1) / (uncovered.sum() + 2.001) + cases.totals / table.n_rows
        stakes = Stakes(costs=None if len(self.builder.factors) else self.builder.costs)
        default = int(stakes.answers((scores * table.schema.target.seen)[None])[0])
        chosen = [candidates[index] for index in self._numbered(election)]
        rules = [Rule(each.conditions, each.label, each.vote / FULL_VOTE) for each in chosen]
        rules.append(Rule((), default, DEFAULT_CONFIDENCE))
        rule_set = RuleSet.of(table.schema, rules, cases.totals / self.factors, voting=True)
        return replace(rule_set, class_weights=np.array([*(each.tally for each in chosen), uncovered / self.factors]))

    def _cases(self, tree: Tree, brief: Brief) -> Cases:
        """In the order of the tree's leaves, so that a rule's cases lie in few words."""
        table = self.builder.table
        order = np.argsort(send_down(tree, table.cells, np.arange(table.n_rows), self.runner).numbers(), kind="stable")
        weights = np.zeros(table.n_rows)
        weights[brief.rows] = 1.0 if brief.weights is None else brief.weights
        values = np.empty((len(tree.tested_columns), table.n_rows))
        for place, column in enumerate(tree.tested_columns):
            values[place] = table.values[order, column]
        totals = np.bincount(table.labels, weights, table.n_classes)
        penalties = np.vstack([self._penalties(totals / table.n_rows), np.ones(table.n_classes)])
        return Cases(
            values, table.labels[order].astype(np.int32), weights[order], totals, np.ascontiguousarray(penalties)
        )

    def _penalties(self, shares: Array) -> Array:
        """Predicted classes by true ones. Costs that are not in the weights are scaled to average about 1."""
        costs = self.builder.costs
        if costs is None or len(self.builder.factors):
            return 1 - np.eye(len(shares))
        mean_cost = (shares @ costs) @ (shares / np.where(shares < 1, 1 - shares, 1.0))
        return costs.T / ((1 + mean_cost) / 2)

    def _candidates(self, tree: Tree, cases: Cases) -> list[Candidate]:
        conditions = [Condition(0, AMONG)]
        for index in np.flatnonzero(~tree.is_leaf).tolist():
            conditions += branch_conditions(tree, index)
        paths, n_words, bits = self._paths(tree, conditions), -(-len(cases.labels) // 64), entropy(len(cases.labels))
        nodes = postorder(tree, 1 - TOLERANCE, self.runner)[:-1]
        depth, n_classes = max(tree.depth, 1), len(cases.totals)
        priors = cases.totals / self.factors / len(cases.labels)
        found: dict[tuple[frozenset[Condition], int], Candidate] = {}

        def propose_some(first: int) -> list[tuple[frozenset[Condition], int]]:
            own = nodes[first : first + NODES_IN_TASK]
            met, sets, covers = (np.empty((count, n_words), np.uint64) for count in (depth, 3, len(own)))
            kept, tallies = np.zeros((len(own), depth), np.intp), np.zeros((len(own), n_classes))
            proposals = Proposals(own, kept, tallies, covers, np.empty(len(own), bool))
            bench = Bench(np.zeros(depth, np.intp), met, np.empty((depth, n_classes)), sets)
            self.runner.call(propose, bits, cases, paths, bench, proposals)
            labels, plain = paths.labels[own], tallies / self.factors
            confidences = (plain[np.arange(len(own)), labels] + 1) / (plain.sum(axis=1) + 2)
            is_kept = (tallies.sum(axis=1) > LEAST_COVER) & (confidences >= (LEAST_LIFT - TOLERANCE) * priors[labels])
            keys = []
            for turn in np.flatnonzero(is_kept & proposals.is_worthwhile).tolist():
                path = [conditions[index] for index in kept[turn].tolist() if index]
                keys.append(key := (frozenset(path), int(labels[turn])))
                if key not in found:
                    vote = math.floor(FULL_VOTE * confidences[turn] + 0.5 + TOLERANCE)
                    ordered = tuple(sorted(path, key=_listing_order))
                    found[key] = Candidate(ordered, key[1], vote, plain[turn], covers[turn].copy())
            _refuse_too_many(len(found), len(cases.labels))
            return keys

        parts = self.runner.map(propose_some, range(0, len(nodes), NODES_IN_TASK), "Drawing rules")
        return [found[key] for key in dict.fromkeys(key for keys in parts for key in keys)]

    def _paths(self, tree: Tree, conditions: list[Condition]) -> Paths:
        records, members = packed(conditions, tree.schema)
        records["column"] = np.searchsorted(tree.tested_columns, records["column"])
        depths = np.repeat(np.arange(len(tree.levels)), [level.stop - level.start for level in tree.levels])
        bits = np.array([0.0, *map(self.cost_of, conditions[1:])])
        return Paths(tree.parents, depths, tree.nodes["label"].astype(np.intp), records, members, bits)

    def _election(self, candidates: list[Candidate], cases: Cases, min_cases: float) -> Election:
        n_cases, n_classes, n_words = len(cases.labels), len(cases.totals), -(-len(cases.labels) // 64)
        rules = np.array([(c.label, c.vote, self._bits_of(c), 0.0, False) for c in candidates], CANDIDATE_RULE)
        covers = np.empty((n_words, len(candidates)), np.uint64)
        for first in range(0, len(candidates), 64):
            covers[:, first : first + 64] = np.array([each.cover for each in candidates[first : first + 64]]).T
        standings = np.full(2 * n_cases, n_classes, np.int32).view(STANDING)
        votes, led_by = np.zeros((n_cases, n_classes), np.int32), np.empty(n_classes + 1, np.uint64)
        election = Election(cases, rules, covers, votes, standings, np.zeros(1), led_by)
        order = np.lexsort((-rules["vote"], rules["label"]))
        is_eligible = np.array([each.tally[each.label] >= min_cases - TOLERANCE for each in candidates], bool)
        scratch = np.empty(n_words, np.uint64), np.empty(n_classes)
        self.runner.call(choose_first_rules, election, order[is_eligible[order]], min_cases, *scratch)
        return election

    def _bits_of(self, candidate: Candidate) -> float:
        """The order of the conditions carries no information, but their number does."""
        return sum(map(self.cost_of, candidate.conditions)) - math.lgamma(len(candidate.conditions)) / math.log(2)

    def _bits_for_error(self, tree: Tree) -> float:
        root, n_classes, n_cases = tree.nodes[0], tree.class_weights.shape[1], self.builder.table.n_rows
        errors = (
            root["estimate"] if self.builder.costs is None else root["weight"] - tree.class_weights[0, root["label"]]
        )
        rate = (errors + n_classes - 1) / (n_cases + n_classes)
        rate = 0.45 if rate > 0.5 else rate
        return math.log2((1 - rate) / rate * (n_classes - 1)) if n_classes > 1 else 0.0

    def _numbered(self, election: Election) -> list[int]:
        """The chosen rules in order. This may use up the election."""
        rules = election.rules
        chosen = np.flatnonzero(rules["is_chosen"])
        if self.by_utility:
            self.runner.call(order_by_utility, election, chosen)
            return chosen.tolist()
        # Ties fall as in C5.0's selection sort of all candidates, which exchanges each with the one in its way.
        places, ranks = chosen.copy(), rules["label"][chosen] * (FULL_VOTE + 1.0) - rules["vote"][chosen]
        order = []
        for place in range(len(chosen)):
            best = int(np.argmin(ranks * len(rules) + places))
            places[places == place], ranks[best] = places[best], np.inf
            order.append(int(chosen[best]))
        return order


def _listing_order(condition: Condition) -> tuple[int, float, int]:
    """By column, then by threshold, or by the cut that made a run of ordered values."""
    return condition.column, condition.threshold, sum(condition.levels[:1] + condition.levels[-1:])


def _shrunken(candidate: Candidate, cases: Cases, columns: list[int]) -> Candidate:
    """With only the values that its cases have."""
    if all(len(condition.levels) < 2 for condition in candidate.conditions):
        return candidate
    covered = np.flatnonzero(np.unpackbits(candidate.cover.astype("<u8").view(np.uint8), bitorder="little"))

    def shrunken(condition: Condition) -> Condition:
        counts = np.bincount(cases.values[columns.index(condition.column), covered].astype(np.intp))
        return condition._replace(levels=tuple(np.flatnonzero(counts).tolist()))

    return candidate._replace(conditions=tuple(shrunken(c) if len(c.levels) > 1 else c for c in candidate.conditions))


def _refuse_too_many(n_candidates: int, n_rows: int) -> None:
    if n_candidates * n_rows > MOST_BITS:
        raise TreewrightError(
            f"Over {n_candidates:,} candidate rules for {n_rows:,} rows are too many: the product must stay below "
            f"{MOST_BITS:,}. Raise min_cases, or fit a tree."
        )
