"""C5.0's trees beside the peers, and its rules, boosting and command beside release 2.07."""

import tempfile
from pathlib import Path

from benchmarks.cases import CASES
from benchmarks.commands import BIN, write_stem
from benchmarks.measuring import at_least, command, print_heading, print_row, seconds
from benchmarks.peers import TREE_PEERS, TUNED_PEERS
from benchmarks.speed import learner_seconds, peer_seconds

MUST = 2
# Release 2.07 cannot be installed from a package index. These are its times and scikit-learn's on one machine.
ORIGINAL_OVER_SKLEARN = {
    ("letter", "rules"): 1.4 / 0.072,
    ("adult", "rules"): 0.62 / 0.247,
    ("letter", "boosting"): 1.2 / 0.072,
    ("adult", "boosting"): 1.4 / 0.247,
    ("flights", "command"): 3.03 / 4.13,
    ("dense1m", "command"): 56.7 / 61.2,
}


def c50(cases: list[str]) -> None:
    print_heading("Seconds to fit a C5.0 tree", ["case", "c50", "the fastest peer", "ratio"])
    for case in cases:
        if (ours := learner_seconds(case, "c50")) is not None:
            theirs = min(filter(None, (peer_seconds(case, peer) for peer in TREE_PEERS | TUNED_PEERS)))
            print_row([case, ours, theirs, at_least(theirs / ours, MUST)])

    print_heading("Seconds for the rest of C5.0", ["case", "job", "ours", "release 2.07, scaled", "ratio"])
    for (case, job), factor in ORIGINAL_OVER_SKLEARN.items():
        if case in cases:
            ours, theirs = _seconds(case, job), factor * peer_seconds(case, "scikit-learn")
            print_row([case, job, ours, theirs, at_least(theirs / ours, MUST)])


def _seconds(case: str, job: str) -> float:
    if job != "command":
        return learner_seconds(case, "c50-rules") if job == "rules" else learner_seconds(case, "c50", trials=10)
    with tempfile.TemporaryDirectory() as folder:
        write_stem(Path(folder) / case, *CASES[case]())
        run = command(BIN / "c5.0", "-f", Path(folder) / case)
        run()
        return seconds(run)
