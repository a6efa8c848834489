"""Putting the chosen rules in order, finding the default class, and dropping rules that do harm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treewright.learn.c45_rules.catalog import Draft
from treewright.learn.c45_rules.coverage import ConditionBits
from treewright.learn.rule_making import as_mask
from treewright.model.nodes import TOLERANCE
from treewright.runtime import Array, Runner, kernel, trailing_zeros, unsigned


class CoveredRows(NamedTuple):
    """Rows to judge rules on."""

    coverage: ConditionBits
    labels: Array
    weights: Array


class RuleScores(NamedTuple):
    """A list's answers, and four weights for each of its rules.

    Of the rows that a rule decides (``used``), it gets some ``wrong``. It does ``better`` where it is right and the
    rest of the list would be wrong, and ``worse`` where it is the other way round.
    """

    rules: list[Draft]
    answers: Array
    used: Array
    wrong: Array
    better: Array
    worse: Array

    @property
    def harmful(self) -> Draft | None:
        """The first rule that does more harm than good."""
        places = np.flatnonzero(self.worse > self.better * (1 + TOLERANCE))
        return self.rules[places[0]] if len(places) else None


def in_order(by_class: Sequence[list[Draft]], rows: CoveredRows) -> tuple[list[Draft], int]:
    """Order the rules class by class, and find the default. Next is the class that takes fewest rows from others."""
    n_rows, waiting = len(rows.labels), [label for label, rules in enumerate(by_class) if rules]
    unions = {label: np.bitwise_or.reduce(rows.coverage.of(by_class[label])) for label in waiting}
    taken = [np.flatnonzero(as_mask(unions[label], n_rows) & (rows.labels != label)) for label in waiting]
    taken_rows = np.concatenate([np.zeros(0, np.intp), *taken])
    takers = np.repeat(np.array(waiting, np.intp), [len(own) for own in taken])
    ordered, left = [], rows.weights.copy()
    while waiting:
        harm = np.bincount(takers, left[taken_rows], len(by_class))[waiting]
        label = waiting.pop(int(np.argmax(harm <= harm.min() * (1 + TOLERANCE))))
        ordered += sorted(by_class[label], key=lambda rule: round(rule.error / TOLERANCE))
        left[as_mask(unions[label], n_rows)] = 0.0
    uncovered, totals = (np.bincount(rows.labels, weights, len(by_class)) for weights in (left, rows.weights))
    totals[uncovered < uncovered.max() * (1 - TOLERANCE)] = -1.0
    return ordered, int(np.argmax(totals >= totals.max() * (1 - TOLERANCE)))


@kernel
def find_first_two(covers: Array, order: Array, once: Array, twice: Array, places: Array) -> None:
    """For each row, the places in ``order`` of the first two rules that fire on it."""
    for place in range(len(order)):
        cover = covers[order[place]]
        for word in range(len(cover)):
            bits = cover[word] & ~twice[word]
            while bits:
                bit = trailing_zeros(bits)
                bits &= bits - 1
                places[unsigned(once[word] >> bit & 1), unsigned(64 * word + bit)] = place
            twice[word] |= once[word] & cover[word]
            once[word] |= cover[word]


class RuleListScorer:
    """Scores a list of rules, or what is left of it, on some rows."""

    def __init__(self, rules: list[Draft], default: int, rows: CoveredRows, runner: Runner) -> None:
        self._default, self._rows, self._runner = default, rows, runner
        self._covers, self._place_of = rows.coverage.of(rules), {rule.number: at for at, rule in enumerate(rules)}

    def scores(self, rules: list[Draft]) -> RuleScores:
        """Score these rules, in this order."""
        _, labels, weights = self._rows
        order = np.array([self._place_of[rule.number] for rule in rules], np.intp)
        places, (once, twice) = np.full((2, len(labels)), len(rules)), np.zeros((2, self._covers.shape[1]), np.int64)
        self._runner.call(find_first_two, self._covers, order, once, twice, places)
        answers, fallbacks = np.array([*(rule.label for rule in rules), self._default]).take(places)
        cases = 4 * places[0] + 2 * (answers == labels) + (fallbacks == labels)
        neither, worse, better, both = np.bincount(cases, weights, 4 * len(rules) + 4).reshape(-1, 4)[:-1].T
        return RuleScores(rules, answers, neither + worse + better + both, neither + worse, better, worse)
