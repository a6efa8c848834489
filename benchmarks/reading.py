"""Reading clean files, beside pandas."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import treewright as tw
from benchmarks.cases import PUBLIC_DATA, public
from benchmarks.commands import write_stem
from benchmarks.measuring import at_least, at_most, print_heading, print_row, seconds
from treewright.data.readers.options import Options
from treewright.runtime import Runner
from treewright.scale.folder import store

# Arrow's memory is hidden from tracemalloc, so the resident memory is measured, in a process of its own.
PEAK = """
import sys, treewright as tw
from benchmarks.measuring import peak_bytes
tw.example()
print(peak_bytes(lambda: tw.read(sys.argv[1])))
"""


def adult(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """Rows drawn from adult, with replacement."""
    X, y = public("adult")
    X = X.astype(dict.fromkeys(X.select_dtypes("number"), np.int64))
    rows = np.random.default_rng(0).integers(len(X), size=n_rows)
    return X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)


def adult_with_timestamps(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """The same, with a moment in ten years for each row, to the second."""
    X, y = adult(n_rows)
    offsets = np.random.default_rng(1).integers(10 * 365 * 86_400, size=n_rows)
    return X.assign(at=np.datetime64("2015-01-01T00:00:00") + offsets), y


def mixed(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """Five columns of fractions, one with unknowns; two of whole numbers; two of categories; and a class."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x")
    X["x0"] = X["x0"].mask(rng.random(n_rows) < 0.1)
    X["count"], X["amount"] = rng.integers(0, 100, n_rows), rng.integers(0, 10**6, n_rows)
    X["colour"] = rng.choice(["red", "green", "blue"], n_rows)
    X["town"] = rng.choice([f"town {number}" for number in range(200)], n_rows)
    return X, pd.Series(rng.choice(["yes", "no"], n_rows))


# Each table, with how many times as fast as pandas it must be read.
TABLES: dict[str, tuple[Callable[[int], tuple[pd.DataFrame, pd.Series]], float]] = {"mixed": (mixed, 0.5)}
if (PUBLIC_DATA / "adult").is_dir():
    TABLES |= {"adult": (adult, 0.7), "adult with timestamps": (adult_with_timestamps, 1)}


def store_afresh(path: str) -> None:
    """Store a file's columns in a new folder, as a fit on disk does."""
    with tempfile.TemporaryDirectory() as folder:
        store(path, folder, Options(), 1 << 30, Runner(0))


def reading(_: list[str], n_rows: int = 1_000_000) -> None:
    """Print the times to read each table as CSV, and to read the mixed one in other ways."""
    print_heading(
        "Seconds to read CSV",
        [
            "table",
            "rows",
            "seconds",
            "pandas.read_csv",
            "times as fast",
            "peak MB",
            "ten times the rows: time",
            "memory",
        ],
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, (make, must) in TABLES.items():
            costs = []
            for rows in (n_rows // 10, n_rows):
                X, y = make(rows)
                X.assign(target=y).to_csv(path, index=False)
                peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path], cwd=Path(__file__).parents[1]))
                costs.append(np.array([seconds(partial(tw.read, path)), peak / 1e6]))
            (ours, peak), theirs, growth = costs[1], seconds(partial(pd.read_csv, path)), costs[1] / costs[0]
            ratios = at_most(growth[0], 12), at_most(growth[1], 11)
            print_row([name, f"{n_rows:,}", ours, theirs, at_least(theirs / ours, must), peak, *ratios])
        print_heading("Seconds to read the mixed table in other ways", [".data", "CSV stored", "Parquet stored"])
        stem = Path(folder) / "mixed"
        write_stem(stem, *mixed(n_rows))
        pd.read_csv(f"{stem}.csv").to_parquet(f"{stem}.parquet")
        on_disk = [seconds(partial(store_afresh, f"{stem}.{suffix}")) for suffix in ("csv", "parquet")]
        print_row([seconds(partial(tw.read, f"{stem}.data")), *on_disk])
