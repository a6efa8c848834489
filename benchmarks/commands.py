"""Whole commands, and how soon things start."""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.cases import CASES
from benchmarks.measuring import at_least, at_most, command, print_heading, print_row, seconds
from benchmarks.speed import peer_seconds

BIN = Path(sys.executable).parent
# Release 8 cannot be installed from a package index. These are its times and scikit-learn's on one machine.
RELEASE_8_OVER_SKLEARN = {"flights": 60.8 / 4.13, "dense100k": 7.66 / 3.98}

TIMED_FIT = """
import time, treewright as tw
from benchmarks.cases import dense
X, y = dense({rows})
estimator = tw.C45Classifier()
started = time.perf_counter()
estimator.fit(X, y)
print(time.perf_counter() - started)
"""


def write_stem(stem: Path, X: pd.DataFrame, y: pd.Series) -> None:
    def declared(column: pd.Series) -> str:
        is_number = pd.api.types.is_numeric_dtype(column) and column is not y
        return "continuous" if is_number else ", ".join(map(str, sorted(column.dropna().unique())))

    lines = [f"{declared(y)}.", *(f"{name}: {declared(X[name])}." for name in X)]
    stem.with_suffix(".names").write_text("\n".join(lines) + "\n")
    table = X.assign(target=y)
    table.to_csv(stem.with_suffix(".data"), header=False, index=False, na_rep="?", float_format="%.7g")
    table.to_csv(stem.with_suffix(".csv"), index=False, float_format="%.7g")


def whole_commands(cases: list[str]) -> None:
    print_heading("Seconds for a whole command", ["case", "treewright fit, CSV", "c4.5", "Release 8, scaled", "ratio"])
    for case in (case for case in cases if case in RELEASE_8_OVER_SKLEARN):
        with tempfile.TemporaryDirectory() as folder:
            stem = Path(folder) / case
            write_stem(stem, *CASES[case]())
            fit = seconds(command(BIN / "treewright", "fit", f"{stem}.csv", "--learner", "c45"))
            ours = seconds(command(BIN / "c4.5", "-f", stem))
        theirs = RELEASE_8_OVER_SKLEARN[case] * peer_seconds(case, "scikit-learn")
        print_row([case, fit, ours, theirs, at_least(theirs / ours, 2)])


def starting(_: list[str]) -> None:
    def fit_seconds(rows: int, **variables: str) -> float:
        return float(command(sys.executable, "-c", TIMED_FIT.format(rows=rows), env=os.environ | variables)().stdout)

    def print_comparison(job: str, ours: float, yardstick: str, theirs: float, limit: float = 1) -> None:
        print_row([job, ours, yardstick, theirs, at_most(ours / theirs, limit)])

    print_heading("Seconds to start", ["job", "seconds", "beside", "seconds", "ratio"])
    importing = "importing sklearn.tree", seconds(command(sys.executable, "-c", "import sklearn.tree"))
    with tempfile.TemporaryDirectory() as folder:
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": folder}
        X, y = CASES["dense100k"]()
        write_stem(Path(folder) / "small", X.iloc[:14, :4], y[:14])
        print_comparison(
            "treewright --help", seconds(command(BIN / "treewright", "--help", env=empty_cache)), *importing
        )
        small = command(BIN / "c4.5", "-f", Path(folder) / "small", env=empty_cache)
        print_comparison("c4.5 on 14 rows, empty cache", seconds(small), *importing)
        first = fit_seconds(100_000, NUMBA_CACHE_DIR=folder)
        print_comparison(
            "first fit of dense100k", first, "scikit-learn's", peer_seconds("dense100k", "scikit-learn"), 8
        )
        interpreted = min(fit_seconds(200) for _ in range(3))
        loading = min(fit_seconds(200, TREEWRIGHT_KERNELS="compiled", NUMBA_CACHE_DIR=folder) for _ in range(3))
        print_comparison("fit of 200 rows by 20", interpreted, "loading compiled kernels", loading)
