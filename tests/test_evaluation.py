import json
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from support import QUICK, random_table, with_numeric_target

import treewright as tw
from treewright.evaluation.scores import factorize
from treewright.learn.registry import LEARNERS

pytestmark = pytest.mark.usefixtures("compiled")


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("n_classes", "is_weighted"), [(2, False), (2, True), (4, False), (4, True)])
def test_the_figures_for_classes_are_those_of_scikit_learn(learner, n_classes, is_weighted):
    train, test = random_table(0, 300, n_classes, 0.1), random_table(1, 200, n_classes, 0.1)
    weights = np.random.default_rng(0).uniform(0.1, 3, 200) if is_weighted else None
    fitted = tw.fit("y ~ .", train, learner, **QUICK.get(learner, {}))
    y, answers, shares, options = (
        test["y"],
        fitted.predict(test),
        fitted.predict_proba(test),
        {"sample_weight": weights},
    )
    result = tw.evaluate(fitted, test, **options)
    assert result.error == pytest.approx(metrics.zero_one_loss(y, answers, **options))
    ranking = shares[:, 1] if n_classes == 2 else shares
    assert result.auc == pytest.approx(metrics.roc_auc_score(y, ranking, multi_class="ovr", **options))
    np.testing.assert_allclose(result.confusion, metrics.confusion_matrix(y, answers, **options))
    expected = metrics.precision_recall_fscore_support(y, answers, zero_division=np.nan, **options)
    np.testing.assert_allclose(
        result.by_class[["precision", "recall", "f1", "weight" if is_weighted else "rows"]].T, expected
    )
    assert result.by_class["rows"].tolist() == y.value_counts().sort_index().tolist()
    false_alarms, hits, _ = metrics.roc_curve(y == "c1", shares[:, 1], drop_intermediate=False, **options)
    np.testing.assert_allclose(result.curve("c1")[["false_positive_rate", "recall"]].T, [false_alarms, hits])
    assert result.predictions["prediction"].tolist() == answers.tolist()
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("weights", [None, np.linspace(0, 2, 200)])
def test_the_figures_for_numbers_are_those_of_scikit_learn(weights):
    train, test = (with_numeric_target(random_table(seed, 200, unknown=0.1)) for seed in range(2))
    fitted = tw.fit("y ~ .", train, "cart", max_surrogates=0)
    result, pair = tw.evaluate(fitted, test, sample_weight=weights), (test["y"], fitted.predict(test))
    measures = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    assert [result.rmse, result.mae, result.r2] == pytest.approx([f(*pair, sample_weight=weights) for f in measures])
    weighted = test.assign(w=1 if weights is None else weights).eval("wy = w * y").groupby(fitted.apply(test))
    means = weighted["wy"].sum() / weighted["w"].sum()
    np.testing.assert_allclose(result.leaves["mean"][means.index], means)
    assert "R squared" in str(result)


def test_the_interval_the_baseline_and_the_cost():
    train, test = random_table(0, 300, 2), random_table(1, 201, 2)
    fitted = tw.fit("y ~ .", train, "cart", costs={("c0", "c1"): 5})
    result, is_wrong = tw.evaluate(fitted, test), fitted.predict(test) != test["y"]
    interval = binomtest(is_wrong.sum(), 201).proportion_ci(method="wilson")
    assert (result.error_low, result.error_high) == pytest.approx(tuple(interval))
    assert result.baseline_error == pytest.approx(100 / 201)
    assert result.total_cost == (is_wrong * np.where(test["y"] == "c0", 5, 1)).sum()
    assert tw.evaluate(fitted, test, costs={("c0", "c1"): 2, ("c1", "c0"): 2}).total_cost == 2 * is_wrong.sum()


@pytest.mark.parametrize("learner", ["c45", "cart", "c45-rules"])
def test_each_leaf_or_rule_is_judged_on_the_rows_that_it_answers(learner):
    train, test = random_table(0, 300), random_table(1, 200)
    fitted = tw.fit("y ~ .", train, learner)
    expected = (test["y"] != fitted.predict(test)).groupby(fitted.apply(test)).agg(["size", "mean"])
    np.testing.assert_allclose(tw.evaluate(fitted, test).leaves.loc[expected.index, ["rows", "error"]], expected)
    again = tw.evaluate(fitted, train).leaves
    np.testing.assert_allclose(again[["rows", "error"]], again[["training_rows", "training_error"]], atol=1e-12)


def test_a_class_never_seen_counts_as_wrong_and_an_unknown_one_is_left_out(caplog):
    iris = tw.example("iris").astype({"Species": str})
    fitted = tw.fit("Species ~ .", iris[:100], "c45")
    iris.loc[0, "Species"] = None
    result = tw.evaluate(fitted, iris)
    assert (result.rows, result.error) == (149, pytest.approx(50 / 149))
    assert result.confusion.loc["virginica", "versicolor"] == 50
    assert result.leaves["rows"].sum() == 149
    assert "not in training: 'virginica'" in caplog.text
    assert "1 row whose 'Species' is unknown" in caplog.text


def test_names_stay_text_in_a_notebook():
    frame = pd.DataFrame({"<b>x": [1, 2] * 20, "y": ["<script>", "a&b"] * 20})
    fitted = tw.fit("y ~ .", frame)
    for result in (tw.evaluate(fitted, frame), tw.cross_validate(fitted, frame), fitted.explain(frame[:1])):
        page = result._repr_html_()
        assert "&lt;script&gt;" in page
        assert "<script>" not in page
        assert "<b>" not in page


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda t: t, None),
        (lambda t: t.assign(y=np.where(np.arange(300) % 30, "good", "bad")), "single leaf"),
        (lambda t: t.assign(y=t["y"].mask(t.index < 3, "odd")), "never predicts 'odd'"),
        (lambda t: t.assign(y="same"), "Every row has the same 'y'"),
        (lambda t: t.assign(price=np.random.default_rng(0).permutation(300) * 77), None),
        (lambda t: t.assign(code=t["y"] + t["colour"]), "'code' alone predicts 'y' perfectly"),
        (lambda t: t.assign(paid=t["dense"] + 100 * (t["y"] == "c0")), "'paid' alone predicts"),
        (lambda t: t.assign(paid=t["dense"].where(t["y"] == "c0")), "'paid' alone predicts"),
        (lambda t: t.assign(y=t["dense"] * 2), "'dense' alone predicts"),
    ],
)
def test_fit_gives_notice_of_what_looks_wrong(change, expected, caplog):
    tw.fit("y ~ .", change(random_table(0, 300, 2)), "cart")
    assert [expected in message for message in caplog.messages] == ([True] if expected else [])


@pytest.mark.parametrize("sort", [False, True])
def test_values_are_numbered_without_pandas_as_with_it(sort, monkeypatch):
    values = np.random.default_rng(0).choice([3.5, -1.0, 0.0, np.inf, np.nan, 2.0], 50)
    codes, distinct = pd.factorize(values, sort=sort, use_na_sentinel=False)
    monkeypatch.delitem(sys.modules, "pandas")
    np.testing.assert_equal(factorize(values, sort=sort), (codes, distinct))
    assert "pandas" not in sys.modules
