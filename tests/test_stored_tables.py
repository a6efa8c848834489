import datetime
import decimal
import errno
import gzip
import io
import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import random_table
from test_names_files import DATA, NAMES
from test_reading import FORMS, TABLES

import treewright as tw
from treewright.data import blocks
from treewright.data.formula import select
from treewright.data.frames import as_frame
from treewright.data.readers import delimited
from treewright.data.readers.c45 import cases as c45_cases
from treewright.data.readers.options import Options
from treewright.data.reading import read_file
from treewright.data.training import labelled_table, training_table
from treewright.runtime import Runner
from treewright.runtime.budget import Budget
from treewright.runtime.mapping import mapping_of
from treewright.scale import column_files
from treewright.scale.chunks import chunks
from treewright.scale.folder import store
from treewright.scale.scratch import SWELLING
from treewright.scale.sizes import size_in_memory
from treewright.scale.stored import MANIFEST, open_folder


def stored(source, folder, chunk_bytes=200, **options):
    return store(source, folder, Options(**options), SWELLING * chunk_bytes, Runner(0, n_jobs=1))


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_same(frame, expected):
    expected = as_frame(expected)
    names = ("names", "n_rows", "named", "habits", "weights_name", "costs", "units", "declared")
    facts = [[getattr(one, name) for name in names] for one in (frame, expected)]
    assert facts[0] == facts[1]
    for position in range(len(frame.names)):
        ours, theirs = frame.values(position), expected.values(position)
        assert (ours.column, ours.declared) == (theirs.column, theirs.declared)
        assert ours.data.dtype.kind == theirs.data.dtype.kind or not frame.n_rows
        np.testing.assert_array_equal(ours.data, theirs.data, ours.column.name)


def assert_stored_as_read(path, folder, caplog, chunk_bytes=200, **options):
    """The same table and notices, or the same error."""
    caplog.clear()
    try:
        whole, notices = tw.read(path, **options), caplog.messages
    except tw.TreewrightError as error:
        whole, notices = None, str(error)
    caplog.clear()
    if whole is None:
        with pytest.raises(tw.TreewrightError) as raised:
            stored(path, folder, chunk_bytes, **options)
        assert str(raised.value) == notices
    else:
        assert_same(stored(path, folder, chunk_bytes, **options), whole)
        assert caplog.messages == notices
    return notices if whole is None else whole


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_stored_as_it_is_read(tmp_path, caplog, form):
    for clean in [TABLES["iris"](), random_table(0, 60, unknown=0.1)]:
        path = written(tmp_path / "t.csv", FORMS[form](clean))
        whole = assert_stored_as_read(path, tmp_path / "kept", caplog, 700)
        assert_same(open_folder(tmp_path / "kept"), whole)


STYLES = [
    str,
    lambda n: f"{n / 7}",
    lambda n: f"{n}.{n % 900 + 100}",
    lambda n: f"{n},5",
    lambda n: f"{n:03}",
    lambda n: f"${n * 100:,}",
    lambda n: f"{n}%",
    lambda n: str(10**17 + n),
    lambda n: f"{n % 12 + 1}/{n // 12 % 12 + 1}/{2000 + n // 144}",
    lambda n: f"{n % 28 + 1:02}.{n // 28 % 12 + 1:02}.{n // 336 + 10}",
    lambda n: str(datetime.date.fromordinal(730_000 + n)),
    lambda n: ["red", "green", "two\nlines", "a;b"][n % 4],
    lambda n: ["true", "false"][n % 2],
    lambda n: f"id{n}",
    lambda n: f"{n // 60}:{n % 60:02}",
    lambda n: f"{n} min",
    lambda n: f"2024-01-01 {n // 60:02}:{n % 60:02}:00",
    lambda n: f"2024-01-01T{n // 60:02}:{n % 60:02}+02:00",
    lambda n: f"{1950 + n // 12}-{n % 12 + 1:02}",
    lambda n: str(n % 3),
    lambda _: "",
]
ODD = ["", "?", "NA", "-", "None", "oops", "RED", "zebra", "0", "007", "1.5", "1,5", "1.234", "5 kg", "é", "Total"]
ODD += ["31/01/2024", "01/31/2024", "2024-02-30", "100000000000000001", "1e400", "TRUE"]


@st.composite
def untidy_tables(draw):
    n_rows, rng = draw(st.sampled_from([0, 3, 40, 40, 300, 300])), np.random.default_rng(draw(st.integers(0, 99)))
    styles = draw(st.lists(st.sampled_from(STYLES), min_size=1, max_size=3))
    rows = [[style(int(rng.integers(1, 900))) for style in styles] for _ in range(n_rows)]
    for row, column, cell in draw(
        st.lists(st.tuples(st.integers(1, 9), st.integers(0, 2), st.sampled_from(ODD)), max_size=4)
    ):
        if row <= n_rows:
            rows[-row][column % len(styles)] = cell
    separator, names = draw(st.sampled_from(";,\t")), list("abc"[: len(styles)])
    others = [[], [""] * len(names), names, ["Source: a survey"], ["Total", *["9"] * (len(names) - 1)], ["1"] * 5]
    for row, cells in draw(st.lists(st.tuples(st.integers(0, 40), st.sampled_from(others)), max_size=2)):
        rows.insert(max(len(rows) - row // 2 * (row % 2), 0), cells)

    def quoted(cell):
        return f'"{cell}"' if separator in cell or "\n" in cell else cell

    end, title = draw(st.sampled_from(["\n", "\r\n", "\r"])), draw(st.sampled_from([[], [["A title"], []]]))
    return "".join(separator.join(map(quoted, row)) + end for row in [*title, names, *rows])


OPTIONS = [{}, {}, {}, {"missing": ["oops", "0"]}, {"all_rows": True}, {"percent": "fraction", "date_order": "ymd"}]
OPTIONS += [{"kinds": {"a": kind}} for kind in ("number", "date", "boolean", "category", "ordered", "text", "ignore")]


@pytest.mark.parametrize("large_from", [1, delimited.BYTES_IN_PIECE])
def test_what_first_appears_in_the_last_chunk_changes_nothing(tmp_path, caplog, monkeypatch, large_from):
    monkeypatch.setattr(delimited, "BYTES_IN_PIECE", large_from)

    @settings(max_examples=int(os.environ.get("N_EXAMPLES", 150)))
    @given(untidy_tables(), st.sampled_from([5, 20]), st.sampled_from(OPTIONS))
    def check(text, n_chunks, options):
        path = written(tmp_path / "t.csv", text)
        assert_stored_as_read(path, tmp_path / "kept", caplog, len(text) // n_chunks + 1, **options)

    check()


def test_a_large_file_is_read_as_a_small_one_is(tmp_path, monkeypatch):
    # Arrow converts the fractions and timestamps of a large file itself.
    def outcome(large_from, options):
        monkeypatch.setattr(delimited, "BYTES_IN_PIECE", large_from)
        try:
            return tw.read(tmp_path / "t.csv", **options).to_csv()
        except tw.TreewrightError as error:
            return str(error)

    @settings(max_examples=int(os.environ.get("N_EXAMPLES", 150)))
    @given(untidy_tables(), st.sampled_from(OPTIONS))
    def check(text, options):
        written(tmp_path / "t.csv", text)
        assert outcome(1, options) == outcome(10**9, options)

    check()


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("oops,a", "line 3002: column 'x' holds 'oops'"),
        ("1,a,b", "line 3002: found 3 values"),
        ("1\n2,a,b", "line 3002: found 1 value"),
        ('1,"a', "line 3002: a quotation mark is never closed"),
    ],
)
def test_a_bad_row_deep_in_the_file_is_named_and_nothing_is_left(tmp_path, caplog, last, message):
    path = written(tmp_path / "t.csv", "x,y\n" + "".join(f"{row / 7},a\n" for row in range(3000)) + last)
    assert message in assert_stored_as_read(path, tmp_path / "kept", caplog, 5000)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("scans", [False, True])
def test_declared_cases_are_stored_as_they_are_read(tmp_path, caplog, monkeypatch, scans):
    monkeypatch.setattr(c45_cases, "LEAST_SCANNED_CHARACTERS", 0 if scans else 10**9)
    written(tmp_path / "t.names", NAMES)
    assert len(assert_stored_as_read(written(tmp_path / "t.data", DATA), tmp_path / "kept", caplog, 10)) == 3
    written(tmp_path / "t.names", "y, n.\nx: continuous.\nk: discrete 3.\n")
    written(tmp_path / "t.costs", "y, n: 3\n")
    for last in ["2, N/A, n\n", "3,\nc, n\n4, a, y", "3, c, n\n4, d, n", "3, a"]:
        path = written(tmp_path / "t.data", "| first\n1, b, y\r\n\n?, a, n\n" * 5 + last)
        for options in ({}, {"missing": ["1"], "kinds": {"k": "text"}}):
            assert_stored_as_read(path, tmp_path / "kept", caplog, 10, **options)


def typed_table(n_rows=90):
    late = np.arange(n_rows) >= n_rows - 5
    return random_table(1, n_rows, unknown=0.1).assign(
        whole=pd.array(np.where(late, None, np.arange(n_rows)), "Int64"),
        small=np.arange(n_rows, dtype=np.float32),
        size=pd.Categorical(np.where(late, "small", "large"), ["small", "unused", "large"], ordered=True),
        day=[datetime.date(2024, 1, 31) if is_late else None for is_late in late],
        moment=pd.date_range("2024-01-01", periods=n_rows, freq="1500ms", tz="Asia/Tokyo"),
        flag=[None if is_late else True for is_late in late],
        word=np.where(late, "aardvark", "zebra"),
    )


@pytest.mark.parametrize("options", [{}, {"kinds": {"small": "category", "day": "ignore"}, "missing": ["aardvark", 7]}])
def test_parquet_and_dask_are_stored_as_they_are_read(tmp_path, caplog, options):
    frame = typed_table()
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=25)
    whole = assert_stored_as_read(tmp_path / "t.parquet", tmp_path / "kept", caplog, **options)
    assert options or assert_same(as_frame(whole), frame) is None
    (tmp_path / "parts").mkdir()
    written(tmp_path / "parts/_SUCCESS", "")
    for number in range(12):
        frame[8 * number : 8 * number + 8].to_parquet(tmp_path / f"parts/part.{number}.parquet")
    assert_same(as_frame(assert_stored_as_read(tmp_path / "parts", tmp_path / "kept", caplog, **options)), whole)
    dask = pytest.importorskip("dask.dataframe")
    with pytest.importorskip("dask").config.set({"dataframe.convert-string": False}):
        assert_same(stored(dask.from_pandas(frame, npartitions=4), tmp_path / "kept", **options), whole)


def test_any_type_of_parquet_column_is_stored_as_pandas_reads_it(tmp_path):
    pa = pytest.importorskip("pyarrow")
    columns = {"list": [["a"], []], "struct": [{"k": "a"}, None], "none": [None, None], "a.b": [b"x", b"y"]}
    view = pa.string_view() if int(pa.__version__.partition(".")[0]) >= 21 else pa.string()
    columns |= {"view": pa.array(["b", "a"], view), "sum": [decimal.Decimal("1.5"), None]}
    columns |= {"map": pa.array([[("a", "b")], []], pa.map_(pa.string(), pa.string())), "big": [2**63 - 1, 0]}
    for table in (pa.table(columns), pa.table(columns).schema.empty_table()):
        pytest.importorskip("pyarrow.parquet").write_table(table, tmp_path / "t.parquet")
        assert_same(stored(tmp_path / "t.parquet", tmp_path / "kept", 1), pd.read_parquet(tmp_path / "t.parquet"))


def test_subfolders_of_parquet_give_columns(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "year": [2023, 2024, 2024], "town": ["a b", "a b", "c"]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["year", "town"])
    assert_same(stored(tmp_path / "parts", tmp_path / "kept"), frame)
    frame[["year"]].to_parquet(tmp_path / "parts/other.parquet")
    with pytest.raises(tw.TreewrightError, match="has other columns"):
        tw.read(tmp_path / "parts")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_packed_text_and_standard_input_are_stored(tmp_path, monkeypatch, encoding):
    frame = pd.DataFrame(
        {"x": range(100_000), "y": ["北京市朝阳区", "上海市浦东新区"] * 50 + ["plain"] * 99_899 + ["收入很高"]}
    )
    content = gzip.compress(frame.to_csv(index=False).encode(encoding), 1)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_same(stored("-", tmp_path / "kept", 300_000), frame)


@pytest.fixture
def kept(tmp_path):
    stored(written(tmp_path / "t.csv", "Title\n\nx,y\n1,a\n2,b\n"), tmp_path / "kept")
    return tmp_path / "kept"


def test_a_folder_is_used_again_until_its_source_or_options_change(kept, caplog):
    source, before = kept.with_name("t.csv"), sorted(kept.rglob("*"))
    caplog.clear()
    stored(source, kept, 9999)
    assert sorted(kept.rglob("*")) == before
    assert "skipped 1 row" in caplog.text
    assert stored(source, kept, kinds={"x": "text"}).values(0).column.levels == ("1", "2")
    times = source.stat()
    written(source, "Title\n\nx,y\n3,a\n4,b\n")
    os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns + 10**9))
    with pytest.raises(tw.TreewrightError, match="has changed since"):
        open_folder(kept)
    assert stored(source, kept).values(0).data.tolist() == [3, 4]
    assert len(list(kept.rglob("*"))) == len(before)
    source.unlink()
    assert open_folder(kept).n_rows == 2


@pytest.mark.parametrize("name", [MANIFEST, "0.values", "1.values", "1.levels"])
@pytest.mark.parametrize(
    "harm", [None, lambda old: old[:-1], lambda old: old.replace(b"\1", b"\0").replace(b"a", b"c")]
)
def test_a_damaged_folder_is_never_taken_for_whole(kept, name, harm):
    (path,) = kept.rglob(name)
    path.write_bytes(harm(path.read_bytes())) if harm else path.unlink()
    with pytest.raises(tw.TreewrightError, match=r"damaged|never finished"):
        open_folder(kept)
    assert_same(stored(kept.with_name("t.csv"), kept), {"x": [1, 2], "y": ["a", "b"]})


def test_options_apply_to_a_stored_source(kept):
    assert stored(kept, kept.with_name("unused")).folder == kept
    assert_same(stored(kept, kept.with_name("other"), kinds={"x": "category", "y": "ignore"}), {"x": ["1", "2"]})


def test_what_is_not_ours_is_left_alone(kept, tmp_path):
    for folder in (tmp_path, tmp_path / "t.csv"):
        with pytest.raises(tw.TreewrightError, match=r"not a stored table|part of it"):
            stored(tmp_path / "t.csv", folder)
    written(kept / "notes.txt", "mine")
    stored(tmp_path / "t.csv", kept, missing=["a"])
    assert (kept / "notes.txt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "t.csv"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_only_the_owner_can_read_a_folder(kept):
    assert {path.stat().st_mode & 0o077 for path in [kept, *kept.rglob("*")]} == {0}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_removes_what_was_started_and_keeps_what_was_there(kept, monkeypatch, failure):
    def fail(_):
        raise failure

    before = sorted(kept.parent.rglob("*"))
    monkeypatch.setattr(column_files.ColumnWriter, "finish", fail)
    for folder in (kept, kept.with_name("new")):
        with pytest.raises((KeyboardInterrupt, tw.TreewrightError), match=r"^$|No space left"):
            stored(kept.with_name("t.csv"), folder, missing=["a"])
    assert sorted(kept.parent.rglob("*")) == before
    assert open_folder(kept).values(1).column.levels == ("a", "b")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_chunks_for_a_model_are_the_whole_reading(tmp_path, caplog, name):
    frame = typed_table()
    model = tw.fit("size ~ .", frame, "c45")
    schema, path = model.model_.schema, tmp_path / name
    new = frame.assign(id=[f"{row:03}" for row in range(len(frame))]).rename(columns={"small": "SMALL"})
    new.loc[[3, 80], "size"] = "small"
    new.loc[[3, 80], "word"] = ["ZEBRA", "unseen"]
    new.to_csv(path, sep=";", decimal=",", index=False) if name == "t.csv" else new.to_parquet(path)
    caplog.clear()
    whole, notices = read_file(path, Options(), schema, keys=["id"]), caplog.messages
    for source in (path, stored(path, tmp_path / "kept", kinds={"id": "text"}).folder):
        caplog.clear()
        parts = list(chunks(source, Options(), SWELLING * 300, Runner(0, n_jobs=1), schema, keys=["id"]))
        assert len(parts) > 3
        assert source != path or caplog.messages == notices
        assert [key for part in parts for key in part.keys["id"]] == new["id"].tolist()
        answers = np.concatenate([model.predict_proba(part.frame) for part in parts])
        np.testing.assert_array_equal(answers, model.predict_proba(whole.frame))


def arrays_of(table):
    return [table.values, table.labels, table.weights, table.targets, table.origins]


@pytest.mark.parametrize(("target", "task"), [("k", "classification"), ("n", "classification"), ("x", "regression")])
def test_a_table_under_a_budget_is_the_same_and_is_on_disk(tmp_path, monkeypatch, target, task):
    n_rows, rng = 200_000, np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.random(n_rows), "n": rng.integers(3, size=n_rows), "w": rng.integers(9, size=n_rows)}
    )
    frame = frame.assign(k=rng.choice(["a", "b"], n_rows), j=rng.choice(["c", "d"], n_rows))
    frame = frame.mask(rng.random(frame.shape) < 0.1).assign(w=frame["w"])
    frame.to_parquet(tmp_path / "t.parquet")
    rows, selection = np.arange(0, n_rows // 2, 2), select(f"{target} ~ . - w", list(frame))
    weights = {"weights": "w", "class_weight": "balanced" if task == "classification" else None}

    def tables(source, runner):
        table = training_table(source, selection, runner, task=task, **weights)
        labelled = labelled_table(source, table.schema, runner, **weights)
        return table, labelled, table.take(rows), table.in_precision("single")

    monkeypatch.setattr(blocks, "ROWS_IN_BLOCK", 2000)
    expected, on_disk = tables(as_frame(frame), Runner(0)), stored(tmp_path / "t.parquet", tmp_path / "kept", 1 << 18)
    with Budget(1 << 20, tmp_path) as budget:
        tracemalloc.start()
        found = tables(on_disk, Runner(0, budget=budget))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 6 * n_rows
        for ours, theirs in zip(found, expected, strict=True):
            assert ours.schema == theirs.schema
            assert ours.values.flags.f_contiguous
            np.testing.assert_equal(arrays_of(ours), arrays_of(theirs))
            assert all(array is None or array is rows or mapping_of(array) for array in arrays_of(ours))


def test_storing_text_takes_no_memory_for_each_distinct_number(tmp_path, monkeypatch):
    monkeypatch.setattr("treewright.data.readers.sources.MOST_BYTES_JUDGED", 10_000)

    def peak(n_rows):
        moments = pd.date_range("2024-01-01", periods=n_rows, freq="s")
        frame = pd.DataFrame({"sum": [f"${row}.50" for row in range(n_rows)], "when": moments})
        frame.to_csv(tmp_path / "t.csv", index=False)
        tracemalloc.start()
        stored(tmp_path / "t.csv", tmp_path / "kept", 1 << 15)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)
    assert peak(24_000) - peak(8_000) < 16_000 * 40


def test_the_size_in_memory_is_told_without_reading(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(99, size=(20_000, 5)), columns=list("abcde"))
    frame.to_parquet(tmp_path / "t.parquet")
    stored(tmp_path / "t.parquet", tmp_path / "kept", 1 << 20)
    for name in ("t.csv", "t.csv.gz", "t.zip"):
        frame.to_csv(tmp_path / name, index=False)
    for path in tmp_path.iterdir():
        assert size_in_memory(path) == pytest.approx(frame.to_numpy().nbytes, rel=0.1), path
    assert size_in_memory("-") is size_in_memory(tmp_path / "absent.csv") is None
