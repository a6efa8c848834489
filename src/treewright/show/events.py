"""The event in words and colours: its name, and the rate of it at each node or rule."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from treewright.data.schema import Target, spell_level
from treewright.model.coverage import MET, Coverage
from treewright.model.tree import Tree
from treewright.show.conditions import printable, shortened
from treewright.show.figures import percent

_YES = ("yes", "y", "true", "t", "1", "1.0")
_NO = ("no", "n", "false", "f")


def event_name(target: Target) -> str:
    """What to call the event after a percentage: its class, or the target's name if the class only says yes."""
    assert target.event is not None
    text = spell_level(target.event)
    if text.lower() in _YES and len(target.sorted_seen) <= 2 and len(target.name) > 2:
        return shortened(printable(target.name))
    says_enough = text.lower() not in _NO + _YES and text[:1].isalpha() and len(text) > 1
    return shortened(printable(text) if says_enough else event_equation(target))


def event_equation(target: Target) -> str:
    """The event in full, such as ``bad = yes``."""
    assert target.event is not None
    return f"{printable(target.name)} = {printable(target.event)}"


def rate_decimals(base_rate: float) -> int:
    """How many decimals a percentage needs to tell rates near this one apart."""
    return 1 if base_rate >= 0.02 or not base_rate else 2 if base_rate >= 0.002 else 3


class EventRates:
    """The weighted rate of a target's event among the training rows of each node or rule."""

    def __init__(self, coverage: Coverage, label: int) -> None:
        self._coverage, self._label = coverage, label
        self.name, self.base = event_name(coverage.predictor.schema.target), float(coverage.class_shares[label])

    def rate(self, indices: Sequence[int], part: int | slice = MET) -> float:
        """The rate among those rows of some nodes that meet the conditions, or another part. NaN if there are none."""
        weights = self._coverage.sums[list(indices), part, 1:]
        return float(weights[..., self._label].sum() / (weights.sum() or np.nan))

    def figure(self, rate: float) -> str:
        """A rate as a percentage."""
        return "-" if np.isnan(rate) else percent(rate, rate_decimals(self.base))

    def text(self, rate: float) -> str:
        """A rate with the event's name, such as ``24.3% bad``; empty if there is none."""
        return "" if np.isnan(rate) else f"{self.figure(rate)} {self.name}"

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest rate of any leaf or rule."""
        predictor, weights = self._coverage.predictor, self._coverage.weights
        is_counted = (weights > 0) & (predictor.is_leaf if isinstance(predictor, Tree) else True)
        rates = np.append(self._coverage.class_weights[is_counted, self._label] / weights[is_counted], self.base)
        return float(rates.min()), float(rates.max())

    def depth(self, rate: float) -> float:
        """A rate's place on the scale of colours: -1 at the lowest, 0 at the base rate and 1 at the highest."""
        reach = abs(self.extremes[rate > self.base] - self.base)
        return 0.0 if np.isnan(rate) or reach < 1e-12 else min(max((rate - self.base) / reach, -1.0), 1.0)
