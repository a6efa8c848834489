"""The kernel that answers a batch of queries, each by the engine's growing and C4.5's pruning on its neighbours."""

from typing import NamedTuple

from treewright.data.table import Cells
from treewright.engine.grower.depth_first import GrowerLimits, WorkSharing, grow_depth_first, start_root, weigh_leaf
from treewright.engine.partition import BUFFER_FULL, SampleBuffer
from treewright.engine.ranking.ranks import Ranks
from treewright.engine.ranking.sorting import sort_by_rank
from treewright.engine.splitting.context import N_ITEMS, N_NODES, GrowerScratch, TreeBuffer
from treewright.engine.splitting.thresholds import SNAPPED, place_thresholds
from treewright.learn.c45.splitter import C45Splitter
from treewright.learn.collapsing import collapse
from treewright.learn.local.neighbours import NeighbourSearch, find_neighbours
from treewright.learn.local.space import Points
from treewright.model.nodes import LEAF
from treewright.model.routing import Routes, Visits, share_out
from treewright.prune.error_based import raising
from treewright.runtime import Array, kernel, signed, unsigned


class TrainingRows(NamedTuple):
    """The training rows. ``values[value_starts[column] + ranks[row, column]]`` is a known value."""

    points: Points
    labels: Array
    weights: Array
    ranks: Array
    n_values: Array
    values: Array
    value_starts: Array


class LocalGrower(NamedTuple):
    """What the engine takes, with every column presorted."""

    ranks: Ranks
    samples: SampleBuffer
    tree: TreeBuffer
    scratch: GrowerScratch
    limits: GrowerLimits
    work_sharing: WorkSharing
    digit_counts: Array
    is_single: Array


class LocalPruner(NamedTuple):
    """What error-based pruning takes, and the blank records that it starts from."""

    pruning: raising.PruningState
    stack: raising.WorkStack
    blank_job: Array
    blank_note: Array
    is_wanted: bool


class QueryScratch(NamedTuple):
    """One thread's scratch. The last query's neighbours, of which there are ``n_kept[0]``, and tree stay on it."""

    splitter: C45Splitter
    search: NeighbourSearch
    grower: LocalGrower
    pruner: LocalPruner
    visits: Visits
    n_kept: Array


@kernel
def answer_queries(own: QueryScratch, training: TrainingRows, positions: Array, cells: Cells, votes: Array) -> int:
    """Add each query's probabilities to ``votes``; return how many were done before the scratch proved too small.

    The engine and the pruner are called from here, since each kernel in between would have them compiled once more.
    """
    splitter, search = own.splitter, own.search
    ranks, samples, tree, scratch, limits, work_sharing, counts, is_single = own.grower
    pruning, stack, blank_job, blank_note, prunes = own.pruner
    routes = Routes(tree.nodes, tree.groups, tree.surrogates, cells, 0.0, 0.0, False)
    for query in range(len(positions)):
        count = own.n_kept[0] = find_neighbours(training.points, search, positions[query])
        _weigh_root(tree, scratch.blank, search, training, count)
        # Most neighbourhoods are pure or light, and need never be ranked.
        if limits.max_depth > 0 and not splitter.stops(tree.nodes[0], tree.class_weights[0]):
            if count > len(scratch.entries):
                return query
            _lay_out(search, training, count, samples.cases)
            for column in range(len(samples.lists)):
                _list_column(ranks, samples, training, column, scratch.entries[:count], counts)
            while tree.counts[N_ITEMS]:
                if grow_depth_first(splitter, ranks, samples, tree, scratch, limits, work_sharing)[0] == BUFFER_FULL:
                    return query
            nodes = tree.nodes[: tree.counts[N_NODES]]
            place_thresholds(nodes, ranks, SNAPPED, is_single)
            collapse(nodes, tree.class_weights)
        if prunes and tree.nodes[0]["kind"] != LEAF:
            _lay_out(search, training, count, stack.cases)
            for index in range(tree.counts[N_NODES]):
                pruning.notes[index] = blank_note[0]
            stack.work_items[0] = blank_job[0]
            stack.work_items[0]["stop"] = stack.work_items[0]["top"] = count
            stack.counts[raising.N_ITEMS] = 1
            while stack.counts[raising.N_ITEMS]:
                if raising.prune_depth_first(pruning, stack, scratch.branches) == BUFFER_FULL:
                    return query
        _vote(routes, query, tree.class_weights, own.visits, votes[query])
    return len(positions)


@kernel
def _weigh_root(tree: TreeBuffer, blank: Array, search: NeighbourSearch, training: TrainingRows, count: int) -> None:
    """Make the tree one leaf."""
    tree.nodes[0] = blank[0]
    root, class_weights = tree.nodes[0], tree.class_weights[0]
    for label in range(len(class_weights)):
        class_weights[label] = 0.0
    for place in range(count):
        row = search.rows[place]
        class_weights[training.labels[row]] += search.nearness[place] * training.weights[row]
    weigh_leaf(root, class_weights, 0)
    start_root(tree, count, 0, False, 0)


@kernel
def _lay_out(search: NeighbourSearch, training: TrainingRows, count: int, cases: Array) -> None:
    for place in range(count):
        case, row = cases[place], search.rows[place]
        case["row"], case["label"] = row, training.labels[row]
        case["weight"] = search.nearness[place] * training.weights[row]


@kernel
def _list_column(
    ranks: Ranks, samples: SampleBuffer, training: TrainingRows, column: int, spare: Array, counts: Array
) -> None:
    """Sort the cases by a column. Numbers are ranked anew, so that a threshold is a value of one of the neighbours."""
    cases, entries, count = samples.cases, samples.lists[column][: len(spare)], len(spare)
    slot_bits = ranks.packing.slot_bits
    shift = slot_bits + ranks.packing.label_bits
    for place in range(count):
        row, label = signed(cases[place]["row"]), signed(cases[place]["label"])
        entries[place] = (signed(training.ranks[unsigned(row), column]) << shift) | (label << slot_bits) | row
    sort_by_rank(entries, spare, counts, ranks.packing)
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
def _vote(routes: Routes, query: int, class_weights: Array, visits: Visits, votes: Array) -> None:
    for visit in range(share_out(routes, query, 0, visits)):
        index, share = visits.reached[visit], visits.shares[visit]
        leaf = routes.nodes[index]
        if visits.is_end[visit] and leaf["weight"] > 0:
            for label in range(len(votes)):
                votes[label] += share * (class_weights[index, label] / leaf["weight"])
        elif visits.is_end[visit]:
            votes[leaf["label"]] += share
