import datetime
import gzip
import io
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, needs_shared, random_table

import treewright as tw
from treewright.data.formula import select
from treewright.data.readers import delimited, lines, sources

NAN = np.nan


def column(read, cells, separator=";", **options):
    text = f"x{separator}y\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)
    return [None if pd.isna(value) else value for value in read(text, **options)["x"]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_comes_back_as_it_was_written(tmp_path, separator, encoding):
    frame = random_table(0, 50, unknown=0.1).assign(day=pd.date_range("2024-01-30", periods=50, unit="us"), größe="高")
    frame.to_csv(tmp_path / "t.csv", sep=separator, encoding=encoding, index=False)
    pd.testing.assert_frame_equal(tw.read(tmp_path / "t.csv"), frame, check_exact=True)


def csv_of(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def padding(frame):
    return "," * (frame.shape[1] - 1) + "\n"


def with_totals(frame):
    totals = ["Total", *(frame[name].sum() if frame[name].dtype.kind in "if" else "" for name in frame.columns[1:])]
    return csv_of(frame) + ",".join(map(str, totals)) + "\n"


def formatted(frame, style, marks=",."):
    def spell(number):
        return style.format(number).translate(str.maketrans(",.", marks))

    numbers = frame.select_dtypes("number")
    return frame.assign(**{name: numbers[name].map(spell, na_action="ignore") for name in numbers})


def in_other_case(frame):
    changed = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool", "boolean", "category", "datetime"]):
        row = (frame[name] == frame[name].mode()[0]).idxmax()
        changed.loc[row, name] = frame.loc[row, name].swapcase()
    return csv_of(changed)


def sheet_of(frame):
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return workbook(cover=[["Notes"]], data=[["Report"], [], *([None, *row] for row in [list(frame), *rows])])


FORMS = {
    "carriage returns": lambda frame: csv_of(frame, lineterminator="\r"),
    "double spaced": lambda frame: csv_of(frame, lineterminator="\r\r\n"),
    "decimal commas": lambda frame: csv_of(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: csv_of(frame, decimal=","),
    "tabs and decimal commas": lambda frame: csv_of(frame, sep="\t", decimal=","),
    "thousands commas": lambda frame: csv_of(formatted(frame, "{:,}")),
    "thousands points": lambda frame: csv_of(formatted(frame, "{:,.4f} €", ".,"), sep=";"),
    "thousands spaces": lambda frame: csv_of(formatted(frame, "{:,.4f}", "\u00a0,"), sep=";"),
    "dollars": lambda frame: csv_of(formatted(frame, "${:,}")),
    "percents": lambda frame: csv_of(formatted(frame, "{}%")),
    "title": lambda frame: "Sales, by region; 2024\n\n" + csv_of(frame, sep=";"),
    "padded title": lambda frame: "Report" + padding(frame) * 2 + csv_of(frame) + padding(frame) * 2,
    "details above": lambda frame: "# made: today\nDate,2024-01-31\n" + csv_of(frame),
    "notes below": lambda frame: csv_of(frame) + padding(frame) + "Source: a survey" + padding(frame),
    "fenced": lambda frame: f"```csv\n{csv_of(frame)}```\n",
    "totals": with_totals,
    "empty columns": lambda frame: "".join(f",{line},,\n" for line in csv_of(frame).splitlines()),
    "spaces": lambda frame: csv_of(frame).replace(",", " , "),
    "joined": lambda frame: csv_of(frame[:20]) + csv_of(frame[20:]),
    "row labels": lambda frame: csv_of(frame, index=True),
    "?": lambda frame: csv_of(frame, na_rep="?"),
    "NA": lambda frame: csv_of(frame, na_rep="NA"),
    "n/a": lambda frame: csv_of(frame, na_rep="n/a"),
    "letter case": in_other_case,
    "gzip": lambda frame: gzip.compress(csv_of(frame).encode()),
    "zip": lambda frame: zipped(**{"a/t.csv": csv_of(frame), "__MACOSX/a/._t.csv": "x"}),
    "workbook": sheet_of,
    "parquet": lambda frame: frame.to_parquet(),
}
TABLES = {
    "iris": lambda: pd.read_csv(tw.__path__[0] + "/data/examples/iris.csv"),
    "crx": lambda: pd.read_csv(SHARED / "data/crx/crx.data", header=None, na_values="?").add_prefix("A"),
    "cu-summary": lambda: pd.read_csv(SHARED / "data/cu-summary/cu-summary.csv").iloc[:, [0, 1, 2, 4, 3]],
}


@pytest.mark.parametrize("table", ["iris", *(pytest.param(name, marks=needs_shared) for name in ("crx", "cu-summary"))])
def test_a_resaved_copy_gives_the_same_table_and_the_same_answers(read, table):
    clean = TABLES[table]()
    model = tw.fit(f"{clean.columns[-1]} ~ .", clean, "c45")
    for form, saved in FORMS.items():
        content = saved(clean)
        pd.testing.assert_frame_equal(read(content).reset_index(drop=True), clean, check_exact=True, obj=form)
        new = read(content, like=model, percent="points" if form == "percents" else None)
        np.testing.assert_array_equal(model.predict_proba(new), model.predict_proba(clean), form)


@needs_shared
def test_uci_files_without_their_names(read):
    frame = read((SHARED / "data/crx/crx.data").read_bytes(), name="crx.data")
    pd.testing.assert_frame_equal(frame.set_axis(TABLES["crx"]().columns, axis=1), TABLES["crx"]())


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("gbk", ["北京市朝阳区", "上海市浦东新区", "收入很高"]), ("cp1252", ["Größe über 5 €", "Österreich", "Zürich"])],
)
def test_code_pages_are_named(read, caplog, encoding, words):
    text = "x,y\n" + "".join(f"plain,1\n{word},2\n" for word in words * 5)
    assert read(text.encode(encoding))["x"].tolist()[1:6:2] == words
    assert "If its letters look wrong" in caplog.text


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["11.950", "1.234,5"], {}, [11950, 1234.5]),
        (["11.950", "0.950"], {}, [11.95, 0.95]),
        (["11.950", "950"], {"decimal": ","}, [11950, 950]),
        (["$1,200", "($3)", "-$4", "$-5", "6"], {}, [1200, -3, -4, -5, 6]),
        (["1'234.5", "12,34,567", "\u22122", "\uff11\uff12", "1e3"], {}, [1234.5, 1234567, -2, 12, 1000]),
        (["12.3%", "0"], {"percent": "fraction"}, [0.123, 0]),
        (["1", "-999", "null", "-", "#DIV/0!"], {"missing": [-999]}, [1, None, None, None, None]),
        (["1", "2", "x", "4"], {"missing": "x"}, [1, 2, None, 4]),
        (["01", "1", "0"], {}, ["01", "1", "0"]),
        (["02134", "90210"], {}, ["02134", "90210"]),
        (["00", "07", "23"], {}, [0, 7, 23]),
        (["2", "3", "5more"] * 3, {}, ["2", "3", "5more"] * 3),
        (["1", "2.50"], {"kinds": {"X": "category"}}, ["1", "2.50"]),
        (["Yes", "yes", "Yes", "YES.", "no"], {}, ["Yes"] * 4 + ["no"]),
        (["AA", "Aa", "aa"] * 2, {}, ["AA", "Aa", "aa"] * 2),
        (["Yes", "yes", "?", "n/a"], {"kinds": {"x": "text"}}, ["Yes", "yes", "?", "n/a"]),
        (["None", "NA", "low", "n/a", "?"], {}, ["None", "NA", "low", None, None]),
        (["None", "1", "2", "1"], {}, ["None", "1", "2", "1"]),
        (["12345678901234567890", "12345678901234567891"], {}, ["12345678901234567890", "12345678901234567891"]),
        (["9:30", "10:15"], {}, [datetime.time(9, 30), datetime.time(10, 15)]),
    ],
)
def test_cells(read, cells, options, values):
    assert column(read, cells, **options) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024/2/3"],
        ["31/01/2024", "03/02/2024"],
        ["1/31/24", "2/3/24"],
        ["31.01.2024", "3.2.2024"],
        ["31-Jan-24", "3rd February 2024"],
        ["Jan 31, 2024", "Saturday, February 3, 2024"],
        ["2024年1月31日", "2024-02-03T01:00:00+01:00"],
        ["1/31/2024 12:00 AM", "2/3/2024 0:00:00"],
    ],
)
def test_dates(read, cells):
    assert column(read, [*cells, "NA"]) == [datetime.datetime(2024, 1, 31), datetime.datetime(2024, 2, 3), None]


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ('a,b\n"1\n2\n3\n4\n5\n6",1\n', {"a": ["1\n2\n3\n4\n5\n6"], "b": [1]}),
        ("Title\nSubtitle\nMore\n\na,b\n1,x\n", {"a": [1], "b": ["x"]}),
        ("By,Jo,\na,b,c\nx,y,z\n", {"a": ["x"], "b": ["y"], "c": ["z"]}),
        ("a,y\na,y\nb,n\n", {"a": ["a", "b"], "y": ["y", "n"]}),
        ("name,2019,2020\nx,1,2\n", {"name": ["x"], "2019": [1], "2020": [2]}),
        ("5.1,a\n4.9,a\n", {"column 1": [5.1, 4.9], "column 2": ["a", "a"]}),
        ("x,z,y\ncm,-,\n1,2,a\n3,4,b\n", {"x": [1, 3], "z": [2, 4], "y": ["a", "b"]}),
        ("x,y\n,-\n2,+\n3,+\n", {"x": [0, 2, 3], "y": ["-", "+", "+"]}),
    ],
)
def test_finding_the_table(read, text, table):
    assert read(text).fillna(0).to_dict("list") == table


def test_one_column_settles_another(read):
    frame = read("a;b;c;d\n11.950;1,5;03/02/2024;31/01/2024\n")
    assert frame.iloc[0].tolist()[::2] == [11950, datetime.datetime(2024, 2, 3)]


def test_a_doubtful_point_between_commas_is_a_decimal_and_says_so(read, caplog):
    assert column(read, ["11.950", "6.851"], ",") == [11.95, 6.851]
    assert "decimal=',' says otherwise" in caplog.text


def test_na_is_unknown_among_numbers_and_a_category_among_abbreviations(read):
    frame = read("n,region,colour\n1,NA,red\nNA,EU,NA\n2,US,None\n")
    np.testing.assert_array_equal(frame["n"], [1, NAN, 2])
    assert frame["region"].tolist() == ["NA", "EU", "US"]
    assert frame["colour"].fillna("-").tolist() == ["red", "-", "None"]


def test_a_category_called_total_is_a_row(read):
    assert len(read("brand,price,grade\nShell,1,a\nBP,2,b\nEsso,2,b\nTotal,3,a\n")) == 4
    assert len(read("brand,price\nShell,1\nBP,2\nTotal,3\n", all_rows=True)) == 3


@pytest.mark.parametrize(
    ("late", "check"),
    [
        ("01,1.5,a", lambda frame: set(frame["n"]) == {"01", "1", "2"}),
        ("NA,NA,a", lambda frame: frame["x"].isna().sum() == frame["n"].isna().sum() == 1),
        ('1,1.5,"' + "two\nlines" * 9000 + '"', lambda frame: len(frame) == 40_001),
        ("1.5,1.5,a", lambda frame: frame["n"].max() == 2 and frame["n"].sum() == 60_001.5),
    ],
    ids=["code", "unknown", "line break", "fraction"],
)
def test_what_comes_late_in_a_large_file_counts_too(read, monkeypatch, late, check):
    monkeypatch.setattr(delimited, "BYTES_IN_PIECE", 50_000)
    rows = "1,0.5,a\n2,2.5,b\n" * 10_000
    assert check(read(f"n,x,y\n{rows}{late}\n{rows}"))


@given(st.lists(st.lists(st.text('ab,;"\n 高', max_size=4).map("k{}k".format), min_size=2, max_size=2), min_size=1))
def test_punctuation_in_values_survives(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    frame = pd.DataFrame(rows, columns=["x", "y"]).assign(n=1.5)
    frame.to_csv(path, index=False)
    assert tw.read(path, kinds={"x": "text", "y": "text"}).to_numpy().tolist() == frame.to_numpy().tolist()


def test_a_model_reads_each_row_alone_as_in_a_batch(read):
    train = pd.DataFrame({"code": ["01", "1", "NA", "x"] * 5, "y": list("abcd") * 5})
    model = tw.fit("y ~ .", train, "c45")
    for code, answer in [("01", "a"), ("1", "b"), ("NA", "c"), ("X", "d")]:
        assert model.predict(read(f"id,CODE\n7,{code}\n", like=model)).tolist() == [answer]
    assert len(read("id,code\n1,x\n,\n\n2,x\n,\n", like=model)) == 3
    assert len(read("code\nx\n\nx\n", like=model)) == 3


def test_uci_style(read, caplog):
    prose = "1. Title: Plants\n\n2. Sources:\n (a) Creator: someone, somewhere\n"
    assert read("5.1,a\n4.9,b\n\n", prose).to_dict("list") == {"column 1": [5.1, 4.9], "column 2": ["a", "b"]}
    assert "t.names is prose" in caplog.text
    aligned = read('18.0   8  ?\t"ford torino"\n 9.5   4  130.\t"vw"\n', name="cars.data")
    assert aligned.fillna(0).to_numpy().tolist() == [[18, 8, 0, "ford torino"], [9.5, 4, 130, "vw"]]


def test_sheets(read):
    content = workbook(a=[["x", "y"], [1.234, True], ["NA", False]], b=[["when"], [datetime.date(2024, 1, 31)]])
    assert read(content).fillna(0).to_numpy().tolist() == [[1.234, True], [0, False]]
    assert read(content, sheet="B")["when"][0] == read(content, sheet=2)["when"][0] == datetime.datetime(2024, 1, 31)


def test_a_cell_merged_downwards_fills_its_rows(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=[["g", "n"], ["u", 1], [None, 2], ["v", 3]])))
    book.active.merge_cells("A2:A3")
    book.save(stream := io.BytesIO())
    assert read(stream.getvalue())["g"].tolist() == ["u", "u", "v"]


def test_arff(read):
    frame = read(
        "% a comment\n@RELATION r\n@ATTRIBUTE\t'the day'\tDATE \"dd/MM/yyyy\"\n@attribute n integer\n"
        "@attribute y {z, '高 a'}\n@data\n03/02/2024,1.5,'高 a',{2}\n?,?,z\n{0 01/01/2024}\n"
    )
    assert frame["the day"][0] == datetime.datetime(2024, 2, 3)
    np.testing.assert_array_equal(frame["n"], [1.5, NAN, 0])
    assert frame["y"].tolist() == ["高 a", "z", "z"]
    assert frame["case weight"].tolist() == [2, 1, 1]


def test_parquet_keeps_ordered_categories_and_takes_overrides(read):
    frame = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True), "n": [1, 2]})
    pd.testing.assert_frame_equal(read(frame.to_parquet()), frame)
    assert read(frame.to_parquet(), kinds={"n": "category", "size": "ignore"}).to_dict("list") == {"n": ["1", "2"]}


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a;b\n1;2\n")))
    assert tw.read("-").to_dict("list") == {"a": [1], "b": [2]}


def test_names_and_data(read):
    names = "yes, no. | classes\nage: continuous.\nid: ignore.\ntown: St\\. Ives\\, Cornwall, Oslo.\n"
    frame = read("3.5, 7, Oslo, no.\n\n?, 8, St\\. Ives\\, Cornwall, yes | a comment\n", names)
    assert list(frame) == ["age", "town", "class"]
    np.testing.assert_array_equal(frame["age"], [3.5, NAN])
    assert frame["town"].tolist() == ["Oslo", "St. Ives, Cornwall"]
    assert frame["class"].cat.categories.tolist() == ["yes", "no"]


NAMES = "a, b.\nx: continuous.\nc: u, v.\n"


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("", None, "is empty"),
        ("a,b,c\n1,2,3\n4,5\n", None, "line 3: found 2 values, but the table has 3 columns"),
        ("a,b\n1,2\n4,5,6\n", None, "line 3: found 3 values"),
        ('a,b\n1,2\n3,"x\n5,y\n', None, "line 3: a quotation mark is never closed"),
        ("a,a\n1,2\n", None, "more than one column 'a'"),
        ("1.5,7\n2.5,8\n", None, "may be data or the columns' names. Use header=0"),
        ("a;b\n950;x\n11.950;y\n", None, r"line 3: column 'a' holds '11.950'.*decimal='\.' or decimal=','"),
        ("a;b\n1.5;x\n2.5;x\n3,5;y\n", None, "line 4: column 'a' holds '3,5'"),
        ("a,b\n01/02/2024,x\n", None, "day or the month first. Use date_order='dmy'"),
        ("a,b\n31/01/2024,x\n30/01/2024,x\n01/31/2024,x\n", None, "line 4: .*not a date"),
        ("Title\na,b\n1,x\n\n2,x\nten,y\n4,y\n", None, r"line 6: column 'a' holds 'ten'.*missing=\['ten'\]"),
        ("a,b\n$1,x\n€2,y\n", None, "line 3: .*others are in '\\$'"),
        ("a,b\n50%,x\n0.5,y\n", None, "line 3: .*others are in '%'"),
        ("<!DOCTYPE html>\n<p>a,b</p>", None, "holds HTML"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], None, "Cannot unpack"),
        (zipped(one="a", two="b"), None, "holds 'one', 'two'"),
        (zipped(**{"[Content_Types].xml": "x"}), None, "as a workbook"),
        ("@relation r\n@attribute a {x,y}\n@data\n5%\n", None, "as ARFF: .*line 4"),
        ("1,u,a\n2,b\n3,v,b\n", NAMES, r"t\.data, line 2: found 2 values"),
        ("1,u,a\n2,w,b\n", NAMES, "line 2: 'w' is not declared as a value of 'c'"),
        ("one,u,a\n", NAMES, "line 1: 'one' is not a number"),
        ("1,a\n", "a, b.\nx continuous.\n", r"t\.names, line 2: a colon is expected"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_bad_file_says_where_and_what(read, text, names, message):
    with pytest.raises(tw.TreewrightError, match=message):
        read(text, names)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(sources, "FREELY_UNPACKED_BYTES", 1 << 20)
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = 1
    far.save(stream := io.BytesIO())
    for content, message in [
        (gzip.compress(bytes(5 << 20)), "unpacks to over"),
        (zipped(t=bytes(5 << 20)), "unpacks to over"),
        (b"a" * (lines.MOST_LINE_BYTES + 1), "a line of over 32 MB"),
        ("@relation r\n" + "@attribute a real\n" * 10**4 + "@data\n" + "{}\n" * 10**4, "is sparse"),
        (stream.getvalue(), "spans 1,048,576 rows by 16,384 columns"),
        (",".join(f"c{n}" for n in range(5000)) + "\n" + "x\n" * 10**6, "line 2: found 1 value"),
    ]:
        with pytest.raises(tw.TreewrightError, match=message):
            read(content)
    with pytest.raises(tw.TreewrightError, match="1,000,000 characters"):
        select("y ~ a" + " + a" * 250_000, ["a"])


def test_a_formula_may_type_a_name_in_another_case():
    chosen = select("CLASS ~ . - AGE - b", ["Age", "B", "b", "class"])
    assert (chosen.target, chosen.features) == ("class", ("B",))


def test_a_header_may_spell_a_models_columns_as_words(tmp_path):
    rows = pd.DataFrame({"late_payments": [0, 1, 5, 6] * 5, "bad": ["no", "no", "yes", "yes"] * 5})
    model = tw.fit("bad ~ .", rows, "c45")
    (tmp_path / "new.csv").write_text("Late Payments\n6\n0\n")
    assert model.predict(tmp_path / "new.csv").tolist() == ["yes", "no"]


def test_a_run_of_blanks_beside_a_quoted_cell_is_no_empty_cell(read):
    with pytest.raises(tw.TreewrightError, match="line 4: found 2 values, but the table has 3 columns"):
        read(b'"name" "x" "y"\n"a b" 1 2\n"c" 3 4\n"d"  5\n"e" 6 7\n')


def test_a_wide_parquet_file_gives_a_frame_that_takes_new_columns_without_a_warning(tmp_path):
    written = pd.DataFrame(np.arange(600.0).reshape(3, 200), index=pd.Index(list("abc"), name="id")).add_prefix("x")
    written.to_parquet(tmp_path / "wide.parquet")
    frame = tw.read(tmp_path / "wide.parquet")
    pd.testing.assert_frame_equal(frame, written)
    with warnings.catch_warnings(action="error"):
        frame["new"] = 1


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv: there is no such file"):
        tw.read(tmp_path / "absent.csv")


def test_utf8_is_found_however_late_it_shows(read):
    assert read(("x,y\n" + "plain,1\n" * 40_000 + "Zürich,2\n").encode())["x"].iloc[-1] == "Zürich"


@pytest.mark.parametrize("late", ["1, a\n", " 1,  a\n", '1, "a"\n', "1 , a \n"])
def test_spaces_that_start_late_in_a_file_are_dropped(read, late):
    frame = read(("x,y\n" + "1,a\n2,b\n" * 20_000 + late + " ?, \n").encode())
    assert frame["x"].tolist()[-3:-1] == [2, 1]
    assert frame["y"].tolist()[-3:-1] == ["b", "a"]
    assert frame.iloc[-1].isna().all()


def test_a_letter_beyond_what_chardet_sees_is_read_as_utf8_or_refused(read, monkeypatch):
    monkeypatch.setattr("treewright.data.readers.sources.MOST_BYTES_JUDGED", 1000)
    text = "x,y\n" + "1,plain\n" * 500 + "2,Zürich\n"
    assert read(text.encode())["y"].iloc[-1] == "Zürich"
    with pytest.raises(tw.TreewrightError, match=r"as utf-8 .* Name its encoding, as in encoding='cp1252'"):
        read(text.encode("cp1252"))
    assert read(text.encode("cp1252"), encoding="cp1252")["y"].iloc[-1] == "Zürich"


def test_the_period_that_ends_each_row_of_a_uci_file_is_no_part_of_the_class(tmp_path):
    rows = "1, Acme Inc., yes.\n2, Bolt Ltd., no.\n3, Acme Inc., ?.\n" * 3
    (tmp_path / "t.test").write_text(rows)
    frame = tw.read(tmp_path / "t.test")
    assert frame.iloc[:3, 1:].fillna("-").to_numpy().tolist() == [
        ["Acme Inc.", "yes"],
        ["Bolt Ltd.", "no"],
        ["Acme Inc.", "-"],
    ]
    (tmp_path / "t.csv").write_text("x,firm,y\n" + rows)
    assert tw.read(tmp_path / "t.csv")["y"][0] == "yes."
