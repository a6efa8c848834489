"""What is shown is true: conditions select their rows, rates are weighted, and rounding hides nothing."""

import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    DATA,
    MODELS,
    ONE_TREE_LEARNERS,
    RULE_LEARNERS,
    TREE_LEARNERS,
    random_table,
    rows_meeting,
    with_numeric_target,
)

import treewright as tw
from treewright.show.figures import amount, figure_text, percent

SIZES = ["xs", "s", "m", "l", "xl", "xxl"]
VARIANTS = [
    *((learner, {}) for learner in (*ONE_TREE_LEARNERS, *RULE_LEARNERS)),
    *((learner, {"unknowns": "branch"}) for learner in TREE_LEARNERS),
    ("c45", {"subsets": True}),
    ("c45", {"pruning": "rep"}),
    ("c50", {"subsets": True, "soft_thresholds": True}),
    ("c50", {"trials": 3}),
    ("c50-rules", {"trials": 3}),
    ("cart", {"max_surrogates": 0, "cp": 0.001}),
    ("cart", {"unplaced": "stay", "class_weight": "balanced"}),
    ("c45-rules", {"unknowns": "branch", "class_weight": {"c0": 2}}),
]


def fault(name):
    return pd.read_csv(DATA / "faults" / f"{name}.csv")


def words_in(picture):
    return " ".join(" ".join(ET.fromstring(picture.to_bytes("svg")).itertext()).split())


def everything_shown(fitted, frame):
    """The text, an explanation, the picture, DOT and the report."""
    explanation, picture = repr(fitted.explain(frame.iloc[[0]])), words_in(fitted.plot())
    report = json.loads(re.search(r"const REPORT = (.*);", fitted.report().html)[1])
    return [fitted.to_text(), explanation, picture, fitted.export("dot"), "\n".join(report["phrases"])]


def table_of_all_sorts(seed, unknown):
    """With an ordered column that can stand in for a number, and weights in ``w``."""
    frame, rng = random_table(seed, 160, unknown=unknown), np.random.default_rng(seed)
    size = pd.qcut(frame["y"].str[1:].astype(int) + frame["dense"].fillna(0) + rng.normal(size=160), 6, SIZES)
    return frame.assign(size=size.mask(rng.random(160) < unknown), w=rng.uniform(0.2, 3, 160))


def assert_rules_select_their_rows(fitted, frame, weights):
    rules, weights = fitted.rules(), np.ones(len(frame)) if weights is None else frame[weights].to_numpy()
    is_ordered_list, left = isinstance(fitted, tw.C45RulesClassifier), {}
    for rule in rules.to_dict("records"):
        is_left = left.setdefault(rule.get("tree"), np.ones(len(frame), bool))
        met = rows_meeting(rule["conditions"], frame)
        if is_ordered_list or rule["conditions"] == "otherwise":
            met &= is_left
        is_left &= ~met
        assert rule["rows"] == met.sum(), rule
        assert rule.get("weight", rule["rows"]) == pytest.approx(weights[met].sum())
        assert rule["support"] == pytest.approx(weights[met].sum() / weights.sum())
        if met.any() and "mean" in rule:
            mean = np.average(frame["y"][met], weights=weights[met])
            spread = np.average((frame["y"][met] - mean) ** 2, weights=weights[met]) ** 0.5
            assert (rule["mean"], rule["spread"]) == pytest.approx((mean, spread), abs=1e-6)
        elif met.any():
            is_right = frame["y"] == rule["answer"]
            confidence = np.average(is_right[met], weights=weights[met])
            lift = confidence / np.average(is_right, weights=weights)
            assert (rule["confidence"], rule["lift"]) == pytest.approx((confidence, lift))


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize(("learner", "options"), VARIANTS, ids=str)
@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([0.15, 0.02, 0]), st.sampled_from([None, "w"]))
def test_a_printed_rule_selects_the_rows_of_its_figures(tmp_path, learner, options, seed, unknown, weights):
    frame = table_of_all_sorts(seed, unknown)
    tw.fit("y ~ . - w" if weights is None else "y ~ .", frame, learner, sample_weight=weights, **options).save(
        tmp_path / "model.json"
    )
    fitted = tw.load(tmp_path / "model.json")
    assert_rules_select_their_rows(fitted, frame, weights)
    if "trials" not in options:
        leaves = tw.evaluate(fitted, frame, sample_weight=weights).leaves
        assert leaves["rows"].tolist() == leaves["training_rows"].tolist() == fitted.rules()["rows"].tolist()
        np.testing.assert_allclose(leaves["error"], 1 - fitted.rules()["confidence"], atol=1e-9)


@pytest.mark.parametrize(
    ("learner", "options"), [("cart", {"cp": 0.002}), ("ctree", {}), ("cart", {"unknowns": "branch"})], ids=str
)
@settings(max_examples=5)
@given(st.integers(0, 10**6), st.sampled_from([0.15, 0]), st.sampled_from([None, "w"]))
def test_a_printed_rule_for_numbers_selects_the_rows_of_its_figures(learner, options, seed, unknown, weights):
    frame = with_numeric_target(table_of_all_sorts(seed, unknown))
    fitted = tw.fit("y ~ . - w" if weights is None else "y ~ .", frame, learner, sample_weight=weights, **options)
    for one in (fitted, fitted.prune("support", min_support=25)):
        assert_rules_select_their_rows(one, frame, weights)


@pytest.mark.parametrize("learner", TREE_LEARNERS)
def test_rules_still_select_their_rows_after_pruning(learner):
    frame = table_of_all_sorts(3, 0.1)
    fitted = tw.fit("y ~ .", frame, learner, sample_weight="w", pruning=None)
    for pruned in (
        fitted.prune("support", min_support=12),
        fitted.prune("merge"),
        fitted.prune("depth", max_depth=2),
        fitted.prune("error-based", frame, sample_weight="w"),
    ):
        assert_rules_select_their_rows(pruned, frame, "w")


@pytest.mark.parametrize("learner", ["cart", "c45"])
def test_rows_that_follow_surrogates_or_are_shared_are_counted_apart(mode, learner):
    frame = table_of_all_sorts(0, 0.15).drop(columns="w")
    fitted = tw.fit("y ~ .", frame, learner)
    rules = fitted.rules()
    assert 0 < rules["other_rows"].sum() == pytest.approx(len(frame) - rules["rows"].sum())
    if learner == "cart":
        assert (rules["rows"] + rules["other_rows"]).tolist() == np.unique(fitted.apply(frame), return_counts=True)[
            1
        ].tolist()
        n_wrong = rules["rows"] @ (1 - rules["confidence"]) + (rules["other_rows"] * rules["other_error"]).sum()
        assert n_wrong == pytest.approx((fitted.predict(frame) != frame["y"]).sum())
    text, _, picture, dot, report = everything_shown(fitted, frame)
    assert all(re.search(r"plus [\d.]+ with unknowns|% others", shown) for shown in (text, picture, dot, report))


def test_the_branch_that_takes_unknowns_says_so():
    frame = fault("debts")
    fitted = tw.fit("bad ~ .", frame, "cart")
    assert fitted.rules()[["conditions", "rows", "confidence"]].to_numpy().tolist() == [
        ["dti < 30 or missing", 80, 0.75],
        ["dti >= 30", 30, 1.0],
    ]
    text, _, picture, dot, report = everything_shown(fitted, frame)
    assert all("< 30 or missing" in shown for shown in (text, picture, dot, report))
    assert "missing" not in tw.fit("bad ~ .", frame.dropna(), "cart").to_text()


def test_a_forests_rules_select_the_rows_that_each_tree_was_grown_on():
    frame = table_of_all_sorts(1, 0.1)
    forest = tw.fit("y ~ . - w", frame, "forest", n_estimators=2, bootstrap=False, max_depth=4)
    assert_rules_select_their_rows(forest, frame, None)


def test_rates_are_weighted_if_the_rows_are():
    frame = fault("undersampled")
    fitted = tw.fit("y ~ x", frame, "cart", sample_weight="w", cp=None)
    # Where x is 0, 20 bad rows weigh 1 each and 10 good ones 10 each.
    leaf = fitted.rules().set_index("conditions").loc["x < 0.5"]
    assert leaf[["answer", "rows", "weight", "confidence"]].tolist() == ["good", 30, 120, pytest.approx(5 / 6)]
    text, explanation, picture, dot, report = everything_shown(fitted, frame)
    assert all("good (30 rows, weight 120, 16.7% wrong)" in shown for shown in (text, dot))
    assert "30 training rows (by weight, good: 83.3%, bad: 16.7%)" in explanation
    assert "16.7% bad 32% of weight, 30 rows" in picture
    assert "16.7% bad" in report
    assert "32% of weight, 30 rows" in report

    result = tw.evaluate(fitted, frame, sample_weight="w")
    assert result.leaves.loc[leaf["number"], ["rows", "error", "training_error"]].tolist() == pytest.approx(
        [30, 1 / 6, 1 / 6]
    )
    assert result.by_class[["rows", "weight"]].to_numpy().tolist() == [[25, 25], [35, 350]]
    assert "On 60 weighted rows" in repr(result)
    assert "60 weighted rows" in repr(tw.cross_validate(fitted, frame, sample_weight="w", cv=2))
    compared = tw.compare("y ~ x", frame, sample_weight="w", cv=2, learners=["cart"])
    assert "60 weighted rows" in repr(compared)
    assert compared.best.rules()["weight"].sum() == 375


def test_a_leaf_has_one_rmse_for_the_same_weighted_rows():
    frame = fault("weighted-means")
    fitted = tw.fit("y ~ x", frame, "cart", sample_weight="w")
    leaf, rows = tw.evaluate(fitted, frame, sample_weight="w").leaves.iloc[0], frame[frame["x"] == 0]
    mean = np.average(rows["y"], weights=rows["w"])
    rmse = np.average((rows["y"] - mean) ** 2, weights=rows["w"]) ** 0.5
    assert leaf[["rows", "mean", "rmse", "training_rmse"]].tolist() == pytest.approx([10, mean, rmse, rmse])


def test_the_commands_weight_their_errors(run):
    data = DATA / "faults/undersampled.csv"
    fit = "fit --weights w --learner cart -o model.json --test"
    final = json.loads(run(fit, data, data, "--json"))["final"]
    assert (final["training_errors"], final["test_errors"]) == (25, 25)
    assert (final["weighted_training_error"], final["weighted_test_error"]) == pytest.approx([25 / 375] * 2)
    assert re.search(r"25 rows +6\.7% +25 rows +6\.7%", run(fit, data, data))
    assert re.search(
        r"class +rows +weight.*\nbad +25 +25 .*\ngood +35 +350 ", run("evaluate model.json --weights w", data)
    )


@pytest.mark.parametrize(("learner", "options"), [("cart", {}), ("ctree", {}), ("c45", {"subsets": True}), ("c50", {})])
@pytest.mark.parametrize("ordered", [True, False])
def test_a_label_names_only_levels_that_can_get_there(learner, options, ordered):
    size = pd.Categorical(np.repeat(SIZES, [30, 30, 30, 30, 30, 90]), SIZES, ordered)
    frame = pd.DataFrame({"size": size, "y": np.repeat(list("aabbcd"), [30, 30, 30, 30, 30, 90])})[::-1]
    fitted = tw.fit("y ~ .", frame, learner, **options)
    path = []
    for line in fitted.to_text().splitlines():
        depth, label = line.count("|"), re.search(r"\) (.*?)(:| \()", line)[1]
        path[depth:] = [rows_meeting(label, frame)]
        assert not (path[-1] & ~path[max(depth - 1, 0)]).any(), line
    if ordered and learner != "c45":
        assert not re.search(r"in \{|goes with", "".join(everything_shown(fitted, frame)))
        assert "m <= size <= l" in fitted.rules()["conditions"].tolist()


@pytest.mark.parametrize("learner", ["cart", "ctree"])
def test_means_that_differ_read_differently(run, learner):
    frame = fault("latitudes")
    fitted = tw.fit("lat ~ .", frame, learner)
    fitted.save("model.json")
    means = {f"{mean:.4f}".rstrip("0") for mean in frame.groupby("zone")["lat"].mean()}
    text, _, picture, dot, report = everything_shown(fitted, frame)
    assert len(means) == 4
    for shown in (text, picture, dot, report, run("show model.json --rules"), repr(tw.evaluate(fitted, frame))):
        assert means <= set(re.findall(r"59\.\d+", shown))
    assert set(re.findall(r"59\.\d+", text)) == means
    assert {repr(fitted.explain({"zone": zone})).split()[-1] for zone in frame["zone"].unique()} == means


def test_the_reports_form_tells_close_means_apart(opened):
    page = opened(tw.fit("lat ~ .", fault("latitudes").eval("lat = lat + 1000"), "cart"))
    page.fill("#column-0", "2")
    assert page.inner_text("#answer") == "1059.9132"


def test_pruning_names_the_loss_that_it_reports(caplog):
    frame = fault("debts")
    tw.fit("bad ~ .", frame, "cart", costs={("y", "n"): 2}).prune("depth", max_depth=0)
    # As one leaf it answers y, and 60 of the 110 rows then cost 1 each.
    assert re.search(r"training cost per row from \S+ to 0.54545\.", caplog.text)
    tw.fit("bad ~ .", frame, "cart", class_weight="balanced").prune("depth", max_depth=0)
    assert re.search(r"training class-weighted error from \S+ to 50.00%", caplog.text)


@given(st.floats(1e-12, 1 - 1e-12), st.integers(0, 2))
def test_only_none_reads_as_0_and_only_all_as_100(share, decimals):
    for text in (percent(share, decimals), figure_text("error", share)):
        assert text[0] in "<>" or 0 < float(text[:-1]) < 100
    for text in (figure_text("auc", share), figure_text("r2", share)):
        assert text[0] in "<>" or 0 < float(text) < 1
    assert amount(share)[0] == "<" or float(amount(share)) > 0


def test_one_wrong_row_in_thousands_shows():
    frame = pd.DataFrame({"x": np.repeat([0, 1], 15_000), "y": ["b"] + ["a"] * 14_999 + ["b"] * 15_000})
    fitted = tw.fit("y ~ .", frame, "cart")
    assert "a (>99.9%), b (<0.1%)" in repr(fitted.explain({"x": 0}))
    assert "Error: <0.01%" in repr(tw.evaluate(fitted, frame))
    assert "AUC: >0.999" in repr(tw.evaluate(fitted, frame))


def test_a_mere_surrogate_is_set_apart_from_the_tested_columns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"heat": rng.normal(size=300), "wind": rng.normal(size=300)})
    frame = frame.assign(
        day=frame["heat"] + rng.normal(size=300) / 3, y=9 * (frame["heat"] > 0) + 3 * (frame["wind"] > 0.0)
    )
    fitted = tw.fit("y ~ .", frame, "cart", task="numbers")
    assert fitted.feature_importances_[2] > fitted.feature_importances_[1]
    report = fitted.report().html
    assert "It relies most on heat, then wind." in report
    for shown in (words_in(fitted.plot_importance()), report.partition('id="importance"')[2]):
        assert re.search("heat.*wind.*Never tested.*day", shown)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "local-c45"])
def test_a_column_of_notes_is_never_printed_at_length(name):
    learner, options = MODELS[name]
    notes = [f"note {number} " + "and so on, " * (3000 if number < 4 else 8) for number in range(80)]
    frame = pd.DataFrame({"note": notes * 4, "y": list("ab") * 160})
    estimator = type(tw.fit("y ~ .", random_table(0, 30), learner, **options))(**options)
    if "subsets" in estimator.get_params():
        estimator.set_params(subsets=True)
    fitted = estimator.fit(frame[["note"]], frame["y"])
    shown = [
        fitted.to_text(),
        repr(fitted.explain(frame.iloc[[0]])),
        repr(tw.evaluate(fitted, frame)),
        words_in(fitted.plot())[:900],
    ]
    shown += everything_shown(fitted, frame)[3:] if name in TREE_LEARNERS else []
    assert max(len(line) for text in shown for line in text.splitlines()) < 1000
    if name == "cart":
        assert "... 37 more}" in fitted.to_text()
        assert all(note in "".join(fitted.rules()["conditions"]) for note in notes)
