"""Whole commands, and how soon things start."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.cases import CASES, PUBLIC_DATA
from benchmarks.measuring import at_least, at_most, command, print_heading, print_row, seconds
from benchmarks.speed import peer_seconds

BIN = Path(sys.executable).parent
# Release 8 cannot be installed from a package index. These are its times and scikit-learn's on one machine.
RELEASE_8_OVER_SKLEARN = {"flights": 60.8 / 4.13, "dense100k": 7.66 / 3.98}
# The same for release 2.07 of C5.0.
C50_OVER_SKLEARN = {"letter": 0.141 / 0.072, "adult": 0.192 / 0.247}
# And for the first runs of commit 757159a, with an empty cache, beside scikit-learn's fit of adult.
FIRST_RELEASE_OVER_SKLEARN = {"fit adult": 47 / 0.247, "compare iris": 118 / 0.247}
ROOT = Path(__file__).parents[1]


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


def starting(cases: list[str]) -> None:
    """Time whole commands on small tables, where starting is most of the wait."""
    print_heading("Seconds for a small job", ["command", "seconds", "beside", "seconds", "ratio"])
    sklearn = "importing sklearn.tree", seconds(command(sys.executable, "-c", "import sklearn.tree"))
    numpy = "importing numpy", seconds(command(sys.executable, "-c", "import numpy"))
    with tempfile.TemporaryDirectory() as folder:

        def compare(line: str, yardstick: str, theirs: float, limit: float) -> None:
            program, *arguments = line.split()
            ours = seconds(command(BIN / program, *arguments, cwd=folder))
            print_row([line, ours, yardstick, theirs, at_most(ours / theirs, limit)])

        X, y = CASES["dense100k"]()
        write_stem(Path(folder) / "small", X.iloc[:14, :4], y[:14])
        compare("treewright --help", *sklearn, 1)
        compare("c4.5 -f small", *sklearn, 1)
        for case in (case for case in cases if case in C50_OVER_SKLEARN):
            for suffix in (".names", ".data"):
                shutil.copy(PUBLIC_DATA / case / f"{case}{suffix}", folder)
            original = C50_OVER_SKLEARN[case] * peer_seconds(case, "scikit-learn")
            compare(f"c5.0 -f {case}", "release 2.07, scaled", original, 2)
        if "adult" in cases:
            compare("treewright fit adult.data --learner c50 -o model.json", *numpy, 6)
            compare("treewright predict model.json adult.data -o answers.csv", *numpy, 6)
            compare("treewright show model.json", *numpy, 6)


def first_runs(cases: list[str]) -> None:
    """Time the wheel's build, and the first jobs both after installing it and in a checkout that has no kernels."""
    print_heading("Seconds for a first run", ["job", "seconds", "beside", "seconds", "ratio"])
    jobs = {"compare iris": ["compare", ROOT / "examples" / "iris-train.csv"]}
    if "adult" in cases:
        jobs["fit adult"] = ["fit", PUBLIC_DATA / "adult" / "adult.data"]
    with tempfile.TemporaryDirectory() as folder:
        checkout, installed = Path(folder, "checkout"), Path(folder, "installed")

        def once(path: Path, *words: object) -> float:
            """Each run has an empty cache."""
            variables = os.environ | {"PYTHONPATH": str(path), "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            started = time.perf_counter()
            command(sys.executable, "-m", *words, env=variables, cwd=folder)()
            return time.perf_counter() - started

        shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "build", "tests", "*.kernel"))
        building = once(checkout, "pip", "install", "--no-deps", "--no-build-isolation", "-t", installed, checkout)
        print_row(["building and installing the wheel", building, "four minutes", 240, at_most(building / 240, 1)])
        for job, words in jobs.items():
            first, second = (once(installed, "treewright", *words) for _ in range(2))
            print_row([f"{job}, installed", first, "the second run", second, at_most(first / second, 1.5)])
            if "adult" in cases:
                cold = once(checkout / "src", "treewright", *words)
                before = FIRST_RELEASE_OVER_SKLEARN[job] * peer_seconds("adult", "scikit-learn")
                print_row([f"{job}, in a checkout", cold, "757159a, scaled", before, at_most(cold / before, 0.5)])
