"""A row gets one answer, whether it comes as a file, as a frame of any library, or through any export."""

import datetime as dt
import functools
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlglot
from engines import DATABASES, assert_agrees
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pages import assert_form_agrees
from support import DATA, ONE_TREE_LEARNERS, RULE_LEARNERS

import treewright as tw

FAULTS = DATA / "faults"
LEARNERS = [*ONE_TREE_LEARNERS, *RULE_LEARNERS]
SINGLE = {"sqlite": "REAL", "duckdb": "FLOAT", "postgres": "REAL", "mysql": "FLOAT"}
PLANS = ["Basic", "Premium Plus", "Été", "straße", "R&D", "Ωμέγας"]
RESPELLINGS = [
    str,
    str.upper,
    str.lower,
    str.swapcase,
    "{}.".format,
    "  {}\xa0".format,
    lambda text: text.replace(" ", "  "),
    functools.partial(unicodedata.normalize, "NFD"),
]


def answers_of(engine, estimator, frame, **options):
    return [row[0] for row in engine(estimator, frame, **options)]


def in_any_frame(estimator, frame):
    """The one list of answers that pandas, polars and Arrow all give."""
    answers = estimator.predict(frame).tolist()
    assert estimator.predict(pl.from_pandas(frame)).tolist() == answers
    assert estimator.predict(pa.Table.from_pandas(frame)).tolist() == answers
    return answers


def customers(seed, n_rows=240):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "plan": rng.choice(PLANS, n_rows),
            "member": rng.choice(["yes", "no"], n_rows),
            "rate": rng.integers(1, 40, n_rows) / 10,
            "score": rng.integers(1, 900, n_rows) / 100,
        }
    )
    risk = frame["plan"].isin(PLANS[::2]) * 2 + (frame["member"] == "yes") + frame["rate"] - frame["score"] / 4
    frame.loc[rng.random(n_rows) < 0.1, "score"] = np.nan
    return frame.assign(y=np.where(risk + rng.normal(size=n_rows) / 4 > 2.4, "high", "low"))


@settings(max_examples=7, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.sampled_from(LEARNERS))
def test_other_spellings_codes_and_32_bits_change_no_answer(engine, tmp_path, seed, learner):
    clean, rng = customers(seed), np.random.default_rng(seed)
    clean.to_csv(tmp_path / "train.csv", index=False, na_rep="-999")
    estimator = tw.fit("y ~ .", tw.read(tmp_path / "train.csv", missing=["-999"]), learner)
    expected = estimator.predict(clean).tolist()
    rows = clean.drop(columns="y").fillna({"score": -999}).astype({"rate": "float32", "score": "float32"})
    rows["plan"] = [RESPELLINGS[rng.integers(len(RESPELLINGS))](plan) for plan in rows["plan"]]
    rows["member"] = rows["member"] == "yes"
    rows.to_csv(tmp_path / "new.csv", index=False)

    assert len(set(expected)) == 2
    assert estimator.predict(tmp_path / "new.csv").tolist() == expected
    assert in_any_frame(estimator, rows) == expected
    types = {"types": dict.fromkeys(["rate", "score"], SINGLE[engine.dialect])} if hasattr(engine, "dialect") else {}
    assert answers_of(engine, estimator, rows, **types) == expected


@pytest.mark.parametrize("learner", ["c45", "cart", "c50-rules"])
@pytest.mark.parametrize(
    ("name", "missing", "expected"),
    [("plans", [], ["high", "low"]), ("sentinel", ["-999"], ["high"]), ("member", [], ["high", "low"])],
)
def test_a_file_and_its_frame_get_the_same_answer(engine, name, missing, expected, learner):
    estimator = tw.fit("risk ~ .", tw.read(FAULTS / f"{name}.csv", missing=missing), learner)
    rows = pd.read_csv(FAULTS / f"{name}-new.csv", true_values=["yes"], false_values=["no"])
    assert estimator.predict(FAULTS / f"{name}-new.csv").tolist() == expected
    assert in_any_frame(estimator, rows) == answers_of(engine, estimator, rows) == expected


def test_the_form_reads_codes_and_32_bit_numbers(opened, tmp_path):
    customers(0).to_csv(tmp_path / "train.csv", index=False, na_rep="-999")
    estimator = tw.fit("y ~ .", tw.read(tmp_path / "train.csv", missing=["-999"]), "c45")
    rows = customers(0).iloc[:60].fillna({"score": -999}).astype({"rate": "float32"}).astype({"rate": float})
    assert_form_agrees(opened(estimator), estimator, rows)


def test_a_code_that_a_training_row_holds_is_a_value_there(tmp_path):
    (tmp_path / "t.csv").write_text("age,y\n" + "0,a\n30,b\n" * 10)
    frame = tw.read(tmp_path / "t.csv", missing=["0"]).assign(visits=[0, 1] * 10)
    assert tw.fit("y ~ visits", frame, "c45").predict_proba(frame).tolist() == [[1, 0], [0, 1]] * 10


def test_predict_tells_of_unseen_categories_but_not_of_words_for_unknown(caplog):
    estimator = tw.fit("y ~ .", customers(0), "c45")
    estimator.predict(customers(0).iloc[:4].assign(plan=["BASIC", "?", "N/A", None]))
    assert not caplog.messages
    estimator.predict(customers(0).iloc[:3].assign(plan=["Gold", "Basic", "Gold"]))
    assert caplog.messages == [
        "2 rows held a category that the model never saw, such as 'Gold', in 'plan'. "
        "Each such value is taken as unknown."
    ]


def test_categories_that_differ_only_in_case_stay_apart(engine):
    frame = pd.DataFrame({"x": ["AA", "Aa", "B"] * 20, "y": ["one", "two", "three"] * 20})
    estimator = tw.fit("y ~ .", pd.concat([frame, frame.iloc[2::3]]), "c45")
    rows = pd.DataFrame({"x": ["AA", "Aa", "AA  ", " Aa", "b", "aa"]})
    assert answers_of(engine, estimator, rows) == in_any_frame(estimator, rows) == ["one", "two"] * 2 + ["three"] * 2


def test_the_f_of_female_is_not_false():
    frame = pd.DataFrame({"x": ["F", "M", "M"] * 20, "y": ["a", "b", "b"] * 20})
    assert tw.fit("y ~ .", frame, "c45").predict(pd.DataFrame({"x": [False]})).tolist() == ["b"]


@pytest.mark.parametrize("learner", [*LEARNERS, "forest", "local-c45"])
def test_iris_gets_the_same_answers_in_32_bits_as_in_64(learner):
    iris = tw.example("iris")
    single = iris.astype(dict.fromkeys(iris.columns[:4], "float32"))
    seeded = {"random_state": 0, "n_estimators": 10} if learner == "forest" else {}
    estimator, from_single = (tw.fit("Species ~ .", frame, learner, **seeded) for frame in (iris, single))
    assert estimator.predict(single).tolist() == estimator.predict(iris).tolist()
    assert from_single.predict(iris).tolist() == estimator.predict(iris).tolist()
    assert from_single.to_text() == estimator.to_text()


@pytest.mark.parametrize("pair", [(16777219.0, 16777220.0), (0.49999999, 0.5), (2.0**-10 - 1e-12, 2.0**-10)])
@pytest.mark.parametrize("learner", ["c45", "cart"])
def test_a_round_32_bit_number_is_meant_as_it_is(pair, learner):
    frame = pd.DataFrame({"x": pair * 20, "y": ["a", "b"] * 20})
    assert tw.fit("y ~ .", frame, learner).score(frame) == 1


@given(st.integers(0, 10**6))
def test_neighbouring_32_bit_numbers_are_told_apart(seed):
    low = np.float32(np.random.default_rng(seed).normal())
    frame = pd.DataFrame({"x": [low, np.nextafter(low, np.float32(9))] * 20, "y": ["a", "b"] * 20})
    assert [tw.fit("y ~ .", frame, learner).score(frame) for learner in ("cart", "ctree")] == [1, 1]


def test_padded_text_and_each_type_of_boolean(database):
    frame = customers(1).replace({"plan": {"Premium Plus": "Plus"}})
    for member in (frame["member"], frame["member"] == "yes"):
        estimator = tw.fit("y ~ .", frame.assign(member=member), "c45")
        rows = frame.assign(plan=frame["plan"].str.ljust(8), member=frame["member"] == "yes")
        types = {"plan": "CHAR(8)", "member": "BIT(1)" if database.dialect == "mysql" else "BOOLEAN"}
        assert answers_of(database, estimator, rows, types=types) == estimator.predict(frame).tolist()


def test_words_for_unknown_among_numbers(database, started):
    estimator = tw.fit("y ~ score + rate", customers(0), "c45")
    rows = pd.DataFrame({"score": ["?", "NA", "n/a", " ", "2.5"], "rate": 2.0})
    expected = estimator.predict_proba(rows.assign(score=[np.nan] * 4 + [2.5]))
    np.testing.assert_array_equal(estimator.predict_proba(rows), expected)
    assert_agrees(database, estimator, rows)
    assert_agrees(started("python"), estimator, rows)


FORMS = {
    "duration": (pd.to_timedelta(["1 days", "5 days", "6 days"]), "x <= 5 days", "x < 5 days 12 h"),
    "time": ([dt.time(8), dt.time(9, 30), dt.time(9, 31)], "x <= 09:30", "x < 09:30:30"),
    "month": (pd.PeriodIndex(["2023-11", "2024-03", "2024-04"], freq="M"), "x <= 2024-03", "x <= 2024-03"),
}
COLUMN_TYPES = {"duration": {"duckdb": "INTERVAL", "postgres": "INTERVAL"}, "time": dict.fromkeys(DATABASES, "TIME")}


@pytest.mark.parametrize("learner", ["c45", "cart"])
@pytest.mark.parametrize("form", FORMS)
def test_times_durations_and_months_are_cut_in_order_and_exported(engine, form, learner, tmp_path):
    values, *conditions = FORMS[form]
    frame = pd.DataFrame({"x": pd.Series(values).repeat(20).array, "y": np.repeat(["a", "a", "b"], 20)})
    tw.fit("y ~ .", frame, learner).save(tmp_path / "model.json")
    estimator, rows = tw.load(tmp_path / "model.json"), frame[["x"]].iloc[::20].reset_index(drop=True).reindex(range(4))
    assert conditions[learner == "cart"] in estimator.to_text()
    options = {}
    if hasattr(engine, "dialect"):
        kind = COLUMN_TYPES.get(form, {}).get(engine.dialect, "TEXT")
        spell = str if form != "duration" else lambda span: f"{span // pd.Timedelta(hours=1)}:00:00"
        rows, options = rows.astype(object).map(spell, na_action="ignore"), {"types": {"x": kind}}
    assert answers_of(engine, estimator, rows, **options) == estimator.predict(rows).tolist() == list("aaba")


def test_a_duration_is_given_to_a_model_of_days_in_days(started, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{days} days,{'ab'[days > 12]}\n" for days in range(1, 25)))
    estimator, rows = tw.fit("y ~ x", tmp_path / "t.csv", "c45"), pd.DataFrame({"x": pd.to_timedelta([12, 13], "D")})
    assert "x <= 12 days" in estimator.to_text()
    assert answers_of(started("python"), estimator, rows) == in_any_frame(estimator, rows) == ["a", "b"]


def test_a_day_counts_as_its_month(database, started):
    frame = pd.DataFrame({"x": FORMS["month"][0].repeat(20), "y": np.repeat(["a", "a", "b"], 20)})
    estimator, rows = tw.fit("y ~ .", frame, "c45"), pd.DataFrame({"x": pd.to_datetime(["2024-03-31", "2024-04-01"])})
    assert answers_of(database, estimator, rows) == answers_of(started("python"), estimator, rows) == ["a", "b"]
    assert in_any_frame(estimator, rows) == ["a", "b"]


@pytest.mark.parametrize("dialect", ["tsql", "bigquery"])
def test_the_dialects_that_are_not_run_read_every_form_and_do_not_sort(dialect):
    frame = customers(0, 500).assign(y=np.random.default_rng(9).choice(["≤50€", ">50"], 500))
    for form, (values, *_) in FORMS.items():
        frame[form] = pd.Series(values).sample(500, replace=True, random_state=len(form)).array
    estimator = tw.fit("y ~ .", frame, "id3")
    (query,) = sqlglot.parse(estimator.export("sql", dialect=dialect), dialect)
    assert estimator.get_n_leaves() > 100
    assert query.args.get("order") is None
    assert query.named_selects[1:] == (["p1", "p2"] if dialect == "bigquery" else ["p_>50", "p_≤50€"])


@pytest.mark.parametrize("trials", [1, 4])
def test_rules_that_vote_are_no_surer_than_the_surest_of_them(trials):
    frame = customers(2, 600)
    estimator = tw.fit("y ~ .", frame, "c50-rules", trials=trials)
    shares = estimator.predict_proba(frame)
    rule_sets = getattr(estimator.model_.predictor, "trees", [estimator.model_.predictor])
    assert shares.max() <= max(one.confidences[:-1].max() for one in rule_sets) + 1e-12 < 1
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (estimator.classes_[shares.argmax(axis=1)] == estimator.predict(frame)).all()


def test_one_rule_alone_gives_its_own_confidence():
    frame = pd.DataFrame({"x": ["p"] * 40 + ["q"] * 40, "y": ["a"] * 32 + ["b"] * 44 + ["a"] * 4})
    shares = tw.fit("y ~ .", frame, "c50-rules").predict_proba(pd.DataFrame({"x": ["p", "q"]}))
    # Laplace's ratio, (right + 1) / (covered + 2).
    np.testing.assert_allclose(shares, [[33 / 42, 9 / 42], [5 / 42, 37 / 42]], atol=1e-3)


@pytest.mark.parametrize("to", ["pmml", "sql", "python"])
def test_a_model_can_be_saved_after_any_export(to, tmp_path):
    estimator = tw.fit("y ~ .", customers(0), "c45")
    estimator.save(tmp_path / "before.json")
    text = estimator.export(to)
    estimator.save(tmp_path / "after.json")
    assert (tmp_path / "after.json").read_bytes() == (tmp_path / "before.json").read_bytes()
    assert tw.load(tmp_path / "after.json").export(to) == text
