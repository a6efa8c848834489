"""Segments and reasons on a million rows, beside predicting the same rows."""

from functools import partial

import pandas as pd

import treewright as tw
from benchmarks.cases import CASES
from benchmarks.measuring import at_most, print_heading, print_row, seconds

MOST_TIMES_PREDICT = 5
N_ROWS = 1_000_000


def _tables(cases: list[str]):
    """Each table's name, its rows with the target as ``y``, and its periods."""
    loans = tw.example("loans").drop(columns="loan_id").rename(columns={"bad": "y"})
    yield "loans", loans.sample(N_ROWS, replace=True, random_state=0), "month"
    if "dense1m" in cases:
        X, y = CASES["dense1m"]()
        yield "dense1m", X.assign(y=y, day=pd.Timestamp("2024-01-01") + pd.to_timedelta(X.index % 365, "D")), "day"


def segmenting(cases: list[str]) -> None:
    jobs = ["segments", "by month", "three reasons"]
    print_heading("Times as long as predict, on a million rows", ["case", "leaves", "seconds to predict", *jobs])
    for case, frame, by in _tables(cases):
        for n_leaves in (16, 256):
            tree = tw.fit(f"y ~ . - {by}", frame.iloc[:100_000], "cart", cp=None, max_leaf_nodes=n_leaves)
            works = [
                lambda tree=tree, frame=frame: tw.segments(tree, frame).table,
                lambda tree=tree, frame=frame, by=by: tw.segments(tree, frame, by=by).periods,
                partial(tree.reasons, frame),
            ]
            base = seconds(partial(tree.predict, frame))
            print_row([case, n_leaves, base, *(at_most(seconds(work) / base, MOST_TIMES_PREDICT) for work in works)])
