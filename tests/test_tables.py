"""Frames of every library, formulas, describing and splitting."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import assert_same_tree, random_table

import treewright as tw
from treewright.data.formula import select


def dated_table():
    frame = random_table(0, 200, unknown=0.1)
    return frame.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta((frame["dense"] * 50).round(), "D"))


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: pl.from_pandas(frame).cast({"town": pl.Categorical, "day": pl.Date}),
        pa.Table.from_pandas,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"town": "category", "y": "category"}),
        lambda frame: frame.assign(day=frame["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda frame: frame.fillna({"town": " "}),
        lambda frame: frame.to_dict("list"),
    ],
)
def test_every_form_of_a_table_gives_the_same_tree_and_answers(convert):
    frame = dated_table()
    expected, fitted = (tw.fit("y ~ . - dense", data, "c45") for data in (frame, convert(frame)))
    assert "day <= 2" in expected.to_text()
    assert_same_tree(expected.model_.tree, fitted.model_.tree)
    np.testing.assert_array_equal(expected.predict_proba(convert(frame)), expected.predict_proba(frame))


def test_an_array_of_mixed_objects_needs_no_encoding():
    X = [[1.5, "a", datetime.date(2024, 1, 1)], [None, "b", None]] * 5
    assert tw.C45Classifier().fit(X, ["p", "q"] * 5).predict(X[:2]).tolist() == ["p", "q"]


def test_classes_are_sorted_whatever_their_declared_order():
    y = pd.Categorical(["z", "a"] * 5, categories=["z", "unused", "a"])
    fitted = tw.C45Classifier().fit([[0], [1]] * 5, y)
    assert fitted.classes_.tolist() == ["a", "z"]
    assert fitted.predict_proba([[0]]).tolist() == [[0, 1]]


def test_a_missing_target_is_left_out_of_a_frame_but_refused_as_y(caplog):
    frame = random_table(0, 60)
    holed = frame.assign(y=frame["y"].mask(frame.index < 5))
    assert tw.fit("y ~ .", holed, "c45").to_text() == tw.fit("y ~ .", frame[5:], "c45").to_text()
    assert "Left out 5 rows whose 'y' is unknown" in caplog.text
    with pytest.raises(ValueError, match="NaN or another unknown in 5 rows"):
        tw.C45Classifier().fit(holed.drop(columns="y"), holed["y"])


def test_text_in_a_column_of_numbers_is_reported_with_its_row():
    fitted = tw.fit("y ~ x", {"x": [1, 2] * 5, "y": ["a", "b"] * 5}, "c45")
    assert fitted.predict({"x": ["2", "1"]}).tolist() == ["b", "a"]
    with pytest.raises(tw.TreewrightError, match=r"'x' held numbers.* row 2 .*'two'"):
        fitted.predict({"x": ["1", "two"]})


NAMES = ["id", "Sepal.Length", "capital-gain", "capital", "a b", "x~y", "y"]


@pytest.mark.parametrize(
    ("formula", "features"),
    [
        ("y ~ .", NAMES[:-1]),
        ("y~.-id - capital-gain", ["Sepal.Length", "capital", "a b", "x~y"]),
        ("y ~ capital-gain + Sepal.Length", ["Sepal.Length", "capital-gain"]),
        ("`y` ~ `x~y` + a b", ["a b", "x~y"]),
    ],
)
def test_formulas(formula, features):
    assert (select(formula, NAMES).target, list(select(formula, NAMES).features)) == ("y", features)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y", "one '~'"),
        ("y ~ sepal.lenght", "Did you mean 'Sepal.Length'"),
        ("y ~ id +", "a gap"),
        ("y ~ y", "predict itself"),
        ("y ~ id - id", "leaves no column"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(tw.TreewrightError, match=message):
        select(formula, NAMES)


def test_describe():
    summary = tw.describe({"n": [1.5, None, 4], "c": ["u", "u", ""]})
    assert summary.to_numpy().tolist() == [["n", "number", 1, 2, "1.5 to 4"], ["c", "category", 1, 1, "u (2)"]]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_split_deals_every_row_once_and_keeps_the_type(convert):
    data = convert(tw.example("iris").assign(row=range(150)))
    train, test = tw.split(data, 0.3, stratify="Species")
    assert type(train) is type(test) is type(data)
    assert sorted([*np.asarray(train["row"]), *np.asarray(test["row"])]) == list(range(150))
    assert np.unique(np.asarray(test["Species"]), return_counts=True)[1].tolist() == [15, 15, 15]


def test_dates_beyond_the_range_of_nanoseconds_are_learned_and_matched():
    ends = [datetime.date(1600, 1, 1), datetime.date(2024, 1, 1), datetime.date(9999, 12, 31)]
    model = tw.fit("y ~ .", {"end": ends * 5, "y": ["old", "ended", "open"] * 5}, "id3")
    assert list(model.predict({"end": ends})) == ["old", "ended", "open"]
    assert list(model.predict({"end": [str(end) for end in ends]})) == ["old", "ended", "open"]
