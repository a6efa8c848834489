"""rpart's complexity of each test: the alpha at which it stops paying for itself.

rpart works this out while it grows, left side first, with bounds that only approximate weakest-link pruning. Its trees
depend on the approximation, so the same steps are taken here, on a tree that is already grown.
"""

import math

import numpy as np

from treewright.model.nodes import LEAF, exceeds
from treewright.model.tree import Tree
from treewright.prune.cost_complexity import never_above_parents
from treewright.runtime import Array, Runner, kernel

STATE = np.dtype(
    [
        ("ceiling", "f8"),
        ("complexity", "f8"),
        ("risk", "f8"),  # With `splits`: what the subtree reports to its parent.
        ("splits", "f8"),
        ("visited", "i8"),  # How many of its children.
        ("is_folded", "?"),
    ],
    align=True,
)


def complexities(tree: Tree, alpha: float, runner: Runner) -> Array:
    """Each node's complexity. The tests that are kept are those above ``alpha``."""
    states = np.zeros(len(tree), STATE)
    states["complexity"] = alpha
    runner.call(walk_left_first, tree.nodes, tree.parents, tree.losses, float(alpha), states)
    return never_above_parents(tree, states["complexity"].copy())


@kernel
def walk_left_first(nodes: Array, parents: Array, risks: Array, alpha: float, states: Array) -> None:
    """Visit the nodes in rpart's order, and leave each one's complexity in ``states``."""
    index = 0
    states[0]["ceiling"] = math.inf if nodes[0]["is_forced"] else risks[0]
    while True:
        node, state, risk = nodes[index], states[index], risks[index]
        bound = min(risk, state["ceiling"])
        is_test = node["kind"] != LEAF and (exceeds(bound, alpha) or node["is_forced"])
        if is_test and state["visited"] < node["n_branches"]:
            left = node["first_child"]
            if state["visited"] == 1:
                by_subtree = (risk - states[left]["risk"]) / (states[left]["splits"] + 1)
                bound = min(state["ceiling"], max(by_subtree, risk - risks[left]))
            index = left + state["visited"]
            states[index]["ceiling"] = math.inf if node["is_forced"] else bound - alpha
            state["visited"] += 1
            continue
        if is_test:
            _sum_up(nodes, index, risks, states)
        if not is_test or not exceeds(state["complexity"], alpha):
            state["risk"], state["splits"] = risk, 0.0
        if index == 0:
            return
        index = parents[index]


@kernel
def _sum_up(nodes: Array, index: int, risks: Array, states: Array) -> None:
    """Work out a test's complexity. Children that would be pruned before it count as leaves, the weakest first."""
    node, state = nodes[index], states[index]
    while True:
        state["risk"], state["splits"], weakest = 0.0, node["n_branches"] - 1.0, -1
        for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
            below = states[child]
            state["risk"] += risks[child] if below["is_folded"] else below["risk"]
            state["splits"] += 0.0 if below["is_folded"] else below["splits"]
            if not below["is_folded"] and (weakest < 0 or below["complexity"] <= states[weakest]["complexity"]):
                weakest = child
        state["complexity"] = math.inf if node["is_forced"] else (risks[index] - state["risk"]) / state["splits"]
        if abs(state["complexity"]) <= 1e-12 * risks[index]:
            state["complexity"] = 0.0
        if weakest < 0 or not exceeds(state["complexity"], states[weakest]["complexity"]):
            return
        states[weakest]["is_folded"] = True
