"""``rules()``, ``treewright show --rules``, and the estimator of C4.5's rules."""

import csv
import json
import re

import numpy as np
import pandas as pd
import pytest
from support import random_table, rows_meeting

import treewright as tw
from treewright.cli.main import main
from treewright.data.schema import Column, Schema, Target
from treewright.model import firing as kinds
from treewright.model.paths import merged
from treewright.model.rules import Condition
from treewright.show.conditions import Wording, condition

pytestmark = pytest.mark.usefixtures("compiled")

COLUMNS = (Column("age", "number"), Column("town", "category", ("a", "b", "c", "d", "e,f")), Column("day", "date"))
SCHEMA = Schema(COLUMNS, Target("y", ("p", "q"), (True, True)))
BELOW_45 = np.nextafter(45, 0)


def among(*levels, **flags):
    return Condition(1, kinds.AMONG, levels=levels, **flags)


def age(kind, threshold=0.0, **flags):
    return Condition(0, kind, threshold, **flags)


@pytest.mark.parametrize(
    ("conditions", "text"),
    [
        ([], "all rows"),
        (
            [age(kinds.AT_MOST, 60), among(1), age(kinds.ABOVE, 30), age(kinds.AT_MOST, 45)],
            "30 < age <= 45 and town = b",
        ),
        ([age(kinds.ABOVE, 1), age(kinds.ABOVE, BELOW_45, strict=True)], "age >= 45"),
        ([age(kinds.AT_MOST, 45), age(kinds.AT_MOST, BELOW_45, strict=True)], "age < 45"),
        ([age(kinds.ABOVE, 0), age(kinds.ABOVE, -1)], "age > 0"),
        ([among(0, 1, 2)], 'town not in {d, "e,f"}'),
        ([among(0, 1, 2, 4)], "town != d"),
        ([among(0, 1, 2, 4, or_missing=True), age(kinds.ABOVE, 3)], "(town != d or missing) and age > 3"),
        ([among(0, 1, 2), among(1, 2, 3)], "town in {b, c}"),
        ([age(kinds.IS_KNOWN), age(kinds.ABOVE, 3)], "age > 3"),
        ([age(kinds.ABOVE, 3, or_missing=True), age(kinds.IS_MISSING)], "age is missing"),
        ([age(kinds.ABOVE, 3, or_missing=True), age(kinds.AT_MOST, 5)], "3 < age <= 5"),
        ([age(kinds.ABOVE, 3, or_missing=True), among(0)], "(age > 3 or missing) and town = a"),
        ([among(0, or_missing=True), among(1, or_missing=True)], "town is missing"),
        ([age(kinds.NOT_APPLICABLE)], "age = N/A"),
        ([age(kinds.APPLICABLE_AT_MOST, 2.5)], "age <= 2.5"),
        ([Condition(2, kinds.ABOVE, 0), Condition(2, kinds.AT_MOST, 86400)], "1970-01-01 < day <= 1970-01-02"),
    ],
)
def test_conditions_on_one_column_are_merged(conditions, text):
    assert Wording(SCHEMA)(merged(conditions)) == text


def test_the_classic_commands_keep_braces_around_one_category():
    frame = pd.DataFrame({"town": list("abc") * 20, "y": ["p", "q", "q"] * 20})
    tree = tw.fit("y ~ town", frame, "c45", subsets=True).model_.tree
    assert {condition(tree, 1), condition(tree, 2)} == {"town = a", "town not in {a}"}


@pytest.mark.parametrize(
    ("learner", "settings", "unknown"),
    [
        ("id3", {"max_depth": 3}, 0),
        ("c45", {"subsets": True}, 0),
        ("c45", {"class_weight": {"c0": 3}}, 0),
        ("cart", {"cp": 0.002}, 0),
        ("cart", {"unknowns": "branch", "max_depth": 2}, 0.15),
        ("ctree", {}, 0),
        ("c45-rules", {}, 0.1),
        ("c45-rules", {"subsets": True, "unknowns": "branch", "class_weight": "balanced"}, 0.2),
        ("c45-rules", {"window_trials": 2}, 0),
        ("c45-rules", {"pruning": "pep"}, 0),
    ],
)
def test_the_words_and_figures_of_each_rule_fit_the_rows_that_apply_gives_it(tmp_path, learner, settings, unknown):
    frame = random_table(1, 600, unknown=unknown)
    fitted = tw.fit("y ~ .", frame, learner, **settings)
    fitted.save(tmp_path / "model.json")
    loaded = tw.load(tmp_path / "model.json")
    rules, numbers, predicted = loaded.rules(), loaded.apply(frame), loaded.predict(frame)
    pd.testing.assert_frame_equal(rules, fitted.rules())
    assert (len(rules) > 3, rules["support"].sum()) == (True, pytest.approx(1))

    is_left, probabilities = np.ones(600, bool), pd.DataFrame(loaded.predict_proba(frame), columns=loaded.classes_)
    for rule in rules.itertuples():
        own = numbers == rule.number
        met = rows_meeting(rule.conditions, frame)
        assert (own == (met & is_left if learner == "c45-rules" else met)).all(), rule.conditions
        is_left &= ~own
        assert rule.rows == own.sum()
        if own.any():
            is_right = frame["y"] == rule.answer
            assert set(predicted[own]) == {rule.answer}
            assert (rule.confidence, rule.lift * is_right.mean()) == pytest.approx([is_right[own].mean()] * 2)
            assert probabilities.loc[own, rule.answer].to_numpy() == pytest.approx(rule.probability)


def test_rules_for_numbers_have_each_leafs_mean_and_spread():
    frame = random_table(2, 400).drop(columns="y")
    fitted = tw.fit("dense ~ .", frame, "cart", cp=0.005)
    leaves = frame["dense"].groupby(fitted.apply(frame))
    expected = pd.DataFrame({"mean": leaves.mean(), "spread": leaves.std(ddof=0), "rows": leaves.size()})
    assert len(expected) > 3
    assert fitted.rules().set_index("number")[list(expected)].to_numpy() == pytest.approx(expected.to_numpy())


def test_a_forest_gives_the_leaves_of_each_tree_in_turn():
    forest = tw.fit("y ~ .", random_table(0, 100), "forest", n_estimators=3)
    by_tree = forest.rules().groupby("tree")
    assert by_tree.size().to_dict() == {
        n: tree.n_leaves for n, tree in enumerate(forest.model_.predictor.trees, start=1)
    }
    assert by_tree["support"].sum().to_numpy() == pytest.approx(1)


def test_a_column_is_as_important_as_the_rows_that_its_rules_decide():
    fitted = tw.fit("y ~ .", random_table(1, 500), "c45-rules")
    rules = fitted.rules()
    usage = np.array([rules["rows"][rules["conditions"].str.contains(name)].sum() for name in fitted.feature_names_in_])
    assert fitted.feature_importances_ == pytest.approx(usage / usage.sum())


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"=cmd()": np.repeat([1, 2], 10), "y": ["@a"] * 9 + ["b"] * 11})
    tw.C45RulesClassifier().fit(frame[["=cmd()"]], frame["y"]).save("model.json")
    return tmp_path / "model.json"


def test_show_prints_rules_as_a_list_or_a_table(saved, capsys):
    main(["show", "model.json"])
    # With no error in 10 rows the pessimistic accuracy is 0.25 ** (1 / 10); the default's is the share of its class.
    assert re.fullmatch(
        r"C4.5 rules for y: 2 rules\b.*\n\n1\) =cmd\(\) > 1: b \(10\) \[87.1%\]\n"
        r"2\) =cmd\(\) <= 1: @a \(10, 1 wrong\) \[7\d.\d%\]\n0\) otherwise: b \(0\) \[55.0%\]\n",
        capsys.readouterr().out,
    )
    main(["show", "model.json", "--rules"])
    assert re.search(r"\n +2 +@a +10 +50.0% +90.0% +2.00 +7\d.\d%  =cmd\(\) <= 1\n", capsys.readouterr().out)


def test_a_spreadsheet_runs_nothing_in_the_saved_rules(saved):
    main(["show", "model.json", "-o", "rules.csv"])
    rows = list(csv.DictReader(saved.with_name("rules.csv").read_text().splitlines()))
    assert [(row["conditions"], row["answer"], row["confidence"]) for row in rows] == [
        ("'=cmd() > 1", "b", "1.0"),
        ("'=cmd() <= 1", "'@a", "0.9"),
        ("otherwise", "b", ""),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "model.json", "-o", "model.json"], "would be lost"),
        (["show", "model.json", "-o", "rules.xyz"], r"\.csv"),
        (["show", "model.json", "--rules", "--max-depth", "1"], "prune"),
        (["show", "model.json", "--max-depth", "1"], "no depth"),
        (["prune", "model.json", "--method", "pep"], "single tree"),
    ],
)
def test_what_cannot_be_done_with_rules_is_explained(saved, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(arguments)


def test_a_damaged_file_of_rules_is_refused_or_still_predicts(tmp_path):
    frame, path = random_table(1, 200), tmp_path / "model.json"
    tw.fit("y ~ .", frame, "c45-rules", class_weight={"c0": 2}).save(path)
    document, refusals = json.loads(path.read_text()), []
    for key, value in document["rules"].items():
        changes = [None, "x", [], [[1]], -1]
        if isinstance(value, list):
            changes += [value[1:], value * 2, *([first, *value[1:]] for first in (-1, 0, 1, 2.5, 10**6, None, "among"))]
        for change in changes:
            path.write_text(json.dumps(document | {"rules": document["rules"] | {key: change}}))
            try:
                loaded = tw.load(path)
            except tw.TreewrightError as error:
                refusals.append(str(error))
                continue
            assert loaded.predict_proba(frame).sum(axis=1) == pytest.approx(1), (key, change)
            assert len(loaded.rules()) == loaded.to_text().count("\n") + 1
    assert len(refusals) > 100
    assert all("is damaged" in refusal for refusal in refusals)
