"""The values that a setting or an option takes: in words, and as a test."""

import ast
import math
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from treewright.errors import MOST_CHOICES, TreewrightError, listing

Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"

# Settings that do much the same job, under our names and those of scikit-learn, rpart, party, C50 and LightGBM.
_ALIKE = (
    ("min_samples_leaf", "min_cases", "min_weight_fraction_leaf", "minbucket", "minCases", "min_child_samples"),
    ("min_samples_split", "min_cases", "minsplit"),
    ("max_leaf_nodes", "num_leaves"),
    ("n_estimators", "trials", "ntree"),
    ("max_features", "mtry"),
    ("random_state", "seed"),
    ("cv", "xval"),
    ("cp", "confidence", "alpha", "max_leaf_nodes", "ccp_alpha", "min_impurity_decrease", "CF", "mincriterion"),
)


class Allowed(NamedTuple):
    """A set of values: ``words`` describe it in a message, and ``accepts`` tests for it. ``|`` joins two."""

    words: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(f"{self.words}, or {other.words}", lambda value: self.accepts(value) or other.accepts(value))

    def or_none(self) -> "Allowed":
        """These values, or ``None``."""
        return self | Allowed("None", lambda value: value is None)

    def require(self, subject: str, value: Any) -> None:
        """Refuse a value that is not allowed. ``subject`` names what it was given for."""
        if not self.accepts(value):
            raise TreewrightError(f"{subject}={value!r:.200} is not allowed. Give {self.words}.")


def is_number(value: Any) -> bool:
    """Whether a value is a finite number of any library, and not a boolean."""
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and -1e300 < (value.item() if isinstance(value, np.generic) else value) < 1e300


def is_sequence(value: Any) -> bool:
    """Whether a value is a list, a tuple, a range or an array of one dimension."""
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def whole_from(least: int, most: int | None = None) -> Allowed:
    """Whole numbers from ``least`` to ``most``, both included."""
    return Allowed(
        f"a whole number from {least} {'up' if most is None else f'to {most:,}'}",
        lambda value: is_number(value) and isinstance(value, Integral) and least <= int(value) <= (most or 2**62),
    )


def number_above(low: float, most: float = math.inf) -> Allowed:
    """Numbers above ``low``, and up to ``most``."""
    words = f"a number above {low}" + (f" and at most {most}" if most < math.inf else "")
    return Allowed(words, lambda value: is_number(value) and low < value <= most)


def number_from(least: float, most: float = math.inf) -> Allowed:
    """Numbers from ``least`` to ``most``, both included."""
    words = f"a number from {least} " + (f"to {most}" if most < math.inf else "up")
    return Allowed(words, lambda value: is_number(value) and least <= value <= most)


def one_of(*choices: str | None) -> Allowed:
    """Just these choices."""
    words = f"one of {listing(choices, MOST_CHOICES)}"
    return Allowed(words, lambda value: isinstance(value, str | None) and value in choices)


def mapping(words: str, values: Allowed, is_key: Callable[[Any], bool] = lambda key: True) -> Allowed:
    """Mappings with these values, whose keys pass ``is_key``."""
    return Allowed(
        words,
        lambda value: isinstance(value, Mapping) and all(is_key(k) and values.accepts(v) for k, v in value.items()),
    )


def list_of(words: str, items: Allowed) -> Allowed:
    """Sequences of one or more of these items."""
    return Allowed(words, lambda value: is_sequence(value) and len(value) > 0 and all(map(items.accepts, value)))


def nearest_setting(name: str, settings: Collection[str]) -> str:
    """A sentence that points from a setting that a learner lacks to its own for the same job; empty if it has none."""
    if name == "ccp_alpha" and "pruning_options" in settings:
        own = ", or set 'cp', which is relative to the root's error" if "cp" in settings else ""
        return f"The nearest is pruning='ccp' with pruning_options={{'alpha': ...}}{own}."
    alike = [other for names in _ALIKE if name in names for other in names if other in settings]
    return f"The nearest is {alike[0]!r}." if alike else ""


def seed_of(random_state: Any) -> Any:
    """A seed drawn from a NumPy ``RandomState`` or ``Generator``. Any other value is returned as it is."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return random_state


TRUE_OR_FALSE = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
TEXT = Allowed("text", lambda value: isinstance(value, str))
A_CLASS = Allowed("a class", lambda value: isinstance(value, str | bool | np.bool_) or is_number(value))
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


def typed_value(text: str) -> Any:
    """Read a typed setting: a number or a mapping as Python writes them, one of a few words, or else text."""
    words = {"true": True, "false": False, "none": None, "null": None}
    if text.lower() in words:
        return words[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
