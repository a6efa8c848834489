"""The tree that the search works on, and the kernels that rearrange it.

Nodes come from a pool, so a trial can build a subtree beside the old one and give back whichever loses. Each node owns
a range of ``rows``. A leaf may have a test and children too: its *bud*, the best split known for it, which pruning can
switch on without another look at the rows.
"""

from typing import Any, NamedTuple

import numpy as np

from treewright.learn.compact.binning import Bins
from treewright.learn.compact.objective import SearchObjective, leaf_loss, rate_of, rows_in
from treewright.runtime import Array, Runner, kernel, signed, unsigned

NO_NODE = -1
# No tree is deeper, which bounds the memory that pruning needs.
MOST_DEPTH = 64

DRAFT_NODE = np.dtype(
    [
        ("parent", "i8"),  # Of a free node: the next free one.
        ("left", "i8"),
        ("right", "i8"),
        ("column", "i8"),
        ("start", "i8"),
        ("end", "i8"),
        ("depth", "i8"),
        ("n_rows", "i8"),  # Rows of the user's table, of which the range may be a sample.
        ("n_leaves", "i8"),
        ("first_cost", "i8"),  # Where its costs by number of leaves start, while pruning.
        ("bits", "f8"),
        ("loss", "f8"),  # As a leaf.
        ("log_loss", "f8"),  # The same without the errors.
        ("evidence", "f8"),  # What its subtree saves in log loss beyond the least that its bits require.
        ("rate", "f8"),
        ("cost", "f8"),  # The objective of its subtree.
        ("is_split", "?"),  # Its test is in use, and so not a bud.
        ("was_split", "?"),  # The same before the present trial.
        ("is_searched", "?"),  # The splitter has seen just these rows, so its test is the best one for two leaves.
    ],
    align=True,
)
# `n_used` nodes of the pool have ever been used, and `work` counts steps of about a nanosecond.
HEADER = np.dtype([("root", "i8"), ("first_free", "i8"), ("n_used", "i8"), ("n_free", "i8"), ("work", "i8")])


class DraftTree(NamedTuple):
    """``sums`` is nodes by slots. ``sides[node, bin]`` is 1 if the bin goes right. ``header`` has one record."""

    header: Array
    nodes: Array
    sums: Array
    sides: Array
    rows: Array


class Limits(NamedTuple):
    """What every tree must keep to."""

    most_leaves: int
    most_depth: int
    least_rows: int
    is_monotonic: bool


class SearchProblem(NamedTuple):
    """All that stays the same during a search. ``slots`` counts from 0."""

    bins: Bins
    objective: SearchObjective
    limits: Limits
    slots: Array


def most_bins(problem: SearchProblem) -> int:
    """The number of bins of the column that has most."""
    return int(problem.bins.columns["unknown_bin"].max()) + 1


def empty_draft(problem: SearchProblem, n_nodes: int, runner: Runner) -> DraftTree:
    """Make a draft with no tree yet, and a pool of this many nodes."""
    n_rows = len(problem.objective.labels)
    rows = runner.empty(n_rows, np.uint32)
    rows[:] = np.arange(n_rows)
    return DraftTree(
        np.array([(NO_NODE, NO_NODE, 0, n_nodes, 0)], HEADER),
        runner.empty(n_nodes, DRAFT_NODE),
        runner.empty((n_nodes, len(problem.slots)), np.int64),
        runner.empty((n_nodes, most_bins(problem)), np.uint8),
        rows,
    )


def copy_draft(source: DraftTree, copy: DraftTree) -> None:
    """Make one draft the same as another of its size."""
    used = slice(source.header["n_used"][0])
    copy.header[:], copy.rows[:] = source.header, source.rows
    copy.nodes[used].view(np.uint8)[:] = source.nodes[used].view(np.uint8)
    copy.sums[used], copy.sides[used] = source.sums[used], source.sides[used]


@kernel
def new_node(draft: DraftTree, parent: int) -> int:
    """Take a leaf from the pool, which must not be empty."""
    header = draft.header[0]
    index = header["first_free"]
    if index == NO_NODE:
        index = header["n_used"]
        header["n_used"] += 1
    else:
        header["first_free"] = draft.nodes[index]["parent"]
    header["n_free"] -= 1
    node = draft.nodes[index]
    node["parent"], node["left"], node["right"] = parent, NO_NODE, NO_NODE
    node["is_split"] = node["was_split"] = node["is_searched"] = False
    return index


@kernel
def free_subtree(draft: DraftTree, top: int) -> None:
    """Give a node and all below it back to the pool. Those that wait their turn are chained by ``parent``."""
    header, nodes = draft.header[0], draft.nodes
    waiting, nodes[top]["parent"] = top, NO_NODE
    while waiting != NO_NODE:
        index, node = waiting, nodes[waiting]
        waiting = node["parent"]
        if node["left"] != NO_NODE:
            nodes[node["left"]]["parent"], nodes[node["right"]]["parent"] = node["right"], waiting
            waiting = node["left"]
        node["parent"], header["first_free"] = header["first_free"], index
        header["n_free"] += 1


@kernel
def drop_children(draft: DraftTree, index: int) -> None:
    """Make a node a leaf with no bud."""
    node = draft.nodes[index]
    if node["left"] != NO_NODE:
        free_subtree(draft, node["left"])
        free_subtree(draft, node["right"])
    node["left"] = node["right"] = NO_NODE
    node["is_split"] = node["is_searched"] = False


@kernel
def list_nodes(nodes: Array, top: int, with_buds: bool, listed: Array) -> int:
    """List a subtree's nodes, parents before children; return how many."""
    listed[0] = top
    count, position = 1, 0
    while position < count:
        node = nodes[listed[position]]
        position += 1
        if node["is_split"] or (with_buds and node["left"] != NO_NODE):
            listed[count], listed[count + 1] = node["left"], node["right"]
            count += 2
    return count


@kernel
def put_in_place(draft: DraftTree, old: int, new: int) -> None:
    """Hang a node where another hangs."""
    parent = draft.nodes[old]["parent"]
    draft.nodes[new]["parent"] = parent
    if parent == NO_NODE:
        draft.header[0]["root"] = new
    elif draft.nodes[parent]["left"] == old:
        draft.nodes[parent]["left"] = new
    else:
        draft.nodes[parent]["right"] = new


@kernel
def copy_test(columns: Array, test: Any, sides: Array, draft: DraftTree, index: int) -> None:
    """Give a node a test. ``test`` has its column and bits: it is another node, or the splitter's request."""
    node = draft.nodes[index]
    node["column"], node["bits"] = test["column"], test["bits"]
    for code in range(columns[test["column"]]["unknown_bin"] + 1):
        draft.sides[index, code] = sides[code]


@kernel
def add_children(draft: DraftTree, index: int) -> None:
    """Put two new leaves below a node. They have no rows yet."""
    draft.nodes[index]["left"] = new_node(draft, index)
    draft.nodes[index]["right"] = new_node(draft, index)


@kernel
def copy_tests(columns: Array, donor: DraftTree, source: int, draft: DraftTree, top: int, pairs: Array) -> None:
    """Build a copy of a subtree's tests below a leaf, as far as the pool lasts."""
    pairs[0], pairs[1] = source, top
    count = 2
    while count:
        count -= 2
        source, index = pairs[count], pairs[count + 1]
        original, node = donor.nodes[source], draft.nodes[index]
        if original["is_split"] and draft.header[0]["n_free"] >= 2:
            copy_test(columns, original, donor.sides[source], draft, index)
            add_children(draft, index)
            node["is_split"] = True
            pairs[count], pairs[count + 1] = original["left"], node["left"]
            pairs[count + 2], pairs[count + 3] = original["right"], node["right"]
            count += 4


@kernel
def partition(codes: Array, sides: Array, rows: Array, spare: Array) -> int:
    """Move the rows that go left to the front, in order and without a branch to guess; return how many they are."""
    n_left = n_right = 0
    for row in rows:
        side = signed(sides[codes[row]])
        rows[unsigned(n_left)] = spare[unsigned(n_right)] = row
        n_left += 1 - side
        n_right += side
    for position in range(n_right):
        rows[unsigned(n_left + position)] = spare[position]
    return n_left


@kernel
def add_up_rows(objective: SearchObjective, rows: Array, sums: Array) -> None:
    """Fill the slots with the sums of some rows."""
    for slot in range(len(sums)):
        sums[slot] = 0
    for entry in range(len(objective.amounts)):
        amounts, slots = objective.amounts[entry], sums[entry:]
        for row in rows:
            slots[unsigned(objective.labels[row])] += amounts[row]


@kernel
def evaluate_leaf(problem: SearchProblem, node: Any, sums: Array) -> None:
    """Work out a node's rows, loss and rate from its sums."""
    node["n_rows"] = 0
    for packed in sums:
        node["n_rows"] += rows_in(problem.objective, packed)
    if node["n_rows"]:
        node["loss"] = leaf_loss(problem.objective, sums, problem.slots, problem.objective.error_weight)
        node["log_loss"] = leaf_loss(problem.objective, sums, problem.slots, 0.0)
        node["rate"] = rate_of(problem.objective, sums, problem.slots)


@kernel
def divide_rows(problem: SearchProblem, draft: DraftTree, index: int, spare: Array) -> None:
    """Divide a node's rows between its children, and evaluate each as a leaf."""
    node, sums = draft.nodes[index], draft.sums
    start, end = node["start"], node["end"]
    middle = start + partition(problem.bins.codes[node["column"]], draft.sides[index], draft.rows[start:end], spare)
    left, right = draft.nodes[node["left"]], draft.nodes[node["right"]]
    left["start"], left["end"], right["start"], right["end"] = start, middle, middle, end
    left["depth"] = right["depth"] = node["depth"] + 1
    small, large = (node["left"], node["right"]) if middle - start < end - middle else (node["right"], node["left"])
    add_up_rows(problem.objective, draft.rows[draft.nodes[small]["start"] : draft.nodes[small]["end"]], sums[small])
    for slot in problem.slots:
        sums[large, slot] = sums[index, slot] - sums[small, slot]
    for child in (small, large):
        evaluate_leaf(problem, draft.nodes[child], sums[child])
    draft.header[0]["work"] += 2 * (end - start) + 100


@kernel
def send_rows_down(problem: SearchProblem, draft: DraftTree, top: int, waiting: Array, spare: Array) -> None:
    """Divide the rows again at each node of a subtree whose tests have changed.

    Its buds are dropped, and a test that leaves too few rows on one side gives way to its other side.
    """
    nodes = draft.nodes
    waiting[0], count = top, 1
    while count:
        count -= 1
        index = waiting[count]
        node = nodes[index]
        node["is_searched"] = False
        if not node["is_split"] or node["depth"] >= problem.limits.most_depth:
            drop_children(draft, index)
            continue
        divide_rows(problem, draft, index, spare)
        left, right = node["left"], node["right"]
        if min(nodes[left]["n_rows"], nodes[right]["n_rows"]) >= problem.limits.least_rows:
            waiting[count], waiting[count + 1] = left, right
            count += 2
        else:
            larger = left if nodes[left]["n_rows"] > nodes[right]["n_rows"] else right
            _replace_by_child(problem.bins.columns, draft, index, larger)
            count += 1


@kernel
def _replace_by_child(columns: Array, draft: DraftTree, index: int, child: int) -> None:
    """Let a node take over the test and the children of one of its children."""
    node, heir = draft.nodes[index], draft.nodes[child]
    left, right, is_split = heir["left"], heir["right"], heir["is_split"]
    if left != NO_NODE:
        copy_test(columns, heir, draft.sides[child], draft, index)
        draft.nodes[left]["parent"] = draft.nodes[right]["parent"] = index
    heir["left"] = heir["right"] = NO_NODE
    drop_children(draft, index)
    node["left"], node["right"], node["is_split"] = left, right, is_split
