"""Finding the variants of kernels that jobs need, by running a tiny job of each kind in the interpreter.

Every learner in the registry is rehearsed. A kernel that only some setting or operation calls needs a line here, and
``tests/test_precompiling.py`` fails until it has one.
"""

import io
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import treewright as tw
from treewright.classic import c50_command
from treewright.data.readers.c45 import cases
from treewright.data.schema import Task
from treewright.engine.grower import threads
from treewright.engine.grower.depth_first import WorkSharing
from treewright.engine.out_of_core import schedule
from treewright.engine.ranking import sorting
from treewright.learn.c45_rules import search
from treewright.learn.c50 import regrowing
from treewright.learn.registry import LEARNERS
from treewright.model.objectives import OBJECTIVES
from treewright.runtime import Runner
from treewright.runtime.variants import Variant, types_of

N_ROWS = 150
# Each is tried with every learner that has all its settings.
SETTINGS: list[dict[str, Any]] = [
    {},
    {"subsets": True},
    {"trials": 3, "winnow": True},
    {"costs": {("p", "q"): 2}},
    {"window_trials": 1},
    {"soft_thresholds": True},
    {"utility_order": True},
    {"annealing": True},
    {"max_leaf_nodes": 3},
    {"monotonic_cst": {"number": 1}, "event": "p"},
    {"importance": "permutation"},
]
QUICK: dict[str, Any] = {"effort": 0.01, "n_estimators": 2, "n_neighbors": 20, "random_state": 0}


def needed_variants() -> list[Variant]:
    """List the variants that the jobs call. Most run as if their tables were large, which takes other paths."""
    jobs = [(name, task) for name, learner in LEARNERS.items() for task in learner.tasks]
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")),
        redirect_stderr(io.StringIO()),
        mock.patch.object(logging.getLogger("treewright"), "disabled", True),
        mock.patch.dict(os.environ, TREEWRIGHT_KERNELS=""),
        mock.patch.object(Runner, "_compiled", return_value=None),
        recorded_variants() as variants,
    ):
        for name, task in jobs:
            _fitter(name, task)(_table(task, has_unknowns=True))
        with (
            mock.patch.object(cases, "LEAST_SCANNED_CHARACTERS", 0),
            mock.patch.object(sorting, "LEAST_ROWS_FOR_RADIX", 0),
            mock.patch.object(schedule, "LEAST_SUBTREE_TO_SPREAD", N_ROWS // 4),
            mock.patch.object(regrowing, "MOST_SMALL_WORK", 0),
            mock.patch.object(search, "MOST_RULES_FOR_EVERY_SET", 1),
            # As if another thread were always waiting for work, however little.
            mock.patch.object(threads, "WorkSharing", lambda idle, _, most: WorkSharing(idle + 1, 1, most)),
        ):
            for name, task in jobs:
                _use_learner(name, task)
            _use_objectives()
            _use_classic_commands()
    return list(variants)


@contextmanager
def recorded_variants() -> Iterator[dict[Variant, None]]:
    """Collect the variants that are called within the ``with``, in either mode, in the order of their first calls."""
    variants: dict[Variant, None] = {}
    call = Runner.call

    def record_and_call(runner: Runner, kernel: Callable[..., Any], *arguments: Any) -> Any:
        variants[Variant(kernel, types_of(arguments))] = None
        return call(runner, kernel, *arguments)

    with mock.patch.object(Runner, "call", record_and_call):
        yield variants


def _table(task: Task, has_unknowns: bool) -> pd.DataFrame:
    """A column of distinct numbers, one of few, and two of categories, with a noisy target ``y``."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=N_ROWS)
    counts, codes = random.integers(4, size=N_ROWS), random.integers(5, size=N_ROWS)
    signal = numbers + counts % 2 + codes % 3 + random.normal(size=N_ROWS)
    frame = pd.DataFrame({"number": numbers, "count": counts, "town": np.array(list("abcde"))[codes]})
    frame.loc[0, "count"] = 9  # A value that some fold lacks.
    frame["flag"] = np.where(random.random(N_ROWS) < 0.5, "on", "off")
    if has_unknowns:
        frame = frame.mask(random.random(frame.shape) < 0.1)
    return frame.assign(y=signal if task == "regression" else np.array(list("pqr"))[np.digitize(signal, [1, 2])])


def _fitter(name: str, task: Task) -> Callable[..., Any]:
    quick = {key: value for key, value in QUICK.items() if LEARNERS[name].takes(key, task)}
    return partial(tw.fit, "y ~ .", learner=name, task=task, **quick)  # type: ignore[arg-type]


def _use_learner(name: str, task: Task) -> None:
    learner, fit, table = LEARNERS[name], _fitter(name, task), _table(task, has_unknowns=True)
    for settings in SETTINGS:
        if all(learner.takes(key, task) for key in settings):
            fit(table, **settings).predict(table[:20])
            if learner.works_on_disk and settings.keys() <= {"subsets"}:
                fit(table, memory_limit="64MB", **settings)
    estimator = fit(_table(task, has_unknowns=False), sample_weight=np.linspace(0.5, 1.5, N_ROWS))
    tw.evaluate(estimator, table[:20])
    tw.cross_validate(estimator, table[:60], cv=2)
    if hasattr(estimator, "splits"):
        estimator.splits(table)
        estimator.reasons(table, event="p" if task == "classification" else None)
        estimator.prune("ccp", table, cv=2)
        estimator.prune("rep", table)
        estimator.prune("merge")
        if task == "classification":
            estimator.prune("error-based", table)


def _use_objectives() -> None:
    """Scoring a tree's nodes and averaging a forest's leaves each have a variant for each objective."""
    table = _table("regression", has_unknowns=False).eval("y = abs(y)")
    for name in OBJECTIVES:
        _fitter("cart", "regression")(table, criterion=name, pruning="rep")
        _fitter("forest", "regression")(table, criterion=name).predict(table[:20])


def _use_classic_commands() -> None:
    _table("classification", has_unknowns=True).to_csv("t.data", header=False, index=False, na_rep="?")
    names = "p, q, r.\nnumber: continuous.\ncount: continuous.\ntown: a, b, c, d, e.\nflag: on, off.\n"
    Path("t.names").write_text(names, "utf-8")
    for options in ([], ["-r"]):
        c50_command.main(["-f", "t", *options])
