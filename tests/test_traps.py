"""Ordinary inputs on which other tree tools crash, refuse or answer wrongly."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from support import RULE_LEARNERS, TREE_LEARNERS

import treewright as tw

trees_only = pytest.mark.parametrize("fit", TREE_LEARNERS, indirect=True)


@pytest.fixture(params=TREE_LEARNERS + RULE_LEARNERS)
def fit(request, tmp_path):
    """Fits on repeated rows, and returns the model after a save and a load."""

    def run(columns, repeats=30, **settings):
        frame = pd.concat([pd.DataFrame(columns)] * repeats, ignore_index=True)
        tw.fit("y ~ .", frame, request.param, **settings).save(tmp_path / "model.json")
        return tw.load(tmp_path / "model.json")

    return run


@pytest.mark.parametrize(
    "columns",
    [
        {"plan": ["a,b", "9:30", "x|y", "St. Ives"], "y": ["ok: low", "no, high", "ok: low", "no, high"]},
        {"收入": ["高", "低"], "y": ["sí", "нет"]},
        {'R&D "net"': ["O'Neil", "<b>"], "y": ["<=50K", ">50K"]},
    ],
)
def test_any_text_comes_back_unchanged(fit, columns):
    fitted = fit(columns)
    assert fitted.predict(pd.DataFrame(columns)).tolist() == columns["y"]
    name = next(iter(columns))
    assert all(text in fitted.to_text() for text in [name, columns[name][0], *columns["y"]])


def test_an_unseen_category_is_an_unknown(fit):
    fitted = fit({"city": ["Oslo", "Rome", "Rome"], "y": ["a", "b", "b"]})
    probabilities = fitted.predict_proba(pd.DataFrame({"city": ["Lima", None, "Oslo"]}))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities[0].tolist() == probabilities[1].tolist() != probabilities[2].tolist()


@trees_only
@pytest.mark.parametrize("x", [[0.1, 0.2], [16777216, 16777217], [1, 1 + 2**-52], [-1e308, 1e308], [0, 5e-324]])
def test_a_value_at_the_cut_takes_the_branch_that_the_text_names(fit, x):
    fitted = fit({"x": x, "y": ["a", "b"]})
    _, _, operator, threshold, *_ = fitted.to_text().splitlines()[1].replace(":", " ").split()[1:]
    near = np.array([*x, *np.nextafter(float(threshold), [-np.inf, float(threshold), np.inf])])
    is_low = {"<=": np.less_equal, "<": np.less}[operator](near, float(threshold))
    assert is_low[:2].tolist() == [True, False]
    assert fitted.predict(pd.DataFrame({"x": near})).tolist() == np.where(is_low, "a", "b").tolist()


def test_columns_are_matched_by_name(fit):
    frame = pd.DataFrame({"age": [20, 20, 60, 60], "debt": [1, 90, 1, 90], "y": list("abbb")})
    fitted = fit(frame)
    assert fitted.predict(frame[["debt", "age"]]).tolist() == list("abbb")
    with pytest.raises(tw.TreewrightError, match=r"lacks 1 column .*'debt'"):
        fitted.predict(frame[["age"]])


@trees_only
@pytest.mark.parametrize("x", [[1, 2, 3], [1]])
def test_one_class_or_one_row_gives_one_leaf(fit, x):
    fitted = fit({"x": x, "y": "good"}, repeats=1)
    assert fitted.predict(pd.DataFrame({"x": [9]})).tolist() == ["good"]
    assert fitted.to_text() == f"1) all rows: good ({len(x)})"


def test_no_rows_is_a_plain_error(fit):
    with pytest.raises(tw.TreewrightError, match="no rows"):
        fit({"x": [], "y": []})


def test_many_levels(fit):
    columns = {"branch": [f"b{number:03}" for number in range(200)], "y": np.arange(200) % 3}
    assert fit(columns, repeats=10).score(pd.DataFrame(columns)) == 1


def test_a_very_deep_tree(compiled, tmp_path):
    frame = pd.DataFrame({"x": np.arange(3000), "y": np.arange(3000) % 2})
    fitted = tw.fit("y ~ .", frame, "c45", sample_weight=np.full(3000, 100), pruning=None)
    assert fitted.get_depth() > 1000
    fitted.save(tmp_path / "deep.json")
    for other in (copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted)), tw.load(tmp_path / "deep.json")):
        assert other.score(frame) == 1
    assert len(fitted.to_text().splitlines()) == 5999


@pytest.mark.parametrize(
    ("x", "shown"),
    [
        (pd.array([1, None, 3], dtype="Int64"), "x <"),
        (pd.array([True, None, False], dtype="boolean"), "x = true"),
        (pd.array(["u", None, "v"], dtype="string"), "x = u"),
        (pd.to_datetime(["2024-01-31", None, "2024-02-02"]), " 2024-0"),
    ],
)
def test_modern_column_types(fit, x, shown):
    frame = pd.DataFrame({"x": x, "y": pd.array([5, 5, 7], dtype="Int64")})
    fitted = fit(frame.iloc[[0, 0, 1, 2]])
    assert shown in fitted.to_text()
    assert fitted.predict(frame)[[0, 2]].tolist() == [5, 7]


@pytest.mark.parametrize("y", [[0, 1, 1, 0], [3, 7, 7, 10], [True, False, False, True]])
def test_classes_written_as_numbers_keep_their_values_and_type(fit, y):
    frame = pd.DataFrame({"x": list("pqrs"), "y": y})
    predicted = fit(frame).predict(frame)
    assert (predicted.tolist(), predicted.dtype) == (y, frame["y"].dtype)


def test_the_first_of_two_equal_columns_wins(fit):
    assert fit({"p": [0, 0, 1, 1], "q": [0, 0, 1, 1], "y": list("nnyy")}).to_text().count(") p ") == 2
