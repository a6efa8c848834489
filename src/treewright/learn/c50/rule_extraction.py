"""Extracting a rule from each node of a tree: its path, less the conditions that do not pay their way.

Sets of cases are words of bits, as in ``learn/rule_making.py``.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.engine import Entropy
from treewright.learn.rule_making import bits_of_order, mark_rows
from treewright.model.nodes import TOLERANCE, exceeds
from treewright.runtime import Array, kernel, trailing_zeros, unsigned

# What a bit that describes a rule costs, in bits that describe the cases.
THEORY_FACTOR = 0.23
ONE = np.uint64(1)


class RuleCases(NamedTuple):
    """The cases that rules are judged on.

    ``values`` is columns by cases. ``penalties[p, t]`` is what answering p costs a case of class t.

    Its last row is for a case that no rule covers.
    """

    values: Array
    labels: Array
    weights: Array
    totals: Array
    penalties: Array


class NodePaths(NamedTuple):
    """For each node: its parent, depth and label, and the condition that leads to it, with its cost in bits.

    A condition's column is a row of the cases' ``values``.
    """

    parents: Array
    depths: Array
    labels: Array
    conditions: Array
    members: Array
    bits: Array


class ExtractionScratch(NamedTuple):
    """One thread's scratch.

    For each depth it has the node on the ``path``, the cases that ``met`` its condition, and in ``extras`` the class
    weights of those that fail it alone. ``sets`` has the cases that fail one condition or more, those that fail two or
    more, and those that have been counted.
    """

    path: Array
    met: Array
    extras: Array
    sets: Array


class ExtractedRules(NamedTuple):
    """For each node tried: the nodes whose conditions stay, else 0; the class weights and the cases covered."""

    nodes: Array
    kept: Array
    class_weights: Array
    covers: Array
    is_worthwhile: Array


@kernel
def extract_rules(
    bits: Entropy, cases: RuleCases, paths: NodePaths, scratch: ExtractionScratch, extracted: ExtractedRules
) -> None:
    """Make a rule of each node. Those that follow one another in postorder share the sets of their common path."""
    for turn in range(len(extracted.nodes)):
        index, kept = extracted.nodes[turn], extracted.kept[turn]
        label, length = paths.labels[index], paths.depths[index]
        while index:
            depth = paths.depths[index] - 1
            if scratch.path[depth] != index:
                condition = paths.conditions[index]
                mark_rows(condition, paths.members, cases.values[condition["column"]], scratch.met[depth])
            scratch.path[depth] = kept[depth] = index
            index = paths.parents[index]
        extracted.is_worthwhile[turn] = _generalise(
            bits, cases, paths.bits, scratch, kept[:length], label, extracted.class_weights[turn]
        )
        for word in range(extracted.covers.shape[1]):
            extracted.covers[turn, word] = ~scratch.sets[0, word]


@kernel
def _generalise(
    bits: Entropy, cases: RuleCases, costs: Array, scratch: ExtractionScratch, kept: Array, label: int, covered: Array
) -> bool:
    """Drop conditions, the least useful first; return whether what is left is worth its price."""
    extras, penalties, n_cases = scratch.extras, cases.penalties[label], len(cases.labels)
    for word in range(scratch.sets.shape[1]):
        scratch.sets[2, word] = 0
    if n_cases & 63:
        scratch.sets[2, n_cases >> 6] = ~np.uint64(0) << np.uint64(n_cases & 63)
    for depth in range(len(kept)):
        for other in range(len(covered)):
            extras[depth, other] = 0.0
    count = len(kept)
    while True:
        _add_near_misses(cases, scratch, kept, covered)
        weight, wrong = _weight_and_errors(covered, covered, 0.0, penalties)
        cost, weakest, least_risk = 0.0, -1, math.inf
        for depth in range(len(kept)):
            if kept[depth]:
                cost += costs[kept[depth]]
                wider, wider_wrong = _weight_and_errors(covered, extras[depth], 1.0, penalties)
                if not exceeds(_risk(wider, wider_wrong), least_risk):
                    weakest, least_risk = depth, _risk(wider, wider_wrong)
        cost = THEORY_FACTOR * (cost - bits_of_order(count))
        own, others = cases.totals[label], n_cases - cases.totals[label]
        value = _bits_of_two(bits, own, others) - _bits_of_two(bits, weight - wrong, wrong)
        value -= _bits_of_two(bits, own - weight + wrong, others - wrong)
        is_worthwhile = cost <= value + TOLERANCE
        if count == 1 or (is_worthwhile and exceeds(least_risk, _risk(weight, wrong))):
            return is_worthwhile
        kept[weakest], count = 0, count - 1
        for other in range(len(covered)):
            covered[other] += extras[weakest, other]


@kernel
def _add_near_misses(cases: RuleCases, scratch: ExtractionScratch, kept: Array, covered: Array) -> None:
    """Add up the cases that fail no more than one of the conditions, and that have not been added up yet."""
    once, twice, counted = scratch.sets[0], scratch.sets[1], scratch.sets[2]
    for word in range(len(once)):
        once[word] = twice[word] = 0
    for depth in range(len(kept)):
        if kept[depth]:
            met = scratch.met[depth]
            for word in range(len(once)):
                twice[word] |= once[word] & ~met[word]
                once[word] |= ~met[word]
    for word in range(len(once)):
        fresh = ~(twice[word] | counted[word])
        if fresh:
            counted[word] |= fresh
            add_cases(cases, word, fresh & ~once[word], covered)
            for depth in range(len(kept)):
                if kept[depth]:
                    add_cases(cases, word, fresh & ~scratch.met[depth, word], scratch.extras[depth])


@kernel
def add_cases(cases: RuleCases, word: int, marks: Any, class_weights: Array) -> None:
    """Add the weights of some of one word's cases to their classes' totals."""
    while marks:
        case = unsigned(64 * word + trailing_zeros(marks))
        marks &= marks - ONE
        class_weights[unsigned(cases.labels[case])] += cases.weights[case]


@kernel
def _weight_and_errors(class_weights: Array, extra: Array, times: float, penalties: Array) -> tuple[float, float]:
    weight = wrong = 0.0
    for label in range(len(class_weights)):
        weight += class_weights[label] + times * extra[label]
        wrong += (class_weights[label] + times * extra[label]) * penalties[label]
    return weight, min(wrong, weight)


@kernel
def _risk(weight: float, wrong: float) -> float:
    return 0.5 if weight < 1e-4 else (wrong + 1) / (weight + 2)


@kernel
def _bits_of_two(bits: Entropy, one: float, other: float) -> float:
    return bits.impurity(one + other, bits.term(one) + bits.term(other))
