"""Choosing the rules of one class: the set that makes the description of the class shortest.

The search knows at all times how much weight each rule would gain or lose if it were added or removed, so trying a
move costs a few logarithms, and making one costs a visit to the rows that the rule covers.
"""

import math
from typing import NamedTuple

import numpy as np

from treewright.learn.c45.windows import draw
from treewright.learn.c45_rules.length import THEORY_WEIGHT, exception_bits
from treewright.learn.rule_making import as_mask
from treewright.model.nodes import TOLERANCE
from treewright.runtime import Array, Runner, kernel, signed, trailing_zeros, unsigned

MOST_RULES_FOR_EVERY_SET = 10
N_STARTS = 11
FIRST_TEMPERATURE, LAST_TEMPERATURE, COOLING, MOST_ATTEMPTS = 1000.0, 0.001, 0.95, 100
NO_MOVE = -1


class ClassRules(NamedTuple):
    """A class's rules. Row r meets ``rules_met[starts[r] : starts[r + 1]]``. ``sides`` is 1 for other classes."""

    covers: Array
    rule_bits: Array
    sides: Array
    weights: Array
    whole: float
    of_class: float
    starts: Array
    rules_met: Array

    @kernel
    def bits_of_exceptions(self, right: float, wrong: float) -> float:
        """The bits to point out the mistakes of rules that cover these weights."""
        return exception_bits(self.whole, self.of_class, right, wrong)


class RuleChoice(NamedTuple):
    """A set of rules.

    For each row, ``counts`` is the number of chosen rules that it meets and ``owners`` their exclusive-or, which names
    the rule when there is just one. ``changes`` has the right and the wrong weight that toggling each rule moves, and
    ``covered`` those of the whole set. ``memo`` has each rule's last result of ``bits_of_exceptions``, with its inputs.
    """

    is_chosen: Array
    counts: Array
    owners: Array
    changes: Array
    covered: Array
    memo: Array


@kernel
def is_shorter(length: float, other: float) -> bool:
    """Whether one description is shorter than another by more than rounding."""
    return length < other - TOLERANCE * max(abs(other), 1.0)


@kernel
def weigh_rules(class_rules: ClassRules, changes: Array, n_met: Array) -> None:
    """Add up the weight that each rule covers on each side, and count the rules that each row meets."""
    for rule in range(len(class_rules.covers)):
        for word in range(class_rules.covers.shape[1]):
            bits = class_rules.covers[rule, word]
            while bits:
                row = unsigned(64 * word + trailing_zeros(bits))
                bits &= bits - 1
                changes[rule, unsigned(class_rules.sides[row])] += class_rules.weights[row]
                n_met[row] += 1


@kernel
def list_rules_met(class_rules: ClassRules, places: Array) -> None:
    """List, row by row, the rules that it meets."""
    for word in range(class_rules.covers.shape[1]):
        for rule in range(len(class_rules.covers)):
            bits = class_rules.covers[rule, word]
            while bits:
                row = unsigned(64 * word + trailing_zeros(bits))
                bits &= bits - 1
                class_rules.rules_met[unsigned(places[row])] = rule
                places[row] += 1


@kernel
def toggle(class_rules: ClassRules, choice: RuleChoice, rule: int) -> None:
    """Add a rule to the choice or remove it, and update what every other rule would change."""
    step = -1 if choice.is_chosen[rule] else 1
    choice.is_chosen[rule] = step > 0
    for word in range(class_rules.covers.shape[1]):
        bits = class_rules.covers[rule, word]
        while bits:
            row = 64 * word + trailing_zeros(bits)
            bits &= bits - 1
            at = unsigned(row)
            n_others, owners = choice.counts[at] - int(step < 0), choice.owners[at]
            choice.counts[at] += step
            choice.owners[at] = owners ^ rule
            if n_others > 1:
                continue
            side, change = unsigned(class_rules.sides[at]), step * class_rules.weights[at]
            if n_others == 1:
                choice.changes[unsigned(owners if step > 0 else owners ^ rule), side] -= change
                continue
            for place in range(class_rules.starts[row], class_rules.starts[row + 1]):
                choice.changes[unsigned(class_rules.rules_met[unsigned(place)]), side] -= change
            choice.changes[rule, side] += change
            choice.covered[side] += change


@kernel
def adopt(class_rules: ClassRules, choice: RuleChoice, wanted: Array) -> tuple[int, float]:
    """Make the choice the wanted one; return its number of rules and its length."""
    n_chosen, bits = 0, 0.0
    for rule in range(len(wanted)):
        if wanted[rule] != choice.is_chosen[rule]:
            toggle(class_rules, choice, rule)
        if wanted[rule]:
            n_chosen += 1
            bits += class_rules.rule_bits[rule] - math.log2(n_chosen)
    return n_chosen, THEORY_WEIGHT * bits + class_rules.bits_of_exceptions(choice.covered[0], choice.covered[1])


@kernel
def cost_of_move(
    class_rules: ClassRules, choice: RuleChoice, rule: int, exceptions: float, savings: tuple[float, float]
) -> float:
    """What toggling a rule adds to the length. The order of s rules is free: ``savings`` are lg s and lg (s + 1)."""
    sign = -1.0 if choice.is_chosen[rule] else 1.0
    cost = sign * THEORY_WEIGHT * (class_rules.rule_bits[rule] - (savings[0] if choice.is_chosen[rule] else savings[1]))
    if choice.changes[rule, 0] == 0 and choice.changes[rule, 1] == 0:
        return cost
    right, wrong = (
        choice.covered[0] + sign * choice.changes[rule, 0],
        choice.covered[1] + sign * choice.changes[rule, 1],
    )
    memo = choice.memo[rule]
    if memo[0] != right or memo[1] != wrong:
        memo[0], memo[1], memo[2] = right, wrong, class_rules.bits_of_exceptions(right, wrong)
    return cost + memo[2] - exceptions


@kernel
def _savings(n_chosen: int) -> tuple[float, float]:
    return math.log2(max(n_chosen, 1)), math.log2(n_chosen + 1)


@kernel
def descend_from(class_rules: ClassRules, choice: RuleChoice, start: Array) -> float:
    """Make the best single move until none shortens the description; return its length."""
    n_chosen, length = adopt(class_rules, choice, start)
    while True:
        exceptions, savings = class_rules.bits_of_exceptions(choice.covered[0], choice.covered[1]), _savings(n_chosen)
        best, shortest = NO_MOVE, length
        for rule in range(len(start)):
            after = length + cost_of_move(class_rules, choice, rule, exceptions, savings)
            if is_shorter(after, shortest):
                best, shortest = rule, after
        if best == NO_MOVE:
            return length
        n_chosen, length = n_chosen + (-1 if choice.is_chosen[best] else 1), shortest
        toggle(class_rules, choice, best)


@kernel
def anneal(class_rules: ClassRules, choice: RuleChoice, random: Array, best: Array) -> None:
    """Search for the subset of rules of least description length, by simulated annealing.

    ``best`` starts empty, and ends as the shortest set visited.
    """
    n_chosen, length = adopt(class_rules, choice, best)
    shortest, temperature = length, FIRST_TEMPERATURE
    while temperature > LAST_TEMPERATURE:
        if is_shorter(length, shortest):
            shortest = length
            for rule in range(len(best)):
                best[rule] = choice.is_chosen[rule]
        exceptions, savings = class_rules.bits_of_exceptions(choice.covered[0], choice.covered[1]), _savings(n_chosen)
        for _ in range(MOST_ATTEMPTS):
            rule = signed(len(best) * draw(random))
            cost = cost_of_move(class_rules, choice, rule, exceptions, savings)
            if is_shorter(length + cost, length) or draw(random) < math.exp(min(-cost / temperature, 0.0)):
                break
        else:
            return
        n_chosen, length = n_chosen + (-1 if choice.is_chosen[rule] else 1), length + cost
        toggle(class_rules, choice, rule)
        temperature *= COOLING


@kernel
def shortest_set(class_rules: ClassRules, patterns: Array, weights: Array) -> int:
    """Try every set of a few rules. Sets, and the ``patterns`` of rules that rows meet, have a bit for each rule."""
    best, shortest = 0, 0.0
    for chosen in range(1 << len(class_rules.covers)):
        n_chosen, bits, right, wrong = 0, 0.0, 0.0, 0.0
        for rule in range(len(class_rules.covers)):
            if chosen >> rule & 1:
                n_chosen += 1
                bits += class_rules.rule_bits[rule] - math.log2(n_chosen)
        for place in range(len(patterns)):
            if patterns[place] & chosen:
                right, wrong = right + weights[place, 0], wrong + weights[place, 1]
        length = THEORY_WEIGHT * bits + class_rules.bits_of_exceptions(right, wrong)
        if chosen == 0 or is_shorter(length, shortest):
            best, shortest = chosen, length
    return best


@kernel
def draw_all(random: Array, draws: Array) -> None:
    """Fill an array with Release 8's random numbers."""
    for place in range(len(draws)):
        draws[place] = draw(random)


def chosen_rules(
    covers: Array, rule_bits: Array, is_other: Array, weights: Array, random: Array, annealing: bool, runner: Runner
) -> Array:
    """Choose among the rules of a class; return whether each is kept. ``is_other`` marks the rows of other classes."""
    n_rules, n_rows = len(covers), len(weights)
    sides, whole, of_class = is_other.view(np.uint8), float(weights.sum()), float(weights[~is_other].sum())
    starts = np.zeros(n_rows + 1, np.intp)
    class_rules = ClassRules(covers, rule_bits, sides, weights, whole, of_class, starts, np.empty(0, np.int32))
    if n_rules <= MOST_RULES_FOR_EVERY_SET:
        return _best_of_every_set(class_rules, runner)

    changes = np.zeros((n_rules, 2))
    runner.call(weigh_rules, class_rules, changes, starts[1:])
    np.cumsum(starts, out=starts)
    class_rules = class_rules._replace(rules_met=np.empty(starts[-1], np.int32))
    runner.call(list_rules_met, class_rules, starts.copy())

    def no_rules() -> RuleChoice:
        counts, owners = np.zeros((2, n_rows), np.int32)
        return RuleChoice(
            np.zeros(n_rules, bool), counts, owners, changes.copy(), np.zeros(2), np.full((n_rules, 3), -1.0)
        )

    def descent(start: Array) -> tuple[float, Array]:
        choice = no_rules()
        return runner.call(descend_from, class_rules, choice, start), choice.is_chosen

    if annealing:
        start = np.zeros(n_rules, bool)
        runner.call(anneal, class_rules, no_rules(), random, start)
        return descent(start)[1]
    draws = np.empty((N_STARTS, n_rules))
    runner.call(draw_all, random, draws.ravel())
    ends = runner.map(descent, [own < turn / (N_STARTS - 1) for turn, own in enumerate(draws)], "Choosing rules")
    shortest = min(length for length, _ in ends)
    return next(chosen for length, chosen in ends if not is_shorter(shortest, length))


def _best_of_every_set(class_rules: ClassRules, runner: Runner) -> Array:
    n_rules, keys = len(class_rules.covers), class_rules.sides.astype(np.int16)
    for rule, cover in enumerate(class_rules.covers):
        keys |= as_mask(cover, len(keys)) * np.int16(2 << rule)
    weights = np.bincount(keys, class_rules.weights, 2 << n_rules).reshape(-1, 2)
    patterns = np.flatnonzero(weights.any(axis=1))
    return runner.call(shortest_set, class_rules, patterns, weights[patterns]) >> np.arange(n_rules) & 1 == 1
