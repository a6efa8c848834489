"""A row's leaf and reasons: what they are, and that every way of getting them agrees."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sqlglot
from engines import DATABASES, exported_function
from test_exports import SETTINGS, fitted, table_with_dates

import treewright as tw
from treewright.export import sql
from treewright.export.dialects import DIALECTS


class WithOptions:
    """Stands for an estimator, and exports with more options."""

    def __init__(self, estimator, **options):
        self.estimator, self.options = estimator, options

    def export(self, to, **options):
        return self.estimator.export(to, **options, **self.options)


def with_event(name, folder):
    """A model of the exports' tests, which have three classes, as if it had been fitted with an event."""
    fitted(name).save(folder / "model.json")
    document = json.loads((folder / "model.json").read_text())
    document["schema"]["target"]["event"] = None if "numbers" in name else "c1"
    (folder / "model.json").write_text(json.dumps(document))
    return tw.load(folder / "model.json")


def new_rows():
    return pd.concat([table_with_dates(2, 150, 0.3), table_with_dates(3, 50, 0.8)], ignore_index=True).drop(columns="y")


def listed(reasons):
    return reasons.astype(object).where(reasons.notna(), None).to_numpy().tolist()


def cells(*groups):
    """Rows from (debt, age, number of rows, number of them that are bad)."""
    rows = [(debt, age, at < n_bad) for debt, age, n_rows, n_bad in groups for at in range(n_rows)]
    return pd.DataFrame(rows, columns=["debt", "age", "bad"])


@pytest.mark.usefixtures("mode")
def test_a_columns_steps_are_added_up_and_only_rises_count():
    frame = cells((30, 20, 900, 18), (40, 20, 100, 60), (40, 50, 100, 10), (50, 50, 50, 20))
    tree = tw.fit("bad ~ .", frame, "cart", cp=None, max_surrogates=0, first_split="debt", first_threshold=35)
    assert tree.get_n_leaves() == 4
    # The rate goes from 9.4% to 36% by debt, and then to 60%, or to 20% and on to 10% or 40%.
    rows = pd.DataFrame({"debt": [30, 40, 40, 50], "age": [20, 20, 50, 50]}, index=list("abcd"))
    reasons = tree.reasons(rows, 2)
    assert reasons.index.tolist() == list("abcd")
    assert listed(reasons) == [[None, None], ["debt > 35", "age < 35"], ["35 < debt < 45", None], ["debt >= 45", None]]
    assert listed(tree.reasons(rows, 2, event=False))[::3] == [["debt <= 35", None], ["age >= 35", None]]


@pytest.mark.parametrize("weighted", [False, True])
def test_reasons_are_ranked_as_by_following_each_rows_path_in_pandas(weighted):
    frame = tw.example("loans")[["debt", "amount", "late_payments", "bad"]].iloc[::5]
    frame = frame.assign(w=np.random.default_rng(0).uniform(0.1, 3, len(frame)) if weighted else 1.0)
    tree = tw.fit("bad ~ .", frame, "cart", cp=None, max_leaf_nodes=14, sample_weight="w")
    reasons, leaves, nodes = tree.reasons(frame), tree.apply(frame), tree.model_.tree
    for leaf in set(leaves):
        here, rises = frame, {}
        for node in nodes.node(nodes.by_number[leaf - 1]).path:
            split = node.parent.split
            column = frame.columns[split.column]
            below = here[(here[column] >= split.threshold) == bool(node.branch ^ split.mirrored)]
            before, after = (np.average(rows["bad"] == "yes", weights=rows["w"]) for rows in (here, below))
            here, rises[column] = below, rises.get(column, 0) + after - before
        expected = [column for column in sorted(rises, key=rises.get, reverse=True) if rises[column] > 0]
        (own,) = listed(reasons[leaves == leaf].drop_duplicates())
        assert [next(word for word in text.split() if word in frame) for text in own if text] == expected
        assert all(here.eval(text).all() for text in own if text)


@pytest.mark.parametrize(("learner", "settings"), [("cart", {"cp": None}), ("c45", {"pruning": None})])
def test_a_row_that_gets_to_a_leaf_without_its_value_is_not_said_to_meet_the_condition(learner, settings):
    tree = tw.fit("bad ~ debt", cells((30, 0, 100, 2), (40, 0, 200, 120)), learner, **settings)
    met, unknown = tree.reasons(pd.DataFrame({"debt": [40, np.nan]}), 1)["reason_1"]
    assert met in ("debt >= 35", "debt > 30")
    assert unknown == f"debt is missing (treated as {met})"


def test_a_row_is_told_only_its_own_side_of_or_missing():
    frame = cells((30, 0, 100, 2), (40, 0, 200, 120), (np.nan, 0, 20, 12))
    tree = tw.fit("bad ~ debt", frame, "cart", cp=None, max_depth=1)
    assert "debt >= 35 or missing" in tree.to_text()
    assert listed(tree.reasons(frame.iloc[[100, 300]], 1, event=True)) == [["debt >= 35"], ["debt is missing"]]


@pytest.mark.parametrize("name", [name for name in SETTINGS if "rules" not in name])
def test_a_reason_says_that_a_value_is_missing_just_where_it_is(name, tmp_path):
    rows, estimator = new_rows(), with_event(name, tmp_path)
    for (_, row), reasons in zip(rows.iterrows(), listed(estimator.reasons(rows, 4)), strict=True):
        for reason in filter(None, reasons):
            column = next(word for word in reason.split() if word in rows)
            assert pd.isna(row[column]) == (f"{column} is missing" in reason and not reason.startswith("treated"))


@pytest.mark.parametrize("learner", ["c45-rules", "c50-rules"])
def test_the_reasons_of_a_rule_are_its_conditions_if_its_rate_is_high(learner):
    frame = cells((30, 20, 300, 3), (30, 50, 300, 3), (40, 20, 100, 90), (40, 50, 100, 5))
    reasons = listed(tw.fit("bad ~ .", frame, learner).reasons(frame.iloc[[0, 600]], 2))
    assert reasons[0] == [None, None]
    assert sorted(reasons[1]) == ["age <= 20", "debt > 30"]


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("database", DATABASES)
def test_sql_gives_each_row_its_leaf_and_its_reasons(database, name, started, tmp_path):
    estimator, rows = with_event(name, tmp_path), new_rows()
    results = started(database)(WithOptions(estimator, leaf=True, reasons=2), rows)
    assert [row[-3] for row in results] == estimator.apply(rows).tolist()
    assert [list(row[-2:]) for row in results] == listed(estimator.reasons(rows, 2))
    assert [row[0] for row in results] == pytest.approx(estimator.predict(rows).tolist())


@pytest.mark.parametrize("name", ["c45, small", "c50, small", "c50, soft"])
@pytest.mark.parametrize("most_nodes", [0, 10_000])
def test_both_forms_of_sql_for_shared_rows_give_the_leaf_of_the_largest_share(
    name, most_nodes, started, tmp_path, monkeypatch
):
    monkeypatch.setattr(sql, "MOST_NODES_AS_COLUMNS", most_nodes)
    estimator, rows = with_event(name, tmp_path), new_rows()
    assert [row[-1] for row in started("sqlite")(WithOptions(estimator, leaf=True), rows)] == estimator.apply(
        rows
    ).tolist()
    assert [[row[-1]] for row in started("sqlite")(WithOptions(estimator, reasons=1), rows)] == listed(
        estimator.reasons(rows, 1)
    )


@pytest.mark.parametrize("name", ["c45", "c50, small", "c50-rules", "cart, numbers"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_with_the_leaf_and_the_reasons(dialect, name, tmp_path):
    query = sqlglot.parse_one(with_event(name, tmp_path).export("sql", dialect=dialect, leaf=True, reasons=2), dialect)
    assert query.named_selects[-3:] == ["leaf", "reason_1", "reason_2"]


@pytest.mark.parametrize("name", SETTINGS)
def test_python_gives_each_row_its_leaf(name):
    predict, rows = exported_function(WithOptions(fitted(name), leaf=True)), new_rows()
    assert [predict(row)["leaf"] for row in rows.to_dict("records")] == fitted(name).apply(rows).tolist()


@pytest.mark.parametrize("name", ["c45", "c50, soft", "c45-rules", "c50-rules", "cart", "cart, numbers, rows stay"])
@pytest.mark.parametrize("engine", ["pmml", "jpmml"])
def test_pmml_gives_each_row_its_leaf(engine, name, started):
    results = started(engine)(WithOptions(fitted(name), leaf=True), new_rows())
    assert [int(row[-1]) for row in results] == fitted(name).apply(new_rows()).tolist()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_predict_writes_the_leaf_and_the_reasons_piece_by_piece(run, suffix):
    frame = tw.example("loans").sort_values("debt").reset_index(drop=True)
    frame = frame if suffix == "xlsx" else pd.concat([frame] * 3, ignore_index=True)
    frame.to_csv("loans.csv", index=False)
    tree = tw.fit("bad ~ debt + score + job", frame, "cart", cp=None, max_leaf_nodes=9)
    tree.save("m.json")
    run(f"predict m.json loans.csv --keep loan_id --leaf --reasons 2 --memory-limit 20MB -o out.{suffix}")
    written = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": partial(pd.read_excel, engine="calamine")}[
        suffix
    ](f"out.{suffix}")
    assert written.columns.tolist() == ["loan_id", "prediction", "p_no", "p_yes", "leaf", "reason_1", "reason_2"]
    assert written["leaf"].tolist() == tree.apply(frame).tolist()
    assert listed(written[["reason_1", "reason_2"]]) == listed(tree.reasons(frame, 2))
    assert run("export m.json --to sql --leaf --reasons 2") == tree.export("sql", leaf=True, reasons=2)


def test_reasons_are_refused_where_they_cannot_be_given():
    tree = tw.fit("bad ~ .", cells((30, 0, 100, 2), (40, 0, 200, 120)), "cart")
    with pytest.raises(tw.TreewrightError, match="Only SQL has a use for 'reasons'"):
        tree.export("python", reasons=2)
    with pytest.raises(tw.TreewrightError, match="would repeat a name"):
        tree.export("sql", leaf=True, keep="leaf")
    with pytest.raises(tw.TreewrightError, match="number of reasons=0"):
        tree.reasons(cells((30, 0, 1, 0)), 0)
