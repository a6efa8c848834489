"""What every estimator must do."""

import inspect
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import assert_same_tree, random_table

import treewright as tw
from treewright.cli.settings import settings_help
from treewright.estimators.functions import ESTIMATORS
from treewright.learn.registry import LEARNERS

every_learner = pytest.mark.parametrize("learner", LEARNERS)


@parametrize_with_checks([estimator() for estimator in ESTIMATORS.values()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_learner
def test_settings_agree_in_the_signature_the_docs_the_help_and_the_file(learner, tmp_path):
    defaults = {field.name: field.default for field in LEARNERS[learner].settings.fields()}
    estimator = ESTIMATORS[learner]
    assert {name: entry.default for name, entry in inspect.signature(estimator).parameters.items()} == defaults
    for name, default in defaults.items():
        assert f"\n{name} : " in estimator.__doc__
        assert f"{name}={default}" in settings_help()
    tw.fit("y ~ .", random_table(0, 30), learner).save(tmp_path / "model.json")
    assert tw.load(tmp_path / "model.json").get_params() == defaults | {"formula": "y ~ ."}


@every_learner
def test_it_works_in_scikit_learns_tools_on_a_raw_frame(learner):
    frame = random_table(0, 300, 2, unknown=0.1)
    X, y = frame.drop(columns="y"), frame["y"]
    pipeline = make_pipeline(FunctionTransformer(), ESTIMATORS[learner]())
    assert cross_val_score(pipeline, X, y, cv=3, scoring="roc_auc", error_score="raise").mean() > 0.6
    search = GridSearchCV(ESTIMATORS[learner](formula="y ~ . - tied"), {"max_depth": [0, 3]}, cv=3).fit(X, y)
    assert search.best_params_ == {"max_depth": 3}
    assert "tied" not in clone(search.best_estimator_).fit(frame).feature_names_in_


@every_learner
@pytest.mark.parametrize("unknown", [0, 0.2])
def test_threads_and_row_order_do_not_change_the_tree(compiled, learner, unknown):
    frame = random_table(3, 20_000, unknown=unknown)
    one = tw.fit("y ~ .", frame, learner, n_jobs=1).model_.tree
    for n_jobs, rows in [(2, frame), (5, frame.sample(frac=1, random_state=0))]:
        assert_same_tree(one, tw.fit("y ~ .", rows, learner, n_jobs=n_jobs).model_.tree)


@every_learner
@given(st.integers(0, 10**6), st.integers(1, 200), st.sampled_from([0, 0.3]))
def test_modes_saving_and_pickling_change_no_answer(monkeypatch, tmp_path, learner, seed, n_rows, unknown):
    frame, new = random_table(seed, n_rows, unknown=unknown), random_table(seed + 1, 50, unknown=0.3)
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    fitted = tw.fit("y ~ .", frame, learner)
    probabilities = fitted.predict_proba(new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    fitted.save(tmp_path / "model.json")
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "compiled")
    for other in (
        tw.fit("y ~ .", frame, learner),
        tw.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(fitted)),
    ):
        assert_same_tree(fitted.model_.tree, other.model_.tree)
        assert other.to_text() == fitted.to_text()
        np.testing.assert_allclose(other.predict_proba(new), probabilities, atol=1e-12)
        np.testing.assert_array_equal(other.predict(new), fitted.predict(new))


@every_learner
@given(st.integers(0, 10**6), st.integers(0, 4), st.integers(1, 12))
def test_limits_on_depth_and_leaves_hold(compiled, learner, seed, max_depth, max_leaf_nodes):
    frame = random_table(seed, 400, unknown=0.1)
    assert tw.fit("y ~ .", frame, learner, max_depth=max_depth).get_depth() <= max_depth
    assert tw.fit("y ~ .", frame, learner, max_leaf_nodes=max_leaf_nodes).get_n_leaves() <= max_leaf_nodes


def test_apply_gives_the_numbers_of_the_text():
    iris = tw.example("iris")
    fitted = tw.fit("Species ~ .", iris, "c45")
    for number, count in zip(*np.unique(fitted.apply(iris), return_counts=True), strict=True):
        assert any(f" {number}) " in line and f"({count}" in line for line in fitted.to_text().splitlines())


def test_importances_are_shares_of_the_fall_in_entropy():
    # The first test saves 4 * 1.5 - 2 bits for each copy of the rows, and the second saves 2.
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, list("aabc") * 5
    assert tw.C45Classifier().fit(X, y).feature_importances_ == pytest.approx([4 / 6, 2 / 6])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"confidence": 25}, "confidence=25 is not allowed. Give a number above 0 and at most 1"),
        ({"min_case": 3}, "no setting 'min_case'. Did you mean 'min_cases'"),
        ({"class_weight": {"c9": 2}}, "class_weight names 'c9'"),
        ({"sample_weight": [-1] * 20}, "weight of row 1 "),
        ({"sample_weight": "town"}, "weights in 'town' are not all numbers"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(tw.TreewrightError, match=message):
        tw.fit("y ~ .", random_table(0, 20), "c45", **settings)
