"""The export command, DOT, the Python function's inputs, and what is refused."""

import json
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from engines import exported_function, program
from support import random_table

import treewright as tw
from treewright.cli.main import main
from treewright.export import python
from treewright.export.dialects import DIALECTS

IRIS = tw.example("iris")


def test_the_command_writes_what_python_gives(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    estimator = tw.fit("Species ~ .", IRIS, "c45")
    estimator.save("model.json")
    for to in ("sql", "python", "pmml", "dot"):
        main(["export", "model.json", "--to", to])
        assert capsys.readouterr().out == estimator.export(to)
    options = "--to sql --dialect postgres --table garden.plants --keep id --column Petal.Width=width -o score.sql"
    main(["export", "model.json", *options.split()])
    assert 'FROM "garden"."plants"' in Path("score.sql").read_text()
    assert Path("score.sql").read_text() == estimator.export(
        "sql", dialect="postgres", table=["garden", "plants"], keep="id", columns={"Petal.Width": "width"}
    )
    for mistake, message in [("-o model.json", "also an input"), ("--column width -o score.sql", "only one name")]:
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(SystemExit, match=message):
            main(["export", "model.json", "--to", "sql", *mistake.split()])
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("learner", "to", "options", "message"),
    [
        ("cart", "onnx", {}, "no format 'onnx'"),
        ("cart", "sql", {"dialect": "postgresql"}, "Did you mean 'postgres'"),
        ("cart", "pmml", {"table": "cases"}, "Only SQL has a use for 'table'"),
        ("cart", "sql", {"table": "a..b"}, "need names"),
        ("cart", "sql", {"table": "a\nGO"}, "cannot be written safely"),
        ("cart", "sql", {"keep": "Prediction"}, "repeat a name"),
        ("cart", "sql", {"columns": {"petal width": "w"}}, "Did you mean 'Petal.Width'"),
        ("cart", "sql", {"columns": {"Petal.Width": "petal.length"}}, "cannot tell the columns"),
        ("cart", "sql", {"keep": [f"k{number}" for number in range(2000)]}, "SQLite allows 2,000"),
        ("forest", "sql", {}, "Export to Python"),
        ("forest", "pmml", {}, "Export to Python"),
        ("local-c45", "python", {}, "no tree to export"),
        ("c45-rules", "dot", {}, "not one"),
    ],
)
def test_a_refusal_gives_its_reason(learner, to, options, message):
    estimator = tw.fit("Species ~ .", IRIS, learner, **({"n_estimators": 2} if learner == "forest" else {}))
    with pytest.raises(tw.TreewrightError, match=message):
        estimator.export(to, **options)


@pytest.mark.parametrize(
    ("to", "values", "message"),
    [("sql", ["a", "b\0c"], "no way to write"), ("sql", [1, "1"], "one type"), ("pmml", [1, "1"], "one type")],
)
def test_a_value_that_a_format_cannot_hold_is_refused(to, values, message):
    estimator = tw.fit("y ~ x", pd.DataFrame({"x": pd.Categorical(values * 9), "y": ["p", "q"] * 9}), "c45")
    with pytest.raises(tw.TreewrightError, match=message):
        estimator.export(to)
    assert [exported_function(estimator)({"x": value})["prediction"] for value in values] == ["p", "q"]


@pytest.mark.parametrize("to", ["sql", "python", "pmml", "dot"])
def test_an_export_holds_nothing_of_a_column_that_is_not_tested(to):
    frame = pd.DataFrame({"patient": [f"Person {n % 3}" for n in range(60)], "x": [0, 1] * 30, "y": ["a", "b"] * 30})
    text = tw.fit("y ~ .", frame, "c45").export(to)
    assert "patient" not in text
    assert "Person" not in text


@pytest.mark.parametrize("learner", ["c45", "cart"])
def test_an_export_grows_in_step_with_the_tree(learner):
    grown = {"pruning": None} if learner == "c45" else {"cp": None, "min_samples_split": 2, "min_samples_leaf": 1}
    small, large = (tw.fit("y ~ .", random_table(0, n_rows), learner, **grown) for n_rows in (300, 2000))
    growth = len(large.model_.tree) / len(small.model_.tree)
    assert growth > 4
    for to, dialect in [("python", None), ("pmml", None), ("dot", None), *(("sql", name) for name in DIALECTS)]:
        assert len(large.export(to, dialect=dialect)) < 1.3 * growth * len(small.export(to, dialect=dialect))


def test_a_small_tree_reads_as_its_tests():
    text = tw.fit("Species ~ .", IRIS, "cart", max_surrogates=0).export("sql")
    assert 'WHEN "Petal.Length" < 2.45 THEN 2\n' in text
    assert len(text.splitlines()) < 25


def test_graphviz_shows_text_as_it_is():
    values = ['say "no"', "a\\", "\\N \\l", "&amp; <b>", "高", "x" * 100]
    frame = pd.DataFrame({'R&D "net"': values * 4, "y": ["<=50K", ">50K"] * 12})
    text = tw.fit("y ~ .", frame, "id3").export("dot")
    drawn = subprocess.run([program("dot"), "-Tsvg"], input=text.encode(), capture_output=True, check=True).stdout
    shown = {element.text for element in ElementTree.fromstring(drawn).iter("{http://www.w3.org/2000/svg}text")}
    assert {f'R&D "net" = {value}' for value in values} | {'1) R&D "net" (24)', "2) >50K (4)"} <= shown
    long_name = tw.fit("y ~ .", frame.rename(columns={'R&D "net"': "x" * 20_000}), "id3").export("dot")
    assert max(map(len, long_name.split('" + "'))) < 16_384


@pytest.mark.parametrize("most_nodes", [0, 20_000])
def test_the_function_runs_with_nothing_installed(tmp_path, monkeypatch, most_nodes):
    monkeypatch.setattr(python, "MOST_LITERAL_NODES", most_nodes)
    estimator = tw.fit("encoding ~ .", IRIS.rename(columns={"Species": "encoding"}), "forest", n_estimators=3)
    rows = IRIS.iloc[::5, :4]
    call = f"import json\nprint(json.dumps([predict(row)['prediction'] for row in {rows.to_dict('records')}]))"
    (tmp_path / "model.py").write_text(estimator.export("python") + call, encoding="utf-8")
    printed = subprocess.run([sys.executable, "-I", "-S", tmp_path / "model.py"], capture_output=True, check=True)
    assert json.loads(printed.stdout) == estimator.predict(rows).tolist()


def test_the_function_reads_values_as_predict_does():
    def answers(known, values):
        frame = pd.DataFrame({"x": pd.Series([*known, None] * 9), "y": ["low", "high", "unknown"] * 9})
        predict = exported_function(tw.fit("y ~ x", frame, "c45", unknowns="branch"))
        return [predict({"x": value})["prediction"] for value in values]

    nothing = [None, np.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.float32("nan"), "", " "]
    days = [datetime(2024, 1, 31), datetime(2024, 2, 2)]
    assert {*answers([1, 2], nothing), *answers(["a", "b"], nothing), *answers(days, nothing)} == {"unknown"}
    assert answers([1, 2], [np.int8(1), "2", Decimal("0.5"), True]) == ["low", "high", "low", "low"]
    assert answers([1, 2], [np.timedelta64(10**9, "ns"), pd.Timedelta(2, "s")]) == ["low", "high"]
    given = [date(2024, 1, 31), "2024-02-02", "2024-01-31T01:00:00+02:00", np.datetime64("2024-02-02", "ns")]
    assert answers(days, given) == ["low", "high", "low", "high"]
    with pytest.raises(ValueError, match="Column 'x' holds 'few'"):
        answers([1, 2], ["few"])


def test_the_function_of_an_array_takes_a_list():
    X = IRIS.iloc[:, :4].to_numpy()
    estimator = tw.CARTClassifier().fit(X, IRIS["Species"])
    predict = exported_function(estimator)
    assert [predict(row)["prediction"] for row in X.tolist()] == estimator.predict(X).tolist()
