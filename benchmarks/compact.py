"""The compact learner's test error against its size, beside ``cart``, ``c50`` and published learners.

Each table is already shuffled, and its first 70% of rows are trained on. The learner's prices were chosen on these
tables. The errors of LicketySPLIT, DPDT, STreeD and ConTree are read from a file, since they take hours to make; their
times are measured.
"""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import treewright as tw
from benchmarks import small_peers
from benchmarks.cases import PUBLIC_DATA
from benchmarks.measuring import at_least, at_most, print_heading, print_row
from benchmarks.speed import learner_seconds, peer_seconds

TABLES, REFERENCES = PUBLIC_DATA / "small-trees", PUBLIC_DATA.parent / "reference"
TRAINING_SHARE = 0.7
OWN_PEERS = {"cart": {"cp": None, "min_samples_split": 10, "min_samples_leaf": 5}, "c50": {"subsets": True}}
PUBLISHED_PEERS = ["licketysplit", "dpdt", "streed", "contree"]
MUST_SHARE_OF_ERROR, MUST_SHARE_OF_LEAVES = 0.92, 0.6
MUST_BEAT_PUBLISHED, MUST_BEAT_SKLEARN = 2, {"adult": 0.25, "dense1m": 5}
TITLES = {"licketysplit": "LicketySPLIT", "dpdt": "DPDT", "streed": "STreeD", "contree": "ConTree"}
PLOT = Path("build/compact.png")


def halves(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table's training and test rows."""
    frame = pd.read_parquet(TABLES / f"{name}.parquet")
    return frame[: int(TRAINING_SHARE * len(frame))], frame[int(TRAINING_SHARE * len(frame)) :]


def judged(train: pd.DataFrame, test: pd.DataFrame, learner: str, **settings: Any) -> dict[str, float]:
    """Fit and test. The error is in percent: of the rows, or for numbers of the target's standard deviation."""
    is_numeric, started = train["y"].dtype.kind == "f", time.perf_counter()
    estimator = tw.fit("y ~ .", train, learner, task="regression" if is_numeric else "classification", **settings)
    elapsed, answers, truth = time.perf_counter() - started, estimator.predict(test), test["y"].to_numpy()
    error = np.sqrt(np.mean((answers - truth) ** 2)) / truth.std() if is_numeric else np.mean(answers != truth)
    auc = np.nan
    if not is_numeric and len(estimator.classes_) == 2:
        auc = roc_auc_score(truth == estimator.classes_[1], estimator.predict_proba(test)[:, 1])
    tree = estimator.model_.tree
    path = np.average(tree.depths, weights=tree.weights * tree.is_leaf)
    shape = {"leaves": tree.n_leaves, "depth": tree.depth, "mean path": float(path)}
    return shape | {"error": 100 * float(error), "auc": auc, "seconds": elapsed}


def geometric_mean(figures: pd.Series) -> float:
    """Leave out the figures that are missing."""
    return float(np.exp(np.log(figures.dropna()).mean()))


def at_equal_size() -> None:
    """Print each table's errors at 8, 16 and 32 leaves, and their geometric means as shares of each peer's."""
    peers, rows = [*OWN_PEERS, *PUBLISHED_PEERS], []
    print_heading("Test error in percent, at equal size", ["table", "leaves", "seconds", "compact", *peers])
    for row in pd.read_csv(REFERENCES / "small-trees.csv").to_dict("records"):
        train, test = halves(row["table"])
        row |= judged(train, test, "compact", max_leaf_nodes=row["leaves"]) | {"leaves": row["leaves"]}
        for peer, settings in OWN_PEERS.items():
            if not np.isnan(row[peer]):
                row[peer] = judged(train, test, peer, max_leaf_nodes=row["leaves"], **settings)["error"]
        print_row([row[name] for name in ("table", "leaves", "seconds", "error", *peers)])
        rows.append(row)
    results = pd.DataFrame(rows)
    print_heading("Its error as a share of each peer's", ["target", "leaves", "seconds", *peers])
    for (is_numeric, leaves), group in results.groupby([results["c50"].isna(), "leaves"]):
        shares = [geometric_mean(group["error"] / group[peer]) for peer in peers]
        cells = [at_most(share, 1 if is_numeric else MUST_SHARE_OF_ERROR) if share > 0 else "" for share in shares]
        print_row(["numbers" if is_numeric else "classes", leaves, geometric_mean(group["seconds"]), *cells])
    plot(results[results["c50"].notna()], peers)


def plot(results: pd.DataFrame, peers: list[str]) -> None:
    """Draw each learner's error against its size. A peer's is compact's, times their ratio where it finished."""
    figure = Figure((6.4, 3.8), layout="constrained")
    axes, by_size = figure.subplots(), results.groupby("leaves")
    ours = by_size["error"].apply(geometric_mean)
    axes.plot(ours, "o-", color="black", linewidth=2.5, label="compact")
    for peer in peers:
        ratios = (results[peer] / results["error"]).groupby(results["leaves"]).apply(geometric_mean)
        axes.plot(ours * ratios, "o--", linewidth=1, markersize=4, label=TITLES.get(peer, peer))
    axes.set(xscale="log", xlabel="Most leaves", ylabel="Test error in percent, geometric mean")
    axes.set_xticks(ours.index, map(str, ours.index))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=110)
    print(f"\nThe plot is in {PLOT}.")


def at_own_size() -> None:
    """Print what each learner gives with no settings, beside ``c50`` for classes and ``cart`` for numbers."""
    figures, pairs = ["leaves", "depth", "mean path", "error", "auc"], []
    print_heading("With no settings", ["table", *figures, "seconds", "peer", *figures])
    for name in pd.read_csv(REFERENCES / "own-size.csv")["table"]:
        train, test = halves(name)
        peer = "cart" if train["y"].dtype.kind == "f" else "c50"
        ours, theirs = (judged(train, test, learner) for learner in ("compact", peer))
        print_row([name, *map(ours.get, figures), ours["seconds"], peer, *map(theirs.get, figures)])
        if peer == "c50":
            pairs.append(ours | {"leaves": ours["leaves"] / theirs["leaves"], "error": ours["error"] - theirs["error"]})
    results = pd.DataFrame(pairs)
    share = at_most(geometric_mean(results["leaves"]), MUST_SHARE_OF_LEAVES)
    print(f"\nBeside c50: {share} the leaves, and a mean error of {results['error'].mean():+.2f} points.")
    print(f"Its mean depth there is {results['depth'].mean():.1f}, and mean path {results['mean path'].mean():.1f}.")


def on_adult() -> None:
    """Print the errors on adult's own test file."""
    train, test = (
        tw.read(PUBLIC_DATA / "adult" / f"adult.{part}").rename(columns={"class": "y"}) for part in ("data", "test")
    )
    print_heading("The official files of adult", ["learner", "limit", "leaves", "error", "seconds"])
    for learner, limit in [*(("compact", limit) for limit in (8, 16, 32, None)), ("c50", None)]:
        found = judged(train, test, learner, max_leaf_nodes=limit)
        print_row([learner, limit or "none", found["leaves"], f"{found['error']:.2f}", found["seconds"]])


def compact(cases: list[str]) -> None:
    """Print all the tables. They have data of their own, so the cases are not used."""
    if not TABLES.is_dir():
        print(f"\nThe compact learner is left out: its tables are not in {TABLES}. Set TREEWRIGHT_DATA.")
        return
    # The first fits load or compile the kernels.
    for learner in ("compact", *OWN_PEERS):
        judged(*halves("hmeq"), learner)
    at_equal_size()
    at_own_size()
    on_adult()


def once(job: small_peers.Job) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def compact_speed(cases: list[str]) -> None:
    """Print its times beside scikit-learn's full tree, and beside one fit of LicketySPLIT."""
    print_heading("compact with no settings, in seconds", ["case", "compact", "scikit-learn", "times faster"])
    for case in (case for case in cases if case in MUST_BEAT_SKLEARN):
        ours, theirs = learner_seconds(case, "compact"), peer_seconds(case, "scikit-learn")
        print_row([case, ours, theirs, at_least(theirs / ours, MUST_BEAT_SKLEARN[case])])
    _beside(["licketysplit"], (8, 16, 32))


def compact_exact(cases: list[str]) -> None:
    """Print its times beside the exact learners'. They often run to their time limits, so one size is enough."""
    _beside(["streed", "contree"], (8,))


def _beside(peers: list[str], sizes: tuple[int, ...]) -> None:
    if not TABLES.is_dir():
        return
    references, rows = pd.read_csv(REFERENCES / "small-trees.csv").dropna(subset="licketysplit"), []
    print_heading("Seconds at equal size", ["table", "leaves", "compact", *OWN_PEERS, *peers])
    for row in references[references["leaves"].isin(sizes)].to_dict("records"):
        train, leaves = halves(row["table"])[0], row["leaves"]
        fit = partial(tw.fit, "y ~ .", train, task="classification", max_leaf_nodes=leaves)
        times = {
            learner: min(map(once, 3 * [partial(fit, learner, **settings)]))
            for learner, settings in {"compact": {}, **OWN_PEERS}.items()
        }
        for peer in peers:
            job = getattr(small_peers, peer)(train.drop(columns="y"), train["y"], leaves)
            times[peer] = first if (first := once(job)) > 0.5 else min(first, once(job), once(job))
        print_row([row["table"], leaves, *times.values()])
        rows.append(times | {"leaves": leaves})
    print_heading("Times faster, as geometric means", ["leaves", "seconds", *OWN_PEERS, *peers])
    for leaves, group in pd.DataFrame(rows).groupby("leaves"):
        ratios = {peer: geometric_mean(group[peer] / group["compact"]) for peer in [*OWN_PEERS, *peers]}
        cells = [at_least(ratios[peer], MUST_BEAT_PUBLISHED) for peer in peers]
        print_row([leaves, geometric_mean(group["compact"]), *map(ratios.get, OWN_PEERS), *cells])
