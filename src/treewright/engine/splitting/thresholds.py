"""Turning the ranks on either side of a cut into the threshold that is shown and used."""

import math
from typing import Any

import numpy as np

from treewright.engine.ranking.ranks import Ranks
from treewright.model.nodes import THRESHOLD
from treewright.runtime import Array, kernel

SNAPPED = 0  # C4.5: `<=` the largest value in the whole table that does not pass the midpoint.
MIDPOINT = 1  # CART: `<` the midpoint.
LOWER = 2  # ctree: `<=` the value below the cut.

# Powers of ten up to here are exact, so a whole number divided by one is the float nearest to that decimal.
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


@kernel
def place_thresholds(tests: Array, ranks: Ranks, style: int, is_single: Array) -> None:
    """Turn each cut, whose ``threshold`` and ``upper`` are the ranks beside it, into a value, in place."""
    for index in range(len(tests)):
        test = tests[index]
        if test["kind"] == THRESHOLD:
            values = ranks.values[ranks.value_starts[test["column"]] :]
            below, above = int(test["threshold"]), int(test["upper"])
            if style == SNAPPED:
                test["threshold"] = snapped(values, below, above, is_single[test["column"]])
            elif style == MIDPOINT:
                _place_midpoint(test, values[below], values[above])
            else:
                test["threshold"] = values[below]
            test["lower"] = test["upper"] = test["threshold"]


@kernel
def snapped(values: Array, below: int, above: int, is_single: bool) -> float:
    """The largest of the distinct values that does not pass the midpoint between two of them."""
    if math.isinf(values[below]) and math.isinf(values[above]):
        return values[below]
    middle = values[below] / 2 + values[above] / 2
    if is_single:
        middle = np.float64(np.float32(middle))
    while above - below > 1:
        probe = (below + above) // 2
        below, above = (probe, above) if values[probe] <= middle else (below, probe)
    return values[below]


@kernel
def _place_midpoint(test: Any, low: float, high: float) -> None:
    """The shortest decimal at the midpoint. A row that holds just that goes where the midpoint would send it."""
    middle = low / 2 + high / 2
    if not low < middle < high:
        test["threshold"] = low
        return
    shown = middle
    magnitude = math.floor(math.log10(abs(middle))) if middle else 0
    for digits in range(11, 16):
        places = digits - 1 - magnitude
        if abs(places) < len(POWERS_OF_TEN):
            power = POWERS_OF_TEN[abs(places)]
            tidy = np.rint(middle * power) / power if places >= 0 else np.rint(middle / power) * power
            if abs(tidy - middle) <= 1e-12 * abs(middle) and low < tidy < high:
                shown = tidy
                break
    test["strict"] = shown >= middle
    test["threshold"] = np.nextafter(shown, -np.inf) if shown >= middle else shown
