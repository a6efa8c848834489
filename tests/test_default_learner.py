"""What a person gets with no learner named: the compact tree, its options, and the way back to the classic ones."""

import json

import numpy as np
import pandas as pd
import pytest

import treewright as tw


def stairs(n_steps, n_rows=4000):
    rng = np.random.default_rng(0)
    step = rng.integers(n_steps, size=n_rows)
    return pd.DataFrame({"step": step, "noise": rng.random(n_rows), "y": step + rng.normal(size=n_rows) / 100})


def test_compact_is_the_default_for_classes_and_for_numbers():
    assert type(tw.fit("Species ~ .", tw.example())) is tw.CompactClassifier
    assert type(tw.fit("Petal.Width ~ .", tw.example())) is tw.CompactRegressor


@pytest.mark.parametrize(
    ("target", "setting", "owner"),
    [
        ("Species", {"trials": 3}, "c50"),
        ("Species", {"min_cases": 3}, "c50"),
        ("Species", {"pruning": None}, "c50"),
        ("Petal.Width", {"cp": 0.1}, "cart"),
        ("Petal.Width", {"pruning": None}, "cart"),
    ],
)
def test_a_classic_learners_setting_names_that_learner(target, setting, owner):
    with pytest.raises(tw.TreewrightError, match=f"learner='{owner}' \\(--learner {owner}\\)"):
        tw.fit(f"{target} ~ .", tw.example(), **setting)
    assert tw.fit(f"{target} ~ .", tw.example(), owner, **setting).model_.learner == owner


def test_the_options_are_the_settings(run):
    run("fit iris.csv --target Petal.Width --leaves 5 --increasing Sepal.Width --decreasing Sepal.Length -o m.json")
    limits = {"max_leaf_nodes": 5, "monotonic_cst": {"Sepal.Width": 1, "Sepal.Length": -1}}
    assert limits.items() <= tw.load("m.json").get_params().items()
    assert tw.load("m.json").to_text() == tw.fit("Petal.Width ~ .", tw.example(), **limits).to_text()
    assert json.loads(run("fit iris.csv --learner cart --leaves 2 --json"))["final"]["leaves"] == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--leaves 3 --set max_leaf_nodes=4", "given twice"),
        ("--increasing Sepal.Width --decreasing Sepal.Width", "both name 'Sepal.Width'"),
        ("--learner c45 --increasing Sepal.Width", "--learner compact"),
    ],
)
def test_options_that_disagree_are_refused(run, options, words):
    with pytest.raises(SystemExit, match=words):
        run(f"fit iris.csv {options}")


def test_a_large_tree_comes_with_what_smaller_ones_would_cost(run, compiled):
    frame = stairs(64)
    train, test = frame[:3000], frame[3000:]
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    figures = json.loads(run("fit train.csv --test test.csv --json"))
    assert figures["final"]["leaves"] > 32
    for size in (8, 16, 32):
        misses = tw.fit("y ~ .", tw.read("train.csv"), max_leaf_nodes=size).predict(test) - test["y"]
        assert figures[f"at_most_{size}_leaves"]["test_rmse"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert "--leaves 16" in run("fit train.csv")
    assert "--leaves" not in run("fit train.csv --leaves 40") + run("fit iris.csv")


def test_compare_searches_for_several_sizes_within_its_limit(compiled):
    table = tw.compare("y ~ .", stairs(64, 1500), learners=["compact"], cv=3, max_size=20).table
    assert sorted(table["size"])[:4] == [4, 8, 16, 20]
