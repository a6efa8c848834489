import numpy as np
import pandas as pd
import pytest
from support import SHARED, assert_same_tree, needs_shared, random_table, with_numeric_target

import treewright as tw
from treewright.model.model import outcome_on


@pytest.mark.parametrize("numeric", [False, True])
def test_the_forest_is_the_mean_of_its_trees(mode, numeric):
    frame = random_table(0, 80, unknown=0.1)
    frame = with_numeric_target(frame) if numeric else frame
    fitted = tw.fit("y ~ .", frame, "forest", n_estimators=5, min_samples_leaf=3)
    outcomes = [outcome_on(tree, frame) for tree in fitted.model_.predictor.trees]
    expected = np.mean([one.answers() if numeric else one.probabilities(np.arange(3)) for one in outcomes], axis=0)
    np.testing.assert_allclose(fitted.predict(frame) if numeric else fitted.predict_proba(frame), expected)


def test_a_seed_gives_one_forest_on_any_number_of_threads(compiled):
    frame = random_table(0, 5000, unknown=0.1)
    one, same, other = (
        tw.fit("y ~ .", frame, "forest", n_estimators=12, random_state=seed, n_jobs=n_jobs)
        for seed, n_jobs in [(1, 1), (1, 3), (2, 1)]
    )
    for tree, twin in zip(one.model_.predictor.trees, same.model_.predictor.trees, strict=True):
        assert_same_tree(tree, twin)
    assert one.oob_error_ == same.oob_error_ != other.oob_error_


@pytest.mark.parametrize("numeric", [False, True])
def test_the_out_of_bag_score_is_that_on_new_rows(compiled, numeric):
    frame = random_table(0, 12_000)
    frame = with_numeric_target(frame) if numeric else frame
    fitted = tw.fit("y ~ .", frame[:6000], "forest", n_estimators=60)
    assert fitted.oob_score_ == pytest.approx(fitted.score(frame[6000:]), abs=0.03)
    assert fitted.oob_score_ < fitted.score(frame[:6000]) - 0.1


def test_permutation_importance_sees_through_noise(compiled):
    frame = random_table(0, 4000).assign(noise=np.random.default_rng(1).random(4000))
    fitted = tw.fit("y ~ .", frame[:2000], "forest", importance="permutation")
    for rises in (
        pd.Series(fitted.permutation_importances_, fitted.feature_names_in_),
        fitted.permutation_importances(frame[2000:]),
    ):
        assert abs(rises["noise"]) < 0.015
        assert rises.idxmax() == "dense"
    assert fitted.feature_importances_.sum() == pytest.approx(1)


@needs_shared
def test_the_error_is_close_to_rangers(compiled):
    reference = pd.read_csv(SHARED / "reference/forest.csv").query("program == 'ranger'").dropna(subset="test_error")
    errors = []
    for name in reference["dataset"]:
        train, test = (tw.read(SHARED / "data" / name / f"{name}.{part}") for part in ("data", "test"))
        errors.append(1 - tw.fit("class ~ .", train, "forest", n_estimators=500).score(test))
    assert np.mean(errors) <= reference["test_error"].mean() + 0.007
