"""The whole of C4.5: grow, or grow by windows; prune; keep the best trial; soften its thresholds."""

from dataclasses import dataclass

import numpy as np

from treewright.data.table import Table
from treewright.engine.ranking import rank
from treewright.errors import notice
from treewright.kernels import Array, Runner
from treewright.learn.c45.growing import grow_c45
from treewright.learn.c45.rule import rule_maker
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45.soft import soften
from treewright.learn.c45.subsets import tidy_remainders
from treewright.learn.c45.windows import Cycle, Grown, Windows
from treewright.model.tree import Tree, first_best
from treewright.prune.error_based import prune_by_estimated_error

DEFAULT_WINDOW_TRIALS = 10


@dataclass(frozen=True)
class Trial:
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


def fit_c45(table: Table, settings: C45Settings, runner: Runner) -> tuple[Tree, Tree]:
    run = run_c45(table, settings, runner)
    return run.trials[run.best].grown, run.final


def run_c45(table: Table, settings: C45Settings, runner: Runner) -> C45Run:
    if table.class_weights.sum() < 2 * settings.min_cases <= table.n_rows:
        notice(
            f"The weights add up to {table.class_weights.sum():g}, and C4.5 reads them as numbers of cases, so it "
            "cannot split. Scale them to an average of 1."
        )
    trials = [_pruned(grown, table, settings, runner) for grown in _grown(table, settings, runner)]
    estimates = np.array([[trial.pruned.nodes["estimate"][0] for trial in trials]])
    best = int(first_best(1 / (1 + estimates))[0])
    final, softened = (
        soften(trials[best].pruned, table, runner) if settings.soft_thresholds else (trials[best].pruned, [])
    )
    return C45Run(trials, best, final, softened)


def _grown(table: Table, settings: C45Settings, runner: Runner) -> list[Grown]:
    ranked = rank(table, runner)
    make_rule = rule_maker(ranked, settings)
    if not settings.uses_windows:
        return [Grown(grow_c45(ranked, make_rule, settings, runner), ranked.rows, [])]
    windows = Windows(table, settings, runner)
    return [
        windows.trial(lambda rows: grow_c45(ranked.subset(rows), make_rule, settings, runner))
        for _ in range(settings.window_trials or DEFAULT_WINDOW_TRIALS)
    ]


def _pruned(grown: Grown, table: Table, settings: C45Settings, runner: Runner) -> Trial:
    pruned, was_simplified = grown.tree, False
    if settings.pruning is not None:
        pruned, was_simplified = prune_by_estimated_error(grown.tree, table, settings.confidence, runner)
        pruned = tidy_remainders(pruned, runner) if settings.subsets else pruned
    return Trial(grown.tree, pruned, was_simplified, grown.rows, grown.cycles)
