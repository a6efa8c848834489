"""Reading clean files, beside pandas."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import treewright as tw
from benchmarks.commands import write_stem
from benchmarks.measuring import at_most, print_heading, print_row, seconds
from treewright.data.readers.options import Options
from treewright.runtime import Runner
from treewright.scale.folder import store


def mixed(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """Five columns of fractions, one with unknowns; two of whole numbers; two of categories; and a class."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x")
    X["x0"] = X["x0"].mask(rng.random(n_rows) < 0.1)
    X["count"], X["amount"] = rng.integers(0, 100, n_rows), rng.integers(0, 10**6, n_rows)
    X["colour"] = rng.choice(["red", "green", "blue"], n_rows)
    X["town"] = rng.choice([f"town {number}" for number in range(200)], n_rows)
    return X, pd.Series(rng.choice(["yes", "no"], n_rows))


def store_afresh(path: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store(path, folder, Options(), 1 << 30, Runner(0))


def reading(_: list[str], n_rows: int = 1_000_000) -> None:
    print_heading(
        "Seconds to read ten columns",
        ["rows", "CSV", "pandas.read_csv", "ratio", ".data", "peak MB, CSV", "CSV stored", "Parquet stored"],
    )
    costs = []
    for rows in (n_rows // 10, n_rows):
        with tempfile.TemporaryDirectory() as folder:
            stem = Path(folder) / "mixed"
            write_stem(stem, *mixed(rows))
            ours, theirs = (seconds(partial(read, f"{stem}.csv")) for read in (tw.read, pd.read_csv))
            declared = seconds(partial(tw.read, f"{stem}.data"))
            pd.read_csv(f"{stem}.csv").to_parquet(f"{stem}.parquet")
            on_disk = [seconds(partial(store_afresh, f"{stem}.{suffix}")) for suffix in ("csv", "parquet")]
            tracemalloc.start()
            tw.read(f"{stem}.csv")
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        ratio = at_most(ours / theirs, 2) if rows == n_rows else f"{ours / theirs:.2f}x"
        print_row([f"{rows:,}", ours, theirs, ratio, declared, peak, *on_disk])
        costs.append(np.array([ours, peak]))
    time, memory = costs[1] / costs[0]
    print(f"\nTen times the rows: {at_most(time, 12)} the time, {at_most(memory, 11)} the memory that Python traces.")
