"""Many models on the same folds, and the simplest of those that are about as good as any."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treewright.allowed import COSTS, N_JOBS, one_of, whole_from
from treewright.data.conform import conform
from treewright.data.frames import Frame
from treewright.data.schema import Schema, Task
from treewright.data.table import Table
from treewright.data.training import column_of
from treewright.errors import TreewrightError, listing, notice, notices_once
from treewright.evaluation.candidates import Family, other_families
from treewright.evaluation.notices import remarks_on_columns
from treewright.evaluation.results import with_test_result
from treewright.evaluation.testing import EvaluationResult, on_rows, with_any_weights
from treewright.evaluation.validation import (
    Estimate,
    FoldedTable,
    FoldMetrics,
    FoldResult,
    ValidationSetup,
    reading_size,
)
from treewright.learn.registry import LEARNERS, Learner, learner_named, model_of
from treewright.learn.reviewing import Labelled
from treewright.learn.settings import Costs, Fitted, Settings, changed
from treewright.model.model import Model
from treewright.model.nodes import TOLERANCE
from treewright.runtime import Budget, Runner
from treewright.runtime.sharing import Shared
from treewright.scale.cluster import ClusterError

MEASURES: dict[Task, tuple[str, ...]] = {
    "classification": ("error", "auc", "cost"),
    "regression": ("rmse", "mae", "r2"),
}
HIGHER_IS_BETTER = ("auc", "r2")
# A class is rare below this part of an equal share: 10% of the rows, if there are two classes.
RARE_PART = 0.2
# With more classes than this, a fit's time goes by rows times classes, and so many classes cost as much as a row.
MANY_CLASSES, CLASSES_FOR_A_ROW = 100, 10


@dataclass(frozen=True)
class ComparisonPlan:
    """What to compare, and by which measure.

    ``learners`` is ``None`` for all that suit the table, and ``measure`` for the one that does.
    """

    task: Task
    learners: Sequence[str] | None = None
    max_size: int = 60
    measure: str | None = None
    costs: Costs = None
    formula: str | None = None
    weights_are: str = "auto"
    n_jobs: int | None = None


@dataclass(frozen=True, eq=False)
class Candidate:
    """One model of a comparison, with its cross-validated metrics.

    ``size`` is that of the fit on all rows, which is kept as ``model`` if it is readable.
    """

    learner: str
    changes: dict[str, Any]
    validated: FoldMetrics
    size: int
    model: Model | None

    @property
    def seconds(self) -> float:
        """The time to fit one fold on one core: the median, since the first fits may have loaded the kernels."""
        return float(np.median(self.validated.folds["seconds"]))


class RareClass(NamedTuple):
    """A class so rare that error is a poor measure, and its share of the rows."""

    label: Any
    share: float


@dataclass(frozen=True, eq=False)
class ComparisonResult:
    """All that a comparison found.

    ``best`` and ``recommended`` are among the readable candidates, if there are any.
    """

    target: str
    plan: ComparisonPlan
    n_rows: int
    is_weighted: bool
    measure: str
    rarity: RareClass | None
    candidates: list[Candidate]
    left_out: list[str]
    failures: dict[str, str]
    test: EvaluationResult | None = None

    def loss(self, candidate: Candidate) -> Estimate:
        """A candidate's measure, signed so that lower is better."""
        mean, error = candidate.validated.estimate(self.measure)
        return Estimate(-mean if self.measure in HIGHER_IS_BETTER else mean, 0.0 if math.isnan(error) else error)

    @property
    def readable(self) -> list[Candidate]:
        """The readable candidates, from the smallest. Of one size the better comes first, and then the unchanged."""
        candidates = (candidate for candidate in self.candidates if candidate.model is not None)
        return sorted(candidates, key=lambda one: (one.size, self._rounded_loss(one), len(one.changes)))

    def _rounded_loss(self, candidate: Candidate) -> float:
        return float(f"{self.loss(candidate).mean:.9g}")

    @property
    def _eligible(self) -> list[Candidate]:
        """The readable candidates, but for any whose fit on all rows is far smaller than those that were scored."""
        typical = [one for one in self.readable if 2 * one.size > one.validated.estimate("size").mean]
        return typical or self.readable

    @property
    def best(self) -> Candidate | None:
        """The readable candidate of least loss."""
        return min(self._eligible, key=self._rounded_loss, default=None)

    @property
    def recommended(self) -> Candidate | None:
        """The smallest readable candidate within one standard error of the best."""
        if self.best is None:
            return None
        least, margin = self.loss(self.best)
        return next(one for one in self._eligible if self.loss(one).mean <= least + margin + TOLERANCE * abs(least))

    @property
    def recommended_model(self) -> Model | None:
        """The recommended candidate's fit on all rows, which keeps its result on any test rows."""
        if self.test is not None:
            return with_test_result(self.test, held_out=False)
        return None if self.recommended is None else self.recommended.model


def compared(
    setup: ValidationSetup,
    plan: ComparisonPlan,
    read_test: Callable[[Schema], Frame] | None = None,
    budget: Budget | None = None,
) -> ComparisonResult:
    """Cross-validate the learners at several sizes, on the same folds.

    ``read_test`` gives rows on which to judge the recommended model, and nothing else.

    A budget only spreads the folds over its cluster.
    """
    _check(plan)
    with Runner(setup.cells, plan.n_jobs, budget) as runner, notices_once():
        folded = FoldedTable(setup, plan.task, plan.costs, runner)
        table, (learners, left_out) = folded.table, _learners(plan, folded.table)
        rarity = None if plan.measure or folded.costs is not None else _rarity(table)
        usual = "auc" if rarity else "cost" if folded.costs is not None else MEASURES[plan.task][0]
        measure = plan.measure or usual
        _check_measurable(folded, measure)
        test = read_test and _test_rows(read_test(table.schema), table.schema, setup.weights, runner.in_memory())
        for remark in remarks_on_columns(table):
            notice(remark)
        shared, candidates, failures = Shared(folded, runner), [], {}
        for number, learner in enumerate(learners):
            search = _LearnerSearch(shared, plan, runner, number / len(learners), 1 / len(learners))
            try:
                for candidate in search.candidates(learner, _settings(learner, plan, setup.seed), measure == "auc"):
                    candidates.append(candidate)
            except ClusterError:
                raise
            except Exception as error:
                is_worded = isinstance(error, TreewrightError)
                failures[learner.name] = str(error) if is_worded else f"{type(error).__name__}: {error}"
    if not candidates:
        [(name, message), *_] = failures.items()
        raise TreewrightError(f"Every learner failed. {name}: {message}")
    target, is_weighted = table.schema.target.name, table.weights is not None
    result = ComparisonResult(target, plan, table.n_rows, is_weighted, measure, rarity, candidates, left_out, failures)
    model = result.recommended_model
    return replace(result, test=on_rows(model, test, plan.costs)) if model and test else result


def _test_rows(frame: Frame, schema: Schema, weights: Any, runner: Runner) -> Labelled:
    """Check the test rows before the folds are fitted, which a mistake found later would waste."""
    column_of(frame, schema.target.name, "the target of the test rows")
    conform(frame, schema, range(len(schema.columns)), runner)
    return with_any_weights(frame, weights)


class _FullFit(NamedTuple):
    """A fit on all rows. It is kept only if it is one tree or rule set."""

    size: int
    fitted: Fitted | None


@dataclass(frozen=True)
class _LearnerSearch:
    """One learner's part of the work, which is ``span`` of the whole from ``start``."""

    folded: Shared[FoldedTable]
    plan: ComparisonPlan
    whole: Runner
    start: float
    span: float

    def candidates(self, learner: Learner, settings: Settings, by_risk: bool) -> Iterator[Candidate]:
        """Try a learner with its own settings, and then at other sizes."""
        own = Family(learner, settings, {})
        runner = self._sub_runner(own, 0.0, 0.3)
        [(candidate, final)] = self._tried(own, runner)
        yield candidate
        predictor, table = final.fitted and final.fitted.predictor, self.folded.value.table
        others = other_families(own, predictor, table, self.plan.max_size, by_risk, runner.part().in_memory())
        for number, family in enumerate(others):
            runner = self._sub_runner(family, 0.3 + 0.7 * number / len(others), 0.7 / len(others))
            yield from (candidate for candidate, _ in self._tried(family, runner))

    def _sub_runner(self, family: Family, start: float, span: float) -> "_SubRunner":
        runner = _SubRunner(0, self.plan.n_jobs, self.whole.budget)
        runner.expect(self.folded.value.cells, len(LEARNERS))
        runner.stage = f"Comparing ({family.learner.name})"
        runner.show = lambda share: self.whole.report(runner.stage, self.start + self.span * (start + span * share))
        return runner

    def _tried(self, family: Family, runner: "_SubRunner") -> list[tuple[Candidate, _FullFit]]:
        """Fit a family on each fold and, as one more task, on all rows."""
        tasks = [(self.folded, family, number) for number in (None, *range(len(self.folded.value.specs)))]
        finals, *folds = runner.spread(_try_family, tasks, runner.stage)
        return [
            (self._candidate(family, changes, final, results), final)
            for changes, final, *results in zip(family.members, finals, *folds, strict=True)
        ]

    def _candidate(
        self, family: Family, changes: dict[str, Any], final: _FullFit, results: list[FoldResult]
    ) -> Candidate:
        table, (size, fitted), model = self.folded.value.table, final, None
        if fitted is not None and size <= self.plan.max_size:
            runner = Runner(fitted.predictor.prediction_cells(table.n_rows), self.plan.n_jobs)
            model = model_of(family.learner, changed(family.base, **changes), fitted, table, runner)
        return Candidate(family.learner.name, changes, FoldMetrics.of(results), size, model)


class _SubRunner(Runner):
    """The runner of one family, whose progress is a part of the whole's. A failure stops only this runner."""

    stage: str
    show: Callable[[float], None]

    def report(self, stage: str, share_done: float) -> None:
        super().report("", share_done)
        if stage == self.stage:
            self.show(share_done)


def _try_family(runner: Runner, shared: Shared[FoldedTable], family: Family, number: int | None) -> list[Any]:
    """Give each member's result on a fold or, without the ``number`` of one, its fit on all rows."""
    folded, runner = shared.value, runner.in_memory()
    if number is not None:
        return folded.results_on(number, family, runner, keeps_answers=False)
    return [_full_fit(fitted) for fitted, _ in family.fit(folded.table, runner)]


def _full_fit(fitted: Fitted) -> _FullFit:
    size, _ = reading_size(fitted.predictor)
    return _FullFit(size, fitted if fitted.predictor.is_single else None)


def _check(plan: ComparisonPlan) -> None:
    whole_from(1).require("max_size", plan.max_size)
    one_of(*MEASURES[plan.task], None).require("measure", plan.measure)
    COSTS.or_none().require("costs", plan.costs)
    one_of("auto", "counts", "relative").require("weights_are", plan.weights_are)
    N_JOBS.or_none().require("n_jobs", plan.n_jobs)
    if plan.costs and plan.task == "regression":
        raise TreewrightError("Costs are for classes, and this target holds numbers. Leave them out.")


def _check_measurable(folded: FoldedTable, measure: str) -> None:
    if measure == "cost" and folded.costs is None:
        raise TreewrightError("The measure 'cost' needs costs that differ from 1. Give some, or use 'error'.")
    labels, held_rows = folded.table.labels, (spec.rows()[1] for spec in folded.specs)
    if measure == "auc" and not any(np.ptp(labels[held]) for held in held_rows):
        raise TreewrightError("No fold holds two classes, so there is no AUC. Use fewer folds, or the measure 'error'.")
    if measure == "r2" and not any(len(held) > 1 for held in held_rows):
        raise TreewrightError("No fold holds two rows, so there is no R squared. Use fewer folds, or 'rmse'.")


def _learners(plan: ComparisonPlan, table: Table) -> tuple[list[Learner], list[str]]:
    """Those to try, and the names of those that would be too slow."""
    if plan.learners is None:
        n_rows = table.n_rows * (table.n_classes / CLASSES_FOR_A_ROW if table.n_classes > MANY_CLASSES else 1)
        able = [learner for learner in LEARNERS.values() if plan.task in learner.tasks]
        slow = [learner.name for learner in able if n_rows > learner.slow_from_rows]
        return [learner for learner in able if learner.name not in slow], slow
    names = [plan.learners] if isinstance(plan.learners, str) else list(dict.fromkeys(plan.learners))
    if not names:
        raise TreewrightError(f"No learner is named. Choose from {listing(LEARNERS, most=20)}.")
    for name in names:
        learner_named(name).settings(plan.task, {})
    return [learner_named(name) for name in names], []


def _settings(learner: Learner, plan: ComparisonPlan, seed: int | None) -> Settings:
    """Give a learner those of the plan's settings that it has. One that takes no costs is still judged by them."""
    values = {"formula": plan.formula, "n_jobs": plan.n_jobs, "random_state": seed or None}
    optional = {"costs": plan.costs, "weights_are": plan.weights_are}
    taken = {name: value for name, value in optional.items() if learner.takes(name, plan.task)}
    return learner.settings(plan.task, values | taken)


def _rarity(table: Table) -> RareClass | None:
    """Find the rarest class, if it is rare. One of a single row is passed over: no fold could learn and test it."""
    counts = np.bincount(table.labels, minlength=table.n_classes)
    shares = np.where(counts > 1, table.class_weights / table.class_weights.sum(), np.inf)
    label = int(shares.argmin())
    is_rare = shares[label] < RARE_PART / np.count_nonzero(counts)
    return RareClass(table.schema.target.classes[label], float(shares[label])) if is_rare else None
