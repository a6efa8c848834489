"""Starting at once, threads, progress and Ctrl-C."""

import itertools
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from types import SimpleNamespace

import pytest
from support import DATA, copy_stem, random_table

import treewright as tw
from treewright.errors import notice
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


@pytest.mark.parametrize(("table", "absent"), [("t.csv", {"pandas"}), ("raising.data", {"pandas", "pyarrow"})])
def test_fitting_and_predicting_a_text_file_needs_no_pandas(tmp_path, table, absent):
    copy_stem(DATA / "edge", "raising", tmp_path)
    header = "when,wait,price,grade,paid,kind\n"
    rows = (f"2024-01-{n + 1:02},{n}:30:00,${n}.5,{'AB'[n % 2]},{n % 3 > 0},{'xy'[n > 9]}\n" for n in range(20))
    (tmp_path / "t.csv").write_text(header + "".join(rows) + ",,,,,\n")
    commands = [["fit", table, "-o", "m.json"], ["predict", "m.json", table, "-o", "answers.csv"]]
    modules = modules_after(f"from treewright.cli.main import main\nfor words in {commands}: main(words)", tmp_path)
    assert (tmp_path / "answers.csv").exists()
    assert not absent & set(modules)


def test_a_small_job_compiles_only_a_kernel_that_has_been_slow(monkeypatch, caplog):
    compiled, clock = [], itertools.count(0, 4)
    monkeypatch.delenv("TREEWRIGHT_KERNELS", raising=False)
    monkeypatch.setattr(Runner, "_interpreted_seconds", 0.0)
    monkeypatch.setattr(Runner, "_seconds_by_variant", defaultdict(float))
    # Each call in the interpreter takes four seconds.
    monkeypatch.setattr("treewright.runtime.runner.time", SimpleNamespace(perf_counter=lambda: next(clock)))
    monkeypatch.setattr("treewright.runtime.runner.load", lambda variant: None)
    monkeypatch.setattr("treewright.runtime.runner.say_once", notice)
    monkeypatch.setattr("treewright.runtime.runner.load_or_compile", lambda one, _: compiled.append(one.kernel) or sum)
    runner = Runner(0)
    runner.expect(5000, n_learners=10)
    for kernel in (abs, abs, round, abs, round, abs):
        runner.call(kernel, 1)
    assert compiled == [abs]
    assert "TREEWRIGHT_KERNELS=compiled" in caplog.text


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
