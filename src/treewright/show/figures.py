"""Figures in words: counts, shares, errors and means.

Rounding never hides what matters: nothing above 0 reads as 0, nothing below 100% as 100%, and means that differ by more
than their noise read differently.
"""

import math
import re

import numpy as np

from treewright.errors import counted
from treewright.runtime import Array

FIGURE_NAMES = {"auc": "AUC", "rmse": "RMSE", "mae": "MAE", "r2": "R squared", "cost": "cost per row"}
FIGURE_NAMES |= {"psi": "PSI", "ks": "KS", "gini": "Gini", "cutoff": "cut-off", "p_value": "p-value"}
# Relative differences below this come from the rounding of sums.
ROUNDING_NOISE = 1e-13
# Means that are closer than this part of a standard deviation need not be told apart.
LEAST_GAP_IN_SPREADS = 0.1


def rounded(number: float, digits: int = 5, resolution: float = math.inf) -> str:
    """Write a number to some significant digits, or to as many more as show a difference of ``resolution``.

    A large number is written out whole.
    """
    digits = significant_digits(number, digits, resolution)
    return f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"


def significant_digits(number: float, least: int, resolution: float) -> int:
    """How many digits of a number show a difference of ``resolution``."""
    if not 0 < resolution < abs(number) < math.inf:
        return least
    # The margin keeps a gap of 0.0000999 from asking for a digit more than one of 0.0001.
    needed = math.floor(math.log10(abs(number))) - math.floor(math.log10(resolution * 1.01)) + 1
    return min(max(least, needed), 15)


def with_thousands(text: str) -> str:
    """Group the digits of each long number in some figures. One of four digits is left, since it may be a year."""
    return re.sub(r"(?<![\d.])[1-9]\d{4,}", lambda digits: f"{int(digits[0]):,}", text)


def resolutions(values: Array, among: Array, spreads: Array | float = 0.0) -> Array:
    """For each value, the difference that its text must show to tell it from the nearest other one ``among`` some."""
    others, noise = np.concatenate([[-np.inf], np.unique(among), [np.inf]]), ROUNDING_NOISE * np.abs(values)
    below = others[(others.searchsorted(values - noise, "left") - 1).clip(0, len(others) - 1)]
    above = others[others.searchsorted(values + noise, "right").clip(0, len(others) - 1)]
    return np.fmax(np.minimum(values - below, above - values), LEAST_GAP_IN_SPREADS * spreads)


def fixed(number: float, decimals: int) -> str:
    """Write a number to some decimals, or as a bound if it would then read as 0."""
    least = 10.0**-decimals
    return f"<{least:.{decimals}f}" if ROUNDING_NOISE < number <= least / 2 else f"{number:.{decimals}f}"


def amount(rows: float, thousands: str = "") -> str:
    """Write a number of rows, which has a fraction where rows were shared out."""
    return fixed(rows, 1) if 0 < rows <= 0.05 else f"{rows:{thousands}.1f}".removesuffix(".0")


def counted_rows(rows: float, noun: str = "row", thousands: str = ",") -> str:
    """Write an ``amount`` of rows with its noun."""
    text = amount(rows, thousands)
    return f"{text} {noun}{'' if text == '1' else 's'}"


def rows_text(count: int, is_weighted: bool, noun: str = "row") -> str:
    """Say on how many rows some figures were measured, and whether they are weighted."""
    return counted(count, f"weighted {noun}" if is_weighted else noun)


def percent(share: float, decimals: int = 0) -> str:
    """Write a share as a percentage. Only all is 100%, and only none is 0%."""
    if not decimals and (0.001 <= share < 0.0095 or 0.99 < share <= 0.999):
        decimals = 1
    places = max(decimals, 1)
    least = 10.0 ** -(places + 2)
    if ROUNDING_NOISE < share < least:
        return f"<{least:.{places}%}"
    return f">{1 - least:.{places}%}" if 1 - least < share < 1 - ROUNDING_NOISE else f"{share:.{decimals}%}"


def figure_name(figure: str) -> str:
    """The heading of a figure, from its key."""
    return FIGURE_NAMES.get(figure) or " ".join(FIGURE_NAMES.get(word, word) for word in figure.split("_"))


def figure_text(figure: str, value: float) -> str:
    """Write a figure in the form that suits its key, such as "error" or "auc"."""
    if math.isnan(value):
        return "-"
    figure = figure.removeprefix("training_").removeprefix("other_")
    if figure == "error":
        return percent(value, 2)
    if figure in ("precision", "recall", "support", "confidence", "probability"):
        return percent(value, 1)
    if figure in ("size", "rows"):
        return amount(value, ",")
    if figure in ("auc", "r2", "f1"):
        return ">0.999" if 0.9995 <= value < 1 - ROUNDING_NOISE else fixed(value, 3)
    return fixed(value, 2) if figure == "lift" else rounded(value, 5 if figure in ("weight", "spread") else 4)
