"""Peak memory of a fit, each in a process of its own."""

import pickle
import sys

from benchmarks.cases import CASES, with_unknowns
from benchmarks.measuring import at_most, command, peak_bytes, print_heading, print_row
from benchmarks.speed import FULL_CART
from treewright.estimators.learners import ESTIMATORS
from treewright.runtime.runner import thread_count

LIMITS = {"flights": 3.5, "dense100k": 3.5, "dense1m": 3.5, "unknown30": 10}
FITS = {
    "c45": ("c45", {}),
    "c50": ("c50", {}),
    "cart": ("cart", {}),
    "cart, full": ("cart", FULL_CART),
    "ctree": ("ctree", {}),
    "forest of 4": ("forest", {"n_estimators": 4}),
}


def memory(cases: list[str]) -> None:
    print_heading("Peak memory of a fit, beyond its input and model", ["case", "fit", "input, MB", "peak, MB", "ratio"])
    peaks = {}
    for case, fit in ((case, fit) for case in cases if case in LIMITS for fit in FITS):
        size, peak = map(int, command(sys.executable, "-m", "benchmarks.memory", case, fit)().stdout.split())
        limit = LIMITS[case] * (thread_count(None) if "forest" in fit else 1)
        print_row([case, fit, round(size / 1e6), round(peak / 1e6), at_most(peak / size, limit)])
        peaks[case, fit] = peak
    if {"dense1m", "dense100k"} <= set(cases):
        worst = max(peaks["dense1m", fit] / peaks["dense100k", fit] for fit in FITS)
        print(f"\nMemory for ten times the rows, at worst: {at_most(worst, 11)}")


if __name__ == "__main__":
    X, y = CASES[sys.argv[1]]()
    learner, settings = FITS[sys.argv[2]]
    estimator = ESTIMATORS[learner, "classification"](**settings).fit(*with_unknowns(5000, 0.1))
    peak = peak_bytes(lambda: estimator.fit(X, y))
    print(8 * X.size, peak - len(pickle.dumps(estimator.model_)))
