"""The test on groups of levels: start with one group for each, and merge greedily."""

from typing import Any, NamedTuple

import numpy as np

from treewright.engine import Entropy, KnownValues, impurity_of
from treewright.learn.c45 import EPSILON
from treewright.model.nodes import GROUPS, TOLERANCE, exceeds, heaviest, total
from treewright.runtime import Array, kernel, unsigned

# Merging takes the cube of the number of groups, so beyond this many, similar ones are pooled first.
MOST_GROUPS = 256

GROUP = np.dtype([("level", "i8"), ("size", "f8"), ("cost", "f8"), ("size_term", "f8")])


class LevelGroups(NamedTuple):
    """The ordered list of groups. Each is known by one of its levels, to which ``merged_into`` leads the others."""

    groups: Array
    class_weights: Array
    merged_into: Array
    merging: Array  # For each pair i < j: what their merger adds to the cost, and to the sum of size terms.
    pools: Array


class GroupSums(NamedTuple):
    """Sums over the groups, from which the figures of any one merger follow at once."""

    cost: float
    size_terms: float
    n_whole: int  # Groups of a whole case or more.
    n_large: int  # Groups of at least `min_cases`.


class SearchConstants(NamedTuple):
    """What stays the same throughout a search."""

    weight: float
    cost_unsplit: float
    unknown_term: float
    by_ratio: bool


def new_level_groups(most_levels: int, n_classes: int) -> LevelGroups:
    """Make one thread's scratch for columns of up to so many levels."""
    most_merged = min(most_levels, MOST_GROUPS)
    return LevelGroups(
        np.empty(most_levels, GROUP),
        np.empty((most_levels, n_classes)),
        np.empty(most_levels, np.int64),
        np.empty((most_merged, most_merged, 2)),
        np.empty(MOST_GROUPS, np.int64),
    )


@kernel
def score_subsets(
    state: LevelGroups,
    bits: Entropy,
    min_cases: float,
    by_ratio: bool,
    candidate: Any,
    known: KnownValues,
    table: Array,
) -> None:
    """Find a column's best grouping of levels. ``candidate`` gets its figures, and ``table`` each level's branch."""
    unknown = known.unknown_weight
    weight = known.weight + unknown
    impurity = impurity_of(bits, known.totals, known.present)
    count, of_all_levels, grouped_weight = _one_group_for_each_level(state, bits, known, len(table))
    base = SearchConstants(weight, impurity, bits.term(unknown), by_ratio)
    gain, information, merit = _figures(base, bits.term(weight), of_all_levels)

    # From here on the levels of half a case or less, the remainder, are left out of the figures.
    total_term = bits.term(grouped_weight + unknown)
    n_levels = count
    count = _merge_pure_groups(state, count)
    if count > MOST_GROUPS:
        count = _pool_similar_groups(state, count)
    for position in range(count):
        _weigh_group(state, bits, known.present, position)
    sums = _sums(state.groups[:count], min_cases)
    if count < n_levels:
        gain, information, merit = _figures(base, total_term, sums)

    half_gain = gain / 2
    for position in range(count):
        _weigh_mergers(state, bits, known.present, position, position)
    while count > 2:
        first, second, merged = _favourite_merger(state, count, base, total_term, sums, half_gain)
        _, merged_information, merged_merit = _figures(base, total_term, merged)
        if first < 0 or (base.by_ratio and sums.n_large >= 2 and merged_merit < merit + 1e-5):
            break
        information, merit = merged_information, merged_merit
        count = _merge(state, first, second, count)
        _weigh_group(state, bits, known.present, first)
        _weigh_mergers(state, bits, known.present, first, count)
        if second < count:
            _weigh_mergers(state, bits, known.present, second, count)
        sums = _sums(state.groups[:count], min_cases)

    if merit > 0 and sums.n_large >= 2:
        candidate["kind"], candidate["n_branches"] = GROUPS, _write_table(state, count, table)
        candidate["gain"], candidate["information"] = (impurity - sums.cost) / weight, information


@kernel
def _one_group_for_each_level(
    state: LevelGroups, bits: Entropy, known: KnownValues, n_levels: int
) -> tuple[int, GroupSums, float]:
    """Start a group for each level of over half a case; return their number, all levels' sums, and their weight."""
    sorted_column = known.sorted_column
    for level in range(n_levels):
        state.merged_into[level] = -1
    count = start = n_whole = 0
    cost = size_terms = grouped_weight = 0.0
    while start < len(sorted_column.entries):
        stop, group, class_weights = sorted_column.end_of_value(start), state.groups[count], state.class_weights[count]
        for label in range(len(class_weights)):
            class_weights[label] = 0.0
        for position in range(start, stop):
            class_weights[sorted_column.label_at(position)] += sorted_column.weight_at(position)
        group["level"] = sorted_column.rank_at(start)
        _weigh_group(state, bits, known.present, count)
        cost += group["cost"]
        size_terms += group["size_term"]
        n_whole += int(not exceeds(1.0, group["size"]))
        if exceeds(group["size"], 0.5):
            state.merged_into[group["level"]] = group["level"]
            grouped_weight += group["size"]
            count += 1
        start = stop
    return count, GroupSums(cost, size_terms, n_whole, 0), grouped_weight


@kernel
def _weigh_group(state: LevelGroups, bits: Entropy, present: Array, position: int) -> None:
    group = state.groups[position]
    group["size"] = total(state.class_weights[position])
    group["size_term"] = bits.term(group["size"])
    group["cost"] = impurity_of(bits, state.class_weights[position], present)


@kernel
def _sums(groups: Array, min_cases: float) -> GroupSums:
    cost = size_terms = 0.0
    n_whole = n_large = 0
    for position in range(len(groups)):
        group = groups[position]
        cost += group["cost"]
        size_terms += group["size_term"]
        n_whole += int(not exceeds(1.0, group["size"]))
        n_large += int(not exceeds(min_cases, group["size"]))
    return GroupSums(cost, size_terms, n_whole, n_large)


@kernel
def _figures(base: SearchConstants, total_term: float, sums: GroupSums) -> tuple[float, float, float]:
    """A partition's gain, split information and merit. During the search, two whole cases make it admissible."""
    information = (total_term - base.unknown_term - sums.size_terms) / base.weight
    if sums.n_whole < 2:
        return -EPSILON, information, -EPSILON
    gain = (base.cost_unsplit - sums.cost) / base.weight
    if not base.by_ratio:
        return gain, information, (gain if gain > TOLERANCE else 0.0) if information > TOLERANCE else -EPSILON
    return gain, information, gain / information if gain > TOLERANCE and information > EPSILON else -EPSILON


@kernel
def _merge(state: LevelGroups, first: int, second: int, count: int) -> int:
    """Merge two groups; return how many are left.

    The union takes the first one's place, and the last group the second one's. Later ties depend on this order.
    """
    class_weights = state.class_weights
    state.merged_into[state.groups[second]["level"]] = state.groups[first]["level"]
    state.groups[first]["size"] += state.groups[second]["size"]
    for label in range(class_weights.shape[1]):
        class_weights[first, label] += class_weights[second, label]
        class_weights[second, label] = class_weights[count - 1, label]
    state.groups[second] = state.groups[count - 1]
    return count - 1


@kernel
def _is_pure(state: LevelGroups, position: int, label: int) -> bool:
    return state.class_weights[position, label] >= state.groups[position]["size"] - 0.1 - TOLERANCE


@kernel
def _merge_pure_groups(state: LevelGroups, count: int) -> int:
    first = 0
    while first < count:
        label = 0
        while label < state.class_weights.shape[1] and state.class_weights[first, label] < 0.1 - TOLERANCE:
            label += 1
        if label < state.class_weights.shape[1] and _is_pure(state, first, label):
            second = first + 1
            while second < count:
                if _is_pure(state, second, label):
                    count = _merge(state, first, second, count)
                else:
                    second += 1
        first += 1
    return count


@kernel
def _pool_similar_groups(state: LevelGroups, count: int) -> int:
    """Merge groups that have the same commonest class, in about the same share."""
    n_bands = max(MOST_GROUPS // state.class_weights.shape[1], 1)
    for pool in range(MOST_GROUPS):
        state.pools[pool] = -1
    position = 0
    while position < count:
        label = heaviest(state.class_weights[position], 0)
        share = state.class_weights[position, label] / state.groups[position]["size"]
        pool = (label * n_bands + min(int(share * n_bands + TOLERANCE), n_bands - 1)) % MOST_GROUPS
        if state.pools[pool] < 0:
            state.pools[pool] = position
            position += 1
        else:
            count = _merge(state, state.pools[pool], position, count)
    return count


@kernel
def _weigh_mergers(state: LevelGroups, bits: Entropy, present: Array, position: int, count: int) -> None:
    """Work out the merger of one group with each of the first ``count``."""
    group = state.groups[position]
    for partner in range(count):
        other = state.groups[partner]
        terms = 0.0
        for label in present:
            terms += bits.term(state.class_weights[position, label] + state.class_weights[partner, label])
        size_term = bits.term(group["size"] + other["size"])
        low, high = min(position, partner), max(position, partner)
        state.merging[low, high, 0] = size_term - terms - group["cost"] - other["cost"]
        state.merging[low, high, 1] = size_term - group["size_term"] - other["size_term"]


@kernel
def _favourite_merger(
    state: LevelGroups, count: int, base: SearchConstants, total_term: float, sums: GroupSums, half_gain: float
) -> tuple[int, int, GroupSums]:
    """The last pair of most merit, preferring any that keeps half the gain; -1 if there is none."""
    groups = state.groups
    barred = -1
    if sums.n_large < 3:
        barred = 0
        for position in range(1, count):
            if exceeds(groups[position]["size"], groups[barred]["size"]):
                barred = position
    takes_any = not base.by_ratio or sums.n_large < 2
    best_first = best_second = -1
    best, best_merit, best_gain = sums, 0.0, -EPSILON
    for first in range(count):
        for second in range(first + 1, count):
            if barred in (first, second):
                continue
            one, other = groups[unsigned(first)]["size"], groups[unsigned(second)]["size"]
            n_whole = sums.n_whole + int(exceeds(1.0, one)) + int(exceeds(1.0, other)) - 1
            added = state.merging[unsigned(first), unsigned(second)]
            merged = GroupSums(sums.cost + added[0], sums.size_terms + added[1], n_whole, 0)
            gain, _, merit = _figures(base, total_term, merged)
            if (
                merit >= best_merit - TOLERANCE
                or gain >= half_gain - TOLERANCE > best_gain
                or (best_first < 0 and takes_any)
            ):
                best_first, best_second, best, best_merit, best_gain = first, second, merged, merit, gain
    return best_first, best_second, best


@kernel
def _write_table(state: LevelGroups, count: int, table: Array) -> int:
    """Give each level its branch, with the remainder last; return the number of branches."""
    merged_into = state.merged_into
    for position in range(count):
        table[state.groups[position]["level"]] = position
    n_branches = count
    for level in range(len(table)):
        if merged_into[level] < 0:
            table[level] = count
            n_branches = count + 1
        else:
            leader = level
            while merged_into[leader] != leader:
                leader = merged_into[leader]
            table[level] = table[leader]
    return n_branches
