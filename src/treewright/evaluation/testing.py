"""A fitted model on labelled rows."""

from dataclasses import dataclass, replace

import numpy as np

from treewright.data.by_class import cost_matrix
from treewright.data.columns import UNKNOWN_CODE
from treewright.data.conform import conform
from treewright.data.table import Table
from treewright.data.training import checked_weights, column_of, labelled_table
from treewright.errors import TreewrightError, counted
from treewright.evaluation.confusion import truth_of
from treewright.evaluation.scores import Scores
from treewright.kernels import Array, Runner
from treewright.learn.reviewing import Labelled
from treewright.learn.settings import Costs
from treewright.model.firing import tallied
from treewright.model.model import Body, Model, outcome_of, prediction_cells
from treewright.model.predict import count_visits, routes_of, visits_room
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Tested:
    """``rows`` are the positions, in the user's table, of those that were scored.

    ``parts`` has figures for each node or rule, by its index, or is ``None`` for any other kind of model.
    """

    model: Model
    scores: Scores
    rows: Array
    parts: dict[str, Array] | None


def on_rows(model: Model, rows: Labelled, costs: Costs = None) -> Tested:
    """``costs`` default to the model's own."""
    body = model.body
    with Runner(prediction_cells(body, rows.frame.n_rows), model.settings.get("n_jobs")) as runner:
        table = scored_table(body, rows, runner)
        matrix = cost_matrix(costs or model.settings.get("costs"), table.schema.target)
        scores = scores_on(body, table, runner, matrix)
        parts = _parts(body, table, runner) if isinstance(body, Tree | RuleSet) else None
    return Tested(model, scores, np.arange(table.n_rows) if table.origins is None else table.origins, parts)


def scored_table(body: Body, rows: Labelled, runner: Runner) -> Table:
    """The rows as a model reads them. Classes that it never saw follow its own, so their rows count as wrong."""
    frame, schema, target = rows.frame, body.schema, body.schema.target
    if target.is_numeric:
        return labelled_table(frame, schema, runner, target=rows.target, weights=rows.weights)
    values = rows.target or column_of(frame, target.name, "the target of the test rows")
    if len(values.data) != frame.n_rows:
        raise TreewrightError(f"X has {counted(frame.n_rows, 'row')} but y has {len(values.data):,}. Match them.")
    truth, weights = truth_of(values, target), checked_weights(rows.weights, frame)
    is_kept = (truth.labels != UNKNOWN_CODE) & (True if weights is None else weights > 0)
    if not is_kept.any():
        raise TreewrightError("All weights are zero, so no row is left to score. Give some row a positive weight.")
    seen = target.seen + (False,) * (len(truth.classes) - len(target.classes))
    wider = replace(schema, target=replace(target, classes=truth.classes, seen=seen))
    table = Table(wider, conform(frame, schema, body.tested_columns, runner), truth.labels.astype(np.int32), weights)
    return table if is_kept.all() else table.take(np.flatnonzero(is_kept))


def scores_on(
    body: Body, table: Table, runner: Runner, costs: Array | None = None, places: Array | None = None
) -> Scores:
    """``places`` has the position of each of the model's classes among the table's, if they do not come first."""
    runner.expect(prediction_cells(body, table.n_rows))
    outcome = outcome_of(body, table.cells, np.arange(table.n_rows), runner)
    if table.targets is not None:
        return Scores((), table.targets, outcome.answers(), None, table.weights)
    own = np.arange(body.schema.target.n_classes)
    places, probabilities = own if places is None else places, np.zeros((table.n_rows, table.n_classes))
    probabilities[:, places] = outcome.probabilities(own)
    classes = table.schema.target.classes
    return Scores(classes, table.labels, places[outcome.answers()], probabilities, table.weights, costs)


def _parts(body: Tree | RuleSet, table: Table, runner: Runner) -> dict[str, Array]:
    """Rows are counted as the training rows were: unweighted, in fractions if shared, under each rule that votes."""
    with np.errstate(invalid="ignore"):
        if table.targets is not None:
            numbers = outcome_of(body, table.cells, np.arange(table.n_rows), runner).numbers()
            indices = np.argsort(body.numbers)[numbers - 1]
            amounts = (None, table.targets, (table.targets - body.answers[indices]) ** 2)
            rows, sums, squares = (np.bincount(indices, amount, len(body)) for amount in amounts)
            return {"rows": rows, "mean": sums / rows, "rmse": np.sqrt(squares / rows)}
        counts = np.zeros((len(body), table.n_classes))
        if isinstance(body, Tree):
            runner.call(count_visits, routes_of(body, table.cells), table.labels, counts, visits_room(body))
        else:
            counts = tallied(replace(body, class_weights=counts), replace(table, weights=None), runner).class_weights
        rows = counts.sum(axis=1)
        return {"rows": rows, "error": 1 - counts[np.arange(len(body)), body.answers] / rows}
