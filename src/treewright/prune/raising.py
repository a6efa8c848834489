"""The kernels of error-based pruning.

Once a test's branches are pruned, it stays, becomes a leaf, or gives way to its main branch (subtree raising),
whichever is expected to make the fewest errors. The recursion is spelt out as a stack of jobs.
"""

from typing import Any, NamedTuple

import numpy as np

from treewright.engine.cases import (
    FINISHED,
    JOB_FIELDS,
    NEEDS_ROOM,
    PAUSED,
    WORK_BETWEEN_PAUSES,
    Branches,
    assemble_cases,
    deal_cases,
    describe_child,
    main_branch,
    share_unknowns,
    size_of,
    weigh_branches,
)
from treewright.kernels import Array, kernel, signed, unsigned
from treewright.model.nodes import LEAF, TOLERANCE, heaviest, make_leaf, total
from treewright.model.predict import Routes, descend
from treewright.prune.pessimism import Pessimism

# What a job does.
PRUNE = 0  # Send the cases to a test's children, and prune those.
DECIDE = 1  # Weigh up a test whose children are pruned.
MEASURE = 2  # Add to the estimate of a main branch that is tried with all its parent's cases.
CONCLUDE = 3  # Finish deciding, now that the estimate is complete.

JOB = np.dtype(
    [*JOB_FIELDS, ("task", "i8"), ("main", "i8"), ("main_start", "i8"), ("main_stop", "i8"), ("is_shared", "?")],
    align=True,
)

# What pruning remembers of each node.
NOTE = np.dtype(
    [
        ("n_cases", "i8"),  # How many cases it was last pruned with.
        ("is_shared", "?"),  # Some of them are shared out among branches, here or below.
        ("is_dealt", "?"),  # Its cases still lie as growing left them, branch by branch.
        ("trial", "i1"),  # How a leaf's `tried_estimate` stands to the cases that a trial has added to it.
        ("tried_estimate", "f8"),
    ],
    align=True,
)

UNTRIED, STALE, TRIED = range(3)

# The simpler tree wins unless it is worse by more than this many errors.
SLACK = 0.1 + TOLERANCE
# An estimate can fall by a ten-thousandth where its formula changes, so a trial stops only when clearly lost.
CLEARLY = 0.01

# Positions in `Stack.counts`.
N_JOBS, N_PUT_OFF, N_CHANGES, N_RESERVED = range(4)


class Pruning(NamedTuple):
    """What all threads share. Each works on subtrees of its own."""

    routes: Routes
    class_weights: Array
    notes: Array
    tried_class_weights: Array
    pessimism: Pessimism


class Stack(NamedTuple):
    """One thread's jobs. If ``put_off_below`` is set, only the pruning of nodes that large is done: the rest wait."""

    cases: Array
    jobs: Array
    put_off: Array
    put_off_below: int
    counts: Array
    measured: Array  # The estimate so far, and the limit beyond which it no longer matters.
    batch: Array  # Four rows of scratch for the cases that a trial sends down together.


@kernel
def prune_jobs(pruning: Pruning, stack: Stack, branches: Branches) -> int:
    jobs, counts = stack.jobs, stack.counts
    work = 0
    while counts[N_JOBS]:
        job = jobs[counts[N_JOBS] - 1]
        node = pruning.routes.nodes[job["node"]]
        is_shared = job["shared_start"] < job["shared_stop"]
        if work > WORK_BETWEEN_PAUSES:
            return PAUSED
        if stack.put_off_below and (job["task"] != PRUNE or size_of(job) < stack.put_off_below):
            if counts[N_PUT_OFF] == len(stack.put_off):
                return NEEDS_ROOM
            stack.put_off[counts[N_PUT_OFF]] = job
            counts[N_PUT_OFF] += 1
            counts[N_JOBS] -= 1
        elif job["task"] == DECIDE:
            _start_deciding(pruning, stack, job, branches)
        elif job["task"] == CONCLUDE:
            _conclude(pruning, stack, job)
        elif job["task"] == MEASURE and stack.measured[0] > stack.measured[1]:
            counts[N_JOBS] -= 1
        else:
            if counts[N_JOBS] + node["n_branches"] + 1 > len(jobs):
                return NEEDS_ROOM
            if is_shared:
                job["top"] = max(job["top"], counts[N_RESERVED])
                if job["top"] + size_of(job) > len(stack.cases):
                    return NEEDS_ROOM
                assemble_cases(job, stack.cases, stack.cases[job["top"] :])
                job["start"], job["stop"] = job["top"], job["top"] + size_of(job)
                job["top"] = job["stop"]
                job["shared_start"] = job["shared_stop"] = 0
                if stack.put_off_below:
                    # Jobs that were put off still point at their cases.
                    counts[N_RESERVED] = job["top"]
            work += 4 * size_of(job)
            _send_to_children(pruning, stack, job, branches)
    return FINISHED


@kernel
def _send_to_children(pruning: Pruning, stack: Stack, job: Any, branches: Branches) -> None:
    """Deal a test's cases out, settle the children that are leaves, and stack the others."""
    routes, counts = pruning.routes, stack.counts
    node, task, start, top = routes.nodes[job["node"]], job["task"], job["start"], job["top"]
    cases, n_branches = stack.cases[start : job["stop"]], signed(node["n_branches"])
    is_dealt, pruning.notes[job["node"]]["is_dealt"] = pruning.notes[job["node"]]["is_dealt"], False
    if is_dealt:
        known = _recall_branches(pruning, node, branches)
    else:
        for position in range(len(cases)):
            branch = routes.route(node, signed(cases[position]["row"]))
            branches.of_case[position] = n_branches if branch < 0 else branch
        known = weigh_branches(branches, cases, n_branches)
        share_unknowns(branches, n_branches, known)
    n_unknown = len(cases) - branches.starts[n_branches]

    must_deal = False
    if task == PRUNE:
        main = main_branch(branches, n_branches)
        job["task"], job["main"], job["is_shared"] = DECIDE, node["first_child"] + main, n_unknown > 0
        job["main_start"], job["main_stop"] = start + branches.starts[main], start + branches.starts[main + 1]
        must_deal = routes.nodes[job["main"]]["kind"] != LEAF
    else:
        counts[N_JOBS] -= 1
    for branch in range(n_branches):
        index = node["first_child"] + branch
        child, note, class_weights = routes.nodes[index], pruning.notes[index], branches.class_weights[branch]
        n_known, weight = branches.starts[branch + 1] - branches.starts[branch], total(class_weights)
        # Raising only ever adds cases, so as many cases of the same weight are the same cases.
        is_settled = note["n_cases"] == n_known + n_unknown and abs(weight - child["weight"]) <= 1e-12 * weight
        if task == PRUNE and not is_settled:
            note["n_cases"], child["weight"] = n_known + n_unknown, weight
            child["n_cases"] = n_known + n_unknown if n_known else 0
            child["label"] = heaviest(class_weights, signed(child["label"]))
            for label in range(len(class_weights)):
                pruning.class_weights[index, label] = class_weights[label]
            if not n_known:
                make_leaf(child)
        if is_settled or child["kind"] == LEAF or not n_known:
            estimate = child["estimate"] if is_settled else pruning.pessimism.leaf_estimate(class_weights)
            if task == PRUNE:
                child["estimate"] = estimate
            else:
                stack.measured[0] += estimate
        else:
            waiting = stack.jobs[counts[N_JOBS]]
            describe_child(waiting, branches, branch, n_branches, start, known)
            waiting["node"], waiting["task"], waiting["top"] = index, task, top
            counts[N_JOBS] += 1
            must_deal = True
    if must_deal and not is_dealt:
        deal_cases(branches, cases, n_branches)


@kernel
def _recall_branches(pruning: Pruning, node: Any, branches: Branches) -> float:
    """What weighing the branches would find, from the figures of the grown tree."""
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
def _start_deciding(pruning: Pruning, stack: Stack, job: Any, branches: Branches) -> None:
    """Find the estimate of the main branch with all this node's cases, or stack the jobs that will."""
    nodes = pruning.routes.nodes
    node, note = nodes[job["node"]], pruning.notes[job["node"]]
    node["estimate"], note["is_shared"] = 0.0, job["is_shared"]
    for child in range(node["first_child"], node["first_child"] + node["n_branches"]):
        node["estimate"] += nodes[child]["estimate"]
        note["is_shared"] |= nodes[child]["kind"] != LEAF and pruning.notes[child]["is_shared"]
    job["task"] = CONCLUDE
    stack.measured[1] = node["estimate"] + SLACK
    if nodes[job["main"]]["kind"] == LEAF:
        stack.measured[0] = pruning.pessimism.leaf_estimate(pruning.class_weights[job["node"]])
    elif job["is_shared"] or pruning.notes[job["main"]]["is_shared"] or not _add_others(pruning, stack, job, branches):
        stack.measured[0] = 0.0
        stack.jobs[stack.counts[N_JOBS]] = job
        trial = stack.jobs[stack.counts[N_JOBS]]
        trial["node"], trial["task"] = job["main"], MEASURE
        stack.counts[N_JOBS] += 1


@kernel
def _add_others(pruning: Pruning, stack: Stack, job: Any, branches: Branches) -> bool:
    """Measure a main branch by adding the other branches' cases to its leaves; false if one meets an unknown.

    A further case never lowers a leaf's estimate, so most trials are lost, and end, after a few cases.
    """
    nodes, notes, tried = pruning.routes.nodes, pruning.notes, pruning.tried_class_weights
    estimate, limit = nodes[job["main"]]["estimate"], stack.measured[1] + CLEARLY
    n_main = job["main_stop"] - job["main_start"]
    n_leaves, is_known = 0, True
    done, batch_size = job["start"], 16
    while done < job["stop"] - n_main and is_known and estimate <= limit:
        count = min(batch_size, job["stop"] - n_main - done)
        places, rows, ends = stack.batch[0][:count], stack.batch[1][:count], stack.batch[2][:count]
        for turn in range(count):
            places[turn] = done + turn + (0 if done + turn < job["main_start"] else n_main)
            rows[turn], ends[turn] = stack.cases[unsigned(places[turn])]["row"], job["main"]
        descend(pruning.routes, rows, ends, stack.batch[3])
        for turn in range(count):
            index, case = unsigned(ends[turn]), stack.cases[unsigned(places[turn])]
            is_known &= nodes[index]["kind"] == LEAF
            if notes[index]["trial"] == UNTRIED:
                branches.of_case[n_leaves] = index
                n_leaves += 1
                notes[index]["tried_estimate"] = nodes[index]["estimate"]
                for label in range(tried.shape[1]):
                    tried[index, label] = pruning.class_weights[index, label]
            tried[index, case["label"]] += case["weight"]
            notes[index]["trial"] = STALE
        for turn in range(count):
            note = notes[unsigned(ends[turn])]
            if note["trial"] == STALE:
                estimate -= note["tried_estimate"]
                note["trial"], note["tried_estimate"] = (
                    TRIED,
                    pruning.pessimism.leaf_estimate(tried[unsigned(ends[turn])]),
                )
                estimate += note["tried_estimate"]
        done += count
        batch_size = min(max(batch_size, (done - job["start"]) // 4), stack.batch.shape[1])
    for position in range(n_leaves):
        notes[branches.of_case[position]]["trial"] = UNTRIED
    stack.measured[0] = estimate
    return is_known


@kernel
def _conclude(pruning: Pruning, stack: Stack, job: Any) -> None:
    nodes, class_weights = pruning.routes.nodes, pruning.class_weights[job["node"]]
    node = nodes[job["node"]]
    as_leaf, as_tree, as_main = pruning.pessimism.leaf_estimate(class_weights), node["estimate"], stack.measured[0]
    if node["is_forced"]:
        pass
    elif as_leaf <= min(as_tree, as_main) + SLACK:
        make_leaf(node)
        node["estimate"] = as_leaf
        stack.counts[N_CHANGES] += 1
    elif as_main <= as_tree + SLACK:
        weight = node["weight"]
        nodes[job["node"]] = nodes[job["main"]]
        node["weight"], node["label"] = weight, heaviest(class_weights, signed(node["label"]))
        node["n_cases"] = job["stop"] - job["start"]
        stack.counts[N_CHANGES] += 1
        job["task"] = PRUNE
        return
    stack.counts[N_JOBS] -= 1
