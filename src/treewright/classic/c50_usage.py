"""Attribute usage: for how many cases a classifier consults each column, and finds its value known."""

from collections.abc import Sequence

import numpy as np

from treewright.data.table import Table
from treewright.model.ensembles import Member
from treewright.model.firing import Firing, sift, start_batch
from treewright.model.nodes import LEAF
from treewright.model.routing import Routes, Visits, new_visits, share_out
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel

ROWS_IN_TASK = 16_384


def usage_counts(trials: Sequence[Member], table: Table, runner: Runner) -> Array:
    """For each column, the number of rows whose known value is used by any of the trials."""

    def count_part(first: int) -> Array:
        rows = np.arange(first, min(first + ROWS_IN_TASK, table.n_rows))
        is_used = np.zeros((len(rows), len(table.schema.columns)), bool)
        for trial in trials:
            if isinstance(trial, Tree):
                runner.call(mark_tests, trial.routes(table.cells), rows, new_visits(len(trial)), is_used)
            else:
                runner.call(mark_conditions, trial.firing(table.cells, rows), is_used)
        return (is_used & ~np.isnan(table.values[first : first + len(rows)])).sum(axis=0)

    return np.sum(runner.map(count_part, range(0, table.n_rows, ROWS_IN_TASK)), axis=0)


@kernel
def mark_tests(routes: Routes, rows: Array, visits: Visits, is_used: Array) -> None:
    """Set ``is_used[row, column]`` for each test of a tree that a row, or a share of it, reaches."""
    for position in range(len(rows)):
        for visit in range(share_out(routes, rows[position], 0, visits)):
            node = routes.nodes[visits.reached[visit]]
            is_used[position, node["column"]] |= node["kind"] != LEAF


@kernel
def mark_conditions(firing: Firing, is_used: Array) -> None:
    """Set ``is_used[row, column]`` for each condition of each rule that a row meets."""
    for start in range(0, len(firing.rows), len(firing.waiting)):
        n_waiting = start_batch(firing, start)
        for index in range(len(firing.rules) - 1):
            rule = firing.rules[index]
            for slot in range(sift(firing, index, n_waiting)):
                for place in range(rule["first"], rule["first"] + rule["n_conditions"]):
                    is_used[firing.met[slot], firing.conditions[place]["column"]] = True
