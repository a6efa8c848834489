"""Locally weighted C4.5, beside scikit-learn's nearest neighbours."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

import treewright as tw
from benchmarks.cases import CASES, PUBLIC_DATA
from benchmarks.measuring import at_most, print_heading, print_row, seconds
from benchmarks.peers import one_hot
from treewright.data.conform import conform
from treewright.data.frames import as_frame
from treewright.runtime import Runner

N_QUERIES = 2000
MOST_OVER_SKLEARN = 2
NEIGHBOURS = {"letter": ["auto", 64], "adult": ["auto", 16, 64]}
SETS = "adult car crx dna hypo iris kyphosis labor-neg letter monk1 monk2 monk3 satellite shuttle soybean vote"


def _fit_until_ready(estimator: tw.LocalC45Classifier, X: pd.DataFrame, y: pd.Series) -> None:
    """The first prediction ranks the columns, so it is counted with the fit."""
    estimator.fit(X, y).predict(X[:1])


def local_c45(cases: list[str]) -> None:
    """The peer has its default five neighbours and all cores. Scaling and encoding its columns is not timed."""
    names = ["case", "n_neighbors", "uses", "fit", "predict", "scikit-learn's predict", "ratio"]
    print_heading(f"Seconds for {N_QUERIES:,} queries by locally weighted C4.5", names)
    for case in (case for case in cases if case in NEIGHBOURS):
        X, y = CASES[case]()
        queries = tw.read(PUBLIC_DATA / case / f"{case}.test")[X.columns][:N_QUERIES]
        encoded, encoded_queries = np.split(minmax_scale(one_hot(pd.concat([X, queries]))), [len(X)])
        peer = KNeighborsClassifier(n_jobs=-1).fit(np.ascontiguousarray(encoded), y)
        theirs = seconds(partial(peer.predict, np.ascontiguousarray(encoded_queries)))
        for n_neighbors in NEIGHBOURS[case]:
            estimator = tw.LocalC45Classifier(n_neighbors=n_neighbors)
            estimator.fit(X, y).predict(queries)
            fit = seconds(partial(_fit_until_ready, estimator, X, y))
            ours = seconds(partial(estimator.predict, queries))
            ratio = at_most(ours / theirs, MOST_OVER_SKLEARN)
            print_row([case, n_neighbors, estimator.n_neighbors_, fit, ours, theirs, ratio])


def _parts(name: str) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Training rows and queries: from the test file if there is one, or else ten folds."""
    data, test = tw.read(PUBLIC_DATA / name / f"{name}.data"), PUBLIC_DATA / name / f"{name}.test"
    if test.exists():
        queries = tw.read(test)
        return [(data, queries[:: -(-len(queries) // N_QUERIES)])]
    folds = np.arange(len(data)) % 10
    return [(data[folds != fold], data[folds == fold]) for fold in range(10)]


def _are_leaves(fitted: tw.LocalC45Classifier, queries: pd.DataFrame) -> list[bool]:
    model, runner = fitted.model_.predictor, Runner(0)
    values = conform(as_frame(queries), model.schema, model.tested_columns, runner)
    return [len(model.neighbourhood(query, model.n_neighbours, runner).tree) == 1 for query in values]


def local_errors(_: list[str]) -> None:
    print_heading(
        "Test error (%) of locally weighted C4.5", ["Set", "Queries", "`c45`", "k = 16", "k = 64", "Default", "Chooses"]
    )
    estimators = [tw.C45Classifier(), *(tw.LocalC45Classifier(n_neighbors=k) for k in (16, 64, "auto"))]
    errors, leaves = [], []
    for name in (name for name in SETS.split() if (PUBLIC_DATA / name).is_dir()):
        wrong, choices, is_leaf = [], [], []
        for rows, queries in _parts(name):
            fitted = [estimator.fit(rows.drop(columns="class"), rows["class"]) for estimator in estimators]
            wrong.append([one.predict(queries) != queries["class"] for one in fitted])
            choices.append(fitted[-1].n_neighbors_)
            is_leaf.append([_are_leaves(one, queries) for one in fitted[1:3]])
        leaves.append(np.concatenate(is_leaf, axis=1).mean(axis=1))
        is_wrong = np.concatenate(wrong, axis=1)
        errors.append(100 * is_wrong.mean(axis=1))
        print_row([name, is_wrong.shape[1], *(f"{error:.2f}" for error in errors[-1]), max(choices, key=choices.count)])
    if errors:
        print_row(["mean", "", *(f"{error:.2f}" for error in np.mean(errors, axis=0)), ""])
        print("\nTrees of one leaf: {:.0%} with 16 neighbours, and {:.0%} with 64.".format(*np.mean(leaves, axis=0)))
