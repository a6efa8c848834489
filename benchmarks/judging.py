"""Cross-validating and comparing, beside scikit-learn's own loops on the same folds."""

from functools import partial

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

import treewright as tw
from benchmarks.cases import CASES, PUBLIC_DATA
from benchmarks.measuring import at_least, at_most, print_heading, print_row, seconds
from benchmarks.peers import one_hot

MUST_CROSS_VALIDATE = 1.5
MOST_FORESTS_FOR_COMPARING = 2


def _folds(X, y) -> list:
    return list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))


def cross_validating(cases: list[str]) -> None:
    print_heading("Seconds for ten folds", ["case", "learner", "cross_validate", "cross_val_score", "ratio"])
    for case in (case for case in cases if case in ("adult", "flights")):
        X, y = CASES[case]()
        folds = _folds(X, y)
        for name, estimator in {"c45": tw.C45Classifier(), "cart": tw.CARTClassifier()}.items():
            jobs = [partial(function, estimator, X, y, cv=folds) for function in (tw.cross_validate, cross_val_score)]
            gap = abs(jobs[0]().folds["error"] - (1 - jobs[1]())).max()
            assert gap < 1e-12, f"The errors on {case} differ by {gap}."
            ours, theirs = map(seconds, jobs)
            print_row([case, name, ours, theirs, at_least(theirs / ours, MUST_CROSS_VALIDATE)])


def comparing(cases: list[str]) -> None:
    if "adult" not in cases:
        return
    print_heading(
        "Seconds to compare the learners",
        ["case", "recommended", "size", "test error", "compare", "scikit-learn's default forest, ten folds", "ratio"],
    )
    X, y = CASES["adult"]()
    folds, test = _folds(X, y), tw.read(PUBLIC_DATA / "adult" / "adult.test")
    job = partial(tw.compare, "class ~ .", X.assign(**{"class": y}), cv=folds, test=test)
    result = job()
    chosen = result.table[result.table["recommended"]].iloc[0]
    ours, theirs = seconds(job), seconds(partial(cross_val_score, RandomForestClassifier(), one_hot(X), y, cv=folds))
    verdict = at_most(ours / theirs, MOST_FORESTS_FOR_COMPARING)
    print_row(["adult", chosen["learner"], chosen["size"], f"{result.test.error:.2%}", ours, theirs, verdict])
