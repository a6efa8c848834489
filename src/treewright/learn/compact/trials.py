"""The local search: rebuild one subtree in some other way, and keep the result if the whole tree is better.

This follows Bertsimas and Dunn (2017), with polishing and exact pruning inside each trial.
"""

import math
from typing import Any

import numpy as np

from treewright.engine.splitting.context import random_share
from treewright.learn.compact.draft import (
    NO_NODE,
    DraftTree,
    SearchProblem,
    add_children,
    add_up_rows,
    copy_test,
    copy_tests,
    evaluate_leaf,
    free_subtree,
    list_nodes,
    new_node,
    put_in_place,
    send_rows_down,
)
from treewright.learn.compact.growing import Scratch, grow
from treewright.learn.compact.monotonic import prune_to_limits
from treewright.learn.compact.polishing import LEAST_GAIN, polish
from treewright.learn.compact.pruning import add_up_costs, prune
from treewright.learn.compact.splitter import SplitFinder
from treewright.runtime import Array, kernel

# Moves, which are the ways to rebuild a subtree.
GROW = 0  # Grow it greedily, looking at every column.
POLISH = 1  # Start from a copy of it.
GRAFT = 2  # Start from a copy of the subtree that another draft has in its place.
DROP = 3  # Start from a copy of one of its two halves.
ROTATE = 4  # Lift a test from below to the top, with a copy of the subtree on either side.
LIFT = 5  # Lift a test from below to the top, and grow greedily beneath it.
OTHER_COLUMN = 6  # Put the best test of a few random columns at the top, and grow greedily beneath it.
RANDOM_CUT = 7  # Put a random test at the top, and grow greedily beneath it.
# The moves that a perturbation draws from, with these odds.
PERTURBATIONS = (DROP, DROP, ROTATE, LIFT, LIFT, LIFT, OTHER_COLUMN, OTHER_COLUMN, OTHER_COLUMN, RANDOM_CUT)

# A larger subtree is only polished, since a new one would seldom match it.
MOST_PERTURBED_LEAVES = 48
MOST_SWEEPS = 4
# A new subtree grows so many leaves beyond the old one's, for pruning to choose from.
SPARE_LEAVES = 3
# A perturbation looks at the columns that the subtree tests, and at least this many others.
LEAST_OTHER_COLUMNS = 12
# A trial is given up when it trails by more than this many times what its last polishing gained.
PATIENCE = 1.5
# Nor is one polished at all if it has lost more than this share of what the old subtree gained, and these many bits.
MOST_SHARE_LOST, MOST_BITS_LOST = 0.3, 10

# What is left to do. A call returns early when the draft's work reaches `last_work`.
TASK = np.dtype(
    [
        ("seed", "u8"),
        ("n_draws", "i8"),
        ("trials_left", "i8"),
        ("last_work", "i8"),
        ("first_leaves", "i8"),  # If not 0, the first trial grows the whole tree to so many leaves.
        ("n_grafts", "i8"),  # So many pairs of nodes wait to be grafted.
        ("unpolished", "i8"),  # A subtree that has just been improved.
    ]
)


@kernel
def run_trials(
    problem: SearchProblem,
    draft: DraftTree,
    donor: DraftTree,
    splitter: SplitFinder,
    scratch: Scratch,
    tasks: Array,
    grafts: Array,
) -> bool:
    """Work on a task: growing, grafts from the ``donor``, or perturbations; return whether it is done.

    A subtree that has been improved is polished next, for as long as that improves it.
    """
    task, header = tasks[0], draft.header[0]
    if header["root"] == NO_NODE:
        _add_root(problem, draft)
    add_up_costs(problem.objective, draft, scratch.listed)
    while task["first_leaves"] or header["work"] < task["last_work"]:
        if header["n_free"] < 3:
            return True
        old = source = header["root"]
        if task["first_leaves"]:
            move = GROW
        elif task["unpolished"] != NO_NODE:
            move = POLISH
            old = source = task["unpolished"]
        elif task["n_grafts"]:
            task["n_grafts"] -= 1
            move, old, source = GRAFT, grafts[task["n_grafts"], 0], grafts[task["n_grafts"], 1]
            if not _is_in_use(draft.nodes, old):
                continue
        elif task["trials_left"]:
            task["trials_left"] -= 1
            move, old = _draw_perturbation(draft, task, scratch.listed)
            source = old
        else:
            return True
        _choose_columns(draft, splitter, task, old, move, scratch.listed)
        new = _start_subtree(problem, draft, donor, scratch, task, old, source, move)
        is_better = _develop(problem, draft, splitter, scratch, task, old, new, move)
        _end_trial(problem, draft, scratch, old, new, is_better)
        task["first_leaves"], task["unpolished"] = 0, new if is_better and move != GRAFT else NO_NODE
    return False


@kernel
def _add_root(problem: SearchProblem, draft: DraftTree) -> None:
    """Start a tree as one leaf with all the rows."""
    root = draft.header[0]["root"] = new_node(draft, NO_NODE)
    node = draft.nodes[root]
    node["start"], node["end"], node["depth"] = 0, len(draft.rows), 0
    add_up_rows(problem.objective, draft.rows, draft.sums[root])
    evaluate_leaf(problem, node, draft.sums[root])


@kernel
def _is_in_use(nodes: Array, index: int) -> bool:
    """Whether every test above a node is switched on."""
    while nodes[index]["parent"] != NO_NODE and nodes[nodes[index]["parent"]]["is_split"]:
        index = nodes[index]["parent"]
    return nodes[index]["parent"] == NO_NODE


@kernel
def _draw(task: Any, count: int) -> int:
    """Draw a whole number from 0 up to ``count``."""
    task["n_draws"] += 1
    return int(random_share(task["seed"], task["n_draws"]) * count)


@kernel
def _odds_of(node: Any) -> int:
    """A node's odds of being perturbed, which grow with the square root of its leaves."""
    return int(8 * math.sqrt(node["n_leaves"] - 1)) + 1 if node["n_leaves"] <= MOST_PERTURBED_LEAVES else 4


@kernel
def _draw_perturbation(draft: DraftTree, task: Any, listed: Array) -> tuple[int, int]:
    """Draw a move, and the node to make it at."""
    nodes, total, index = draft.nodes, 0, 0
    listed = listed[: list_nodes(nodes, draft.header[0]["root"], False, listed)]
    for index in listed:
        total += _odds_of(nodes[index])
    ticket = _draw(task, total)
    for index in listed:
        ticket -= _odds_of(nodes[index])
        if ticket < 0:
            break
    move, n_leaves = PERTURBATIONS[_draw(task, len(PERTURBATIONS))], nodes[index]["n_leaves"]
    if n_leaves > MOST_PERTURBED_LEAVES:
        move = POLISH
    elif n_leaves <= 2 and move != RANDOM_CUT:
        move = OTHER_COLUMN
    return move, index


@kernel
def _choose_columns(draft: DraftTree, splitter: SplitFinder, task: Any, top: int, move: int, listed: Array) -> None:
    """Shortlist the columns for a trial: those that the subtree tests, and then some at random."""
    columns, request, count = splitter.columns, splitter.request[0], 0
    request["salt"], request["n_columns"] = _draw(task, 1 << 20), len(columns)
    if move == GROW:
        return
    for index in listed[: list_nodes(draft.nodes, top, True, listed)]:
        node = draft.nodes[index]
        for position in range(count, len(columns) if node["left"] != NO_NODE else 0):
            if columns[position] == node["column"]:
                columns[count], columns[position] = columns[position], columns[count]
                count += 1
                break
    n_others = max(LEAST_OTHER_COLUMNS, len(columns) // 8)
    request["n_columns"] = min((count + n_others + 3) // 4 * 4, len(columns))
    _draw_to_front(columns[count:], task, request["n_columns"] - count)


@kernel
def _draw_to_front(columns: Array, task: Any, n_drawn: int) -> None:
    """Move so many random columns to the front."""
    for position in range(n_drawn):
        drawn = position + _draw(task, len(columns) - position)
        columns[position], columns[drawn] = columns[drawn], columns[position]


@kernel
def _start_subtree(
    problem: SearchProblem,
    draft: DraftTree,
    donor: DraftTree,
    scratch: Scratch,
    task: Any,
    old: int,
    source: int,
    move: int,
) -> int:
    """Note what a failed trial must restore, and hang the start of a new subtree in an old one's place; return it.

    ``source`` is the subtree to copy tests from: the old one, or for a graft the donor's.
    """
    nodes, columns, listed = draft.nodes, problem.bins.columns, scratch.listed
    for index in listed[: list_nodes(nodes, draft.header[0]["root"], True, listed)]:
        nodes[index]["was_split"] = nodes[index]["is_split"]
    new = new_node(draft, NO_NODE)
    was, node = nodes[old], nodes[new]
    for position in range(was["start"], was["end"]):
        scratch.saved_rows[position] = draft.rows[position]
    node["start"], node["end"], node["depth"] = was["start"], was["end"], was["depth"]
    node["n_rows"], node["loss"], node["rate"] = was["n_rows"], was["loss"], was["rate"]
    node["log_loss"] = was["log_loss"]
    for slot in problem.slots:
        draft.sums[new, slot] = draft.sums[old, slot]
    put_in_place(draft, old, new)

    if move in (ROTATE, LIFT):
        lifted = _draw_test_below(nodes, task, old, listed)
        copy_test(columns, nodes[lifted], draft.sides[lifted], draft, new)
    elif move == RANDOM_CUT:
        _draw_test(problem, draft, task, new)
    if move in (ROTATE, LIFT, RANDOM_CUT):
        add_children(draft, new)
        node["is_split"] = True
    if move == ROTATE:
        for child in (node["left"], node["right"]):
            copy_tests(columns, draft, old, draft, child, scratch.waiting)
    elif move in (POLISH, GRAFT, DROP):
        if move == DROP:
            source = was["right"] if _draw(task, 2) else was["left"]
        copy_tests(columns, donor if move == GRAFT else draft, source, draft, new, scratch.waiting)
    send_rows_down(problem, draft, new, scratch.waiting, scratch.spare_rows)
    return new


@kernel
def _draw_test_below(nodes: Array, task: Any, top: int, listed: Array) -> int:
    """Draw one of the tests or buds below a node, with better odds for those near it."""
    count = 0
    for index in listed[1 : list_nodes(nodes, top, True, listed)]:
        listed[count] = index
        count += int(nodes[index]["left"] != NO_NODE)
    return listed[_draw(task, _draw(task, count) + 1)]


@kernel
def _draw_test(problem: SearchProblem, draft: DraftTree, task: Any, index: int) -> None:
    """Give a node a random cut of a random column, or one random level."""
    node = draft.nodes[index]
    node["column"] = _draw(task, len(problem.bins.columns))
    described = problem.bins.columns[node["column"]]
    drawn = _draw(task, described["unknown_bin"] - 1)
    for code in range(described["unknown_bin"] + 1):
        draft.sides[index, code] = code != drawn + 1 if described["most_named"] else code > drawn
    node["bits"] = problem.bins.bits[described["first_bits"] + (0 if described["most_named"] else drawn)]


@kernel
def _develop(
    problem: SearchProblem,
    draft: DraftTree,
    splitter: SplitFinder,
    scratch: Scratch,
    task: Any,
    old: int,
    new: int,
    move: int,
) -> bool:
    """Grow, prune and polish a new subtree in turn; return whether the tree came to beat the one before."""
    nodes, request, objective = draft.nodes, splitter.request[0], problem.objective
    root = old if nodes[old]["parent"] == NO_NODE else draft.header[0]["root"]
    margin = LEAST_GAIN * objective.bit_price
    to_beat, previous = nodes[root]["cost"] - margin, math.inf
    most_leaves = task["first_leaves"] if move == GROW else nodes[old]["n_leaves"] + SPARE_LEAVES
    most_lost = MOST_SHARE_LOST * (nodes[old]["loss"] - nodes[old]["cost"]) + MOST_BITS_LOST * objective.bit_price
    n_columns = request["n_columns"]
    # Sweep -1 only finds a top test among a few columns. It shares the loop because each call of `grow` is inlined,
    # and a second one would take as long again to compile.
    for sweep in range(-1 if move == OTHER_COLUMN else int(move == POLISH), MOST_SWEEPS):
        if sweep > 0 and not polish(problem, draft, splitter, scratch, new):
            return False
        if sweep < 0:
            request["n_columns"] = _draw_few_columns(splitter.columns[:n_columns], task, nodes[old])
        grow(problem, draft, splitter, scratch, new, 1 if sweep < 0 else most_leaves)
        if sweep < 0:
            request["n_columns"], nodes[new]["is_searched"] = n_columns, False
            nodes[new]["is_split"] = nodes[new]["left"] != NO_NODE
            if not nodes[new]["is_split"]:
                return False
            continue
        prune(problem, draft, scratch.listed, scratch.costs)
        if problem.limits.is_monotonic:
            prune_to_limits(problem.bins.columns, draft, 0, scratch.listed, scratch.waiting)
        cost = add_up_costs(objective, draft, scratch.listed)
        if cost < to_beat:
            return True
        is_unchanged = cost < to_beat + 2 * margin
        if move == GRAFT or is_unchanged or cost - to_beat > min(most_lost, PATIENCE * (previous - cost)):
            return False
        previous = cost
    return False


@kernel
def _draw_few_columns(columns: Array, task: Any, old: Any) -> int:
    """Move up to four random columns to the front, without the one that a node tests; return how many."""
    count = len(columns)
    for position in range(count if old["is_split"] and count > 1 else 0):
        if columns[position] == old["column"]:
            count -= 1
            columns[position], columns[count] = columns[count], columns[position]
            break
    n_drawn = min(1 + _draw(task, 4), count)
    _draw_to_front(columns[:count], task, n_drawn)
    return n_drawn


@kernel
def _end_trial(problem: SearchProblem, draft: DraftTree, scratch: Scratch, old: int, new: int, is_better: bool) -> None:
    """End a trial: give back the subtree that lost, and restore the tree if that was the new one."""
    nodes, listed = draft.nodes, scratch.listed
    if not is_better:
        put_in_place(draft, new, old)
        for position in range(nodes[old]["start"], nodes[old]["end"]):
            draft.rows[position] = scratch.saved_rows[position]
        for index in listed[: list_nodes(nodes, draft.header[0]["root"], True, listed)]:
            nodes[index]["is_split"] = nodes[index]["was_split"]
    free_subtree(draft, old if is_better else new)
    add_up_costs(problem.objective, draft, listed)


@kernel
def list_grafts(columns: Array, draft: DraftTree, donor: DraftTree, grafts: Array, pairs: Array) -> int:
    """List where a donor parts from a draft, as pairs of nodes with the same rows; return how many.

    A pair is listed only if the donor's subtree there is the cheaper, or has fewer leaves.
    """
    pairs[0], pairs[1] = draft.header[0]["root"], donor.header[0]["root"]
    n_pending, count = 2, 0
    while n_pending:
        n_pending -= 2
        index, source = pairs[n_pending], pairs[n_pending + 1]
        node, other = draft.nodes[index], donor.nodes[source]
        is_same = node["is_split"] and other["is_split"] and node["column"] == other["column"]
        for code in range(columns[node["column"]]["unknown_bin"] + 1 if is_same else 0):
            is_same = is_same and draft.sides[index, code] == donor.sides[source, code]
        if is_same:
            pairs[n_pending], pairs[n_pending + 1] = node["left"], other["left"]
            pairs[n_pending + 2], pairs[n_pending + 3] = node["right"], other["right"]
            n_pending += 4
        elif other["is_split"] and (other["cost"] < node["cost"] or other["n_leaves"] < node["n_leaves"]):
            grafts[count, 0], grafts[count, 1] = index, source
            count += 1
    return count
