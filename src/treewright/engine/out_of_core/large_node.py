"""Splitting a node that is too large for memory, and writing its children's cases and lists to new files.

The splitter's kernels run in the interpreter here, on a stand-in for the node's context. Whatever takes a pass over the
cases is handed to compiled code, and each column is scored, and later partitioned, by a task of its own.
"""

from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from treewright.engine.grower.buffers import Allocator, SubtreeTask, detach_item, trimmed
from treewright.engine.grower.depth_first import Splitter, split_node, start_root
from treewright.engine.partition import CASE, Branches, SampleBuffer, size_of
from treewright.engine.ranking.presorted import Packing
from treewright.engine.splitting.context import N_ITEMS, ColumnScorer, NodeContext, TreeBuffer
from treewright.runtime import Array, Runner, kernel, signed, unsigned
from treewright.runtime.mapping import mapping_of

Copied = TypeVar("Copied")

# The low bits of a ticket, which hold a case's place within its branch.
PLACE_BITS = 32


class OutOfCoreContext:
    """Stands in for a ``NodeContext`` whose columns are all presorted, and whose cases' rows are their positions."""

    def __init__(self, context: NodeContext, allocator: Allocator, runner: Runner) -> None:
        self._context, self._allocator, self._runner = context, allocator, runner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def score_columns(self, scorer: ColumnScorer, columns: Array) -> None:
        """Have a copy of the scorer look at each column in a task, and bring back its findings."""
        # A task makes scratch of its own.
        context = self._context._replace(tree=trimmed(self._context.tree), scratch=None)  # type: ignore[arg-type]
        is_high = self._context.scratch.is_high
        tasks = [(scorer, _on_column(context, column), self._allocator, is_high, column) for column in columns.tolist()]
        for column, found in zip(columns.tolist(), self._runner.spread(_score_column, tasks), strict=True):
            if not hasattr(scorer, "prefers") or scorer.prefers(found):
                for place, figures in zip(scorer.findings(column), found, strict=True):
                    place[:] = figures

    def route_cases(self, test: Any, only_unplaced: bool) -> None:
        """Fill in each case's branch, reading only the tested column's list."""
        self._runner.call(NodeContext.route_cases, _on_column(self._context, test["column"]), test, only_unplaced)

    def weigh(self) -> float:
        """Weigh the branches, in compiled code."""
        return self._runner.call(NodeContext.weigh, self._compact())

    def send_unplaced(self, unplaced: int, branch: int) -> None:
        """Send the unplaced cases down one branch, in compiled code."""
        self._runner.call(NodeContext.send_unplaced, self._compact(), unplaced, branch)

    def exchange_branches(self) -> None:
        """Mirror the node's split, in compiled code."""
        self._runner.call(NodeContext.exchange_branches, self._compact())

    def labelled_by_branch(self, divisors: Array, branch_weights: Array) -> Self:
        """A stand-in for the same cases, with their branches as labels."""
        self._runner.call(NodeContext.label_spare_cases, self._compact(), divisors, branch_weights)
        return type(self)(self._context.on_spare_cases(branch_weights), self._allocator, self._runner)

    def _compact(self) -> NodeContext:
        """The context with contiguous lists, as everywhere else, so that a kernel is compiled for one type."""
        return _on_column(self._context, 0)


def own_copy(value: Copied) -> Copied:
    """Copy a named tuple and each of its arrays that is in memory. Those on disk are only ever read."""
    if isinstance(value, tuple):
        return type(value)(*map(own_copy, value))
    if isinstance(value, np.ndarray) and mapping_of(value) is None:
        return value.copy()
    return value


def _on_column(context: NodeContext, column: int) -> NodeContext:
    ranks = context.ranks._replace(places=np.zeros_like(context.ranks.places))
    return context._replace(lists=context.lists[column][None], ranks=ranks)


def _score_column(
    runner: Runner, scorer: ColumnScorer, context: NodeContext, allocator: Allocator, is_high: Array, column: int
) -> list[Array]:
    scorer, scratch = own_copy(scorer), allocator.new_scratch(len(context.cases), runner.spare)
    runner.call(show_columns, scorer, context._replace(scratch=scratch._replace(is_high=is_high)), np.array([column]))
    return scorer.findings(column)


@kernel
def show_columns(scorer: ColumnScorer, context: NodeContext, columns: Array) -> None:
    """Show columns to a scorer. The scorer comes first, since a runner tells compiled variants apart by that."""
    context.score_columns(scorer, columns)


class _Layout(NamedTuple):
    """Where the children that grow on lie in their parent's new files. Any other's entries all go to a spare place."""

    starts: Array  # For each branch, and then for the unknowns.
    steps: Array  # 1 for a child that grows on, or else 0.
    own_sizes: Array
    sharers: Array  # The branches that get the unknowns too.


def split_on_disk(task: SubtreeTask, splitter: Splitter, runner: Runner) -> tuple[TreeBuffer, dict[int, SubtreeTask]]:
    """Split one node; return it with its children, and by their places the tasks of those that grow on."""
    allocator, samples, tree = task.allocator, task.samples, task.allocator.enlarged_tree(task.tree)
    item, scratch = tree.work_items[0], allocator.new_scratch(task.n_cases, runner.empty)
    tree.counts[N_ITEMS] = 0
    figures = tree.class_weights[0], samples.cases, samples.lists, 0, item["unit"], np.False_, item["seed"]
    context = OutOfCoreContext(NodeContext(0, *figures, allocator.ranks, tree, scratch), allocator, runner)
    with np.errstate(all="ignore"):
        if not split_node(splitter, context, item, allocator.limits):  # type: ignore[arg-type]
            return tree, {}

    items, n_branches = tree.work_items[: tree.counts[N_ITEMS]], int(tree.nodes[0]["n_branches"])
    branches, sizes = items["node"] - tree.nodes[0]["first_child"], size_of(items)
    is_shared, total = items["shared_start"] < items["shared_stop"], int(sizes.sum())
    own_sizes, shares = np.diff(scratch.branches.starts[: n_branches + 2]), np.ones(n_branches)
    layout = _Layout(np.full(n_branches + 1, total), np.zeros(n_branches + 1, np.int64), own_sizes, branches[is_shared])
    layout.starts[branches], layout.steps[branches], shares[branches] = np.cumsum(sizes) - sizes, 1, items["share"]

    tickets, cases = scratch.entries, runner.empty(total + 1, CASE)
    targets = runner.empty(total + 1 if len(allocator.ranks.targets) else 0)
    runner.call(issue_tickets, scratch.branches, n_branches, tickets)
    runner.call(
        partition_cases_by_ticket, layout, tickets, shares, samples.cases, cases, allocator.ranks.targets, targets
    )
    lists = runner.for_tasks(len(samples.lists), total + 1, np.int64)
    packing = allocator.ranks.packing
    runner.spread(
        _partition_list, [(layout, tickets, old, new, packing) for old, new in zip(samples.lists, lists, strict=True)]
    )

    children = {}
    for position, (start, size) in enumerate(zip(layout.starts[branches].tolist(), sizes.tolist(), strict=True)):
        own, child = slice(start, start + size), detach_item(tree, position, allocator.new_tree())
        item = items[position]
        start_root(child, size, item["depth"], item["unit"], item["seed"])
        part = allocator.for_rows(size, targets=targets[own])
        children[int(items["node"][position])] = SubtreeTask(part, SampleBuffer(cases[own], lists[:, own]), child)
    tree.counts[N_ITEMS] = 0
    return tree, children


def _partition_list(
    runner: Runner, layout: _Layout, tickets: Array, entries: Array, partitioned: Array, packing: Packing
) -> None:
    runner.call(partition_list_by_ticket, layout, tickets, layout.starts.copy(), entries, partitioned, packing)


@kernel
def issue_tickets(branches: Branches, n_branches: int, tickets: Array) -> None:
    """Give each case a ticket: its branch, and its place among that branch's cases. One look-up gives both."""
    branches.cursors[: n_branches + 1] = 0
    for position in range(len(tickets)):
        branch = signed(branches.of_case[position])
        tickets[position] = branch << PLACE_BITS | branches.cursors[branch]
        branches.cursors[branch] += 1


@kernel
def partition_cases_by_ticket(
    layout: _Layout,
    tickets: Array,
    shares: Array,
    cases: Array,
    partitioned: Array,
    targets: Array,
    child_targets: Array,
) -> None:
    """Give each child its own cases and then its share of the unknowns, with their rows numbered from 0."""
    for position in range(len(cases)):
        branch, place = tickets[position] >> PLACE_BITS, tickets[position] & ((1 << PLACE_BITS) - 1)
        is_unknown = branch == len(shares)
        for turn in range(len(layout.sharers) if is_unknown else layout.steps[branch]):
            child = layout.sharers[turn] if is_unknown else branch
            row = place + layout.own_sizes[child] if is_unknown else place
            partitioned[layout.starts[child] + row] = cases[position]
            case = partitioned[layout.starts[child] + row]
            case["row"] = row
            case["weight"] *= shares[child] if is_unknown else 1.0
            if len(targets):
                child_targets[layout.starts[child] + row] = targets[position]


@kernel
def partition_list_by_ticket(
    layout: _Layout, tickets: Array, cursors: Array, entries: Array, partitioned: Array, packing: Packing
) -> None:
    """Copy one presorted list into the children's lists, with the rows' new numbers."""
    for entry in entries:
        slot = packing.slot_of(entry)
        head, branch, place = entry - signed(slot), tickets[slot] >> PLACE_BITS, tickets[slot] & ((1 << PLACE_BITS) - 1)
        partitioned[unsigned(cursors[unsigned(branch)])] = head | place
        cursors[unsigned(branch)] += layout.steps[unsigned(branch)]
        if branch == len(cursors) - 1:
            for child in layout.sharers:
                partitioned[unsigned(cursors[child])] = head | (layout.own_sizes[child] + place)
                cursors[child] += 1
