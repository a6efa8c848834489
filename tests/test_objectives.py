"""Objectives for numbers, and Poisson trees against scikit-learn's."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import treewright as tw
from treewright.model.objectives import OBJECTIVES, SquaredError
from treewright.runtime import kernel

UNPRUNED = {"criterion": "poisson", "cp": None, "max_surrogates": 0, "min_samples_split": 2}


def counts(seed, n_rows):
    """The last column has few values. Uneven weights leave no ties."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n_rows, 2)), rng.integers(5, size=n_rows)]).astype(np.float32)
    return X, rng.poisson(np.exp(X[:, 0] - 0.4 * X[:, 2] + 0.5 * (X[:, 1] > 0))), rng.uniform(0.5, 2, n_rows)


def half_deviance(y, predicted, weights):
    return mean_poisson_deviance(y, predicted, sample_weight=weights) / 2


@pytest.mark.parametrize("name", OBJECTIVES)
def test_plain_sums_give_the_gain_of_a_split(name):
    objective, (_, y, weights) = OBJECTIVES[name], counts(0, 50)
    by_rows, by_sums = [], []
    for part in (slice(None), slice(20), slice(20, None)):
        sums, mean = (weights[part].sum(), weights[part] @ y[part]), np.average(y[part], weights=weights[part])
        by_rows.append(weights[part] @ objective.loss_of(y[part], mean))
        by_sums.append(objective.loss_of_sums(*sums))
        assert by_rows[-1] <= objective.loss_bound(mean, weights[part] @ (y[part] - mean) ** 2) * (1 + 1e-12)
    assert np.dot(by_rows, [1, -1, -1]) == pytest.approx(np.dot(by_sums, [1, -1, -1]))


@pytest.mark.parametrize("limit", [{"max_depth": 4}, {"max_leaf_nodes": 9}, {"min_impurity_decrease": 0.004}])
@pytest.mark.parametrize("seed", range(3))
def test_a_poisson_tree_is_scikit_learns(mode, seed, limit):
    X, y, weights = counts(seed, 3000 if mode == "compiled" else 300)
    ours = tw.CARTRegressor(min_samples_leaf=10, **UNPRUNED, **limit).fit(X, y, weights)
    theirs = DecisionTreeRegressor(criterion="poisson", min_samples_leaf=10, **limit).fit(X, y, weights)
    assert ours.get_n_leaves() == theirs.get_n_leaves() > 3
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_pruning_goes_by_deviance_before_and_after_saving(mode, tmp_path):
    X, y, weights = counts(3, 300)
    tw.CARTRegressor(min_samples_leaf=15, **UNPRUNED).fit(X, y, weights).save(tmp_path / "model.json")
    ours, theirs = tw.load(tmp_path / "model.json"), DecisionTreeRegressor(criterion="poisson", min_samples_leaf=15)
    expected, path = theirs.cost_complexity_pruning_path(X, y, weights), ours.pruning_path(X, y, sample_weight=weights)
    np.testing.assert_allclose(path["alpha"], expected.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(path["training_error"], expected.impurities)
    np.testing.assert_allclose(path["error"], expected.impurities)
    change = ours.prune("depth", max_depth=0).pruning_
    assert change["training_error_after"] == pytest.approx(expected.impurities[-1])
    assert "Poisson" in change["loss"]


def test_the_table_of_cp_values_is_relative_to_the_roots_deviance():
    X, y, weights = counts(4, 300)
    tree = tw.CARTRegressor(criterion="poisson", cv=3).fit(X, y, weights)
    root = half_deviance(y, np.full(len(y), np.average(y, weights=weights)), weights)
    assert tree.cp_table_["rel_error"].iloc[-1] == pytest.approx(half_deviance(y, tree.predict(X), weights) / root)
    assert tree.cp_table_["cp"].iloc[-1] == pytest.approx(0.01)


def test_levels_get_their_best_grouping_and_none_of_only_zeros(mode):
    rng = np.random.default_rng(0)
    levels = rng.integers(6, size=200)
    y = rng.poisson(np.array([0, 0.1, 3, 0.3, 9, 1])[levels])
    frame = pd.DataFrame({"x": np.array(list("abcdef"))[levels], "y": y})
    tree = tw.fit("y ~ x", frame, "cart", task="regression", max_depth=1, **UNPRUNED)
    sides = [(code >> levels) & 1 for code in range(1, 32)]
    means = [np.array([y[side == 0].mean(), y[side == 1].mean()])[side] for side in sides]
    least = min(half_deviance(y, mean, None) for mean in means if mean.all())
    assert half_deviance(y, tree.predict(frame), None) == pytest.approx(least)


def test_a_poisson_tree_on_disk_is_the_one_in_memory(compiled):
    X, y, _ = counts(5, 9000)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    frame["a"] = frame["a"].mask(frame.index % 9 == 0)
    settings = {"task": "regression", "criterion": "poisson", "cp": 0.001}
    on_disk, in_memory = (tw.fit("y ~ .", frame, "cart", memory_limit=limit, **settings) for limit in ("1MB", None))
    np.testing.assert_allclose(on_disk.predict(frame), in_memory.predict(frame))


class Ridge(SquaredError):
    """Least squares whose leaves are drawn toward 0, as if each had 20 more rows there."""

    @kernel
    def leaf_value(self, weight, mean):
        return mean * weight / (weight + 20)


def test_a_leaf_predicts_the_value_that_its_objective_gives(monkeypatch):
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    monkeypatch.setitem(OBJECTIVES, "squared_error", Ridge())
    X, y, _ = counts(9, 200)
    tree = tw.CARTRegressor(max_depth=2, cp=None).fit(X, y)
    by_leaf = pd.Series(y).groupby(tree.apply(X))
    expected = by_leaf.transform(lambda own: own.sum() / (len(own) + 20))
    np.testing.assert_allclose(tree.predict(X), expected)
    np.testing.assert_allclose(tree.rules()["mean"], by_leaf.mean())
    assert tree.pruning_path(X, y)["training_error"].iloc[0] == pytest.approx(((y - expected) ** 2).mean())
    forest = tw.ForestRegressor(n_estimators=2, bootstrap=False, max_features=3, max_depth=2, min_samples_leaf=7)
    np.testing.assert_allclose(forest.fit(X, y).predict(X), expected)


def test_a_poisson_forest_never_predicts_zero():
    X, y, _ = counts(6, 100)
    assert tw.ForestRegressor(n_estimators=3, criterion="poisson").fit(X, y).predict(X).min() > 0


@pytest.mark.parametrize(("y", "words"), [([1, -2, 3], "holds -2"), ([0, 0, 0], "is 0 in every row")])
def test_a_target_that_is_no_count_is_refused(y, words):
    with pytest.raises(tw.TreewrightError, match=words):
        tw.CARTRegressor(criterion="poisson").fit([[1], [2], [3]], y)


def test_a_saved_objective_is_checked(tmp_path):
    path = tmp_path / "model.json"
    tw.CARTRegressor(criterion="poisson").fit(*counts(7, 60)).save(path)
    path.write_text(json.dumps(json.loads(path.read_text())).replace('"objective": "poisson"', '"objective": "other"'))
    with pytest.raises(tw.TreewrightError, match="objective"):
        tw.load(path)


@pytest.mark.parametrize("learner", ["cart", "ctree"])
def test_a_forced_column_of_a_tree_for_numbers_is_cut_by_least_squares(learner):
    X, y, _ = counts(8, 200)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    ours = tw.fit("y ~ .", frame, learner, task="regression", first_split="b", max_depth=1)
    theirs = DecisionTreeRegressor(max_depth=1, min_samples_leaf=7).fit(X[:, [1]], y)
    np.testing.assert_allclose(ours.predict(frame), theirs.predict(X[:, [1]]))
