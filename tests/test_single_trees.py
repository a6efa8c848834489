"""ID3, and what every single tree offers: unknown as a value, a forced first test, and the table of splits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from support import DATA, SHARED, TREE_LEARNERS, needs_shared, random_table, with_numeric_target

import treewright as tw

every_tree = pytest.mark.parametrize("learner", TREE_LEARNERS)


def golf():
    return tw.read(SHARED / "data/golf/golf.data")


@needs_shared
def test_id3_on_golf():
    frame = golf().drop(columns="temperature").assign(humidity=golf()["humidity"] > 75)
    fitted = tw.fit("class ~ .", frame, "id3")
    assert (fitted.get_n_leaves(), fitted.score(frame)) == (5, 1)
    chosen = [fitted.splits(frame, node=node).query("chosen").iloc[0] for node in (1, 2, 6)]
    assert [(row["column"], round(row["gain"], 4)) for row in chosen] == [
        ("outlook", 0.2467),
        ("humidity", 0.971),
        ("windy", 0.971),
    ]


@given(st.integers(0, 10**6), st.integers(1, 150))
def test_id3_errs_only_where_identical_rows_differ(mode, seed, n_rows):
    frame = random_table(seed, n_rows).drop(columns=["dense", "tied"])
    best = frame.groupby(list(frame.columns[:-1]))["y"].agg(lambda y: y.value_counts().max()).sum()
    assert tw.fit("y ~ .", frame, "id3").score(frame) == pytest.approx(best / n_rows)


@pytest.mark.parametrize("values", [[0, 1], ["u", "v"]])
def test_id3_learns_exclusive_or(values):
    X = [[one, other] for one in values for other in values]
    assert tw.ID3Classifier().fit(X, list("abba")).predict(X).tolist() == list("abba")


def id3_tree_with_unknowns(share, n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    y = X[:, :3].sum(axis=1) + rng.normal(size=n_rows) > 0
    return tw.ID3Classifier().fit(np.where(rng.random(X.shape) < share, np.nan, X), y)._model.tree


def test_id3s_work_keeps_step_with_the_rows_when_most_values_are_unknown(compiled):
    small, large = (id3_tree_with_unknowns(0.9, n_rows).nodes["n_cases"].sum() for n_rows in (3000, 30_000))
    assert large < 20 * small


@pytest.mark.parametrize(("share", "splits_thin_nodes"), [(0.3, True), (0.45, True), (0.55, False)])
def test_id3_stops_at_tiny_shares_only_if_most_values_are_unknown(compiled, share, splits_thin_nodes):
    tree = id3_tree_with_unknowns(share, 6000)
    tests = tree.nodes[~tree.is_leaf]
    assert (tests["weight"] < 0.01 * tests["n_cases"]).any() == splits_thin_nodes


def test_splits_come_with_the_most_gain_first_and_columns_without_one_last():
    y = np.arange(40) % 2
    frame = pd.DataFrame({"same": 1, "weak": y * (np.arange(40) < 10), "copy": y, "twin": y, "y": y == 1})
    splits = tw.fit("y ~ same + weak + copy + twin", frame, "id3").splits(frame)
    assert splits["column"].tolist() == ["copy", "twin", "weak", "same"]


@needs_shared
def test_the_splits_of_golf_have_the_textbook_figures():
    figures = ["entropy", "gain", "split_information", "gain_ratio"]
    splits = tw.fit("class ~ .", golf(), "c45").splits(golf()).set_index("column")
    assert splits["test"][["temperature", "humidity"]].tolist() == ["temperature <= 70", "humidity <= 80"]
    assert splits.index.tolist() == ["outlook", "humidity", "windy", "temperature"]
    assert splits[figures].round(4).to_numpy().tolist() == [
        [0.6935, 0.2467, 1.5774, 0.1564],
        [0.8380, 0.1022, 0.9403, 0.1087],
        [0.8922, 0.0481, 0.9852, 0.0488],
        [0.8950, 0.0453, 0.9403, 0.0482],
    ]
    assert splits["chosen"].tolist() == [True, False, False, False]
    frame = golf().assign(row=list("abcdefghijklmn"))
    splits = tw.fit("class ~ . + row", frame, "id3").splits(frame).set_index("column")
    assert splits.loc[["temperature", "row"], figures].round(4).to_numpy().tolist() == [
        [0.8269, 0.1134, 0.3712, 0.3055],
        [0, 0.9403, 3.8074, 0.2470],
    ]


@pytest.mark.parametrize(("counts", "gini"), [([6, 3, 1, 4], 2 / 5), ([6, 1, 3, 4], 18 / 49)])
def test_gini_does_not_confuse_branches_with_classes(counts, gini):
    frame = {"x": np.repeat(list("llrr"), counts), "y": np.repeat(list("abab"), counts)}
    assert tw.fit("y ~ x", frame, "id3").splits(frame)["gini"][0] == pytest.approx(gini)


@every_tree
@pytest.mark.parametrize("as_text", [False, True])
def test_a_rival_whose_best_test_is_whether_it_is_known(learner, as_text):
    frame = pd.read_csv(DATA / "faults/rival.csv")
    frame["v"] = frame["v"].map({1: "one", 2: "two"}) if as_text else frame["v"]
    rival = tw.fit("y ~ .", frame, learner, unknowns="branch").splits(frame).set_index("column").loc["v"]
    # 45 of the 100 rows are bad, and 15 of the 70 whose v is known.
    gain = entropy([45, 55], base=2) - 0.7 * entropy([15, 55], base=2)
    assert (rival["test"], rival["gain"], rival["chosen"]) == ("v is known", pytest.approx(gain), False)


@every_tree
def test_a_rivals_unknowns_have_the_branch_that_they_would_get(learner):
    frame = pd.DataFrame({"a": [0, 1, 2, 3] * 20, "v": [1, 2, np.nan, np.nan] * 20, "y": list("pqpq") * 20})
    fitted = tw.fit("y ~ .", frame, learner, unknowns="branch", first_split="a")
    rival = fitted.splits(frame).set_index("column").loc["v"]
    assert (rival["test"].endswith("; v is missing"), rival["gain"]) == (True, pytest.approx(0.5))


def test_the_chosen_split_for_numbers_has_the_most_gain():
    frame = with_numeric_target(random_table(0, 300))
    fitted = tw.fit("y ~ .", frame, "cart")
    splits, rows = fitted.splits(frame, node=2), frame[fitted.prune("depth", max_depth=1).apply(frame) == 2]
    assert splits["chosen"][splits["gain"].idxmax()]
    assert (splits["gain"] + splits["variance"]).tolist() == pytest.approx([rows["y"].var(ddof=0)] * 6)


@every_tree
@pytest.mark.parametrize(
    ("score", "y"), [([1, 9, None], "abc"), ([1, 1, None], "aab"), (["u", "v", None], "abc"), (["u", "u", None], "aab")]
)
def test_unknown_as_a_value(tmp_path, learner, score, y):
    frame = pd.DataFrame({"score": score * 40, "y": list(y) * 40})
    tw.fit("y ~ .", frame, learner, unknowns="branch").save(tmp_path / "model.json")
    fitted = tw.load(tmp_path / "model.json")
    assert f"score is missing: {y[2]} (40)" in fitted.to_text()
    assert fitted.predict_proba(frame).max(axis=1).tolist() == [1] * 120
    assert fitted.score(frame) == 1


@every_tree
def test_a_first_test_is_forced_and_survives_pruning(learner):
    frame = random_table(0, 300, unknown=0.1).assign(noise=np.arange(300) % 10, side=list("lmr") * 100)
    for pruning in ("auto", "ccp", "pep"):
        text = tw.fit("y ~ .", frame, learner, first_split="noise", first_threshold=2.5, pruning=pruning).to_text()
        assert "\n|   2) noise " in text
        assert "noise <= 2.5" in text
    assert "\n|   2) side " in tw.fit("y ~ .", frame, learner, first_split="side").to_text()


def test_a_forced_column_is_cut_where_it_gains_most_or_at_a_date():
    frame = pd.DataFrame({"x": range(60), "day": pd.date_range("2024-01-01", periods=60), "y": np.arange(60) < 20})
    assert "2) day <= 2024-01-20: true (20)" in tw.fit("y ~ .", frame, "c45", first_split="day").to_text()
    assert (
        "2) day <= 2024-02-01 (32)"
        in tw.fit("y ~ .", frame, "c45", first_split="day", first_threshold="2024-02-01").to_text()
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"first_split": "dens"}, "Did you mean 'dense'"),
        ({"first_split": "dense", "first_threshold": 99}, "no rows on one side"),
        ({"first_split": "town", "first_threshold": 1}, "holds categories"),
        ({"first_threshold": 1}, "Name one in first_split"),
    ],
)
def test_a_first_test_that_cannot_be(settings, message):
    with pytest.raises(tw.TreewrightError, match=message):
        tw.fit("y ~ .", random_table(0, 50), "cart", **settings)
