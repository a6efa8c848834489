"""The values that a setting or an option takes: in words, and as a test."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from treewright.errors import TreewrightError, listing


class Allowed(NamedTuple):
    words: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(f"{self.words}, or {other.words}", lambda value: self.accepts(value) or other.accepts(value))

    def or_none(self) -> "Allowed":
        return self | Allowed("None", lambda value: value is None)

    def require(self, subject: str, value: Any) -> None:
        if not self.accepts(value):
            raise TreewrightError(f"{subject}={value!r:.200} is not allowed. Give {self.words}.")


def is_number(value: Any) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and -1e300 < value < 1e300


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def whole_from(least: int, most: int | None = None) -> Allowed:
    return Allowed(
        f"a whole number from {least} {'up' if most is None else f'to {most:,}'}",
        lambda value: is_number(value) and isinstance(value, Integral) and least <= int(value) <= (most or 2**62),
    )


def number_above(low: float, most: float = math.inf) -> Allowed:
    words = f"a number above {low}" + (f" and at most {most}" if most < math.inf else "")
    return Allowed(words, lambda value: is_number(value) and low < value <= most)


def number_from(least: float, most: float = math.inf) -> Allowed:
    words = f"a number from {least} " + (f"to {most}" if most < math.inf else "up")
    return Allowed(words, lambda value: is_number(value) and least <= value <= most)


def one_of(*choices: str | None) -> Allowed:
    words = f"one of {listing(choices, most=20)}"
    return Allowed(words, lambda value: isinstance(value, str | None) and value in choices)


def mapping(words: str, values: Allowed, is_key: Callable[[Any], bool] = lambda key: True) -> Allowed:
    return Allowed(
        words,
        lambda value: isinstance(value, Mapping) and all(is_key(k) and values.accepts(v) for k, v in value.items()),
    )


def list_of(words: str, items: Allowed) -> Allowed:
    return Allowed(words, lambda value: is_sequence(value) and len(value) > 0 and all(map(items.accepts, value)))


TRUE_OR_FALSE = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
TEXT = Allowed("text", lambda value: isinstance(value, str))
SHARE = Allowed("a share between 0 and 1", lambda value: is_number(value) and 0 < value < 1)
N_JOBS = Allowed("a whole number other than 0", lambda value: whole_from(-(2**31)).accepts(value) and value != 0)
OPTIONS = mapping("a mapping from option to value", Allowed("", lambda value: True), TEXT.accepts)
THRESHOLDS = Allowed("a number", is_number) | Allowed("a date as text", TEXT.accepts)
CLASS_WEIGHTS = Allowed("'balanced'", one_of("balanced").accepts) | mapping(
    "a mapping from class to a weight of zero or more", number_from(0)
)
PRIORS = mapping("a mapping from each class to a share above 0", number_above(0)) | list_of(
    "a list of them in the classes' sorted order", number_above(0)
)
COSTS = mapping(
    "a mapping from (true class, predicted class) to a cost of zero or more",
    number_from(0),
    lambda key: isinstance(key, tuple) and len(key) == 2,
)
FOLDS = Allowed("a number of folds from 2 up", whole_from(2).accepts) | list_of(
    "a list with each row's fold number", whole_from(0)
)
