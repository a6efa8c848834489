"""Edits by hand, against counts in pandas and against the saved file and the exports."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from engines import ENGINES, assert_agrees
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pages import assert_form_agrees
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from support import ONE_TREE_LEARNERS, TREE_LEARNERS, random_table, with_numeric_target

import treewright as tw
from treewright.edit.script import Edit, edit_from

JOBS = ["Mgr", "Office", "Sales", "Self"]


def loans(seed=0, n_rows=600):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": rng.integers(100, 600, n_rows) / 10,
            "job": rng.choice(JOBS, n_rows),
            "age": rng.integers(20, 70, n_rows),
        }
    )
    frame.loc[rng.random(n_rows) < 0.1, "debt"] = np.nan
    risk = 0.05 + 0.6 * ~(frame["debt"] <= 43.4) + 0.25 * (frame["job"] == "Sales")
    return frame.assign(bad=np.where(rng.random(n_rows) < risk, "yes", "no"))


LOANS = loans()


def stump(learner="cart", **settings):
    return tw.fit("bad ~ .", LOANS, learner, max_depth=0, **settings)


def rows_of(estimator):
    return estimator.rules()["rows"].tolist()


def shares_by_hand(tree, frame, weights):
    """Each row's share in each node, in pandas. Shared rows follow the weight of the rows that a test does place."""
    shares = {0: pd.Series(1.0, frame.index)}

    def branches(split):
        column = tree.schema.columns[split.column]
        values = frame[column.name]
        if split.kind == "presence":
            return (values.isna() ^ split.mirrored).astype(float)
        if split.kind == "threshold":
            is_high = values >= split.threshold if split.strict else values > split.threshold
            return (is_high ^ split.mirrored).astype(float).mask(values.isna())
        codes = split.groups if split.kind == "groups" else range(len(column.levels))
        return values.astype(object).map(dict(zip(column.levels, codes, strict=True))).astype(float).replace(-1, np.nan)

    for index in np.flatnonzero(~tree.is_leaf):
        split, here = tree.split(index), shares[index]
        taken = branches(split)
        for surrogate in split.surrogates:
            taken = taken.fillna(branches(surrogate))
        taken = taken.fillna(split.unknown)
        known = [(here * weights)[taken == branch].sum() for branch in range(split.n_branches)]
        for branch, child in enumerate(tree.children(index)):
            shares[child] = here * ((taken == branch) + (taken == -1) * known[branch] / (sum(known) or 1))
    return pd.DataFrame(shares).sort_index(axis=1)


def random_edit(estimator, frame, rng, **rows):
    tree = estimator.model_.tree
    node, leaves = int(rng.integers(1, len(tree) + 1)), np.flatnonzero(tree.is_leaf)
    unknowns = str(rng.choice(["auto", "auto", "low", "high", "branch", "largest"]))
    match int(rng.integers(8)):
        case 0:
            return estimator.split_node(node, frame, str(rng.choice(frame.columns[:-1])), unknowns=unknowns, **rows)
        case 1:
            cuts = rng.normal(size=rng.integers(1, 3)).round(1).tolist()
            return estimator.split_node(node, frame, "dense", at=cuts, unknowns=unknowns, **rows)
        case 2:
            towns = np.array_split(rng.permutation([f"t{n}" for n in range(9)])[:7], rng.integers(1, 4))
            return estimator.split_node(node, frame, "town", groups=towns, unknowns=unknowns, **rows)
        case 3:
            return estimator.grow_node(node, frame, str(rng.choice(["cart", "ctree"])), max_depth=2, **rows)
        case 4 | 5 if len(leaves) > 1:
            first = int(rng.integers(len(leaves) - 1))
            return estimator.join_leaves(*np.sort(tree.numbers[leaves])[first : first + 2], data=frame, **rows)
        case 6:
            answer = rng.choice(estimator.classes_) if hasattr(estimator, "classes_") else 7.5
            return estimator.set_answer(tree.numbers[rng.choice(leaves)], answer, data=frame, **rows)
    return estimator.recount(frame, **rows)


@pytest.mark.parametrize("learner", [*ONE_TREE_LEARNERS, "cart for numbers"])
@settings(max_examples=6, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.booleans())
def test_after_any_edits_the_figures_are_true_and_every_route_agrees(started, tmp_path, learner, seed, is_weighted):
    rng, is_numeric = np.random.default_rng(seed), "numbers" in learner
    frame, later = (random_table(seed + n, 150, unknown=0.15) for n in range(2))
    frame, later = (with_numeric_target(one) if is_numeric else one for one in (frame, later))
    weights = rng.uniform(0.2, 3, 150) if is_weighted else np.ones(150)
    weights /= weights.mean()
    estimator = tw.fit("y ~ .", frame, learner.split()[0], max_depth=3)
    for rows in (frame, frame, frame, later, later, later):
        before = estimator.to_text()
        try:
            estimator = random_edit(estimator, rows, rng, sample_weight=weights)
        except tw.TreewrightError:
            assert estimator.to_text() == before
            continue
        tree = estimator.model_.tree
        shares = shares_by_hand(tree, rows, weights)
        np.testing.assert_allclose(tree.class_counts.sum(axis=1), shares.sum(), atol=1e-9)
        by_class = pd.get_dummies(rows["y"] == rows["y"] if is_numeric else rows["y"]).mul(weights, axis=0)
        np.testing.assert_allclose(tree.class_weights, shares.T @ by_class, atol=1e-9)
        if is_numeric:
            np.testing.assert_allclose(tree.nodes["mean"] * tree.weights, shares.T @ (rows["y"] * weights), atol=1e-9)
        estimator.save(tmp_path / "model.json")
        loaded = tw.load(tmp_path / "model.json")
        assert loaded.to_text() == estimator.to_text()
        np.testing.assert_array_equal(loaded.predict(frame), estimator.predict(frame))
        for name in ("sqlite", "python"):
            assert_agrees(started(name), loaded, frame)


def test_cuts_make_bands_whose_rows_pandas_counts():
    edited, debt = stump().split_node(1, LOANS, "debt", at=[45, 35], unknowns="high"), LOANS["debt"]
    assert edited.rules()["conditions"].tolist() == ["debt <= 35", "35 < debt <= 45", "debt > 45 or missing"]
    assert rows_of(edited) == [(debt <= 35).sum(), debt.between(35, 45, "right").sum(), (~(debt <= 45)).sum()]


@pytest.mark.parametrize(("unknowns", "place"), [("auto", 2), ("low", 0), (2, 1), ("largest", 0), ("branch", 3)])
def test_unknowns_go_where_they_are_sent_or_to_the_band_most_like_them(unknowns, place):
    edited = stump().split_node(1, LOANS, "debt", at=[35, 45], unknowns=unknowns)
    assert ["missing" in text for text in edited.rules()["conditions"]].index(True) == place
    assert sum(rows_of(edited)) == len(LOANS)


@pytest.mark.parametrize("learner", TREE_LEARNERS)
def test_changing_a_cut_keeps_the_subtrees_below_it(learner):
    fitted = tw.fit("bad ~ .", LOANS, learner, max_depth=2)
    edited = fitted.split_node(1, LOANS, "debt", at=45)
    assert "debt <= 45" in edited.to_text()
    assert fitted.model_.tree.split_columns[0] == 0
    assert edited.model_.tree.split_columns.tolist() == fitted.model_.tree.split_columns.tolist()


def test_an_edit_says_what_changed(caplog):
    fitted = tw.fit("bad ~ debt", LOANS, "cart", max_depth=1)
    edited = fitted.split_node(1, LOANS, "debt", at=50)
    (entry,) = edited.edits_.to_dict("records")
    for moment, one in (("before", fitted), ("after", edited)):
        assert entry[f"error_{moment}"] == pytest.approx((one.predict(LOANS) != LOANS["bad"]).mean())
        assert entry[f"auc_{moment}"] == pytest.approx(roc_auc_score(LOANS["bad"], one.predict_proba(LOANS)[:, 1]))
    assert caplog.messages[-1].startswith("split 1 debt at=50: 2 leaves, error ")
    assert not len(fitted.edits_)


def test_categories_that_are_not_named_get_a_branch_and_regrouping_keeps_subtrees():
    edited = stump().split_node(1, LOANS, "job", groups=[["sales", "Self"], ["Office"]])
    assert rows_of(edited) == [LOANS["job"].isin(group).sum() for group in (["Sales", "Self"], ["Office"], ["Mgr"])]
    regrouped = edited.split_node(3, LOANS, "age", at=40).split_node(1, LOANS, "job", groups=[["Sales"]])
    assert regrouped.get_n_leaves() == 3
    assert regrouped.rules()["conditions"][0] == "job = Sales"


def test_a_category_that_is_new_this_year_can_be_placed():
    later = loans(1).replace({"job": {"Mgr": "Gig"}})
    edited = (
        stump().split_node(1, LOANS, "job", groups=[["Sales"]]).split_node(1, later, "job", groups=[["Sales", "Gig"]])
    )
    assert edited.apply(pd.DataFrame({"debt": 1, "age": 1, "job": ["Gig", "Sales", "Self"]})).tolist() == [2, 2, 3]


def test_dates_and_ordered_categories_are_cut_as_they_are_written():
    sizes = pd.Categorical(list("SML") * 200, list("SML"), ordered=True)
    frame = LOANS.assign(
        day=pd.date_range("2024-01-01", periods=600), size=sizes, wait=pd.to_timedelta(LOANS["age"], "D")
    )
    fitted = tw.fit("bad ~ .", frame, "cart", max_depth=0)
    assert rows_of(fitted.split_node(1, frame, "day", at="2024-01-31")) == [31, 569]
    assert rows_of(fitted.split_node(1, frame, "size", at="M")) == [400, 200]
    assert rows_of(fitted.split_node(1, frame, "wait", at="30 days"))[0] == (LOANS["age"] <= 30).sum()


@pytest.mark.parametrize(("learner", "settings"), [("id3", {}), ("cart", {"cp": None}), ("ctree", {"alpha": 0.5})])
def test_growing_a_stumps_leaves_gives_the_deeper_tree(learner, settings):
    frame = random_table(0, 250)
    tree, expected = (tw.fit("y ~ .", frame, learner, max_depth=depth, **settings) for depth in (1, 3))
    for leaf in reversed(range(2, tree.get_n_leaves() + 2)):
        tree = tree.grow_node(leaf, frame, max_depth=2)
    assert tree.model_.tree.split_columns.tolist() == expected.model_.tree.split_columns.tolist()
    np.testing.assert_allclose(tree.predict_proba(frame), expected.predict_proba(frame))


@pytest.mark.parametrize("target", ["bad", "age"])
@pytest.mark.parametrize("unknowns", ["high", "branch", "shared"])
@pytest.mark.parametrize(("leaves", "cuts"), [((2, 4), [35, 45]), ((4, 6), [25, 45]), ((6, 7), [25, 35])])
def test_joined_bands_have_the_figures_of_a_tree_cut_without_them(target, unknowns, leaves, cuts):
    blank = tw.fit(f"{target} ~ .", LOANS, "cart", max_depth=0)
    joined = blank.split_node(1, LOANS, "debt", at=[25, 35, 45], unknowns=unknowns).join_leaves(*leaves)
    assert joined.to_text() == blank.split_node(1, LOANS, "debt", at=cuts, unknowns=unknowns).to_text()


def test_a_group_is_shown_as_it_was_named(tmp_path):
    blank = tw.fit("bad ~ job", LOANS, "cart", max_depth=0)
    blank.split_node(1, LOANS, "job", groups=[["Mgr", "Office", "Self"]]).save(tmp_path / "m.json")
    named, n_sales = tw.load(tmp_path / "m.json"), (LOANS["job"] == "Sales").sum()
    assert named.rules()["conditions"].tolist() == ["job in {Mgr, Office, Self}", "job = Sales"]
    assert "2) job in {Mgr, Office, Self}:" in named.to_text()
    one = blank.split_node(1, LOANS, "job", groups=[["Sales"]])
    assert one.rules()["conditions"].tolist() == ["job = Sales", "job != Sales"]
    assert rows_of(one) == [n_sales, len(LOANS) - n_sales]


def test_joined_categories_are_one_group():
    joined = tw.fit("bad ~ job", LOANS, "id3").join_leaves(4, 5)
    assert joined.rules()["conditions"].tolist() == ["job = Mgr", "job = Office", "job in {Sales, Self}"]
    assert rows_of(joined)[-1] == LOANS["job"].isin(["Sales", "Self"]).sum()


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("unknowns", ["shared", "high"])
def test_an_override_changes_the_answer_on_every_route_and_no_probability(started, name, unknowns):
    plain = stump().split_node(1, LOANS, "debt", at=45, unknowns=unknowns)
    edited, rows = plain.set_answer(2, "yes"), pd.DataFrame({"debt": [20, 50, np.nan], "job": "Mgr", "age": 30})
    assert plain.predict(rows)[0] == "no"
    assert edited.predict(rows).tolist() == ["yes"] * 3
    np.testing.assert_allclose(edited.predict_proba(rows), plain.predict_proba(rows))
    assert_agrees(started(name), edited, rows)


def test_an_override_is_shown_and_the_report_lists_the_edits(opened):
    edited = stump().split_node(1, LOANS, "debt", at=45, unknowns="shared").set_answer(2, "yes").recount(loans(1))
    assert "2) debt <= 45: yes (override)" in edited.to_text()
    assert "override" in edited.export("dot")
    assert b"override" in edited.plot().to_bytes("svg")
    page = opened(edited)
    assert page.locator("#edits code").all_inner_texts() == [
        "split 1 debt at=45 unknowns=shared",
        "answer 2 yes",
        "recount",
    ]
    assert_form_agrees(page, edited, LOANS.iloc[:40])


def test_an_overridden_number_leaves_the_mean_true():
    edited = tw.fit("age ~ debt", LOANS, "cart", max_depth=0).set_answer(1, 30)
    assert edited.predict(LOANS.iloc[:1]).tolist() == [30]
    assert f"mean {LOANS['age'].mean():.5g}" in edited.to_text()
    assert edited.edits_["rmse_after"][0] == pytest.approx(((LOANS["age"] - 30) ** 2).mean() ** 0.5)


def test_a_recount_keeps_the_tests_and_an_empty_leaf_answers_as_the_node_above(caplog):
    fitted, later = stump().split_node(1, LOANS, "debt", at=[35, 45], unknowns="low"), loans(1).query("debt <= 45")
    recounted = fitted.recount(later)
    assert rows_of(recounted) == [(later["debt"] <= 35).sum(), (later["debt"] > 35).sum(), 0]
    rate = (later.query("debt > 35")["bad"] == "yes").mean()
    assert recounted.predict_proba(LOANS.query("debt > 45"))[0].tolist() == pytest.approx([1 - rate, rate])
    assert "No row now reaches 1 leaf (5)" in caplog.messages[-1]


def test_priors_hold_after_a_recount():
    recounted = stump(priors={"no": 0.5, "yes": 0.5}).recount(LOANS.iloc[:90])
    assert recounted.predict_proba(LOANS.iloc[:1])[0].tolist() == pytest.approx([0.5, 0.5])


def test_an_edit_that_breaks_a_limit_says_so():
    edited = tw.fit("bad ~ .", LOANS, "cart", max_leaf_nodes=2).split_node(2, LOANS, "debt", at=10.2)
    (warnings,) = edited.edits_["warnings"]
    assert [text.rpartition("with ")[2] for text in warnings] == ["max_leaf_nodes=2.", "min_samples_leaf=7."]


BANDS = stump().split_node(1, LOANS, "debt", at=[25, 35, 45], unknowns="high").split_node(2, LOANS, "age", at=40)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: BANDS.split_node(99, LOANS, "debt"), "no node 99. Give a number from 1 to 9"),
        (lambda: BANDS.split_node(3, LOANS, "dept"), "names 'dept', which is not a column.* Did you mean 'debt'"),
        (lambda: BANDS.split_node(3, LOANS, "debt", at=30), "above 30, so that branch would be empty"),
        (lambda: BANDS.split_node(3, LOANS, "debt", at="high"), "Cannot cut 'debt' at 'high'"),
        (lambda: BANDS.split_node(3, LOANS, "job", at="Mgr"), "no order to cut in"),
        (lambda: BANDS.split_node(3, LOANS, "job", groups=[["Mgr"], ["MGR"]]), "'Mgr' is in more than one group"),
        (lambda: BANDS.split_node(3, LOANS, "job", groups=[["Sails"]]), "Did you mean 'Sales'"),
        (lambda: BANDS.split_node(3, LOANS, "job", groups=["Mgr"]), "list of lists"),
        (lambda: BANDS.split_node(3, LOANS, "age", at=30, unknowns="left"), "unknowns='left' is not allowed"),
        (lambda: BANDS.recount(LOANS.drop(columns="debt")), "lacks 1 column"),
        (lambda: BANDS.grow_node(3, LOANS, "forest", n_estimators=2), "no single tree"),
        (lambda: BANDS.grow_node(3, LOANS, min_samples_leaf="many"), "The setting min_samples_leaf"),
        (lambda: BANDS.join_leaves(6, 9), "not neighbouring bands"),
        (lambda: BANDS.join_leaves(4, 6), "differ in 'debt', 'age'"),
        (lambda: BANDS.join_leaves(2, 6), "Node 2 is not a leaf"),
        (lambda: BANDS.set_answer(3, "maybe"), "maybe"),
        (lambda: BANDS.set_answer(3, "yes").prune("merge"), "lose this tree's overrides"),
        (lambda: clone(BANDS), "edited by hand"),
        (lambda: tw.cross_validate(BANDS, LOANS), "edited by hand"),
    ],
)
def test_a_wrong_edit_gets_a_message_and_changes_nothing(edit, message):
    before = BANDS.to_text()
    with pytest.raises(tw.TreewrightError, match=message):
        edit()
    assert BANDS.to_text() == before


def test_the_menu_has_the_rows_and_the_rate_on_each_side():
    menu = tw.fit("bad ~ debt + job", LOANS, "id3", max_depth=0).splits(LOANS).set_index("column")
    by_job = (LOANS["bad"] == "yes").groupby(LOANS["job"])
    assert menu.loc["job", "rows"] == tuple(by_job.size())
    assert menu.loc["job", "rates"] == pytest.approx(tuple(by_job.mean()))


words = st.text(st.sampled_from("ab ,'\"#=\\高"), min_size=1).filter(lambda text: text == text.strip())


@given(words, st.lists(st.lists(words, min_size=1), min_size=1))
def test_an_edit_reads_back_from_its_line(column, groups):
    edit = Edit("split", (4,), column, {"groups": groups})
    assert edit_from(f"{edit}  # as agreed") == edit


@pytest.fixture
def saved(run):
    LOANS.to_csv("loans.csv", index=False)
    BANDS.save("model.json")
    return run


def test_a_script_goes_by_the_numbers_of_the_given_tree(saved, tmp_path):
    (tmp_path / "edits.txt").write_text(
        "# The committee's changes\njoin 3 4\n\nsplit 6 job group=Sales,Self\nanswer 9 no\n"
    )
    entries = json.loads(saved("edit model.json loans.csv edits.txt -o a.json --json"))
    saved("edit model.json loans.csv -o b.json --join", "3 4", "--split", "6 job group=Sales,Self", "--answer", "9 no")
    expected = BANDS.set_answer(9, "no").split_node(6, LOANS, "job", groups=[["Sales", "Self"]]).join_leaves(3, 4)
    assert tw.load("a.json").to_text() == tw.load("b.json").to_text() == expected.to_text()
    assert [entry["edit"] for entry in entries] == ["join 3 4", "split 4 job group=Sales,Self", "answer 9 no"]
    errors = [(entry["error_before"], entry["error_after"]) for entry in entries]
    assert [after for _, after in errors[:-1]] == [before for before, _ in errors[1:]]
    wrong = [(one.predict(LOANS) != LOANS["bad"]).mean() for one in (BANDS, expected)]
    assert [errors[0][0], errors[-1][1]] == pytest.approx(wrong)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("join 3 4\nanswer 3 no", "line 2: An earlier edit removed node 3"),
        ("\nspilt 3", "line 2: .*Did you mean 'split'"),
    ],
)
def test_a_wrong_script_names_its_line_and_saves_nothing(saved, tmp_path, script, message):
    (tmp_path / "edits.txt").write_text(script)
    with pytest.raises(SystemExit, match=message):
        saved("edit model.json loans.csv edits.txt -o a.json")
    assert not (tmp_path / "a.json").exists()


def test_a_terminal_takes_edits_one_by_one_with_a_menu_and_undo(saved, monkeypatch):
    typed = io.StringIO("menu 6\njoin 3 4\njoin 1 2\nanswer 2 yes\nundo\nanswer 7 no\ndone\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    saved("edit model.json loans.csv -o a.json")
    assert tw.load("a.json").to_text() == BANDS.join_leaves(3, 4).set_answer(7, "no").to_text()


def test_the_compact_learner_grows_a_node_and_an_edit_that_breaks_its_direction_says_so():
    fitted = tw.fit("bad ~ .", LOANS, max_leaf_nodes=2, monotonic_cst={"age": 1}, event="yes")
    grown = fitted.grow_node(2, LOANS, max_leaf_nodes=2)
    assert "job = Sales" in grown.to_text()
    assert sum(rows_of(grown)) == len(LOANS)
    falling = LOANS.assign(bad=LOANS["bad"].mask(LOANS["age"] > 60, "no"))
    [warnings] = fitted.split_node(3, falling, "age", at=60).edits_["warnings"]
    assert "against the tree's monotonic_cst" in str(warnings)


@pytest.mark.parametrize(("formula", "learner", "answer"), [("bad ~ .", "c45", "yes"), ("age ~ .", "compact", 99)])
def test_the_segments_of_an_edited_tree_expect_what_its_rows_had(formula, learner, answer):
    later = loans(1)
    edited = tw.fit(formula, LOANS, learner, max_depth=0).split_node(1, later, "debt", at=45).set_answer(2, answer)
    table = tw.segments(edited, later).table.set_index("leaf").sort_index()
    outcomes = later["age"] if learner == "compact" else later["bad"] == "yes"
    expected = outcomes.groupby(edited.apply(later)).mean()
    np.testing.assert_allclose(table.filter(regex="^training_(rate|mean)$").squeeze(), expected)


def test_a_tree_of_rates_is_recounted_for_each_unit_of_exposure():
    rng = np.random.default_rng(0)
    claims = LOANS[["age"]].assign(years=rng.uniform(0.2, 3, len(LOANS)))
    claims["n"] = rng.poisson(claims["years"] * np.where(claims["age"] > 40, 0.2, 1))
    edited = tw.fit("n ~ age", claims[:300], exposure="years", max_depth=0).split_node(1, claims, "age", at=40)
    sums = claims.groupby(claims["age"] > 40)[["n", "years"]].transform("sum")
    np.testing.assert_allclose(edited.predict(claims), sums["n"] / sums["years"])


@pytest.mark.parametrize("start", [0, np.datetime64("2020-01-01")])
def test_a_compact_trees_best_test_has_a_round_cut(start):
    steps = np.r_[np.arange(31, 39), np.arange(43, 51)].repeat(5)
    rows = pd.DataFrame({"x": start + steps, "same": 1.5, "none": np.nan, "y": np.where(steps > 40, "a", "b")})
    fitted = tw.fit("y ~ x + same + none", rows, max_depth=0)
    condition = fitted.split_node(1, rows, "x").rules()["conditions"][0]
    assert condition == fitted.splits(rows)["test"][0] == tw.fit("y ~ x", rows).rules()["conditions"][0]
    assert condition == "x <= 40" or start != 0


def test_no_rows_that_shaped_an_edited_tree_are_called_test_rows(tmp_path):
    tw.fit("bad ~ .", LOANS, max_leaf_nodes=3).recount(loans(1)).save(tmp_path / "model.json")
    for seed, is_fair in [(0, False), (1, False), (2, True)]:
        tw.load(tmp_path / "model.json").report(tmp_path / "report.html", loans(seed))
        assert ("600 test rows" in re.sub("<.*?>", "", (tmp_path / "report.html").read_text("utf-8"))) == is_fair


@pytest.mark.parametrize("cut", ["99,50", "10,000"])
def test_a_number_with_a_comma_is_not_taken_for_two_cuts(cut):
    with pytest.raises(tw.TreewrightError, match="do not rise"):
        edit_from(f"split 1 debt at={cut}")
