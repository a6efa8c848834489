"""Growing a subtree of a draft greedily, the best leaf first."""

import math
from typing import NamedTuple

import numpy as np

from treewright.learn.compact.draft import (
    NO_NODE,
    DraftTree,
    SearchProblem,
    add_children,
    copy_test,
    divide_rows,
    list_nodes,
)
from treewright.learn.compact.monotonic import rate_bounds
from treewright.learn.compact.objective import LOG_LOSS
from treewright.learn.compact.pruning import price_of
from treewright.learn.compact.splitter import SplitFinder, enter_rows, find_split
from treewright.runtime import Array, Runner, kernel

# A test that earns this share of its price is grown on, since the tests below it may pay for it.
LEAST_SHARE_OF_PRICE = 0.4


class Scratch(NamedTuple):
    """One thread's buffers: lists of nodes, lists of rows, and figures for pruning and polishing."""

    listed: Array
    waiting: Array
    frontier: Array
    spare_rows: Array
    saved_rows: Array
    visitors: Array
    differences: Array
    unit_losses: Array
    costs: Array


def new_scratch(problem: SearchProblem, n_nodes: int, runner: Runner) -> Scratch:
    """Allocate the buffers for a draft whose pool has this many nodes."""
    n_rows, limits = len(problem.objective.labels), problem.limits
    differences = runner.empty(n_rows)
    differences[:] = 0.0
    return Scratch(
        listed=runner.empty(n_nodes, np.int64),
        waiting=runner.empty(3 * n_nodes, np.int64),
        frontier=runner.empty(n_nodes, np.int64),
        spare_rows=runner.empty(n_rows, np.uint32),
        saved_rows=runner.empty(n_rows, np.uint32),
        visitors=runner.empty(n_rows, np.uint32),
        differences=differences,
        unit_losses=np.empty(len(problem.slots)),
        costs=runner.empty(n_nodes * min(limits.most_leaves, limits.most_depth + 1)),
    )


@kernel
def grow(
    problem: SearchProblem, draft: DraftTree, splitter: SplitFinder, scratch: Scratch, top: int, most_leaves: int
) -> None:
    """Give each leaf below ``top`` a bud, and open the best buds until the subtree has this many leaves."""
    nodes, frontier = draft.nodes, scratch.frontier
    count = n_budded = 0
    for index in scratch.listed[: list_nodes(nodes, top, False, scratch.listed)]:
        frontier[count] = index
        count += int(not nodes[index]["is_split"])
    while True:
        for index in frontier[n_budded:count]:
            if not nodes[index]["is_searched"]:
                _find_bud(problem, draft, splitter, scratch, index)
        best, most_gain = -1, 0.0
        for position in range(count if count < most_leaves else 0):
            node = nodes[frontier[position]]
            if node["left"] != NO_NODE:
                gain = node["loss"] - nodes[node["left"]]["loss"] - nodes[node["right"]]["loss"]
                gain -= LEAST_SHARE_OF_PRICE * price_of(problem.objective, node)
                if gain > most_gain:
                    best, most_gain = position, gain
        if best < 0:
            return
        node = nodes[frontier[best]]
        node["is_split"] = True
        frontier[best] = frontier[count - 1]
        frontier[count - 1], frontier[count] = node["left"], node["right"]
        n_budded, count = count - 1, count + 1


@kernel
def _find_bud(problem: SearchProblem, draft: DraftTree, splitter: SplitFinder, scratch: Scratch, index: int) -> None:
    """Give a leaf its best test and two children, if the limits allow any."""
    node, request, objective, limits = draft.nodes[index], splitter.request[0], problem.objective, problem.limits
    node["is_searched"] = True
    may_split = node["depth"] < limits.most_depth and node["n_rows"] >= 2 * limits.least_rows
    is_nearly_pure = objective.kind == LOG_LOSS and node["loss"] <= objective.bit_price + objective.test_price
    if not may_split or is_nearly_pure or draft.header[0]["n_free"] < 2:
        return
    if limits.is_monotonic:
        request["lowest"], request["highest"], _ = rate_bounds(problem.bins.columns, draft, index, scratch.waiting)
    enter_rows(problem, splitter, draft.rows[node["start"] : node["end"]], draft.sums[index])
    request["cost"] = math.inf
    draft.header[0]["work"] += find_split(problem, splitter)
    if request["column"] >= 0:
        copy_test(problem.bins.columns, request, splitter.sides, draft, index)
        add_children(draft, index)
        divide_rows(problem, draft, index, scratch.spare_rows)
