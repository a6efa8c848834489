"""What C4.5 knows of each column's best test at a node."""

from typing import NamedTuple

import numpy as np

# Release 8's margin in comparing gains and errors.
EPSILON = 0.001

CANDIDATE = np.dtype(
    [
        ("gain", "f8"),
        ("information", "f8"),  # Split information: the entropy of the branches' sizes.
        ("kind", "i8"),
        ("n_branches", "i8"),  # 0 if the column offers no test.
        ("below", "i8"),  # The ranks on either side of a threshold.
        ("above", "i8"),
    ]
)


class Scoring(NamedTuple):
    min_cases: float
    by_ratio: bool
