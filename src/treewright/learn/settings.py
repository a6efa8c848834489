"""Declaring a learner's settings once: each with its default, its documentation and its check."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from treewright.data.columns import as_level
from treewright.data.training import ClassWeight
from treewright.errors import TreewrightError, listing, suggestion

Default = TypeVar("Default")


class Allowed(NamedTuple):
    """The values that a setting takes: in words, and as a test."""

    words: str
    accepts: Callable[[Any], bool]

    def or_none(self) -> "Allowed":
        return Allowed(f"{self.words}, or None", lambda value: value is None or self.accepts(value))


def setting(default: Default, allowed: Allowed, doc: str) -> Default:
    return dataclasses.field(default=default, metadata={"allowed": allowed, "doc": doc})


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    return is_real and -1e300 < value < 1e300


def whole_from(least: int) -> Allowed:
    return Allowed(
        f"a whole number from {least} up",
        lambda value: _is_number(value) and isinstance(value, Integral) and least <= int(value) < 2**63,
    )


def number_above(low: float, most: float = math.inf) -> Allowed:
    words = f"a number above {low}" + (f" and at most {most}" if most < math.inf else "")
    return Allowed(words, lambda value: _is_number(value) and low < value <= most)


def one_of(*choices: str | None) -> Allowed:
    return Allowed(f"one of {listing(choices)}", lambda value: isinstance(value, str | None) and value in choices)


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(_is_number(weight) and weight >= 0 for weight in value.values())
    return isinstance(value, str) and value == "balanced"


TRUE_OR_FALSE = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
TEXT = Allowed("text", lambda value: isinstance(value, str))
CLASS_WEIGHTS = Allowed("'balanced', a mapping from class to a weight of zero or more", _is_class_weight)
N_JOBS = Allowed("a whole number other than 0", lambda value: whole_from(-(2**31)).accepts(value) and value != 0)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every learner takes."""

    class_weight: ClassWeight = setting(
        None,
        CLASS_WEIGHTS.or_none(),
        "A factor for the weight of each class's rows. 'balanced' gives every class the same total weight.",
    )
    formula: str | None = setting(
        None, TEXT.or_none(), "The target and the columns to use, as in 'y ~ a + b' or 'y ~ . - id'."
    )
    n_jobs: int | None = setting(
        None,
        N_JOBS.or_none(),
        "Threads to use. None means all cores, or one inside a worker thread or process. It never changes the model.",
    )

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, allowed = getattr(self, field.name), field.metadata["allowed"]
            if not allowed.accepts(value):
                raise TreewrightError(f"The setting {field.name}={value!r} is not allowed. Give {allowed.words}.")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        names = [field.name for field in cls.fields()]
        for name in values:
            if name not in names:
                raise TreewrightError(f"This learner has no setting {name!r}. {suggestion(name, names)}")
        return cls(**values)

    @classmethod
    def fields(cls) -> list[dataclasses.Field[Any]]:
        """The learner's own settings first, then those that it shares with others."""
        by_name = {field.name: field for field in dataclasses.fields(cls)}
        names = (name for owner in cls.__mro__ for name in getattr(owner, "__annotations__", {}) if name in by_name)
        return [by_name[name] for name in dict.fromkeys(names)]

    def as_dict(self) -> dict[str, Any]:
        """In plain Python values, as a model holds them."""
        return {field.name: _plain(getattr(self, field.name)) for field in self.fields()}


@dataclass(frozen=True, kw_only=True)
class TreeSettings(Settings):
    """What every learner of one tree takes."""

    max_depth: int | None = setting(
        None, whole_from(0).or_none(), "The most tests on any path from the root to a leaf."
    )
    max_leaf_nodes: int | None = setting(
        None,
        whole_from(1).or_none(),
        "The most leaves, empty ones included. The tests that gain most are kept; pruning may then remove more.",
    )
    pruning: str | None = setting(
        "auto", one_of("auto", "error-based", None), "'auto' is the learner's own pruning. None keeps the grown tree."
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {as_level(key): _plain(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value
