"""What a row must meet to get to a node of a tree, as data."""

import numpy as np

from treewright.model.nodes import THRESHOLD, VALUES
from treewright.model.rules import ABOVE, AMONG, AT_MOST, Condition
from treewright.model.tree import Tree


def branch_conditions(tree: Tree, index: int) -> list[Condition]:
    """The condition of each branch of a test."""
    test = tree.nodes[index]
    column, branches = int(test["column"]), range(test["n_branches"])
    if test["kind"] == THRESHOLD:
        return [Condition(column, kind, float(test["threshold"])) for kind in (AT_MOST, ABOVE)]
    if test["kind"] == VALUES:
        return [Condition(column, AMONG, levels=(branch,)) for branch in branches]
    table = tree.branch_of_level(index)
    return [Condition(column, AMONG, levels=tuple(np.flatnonzero(table == branch).tolist())) for branch in branches]
