"""Fitting within a memory budget and on a cluster. It needs Linux, and about 30 GB of disk and 12 GB of memory."""

import hashlib
import json
import os
import pkgutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil

import treewright as tw
from benchmarks.cases import CASES, dense
from benchmarks.measuring import at_least, at_most, command, highest, print_heading, print_row, seconds
from treewright.learn.on_disk import learners_on_disk

CAP = 1_500_000_000
LIMIT = "1GB"
ROWS_IN_GROUP = 1_000_000
STAGES = {
    "reading": "treewright.scale.folder.store",
    "sorting": "treewright.learn.c45.fit.rank",
    "growing": "treewright.engine.growing.grow_on_disk",
    "large nodes": "treewright.engine.out_of_core.schedule.split_on_disk",
    "pruning": "treewright.learn.c45.fit.prune_by_estimated_error",
}


def large(_: list[str], n_rows: int = 20_000_000) -> None:
    names = ["way", "seconds", "of which reading", "peak MB, without file pages", "peak MB of scratch files"]
    print_heading(f"c45 on {n_rows:,} rows of Parquet by 20 columns", names)
    with tempfile.TemporaryDirectory() as folder:
        path = _written(Path(folder), n_rows)
        # Arrow's own allocator reserves a gigabyte of addresses, which the cap would count although it is no memory.
        run = partial(command, sys.executable, "-m", __name__, env=os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"})
        runs = {way: json.loads(run(way, path)().stdout) for way in WAYS}
    for way, each in runs.items():
        print_row([way, each["seconds"], each.get("reading", ""), each["memory"] // 10**6, each["disk"] // 10**6])
    on_disk, in_memory = runs["on disk"], runs["in memory"]
    print(f"\nThe trees are {'equal' if on_disk['tree'] == in_memory['tree'] else 'DIFFERENT'}.")
    n_levels = on_disk["stages"].pop("their cases") / n_rows
    stages = ", ".join(f"{stage} {spent:.1f}" for stage, spent in on_disk["stages"].items())
    print(f"Seconds on disk: {stages}. Growing includes the large nodes, which add up to {n_levels:.1f} whole levels.")
    print(f"Memory, against a cap of {CAP / 1e9:g} GB that the system enforces: {at_most(on_disk['memory'] / CAP, 1)}")
    fit_alone = in_memory["seconds"] - in_memory["reading"]
    print(f"Time with reading, against the fit in memory without: {at_most(on_disk['seconds'] / fit_alone, 5)}")


def on_clusters(cases: list[str], n_rows: int = 4_000_000) -> None:
    print_heading(f"c45 on {n_rows:,} stored rows by 20 columns, with Dask", ["workers of one thread", "seconds"])
    with tempfile.TemporaryDirectory() as folder:
        stored, times = Path(folder, "columns"), []
        tw.fit("y ~ .", _written(Path(folder), n_rows), "c45", memory_limit="250MB", keep_columns=stored)
        for n_workers in (1, 2):
            with _cluster(n_workers) as client:
                times.append(seconds(partial(tw.fit, "y ~ .", stored, "c45", memory_limit="250MB", client=client)))
            print_row([n_workers, times[-1]])
    print(f"\nTwo workers against one: {at_least(times[0] / times[1], 1.4)}")

    print_heading("Whether the tree equals that in memory", ["case", "learner", "40 bytes for each row", "two workers"])
    with _cluster(2) as client:
        for case in (case for case in cases if case in ("adult", "flights")):
            X, y = CASES[case]()
            for learner in learners_on_disk():
                fit = partial(tw.fit, "y ~ .", X.assign(y=y), learner)
                others = (fit(memory_limit=40 * len(X), client=each) for each in (None, client))
                print_row([case, learner, *("equal" if _digest(e) == _digest(fit()) else "DIFFERENT" for e in others)])


@contextmanager
def _cluster(n_workers: int) -> Iterator[object]:
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def _written(folder: Path, n_rows: int) -> Path:
    (path := folder / "table.parquet").mkdir()
    for part in range(n_rows // ROWS_IN_GROUP):
        X, y = dense(ROWS_IN_GROUP, seed=part)
        X.assign(y=y).to_parquet(path / f"{part:04}.parquet", use_dictionary=False)
    return path


def _digest(estimator: object) -> str:
    tree = estimator.model_.predictor
    tests = [tree.nodes[name] for name in ("kind", "column", "threshold", "n_branches", "label")] + [tree.groups]
    return hashlib.sha256(b"".join(np.ascontiguousarray(each).tobytes() for each in tests)).hexdigest()


def _in_memory(path: Path, figures: dict[str, object]) -> object:
    started = time.perf_counter()
    frame = pd.read_parquet(path)
    figures["reading"] = time.perf_counter() - started
    return tw.fit("y ~ .", frame, "c45", memory_limit="none")


def _on_disk(path: Path, figures: dict[str, object]) -> object:
    stages = figures["stages"] = Counter()

    def timed(stage: str, function: Callable[..., object], *arguments: object) -> object:
        started = time.perf_counter()
        result = function(*arguments)
        stages[stage] += time.perf_counter() - started
        if stage == "large nodes":
            stages["their cases"] += arguments[0].n_cases
        return result

    with ExitStack() as stack:
        for stage, name in STAGES.items():
            stack.enter_context(mock.patch(name, partial(timed, stage, pkgutil.resolve_name(name))))
        return tw.fit("y ~ .", path, "c45", memory_limit=LIMIT, scratch=path.parent)


WAYS = {"in memory": _in_memory, "on disk": _on_disk}

if __name__ == "__main__":
    import resource

    way, path, process, figures = sys.argv[1], Path(sys.argv[2]), psutil.Process(), {}
    if way == "on disk":
        # This counts all private memory, used or not, and no shared mapping of a file.
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    X, y = dense(200_000)
    tw.fit("y ~ .", X.assign(y=y), "c45", memory_limit="10MB" if way == "on disk" else "none")
    used = psutil.disk_usage(path).used

    def job() -> None:
        started = time.perf_counter()
        figures["tree"] = _digest(WAYS[way](path, figures))
        figures["seconds"] = time.perf_counter() - started

    def gauges() -> tuple[int, int]:
        memory = process.memory_info()
        return memory.rss - memory.shared, psutil.disk_usage(path).used - used

    figures["memory"], figures["disk"] = highest(job, gauges, 0.02)
    print(json.dumps(figures))
