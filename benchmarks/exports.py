"""How the time to export grows with the tree."""

import functools

import numpy as np
import pandas as pd

import treewright as tw
from benchmarks.measuring import at_most, print_heading, print_row, seconds

ROWS = (4_000, 40_000)
LEARNERS = {"c45": {"pruning": None}, "cart": {"cp": None, "min_samples_split": 6, "min_samples_leaf": 2}}
# Seconds for each node of the large tree, over the same for the small one.
MOST_SLOWING = 1.3


def noisy_table(n_rows: int) -> pd.DataFrame:
    """Much of the class is noise, so an unpruned tree grows in step with the rows."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef"))
    frame = frame.assign(**{name: rng.choice(list("pqrs"), n_rows) for name in "ghijkl"})
    return frame.assign(y=np.where(frame["a"] + frame["b"] + 2 * rng.normal(size=n_rows) > 0, "yes", "no"))


def exporting(cases: list[str]) -> None:
    names = ["learner", "format", "nodes", "seconds", "nodes", "seconds", "time for each node, large over small"]
    print_heading("Seconds to export a tree, and one about ten times as large", names)
    for learner, settings in LEARNERS.items():
        fitted = [tw.fit("y ~ .", noisy_table(n_rows), learner, **settings) for n_rows in ROWS]
        small, large = (len(estimator.model_.tree) for estimator in fitted)
        for to in ("sql", "python", "pmml", "dot"):
            short, long = (seconds(functools.partial(estimator.export, to)) for estimator in fitted)
            print_row([learner, to, small, short, large, long, at_most(long / large / (short / small), MOST_SLOWING)])
