"""The tests that C4.5 weighed at each node of a grown tree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.engine.grow import grow
from treewright.engine.ranking import RankedTable, rank
from treewright.engine.thresholds import snapped
from treewright.engine.workshop import Plan
from treewright.learn.c45.rule import rule_maker
from treewright.learn.c45.settings import C45Settings
from treewright.model.nodes import THRESHOLD
from treewright.model.predict import rows_by_branch
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


class Candidate(NamedTuple):
    column: int
    n_branches: int
    threshold: float | None
    gain: float
    information: float


def candidates_by_node(
    tree: Tree, table: Table, rows: Array, settings: C45Settings, runner: Runner
) -> Iterator[tuple[int, list[Candidate]]]:
    """Each test's index and candidates, in preorder, for a tree that was grown on ``rows``.

    Each node is scored afresh on its own cases, so that growing need not keep a record.
    """
    whole = rank(table, runner)
    waiting = [(0, rows, table.weights_of(rows))] if tree.children(0) else []
    while waiting:
        index, rows, weights = waiting.pop()
        at_node = Table(table.schema, table.values[rows], table.labels[rows], weights)
        yield index, _candidates(at_node, whole, settings, runner)
        branches = rows_by_branch(tree, index, at_node.cells, np.arange(len(rows)), runner)
        unknown = np.setdiff1d(np.arange(len(rows)), np.concatenate(branches))
        for child, own in reversed(list(zip(tree.children(index), branches, strict=True))):
            if tree.children(child):
                shared = weights[unknown] * tree.nodes["weight"][child] / tree.nodes["weight"][index]
                waiting.append((child, rows[np.append(own, unknown)], np.append(weights[own], shared)))


def _candidates(at_node: Table, whole: RankedTable, settings: C45Settings, runner: Runner) -> list[Candidate]:
    ranked = rank(at_node, runner)
    rule = rule_maker(ranked, settings)()
    # Only the root is scored, so only one thread ever writes to this rule.
    grow(ranked, lambda: rule, Plan(max_depth=1), runner)
    found = []
    for column in np.flatnonzero(rule.candidates["n_branches"]).tolist():
        best, threshold = rule.candidates[column], None
        if best["kind"] == THRESHOLD:
            below, above = whole.distinct(column).searchsorted(ranked.distinct(column)[[best["below"], best["above"]]])
            threshold = float(snapped(whole.distinct(column), below, above, settings.precision == "single"))
        found.append(Candidate(column, best["n_branches"], threshold, best["gain"], best["information"]))
    return found
