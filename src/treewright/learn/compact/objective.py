"""What the search minimises: the loss of the training rows, plus a price for each test and for each of its bits.

A set of rows is summed up in a few *slots*: the weight of each class, or the weight and the weighted target. Each sum
is one integer, with the number of rows in its low bits and the amount above them. So one addition keeps both, and no
sum depends on the order of the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.learn.compact.sampling import Sample
from treewright.model.objectives import SquaredError
from treewright.model.poisson import Poisson
from treewright.runtime import Array, kernel, signed, unsigned

# Kinds of loss. The last is for polishing: one slot, with what each row loses on the left less on the right.
LOG_LOSS, SQUARED_ERROR, POISSON, DIFFERENCE = range(4)
# The slots of a numeric target.
WEIGHT, TARGET = 0, 1
BITS_IN_SUM = 61
# Coarse enough that weights which differ only by rounding get the same amounts.
MOST_BITS_IN_AMOUNT = 32


class SearchObjective(NamedTuple):
    """The rows' amounts, and the prices by which their sums become costs.

    A row adds ``amounts[0, row]`` to the slot ``labels[row]``, and a numeric one adds ``amounts[1, row]`` to the next.
    ``unit`` turns an amount back into a weight or a weighted target, and no row has one above ``largest``.
    ``priors`` has the classes' shares, or the mean. ``costs`` is true classes by predicted ones, or empty.
    ``event`` is the class whose share is a leaf's rate. A test costs ``test_price``, ``bit_price`` for each of its
    bits, and ``depth_price`` for each test above it. What the tests below it gain is reduced by the share
    ``discount`` for each row that it has. A subtree must also lower the log loss alone by ``least_evidence`` for each
    bit, since in mere noise some test always saves errors.
    """

    kind: int
    labels: Array
    amounts: Array
    count_bits: int
    largest: float
    unit: float
    priors: Array
    costs: Array
    x_log_x: Array
    event: int
    error_weight: float = 0.0
    bit_price: float = 0.0
    test_price: float = 0.0
    depth_price: float = 0.0
    discount: float = 0.0
    least_evidence: float = 0.0
    squared_error: SquaredError = SquaredError()
    poisson: Poisson = Poisson()


def objective_of(table: Table, sample: Sample, kind: int, costs: Array | None, event: int) -> SearchObjective:
    """Encode the target and the weights of a sample's rows, with no prices yet.

    Weights are scaled to sum to the effective number of rows (Kish 1965), since prices are in units of what one row
    can tell.
    """
    rows, repeats = sample.rows, sample.repeats
    count_bits = int(repeats.sum()).bit_length()
    largest = 2.0 ** min(BITS_IN_SUM - count_bits - len(rows).bit_length(), MOST_BITS_IN_AMOUNT)
    weights = table.weights_of(rows)
    weights = weights / weights.max() * repeats
    weights = np.rint(weights / weights.max() * largest).clip(min=1)
    total = float(weights.astype(np.int64).sum())
    unit = 1 / largest if weights.min() == largest else total / math.fsum(weights**2 / repeats) * sample.information
    labels = table.labels[rows].astype(np.int32)
    amounts = [(weights.astype(np.int64) << count_bits) + repeats]
    priors = np.bincount(labels, weights, table.n_classes) / total
    if table.targets is not None:
        # Halved, so that the distance between any two numbers is finite.
        targets = table.targets[rows] / 2
        targets -= np.median(targets) if kind == SQUARED_ERROR else 0.0
        weighted = np.rint(weights * (targets / (abs(targets).max() or 1.0))).astype(np.int64)
        amounts.append(weighted << count_bits)
        priors = np.array([weighted.sum() / total])
    # Only the ratios of costs matter, so an average error is made to cost 1.
    costs = np.empty((0, 0)) if costs is None else costs / (priors @ costs.sum(axis=1) / (len(costs) - 1) or 1.0)
    counts = np.arange(len(rows) + 1.0)
    x_log_x = counts * np.log(counts.clip(min=1))
    return SearchObjective(kind, labels, np.stack(amounts), count_bits, largest, unit, priors, costs, x_log_x, event)


@kernel
def rows_in(objective: SearchObjective, packed: int) -> int:
    """The number of rows in a sum."""
    return packed & ((1 << objective.count_bits) - 1)


@kernel
def weight_in(objective: SearchObjective, packed: int) -> float:
    """The weight, or the weighted target, in a sum."""
    return (packed >> objective.count_bits) * objective.unit


@kernel
def x_log_x(table: Array, x: float) -> float:
    """Compute x log x, from a table if x is a count, since logarithms would take most of a scan's time."""
    whole = signed(x)
    if whole == x and whole < len(table):
        return table[unsigned(whole)]
    return x * math.log(x)


@kernel
def leaf_loss(objective: SearchObjective, sums: Array, classes: Array, error_weight: float) -> float:
    """The loss of some rows as one leaf. ``sums[i]`` belongs to the slot ``classes[i]``.

    For classes it is the log loss plus ``error_weight`` for each error. For numbers it is the squared error or the
    deviance, less a term that is the same for every tree.
    """
    if objective.kind != LOG_LOSS:
        weight, target = weight_in(objective, sums[WEIGHT]), weight_in(objective, sums[TARGET])
        if objective.kind == SQUARED_ERROR:
            return objective.squared_error.loss_of_sums(weight, target)
        return 2 * objective.poisson.loss_of_sums(weight, target)
    total = most = entropy = 0.0
    for slot in range(len(classes)):
        weight = weight_in(objective, sums[slot])
        total += weight
        most = max(most, weight)
        entropy -= x_log_x(objective.x_log_x, weight)
    errors = math.inf if len(objective.costs) else total - most
    for answer in range(len(objective.costs)):
        errors = min(errors, _cost_of(objective, sums, classes, answer))
    return entropy + x_log_x(objective.x_log_x, total) + error_weight * errors


@kernel
def _cost_of(objective: SearchObjective, sums: Array, classes: Array, answer: int) -> float:
    cost = 0.0
    for slot in range(len(classes)):
        cost += weight_in(objective, sums[slot]) * objective.costs[classes[slot], answer]
    return cost


@kernel
def rate_of(objective: SearchObjective, sums: Array, classes: Array) -> float:
    """What a monotonic constraint is about: the mean of some rows, or their share of the event."""
    if objective.kind != LOG_LOSS:
        return (sums[TARGET] >> objective.count_bits) / (sums[WEIGHT] >> objective.count_bits)
    total = events = 0
    for slot in range(len(classes)):
        total += sums[slot]
        events += sums[slot] * (classes[slot] == objective.event)
    return (events >> objective.count_bits) / (total >> objective.count_bits)


@kernel
def fill_unit_losses(objective: SearchObjective, sums: Array, classes: Array, losses: Array) -> None:
    """Find what one unit in each slot would lose in a leaf with these sums.

    Shares are smoothed by one row of the priors, so that a class which the leaf lacks has a finite loss.
    """
    if objective.kind != LOG_LOSS:
        weight, target = weight_in(objective, sums[WEIGHT]), weight_in(objective, sums[TARGET])
        if objective.kind == SQUARED_ERROR:
            losses[WEIGHT], losses[TARGET] = (target / weight) ** 2, -2 * target / weight
        else:
            mean = (target + objective.priors[0]) / (weight + 1)
            losses[WEIGHT], losses[TARGET] = 2 * mean, -2 * math.log(mean)
        return
    total, answer, least = 0.0, 0, math.inf
    for label in range(len(sums)):
        weight = weight_in(objective, sums[label])
        total += weight
        cost = _cost_of(objective, sums, classes, label) if len(objective.costs) else -weight
        if cost < least:
            answer, least = label, cost
    for label in range(len(sums)):
        weight = weight_in(objective, sums[label]) + objective.priors[label]
        cost = objective.costs[label, answer] if len(objective.costs) else 1.0 * (label != answer)
        losses[label] = math.log((total + 1) / weight) + objective.error_weight * cost if weight else 0.0
