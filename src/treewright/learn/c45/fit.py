"""The whole of C4.5: grow, or grow by windows; prune; keep the best trial; soften its thresholds."""

from dataclasses import dataclass

import numpy as np

from treewright.data.table import Table
from treewright.engine import GrowerParams, Grown, RankedTable, grow, rank
from treewright.learn.c45.settings import C45Settings
from treewright.learn.c45.splitter import splitter_maker
from treewright.learn.c45.windows import Cycle, WindowedTree, Windows
from treewright.learn.collapsing import collapse, collapsed
from treewright.learn.settings import Fitted
from treewright.learn.soft_thresholds import soften_as_c45
from treewright.model.decision import first_best
from treewright.model.tree import Tree
from treewright.prune.best_first import leaf_limit
from treewright.prune.branches import narrow_remainders
from treewright.prune.error_based.pruner import prune_by_estimated_error
from treewright.runtime import Array, Runner

DEFAULT_WINDOW_TRIALS = 10


@dataclass(frozen=True)
class C45Trial:
    """One tree of a run, with the rows that it was grown on and the cycles of windowing that led to it."""

    unpruned: Tree | None
    pruned: Tree
    was_simplified: bool
    rows: Array
    cycles: list[Cycle]

    @property
    def grown(self) -> Tree:
        """The tree before pruning, for a caller that asked to keep it."""
        assert self.unpruned is not None
        return self.unpruned


@dataclass(frozen=True)
class C45Run:
    """Everything that the classic report shows. ``softened`` lists the nodes of ``final`` that were given bounds."""

    trials: list[C45Trial]
    best: int
    final: Tree
    softened: list[int]


def fit_c45(table: Table, settings: C45Settings, params: GrowerParams, runner: Runner) -> Fitted:
    """Fit a C4.5 tree."""
    run = run_c45(table, settings, params, runner)
    return Fitted(run.final, run.trials[run.best].unpruned if params.keeps_grown else None)


def run_c45(table: Table, settings: C45Settings, params: GrowerParams, runner: Runner) -> C45Run:
    """Run all of C4.5, and keep every trial."""
    trials = [_pruned(grown, table, settings, params, runner) for grown in _grown(table, settings, params, runner)]
    estimates = np.array([[trial.pruned.nodes["estimate"][0] for trial in trials]])
    best = int(first_best(1 / (1 + estimates))[0])
    final = trials[best].pruned
    final, softened = soften_as_c45(final, table, runner) if settings.soft_thresholds else (final, [])
    return C45Run(trials, best, final, softened)


def _grown(table: Table, settings: C45Settings, params: GrowerParams, runner: Runner) -> list[WindowedTree]:
    """Grow the tree of each trial. Without windows there is one, on all rows, and it is not yet compacted."""
    ranked, most_leaves = rank(table, runner), settings.max_leaf_nodes

    def grow_on(part: RankedTable) -> Grown:
        demand = leaf_limit(most_leaves, collapse=collapse)
        tree, partitioned = grow(part, splitter_maker(part, settings, runner), params, runner, demand)
        return Grown(collapsed(tree, collapse, most_leaves, runner), partitioned)

    def grow_on_window(rows: Array) -> Tree:
        return grow_on(ranked.subset(np.sort(rows), runner)).tree.compacted(runner)

    if (settings.window_trials, settings.window_size, settings.window_increment) == (None, None, None):
        tree, partitioned = grow_on(ranked)
        return [WindowedTree(tree, ranked.rows, [], partitioned)]
    windows = Windows(table, settings, runner)
    return [windows.trial(grow_on_window) for _ in range(settings.window_trials or DEFAULT_WINDOW_TRIALS)]


def _pruned(grown: WindowedTree, table: Table, settings: C45Settings, params: GrowerParams, runner: Runner) -> C45Trial:
    if settings.pruning is None:
        tree = grown.tree.compacted(runner)
        return C45Trial(tree, tree, False, grown.rows, grown.cycles)
    kept = grown.tree.compacted(runner) if params.keeps_grown else None
    pruned, was_simplified = prune_by_estimated_error(grown.tree, table, settings.confidence, runner, grown.partitioned)
    pruned = narrow_remainders(pruned, runner) if settings.subsets else pruned
    return C45Trial(kept, pruned, was_simplified, grown.rows, grown.cycles)
