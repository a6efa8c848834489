"""The kernels of error-based pruning.

Once a test's branches are pruned, it stays, becomes a leaf, or gives way to its main branch (*subtree raising*),
whichever is expected to make the fewest errors. Here the main branch of A is B:

    stays: 9.1 errors        a leaf: 11.0        B raised: 8.7
      A                        x                   B
      |-- B                                        |-- x
      |   |-- x                                    '-- y
      |   '-- y
      '-- y

B is measured with all of A's cases, those of the other branch too. Once raised, it is pruned again with them.
The recursion is spelt out as a stack of work items. Where C4.5 and C5.0 part, a ``PruningPolicy`` decides.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.engine.partition import (
    BUFFER_FULL,
    FINISHED,
    PAUSED,
    WORK_BETWEEN_PAUSES,
    WORK_ITEM_FIELDS,
    Branches,
    assemble_cases,
    describe_child,
    partition_cases,
    row_ahead,
    share_unknowns,
    size_of,
    weigh_branches,
)
from treewright.model.nodes import LEAF, TOLERANCE, exceeds, make_leaf, total
from treewright.model.routing import DESCENT_SCRATCH, Routes, descend
from treewright.prune.error_based.policy import PruningPolicy
from treewright.runtime import Array, kernel, signed, unsigned

# What a work item does.
PRUNE = 0  # Send the cases to a test's children, and prune those.
DECIDE = 1  # Weigh up a test whose children are pruned.
MEASURE = 2  # Add to the estimate of a main branch that is tried with all its parent's cases.
CONCLUDE = 3  # Finish deciding, now that the estimate is complete.

# Why `prune_depth_first` returned, besides the engine's reasons: a main branch is to be grown again, then raised.
NEEDS_REGROWTH = 3

WORK_ITEM = np.dtype(
    [
        *WORK_ITEM_FIELDS,
        ("task", "i8"),
        ("main", "i8"),
        ("depth", "i8"),
        ("is_irregular", "?"),
        ("is_raised", "?"),  # It lies in a subtree that has been raised, where nothing is grown again.
    ],
    align=True,
)

# What pruning remembers of each node.
NOTE = np.dtype(
    [
        ("n_cases", "i4"),  # How many cases it was last pruned with.
        ("parent", "i4"),
        ("start", "i8"),  # Where its cases lie among its parent's.
        ("stop", "i8"),
        ("pool", "f8"),  # The estimate of its light branches, which are scored together.
        ("pools", "f8"),  # The same, summed over its subtree.
        ("tried_estimate", "f8"),
        ("is_light", "?"),  # Its own estimate is no part of its parent's.
        ("is_irregular", "?"),  # Here or below, cases are shared out, or a light branch is no up-to-date leaf.
        ("is_partitioned", "?"),  # Its cases still lie as growing left them, branch by branch.
        ("trial", "i1"),  # How a leaf's `tried_estimate` stands to the cases that a trial has added to it.
    ],
    align=True,
)

UNTRIED, STALE, TRIED = range(3)
CASES_IN_BATCH = 1024

# The simpler tree wins unless it is worse by more than this many errors.
SLACK = 0.1 + TOLERANCE

# Positions in `WorkStack.counts`.
N_ITEMS, N_DEFERRED, N_CHANGES, N_RESERVED = range(4)


class PruningState(NamedTuple):
    """The tree that is being pruned, which all threads share. Each works on subtrees of its own."""

    routes: Routes
    class_weights: Array
    notes: Array
    tried_class_weights: Array
    policy: PruningPolicy


class WorkStack(NamedTuple):
    """One thread's work items. If ``defers_below`` is set, only nodes that large are pruned, and the rest wait."""

    cases: Array
    work_items: Array
    deferred: Array
    defers_below: int
    counts: Array
    measured: Array  # The estimate so far, and the limit beyond which it no longer matters.
    batch: Array  # Four rows of scratch for the cases that a trial sends down together.
    pool: Array


def new_work_stack(cases: Array, most_items: int, n_classes: int, defers_below: int = 0) -> WorkStack:
    """Make one thread's empty stack."""
    items, deferred = np.zeros(most_items, WORK_ITEM), np.zeros(64 if defers_below else 0, WORK_ITEM)
    counts, batch = np.zeros(4, np.int64), np.empty((4, CASES_IN_BATCH), np.intp)
    return WorkStack(cases, items, deferred, defers_below, counts, np.zeros(2), batch, np.zeros(n_classes))


@kernel
def prune_depth_first(pruning: PruningState, stack: WorkStack, branches: Branches) -> int:
    """Work through a stack of work items until none is left or Python must step in; return why."""
    items, counts = stack.work_items, stack.counts
    work = 0
    while counts[N_ITEMS]:
        item = items[counts[N_ITEMS] - 1]
        node = pruning.routes.nodes[item["node"]]
        is_shared = item["shared_start"] < item["shared_stop"]
        if work > WORK_BETWEEN_PAUSES:
            return PAUSED
        if stack.defers_below and (item["task"] != PRUNE or size_of(item) < stack.defers_below):
            if counts[N_DEFERRED] == len(stack.deferred):
                return BUFFER_FULL
            stack.deferred[counts[N_DEFERRED]] = item
            counts[N_DEFERRED] += 1
            counts[N_ITEMS] -= 1
        elif item["task"] == DECIDE:
            _start_deciding(pruning, stack, item, branches)
        elif item["task"] == CONCLUDE:
            if not _conclude(pruning, stack, item):
                weight = pruning.routes.nodes[item["main"]]["weight"]
                if not item["is_raised"] and exceeds(pruning.policy.regrows_below * node["weight"], weight):
                    return NEEDS_REGROWTH
                _raise_main(pruning, stack, item)
        elif item["task"] == MEASURE and stack.measured[0] > stack.measured[1]:
            counts[N_ITEMS] -= 1
        else:
            if counts[N_ITEMS] + node["n_branches"] + 1 > len(items):
                return BUFFER_FULL
            if is_shared:
                item["top"] = max(item["top"], counts[N_RESERVED])
                if item["top"] + size_of(item) > len(stack.cases):
                    return BUFFER_FULL
                assemble_cases(item, stack.cases, stack.cases[item["top"] :])
                item["start"], item["stop"] = item["top"], item["top"] + size_of(item)
                item["top"] = item["stop"]
                item["shared_start"] = item["shared_stop"] = 0
                if stack.defers_below:
                    # Deferred work items still point at their cases.
                    counts[N_RESERVED] = item["top"]
            work += 4 * size_of(item)
            _send_to_children(pruning, stack, item, branches)
    return FINISHED


@kernel
def _send_to_children(pruning: PruningState, stack: WorkStack, item: Any, branches: Branches) -> None:
    """Partition a test's cases, settle the children that are leaves, and stack the others."""
    routes, counts, policy, parent = pruning.routes, stack.counts, pruning.policy, item["node"]
    node, task, start, top = routes.nodes[parent], item["task"], item["start"], item["top"]
    depth, is_raised = item["depth"] + 1, item["is_raised"]
    cases, n_branches = stack.cases[start : item["stop"]], signed(node["n_branches"])
    is_partitioned, pruning.notes[parent]["is_partitioned"] = pruning.notes[parent]["is_partitioned"], False
    excess = 0.0
    if is_partitioned:
        known = _recall_branches(pruning, node, branches)
    else:
        for position in range(len(cases)):
            routes.cells.expect(row_ahead(cases, position), signed(node["column"]))
            branch = routes.route(node, signed(cases[position]["row"]))
            branches.of_case[position] = n_branches if branch < 0 else branch
        known = weigh_branches(branches, cases, n_branches)
        excess = policy.apportion(branches, n_branches, known)
        share_unknowns(branches, n_branches, known)
    n_unknown = len(cases) - branches.starts[n_branches]

    must_partition, pooled = False, 0.0
    if task == PRUNE:
        item["task"], item["is_irregular"] = DECIDE, n_unknown > 0
    else:
        counts[N_ITEMS] -= 1
    for branch in range(n_branches):
        index = node["first_child"] + branch
        child, note, class_weights = routes.nodes[index], pruning.notes[index], branches.class_weights[branch]
        n_known, weight = branches.starts[branch + 1] - branches.starts[branch], total(class_weights)
        size = weight - excess * branches.weights[branch] / known if excess else weight
        is_empty, is_light = size < policy.empty_weight, exceeds(policy.least_weight, size)
        if task == PRUNE:
            note["start"], note["stop"] = start + branches.starts[branch], start + branches.starts[branch + 1]
            note["parent"], note["is_light"] = parent, is_light
            item["is_irregular"] |= (is_light and child["kind"] != LEAF) or (is_empty and n_known + child["weight"] > 0)
            must_partition |= child["kind"] != LEAF
        if is_light and not is_empty:
            pooled = _add_to_pool(stack.pool, pooled, class_weights, size)
        if is_empty or (is_light and task != PRUNE):
            continue
        # Raising only ever adds cases, so as many cases of the same weight are the same cases.
        is_settled = note["n_cases"] == n_known + n_unknown and abs(weight - child["weight"]) <= 1e-12 * weight
        if task == PRUNE and not is_settled:
            note["n_cases"], child["weight"] = n_known + n_unknown, weight
            child["n_cases"] = n_known + n_unknown if n_known else 0
            child["label"] = policy.majority(class_weights, signed(child["label"]))
            for label in range(len(class_weights)):
                pruning.class_weights[index, label] = class_weights[label]
            if not n_known:
                make_leaf(child)
        if is_settled or child["kind"] == LEAF or not n_known:
            estimate = child["estimate"] if is_settled else policy.leaf_estimate(class_weights, weight)
            if task == PRUNE:
                child["estimate"] = estimate
            else:
                stack.measured[0] += estimate
        else:
            waiting = stack.work_items[counts[N_ITEMS]]
            describe_child(waiting, branches, branch, n_branches, start, known)
            waiting["node"], waiting["task"], waiting["top"] = index, task, top
            waiting["depth"], waiting["is_raised"] = depth, is_raised
            counts[N_ITEMS] += 1
            must_partition = True
    if task == PRUNE:
        pruning.notes[parent]["pool"] = policy.leaf_estimate(stack.pool, pooled)
    else:
        stack.measured[0] += policy.leaf_estimate(stack.pool, pooled)
    if must_partition and not is_partitioned:
        partition_cases(branches, cases, n_branches)


@kernel
def _add_to_pool(pool: Array, pooled: float, class_weights: Array, weight: float) -> float:
    """Add a light branch to the pool, and return its new weight. While that is 0, its class weights mean nothing."""
    for label in range(len(pool)):
        pool[label] = class_weights[label] + (pool[label] if pooled else 0.0)
    return pooled + weight


@kernel
def _recall_branches(pruning: PruningState, node: Any, branches: Branches) -> float:
    """Fill in what weighing the branches would find, from the figures of the grown tree."""
    branches.starts[0] = 0
    for branch in range(node["n_branches"]):
        index = node["first_child"] + branch
        branches.starts[branch + 1] = branches.starts[branch] + pruning.routes.nodes[index]["n_cases"]
        branches.weights[branch] = pruning.routes.nodes[index]["weight"]
        for label in range(pruning.class_weights.shape[1]):
            branches.class_weights[branch, label] = pruning.class_weights[index, label]
    branches.starts[node["n_branches"] + 1] = branches.starts[node["n_branches"]]
    return node["weight"]


@kernel
def _start_deciding(pruning: PruningState, stack: WorkStack, item: Any, branches: Branches) -> None:
    """Find the estimate of the main branch with all this node's cases, or stack the work items that will."""
    nodes, notes = pruning.routes.nodes, pruning.notes
    node, note = nodes[item["node"]], notes[item["node"]]
    node["estimate"], note["pools"], note["is_irregular"] = note["pool"], note["pool"], item["is_irregular"]
    for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
        if not notes[child]["is_light"]:
            node["estimate"] += nodes[child]["estimate"]
            if nodes[child]["kind"] != LEAF:
                note["pools"] += notes[child]["pools"]
                note["is_irregular"] |= notes[child]["is_irregular"]
    item["task"], item["main"] = CONCLUDE, pruning.policy.main_child(nodes, node)
    stack.measured[1] = node["estimate"] + SLACK
    if item["main"] < 0:
        stack.measured[0] = math.inf
    elif item["is_irregular"] or notes[item["main"]]["is_irregular"] or not _add_others(pruning, stack, item, branches):
        stack.measured[0] = 0.0
        stack.work_items[stack.counts[N_ITEMS]] = item
        trial = stack.work_items[stack.counts[N_ITEMS]]
        trial["node"], trial["task"] = item["main"], MEASURE
        stack.counts[N_ITEMS] += 1


@kernel
def _add_others(pruning: PruningState, stack: WorkStack, item: Any, branches: Branches) -> bool:
    """Measure a main branch by adding the other branches' cases to its leaves; false if one meets an unknown.

    A further case never lowers a leaf's estimate, so most trials are lost, and end, after a few cases. It can
    lower a pool's, so pools are left out until the end.
    """
    nodes, notes, tried = pruning.routes.nodes, pruning.notes, pruning.tried_class_weights
    policy, main = pruning.policy, notes[item["main"]]
    estimate, limit = nodes[item["main"]]["estimate"] - main["pools"], stack.measured[1] + policy.doubt
    n_main = main["stop"] - main["start"]
    n_leaves, is_known = 0, True
    done, batch_size = item["start"], 16
    while done < item["stop"] - n_main and is_known and estimate <= limit:
        count = min(batch_size, item["stop"] - n_main - done)
        places, rows, ends = stack.batch[0][:count], stack.batch[1][:count], stack.batch[2][:count]
        for turn in range(count):
            places[turn] = done + turn + (0 if done + turn < main["start"] else n_main)
            rows[turn], ends[turn] = stack.cases[unsigned(places[turn])]["row"], item["main"]
        descend(pruning.routes, rows, ends, stack.batch[3][:DESCENT_SCRATCH])
        for turn in range(count):
            index, case = unsigned(ends[turn]), stack.cases[unsigned(places[turn])]
            is_known &= nodes[index]["kind"] == LEAF
            if notes[index]["trial"] == UNTRIED:
                branches.of_case[n_leaves] = index
                n_leaves += 1
                notes[index]["tried_estimate"] = 0.0 if notes[index]["is_light"] else nodes[index]["estimate"]
                for label in range(tried.shape[1]):
                    tried[index, label] = pruning.class_weights[index, label]
            tried[index, case["label"]] += case["weight"]
            notes[index]["trial"] = STALE
        for turn in range(count):
            note = notes[unsigned(ends[turn])]
            if note["trial"] == STALE:
                estimate -= note["tried_estimate"]
                class_weights = tried[unsigned(ends[turn])]
                weight = total(class_weights)
                note["trial"] = TRIED
                note["tried_estimate"] = (
                    0.0 if exceeds(policy.least_weight, weight) else policy.leaf_estimate(class_weights, weight)
                )
                estimate += note["tried_estimate"]
        done += count
        batch_size = min(max(batch_size, (done - item["start"]) // 4), stack.batch.shape[1])
    if is_known and estimate <= limit:
        estimate += main["pools"] + _change_in_pools(pruning, stack, branches.of_case[:n_leaves])
    for position in range(n_leaves):
        notes[branches.of_case[position]]["trial"] = UNTRIED
    stack.measured[0] = estimate
    return is_known


@kernel
def _change_in_pools(pruning: PruningState, stack: WorkStack, tried_leaves: Array) -> float:
    """How much a trial's cases change the estimates of the pools that the tried leaves belong to."""
    nodes, notes, policy = pruning.routes.nodes, pruning.notes, pruning.policy
    change = 0.0
    for leaf in tried_leaves:
        parent = notes[leaf]["parent"]
        if notes[leaf]["is_light"] and notes[parent]["trial"] == UNTRIED:
            notes[parent]["trial"], pooled = TRIED, 0.0
            first_child = nodes[parent]["first_child"]
            for child in range(first_child, first_child + nodes[parent]["n_branches"]):
                if notes[child]["is_light"]:
                    figures = pruning.class_weights if notes[child]["trial"] == UNTRIED else pruning.tried_class_weights
                    weight = total(figures[child])
                    if weight >= policy.empty_weight and exceeds(policy.least_weight, weight):
                        pooled = _add_to_pool(stack.pool, pooled, figures[child], weight)
            change += policy.leaf_estimate(stack.pool, pooled) - notes[parent]["pool"]
    for leaf in tried_leaves:
        notes[notes[leaf]["parent"]]["trial"] = UNTRIED
    return change


@kernel
def _conclude(pruning: PruningState, stack: WorkStack, item: Any) -> bool:
    """Keep the test or make it a leaf; false if its main branch is to be raised instead."""
    node, class_weights = pruning.routes.nodes[item["node"]], pruning.class_weights[item["node"]]
    as_leaf = pruning.policy.leaf_estimate(class_weights, total(class_weights))
    as_tree, as_main = node["estimate"], stack.measured[0]
    if node["is_forced"]:
        pass
    elif as_leaf <= min(as_tree, as_main) + SLACK:
        make_leaf(node)
        node["estimate"] = as_leaf
        stack.counts[N_CHANGES] += 1
    elif as_main <= as_tree + SLACK:
        return False
    stack.counts[N_ITEMS] -= 1
    return True


@kernel
def _raise_main(pruning: PruningState, stack: WorkStack, item: Any) -> None:
    """Put the main branch in its parent's place, and have it pruned again there."""
    nodes = pruning.routes.nodes
    node = nodes[item["node"]]
    weight = node["weight"]
    nodes[item["node"]] = nodes[item["main"]]
    node["weight"], node["n_cases"] = weight, item["stop"] - item["start"]
    node["label"] = pruning.policy.majority(pruning.class_weights[item["node"]], signed(node["label"]))
    stack.counts[N_CHANGES] += 1
    item["task"], item["is_raised"] = PRUNE, True
