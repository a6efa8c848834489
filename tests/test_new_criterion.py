"""The contributors' examples, against a few lines of NumPy."""

import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from support import random_table

import treewright as tw
from treewright.learn.registry import LEARNERS


@pytest.fixture
def tsallis(own_learners, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return import_module("tsallis")


def cost_of(branches, labels, weights, order):
    cost = 0.0
    for branch in np.unique(branches):
        by_class = np.bincount(labels[branches == branch], weights[branches == branch])
        cost += by_class.sum() * (1 - ((by_class / by_class.sum()) ** order).sum()) / (order - 1)
    return cost


def every_test(X):
    for _, column in X.items():
        if column.dtype == float:
            yield from (column.to_numpy() <= value for value in np.unique(column)[:-1])
        else:
            yield column.factorize()[0]


@pytest.mark.parametrize("left_out", [[], ["town", "colour"]])
@pytest.mark.parametrize("order", [1.5, 2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_the_root_has_the_cheapest_test(tsallis, mode, seed, order, left_out):
    rows = random_table(seed, 400, n_classes=2 + seed)
    X, labels = rows.drop(columns=["y", *left_out]), rows["y"].factorize()[0]
    weights = np.random.default_rng(seed).uniform(1, 3, len(rows))

    stump = tsallis.TsallisClassifier(order=order, max_depth=1).fit(X, labels, weights)

    least = min(cost_of(branches, labels, weights, order) for branches in every_test(X))
    assert cost_of(stump.apply(X), labels, weights, order) == pytest.approx(least, rel=1e-9)


def test_the_new_learner_is_pruned_and_saved_like_any_other(tsallis, mode, tmp_path):
    rows = random_table(0, 150, unknown=0.1)
    tree = tw.fit("y ~ .", rows, "tsallis", order=4, pruning="pep")
    tree.save(tmp_path / "model.json")
    loaded = tw.load(tmp_path / "model.json")

    assert 1 < tree.get_n_leaves() < tw.fit("y ~ .", rows, "tsallis", order=4).get_n_leaves()
    assert (type(loaded), loaded.order) == (tsallis.TsallisClassifier, 4)
    np.testing.assert_array_equal(loaded.predict_proba(rows), tree.predict_proba(rows))


@pytest.mark.parametrize("seed", range(3))
def test_the_median_learner_takes_the_cheapest_median(own_learners, monkeypatch, mode, seed):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    rows = random_table(seed, 401)
    X, labels = rows.drop(columns="y"), rows["y"].factorize()[0]

    stump = import_module("median").MedianClassifier(max_leaf_nodes=2).fit(X, labels)

    medians = [column.to_numpy() <= column.median() for _, column in X.select_dtypes(float).items()]
    cheapest = min(medians, key=lambda is_low: cost_of(is_low, labels, np.ones(len(X)), order=2))
    np.testing.assert_array_equal(stump.apply(X) == 2, cheapest)


def test_a_learner_without_an_estimator_is_refused_with_the_cure(own_learners):
    LEARNERS["bare"] = replace(LEARNERS["id3"], name="bare")
    with pytest.raises(tw.TreewrightError, match=r"'bare' has no estimator for classification.*_learner = 'bare'"):
        tw.fit("Species ~ .", tw.example("iris"), "bare")


SCALED = """
from typing import NamedTuple
import numpy as np
from treewright.engine.criterion import impurity_of
from treewright.runtime import Runner, kernel

class Scaled(NamedTuple):
    unused: int = 0

    @kernel
    def term(self, weight):
        return FACTOR * weight

    @kernel
    def impurity(self, weight, terms):
        return terms

print(Runner(0).call(impurity_of, Scaled(), np.ones(1), np.arange(1)))
"""


@pytest.mark.parametrize("source", [["-m", "scaled"], ["-"]], ids=["file", "typed"])
def test_an_edited_criterion_is_compiled_again(source, compiled, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for factor in ("2.0", "30.0"):
        code = SCALED.replace("FACTOR", factor)
        (tmp_path / "scaled.py").write_text(code)
        done = subprocess.run([sys.executable, *source], input=code, cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout.strip() == factor, done.stderr
