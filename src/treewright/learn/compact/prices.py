"""What a test must earn. The figures were chosen together on 22 public tables, and none is critical."""

import math
from typing import NamedTuple

import numpy as np

from treewright.learn.compact.chain import Chain
from treewright.learn.compact.draft import MOST_DEPTH, Limits, SearchProblem
from treewright.learn.compact.objective import LOG_LOSS, POISSON
from treewright.runtime import Array, Runner


class Prices(NamedTuple):
    """What each bit of a test costs, what the test itself costs, and what an error costs beside its log loss.

    For numbers the unit is the variance of the noise. The price of a test is multiplied by the square root of the loss
    that cannot be explained, so that ten times the rows do not give ten times the leaves. That loss is taken per class,
    since many classes need many leaves.

    ``evidence`` is the least fall in log loss for each bit. Chance alone seldom gives more than log 2, which is 0.7.

    ``discount`` is the share of a gain that is lost by each test that all rows must pass before it. It is multiplied by
    the share of the loss that cannot be explained, since a nearly perfect tree has little error to trade for its shape.
    Under a limit on leaves there is none, since the large division can come first only if the small ones are repeated
    on both its sides. For numbers there is none, since it raised their errors and hardly changed their shape.
    """

    bit: float
    test: float = 0.0
    error: float = 0.0
    evidence: float = 0.0
    discount: float = 0.0


OWN_SIZE_FOR_CLASSES = Prices(bit=1.0, test=0.25, error=2.0, evidence=0.8, discount=0.2)
LIMITED_FOR_CLASSES = Prices(bit=1.0, error=3.5, evidence=0.4)
OWN_SIZE_FOR_NUMBERS = Prices(bit=1.2, test=0.3)
LIMITED_FOR_NUMBERS = Prices(bit=1.0)
# Of two trees that are about as good, the one with the shorter paths wins.
BITS_FOR_DEPTH = 0.15
# At full prices a table with fewer rows could hardly pay for any test.
ROWS_FOR_FULL_PRICES = 100
PILOT_LEAVES, PILOT_ROWS_IN_LEAF = 32, 30
# A greedy test fits about as much noise as this many free parameters would.
FREEDOM_OF_TEST = 8
# Where a few leaves fit the target exactly, this share of its variance stands in for the noise.
LEAST_NOISE = 1e-7


def priced(problem: SearchProblem, is_own_size: bool, runner: Runner) -> SearchProblem:
    """Give a problem's objective its prices. They are higher if they alone decide the size of the tree."""
    objective = problem.objective
    n_rows = float((objective.amounts[0] >> objective.count_bits).sum()) * objective.unit
    unit = min(1.0, math.sqrt(n_rows / ROWS_FOR_FULL_PRICES))
    unexplained, discount = n_rows, 0.0
    if objective.kind == LOG_LOSS:
        prices = OWN_SIZE_FOR_CLASSES if is_own_size else LIMITED_FOR_CLASSES
    else:
        prices = OWN_SIZE_FOR_NUMBERS if is_own_size else LIMITED_FOR_NUMBERS
        unit *= _squared_residuals(problem, runner) / n_rows
    objective = objective._replace(
        least_evidence=unit * prices.evidence,
        error_weight=prices.error,
        bit_price=unit * prices.bit,
        depth_price=unit * prices.bit * BITS_FOR_DEPTH,
    )
    if objective.kind == LOG_LOSS and prices.test:
        pilot = _pilot(problem._replace(objective=objective), runner)
        unexplained = max(float(pilot.draft.nodes["loss"][pilot.leaves()].sum()), 0.0)
        share_unexplained = unexplained / (max(float(pilot.root["loss"]), unexplained) or 1.0)
        discount = prices.discount * share_unexplained / int(pilot.root["n_rows"])
        unexplained /= np.count_nonzero(objective.priors)
    objective = objective._replace(test_price=unit * prices.test * math.sqrt(unexplained), discount=discount)
    return problem._replace(objective=objective)


def _pilot(problem: SearchProblem, runner: Runner) -> Chain:
    """Grow a greedy tree, to see how much of the target can be explained."""
    chain = Chain(problem, runner)
    chain.grow(problem, problem.limits.most_leaves, 0)
    return chain


def _squared_residuals(problem: SearchProblem, runner: Runner) -> float:
    """Estimate the sum of the noise's squares, from the residuals of a small greedy tree.

    For Poisson's loss they are Pearson's residuals.
    """
    objective = problem.objective
    limits = Limits(max(min(PILOT_LEAVES, len(objective.labels) // PILOT_ROWS_IN_LEAF), 2), MOST_DEPTH, 1, False)
    pilot = _pilot(problem._replace(limits=limits), runner)
    weights, targets = objective.amounts >> objective.count_bits

    def squares_of(rows: Array) -> float:
        mean = targets[rows].sum() / weights[rows].sum()
        # Sorted, so that the sum does not depend on the order of the rows.
        squares = np.sort((targets[rows] - mean * weights[rows]) ** 2 / weights[rows]).sum() * objective.unit
        return float(squares / (mean or 1.0) if objective.kind == POISSON else squares)

    residual = sum(squares_of(pilot.rows_of(leaf)) for leaf in pilot.leaves())
    residual /= max(1 - FREEDOM_OF_TEST * (pilot.root["n_leaves"] - 1) / len(objective.labels), 0.5)
    return max(residual, LEAST_NOISE * squares_of(pilot.draft.rows)) or 1.0
