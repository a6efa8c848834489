"""Fitting and predicting in a warm process."""

import functools

import treewright as tw
from benchmarks.cases import CASES, STANDARD, weights_for
from benchmarks.measuring import at_least, at_most, print_heading, print_row, seconds
from benchmarks.peers import TREE_PEERS, TUNED_PEERS, one_hot, sklearn_tree
from treewright.estimators.learners import ESTIMATORS

MUST_GROW_STANDARD, MUST_GROW_OTHERS = 3, 2
MUST_BEAT_SKLEARN_ON_DENSE1M = 35
MUST_PREDICT = 2


FULL_CART = {"cp": None, "max_depth": None, "min_samples_split": 2, "min_samples_leaf": 2, "max_surrogates": 0}
GROWERS = {"c45": {}, "cart": FULL_CART}


@functools.cache
def peer_seconds(case: str, peer: str) -> float | None:
    X, y = CASES[case]()
    job = (TREE_PEERS | TUNED_PEERS)[peer](X, y, weights_for(case, len(y)))
    return job and seconds(job)


def learner_seconds(case: str, learner: str, **settings: object) -> float | None:
    """A warm fit from the raw frame, or ``None`` if the learner does not take this target."""
    X, y = CASES[case]()
    estimator = ESTIMATORS.get((learner, "regression" if y.dtype.kind == "f" else "classification"))
    if estimator is None:
        return None
    fit = functools.partial(estimator(**settings).fit, X, y, weights_for(case, len(y)))
    fit()
    return seconds(fit)


def fitting(cases: list[str]) -> None:
    ours = {(case, name): learner_seconds(case, name, **GROWERS[name]) for case in cases for name in GROWERS}
    peers = [*TREE_PEERS, *TUNED_PEERS]
    print_heading("Seconds to fit one full tree", ["case", *GROWERS, *peers])
    for case in cases:
        times = [*(ours[case, name] for name in GROWERS), *(peer_seconds(case, peer) for peer in peers)]
        print_row([case, *(time or "" for time in times)])

    print_heading("The same, as ratios", ["case", "learner", "against the fastest peer"])
    for (case, name), time in ours.items():
        if time is not None:
            fastest = min(filter(None, (peer_seconds(case, peer) for peer in peers)))
            print_row(
                [case, name, at_least(fastest / time, MUST_GROW_STANDARD if case in STANDARD else MUST_GROW_OTHERS)]
            )
    for name in GROWERS if {"dense1m", "dense100k"} <= set(cases) else ():
        ratio = peer_seconds("dense1m", "scikit-learn") / ours["dense1m", name]
        print(f"\n{name} on dense1m against scikit-learn: {at_least(ratio, MUST_BEAT_SKLEARN_ON_DENSE1M)}")
        print(f"{name} on ten times the rows: {at_most(ours['dense1m', name] / ours['dense100k', name], 20)}")


def predicting(cases: list[str]) -> None:
    print_heading("Seconds to predict the training rows", ["case", "c45", "scikit-learn, as many leaves", "ratio"])
    for case in (case for case in cases if case in ("flights", "dense100k", "dense1m")):
        X, y = CASES[case]()
        ours, encoded = tw.C45Classifier().fit(X, y), one_hot(X)
        theirs = sklearn_tree(max_leaf_nodes=ours.get_n_leaves()).fit(encoded, y)
        times = seconds(functools.partial(ours.predict, X)), seconds(functools.partial(theirs.predict, encoded))
        print_row([case, *times, at_least(times[1] / times[0], MUST_PREDICT)])
