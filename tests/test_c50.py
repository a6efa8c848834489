"""C5.0's trees, rules and boosting, against a plain implementation and worked examples."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from plain_c50 import PlainC50
from support import SHARED, assert_same_tree, needs_shared, random_table, table_of

import treewright as tw
from treewright.learn.c50 import regrowing, subsets
from treewright.learn.c50.trees import tree_size
from treewright.model.ensembles import Boosted


def awkward_table(seed, n_rows, n_classes=3, unknown=0.0):
    """With an ordered column, and N/A in columns of each sort."""
    frame, rng = random_table(seed, n_rows, n_classes, unknown), np.random.default_rng(seed)
    grades = (frame["dense"].fillna(0) + rng.normal(size=n_rows)).round().clip(-2, 2).astype(int).astype(str)
    frame["grade"] = grades
    for name in ("dense", "few", "town", "grade"):
        is_set_aside = rng.random(n_rows) < np.where(frame["y"] == "c0", 0.15, 0.04)
        frame[name] = frame[name].mask(is_set_aside, -np.inf if name in ("dense", "few") else "N/A")
    frame["town"] = pd.Categorical(frame["town"], ["N/A", *(f"t{number}" for number in range(9))])
    frame["grade"] = pd.Categorical(frame["grade"], ["N/A", "-2", "-1", "0", "1", "2"], ordered=True)
    return frame


def fit(frame, weights=None, kind=tw.C50Classifier, **settings):
    return kind(formula="y ~ .", **settings).fit(frame, sample_weight=weights)


def assert_plain(frame, weights=None, globally=True, **settings):
    fitted, table = fit(frame, weights, global_pruning=globally, **settings), table_of(frame, weights)
    plain = PlainC50(table, **settings)
    root, tree = plain.fit(globally), fitted.model_.tree
    ours = [(node["column"], node["threshold"], round(node["weight"], 5)) for node in tree.nodes[~tree.is_leaf]]
    assert sorted(ours) == sorted((test.column, test.cut, round(test.weight, 5)) for test in root.tests())
    scores = np.array([plain.scores(root, row) for row in table.values])
    scores[~scores.any(axis=1)] = root.counts
    np.testing.assert_allclose(fitted.predict_proba(frame), scores / scores.sum(axis=1, keepdims=True), atol=1e-9)
    return plain


@pytest.mark.parametrize("seed", range(24))
def test_the_tree_is_that_of_a_plain_implementation(compiled, seed):
    rng = np.random.default_rng(seed)
    make = awkward_table if seed % 2 else random_table
    frame = make(seed, int(rng.integers(60, 300)), int(rng.integers(2, 5)), rng.choice([0, 0, 0.15]))
    weights = rng.exponential(size=len(frame)) if seed % 3 == 0 else None
    settings = {"min_cases": int(rng.choice([1, 2, 2, 5])), "confidence": float(rng.choice([0.05, 0.25, 0.25, 0.6]))}
    assert_plain(frame, weights, globally=seed % 4 < 2, subsets=seed % 8 > 4, **settings)


@pytest.mark.parametrize("unknown", [0, 0.1])
def test_raised_tests_are_grown_again_however_little_room_there_is_at_first(mode, monkeypatch, unknown):
    monkeypatch.setattr(regrowing, "MOST_SMALL_WORK", 100)
    assert assert_plain(awkward_table(2, 400, 3, unknown), globally=False).n_regrown


@pytest.mark.parametrize("unknown", [0, 0.1])
def test_threads_and_row_order_change_nothing(compiled, unknown):
    frame = awkward_table(0, 12_000, 2, unknown)
    alone = fit(frame, n_jobs=1, global_pruning=False).model_.tree
    assert_same_tree(alone, fit(frame.sample(frac=1, random_state=0), n_jobs=4, global_pruning=False).model_.tree)


def test_not_applicable_has_a_branch_of_its_own(tmp_path):
    frame = pd.DataFrame({"x": [-np.inf] * 6 + [*range(12)], "y": list("nnnnnnllllllhhhhhh")})
    fit(frame).save(tmp_path / "model.json")
    loaded = tw.load(tmp_path / "model.json")
    assert loaded.rules()["conditions"].tolist() == ["x <= 5", "x > 5", "x = N/A"]
    assert loaded.predict(frame).tolist() == frame["y"].tolist()
    assert fit(frame, kind=tw.C50RulesClassifier).predict(frame).tolist() == frame["y"].tolist()


def test_a_leaf_that_no_row_reached_answers_as_its_parent():
    frame = pd.DataFrame({"x": pd.Categorical(["a"] * 15 + ["b"] * 5, list("abc")), "y": ["p"] * 15 + ["q"] * 5})
    assert fit(frame).predict_proba(pd.DataFrame({"x": ["c"]})).tolist() == [[0.75, 0.25]]


def test_a_soft_threshold_shares_the_rows_near_it(mode, tmp_path):
    # No errors, so the first value on each side is a bound: 4 and 8, around 6.
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 8, 9, 10, 11], "y": list("aaaabbbb")})
    fit(frame, soft_thresholds=True).save(tmp_path / "model.json")
    shares = tw.load(tmp_path / "model.json").predict_proba(pd.DataFrame({"x": [4, 4.02, 5, 6, 7, 8]}))[:, 0]
    assert shares == pytest.approx([1, 1, 0.75, 0.5, 0.25, 0])


@pytest.mark.parametrize("kind", [tw.C50Classifier, tw.C50RulesClassifier])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_costly_mistake_becomes_rarer(compiled, kind, n_classes):
    frame = random_table(0, 1500, n_classes, 0.05)
    costs = {("c0", f"c{other}"): 6 for other in range(1, n_classes)}
    missed = [
        ((fit(frame, None, kind, costs=c).predict(frame) != "c0") & (frame["y"] == "c0")).sum() for c in (None, costs)
    ]
    assert missed[1] < 0.7 * missed[0]


def test_a_mistake_that_costs_nothing_is_always_risked():
    frame = random_table(0, 100, 2)
    assert (fit(frame, costs={("c0", "c1"): 0}).predict(frame)[frame["y"] == "c1"] == "c1").all()


@pytest.mark.parametrize("kind", [tw.C50Classifier, tw.C50RulesClassifier])
def test_boosted_trials_vote_with_their_confidence_and_survive_saving(compiled, kind, tmp_path):
    frame = awkward_table(0, 500)
    fit(frame, None, kind, trials=5).save(tmp_path / "model.json")
    boosted = tw.load(tmp_path / "model.json")
    predictor, (votes, surest) = boosted.model_.predictor, np.zeros((2, 500, 3))
    assert isinstance(predictor, Boosted)
    assert boosted.to_text().count("Trial ") == boosted.rules()["tree"].max() == 5
    for trial in predictor.trees:
        one = kind(formula="y ~ .")._adopt(replace(boosted.model_, predictor=trial))
        if kind is tw.C50Classifier:
            confidences = one.predict_proba(frame).max(axis=1)
        else:
            confidences = trial.rules["confidence"][one.apply(frame) - 1]
        cells = np.arange(500), one.classes_.searchsorted(one.predict(frame))
        votes[cells] += confidences
        surest[cells] = np.maximum(surest[cells], confidences)
    shares = votes / votes.sum(axis=1, keepdims=True)
    if kind is tw.C50RulesClassifier:
        # No surer than the winning class's surest trial.
        shares = 1 / 3 + (shares - 1 / 3) * (surest[np.arange(500), votes.argmax(axis=1), None] - 1 / 3) / (2 / 3)
    np.testing.assert_allclose(boosted.predict_proba(frame), shares)
    with pytest.raises(tw.TreewrightError, match="trials=1"):
        boosted.apply(frame)


def test_a_boosted_file_without_trials_is_damaged(tmp_path):
    fit(random_table(0, 100), trials=3).save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    assert document["boosted"]
    (tmp_path / "model.json").write_text(json.dumps(document | {"boosted": []}))
    with pytest.raises(tw.TreewrightError, match="damaged"):
        tw.load(tmp_path / "model.json")


def test_two_trials_cannot_vote():
    with pytest.raises(tw.TreewrightError, match="trials=2 is not allowed"):
        fit(random_table(0, 30), trials=2)


def test_utility_order_numbers_the_same_rules_by_the_errors_that_they_save(compiled):
    frame = random_table(0, 600)
    by_class, by_utility = (fit(frame, None, tw.C50RulesClassifier, utility_order=flag) for flag in (False, True))
    assert sorted(by_class.rules()["conditions"]) == sorted(by_utility.rules()["conditions"])
    rule_set = by_utility.model_.predictor

    def errors_without(index):
        kept = np.delete(np.arange(len(rule_set)), index)
        fewer = replace(rule_set, rules=rule_set.rules[kept], class_weights=rule_set.class_weights[kept])
        one = tw.C50RulesClassifier(formula="y ~ .")._adopt(replace(by_utility.model_, predictor=fewer))
        return ((one.predict(frame) != frame["y"]) | (one.apply(frame) == 0)).sum()

    errors = [errors_without(index) for index in range(len(rule_set) - 1)]
    assert errors[-1] == min(errors) < max(errors)


def test_winnowing_drops_noise_and_keeps_the_signal(compiled):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 30))).add_prefix("x")
    frame["y"] = (frame["x3"] > 0) ^ (frame["x7"] > 1)
    assert np.flatnonzero(fit(frame, winnow=True).feature_importances_).tolist() == [3, 7]


def test_more_levels_than_can_be_merged_in_pairs_are_pooled_by_likeness(compiled):
    rng, n_levels = np.random.default_rng(0), 3 * subsets.MOST_BLOCKS
    codes = rng.integers(n_levels, size=60_000)
    classes = np.where(rng.random(len(codes)) < 0.7, codes % 2, rng.integers(4, size=len(codes)))
    frame = pd.DataFrame({"x": pd.Categorical(codes), "y": classes})
    fitted = fit(frame, subsets=True)
    assert fitted.get_n_leaves() == 2
    assert (fitted.predict(frame) == codes % 2).all()


@needs_shared
def test_on_adult_subsets_give_a_small_and_accurate_tree(compiled):
    train, test = (tw.read(SHARED / "data" / "adult" / f"adult.{part}") for part in ("data", "test"))
    fitted = tw.C50Classifier(subsets=True, formula="class ~ .").fit(train)
    assert (fitted.predict(test) != test["class"]).mean() <= 0.133
    assert tree_size(fitted.model_.tree) <= 110
