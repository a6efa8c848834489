"""From a pruned tree to a set of rules that vote."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.engine import entropy
from treewright.errors import TreewrightError
from treewright.learn.c50.candidates import NUMBERS, ORDERED, bits_for
from treewright.learn.c50.global_pruning import postorder
from treewright.learn.c50.rule_extraction import ExtractedRules, ExtractionScratch, NodePaths, RuleCases, extract_rules
from treewright.learn.c50.rule_selection import (
    CANDIDATE_RULE,
    FULL_VOTE,
    STANDING,
    RuleSelection,
    choose_first_rules,
    improve,
    order_by_utility,
)
from treewright.learn.c50.trees import TrialBuilder, TrialInputs
from treewright.learn.rule_making import as_mask, rule_bits, words_for
from treewright.model.decision import BayesDecision
from treewright.model.firing import AMONG
from treewright.model.nodes import TOLERANCE
from treewright.model.paths import branch_conditions
from treewright.model.rules import Condition, Rule, RuleSet, packed
from treewright.model.tree import Tree, total_bits
from treewright.runtime import Array

LEAST_COVER = 0.99
LEAST_LIFT = 0.95
DEFAULT_CONFIDENCE = 0.5
NODES_IN_TASK = 128
MOVES_BETWEEN_REPORTS = 16
# There is a bit for each row and each candidate, in two copies for a moment, so this many may take 5 GB.
MOST_BITS = 2 * 10**10


class CandidateRule(NamedTuple):
    """A rule that may be chosen.

    ``class_weights`` are those that it covers, without the factors for costs.
    """

    conditions: tuple[Condition, ...]
    label: int
    vote: int
    class_weights: Array
    cover: Array


class RuleMaker:
    """Makes the rules of each of a fit's trials."""

    def __init__(self, builder: TrialBuilder, by_utility: bool) -> None:
        self.builder, self.by_utility, self.runner = builder, by_utility, builder.runner
        self.factors = builder.factors if len(builder.factors) else np.ones(builder.table.n_classes)
        self.cost_of: ConditionCosts

    def rules_of(self, tree: Tree, inputs: TrialInputs) -> RuleSet:
        """Extract candidates from a trial's tree, and choose the rules that vote."""
        table = self.builder.table
        if not inputs.is_later_trial:
            self.cost_of = ConditionCosts(self.builder, int(inputs.usable.sum()), tree.tested_columns)
        cases = self._cases(tree, inputs)
        candidates = self._candidates(tree, cases)
        if self.builder.settings.subsets:
            candidates = [_shrunken(candidate, cases, tree.tested_columns) for candidate in candidates]
        selection = self._selection(candidates, cases, inputs.min_cases)
        bits_for_error, last = self._bits_for_error(tree), len(candidates)
        while (last := self.runner.call(improve, selection, bits_for_error, last, MOVES_BETWEEN_REPORTS)) >= 0:
            self.runner.report("Choosing rules", 0.5)

        is_uncovered = selection.standings["leader"] == table.n_classes
        uncovered = np.bincount(cases.labels[is_uncovered], cases.weights[is_uncovered], table.n_classes)
        scores = (uncovered + 1) / (uncovered.sum() + 2.001) + cases.totals / table.n_rows
        decision = BayesDecision(costs=None if len(self.builder.factors) else self.builder.costs)
        default = int(decision.answers((scores * table.schema.target.seen)[None])[0])
        chosen = [candidates[index] for index in self._numbered(selection)]
        rules = [Rule(each.conditions, each.label, each.vote / FULL_VOTE) for each in chosen]
        rules.append(Rule((), default, DEFAULT_CONFIDENCE))
        rule_set = RuleSet.of(table.schema, rules, cases.totals / self.factors, voting=True)
        covered = [each.class_weights for each in chosen]
        return replace(rule_set, class_weights=np.array([*covered, uncovered / self.factors]))

    def _cases(self, tree: Tree, inputs: TrialInputs) -> RuleCases:
        """Gather the cases in the order of the tree's leaves, so that a rule's cases lie in few words."""
        table = self.builder.table
        order = np.argsort(tree.outcome(table.cells, np.arange(table.n_rows), self.runner).numbers(), kind="stable")
        weights = np.zeros(table.n_rows)
        weights[inputs.rows] = 1.0 if inputs.weights is None else inputs.weights
        values = np.empty((len(tree.tested_columns), table.n_rows))
        for place, column in enumerate(tree.tested_columns):
            values[place] = table.values[order, column]
        totals = np.bincount(table.labels, weights, table.n_classes)
        penalties = np.vstack([self._penalties(totals / table.n_rows), np.ones(table.n_classes)])
        return RuleCases(
            values, table.labels[order].astype(np.int32), weights[order], totals, np.ascontiguousarray(penalties)
        )

    def _penalties(self, shares: Array) -> Array:
        """Tabulate what each answer costs each class. Costs not in the weights are scaled to average near 1."""
        costs = self.builder.costs
        if costs is None or len(self.builder.factors):
            return 1 - np.eye(len(shares))
        mean_cost = (shares @ costs) @ (shares / np.where(shares < 1, 1 - shares, 1.0))
        return costs.T / ((1 + mean_cost) / 2)

    def _candidates(self, tree: Tree, cases: RuleCases) -> list[CandidateRule]:
        conditions = [Condition(0, AMONG)]
        for index in np.flatnonzero(~tree.is_leaf).tolist():
            conditions += branch_conditions(tree, index)
        paths, n_words, bits = self._paths(tree, conditions), words_for(len(cases.labels)), entropy(len(cases.labels))
        nodes = postorder(tree, 1 - TOLERANCE, self.runner)[:-1]
        depth, n_classes = max(tree.depth, 1), len(cases.totals)
        priors = cases.totals / self.factors / len(cases.labels)
        found: dict[tuple[frozenset[Condition], int], CandidateRule] = {}

        def extract_some(first: int) -> list[tuple[frozenset[Condition], int]]:
            own = nodes[first : first + NODES_IN_TASK]
            met, sets, covers = (np.empty((count, n_words), np.uint64) for count in (depth, 3, len(own)))
            kept, weights = np.zeros((len(own), depth), np.intp), np.zeros((len(own), n_classes))
            extracted = ExtractedRules(own, kept, weights, covers, np.empty(len(own), bool))
            scratch = ExtractionScratch(np.zeros(depth, np.intp), met, np.empty((depth, n_classes)), sets)
            self.runner.call(extract_rules, bits, cases, paths, scratch, extracted)
            labels, plain = paths.labels[own], weights / self.factors
            confidences = (plain[np.arange(len(own)), labels] + 1) / (plain.sum(axis=1) + 2)
            is_kept = (weights.sum(axis=1) > LEAST_COVER) & (confidences >= (LEAST_LIFT - TOLERANCE) * priors[labels])
            keys = []
            for turn in np.flatnonzero(is_kept & extracted.is_worthwhile).tolist():
                path = [conditions[index] for index in kept[turn].tolist() if index]
                keys.append(key := (frozenset(path), int(labels[turn])))
                if key not in found:
                    vote = math.floor(FULL_VOTE * confidences[turn] + 0.5 + TOLERANCE)
                    ordered = tuple(sorted(path, key=_listing_order))
                    found[key] = CandidateRule(ordered, key[1], vote, plain[turn], covers[turn].copy())
            _refuse_too_many(len(found), len(cases.labels))
            return keys

        parts = self.runner.map(extract_some, range(0, len(nodes), NODES_IN_TASK), "Drawing rules")
        return [found[key] for key in dict.fromkeys(key for keys in parts for key in keys)]

    def _paths(self, tree: Tree, conditions: list[Condition]) -> NodePaths:
        records, members = packed(conditions, tree.schema)
        records["column"] = np.searchsorted(tree.tested_columns, records["column"])
        bits = np.array([0.0, *map(self.cost_of, conditions[1:])])
        return NodePaths(tree.parents, tree.depths, tree.nodes["label"].astype(np.intp), records, members, bits)

    def _selection(self, candidates: list[CandidateRule], cases: RuleCases, min_cases: float) -> RuleSelection:
        n_cases, n_classes, n_words = len(cases.labels), len(cases.totals), words_for(len(cases.labels))
        rules = np.zeros(len(candidates), CANDIDATE_RULE)
        rules["label"], rules["vote"] = [each.label for each in candidates], [each.vote for each in candidates]
        rules["bits"] = [rule_bits(list(map(self.cost_of, each.conditions))) for each in candidates]
        covers = np.empty((n_words, len(candidates)), np.uint64)
        for first in range(0, len(candidates), 64):
            covers[:, first : first + 64] = np.array([each.cover for each in candidates[first : first + 64]]).T
        standings = np.full(2 * n_cases, n_classes, np.int32).view(STANDING)
        votes, led_by = np.zeros((n_cases, n_classes), np.int32), np.empty(n_classes + 1, np.uint64)
        selection = RuleSelection(cases, rules, covers, votes, standings, np.zeros(1), led_by)
        order = np.lexsort((-rules["vote"], rules["label"]))
        is_eligible = np.array([each.class_weights[each.label] >= min_cases - TOLERANCE for each in candidates], bool)
        scratch = np.empty(n_words, np.uint64), np.empty(n_classes)
        self.runner.call(choose_first_rules, selection, order[is_eligible[order]], min_cases, *scratch)
        return selection

    def _bits_for_error(self, tree: Tree) -> float:
        root, n_classes, n_cases = tree.nodes[0], tree.class_weights.shape[1], self.builder.table.n_rows
        errors = (
            root["estimate"] if self.builder.costs is None else root["weight"] - tree.class_weights[0, root["label"]]
        )
        rate = (errors + n_classes - 1) / (n_cases + n_classes)
        rate = 0.45 if rate > 0.5 else rate
        return math.log2((1 - rate) / rate * (n_classes - 1)) if n_classes > 1 else 0.0

    def _numbered(self, selection: RuleSelection) -> list[int]:
        """List the chosen rules in the order of their numbers. Ordering by utility empties the selection."""
        rules = selection.rules
        chosen = np.flatnonzero(rules["is_chosen"])
        if self.by_utility:
            self.runner.call(order_by_utility, selection, chosen)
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
    """Sort a rule's conditions by column, then by threshold or by the cut that made a run of ordered values."""
    return condition.column, condition.threshold, sum(condition.levels[:1] + condition.levels[-1:])


def _shrunken(candidate: CandidateRule, cases: RuleCases, columns: list[int]) -> CandidateRule:
    """Narrow each of a rule's sets of values to those that its cases have."""
    if all(len(condition.levels) < 2 for condition in candidate.conditions):
        return candidate
    covered = np.flatnonzero(as_mask(candidate.cover, len(cases.labels)))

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


class ConditionCosts:
    """The bits that it takes to state a condition.

    Only the numbers that the first trial's tree tests are charged for their thresholds.
    """

    def __init__(self, builder: TrialBuilder, n_usable: int, first_tested: list[int]) -> None:
        self._builder, self._for_column, self._first_tested = builder, bits_for(n_usable), set(first_tested)
        self._known: dict[tuple[int, int], float] = {}

    def __call__(self, condition: Condition) -> float:
        key = (condition.column, len(condition.levels))
        if key not in self._known:
            self._known[key] = self._for_column + self._for_values(*key)
        return self._known[key]

    def _for_values(self, column: int, n_named: int) -> float:
        described, table = self._builder.described[column], self._builder.table
        n_values = int(self._builder.ranked.ranks.n_values[column] - described["apart"])
        if described["sort"] == NUMBERS:
            return 1 + math.log2(n_values - 1) / 2 if n_values > 2 and column in self._first_tested else 0.0
        if described["sort"] == ORDERED:
            return 1 + math.log2(n_values) / 2
        values = table.values[:, column]
        counts = np.bincount(values[values == values].astype(np.intp))
        n_levels = int(np.count_nonzero(counts))
        if n_named == 1:
            return float(total_bits(counts * 1.0, table.n_rows)) / table.n_rows
        return math.log2(math.comb(n_levels, min(n_named, n_levels - 1)))
