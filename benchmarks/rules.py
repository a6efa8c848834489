"""C4.5's rules, beside Release 8's ``c4.5rules``."""

import functools
import tempfile
from pathlib import Path

import treewright as tw
from benchmarks.cases import CASES
from benchmarks.commands import BIN, write_stem
from benchmarks.measuring import at_least, command, print_heading, print_row, seconds
from benchmarks.speed import peer_seconds

# Release 8 cannot be installed from a package index. These are its times and scikit-learn's on one machine.
RELEASE_8_OVER_SKLEARN = {"letter": 9.3 / 0.072, "adult": 200 / 0.247}
MUST_BEAT_RELEASE_8 = 10


def c45_rules(cases: list[str]) -> None:
    names = ["case", "Release 8, scaled", "c4.5rules", "ratio", "fit, tree included", "ratio"]
    print_heading("Seconds for C4.5's rules", names)
    for case in (case for case in cases if case in RELEASE_8_OVER_SKLEARN):
        X, y = CASES[case]()
        fit = functools.partial(tw.C45RulesClassifier().fit, X, y)
        fit()
        with tempfile.TemporaryDirectory() as folder:
            stem = Path(folder) / case
            write_stem(stem, X, y)
            command(BIN / "c4.5", "-f", stem)()
            whole = seconds(command(BIN / "c4.5rules", "-f", stem))
        theirs, warm = RELEASE_8_OVER_SKLEARN[case] * peer_seconds(case, "scikit-learn"), seconds(fit)
        verdicts = [at_least(theirs / ours, MUST_BEAT_RELEASE_8) for ours in (whole, warm)]
        print_row([case, theirs, whole, verdicts[0], warm, verdicts[1]])
