"""Segments, reasons and edits on a million rows, beside predicting or fitting the same rows."""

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
    jobs = ["segments", "by month", "three reasons", "recount"]
    print_heading("Times as long as predict, on a million rows", ["case", "leaves", "seconds to predict", *jobs])
    for case, frame, by in _tables(cases):
        for n_leaves in (16, 256):
            tree = tw.fit(f"y ~ . - {by}", frame.iloc[:100_000], "cart", cp=None, max_leaf_nodes=n_leaves)
            works = [
                lambda tree=tree, frame=frame: tw.segments(tree, frame).table,
                lambda tree=tree, frame=frame, by=by: tw.segments(tree, frame, by=by).periods,
                partial(tree.reasons, frame),
                partial(tree.recount, frame),
            ]
            base = seconds(partial(tree.predict, frame))
            print_row([case, n_leaves, base, *(at_most(seconds(work) / base, MOST_TIMES_PREDICT) for work in works)])


def editing(cases: list[str]) -> None:
    edits = ["a new cut", "a column's best test", "growing a leaf"]
    print_heading("Times as long as the fit, on a million rows", ["case", "learner", "seconds to fit", *edits])
    for case, frame, by in _tables(cases):
        for learner in ("compact", "cart"):
            fit = partial(tw.fit, f"y ~ . - {by}", frame, learner, max_leaf_nodes=16)
            tree, column = fit(), frame.select_dtypes("number").columns[0]
            leaf = int(pd.Series(tree.apply(frame)).mode()[0])
            works = [
                partial(tree.split_node, 1, frame, column, at=frame[column].median()),
                partial(tree.split_node, leaf, frame, column),
                partial(tree.grow_node, leaf, frame, max_leaf_nodes=4),
            ]
            base = seconds(fit)
            print_row([case, learner, base, *(at_most(seconds(work) / base, 1) for work in works)])
