"""CART's controls against scikit-learn's, and its searches against brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import random_table, with_numeric_target

import treewright as tw

seeds = st.integers(0, 10**6)
STUMP = {"cp": None, "max_depth": 1, "min_samples_split": 2, "min_samples_leaf": 1}


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 4},
        {"min_samples_split": 0.1},
        {"min_samples_leaf": 0.05},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 0.004},
        {"max_leaf_nodes": 13},
    ],
    ids=lambda limits: next(iter(limits)),
)
def test_a_limit_gives_scikit_learns_tree(compiled, criterion, limits):
    # Uneven weights leave no ties, which scikit-learn would break at random.
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(3000, 4)).astype(np.float32), rng.uniform(0.5, 2, 3000)
    X[:, 1] = X[:, 1].round(1)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=3000)
    settings = {"criterion": criterion, "min_samples_split": 2, "min_samples_leaf": 10} | limits
    ours, theirs = tw.CARTRegressor, DecisionTreeRegressor
    if criterion != "squared_error":
        ours, theirs, y = tw.CARTClassifier, DecisionTreeClassifier, np.digitize(y, [-1, 1])
        settings["class_weight"] = {0: 2, 1: 1, 2: 1.5}
    ours, theirs = ours(cp=None, max_surrogates=0, **settings).fit(X, y, weights), theirs(**settings).fit(X, y, weights)
    assert ours.get_n_leaves() == theirs.get_n_leaves() == len(set(zip(ours.apply(X), theirs.apply(X), strict=True)))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def impurity(y):
    return ((y - y.mean()) ** 2).sum() if y.dtype == float else len(y) - (y.value_counts() ** 2).sum() / len(y)


@given(seeds, st.sampled_from([0, 2, 4]))
def test_the_grouping_is_the_best_of_all(mode, seed, n_classes):
    frame = random_table(seed, 60, n_classes or 3)[["town", "y"]].replace({"town": {"t7": "t0", "t8": "t1"}})
    frame = frame if n_classes else with_numeric_target(frame)
    towns, y = sorted(set(frame["town"])), frame["y"]
    masks = (
        frame["town"].isin(some) for size in range(1, len(towns)) for some in itertools.combinations(towns[1:], size)
    )
    best = impurity(y) - min(impurity(y[mask]) + impurity(y[~mask]) for mask in masks)
    assert tw.fit("y ~ .", frame, "cart", **STUMP).model_.tree.nodes["score"][0] == pytest.approx(best, abs=1e-9)


def test_many_levels_are_ordered_by_their_principal_component(mode, caplog):
    # No one class's share tells the two kinds of shop apart, but that of a and b together does.
    shops = np.arange(1200) % 40
    frame = pd.DataFrame(
        {
            "shop": shops.astype(str),
            "y": np.array(list("abcd"))[shops % 2 * 2 + (np.arange(1200) // 40 + 1 > shops % 31)],
        }
    )
    fitted = tw.fit("y ~ .", frame, "cart", **STUMP)
    assert len(set(zip(fitted.apply(frame), shops % 2, strict=True))) == 2
    assert "Not every grouping is tried for 'shop'" in caplog.text


@pytest.mark.parametrize("settings", [{"max_features": 1}, {"splitter": "random"}])
def test_what_is_drawn_at_random_depends_on_the_seed_alone(compiled, settings):
    frame = random_table(0, 12_000, unknown=0.05)
    one, same, other = (
        tw.fit("y ~ .", frame, "cart", cp=None, random_state=seed, n_jobs=n_jobs, **settings)
        for seed, n_jobs in [(1, 1), (1, 3), (2, 1)]
    )
    assert one.to_text() == same.to_text() != other.to_text()
    assert one.score(frame) > 0.6


def test_more_columns_are_drawn_until_one_offers_a_test():
    frame = pd.DataFrame({f"constant{number}": 0 for number in range(9)} | {"x": [0, 1] * 20, "y": ["a", "b"] * 20})
    assert all(tw.fit("y ~ .", frame, "cart", max_features=1, random_state=seed).score(frame) == 1 for seed in range(5))


@pytest.mark.parametrize(
    ("x", "condition"),
    [([2.69, 2.7], "x <= 2.695"), ([0.1, 0.2], "x <= 0.15"), ([1, 2], "x < 1.5"), ([0.1, 0.7], "x < 0.4")],
)
def test_a_midpoint_is_tidied_without_moving_a_row_that_holds_it(mode, x, condition):
    fitted = tw.fit("y ~ .", {"x": x * 20, "y": ["a", "b"] * 20}, "cart")
    assert f"2) {condition}: a" in fitted.to_text()
    shown = float(condition.split()[-1])
    assert fitted.predict({"x": [shown]})[0] == ("a" if shown < (x[0] + x[1]) / 2 else "b")


def test_costs_change_the_answer_but_not_the_probabilities(tmp_path):
    frame = {"x": [0] * 40, "y": ["good"] * 30 + ["bad"] * 10}
    tw.fit("y ~ .", frame, "cart", costs={("bad", "good"): 5}).save(tmp_path / "model.json")
    fitted = tw.load(tmp_path / "model.json")
    assert (fitted.predict(frame)[0], fitted.predict_proba(frame)[0].tolist()) == ("bad", [0.25, 0.75])
    assert fitted.costs == {("bad", "good"): 5}


@pytest.mark.parametrize(
    ("learner", "settings", "message"),
    [
        ("cart", {"costs": {("c0", "c9"): 2}}, "costs names 'c9'"),
        ("cart", {"costs": {("c0", "c1"): 0, ("c0", "c2"): 0}}, "every error on the class 'c0' free"),
        ("cart", {"priors": [0.5, 0.5]}, "a share for each of the classes"),
        ("cart", {"cv": [0, 1]}, "one for each row"),
        ("cart", {"cp": None, "cp_rule": "1se"}, "Give a cp"),
        ("cart", {"task": "regression"}, "holds categories, not numbers"),
        ("ctree", {"costs": {("c0", "c1"): 2}}, "ctree has no setting 'costs'.*'cart'"),
        ("id3", {"task": "numbers"}, "predicts classes, not numbers. Use one of 'compact', 'cart'"),
        ("forest", {"pruning": "pep"}, "forest has no setting 'pruning'"),
    ],
)
def test_a_setting_that_does_not_apply(learner, settings, message):
    with pytest.raises(tw.TreewrightError, match=message):
        tw.fit("y ~ .", random_table(0, 200), learner, **settings)
