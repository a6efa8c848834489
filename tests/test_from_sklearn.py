"""Imported models give scikit-learn's own answers, with unknowns and with values at the cuts."""

import numpy as np
import pandas as pd
import pytest
from engines import assert_agrees
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import random_table, with_numeric_target

import treewright as tw

NUMBERS, TEXTS = ["dense", "tied", "few"], ["colour", "town"]
MODELS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "best first, balanced": DecisionTreeClassifier(max_leaf_nodes=12, class_weight="balanced", random_state=0),
    "numbers": DecisionTreeRegressor(min_samples_leaf=3, random_state=0),
    "forest": RandomForestClassifier(7, random_state=0),
    "extra trees for numbers": ExtraTreesRegressor(4, random_state=0),
}
ENCODERS = {
    "one-hot": OneHotEncoder(),
    "one-hot, dropped and infrequent": OneHotEncoder(drop="first", max_categories=5, sparse_output=False),
    "ordinal": OrdinalEncoder(),
    "ordinal, unseen as missing": OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
}


def table(seed, name=""):
    frame = random_table(seed, 150, unknown=0.15).astype(dict.fromkeys(TEXTS, object))
    frame = with_numeric_target(frame) if "numbers" in name else frame
    return frame[NUMBERS + TEXTS], frame["y"]


def assert_same_answers(theirs, ours, rows):
    if hasattr(theirs, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-12)
        assert ours.predict(rows).tolist() == theirs.predict(rows).tolist()
    else:
        np.testing.assert_allclose(ours.predict(rows), theirs.predict(rows), atol=1e-12)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_numbers_at_and_beside_every_cut(started, tmp_path, name, seed):
    (X, y), rng = table(seed, name), np.random.default_rng(seed)
    theirs, rows = clone(MODELS[name]).fit(X[NUMBERS], y), pd.concat([X[NUMBERS]] * 2, ignore_index=True)
    tree = getattr(theirs, "estimators_", [theirs])[0].tree_
    for position, column in enumerate(NUMBERS):
        cuts = tree.threshold[(tree.feature == position) & np.isfinite(tree.threshold)]
        single = [np.nextafter(cuts.astype(np.float32), np.float32(to)) for to in (-1e9, 1e9)]
        near = np.concatenate([cuts, np.nextafter(cuts, np.inf), cuts.round(2), *single, [np.nan]])
        rows.loc[150:, column] = rng.choice(near, 150)
    tw.from_sklearn(theirs).save(tmp_path / "model.json")
    ours = tw.load(tmp_path / "model.json")
    assert_same_answers(theirs, ours, rows)
    assert_agrees(started("python" if hasattr(theirs, "estimators_") else "sqlite"), ours, rows)


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("name", ["tree", "forest"])
def test_a_pipeline_gives_tests_on_the_original_categories(name, encoder):
    (X, y), rows = table(0), table(1)[0]
    encoding = make_column_transformer((ENCODERS[encoder], TEXTS), remainder="passthrough", sparse_threshold=0)
    theirs = clone(make_pipeline(encoding, MODELS[name])).fit(X, y)
    ours = tw.from_sklearn(theirs, target="outcome")
    assert_same_answers(theirs, ours, rows.replace("t1", "t99") if "unseen" in encoder else rows)
    assert ours.feature_names_in_.tolist() == NUMBERS + TEXTS
    assert ours.rules()["conditions"].str.contains(r"town (?:=|!=|in|not in) \{?t\d").any()


def test_an_array_with_an_encoder_alone():
    X, y = np.random.default_rng(0).integers(4, size=(2, 200, 3))
    theirs = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier(random_state=0)).fit(
        X, y[:, 0]
    )
    assert_same_answers(theirs, tw.from_sklearn(theirs), np.vstack([X, X + 1]))


def test_the_figures_are_those_of_the_training_rows():
    iris = tw.example("iris")
    theirs = DecisionTreeClassifier(max_depth=2, random_state=0).fit(iris.iloc[:, :4], iris["Species"])
    ours = tw.from_sklearn(theirs, target="Species")
    assert (
        ours.rules()["rows"].tolist() == pd.Series(theirs.apply(iris.iloc[:, :4])).value_counts().sort_index().tolist()
    )
    assert ours.recount(iris).rules()["conditions"].tolist()[-1] == "Petal.Width > 1.75"
    with pytest.raises(tw.TreewrightError, match="imported"):
        clone(ours)


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (GradientBoostingClassifier(n_estimators=1), "not GradientBoostingClassifier"),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()), "StandardScaler cannot be turned"),
        (DecisionTreeRegressor(criterion="absolute_error"), "does not keep the spread"),
        (make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier()), "never saw differently"),
    ],
)
def test_what_cannot_be_held_exactly_is_refused(theirs, message):
    values = [1.0, 2.0, np.nan if "never saw" in message else 3.0] * 9
    with pytest.raises(tw.TreewrightError, match=message):
        tw.from_sklearn(theirs.fit(pd.DataFrame({"x": values}), [0, 0, 1] * 9))


def test_a_model_must_be_fitted():
    with pytest.raises(tw.TreewrightError, match="not fitted"):
        tw.from_sklearn(DecisionTreeClassifier())


def test_an_imported_tree_has_segments_of_its_rarer_class():
    X = pd.DataFrame({"x": np.arange(100.0)})
    rows = X.assign(y=np.where(X["x"] < 20, "bad", "good"))
    table = tw.segments(tw.from_sklearn(DecisionTreeClassifier().fit(X, rows["y"])), rows).table
    assert table[["rows", "rate"]].to_numpy().tolist() == [[20, 1], [80, 0]]
