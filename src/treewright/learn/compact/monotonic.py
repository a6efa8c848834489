"""Monotonic constraints, which hold across the whole tree.

A row can be moved from one leaf to another by changing one column alone if the two part at a test of that column, and
their other conditions overlap. Each such pair of leaves must have its rates in the column's direction.
"""

import math

from treewright.learn.compact.draft import NO_NODE, DraftTree, list_nodes
from treewright.runtime import Array, kernel


@kernel
def rate_bounds(columns: Array, draft: DraftTree, leaf: int, waiting: Array) -> tuple[float, float, int]:
    """Find the lowest and highest rate that the other leaves allow a leaf, and one that it is in conflict with."""
    nodes, rate = draft.nodes, draft.nodes[leaf]["rate"]
    lowest, highest, rival = -math.inf, math.inf, NO_NODE
    child = leaf
    while nodes[child]["parent"] != NO_NODE:
        index = nodes[child]["parent"]
        fork, count = nodes[index], 0
        column, is_left = fork["column"], fork["left"] == child
        direction, child = columns[column]["direction"], index
        if direction and not _tests_presence(columns, draft, index):
            waiting[0], count = fork["right"] if is_left else fork["left"], 1
        while count:
            count -= 1
            other = waiting[count]
            node = nodes[other]
            draft.header[0]["work"] += 40
            if node["is_split"]:
                for side in range(2):
                    if node["column"] == column or _overlaps(columns, draft, leaf, other, side):
                        waiting[count] = node["right"] if side else node["left"]
                        count += 1
            elif is_left == (direction > 0):
                highest = min(highest, node["rate"])
                rival = other if node["rate"] < rate else rival
            else:
                lowest = max(lowest, node["rate"])
                rival = other if node["rate"] > rate else rival
    return lowest, highest, rival


@kernel
def _tests_presence(columns: Array, draft: DraftTree, index: int) -> bool:
    """Whether a test of an ordered column sends all its known values left."""
    return draft.sides[index, columns[draft.nodes[index]["column"]]["unknown_bin"] - 1] == 0


@kernel
def _overlaps(columns: Array, draft: DraftTree, leaf: int, test: int, side: int) -> bool:
    """Whether one side of a test shares some bin with each condition on that column in the path to a leaf."""
    nodes, column = draft.nodes, draft.nodes[test]["column"]
    child = leaf
    while nodes[child]["parent"] != NO_NODE:
        index = nodes[child]["parent"]
        if nodes[index]["column"] == column:
            own_side, n_shared = int(nodes[index]["right"] == child), 0
            for code in range(columns[column]["unknown_bin"] + 1):
                n_shared += int(draft.sides[index, code] == own_side) & int(draft.sides[test, code] == side)
            if not n_shared:
                return False
        child = index
    return True


@kernel
def prune_to_limits(columns: Array, draft: DraftTree, least_rows: int, listed: Array, waiting: Array) -> None:
    """Undo tests until every leaf has enough rows and no two are in conflict. Of two tests, the lesser one goes.

    The nodes' costs must be up to date, and are not so afterwards.
    """
    nodes, is_changed = draft.nodes, True
    while is_changed:
        is_changed = False
        for leaf in listed[1 : list_nodes(nodes, draft.header[0]["root"], False, listed)]:
            if nodes[leaf]["is_split"]:
                continue
            rival = leaf if nodes[leaf]["n_rows"] < least_rows else rate_bounds(columns, draft, leaf, waiting)[2]
            if rival != NO_NODE:
                own, other = nodes[nodes[leaf]["parent"]], nodes[nodes[rival]["parent"]]
                lesser = own if own["loss"] - own["cost"] < other["loss"] - other["cost"] else other
                lesser["is_split"], is_changed = False, True
                break
