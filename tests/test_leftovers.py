"""A fit removes the scratch folders of killed ones, and nothing else."""

import subprocess
import sys

import pytest

import treewright as tw
from treewright.scale.leftovers import LOCK_FILE
from treewright.scale.resources import Resources

WAITING_JOB = """
import sys
from treewright.scale.resources import Resources
with Resources("1MB", scratch=sys.argv[1]).budget() as budget:
    (budget.folder / "rows").write_text("private")
    print(budget.folder.name, flush=True)
    sys.stdin.read()
"""


def fit_in(scratch, limit="1MB"):
    tw.fit("Species ~ .", tw.example("iris"), "cart", memory_limit=limit, scratch=scratch)
    return sorted(entry.name for entry in scratch.iterdir())


def waiting_job(scratch):
    command = [sys.executable, "-c", WAITING_JOB, str(scratch)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize(("end", "limit"), [("terminate", "1MB"), ("kill", None)])
def test_a_folder_is_removed_only_once_its_process_is_dead(tmp_path, end, limit):
    with waiting_job(tmp_path) as job:
        name = job.stdout.readline().strip()
        assert fit_in(tmp_path) == [name]
        getattr(job, end)()
        job.wait()
    assert (tmp_path / name / "rows").exists()
    assert fit_in(tmp_path, limit) == []


def test_another_job_of_this_process_keeps_its_folder(tmp_path):
    with Resources("1MB", scratch=tmp_path).budget() as budget:
        assert fit_in(tmp_path) == fit_in(tmp_path) == [budget.folder.name]


def test_what_is_not_ours_is_left_alone(tmp_path):
    with Resources("1MB", scratch=tmp_path).budget() as budget:
        mark = (budget.folder / LOCK_FILE).read_text()
    marks = {"treewright-elsewhere": mark.replace(" on ", " on another "), "treewright-starting": "", "results": mark}
    for name, text in marks.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / LOCK_FILE).write_text(text)
    (tmp_path / "treewright-checkout").mkdir()
    (tmp_path / "treewright-notes.txt").touch()
    (tmp_path / "treewright-link").symlink_to(tmp_path / "results")
    before = sorted(tmp_path.rglob("*"))
    fit_in(tmp_path)
    assert sorted(tmp_path.rglob("*")) == before
