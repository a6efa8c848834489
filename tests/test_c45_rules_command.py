"""The c4.5rules command against the reports and files of Release 8."""

import re
import shutil

import numpy as np
import pytest
from support import DATA, SHARED, copy_stem, needs_shared

from treewright.classic import c45_command, c45_rules_command
from treewright.classic.c45_files import load_rules, load_tree, load_trees
from treewright.classic.c45_rules_report import listing
from treewright.classic.stems import read_names
from treewright.errors import TreewrightError

REPORTS, FILES = SHARED / "reference" / "c45", SHARED / "reference" / "c45-files"
EXACT = (REPORTS / "exact.txt").read_text().split() if REPORTS.is_dir() else []
STEMS = [path.parent.name for path in sorted(REPORTS.glob("*/rules.txt"))]
SAMPLES = [
    pytest.param(DATA / "discrete-n", DATA / "edge", "discrete-n", [6], 6, 4, id="discrete-n"),
    *(
        pytest.param(FILES / name, SHARED / "data" / stem, stem, *sizes, marks=needs_shared, id=name)
        for name, stem, *sizes in [
            ("golf", "golf", [8], 8, 4),
            ("crx", "crx", [90], 58, 14),
            ("crx-subset-soft", "crx", [104], 35, 5),
            ("vote-windows", "vote", [25, 34, 28], 7, 5),
        ]
    ),
]


@pytest.fixture
def c45rules(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(folder, stem, *flags, tree_flags=()):
        copy_stem(folder, stem, tmp_path)
        if not (tmp_path / f"{stem}.unpruned").exists():
            c45_command.main(["-f", stem, *tree_flags])
        capsys.readouterr()
        c45_rules_command.main(["-f", stem, *(["-u"] if (folder / f"{stem}.test").exists() else []), *flags])
        return re.sub(r"(generator)\t.*", r"\1", capsys.readouterr().out)

    return run


@needs_shared
@pytest.mark.parametrize("stem", [stem for stem in STEMS if f"{stem}/rules" in EXACT])
def test_reports_are_release_8s(c45rules, compiled, stem):
    assert c45rules(SHARED / "data" / stem, stem) == (REPORTS / stem / "rules.txt").read_text()


def error_rates(report):
    return [100 * int(wrong) / int(n) for n, wrong in re.findall(r"Tested (\d+), errors (\d+)", report)]


@needs_shared
@pytest.mark.parametrize("stem", [stem for stem in STEMS if f"{stem}/rules" not in EXACT])
def test_where_a_tie_changes_the_tree_the_error_rates_still_agree(c45rules, compiled, stem):
    expected = error_rates((REPORTS / stem / "rules.txt").read_text())
    assert error_rates(c45rules(SHARED / "data" / stem, stem)) == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(("samples", "data", "stem", "unpruned", "pruned", "n_rules"), SAMPLES)
def test_release_8s_trees_load_and_give_its_rules(
    c45rules, mode, tmp_path, samples, data, stem, unpruned, pruned, n_rules
):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    tmp_path.chmod(0o700)
    names = read_names(str(data / stem))
    theirs = load_rules(stem, names)
    assert [len(tree) for tree in load_trees(stem, ".unpruned", names)] == unpruned
    assert (len(load_tree(stem, names)), len(theirs.rules)) == (pruned, n_rules)

    c45rules(data, stem)
    ours = load_rules(stem, names)
    assert (ours.schema, ours.default) == (theirs.schema, theirs.default)
    assert [rule[:2] for rule in ours.rules] == [rule[:2] for rule in theirs.rules]
    assert [rule.confidence for rule in ours.rules] == pytest.approx([rule.confidence for rule in theirs.rules])


@needs_shared
@pytest.mark.parametrize("stem", ["golf", "crx"])
def test_release_8s_rule_files_hold_the_rules_that_its_reports_print(stem):
    report = (REPORTS / stem / "rules.txt").read_text()
    saved = load_rules(str(FILES / stem / stem), read_names(str(SHARED / "data" / stem / stem)))
    dropped = re.findall(r"Drop rule (\d+)", report)
    numbers = [number for number in re.findall(r"Rule (\d+):", report) if number not in dropped]
    printed = re.sub(rf"\nRule ({'|'.join(dropped)}):\n(.+\n)+", "", report)
    assert "".join(listing(zip(numbers, saved.rules, strict=True), saved.default, saved.schema)) in printed


def test_several_trees_give_a_list_each_and_a_composite_that_is_saved(c45rules):
    report = c45rules(DATA / "edge", "raising", tree_flags=["-t3"])
    assert re.findall(r"Final rules from tree (\d)", report) == ["0", "1", "2"]
    assert re.findall(r"\n(Ruleset \d|Composite ruleset):\n\nRule  Size", report) == 2 * [
        *(f"Ruleset {number}" for number in range(3)),
        "Composite ruleset",
    ]
    rows = re.findall(r"\n +(\d|\*\*) +(\d+) +(\d+)\(", report)[:4]
    sizes, errors = np.array([row[1:] for row in rows], int).T
    assert f"Av size = {sizes.mean():.1f},  av errors = {errors.mean():.1f} " in report
    assert len(load_rules("raising", read_names("raising")).rules) == sizes[-1]
    assert report.count("<<") == 2


def test_groups_of_an_open_attribute_are_read_with_the_help_of_the_data(c45rules, tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    (folder / "s.names").write_text("a, b.\nnote: ignore.\ntown: discrete 50.\n")
    (folder / "s.data").write_text("".join(f"x, t{town}, {'ab'[town % 2]}\n" for town in range(10)) * 8)
    assert "\ttown in {t1, t3, t5, t7, t9}\n\t->  class b" in c45rules(folder, "s", tree_flags=["-s"])
    assert len(load_rules("s", read_names("s")).rules) == 2
    (tmp_path / "s.data").unlink()
    with pytest.raises(TreewrightError, match=r"cannot be read without s\.data"):
        load_tree("s", read_names("s"))


def test_a_tree_of_one_leaf_gives_only_a_default(c45rules):
    assert "Final rules from tree 0:\n\nDefault class: " in c45rules(DATA / "edge", "single-class")


def test_verbose_lists_the_candidates_and_changes_nothing_else(c45rules):
    verbose = c45rules(DATA / "edge", "raising", "-v1")
    assert sorted(re.findall(r"\n\* +(\d+) ", verbose)) == sorted(re.findall(r"Rule (\d+):", verbose)) != []
    assert verbose.partition("Final")[2] == c45rules(DATA / "edge", "raising").partition("Final")[2]


@pytest.mark.parametrize("flag", ["-c0", "-r0", "-F101"])
def test_a_value_that_release_8_would_crash_on_is_illegal(capsys, flag):
    with pytest.raises(SystemExit, match="out of range"):
        c45_rules_command.main([flag])
    assert capsys.readouterr().out.endswith("\t** illegal value **\n")


def test_a_missing_empty_or_stale_tree_file_is_explained(c45rules, tmp_path, capsys):
    copy_stem(DATA / "edge", "discrete-n", tmp_path)
    with pytest.raises(SystemExit, match=r"Run `c4\.5 -f discrete-n` first"):
        c45_rules_command.main(["-fdiscrete-n"])
    (tmp_path / "discrete-n.unpruned").touch()
    with pytest.raises(SystemExit, match="is empty"):
        c45_rules_command.main(["-fdiscrete-n"])
    assert capsys.readouterr().out.endswith("\nERROR:  can't find any decision trees\n")
    c45_command.main(["-fdiscrete-n"])
    data = tmp_path / "discrete-n.data"
    data.write_text("\n".join(reversed(data.read_text().splitlines())))
    with pytest.raises(SystemExit, match="not those that"):
        c45_rules_command.main(["-fdiscrete-n"])


@pytest.mark.parametrize(("suffix", "load"), [(".tree", load_tree), (".rules", load_rules)])
def test_every_truncation_and_foreign_file_is_refused(tmp_path, suffix, load):
    names, stem = read_names(str(DATA / "edge" / "discrete-n")), str(tmp_path / "x")
    whole = (DATA / "discrete-n" / f"discrete-n{suffix}").read_bytes()
    other = (DATA / "discrete-n" / f"discrete-n{'.rules' if suffix == '.tree' else '.tree'}").read_bytes()
    for content in [*(whole[:size] for size in range(len(whole))), whole + b"\0", other, b"\nid,age\n1,2\n" * 9]:
        (tmp_path / f"x{suffix}").write_bytes(content)
        with pytest.raises(TreewrightError, match=rf"Cannot read .*x\{suffix}: near byte"):
            load(stem, names)
