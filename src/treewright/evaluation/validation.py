"""Cross-validation: of one learner, or of several models that come from one fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from treewright.allowed import is_sequence
from treewright.data.by_class import cost_matrix
from treewright.data.columns import Values
from treewright.data.folds import Fold, FoldSource
from treewright.data.formula import Selection
from treewright.data.frames import Frame
from treewright.data.schema import Precision, Target, Task
from treewright.data.table import Table
from treewright.data.training import training_table
from treewright.errors import notices_once
from treewright.evaluation.candidates import Family
from treewright.evaluation.folds import fold_specs
from treewright.evaluation.scores import Scores, joined, mean_of_known
from treewright.evaluation.testing import scores_on
from treewright.learn.registry import Learner, rate_settings
from treewright.learn.settings import ClassSettings, Costs, Settings, changed
from treewright.model.ensembles import Ensemble
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array, Budget, Runner
from treewright.runtime.sharing import Shared

# Answering all of its training rows would take an ensemble about as long as learning from them.
MOST_TRAINING_ROWS_FOR_ENSEMBLES = 2000


@dataclass(frozen=True)
class ValidationSetup:
    """What to learn, from which rows, and how to fold them. Without a ``target``, the frame holds it."""

    frame: Frame
    selection: Selection
    target: Values | None = None
    weights: Any = None
    cv: Any = 10
    repeats: int = 1
    seed: int | None = 0

    @property
    def cells(self) -> int:
        """The size of one fit, for a ``Runner``."""
        return self.frame.n_rows * len(self.selection.features)


class FoldResult(NamedTuple):
    """One model on one fold. ``unit`` is what its size counts. ``held`` are the table's rows that have the scores."""

    figures: dict[str, float]
    unit: str
    held: Array | None = None
    scores: Scores | None = None


class Estimate(NamedTuple):
    """A metric's mean over the folds, and the standard error of that."""

    mean: float
    standard_error: float


@dataclass(frozen=True, eq=False)
class FoldMetrics:
    """One model's metrics on all folds. ``folds`` has each figure on each fold. ``unit`` is what the size counts."""

    folds: dict[str, Array]
    unit: str

    @classmethod
    def of(cls, results: Sequence[FoldResult]) -> Self:
        """Gather the figures of each fold into columns."""
        folds = {name: np.array([result.figures[name] for result in results]) for name in results[0].figures}
        return cls(folds, results[0].unit)

    def estimate(self, figure: str) -> Estimate:
        """Average one metric over the folds.

        Repeats add no rows, so the standard error is that of one repeat, averaged. NaN figures are skipped.
        """
        figures, repeats = self.folds[figure], self.folds["repeat"]
        parts = [figures[(repeats == repeat) & ~np.isnan(figures)] for repeat in np.unique(repeats)]
        errors = [part.std(ddof=1) / math.sqrt(len(part)) if len(part) > 1 else math.nan for part in parts]
        return Estimate(mean_of_known(figures), mean_of_known(np.array(errors)))


@dataclass(frozen=True, eq=False)
class CrossValidationResult:
    """All that a cross-validation found.

    ``scores`` are the held-out answers of the first repeat, for the ``rows`` of the user's table.
    """

    learner: str
    target: str
    validated: FoldMetrics
    scores: Scores
    rows: Array


class FoldedTable:
    """A table that is encoded and assigned to folds once, on which any number of learners can be tried."""

    def __init__(
        self,
        setup: ValidationSetup,
        task: Task,
        costs: Costs,
        runner: Runner,
        precision: Precision = "double",
        **rates: Any,
    ) -> None:
        frame, selection = setup.frame, setup.selection
        if isinstance(setup.cv, str):
            selection = selection.without(setup.cv)
        runner = runner.in_memory()
        table = training_table(frame, selection, runner, target=setup.target, weights=setup.weights, task=task, **rates)
        self.table = table.in_precision(precision)
        self.specs = fold_specs(self.table, frame, setup.cv, setup.repeats, setup.seed)
        self.costs = cost_matrix(costs, self.table.schema.target)
        self.whole = FoldSource(self.table, runner)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "whole"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A cluster's worker ranks the columns itself."""
        vars(self).update(state, whole=FoldSource(state["table"], Runner(state["table"].values.size, 1).part()))

    @property
    def cells(self) -> int:
        """The size of fitting every fold, for a ``Runner``."""
        return self.table.values.size * len(self.specs)

    def results_on(self, number: int, family: Family, runner: Runner, *, keeps_answers: bool) -> list[FoldResult]:
        """Fit a family on one fold, and score each of its models on the rows held out."""
        spec, class_weight = self.specs[number], getattr(family.base, "class_weight", None)
        names_classes = any(getattr(family.base, name, None) is not None for name in ("costs", "priors"))
        fold = self.whole.fold(*spec.rows(), class_weight, keeps_classes=names_classes)
        held, results = self._part(fold.held, fold.held_values), []
        for fitted, seconds in family.fit(fold.training, runner):
            scores = scores_on(fitted.predictor, held, runner, self.costs, fold.classes)
            training = self._on_training(fitted.predictor, fold, runner)
            size, unit = reading_size(fitted.predictor)
            figures = {"repeat": spec.repeat, "fold": spec.fold, "rows": held.n_rows, **scores.figures()}
            figures |= {f"training_{name}": one for name, one in training.items()} | {"size": size, "seconds": seconds}
            results.append(FoldResult(figures, unit, fold.held, scores) if keeps_answers else FoldResult(figures, unit))
        return results

    def _part(self, rows: Array, values: Array) -> Table:
        table = self.table
        weights, targets = (None if array is None else array[rows] for array in (table.weights, table.targets))
        return Table(table.schema, values, table.labels[rows], weights, targets)

    def _on_training(self, predictor: Predictor, fold: Fold, runner: Runner) -> dict[str, float]:
        n_rows = len(fold.rows)
        if isinstance(predictor, Tree) and not predictor.is_soft and self._leaves_know_their_errors:
            counts, answers = predictor.class_counts[predictor.is_leaf], predictor.answers[predictor.is_leaf]
            # Some ways of pruning grow the tree on only a part of the rows.
            if counts.sum() == n_rows:
                return {"error": 1 - counts[np.arange(len(counts)), answers].sum() / n_rows}
        count = n_rows if predictor.is_single else min(n_rows, MOST_TRAINING_ROWS_FOR_ENSEMBLES)
        sample = np.arange(count) * n_rows // count
        answers = predictor.outcome(fold.training.cells, sample, runner).answers()
        part = self._part(fold.rows[sample], np.empty((count, 0)))
        if part.targets is not None:
            return {"rmse": part.mean_loss(answers, part.weights) ** 0.5}
        classes = part.schema.target.classes
        return Scores(classes, part.labels, fold.classes[answers], None, part.weights, self.costs).figures()

    @cached_property
    def _leaves_know_their_errors(self) -> bool:
        """If no row is shared out or weighted, a tree's own counts are what predicting would find."""
        table = self.table
        is_plain = table.targets is None and table.weights is None and self.costs is None
        return is_plain and not table.incomplete_columns


def reading_size(predictor: Predictor) -> tuple[int, str]:
    """How much there is to read, and of what. A rule set's default counts as a rule."""
    if isinstance(predictor, Tree):
        return predictor.n_leaves, "leaves"
    if isinstance(predictor, RuleSet):
        return len(predictor), "rules"
    if not isinstance(predictor, Ensemble):
        return 0, ""
    sizes, units = zip(*map(reading_size, predictor.outlines), strict=True)
    return sum(sizes), f"{units[0]} in all"


def cross_validated(
    learner: Learner, settings: Settings, setup: ValidationSetup, budget: Budget | None = None
) -> CrossValidationResult:
    """Cross-validate one learner with one set of settings.

    A budget only spreads the folds over its cluster: each is learned in memory.
    """
    task: Task = "classification" if isinstance(settings, ClassSettings) else "regression"
    with Runner(setup.cells, settings.n_jobs, budget) as runner, notices_once():
        costs = getattr(settings, "costs", None)
        precision: Precision = getattr(settings, "precision", "double")
        folded = FoldedTable(setup, task, costs, runner, precision, **rate_settings(settings))
        table = folded.table
        family = Family(learner, _with_named_priors(settings, table.schema.target), {})
        runner.expect(folded.cells)
        shared = Shared(folded, runner)
        tasks = [(shared, number, family) for number in range(len(folded.specs))]
        results = runner.spread(_try_fold, tasks, "Cross-validating")
    scores, rows = _pooled(results)
    rows = rows if table.origins is None else table.origins[rows]
    return CrossValidationResult(learner.name, table.schema.target.name, FoldMetrics.of(results), scores, rows)


def _try_fold(runner: Runner, shared: Shared[FoldedTable], number: int, family: Family) -> FoldResult:
    folded = shared.value
    [result] = folded.results_on(number, family, runner.in_memory(), keeps_answers=folded.specs[number].repeat == 1)
    return result


def _with_named_priors(settings: Settings, target: Target) -> Settings:
    """A list of priors would not fit a fold that lacks a class."""
    priors: Any = getattr(settings, "priors", None)
    if not is_sequence(priors) or len(priors) != len(target.sorted_seen):
        return settings
    return changed(settings, priors=dict(zip(target.labels[target.sorted_seen].tolist(), priors, strict=True)))


def _pooled(results: list[FoldResult]) -> tuple[Scores, Array]:
    """Join the answers that the folds kept, in the order of their rows."""
    held = np.concatenate([result.held for result in results if result.held is not None])
    whole = joined([result.scores for result in results if result.scores is not None])
    order = np.argsort(held, kind="stable")
    names = [name for name in ("truth", "answers", "probabilities", "weights") if getattr(whole, name) is not None]
    return replace(whole, **{name: getattr(whole, name).take(order, 0) for name in names}), held[order]
