"""Tests on other columns that send the rows most nearly as the chosen test does."""

from typing import Any, NamedTuple

import numpy as np

from treewright.engine import KnownValues, NodeContext, ScanScratch
from treewright.model.nodes import NO_BRANCH, exceeds
from treewright.runtime import Array, kernel, signed

# The labels of the cases during the search.
LEFT, RIGHT, UNPLACED = range(3)
ENTRIES_IN_BLOCK = 128

FOUND = np.dtype([("agreeing", "f8"), ("below", "i8"), ("above", "i8"), ("low_goes", "i8")], align=True)


class SurrogateSearch(NamedTuple):
    """Scores columns as surrogates.

    ``agreeing`` is the weight that a column's best test sends the same way, or 0 if it has none.
    """

    most: int
    is_grouped: Array
    starts: Array
    tables: Array  # For a grouped column, from `starts[column]`: each level's side.
    found: Array
    others: Array
    side_weights: Array

    @kernel
    def score(self, column: int, known: KnownValues, scratch: ScanScratch) -> None:
        """Note a column's split that agrees most with the chosen one."""
        if known.is_constant():
            return
        if self.is_grouped[column]:
            _agree_by_level(self.found[column], known, self.tables[self.starts[column] : self.starts[column + 1]])
        else:
            _agree_by_cut(self.found[column], known)

    def findings(self, column: int) -> list[Array]:
        """A column's best surrogate, and its table of levels."""
        return [self.found[column : column + 1], self.tables[self.starts[column] : self.starts[column + 1]]]


def new_surrogate_search(most: int, is_grouped: Array, n_levels: Array) -> SurrogateSearch:
    """Make one thread's search for up to ``most`` surrogates."""
    starts, n_columns = np.append(0, np.cumsum(n_levels)), len(n_levels)
    tables, found = np.empty(starts[-1], np.int32), np.empty(n_columns, FOUND)
    return SurrogateSearch(most, is_grouped, starts, tables, found, np.empty(n_columns, np.int64), np.empty(3))


@kernel
def add_surrogates(search: SurrogateSearch, context: NodeContext, divisors: Array) -> None:
    """Give a node whose cases are routed the surrogates that beat following the majority, best first."""
    found, count = search.found, 0
    for column in range(len(found)):
        found[column]["agreeing"] = 0.0
        search.others[count] = column
        count += int(column != context.tree.nodes[context.node]["column"])
    context.labelled_by_branch(divisors, search.side_weights).score_columns(search, search.others[:count])
    left, right = search.side_weights[LEFT], search.side_weights[RIGHT]
    for _ in range(search.most):
        best, most_agreeing = -1, max(left, right)
        for column in range(len(found)):
            if exceeds(found[column]["agreeing"], most_agreeing):
                best, most_agreeing = column, found[column]["agreeing"]
        if best < 0:
            return
        surrogate, winner = context.tree.surrogates[context.new_surrogate()], found[best]
        surrogate["column"], surrogate["score"] = best, (most_agreeing - max(left, right)) / min(left, right)
        winner["agreeing"] = 0.0
        if search.is_grouped[best]:
            context.set_groups(surrogate, search.tables[search.starts[best] :])
        else:
            context.set_cut(surrogate, winner["below"], winner["above"], (winner["below"] + winner["above"]) // 2)
            if winner["low_goes"] == RIGHT:
                context.mirror(surrogate)


@kernel
def _agree_by_cut(found: Any, known: KnownValues) -> None:
    """Find the cut that agrees most with the chosen test. Each side needs two rows which that test places."""
    sorted_column, left, right = known.sorted_column, known.totals[LEFT], known.totals[RIGHT]
    last, cases = len(sorted_column.entries), 0.0
    while last > 0 and cases < 2:
        last -= 1
        cases += sorted_column.cases_at(last) if sorted_column.label_at(last) != UNPLACED else 0.0
    best, lead, cases = max(left, right), 0.0, 0.0
    for start in range(0, last, ENTRIES_IN_BLOCK):
        stop = min(start + ENTRIES_IN_BLOCK, last)
        if sorted_column.unit and cases >= 2:
            # Counting is far quicker than walking, and most blocks cannot win whatever the order within them.
            n_left = n_right = 0
            for position in range(start, stop):
                n_left += int(signed(sorted_column.label_at(position)) == LEFT)
                n_right += int(signed(sorted_column.label_at(position)) == RIGHT)
            if max(right + lead + n_left, left - lead + n_right) <= best:
                lead += n_left - n_right
                continue
        for position in range(start, stop):
            label = sorted_column.label_at(position)
            lead += sorted_column.weight_at(position) * (int(label == LEFT) - int(label == RIGHT))
            if cases < 2 and label != UNPLACED:
                cases += sorted_column.cases_at(position)
            agreeing = max(right + lead, left - lead)
            if exceeds(agreeing, best) and cases >= 2 and sorted_column.has_cut_after(position):
                best = found["agreeing"] = agreeing
                found["below"], found["above"] = sorted_column.ranks_beside(position + 1)
                found["low_goes"] = LEFT if right + lead >= left - lead else RIGHT


@kernel
def _agree_by_level(found: Any, known: KnownValues, table: Array) -> None:
    """Send each level to the side that most of its weight takes.

    As in rpart, two rows must agree and two disagree, so a perfect copy of the test is no surrogate.
    """
    sorted_column, on_tie = known.sorted_column, LEFT if exceeds(known.totals[LEFT], known.totals[RIGHT]) else RIGHT
    for level in range(len(table)):
        table[level] = NO_BRANCH
    agreeing = n_agreeing = n_disagreeing = 0.0
    start = 0
    while start < len(sorted_column.entries):
        stop = sorted_column.end_of_value(start)
        left = right = n_left = n_right = 0.0
        for position in range(start, stop):
            if sorted_column.label_at(position) == LEFT:
                left, n_left = left + sorted_column.weight_at(position), n_left + sorted_column.cases_at(position)
            elif sorted_column.label_at(position) == RIGHT:
                right, n_right = right + sorted_column.weight_at(position), n_right + sorted_column.cases_at(position)
        if left + right > 0:
            side = LEFT if exceeds(left, right) else RIGHT if exceeds(right, left) else on_tie
            table[sorted_column.rank_at(start)] = side
            agreeing += max(left, right)
            n_agreeing += n_left if side == LEFT else n_right
            n_disagreeing += n_right if side == LEFT else n_left
        start = stop
    if min(n_agreeing, n_disagreeing) >= 2:
        found["agreeing"] = agreeing
