"""The bits that it takes to describe rules and the rows that they get wrong (Quinlan 1995)."""

import math

import numpy as np

from treewright.data.table import Table
from treewright.learn.c45_rules.catalog import SUBSET
from treewright.model.tree import total_bits
from treewright.runtime import Array, Runner, kernel

# A set of rules counts at half its length, since many others would have done as well.
THEORY_WEIGHT = 0.5
NEGLIGIBLE, IMPOSSIBLE = 1e-6, 1e6


def condition_bits(table: Table, entries: Array, redundancy: float, runner: Runner) -> list[float]:
    """For each entry of the catalog: the bits to name its column, and those to name its value."""
    columns = table.schema.columns
    value_bits = np.array(runner.map(lambda column: _value_bits(table, column), range(len(columns))))
    own = np.where(entries["form"] == SUBSET, table.schema.n_levels[entries["column"]], value_bits[entries["column"]])
    return (_entropy(value_bits, value_bits.sum()) / redundancy + own).tolist()


def _value_bits(table: Table, column: int) -> float:
    values = table.values[:, column]
    if table.schema.columns[column].has_levels:
        codes = np.nan_to_num(values + 1).astype(np.intp)
        return _entropy(np.bincount(codes, table.weights)[1:], table.class_weights.sum())
    n_distinct = len(np.unique(values))
    return 1 + math.log2(n_distinct) / 2 if n_distinct > 1 else 0.0


def _entropy(weights: Array, whole: float) -> float:
    return max(float(total_bits(weights * 1.0, whole)) / (whole or 1.0), 0.0)


@kernel
def _error_bits(weight: float, errors: float, expected: float) -> float:
    if expected <= NEGLIGIBLE:
        return 0.0 if errors <= 2 * NEGLIGIBLE else IMPOSSIBLE
    if expected >= weight - NEGLIGIBLE:
        return 0.0 if errors >= weight - NEGLIGIBLE else IMPOSSIBLE
    return -errors * math.log2(expected / weight) - (weight - errors) * math.log2(1 - expected / weight)


@kernel
def exception_bits(whole: float, of_class: float, right: float, wrong: float) -> float:
    """The bits to point out the mistakes of rules that cover this much weight of their class, and of others."""
    covered, missed = right + wrong, of_class - right
    balanced = (wrong + missed) / 2
    if covered > whole / 2 + NEGLIGIBLE:
        return _error_bits(covered, wrong, balanced) + _error_bits(whole - covered, missed, missed)
    return _error_bits(covered, wrong, wrong) + _error_bits(whole - covered, missed, balanced)
