"""The c4.5 command against the reports and files of Release 8."""

import re
import struct

import pytest
from support import DATA, SHARED, copy_stem, needs_shared

from treewright.classic.c45_command import main
from treewright.data.readers.c45.names import parse_names

REPORTS = SHARED / "reference" / "c45"
VARIANTS = {"default": [], "subset": ["-s"], "gain": ["-g"], "m10-c10": ["-m", "10", "-c", "10"], "soft": ["-p"]}
EXACT = (REPORTS / "exact.txt").read_text().split() if REPORTS.is_dir() else []
PUBLIC = [
    f"{path.parent.name}/{path.stem}"
    for path in sorted(REPORTS.glob("*/*.txt"))
    if path.stem in VARIANTS and not path.parent.name.startswith("edge-")
]


@pytest.fixture
def c45(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(folder, stem, *flags):
        copy_stem(folder, stem, tmp_path)
        main(["-f", stem, *(["-u"] if (folder / f"{stem}.test").exists() else []), *flags])
        return re.sub(r"(generator)\t.*", r"\1", capsys.readouterr().out)

    return run


@pytest.mark.parametrize("stem", [path.stem for path in sorted((DATA / "reports").iterdir())])
def test_edge_reports_are_release_8s(c45, mode, stem):
    assert c45(DATA / "edge", stem) == (DATA / "reports" / f"{stem}.txt").read_text()


@needs_shared
@pytest.mark.parametrize("case", [case for case in PUBLIC if case in EXACT])
def test_public_reports_are_release_8s(c45, compiled, case):
    stem, variant = case.split("/")
    assert c45(SHARED / "data" / stem, stem, *VARIANTS[variant]) == (REPORTS / f"{case}.txt").read_text()


def pruned_error_rates(report):
    counts = map(int, re.findall(r"data \((\d+) items\)", report))
    errors = map(int, re.findall(r"(\d+)\([ \d.]+%\)    \([ \d.]+%\)   <<", report))
    return [100 * wrong / count for wrong, count in zip(errors, counts, strict=True)]


@needs_shared
@pytest.mark.parametrize("case", [case for case in PUBLIC if case not in EXACT])
def test_where_release_8s_rounding_breaks_a_tie_the_error_rates_still_agree(c45, compiled, case):
    stem, variant = case.split("/")
    report = c45(SHARED / "data" / stem, stem, *VARIANTS[variant])
    if case == "soybean/subset":
        # Release 8 forgets -m partway through this run, and keeps 125 nodes. With that repaired it keeps 105.
        assert re.search(r"%\)    105 ", report)
    else:
        expected = pruned_error_rates((REPORTS / f"{case}.txt").read_text())
        assert pruned_error_rates(report) == pytest.approx(expected, abs=0.2)


def trees_in(path, names_path):
    """Each tree of a binary file, as (its exact fields, its measured ones)."""
    names, content = parse_names(names_path.read_text(), "names"), path.read_bytes()
    position, trees = 0, []

    def take(layout):
        nonlocal position
        position += struct.calcsize(f"<{layout}")
        return struct.unpack_from(f"<{layout}", content, position - struct.calcsize(f"<{layout}"))

    while position < len(content):
        exact, measured, waiting = [take("c")], [], 1
        while waiting:
            kind, label, *sizes = take(f"hh{2 + len(names.classes)}f")
            attribute, n_branches = take("hh") if kind else (None, 0)
            exact.append((kind, label, attribute, n_branches))
            # In a leaf that no case reached, Release 8 leaves another node's class sizes behind.
            measured += sizes if sizes[0] else sizes[:2]
            if kind == 2:
                exact.append(take("f"))
                measured += take("ff")
            if kind == 3:
                exact.append(take(f"{n_branches * (len(names.attributes[attribute].values) // 8 + 1)}s"))
            waiting += n_branches - 1
        for _ in (attribute for attribute in names.attributes if attribute.form == "open"):
            exact.extend(take(f"{take('i')[0]}s") for _ in range(take("hxx")[0]))
        trees.append((exact, measured))
    return trees


def assert_same_trees(ours, theirs):
    for (our_exact, our_measured), (exact, measured) in zip(ours, theirs, strict=True):
        assert our_exact == exact
        assert our_measured == pytest.approx(measured, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(
    ("samples", "data", "stem", "flags"),
    [
        (DATA / "discrete-n", DATA / "edge", "discrete-n", []),
        *(
            pytest.param(SHARED / "reference/c45-files" / name, SHARED / "data" / stem, stem, flags, marks=needs_shared)
            for name, stem, flags in [
                ("golf", "golf", []),
                ("crx", "crx", []),
                ("crx-subset-soft", "crx", ["-s", "-p"]),
            ]
        ),
    ],
)
@pytest.mark.parametrize("suffix", [".unpruned", ".tree"])
def test_tree_files_hold_release_8s_trees(c45, tmp_path, samples, data, stem, flags, suffix):
    c45(data, stem, *flags)
    names = data / f"{stem}.names"
    assert_same_trees(trees_in(tmp_path / f"{stem}{suffix}", names), trees_in(samples / f"{stem}{suffix}", names))


@needs_shared
def test_windowing_gives_release_8s_first_trial_and_final_tree(c45, mode, tmp_path):
    # Release 8's later trials shuffle whatever order its sorting left, so only the first can be repeated.
    report = c45(SHARED / "data/vote", "vote", "-t", "3")
    samples, names = SHARED / "reference/c45-files/vote-windows", SHARED / "data/vote/vote.names"
    ours = trees_in(tmp_path / "vote.unpruned", names)
    assert len(ours) == 3
    assert_same_trees(ours[:1], trees_in(samples / "vote.unpruned", names)[:1])
    assert_same_trees(trees_in(tmp_path / "vote.tree", names), trees_in(samples / "vote.tree", names))
    assert re.search(r"\n--------\n\nBest tree from trial \d saved\n", report)
    assert report.count("<<") == 2


def test_the_later_of_b_and_t_wins(c45):
    assert "Trial 0" in c45(DATA / "edge", "raising", "-b", "-t2", "-w", "100000")
    assert "Trial 0" not in c45(DATA / "edge", "raising", "-t2", "-b")


@needs_shared
def test_verbose_shows_the_textbook_figures_for_golf_and_changes_nothing_else(c45):
    verbose = c45(SHARED / "data/golf", "golf", "-v", "2")
    assert re.search(r"\* +outlook +3 branches +0.2467 +1.5774 +0.1564\n +windy +2 branches +0.0481 +0.9852", verbose)
    assert verbose.partition("Decision Tree")[2] == c45(SHARED / "data/golf", "golf").partition("Decision Tree")[2]


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        (["-m", "0"], "\tSensible test requires 2 branches with >=0 cases\n\t** illegal value **\n"),
        (["-c101"], "\tPruning confidence level 101%\n\t** illegal value **\n"),
        (["-x"], "unrecognised option\n"),
        (["golf"], "unrecognised option\n"),
        (["-f"], "unrecognised option\n"),
    ],
)
def test_a_bad_flag_ends_the_report_as_in_release_8(capsys, flags, ending):
    with pytest.raises(SystemExit, match=r"c4\.5: "):
        main(flags)
    assert capsys.readouterr().out.endswith(ending)


def test_a_bad_test_file_leaves_the_old_trees(c45, tmp_path):
    c45(DATA / "edge", "threshold")
    before = (tmp_path / "threshold.tree").read_bytes()
    (tmp_path / "threshold.test").write_text("l, 1, a\nm, 2, a\n")
    with pytest.raises(SystemExit, match=r"threshold\.test, line 2: 'm' is not declared as a value of 'side'"):
        main(["-f", "threshold", "-u", "-m", "50"])
    assert (tmp_path / "threshold.tree").read_bytes() == before


def test_names_in_another_encoding_pass_through_as_bytes(tmp_path, monkeypatch, capfdbinary):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "DF.names").write_bytes(b"s\xed, no.\r\nx: continuous.")
    (tmp_path / "DF.data").write_bytes(b"1,s\xed\r\n2,s\xed\r\n-999,no\r\n-999.,no.")
    main([])
    assert b"x <= -999 : no (2.0)\nx > -999 : s\xed (2.0)" in capfdbinary.readouterr().out
