"""The whole of C4.5: grow, or grow by windows; prune; keep the best trial; soften its thresholds."""

from dataclasses import dataclass

import numpy as np

from treewright.data.table import Table
from treewright.engine.ranking import rank
from treewright.engine.workshop import Plan
from treewright.learn.c45.growing import grow_c45
from treewright.learn.c45.rule import rule_maker
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45.soft import soften
from treewright.learn.c45.subsets import tidy_remainders
from treewright.learn.c45.windows import Cycle, Grown, Windows
from treewright.learn.fitted import Fitted
from treewright.model.stakes import first_best
from treewright.model.tree import Tree
from treewright.prune.error_based import prune_by_estimated_error
from treewright.runtime import Array, Runner

DEFAULT_WINDOW_TRIALS = 10


@dataclass(frozen=True)
class Trial:
    """``grown`` is just the pruned tree, unless the plan keeps it."""

    grown: Tree
    pruned: Tree
    was_simplified: bool
    rows: Array
    cycles: list[Cycle]


@dataclass(frozen=True)
class C45Run:
    """Everything that the classic report shows. ``softened`` lists the nodes of ``final`` that were given bounds."""

    trials: list[Trial]
    best: int
    final: Tree
    softened: list[int]


def fit_c45(table: Table, settings: C45Settings, plan: Plan, runner: Runner) -> Fitted:
    run = run_c45(table, settings, runner, plan)
    return Fitted(run.final, run.trials[run.best].grown if plan.keeps_grown else None)


def run_c45(table: Table, settings: C45Settings, runner: Runner, plan: Plan | None = None) -> C45Run:
    plan = plan or Plan()
    trials = [_pruned(grown, table, settings, plan, runner) for grown in _grown(table, settings, plan, runner)]
    estimates = np.array([[trial.pruned.nodes["estimate"][0] for trial in trials]])
    best = int(first_best(1 / (1 + estimates))[0])
    final, softened = (
        soften(trials[best].pruned, table, runner) if settings.soft_thresholds else (trials[best].pruned, [])
    )
    return C45Run(trials, best, final, softened)


def _grown(table: Table, settings: C45Settings, plan: Plan, runner: Runner) -> list[Grown]:
    ranked = rank(table, runner)
    make_rule = rule_maker(ranked, settings, runner)
    if (settings.window_trials, settings.window_size, settings.window_increment) == (None, None, None):
        tree, dealt = grow_c45(ranked, make_rule, settings, plan, runner)
        return [Grown(tree, ranked.rows, [], dealt)]
    windows = Windows(table, settings, runner)

    def grown_on(rows: Array) -> Tree:
        return grow_c45(ranked.subset(np.sort(rows), runner), make_rule, settings, plan, runner).tree.compacted(runner)

    return [windows.trial(grown_on) for _ in range(settings.window_trials or DEFAULT_WINDOW_TRIALS)]


def _pruned(grown: Grown, table: Table, settings: C45Settings, plan: Plan, runner: Runner) -> Trial:
    if settings.pruning is None:
        tree = grown.tree.compacted(runner)
        return Trial(tree, tree, False, grown.rows, grown.cycles)
    kept = grown.tree.compacted(runner) if plan.keeps_grown else None
    pruned, was_simplified = prune_by_estimated_error(grown.tree, table, settings.confidence, runner, grown.dealt)
    pruned = tidy_remainders(pruned, runner) if settings.subsets else pruned
    return Trial(kept or pruned, pruned, was_simplified, grown.rows, grown.cycles)
