"""Finding a query's nearest training rows, and weighing them.

Every row is first measured roughly, in 32 bits, in a way that never overstates its distance by more than a known
margin. Only the few that might then count are measured exactly, so the sketch changes no result.
"""

import math
from typing import NamedTuple

import numpy as np

from treewright.learn.local.space import Points
from treewright.runtime import Array, kernel, unsigned

SHAPES = ("linear", "uniform", "gaussian")
LINEAR, UNIFORM, GAUSSIAN = range(3)

COLUMNS_IN_PASS = 4
# Well above the relative error of one step in 32 bits.
SKETCH_ERROR = 1e-6
# Distances are rounded to this many parts of 1, so that ties are real ties.
DISTANCE_STEPS = 1e9


class NeighbourSearch(NamedTuple):
    """One thread's scratch. The neighbours are left at the start of ``rows``, ``distances`` and ``nearness``."""

    shape: int
    least_weight: float
    heap: Array  # The least distances so far, with the largest of them first. Its length is k.
    columns: Array  # Those that count for this query, with its place in the sketch and the most that each can add.
    places: Array
    caps: Array
    sums: Array
    rows: Array
    distances: Array
    nearness: Array


def new_search(points: Points, n_neighbours: int, shape: str, least_weight: float) -> NeighbourSearch:
    """Make one thread's scratch for finding so many neighbours."""
    n_rows, n_columns = points.positions.shape
    padded = n_columns + COLUMNS_IN_PASS
    heap, sums = np.empty(min(n_neighbours, n_rows)), np.empty(points.sketch.shape[2], np.float32)
    columns = np.empty(padded, np.int64), np.empty(padded, np.float32), np.empty(padded, np.float32)
    found = np.empty(n_rows, np.int64), np.empty(n_rows), np.empty(n_rows)
    return NeighbourSearch(SHAPES.index(shape), float(least_weight), heap, *columns, sums, *found)


@kernel
def find_neighbours(points: Points, search: NeighbourSearch, query: Array) -> int:
    """List the k nearest rows and those that tie with the last, in the rows' order; return how many are kept."""
    heap, sums, n_rows = search.heap, search.sums, len(points.positions)
    n_columns = _aim(points, search, query)
    for place in range(len(heap)):
        heap[place] = math.inf
    bandwidth = limit = math.inf
    count = 0
    for block in range(len(points.sketch)):
        _measure_roughly(points.sketch[block], search, n_columns)
        first = block * len(sums)
        for place in range(min(len(sums), n_rows - first)):
            if sums[place] > limit:
                continue
            distance = _distance(points, search.columns[:n_columns], query, first + place)
            # The bandwidth is the least distance beyond the k-th, whether of a new row or of one pushed out.
            beyond = distance
            if distance < heap[0]:
                beyond = heap[0]
                _replace_largest(heap, distance)
            if distance <= heap[0]:
                search.rows[count], search.distances[count] = first + place, distance
                count += 1
            if heap[0] < beyond < bandwidth:
                bandwidth = beyond
                reach = bandwidth + SKETCH_ERROR * math.sqrt(len(query))
                limit = reach * reach * (1 + SKETCH_ERROR * len(query))
    return _weigh(search, count, bandwidth)


@kernel
def _aim(points: Points, search: NeighbourSearch, query: Array) -> int:
    """List the columns that count, then some that add nothing to fill the last pass; return how many count."""
    count = 0
    for column in range(len(query)):
        position, relevance = query[column], points.relevance[column]
        if position == position and relevance > 0:
            within = position if points.has_levels[column] else min(max(position, 0.0), 1.0)
            search.columns[count], search.caps[count] = column, relevance
            search.places[count] = within * math.sqrt(relevance)
            count += 1
    for place in range(count, count + COLUMNS_IN_PASS):
        search.columns[place], search.places[place], search.caps[place] = 0, 0.0, 0.0
    return count


@kernel
def _measure_roughly(block: Array, search: NeighbourSearch, n_columns: int) -> None:
    """Add up the squared distance of each row in a block of the sketch.

    Capping each square makes one formula of numbers, levels and unknowns, and leaves the loop without a branch.
    """
    sums, columns, places, caps = search.sums, search.columns, search.places, search.caps
    for row in range(len(sums)):
        sums[row] = 0.0
    for at in range(0, n_columns, COLUMNS_IN_PASS):
        a, b, c, d = block[columns[at]], block[columns[at + 1]], block[columns[at + 2]], block[columns[at + 3]]
        place = places[at], places[at + 1], places[at + 2], places[at + 3]
        cap = caps[at], caps[at + 1], caps[at + 2], caps[at + 3]
        for row in range(len(sums)):
            one = _capped_square(a[row] - place[0], cap[0]) + _capped_square(b[row] - place[1], cap[1])
            other = _capped_square(c[row] - place[2], cap[2]) + _capped_square(d[row] - place[3], cap[3])
            sums[row] += one + other


@kernel
def _capped_square(gap: float, cap: float) -> float:
    square = gap * gap
    return square if square < cap else cap


@kernel
def _distance(points: Points, columns: Array, query: Array, row: int) -> float:
    positions, result = points.positions[unsigned(row)], 0.0
    for place in range(len(columns)):
        column = unsigned(columns[place])
        gap = positions[column] - query[column]
        is_apart = (gap != gap) | (points.has_levels[column] & (gap != 0))
        result += points.relevance[column] * (1.0 if is_apart else gap * gap)
    return np.rint(math.sqrt(result) * DISTANCE_STEPS) / DISTANCE_STEPS


@kernel
def _replace_largest(heap: Array, distance: float) -> None:
    place, child = 0, 1
    while child < len(heap):
        child += int(heap[unsigned(min(child + 1, len(heap) - 1))] > heap[unsigned(child)])
        if heap[unsigned(child)] <= distance:
            break
        heap[unsigned(place)] = heap[unsigned(child)]
        place, child = child, 2 * child + 1
    heap[unsigned(place)] = distance


@kernel
def _weigh(search: NeighbourSearch, n_listed: int, bandwidth: float) -> int:
    """Drop the listed rows that nearer ones pushed out, and weigh the rest so that the nearest weighs 1."""
    nearest = farthest = search.heap[0]
    for distance in search.heap:
        nearest = min(nearest, distance)
    if bandwidth == math.inf:
        bandwidth = 2 * farthest if farthest > 0 else 1.0
    count = 0
    for place in range(n_listed):
        distance, weight = search.distances[place], 1.0
        if search.shape == LINEAR:
            weight = (bandwidth - distance) / (bandwidth - nearest)
        elif search.shape == GAUSSIAN:
            weight = math.exp(-4.5 * (distance - nearest) * (distance + nearest) / (bandwidth * bandwidth))
        search.rows[count], search.distances[count], search.nearness[count] = search.rows[place], distance, weight
        count += int(distance <= farthest and weight >= search.least_weight)
    return count
