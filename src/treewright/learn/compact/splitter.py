"""Finding the best test for some rows, from histograms of their bins.

Every kind of test is found in the same way. A column's occupied bins are put in some order, and the test sends the
first few to the left. For a threshold that is their own order, with the unknowns last or first. For a grouping it is
the order of a class's share or of the mean, from either end, and those that go left are the named ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.learn.compact.binning import RARE_BIN
from treewright.learn.compact.draft import SearchProblem, most_bins
from treewright.learn.compact.objective import DIFFERENCE, LOG_LOSS, TARGET, leaf_loss, rate_of, rows_in, weight_in
from treewright.runtime import Array, Runner, kernel, signed, unsigned

# So many histograms are filled in one pass, which reads each row's slot and amount once for all of them.
COLUMNS_IN_PASS = 4
# A column with up to so many places to cut has each one tried. In a longer one the scan takes strides, then refines.
MOST_UNSTRIDED = 16
# With many classes, levels are ordered by the share of each of at most so many.
MOST_ORDERS = 4
# A level's mean is drawn towards the node's by this many rows, so that a level with little evidence is named last.
SHRINKAGE = 4.0

REQUEST = np.dtype(
    [
        ("kind", "i8"),  # Of loss.
        ("n_entries", "i8"),
        ("n_slots", "i8"),
        ("n_columns", "i8"),
        ("salt", "i8"),  # Varies the places where strides land, and the classes that order levels.
        ("lean", "i8"),  # For differences: 1 if the right subtree has the higher rate, or else -1.
        ("scale", "f8"),  # For differences: the loss of one unit.
        ("lowest", "f8"),  # The bounds of each side's rate.
        ("highest", "f8"),
        ("cost", "f8"),  # The cost to beat. It and the rest then describe the best test so far.
        ("column", "i8"),
        ("bits", "f8"),
        ("is_swapped", "?"),  # For differences: the two subtrees should change places.
    ],
    align=True,
)


class SplitFinder(NamedTuple):
    """One thread's buffers for finding tests.

    The caller fills in the ``request``, which is one record, and the ``columns`` to look at. Entry i adds
    ``amounts[i]`` for the row ``rows[i]`` to the slot that starts at ``offsets[i]`` of a histogram. Slots are only
    those that the node has, with their ``classes`` and ``totals``. The best test comes out in ``sides``, bin by bin.
    """

    request: Array
    columns: Array
    rows: Array
    offsets: Array
    amounts: Array
    classes: Array
    totals: Array
    sides: Array
    histograms: Array  # All zero between calls.
    occupied: Array
    order: Array
    keys: Array
    running: Array  # Row i has the sums of the first i + 1 bins of the order.
    rest: Array


def new_splitter(problem: SearchProblem, runner: Runner) -> SplitFinder:
    """Allocate the buffers for a problem."""
    n_columns, n_entries = len(problem.bins.columns), problem.objective.amounts.size
    n_slots, width = len(problem.slots), most_bins(problem)
    return SplitFinder(
        request=np.zeros(1, REQUEST),
        columns=np.arange(n_columns),
        rows=runner.empty(n_entries, np.uint32),
        offsets=runner.empty(n_entries, np.uint32),
        amounts=runner.empty(n_entries, np.int64),
        classes=np.empty(n_slots, np.int64),
        totals=np.empty(n_slots, np.int64),
        sides=np.empty(width, np.uint8),
        histograms=np.zeros((COLUMNS_IN_PASS, n_slots * width), np.int64),
        occupied=np.empty(width, np.int64),
        order=np.empty(width + 1, np.int64),
        keys=np.empty(width),
        running=np.empty((width, n_slots), np.int64),
        rest=np.empty(n_slots, np.int64),
    )


@kernel
def enter_rows(problem: SearchProblem, splitter: SplitFinder, rows: Array, sums: Array) -> None:
    """Ask for the test that makes the best two leaves of some rows, whose ``sums`` are known."""
    objective, request, offset_of = problem.objective, splitter.request[0], splitter.rest
    n_slots = 0
    for slot in problem.slots:
        if sums[slot] or objective.kind != LOG_LOSS:
            splitter.classes[n_slots], splitter.totals[n_slots] = slot, sums[slot]
            offset_of[slot] = n_slots * len(splitter.sides)
            n_slots += 1
    count = 0
    for entry in range(len(objective.amounts)):
        amounts, offsets = objective.amounts[entry], offset_of[entry:]
        for row in rows:
            splitter.rows[unsigned(count)] = row
            splitter.offsets[unsigned(count)] = offsets[unsigned(objective.labels[row])]
            splitter.amounts[unsigned(count)] = amounts[row]
            count += 1
    request["kind"], request["n_entries"], request["n_slots"] = objective.kind, count, n_slots


@kernel
def find_split(problem: SearchProblem, splitter: SplitFinder) -> int:
    """Answer the request with the best test, or with the column -1 if none beats its cost; return the work done."""
    request = splitter.request[0]
    request["column"] = -1
    work = request["n_entries"] * 2
    for first in range(0, request["n_columns"], COLUMNS_IN_PASS):
        columns = splitter.columns[first : min(first + COLUMNS_IN_PASS, request["n_columns"])]
        _fill_histograms(problem.bins.codes, splitter, columns)
        work += request["n_entries"] * 2
        for position in range(COLUMNS_IN_PASS):
            column, histogram = columns[min(position, len(columns) - 1)], splitter.histograms[position]
            n_bins = problem.bins.columns[column]["unknown_bin"] + 1
            if position < len(columns):
                work += _scan_column(problem, splitter, column, histogram)
            for slot in range(request["n_slots"]):
                cells = histogram[slot * len(splitter.sides) :]
                for code in range(n_bins):
                    cells[code] = 0
            work += n_bins * (2 + request["n_slots"]) // 3
    return work


@kernel
def _fill_histograms(codes: Array, splitter: SplitFinder, columns: Array) -> None:
    """Add the entries to four columns' histograms. If there are fewer columns, the last is repeated."""
    last, histograms = len(columns) - 1, splitter.histograms
    codes0, codes1 = codes[columns[0]], codes[columns[min(1, last)]]
    codes2, codes3 = codes[columns[min(2, last)]], codes[columns[last]]
    sums0, sums1, sums2, sums3 = histograms[0], histograms[1], histograms[2], histograms[3]
    for entry in range(splitter.request[0]["n_entries"]):
        row, offset, amount = splitter.rows[entry], splitter.offsets[entry], splitter.amounts[entry]
        sums0[offset + codes0[row]] += amount
        sums1[offset + codes1[row]] += amount
        sums2[offset + codes2[row]] += amount
        sums3[offset + codes3[row]] += amount


@kernel
def _scan_column(problem: SearchProblem, splitter: SplitFinder, column: int, histogram: Array) -> int:
    """Try each order of a column's bins; return the work done."""
    request, described, occupied = splitter.request[0], problem.bins.columns[column], splitter.occupied
    n_occupied = _list_occupied(splitter, histogram, described["unknown_bin"] + 1)
    if n_occupied < 2:
        return 0
    is_grouped, has_unknowns = described["most_named"] > 0, occupied[n_occupied - 1] == described["unknown_bin"]
    n_orders = 1 + has_unknowns
    if is_grouped:
        has_many_classes = request["kind"] == LOG_LOSS and request["n_slots"] > 2 and n_occupied > 2
        n_orders = 2 * (min(request["n_slots"], MOST_ORDERS) if has_many_classes else 1)
    work = 0
    for turn in range(n_orders):
        order, first, end = occupied[:n_occupied], 0, n_occupied - 1
        if is_grouped:
            order = splitter.order[: n_occupied - (occupied[0] == RARE_BIN)]
            _order_levels(problem, splitter, histogram, occupied[n_occupied - len(order) : n_occupied], turn)
            end = min(end, described["most_named"])
            work += 20 * n_occupied
        elif turn:
            order, first = splitter.order[:n_occupied], 1
            for position in range(n_occupied):
                order[position] = occupied[position - 1 if position else n_occupied - 1]
        for slot in range(request["n_slots"]):
            cells, total = histogram[slot * len(splitter.sides) :], 0
            for position in range(end):
                total += cells[unsigned(order[position])]
                splitter.running[position, slot] = total
        work += _scan_order(problem, splitter, column, order, first, end, has_unknowns) + end * request["n_slots"] // 2
    return work


@kernel
def _list_occupied(splitter: SplitFinder, histogram: Array, n_bins: int) -> int:
    """List the bins that hold some row; return how many."""
    occupied, count = splitter.occupied, 0
    for code in range(n_bins):
        occupied[code] = histogram[code]
    for slot in range(1, splitter.request[0]["n_slots"]):
        cells = histogram[slot * len(splitter.sides) :]
        for code in range(n_bins):
            occupied[code] |= cells[code]
    for code in range(n_bins):
        is_occupied = occupied[code] != 0
        occupied[unsigned(count)] = code
        count += int(is_occupied)
    return count


@kernel
def _order_levels(problem: SearchProblem, splitter: SplitFinder, histogram: Array, codes: Array, turn: int) -> None:
    """On an even turn sort the levels by one class's share, the mean or the difference. On an odd one reverse them."""
    request, objective, order, keys = splitter.request[0], problem.objective, splitter.order, splitter.keys
    if turn % 2:
        for position in range(len(codes) // 2):
            mirror = len(codes) - 1 - position
            order[position], order[mirror] = order[mirror], order[position]
        return
    width, is_share = len(splitter.sides), request["kind"] == LOG_LOSS
    chosen = (request["salt"] + turn // 2) % request["n_slots"] if is_share else TARGET
    # The weight is in every class's slot, or in the first slot of a numeric target.
    n_weights = request["n_slots"] if is_share else 1
    total = 0
    for slot in range(n_weights):
        total += splitter.totals[slot]
    for position in range(len(codes)):
        code = order[position] = codes[position]
        if request["kind"] == DIFFERENCE:
            keys[code] = histogram[code] >> objective.count_bits
            continue
        packed = 0
        for slot in range(n_weights):
            packed += histogram[slot * width + code]
        weight = weight_in(objective, packed)
        expected = weight * weight_in(objective, splitter.totals[chosen]) / weight_in(objective, total)
        keys[code] = (weight_in(objective, histogram[chosen * width + code]) - expected) / (weight + SHRINKAGE)
    _sort_by_key(order[: len(codes)], keys)


@kernel
def _sort_by_key(items: Array, keys: Array) -> None:
    """Sort in place by Shell's method, which needs no memory."""
    gap = 1
    while gap < len(items) // 3:
        gap = 3 * gap + 1
    while gap:
        for position in range(gap, len(items)):
            item, hole = items[position], position
            while hole >= gap and keys[items[hole - gap]] > keys[item]:
                items[hole] = items[hole - gap]
                hole -= gap
            items[hole] = item
        gap //= 3


@kernel
def _scan_order(
    problem: SearchProblem, splitter: SplitFinder, column: int, order: Array, first: int, end: int, has_unknowns: bool
) -> int:
    """Try the tests that send ``order[: last + 1]`` left, for ``last`` from ``first`` up to ``end``; return the work.

    Of 128 places it tries every eighth and the last, and then those around the best. Differences are cheap enough to
    try them all, so polishing finds a narrow optimum that the strides miss.
    """
    request, described, price = splitter.request[0], problem.bins.columns[column], problem.objective.bit_price
    is_strided = end - first > MOST_UNSTRIDED and request["kind"] != DIFFERENCE
    stride = int(math.sqrt((end - first) / 2)) if is_strided else 1
    last, stop = first + request["salt"] % stride, end
    best, best_code, centre, least_loss, n_tried = -1, 0, -1, math.inf, 0
    while last < stop:
        is_presence = has_unknowns and first == 0 and last == len(order) - 2
        direction = 0 if is_presence else described["direction"]
        if request["kind"] == DIFFERENCE:
            loss, is_swapped = _difference_of(problem, splitter, splitter.running[last, 0], direction)
        else:
            loss, is_swapped = _loss_of(problem, splitter, splitter.running[last], direction), False
        n_tried += 1
        if loss < least_loss:
            centre, least_loss = last, loss
        if loss <= request["cost"]:
            bits = problem.bins.bits[described["first_bits"] :]
            if described["most_named"]:
                code = last
            elif is_presence:
                code = described["unknown_bin"] - 1
            else:
                code = _roundest_cut(bits, order[last], order[last + 1])
            cost = loss + price * bits[code]
            if cost < request["cost"] or (cost == request["cost"] and best < 0 and column < request["column"]):
                best, best_code = last, code
                request["cost"], request["bits"], request["is_swapped"] = cost, bits[code], is_swapped
        if stride == 1:
            last += 1
        elif last < end - 1:
            last = min(last + stride, end - 1)
        else:
            last, stop, stride = max(centre - stride + 1, first), min(centre + stride, end), 1
    if best >= 0:
        request["column"] = column
        _write_sides(problem, splitter, described, order, best, best_code, has_unknowns)
    return n_tried * (2 if request["kind"] == DIFFERENCE else 8 + 3 * request["n_slots"])


@kernel
def _difference_of(problem: SearchProblem, splitter: SplitFinder, left: int, direction: int) -> tuple[float, bool]:
    """What the rows lose beyond all going right, and whether the subtrees must change places for that."""
    request, objective = splitter.request[0], problem.objective
    right = splitter.totals[0] - left
    if min(rows_in(objective, left), rows_in(objective, right)) < problem.limits.least_rows:
        return math.inf, False
    is_swapped = direction * request["lean"] < 0 if direction else right < left
    return ((right if is_swapped else left) >> objective.count_bits) * request["scale"], is_swapped


@kernel
def _loss_of(problem: SearchProblem, splitter: SplitFinder, left: Array, direction: int) -> float:
    """The loss of two leaves, given the sums of the left one, or infinity if they break a limit."""
    request, objective, right = splitter.request[0], problem.objective, splitter.rest
    classes = splitter.classes[: request["n_slots"]]
    all_left = all_right = 0
    for slot in range(len(classes)):
        right[slot] = splitter.totals[slot] - left[slot]
        all_left += left[slot]
        all_right += right[slot]
    if min(rows_in(objective, all_left), rows_in(objective, all_right)) < problem.limits.least_rows:
        return math.inf
    if problem.limits.is_monotonic:
        low, high = rate_of(objective, left, classes), rate_of(objective, right, classes)
        if direction * (high - low) < 0 or min(low, high) < request["lowest"] or max(low, high) > request["highest"]:
            return math.inf
    weight = objective.error_weight
    return leaf_loss(objective, left, classes, weight) + leaf_loss(objective, right, classes, weight)


@kernel
def _roundest_cut(bits: Array, low: int, high: int) -> int:
    """Of the cuts between two occupied bins, which all divide the rows alike, pick the shortest and most central."""
    best = low
    for code in range(low + 1, high):
        if bits[code] < bits[best] or (bits[code] == bits[best] and code + best < low + high - 1):
            best = code
    return best


@kernel
def _write_sides(
    problem: SearchProblem, splitter: SplitFinder, described: Any, order: Array, last: int, cut: int, has_unknowns: bool
) -> None:
    """Write out a test. If these rows have no unknowns, later ones will follow the unnamed levels or the most rows."""
    sides, unknown_bin = splitter.sides, described["unknown_bin"]
    for code in range(unknown_bin + 1):
        sides[code] = described["most_named"] > 0 or code > cut
    if described["most_named"]:
        for code in order[: last + 1]:
            sides[code] = 0
    elif has_unknowns:
        sides[unknown_bin] = order[0] != unknown_bin
    else:
        surplus = 0
        for slot in range(splitter.request[0]["n_slots"]):
            on_left = rows_in(problem.objective, splitter.running[last, slot])
            surplus += signed(rows_in(problem.objective, splitter.totals[slot])) - 2 * on_left
        sides[unknown_bin] = surplus > 0
