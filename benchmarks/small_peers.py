"""The published learners of small trees. Preparing their columns is not timed."""

import numpy as np
import pandas as pd

from benchmarks.peers import Job, one_hot, targets_of

# The price of a leaf that gives LicketySPLIT about this many. To find it exactly would take several fits.
LICKETY_PRICES = {8: 0.004, 16: 0.0015, 32: 0.0006}


def binarized(X: pd.DataFrame, n_cuts: int) -> np.ndarray:
    """A column of 0 and 1 for each category, and for each of a number's cuts at its quantiles."""
    numbers, shares = X.select_dtypes("number"), np.arange(1, n_cuts + 1) / (n_cuts + 1)
    cuts = [numbers[name] <= cut for name in numbers for cut in numbers[name].quantile(shares).unique()]
    others = X.drop(columns=numbers.columns)
    return np.column_stack([*cuts, *([one_hot(others)] if others.size else [])]).astype(np.uint8)


def licketysplit(X: pd.DataFrame, y: pd.Series, leaves: int) -> Job:
    from licketysplit import LicketySPLITClassifier

    columns, labels = binarized(X, 15), targets_of(y)
    return lambda: LicketySPLITClassifier(lambda_leaf=LICKETY_PRICES[leaves], depth_budget=7).fit(columns, labels)


def streed(X: pd.DataFrame, y: pd.Series, leaves: int) -> Job:
    from pystreed import STreeDClassifier

    columns, labels = binarized(X, 7), targets_of(y)
    return lambda: STreeDClassifier(max_depth=4, max_num_nodes=leaves - 1, time_limit=10).fit(columns, labels)


def contree(X: pd.DataFrame, y: pd.Series, leaves: int) -> Job:
    from pycontree import ConTree

    columns, labels = np.nan_to_num(one_hot(X), nan=-1e9), targets_of(y)
    return lambda: ConTree(max_depth=leaves.bit_length() - 1, time_limit=15).fit(columns, labels)
