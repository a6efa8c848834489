"""Which rows meet each condition and each rule, as sets of rows (see ``learn/rule_making.py``)."""

from collections.abc import Sequence

import numpy as np

from treewright.data.schema import Schema
from treewright.learn.c45_rules.catalog import Draft
from treewright.learn.rule_making import mark_rows, words_for
from treewright.model.nodes import TOLERANCE
from treewright.model.rules import Condition, packed
from treewright.runtime import Array, Runner, kernel

MOST_ERROR_THAT_FIRES = 0.7
MARKS_IN_TASK = 1 << 19


def can_fire(rule: Draft) -> bool:
    """Whether a rule is accurate enough for C4.5 to use it at all."""
    return rule.error <= MOST_ERROR_THAT_FIRES + TOLERANCE


@kernel
def mark_each(conditions: Array, places: Array, members: Array, values: Array, bits: Array) -> None:
    """Find the rows that meet each of the conditions at these places, which are all on one column."""
    for place in places:
        mark_rows(conditions[place], members, values, bits[place])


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
        self._runner, self.bits = runner, np.empty((len(conditions), words_for(len(values))), np.int64)
        records, members = packed(conditions, schema)
        step = max(MARKS_IN_TASK // len(values), 1)

        def mark_column(column: int) -> None:
            own, cells = np.flatnonzero(records["column"] == column), values[:, column].copy()
            for first in range(0, len(own), step):
                runner.call(mark_each, records, own[first : first + step], members, cells, self.bits.view(np.uint64))

        runner.map(mark_column, sorted({condition.column for condition in conditions}), "Testing conditions")

    def of(self, rules: Sequence[Draft]) -> Array:
        """The rows on which each rule fires."""
        lists = [rule.conditions if can_fire(rule) else () for rule in rules]
        slots = np.array([position for positions in lists for position in positions], np.int32)
        covers = np.zeros((len(rules), self.bits.shape[1]), np.int64)
        self._runner.call(intersect, self.bits, slots, np.cumsum([0, *map(len, lists)]), covers)
        return covers
