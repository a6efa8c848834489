"""Applying a set of rules to rows."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treewright.data.precision import is_above
from treewright.data.table import Cells, Table
from treewright.model.rules import ABOVE, AMONG, AT_MOST, IS_KNOWN, IS_MISSING, NOT_APPLICABLE, RuleSet
from treewright.model.stakes import first_best, looked_up, tempered
from treewright.runtime import Array, Runner, kernel, unsigned

# Each rule is tried on a batch of rows that fits in the cache, with no branch that depends on a value.
ROWS_IN_BATCH = 512
ROWS_IN_TASK = 16_384


class Firing(NamedTuple):
    """Rules, the rows to try them on, and room for a batch of positions among those rows."""

    rules: Array
    conditions: Array
    members: Array
    cells: Cells
    rows: Array
    waiting: Array
    met: Array


@kernel
def meets(condition: Any, members: Array, value: float) -> bool:
    kind, excused = condition["kind"], condition["or_missing"] & (value != value)
    if kind == AMONG:
        return members[unsigned(condition["members"] + int(value))] if value == value else excused
    if kind == IS_MISSING:
        return value != value
    if kind == IS_KNOWN:
        return value == value
    if kind == NOT_APPLICABLE:
        return (value == -math.inf) | excused
    is_high = is_above(float(value), float(condition["threshold"]), bool(condition["strict"]))
    if kind == ABOVE:
        return is_high | excused
    return ((not is_high) & (value == value if kind == AT_MOST else value > -math.inf)) | excused


@kernel
def start_batch(firing: Firing, start: int) -> int:
    count = min(len(firing.waiting), len(firing.rows) - start)
    for slot in range(count):
        firing.waiting[slot] = start + slot
    return count


@kernel
def sift(firing: Firing, index: int, count: int) -> int:
    """Put in ``met`` those of the first ``count`` waiting positions that meet a rule; return how many."""
    rule, source = firing.rules[index], firing.waiting
    for place in range(rule["first"], rule["first"] + rule["n_conditions"]):
        condition, kept = firing.conditions[place], 0
        for slot in range(count):
            position = source[unsigned(slot)]
            value = firing.cells.at(firing.rows[unsigned(position)], condition["column"])
            firing.met[unsigned(kept)] = position
            kept += int(meets(condition, firing.members, value))
        source, count = firing.met, kept
    return count


@kernel
def find_first_rules(firing: Firing, deciders: Array) -> None:
    """``deciders`` starts as the default."""
    default = len(firing.rules) - 1
    for start in range(0, len(firing.rows), len(firing.waiting)):
        n_waiting = start_batch(firing, start)
        n_stale = 0
        for index in range(default):
            for slot in range(sift(firing, index, n_waiting)):
                n_stale += int(deciders[firing.met[slot]] == default)
                deciders[firing.met[slot]] = min(deciders[firing.met[slot]], index)
            if 8 * n_stale > n_waiting:
                kept = 0
                for slot in range(n_waiting):
                    firing.waiting[kept] = firing.waiting[slot]
                    kept += int(deciders[firing.waiting[slot]] == default)
                n_waiting, n_stale = kept, 0


@kernel
def cast_votes(firing: Firing, order: Array, votes: Array, surest: Array, speakers: Array) -> None:
    """Add up each class's votes, and note the surest of them and the last rule in ``order`` that gave it one."""
    for start in range(0, len(firing.rows), len(firing.waiting)):
        n_waiting = start_batch(firing, start)
        for index in order:
            rule = firing.rules[index]
            for slot in range(sift(firing, index, n_waiting)):
                position, label = firing.met[slot], rule["label"]
                votes[position, label] += rule["confidence"]
                surest[position, label] = max(surest[position, label], rule["confidence"])
                speakers[position, label] = index


@kernel
def tally_covered(firing: Firing, labels: Array, weights: Array, tallies: Array, is_covered: Array) -> None:
    for start in range(0, len(firing.rows), len(firing.waiting)):
        n_waiting = start_batch(firing, start)
        for index in range(len(firing.rules) - 1):
            for slot in range(sift(firing, index, n_waiting)):
                row = firing.rows[firing.met[slot]]
                tallies[index, labels[row]] += weights[row]
                is_covered[row] = True


@dataclass(frozen=True)
class Verdicts:
    """``deciders`` has the index of the rule that decided each row. ``votes`` is ``None`` for an ordered list.

    In a vote, that rule is the winning class's one that covers least, and of those the surest. ``surest`` is the
    highest confidence among all the rules that voted for that class.
    """

    rule_set: RuleSet
    deciders: Array
    votes: Array | None
    surest: Array

    def answers(self) -> Array:
        return self.rule_set.answers.take(self.deciders)

    def numbers(self) -> Array:
        return self.rule_set.numbers.take(self.deciders)

    def confidences(self) -> Array:
        return self.rule_set.rules["confidence"][self.deciders]

    def probabilities(self, classes: Array) -> Array:
        """A column for each of the given classes. A row with no votes gets the training shares."""
        if self.votes is None:
            return looked_up(self.rule_set.probabilities, self.deciders, classes)
        is_seen = np.array(self.rule_set.schema.target.seen)
        return tempered(self.votes, self.surest, is_seen, self.rule_set.class_totals)[:, classes]


def fire(rule_set: RuleSet, cells: Cells, rows: Array, runner: Runner) -> Verdicts:
    default, n_classes = len(rule_set) - 1, len(rule_set.class_totals)
    deciders = np.full(len(rows), default, np.intp)
    votes = np.zeros((len(rows), n_classes)) if rule_set.voting else None
    narrowest_last, surest = rule_set.narrowest_last, np.zeros(len(rows))

    def fire_part(first: int) -> None:
        part = slice(first, first + ROWS_IN_TASK)
        firing = firing_of(rule_set, cells, rows[part])
        if votes is None:
            runner.call(find_first_rules, firing, deciders[part])
            return
        speakers, by_class = np.full(votes[part].shape, default, np.int32), np.zeros(votes[part].shape)
        runner.call(cast_votes, firing, narrowest_last, votes[part], by_class, speakers)
        won = np.arange(len(speakers)), first_best(votes[part], rule_set.default_label)
        deciders[part], surest[part] = speakers[won], by_class[won]

    runner.map(fire_part, range(0, len(rows), ROWS_IN_TASK), "Predicting")
    return Verdicts(rule_set, deciders, votes, surest)


def tallied(rule_set: RuleSet, table: Table, runner: Runner) -> RuleSet:
    """The same rules, with the weights and counts of the table's rows."""
    rows, shape = np.arange(table.n_rows), rule_set.class_weights.shape
    deciders = None if rule_set.voting else fire(rule_set, table.cells, rows, runner).deciders

    def tally(weights: Array) -> Array:
        if deciders is not None:
            return np.bincount(deciders * shape[1] + table.labels, weights, shape[0] * shape[1]).reshape(shape)
        tallies, is_covered = np.zeros(shape), np.zeros(table.n_rows, bool)
        runner.call(tally_covered, firing_of(rule_set, table.cells, rows), table.labels, weights, tallies, is_covered)
        tallies[-1] = np.bincount(table.labels[~is_covered], weights[~is_covered], shape[1])
        return tallies

    rule_set = replace(rule_set, class_weights=tally(table.weights_of(rows)))
    if table.weights is None:
        return rule_set
    totals = np.bincount(table.labels, minlength=shape[1]).astype(np.float64)
    return replace(rule_set, unweighted=tally(np.ones(table.n_rows)), unweighted_totals=totals)


def firing_of(rule_set: RuleSet, cells: Cells, rows: Array) -> Firing:
    waiting, met = np.empty((2, ROWS_IN_BATCH), np.intp)
    return Firing(rule_set.rules, rule_set.conditions, rule_set.members, cells, rows, waiting, met)
