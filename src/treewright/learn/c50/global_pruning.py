"""C5.0's second pruning: cut the tests that save least for each leaf, until the errors rise by a standard error."""

import math
from typing import Any

import numpy as np

from treewright.learn.c50.candidates import single
from treewright.learn.collapsing import count_errors, errors_as_leaf
from treewright.model.nodes import LEAF, NOT_APPLICABLE_BRANCH, make_leaf
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel

LEAST_WEIGHT_TO_ENTER = 0.1
LEAST_WEIGHT_TO_COUNT = 1e-3
# Finer than the rounding to 32 bits, which is part of the method, and coarser than the noise of adding up.
NOISE = 1e-10

# A test, in postorder. Its descendants start at the position `first`.
LINK = np.dtype([("node", "i8"), ("first", "i8"), ("saving", "f8"), ("n_leaves", "i8"), ("complexity", "f8")])


def prune_globally(tree: Tree, errors: float, n_cases: int, runner: Runner) -> Tree:
    """Cut a tree's weakest tests, in place, and compact it. ``errors`` are its errors on the training cases."""
    runner.call(count_errors, tree.nodes, tree.class_weights)
    order = postorder(tree, LEAST_WEIGHT_TO_ENTER, runner)
    links = np.zeros(np.count_nonzero(tree.nodes["n_branches"][order]), LINK)
    links["node"] = order[tree.nodes["n_branches"][order] > 0]
    scratch = np.empty((3, len(tree)), np.int64)
    allowance = math.sqrt(max(errors * (1 - errors / n_cases), 0.0))
    runner.call(cut_weakest, tree.nodes, tree.class_weights, tree.parents, links, allowance, scratch)
    return tree.compacted(runner)


@kernel
def cut_weakest(
    nodes: Array, class_weights: Array, parents: Array, links: Array, allowance: float, scratch: Array
) -> None:
    """Make leaves of the tests that save least for each leaf, until the allowance of errors is spent."""
    n_leaves, positions, chosen = scratch[0], scratch[1], scratch[2]
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        n_leaves[index], positions[index] = node["kind"] == LEAF and node["weight"] > LEAST_WEIGHT_TO_COUNT, -1
        for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
            n_leaves[index] += n_leaves[child]
    for position in range(len(links)):
        link, index = links[position], links[position]["node"]
        node, positions[index], link["first"] = nodes[index], position, position
        for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
            if positions[child] >= 0:
                link["first"] = min(link["first"], links[positions[child]]["first"])
        saving = errors_as_leaf(nodes, class_weights, index) - node["estimate"]
        _set_figures(link, saving, 0 if node["is_forced"] else n_leaves[index])

    while allowance > 0:
        count, cost = _weakest(links, allowance, chosen), 0.0
        for turn in range(count):
            cost += links[chosen[turn]]["saving"]
        if not count or cost > allowance:
            return
        allowance -= cost
        for turn in range(count):
            link = links[chosen[turn]]
            index, saving, n_lost = link["node"], link["saving"], link["n_leaves"] - 1
            make_leaf(nodes[index])
            for position in range(link["first"], chosen[turn] + 1):
                _set_figures(links[position], 0.0, 0)
            while index:
                index = parents[index]
                above = links[positions[index]]
                _set_figures(above, above["saving"] - saving, above["n_leaves"] - n_lost)


@kernel
def _set_figures(link: Any, saving: float, n_leaves: int) -> None:
    link["saving"], link["n_leaves"] = saving, n_leaves
    link["complexity"] = saving / (n_leaves - 1) if n_leaves > 1 else math.nan


@kernel
def _weakest(links: Array, allowance: float, chosen: Array) -> int:
    """List the positions of the tests to cut together; return how many."""
    least, count = math.inf, 0
    for position in range(len(links)):
        link = links[position]
        if link["complexity"] <= least + NOISE and link["saving"] <= allowance:
            if link["complexity"] < least - NOISE:
                least, count = single(link["complexity"]), 0
            while count and chosen[count - 1] >= link["first"]:
                count -= 1
            chosen[count] = position
            count += 1
    return count


def postorder(tree: Tree, least_weight: float, runner: Runner) -> Array:
    """List the nodes in C5.0's order: children before parents, and branches in turn, that of N/A first.

    A branch of no more than ``least_weight`` is not entered.
    """
    order, waiting = np.empty((2, len(tree)), np.intp)
    return order[runner.call(list_backwards, tree.nodes, least_weight, order, waiting) :]


@kernel
def list_backwards(nodes: Array, least_weight: float, order: Array, waiting: Array) -> int:
    """Fill ``order`` from its end; return where it starts."""
    start, n_waiting, waiting[0] = len(order), 1, 0
    while n_waiting:
        start, n_waiting = start - 1, n_waiting - 1
        order[start] = waiting[n_waiting]
        node = nodes[order[start]]
        for turn in range(node["n_branches"]):
            is_turned = node["has_not_applicable"] and turn <= NOT_APPLICABLE_BRANCH
            waiting[n_waiting] = node["first_child"] + ((turn + NOT_APPLICABLE_BRANCH) % 3 if is_turned else turn)
            n_waiting += int(nodes[waiting[n_waiting]]["weight"] > least_weight)
    return start
