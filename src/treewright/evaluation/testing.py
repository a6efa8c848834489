"""A fitted model on labelled rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from treewright.data.by_class import cost_matrix
from treewright.data.columns import UNKNOWN_CODE
from treewright.data.conform import conform
from treewright.data.frames import Frame
from treewright.data.table import Table
from treewright.data.training import checked_weights, column_of, labelled_table
from treewright.errors import TreewrightError
from treewright.evaluation.confusion import TruthReader, require_one_for_each_row
from treewright.evaluation.scores import Scores, joined, merged
from treewright.learn.reviewing import Labelled
from treewright.learn.settings import Costs
from treewright.model.coverage import Coverage, count_coverage
from treewright.model.model import Model
from treewright.model.predictor import Predictor
from treewright.model.profile import Checksums, added, checksums_of
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner
from treewright.scale.resources import spans_within_budget
from treewright.scale.streaming import counting_from


@dataclass(frozen=True, eq=False)
class EvaluationResult:
    """How a model did on some labelled rows.

    ``rows`` are the positions, in the user's table, of those that were scored; none if their scores were merged.

    ``coverage`` has their figures for each node or rule, or is ``None`` for any other kind of model.
    ``checksums`` tell whether they are the training rows.
    """

    model: Model
    scores: Scores
    rows: Array
    coverage: Coverage | None
    checksums: Checksums


class Evaluator:
    """Scores rows that come in pieces. Unless it ``keeps_rows``, it merges the answers of those that are alike."""

    def __init__(self, model: Model, costs: Costs = None, *, keeps_rows: bool = True) -> None:
        self._model, self._costs, self._keeps_rows = model, costs or model.settings.get("costs"), keeps_rows
        self._truth, self._n_rows = TruthReader(model.schema.target), 0
        self._pieces: list[Scores] = []
        self._positions: list[Array] = [np.empty(0, np.intp)]
        self._sums: Array | None = None
        self._checksums: list[Checksums] = []

    def add(self, rows: Labelled) -> None:
        """Score one more piece of the rows."""
        predictor, n_before = self._model.predictor, self._n_rows
        self._n_rows += rows.frame.n_rows
        runner = Runner(predictor.prediction_cells(self._n_rows), self._model.settings.get("n_jobs"))
        with runner, counting_from(n_before):
            if (table := self._table(rows, runner)) is None:
                return
            self._pieces.append(scores_on(predictor, table, runner))
            self._checksums.append(checksums_of(table, predictor))
            if isinstance(predictor, Tree | RuleSet):
                sums = count_coverage(predictor, table, runner, self._truth.n_classes)
                if self._sums is not None:
                    # This piece may have brought more classes that the model never saw.
                    sums[..., : self._sums.shape[-1]] += self._sums
                self._sums = sums
        if self._keeps_rows:
            self._positions.append(n_before + (np.arange(table.n_rows) if table.origins is None else table.origins))
        # Waiting for as many lines as are merged already keeps the time linear when few rows are alike.
        elif sum(len(piece.truth) for piece in self._pieces[1:]) >= len(self._pieces[0].truth):
            self._pieces = [merged(self._pieces)]

    def result(self) -> EvaluationResult:
        """Give the notices, and the result for all pieces."""
        classes, places = self._truth.finish()
        if not self._pieces:
            raise TreewrightError("All weights are zero, so no row is left to score. Give some row a positive weight.")
        scores = joined(self._pieces) if self._keeps_rows or len(self._pieces) == 1 else merged(self._pieces)
        target = self._model.schema.target
        if scores.probabilities is not None and (n_unseen_classes := len(classes) - target.n_classes):
            target = replace(target, classes=classes, seen=target.seen + (False,) * n_unseen_classes)
            probabilities = np.pad(scores.probabilities, ((0, 0), (0, n_unseen_classes)))
            scores = replace(scores, classes=classes, truth=places[scores.truth], probabilities=probabilities)
        scores = replace(scores, costs=cost_matrix(self._costs, target))
        predictor: Any = self._model.predictor
        coverage = None if self._sums is None else Coverage(predictor, self._sums)
        rows, checksums = np.concatenate(self._positions), reduce(added, self._checksums)
        return EvaluationResult(self._model, scores, rows, coverage, checksums)

    def _table(self, rows: Labelled, runner: Runner) -> Table | None:
        """The rows to score, as the model reads them. A label past the model's classes is of one that it never saw."""
        frame, predictor, schema = rows.frame, self._model.predictor, self._model.schema
        values = rows.target or column_of(frame, schema.target.name, "the target of the test rows")
        require_one_for_each_row(values, frame)
        labels, weights = self._truth.labels(values), checked_weights(rows.weights, frame)
        is_kept = (labels != UNKNOWN_CODE) & (True if weights is None else weights > 0)
        if not is_kept.any():
            return None
        if schema.target.is_numeric:
            # Rows of unknown target are left out by weight, so that their notice comes once for all pieces.
            known = rows.target or replace(values, data=np.where(values.unknown, 0, values.data))
            kept_weights = is_kept * (1 if weights is None else weights)
            table = labelled_table(frame, schema, runner, target=known, weights=kept_weights)
            return replace(table, weights=None) if weights is None and schema.target.exposure is None else table
        features = conform(frame, schema, predictor.tested_columns, runner)
        table = Table(schema, features, labels.astype(np.int32), weights)
        return table if is_kept.all() else table.take(np.flatnonzero(is_kept))


def with_any_weights(frame: Frame, weights: Any) -> Labelled:
    """Make test rows that are weighted only if they too have the training rows' column of weights."""
    return Labelled(frame, weights=weights if isinstance(weights, str) and weights in frame.position else None)


def on_rows(model: Model, rows: Labelled, costs: Costs = None) -> EvaluationResult:
    """Evaluate a model on labelled rows. ``costs`` default to the model's own."""
    return on_pieces(model, [rows], costs)


def on_pieces(
    model: Model, pieces: Iterable[Labelled], costs: Costs = None, *, keeps_rows: bool = True
) -> EvaluationResult:
    """Evaluate a model on labelled rows that come in pieces."""
    evaluator = Evaluator(model, costs, keeps_rows=keeps_rows)
    for rows in pieces:
        evaluator.add(rows)
    return evaluator.result()


def training_loss(predictor: Predictor, table: Table, runner: Runner, n_jobs: int | None) -> tuple[float, int]:
    """Measure the share of wrong classes, or the mean squared error, on a table that may be on disk.

    It is weighted by the rows' weights but, as in any evaluation, not by class weights. The number of rows that the
    model gets wrong comes with it.
    """
    sums = np.zeros(3)
    for span in spans_within_budget(table.n_rows, table.n_classes + 2, runner):
        rows = np.arange(span.start, span.stop)
        with Runner(predictor.prediction_cells(table.n_rows), n_jobs) as own:
            answers = predictor.outcome(table.cells, rows, own).answers()
        losses = answers != table.labels[span] if table.targets is None else (answers - table.targets[span]) ** 2
        weights = table.weights_of(rows)
        if table.class_factors is not None:
            weights = weights / table.class_divisors[table.labels[span]]
        sums += (weights * losses).sum(), weights.sum(), np.count_nonzero(losses)
        runner.report("Counting errors", span.stop / table.n_rows)
    return float(sums[0] / sums[1]), int(sums[2])


def scores_on(
    predictor: Predictor, table: Table, runner: Runner, costs: Array | None = None, places: Array | None = None
) -> Scores:
    """Predict an encoded table, and set the answers beside its truth.

    ``places`` has the position of each of the model's classes among the table's, if they do not come first.
    """
    runner.expect(predictor.prediction_cells(table.n_rows))
    outcome = predictor.outcome(table.cells, np.arange(table.n_rows), runner)
    if table.targets is not None:
        return Scores((), table.targets, outcome.answers(), None, table.weights)
    own = np.arange(predictor.schema.target.n_classes)
    places, probabilities = own if places is None else places, outcome.probabilities(own)
    if not np.array_equal(places, np.arange(table.n_classes)):
        of_model, probabilities = probabilities, np.zeros((table.n_rows, table.n_classes))
        probabilities[:, places] = of_model
    classes = table.schema.target.classes
    return Scores(classes, table.labels, places[outcome.answers()], probabilities, table.weights, costs)
