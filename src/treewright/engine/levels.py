"""A column's cases at one node, added up level by level, for the searches that put levels into groups."""

from typing import NamedTuple

import numpy as np

from treewright.engine.scan import Known
from treewright.runtime import Array, kernel


class LevelTable(NamedTuple):
    """One row for each level that occurs. ``totals`` has the class weights, or the weighted deviation."""

    levels: Array
    weights: Array
    cases: Array
    totals: Array
    keys: Array
    order: Array


def level_table(most_levels: int, n_classes: int) -> LevelTable:
    return LevelTable(
        np.empty(most_levels, np.int64),
        np.empty(most_levels),
        np.empty(most_levels),
        np.empty((most_levels, n_classes)),
        np.empty(most_levels),
        np.empty(most_levels, np.int64),
    )


@kernel
def tabulate(table: LevelTable, known: Known) -> int:
    """Return the number of levels that occur."""
    runs, row = known.runs, -1
    for position in range(len(runs.entries)):
        if row < 0 or runs.rank_at(position) != table.levels[row]:
            row += 1
            table.levels[row], table.weights[row], table.cases[row] = runs.rank_at(position), 0.0, 0.0
            for label in known.present:
                table.totals[row, label] = 0.0
        table.weights[row] += runs.weight_at(position)
        table.cases[row] += runs.cases_at(position)
        table.totals[row, runs.component_at(position)] += runs.amount_at(position)
    return row + 1


@kernel
def order_by_keys(table: LevelTable, count: int) -> None:
    """Put the first rows in order of their keys, the earlier first on a tie, by Shell's sort.

    Keys are rounded, so that they tie where only the order of adding up tells them apart.
    """
    keys, order = table.keys, table.order
    for row in range(count):
        keys[row], order[row] = np.rint(keys[row] * 2**33), row
    gap = count
    while gap > 1:
        gap = max(gap * 4 // 13, 1)
        for position in range(gap, count):
            row, place = order[position], position
            while place >= gap and (keys[order[place - gap]], order[place - gap]) > (keys[row], row):
                order[place] = order[place - gap]
                place -= gap
            order[place] = row
