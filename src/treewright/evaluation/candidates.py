"""The models that a comparison tries: each learner as it comes, and at other sizes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treewright.data.table import Table
from treewright.learn.compact.settings import CompactCommon
from treewright.learn.registry import Learner
from treewright.learn.settings import Fitted, Settings, TreeSettings, changed
from treewright.learn.weights import in_cases
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.prune.cost_complexity import between, path_of
from treewright.prune.methods import PruningInputs, prune
from treewright.runtime import Runner

BOOSTING_TRIALS = 10
GROWTH_BETWEEN_SIZES = 1.3
# The compact learner searches anew for each size, so it tries fewer than pruning does.
SEARCHED_SIZES = (4, 8, 16, 32)
# A rule set shrinks as its tree's branches must hold these shares of the rows.
BRANCH_SHARES = (1 / 2000, 1 / 800, 1 / 300, 1 / 100, 1 / 30)


@dataclass(frozen=True)
class Family:
    """Models that come from one fit. ``changes`` are to the settings; each of ``prunings`` gives one more model."""

    learner: Learner
    base: Settings
    changes: dict[str, Any]
    prunings: tuple[tuple[str, dict[str, Any]], ...] = ()

    @property
    def members(self) -> list[dict[str, Any]]:
        """The changes that would give each model if it were fitted alone."""
        pruned = [{"pruning": method, "pruning_options": options} for method, options in self.prunings]
        return pruned or [self.changes]

    def fit(self, table: Table, runner: Runner) -> Iterator[tuple[Fitted, float]]:
        """Fit each model in turn, with the seconds that it would have taken alone."""
        started = time.perf_counter()
        fitted = self.learner.fit(table, changed(self.base, **self.changes), runner)
        inputs = PruningInputs(None, _never_regrown)
        if isinstance(fitted.predictor, Tree) and any(method == "ccp" for method, _ in self.prunings):
            inputs = replace(inputs, path=path_of(fitted.predictor, runner))
        seconds = time.perf_counter() - started
        if not self.prunings:
            yield fitted, seconds
        for method, options in self.prunings:
            assert isinstance(fitted.predictor, Tree)
            started = time.perf_counter()
            tree = prune(fitted.predictor, method, options, inputs, runner)
            yield Fitted(tree), seconds + time.perf_counter() - started


def other_families(
    own: Family, predictor: object, table: Table, most: int, by_risk: bool, runner: Runner
) -> list[Family]:
    """The other sizes of a learner whose own settings gave ``predictor`` on the table."""
    learner, base, table = own.learner, own.base, in_cases(table, own.base, runner)
    if isinstance(predictor, RuleSet) and learner.takes("min_cases"):
        sizes = {round(share * float(table.class_weights.sum())) for share in BRANCH_SHARES}
        return [Family(learner, base, {"min_cases": size}) for size in sorted(sizes) if size > vars(base)["min_cases"]]
    if isinstance(predictor, Tree) and isinstance(base, CompactCommon):
        limits = [size for size in SEARCHED_SIZES if size < min(predictor.n_leaves, most)]
        limits += [most] if predictor.n_leaves > most else []
        return [Family(learner, base, {"max_leaf_nodes": size}) for size in limits]
    if not (isinstance(predictor, Tree) and learner.single_tree and isinstance(base, TreeSettings)):
        return []
    grown = learner.single_tree.tree(table, changed(base, pruning=None), runner)
    sizes_to_try = _sizes_up_to(min(most, grown.n_leaves))
    if by_risk:
        prunings: list[Any] = [("leaves", {"max_leaf_nodes": size}) for size in sizes_to_try]
    else:
        prunings = [("ccp", {"cp": cp}) for cp in _cps_for_sizes(grown, sizes_to_try, runner)]
    boosted = [Family(learner, base, {"trials": BOOSTING_TRIALS})] if learner.takes("trials") else []
    return [Family(learner, base, {"pruning": None}, tuple(prunings)), *boosted]


def _sizes_up_to(most: int) -> list[int]:
    count = int(np.ceil(np.log(most) / np.log(GROWTH_BETWEEN_SIZES))) + 1
    return np.unique(np.geomspace(1, most, count).round().astype(int)).tolist()


def _cps_for_sizes(tree: Tree, sizes: list[int], runner: Runner) -> list[float]:
    """For each size, a cp at which cost-complexity pruning leaves the largest tree that is no larger.

    Each tree is stood for by the geometric mean of the values of cp between which it is best.
    """
    path = path_of(tree, runner)
    cps = path.alphas * tree.weights[0] / (tree.losses[0] or 1.0)
    probes = np.append(between(cps), 1.0)
    n_leaves = path.sizes_and_errors()[0]
    return list(dict.fromkeys(float(f"{probes[np.argmax(n_leaves <= size)]:.3g}") for size in sizes))


def _never_regrown(table: Table, runner: Runner) -> Tree:
    raise AssertionError("Pruning to a size or at a given cp needs no rows.")
