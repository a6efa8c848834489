"""The tests that C4.5 weighed at each node of a grown tree."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.engine import GrowerParams, RankedTable, grow, rank
from treewright.engine.splitting.thresholds import snapped
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45.splitter import splitter_maker
from treewright.learn.node_rows import rows_at_tests
from treewright.model.nodes import THRESHOLD
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


class ScoredSplit(NamedTuple):
    """One column's best split at a node, with C4.5's figures for it."""

    column: int
    n_branches: int
    threshold: float | None
    gain: float
    information: float


def candidates_by_node(
    tree: Tree, table: Table, rows: Array, settings: C45Settings, runner: Runner
) -> Iterator[tuple[int, list[ScoredSplit]]]:
    """Each test's index and candidates, in preorder, for a tree that was grown on ``rows``.

    Each node is scored afresh on its own cases, so that growing need not keep a record.
    """
    whole = rank(table, runner)
    for at in rows_at_tests(tree, table, rows, table.weights_of(rows), runner):
        yield at.node, _candidates(replace(table.take(at.rows), weights=at.weights), whole, settings, runner)


def _candidates(at_node: Table, whole: RankedTable, settings: C45Settings, runner: Runner) -> list[ScoredSplit]:
    ranked = rank(at_node, runner)
    splitter = splitter_maker(ranked, settings)()
    # Only the root is scored, so only one thread ever writes to this splitter.
    grow(ranked, lambda: splitter, GrowerParams(max_depth=1), runner)
    found = []
    for column in np.flatnonzero(splitter.candidates["n_branches"]).tolist():
        best, threshold = splitter.candidates[column], None
        if best["kind"] == THRESHOLD:
            below, above = whole.distinct(column).searchsorted(ranked.distinct(column)[[best["below"], best["above"]]])
            threshold = float(snapped(whole.distinct(column), below, above, settings.precision == "single"))
        found.append(ScoredSplit(column, best["n_branches"], threshold, best["gain"], best["information"]))
    return found
