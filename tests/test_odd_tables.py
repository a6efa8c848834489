"""Every learner on tables at the edges: infinities, extreme scales, constant or unknown columns, odd weights."""

import json
import re

import numpy as np
import outputs
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MODELS, SEEDS, TREE_LEARNERS, random_table, with_numeric_target

import treewright as tw
from treewright.data.table import weight_kind_of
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
DATES = [
    [pd.NaT, pd.Timestamp("1969-12-31 23:59:59.5"), pd.Timestamp("2024-02-29"), pd.Timestamp("9999-12-31")],
    [pd.Timestamp("2024-01-31 09:30:00.000001"), pd.Timestamp("2024-01-31 09:30:00.000002")],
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

    pools = draw(st.lists(st.sampled_from(NUMBERS + DATES + WORDS), min_size=1, max_size=4))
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


@st.composite
def odd_fits(draw, kind, task):
    """An odd table, and a model of it."""
    (learner, chosen), (frame, weights) = MODELS[kind], draw(odd_tables(task))
    chosen = chosen | EAGER.get(learner, {})
    if kind in TREE_LEARNERS:
        methods = ["auto", None, "ccp", "merge", *(["error-based", "mep"] if task == "classification" else [])]
        chosen["pruning"] = draw(st.sampled_from(methods if np.count_nonzero(weights) > 1 else ["auto"]))
        chosen["unknowns"] = draw(st.sampled_from(["auto", "branch"]))
    if "weights_are" in ESTIMATORS[learner, task]().get_params() and weight_kind_of(weights) == "ambiguous":
        chosen["weights_are"] = draw(st.sampled_from(["counts", "relative"]))
    for name in sorted({"subsets", "soft_thresholds", "winnow"} & ESTIMATORS[learner, task]().get_params().keys()):
        chosen[name] = draw(st.booleans())
    return frame, tw.fit("y ~ .", frame, learner, task=task, sample_weight=weights, **chosen)


KINDS = [*ESTIMATORS, *((kind, "classification") for kind in MODELS if kind.startswith("boosted"))]
every_kind = pytest.mark.parametrize(("kind", "task"), KINDS)


@pytest.fixture(autouse=True)
def interpreted(monkeypatch):
    """The interpreter checks the bounds that compiled code takes on trust."""
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")


@every_kind
@settings(max_examples=30)
@given(st.data())
def test_an_odd_table_gives_a_model_that_answers_saves_and_exports(started, tmp_path, kind, task, data):
    frame, fitted = data.draw(odd_fits(kind, task))
    if task == "regression":
        answers, slack = fitted.predict(frame), 1e-9 * frame["y"].abs().max()
        assert frame["y"].min() - slack <= answers.min() <= answers.max() <= frame["y"].max() + slack
    else:
        np.testing.assert_allclose(fitted.predict_proba(frame).sum(axis=1), 1)
    assert round(fitted.feature_importances_.sum(), 9) in (0, 1)
    outputs.check_copies(fitted, frame, tmp_path)
    outputs.check_rules(fitted, [])
    outputs.check_explanations(fitted, frame[:2])
    for name in ("sqlite", "python"):
        outputs.check_export(fitted, frame, name, started(name))


@every_kind
@settings(max_examples=5)
@given(st.data())
def test_an_odd_table_gives_a_model_that_is_drawn_judged_and_reported(kind, task, data):
    frame, fitted = data.draw(odd_fits(kind, task))
    outputs.check_picture(fitted, frame, [])
    json.dumps(tw.evaluate(fitted, frame).to_dict(), allow_nan=False)
    if not outputs.is_local(fitted):
        # The form has "nan" among its words for unknown.
        assert not re.search(r'(?<!"na",")\bnan\b', fitted.report().html + repr(tw.evaluate(fitted, frame)))


@every_kind
@pytest.mark.parametrize(("seed", "power"), [(0, -900), (1, 900), (2, 0)])
def test_units_an_index_and_rows_of_no_weight_change_no_answer(kind, task, seed, power):
    (learner, chosen), frame = MODELS[kind], random_table(seed, 60, unknown=0.1)
    spare = random_table(seed + 1, 10).assign(town="elsewhere")
    if task == "regression":
        frame, spare = with_numeric_target(frame), with_numeric_target(spare)
    options = chosen | {"task": task} | SEEDS.get(learner, {})
    # Which cuts are round depends on the unit.
    power = 0 if learner == "compact" else power
    other = frame.assign(dense=frame["dense"] * 2.0**power).set_axis([7] * len(frame))
    weights = np.repeat([0, 1], [len(spare), len(frame)])
    one = tw.fit("y ~ .", frame, learner, **options)
    two = tw.fit("y ~ .", pd.concat([spare, other]), learner, sample_weight=weights, **options)
    np.testing.assert_allclose(outputs.figures(two, other), outputs.figures(one, frame), atol=1e-9)


@every_kind
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_figures_whose_squares_would_be_lost_are_refused(kind, task, scale):
    frame = pd.DataFrame({"x": [1, 2] * 20, "y": [1.0, 2.0] * 20})
    with pytest.raises(tw.TreewrightError, match="largest weight"):
        tw.fit("y ~ .", frame, MODELS[kind][0], task=task, sample_weight=np.full(40, scale))
    if task == "regression":
        with pytest.raises(tw.TreewrightError, match=r"(?i)rescale"):
            tw.fit("y ~ .", frame.assign(y=frame["y"] * scale), kind, task=task)


def test_a_branch_for_unknowns_moves_no_soft_bound():
    known = pd.DataFrame({"x": np.arange(60.0), "y": np.repeat(["a", "b"], 30)})
    with_unknowns = pd.concat([known, pd.DataFrame({"x": [np.nan] * 5, "y": "c"})])
    texts = [
        tw.fit("y ~ .", frame, "c45", soft_thresholds=True, unknowns="branch").to_text()
        for frame in (known, with_unknowns)
    ]
    bounds = [re.findall(r"\[.* to .*\]", text) for text in texts]
    assert bounds[0] == bounds[1] != []
