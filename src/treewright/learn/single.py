"""What happens around every learner of one tree: a forced first test, unknown as a value, and any pruning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from treewright.data.folds import held_out, shuffled_rows
from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.errors import TreewrightError
from treewright.learn.best_splits import forced_split
from treewright.learn.presence import with_presence_columns, with_presence_tests
from treewright.learn.settings import CountingSettings, Fitted, Settings, TreeSettings, changed
from treewright.learn.weights import in_cases, weight_of_case
from treewright.model.counting import unweighted_counts
from treewright.model.tree import Tree
from treewright.prune.methods import DEFAULT_CONFIDENCE, DEFAULT_FOLDS, PruningInputs, prune
from treewright.runtime import Runner

DEFAULT_HOLDOUT = 1 / 3


@dataclass(frozen=True)
class SingleTree:
    """Wraps a learner of one tree. ``learn`` is the learner itself, which sees only ``pruning`` of "auto" or ``None``.

    If it ``keeps_grown``, the result has the tree before pruning too, which can be much the larger.
    """

    learn: Callable[[Table, Any, GrowerParams, Runner], Fitted]
    keeps_grown: bool = False

    def __call__(self, table: Table, settings: TreeSettings, runner: Runner) -> Fitted:
        if settings.pruning in ("auto", None):
            return self.unaided(table, settings, runner)
        method, options = str(settings.pruning), dict(settings.pruning_options or {})
        unpruned, rows = changed(settings, pruning=None, pruning_options=None), table
        if method == "rep" or "holdout" in options:
            table, rows = _hold_out(table, options.pop("holdout", DEFAULT_HOLDOUT), settings.random_state or 0)
        elif method == "ccp" and not {"alpha", "cp"} & set(options):
            options.setdefault("cv", DEFAULT_FOLDS)
        if method == "error-based":
            options.setdefault("confidence", getattr(settings, "confidence", DEFAULT_CONFIDENCE))
        grown = self.tree(table, unpruned, runner)
        rows = rows if isinstance(settings, CountingSettings) else in_cases(rows, settings, runner)
        inputs = pruning_inputs(self, grown, rows, unpruned)
        return Fitted(prune(grown, method, options, inputs, runner), grown)

    def tree(self, table: Table, settings: TreeSettings, runner: Runner) -> Tree:
        """Fit, and refuse settings that give anything but one tree."""
        predictor = self(table, settings, runner).predictor
        if not isinstance(predictor, Tree):
            raise TreewrightError("These settings give several trees, and pruning takes one. Use pruning='auto'.")
        return predictor

    def unaided(self, table: Table, settings: TreeSettings, runner: Runner) -> Fitted:
        """Fit with the learner's own pruning, or with none."""
        branches = settings.unknowns == "branch"
        first_split, seed = forced_split(table, settings, runner), settings.random_state or 0
        params = GrowerParams(settings.max_depth, branches, first_split, self.keeps_grown, seed=seed)
        wider, sources = with_presence_columns(table, runner) if branches else (table, np.empty(0, int))
        fitted = self.learn(wider, settings, params, runner)

        def narrowed(tree: Tree) -> Tree:
            return with_presence_tests(tree, table.schema, sources, runner)

        predictor: Any = fitted.predictor
        if not isinstance(predictor, Tree):
            if len(sources):
                raise TreewrightError("unknowns='branch' is for one tree, and these settings give several. Remove it.")
            return fitted
        predictor = narrowed(predictor)
        if table.weights is not None and predictor.unweighted is None:
            predictor = replace(predictor, unweighted=unweighted_counts(predictor, table, runner))
        return replace(fitted, predictor=predictor, grown=fitted.grown and narrowed(fitted.grown))


def pruning_inputs(
    learn: Callable[[Table, Any, Runner], Fitted], tree: Tree, rows: Table | None, settings: Settings
) -> PruningInputs:
    """Gather what it takes to prune a tree that ``learn`` gave. The rows' weights must be numbers of cases."""
    seed, weight = settings.random_state or 0, weight_of_case(tree, settings)
    return PruningInputs(rows, lambda table, runner: cast(Tree, learn(table, settings, runner).predictor), seed, weight)


def _hold_out(table: Table, share: float, seed: int) -> tuple[Table, Table]:
    if table.n_rows < 2:
        raise TreewrightError("One sample is too few to hold some out for pruning. Give more rows, or use 'auto'.")
    count = min(max(round(table.n_rows * share), 1), table.n_rows - 1)
    is_held = held_out(shuffled_rows(table.n_rows, seed, table.labels), count)
    return table.take(np.flatnonzero(~is_held)), table.take(np.flatnonzero(is_held))
