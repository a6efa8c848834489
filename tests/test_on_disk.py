"""A tree that is grown within a memory budget equals the one that is grown in memory."""

import math
import os
import threading
import tracemalloc

import numpy as np
import pandas as pd
import psutil
import pytest
from support import SHARED, assert_same_tree, needs_shared, random_table, with_numeric_target

import treewright as tw
from treewright.data.formula import select
from treewright.data.frames import as_frame
from treewright.engine.out_of_core import schedule
from treewright.errors import TreewrightError
from treewright.learn.on_disk import check_on_disk, learners_on_disk
from treewright.learn.registry import LEARNERS, table_for
from treewright.runtime import Budget, Runner
from treewright.scale.resources import Resources

MB = 10**6
COSTS = {("c0", "c1"): 3}
VARIANTS = [
    ("id3", {}),
    ("id3", {"max_depth": 3, "unknowns": "branch"}),
    ("c45", {}),
    ("c45", {"subsets": True, "min_cases": 5}),
    ("c45", {"unknowns": "branch", "max_leaf_nodes": 30}),
    ("c50", {}),
    ("c50", {"subsets": True, "costs": COSTS}),
    ("c50", {"unknowns": "branch", "class_weight": "balanced"}),
    ("cart", {"cp": 0.001}),
    ("cart", {"cp": None, "criterion": "entropy", "costs": COSTS, "max_features": 3}),
    ("cart", {"cp": 0.001, "task": "regression"}),
    ("ctree", {}),
    ("ctree", {"task": "regression"}),
]


def tree_of(frame, learner, budget=None, weights=None, task="classification", **values):
    settings, frame = LEARNERS[learner].settings(task, values), as_frame(frame)
    runner = Runner(frame.n_rows * len(frame.names), 2, budget)
    table = table_for(settings, frame, select(f"`{frame.names[-1]}` ~ .", frame.names), runner, None, weights)
    return LEARNERS[learner].fit(table, settings, runner).predictor


def assert_equal_trees(one, other):
    assert_same_tree(one, other)
    for field in ("column", "threshold", "mirrored"):
        np.testing.assert_array_equal(one.surrogates[field], other.surrogates[field])
    for field in ("score", "p_value", "squares", "weight"):
        np.testing.assert_allclose(one.nodes[field], other.nodes[field], rtol=1e-9, atol=1e-9, err_msg=field)


@pytest.fixture
def splits(monkeypatch):
    """The sizes of the nodes that were split on disk. The compact learner splits none: it searches a sample."""
    sizes, split = [], schedule.split_on_disk

    def noted(seedling, *others):
        sizes.append(seedling.n_cases)
        return split(seedling, *others)

    monkeypatch.setattr(schedule, "split_on_disk", noted)
    return sizes


@pytest.mark.parametrize(("unknown", "is_weighted"), [(0, False), (0.15, False), (0.05, True)])
@pytest.mark.parametrize(("learner", "settings"), VARIANTS)
def test_a_small_budget_gives_the_same_tree(learner, settings, unknown, is_weighted, splits, compiled, tmp_path):
    frame = random_table(len(settings) + is_weighted, 9000, 2 + len(settings) % 2, unknown)
    frame = with_numeric_target(frame) if "task" in settings else frame
    weights = np.random.default_rng(0).uniform(0.2, 3, len(frame)) if is_weighted else None
    with Budget(MB // 4, tmp_path) as budget:
        on_disk = tree_of(frame, learner, budget, weights, **settings)
    assert len(splits) > 2
    assert_equal_trees(on_disk, tree_of(frame, learner, None, weights, **settings))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("learner", learners_on_disk())
def test_small_tables_go_the_same_way_in_the_interpreter(learner, splits, monkeypatch):
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    frame = random_table(3, 200, 2, 0.05)
    with Budget(1000) as budget:
        assert_equal_trees(tree_of(frame, learner, budget), tree_of(frame, learner))
    assert splits or learner == "compact"


@pytest.mark.parametrize("learner", learners_on_disk())
def test_odd_columns_give_the_same_tree(learner, compiled):
    rng, frame = np.random.default_rng(0), random_table(1, 5000, 3, 0.02)
    is_first = (frame["y"] == "c0").to_numpy()
    odd = {
        "blank": np.nan,
        "constant": 1.0,
        # One far value puts all the others in one band of the radix sort.
        "time": np.append(0, 1.7e18 + rng.integers(0, 10**9, 4999) * (1 + is_first[1:])),
        "infinite": np.where(rng.random(5000) < 0.3, np.where(is_first, np.inf, -np.inf), rng.normal(size=5000)),
        "grade": pd.Categorical.from_codes(rng.integers(0, 4, 5000) + is_first, list("edcba"), ordered=True),
        "code": (rng.integers(0, 300, 5000) + 100 * is_first).astype(str),
    }
    frame = pd.concat([pd.DataFrame(odd), frame], axis=1)
    with Budget(MB // 4) as budget:
        assert_equal_trees(tree_of(frame, learner, budget), tree_of(frame, learner))


@pytest.mark.parametrize("learner", learners_on_disk())
@pytest.mark.parametrize("classes", ["a", "ab"])
def test_a_table_with_nothing_to_test_is_a_leaf(learner, classes):
    frame = pd.DataFrame({"x": np.ones(200), "y": np.resize(list(classes), 200)})
    with Budget(1000) as budget:
        assert len(tree_of(frame, learner, budget)) == 1


@needs_shared
@pytest.mark.parametrize("learner", learners_on_disk())
def test_adult_gives_the_same_tree(learner, splits):
    frame = tw.read(SHARED / "data/adult/adult.data")
    with Budget(40 * len(frame)) as budget:
        assert_equal_trees(tree_of(frame, learner, budget), tree_of(frame, learner))
    assert splits or learner == "compact"


@pytest.mark.parametrize("learner", learners_on_disk())
@pytest.mark.parametrize("table", ["random", pytest.param("adult", marks=needs_shared)])
def test_a_cluster_gives_the_same_tree(learner, table, client, splits):
    frame = random_table(5, 20_000, 3, 0.1) if table == "random" else tw.read(SHARED / "data/adult/adult.data")
    with Resources("3MB", client).budget() as budget:
        assert_equal_trees(tree_of(frame, learner, budget), tree_of(frame, learner))
    assert splits or learner == "compact"


def test_a_worker_that_is_killed_in_the_midst_of_a_fit_changes_nothing(client, monkeypatch):
    frame, killed = random_table(6, 60_000, 3, 0.1), []
    with Resources("4MB", client).budget() as budget:
        run, rounds = budget.cluster.run, []

        def kill_a_busy_worker():
            while not killed and not is_over.is_set():
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    psutil.Process(processes[busy[0]]).kill()
                    killed.append(processes[busy[0]])

        def run_and_kill(*arguments):
            rounds.append(len(rounds))
            if len(rounds) == 4:
                killer.start()
            return run(*arguments)

        processes, is_over, killer = (
            client.run(os.getpid),
            threading.Event(),
            threading.Thread(target=kill_a_busy_worker),
        )
        monkeypatch.setattr(budget.cluster, "run", run_and_kill)
        try:
            tree = tree_of(frame, "c45", budget)
        finally:
            is_over.set()
    assert killed
    assert killed[0] not in client.run(os.getpid).values()
    assert_equal_trees(tree, tree_of(frame, "c45"))


@pytest.mark.parametrize("learner", learners_on_disk())
def test_every_task_can_be_run_again(learner, compiled, monkeypatch):
    def twice(runner, work, tasks, stage=""):
        spread(runner, work, tasks)
        return spread(runner, work, tasks)

    frame, spread = random_table(7, 9000, 2, 0.1), Runner.spread
    expected = tree_of(frame, learner)
    monkeypatch.setattr(Runner, "spread", twice)
    with Budget(MB // 4) as budget:
        assert_equal_trees(tree_of(frame, learner, budget), expected)


@pytest.mark.parametrize("learner", learners_on_disk())
def test_the_work_stays_within_the_budget(learner, monkeypatch):
    # Otherwise large arrays would not be traced.
    monkeypatch.setattr("treewright.runtime.mapping.LEAST_TRANSIENT_BYTES", math.inf)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400_000, 10))).add_prefix("x")
    is_high = frame["x0"] * frame["x1"] + frame["x2"] > 0
    frame = as_frame(frame.assign(x3=frame["x3"].mask(frame["x4"] > 1), y=is_high))
    settings = LEARNERS[learner].settings("classification", {})
    with Budget(16 * MB) as budget:
        runner = Runner(10**7, 2, budget)
        table = table_for(settings, frame, select("y ~ .", frame.names), runner, None, None)
        # Compiling has needs of its own.
        LEARNERS[learner].fit(table, settings, runner)
        tracemalloc.start()
        LEARNERS[learner].fit(table, settings, runner)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 16 * MB


@pytest.mark.parametrize(
    ("learner", "settings", "message"),
    [
        ("forest", {}, "forest needs its table in memory. Use one of"),
        ("c50", {"trials": 3}, "trials needs the table in memory. Use 1"),
        ("cart", {"cv": np.arange(10) % 2}, "cv needs"),
        ("c45", {"pruning": "rep"}, "prune the model on a sample"),
    ],
)
def test_what_needs_memory_is_refused(learner, settings, message):
    with pytest.raises(TreewrightError, match=message):
        check_on_disk(learner, LEARNERS[learner].settings("classification", settings))
