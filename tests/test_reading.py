import numpy as np
import pandas as pd
import pytest
from support import random_table

import treewright as tw


@pytest.fixture
def read(tmp_path):
    def run(text, names=None):
        path = tmp_path / ("t.csv" if names is None else "t.data")
        path.write_text(text, encoding="utf-8")
        if names is not None:
            path.with_suffix(".names").write_text(names, encoding="utf-8")
        return tw.read(path)

    return run


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_comes_back_as_it_was_written(tmp_path, separator, encoding):
    frame = random_table(0, 50, unknown=0.1).assign(day=pd.date_range("2024-01-30", periods=50), größe="高")
    frame.to_csv(tmp_path / "t.csv", sep=separator, encoding=encoding, index=False)
    pd.testing.assert_frame_equal(tw.read(tmp_path / "t.csv"), frame, check_exact=True)


def test_parquet_keeps_ordered_categories(tmp_path):
    frame = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True), "n": [1, 2]})
    frame.to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(tw.read(tmp_path / "t.parquet"), frame)


def test_na_is_unknown_among_numbers_and_a_category_among_words(read):
    frame = read("n,region\n1,NA\nNA,EU\n?,None\n")
    np.testing.assert_array_equal(frame["n"], [1, np.nan, np.nan])
    assert frame["region"].tolist() == ["NA", "EU", "None"]


def test_names_and_data(read):
    names = "yes, no. | classes\nage: continuous.\nid: ignore.\ntown: St. Ives\\, Cornwall, Oslo.\n".replace(
        ". I", "\\. I"
    )
    frame = read("3.5, 7, Oslo, no.\n\n?, 8, St\\. Ives\\, Cornwall, yes | a comment\n", names)
    assert list(frame) == ["age", "town", "class"]
    np.testing.assert_array_equal(frame["age"], [3.5, np.nan])
    assert frame["town"].tolist() == ["Oslo", "St. Ives, Cornwall"]
    assert frame["class"].cat.categories.tolist() == ["yes", "no"]


NAMES = "a, b.\nx: continuous.\nc: u, v.\n"


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("", None, "is empty"),
        ("a,b,c\n1,2,3\n4,5\n", None, "line 3: found 2 values, but the first line names 3 columns"),
        ("a,b\n1,2\n4,5,6\n", None, "line 3: found 3 values"),
        ("a,a\n1,2\n", None, "more than one column 'a'"),
        ("1,u,a\n2,b\n3,v,b\n", NAMES, r"t\.data, line 2: found 2 values"),
        ("1,u,a\n2,w,b\n", NAMES, "line 2: 'w' is not declared as a value of 'c'"),
        ("one,u,a\n", NAMES, "line 1: 'one' is not a number"),
        ("1,a\n", "a, b.\nx continuous.\n", r"t\.names, line 2: a colon is expected"),
    ],
)
def test_a_bad_file_says_where_and_what(read, text, names, message):
    with pytest.raises(tw.TreewrightError, match=message):
        read(text, names)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv: there is no such file"):
        tw.read(tmp_path / "absent.csv")
