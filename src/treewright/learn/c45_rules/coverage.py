"""Which rows meet each condition and each rule, as sets of bits: row r is bit r % 64 of word r // 64."""

from collections.abc import Sequence

import numpy as np

from treewright.data.schema import Schema
from treewright.learn.c45_rules.catalog import Draft
from treewright.model.firing import meets
from treewright.model.nodes import TOLERANCE
from treewright.model.rules import Condition, packed
from treewright.runtime import Array, Runner, kernel

MOST_ERROR_THAT_FIRES = 0.7
MARKS_IN_TASK = 1 << 19


def can_fire(rule: Draft) -> bool:
    """Whether a rule is accurate enough for C4.5 to use it at all."""
    return rule.error <= MOST_ERROR_THAT_FIRES + TOLERANCE


def as_words(marks: Array) -> Array:
    """Pack a mask of rows into a set of bits."""
    packed_bytes = np.packbits(marks, axis=-1, bitorder="little")
    words = np.zeros((*marks.shape[:-1], -(-marks.shape[-1] // 64)), "<i8")
    words.view(np.uint8)[..., : packed_bytes.shape[-1]] = packed_bytes
    return words


def as_marks(words: Array, n_rows: int) -> Array:
    """Unpack a set of bits into a mask of rows."""
    return np.unpackbits(words.view(np.uint8), count=n_rows, bitorder="little").view(bool)


@kernel
def mark_rows(conditions: Array, members: Array, values: Array, marks: Array) -> None:
    """Mark, for each condition on one column, the rows that meet it."""
    for place in range(len(conditions)):
        condition, own = conditions[place], marks[place]
        for row in range(len(values)):
            own[row] = meets(condition, members, values[row])


@kernel
def intersect(bits: Array, slots: Array, starts: Array, covers: Array) -> None:
    """Find, for each rule, the rows that meet all its conditions."""
    for rule in range(len(covers)):
        cover = covers[rule]
        for place in range(starts[rule], starts[rule + 1]):
            met, is_first = bits[slots[place]], place == starts[rule]
            for word in range(len(cover)):
                cover[word] = met[word] if is_first else cover[word] & met[word]


class ConditionBits:
    """Which rows meet each condition. ``bits`` is conditions by words."""

    def __init__(self, conditions: Sequence[Condition], schema: Schema, values: Array, runner: Runner) -> None:
        self.n_rows, self._runner = len(values), runner
        self.bits = np.empty((len(conditions), -(-self.n_rows // 64)), "<i8")
        records, members = packed(conditions, schema)
        step = max(MARKS_IN_TASK // self.n_rows, 1)

        def mark_column(column: int) -> None:
            own, cells = np.flatnonzero(records["column"] == column), values[:, column].copy()
            for first in range(0, len(own), step):
                part = own[first : first + step]
                marks = np.empty((len(part), self.n_rows), bool)
                runner.call(mark_rows, records[part], members, cells, marks)
                self.bits[part] = as_words(marks)

        runner.map(mark_column, sorted({condition.column for condition in conditions}), "Testing conditions")

    def of(self, rules: Sequence[Draft]) -> Array:
        """The rows on which each rule fires."""
        lists = [rule.conditions if can_fire(rule) else () for rule in rules]
        slots = np.array([position for positions in lists for position in positions], np.int32)
        covers = np.zeros((len(rules), self.bits.shape[1]), "<i8")
        self._runner.call(intersect, self.bits, slots, np.cumsum([0, *map(len, lists)]), covers)
        return covers
