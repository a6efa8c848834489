"""The other tree tools, each growing one full tree with leaves of two rows or more."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import psutil
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treewright.runtime.runner import thread_count

Job = Callable[[], object]


def one_hot(X: pd.DataFrame) -> np.ndarray:
    """As scikit-learn's tree needs it. This is not timed."""
    return pd.get_dummies(X, dtype=np.float32).to_numpy(np.float32, copy=True)


def with_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype({name: "category" for name in X if not pd.api.types.is_numeric_dtype(X[name])})


def targets_of(y: pd.Series) -> np.ndarray:
    return y.to_numpy() if y.dtype.kind == "f" else pd.factorize(y)[0]


def sklearn_tree(**settings: object) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0, **settings)


def scikit_learn(X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None) -> Job | None:
    if X.select_dtypes(exclude="number").nunique().sum() > 1000:
        return None
    encoded, labels = one_hot(X), targets_of(y)
    tree = DecisionTreeRegressor(min_samples_leaf=2, random_state=0) if y.dtype.kind == "f" else sklearn_tree()
    return lambda: tree.fit(encoded, labels, weights)


def ydf_columns(X: pd.DataFrame, y: pd.Series) -> dict[str, np.ndarray]:
    columns = {name: X[name].to_numpy() for name in X.select_dtypes("number")}
    columns |= {name: X[name].astype(object).fillna("").to_numpy("S") for name in X if name not in columns}
    return columns | {"label": targets_of(y)}


def ydf_cart(X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None) -> Job:
    import ydf

    ydf.verbose(0)
    columns = ydf_columns(X, y)
    if weights is not None:
        columns["weight"] = weights
    learner = ydf.CartLearner(
        label="label",
        task=ydf.Task.REGRESSION if y.dtype.kind == "f" else ydf.Task.CLASSIFICATION,
        weights=None if weights is None else "weight",
        max_depth=-1,
        min_examples=2,
        validation_ratio=0.0,
        num_threads=thread_count(None),
    )
    return lambda: learner.train(columns)


def xgboost_round(X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None, **more: object) -> Job | None:
    import xgboost

    is_numeric = y.dtype.kind == "f"
    if y.nunique() > 2 and not is_numeric:
        return None
    frame, labels = with_categories(X), targets_of(y)
    # For classes a row's hessian is at most a quarter, so a weight of a half is two rows.
    settings = {"max_depth": 0, "min_child_weight": 2 if is_numeric else 0.5, "reg_lambda": 0, "base_score": 0.5}
    kind = xgboost.XGBRegressor if is_numeric else xgboost.XGBClassifier
    booster = kind(n_estimators=1, tree_method="hist", enable_categorical=True, **settings, **more)
    return lambda: booster.fit(frame, labels, sample_weight=weights)


def xgboost_as_it_comes(X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None) -> Job | None:
    """It keeps a histogram of 4 kB a column for each of up to 65,536 nodes, which may not fit."""
    needed = 2 * 4096 * X.shape[1] * min(len(X) // 4, 65_536)
    return xgboost_round(X, y, weights) if needed < psutil.virtual_memory().available else None


TREE_PEERS = {"scikit-learn": scikit_learn, "ydf": ydf_cart, "XGBoost": xgboost_as_it_comes}
# On large tables this setting makes XGBoost up to three times faster, and far smaller.
TUNED_PEERS = {"XGBoost, small cache": partial(xgboost_round, max_cached_hist_node=256)}
