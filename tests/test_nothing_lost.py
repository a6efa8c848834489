"""Writing that is cut short, and a compile cache that is damaged, shared or out of reach."""

import ast
import errno
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import random_table

import treewright as tw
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


def test_an_input_is_known_by_any_name(old, monkeypatch):
    os.link(old, old.with_name("link"))
    with old.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        for name in (old.with_name("link"), "-"):
            with pytest.raises(tw.TreewrightError, match="also an input"):
                refuse_overwriting(old, name)


LEARNER = """
from typing import NamedTuple
from treewright.kernels import kernel
class Rule(NamedTuple):
    base: int
    @kernel
    def plugged_in(self):
        return self.base + {step}
"""
ENGINE = "from treewright.kernels import kernel\n@kernel\ndef ask(rule):\n    return rule.plugged_in()\n"
ASK = "import engine, {0}, treewright.kernels.compiler as c\nprint(c.compiled(engine.ask)({0}.Rule(10)))"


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
    damaged = next((kernels / "__pycache__").glob("*.nbc"))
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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_child_forked_during_a_compile_can_compile(kernels):
    code = """
import os, signal, threading, engine, one
from numba.core import event
from treewright.kernels.compiler import compiled
started = threading.Event()
class Started(event.Listener):
    def on_start(self, _): started.set()
    def on_end(self, _): pass
event.register("numba:compile", Started())
threading.Thread(target=compiled(engine.ask), args=[one.Rule(10)]).start()
started.wait()
if not os.fork():
    signal.alarm(60)
    print(compiled(engine.ask)(one.Rule(11.0)), flush=True)
    os._exit(0)
os.wait()
"""
    assert python(code, kernels).communicate()[0] == "12.0\n"


def test_threads_fit_at_once(compiled):
    def text(seed):
        return tw.fit("y ~ .", random_table(seed, 3000), "c45").to_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(text, range(4))) == [text(seed) for seed in range(4)]


def test_no_two_named_tuples_look_alike_to_numba():
    # Within a process Numba knows one by its name and fields alone, and would run the other's methods.
    looks = Counter(
        (node.name, *(field.target.id for field in node.body if isinstance(field, ast.AnnAssign)))
        for path in Path(tw.__path__[0]).rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and "NamedTuple" in map(ast.unparse, node.bases)
    )
    assert looks.most_common(1)[0][1] == 1
