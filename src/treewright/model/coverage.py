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
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from treewright.data.blocks import spans
from treewright.data.table import Table
from treewright.model.ensembles import Boosted, Forest, Member
from treewright.model.nodes import LEAF, NO_BRANCH, branch_of
from treewright.model.predictor import Predictor
from treewright.model.routing import ROWS_IN_TASK, Routes, Visits, descended, main_end, new_visits, share_out
from treewright.model.rules import RuleSet, recounted_rules
from treewright.model.tree import Tree, copied
from treewright.runtime import Array, Runner, kernel, signed

# While a tree's rows are counted, the sums have a third part, for the rows whose segment each node is.
MET, OTHER, SEGMENT = range(3)
# Not the number of threads, which would change the rounding of sums.
PARTS_TO_COUNT_IN, LEAST_ROWS_IN_PART = 8, 8192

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
    result: Any = predictor
    if isinstance(predictor, Tree | RuleSet):
        result = covered(predictor, table, runner)[0]
    elif isinstance(predictor, Boosted):
        result = predictor.with_outlines(lambda trial: covered(trial, table, runner, is_reweighted=True)[0])
    elif isinstance(predictor, Forest) and table.weights is None:
        result = predictor.with_outlines(lambda tree: _knowing_unknowns(tree, table))
    elif isinstance(predictor, Forest):
        result = Forest.of(predictor.schema, (_with_sample_coverage(tree, table) for tree in predictor.trees))
    return result


def covered(member: Member, table: Table, runner: Runner, is_reweighted: bool = False) -> tuple[Member, Array | None]:
    """Give one tree or rule set its coverage; return it, and its segments' sums if the same pass gave those.

    The rows are not gone through if the learner's own counts serve. They do not if boosting has reweighted the rows,
    if a tree held some rows out or left them out, or if its leaves predict other numbers than their means.
    """
    own_counts_serve = table.weights is None and not is_reweighted
    if isinstance(member, RuleSet):
        sums = None if own_counts_serve else _without_class_weights(count_coverage(member, table, runner), table)
        return replace(member, coverage=sums), None
    tree = _knowing_unknowns(member, table)
    own_counts_serve &= not tree.columns_with_unknowns and tree.class_totals.sum() == table.n_rows
    if own_counts_serve and (table.targets is None or (tree.answers == tree.nodes["mean"]).all()):
        return tree, None
    sums = _without_class_weights(_count_tree(tree, table, runner, tree.schema.target.n_classes), table)
    # Predictions, and so segments, go by soft thresholds.
    return replace(tree, coverage=sums[:, :SEGMENT].copy()), None if tree.is_soft else sums[:, SEGMENT].copy()


def _knowing_unknowns(tree: Tree, table: Table) -> Tree:
    """The tree, told which of its columns had unknowns, and without any earlier coverage."""
    incomplete = table.incomplete_columns.intersection(tree.tested_columns)
    return replace(tree, columns_with_unknowns=incomplete, coverage=None)


def _with_sample_coverage(tree: Tree, table: Table) -> Tree:
    """A forest's tree, with the coverage of its own sample. Counting all rows would take as long as predicting."""
    sums = _without_class_weights(_own_sums(tree, tree.nodes["n_cases"]), table)
    return replace(_knowing_unknowns(tree, table), coverage=sums)


def _without_class_weights(sums: Array, table: Table) -> Array:
    if table.class_factors is not None:
        sums[..., 1:] /= table.class_divisors
    return sums


def with_overrides(tree: Tree, overrides: Array | None) -> Tree:
    """Give a tree's leaves other answers, or none. Residuals are about the answer, so their sums are moved with it."""
    result = replace(tree, overrides=None if overrides is None or np.isnan(overrides).all() else overrides)
    if not tree.schema.target.is_numeric or result.overrides is tree.overrides:
        return result
    return replace(result, coverage=shifted(Coverage.of(tree).sums, tree.answers - result.answers))


def count_coverage(predictor: Tree | RuleSet, table: Table, runner: Runner, n_classes: int | None = None) -> Array:
    """Add up the sums of any labelled rows. ``n_classes`` leaves places for classes that the model never saw."""
    n_classes = n_classes or predictor.schema.target.n_classes
    if isinstance(predictor, Tree):
        return _count_tree(predictor, table, runner, n_classes)[:, :SEGMENT]
    totals, zeros = np.bincount(table.labels, table.weights, n_classes), np.zeros((len(predictor), n_classes))
    blank = replace(predictor, class_totals=totals, class_weights=zeros, unweighted=None, unweighted_totals=None)
    return _own_sums(recounted_rules(blank, table, runner))


def _count_tree(tree: Tree, table: Table, runner: Runner, n_classes: int) -> Array:
    """Add up a tree's sums in all three parts."""
    # Conditions are printed with hard thresholds.
    routes, nothing = tree.routes(table.cells)._replace(is_soft=False), np.empty(0)
    # With these, a row descends for only as long as the splits themselves place it.
    bare_routes = routes._replace(nodes=copied(tree.nodes))
    bare_routes.nodes["unknown"], bare_routes.nodes["n_surrogates"] = NO_BRANCH, 0
    says_missing = np.array([tree.had_unknowns(column) for column in range(len(tree.schema.columns))])
    weights, targets = (nothing if array is None else array for array in (table.weights, table.targets))
    answers, width = (tree.answers, 4) if len(targets) else (nothing, 1 + n_classes)
    step = max(-(-table.n_rows // PARTS_TO_COUNT_IN), LEAST_ROWS_IN_PART)

    def count_part(first: int) -> Array:
        sums = np.zeros((len(tree), 3, width))
        counter = CoverageCounter(table.labels, weights, targets, answers, tree.parents, sums)
        for span in spans(min(step, table.n_rows - first), ROWS_IN_TASK):
            rows = np.arange(first + span.start, first + span.stop)
            ends = descended(bare_routes, rows, runner)
            runner.call(cover, routes, says_missing, rows, ends, counter, new_visits(len(tree)))
        return sums

    sums = reduce(np.add, runner.map(count_part, range(0, max(table.n_rows, 1), step), "Counting rows"))
    if not len(targets):
        runner.call(add_to_ancestors, tree.parents, sums)
    return sums


def shifted(sums: Array, shifts: Array) -> Array:
    """The sums once each node's residuals have all risen by its shift. For classes, the shifts are 0."""
    if not shifts.any():
        return sums
    moved, shifts = sums.copy(), shifts[:, None]
    moved[..., 2] += shifts * sums[..., 1]
    moved[..., 3] = (sums[..., 3] + 2 * shifts * sums[..., 2] + shifts**2 * sums[..., 1]).clip(min=0)
    return moved


class CoverageCounter(NamedTuple):
    """A table's labels and the sums that they are added to. ``weights``, ``targets`` and ``answers`` may be empty."""

    labels: Array
    weights: Array
    targets: Array
    answers: Array
    parents: Array
    sums: Array

    @kernel
    def count_row(self, index: int, part: int, row: int, share: float) -> None:
        """Add a share of a row to one part of a node's sums."""
        weight = share * self.weights[row] if len(self.weights) else share
        self.sums[index, part, 0] += share
        self.sums[index, part, 1 + signed(self.labels[row])] += weight
        if len(self.targets):
            residual = self.targets[row] - self.answers[index]
            self.sums[index, part, 2] += weight * residual
            self.sums[index, part, 3] += weight * residual * residual

    @kernel
    def count_met(self, index: int, row: int) -> None:
        """Count a row at the last node whose conditions it meets.

        Classes are added to the nodes above afterwards. A residual differs from node to node, so it is added now.
        """
        self.count_row(index, signed(MET), row, 1.0)
        while index and len(self.targets):
            index = self.parents[index]
            self.count_row(index, signed(MET), row, 1.0)


@kernel
def cover(
    routes: Routes, says_missing: Array, rows: Array, ends: Array, counter: CoverageCounter, visits: Visits
) -> None:
    """Follow each row on from its end while it meets the printed conditions, and count it as an other row beyond."""
    for position in range(len(rows)):
        row, index = rows[position], ends[position]
        while routes.nodes[index]["kind"] != LEAF:
            branch = _printed_branch(routes, says_missing, routes.nodes[index], row)
            if branch < 0:
                break
            index = signed(routes.nodes[index]["first_child"]) + branch
        counter.count_met(index, row)
        if routes.nodes[index]["kind"] != LEAF:
            count = share_out(routes, row, index, visits)
            for visit in range(1, count):
                counter.count_row(visits.reached[visit], signed(OTHER), row, visits.shares[visit])
            index = main_end(visits, count)
        counter.count_row(index, signed(SEGMENT), row, 1.0)


@kernel
def _printed_branch(routes: Routes, says_missing: Array, node: Any, row: int) -> int:
    """The branch whose printed condition a row meets, or a negative number if it meets none."""
    value = routes.cells.at(row, signed(node["column"]))
    branch = branch_of(node, routes.groups, value)
    is_named = value == value or node["names_unknown"] or says_missing[node["column"]]
    return signed(node["unknown"]) if branch == NO_BRANCH and is_named and not node["n_surrogates"] else branch


@kernel
def add_to_ancestors(parents: Array, sums: Array) -> None:
    """Add each node's ``MET`` sums to those of all the nodes above it."""
    for index in range(len(parents) - 1, 0, -1):
        for figure in range(sums.shape[2]):
            sums[parents[index], MET, figure] += sums[index, MET, figure]


def _own_sums(predictor: Tree | RuleSet, rows: Array | None = None) -> Array:
    """The sums that a predictor's own counts give, if every row is taken to meet the conditions."""
    rows, weights = predictor.class_counts.sum(axis=1) if rows is None else rows, predictor.class_weights
    if isinstance(predictor, RuleSet):
        rows, weights = np.append(rows, predictor.row_totals.sum()), np.vstack([weights, predictor.class_totals])
    elif predictor.schema.target.is_numeric:
        residuals = predictor.nodes["mean"] - predictor.answers
        squares = predictor.nodes["squares"] + predictor.weights * residuals**2
        weights = np.column_stack([weights, predictor.weights * residuals, squares])
    met = np.column_stack([rows, weights])
    return np.stack([met, np.zeros_like(met)], axis=1)
