"""The kernels that are built with the package: that none is missing, and that they load without a compiler."""

import ast
import subprocess
import sys
import types
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import QUICK, random_table, with_numeric_target

import treewright as tw
from treewright.engine.criterion import entropy
from treewright.estimators.learners import ESTIMATORS
from treewright.learn.c45.windows import bring_forward
from treewright.learn.registry import LEARNERS
from treewright.precompile.building import build
from treewright.runtime import Runner, cache, kernel, loading
from treewright.runtime.variants import Variant, types_of

JOBS = [(name, task) for name, learner in LEARNERS.items() for task in learner.tasks]
SETTINGS = [
    {"subsets": True, "min_cases": 1.5},
    {"criterion": "gain", "precision": "single", "confidence": np.float32(0.5)},
    {"criterion": "entropy", "max_features": 2, "splitter": "random"},
    {"criterion": "poisson", "max_surrogates": 0},
    {"criterion": "poisson"},
    {"criterion": "poisson", "pruning": "ccp"},
    {"unknowns": "branch", "max_depth": np.int8(3)},
    {"first_split": "dense", "first_threshold": 0},
    {"class_weight": "balanced", "random_state": 2**32 - 1},
    {"costs": {("c0", "c1"): 3}},
    {"trials": 3, "soft_thresholds": True},
    {"window_trials": 2, "window_size": 10},
    {"significance": 0.1, "redundancy": 2},
    {"cp": 0, "cv": 3, "min_impurity_decrease": 0},
    {"alpha": 0.5, "min_samples_leaf": 1, "min_statistic": 1},
    {"min_samples_leaf": 0.1, "max_leaf_nodes": 4},
    {"monotonic_cst": {"dense": 1}},
    {"n_neighbors": 10, "kernel": "gaussian", "relevance": False, "weight_threshold": 0},
    {"bootstrap": False},
    *({"pruning": method} for method in (None, "rep", "pep", "mep", "ccp", "error-based")),
]


def test_every_kernel_that_python_calls_is_built(built_variants):
    called = {
        ast.unparse(node.args[0])
        for path in Path(tw.__path__[0]).rglob("*.py")
        if path.parent.name not in ("runtime", "precompile", "export")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and node.args and ast.unparse(node.func).split(".")[-1] == "call"
    }
    assert "grow_depth_first" in called
    built = {variant.kernel.__qualname__ for variant in built_variants}
    # A kernel that an object holds has no name here, and is left to the tests below.
    missing = {name for name in called - built if not name.startswith("self.")}
    assert not missing, "Add a job that calls them to precompile/rehearsal.py."


def table_for(task, n_rows=60, n_classes=2, unknown=0.1):
    table = random_table(0, n_rows, n_classes, unknown)
    return with_numeric_target(table).eval("y = abs(y)") if task == "regression" else table


@pytest.mark.usefixtures("only_built_kernels")
@pytest.mark.parametrize(("name", "task"), JOBS)
def test_no_setting_needs_another_variant(name, task):
    table, n_fits = table_for(task), 0
    for settings in SETTINGS:
        for memory_limit in (None, "64MB"):
            # Each learner takes only some of them.
            with suppress(tw.TreewrightError):
                settings = QUICK.get(name, {}) | settings
                tw.fit("y ~ .", table, name, task=task, memory_limit=memory_limit, **settings).predict(table)
                n_fits += 1
    assert n_fits


@pytest.mark.usefixtures("only_built_kernels")
@pytest.mark.parametrize(("name", "task"), JOBS)
def test_no_kind_of_table_needs_another_variant(name, task):
    table = table_for(task)
    X, y = table.drop(columns="y"), table["y"]
    numbers = np.random.default_rng(0).normal(size=(len(y), 6))
    frozen = np.asfortranarray(numbers)
    frozen.flags.writeable = False
    tables = [
        *(X, X[["dense"]], X[["town"]], X[["colour", "flag"]], pl.from_pandas(X)),
        X.assign(day=pd.date_range("2020-01-01", periods=len(y)), size=pd.cut(X["dense"], 3, labels=list("SML"))),
        *(numbers, frozen, numbers[:, ::2], numbers[::-1], numbers.astype(np.float32), (numbers * 9).astype(np.int8)),
    ]
    weights = [None, np.arange(len(y)) % 3, np.linspace(0.1, 2, 2 * len(y), dtype=np.float32)[::2]]
    for number, one in enumerate(tables):
        estimator = ESTIMATORS[name, task](**QUICK.get(name, {})).fit(one, y, sample_weight=weights[number % 3])
        for rows in (one, one[:1], one[::7]):
            estimator.predict(rows)
        tw.evaluate(estimator, one, y)
        if hasattr(estimator, "splits"):
            for rows, n in ((one, 3), (one[:1], 1)):
                estimator.reasons(rows, n)


@pytest.mark.usefixtures("only_built_kernels")
@pytest.mark.parametrize("name", ["c45", "c50", "cart"])
def test_a_large_table_of_many_classes_and_levels_needs_no_other_variant(name):
    table = random_table(0, 70_000, 300, 0.05).assign(shop=[f"s{row % 400}" for row in range(70_000)])
    for memory_limit in (None, "64MB"):
        estimator = tw.fit("y ~ dense + few + town + shop", table, name, max_depth=2, memory_limit=memory_limit)
        assert len(estimator.predict(table)) == len(table)


def test_a_built_kernel_runs_without_numba_and_a_stale_one_is_removed(tmp_path):
    (tmp_path / "stale.kernel").touch()
    build([Variant(bring_forward, types_of((np.arange(3), np.ones(3, bool), 1)))], tmp_path)
    assert [path.name.split("-")[0] for path in tmp_path.iterdir()] == ["bring_forward"]
    code = """
import pathlib, sys, numpy as np
from treewright.learn.c45.windows import bring_forward
from treewright.runtime import Runner, cache
cache.BUILT, cache._caches = pathlib.Path.cwd(), lambda variant: []
rows = np.arange(3)
print(Runner(10**6).call(bring_forward, rows, rows == 2, 1), rows[0], "numba" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1 2 False\n", "")


def test_read_only_arrays_and_narrow_integers_share_a_variant():
    frozen = np.zeros(3)
    frozen.flags.writeable = False
    assert types_of((frozen, np.int8(1), np.True_)) == types_of((np.ones(9), 2, False))
    assert types_of((frozen,)) != types_of((frozen[::2],))


STEP = 1


@kernel
def stepped(number):
    return number + STEP


def test_a_changed_constant_changes_the_digest():
    def digest(step):
        return Variant(types.FunctionType(stepped.__code__, {"STEP": step}), ("int64",)).digest()

    assert digest(1) == digest(1) != digest(2)


def test_another_minor_version_of_numba_has_files_of_its_own(monkeypatch):
    variant = Variant(entropy, types_of((np.ones(2),)))
    name = cache.file_name(variant)
    monkeypatch.setattr(cache, "_numba_version", lambda: ["0", "1"])
    assert cache.file_name(variant) != name


class Bounds(NamedTuple):
    low: float
    high: float


@kernel
def clipped(bounds, values, record):
    if bounds.low > bounds.high:
        raise ValueError("crossed")
    values[0] = min(max(values[0], bounds.low), bounds.high)
    record["count"] += 1
    return values[0], record["count"] > 0


def test_compiled_code_takes_tuples_and_records_and_raises_errors(compiled):
    values, records = np.array([9.0]), np.zeros(1, [("count", np.int32)])
    assert Runner(0).call(clipped, Bounds(1.0, 2.0), values, records[0]) == (2.0, True)
    assert (values[0], records["count"][0]) == (2.0, 1)
    with pytest.raises(ValueError, match="crossed"):
        Runner(0).call(clipped, Bounds(2.0, 1.0), values, records[0])
    assert loading.load(Variant(clipped, types_of((Bounds(1.0, 2.0), values, records[0]))))
