"""Every learner, and pruning, from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treewright as tw
from treewright.learn.registry import LEARNERS


@pytest.mark.parametrize(("learner", "task"), [(name, task) for name in LEARNERS for task in LEARNERS[name].tasks])
def test_each_learner_fits_shows_and_predicts_as_in_python(run, learner, task):
    target = "Species" if task == "classification" else "Petal.Width"
    text = run(f"fit iris.csv --learner {learner} --target {target} --test iris.csv -o model.json")
    assert ("taken as 3 classes" if task == "classification" else "taken as numbers") in text
    fitted = tw.fit(f"{target} ~ .", tw.example(), learner)
    assert fitted.to_text() in run("show model.json")
    run("predict model.json iris.csv -o answers.csv")
    assert pd.read_csv("answers.csv")["prediction"].tolist() == fitted.predict(tw.example()).tolist()
    assert f"\n{learner} (classes" in "\n" + run("learners")
    assert "Takes a whole number" in run(f"learners {learner}")


def test_the_guess_at_the_task_is_printed_and_can_be_overridden(run):
    pd.DataFrame({"x": np.arange(60), "grade": np.repeat([3, 7, 10], 20)}).to_csv("t.csv", index=False)
    assert "taken as 3 classes: 3, 7, 10 (--task numbers overrides that)" in " ".join(run("fit t.csv").split())
    assert json.loads(run("fit t.csv --task numbers --json"))["task"] == "regression"


def test_costs_may_name_classes_that_hold_colons_and_equals_signs(run):
    Path("t.csv").write_text("x,y\n" + "1,<=9:30\n" * 30 + "1,>9:30\n" * 10)
    run("fit t.csv --learner cart --cost >9:30:<=9:30=5 -o model.json")
    assert run("predict model.json t.csv").splitlines()[1] == ">9:30,0.75,0.25"


def test_prune(run):
    run("fit iris.csv --learner id3 -o big.json")
    assert "from 9 to 3 leaves; training error from 0.00% to 4.00%" in run(
        "prune big.json --method depth --set max_depth=2"
    )
    change = json.loads(run("prune big.json iris.csv --set cv=5 -o small.json --json"))
    path = json.loads(run("prune big.json iris.csv --set cv=5 --path --json"))
    assert [row["leaves"] for row in path if row["chosen_1se"]] == [change["leaves_after"]]
    assert tw.load("small.json").get_n_leaves() == change["leaves_after"] < 9
    with pytest.raises(SystemExit, match="needs validation rows"):
        run("prune big.json --method rep")
