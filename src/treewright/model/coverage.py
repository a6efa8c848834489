"""Coverage: the rows that meet the printed conditions of each node or rule, and how its answer fares on them.

Every figure that is shown beside a condition comes from here, so that filtering a table by the condition gives that
figure. A learner's own counts cannot serve. They include rows that got to a node by a surrogate or as a share, and
their weights may be rescaled, boosted or multiplied by class weights.

Say that a node tests ``age < 30``, 60 rows meet that, and 20 rows have no age. If all 20 take that branch, it reads
``age < 30 or missing`` and covers 80 rows. If they follow surrogates or are shared out, it reads ``age < 30`` and
covers 60, and those of the 20 that get there are its *other* rows.

The sums are an array of nodes or rules by (``MET``, ``OTHER``) by figures. The first figure is the number of rows. The
rest are each class's weight; or, for a numeric target, the weighted sums of 1, of the residual and of its square.
A rule set's array ends with one more line, for all rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from treewright.data.table import Table
from treewright.model.counting import PARTS_TO_COUNT_IN
from treewright.model.ensembles import Boosted, Forest
from treewright.model.nodes import LEAF, NO_BRANCH, branch_of
from treewright.model.predictor import Predictor
from treewright.model.routing import ROWS_IN_TASK, Routes, Visits, new_visits, share_out
from treewright.model.rules import RuleSet, recounted_rules
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel, signed

MET, OTHER = 0, 1

AnyPredictor = TypeVar("AnyPredictor", bound=Predictor)


@dataclass(frozen=True, eq=False)
class Coverage:
    """The figures of each node or rule. Rates and means are weighted, and are NaN where no row meets the conditions."""

    predictor: Tree | RuleSet
    sums: Array

    @classmethod
    def of(cls, predictor: Tree | RuleSet) -> Self:
        """The coverage of the training rows. It is stored only where the learner's counts would differ."""
        return cls(predictor, _own_sums(predictor) if predictor.coverage is None else predictor.coverage)

    @property
    def rows(self) -> Array:
        """How many rows meet the conditions."""
        return self.sums[: len(self.predictor), MET, 0]

    @property
    def other_rows(self) -> Array:
        """How many more get there, by surrogates or in shares."""
        return self.sums[: len(self.predictor), OTHER, 0]

    @cached_property
    def has_others(self) -> bool:
        """Whether any row gets to a node without meeting its conditions."""
        return bool(self.other_rows.any())

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the weights differ from the numbers of rows."""
        return not np.allclose(self._weights, self.sums[..., 0], rtol=1e-9, atol=0)

    @property
    def weights(self) -> Array:
        """The total weight of the rows that meet the conditions."""
        return self._weights[: len(self.predictor), MET]

    @property
    def other_weights(self) -> Array:
        """The total weight of the other rows."""
        return self._weights[: len(self.predictor), OTHER]

    @property
    def class_weights(self) -> Array:
        """The weight of each class among the rows that meet the conditions."""
        return self.sums[: len(self.predictor), MET, 1:]

    @property
    def n_rows(self) -> float:
        """The number of all rows."""
        return float(self.sums[self._whole, MET, 0])

    @property
    def total_weight(self) -> float:
        """The weight of all rows."""
        return float(self._weights[self._whole, MET])

    @property
    def class_shares(self) -> Array:
        """Each class's share of all rows."""
        return self.sums[self._whole, MET, 1:] / self.total_weight

    @cached_property
    def errors(self) -> Array:
        """The share of wrong classes, or the root mean squared error."""
        return self._errors(MET)

    @cached_property
    def other_errors(self) -> Array:
        """The same for the other rows."""
        return self._errors(OTHER)

    @cached_property
    def accuracies(self) -> Array:
        """The share of right classes."""
        return self._per_weight(self.class_weights[np.arange(len(self.predictor)), self.predictor.answers])

    @cached_property
    def means(self) -> Array:
        """The mean of a numeric target. Where rows bear the answer out but for rounding, it is the answer itself."""
        bias = self._per_weight(self.sums[:, MET, 2])
        return self.predictor.answers + np.where(np.abs(bias) <= 1e-12 * self.errors, 0.0, bias)

    @cached_property
    def spreads(self) -> Array:
        """The standard deviation of a numeric target."""
        variances = self.errors**2 - self._per_weight(self.sums[:, MET, 2]) ** 2
        return np.sqrt(np.where(variances <= 1e-14 * self.errors**2, 0.0, variances))

    @property
    def _whole(self) -> int:
        return 0 if isinstance(self.predictor, Tree) else -1

    @cached_property
    def _weights(self) -> Array:
        return self.sums[..., 1] if self.predictor.schema.target.is_numeric else self.sums[..., 1:].sum(axis=-1)

    def _errors(self, part: int) -> Array:
        if self.predictor.schema.target.is_numeric:
            return np.sqrt(self._per_weight(self.sums[:, part, 3], part))
        class_weights = self.sums[: len(self.predictor), part, 1:]
        is_wrong = np.arange(class_weights.shape[1]) != self.predictor.answers[:, None]
        return self._per_weight((class_weights * is_wrong).sum(axis=1), part)

    def _per_weight(self, sums: Array, part: int = MET) -> Array:
        weights = self._weights[: len(sums), part]
        return np.divide(sums, weights, out=np.full(len(sums), np.nan), where=weights > 0)


def with_coverage(predictor: AnyPredictor, table: Table, runner: Runner) -> AnyPredictor:
    """Give a fitted model the coverage of its training table, and tell its trees which columns had unknowns."""
    if not isinstance(predictor, Tree | RuleSet | Forest | Boosted):
        return predictor
    incomplete = table.incomplete_columns

    def covered(member: Any) -> Any:
        if isinstance(member, Tree):
            member = replace(member, columns_with_unknowns=incomplete.intersection(member.tested_columns))
        if isinstance(predictor, Forest):
            # Each tree describes its own sample, which is gone. Counting all rows would take as long as predicting.
            sums = None if table.weights is None else _own_sums(member, member.nodes["n_cases"])
        else:
            own_counts_serve = table.weights is None and _counts_all_rows(predictor, table)
            is_complete = isinstance(member, RuleSet) or not member.columns_with_unknowns
            sums = None if own_counts_serve and is_complete else count_coverage(member, table, runner)
        if sums is not None and table.class_factors is not None:
            sums[..., 1:] /= table.class_divisors
        return replace(member, coverage=sums)

    if isinstance(predictor, Forest) and table.weights is not None:
        return cast(AnyPredictor, Forest.of(predictor.schema, map(covered, predictor.trees)))
    if isinstance(predictor, Forest | Boosted):
        return cast(AnyPredictor, predictor.with_outlines(covered))
    return covered(predictor)


def with_overrides(tree: Tree, overrides: Array | None) -> Tree:
    """Give a tree's leaves other answers, or none. Residuals are about the answer, so their sums are moved with it."""
    result = replace(tree, overrides=None if overrides is None or np.isnan(overrides).all() else overrides)
    if not tree.schema.target.is_numeric or result.overrides is tree.overrides:
        return result
    return replace(result, coverage=_shifted(Coverage.of(tree).sums, tree.answers - result.answers))


def count_coverage(predictor: Tree | RuleSet, table: Table, runner: Runner, n_classes: int | None = None) -> Array:
    """Add up the sums of any labelled rows. ``n_classes`` makes room for classes that the model never saw."""
    n_classes = n_classes or predictor.schema.target.n_classes
    if isinstance(predictor, RuleSet):
        blank = replace(
            predictor, class_weights=np.zeros((len(predictor), n_classes)), unweighted=None, unweighted_totals=None
        )
        totals = np.bincount(table.labels, table.weights, n_classes)
        return _own_sums(recounted_rules(replace(blank, class_totals=totals), table, runner))
    # Conditions are printed with hard thresholds.
    routes, nothing = predictor.routes(table.cells)._replace(is_soft=False), np.empty(0)
    says_missing = np.array([predictor.had_unknowns(column) for column in range(len(predictor.schema.columns))])
    weights, targets = (nothing if array is None else array for array in (table.weights, table.targets))
    means, width = (predictor.answers, 4) if len(targets) else (nothing, 1 + n_classes)
    step = max(-(-table.n_rows // PARTS_TO_COUNT_IN), ROWS_IN_TASK)

    def count_part(first: int) -> Array:
        counter = CoverageCounter(table.labels, weights, targets, means, np.zeros((len(predictor), 2, width)))
        runner.call(
            cover, routes, says_missing, first, min(first + step, table.n_rows), counter, new_visits(len(predictor))
        )
        return counter.sums

    return reduce(np.add, runner.map(count_part, range(0, max(table.n_rows, 1), step), "Counting rows"))


def pooled_coverage(sums: Array, shifts: Array) -> Array:
    """Join the sums of several nodes. ``shifts`` has each one's mean less the joint mean, and is 0 for classes."""
    return (_shifted(sums, shifts) if shifts.any() else sums).sum(axis=0)


def _shifted(sums: Array, shifts: Array) -> Array:
    """The sums of a numeric target, once each node's residuals have all risen by its shift."""
    moved, shifts = sums.copy(), shifts[:, None]
    moved[..., 2] += shifts * sums[..., 1]
    moved[..., 3] = (sums[..., 3] + 2 * shifts * sums[..., 2] + shifts**2 * sums[..., 1]).clip(min=0)
    return moved


class CoverageCounter(NamedTuple):
    """A table's labels and the sums that they are added to. ``weights``, ``targets`` and ``means`` may be empty."""

    labels: Array
    weights: Array
    targets: Array
    means: Array
    sums: Array

    @kernel
    def count_row(self, index: int, part: int, row: int, share: float) -> None:
        """Add a share of a row to a node's ``MET`` or ``OTHER`` sums."""
        weight = share * self.weights[row] if len(self.weights) else share
        self.sums[index, part, 0] += share
        self.sums[index, part, 1 + signed(self.labels[row])] += weight
        if len(self.targets):
            residual = self.targets[row] - self.means[index]
            self.sums[index, part, 2] += weight * residual
            self.sums[index, part, 3] += weight * residual * residual


@kernel
def cover(routes: Routes, says_missing: Array, start: int, stop: int, counter: CoverageCounter, visits: Visits) -> None:
    """Follow each row as far as it meets the printed conditions, and count it as an other row from there on."""
    for row in range(start, stop):
        index = branch = 0
        while branch >= 0:
            counter.count_row(index, signed(MET), row, 1.0)
            node = routes.nodes[index]
            if node["kind"] == LEAF:
                break
            value = routes.cells.at(row, signed(node["column"]))
            branch = branch_of(node, routes.groups, value)
            is_named = value == value or node["names_unknown"] or says_missing[node["column"]]
            if branch == NO_BRANCH and is_named and not node["n_surrogates"]:
                branch = signed(node["unknown"])
            if branch >= 0:
                index = signed(node["first_child"]) + branch
        if branch < 0:
            for visit in range(1, share_out(routes, row, index, visits)):
                counter.count_row(visits.reached[visit], signed(OTHER), row, visits.shares[visit])


def _own_sums(predictor: Tree | RuleSet, rows: Array | None = None) -> Array:
    """The sums that a predictor's own counts give, if every row is taken to meet the conditions."""
    rows, weights = predictor.class_counts.sum(axis=1) if rows is None else rows, predictor.class_weights
    if isinstance(predictor, RuleSet):
        rows, weights = np.append(rows, predictor.row_totals.sum()), np.vstack([weights, predictor.class_totals])
    elif predictor.schema.target.is_numeric:
        weights = np.column_stack([weights, np.zeros(len(predictor)), predictor.nodes["squares"]])
    met = np.column_stack([rows, weights])
    return np.stack([met, np.zeros_like(met)], axis=1)


def _counts_all_rows(predictor: Any, table: Table) -> bool:
    """False for boosting, which reweights the rows, and for a tree that held some rows out or left them out."""
    return isinstance(predictor, RuleSet) or (
        isinstance(predictor, Tree) and predictor.class_weights[0].sum() == table.n_rows
    )
