"""Segments: the parts into which a tree or a set of rules divides all rows, and their training figures.

Every row is in exactly one, whose number ``apply`` gives. In a tree that is the leaf where the row ends, or the test at
which it stays; a row that is shared out belongs to the leaf that gets its largest share. Among rules it is the one that
decides the row. Arrays have a line for each node or rule, and a test's own line holds only the rows that stay there.
"""

from dataclasses import dataclass, replace

import numpy as np

from treewright.data.blocks import spans
from treewright.data.table import Cells, Table
from treewright.errors import TreewrightError
from treewright.model.coverage import Coverage, covered, shifted, with_coverage
from treewright.model.model import Model
from treewright.model.nodes import GROUPS, NO_BRANCH, STAYS
from treewright.model.paths import Constraint, Paths, rule_constraints
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

ROWS_IN_COUNT = 1 << 17


def segmented(model: Model) -> Tree | RuleSet:
    """The model's one tree or set of rules. Any other model has no segments, and is refused."""
    if not isinstance(model.predictor, Tree | RuleSet):
        raise TreewrightError(
            f"Segments are the leaves of one tree or the rules of one list, and this {model.learner!r} model answers "
            "with many trees or rule sets. Fit a single one, as the default learner does."
        )
    return model.predictor


def segments_of(predictor: Tree | RuleSet, cells: Cells, n_rows: int, runner: Runner, first: int = 0) -> Array:
    """The index of the node or rule that is each row's segment."""
    rows = np.arange(first, first + n_rows)
    if isinstance(predictor, Tree):
        return predictor.outcome(cells, rows, runner).leaves
    return predictor.outcome(cells, rows, runner).deciders


def possible_segments(predictor: Tree | RuleSet) -> Array:
    """The indices of all the nodes or rules that can be a row's segment."""
    if isinstance(predictor, RuleSet):
        return np.arange(len(predictor))
    # C5.0 may drop every share of a row, which leaves it at the root.
    is_root = (predictor.depths == 0) & bool(predictor.routing.least_share)
    return np.flatnonzero(predictor.is_leaf | _may_stay(predictor) | is_root)


def with_training_counts(model: Model, table: Table, runner: Runner) -> Model:
    """Give a fitted model the coverage and the segment counts of its training table, in one pass where that serves."""
    if not isinstance(model.predictor, Tree | RuleSet):
        return replace(model, predictor=with_coverage(model.predictor, table, runner))
    predictor, counts = covered(model.predictor, table, runner)
    return with_segment_counts(replace(model, predictor=predictor), table, runner, counts)


def with_segment_counts(model: Model, table: Table, runner: Runner, counts: Array | None = None) -> Model:
    """Count the training rows of each segment, if the model has an event and its coverage cannot tell them.

    ``counts`` are those very counts, if they are at hand.
    """
    predictor = model.predictor
    if not isinstance(predictor, Tree | RuleSet) or model.schema.target.event is None or not _has_overlaps(predictor):
        return model
    return replace(model, segment_counts=_count_segments(predictor, table, runner) if counts is None else counts)


def _count_segments(predictor: Tree | RuleSet, table: Table, runner: Runner) -> Array:
    rows, class_weights = np.zeros(len(predictor)), np.zeros(len(predictor) * table.n_classes)
    for part in spans(table.n_rows, ROWS_IN_COUNT):
        ends = segments_of(predictor, table.cells, part.stop - part.start, runner, part.start)
        weights = None if table.weights is None else table.weights[part]
        rows += np.bincount(ends, minlength=len(rows))
        class_weights += np.bincount(ends * table.n_classes + table.labels[part], weights, len(class_weights))
    return np.column_stack([rows, class_weights.reshape(len(rows), -1) / table.class_divisors])


def _has_overlaps(predictor: Tree | RuleSet) -> bool:
    """Whether some training row counts in several leaves or rules."""
    if isinstance(predictor, RuleSet):
        return predictor.voting
    return predictor.is_soft or (predictor.shares_rows and Coverage.of(predictor).has_others)


@dataclass(frozen=True, eq=False)
class TrainingFigures:
    """The training rows of each segment: their number, their weight, and the weighted sum of their outcomes.

    An outcome is 1 for the event and 0 for any other class, or the number. ``squares`` are about the segment's mean.
    Unless the figures ``are_exact``, they count a row in each leaf that it has a share in, or each rule that it meets.
    """

    predictor: Tree | RuleSet
    rows: Array
    weights: Array
    totals: Array
    squares: Array
    n_rows: float
    base_rate: float
    is_weighted: bool
    are_exact: bool

    @property
    def rates(self) -> Array:
        """Each segment's rate or mean. One that had no rows takes that of the nearest node above it, or of all rows."""
        return np.divide(self.totals, self.weights, out=self.node_rates, where=self.weights > 0)

    @property
    def node_rates(self) -> Array:
        """The rate of all rows whose segment is at or below each node. For rules, the base rate."""
        rates, tree = np.full(len(self.rows), self.base_rate), self.predictor
        if isinstance(tree, Tree):
            totals, weights = map(tree.summed_over_subtrees, (self.totals, self.weights))
            for level in tree.levels[1:]:
                above = rates[tree.parents[level]]
                rates[level] = np.divide(totals[level], weights[level], out=above, where=weights[level] > 0)
        return rates

    @property
    def shares(self) -> Array:
        """Each segment's share of the weight. It is not known for rules that overlap."""
        is_known = self.are_exact or isinstance(self.predictor, Tree)
        return self.weights / self.weights.sum() if is_known else np.full(len(self.rows), np.nan)


def training_figures(model: Model, event: int | None) -> TrainingFigures:
    """What a model knows of the training rows of its segments. ``event`` is ``None`` for a numeric target."""
    predictor = segmented(model)
    coverage, sums = Coverage.of(predictor), model.segment_counts
    are_exact = sums is not None or not _has_overlaps(predictor)
    if sums is None:
        sums = coverage.sums[: len(predictor)]
        if event is None:
            # Residuals about one centre can be added and subtracted.
            sums = shifted(sums, predictor.answers - predictor.answers[0])
        sums = _less_children(predictor, sums.sum(axis=1)) if isinstance(predictor, Tree) else sums.sum(axis=1)
    if event is None:
        rows, weights, offsets, squares = sums.T
        totals = offsets + weights * predictor.answers[0]
        squares = (squares - offsets**2 / np.where(weights > 0, weights, 1.0)).clip(min=0)
        base_rate = totals.sum() / weights.sum()
    else:
        rows, weights, totals = sums[:, 0], sums[:, 1:].sum(axis=1), sums[:, 1 + event]
        squares, base_rate = np.zeros(len(predictor)), coverage.class_shares[event]
    return TrainingFigures(
        predictor, rows, weights, totals, squares, coverage.n_rows, float(base_rate), coverage.is_weighted, are_exact
    )


def _less_children(tree: Tree, sums: Array) -> Array:
    own = sums - np.column_stack([tree.summed_over_children(column) for column in sums.T])
    # What is left of rows that all went on is rounding, or the tiny shares that C5.0 drops.
    return np.where((tree.is_leaf | (_may_stay(tree) & (own[:, 0] > 1e-6)))[:, None], own, 0.0)


def _may_stay(tree: Tree) -> Array:
    may_stay = ~tree.is_leaf & (tree.nodes["unknown"] == STAYS)
    if (tree.groups == STAYS).any():
        for index in np.flatnonzero(tree.nodes["kind"] == GROUPS).tolist():
            may_stay[index] |= STAYS in tree.branch_of_level(index)
    return may_stay


class SegmentConditions:
    """The conditions of each segment of a model, merged by column."""

    def __init__(self, predictor: Tree | RuleSet) -> None:
        self._predictor, self._paths = predictor, Paths(predictor) if isinstance(predictor, Tree) else None

    def __call__(self, index: int) -> list[Constraint]:
        """Those of a node or a rule. For a test, the last says which rows stay there."""
        if isinstance(self._predictor, RuleSet):
            return rule_constraints(self._predictor, index)
        assert self._paths is not None
        on_path, staying = self._paths.to_node(index), _staying(self._predictor, index)
        return on_path if staying is None else [*(own for own in on_path if own.column != staying.column), staying]


def _staying(tree: Tree, index: int) -> Constraint | None:
    """What a row's value is if the row stays at a node; ``None`` if no row does, or the node is a leaf."""
    if not tree.children(index):
        return None
    split = tree.split(index)
    unknown_stays = split.unknown == STAYS
    levels = split.levels_taking(STAYS, NO_BRANCH) if unknown_stays else split.levels_taking(STAYS)
    if not (levels or unknown_stays):
        return None
    return Constraint(split.column, levels=levels or None, known=bool(levels), missing=unknown_stays)
