"""The other tree tools, each growing one full tree with leaves of two rows or more."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from treewright.kernels.runner import thread_count

Job = Callable[[], object]


def one_hot(X: pd.DataFrame) -> np.ndarray:
    """As scikit-learn's tree needs it. This is not timed."""
    return pd.get_dummies(X, dtype=np.float32).to_numpy(np.float32)


def with_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype({name: "category" for name in X if not pd.api.types.is_numeric_dtype(X[name])})


def sklearn_tree(**settings: object) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0, **settings)


def scikit_learn(X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None) -> Job | None:
    if X.select_dtypes(exclude="number").nunique().sum() > 1000:
        return None
    encoded, labels = one_hot(X), pd.factorize(y)[0]
    return lambda: sklearn_tree().fit(encoded, labels, weights)


def ydf_cart(X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None) -> Job:
    import ydf

    ydf.verbose(0)
    columns = {name: X[name].to_numpy() for name in X.select_dtypes("number")}
    columns |= {name: X[name].astype(object).fillna("").to_numpy("S") for name in X if name not in columns}
    columns["label"] = pd.factorize(y)[0]
    if weights is not None:
        columns["weight"] = weights
    learner = ydf.CartLearner(
        label="label",
        weights=None if weights is None else "weight",
        max_depth=-1,
        min_examples=2,
        validation_ratio=0.0,
        num_threads=thread_count(None),
    )
    return lambda: learner.train(columns)


def xgboost_round(X: pd.DataFrame, y: pd.Series, weights: np.ndarray | None) -> Job | None:
    import xgboost

    if y.nunique() > 2:
        return None
    frame, labels = with_categories(X), pd.factorize(y)[0]
    # A row's hessian is at most a quarter, so a weight of a half is two rows.
    settings = {"max_depth": 0, "min_child_weight": 0.5, "reg_lambda": 0, "base_score": 0.5, "tree_method": "hist"}
    # By default it keeps a histogram for every node, which takes tens of gigabytes here and is slower too.
    booster = xgboost.XGBClassifier(n_estimators=1, enable_categorical=True, max_cached_hist_node=256, **settings)
    return lambda: booster.fit(frame, labels, sample_weight=weights)


TREE_PEERS = {"scikit-learn": scikit_learn, "ydf": ydf_cart, "XGBoost": xgboost_round}
