import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUICK, random_table, with_numeric_target

import treewright as tw
from treewright.cli.main import main
from treewright.estimators.learners import ESTIMATORS

pytestmark = pytest.mark.usefixtures("compiled")

MODELS = [(learner, task, QUICK.get(learner, {})) for learner, task in ESTIMATORS] + [
    ("c45", "classification", {"unknowns": "branch", "subsets": True}),
    ("c50", "classification", {"soft_thresholds": True}),
    ("c50", "classification", {"trials": 4}),
    ("c50-rules", "classification", {"trials": 3}),
    ("cart", "classification", {"unplaced": "stay", "max_surrogates": 0}),
    ("cart", "classification", {"costs": {("c0", "c1"): 9}, "class_weight": "balanced"}),
]


class Person(io.StringIO):
    """Answers each question from a row, as standard input."""

    def __init__(self, row, capsys):
        super().__init__()
        self.row, self.capsys, self.asked = row, capsys, []

    def readline(self):
        self.asked.append(re.search(r"(\w+) \([^\n]*\)\? $", self.capsys.readouterr().err)[1])
        value = self.row[self.asked[-1]]
        return "\n" if pd.isna(value) else f"{value}\n"


def fitted_on(learner, task, settings):
    frame = random_table(0, 300, unknown=0.1)
    frame = with_numeric_target(frame) if task == "regression" else frame
    return tw.fit("y ~ .", frame, learner, **settings)


@pytest.mark.parametrize(("learner", "task", "settings"), MODELS, ids=str)
def test_an_explanation_ends_in_what_predict_gives(learner, task, settings):
    fitted, rows = fitted_on(learner, task, settings), random_table(1, 25, unknown=0.3)
    rows.loc[:3, "town"] = "nowhere"
    for position, answer in enumerate(fitted.predict(rows)):
        explanation = fitted.explain(rows.iloc[[position]])
        assert explanation.prediction == pytest.approx(answer)
        assert "Prediction: " in str(explanation)
        if task == "classification":
            assert explanation.probabilities.index.tolist() == fitted.classes_.tolist()
            np.testing.assert_allclose(explanation.probabilities, fitted.predict_proba(rows.iloc[[position]])[0])
        json.dumps(explanation.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("learner", "task", "settings"), MODELS, ids=str)
def test_consulting_gives_what_predict_gives(learner, task, settings, tmp_path, monkeypatch, capsys):
    fitted, rows = fitted_on(learner, task, settings), random_table(1, 8, unknown=0.3)
    fitted.save(tmp_path / "model.json")
    for position, answer in enumerate(fitted.predict(rows)):
        monkeypatch.setattr("sys.stdin", person := Person(rows.iloc[position], capsys))
        main(["consult", str(tmp_path / "model.json"), "--json"])
        told = json.loads(capsys.readouterr().out)
        assert told["prediction"] == pytest.approx(answer)
        assert len(set(person.asked)) == len(person.asked)
        if task == "classification":
            np.testing.assert_allclose([*told["probabilities"].values()], fitted.predict_proba(rows)[position])


def test_a_path_is_told_with_the_rows_values_however_the_row_is_given():
    iris = tw.example("iris")
    fitted, row = tw.fit("Species ~ .", iris, "cart"), iris.iloc[149]
    for given in (iris.iloc[[149]], row, row.to_dict(), row.tolist()[:4], iris.iloc[149:, :4].to_numpy()):
        assert fitted.explain(given).steps["reason"].tolist()[1:] == [
            "Petal.Length is 5.1, which is at least 2.45",
            "Petal.Width is 1.8, which is at least 1.75",
        ]
    assert "46 training rows (virginica: 45, versicolor: 1)" in str(fitted.explain(row))
    with pytest.raises(tw.TreewrightError, match="one row, not 150"):
        fitted.explain(iris)


@pytest.mark.parametrize(
    ("learner", "settings", "words"),
    [
        ("c45", {}, "divided as the training rows were: 75% to colour = red"),
        ("cart", {}, "another column stands in for colour = red: size is 1, which is below 1.5"),
        ("cart", {"max_surrogates": 0}, "takes the test's default branch, where colour = red"),
        ("cart", {"max_surrogates": 0, "unplaced": "stay"}, "stops at node 1"),
        ("c45-rules", {}, "does not fire"),
        ("forest", {"n_estimators": 5}, "The vote of 5 trees"),
    ],
)
def test_what_happened_at_an_unknown_is_told(learner, settings, words):
    frame = pd.DataFrame({"colour": ["red"] * 30 + ["blue"] * 10, "size": [1] * 28 + [2] * 12})
    fitted = tw.fit("y ~ .", frame.assign(y=frame["colour"] == "red"), learner, **settings)
    text = " ".join(str(fitted.explain({"colour": "pink", "size": 1})).split())
    assert words in text
    assert "colour is pink (never seen in training, so unknown)" in text


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tw.example("iris").to_csv("iris.csv", index=False)
    tw.fit("Species ~ .", tw.example("iris"), "cart").save("m.json")

    def command(line, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        main(line.split())
        return capsys.readouterr()

    return command


def test_consult_asks_only_what_it_needs(run):
    told = run("consult m.json", "1.4\n")
    assert told.err.count("? ") == 1
    assert "Prediction: setosa" in told.out


def test_the_commands_agree_with_python(run):
    iris, fitted = tw.example("iris"), tw.load("m.json")
    assert run("explain m.json iris.csv --row 150").out == f"{fitted.explain(iris.iloc[149])}\n"
    assert run("evaluate m.json iris.csv").out == f"{tw.evaluate(fitted, iris)}\n"
    told = json.loads(run("cv iris.csv --learner cart --folds 5 --seed 3 --json").out)
    assert told["error"]["mean"] == tw.cross_validate(fitted, iris, cv=5, random_state=3).error
    assert "* Recommended" in run("compare iris.csv --learner cart,c45 --test iris.csv -o best.json").out
    assert tw.load("best.json").to_text() == tw.compare("Species ~ .", iris, learners=["cart", "c45"]).best.to_text()


def test_the_command_fit_gives_notice_of_overfitting(run, caplog):
    random_table(0, 400).to_csv("noisy.csv", index=False)
    run("fit iris.csv --learner cart --holdout 0.5")
    assert not caplog.text
    run("fit noisy.csv --learner id3 --holdout 0.5")
    assert "has learned noise" in caplog.text


@pytest.mark.parametrize(
    ("line", "typed", "message"),
    [
        ("explain m.json iris.csv --row 151", "", "has 150 rows"),
        ("consult m.json", "5\n", "ended before 'Petal.Width'"),
        ("consult m.json", "long\n5\n", "Cannot read 'long'"),
        ("cv iris.csv --folds 151", "", "150 rows into 151 folds"),
        ("evaluate m.json iris.csv --cost rose:setosa=2", "", "costs names 'rose'"),
        ("compare iris.csv -o iris.csv", "", "also an input"),
        ("compare iris.csv --learner forest --folds 2 -o m.json", "", "No model is recommended"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_files_alone(run, line, typed, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit, match=message):
        run(line, typed)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_splits_says_once_that_rows_were_left_out(caplog):
    iris = tw.example("iris")
    estimator = tw.fit("Species ~ .", iris, "c45")
    estimator.splits(iris.assign(Species=iris["Species"].mask(iris.index < 3)))
    assert sum("Left out 3 rows" in message for message in caplog.messages) == 1
