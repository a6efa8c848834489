"""The whole of C4.5's rules: generalise the paths, choose among them class by class, order them, drop the harmful."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.errors import TreewrightError
from treewright.learn.c45.fit import run_c45
from treewright.learn.c45.windows import seeded
from treewright.learn.c45_rules.catalog import Catalog, Draft
from treewright.learn.c45_rules.coverage import ConditionBits, can_fire
from treewright.learn.c45_rules.generalise import numbered, rule_rows, rules_from
from treewright.learn.c45_rules.length import condition_bits
from treewright.learn.c45_rules.ordering import CoveredRows, RuleListScorer, RuleScores, in_order
from treewright.learn.c45_rules.search import chosen_rules
from treewright.learn.c45_rules.settings import C45RulesSettings
from treewright.learn.rule_making import rule_bits
from treewright.learn.settings import Fitted, changed
from treewright.learn.single import SingleTree
from treewright.model.rules import Rule, RuleSet, recounted_rules
from treewright.model.tree import Tree
from treewright.runtime import Runner

# There is a bit for each row and each condition or rule, so this many may take 5 GB.
MOST_BITS = 4 * 10**10
# Trying this many paths on a row is about as much work as growing a tree on one cell.
PATHS_FOR_EACH_CELL = 12


@dataclass(frozen=True)
class RuleList:
    """The rules chosen from some candidates, in order, before any is dropped."""

    candidates: list[Draft]
    rules: list[Draft]
    default: int
    training: CoveredRows
    runner: Runner

    def rounds(self) -> Iterator[RuleScores]:
        """The scores on the training rows: of the whole list, and again each time that a rule has been dropped."""
        scorer = RuleListScorer(self.rules, self.default, self.training, self.runner)
        yield (scores := scorer.scores(self.rules))
        while harmful := scores.harmful:
            yield (scores := scorer.scores([rule for rule in scores.rules if rule is not harmful]))

    @cached_property
    def kept(self) -> list[Draft]:
        """The rules that are left once the harmful ones are dropped."""
        for scores in self.rounds():
            rules = scores.rules
        return rules


def rule_lists(catalog: Catalog, table: Table, settings: C45RulesSettings, runner: Runner) -> list[RuleList]:
    """Make a list of rules for each tree. If there are several, one more follows, chosen from all their rules."""
    n_sets = len(catalog.conditions) + max(len(paths.labels) for paths in catalog.paths)
    if n_sets * table.n_rows > MOST_BITS:
        raise TreewrightError(
            f"C4.5's rules would try each of {n_sets:,} paths and conditions on each of {table.n_rows:,} rows, and the "
            f"limit is {MOST_BITS:,} such pairs. Raise min_cases (c4.5's -m) for a smaller tree, or use a sample."
        )
    runner.expect(sum(len(paths.labels) for paths in catalog.paths) * table.n_rows // PATHS_FOR_EACH_CELL)
    coverage = ConditionBits(catalog.conditions, table.schema, table.values, runner)
    data = rule_rows(table, catalog, coverage, settings)
    training = CoveredRows(coverage, table.labels, data.weights)
    bits_of_conditions = condition_bits(table, catalog.entries, settings.redundancy, runner)
    random = seeded(int(settings.random_state or 0))

    def chosen(rules: list[Draft]) -> list[Draft]:
        if not rules:
            return []
        bits = np.array([rule_bits([bits_of_conditions[at] for at in rule.conditions]) for rule in rules])
        is_other = table.labels != rules[0].label
        kept = chosen_rules(coverage.of(rules), bits, is_other, training.weights, random, settings.annealing, runner)
        return [rules[place] for place in np.flatnonzero(kept)]

    def list_of(rules: list[Draft]) -> RuleList:
        by_class: list[list[Draft]] = [[] for _ in range(table.n_classes)]
        for rule in rules:
            by_class[rule.label].append(rule)
        return RuleList(rules, *in_order([chosen(own) for own in by_class], training), training, runner)

    lists = [list_of(rules_from(paths, data, runner)) for paths in catalog.paths]
    if len(lists) > 1:
        lists.append(list_of(numbered(rule[1:] for own in lists for rule in own.rules)))
    return lists


def fit_c45_rules(table: Table, settings: C45RulesSettings, runner: Runner) -> Fitted:
    """Fit C4.5's ordered list of rules."""
    of_tree = changed(settings, soft_thresholds=False, pruning=None if settings.pruning == "auto" else settings.pruning)
    predictor = SingleTree(_grow)(table, of_tree, runner).predictor
    return Fitted(rule_set_from([predictor], table, settings, runner) if isinstance(predictor, Tree) else predictor)


def _grow(table: Table, settings: C45RulesSettings, params: GrowerParams, runner: Runner) -> Fitted:
    """Grow one tree, which may yet be pruned. If windowing gives several, make their rules at once."""
    trees = [trial.grown for trial in run_c45(table, settings, params, runner).trials]
    return Fitted(trees[0] if len(trees) == 1 else rule_set_from(trees, table, settings, runner))


def rule_set_from(trees: Sequence[Tree], table: Table, settings: C45RulesSettings, runner: Runner) -> RuleSet:
    """Make the final list of rules from grown trees."""
    catalog = Catalog(trees)
    final, totals = rule_lists(catalog, table, settings, runner)[-1], table.class_weights
    rules = [catalog.spelt_out(rule) for rule in final.kept if can_fire(rule)]
    rule_set = RuleSet.of(table.schema, [*rules, Rule((), final.default, 0.0)], totals, voting=False)
    rule_set = recounted_rules(rule_set, table, runner)
    # The default has no error of its own. It gets its share of the rows left to it, and of one average row more.
    left = rule_set.class_weights[-1] + totals / totals.sum()
    rule_set.rules["confidence"][-1] = left[final.default] / left.sum()
    return rule_set
