"""``predict -o`` writes CSV, Parquet and workbooks, in which text stays text."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import treewright as tw
from treewright.show import prediction_files
from treewright.show.spreadsheet import csv_line

KEYS = ["+44 20", "=1+1", "@home", "007", "-1.5e3", "https://example.org", "{=A1}", "<r><t>x</t></r>", "收入", "it's"]
READERS = {"parquet": pd.read_parquet, "xlsx": lambda path: pd.read_excel(path, dtype={"id": str}, engine="openpyxl")}


def saved_model_and_rows(target, n_rows=30):
    rows = tw.example("iris").sample(n_rows, replace=True, random_state=0).reset_index(drop=True)
    rows["Species"] = target(rows)
    model = tw.fit("Species ~ .", rows, "cart")
    model.save("model.json")
    rows.assign(id=np.resize(KEYS, n_rows)).to_csv("new.csv", index=False)
    return model, rows


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    "target",
    [
        lambda rows: "=" + rows["Species"].astype(str),
        lambda rows: rows["Species"] == "setosa",
        lambda rows: (rows["Species"] == "setosa") * 3,
        lambda rows: rows["Petal.Width"] * 1.1,
    ],
)
def test_keys_and_answers_read_back_unchanged(run, suffix, target):
    model, rows = saved_model_and_rows(target)
    run(f"predict model.json new.csv --keep id -o answers.{suffix}")
    written = READERS[suffix](f"answers.{suffix}")
    assert list(written["id"]) == KEYS * 3
    assert list(written["prediction"]) == pytest.approx(list(model.predict(rows)))
    if hasattr(model, "classes_"):
        np.testing.assert_allclose(written.iloc[:, 2:], model.predict_proba(rows))


def test_a_workbook_holds_no_formula_or_link(run):
    saved_model_and_rows(lambda rows: "=" + rows["Species"].astype(str))
    run("predict model.json new.csv --keep id -o answers.XLSX")
    cells = [cell for row in openpyxl.load_workbook("answers.XLSX").active for cell in row[:2]]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


@pytest.mark.parametrize("suffix", READERS)
def test_pieces_give_what_the_whole_does(run, suffix):
    model, rows = saved_model_and_rows(lambda rows: rows["Species"], 8000)
    rows.assign(id=["" if n < 4000 else f"+{n} 1" for n in range(8000)]).to_csv("new.csv", index=False)
    Path("scratch").mkdir()
    run(f"predict model.json new.csv --keep id --memory-limit 1MB --scratch scratch -o answers.{suffix}")
    written = READERS[suffix](f"answers.{suffix}")
    assert list(written["id"].fillna("")) == [""] * 4000 + [f"+{n} 1" for n in range(4000, 8000)]
    assert list(written["prediction"]) == list(model.predict(rows))
    assert not list(Path("scratch").iterdir())


def test_what_a_sheet_cannot_hold_is_refused_and_the_old_file_stays(run, monkeypatch):
    _, rows = saved_model_and_rows(lambda rows: rows["Species"])
    monkeypatch.setattr(prediction_files, "MOST_SHEET_ROWS", 31)
    run("predict model.json new.csv -o answers.xlsx")
    before = Path("answers.xlsx").read_bytes()
    rows.assign(id="x" * 32_768).to_csv("long.csv", index=False)
    with pytest.raises(SystemExit, match="32,767 characters"):
        run("predict model.json long.csv --keep id -o answers.xlsx")
    monkeypatch.setattr(prediction_files, "MOST_SHEET_ROWS", 30)
    with pytest.raises(SystemExit, match=r"29 rows below its heading\. Write \.parquet"):
        run("predict model.json new.csv -o answers.xlsx")
    assert Path("answers.xlsx").read_bytes() == before


def test_csv_marks_formulas_and_says_how_to_avoid_that(run, caplog):
    saved_model_and_rows(lambda rows: rows["Species"])
    keys = [line.split(",")[0] for line in run("predict model.json new.csv --keep id").splitlines()[1:11]]
    assert keys == ["'+44 20", "'=1+1", "'@home", *KEYS[3:]]
    assert sum("'+44 20'" in message and ".xlsx" in message for message in caplog.messages) == 1


@pytest.mark.parametrize("number", ["-1", "+442079460958", "-.5", "-1.5e-05", "-12%", "-"])
def test_a_number_needs_no_apostrophe(number):
    assert csv_line([number]) == f"{number}\n".encode()
