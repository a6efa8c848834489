"""Starting at once, threads, progress and Ctrl-C."""

import signal
import subprocess
import sys
import threading

import pytest
from support import DATA, copy_stem, random_table

import treewright as tw
from treewright.runtime import Runner, progress
from treewright.runtime.runner import thread_count


def modules_after(code, folder):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import treewright", {"numba", "sklearn", "pandas", "numpy"}),
        ("from treewright.cli.main import main; main(['--help'])", {"numba", "sklearn", "pandas", "numpy"}),
        ("from treewright.classic.c45_command import main; main(['-f', 'raising'])", {"numba", "sklearn", "pandas"}),
        ("import treewright as tw; d = tw.example(); tw.fit('Species ~ .', d).predict(d)", {"numba"}),
    ],
)
def test_small_jobs_import_nothing_heavy(tmp_path, code, absent):
    copy_stem(DATA / "edge", "raising", tmp_path)
    modules = modules_after(code, tmp_path)
    assert "treewright" in modules
    assert not absent & set(modules)


def test_a_command_imports_only_what_it_uses(tmp_path):
    tw.fit("Species ~ .", tw.example("iris"), "cart").save(tmp_path / "model.json")
    modules = set(modules_after("from treewright.cli.main import main; main(['show', 'model.json'])", tmp_path))
    assert "treewright.show.text" in modules
    assert not modules & {"pandas", "pyarrow", "llvmlite", "treewright.learn.c50.fit", "treewright.scale.cluster"}


def test_map_keeps_order_and_raises_a_threads_error():
    assert Runner(10**6, n_jobs=3).map(str, range(100)) == [str(number) for number in range(100)]
    with pytest.raises(ZeroDivisionError):
        Runner(10**6, n_jobs=3).map(lambda number: 1 / (number - 50), range(100))


def test_a_worker_thread_uses_one_core_unless_told_otherwise():
    counts = []
    worker = threading.Thread(target=lambda: counts.extend([thread_count(None), thread_count(3)]))
    worker.start()
    worker.join()
    assert counts == [1, 3]


def test_a_long_fit_shows_progress(compiled, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    tw.fit("y ~ .", random_table(0, 300_000), "c45", n_jobs=1)
    assert "Growing the tree: " in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_and_the_next_one_works(compiled, monkeypatch, n_jobs):
    def interrupt(self, stage, share_done):
        if stage == "Growing the tree":
            signal.raise_signal(signal.SIGINT)

    frame = random_table(0, 600_000)
    with monkeypatch.context() as patch:
        patch.setattr(progress.Progress, "show", interrupt)
        with pytest.raises(KeyboardInterrupt):
            tw.fit("y ~ .", frame, "c45", n_jobs=n_jobs)
    assert tw.fit("y ~ .", frame[:20_000], "c45", n_jobs=n_jobs).score(frame) > 0.5
