"""What C5.0 knows of each column's best test at a node."""

import math
from typing import Any

import numpy as np

from treewright.runtime import kernel

# The sorts of test that a column offers.
NUMBERS, EACH_VALUE, ORDERED, SUBSETS = range(4)
# C5.0's margin in comparing gains and weights.
EPSILON = 1e-4

CANDIDATE = np.dtype(
    [
        ("gain", "f8"),  # 0 if the column offers no test.
        ("information", "f8"),
        ("n_branches", "i8"),
        ("below", "i8"),  # The ranks on either side of a cut.
        ("above", "i8"),
    ]
)


@kernel
def single(number: float) -> float:
    """Round to 32 bits. C5.0 compares such figures, and that decides its ties."""
    return np.float64(np.float32(number))


@kernel
def offer(candidate: Any, gain: float, information: float, n_branches: int) -> None:
    """Note a column's best split."""
    candidate["gain"], candidate["information"] = single(gain), single(information)
    candidate["n_branches"] = n_branches


@kernel
def bits_for(choices: float) -> float:
    """The bits that it takes to name one of so many choices."""
    return math.log2(choices) if choices > 0 else 0.0
