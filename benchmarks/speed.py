"""Fitting and predicting in a warm process."""

import functools

import treewright as tw
from benchmarks.cases import CASES, weights_for
from benchmarks.measuring import at_least, at_most, print_heading, print_row, seconds
from benchmarks.peers import TREE_PEERS, one_hot, sklearn_tree

MUST_GROW = {"letter": 3, "shuttle": 3, "adult": 2, "flights": 6, "dense100k": 6, "dense1m": 6}
MUST_GROW_OTHERS = 2
MUST_BEAT_SKLEARN_ON_DENSE1M = 35
MUST_PREDICT = 1.2


@functools.cache
def peer_seconds(case: str, peer: str) -> float | None:
    X, y = CASES[case]()
    job = TREE_PEERS[peer](X, y, weights_for(case, len(y)))
    return job and seconds(job)


@functools.cache
def fit_seconds(case: str) -> float:
    X, y = CASES[case]()
    fit = functools.partial(tw.C45Classifier().fit, X, y, weights_for(case, len(y)))
    fit()
    return seconds(fit)


def fitting(cases: list[str]) -> None:
    print_heading("Seconds to fit one tree", ["case", "c45", *TREE_PEERS, "against the fastest"])
    for case in cases:
        ours, theirs = fit_seconds(case), [peer_seconds(case, peer) for peer in TREE_PEERS]
        verdict = at_least(min(filter(None, theirs)) / ours, MUST_GROW.get(case, MUST_GROW_OTHERS))
        print_row([case, ours, *(time or "" for time in theirs), verdict])
    if "dense1m" in cases:
        ratio = peer_seconds("dense1m", "scikit-learn") / fit_seconds("dense1m")
        print(f"\ndense1m against scikit-learn: {at_least(ratio, MUST_BEAT_SKLEARN_ON_DENSE1M)}")
        print(f"Time for ten times the rows: {at_most(fit_seconds('dense1m') / fit_seconds('dense100k'), 20)}")


def predicting(cases: list[str]) -> None:
    print_heading("Seconds to predict the training rows", ["case", "c45", "scikit-learn, as many leaves", "ratio"])
    for case in (case for case in cases if case in ("flights", "dense100k", "dense1m")):
        X, y = CASES[case]()
        ours, encoded = tw.C45Classifier().fit(X, y), one_hot(X)
        theirs = sklearn_tree(max_leaf_nodes=ours.get_n_leaves()).fit(encoded, y)
        times = seconds(functools.partial(ours.predict, X)), seconds(functools.partial(theirs.predict, encoded))
        print_row([case, *times, at_least(times[1] / times[0], MUST_PREDICT)])
