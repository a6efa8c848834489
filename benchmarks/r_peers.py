"""CART beside rpart, ctree beside party, and forests beside ranger, scikit-learn and ydf."""

import shutil
import tempfile
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier

from benchmarks.cases import CASES
from benchmarks.measuring import at_least, command, print_heading, print_row, seconds
from benchmarks.peers import one_hot, targets_of, ydf_columns
from benchmarks.speed import learner_seconds, peer_seconds
from treewright.runtime.runner import thread_count

R_CALLS = {
    "rpart": "rpart::rpart(y ~ ., d, xval = 0)",
    "rpart, 10 folds": "rpart::rpart(y ~ ., d)",
    "party": "party::ctree(y ~ ., d)",
    "ranger": f"ranger::ranger(y ~ ., na.omit(d), num.trees = 100, num.threads = {thread_count(None)}, verbose = F)",
}
# The best of up to three runs within twenty seconds, from data in memory.
R_SCRIPT = """
d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
d$y <- factor(d$y)
loadNamespace("{package}") -> loaded
times <- c()
while (length(times) < 3 && sum(times) < 20) times <- c(times, system.time({call})[["elapsed"]])
cat(min(times))
"""
# Where R is not installed, these times from one machine are scaled by that of scikit-learn's tree.
RECORDED = {
    "scikit-learn": {"letter": 0.072, "shuttle": 0.056, "adult": 0.247, "flights": 4.13, "dense100k": 3.98},
    "rpart": {"letter": 0.072, "shuttle": 0.096, "adult": 0.14, "flights": 1.6, "dense100k": 1.1},
    "rpart, 10 folds": {"letter": 0.49, "shuttle": 0.27, "adult": 0.78, "flights": 7.5, "dense100k": 7.9},
    "party": {"letter": 11.0, "shuttle": 0.78, "adult": 3.7, "flights": 116, "dense100k": 4.1},
    "ranger": {"letter": 0.71, "shuttle": 0.66, "adult": 1.7},
}
HAS_R = shutil.which("Rscript") is not None
SOURCE = "run in R" if HAS_R else "scaled, since there is no Rscript"


def r_seconds(case: str, peer: str) -> float:
    if not HAS_R:
        return RECORDED[peer][case] / RECORDED["scikit-learn"][case] * peer_seconds(case, "scikit-learn")
    X, y = CASES[case]()
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder) / "data.csv", Path(folder) / "time.R"
        X.assign(y=y).to_csv(data, index=False)
        script.write_text(R_SCRIPT.format(package=R_CALLS[peer].partition(":")[0], call=R_CALLS[peer]))
        return float(command("Rscript", script, data)().stdout)


def _beside(cases: list[str], learner: str, peer: str, must: float, **settings: object) -> None:
    print_heading(f"Seconds for {learner} beside {peer} ({SOURCE})", ["case", learner, peer, "ratio"])
    for case in (case for case in cases if case in RECORDED[peer]):
        ours, theirs = learner_seconds(case, learner, **settings), r_seconds(case, peer)
        print_row([case, ours, theirs, at_least(theirs / ours, must)])


def cart(cases: list[str]) -> None:
    _beside(cases, "cart", "rpart", 2)
    _beside(cases, "cart", "rpart, 10 folds", 2, cv=10)


def ctree(cases: list[str]) -> None:
    _beside(cases, "ctree", "party", 10)


def forests(cases: list[str]) -> None:
    print_heading(
        f"Seconds for 100 trees (ranger {SOURCE})", ["case", "forest", "ranger", "scikit-learn", "ydf", "ratio"]
    )
    for case in (case for case in cases if case in RECORDED["ranger"]):
        ours, theirs = learner_seconds(case, "forest"), [r_seconds(case, "ranger"), *_python_forests(case)]
        print_row([case, ours, *theirs, at_least(min(theirs) / ours, 2)])


def _python_forests(case: str) -> list[float]:
    import ydf

    ydf.verbose(0)
    X, y = CASES[case]()
    encoded, labels, columns = one_hot(X), targets_of(y), ydf_columns(X, y)
    learner = ydf.RandomForestLearner(label="label", num_trees=100, num_threads=thread_count(None))
    return [
        seconds(lambda: RandomForestClassifier(n_jobs=-1).fit(encoded, labels)),
        seconds(lambda: learner.train(columns)),
    ]
