"""Columns that name or number the rows are not learned from."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from support import DATA, MODELS, random_table

import treewright as tw
from treewright.data.frames import series_values
from treewright.data.identifiers import is_identifier
from treewright.runtime import Runner

VISITS, BILLS, CARS = (DATA / "faults" / f"{name}.csv" for name in ("visits", "bills", "cars"))
SHUFFLED = np.random.default_rng(0).permutation(300)


def columns_of(estimator):
    return list(estimator.feature_names_in_)


def saved_columns(path="model.json"):
    return columns_of(tw.load(path))


@pytest.mark.parametrize("kind", MODELS)
def test_no_learner_holds_or_needs_the_patients_names(kind, tmp_path, caplog):
    learner, settings = MODELS[kind]
    visits = tw.read(VISITS)
    model = tw.fit("diagnosis ~ .", visits, learner, **settings)
    model.save(tmp_path / "model.json")
    assert "patient-" not in (tmp_path / "model.json").read_text()
    assert columns_of(model) == ["age"]
    assert len(model.predict(visits[["age"]])) == 600
    [said] = [message for message in caplog.messages if "identifier" in message]
    assert "'diagnosis ~ . + name'" in said


@pytest.mark.parametrize(
    ("path", "name", "prefix"), [(VISITS, "name", "patient-"), (BILLS, "name", "customer-"), (CARS, "model", "'m1")]
)
@pytest.mark.parametrize("options", ["", "--learner cart", "--holdout 0.3", "--memory-limit 1MB --holdout 0.3"])
def test_the_commands_write_no_name(run, path, name, prefix, options):
    printed = run(f"fit {options} -o model.json", path)
    run("show model.json -o report.html")
    written = printed + run("export model.json --to sql") + Path("report.html").read_text("utf-8")
    assert prefix not in written + Path("model.json").read_text("utf-8")
    assert name not in saved_columns()


@pytest.mark.parametrize(
    ("name", "values", "is_left_out"),
    [
        ("who", [f"p{n}" for n in range(300)], True),
        ("who", [f"p{n // 9}" for n in range(300)], True),
        ("who", [f"p{n // 10}" for n in range(300)], False),
        ("who", [f"p{n % 21}" if n < 100 else None for n in range(300)], True),
        ("who", [f"p{n % 20}" if n < 100 else None for n in range(300)], False),
        ("town", [f"t{n}" if n < 150 else "capital" for n in range(300)], False),
        ("n", SHUFFLED, True),
        ("n", SHUFFLED + 1.0, True),
        ("year", SHUFFLED + 1700, False),
        ("price", SHUFFLED * 77, False),
        ("paid", SHUFFLED * 77, False),
        ("loan_id", SHUFFLED * 77, True),
        ("InvoiceNo", np.where(SHUFFLED, SHUFFLED * 77, np.nan), True),
        ("branch_id", SHUFFLED // 2, False),
        ("price index", SHUFFLED + 0.5, False),
        ("day", pd.date_range("2020-01-01", periods=300), False),
    ],
)
@pytest.mark.parametrize("limit", [None, "1MB"])
def test_what_counts_as_an_identifier(name, values, is_left_out, limit):
    table = random_table(0, 300, 2)[["few", "y"]].assign(**{name: values})
    assert (name not in columns_of(tw.fit("y ~ .", table, "cart", memory_limit=limit))) == is_left_out


@given(st.lists(st.integers(1, 14), min_size=3, max_size=40), st.integers(0, 50))
def test_categories_are_judged_by_their_counts(sizes, n_unknown):
    cells = [f"c{at}" for at, size in enumerate(sizes) for _ in range(size)]
    counts = Counter(cells)
    in_rare = [counts[cell] < 10 for cell in cells]
    expected = len(counts) == len(cells) or (len(counts) > 20 and np.mean(in_rare) > 0.5)
    assert is_identifier(series_values(cells + [None] * n_unknown, "a"), Runner(0)) == expected


def test_a_late_repeat_clears_a_long_key():
    keys = np.arange(200_000) * 3
    assert is_identifier(series_values(keys, "loan_id"), Runner(0))
    keys[-1] = keys[65_535]
    assert not is_identifier(series_values(keys, "loan_id"), Runner(0))


@pytest.mark.parametrize("formula", ["diagnosis ~ . + name", "diagnosis ~ name + .", "diagnosis ~ name + age"])
def test_naming_a_column_keeps_it(formula):
    assert columns_of(tw.fit(formula, VISITS, "cart")) == ["name", "age"]


def test_the_only_column_stays_and_only_identifiers_are_refused():
    visits = tw.read(VISITS)[["name", "diagnosis"]]
    assert columns_of(tw.fit("diagnosis ~ .", visits, "cart")) == ["name"]
    assert columns_of(tw.fit("diagnosis ~ .", visits.assign(n=range(600)), "cart")) == ["n"]
    with pytest.raises(tw.TreewrightError, match="'name', 'alias', look like identifiers"):
        tw.fit("diagnosis ~ .", visits.assign(alias=visits["name"]), "cart")


def test_an_estimator_takes_the_columns_that_it_is_given_and_a_clone_repeats_the_fit():
    visits = pd.read_csv(VISITS)
    fitted = tw.fit("diagnosis ~ .", pl.read_csv(VISITS), "cart")
    assert columns_of(clone(fitted).fit(visits)) == columns_of(fitted) == ["age"]
    assert columns_of(tw.CARTClassifier().fit(visits[["name", "age"]], visits["diagnosis"])) == ["name", "age"]


def test_cross_validation_and_comparison_leave_names_out(run):
    visits = tw.read(VISITS)
    by_age = tw.cross_validate(tw.CARTClassifier(formula="diagnosis ~ age"), visits, cv=3)
    by_all = tw.cross_validate(tw.CARTClassifier(formula="diagnosis ~ ."), visits, cv=3)
    assert by_all.predictions.equals(by_age.predictions)
    assert json.loads(run("cv --learner cart --folds 3 --json", VISITS))["confusion"] == by_age.to_dict()["confusion"]
    assert columns_of(tw.compare("diagnosis ~ .", visits, learners=["ctree"], cv=2).best) == ["age"]
    run("compare --learner ctree --folds 2 -o model.json", VISITS)
    assert saved_columns() == ["age"]


def test_a_count_of_the_rows_is_found_though_some_are_held_out(run):
    tw.example("iris").reset_index(names="n").to_csv("counted.csv", index=False)
    run("fit counted.csv --holdout 0.3 -o model.json")
    assert "n" not in saved_columns()


def test_in_an_array_an_identifier_keeps_its_place(tmp_path):
    cells = pd.read_csv(VISITS).to_numpy()
    model = tw.fit("x2 ~ .", cells, "cart")
    model.save(tmp_path / "model.json")
    assert "patient-" not in (tmp_path / "model.json").read_text()
    assert list(model.predict(cells[:, :2])) == list(tw.fit("x2 ~ x1", cells, "cart").predict(cells[:, 1:2]))


@pytest.mark.parametrize("options", ["", "--holdout 0.3", "--memory-limit 1MB"])
@pytest.mark.parametrize("name", ["towns.arff", "towns.data"])
def test_a_column_that_is_declared_with_its_values_stays(run, name, options):
    towns = ",".join(f"t{n}" for n in range(30))
    rows = "".join(f"t{n},p{n},{n % 4},{'ab'[n % 2]}\n" for n in range(30))
    kinds = {"town": f"{{{towns}}}", "who": "string", "x": "real", "y": "{a,b}"}
    heading = "".join(f"@attribute {column} {kind}\n" for column, kind in kinds.items())
    Path("towns.arff").write_text(f"@relation towns\n{heading}@data\n{rows}")
    Path("towns.names").write_text(f"a, b.\ntown: {towns}.\nwho: discrete 30.\nx: continuous.\n")
    Path("towns.data").write_text(rows)
    run(f"fit {name} --learner cart {options} -o model.json")
    assert saved_columns() == ["town", "x"]
