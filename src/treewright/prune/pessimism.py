"""C4.5's estimate of the errors that a leaf will make on new cases (Quinlan 1993, chapter 4)."""

import math
from typing import NamedTuple

import numpy as np

from treewright.runtime import kernel

# C4.5 interpolates in this table. The true normal quantile would give other trees.
_CONFIDENCES = (0.0, 0.001, 0.005, 0.01, 0.05, 0.10, 0.20, 0.40, 1.00)
_DEVIATIONS = (4.0, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0.0)


class Pessimism(NamedTuple):
    """Below one error the estimate is interpolated, but in C5.0 only for more than ``least_interpolated`` weight."""

    log_confidence: float
    deviation_squared: float
    least_interpolated: float

    @kernel
    def expected_errors(self, weight: float, errors: float) -> float:
        """The errors on ``weight`` cases at the upper confidence limit of the observed rate."""
        if weight <= 0.0:
            return 0.0
        is_interpolated = errors < 1e-6 or (errors < 0.9999 and weight > self.least_interpolated)
        counted = 1.0 if is_interpolated else errors
        if counted + 0.5 >= weight - 1e-9:
            extra = 0.67 * (weight - counted)
        else:
            z2, corrected = self.deviation_squared, counted + 0.5
            spread = math.sqrt(z2 * (corrected * (1 - corrected / weight) + z2 / 4))
            extra = weight * (corrected + z2 / 2 + spread) / (weight + z2) - counted
        if not is_interpolated:
            return errors + extra
        # Below one error, go in a straight line from the exact binomial limit for none.
        for_none = -weight * math.expm1(self.log_confidence / weight)
        return errors + for_none + (errors * (extra - for_none) if errors >= 1e-6 else 0.0)


def pessimism(confidence: float, least_interpolated: float = 0.0) -> Pessimism:
    deviation = float(np.interp(confidence, _CONFIDENCES, _DEVIATIONS))
    return Pessimism(math.log(confidence), deviation**2, least_interpolated)
