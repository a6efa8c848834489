"""Growing one C4.5 tree."""

from collections.abc import Callable

import numpy as np

from treewright.engine.grow import grow
from treewright.engine.ranking import RankedTable
from treewright.kernels import Array, Runner
from treewright.learn.c45.candidates import EPSILON
from treewright.learn.c45.rule import C45Rule
from treewright.learn.c45.settings import C45Settings
from treewright.model.nodes import THRESHOLD
from treewright.model.tree import Tree
from treewright.prune.best_first import keep_best_first
from treewright.prune.collapse import collapse


def grow_c45(ranked: RankedTable, make_rule: Callable[[], C45Rule], settings: C45Settings, runner: Runner) -> Tree:
    tree = collapse(grow(ranked, make_rule, runner), EPSILON, runner)
    if settings.max_leaf_nodes is not None:
        tree = collapse(keep_best_first(tree, tree.bits_saved(), settings.max_leaf_nodes, runner), EPSILON, runner)
    nodes = tree.nodes
    cuts = np.flatnonzero(nodes["kind"] == THRESHOLD)
    columns = nodes["column"][cuts]
    below, above = nodes["threshold"][cuts].astype(np.intp), nodes["upper"][cuts].astype(np.intp)
    thresholds = np.empty(len(cuts))
    for column in np.flatnonzero(np.bincount(columns)):
        own = np.flatnonzero(columns == column)
        single = tree.schema.precision == "single" and tree.schema.columns[column].kind == "number"
        thresholds[own] = snapped(ranked.distinct[column], below[own], above[own], single)
    nodes["threshold"][cuts] = nodes["lower"][cuts] = nodes["upper"][cuts] = thresholds
    return tree


def snapped(distinct: Array, below: Array, above: Array, single: bool) -> Array:
    """For cuts between two ranks: the largest value in the whole table that does not pass the midpoint."""
    with np.errstate(invalid="ignore"):
        middle = distinct[below] / 2 + distinct[above] / 2
    if single:
        middle = middle.astype(np.float32).astype(np.float64)
    # The midpoint of adjacent numbers can round up to the higher, and that of two infinities is not a number.
    return distinct[np.minimum(np.maximum(distinct.searchsorted(middle, "right") - 1, below), above - 1)]
