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
from treewright.evaluation.testing import Tested, on_rows
from treewright.evaluation.validation import Design, Estimate, Study, Validated, reading_size, validated_from
from treewright.learn.registry import LEARNERS, Learner, learner_named
from treewright.learn.reviewing import Labelled
from treewright.learn.settings import Costs, Fitted, Settings, as_dict, changed
from treewright.model.coverage import with_coverage
from treewright.model.model import Model
from treewright.model.nodes import TOLERANCE
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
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


@dataclass(frozen=True)
class Terms:
    """``learners`` is ``None`` for all that suit the table, and ``measure`` for the one that does."""

    task: Task
    learners: Sequence[str] | None = None
    max_size: int = 60
    measure: str | None = None
    costs: Costs = None
    formula: str | None = None
    n_jobs: int | None = None


@dataclass(frozen=True, eq=False)
class Candidate:
    """``size`` is that of the fit on all rows, which is kept as ``model`` if it is readable."""

    learner: str
    changes: dict[str, Any]
    validated: Validated
    size: int
    model: Model | None

    @property
    def seconds(self) -> float:
        """To fit one fold on one core. The median, since the first fits may have loaded the kernels."""
        return float(np.median(self.validated.folds["seconds"]))


class Rarity(NamedTuple):
    label: Any
    share: float


@dataclass(frozen=True, eq=False)
class Compared:
    """``best`` and ``recommended`` are among the readable candidates, if there are any."""

    target: str
    terms: Terms
    n_rows: int
    is_weighted: bool
    measure: str
    rarity: Rarity | None
    candidates: list[Candidate]
    left_out: list[str]
    failures: dict[str, str]
    test: Tested | None = None

    def loss(self, candidate: Candidate) -> Estimate:
        mean, error = candidate.validated.estimate(self.measure)
        return Estimate(-mean if self.measure in HIGHER_IS_BETTER else mean, 0.0 if math.isnan(error) else error)

    @property
    def readable(self) -> list[Candidate]:
        """From the smallest. Of one size the better comes first, and then the one with a learner's own settings."""
        candidates = (candidate for candidate in self.candidates if candidate.model is not None)
        return sorted(candidates, key=lambda one: (one.size, float(f"{self.loss(one).mean:.9g}"), len(one.changes)))

    @property
    def _eligible(self) -> list[Candidate]:
        """A fit on all rows that came out far smaller than those on the folds has not earned their figures."""
        typical = [one for one in self.readable if 2 * one.size > one.validated.estimate("size").mean]
        return typical or self.readable

    @property
    def best(self) -> Candidate | None:
        return min(self._eligible, key=lambda one: float(f"{self.loss(one).mean:.9g}"), default=None)

    @property
    def recommended(self) -> Candidate | None:
        if self.best is None:
            return None
        least, margin = self.loss(self.best)
        return next(one for one in self._eligible if self.loss(one).mean <= least + margin + TOLERANCE * abs(least))


def compared(
    design: Design, terms: Terms, read_test: Callable[[Schema], Frame] | None = None, budget: Budget | None = None
) -> Compared:
    """``read_test`` gives rows on which to judge the recommended model, and nothing else.

    A budget only spreads the folds over its cluster.
    """
    _check(terms)
    with Runner(design.cells, terms.n_jobs, budget) as runner, notices_once():
        study = Study(design, terms.task, terms.costs, runner)
        table, (learners, left_out) = study.table, _learners(terms, study.table.n_rows)
        rarity = None if terms.measure or study.costs is not None else _rarity(table)
        usual = "auc" if rarity else "cost" if study.costs is not None else MEASURES[terms.task][0]
        measure = terms.measure or usual
        _check_measurable(study, measure)
        test = read_test and _test_rows(read_test(table.schema), table.schema, design.weights, runner.in_memory())
        for remark in remarks_on_columns(table):
            notice(remark)
        shared, candidates, failures = Shared(study, runner), [], {}
        for number, learner in enumerate(learners):
            contest = _Contest(shared, terms, runner, number / len(learners), 1 / len(learners))
            try:
                for candidate in contest.candidates(learner, _settings(learner, terms, design.seed), measure == "auc"):
                    candidates.append(candidate)
            except ClusterError:
                raise
            except Exception as error:
                is_worded = isinstance(error, TreewrightError)
                failures[learner.name] = str(error) if is_worded else f"{type(error).__name__}: {error}"
    if not candidates:
        [(name, message), *_] = failures.items()
        raise TreewrightError(f"Every learner failed. {name}: {message}")
    target = table.schema.target.name
    result = Compared(
        target, terms, table.n_rows, table.weights is not None, measure, rarity, candidates, left_out, failures
    )
    model = result.recommended and result.recommended.model
    return replace(result, test=on_rows(model, test, terms.costs)) if model and test else result


def _test_rows(frame: Frame, schema: Schema, weights: Any, runner: Runner) -> Labelled:
    """They are checked now, since a mistake found after the folds would waste those."""
    column_of(frame, schema.target.name, "the target of the test rows")
    conform(frame, schema, range(len(schema.columns)), runner)
    return Labelled(frame, weights=weights if isinstance(weights, str) and weights in frame.position else None)


class _Final(NamedTuple):
    """A fit on all rows. It is kept only if it is one tree or rule set."""

    size: int
    unit: str
    fitted: Fitted | None


@dataclass(frozen=True)
class _Contest:
    """One learner's part of the work, which is ``span`` of the whole from ``start``."""

    study: Shared[Study]
    terms: Terms
    whole: Runner
    start: float
    span: float

    def candidates(self, learner: Learner, settings: Settings, by_risk: bool) -> Iterator[Candidate]:
        own = Family(learner, settings, {})
        runner = self._leg(own, 0.0, 0.3)
        [(candidate, final)] = self._tried(own, runner)
        yield candidate
        body, table = final.fitted and final.fitted.body, self.study.value.table
        others = other_families(own, body, table, self.terms.max_size, by_risk, runner.part().in_memory())
        for number, family in enumerate(others):
            runner = self._leg(family, 0.3 + 0.7 * number / len(others), 0.7 / len(others))
            yield from (candidate for candidate, _ in self._tried(family, runner))

    def _leg(self, family: Family, start: float, span: float) -> "_Leg":
        runner = _Leg(self.study.value.cells * len(LEARNERS), self.terms.n_jobs, self.whole.budget)
        runner.stage = f"Comparing ({family.learner.name})"
        runner.show = lambda share: self.whole.report(runner.stage, self.start + self.span * (start + span * share))
        return runner

    def _tried(self, family: Family, runner: "_Leg") -> list[tuple[Candidate, _Final]]:
        """The fit on all rows is one more task beside the folds."""
        tasks = [(self.study, family, number) for number in (None, *range(len(self.study.value.turns)))]
        finals, *folds = runner.spread(_try_family, tasks, runner.stage)
        return [
            (self._candidate(family, changes, final, list(figures)), final)
            for changes, final, *figures in zip(family.members, finals, *folds, strict=True)
        ]

    def _candidate(
        self, family: Family, changes: dict[str, Any], final: _Final, figures: list[dict[str, float]]
    ) -> Candidate:
        name, (size, unit, fitted), model = family.learner.name, final, None
        if fitted is not None and size <= self.terms.max_size:
            model = Model.of(name, as_dict(changed(family.base, **changes)), fitted.body, fitted.figures)
        return Candidate(name, changes, validated_from(figures, unit), size, model)


class _Leg(Runner):
    """A failure stops its runner for good, so each family has its own, whose progress is a part of the whole's."""

    stage: str
    show: Callable[[float], None]

    def report(self, stage: str, share_done: float) -> None:
        super().report("", share_done)
        if stage == self.stage:
            self.show(share_done)


def _try_family(runner: Runner, shared: Shared[Study], family: Family, number: int | None) -> list[Any]:
    """Each member's figures on a fold or, without the ``number`` of one, its fit on all rows."""
    study, runner = shared.value, runner.in_memory()
    if number is None:
        return [_final(fitted, study.table, runner) for fitted, _ in family.fit(study.table, runner)]

    def fitting(table: Table, part: Runner) -> Iterator[tuple[Predictor, float]]:
        return ((fitted.body, seconds) for fitted, seconds in family.fit(table, part))

    return [trial.figures for trial, _ in study.trials(study.turns[number], fitting, family.base, runner)]


def _final(fitted: Fitted, table: Table, runner: Runner) -> _Final:
    if not isinstance(fitted.body, Tree | RuleSet):
        return _Final(*reading_size(fitted.body), None)
    return _Final(*reading_size(fitted.body), replace(fitted, body=with_coverage(fitted.body, table, runner)))


def _check(terms: Terms) -> None:
    whole_from(1).require("max_size", terms.max_size)
    one_of(*MEASURES[terms.task], None).require("measure", terms.measure)
    COSTS.or_none().require("costs", terms.costs)
    N_JOBS.or_none().require("n_jobs", terms.n_jobs)
    if terms.costs and terms.task == "regression":
        raise TreewrightError("Costs are for classes, and this target holds numbers. Leave them out.")


def _check_measurable(study: Study, measure: str) -> None:
    if measure == "cost" and study.costs is None:
        raise TreewrightError("The measure 'cost' needs costs that differ from 1. Give some, or use 'error'.")
    labels, helds = study.table.labels, (turn.rows()[1] for turn in study.turns)
    if measure == "auc" and not any(np.ptp(labels[held]) for held in helds):
        raise TreewrightError("No fold holds two classes, so there is no AUC. Use fewer folds, or the measure 'error'.")
    if measure == "r2" and not any(len(held) > 1 for held in helds):
        raise TreewrightError("No fold holds two rows, so there is no R squared. Use fewer folds, or 'rmse'.")


def _learners(terms: Terms, n_rows: int) -> tuple[list[Learner], list[str]]:
    """Those to try, and the names of those that would be too slow."""
    if terms.learners is None:
        able = [learner for learner in LEARNERS.values() if terms.task in learner.tasks]
        slow = [learner.name for learner in able if n_rows > learner.slow_from_rows]
        return [learner for learner in able if learner.name not in slow], slow
    names = [terms.learners] if isinstance(terms.learners, str) else list(dict.fromkeys(terms.learners))
    if not names:
        raise TreewrightError(f"No learner is named. Choose from {listing(LEARNERS, most=20)}.")
    for name in names:
        learner_named(name).settings(terms.task, {})
    return [learner_named(name) for name in names], []


def _settings(learner: Learner, terms: Terms, seed: int | None) -> Settings:
    """A learner that takes no costs is still judged by them."""
    values = {"formula": terms.formula, "n_jobs": terms.n_jobs, "random_state": seed or None}
    takes_costs = learner.takes("costs", terms.task)
    return learner.settings(terms.task, values | ({"costs": terms.costs} if takes_costs else {}))


def _rarity(table: Table) -> Rarity | None:
    """A class of one row is passed over: no fold could both learn it and test it."""
    counts = np.bincount(table.labels, minlength=table.n_classes)
    shares = np.where(counts > 1, table.class_weights / table.class_weights.sum(), np.inf)
    label = int(shares.argmin())
    is_rare = shares[label] < RARE_PART / np.count_nonzero(counts)
    return Rarity(table.schema.target.classes[label], float(shares[label])) if is_rare else None
