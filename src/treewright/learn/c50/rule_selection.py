"""Choosing the rules that vote: the subset of the candidates that describes the cases in the fewest bits."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.learn.c50.candidates import EPSILON
from treewright.learn.c50.rule_extraction import ONE, THEORY_FACTOR, RuleCases, add_cases
from treewright.learn.rule_making import bits_of_order
from treewright.model.nodes import total
from treewright.runtime import Array, kernel, signed, trailing_zeros, unsigned

FULL_VOTE = 1000
LEAST_ERRORS = 1e-3
# Lengths this close are equal. The errors in them are running sums.
NOISE = 1e-7

CANDIDATE_RULE = np.dtype(
    [("label", "i8"), ("vote", "i8"), ("bits", "f8"), ("change", "f8"), ("is_chosen", "?")], align=True
)
# A case's leading class and the next, each of which is the number of classes if there is none.
STANDING = np.dtype([("leader", "i4"), ("runner_up", "i4")])


class RuleSelection(NamedTuple):
    """The candidate rules, which of them are chosen, and the votes that those give each case.

    ``covers`` is words by rules. A rule's ``change`` is the rise in ``errors`` if it is added or removed.
    """

    cases: RuleCases
    rules: Array
    covers: Array
    votes: Array
    standings: Array
    errors: Array
    led_by: Array  # Scratch: for each class, the cases of one word that it leads.

    @kernel
    def flip(self, index: int) -> None:
        """Add a rule or remove it."""
        rule = self.rules[index]
        change, sign = rule["change"], -1 if rule["is_chosen"] else 1
        for word in range(len(self.covers)):
            marks = self.covers[word, index]
            if marks:
                _note_changes(self, word, marks, -1.0)
                _cast(self, word, marks, rule["label"], sign * rule["vote"])
                rule["is_chosen"] = sign > 0
                _note_changes(self, word, marks, 1.0)
                rule["is_chosen"] = sign < 0
        rule["is_chosen"], rule["change"] = sign > 0, -change
        self.errors[0] += change


@kernel
def _cast(selection: RuleSelection, word: int, marks: Any, label: int, vote: int) -> None:
    nobody = selection.votes.shape[1]
    while marks:
        case = unsigned(64 * word + trailing_zeros(marks))
        marks &= marks - ONE
        votes, standing = selection.votes[case], selection.standings[case]
        votes[label] += vote
        # Only a loss by one of the first two can let another class through.
        has_slipped = vote < 0 and (label == standing["leader"] or label == standing["runner_up"])
        if has_slipped:
            standing["leader"] = standing["runner_up"] = nobody
        for other in range(0 if has_slipped else label, nobody if has_slipped else label + 1):
            if _is_ahead(votes, other, signed(standing["leader"])):
                standing["leader"], standing["runner_up"] = other, standing["leader"]
            elif other != standing["leader"] and _is_ahead(votes, other, signed(standing["runner_up"])):
                standing["runner_up"] = other


@kernel
def _is_ahead(votes: Array, label: int, other: int) -> bool:
    """Whether a class has more votes than another, or as many and comes first. Any vote is ahead of nobody."""
    own = votes[unsigned(label)]
    if own <= 0 or other == len(votes):
        return bool(own > 0)
    return bool(own > votes[unsigned(other)] or (own == votes[unsigned(other)] and label < other))


@kernel
def _note_changes(selection: RuleSelection, word: int, marks: Any, sign: float) -> None:
    """Add to each rule's change, or take from it, what some of one word's cases contribute."""
    cases, led_by, nobody = selection.cases, selection.led_by, selection.votes.shape[1]
    for label in range(nobody + 1):
        led_by[label] = 0
    close = np.uint64(0)
    while marks:
        bit = trailing_zeros(marks)
        marks &= marks - ONE
        votes, standing = selection.votes[64 * word + bit], selection.standings[64 * word + bit]
        lead = signed(votes[standing["leader"]]) if standing["leader"] < nobody else 0
        lead -= signed(votes[standing["runner_up"]]) if standing["runner_up"] < nobody else 0
        # No one rule can overturn a larger lead.
        close |= np.uint64(lead <= FULL_VOTE) << np.uint64(bit)
        led_by[standing["leader"]] |= ONE << np.uint64(bit)
    if not close:
        return
    covers = selection.covers[word]
    for index in range(len(covers)):
        marks = covers[index] & close
        if not marks:
            continue
        rule = selection.rules[index]
        label, change = rule["label"], 0.0
        marks &= led_by[label] if rule["is_chosen"] else ~led_by[label]
        while marks:
            case = unsigned(64 * word + trailing_zeros(marks))
            marks &= marks - ONE
            leader, truth = signed(selection.standings[case]["leader"]), unsigned(cases.labels[case])
            rival = signed(selection.standings[case]["runner_up"]) if rule["is_chosen"] else leader
            own = selection.votes[case, label] + (-rule["vote"] if rule["is_chosen"] else rule["vote"])
            against = signed(selection.votes[case, rival]) if rival < nobody else 0
            winner = label if own > against or (own == against > 0 and label < rival) else rival
            if winner != leader:
                change += cases.weights[case] * (cases.penalties[winner, truth] - cases.penalties[leader, truth])
        rule["change"] += sign * change


@kernel
def choose_first_rules(selection: RuleSelection, order: Array, min_cases: float, covered: Array, added: Array) -> None:
    """Cover each class greedily, then count the votes. ``order`` lists the eligible rules by class, surest first."""
    cases, rules, covers = selection.cases, selection.rules, selection.covers
    label, left, wrong = -1, 0.0, 0.0
    for index in order:
        if rules[index]["label"] != label:
            label = rules[index]["label"]
            left, wrong = cases.totals[label], 0.0
            for word in range(len(covered)):
                covered[word] = 0
        if left <= wrong + NOISE:
            continue
        for other in range(len(added)):
            added[other] = 0.0
        for word in range(len(covered)):
            add_cases(cases, word, covers[word, index] & ~covered[word], added)
        if 2 * added[label] - total(added) > min_cases + EPSILON:
            rules[index]["is_chosen"] = True
            left, wrong = left - added[label], wrong + total(added) - added[label]
            for word in range(len(covered)):
                covered[word] |= covers[word, index]
                _cast(selection, word, covers[word, index], label, rules[index]["vote"])
    for word in range(len(covered)):
        _note_changes(selection, word, ~np.uint64(0) >> np.uint64(max(64 * word + 64 - len(cases.labels), 0)), 1.0)
    for case in range(len(cases.labels)):
        selection.errors[0] += (
            cases.weights[case] * cases.penalties[selection.standings[case]["leader"], cases.labels[case]]
        )


@kernel
def improve(selection: RuleSelection, bits_for_error: float, last: int, n_steps: int) -> int:
    """Make some of the moves that shorten the description most; return the last rule moved, or -1 at the end."""
    rules = selection.rules
    for _ in range(n_steps):
        count, bits = 0, 0.0
        for index in range(len(rules)):
            count += int(rules[index]["is_chosen"])
            bits += rules[index]["bits"] * rules[index]["is_chosen"]
        bits -= bits_of_order(count)
        with_one_less, with_one_more = bits + math.log2(max(count, 1)), bits - math.log2(count + 1)
        best, least = -1, THEORY_FACTOR * max(bits, 0.0)
        for index in range(len(rules)):
            rule = rules[index]
            theory = with_one_less - rule["bits"] if rule["is_chosen"] else with_one_more + rule["bits"]
            length = THEORY_FACTOR * max(theory, 0.0) + bits_for_error * rule["change"]
            may_add = selection.errors[0] >= LEAST_ERRORS and length < least - 2 * NOISE
            if index != last and (length <= least + NOISE if rule["is_chosen"] else may_add):
                best, least = index, min(length, least)
        if best < 0:
            return -1
        selection.flip(best)
        last = best
    return last


@kernel
def order_by_utility(selection: RuleSelection, order: Array) -> None:
    """Remove the chosen rules one by one, the least missed first, and list them backwards."""
    rules = selection.rules
    for place in range(len(order) - 1, -1, -1):
        best, least = -1, math.inf
        for index in range(len(rules)):
            rule = rules[index]
            margin = LEAST_ERRORS if best < 0 or rule["bits"] > rules[best]["bits"] else -LEAST_ERRORS
            if rule["is_chosen"] and rule["change"] < least + margin:
                best, least = index, rule["change"]
        order[place] = best
        selection.flip(best)
