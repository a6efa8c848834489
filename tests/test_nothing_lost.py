"""Writing that is cut short, and a compile cache that is damaged, shared or out of reach."""

import ast
import errno
import multiprocessing
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import pytest
from support import DATA, MODELS, SEEDS, copy_stem, random_table

import treewright as tw
from treewright.classic import c45_command, c45_rules_command, c50_command
from treewright.files import refuse_overwriting, replacing


def python(code, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code], cwd=folder, env=environment, text=True, **pipes)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_text("whole")
    return tmp_path / "old"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), tw.TreewrightError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_full_disk_or_ctrl_c_leaves_the_old_file_and_nothing_else(old, monkeypatch, failure, raised):
    def fail(_):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised), replacing(old) as stream:
        stream.write(b"new")
    assert [path.read_text() for path in old.parent.iterdir()] == ["whole"]


def test_a_kill_leaves_the_old_file(old):
    code = "import os, treewright.files as f\nwith f.replacing('old') as s: s.write(b'x'); s.flush(); os._exit(9)"
    assert python(code, old.parent).wait() == 9
    assert old.read_text() == "whole"


def fill_the_disk(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "fsync", fail)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


# Each command that writes a file, with a name for that file, and its inputs.
WRITERS = [
    ("fit iris.csv --test more.csv", "out.json", ["iris.csv", "more.csv"]),
    ("compare iris.csv --learner c45 --folds 2 --test more.csv", "out.json", ["iris.csv", "more.csv"]),
    ("prune model.json more.csv --method rep", "out.json", ["model.json", "more.csv"]),
    ("predict model.json iris.csv", "out.csv", ["model.json", "iris.csv"]),
    ("export model.json --to sql", "out.sql", ["model.json"]),
    ("show model.json", "out.csv", ["model.json"]),
    ("show model.json --highlight iris.csv", "out.svg", ["model.json", "iris.csv"]),
    ("show model.json --test iris.csv", "out.html", ["model.json", "iris.csv"]),
]


@pytest.mark.parametrize(("line", "output", "inputs"), WRITERS)
def test_no_command_writes_over_an_input_or_leaves_half_a_file(run, tmp_path, monkeypatch, line, output, inputs):
    Path("more.csv").write_bytes(Path("iris.csv").read_bytes())
    Path(output).write_bytes(b"whole")
    run("fit iris.csv -o model.json")
    before = contents(tmp_path)
    for name in inputs:
        with pytest.raises(SystemExit, match="also an input"):
            run(line, "-o", tmp_path / name)
    fill_the_disk(monkeypatch)
    with pytest.raises(SystemExit, match=f"Cannot write {output}: No space left"):
        run(line, "-o", output)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", [c45_command, c45_rules_command, c50_command])
def test_a_full_disk_leaves_the_classic_files_whole(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    copy_stem(DATA / "edge", "raising", tmp_path)
    c45_command.main(["-f", "raising"])
    c45_rules_command.main(["-f", "raising"])
    before = contents(tmp_path)
    fill_the_disk(monkeypatch)
    with pytest.raises(SystemExit, match="No space left"):
        command.main(["-f", "raising", "-c", "1"])
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on the size of a process's files")
def test_a_write_that_the_system_stops_midway_leaves_the_old_file(old):
    code = """
import resource, treewright as tw
estimator = tw.fit("Species ~ .", tw.example("iris"))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
estimator.save("old")
"""
    assert "TreewrightError: Cannot write old" in python(code, old.parent).communicate()[1]
    assert contents(old.parent) == {"old": b"whole"}


def test_a_name_may_start_at_the_home_folder_and_must_be_a_name(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    estimator = tw.fit("Species ~ .", tw.example("iris"))
    estimator.save("~/model.json")
    assert tw.load("~/model.json").to_text() == estimator.to_text()
    with pytest.raises(tw.TreewrightError, match="also an input"):
        refuse_overwriting("~/model.json", tmp_path / "model.json")
    for job in (estimator.save, tw.load):
        with pytest.raises(tw.TreewrightError, match="not the name of a file"):
            job(sys.stdout)


def test_an_input_is_known_by_any_name(old, monkeypatch):
    os.link(old, old.with_name("link"))
    with old.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        for name in (old.with_name("link"), "-"):
            with pytest.raises(tw.TreewrightError, match="also an input"):
                refuse_overwriting(old, name)


LEARNER = """
from typing import NamedTuple
from treewright.runtime import kernel
class Rule(NamedTuple):
    base: int
    @kernel
    def plugged_in(self):
        return self.base + {step}
"""
ENGINE = "from treewright.runtime import kernel\n@kernel\ndef ask(rule):\n    return rule.plugged_in()\n"
ASK = "import engine, {0}, treewright.runtime as r\nprint(r.Runner(10**6).call(engine.ask, {0}.Rule(10)))"


@pytest.fixture
def kernels(tmp_path):
    for name, source in {"engine": ENGINE, "one": LEARNER.format(step=1), "two": LEARNER.format(step=2)}.items():
        (tmp_path / f"{name}.py").write_text(source)
    return tmp_path


def test_two_processes_share_a_cache_and_mend_it(kernels):
    def compiled_again():
        running = [python(ASK.format(name), kernels) for name in ("one", "two")]
        results = [process.communicate() for process in running]
        assert [output for output, _ in results] == ["11\n", "12\n"]
        return ["compiling" in errors for _, errors in results]

    assert compiled_again() == [True, True]
    damaged = next((kernels / "__pycache__").glob("*.kernel"))
    content = bytearray(damaged.read_bytes())
    content[len(content) // 2] ^= 1
    damaged.write_bytes(content)
    assert sorted(compiled_again()) == [False, True]
    assert compiled_again() == [False, False]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not take its cache folder from the environment")
def test_kernels_run_with_nowhere_to_cache_them(kernels):
    (blocked := kernels / "__pycache__").touch()
    output, errors = python(ASK.format("one"), kernels, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).communicate()
    assert output == "11\n"
    assert "NUMBA_CACHE_DIR" in errors


@pytest.mark.skipif(sys.platform != "linux", reason="the variable that names the user's cache folder is Linux's")
def test_a_read_only_install_keeps_its_kernels_in_the_users_cache(kernels):
    # A file in the folder's place stops root too, which permissions do not.
    (kernels / "__pycache__").touch()
    runs = [python(ASK.format("one"), kernels, XDG_CACHE_HOME=str(kernels / "own")).communicate() for _ in range(2)]
    assert [(output, "compiling" in errors) for output, errors in runs] == [("11\n", True), ("11\n", False)]
    assert any((kernels / "own").rglob("*.kernel"))


def fitted_text(frame):
    return tw.fit("y ~ .", frame, "c45", n_jobs=2).to_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely once threads have run")
def test_a_child_forked_after_a_fit_on_threads_fits_on_threads(compiled):
    frame = random_table(0, 20_000)
    expected = fitted_text(frame)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted_text, [frame]).get(timeout=120) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_child_forked_during_a_compile_can_compile(kernels):
    code = """
import os, signal, threading, engine, one
from numba.core import event
from treewright.runtime import Runner
started = threading.Event()
class Started(event.Listener):
    def on_start(self, _): started.set()
    def on_end(self, _): pass
event.register("numba:compile", Started())
threading.Thread(target=Runner(10**6).call, args=[engine.ask, one.Rule(10)]).start()
started.wait()
if not os.fork():
    signal.alarm(60)
    print(Runner(10**6).call(engine.ask, one.Rule(11.0)), flush=True)
    os._exit(0)
os.wait()
"""
    assert python(code, kernels).communicate()[0] == "12.0\n"


@pytest.mark.parametrize("kind", MODELS)
def test_threads_fit_and_predict_at_once(compiled, kind):
    learner, settings = MODELS[kind]

    def answers(seed):
        frame = random_table(seed, 1500, unknown=0.05)
        return tw.fit("y ~ .", frame, learner, **settings, **SEEDS.get(learner, {})).predict_proba(frame).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, range(4))) == [answers(seed) for seed in range(4)]


def test_threads_draw_at_once_and_leave_matplotlibs_settings_alone():
    estimator, before = tw.fit("y ~ .", random_table(0, 200), "c45"), matplotlib.rcParams["svg.fonttype"]
    with ThreadPoolExecutor(4) as pool:
        drawn = set(pool.map(lambda _: estimator.plot().to_bytes("svg"), range(8)))
    assert drawn == {estimator.plot().to_bytes("svg")}
    assert matplotlib.rcParams["svg.fonttype"] == before


def test_no_two_named_tuples_look_alike_to_numba():
    # Within a process Numba knows one by its name and fields alone, and would run the other's methods.
    looks = Counter(
        (node.name, *(field.target.id for field in node.body if isinstance(field, ast.AnnAssign)))
        for path in Path(tw.__path__[0]).rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and "NamedTuple" in map(ast.unparse, node.bases)
    )
    assert looks.most_common(1)[0][1] == 1
