import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import random_table, with_numeric_target

import treewright as tw
from treewright.learn.ctree.association import upper_tail

STUMP = {"alpha": 1, "max_depth": 1, "min_samples_leaf": 1}


@given(st.floats(0, 5), st.integers(1, 50_000))
def test_the_chi_squared_tail_is_scipys(ratio, degrees):
    assert upper_tail(ratio * degrees, degrees) == pytest.approx(
        stats.chi2.sf(ratio * degrees, degrees), rel=1e-8, abs=1e-300
    )


@given(st.integers(0, 10**6), st.sampled_from(["dense", "few", "town"]), st.booleans())
def test_the_statistic_is_strasser_and_webers(mode, seed, name, numeric):
    frame = random_table(seed, 120, unknown=0.1)[[name, "y"]]
    frame = with_numeric_target(frame) if numeric else frame
    g, h = (pd.get_dummies(frame.dropna()[[column]], dtype=float).to_numpy() for column in frame)
    n, m, variance = len(g), g.sum(axis=0), np.atleast_2d(np.cov(h.T, ddof=0))
    covariance = (n * np.kron(variance, g.T @ g) - np.kron(variance, np.outer(m, m))) / (n - 1)
    excess = (g.T @ h - np.outer(m, h.mean(axis=0))).ravel("F")
    statistic = excess @ np.linalg.pinv(covariance, 1e-10) @ excess
    root = tw.fit("y ~ .", frame, "ctree", **STUMP).model_.tree.nodes[0]
    assert root["score"] == pytest.approx(statistic)
    assert root["p_value"] == pytest.approx(stats.chi2.sf(statistic, np.linalg.matrix_rank(covariance, 1e-8)))


def test_an_ordered_target_is_tested_by_its_level_numbers():
    frame = random_table(0, 200)
    ordered = tw.fit("y ~ dense", frame.assign(y=pd.Categorical(frame["y"], ordered=True)), "ctree", **STUMP)
    correlation = np.corrcoef(frame["dense"], frame["y"].str[1].astype(int))[0, 1]
    assert ordered.model_.tree.nodes["score"][0] == pytest.approx(199 * correlation**2)
    assert ordered.predict_proba(frame).shape == (200, 3)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_scale_of_a_column_does_not_matter(scale):
    frame = random_table(0, 300)
    scaled = frame.assign(dense=frame["dense"] * scale)
    np.testing.assert_array_equal(
        tw.fit("y ~ .", scaled, "ctree").apply(scaled), tw.fit("y ~ .", frame, "ctree").apply(frame)
    )
