"""A set of rules as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from treewright.data.schema import Schema
from treewright.runtime import Array

# Kinds of condition. An unknown value meets none but IS_MISSING, unless the condition says `or_missing`.
AT_MOST = 0
ABOVE = 1
AMONG = 2  # Level v meets it if `members[condition["members"] + v]`.
IS_MISSING = 3
IS_KNOWN = 4
# C5.0's "not applicable" is minus infinity in a column of numbers. Among categories it is a level like any other.
NOT_APPLICABLE = 5
APPLICABLE_AT_MOST = 6

CONDITION = np.dtype(
    [("column", "i4"), ("kind", "i4"), ("threshold", "f8"), ("members", "i8"), ("or_missing", "?"), ("strict", "?")],
    align=True,
)
RULE = np.dtype([("confidence", "f8"), ("first", "i4"), ("n_conditions", "i4"), ("label", "i4")], align=True)


class Condition(NamedTuple):
    """``levels`` are positions among the column's levels, in ascending order.

    A ``strict`` threshold is shown as ``<`` or ``>=`` the next number up, which means the same.
    """

    column: int
    kind: int
    threshold: float = 0.0
    levels: tuple[int, ...] = ()
    or_missing: bool = False
    strict: bool = False


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    label: int
    confidence: float


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules, of which the last is the default: it has no conditions, and decides the rows that meet no other.

    Without ``voting``, the first rule that a row meets decides it, as in C4.5. With it, every rule that the row meets
    adds its confidence to its class, as in C5.0.

    ``class_weights`` is rules by classes: the training weight that each rule decides or, with voting, covers.
    ``class_totals`` is the training weight of each class. ``unweighted`` and ``unweighted_totals`` are the same two in
    rows, or ``None`` if there were no weights.
    """

    schema: Schema
    rules: Array
    conditions: Array
    members: Array
    voting: bool
    class_totals: Array
    class_weights: Array
    unweighted: Array | None = None
    unweighted_totals: Array | None = None

    @classmethod
    def of(cls, schema: Schema, rules: Sequence[Rule], class_totals: Array, *, voting: bool) -> Self:
        """``rules`` ends with the default. The class weights are zero until the set is ``tallied``."""
        conditions, members = packed([condition for rule in rules for condition in rule.conditions], schema)
        firsts = np.cumsum([0, *(len(rule.conditions) for rule in rules)])[:-1].tolist()
        return cls(
            schema,
            np.array([(r.confidence, f, len(r.conditions), r.label) for r, f in zip(rules, firsts, strict=True)], RULE),
            conditions,
            members,
            voting,
            class_totals,
            np.zeros((len(rules), len(class_totals))),
        )

    def __len__(self) -> int:
        return len(self.rules)

    def rule(self, index: int) -> Rule:
        confidence, first, n_conditions, label = self.rules[index].tolist()
        conditions = []
        for column, kind, threshold, start, *flags in self.conditions[first : first + n_conditions].tolist():
            width = len(self.schema.columns[column].levels) if kind == AMONG else 0
            levels = tuple(np.flatnonzero(self.members[start : start + width]).tolist())
            conditions.append(Condition(column, kind, threshold, levels, *flags))
        return Rule(tuple(conditions), label, confidence)

    def with_schema(self, schema: Schema) -> Self:
        return replace(self, schema=schema)

    @cached_property
    def answers(self) -> Array:
        return self.rules["label"].astype(np.intp)

    @property
    def confidences(self) -> Array:
        return self.rules["confidence"]

    @property
    def row_totals(self) -> Array:
        return self.class_totals if self.unweighted_totals is None else self.unweighted_totals

    @property
    def default_label(self) -> int:
        return int(self.rules["label"][-1])

    @property
    def class_counts(self) -> Array:
        return self.class_weights if self.unweighted is None else self.unweighted

    @cached_property
    def numbers(self) -> Array:
        """Each rule's number as users see it: from 1, and 0 for the default."""
        return np.arange(1, len(self) + 1) % len(self)

    @cached_property
    def narrowest_last(self) -> Array:
        """The rules but the default, in the order in which they vote. The last to vote for a class speaks for it."""
        covered = self.class_weights[:-1].sum(axis=1)
        return np.lexsort((-np.arange(len(covered)), self.rules["confidence"][:-1], -covered))

    @property
    def threshold_records(self) -> Array:
        """The records of its conditions that have a threshold."""
        return self.conditions[np.isin(self.conditions["kind"], (AT_MOST, ABOVE, APPLICABLE_AT_MOST))]

    @property
    def columns_with_not_applicable(self) -> set[int]:
        """Those in which it tells C5.0's N/A from other numbers."""
        tells_apart = np.isin(self.conditions["kind"], (NOT_APPLICABLE, APPLICABLE_AT_MOST))
        return set(self.conditions["column"][tells_apart].tolist())

    @cached_property
    def tested_columns(self) -> list[int]:
        return np.unique(self.conditions["column"]).tolist()

    @cached_property
    def probabilities(self) -> Array:
        """In an ordered list, a rule's class gets its confidence. The others share the rest by training weight."""
        own = (np.arange(len(self)), self.rules["label"])
        shares = np.tile(self.class_totals, (len(self), 1))
        shares[own] = 0.0
        others = shares.sum(axis=1)
        shares *= ((1 - self.rules["confidence"]) / np.where(others > 0, others, 1.0))[:, None]
        shares[own] = np.where(others > 0, self.rules["confidence"], 1.0)
        return shares

    def worth_of_columns(self) -> Array:
        """Each column's usage: the training weight of the rules that test it."""
        owners = np.repeat(np.arange(len(self)), self.rules["n_conditions"])
        pairs = np.unique(np.column_stack([owners, self.conditions["column"]]), axis=0)
        return np.bincount(pairs[:, 1], self.class_weights.sum(axis=1)[pairs[:, 0]], len(self.schema.columns))


def packed(conditions: Sequence[Condition], schema: Schema) -> tuple[Array, Array]:
    """Conditions as kernels read them: their records, and the members of their sets of levels."""
    widths = [len(schema.columns[c.column].levels) if c.kind == AMONG else 0 for c in conditions]
    starts = np.cumsum([0, *widths]).tolist()
    members = np.zeros(starts.pop(), bool)
    placed = list(zip(conditions, starts, strict=True))
    members[[start + level for c, start in placed for level in c.levels]] = True
    records = [(c.column, c.kind, c.threshold, start, c.or_missing, c.strict) for c, start in placed]
    return np.array(records, CONDITION), members
