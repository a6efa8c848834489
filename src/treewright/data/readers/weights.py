"""The row weights that ARFF and C5.0's files give beside their columns."""

from typing import Any

from treewright.data.readers.c45.names import CASE_WEIGHT
from treewright.errors import TreewrightError


def add_weights(frame: Any, weights: Any, source: str) -> None:
    if CASE_WEIGHT in frame:
        raise TreewrightError(f"{source} has both weights and a column called {CASE_WEIGHT!r}. Rename the column.")
    frame.insert(frame.shape[1] - 1, CASE_WEIGHT, weights)
    frame.attrs["treewright"] = {"weights": CASE_WEIGHT}
