"""The statistics of rates and means: intervals, tests of a change, separation and stability.

Each works on arrays of sums. With weights, a sum counts as Kish's effective number of rows.
"""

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
    """Test some segments for a gap between these rows and the training rows. It is NaN where either has no rows.

    It is a G-test with Yates's correction for rates, and Welch's test for means.
    """
    training, sizes = counts.training, _effective_sizes(sums)
    if counts.exposure is not None:
        old_sizes = ratio(training.weights[indices] * sizes, sums.size)
    else:
        # A model does not keep its squared weights, so they are taken to be as uneven as these.
        evenness = ratio(sizes, sums.rows) if training.is_weighted and counts.is_weighted else 1
        old_sizes = training.rows[indices] * evenness
    # Each of these has a line for these rows, and one for the training rows.
    rates = np.array([ratio(sums.total, sums.size), ratio(training.totals, training.weights)[indices]])
    sizes = np.array([sizes, old_sizes])
    if counts.event is not None or counts.exposure is not None:
        return _g_test(rates, sizes, is_binomial=counts.event is not None)
    variances = [_variances(sums, training.rates[indices]), ratio(training.squares, training.weights)[indices]]
    freedoms = np.where(np.array([sums.rows, training.rows[indices]]) > 1, sizes - 1, np.nan)
    return _welch_test(rates, np.array(variances), freedoms)


def _g_test(rates: Array, sizes: Array, *, is_binomial: bool) -> Array:
    from scipy.special import chdtrc, xlogy

    observed = sizes * rates
    expected = sizes * ratio(observed.sum(axis=0), sizes.sum(axis=0))
    if is_binomial:
        observed, expected = (np.vstack([events, sizes - events]).clip(min=0) for events in (observed, expected))
    observed = observed + (expected - observed).clip(-0.5, 0.5)
    statistics = 2 * xlogy(observed, observed / np.where(expected > 0, expected, 1.0)).sum(axis=0)
    return chdtrc(1, statistics.clip(min=0))


def _welch_test(means: Array, variances: Array, freedoms: Array) -> Array:
    from scipy.special import stdtr

    squared_errors = ratio(variances, freedoms)
    total = squared_errors.sum(axis=0)
    freedom = ratio(total**2, ratio(squared_errors**2, freedoms).sum(axis=0))
    found = 2 * stdtr(freedom, -ratio(np.abs(means[0] - means[1]), np.sqrt(total)))
    return np.where(total == 0, np.isclose(means[0], means[1], rtol=1e-9, atol=0) * 1.0, found)


def are_significant(p: Array) -> Array:
    """Flag the p-values that are significant, by Bonferroni's rule for as many tests as were made."""
    return p * np.count_nonzero(~np.isnan(p)) < FALSE_ALARM_RATE


def ks_and_gini(scores: Array, events: Array, sizes: Array) -> dict[str, float]:
    """Measure how well the segments' scores part the events from the other rows.

    These are Kolmogorov and Smirnov's statistic, and twice the AUC less 1. Both need rows of both sorts, or are NaN.
    """
    thresholds, places = np.unique(-scores.round(12), return_inverse=True)
    hits, false_alarms = (np.append(0, np.bincount(places, own).cumsum()) for own in (events, sizes - events))
    if min(hits[-1], false_alarms[-1]) <= 1e-12 * sizes.sum():
        return {"ks": np.nan, "gini": np.nan}
    ks = float(np.abs(hits / hits[-1] - false_alarms / false_alarms[-1]).max())
    return {"ks": ks, "gini": 2 * Curve(-thresholds, hits, false_alarms).area - 1}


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
