"""The report as its reader uses it: the first screen, the tree, the links, searching, printing and the form."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from engines import program
from pages import plain_conditions
from support import random_table, rows_meeting, with_numeric_target
from test_pictures import fitted

import treewright as tw

RESEARCH = "Research and Development"
PHONE = {"width": 390, "height": 800}
# The numbers of the nodes whose boxes are wholly inside the tree's panel.
IN_PANEL = """() => {
  const panel = document.getElementById("viewport").getBoundingClientRect();
  const isInside = (box) => box.left >= panel.left && box.right <= panel.right && box.top >= panel.top && box.bottom <= panel.bottom;
  return [...document.querySelectorAll("#nodes .box")].filter((box) => isInside(box.getBoundingClientRect())).map((box) => +box.id.slice(5));
}"""  # noqa: E501


def people(seed=0, n_rows=600):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "sex": rng.choice(["Male", "Female"], n_rows),
            "loss": rng.choice([0, 18, 1816, 18160, 30000], n_rows),
            "job": rng.choice(["Sales", RESEARCH, "Married-civ-spouse of the owner"], n_rows),
        }
    )
    is_high = (frame["sex"] == "Male") & (frame["loss"] == 1816) | (frame["loss"] > 1816) & (frame["job"] == "Sales")
    return frame.assign(income=np.where(is_high ^ (rng.random(n_rows) < 0.03), ">50K", "<=50K"))


@pytest.fixture(scope="module")
def small():
    return fitted(people(), "c45")


@pytest.fixture(scope="module")
def large():
    estimator = fitted(random_table(0, 500, n_classes=2), "cart", cp=None, min_samples_split=2, min_samples_leaf=1)
    assert estimator.get_n_leaves() > 60
    return estimator


def summary_of(path):
    """The text of a report's first screen."""
    return re.sub("<[^>]*>", "", re.search('id="summary">(.*?)<noscript', Path(path).read_text("utf-8"), re.S)[1])


def focused(page):
    return page.evaluate("document.activeElement.id")


def deepest_leaf(estimator):
    tree = estimator.model_.tree
    return int(tree.numbers[-1])


def test_the_first_screen_says_what_is_predicted_how_well_and_for_whom(opened, small):
    train, test = people(), people(1, 300)
    page = opened(small, test)
    text, is_high = page.inner_text("#summary"), train["income"] == ">50K"
    assert page.inner_text("h1") == "Predicting whether income is >50K"
    assert f"{is_high.mean():.0%} are >50K" in text
    assert f"On 300 test rows, it is right {(small.predict(test) == test['income']).mean():.1%} of the time" in text
    assert f"commonest outcome would be right {(test['income'] == '<=50K').mean():.1%} of the time" in text
    assert "loss ≤ 1816" in text
    lines = plain_conditions(page.locator("#groups li").all_text_contents())
    groups = [re.match(r"(\S+)\s+where (.*) \(", line) for line in lines]
    assert len(groups) == 4
    for rate, conditions in (group.groups() for group in groups):
        meets = rows_meeting(conditions.replace(RESEARCH, "RD"), train.replace(RESEARCH, "RD"))
        assert rate == f"{is_high[meets].mean():.1%}"
    assert page.locator("#summary").bounding_box()["height"] < 600
    # Each term is explained in the sentence where it first appears.
    whole = page.inner_text("body")
    for term, meaning in {"AUC": "higher chance", "[Ll]ift": "twice as often", "[Cc]apture": "all events"}.items():
        assert meaning in re.search(rf"[^.\n]*\b{term}\b[^.\n]*", whole)[0]


def test_the_first_screen_of_a_number(tmp_path):
    train, test = (with_numeric_target(random_table(seed, 200)) for seed in (0, 1))
    estimator = fitted(train, "cart")
    estimator.report(tmp_path / "r.html", test)
    rmse, text = np.sqrt(np.mean((estimator.predict(test) - test["y"]) ** 2)), summary_of(tmp_path / "r.html")
    assert f"the mean is {train['y'].mean():.3g}" in text
    assert f"typically off by {rmse:.3g} (the root mean squared error, or RMSE)" in text
    assert f"the mean would be off by {test['y'].std(ddof=0):.3g}" in text


def test_a_model_keeps_its_test_result_until_it_is_changed(run):
    figures = json.loads(run("fit iris.csv --learner cart --holdout 0.3 -o model.json --json"))
    kept = f"On the 45 rows that were held out of its training, it is right {1 - figures['test_error_rate']:.1%}"
    run("show model.json -o r.html")
    assert kept in summary_of("r.html")
    # The whole file holds the training rows, so the fair result still leads.
    run("show model.json -o r.html --test iris.csv")
    assert kept in summary_of("r.html")
    assert "150 rows, among which are all those that it learned from" in Path("r.html").read_text("utf-8")
    model = tw.load("model.json")
    for changed in (model.prune("leaves", max_leaf_nodes=2), model.set_answer(2, "virginica")):
        changed.report("r.html")
        assert "has not been measured" in summary_of("r.html")
        assert changed.model_.metadata["training"] == model.model_.metadata["training"]


def test_a_forest_leads_with_its_out_of_bag_result_and_says_that_it_shows_one_tree(opened):
    frame = random_table(0, 100)
    forest = fitted(frame, "forest")
    page = opened(forest, frame)
    assert f"(out of bag), it is right {1 - forest.oob_error_:.1%} of the time" in page.inner_text("#summary")
    assert f"{(frame['y'] == 'c0').mean():.0%} are c0" in page.inner_text("#summary")
    assert "This is one tree of 8." in page.inner_text("#tree-section")
    page.get_by_role("button", name="Predict").click()
    page.select_option("#member", label="tree 3 of 8")
    assert "the rules of tree 3 of 8 alone" in page.inner_text("#rules-section")
    assert "that of tree 3 of 8" in page.inner_text("#verdict")


@pytest.mark.parametrize(("learner", "settings"), [("c45", {"precision": "single"}), ("c50-rules", {}), ("cart", {})])
def test_training_rows_are_called_what_they_are_in_any_order(tmp_path, learner, settings):
    frame, path = random_table(0, 200, unknown=0.1), tmp_path / "r.html"
    estimator = fitted(frame, learner, **settings)
    estimator.report(path, frame.sample(frac=1, random_state=0))
    right = f"it is right {(estimator.predict(frame) == frame['y']).mean():.1%}"
    assert f"On the 200 training rows that it learned from, {right}" in summary_of(path)
    estimator.report(path, random_table(1, 200, unknown=0.1))
    assert "On 200 test rows" in summary_of(path)
    # With no rows at all it has the same figure, or none.
    estimator.report(path)
    assert (right in summary_of(path)) == ("it is right" in summary_of(path)) == (learner == "cart")


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("training", "ranges", [[9, 0, 1]]),
        ("training", "ranges", [[0, "low", 1]]),
        ("training", "outcome", [1]),
        ("training", "checksums", {}),
        ("test", "figures", {"error": "small"}),
        ("test", "figures", {}),
        ("test", "checksums", {"rows": -1}),
    ],
)
def test_a_damaged_result_or_profile_is_refused(run, part, key, value):
    run("fit iris.csv --learner cart --holdout 0.3 -o model.json")
    document = json.loads(Path("model.json").read_text())
    document["figures"][part][key] = value
    Path("model.json").write_text(json.dumps(document))
    with pytest.raises(tw.TreewrightError, match="damaged"):
        tw.load("model.json")


def test_the_command_weights_the_test_rows(run, small):
    test = people(1, 200).assign(w=np.arange(200) % 7 + 0.5)
    test.to_csv("test.csv", index=False)
    small.save("model.json")
    run("show model.json -o r.html --test test.csv --weights w")
    right = np.average(small.predict(test) == test["income"], weights=test["w"])
    assert f"On 200 weighted test rows, it is right {right:.1%}" in summary_of("r.html")


def test_the_tree_keeps_the_readers_place(opened, large):
    page, leaf = opened(large), deepest_leaf(large)
    page.fill("#search", str(leaf))
    page.click(f"#rule-{leaf} a")
    assert focused(page) == f"node-{leaf}"
    for button in ["#zoom-in"] * 5 + ["#zoom-out"] * 7:
        page.click(button)
        assert leaf in page.evaluate(IN_PANEL)

    page.click("#open-all")
    assert len(page.evaluate(IN_PANEL)) == len(large.model_.tree)
    for _ in range(12):
        page.evaluate("document.getElementById('zoom-in').click()")
    assert leaf in page.evaluate(IN_PANEL)

    # Dragging by a test moves the tree, and does not fold the test.
    page.click("#zoom-in")
    test = page.locator("#node-1")
    test.scroll_into_view_if_needed()
    before = test.bounding_box()
    page.mouse.move(before["x"] + 60, before["y"] + 10)
    page.mouse.down()
    page.mouse.move(before["x"] + 20, before["y"] + 40, steps=4)
    page.mouse.up()
    after = test.bounding_box()
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((-40, 30), abs=1)
    assert test.get_attribute("aria-expanded") == "true"

    page.click("#fold-all")
    assert len(page.evaluate(IN_PANEL)) == 3
    assert page.locator("#node-1").bounding_box()["width"] >= 128
    page.set_viewport_size(PHONE)
    tree = large.model_.tree
    path = [len(tree) - 1]
    while tree.parents[path[-1]] > 0:
        path.append(int(tree.parents[path[-1]]))
    for index in path[:-6:-1]:
        page.press(f"#node-{tree.numbers[index]}", "Enter")
        assert set(tree.numbers[tree.children(index)]) <= set(page.evaluate(IN_PANEL))


def test_the_parts_are_linked(opened, small):
    test = people(1, 300).assign(month=pd.date_range("2024-01-01", periods=300, freq="7h"))
    options = {"by": "month", "values": {">50K": 5, "<=50K": -2}}
    page, expected = opened(small, test, **options), tw.segments(small, test, **options)
    assert page.locator("nav a").all_inner_texts() == page.locator("section > h2").all_inner_texts()
    page.click("nav >> text=Periods")
    assert focused(page) == "periods-section"
    assert page.locator("#periods-section tbody th").all_inner_texts() == ["2024-01", "2024-02", "2024-03"]
    assert page.locator("#cutoffs td[data-label=profit]").all_inner_texts() == [
        f"{profit:,.0f}" for profit in expected.cutoffs["profit"]
    ]
    rates = (test["income"] == ">50K").groupby(small.apply(test)).mean()
    leaves = [int(number) for number in page.locator("#segments tbody th").all_inner_texts()]
    assert page.locator("#segments td[data-label=rate]").all_inner_texts() == [f"{rates[n]:.1%}" for n in leaves]
    page.click("#fold-all")
    page.locator("#segments a").first.click()
    assert focused(page) == f"node-{leaves[0]}"

    case = {"sex": "Male", "loss": 1816, "job": "Sales"}
    page.get_by_label("sex").select_option(label="Male")
    page.get_by_label("loss").fill("1816")
    page.get_by_label("job").select_option(label="Sales")
    [leaf] = small.apply(pd.DataFrame([case]))
    steps = page.locator("#path li").all_inner_texts()
    assert rows_meeting(" and ".join(steps).replace("≤", "<="), test).tolist() == (small.apply(test) == leaf).tolist()
    page.fill("#search", "nothing like this")
    page.click("text=its rule")
    assert focused(page) == f"rule-{leaf}"


def test_an_answer_links_to_its_rules_in_a_notebook_too(opened):
    estimator = fitted(people(), "c45-rules")
    frame = opened(estimator, framed=True).frame_locator("iframe")
    frame.get_by_label("sex").select_option(label="Male")
    frame.get_by_label("loss").fill("1816")
    [rule] = estimator.apply(pd.DataFrame([{"sex": "Male", "loss": 1816, "job": None}]))
    conditions = estimator.rules().set_index("number")["conditions"][rule]
    assert plain_conditions([frame.locator("#path").inner_text()]) == [f"Rule {rule}: if {conditions}, then >50K."]
    frame.locator("#path a").click()
    assert frame.locator(":focus").get_attribute("id") == f"rule-{rule}"


def test_the_edits_are_listed(opened, small):
    page = opened(small.set_answer(deepest_leaf(small), ">50K"))
    page.click("nav >> text=Edits by hand")
    assert ">50K" in page.inner_text("#edits-section li")


def test_search_means_what_it_says(opened, small):
    page, rules = opened(small), small.rules().set_index("number")
    has = rules["conditions"].str.contains
    for query, expected in {
        "sex = Male": has("sex = Male"),
        "SEX=male": has("sex = Male"),
        "male": has("sex = Male"),
        "≤ 1816": has(r"<= 1816\b"),
        "loss <= 18": has(r"<= 18\b"),
        "loss > 18": has(r"> 18\b|\b18 < loss"),
        "1816": has(r"\b1816\b"),
        "job = Research and Development and loss > 1816": has("Research") & has("> 1816"),
        "income = >50K and sex = Male": (rules["answer"] == ">50K") & has("sex = Male"),
    }.items():
        page.fill("#search", query)
        assert 0 < expected.sum() < len(rules), query
        assert page.locator("#rules tbody th").all_inner_texts() == list(map(str, rules.index[expected])), query


def test_long_numbers_are_grouped_and_found_either_way(opened):
    frame = pd.DataFrame({"pay": [24_000, 26_000] * 20, "y": ["p", "q"] * 20})
    page = opened(fitted(frame, "cart"))
    for query in ("pay ≥ 25,000", "pay >= 25000"):
        page.fill("#search", query)
        assert page.locator("#rules td:nth-child(2)").all_inner_texts() == ["pay ≥ 25,000"]


def test_no_mark_sends_unknowns_where_a_test_above_has_ruled_them_out(opened):
    x = np.append(np.arange(90.0), [np.nan] * 10)
    frame = pd.DataFrame({"x": x, "y": np.where((x >= 20) & (x <= 60), "p", "q")})
    tree = tw.fit("y ~ x", frame, "cart", max_depth=0).split_node(1, frame, "x", at=60, unknowns="high")
    tree = tree.split_node(2, frame, "x", at=19)
    assert tree.rules()["conditions"].tolist() == ["x <= 19", "19 < x <= 60", "x > 60 or missing"]
    assert opened(tree).locator(".unknown").count() == 0
    assert "?" not in tree.plot().scene.texts()


def test_search_finds_a_category_within_a_group(opened):
    frame = random_table(0, 300)
    estimator = fitted(frame, "cart")
    page, rules = opened(estimator), estimator.rules()
    assert rules["conditions"].str.contains("town not in").any()
    page.fill("#search", "town = t4")
    about_town = rules["conditions"].str.extract(r"(town (?:!?= \w+|(?:not )?in \{.*?\}))")[0].dropna()
    admits = [rows_meeting(text, frame[frame["town"] == "t4"]).all() for text in about_town]
    expected = rules["number"][about_town.index[admits]]
    assert page.locator("#rules tbody th").all_inner_texts() == list(map(str, expected))


@pytest.mark.parametrize("query", ["town != a", "town ≠ a", "town <> a", "≠ a", "town = c"])
def test_search_finds_every_category_but_one(opened, query):
    frame = pd.DataFrame({"town": list("abc") * 20, "y": ["p", "q", "q"] * 20})
    page = opened(fitted(frame, "cart"))
    assert "town ≠ a" in page.inner_text("#tree-section")
    page.fill("#search", query)
    assert page.locator("#rules td:nth-child(2)").all_inner_texts() == ["town ≠ a"]


def test_printing_loses_nothing(opened, large, tmp_path):
    page, tree = opened(large), large.model_.tree
    page.click("#fold-all")
    page.pdf(path=tmp_path / "r.pdf", format="Letter")

    def read(*options):
        return subprocess.run([program("pdftotext"), *options, tmp_path / "r.pdf", "-"], capture_output=True, text=True)

    text = read("-layout").stdout
    rules = text[re.search(r"^\f?Rules$", text, re.M).start() : re.search(r"^\f?Results$", text, re.M).start()]
    numbers = re.findall(r"^ *(\d+) +[a-z\d-].* [<>=≤≥≠in]", rules, re.M)
    assert list(map(int, numbers)) == large.rules()["number"].tolist()
    pages = [one for one in rules.split("\f") if " and " in one]
    assert len(pages) > 1
    assert all("confidence" in one for one in pages)
    assert "Open all" not in text
    heights = re.findall(r'yMin="([\d.]+)" xMax="[\d.]+" yMax="([\d.]+)">\D', read("-bbox").stdout)
    assert min(float(bottom) - float(top) for top, bottom in heights) > 6.5

    # Every leaf is drawn once, and each part that a box refers to starts at that box's node.
    assert text.count("Part ") == page.locator("#printed-tree figure").count() > 1
    drawn = page.locator("#printed-tree .leaf .number").all_text_contents()
    assert sorted(map(int, drawn)) == sorted(tree.numbers[tree.is_leaf])
    starts = dict(re.findall(r"Part (\d+) of \d+: node (\d+)", text))
    for box in page.locator("#printed-tree .folded").all():
        assert starts[box.text_content().split()[-1]] == box.locator(".number").text_content()
    assert page.locator("#rules tbody tr").count() == 25


def test_a_test_with_more_branches_than_fit_a_page_is_printed_whole(opened):
    frame = pd.DataFrame({"shop": [f"s{n % 50}" for n in range(600)], "y": np.arange(600) % 2})
    page = opened(fitted(frame, "id3"))
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#printed-tree .leaf").count() == 50
    page.emulate_media(media="print")
    assert max(figure.bounding_box()["height"] for figure in page.locator("#printed-tree figure").all()) < 900


@pytest.mark.parametrize("percent", ["points", "fraction"])
def test_the_form_takes_percentages_and_knows_the_usual_range(opened, read, percent):
    lines = [f"{n / 4 + 0.37:.2f}%,{'high' if n > 28 else 'low'}" for n in range(100)]
    page = opened(fitted(read("\n".join(["rate,y", *lines]), percent=percent), "cart"))
    assert page.inner_text("#fields .note") == f"Usually {'0% to 25%' if percent == 'points' else '0 to 0.25'}"
    for text, answer, is_unusual in [("5%", "low", False), ("9 %", "high", False), ("90%", "high", True)]:
        page.get_by_label("rate").fill(text)
        assert page.inner_text("#answer") == answer
        assert ("Outside the usual range: rate" in page.inner_text("#verdict")) == is_unusual


def test_the_usual_range_of_dates_and_of_awkward_numbers():
    n = np.arange(200)
    columns = {
        "day": (pd.Timestamp("2024-01-01 07:00") + pd.to_timedelta(n, "D"), '"2024-01-03 to 2024-07-17"'),
        "salary": (31_234.56 + 411.11 * n, '"32000 to 113000"'),
        "huge": (np.where(n < 100, -1.7e308, 1.7e308), '""'),
        "rare": (np.where(n == 199, 7.0, 0.0), '""'),
    }
    for name, (values, expected) in columns.items():
        frame = pd.DataFrame({name: values, "y": n > (198 if name == "rare" else 99)})
        estimator = fitted(frame, "cart", min_samples_leaf=1)
        assert f'"rangeText":{expected}' in estimator.report().html


def test_on_a_phone_values_are_whole_and_rows_keep_their_names(opened, small):
    page = opened(small, people(1, 200))
    page.get_by_label("job").select_option(label="Married-civ-spouse of the owner")
    spare = """(list) => {
      const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: getComputedStyle(list).font });
      return list.clientWidth - pen.measureText(list.selectedOptions[0].text).width;
    }"""  # noqa: E501
    assert page.get_by_label("job").evaluate(spare) > 30
    page.set_viewport_size(PHONE)
    assert page.get_by_label("job").evaluate(spare) > 30
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for cell in page.locator("#rules tbody tr").first.locator("> *").all():
        assert cell.bounding_box()["x"] + cell.bounding_box()["width"] <= PHONE["width"]
    measures = page.get_by_label("Measures")
    assert measures.evaluate("(table) => ((table.scrollLeft = 999), table.scrollLeft)") > 0
    assert measures.locator("tbody th").first.bounding_box()["x"] == measures.bounding_box()["x"]


def test_focus_is_never_dropped_and_the_tree_can_be_skipped(opened, large):
    page = opened(large)
    page.press("#zoom-fit", "Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert focused(page).startswith("column-")
    page.press("#more-rules", "Enter")
    assert not page.is_visible("#more-rules")
    assert focused(page) == f"rule-{large.rules()['number'][25]}"
    page.press("#node-2", "Enter")
    assert focused(page) == "node-2"
