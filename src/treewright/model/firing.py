"""The records of rules and conditions, and the kernels that try them on rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.data.precision import is_above
from treewright.data.table import Cells
from treewright.runtime import Array, kernel, unsigned

# Kinds of condition. An unknown value meets none but IS_MISSING, unless the condition says `or_missing`.
AT_MOST = 0
ABOVE = 1
AMONG = 2  # Level v meets it if `members[condition["members"] + v]`.
IS_MISSING = 3
IS_KNOWN = 4
# C5.0's "not applicable" is minus infinity in a column of numbers. Among categories it is a level like any other.
NOT_APPLICABLE = 5
APPLICABLE_AT_MOST = 6

CONDITION = np.dtype(
    [("column", "i4"), ("kind", "i4"), ("threshold", "f8"), ("members", "i8"), ("or_missing", "?"), ("strict", "?")],
    align=True,
)
RULE = np.dtype([("confidence", "f8"), ("first", "i4"), ("n_conditions", "i4"), ("label", "i4")], align=True)

# Each rule is tried on a batch of rows that fits in the cache, with no branch that depends on a value.
ROWS_IN_BATCH = 512
ROWS_IN_TASK = 16_384


class Firing(NamedTuple):
    """Rules, the rows to try them on, and scratch for a batch of positions among those rows."""

    rules: Array
    conditions: Array
    members: Array
    cells: Cells
    rows: Array
    waiting: Array
    met: Array


@kernel
def meets(condition: Any, members: Array, value: float) -> bool:
    """Whether an encoded value meets a condition."""
    kind, excused = condition["kind"], condition["or_missing"] & (value != value)
    if kind == AMONG:
        return members[unsigned(condition["members"] + int(value))] if value == value else excused
    if kind == IS_MISSING:
        return value != value
    if kind == IS_KNOWN:
        return value == value
    if kind == NOT_APPLICABLE:
        return (value == -math.inf) | excused
    is_high = is_above(float(value), float(condition["threshold"]), bool(condition["strict"]))
    if kind == ABOVE:
        return is_high | excused
    return ((not is_high) & (value == value if kind == AT_MOST else value > -math.inf)) | excused


@kernel
def start_batch(firing: Firing, start: int) -> int:
    """Fill ``waiting`` with the positions of the batch of rows from ``start``; return how many."""
    count = min(len(firing.waiting), len(firing.rows) - start)
    for slot in range(count):
        firing.waiting[slot] = start + slot
    return count


@kernel
def sift(firing: Firing, index: int, count: int) -> int:
    """Put in ``met`` those of the first ``count`` waiting positions that meet a rule; return how many."""
    rule, source = firing.rules[index], firing.waiting
    for place in range(rule["first"], rule["first"] + rule["n_conditions"]):
        condition, kept = firing.conditions[place], 0
        for slot in range(count):
            position = source[unsigned(slot)]
            value = firing.cells.at(firing.rows[unsigned(position)], condition["column"])
            firing.met[unsigned(kept)] = position
            kept += int(meets(condition, firing.members, value))
        source, count = firing.met, kept
    return count


@kernel
def find_first_rules(firing: Firing, deciders: Array) -> None:
    """Write in ``deciders`` the first rule that each row meets. It starts filled with the default."""
    default = len(firing.rules) - 1
    for start in range(0, len(firing.rows), len(firing.waiting)):
        n_waiting = start_batch(firing, start)
        n_stale = 0
        for index in range(default):
            for slot in range(sift(firing, index, n_waiting)):
                n_stale += int(deciders[firing.met[slot]] == default)
                deciders[firing.met[slot]] = min(deciders[firing.met[slot]], index)
            if 8 * n_stale > n_waiting:
                kept = 0
                for slot in range(n_waiting):
                    firing.waiting[kept] = firing.waiting[slot]
                    kept += int(deciders[firing.waiting[slot]] == default)
                n_waiting, n_stale = kept, 0


@kernel
def cast_votes(firing: Firing, order: Array, votes: Array, surest: Array, speakers: Array) -> None:
    """Add up each class's votes, and note the surest of them and the last rule in ``order`` that gave it one."""
    for start in range(0, len(firing.rows), len(firing.waiting)):
        n_waiting = start_batch(firing, start)
        for index in order:
            rule = firing.rules[index]
            for slot in range(sift(firing, index, n_waiting)):
                position, label = firing.met[slot], rule["label"]
                votes[position, label] += rule["confidence"]
                surest[position, label] = max(surest[position, label], rule["confidence"])
                speakers[position, label] = index


@kernel
def count_covered(firing: Firing, labels: Array, weights: Array, class_weights: Array, is_covered: Array) -> None:
    """Add each row's weight to its class in every rule that it meets, and mark the rows that meet any."""
    for start in range(0, len(firing.rows), len(firing.waiting)):
        n_waiting = start_batch(firing, start)
        for index in range(len(firing.rules) - 1):
            for slot in range(sift(firing, index, n_waiting)):
                row = firing.rows[firing.met[slot]]
                class_weights[index, labels[row]] += weights[row]
                is_covered[row] = True
