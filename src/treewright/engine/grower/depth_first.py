"""The grower's loop: take a node from the stack, split it, and stack its children.

To split a node, ``split_node`` asks the learner's splitter for the best split, gives each case its branch, adds up
the branches and makes the children. The loop then partitions the cases and lists, so that each child owns a range.

A case whose value is unknown may be shared among the branches. If 6 known cases go left, 2 go right and 1 is unknown:

    partitioned:   L L L L L L R R ?
    right child:                     R R ?     put together above the stack's top, with ? at weight 2/8
    left child:    L L L L L L ?               the heaviest goes last and takes its parent's place, with ? at 6/8
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from treewright.engine.partition import (
    BUFFER_FULL,
    FINISHED,
    PAUSED,
    WORK_BETWEEN_PAUSES,
    WORK_ITEM_FIELDS,
    SampleBuffer,
    assemble_cases,
    describe_child,
    main_branch,
    partition_cases,
    partition_list,
    partition_list_in_two,
    share_unknowns,
    size_of,
)
from treewright.engine.ranking.presorted import Packing, copy_entries, filter_list, merge_lists
from treewright.engine.ranking.ranks import Ranks
from treewright.engine.splitting.context import (
    N_GROUPS,
    N_ITEMS,
    N_NODES,
    N_SURROGATES,
    GrowerScratch,
    NodeContext,
    TreeBuffer,
    random_bits,
)
from treewright.model.nodes import GROUPS, NO_BRANCH, THRESHOLD, heaviest, total
from treewright.runtime import Array, kernel, signed

WORK_ITEM = np.dtype(
    [
        *WORK_ITEM_FIELDS,
        ("depth", "i8"),
        ("home", "i8"),  # For a parent's last child: the parent's place, which it may take over. Otherwise -1.
        ("unpartitioned", "i8"),  # Where its parent starts, if that left its lists whole. Otherwise -1.
        ("seed", "u8"),
        ("unit", "?"),  # Every case weighs 1.
    ],
    align=True,
)

# Only the oldest work items, which are the largest, are worth handing to another thread.
ITEMS_TO_CONSIDER = 32
# Children that share unknowns each filter their parent's lists. For more, it is quicker to partition and merge.
MOST_CHILDREN_TO_FILTER = 6


class Splitter(Protocol):
    """How a learner splits nodes. It is a named tuple whose methods are kernels; each thread has its own."""

    def stops(self, node: Any, class_weights: Array) -> bool:
        """Whether a node stays a leaf without a look at its columns.

        Its ``weight`` and ``label`` are set, and its ``estimate`` is the weight of the cases of other classes.
        """

    def find_split(self, context: NodeContext) -> bool:
        """Score the context's columns, and write the winning split into its node; false if there is none.

        Set the node's ``column``, and then call ``context.set_cut`` for a threshold. For a branch for each level, set
        its ``kind`` to ``VALUES`` and its ``n_branches``; for groups, set ``n_branches`` and call
        ``context.set_groups``.
        """

    def route_unknowns(self, context: NodeContext) -> None:
        """Say where the cases go that the split cannot place, once the others are routed and weighed.

        Set the node's ``unknown`` and any surrogates, or do nothing to have them shared among all branches.
        """


class GrowerLimits(NamedTuple):
    """Limits that the grower enforces itself. Unknowns get their own branch if they reach both least figures."""

    max_depth: int
    least_unknown_cases: float
    least_unknown_weight: float
    most_surrogates: int


class WorkSharing(NamedTuple):
    """When to hand work over: ``idle[0]`` counts waiting threads, and a work item's size must be within the bounds."""

    idle: Array
    least_size: int = 0
    most_size: int = 0


@kernel
def start_root(tree: TreeBuffer, n_cases: int, depth: int, unit: bool, seed: Any) -> None:
    """Empty a buffer but for its root, and stack the root to be split. Its cases come first among the samples."""
    item, counts = tree.work_items[0], tree.counts
    counts[N_ITEMS], counts[N_NODES], counts[N_GROUPS], counts[N_SURROGATES] = 1, 1, 0, 0
    item["node"] = item["start"] = item["shared_start"] = item["shared_stop"] = 0
    item["stop"] = item["top"] = tree.nodes[0]["n_cases"] = n_cases
    item["depth"], item["home"], item["unpartitioned"], item["unit"], item["seed"] = depth, -1, -1, unit, seed


@kernel
def force_split(tree: TreeBuffer, ranks: Ranks, test: Any, groups: Array) -> None:
    """Give a started root the split of a finished tree's node, whose tables are ``groups``. Unknowns route anew."""
    root, column = tree.nodes[0], signed(test["column"])
    root["kind"], root["column"], root["score"], root["is_forced"] = test["kind"], column, test["score"], True
    root["n_branches"] = test["n_branches"] - int(test["names_unknown"])
    root["unknown"], root["names_unknown"], root["groups"] = NO_BRANCH, False, 0
    if test["kind"] == THRESHOLD:
        values = ranks.values[ranks.value_starts[column] :][: ranks.n_values[column]]
        root["threshold"] = root["upper"] = np.searchsorted(values, test["threshold"], side="right") - 1
    elif test["kind"] == GROUPS:
        tree.counts[N_GROUPS] = ranks.n_values[column]
        copy_entries(groups[test["groups"] :][: ranks.n_values[column]], tree.groups)


@kernel
def grow_depth_first(
    splitter: Splitter,
    ranks: Ranks,
    samples: SampleBuffer,
    tree: TreeBuffer,
    scratch: GrowerScratch,
    limits: GrowerLimits,
    work_sharing: WorkSharing,
) -> tuple[int, int]:
    """Split nodes until none is left or Python must step in; return why, and a work item to hand over or -1."""
    items, counts = tree.work_items, tree.counts
    most_branches = len(scratch.branches.weights)
    work = 0
    while counts[N_ITEMS]:
        if work_sharing.idle[0] > 0 and counts[N_ITEMS] > 1:
            spare = _item_to_hand_over(items[: min(counts[N_ITEMS], ITEMS_TO_CONSIDER)], work_sharing)
            if spare >= 0:
                return PAUSED, spare
        if work > WORK_BETWEEN_PAUSES:
            return PAUSED, -1
        item = items[counts[N_ITEMS] - 1]
        is_shared = item["shared_start"] < item["shared_stop"]
        if (
            counts[N_ITEMS] + most_branches > len(items)
            or counts[N_NODES] + most_branches > len(tree.nodes)
            or counts[N_GROUPS] + most_branches * (1 + limits.most_surrogates) > len(tree.groups)
            or counts[N_SURROGATES] + limits.most_surrogates > len(tree.surrogates)
            or (is_shared and item["top"] + size_of(item) >= len(samples.cases))
        ):
            return BUFFER_FULL, -1
        work += (size_of(item) + 32) * len(ranks.places)
        if is_shared:
            assemble(item, samples, samples, scratch.is_high, ranks.packing)
        counts[N_ITEMS] -= 1
        index, cases = item["node"], samples.cases[item["start"] : item["stop"]]
        context = NodeContext(
            index, tree.class_weights[index], cases, samples.lists, item["start"], item["unit"], np.False_,
            item["seed"], ranks, tree, scratch,
        )  # fmt: skip
        if split_node(splitter, context, item, limits):
            n_branches = signed(tree.nodes[index]["n_branches"])
            if len(samples.lists) and items[counts[N_ITEMS] - 1]["unpartitioned"] < 0:
                _partition_lists(context, n_branches)
            partition_cases(scratch.branches, cases, n_branches)
    return FINISHED, -1


@kernel
def split_node(splitter: Splitter, context: NodeContext, item: Any, limits: GrowerLimits) -> bool:
    """Give a node its split and children, if the splitter finds one; true if some children were stacked to grow on.

    Their work items then point to where their cases will lie, once those are partitioned.
    """
    if not (context.tree.nodes[context.node]["is_forced"] or splitter.find_split(context)):
        return False
    return _make_children(splitter, context, item, limits, _route_and_weigh(splitter, context, limits))


@kernel
def _item_to_hand_over(items: Array, work_sharing: WorkSharing) -> int:
    """The position of the largest work item within the bounds, or -1."""
    best, best_size = -1, work_sharing.least_size
    for index in range(len(items)):
        if best_size <= size_of(items[index]) <= work_sharing.most_size:
            best, best_size = index, size_of(items[index])
    return best


@kernel
def assemble(item: Any, source: SampleBuffer, destination: SampleBuffer, is_kept: Array, packing: Packing) -> None:
    """Put a work item's own and shared cases together in ``destination``, and point the item at them.

    They go to the item's ``home`` if it has one, and otherwise to its ``top``.
    """
    size, top, home, unpartitioned = size_of(item), item["top"], item["home"], item["unpartitioned"]
    start = top if home < 0 else home
    if unpartitioned >= 0:
        for position in range(unpartitioned, item["shared_stop"]):
            is_own = item["start"] <= position < item["stop"]
            is_kept[source.cases[position]["row"]] = is_own or position >= item["shared_start"]
    assemble_cases(item, source.cases, destination.cases[top:])
    if home >= 0:
        for position in range(size):
            destination.cases[home + position] = destination.cases[top + position]
    for place in range(len(source.lists)):
        entries, assembled = source.lists[place], destination.lists[place]
        if unpartitioned >= 0:
            filter_list(entries[unpartitioned : item["shared_stop"]], is_kept, assembled[start:], packing)
            continue
        merged = assembled[top : top + size]
        merge_lists(entries[item["start"] : item["stop"]], entries[item["shared_start"] : item["shared_stop"]], merged)
        if home >= 0:
            copy_entries(merged, assembled[home:])
    item["start"], item["stop"] = start, start + size
    item["shared_start"] = item["shared_stop"] = 0
    item["top"] = max(top, item["stop"])


@kernel
def assemble_elsewhere(
    source: SampleBuffer, destination: SampleBuffer, items: Array, is_kept: Array, packing: Packing
) -> None:
    """Put a work item's cases together in another thread's buffer. Python can pass ``assemble`` no record."""
    assemble(items[0], source, destination, is_kept, packing)


@kernel
def _route_and_weigh(splitter: Splitter, context: NodeContext, limits: GrowerLimits) -> float:
    """Give every case its branch at the node's new test, and weigh the branches; return the weight so placed."""
    node, branches, cases = context.tree.nodes[context.node], context.scratch.branches, context.cases
    context.route_cases(node, False)
    known = context.weigh()
    splitter.route_unknowns(context)
    unplaced = signed(node["n_branches"])
    n_unknown = len(cases) - branches.starts[unplaced]
    if n_unknown and (node["unknown"] != NO_BRANCH or n_unknown >= limits.least_unknown_cases):
        weight = total(branches.class_weights[unplaced])
        if n_unknown >= limits.least_unknown_cases and weight >= limits.least_unknown_weight:
            node["n_branches"] += 1
            node["unknown"], node["names_unknown"], node["n_surrogates"] = unplaced, True, 0
        for surrogate in range(node["surrogates"], node["surrogates"] + node["n_surrogates"]):
            context.route_cases(context.tree.surrogates[surrogate], True)
        if node["unknown"] >= 0:
            context.send_unplaced(unplaced, signed(node["unknown"]))
        known = context.weigh()
    if node["unknown"] == NO_BRANCH:
        share_unknowns(branches, unplaced, known)
    return known


@kernel
def _make_children(splitter: Splitter, context: NodeContext, item: Any, limits: GrowerLimits, known: float) -> bool:
    """Give a node with weighed branches its children, and stack those that may be split in turn."""
    tree, branches = context.tree, context.scratch.branches
    node, counts = tree.nodes[context.node], tree.counts
    # The first child's work item is about to overwrite this one.
    top, depth, n_branches = item["top"], item["depth"] + 1, signed(node["n_branches"])
    n_shared = len(context.cases) - branches.starts[n_branches] if node["unknown"] == NO_BRANCH else 0
    first_child, first_item = counts[N_NODES], counts[N_ITEMS]
    node["first_child"] = first_child
    counts[N_NODES] += n_branches

    # The main branch is stacked first, so that it is split last and can take over its parent's place.
    main = main_branch(branches, n_branches)
    for turn in range(n_branches):
        branch = main if turn == 0 else turn - int(turn <= main)
        tree.nodes[first_child + branch] = context.scratch.blank[0]
        child, class_weights = tree.nodes[first_child + branch], tree.class_weights[first_child + branch]
        for label in range(len(class_weights)):
            class_weights[label] = branches.class_weights[branch, label]
        n_cases = branches.starts[branch + 1] - branches.starts[branch]
        weight = branches.weights[branch] if len(context.cases) == branches.starts[n_branches] else total(class_weights)
        _label_leaf(child, class_weights, weight, 0 if n_cases else signed(node["label"]))
        child["n_cases"] = n_cases + n_shared if n_cases else 0
        if len(context.ranks.targets):
            child["mean"] = branches.moments[branch, 0] if n_cases else node["mean"]
            child["squares"] = branches.moments[branch, 1]
        if not n_cases or depth >= limits.max_depth or splitter.stops(child, class_weights):
            continue
        waiting = tree.work_items[counts[N_ITEMS]]
        describe_child(waiting, branches, branch, n_branches, context.start, known)
        waiting["shared_stop"] = waiting["shared_start"] + n_shared
        waiting["node"], waiting["top"], waiting["depth"] = first_child + branch, top, depth
        waiting["unit"], waiting["seed"] = context.unit and not n_shared, random_bits(~context.seed, branch)
        waiting["home"] = context.start if counts[N_ITEMS] == first_item else -1
        counts[N_ITEMS] += 1
    is_filtered = n_shared > 0 and len(context.lists) > 0 and counts[N_ITEMS] - first_item <= MOST_CHILDREN_TO_FILTER
    for position in range(first_item, counts[N_ITEMS]):
        tree.work_items[position]["unpartitioned"] = context.start if is_filtered else -1
    return counts[N_ITEMS] > first_item


@kernel
def _partition_lists(context: NodeContext, n_branches: int) -> None:
    cases, scratch, branches, packing = context.cases, context.scratch, context.scratch.branches, context.ranks.packing
    lists, start, stop = context.lists, context.start, context.start + len(cases)
    # A byte for each row stays in the cache where four would not.
    if branches.starts[2] == len(cases):
        for position in range(len(cases)):
            scratch.is_high[cases[position]["row"]] = branches.of_case[position]
        for place in range(len(lists)):
            partition_list_in_two(lists[place][start:stop], scratch.is_high, scratch.entries, packing)
    else:
        for position in range(len(cases)):
            scratch.branch_of_row[cases[position]["row"]] = branches.of_case[position]
        for place in range(len(lists)):
            partition_list(
                lists[place][start:stop], scratch.branch_of_row, branches, n_branches, scratch.entries, packing
            )


@kernel
def weigh_leaf(node: Any, class_weights: Array, favourite: int) -> None:
    """Give a leaf its weight, label and errors, from its class weights."""
    _label_leaf(node, class_weights, total(class_weights), favourite)


@kernel
def _label_leaf(node: Any, class_weights: Array, weight: float, favourite: int) -> None:
    node["label"], node["weight"] = heaviest(class_weights, favourite), weight
    node["estimate"] = weight - class_weights[node["label"]]
