"""Every learner on tables at the edges: infinities, extreme scales, constant or unknown columns, odd weights."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import QUICK, TREE_LEARNERS

import treewright as tw
from treewright.estimators.learners import ESTIMATORS

NUMBERS = [
    [np.nan],
    [3.5],
    [0.0, -0.0, 5e-324, 1e-310, np.nan],
    [-np.inf, np.inf],
    [-np.inf, -1.7e308, 0.0, 1.7e308, np.inf, np.nan],
    [1.0, 1 + 2**-52, 1 + 2**-51],
    [2.0**53, 2.0**53 + 2, -(2.0**63)],
    [0.1, 0.2, 0.3, 0.7, np.nan],
]
WORDS = [[None], ["only"], ["a", "b", None], ["a", "b", "c", "d", "e", " "], [True, False, None]]
WEIGHTS = [[1], [0, 1, 2], [1e-9, 1], [1e9, 3], [1e-3], [0.3, 1e12, 1e-12]]
TARGETS = [[7.0], [0.1, 0.2, 0.3], [1e9, 1e9 + 1e-3], [-1e60, 0.0, 1e60], [1e-60, 2e-60]]
EAGER = {
    "cart": {"min_samples_split": 2, "min_samples_leaf": 1},
    "ctree": {"min_samples_split": 2, "min_samples_leaf": 1, "alpha": 0.9},
}


@st.composite
def odd_tables(draw, task):
    rng, n_rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(1, 60))

    def column(pool):
        return pd.Series([pool[place] for place in rng.integers(len(pool), size=n_rows)])

    pools = draw(st.lists(st.sampled_from(NUMBERS + WORDS), min_size=1, max_size=4))
    frame = pd.DataFrame({f"x{number}": column(pool) for number, pool in enumerate(pools)})
    if draw(st.booleans()):
        frame["size"] = pd.Categorical(
            column(["S", "XL", "M", None]), ["XS", "S", "M", "L", "XL"], ordered=draw(st.booleans())
        )
    values = draw(st.sampled_from(TARGETS)) if task == "regression" else list("abcd")[: draw(st.integers(1, 4))]
    # The target follows the first column, so that there is something to learn.
    picks = np.where(rng.random(n_rows) < 0.8, pd.factorize(frame["x0"])[0], rng.integers(9, size=n_rows))
    weights = column(draw(st.sampled_from(WEIGHTS))).to_numpy(float, copy=True)
    weights[0] = weights[0] or 1
    return frame.assign(y=np.array(values)[picks % len(values)]), weights


@pytest.mark.parametrize("kind", ESTIMATORS, ids="-".join)
@settings(max_examples=30)
@given(st.data())
def test_an_odd_table_gives_a_model_that_answers_prints_and_saves(monkeypatch, tmp_path, kind, data):
    # The interpreter checks the bounds that compiled code takes on trust.
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    learner, task = kind
    frame, weights = data.draw(odd_tables(task))
    chosen = QUICK.get(learner, {}) | EAGER.get(learner, {})
    if learner in TREE_LEARNERS:
        methods = ["auto", None, "ccp", "merge", *(["error-based", "mep"] if task == "classification" else [])]
        chosen["pruning"] = data.draw(st.sampled_from(methods if np.count_nonzero(weights) > 1 else ["auto"]))
        chosen["unknowns"] = data.draw(st.sampled_from(["auto", "branch"]))
    fitted = tw.fit("y ~ .", frame, learner, task=task, sample_weight=weights, **chosen)
    fitted.save(tmp_path / "model.json")
    loaded, backwards = tw.load(tmp_path / "model.json"), frame.iloc[::-1, ::-1]
    answers = fitted.predict(frame)
    assert loaded.to_text() == fitted.to_text()
    np.testing.assert_array_equal(loaded.predict(backwards), answers[::-1])
    if task == "regression":
        slack = 1e-9 * frame["y"].abs().max()
        assert frame["y"].min() - slack <= answers.min() <= answers.max() <= frame["y"].max() + slack
    else:
        np.testing.assert_allclose(loaded.predict_proba(frame).sum(axis=1), 1)
    assert round(fitted.feature_importances_.sum(), 9) in (0, 1)
