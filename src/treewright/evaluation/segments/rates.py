"""The statistics of rates and means: intervals, tests of a change, separation and stability.

Each works on arrays of sums. With weights, a sum counts as Kish's effective number of rows.
"""

from typing import NamedTuple

import numpy as np

from treewright.evaluation.scores import Curve, wilson_interval
from treewright.evaluation.segments.counting import Counts, Sums
from treewright.runtime import Array

# The chance that any of the segments is flagged, if none has really moved.
FALSE_ALARM_RATE = 0.05
# By convention, a population whose index is below the first is stable, and one above the second has shifted much.
SOME_SHIFT, LARGE_SHIFT = 0.1, 0.25
# In the stability index this stands in for a share of 0, whose logarithm is infinite.
EMPTY_SHARE = 1e-4


def ratio(numerators: Array, denominators: Array | float) -> Array:
    """Divide, giving NaN where there is nothing to divide by."""
    return numerators / np.where(np.asarray(denominators) != 0, denominators, np.nan)


def intervals(counts: Counts, sums: Sums, centres: Array) -> tuple[Array, Array]:
    """The 95% interval of each rate: Wilson's for an event, the exact Poisson one with exposure, Student's for a mean.

    ``centres`` are the training means, from which the sums' squares were measured.
    """
    rates, sizes = ratio(sums.total, sums.size), _effective_sizes(sums)
    if counts.event is not None:
        return wilson_interval(rates, sizes)
    from scipy.special import gammaincinv, stdtrit

    if counts.exposure is not None:
        events = rates * sizes
        return np.where(events == 0, 0.0, gammaincinv(events, 0.025) / sizes), gammaincinv(events + 1, 0.975) / sizes
    freedom = np.where(sums.rows > 1, sizes - 1, np.nan)
    reach = stdtrit(freedom, 0.975) * np.sqrt(ratio(_variances(sums, centres), freedom))
    return rates - reach, rates + reach


def p_values(counts: Counts, sums: Sums, indices: Array) -> Array:
    """For some segments, the chance of so large a gap between these rows and the training rows, if neither differs.

    It is a G-test with Yates's correction for rates, and Welch's test for means. It is NaN where either has no rows.
    """
    from scipy.special import chdtrc, stdtr, xlogy

    training, sizes = counts.training, _effective_sizes(sums)
    rates, old_rates = ratio(sums.total, sums.size), ratio(training.totals, training.weights)[indices]
    if counts.exposure is not None:
        old_sizes = training.weights[indices] * sizes / np.where(sums.size > 0, sums.size, np.nan)
    else:
        # A model does not keep its squared weights, so they are taken to be as uneven as these.
        old_sizes = training.rows[indices] * (
            ratio(sizes, sums.rows) if training.is_weighted and counts.is_weighted else 1
        )
    if counts.event is None and counts.exposure is None:
        freedoms = np.array(
            [
                np.where(rows > 1, size - 1, np.nan)
                for rows, size in ((sums.rows, sizes), (training.rows[indices], old_sizes))
            ]
        )
        variances = [_variances(sums, training.rates[indices]), ratio(training.squares, training.weights)[indices]]
        errors = ratio(np.array(variances), freedoms)
        freedom = ratio(errors.sum(axis=0) ** 2, ratio(errors**2, freedoms).sum(axis=0))
        is_same = np.isclose(rates, old_rates, rtol=1e-9, atol=0)
        found = 2 * stdtr(freedom, -ratio(np.abs(rates - old_rates), np.sqrt(errors.sum(axis=0))))
        return np.where(errors.sum(axis=0) == 0, is_same * 1.0, found)
    both = np.array([sizes, old_sizes])
    observed = both * np.array([rates, old_rates])
    expected = both * ratio(observed.sum(axis=0), both.sum(axis=0))
    if counts.event is not None:
        observed, expected = (np.vstack([events, both - events]).clip(min=0) for events in (observed, expected))
    observed = observed + (expected - observed).clip(-0.5, 0.5)
    statistics = 2 * xlogy(observed, observed / np.where(expected > 0, expected, 1.0)).sum(axis=0)
    return chdtrc(1, statistics.clip(min=0))


def are_significant(chances: Array) -> Array:
    """Which p-values are too small for chance, by Bonferroni's rule for as many tests as were made."""
    return chances * np.count_nonzero(~np.isnan(chances)) < FALSE_ALARM_RATE


class Separation(NamedTuple):
    """How well scores part the events from the other rows. Both are NaN unless there are rows of both sorts."""

    ks: float
    gini: float


def separation(scores: Array, events: Array, sizes: Array) -> Separation:
    """Kolmogorov and Smirnov's statistic, and twice the AUC less 1, of segments that each have one score."""
    thresholds, places = np.unique(-scores.round(12), return_inverse=True)
    hits, false_alarms = (np.append(0, np.bincount(places, own).cumsum()) for own in (events, sizes - events))
    if min(hits[-1], false_alarms[-1]) <= 1e-12 * sizes.sum():
        return Separation(np.nan, np.nan)
    ks = float(np.abs(hits / hits[-1] - false_alarms / false_alarms[-1]).max())
    return Separation(ks, 2 * Curve(-thresholds, hits, false_alarms).area - 1)


def stability_terms(shares: Array, training_shares: Array) -> Array:
    """Each segment's part of the population stability index."""
    new, old = (np.where(own == 0, EMPTY_SHARE, own) for own in (shares, training_shares))
    return (new - old) * np.log(new / old)


def have_shifted(shares: Array, training_shares: Array, rows: Array, training_rows: float) -> Array:
    """Which lines of shares differ from those in training both enough to matter and, by a G-test, beyond chance."""
    from scipy.special import chdtrc, rel_entr

    divergences = rel_entr(shares, np.where(training_shares == 0, EMPTY_SHARE, training_shares)).sum(axis=-1)
    statistics = 2 * divergences.clip(min=0) / (1 / rows + 1 / training_rows)
    is_large = stability_terms(shares, training_shares).sum(axis=-1) >= SOME_SHIFT
    return is_large & are_significant(chdtrc(max(len(training_shares) - 1, 1), statistics))


def _effective_sizes(sums: Sums) -> Array:
    return ratio(sums.size**2, sums.squared_weight)


def _variances(sums: Sums, centres: Array) -> Array:
    return (ratio(sums.squares, sums.size) - (ratio(sums.total, sums.size) - centres) ** 2).clip(min=0)
