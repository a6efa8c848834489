"""What every estimator must do."""

import inspect
import json
import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import QUICK, TREE_LEARNERS, assert_same_tree, random_table, with_numeric_target

import treewright as tw
from treewright.cli.main import main
from treewright.estimators.learners import ESTIMATORS
from treewright.learn.settings import fields_of

KINDS = {key: partial(estimator, **QUICK.get(key[0], {})) for key, estimator in ESTIMATORS.items()}
every_estimator = pytest.mark.parametrize("kind", KINDS, ids="-".join)
every_tree = pytest.mark.parametrize("kind", [key for key in KINDS if key[0] in TREE_LEARNERS], ids="-".join)


def table_for(kind, *arguments, **options):
    frame = random_table(*arguments, **options)
    return frame if kind[1] == "classification" else with_numeric_target(frame)


def fit(kind, frame, **settings):
    return KINDS[kind](formula="y ~ .", **settings).fit(frame)


def allowed_failures(estimator):
    if estimator._learner not in ("c50", "c50-rules", "local-c45", "cart", "forest"):
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "it counts or samples rows, or rescales their weights"}


@parametrize_with_checks([make() for make in KINDS.values()], expected_failed_checks=allowed_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_estimator
def test_settings_agree_in_the_signature_the_docs_the_help_and_the_file(kind, tmp_path, capsys):
    estimator = ESTIMATORS[kind]
    defaults = {field.name: field.default for field in fields_of(estimator)}
    assert {name: entry.default for name, entry in inspect.signature(estimator).parameters.items()} == defaults
    assert all(f"\n{name} : " in estimator.__doc__ for name in defaults)
    main(["learners", "--json"])
    listed = json.loads(capsys.readouterr().out)[kind[0]]["settings"]
    assert {name: one["defaults"][kind[1]] for name, one in listed.items() if kind[1] in one["defaults"]} == defaults
    estimator(formula="y ~ .").fit(table_for(kind, 0, 30)).save(tmp_path / "model.json")
    loaded = tw.load(tmp_path / "model.json")
    assert (type(loaded), loaded.get_params()) == (estimator, defaults | {"formula": "y ~ ."})


@every_estimator
def test_it_works_in_scikit_learns_tools_on_a_raw_frame(kind):
    frame = table_for(kind, 0, 400, 2, unknown=0.05)
    X, y = frame.drop(columns="y"), frame["y"]
    pipeline = make_pipeline(FunctionTransformer(), KINDS[kind]())
    scoring, least = ("roc_auc", 0.6) if kind[1] == "classification" else ("r2", 0.05)
    assert cross_val_score(pipeline, X, y, cv=3, scoring=scoring, error_score="raise").mean() > least
    search = GridSearchCV(KINDS[kind](), {"formula": ["y ~ flag", "y ~ . - tied"]}, cv=3).fit(X, y)
    assert search.best_params_ == {"formula": "y ~ . - tied"}
    assert "tied" not in clone(search.best_estimator_).fit(frame).feature_names_in_


@every_tree
@pytest.mark.parametrize(("unknown", "unknowns"), [(0, "auto"), (0.2, "auto"), (0.2, "branch")])
def test_threads_and_row_order_do_not_change_the_tree(compiled, kind, unknown, unknowns):
    frame = table_for(kind, 3, 20_000, unknown=unknown)
    settings = {"unknowns": unknowns} | ({"cp": 1e-4} if kind[0] == "cart" else {})
    one = fit(kind, frame, n_jobs=1, **settings).model_.tree
    for n_jobs, rows in [(2, frame), (5, frame.sample(frac=1, random_state=0))]:
        assert_same_tree(one, fit(kind, rows, n_jobs=n_jobs, **settings).model_.tree)


@every_estimator
@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 200), st.sampled_from([0, 0.3]), st.booleans())
def test_modes_saving_and_pickling_change_no_answer(monkeypatch, tmp_path, kind, seed, n_rows, unknown, branches):
    frame, new = table_for(kind, seed, n_rows, unknown=unknown), random_table(seed + 1, 50, unknown=0.3)
    settings = {"unknowns": "branch"} if branches and kind[0] in TREE_LEARNERS else {}
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    fitted = fit(kind, frame, **settings)
    method = "predict_proba" if kind[1] == "classification" else "predict"
    figures = getattr(fitted, method)(new)
    assert method == "predict" or figures.sum(axis=1) == pytest.approx(1)
    fitted.save(tmp_path / "model.json")
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "compiled")
    for other in (fit(kind, frame, **settings), tw.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert other.to_text() == fitted.to_text()
        np.testing.assert_allclose(getattr(other, method)(new), figures, atol=1e-12)
        np.testing.assert_allclose(other.feature_importances_, fitted.feature_importances_, atol=1e-12)


@every_tree
@given(st.integers(0, 10**6), st.integers(0, 4), st.integers(1, 12))
def test_limits_on_depth_and_leaves_hold(compiled, kind, seed, max_depth, max_leaf_nodes):
    frame = table_for(kind, seed, 400, unknown=0.1)
    assert fit(kind, frame, max_depth=max_depth).get_depth() <= max_depth
    assert fit(kind, frame, max_leaf_nodes=max_leaf_nodes).get_n_leaves() <= max_leaf_nodes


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
