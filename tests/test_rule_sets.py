"""Rule sets against a plain reading of their rules."""

import numpy as np
import pytest

from treewright.data.schema import Column, Schema, Target
from treewright.data.table import Table
from treewright.model import firing as kinds
from treewright.model.rules import Condition, Rule, RuleSet, recounted_rules
from treewright.runtime import Runner

COLUMNS = (Column("x", "number"), Column("y", "number"), Column("c", "category", tuple("abcd")))
SCHEMA = Schema(COLUMNS, Target("class", tuple("pqr"), (True,) * 3))


def random_case(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(4, size=(700, 3)).astype(float)
    values[:, :2][rng.random((700, 2)) < 0.1] = -np.inf
    values[rng.random((700, 3)) < 0.1] = np.nan

    def condition():
        kind = int(rng.integers(7))
        if kind == kinds.AMONG:
            return Condition(2, kind, levels=tuple(sorted(rng.permutation(4)[: rng.integers(1, 4)].tolist())))
        return Condition(
            int(rng.integers(2)), kind, float(rng.integers(3)), (), kind != kinds.IS_KNOWN and rng.random() < 0.3
        )

    rules = [
        Rule(tuple(condition() for _ in range(rng.integers(1, 4))), int(rng.integers(3)), rng.choice([0.5, 0.75]))
        for _ in range(12)
    ]
    return [*rules, Rule((), 1, 0.5)], Table(SCHEMA, values, rng.integers(3, size=700), rng.integers(1, 4, 700) / 2)


def covers(rule, values):
    met = np.ones(len(values), bool)
    for column, kind, threshold, levels, or_missing, _ in rule.conditions:
        x = values[:, column]
        met &= {
            kinds.AT_MOST: x <= threshold,
            kinds.ABOVE: x > threshold,
            kinds.AMONG: np.isin(x, levels),
            kinds.IS_MISSING: np.isnan(x),
            kinds.IS_KNOWN: ~np.isnan(x),
            kinds.NOT_APPLICABLE: np.isneginf(x),
            kinds.APPLICABLE_AT_MOST: np.isfinite(x) & (x <= threshold),
        }[kind] | (or_missing & np.isnan(x))
    return met


def fired(rules, table, voting):
    with Runner(1) as runner:
        rule_set = recounted_rules(RuleSet.of(SCHEMA, rules, table.class_weights, voting=voting), table, runner)
        return rule_set, rule_set.outcome(table.cells, np.arange(table.n_rows), runner)


@pytest.mark.parametrize("seed", range(4))
def test_in_an_ordered_list_the_first_rule_that_a_row_meets_decides(seed):
    rules, table = random_case(seed)
    rule_set, verdicts = fired(rules, table, voting=False)

    first = np.array([covers(rule, table.values) for rule in rules]).argmax(axis=0)
    assert [rule_set.rule(index) for index in range(len(rules))] == rules
    assert verdicts.deciders.tolist() == first.tolist()
    assert rule_set.class_weights.sum(axis=1) == pytest.approx(np.bincount(first, table.weights, len(rules)))
    probabilities = verdicts.probabilities(np.arange(3))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities[np.arange(700), verdicts.answers()].tolist() == [rules[index].confidence for index in first]


@pytest.mark.parametrize("seed", range(4))
def test_in_a_vote_the_narrowest_rule_of_the_winning_class_speaks(seed):
    rules, table = random_case(seed)
    rule_set, verdicts = fired(rules, table, voting=True)

    met = np.array([covers(rule, table.values) for rule in rules[:-1]])
    covered = met @ table.weights
    assert rule_set.class_weights.sum(axis=1) == pytest.approx([*covered, table.weights[~met.any(axis=0)].sum()])
    for row, (label, confidence) in enumerate(zip(verdicts.answers(), verdicts.confidences(), strict=True)):
        own = [[index for index in np.flatnonzero(met[:, row]) if rules[index].label == c] for c in range(3)]
        winner = max([1, 0, 2], key=lambda c: sum(rules[index].confidence for index in own[c]))
        speaker = min(own[winner], key=lambda index: (covered[index], -rules[index].confidence), default=-1)
        assert (label, confidence) == (winner, rules[speaker].confidence)
