import contextlib
import functools
import os
import sys
from unittest import mock

import pytest
from engines import DATABASES, ENGINES, program
from hypothesis import HealthCheck, settings

import treewright as tw
from treewright.cli.main import main
from treewright.estimators.learners import ESTIMATORS
from treewright.learn.registry import LEARNERS
from treewright.precompile.rehearsal import needed_variants, recorded_variants
from treewright.runtime import Runner
from treewright.runtime.variants import classes_in

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(params=["interpreted", "compiled"])
def mode(request, monkeypatch):
    monkeypatch.setenv("TREEWRIGHT_KERNELS", request.param)
    return request.param


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "compiled")


@pytest.fixture
def runner(mode):
    return Runner(cells=0)


@pytest.fixture(scope="session")
def built_variants():
    return set(needed_variants())


@pytest.fixture
def only_built_kernels(built_variants):
    """Fails a test that would have had to compile one of the package's own kernels, had its tables been large."""
    with recorded_variants() as variants:
        yield
    missing = [
        str(variant)
        for variant in variants.keys() - built_variants
        if all(cls is tuple or cls.__module__.startswith("treewright.") for cls in classes_in(variant.types))
    ]
    assert not missing, "Pass the usual types, or add such a job to precompile/rehearsal.py."


@pytest.fixture(scope="session")
def _local_cluster(tmp_path_factory):
    from distributed import Client, LocalCluster

    # Even with no dashboard the scheduler serves HTTP, by default on a port that another cluster may have.
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(_local_cluster):
    """A Dask client of two real worker processes, shared by all tests. A worker that is killed starts again."""
    _local_cluster.wait_for_workers(2, timeout=120)
    return _local_cluster


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the treewright command in a folder that holds iris.csv, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    tw.example("iris").to_csv("iris.csv", index=False)

    def command(line, *more):
        main([*line.split(), *map(str, more)])
        return capsys.readouterr().out

    return command


@pytest.fixture
def own_learners():
    """Forgets the learners that a test adds, and the examples that add one."""
    with mock.patch.dict(LEARNERS), mock.patch.dict(ESTIMATORS):
        yield
    for example in ("tsallis", "median"):
        sys.modules.pop(example, None)


@pytest.fixture(scope="module")
def started():
    """Starts each engine when it is first wanted."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(ENGINES[name]()))


@pytest.fixture(params=ENGINES)
def engine(request, started):
    return started(request.param)


@pytest.fixture(params=DATABASES)
def database(request, started):
    return started(request.param)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or program("chromium", "usr/bin/chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report. Afterwards, the page must have had no error, shown no dialog and asked for nothing else."""
    page, events = browser.new_page(offline=True), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: events.append(request.url))
    path = tmp_path / "report.html"

    def open_report(estimator, *rows, framed=False, **options):
        report = estimator.report(path, *rows, **options)
        if framed:
            path.write_text(f'<meta charset="utf-8">{report._repr_html_()}', encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert set(events) <= {path.as_uri()}


@pytest.fixture
def read(tmp_path):
    """Save some text or bytes, with a .names file if one is given, and read them."""

    def run(content, names=None, name="t.csv", **options):
        path = tmp_path / (name if names is None else "t.data")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if names is not None:
            path.with_suffix(".names").write_text(names, encoding="utf-8")
        return tw.read(path, **options)

    return run
