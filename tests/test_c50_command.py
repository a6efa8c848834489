"""The c5.0 command against the reports of release 2.07."""

import re
import shutil
from pathlib import Path

import pytest
from support import SHARED, copy_stem, needs_shared

import treewright as tw
from treewright.classic.c50_command import main

REPORTS = SHARED / "reference" / "c50"
FLAGS = {"subset": ["-s"], "rules": ["-r"], "winnow": ["-w"], "boost": ["-t", "10"]}
EXACT = (REPORTS / "exact.txt").read_text().split() if REPORTS.is_dir() else []
PUBLIC = [f"{path.parent.name}/{path.stem}" for path in sorted(REPORTS.glob("*/*.txt"))]


@pytest.fixture
def c50(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds the stem ``iris``; returns the report without its date and time."""
    monkeypatch.chdir(tmp_path)
    iris = tw.example("iris")
    iris.to_csv("iris.data", header=False, index=False)
    attributes = "".join(f"{name}: continuous.\n" for name in iris.columns[:4])
    Path("iris.names").write_text(f"{', '.join(iris.iloc[:, 4].unique())}.\n{attributes}")

    def run(stem, *flags):
        main(["-f", stem, *flags])
        return re.sub(r"(?<=Edition\])  \t.*|\n\nTime: .* secs\n$", "", capsys.readouterr().out)

    return run


def ours_and_theirs(c50, case):
    stem, variant = case.split("/")
    copy_stem(SHARED / "data" / stem, stem, Path())
    if variant.startswith("costs"):
        shutil.copyfile(REPORTS / stem / f"{stem}.costs", f"{stem}.costs")
    ours, theirs = c50(stem, *FLAGS.get(variant.removeprefix("costs-"), [])), (REPORTS / f"{case}.txt").read_text()
    return ours[ours.index("Evaluation") :] if theirs.startswith("Evaluation") else ours, theirs


@needs_shared
@pytest.mark.parametrize("case", EXACT)
def test_public_reports_are_the_originals(c50, compiled, case):
    ours, theirs = ours_and_theirs(c50, case)
    assert ours == theirs


def error_rates(report):
    counts = map(int, re.findall(r"data \((\d+) cases\)", report))
    errors = map(int, re.findall(r"(\d+)\([ \d.]+%\).*<<", report))
    return [100 * wrong / count for wrong, count in zip(errors, counts, strict=True)]


@needs_shared
@pytest.mark.parametrize("case", [case for case in PUBLIC if case not in EXACT])
def test_where_the_originals_rounding_breaks_a_tie_the_error_rates_still_agree(c50, compiled, case):
    ours, theirs = ours_and_theirs(c50, case)
    if case == "monk2/boost":
        # The original evaluates on a damaged list of the training cases. All else is the same.
        without = r"(?s)Evaluation on training.*(?=Evaluation on test)"
        assert re.sub(without, "", ours) == re.sub(without, "", theirs)
        assert "   0\t    15   40(23.7%)" in ours
    else:
        assert error_rates(ours) == pytest.approx(error_rates(theirs), abs=0.5)


@pytest.mark.parametrize(
    ("flags", "saved"), [([], "tree"), (["-p"], "tree"), (["-b"], "tree"), (["-r", "-b"], "rules")]
)
def test_the_saved_model_makes_the_errors_of_the_report(c50, flags, saved):
    report, iris = c50("iris", *flags), tw.read("iris.data")
    assert [100 * (tw.load(f"iris.{saved}").predict(iris) != iris["class"]).mean()] == pytest.approx(
        error_rates(report)
    )


def test_a_sample_is_tested_on_other_cases_and_a_seed_repeats_it(c50):
    report = c50("iris", "-S", "20", "-I", "7")
    assert re.findall(r"(\w+) data \((\d+) cases", report) == [("training", "30"), ("test", "30")]
    assert report == c50("iris", "-S", "20", "-I", "7")
    assert "test data (60 cases)" in c50("iris", "-S", "60")


def test_cross_validation_holds_every_case_out_once(c50):
    shutil.copyfile("iris.data", "iris.test")
    report = c50("iris", "-X", "4", "-I", "1")
    assert report.count("hold-out data (75 cases)") == 4
    assert f"{sum(error_rates(report)) / 4:.1f}%" in re.search(r"Mean.*", report)[0]
    assert [sum(map(int, row.split())) for row in re.findall(r"\t([ \d]+)\(.\): class", report)] == [100] * 3
    assert not Path("iris.tree").exists()


def test_utility_bands_show_the_errors_of_the_first_rules(c50):
    # One rule and the default can tell two of the three species apart at best.
    bands = re.findall(r"\t1-(\d+)\t +(\d+)\(", c50("iris", "-u", "4"))
    assert [last for last, _ in bands] == ["1", "2", "3"]
    assert int(bands[0][1]) >= 50 > int(bands[-1][1])


def test_dates_ordered_values_weights_and_not_applicable_print_in_their_own_forms(c50):
    Path("x.names").write_text(
        "y.\nday: date.\nsize: [ordered] s, m, l, xl.\ncase weight: continuous.\ny: a, b, c, d.\n"
    )
    rows = ["N/A,s,1,d", "2020/01/31,s,1,a", "2020/01/31,l,1,a"]
    rows += [f"2021/06/01,{size},1,{label}" for size, label in (("s", "b"), ("m", "b"), ("l", "c"), ("xl", "c"))]
    Path("x.data").write_text("\n".join(rows * 5))
    assert c50("x").split("x'\n")[1].split("\n\nEvaluation")[0] == (
        "\nClass specified by attribute `y'\n\nRead 35 cases (4 attributes) from x.data\n"
        "Using relative case weighting\n\nDecision tree:\n\n"
        "day = N/A: d (5)\nday <= 2020/01/31: a (10)\nday > 2020/01/31:\n"
        ":...size in [s-m]: b (10)\n    size in [l-xl]: c (10)\n"
    )


@pytest.mark.parametrize(
    ("flags", "message"), [(["-t", "2"], "out of range"), (["-X", "151"], "more folds"), ([], "no class 'rose'")]
)
def test_a_mistake_gives_one_message(c50, flags, message):
    if not flags:
        Path("iris.costs").write_text("rose, setosa: 3\n")
    with pytest.raises(SystemExit, match=message):
        c50("iris", *flags)
