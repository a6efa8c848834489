"""Choosing, exactly, which of a draft's tests and buds to use."""

import math
from typing import Any

from treewright.learn.compact.draft import NO_NODE, DraftTree, SearchProblem, list_nodes
from treewright.learn.compact.objective import SearchObjective
from treewright.runtime import Array, kernel


@kernel
def price_of(objective: SearchObjective, node: Any) -> float:
    """What a node's test adds to the objective."""
    return objective.test_price + objective.bit_price * node["bits"] + objective.depth_price * node["depth"]


@kernel
def _cost_with_test(objective: SearchObjective, nodes: Array, node: Any, cost_below: float) -> float:
    """A node's cost if its test is used, given that of its two subtrees.

    Their gain is discounted, and the more so the more rows must pass this test first. So of two orders of the same
    tests, the one that gains most at the top wins.
    """
    gain_below = nodes[node["left"]]["loss"] + nodes[node["right"]]["loss"] - cost_below
    return cost_below + price_of(objective, node) + objective.discount * node["n_rows"] * gain_below


@kernel
def add_up_costs(objective: SearchObjective, draft: DraftTree, listed: Array) -> float:
    """Bring the cost and the number of leaves of each node in use up to date; return the root's cost."""
    nodes, root = draft.nodes, draft.header[0]["root"]
    count = list_nodes(nodes, root, False, listed)
    for position in range(count - 1, -1, -1):
        node = nodes[listed[position]]
        node["cost"], node["n_leaves"] = node["loss"], 1
        if node["is_split"]:
            left, right = nodes[node["left"]], nodes[node["right"]]
            node["cost"] = _cost_with_test(objective, nodes, node, left["cost"] + right["cost"])
            node["n_leaves"] = left["n_leaves"] + right["n_leaves"]
    draft.header[0]["work"] += 20 * count
    return nodes[root]["cost"]


@kernel
def prune(problem: SearchProblem, draft: DraftTree, listed: Array, costs: Array) -> None:
    """Use just the tests that give the least cost within the limit on leaves."""
    nodes, root = draft.nodes, draft.header[0]["root"]
    listed = listed[: list_nodes(nodes, root, True, listed)]
    for position in range(len(listed) - 1, -1, -1):
        node = nodes[listed[position]]
        node["cost"], node["n_leaves"], node["is_split"], node["evidence"] = node["loss"], 1, False, 0.0
        if node["left"] != NO_NODE:
            left, right = nodes[node["left"]], nodes[node["right"]]
            cost = _cost_with_test(problem.objective, nodes, node, left["cost"] + right["cost"])
            saving = node["log_loss"] - left["log_loss"] - right["log_loss"]
            evidence = left["evidence"] + right["evidence"] + saving - problem.objective.least_evidence * node["bits"]
            if cost < node["loss"] and evidence > 0:
                node["evidence"] = evidence
                node["cost"], node["n_leaves"], node["is_split"] = cost, left["n_leaves"] + right["n_leaves"], True
    if nodes[root]["n_leaves"] > problem.limits.most_leaves:
        listed = listed[: list_nodes(nodes, root, False, listed)]
        _tabulate_costs(problem, draft, listed, costs)
        _share_out_leaves(nodes, listed, costs)


@kernel
def _tabulate_costs(problem: SearchProblem, draft: DraftTree, listed: Array, costs: Array) -> None:
    """Find each subtree's least cost with at most 1, 2... ``n_leaves`` leaves, from those of its children."""
    nodes, end = draft.nodes, 0
    for position in range(len(listed) - 1, -1, -1):
        node = nodes[listed[position]]
        node["n_leaves"], node["first_cost"] = min(node["n_leaves"], problem.limits.most_leaves), end
        costs[end] = node["loss"]
        for n_leaves in range(2, node["n_leaves"] + 1):
            cost = _cost_with_test(problem.objective, nodes, node, _best_share(nodes, node, n_leaves, costs)[0])
            costs[end + n_leaves - 1] = min(cost, node["loss"])
        end += node["n_leaves"]
        draft.header[0]["work"] += node["n_leaves"] * (8 + node["n_leaves"] // 4)


@kernel
def _best_share(nodes: Array, node: Any, n_leaves: int, costs: Array) -> tuple[float, int]:
    """Share some leaves between a node's children; return the least cost, and how many the left one gets."""
    left, right = nodes[node["left"]], nodes[node["right"]]
    least, best = math.inf, 1
    for on_left in range(max(n_leaves - right["n_leaves"], 1), min(left["n_leaves"], n_leaves - 1) + 1):
        cost = costs[left["first_cost"] + on_left - 1] + costs[right["first_cost"] + n_leaves - on_left - 1]
        if cost < least:
            least, best = cost, on_left
    return least, best


@kernel
def _share_out_leaves(nodes: Array, listed: Array, costs: Array) -> None:
    """Hand the root's leaves down the tree. A node that does best as one leaf switches its test off."""
    for index in listed:
        node = nodes[index]
        if node["is_split"]:
            n_leaves = node["n_leaves"]
            node["is_split"] = costs[node["first_cost"] + n_leaves - 1] < node["loss"]
            on_left = _best_share(nodes, node, n_leaves, costs)[1]
            nodes[node["left"]]["n_leaves"], nodes[node["right"]]["n_leaves"] = on_left, max(n_leaves - on_left, 1)
