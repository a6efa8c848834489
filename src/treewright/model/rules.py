"""A set of rules as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from treewright.data.schema import Schema
from treewright.data.table import Cells, Table
from treewright.errors import counted
from treewright.model.decision import first_best, looked_up, tempered
from treewright.model.firing import (
    ABOVE,
    AMONG,
    APPLICABLE_AT_MOST,
    AT_MOST,
    CONDITION,
    NOT_APPLICABLE,
    ROWS_IN_BATCH,
    ROWS_IN_TASK,
    RULE,
    Firing,
    cast_votes,
    count_covered,
    find_first_rules,
)
from treewright.model.predictor import CELLS_FOR_EACH_PREDICTION, Predictor
from treewright.runtime import Array, Runner

RULES_AS_COSTLY_AS_A_TREE = 8


class Condition(NamedTuple):
    """What a rule asks of one column.

    ``levels`` are positions among the column's levels, in ascending order.

    A ``strict`` threshold is shown as ``<`` or ``>=`` the next number up, which means the same.
    """

    column: int
    kind: int
    threshold: float = 0.0
    levels: tuple[int, ...] = ()
    or_missing: bool = False
    strict: bool = False


class Rule(NamedTuple):
    """Conditions that must all hold, the class that they then give, and how sure that is."""

    conditions: tuple[Condition, ...]
    label: int
    confidence: float


@dataclass(frozen=True, eq=False)
class RuleSet(Predictor):
    """Rules, of which the last is the default: it has no conditions, and decides the rows that meet no other.

    Without ``voting``, the first rule that a row meets decides it, as in C4.5. With it, every rule that the row meets
    adds its confidence to its class, as in C5.0.

    ``class_weights`` is rules by classes: the training weight that each rule decides or, with voting, covers.
    ``class_totals`` is the training weight of each class. ``unweighted`` and ``unweighted_totals`` are the same two in
    rows, or ``None`` if there were no weights.
    """

    is_single: ClassVar[bool] = True
    noun: ClassVar[str] = "rule set"

    schema: Schema
    rules: Array
    conditions: Array
    members: Array
    voting: bool
    class_totals: Array
    class_weights: Array
    unweighted: Array | None = None
    unweighted_totals: Array | None = None
    coverage: Array | None = None  # For showing it: see `model/coverage.py`.

    @classmethod
    def of(cls, schema: Schema, rules: Sequence[Rule], class_totals: Array, *, voting: bool) -> Self:
        """Pack rules, of which the last is the default. The class weights are zero until ``recounted_rules``."""
        conditions, members = packed([condition for rule in rules for condition in rule.conditions], schema)
        records = np.zeros(len(rules), RULE)
        records["label"], records["confidence"] = [rule.label for rule in rules], [rule.confidence for rule in rules]
        records["n_conditions"] = lengths = [len(rule.conditions) for rule in rules]
        records["first"] = np.cumsum(lengths) - lengths
        class_weights = np.zeros((len(rules), len(class_totals)))
        return cls(schema, records, conditions, members, voting, class_totals, class_weights)

    def __len__(self) -> int:
        return len(self.rules)

    def rule(self, index: int) -> Rule:
        """Unpack one rule."""
        confidence, first, n_conditions, label = self.rules[index].tolist()
        conditions = []
        for column, kind, threshold, start, *flags in self.conditions[first : first + n_conditions].tolist():
            width = len(self.schema.columns[column].levels) if kind == AMONG else 0
            levels = tuple(np.flatnonzero(self.members[start : start + width]).tolist())
            conditions.append(Condition(column, kind, threshold, levels, *flags))
        return Rule(tuple(conditions), label, confidence)

    def outcome(self, cells: Cells, rows: Array, runner: Runner) -> "RuleOutcome":
        """Try the rules on some rows."""
        default, n_classes = len(self) - 1, len(self.class_totals)
        deciders = np.full(len(rows), default, np.intp)
        votes = np.zeros((len(rows), n_classes)) if self.voting else None
        narrowest_last, surest = self.narrowest_last, np.zeros(len(rows))

        def fire_part(first: int) -> None:
            part = slice(first, first + ROWS_IN_TASK)
            firing = self.firing(cells, rows[part])
            if votes is None:
                runner.call(find_first_rules, firing, deciders[part])
                return
            speakers, by_class = np.full(votes[part].shape, default, np.int32), np.zeros(votes[part].shape)
            runner.call(cast_votes, firing, narrowest_last, votes[part], by_class, speakers)
            won = np.arange(len(speakers)), first_best(votes[part], self.default_label)
            deciders[part], surest[part] = speakers[won], by_class[won]

        runner.map(fire_part, range(0, len(rows), ROWS_IN_TASK), "Predicting")
        return RuleOutcome(self, deciders, votes, surest)

    def firing(self, cells: Cells, rows: Array) -> Firing:
        """The rules and the rows as kernels take them."""
        waiting, met = np.empty((2, ROWS_IN_BATCH), np.intp)
        return Firing(self.rules, self.conditions, self.members, cells, rows, waiting, met)

    def prediction_cells(self, n_rows: int) -> int:
        """The size of the job of answering so many rows."""
        return n_rows * CELLS_FOR_EACH_PREDICTION * (1 + len(self) // RULES_AS_COSTLY_AS_A_TREE)

    def size(self) -> dict[str, int]:
        """Its numbers of rules and of conditions, without the default."""
        return {"rules": len(self) - 1, "conditions": len(self.conditions)}

    def headline(self, title: str, target: str) -> str:
        """One line that says what it predicts, and how many rules decide in what way."""
        way = "that vote" if self.voting else "in order"
        return f"{title} rules for {target}: {counted(len(self) - 1, 'rule')} {way}, and a default"

    def with_schema(self, schema: Schema) -> Self:
        """The same rules for a schema that has the same columns."""
        return replace(self, schema=schema)

    @cached_property
    def answers(self) -> Array:
        """The position of each rule's class."""
        return self.rules["label"].astype(np.intp)

    @property
    def confidences(self) -> Array:
        """Each rule's confidence."""
        return self.rules["confidence"]

    @property
    def row_totals(self) -> Array:
        """The number of training rows of each class."""
        return self.class_totals if self.unweighted_totals is None else self.unweighted_totals

    @property
    def default_label(self) -> int:
        """The class of a row that meets no rule."""
        return int(self.rules["label"][-1])

    @property
    def class_counts(self) -> Array:
        """Rules by classes, in rows: ``class_weights`` as if no row had a weight."""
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
        """The columns in which it tells C5.0's N/A from other numbers."""
        tells_apart = np.isin(self.conditions["kind"], (NOT_APPLICABLE, APPLICABLE_AT_MOST))
        return set(self.conditions["column"][tells_apart].tolist())

    @cached_property
    def tested_columns(self) -> list[int]:
        """The positions of the columns that its conditions test."""
        return np.unique(self.conditions["column"]).tolist()

    @cached_property
    def probabilities(self) -> Array:
        """Each rule's class probabilities in an ordered list.

        Its own class gets its confidence, and the others share the rest by training weight.
        """
        own = (np.arange(len(self)), self.rules["label"])
        shares = np.tile(self.class_totals, (len(self), 1))
        shares[own] = 0.0
        others = shares.sum(axis=1)
        shares *= ((1 - self.rules["confidence"]) / np.where(others > 0, others, 1.0))[:, None]
        shares[own] = np.where(others > 0, self.rules["confidence"], 1.0)
        return shares

    def raw_importances(self) -> Array:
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


@dataclass(frozen=True)
class RuleOutcome:
    """What a rule set says of some rows.

    ``deciders`` has the index of the rule that decided each row. ``votes`` is ``None`` for an ordered list.

    In a vote, that rule is the winning class's one that covers least, and of those the surest. ``surest`` is the
    highest confidence among all the rules that voted for that class.
    """

    rule_set: RuleSet
    deciders: Array
    votes: Array | None
    surest: Array

    def answers(self) -> Array:
        """The position of each row's class."""
        return self.rule_set.answers.take(self.deciders)

    def numbers(self) -> Array:
        """The number of the rule that decided each row."""
        return self.rule_set.numbers.take(self.deciders)

    def confidences(self) -> Array:
        """The confidence of the rule that decided each row."""
        return self.rule_set.confidences[self.deciders]

    def probabilities(self, classes: Array) -> Array:
        """A column for each of the given classes. A row with no votes gets the training shares."""
        if self.votes is None:
            return looked_up(self.rule_set.probabilities, self.deciders, classes)
        is_seen = np.array(self.rule_set.schema.target.seen)
        return tempered(self.votes, self.surest, is_seen, self.rule_set.class_totals)[:, classes]


def recounted_rules(rule_set: RuleSet, table: Table, runner: Runner) -> RuleSet:
    """The same rules, with the weights and counts of the table's rows."""
    rows, shape = np.arange(table.n_rows), rule_set.class_weights.shape
    deciders = None if rule_set.voting else rule_set.outcome(table.cells, rows, runner).deciders

    def by_rule_and_class(weights: Array) -> Array:
        if deciders is not None:
            return np.bincount(deciders * shape[1] + table.labels, weights, shape[0] * shape[1]).reshape(shape)
        class_weights, is_covered = np.zeros(shape), np.zeros(table.n_rows, bool)
        runner.call(count_covered, rule_set.firing(table.cells, rows), table.labels, weights, class_weights, is_covered)
        class_weights[-1] = np.bincount(table.labels[~is_covered], weights[~is_covered], shape[1])
        return class_weights

    rule_set = replace(rule_set, class_weights=by_rule_and_class(table.weights_of(rows)))
    if table.weights is None:
        return rule_set
    totals = np.bincount(table.labels, minlength=shape[1]).astype(np.float64)
    return replace(rule_set, unweighted=by_rule_and_class(np.ones(table.n_rows)), unweighted_totals=totals)
