"""Reasons: the conditions of a row's segment that raised its rate most. They are ranked once for each segment.

In a tree, each step down changes the training rate, and a column is credited with the sum of its steps. A rate that
goes from 10% to 30% by ``debt > 35``, to 25% by ``age > 30`` and to 45% by ``debt > 45`` has one reason, ``debt > 45``,
which is worth 40 points. A rule has no steps: if its rate is above that of all rows, its conditions are its reasons, in
their order.
"""

import math
from typing import NamedTuple

import numpy as np

from treewright.data.table import Cells
from treewright.model.lowering import plain, span_of
from treewright.model.nodes import NO_BRANCH, STAYS, TOLERANCE
from treewright.model.paths import Constraint
from treewright.model.rules import RuleSet
from treewright.model.segments import SegmentConditions, TrainingFigures
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel, unsigned

# How a row stands to a reason: its value meets it, is unknown, or got it there by a surrogate or as a share.
MET, UNKNOWN, UNMET = range(3)
NO_REASON = -1
ROWS_IN_TASK = 65_536


class RankedReasons:
    """The reasons of any segment, the strongest first. ``None`` stands for meeting no rule."""

    def __init__(self, training: TrainingFigures) -> None:
        self.predictor, self._conditions = training.predictor, SegmentConditions(training.predictor)
        self._rates, self._node_rates = training.rates.tolist(), training.node_rates.tolist()
        self._guessed = _guessed_columns(self.predictor)
        self._least_rise = TOLERANCE * max(map(abs, self._rates))

    def __call__(self, index: int) -> list[Constraint | None]:
        """Those of the node or the rule at an index."""
        conditions, own_rise = self._conditions(index), self._rates[index] - self._node_rates[index]
        if not isinstance(tree := self.predictor, Tree):
            return ([*conditions] or [None]) if own_rise > self._least_rise else []
        rises = dict.fromkeys((condition.column for condition in conditions), 0.0)
        if tree.split_columns[index] in rises:
            rises[tree.split_columns[index]] = own_rise
        while index:
            index, child = int(tree.parents[index]), index
            rises[tree.split_columns[index]] += self._node_rates[child] - self._node_rates[index]
        raising = [condition for condition in conditions if rises[condition.column] > self._least_rise]
        return [*sorted(raising, key=lambda condition: -rises[condition.column])]

    def standings(self, reason: Constraint | None) -> list[int]:
        """How a row of the reason's segment may stand to it."""
        if reason is None:
            return [MET]
        may_be_unknown = reason.known if reason.missing else reason.column in self._guessed[UNKNOWN]
        return [MET, *[UNKNOWN] * may_be_unknown, *[UNMET] * (reason.column in self._guessed[UNMET])]


def _guessed_columns(predictor: Tree | RuleSet) -> dict[int, set[int]]:
    """The columns in which an ``UNKNOWN`` value, or a known one that is ``UNMET``, can go on against a condition."""
    guessed: dict[int, set[int]] = {UNKNOWN: set(), UNMET: set()}
    if not isinstance(predictor, Tree):
        return guessed
    for index in np.flatnonzero(~predictor.is_leaf).tolist():
        split = predictor.split(index)
        has_no_one_way = bool(split.surrogates) or split.unknown == NO_BRANCH
        is_named = split.unknown == STAYS or split.names_unknown or predictor.had_unknowns(split.column)
        if split.kind != "presence" and (has_no_one_way or not is_named):
            guessed[UNKNOWN].add(split.column)
        if (has_no_one_way and NO_BRANCH in split.groups) or (predictor.is_soft and split.soft_bounds):
            guessed[UNMET].add(split.column)
    return guessed


class _Checks(NamedTuple):
    """For each reason: its column, its range, and where its categories start in ``members``, or -1 if it has none.

    ``codes`` is reasons by standings.
    """

    columns: Array
    above: Array
    up_to: Array
    starts: Array
    members: Array
    codes: Array


def reason_codes(
    ranking: RankedReasons,
    reasons: list[Constraint | None],
    codes: Array,
    slots: Array,
    cells: Cells,
    ends: Array,
    runner: Runner,
) -> Array:
    """Pick the code of each row's reasons, as an array of ranks by rows.

    ``slots`` is segments by ranks, and holds positions among the ``reasons``. ``codes`` is reasons by standings, and
    has the code for ``MET`` at any standing that a reason cannot have.
    """
    schema = ranking.predictor.schema
    lowered = [plain(reason or Constraint(0), schema) for reason in reasons]
    spans = np.array([span_of(own) if own.known else (math.inf, -math.inf) for own in lowered], float).reshape(-1, 2)
    widths = [0 if own.levels is None else len(schema.columns[own.column].levels) for own in lowered]
    starts = np.cumsum([0, *widths])
    members = np.zeros(starts[-1], bool)
    members[[start + level for own, start in zip(lowered, starts, strict=False) for level in own.levels or ()]] = True
    columns = np.array([own.column for own in lowered], np.intp)
    above, up_to = spans.T.copy()
    checks = _Checks(columns, above, up_to, np.where(widths, starts[:-1], -1).astype(np.intp), members, codes)
    picked = np.empty((slots.shape[1], len(ends)), np.int32)

    def pick_part(first: int) -> None:
        runner.call(pick_reasons, checks, slots, cells, ends, first, min(first + ROWS_IN_TASK, len(ends)), picked)

    runner.map(pick_part, range(0, len(ends), ROWS_IN_TASK), "Finding reasons")
    return picked


@kernel
def pick_reasons(
    checks: _Checks, slots: Array, cells: Cells, ends: Array, start: int, stop: int, picked: Array
) -> None:
    """Look up the reasons of each row's segment, and see how the row stands to each."""
    for row in range(start, stop):
        for rank in range(slots.shape[1]):
            reason = slots[unsigned(ends[row]), rank]
            if reason == NO_REASON:
                picked[rank, row] = NO_REASON
                continue
            value = cells.at(row, checks.columns[reason])
            if value != value:
                standing = UNKNOWN
            elif checks.starts[reason] >= 0:
                standing = MET if checks.members[checks.starts[reason] + int(value)] else UNMET
            else:
                # A range with no low end has NaN there.
                standing = UNMET if value <= checks.above[reason] or value > checks.up_to[reason] else MET
            picked[rank, row] = checks.codes[reason, standing]
