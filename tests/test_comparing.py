import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from support import SHARED, needs_shared, random_table, with_numeric_target

import treewright as tw
from treewright.estimators.learners import ESTIMATORS
from treewright.learn.registry import LEARNERS

pytestmark = pytest.mark.usefixtures("compiled")


def loans(seed, n_rows):
    """About 4% are bad, and nowhere as many as half."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef"))
    risk = 0.012 + 0.13 * (frame["a"] > 1) + 0.12 * ((frame["b"] > 0.7) & (frame["c"] < -0.5))
    return frame.assign(y=np.where(rng.random(n_rows) < risk, "bad", "good"))


@pytest.mark.parametrize(("is_numeric", "measure"), [(False, "error"), (False, "auc"), (True, "rmse")])
def test_each_row_of_the_table_is_what_its_settings_give_alone(is_numeric, measure):
    frame = random_table(0, 150, unknown=0.05)
    frame = with_numeric_target(frame) if is_numeric else frame
    result = tw.compare("y ~ .", frame, cv=3, max_size=8, measure=measure)
    task = "regression" if is_numeric else "classification"
    assert set(result.table["learner"]) == {name for name, learner in LEARNERS.items() if task in learner.tasks}
    for row in result.table.to_dict("records"):
        alone = tw.cross_validate(ESTIMATORS[row["learner"], task](formula="y ~ .", **row["settings"]), frame, cv=3)
        assert [row[measure], row["standard_error"]] == pytest.approx(alone.summary.loc[measure].tolist()), row
    assert result.best.to_text() == clone(result.best).fit(frame).to_text()
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("seed", range(3))
def test_the_smallest_within_a_standard_error_of_the_best_readable_is_recommended(seed):
    train, test = random_table(seed, 600), random_table(9, 100)
    result = tw.compare("y ~ .", train, cv=5, max_size=20, learners=["cart", "c45"], test=test)
    table = result.table
    readable = table[table["size"] <= 20]
    best = readable.sort_values(["error", "size"]).iloc[0]
    good = readable[readable["error"] <= best["error"] + best["standard_error"]]
    assert table.loc[table["recommended"], "size"].item() == good["size"].min() == result.best.get_n_leaves()
    assert result.test.error == pytest.approx(1 - result.best.score(test))
    assert "optimistic" in str(result)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_gets_a_small_tree_that_orders_the_risk(seed):
    train, test = loans(seed, 4000), loans(99, 50_000)
    result = tw.compare("y ~ .", train, learners=["c45", "cart", "ctree"])
    theirs = DecisionTreeClassifier(max_leaf_nodes=8, random_state=0).fit(train.drop(columns="y"), train["y"])
    their_auc = roc_auc_score(test["y"] == "bad", theirs.predict_proba(test.drop(columns="y"))[:, 0])
    assert result.measure == "auc"
    assert "'bad' is rare" in str(result)
    assert result.best.get_n_leaves() <= 15
    assert tw.evaluate(result.best, test).auc >= their_auc - 0.03
    assert result.best.predict_proba(train)[:, 0].mean() == pytest.approx((train["y"] == "bad").mean())


def test_the_saved_recommendation_keeps_its_result_on_the_test_rows(run):
    test = random_table(9, 100)
    random_table(0, 200).to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    run("compare train.csv --target y --learner cart --folds 3 --test test.csv -o model.json")
    saved = tw.load("model.json")
    assert saved.model_.metadata["test"]["figures"]["error"] == pytest.approx((saved.predict(test) != test["y"]).mean())
    assert not saved.model_.metadata["test"]["held_out"]


def test_costs_or_the_user_choose_the_measure():
    train, options = loans(0, 2000), {"learners": ["cart"], "cv": 3}
    by_cost = tw.compare("y ~ .", train, costs={("bad", "good"): 20}, **options)
    assert by_cost.measure == "cost"
    assert "bad" in by_cost.best.predict(train)
    assert tw.compare("y ~ .", train, measure="error", **options).best.get_n_leaves() == 1


def test_a_learner_that_fails_is_reported_and_the_others_go_on(monkeypatch):
    def fail(table, settings, runner):
        raise MemoryError("no room")

    monkeypatch.setitem(LEARNERS, "id3", replace(LEARNERS["id3"], learn=fail))
    result = tw.compare("y ~ .", random_table(0, 5000), learners=["id3", "cart"], cv=3)
    assert "id3 failed: MemoryError: no room" in str(result)
    assert set(result.table["learner"]) == {"cart"}
    with pytest.raises(tw.TreewrightError, match="Every learner failed"):
        tw.compare("y ~ .", random_table(0, 50), learners="id3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": ["carts"]}, "Did you mean 'cart'"),
        ({"measure": "rmse"}, "'error', 'auc', 'cost'"),
        ({"measure": "cost"}, "needs costs"),
        ({"measure": "auc", "cv": 30}, "No fold holds two classes"),
        ({"max_size": 0}, "max_size=0"),
        ({"test": random_table(0, 9).drop(columns="y")}, "no column 'y'"),
        ({"test": random_table(0, 9).drop(columns="few")}, "lacks 1 column"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(tw.TreewrightError, match=message):
        tw.compare("y ~ .", random_table(0, 30), **options)


def test_a_forest_and_boosting_stand_beside_the_readable_models():
    result = tw.compare("y ~ .", random_table(0, 200), learners=["c50", "forest"], cv=3)
    assert "boosted, trials=10" in str(result)
    assert "forest" in str(result)
    assert "price of readability" in str(result) or "No larger model beats it" in str(result)
    assert not result.table.loc[result.table["unit"] == "leaves in all", "readable"].any()


@needs_shared
def test_a_readable_model_of_adult_is_nearly_as_good_as_any():
    train, test = (tw.read(SHARED / "data" / "adult" / f"adult.{part}") for part in ("data", "test"))
    result = tw.compare("class ~ .", train, test=test, learners=["cart", "c50-rules"])
    assert len(result.best.rules()) <= 60
    assert result.test.error <= 0.14
