"""Fitting: keep the rows, and choose between few neighbours, more, and one tree on all rows."""

from dataclasses import replace

import numpy as np

from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.learn.c45.fit import run_c45
from treewright.learn.local.answering import LocalTrees, cells_for_a_query
from treewright.learn.local.model import CANDIDATES, GLOBAL, CandidateErrors, LocalModel
from treewright.learn.local.settings import LocalSettings
from treewright.learn.settings import Fitted
from treewright.model.decision import first_best
from treewright.model.model import answers_for
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

N_FOLDS = 5
MOST_PROBES = 1000


def fit_local(table: Table, settings: LocalSettings, runner: Runner) -> Fitted:
    """Fit locally weighted C4.5: keep the rows, and choose the number of neighbours if that is asked for."""
    # The table may be a view of the user's arrays, which may change.
    weights = None if table.weights is None else table.weights.copy()
    model = LocalModel(table.schema, table.values.copy("F"), table.labels.copy(), weights, table.origins, settings)
    if settings.n_neighbors != "auto" or table.n_rows < N_FOLDS:
        return Fitted(model, metadata={"n_neighbors": model.choice})
    validation = _validate(table, settings, runner)
    tree = _global_tree(table, settings, runner) if validation.winner == GLOBAL else None
    errors = dict(zip(map(str, CANDIDATES), validation.errors, strict=True))
    metadata = {"n_neighbors": validation.winner, "candidate_errors": errors}
    return Fitted(replace(model, validation=validation, global_tree=tree), metadata=metadata)


def _global_tree(table: Table, settings: LocalSettings, runner: Runner) -> Tree:
    return run_c45(table, settings._of_trees(), GrowerParams(settings.max_depth), runner).final


def _validate(table: Table, settings: LocalSettings, runner: Runner) -> CandidateErrors:
    """Classify rows spread evenly through the table, each from the folds that it is not in."""
    rows = np.arange(table.n_rows)
    probes = rows[:: -(-table.n_rows // MOST_PROBES)]
    counts = [candidate for candidate in CANDIDATES if isinstance(candidate, int)]
    runner.expect(len(probes) * sum(cells_for_a_query(table, count) for count in counts) + N_FOLDS * table.values.size)
    is_wrong: Array = np.empty((len(CANDIDATES), len(probes)), bool)
    for fold in np.unique(probes % N_FOLDS):
        is_held = probes % N_FOLDS == fold
        training, held = table.take(rows[rows % N_FOLDS != fold]), table.take(probes[is_held])
        trees = LocalTrees(training, settings, runner)
        answers = [first_best(trees.votes(held.values, count, runner)) for count in counts]
        answers.append(answers_for(_global_tree(training, settings, runner), held, runner))
        is_wrong[:, is_held] = np.array(answers) != held.labels
    errors = np.average(is_wrong, axis=1, weights=table.weights_of(probes))
    return CandidateErrors(tuple(errors.clip(max=1).tolist()), len(probes))
