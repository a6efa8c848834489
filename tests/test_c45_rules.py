"""C4.5's rules against a plain implementation."""

import numpy as np
import pandas as pd
import pytest
from plain_c45_rules import PlainRules
from scipy.stats import fisher_exact
from support import random_table, table_of

import treewright as tw
from treewright.engine import GrowerParams
from treewright.learn.c45.fit import run_c45
from treewright.learn.c45_rules.fit import rule_set_from
from treewright.learn.c45_rules.generalise import fisher_probability
from treewright.learn.c45_rules.settings import C45RulesSettings
from treewright.runtime import Runner


def rules_and_tree(table, **settings):
    settings, runner = C45RulesSettings(**settings), Runner(0)
    tree = run_c45(table, settings, GrowerParams(), runner).trials[0].grown
    return rule_set_from([tree], table, settings, runner), tree


def assert_plain(table, tree_settings, settings):
    rule_set, tree = rules_and_tree(table, **tree_settings, **settings)
    expected, default = PlainRules(table, **settings).fit(tree)
    rules = [rule_set.rule(index) for index in range(len(rule_set) - 1)]
    assert [rule[:2] for rule in rules] == [rule[:2] for rule in expected] != []
    assert [1 - rule.confidence for rule in rules] == pytest.approx([rule[2] for rule in expected])
    assert rule_set.default_label == default


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("tree_settings", "settings"),
    [
        ({}, {}),
        ({"subsets": True}, {"redundancy": 3.0}),
        ({"min_cases": 1}, {"annealing": True}),
        ({}, {"significance": 0.05, "confidence": 0.6}),
    ],
)
def test_the_rules_are_those_of_a_plain_implementation(compiled, seed, tree_settings, settings):
    assert_plain(table_of(random_table(seed, 450, 2 + seed, unknown=0.05 * seed)), tree_settings, settings)


@pytest.mark.parametrize("annealing", [False, True])
def test_the_interpreter_gives_them_too(monkeypatch, annealing):
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    assert_plain(table_of(random_table(5, 256, 2)), {"min_cases": 1}, {"annealing": annealing})


def test_a_weight_of_two_is_a_repeated_row(compiled):
    frame, weights = random_table(0, 400), np.random.default_rng(0).integers(1, 4, 400)
    weighted, _ = rules_and_tree(table_of(frame, weights))
    repeated, _ = rules_and_tree(table_of(frame.loc[frame.index.repeat(weights)]))
    assert weighted.conditions.tolist() == repeated.conditions.tolist() != []
    assert weighted.probabilities == pytest.approx(repeated.probabilities)
    assert weighted.class_counts.sum() == 400


@pytest.mark.parametrize("cells", [(1, 9, 11, 3), (0, 3, 2, 1), (8, 2, 1, 5), (300, 9000, 40, 1000), (0, 4, 0, 2)])
def test_fishers_probability_is_the_one_sided_one(cells):
    wrong, right, other_wrong, other_right = cells
    tallies = np.array([[wrong + right, wrong], [other_wrong + other_right, other_wrong]], float)
    sides = (fisher_exact(np.reshape(cells, (2, 2)), alternative=side).pvalue for side in ("less", "greater"))
    assert fisher_probability(*tallies) == pytest.approx(min(sides))


def test_threads_and_row_order_do_not_change_the_rules():
    frame = random_table(4, 9000, unknown=0.05)
    one = tw.fit("y ~ .", frame, "c45-rules", n_jobs=1)
    other = tw.fit("y ~ .", frame.sample(frac=1, random_state=0), "c45-rules", n_jobs=3)
    assert one.to_text() == other.to_text()
    assert len(one.rules()) > 20


@pytest.mark.parametrize("x", [[1, 2, 3], [1]])
def test_one_class_or_one_row_gives_only_a_default(x):
    fitted = tw.fit("y ~ x", pd.DataFrame({"x": x, "y": "good"}), "c45-rules")
    assert fitted.to_text() == f"0) all rows: good ({len(x)}) [100.0%]"
    assert (fitted.predict_proba(pd.DataFrame({"x": [9]})).tolist(), fitted.feature_importances_) == ([[1]], [0])


def test_a_very_deep_tree_gives_short_rules(compiled):
    frame = pd.DataFrame({"x": np.arange(600), "y": np.arange(600) % 2})
    fitted = tw.fit("y ~ .", frame, "c45-rules", sample_weight=np.full(600, 100), weights_are="counts")
    assert fitted.score(frame) == 1
    assert fitted.model_.predictor.rules["n_conditions"].max() == 2


def test_a_job_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("treewright.learn.c45_rules.fit.MOST_BITS", 1000)
    with pytest.raises(tw.TreewrightError, match=r"limit is 1,000 .* Raise min_cases"):
        tw.fit("y ~ .", random_table(0, 100), "c45-rules")
