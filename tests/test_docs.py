"""The manual's examples run and print what it shows, and its site holds the whole reference."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from manual import PROJECT, ROOT, agrees, shown_and_real
from support import SHARED, needs_shared

import treewright as tw
from treewright.cli.main import app

PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))]
DOWNLOADS = {
    "docs/walk-throughs/golf.md": ["golf/golf.names", "golf/golf.data"],
    "docs/walk-throughs/car.md": ["car/car.data"],
    "docs/walk-throughs/adult.md": ["adult/adult.data", "adult/adult.test"],
}


def lay_out(page):
    """Fill the present folder with the examples, and with the files that a page supposes its reader to have."""
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", "examples")
    for name in DOWNLOADS.get(page, ()):
        shutil.copyfile(SHARED / "data" / name, Path(name).name)
    if page == "docs/reading.md":
        Path("cars.csv").write_text("name;price\na;950\nb;800\n" + "c;11.950\n" * 10)
        tw.example("iris").assign(id=range(150)).to_csv("new.csv", index=False)
        tw.fit("Species ~ .", tw.example("iris")).save("model.json")


def words_in(picture):
    return "".join(ElementTree.parse(picture).getroot().itertext()).split()


@pytest.mark.usefixtures("own_learners", "only_built_kernels")
@pytest.mark.parametrize("page", [pytest.param(page, marks=[needs_shared] * (page in DOWNLOADS)) for page in PAGES])
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    lay_out(page)
    text = (ROOT / page).read_text("utf-8")
    for block, real in shown_and_real(text):
        assert agrees(block.text, real), f"{page}, line {block.line}, should show:\n{real}"
    for picture in re.findall(r"images/(\S+\.svg)", text) if page != "README.md" else ():
        assert words_in(ROOT / "docs/images" / picture) == words_in(picture), (
            f"Copy {tmp_path / picture} to docs/images"
        )


def test_only_white_space_and_an_ellipsis_are_excused():
    assert agrees("a  1\n...\nz\n", "a 1\nb 2\nz")
    assert not agrees("a 1", "a 1.5")
    assert not agrees("a 1.5", "a 105")
    assert not agrees("a ... z", "a b")


def test_the_readme_links_to_files_that_exist():
    links = re.findall(r"]\(([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []


def test_the_site_has_the_whole_reference_and_loads_nothing_from_other_hosts(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", tmp_path], cwd=ROOT, check=True)
    pages = {path.stem: path.read_text("utf-8") for path in tmp_path.rglob("*.html")}

    for name in tw.__all__:
        assert f'id="{name.lower()}"' in pages["api"] + pages["settings"]
    for member in ("predict_proba", "prune", "cp_table_", "oob_error_", "n_neighbors_", "confusion", "plot_roc"):
        assert f'id="{member}"' in pages["api"]
    for setting in tw.C50Classifier().get_params():
        assert f"<td><code>{setting}</code>" in pages["settings"]
    for command in [*(f"treewright-{name}" for name in app if name[0] != "-"), *list(PROJECT["scripts"])[1:]]:
        assert f'id="{command.replace(".", "")}"' in pages["commands"]
    for name, html in pages.items():
        assert not re.findall(r'<(?!a )\w+ [^>]*(?:src|href)="(?:https?:)?//[^>]*', html), name
