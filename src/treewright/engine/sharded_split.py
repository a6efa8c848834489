"""Splitting a node that is too large for memory, and writing its children's cases and lists to new files."""

from typing import NamedTuple

import numpy as np

from treewright.engine.cases import CASE, Branches, size_of
from treewright.engine.runs import Packing
from treewright.engine.sharded_site import ShardedSite
from treewright.engine.site import N_JOBS, Growth, Site
from treewright.engine.split import Rule, Store, split_node
from treewright.engine.workshop import Seedling, Workshop, transplant
from treewright.runtime import Array, Runner, kernel, signed, unsigned

PLACE_BITS = 32


class _Layout(NamedTuple):
    """Where the children that grow on lie in their parent's new files. Any other's entries all go to a spare place."""

    starts: Array  # For each branch, and then for the unknowns.
    steps: Array  # 1 for a child that grows on, or else 0.
    own_sizes: Array
    sharers: Array  # The branches that get the unknowns too.


def split_on_disk(seedling: Seedling, rule: Rule, runner: Runner) -> tuple[Growth, dict[int, Seedling]]:
    """The node with its children, and those of them that grow on, by their places there."""
    workshop, store, growth = seedling.workshop, seedling.store, seedling.workshop.with_room(seedling.growth)
    job, room = growth.jobs[0], workshop.new_room(seedling.n_cases, runner.empty)
    growth.counts[N_JOBS] = 0
    figures = growth.class_weights[0], store.cases, store.lists, 0, job["unit"], np.False_, job["seed"]
    site = ShardedSite(Site(0, *figures, workshop.ranks, growth, room), workshop, runner)
    with np.errstate(all="ignore"):
        if not split_node(rule, site, job, workshop.bounds):  # type: ignore[arg-type]
            return growth, {}

    jobs, n_branches = growth.jobs[: growth.counts[N_JOBS]], int(growth.nodes[0]["n_branches"])
    branches, sizes = jobs["node"] - growth.nodes[0]["first_child"], size_of(jobs)
    is_shared, total = jobs["shared_start"] < jobs["shared_stop"], int(sizes.sum())
    own_sizes, shares = np.diff(room.branches.starts[: n_branches + 2]), np.ones(n_branches)
    layout = _Layout(np.full(n_branches + 1, total), np.zeros(n_branches + 1, np.int64), own_sizes, branches[is_shared])
    layout.starts[branches], layout.steps[branches], shares[branches] = np.cumsum(sizes) - sizes, 1, jobs["share"]

    tickets, cases = room.entries, runner.empty(total + 1, CASE)
    targets = runner.empty(total + 1 if len(workshop.ranks.targets) else 0)
    runner.call(issue_tickets, room.branches, n_branches, tickets)
    runner.call(deal_by_ticket, layout, tickets, shares, store.cases, cases, workshop.ranks.targets, targets)
    lists = runner.for_tasks(len(store.lists), total + 1, np.int64)
    packing = workshop.ranks.packing
    runner.spread(
        _deal_list, [(layout, tickets, old, new, packing) for old, new in zip(store.lists, lists, strict=True)]
    )

    children = {}
    for position, (start, size) in enumerate(zip(layout.starts[branches].tolist(), sizes.tolist(), strict=True)):
        own, child = slice(start, start + size), _alone(workshop, growth, position, size)
        part = workshop.for_rows(size, targets=targets[own])
        children[int(jobs["node"][position])] = Seedling(part, Store(cases[own], lists[:, own]), child)
    growth.counts[N_JOBS] = 0
    return growth, children


def _alone(workshop: Workshop, growth: Growth, position: int, n_cases: int) -> Growth:
    child = transplant(growth, position, workshop.new_growth())
    job = child.jobs[0]
    job["start"] = job["shared_start"] = job["shared_stop"] = 0
    job["stop"] = job["top"] = n_cases
    return child


def _deal_list(runner: Runner, layout: _Layout, tickets: Array, entries: Array, dealt: Array, packing: Packing) -> None:
    runner.call(deal_entries_by_ticket, layout, tickets, layout.starts.copy(), entries, dealt, packing)


@kernel
def issue_tickets(branches: Branches, n_branches: int, tickets: Array) -> None:
    """A case's ticket is its branch, and its place among that branch's cases. One look-up then gives both."""
    branches.cursors[: n_branches + 1] = 0
    for position in range(len(tickets)):
        branch = signed(branches.of_case[position])
        tickets[position] = branch << PLACE_BITS | branches.cursors[branch]
        branches.cursors[branch] += 1


@kernel
def deal_by_ticket(
    layout: _Layout, tickets: Array, shares: Array, cases: Array, dealt: Array, targets: Array, dealt_targets: Array
) -> None:
    """Give each child its own cases and then its share of the unknowns, with their rows numbered from 0."""
    for position in range(len(cases)):
        branch, place = tickets[position] >> PLACE_BITS, tickets[position] & ((1 << PLACE_BITS) - 1)
        is_unknown = branch == len(shares)
        for turn in range(len(layout.sharers) if is_unknown else layout.steps[branch]):
            child = layout.sharers[turn] if is_unknown else branch
            row = place + layout.own_sizes[child] if is_unknown else place
            dealt[layout.starts[child] + row] = cases[position]
            case = dealt[layout.starts[child] + row]
            case["row"] = row
            case["weight"] *= shares[child] if is_unknown else 1.0
            if len(targets):
                dealt_targets[layout.starts[child] + row] = targets[position]


@kernel
def deal_entries_by_ticket(
    layout: _Layout, tickets: Array, cursors: Array, entries: Array, dealt: Array, packing: Packing
) -> None:
    for entry in entries:
        slot = packing.slot_of(entry)
        head, branch, place = entry - signed(slot), tickets[slot] >> PLACE_BITS, tickets[slot] & ((1 << PLACE_BITS) - 1)
        dealt[unsigned(cursors[unsigned(branch)])] = head | place
        cursors[unsigned(branch)] += layout.steps[unsigned(branch)]
        if branch == len(cursors) - 1:
            for child in layout.sharers:
                dealt[unsigned(cursors[child])] = head | (layout.own_sizes[child] + place)
                cursors[child] += 1
