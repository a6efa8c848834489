"""What ten times the rows cost, for each learner on tables of awkward shapes."""

import logging
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.cases import Case, dense, dense_signal
from benchmarks.measuring import at_most, print_heading, print_row, seconds
from benchmarks.speed import FULL_CART
from treewright.estimators.learners import ESTIMATORS

ROWS = 3000
COLUMNS = 10
MOST_TIMES = 20
FITS = {
    "id3": ("id3", {}),
    "c45": ("c45", {}),
    "c50": ("c50", {}),
    "cart, full": ("cart", FULL_CART),
    "ctree": ("ctree", {}),
    "forest of 4": ("forest", {"n_estimators": 4}),
    "c45, pruning='rep'": ("c45", {"pruning": "rep"}),
}


def _unknown(share: float, n_rows: int) -> Case:
    X, y = dense(n_rows, COLUMNS)
    return X.mask(np.random.default_rng(1).random(X.shape) < share), y


def _many_classes(n_rows: int) -> Case:
    X, signal = dense_signal(n_rows, 5)
    return X, pd.qcut(signal, 500, labels=False)


SHAPES = {
    "dense": partial(dense, n_columns=COLUMNS),
    "30% unknown": partial(_unknown, 0.3),
    "90% unknown": partial(_unknown, 0.9),
    "500 classes": _many_classes,
}


def tenfold(_: list[str]) -> None:
    """Print how many times as long each fit takes on ten times the rows."""
    print_heading("Seconds for ten times the rows", ["shape", "fit", f"{ROWS:,} rows", f"{10 * ROWS:,} rows", "ratio"])
    logging.disable(logging.WARNING)
    try:
        for shape, make in SHAPES.items():
            tables = make(ROWS), make(10 * ROWS)
            for name, (learner, settings) in FITS.items():
                # One thread, since only the larger table would get more.
                fit = ESTIMATORS[learner, "classification"](n_jobs=1, **settings).fit
                fit(*tables[0])
                small, large = (seconds(partial(fit, *table), within=0.3) for table in tables)
                print_row([shape, name, small, large, at_most(large / small, MOST_TIMES)])
    finally:
        logging.disable(logging.NOTSET)
