"""What C4.5's and C5.0's rule learners share: sets of rows, and the length of a rule's description.

A set of rows is an array of 64-bit words, in which row r is bit r % 64 of word r // 64.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from treewright.model.firing import meets
from treewright.runtime import Array, kernel, unsigned


def words_for(n_rows: int) -> int:
    """Count the words in a set of so many rows."""
    return -(-n_rows // 64)


def as_mask(words: Array, n_rows: int) -> Array:
    """Unpack a set of rows into a mask."""
    return np.unpackbits(words.view(np.uint8), count=n_rows, bitorder="little").view(bool)


@kernel
def mark_rows(condition: Any, members: Array, values: Array, met: Array) -> None:
    """Make ``met``, whose words are unsigned, the set of rows whose ``values`` meet a condition."""
    for word in range(len(met)):
        marks = np.uint64(0)
        for bit in range(min(64, len(values) - 64 * word)):
            marks |= np.uint64(meets(condition, members, values[unsigned(64 * word + bit)])) << np.uint64(bit)
        met[word] = marks


@kernel
def bits_of_order(count: int) -> float:
    """The bits that it takes to state an order of so many things, which a description saves if any order will do."""
    return math.lgamma(count + 1.0) / math.log(2.0)


def rule_bits(bits_of_conditions: Sequence[float]) -> float:
    """The bits that it takes to state a rule. The order of k conditions is free, but stating k costs lg k."""
    return sum(bits_of_conditions) - bits_of_order(len(bits_of_conditions) - 1)
