import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import treewright as tw


@needs_shared
def test_the_main_job_on_adult(run):
    train, test = SHARED / "data/adult/adult.data", SHARED / "data/adult/adult.test"
    figures = json.loads(run("fit --learner c45 -o model.json --json", train, "--test", test))
    assert figures["test_error_rate"] <= 0.142
    assert "2) capital-gain <= 6849" in run("show model.json")
    run("predict -o answers.csv model.json", test)
    wrong = pd.read_csv("answers.csv")["prediction"] != tw.read(test)["class"].astype(str)
    assert wrong.mean() == figures["test_error_rate"]


def test_fit_says_what_it_read_and_how_well_the_tree_does(run):
    text = run("fit iris.csv --learner c45 --holdout 0.3")
    for part in ["Read 150 rows", "Species (the last column", "Before pruning", "On 45 test rows", "true \\ predicted"]:
        assert part in text


def test_the_command_and_python_agree(run):
    run(
        "fit iris.csv --learner c45 --set min_cases=10 --set subsets=true -o model.json --formula",
        "Species ~ Sepal.Length",
    )
    iris = tw.example("iris")
    fitted = tw.fit("Species ~ Sepal.Length", iris, "c45", min_cases=10, subsets=True)
    assert fitted.to_text() in run("show model.json")
    assert run("predict model.json iris.csv -o answers.csv") == ""
    assert run("predict model.json iris.csv") == Path("answers.csv").read_text()
    answers = pd.read_csv("answers.csv")
    assert list(answers) == ["prediction", "p_setosa", "p_versicolor", "p_virginica"]
    assert answers["prediction"].tolist() == fitted.predict(iris).tolist()
    np.testing.assert_allclose(answers.iloc[:, 1:], fitted.predict_proba(iris))


def test_a_label_that_a_spreadsheet_would_run_stays_text(run):
    Path("t.csv").write_text("x,y\n" + "1,=1+1\n2,-5\n" * 20)
    run("fit t.csv -o model.json")
    assert [line.split(",")[0] for line in run("predict model.json t.csv").splitlines()[1:3]] == ["'=1+1", "-5"]


def test_describe(run):
    assert json.loads(run("describe iris.csv --json"))["columns"][0]["values"] == "4.3 to 7.9"
    assert "setosa (50)" in run("describe iris.csv")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv -o old", "absent.csv: there is no such file"),
        ("fit iris.csv --target species_ -o old", "Did you mean 'Species'"),
        ("fit iris.csv --set max_depth=-1 -o old", "max_depth=-1 is not allowed"),
        ("fit iris.csv --learner c4.5 -o old", "Did you mean 'c45'"),
        ("fit iris.csv --holdout 30 -o old", "between 0 and 1"),
        ("fit iris.csv --test old -o other", "no column 'Species'"),
        ("fit iris.csv -o iris.csv", "also an input"),
        ("fit iris.csv -o nowhere/model.json", "Cannot write nowhere"),
        ("predict iris.csv iris.csv -o old", "not a treewright model"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_files_alone(run, tmp_path, line, message):
    Path("old").write_text("kept\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match=message):
        run(line)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
