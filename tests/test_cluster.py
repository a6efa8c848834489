"""Forests, folds and comparisons on a Dask cluster, and what is said when the cluster is not right."""

import json
import os
import socket
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from support import random_table, with_numeric_target

import treewright as tw
from treewright.errors import notice
from treewright.runtime import Runner
from treewright.runtime.mapping import by_reference
from treewright.runtime.sharing import Shared
from treewright.scale import cluster
from treewright.scale.leftovers import LOCK_FILE
from treewright.scale.resources import Resources

pytestmark = pytest.mark.usefixtures("compiled")


def test_the_cluster_listens_on_the_loopback_address_only(client):
    ours = {os.getpid(), *client.run(os.getpid).values()}
    listening = [one for pid in ours for one in psutil.Process(pid).net_connections() if one.status == "LISTEN"]
    assert len(ours) == 3
    assert {one.laddr.ip for one in listening} == {"127.0.0.1"}


@pytest.mark.parametrize("learner", ["c45", "cart", "forest", "c50-rules", "local-c45"])
def test_folds_on_a_cluster_give_the_local_results(client, learner, tmp_path):
    frame = random_table(1, 300, unknown=0.1)
    estimator = tw.fit("y ~ .", frame, learner, **({"n_estimators": 5} if learner == "forest" else {}))
    here = tw.cross_validate(estimator, frame, cv=3, repeats=2)
    there = tw.cross_validate(estimator, frame, cv=3, repeats=2, client=client, scratch=tmp_path)
    pd.testing.assert_frame_equal(there.folds.drop(columns="seconds"), here.folds.drop(columns="seconds"))
    pd.testing.assert_frame_equal(there.predictions, here.predictions)
    assert not list(tmp_path.iterdir())


def test_a_comparison_on_a_cluster_gives_the_local_results(client):
    frame = with_numeric_target(random_table(2, 200, unknown=0.1))
    here, there = (tw.compare("y ~ .", frame, learners=["cart", "ctree"], cv=3, client=one) for one in (None, client))
    pd.testing.assert_frame_equal(there.table.drop(columns="seconds"), here.table.drop(columns="seconds"))
    assert there.best.to_text() == here.best.to_text()


def test_the_commands_take_a_schedulers_address(client, run):
    for command in ("cv iris.csv --learner c45", "compare iris.csv --learner c45"):
        here, there = (
            json.loads(run(f"{command} --folds 3 --json {more}"), object_hook=lambda found: found | {"seconds": 0})
            for more in ("", f"--scheduler {client.scheduler.address}")
        )
        assert there == here


def test_a_shared_value_travels_as_a_reference_to_one_file(client):
    values = np.arange(1_000_000.0).reshape(1000, 1000).T
    with Resources(client=client).budget() as budget:
        runner = Runner(0, budget=budget)
        shared = Shared({"values": values, "flat": values.ravel("F"), "empty": np.empty(0)}, runner)
        assert len(by_reference(shared)) < 1000
        [file] = (path for path in budget.folder.iterdir() if path.name != LOCK_FILE)
        assert file.stat().st_size < 1.01 * values.nbytes
        assert runner.spread(cell_of, [(shared, 1, 2), (shared, 999, 0)]) == [2001.0, 999.0]


def cell_of(runner, shared, row, column):
    return shared.value["values"][row, column]


def fail_or_mark(path):
    if int(path.name) % 5 == 0:
        raise tw.TreewrightError("The first task failed.")
    time.sleep(0.2)
    path.touch()


def test_a_failure_cancels_the_tasks_that_have_not_started(client, tmp_path):
    with pytest.raises(tw.TreewrightError, match="first task failed"):
        cluster.DaskCluster(client).run(fail_or_mark, [(tmp_path / str(n),) for n in range(200)], id)
    time.sleep(1)
    assert not any(client.processing().values())
    assert len(list(tmp_path.iterdir())) < 100


def test_a_notice_on_a_worker_reaches_the_user(client, caplog):
    cluster.DaskCluster(client).run(notice, [("Something was guessed.",)], id)
    assert caplog.messages.count("Something was guessed.") == 1


def cross_validate_on(client):
    return tw.cross_validate(tw.C45Classifier(formula="Species ~ ."), tw.example("iris"), client=client)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_ANSWER", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(tw.TreewrightError, match=f"No Dask scheduler answers at {address}"):
            cross_validate_on(address)


def test_a_cluster_without_workers_is_refused(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "SECONDS_FOR_A_WORKER", 0.2)
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty,
        pytest.raises(tw.TreewrightError, match="no workers"),
    ):
        cross_validate_on(empty.scheduler_address)


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(tw.TreewrightError, match=r"treewright\[dask\]"):
        cross_validate_on("tcp://127.0.0.1:8786")


def test_something_else_than_a_client_is_refused():
    with pytest.raises(tw.TreewrightError, match="Give a Dask Client"):
        cross_validate_on(4)


def test_a_worker_with_another_version_is_named(client, monkeypatch):
    monkeypatch.setattr(cluster, "version", lambda _: "99")
    with pytest.raises(tw.TreewrightError, match=r"worker tcp://127.0.0.1:\d+ has treewright .*Install treewright 99"):
        cross_validate_on(client)


def test_a_worker_that_does_not_see_the_folder_is_named(client, tmp_path):
    with pytest.raises(tw.TreewrightError, match=r"worker tcp://127.0.0.1:\d+ cannot use .*--scratch"):
        cluster.DaskCluster(client).check_workers(tmp_path / "elsewhere")


def test_a_killed_worker_does_not_change_a_forest(client, monkeypatch):
    frame, victims = random_table(3, 3000, unknown=0.1), list(client.run(os.getpid).values())[:1]
    expected = tw.fit("y ~ .", frame, "forest", n_estimators=60)

    def kill_midway(runner, stage, share_done):
        if stage == "Growing the forest" and share_done > 0.2 and victims:
            psutil.Process(victims.pop()).kill()

    monkeypatch.setattr(Runner, "report", kill_midway)
    found = tw.fit("y ~ .", frame, "forest", n_estimators=60, client=client)
    assert not victims
    assert found.oob_error_ == expected.oob_error_
    np.testing.assert_array_equal(found.predict_proba(frame), expected.predict_proba(frame))
