import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treewright as tw
from treewright.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("cars.csv").write_text("Cars\n\ntown;price;y\n" + "Oslo;11.950;a\nRome;950;b\n" * 10)

    def command(line):
        main(line.split())
        return capsys.readouterr().out

    return command


def test_a_message_names_the_flag_that_settles_it(run):
    with pytest.raises(SystemExit, match=r'line 4: column .price. holds .11\.950.*--decimal ","'):
        run("describe cars.csv")
    summary = json.loads(run("describe cars.csv --decimal , --kind TOWN=ignore --missing -1 --missing b --json"))
    assert summary["format"] == "ascii, semicolons"
    assert "skipped 1 row above the table" in summary["notes"][0]
    assert [(column["values"], column["unknown"]) for column in summary["columns"]] == [
        ("950 to 11950", 0),
        ("a (10)", 10),
    ]


def test_predict_keeps_keys_as_text_and_counts_unseen_categories(run, caplog):
    assert "(ascii, semicolons)" in run("fit cars.csv --learner c45 --target Y --kind price=ignore -o m.json")
    Path("new.csv").write_text('ID,Town\n007,oslo\n"=1,2",Lima\n,Rome\n7,Kyiv\n')
    assert run("predict m.json new.csv --keep id").splitlines() == [
        "ID,prediction,p_a,p_b",
        "007,a,1.0,0.0",
        '"\'=1,2",a,0.5,0.5',
        ",b,0.0,1.0",
        "7,a,0.5,0.5",
    ]
    assert "2 rows held a category that the model never saw, such as 'Lima', in 'town'" in caplog.text


def test_case_weights_labels_and_costs_are_used_by_default(run):
    Path("t.names").write_text("y.\nid: label.\ny: a, b.\nx: continuous.\ncase weight: continuous.\n")
    Path("t.data").write_text("k,a,1,1\n" * 6 + "j,b,1,4\n" * 3)
    model = tw.fit("y ~ .", tw.read("t.data"), "c45")
    assert model.feature_names_in_.tolist() == ["x"]
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame({"x": [1]})), [[6 / 18, 12 / 18]])
    assert json.loads(run("fit t.data --learner cart -o m.json --json"))["columns"] == {"x": "number"}
    assert run("predict m.json t.data --keep id").splitlines()[1].startswith("k,b,")
    Path("t.costs").write_text("b, a: 5\n")
    assert tw.fit("y ~ .", tw.read("t.data"), "cart").costs == {("a", "b"): 5}
    run("fit t.data --learner cart -o m.json")
    assert run("predict m.json t.data").splitlines()[1].startswith("a,")
    for name in ("t.names", "t.costs", "t.data"):
        with pytest.raises(SystemExit, match="also an input"):
            run(f"fit t -o {name}")


def test_a_saved_model_reads_one_row_as_its_training_file_was_read(run):
    rows = ["1.500,5;31/01/2024;50%;a", "2,5;01/03/2024;-1;b", "3,5;01/03/2024;10%;b"]
    Path("t.csv").write_text("\n".join(["x;day;share;y", *rows * 5]))
    run("fit t.csv --learner c45 --missing -1 --percent fraction -o m.json")
    Path("new.csv").write_text("x;day;share\n1.200;03/02/2024;20%\n1.200;03/02/2024;-1\n")
    new = tw.read("new.csv", like=tw.load("m.json"))
    assert new.iloc[0].tolist() == [1200, pd.Timestamp("2024-02-03"), 0.2]
    assert np.isnan(new["share"][1])
    Path("other.csv").write_text("x,day,share\n1,03/02/2024,0.2\n")
    with pytest.raises(tw.TreewrightError, match="day or the month first"):
        tw.read("other.csv", like=tw.load("m.json"))
