"""From a leaf's path to a rule, by deleting conditions one at a time.

Each row has a count of the conditions that it fails, kept in binary across a few planes of bits. A row matters only
once that count is 1 or 0, and is looked at only then, so a deletion costs a few passes over the words.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.learn.c45_rules.catalog import Catalog, Draft, LeafPaths
from treewright.learn.c45_rules.coverage import ConditionBits
from treewright.learn.c45_rules.settings import C45RulesSettings
from treewright.model.nodes import exceeds
from treewright.prune.error_based.policy import Pessimism, pessimism
from treewright.runtime import Array, Runner, kernel, trailing_zeros, unsigned

DELETED = -1
LEAVES_IN_TASK = 64


class RuleRows(NamedTuple):
    """The rows that rules are shortened on, and how they are judged.

    ``base_errors`` has, for each class, the error that a rule must beat. A ``significance`` of 1 is no test.
    """

    bits: Array
    entries: Array
    everyone: Array
    labels: Array
    weights: Array
    base_errors: Array
    pessimism: Pessimism
    significance: float


class RuleScratch(NamedTuple):
    """One thread's scratch.

    ``totals`` has the weight and the errors of the rows that fail only each slot, and last of those covered.
    """

    planes: Array
    carry: Array
    unseen: Array
    totals: Array


@kernel
def count_failures(met: Array, planes: Array, carry: Array, adding: bool) -> None:
    """Add 1 to the count of each row that is not in ``met``, or take 1 away."""
    flip = 0 if adding else -1
    for word in range(len(carry)):
        carry[word] = ~met[word]
    for digit in range(len(planes)):
        plane = planes[digit]
        for word in range(len(carry)):
            old, change = plane[word], carry[word]
            plane[word] = old ^ change
            carry[word] = (old ^ flip) & change


@kernel
def add_rows(data: RuleRows, word: int, bits: int, label: int, totals: Array) -> None:
    """Add the weight and the errors of some of one word's rows to their totals."""
    weight = errors = 0.0
    while bits:
        row = unsigned(64 * word + trailing_zeros(bits))
        bits &= bits - 1
        weight += data.weights[row]
        errors += data.weights[row] * (data.labels[row] != label)
    totals[0] += weight
    totals[1] += errors


@kernel
def add_near_misses(data: RuleRows, scratch: RuleScratch, planes: Array, path: Array, label: int) -> None:
    """Add to the totals the rows that have just come to fail one condition or none."""
    near = scratch.carry
    for word in range(len(near)):
        near[word] = scratch.unseen[word]
    for digit in range(1, len(planes)):
        plane = planes[digit]
        for word in range(len(near)):
            near[word] &= ~plane[word]
    for word in range(len(near)):
        if near[word]:
            scratch.unseen[word] ^= near[word]
            failing = near[word] & planes[0, word]
            add_rows(data, word, near[word] ^ failing, label, scratch.totals[len(path)])
            slot = 0
            while failing:
                own = 0 if path[slot] == DELETED else failing & ~data.bits[unsigned(path[slot]), word]
                if own:
                    add_rows(data, word, own, label, scratch.totals[slot])
                    failing ^= own
                slot += 1


@kernel
def error_rates(data: RuleRows, label: int, weight: float, errors: float) -> tuple[float, float]:
    """The observed rate and the pessimistic one."""
    if weight <= 0.0:
        return 0.0, data.base_errors[label]
    return errors / weight, data.pessimism.expected_errors(weight, errors) / weight


@kernel
def _log_choose(count: float, chosen: float) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)


@kernel
def fisher_probability(covered: Array, excluded: Array) -> float:
    """Fisher's one-sided test that two error rates differ. Each is a weight and its errors, rounded to whole cases."""
    a, b = np.rint(covered[1]), np.rint(excluded[1])
    c, d = np.rint(covered[0] - covered[1]), np.rint(excluded[0] - excluded[1])
    if a * d <= b * c:
        a, b, c, d = b, a, d, c
    term = math.exp(_log_choose(a + b, a) + _log_choose(c + d, c) - _log_choose(a + b + c + d, a + c))
    probability = 0.0
    while term > 1e-15 * probability:
        probability += term
        term *= b * c / ((a + 1) * (d + 1))
        a, b, c, d = a + 1, b - 1, c - 1, d + 1
    return probability


@kernel
def slot_to_delete(data: RuleRows, totals: Array, path: Array, label: int) -> int:
    """The condition without which the rule is best, if any condition calls for a deletion; or else ``DELETED``."""
    covered = totals[len(path)]
    observed, pessimistic = error_rates(data, label, covered[0], covered[1])
    best, least, is_called_for = DELETED, math.inf, False
    for slot in range(len(path)):
        if path[slot] == DELETED:
            continue
        rates = error_rates(data, label, covered[0] + totals[slot, 0], covered[1] + totals[slot, 1])
        if not exceeds(rates[1], least):
            best, least = slot, rates[1]
        is_called_for = is_called_for or not exceeds(rates[0], observed) or not exceeds(rates[1], pessimistic)
        if not is_called_for and data.significance < 1:
            is_called_for = exceeds(fisher_probability(covered, totals[slot]), data.significance)
    return best if is_called_for else DELETED


@kernel
def _displaces(entry: Any, held: Any) -> bool:
    if entry["column"] < held["column"] or entry["form"] < held["form"]:
        return True
    return entry["column"] == held["column"] and entry["threshold"] < held["threshold"]


@kernel
def arrange(entries: Array, path: Array) -> int:
    """Bring the conditions to the front in Release 8's order, which is no consistent one; return how many."""
    for place in range(len(path)):
        held = DELETED
        for slot in range(place, len(path)):
            if path[slot] != DELETED and (held == DELETED or _displaces(entries[path[slot]], entries[path[held]])):
                held = slot
        if held == DELETED:
            return place
        path[place], path[held] = path[held], path[place]
    return len(path)


@kernel
def generalise(data: RuleRows, scratch: RuleScratch, path: Array, label: int) -> tuple[int, float]:
    """Shorten one path; return the number of conditions left, which is 0 if the rule is of no use, and its error."""
    n_digits = 1
    while len(path) >> n_digits:
        n_digits += 1
    planes, totals = scratch.planes[:n_digits], scratch.totals
    planes[:] = 0
    totals[: len(path) + 1] = 0.0
    for word in range(len(scratch.unseen)):
        scratch.unseen[word] = data.everyone[word]
    for slot in range(len(path)):
        count_failures(data.bits[path[slot]], planes, scratch.carry, True)
    covered, n_left = totals[len(path)], len(path)
    while n_left:
        add_near_misses(data, scratch, planes, path, label)
        slot = slot_to_delete(data, totals, path, label)
        if slot == DELETED:
            break
        count_failures(data.bits[path[slot]], planes, scratch.carry, False)
        covered[0] += totals[slot, 0]
        covered[1] += totals[slot, 1]
        path[slot] = DELETED
        n_left -= 1
        if n_left and not n_left >> (len(planes) - 1):
            planes = planes[:-1]
    error = error_rates(data, label, covered[0], covered[1])[1]
    return arrange(data.entries, path) if exceeds(data.base_errors[label], error) else 0, error


@kernel
def generalise_leaves(
    data: RuleRows, scratch: RuleScratch, paths: LeafPaths, first: int, stop: int, lengths: Array, errors: Array
) -> None:
    """Shorten the paths of a range of leaves."""
    for leaf in range(first, stop):
        path = paths.slots[paths.starts[leaf] : paths.starts[leaf + 1]]
        lengths[leaf], errors[leaf] = generalise(data, scratch, path, paths.labels[leaf])


def rule_rows(table: Table, catalog: Catalog, coverage: ConditionBits, settings: C45RulesSettings) -> RuleRows:
    """Gather what shortening needs to know of a table."""
    totals, everyone = table.class_weights, np.full(coverage.bits.shape[1], -1, np.int64)
    everyone.view(np.uint64)[-1] >>= np.uint64(-table.n_rows % 64)
    return RuleRows(
        coverage.bits,
        catalog.entries,
        everyone,
        table.labels,
        table.weights_of(np.arange(table.n_rows)),
        1 - (totals + 1) / (totals.sum() + 2),
        pessimism(settings.confidence),
        float(settings.significance or 1),
    )


def rules_from(paths: LeafPaths, data: RuleRows, runner: Runner) -> list[Draft]:
    """Make a rule of each path that is of use, on all threads."""
    paths, n_leaves, n_words = paths._replace(slots=paths.slots.copy()), len(paths.labels), len(data.everyone)
    lengths, errors = np.empty(n_leaves, np.intp), np.empty(n_leaves)
    depth = int(np.diff(paths.starts).max(initial=0))

    def generalise_part(first: int) -> None:
        words = np.empty((depth.bit_length() + 2, n_words), np.int64)
        scratch = RuleScratch(words[2:], words[0], words[1], np.empty((depth + 1, 2)))
        stop = min(first + LEAVES_IN_TASK, n_leaves)
        runner.call(generalise_leaves, data, scratch, paths, first, stop, lengths, errors)

    runner.map(generalise_part, range(0, n_leaves, LEAVES_IN_TASK), "Shortening rules")
    slots = paths.slots.tolist()
    leaves = zip(paths.starts[:-1].tolist(), lengths.tolist(), paths.labels.tolist(), errors.tolist(), strict=True)
    return numbered((tuple(slots[start : start + n]), label, error) for start, n, label, error in leaves if n)


def numbered(rules: Iterable[tuple[tuple[int, ...], int, float]]) -> list[Draft]:
    """Number rules, given as their conditions, classes and errors. Repeats have the same error, and are dropped."""
    errors = {(conditions, label): error for conditions, label, error in rules}
    return [Draft(number, *key, error) for number, (key, error) in enumerate(errors.items(), start=1)]
