import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treewright as tw
from treewright.data.frames import series_values
from treewright.data.readers.c45 import cases as c45_cases
from treewright.data.readers.c45.cases import parse_cases
from treewright.data.readers.c45.names import parse_costs, parse_names
from treewright.data.readers.c45.scanning import scan_cases
from treewright.runtime import Runner

NAMES = """outcome. | the target
id: label.
size: [ordered] lo, mid, hi.
outcome: yes, no.
day: date.
at: time.
stamp: timestamp.
x: continuous.
secret: continuous.
case weight: continuous.
attributes excluded: secret.
"""
DATA = """k1, hi, yes, 1970/01/02, 01:00:05, 1970-01-01 00:01:30, 1.5, 7, 1
k2, N/A, no, 2024-02-29, ?, 1970/01/01 00:01:29, N/A, 8, 3
k3, ?, no, N/A, 00:00:00, ?, ?, 9, ?
"""


def cases_of(data, names, dialect="c50"):
    return parse_cases(data, "t.data", parse_names(names, "t.names", dialect))


def test_c50s_declarations():
    cases = cases_of(DATA, NAMES)
    assert cases.names == ["size", "day", "at", "stamp", "x", "outcome"]
    size, day, at, stamp, x, _ = (cases.values(position) for position in range(6))
    assert (size.column.levels, size.column.ordered) == (("N/A", "lo", "mid", "hi"), True)
    assert size.data.tolist() == [3, 0, -1]
    assert day.data.tolist() == [86400, pd.Timestamp("2024-02-29").timestamp(), -np.inf]
    np.testing.assert_array_equal(at.data, [3605, np.nan, 0])
    np.testing.assert_array_equal(stamp.data, [120, 60, np.nan])
    np.testing.assert_array_equal(x.data, [1.5, -np.inf, np.nan])
    assert cases.c50_weights().tolist() == [0.5, 1.5, 1]


def test_read_gives_labels_as_the_index_and_the_target_last(tmp_path):
    (tmp_path / "t.names").write_text(NAMES)
    (tmp_path / "t.data").write_text(DATA)
    frame = tw.read(tmp_path / "t.data")
    assert list(frame) == ["size", "day", "at", "stamp", "x", "case weight", "outcome"]
    assert frame.index.tolist() == ["k1", "k2", "k3"]
    assert frame["case weight"].tolist() == [1, 3, 2]
    assert frame["size"].cat.ordered
    assert frame["day"].iloc[1] == pd.Timestamp("2024-02-29")
    assert frame["stamp"].isna().tolist() == [False, False, True]
    assert str(frame["day"].iloc[2]) == "N/A"
    for rows in (slice(None), slice(2, 3)):
        assert series_values(frame["day"].iloc[rows], "day").data.tolist() == [86_400, 1_709_164_800, -np.inf][rows]


def test_a_target_cut_at_thresholds(caplog):
    names = "price: 10, 50.5.\nprice: continuous.\na: continuous.\nb: u, v.\nattributes included: b."
    cases = cases_of("10,1,u\n10.1,1,u\n?,1,u\n51,1,v\n", names)
    assert cases.names == ["b", "price"]
    assert cases.values(1).column.levels == ("price <= 10", "10 < price <= 50.5", "price > 50.5")
    assert cases.values(1).data.tolist() == [0, 1, 2]
    assert "left out 1 case of bad or unknown class" in caplog.text


def test_c50_takes_bad_values_as_unknown_until_the_tenth(caplog):
    names = "a, b.\nx: continuous."
    assert np.isnan(cases_of("1,a\n" + "one,b\n" * 9, names).values(0).data).sum() == 9
    assert "line 2: 'one' is not a number" in caplog.text
    with pytest.raises(tw.TreewrightError, match="10 or more"):
        cases_of("one,b\n" * 10, names)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a, b.\nx: continuous.\nbig := x > 3.", r"line 3: 'big' is a defined attribute.*Add the column to the data"),
        ("y.\nx: continuous.", "the target 'y' is not declared"),
        ("x.\nx: continuous.", "has no list of values"),
        ("x: 5, 3.\nx: continuous.", "increasing numbers"),
        ("a, b.\nx: continuous.\nattributes excluded: z.", "'z' is not declared above"),
    ],
)
def test_bad_declarations(names, message):
    with pytest.raises(tw.TreewrightError, match=message):
        parse_names(names, "t.names", "c50")


def test_costs_are_keyed_by_the_true_class_first():
    assert parse_costs("| predicted, true\n+, -: 5\n-, +: 1.\n+, +: 3", "t.costs", ["+", "-"]) == {("-", "+"): 5}
    for text, message in [("a, c: 2", "line 1: there is no class 'c'"), ("a, b: -1", "zero or more"), ("a", "Write")]:
        with pytest.raises(tw.TreewrightError, match=message):
            parse_costs(text, "t.costs", ["a", "b"])


def scanned(data, names, runner):
    readers = c45_cases._readers(names, True)
    if not scan_cases(data, readers, names.dialect == "c45", runner):
        return None
    return [reader.values() for reader in readers if reader]


def test_the_scanner_rounds_numbers_as_python_does(runner, mode):
    rng = np.random.default_rng(0)
    count = 20_000 if mode == "compiled" else 200
    numbers = (rng.normal(size=count) * 10.0 ** rng.integers(-12, 25, count)).tolist()
    tokens = [format(number, style) for number in numbers for style in ("", ".7g", ".18e", ".20f", "+.16G")]
    tokens += ["9007199254740993", "4503599627370496.5", "4503599627370497.5", "5.", ".5", "1e400", "007", "1e-0005"]
    values = scanned("".join(f"{token},a\n" for token in tokens), parse_names("a.\nx: continuous.", "n"), runner)
    assert values[0].data.tolist() == [float(token) for token in tokens]


@pytest.mark.parametrize("dialect", ["c45", "any"])
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["1", " -2.5 ", "?", "3.", "1e3", "N/A", "1\\0"]),
            st.text("ab .\\:é\t", min_size=1, max_size=3),
            st.sampled_from(["a", " b.", "a. | c, d", "b|", "a,", "?\r", "a\n"]),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_the_scanner_agrees_with_the_plain_reader_or_gives_way(dialect, rows):
    names = parse_names("a, b.\nx: continuous.\nc: discrete 9.", "n", dialect)
    data = "\n".join(",".join(row) for row in rows)
    if quick := scanned(data, names, Runner(0)):
        plain = parse_cases(data, "d", names)
        for position, values in enumerate(quick):
            assert values.column == plain.values(position).column
            np.testing.assert_array_equal(values.data, plain.values(position).data)


def test_a_large_file_is_read_in_pieces_and_its_errors_keep_their_lines(compiled):
    data = "".join(f"{row / 8}, t{row // 30_000}, {'ab'[row % 2]}.\n" for row in range(90_000))
    names = "a, b.\nx: continuous.\nc: discrete 3."
    cases = cases_of(data, names, "c45")
    np.testing.assert_array_equal(cases.values(0).data, np.arange(90_000) / 8)
    np.testing.assert_array_equal(cases.values(1).data, np.arange(90_000) // 30_000)
    assert scanned(data, parse_names(names, "n"), Runner(len(data))) is not None
    with pytest.raises(tw.TreewrightError, match="line 90001: 'c' is not declared"):
        cases_of(data + "1, t0, c", names, "c45")
