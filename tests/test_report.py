"""The HTML report, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
from drawn import awkward_table
from pages import assert_form_agrees, plain_conditions
from support import SHARED, needs_shared, random_table, with_numeric_target
from test_pictures import DRAWN_LEARNERS, fitted

import treewright as tw
from treewright.cli.main import main

COSTS = {("c0", "c1"): 5, ("c2", "c0"): 3}
VARIANTS = [
    *((learner, {}) for learner in DRAWN_LEARNERS),
    ("c45", {"subsets": True, "precision": "single", "soft_thresholds": True}),
    ("c45", {"unknowns": "branch"}),
    ("c45-rules", {"unknowns": "branch", "subsets": True}),
    ("cart", {"cp": 0.001, "costs": COSTS}),
    ("cart", {"priors": [0.6, 0.3, 0.1], "max_surrogates": 1}),
    ("cart", {"unknowns": "branch", "class_weight": {"c0": 4}}),
    ("ctree", {"unknowns": "branch"}),
    ("c50", {"costs": COSTS, "subsets": True}),
    ("c50", {"soft_thresholds": True}),
    ("c50", {"trials": 4, "soft_thresholds": True}),
    ("c50", {"trials": 4, "costs": COSTS}),
    ("c50-rules", {"trials": 4}),
    ("c50-rules", {"costs": COSTS}),
]
BOXES = """[...document.querySelectorAll(".node")]
  .map((node) => node.getBoundingClientRect()).map((box) => [box.left, box.top, box.right, box.bottom])"""


@pytest.fixture(scope="module")
def iris():
    return fitted(tw.example("iris"), "cart")


def hard_rows(estimator, n_rows=100):
    """30% unknown, with unseen categories, and numbers at and beside the thresholds."""
    rows, rng = random_table(9, n_rows, unknown=0.3), np.random.default_rng(0)
    rows.loc[::11, "town"] = "Lima"
    for member in getattr(estimator.model_.predictor, "trees", [estimator.model_.predictor])[:2]:
        tests = member.nodes if hasattr(member, "nodes") else member.conditions
        for column in range(3):
            if len(cuts := tests["threshold"][tests["column"] == column]):
                near = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
                rows.iloc[rng.choice(n_rows, 30), column] = rng.choice(near, 30)
    return rows


@pytest.mark.parametrize(("learner", "settings"), VARIANTS, ids=str)
def test_the_form_agrees_with_predict(opened, learner, settings):
    estimator = fitted(random_table(0, 400, unknown=0.15), learner, **settings)
    assert_form_agrees(opened(estimator), estimator, hard_rows(estimator))


@pytest.mark.parametrize("learner", ["cart", "ctree", "forest"])
def test_the_form_agrees_with_predict_for_numbers(opened, learner):
    estimator = fitted(with_numeric_target(random_table(0, 400, unknown=0.15)), learner)
    assert_form_agrees(opened(estimator), estimator, hard_rows(estimator))


@pytest.mark.parametrize(("learner", "trials"), [("c50", 1), ("c50", 3), ("c50-rules", 1)])
def test_the_form_agrees_on_values_that_are_not_applicable(opened, learner, trials):
    frame = random_table(0, 400, unknown=0.1)
    frame.loc[::6, ["dense", "y"]] = [-np.inf, "c2"]
    estimator = fitted(frame, learner, trials=trials)
    assert "N/A" in estimator.to_text()
    rows = hard_rows(estimator)
    rows.loc[::4, "dense"] = -np.inf
    assert_form_agrees(opened(estimator), estimator, rows)


def test_the_form_agrees_between_soft_bounds(opened):
    estimator = fitted(random_table(0, 400), "c50", soft_thresholds=True)
    assert estimator.model_.predictor.is_soft
    assert_form_agrees(opened(estimator), estimator, random_table(3, 200))


def test_the_local_learner_has_no_report_or_picture_to_leak_its_rows():
    estimator = fitted(tw.example("iris").iloc[::5], "local-c45", n_neighbors=10)
    for method in (estimator.report, estimator.plot):
        with pytest.raises(tw.TreewrightError, match="tree or rules to show"):
            method()


def test_the_form_agrees_on_dates(opened):
    days = pd.Series(pd.date_range("2024-01-01", periods=80, freq="13h"))
    frame = pd.DataFrame({"day": days.mask(days.index % 9 == 0), "y": np.repeat(list("abab"), 20)})
    estimator = fitted(frame, "c45")
    page = opened(estimator)
    assert_form_agrees(page, estimator, frame)
    page.get_by_label("day").fill("2024-02-30")
    assert "Write a date" in page.inner_text("#verdict")


def test_typing_lights_the_path_and_a_doubtful_number_gets_no_answer(opened, iris):
    page = opened(iris)
    page.click("#fold-all")
    page.get_by_label("Petal.Length").fill("5")
    page.get_by_label("Petal.Width").fill("2.1")
    assert page.inner_text("#answer") == "virginica"
    assert page.locator(".node.lit .number").all_inner_texts() == ["1", "3", "5"]
    page.get_by_label("Petal.Width").fill("1,200")
    assert "Petal.Width holds “1,200”" in page.inner_text("#verdict")
    assert page.locator(".lit").count() == 0
    page.get_by_role("button", name="Clear").click()
    assert page.inner_text("#verdict") == ""


def test_folding_and_zooming_work_by_keyboard(opened, iris):
    page = opened(iris)
    page.focus("#viewport")
    for key, expected in [("Tab", 5), ("Tab", 5), ("Enter", 3), ("Space", 5), ("Shift+Tab", 5), ("Enter", 1)]:
        page.keyboard.press(key)
        assert page.locator(".node").count() == expected
    assert "+ 3 leaves" in page.inner_text("#node-1")
    width = page.locator("#node-1").bounding_box()["width"]
    page.press("#zoom-in", "Enter")
    assert page.locator("#node-1").bounding_box()["width"] == pytest.approx(1.25 * width)


def test_rules_are_searched_and_sorted(opened):
    estimator = fitted(random_table(0, 300), "c45")
    page, rules = opened(estimator), estimator.rules()
    page.fill("#search", "COLOUR dense")
    expected = rules[rules["conditions"].str.contains("colour") & rules["conditions"].str.contains("dense")]
    assert 0 < len(expected) < len(rules)
    assert plain_conditions(page.locator("#rules td:nth-child(2)").all_inner_texts()) == expected["conditions"].tolist()
    page.get_by_role("button", name="rows", exact=True).press("Enter")
    by_rows = expected.sort_values("rows", ascending=False, kind="stable")
    assert page.locator("#rules tbody th").all_inner_texts() == list(map(str, by_rows["number"]))


@pytest.mark.parametrize("kind", ["sixty", "long", "chinese"])
def test_no_nodes_overlap_and_the_page_needs_no_sideways_scrolling(opened, kind):
    frame = awkward_table(kind)
    estimator = fitted(frame, "c45")
    page = opened(estimator, frame)
    page.click("#open-all")
    boxes = np.array(page.evaluate(BOXES))
    common = np.minimum(boxes[:, None, 2:], boxes[None, :, 2:]) - np.maximum(boxes[:, None, :2], boxes[None, :, :2])
    assert (common > 0).all(axis=2).sum() == len(boxes) == len(estimator.model_.predictor)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("learner", ["c45", "c45-rules"])
def test_markup_in_names_shows_as_text(opened, learner):
    frame = awkward_table("markup")
    estimator = fitted(frame, learner)
    page = opened(estimator, frame)
    assert "<script>" in page.inner_text("#rules")
    assert "<script>" in page.inner_text("#results")
    assert "</script><!-- and $title" in page.inner_text("#importance")
    assert "_y</title>" in page.title()
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 2)
    assert_form_agrees(page, estimator, frame[~frame.iloc[:, 1].str.contains("\n")].iloc[:40])


def test_test_rows_get_their_results(opened, iris):
    page = opened(iris, tw.example("iris").iloc[25:])
    assert re.search(r"Error\s+4.8%.*Baseline error\s+60.0%", page.inner_text("#results"), re.S)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True, True]


def test_a_member_of_an_ensemble_can_be_chosen(opened):
    estimator = fitted(random_table(0, 100), "forest")
    page = opened(estimator)
    page.select_option("#member", label="tree 3 of 8")
    expected = estimator.rules().query("tree == 3")["conditions"].tolist()
    assert plain_conditions(page.locator("#rules td:nth-child(2)").all_inner_texts()) == expected[:25]


def test_it_works_in_a_notebooks_frame(opened, iris):
    frame = opened(iris, framed=True).frame_locator("iframe")
    frame.get_by_label("Petal.Length").fill("1")
    assert frame.locator("#answer").inner_text() == "setosa"


def test_one_leaf_and_three_thousand_deep_both_work(opened):
    frame = pd.DataFrame({"x": np.arange(3000.0), "y": np.arange(3000) % 2})
    single = fitted(frame.iloc[:1], "c45")
    assert_form_agrees(opened(single), single, frame.iloc[:1])
    deep = fitted(frame, "cart", cp=None, max_depth=None, min_samples_split=2, min_samples_leaf=1)
    assert_form_agrees(opened(deep), deep, frame.iloc[[1, 2998]])


def test_a_model_too_large_to_run_has_no_form(opened, monkeypatch, caplog):
    monkeypatch.setattr("treewright.show.report.document.MOST_PARTS", 150)
    page = opened(fitted(random_table(0, 100), "forest"))
    assert not page.is_visible("#case")
    assert "too large" in page.inner_text("#case-note")
    assert "has no form" in caplog.text


def test_it_holds_no_rows_and_no_levels_that_the_model_never_tests():
    frame = tw.example("iris").assign(
        owner=[f"Person {n % 2}" for n in range(150)], code=123456.789 + np.arange(150) % 2
    )
    estimator = tw.fit("Species ~ .", frame, "c45")
    text = estimator.report(None, frame).html
    assert not re.search("Person|12345", text)
    repeated = tw.fit("Species ~ .", pd.concat([frame] * 20), "c45", min_cases=40, max_depth=3)
    assert len(repeated.report().html) < len(estimator.report().html) + 500


@needs_shared
@pytest.mark.parametrize("learner", [None, "c45"])
def test_the_report_for_adult_is_under_500_kb(learner):
    train, test = (tw.read(SHARED / "data" / "adult" / f"adult.{part}") for part in ("data", "test"))
    assert len(fitted(train, learner).report(None, test).html.encode()) < 500_000


def test_the_command_writes_what_python_does(iris, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris.save("model.json")
    tw.example("iris").to_csv("rows.csv", index=False)
    main(["show", "model.json", "-o", "tree.html", "--test", "rows.csv"])
    assert (tmp_path / "tree.html").read_text("utf-8") == iris.report(None, tw.example("iris")).html


def test_a_wrong_name_is_refused(iris):
    for path in ("model.json", tw.example("iris")):
        with pytest.raises(tw.TreewrightError, match=r"ends in \.html"):
            iris.report(path)
