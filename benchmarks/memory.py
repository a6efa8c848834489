"""Peak memory of a fit, each in a process of its own."""

import sys

import treewright as tw
from benchmarks.cases import CASES, with_unknowns
from benchmarks.measuring import at_most, command, peak_bytes, print_heading, print_row

LIMITS = {"flights": 3.5, "dense100k": 3.5, "dense1m": 3.5, "unknown30": 10}


def memory(cases: list[str]) -> None:
    print_heading("Peak memory of a fit", ["case", "input, MB", "c45, MB", "beside the input"])
    peaks = {}
    for case in (case for case in cases if case in LIMITS):
        size, peaks[case] = map(int, command(sys.executable, "-m", "benchmarks.memory", case)().stdout.split())
        print_row([case, round(size / 1e6), round(peaks[case] / 1e6), at_most(peaks[case] / size, LIMITS[case])])
    if {"dense1m", "dense100k"} <= set(peaks):
        print(f"\nMemory for ten times the rows: {at_most(peaks['dense1m'] / peaks['dense100k'], 11)}")


if __name__ == "__main__":
    X, y = CASES[sys.argv[1]]()
    tw.C45Classifier().fit(*with_unknowns(5000, 0.1))
    print(8 * X.size, peak_bytes(lambda: tw.C45Classifier().fit(X, y)))
