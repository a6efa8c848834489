"""Trees of a readable size, beside one round of XGBoost or LightGBM under the same limit."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.cases import CASES
from benchmarks.measuring import at_least, print_heading, print_row, seconds
from benchmarks.peers import targets_of, with_categories
from benchmarks.speed import learner_seconds
from treewright.runtime.runner import thread_count

DEPTH, LEAVES = 6, 16
MUST_BEAT_XGBOOST = 2
MUST_BEAT_LIGHTGBM = 1.5
# At its defaults CART may stop far short of the limit, so it is also timed without cp.
FITS = {
    "c45": ("c45", {}),
    "c50": ("c50", {}),
    "cart": ("cart", {}),
    "cart, cp=None": ("cart", {"cp": None}),
    "cart, cp=None, no surrogates": ("cart", {"cp": None, "max_surrogates": 0}),
}


def _encoded(X: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, list[bool]]:
    """The table as a frame and as 32-bit codes, and which columns are categories. This is not timed."""
    frame = with_categories(X)
    is_category = [dtype == "category" for dtype in frame.dtypes]
    codes = {name: frame[name].cat.codes for name in frame.columns[is_category]}
    return frame, np.ascontiguousarray(frame.assign(**codes), np.float32), is_category


def xgboost_seconds(X: pd.DataFrame, y: pd.Series) -> float:
    """One round at the depth, from whichever form of the table is quicker."""
    from xgboost import XGBClassifier

    frame, codes, is_category = _encoded(X)
    booster = partial(
        XGBClassifier,
        n_estimators=1,
        max_depth=DEPTH,
        tree_method="hist",
        max_cached_hist_node=256,
        enable_categorical=True,
        base_score=0.5,
    )
    on_codes = booster(feature_types=["c" if one else "q" for one in is_category])
    labels = targets_of(y)
    return min(seconds(partial(booster().fit, frame, labels)), seconds(partial(on_codes.fit, codes, labels)))


def lightgbm_seconds(X: pd.DataFrame, y: pd.Series) -> float:
    """One round with so many leaves, from whichever form of the table is quicker."""
    from lightgbm import LGBMClassifier

    frame, codes, is_category = _encoded(X)
    # Naming a layout spares it a trial of both.
    booster = LGBMClassifier(
        n_estimators=1, num_leaves=LEAVES, force_col_wise=True, n_jobs=thread_count(None), verbose=-1
    )
    labels, categories = targets_of(y), np.flatnonzero(is_category).tolist()
    on_codes = partial(booster.fit, codes, labels, categorical_feature=categories)
    return min(seconds(partial(booster.fit, frame, labels)), seconds(on_codes))


def limited(cases: list[str]) -> None:
    """Print the times at a limited depth, and with a limited number of leaves."""
    cases = [case for case in cases if case in ("flights", "dense1m")]
    print_heading(f"Seconds to fit a tree of depth {DEPTH}", ["case", "learner", "ours", "XGBoost", "ratio"])
    for case in cases:
        theirs = xgboost_seconds(*CASES[case]())
        for name, (learner, settings) in FITS.items():
            ours = learner_seconds(case, learner, max_depth=DEPTH, **settings)
            print_row([case, name, ours, theirs, at_least(theirs / ours, MUST_BEAT_XGBOOST)])
    print_heading(f"Seconds to fit a tree of {LEAVES} leaves", ["case", "learner", "ours", "LightGBM", "ratio"])
    for case in cases:
        theirs = lightgbm_seconds(*CASES[case]())
        for name, (learner, settings) in FITS.items():
            ratio = theirs / (ours := learner_seconds(case, learner, max_leaf_nodes=LEAVES, **settings))
            has_target = case == "dense1m" and learner == "cart"
            print_row(
                [case, name, ours, theirs, at_least(ratio, MUST_BEAT_LIGHTGBM) if has_target else f"{ratio:.1f}x"]
            )
