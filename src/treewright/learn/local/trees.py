"""The kernel that answers a batch of queries, each by the engine's growing and C4.5's pruning on its neighbours."""

from typing import NamedTuple

from treewright.data.table import Cells
from treewright.engine.cases import NEEDS_ROOM
from treewright.engine.lists import copy_entries, merge_lists
from treewright.engine.ranking import Ranks
from treewright.engine.site import N_GROUPS, N_JOBS, N_NODES, Growth, Room
from treewright.engine.split import Bounds, Sharing, Store, grow_depth_first, weigh_leaf
from treewright.engine.thresholds import SNAPPED, place_thresholds
from treewright.learn.c45.candidates import EPSILON
from treewright.learn.c45.rule import C45Rule
from treewright.learn.local.neighbours import Search, find_neighbours
from treewright.learn.local.space import Points
from treewright.model.nodes import LEAF
from treewright.model.predict import Routes, Visits, share_out
from treewright.prune import raising
from treewright.prune.collapse import collapse_nodes
from treewright.runtime import Array, kernel, signed, unsigned


class Training(NamedTuple):
    """The training rows. ``values[value_starts[column] + ranks[row, column]]`` is a known value."""

    points: Points
    labels: Array
    weights: Array
    ranks: Array
    n_values: Array
    values: Array
    value_starts: Array


class Grower(NamedTuple):
    """What the engine takes, with every column listed. ``first_job`` holds a blank job for the root."""

    ranks: Ranks
    store: Store
    growth: Growth
    room: Room
    bounds: Bounds
    sharing: Sharing
    first_job: Array
    is_single: Array


class Pruner(NamedTuple):
    pruning: raising.Pruning
    stack: raising.Stack
    first_job: Array
    blank_note: Array
    is_wanted: bool


class Desk(NamedTuple):
    """One thread's scratch. The last query's neighbours, of which there are ``n_kept[0]``, and tree stay on it."""

    rule: C45Rule
    search: Search
    grower: Grower
    pruner: Pruner
    visits: Visits
    n_kept: Array


@kernel
def answer_queries(desk: Desk, training: Training, positions: Array, cells: Cells, votes: Array) -> int:
    """Add each query's probabilities to ``votes``; return how many were done before the desk proved too small.

    The engine and the pruner are called from here, since each kernel in between would have them compiled once more.
    """
    rule, search = desk.rule, desk.search
    ranks, store, growth, room, bounds, sharing, first_growing_job, is_single = desk.grower
    pruning, stack, first_pruning_job, blank_note, prunes = desk.pruner
    routes = Routes(growth.nodes, growth.groups, growth.surrogates, cells, False, False)
    for query in range(len(positions)):
        count = desk.n_kept[0] = find_neighbours(training.points, search, positions[query])
        _plant(growth, room.blank, search, training, count)
        # Most neighbourhoods are pure or light, and need never be ranked.
        if bounds.max_depth > 0 and not rule.stops(growth.nodes[0], growth.class_weights[0]):
            if count > len(room.entries):
                return query
            _lay_out(search, training, count, store.cases)
            for column in range(len(store.lists)):
                _list_column(ranks, store, training, column, room.entries[:count])
            _start(growth.jobs, first_growing_job, count)
            growth.counts[N_JOBS] = 1
            while growth.counts[N_JOBS]:
                if grow_depth_first(rule, ranks, store, growth, room, bounds, sharing)[0] == NEEDS_ROOM:
                    return query
            nodes = growth.nodes[: growth.counts[N_NODES]]
            place_thresholds(nodes, ranks, SNAPPED, is_single)
            collapse_nodes(nodes, growth.class_weights, EPSILON)
        if prunes and growth.nodes[0]["kind"] != LEAF:
            _lay_out(search, training, count, stack.cases)
            for index in range(growth.counts[N_NODES]):
                pruning.notes[index] = blank_note[0]
            _start(stack.jobs, first_pruning_job, count)
            stack.counts[raising.N_JOBS] = 1
            while stack.counts[raising.N_JOBS]:
                if raising.prune_jobs(pruning, stack, room.branches) == NEEDS_ROOM:
                    return query
        _vote(routes, query, growth.class_weights, desk.visits, votes[query])
    return len(positions)


@kernel
def _plant(growth: Growth, blank: Array, search: Search, training: Training, count: int) -> None:
    """Make the tree one leaf."""
    growth.nodes[0] = blank[0]
    root, class_weights = growth.nodes[0], growth.class_weights[0]
    for label in range(len(class_weights)):
        class_weights[label] = 0.0
    for place in range(count):
        row = search.rows[place]
        class_weights[training.labels[row]] += search.nearness[place] * training.weights[row]
    weigh_leaf(root, class_weights, 0)
    root["n_cases"], growth.counts[N_NODES], growth.counts[N_GROUPS] = count, 1, 0


@kernel
def _start(jobs: Array, first_job: Array, count: int) -> None:
    jobs[0] = first_job[0]
    jobs[0]["stop"] = jobs[0]["top"] = count


@kernel
def _lay_out(search: Search, training: Training, count: int, cases: Array) -> None:
    for place in range(count):
        case, row = cases[place], search.rows[place]
        case["row"], case["label"] = row, training.labels[row]
        case["weight"] = search.nearness[place] * training.weights[row]


@kernel
def _list_column(ranks: Ranks, store: Store, training: Training, column: int, spare: Array) -> None:
    """Sort the cases by a column. Numbers are ranked anew, so that a threshold is a value of one of the neighbours."""
    cases, entries, count = store.cases, store.lists[column][: len(spare)], len(spare)
    slot_bits = ranks.packing.slot_bits
    shift = slot_bits + ranks.packing.label_bits
    for place in range(count):
        row, label = signed(cases[place]["row"]), signed(cases[place]["label"])
        entries[place] = (signed(training.ranks[unsigned(row), column]) << shift) | (label << slot_bits) | row
    _sort(entries, spare)
    values, own_values = training.values[training.value_starts[column] :], ranks.values[ranks.value_starts[column] :]
    rank = previous = -1
    for place in range(count):
        old = entries[place] >> shift
        if old == training.n_values[column]:
            new = ranks.n_values[column]
        elif ranks.has_levels[column]:
            new = int(values[unsigned(old)])
        else:
            new = rank = rank + int(old != previous)
            own_values[unsigned(rank)], previous = values[unsigned(old)], old
        entries[place] += (new - old) << shift


@kernel
def _sort(entries: Array, spare: Array) -> None:
    """By merging, which takes no branch that depends on a value."""
    width = 1
    while width < len(entries):
        for start in range(0, len(entries), 2 * width):
            middle = start + width
            merge_lists(entries[start:middle], entries[middle : middle + width], spare[start:])
        copy_entries(spare, entries)
        width *= 2


@kernel
def _vote(routes: Routes, query: int, class_weights: Array, visits: Visits, votes: Array) -> None:
    for visit in range(share_out(routes, query, 0, visits)):
        index, share = visits.reached[visit], visits.shares[visit]
        leaf = routes.nodes[index]
        if visits.is_end[visit] and leaf["weight"] > 0:
            for label in range(len(votes)):
                votes[label] += share * (class_weights[index, label] / leaf["weight"])
        elif visits.is_end[visit]:
            votes[leaf["label"]] += share
