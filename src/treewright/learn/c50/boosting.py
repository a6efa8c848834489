"""C5.0's boosting: each trial gives more weight to the cases that the last one got wrong."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from treewright.learn.c50.trees import TrialBuilder, TrialInputs, tree_size
from treewright.model.ensembles import Member
from treewright.model.nodes import GROUPS
from treewright.model.tree import Tree
from treewright.prune.error_based.policy import EMPTY
from treewright.runtime import Array

LEAST_WRONG_WEIGHT = 0.1
MOST_WRONG_SHARE = 0.49
LEAST_WEIGHT = 0.001
# Later trees get this many leaves for each of the first one's.
LEAF_ALLOWANCE = 1.1
# With more cases than this, those that have always been right sit out the growing once they are this light.
MOST_UNTRIMMED_CASES, TRIMMED_WEIGHT = 4001, 0.2


class Trials(NamedTuple):
    """All the trials that one fit built.

    If boosting stopped early, the last one was very "accurate" or very "inaccurate".
    """

    built: list[Member]
    stopped: Literal["accurate", "inaccurate"] | None = None

    @property
    def kept(self) -> list[Member]:
        """The trials that vote."""
        return self.built[:-1] if self.stopped == "inaccurate" and len(self.built) > 1 else self.built


def boost(builder: TrialBuilder, inputs: TrialInputs, build: Callable[[TrialInputs], tuple[Tree, Member]]) -> Trials:
    """Build trial after trial. ``build`` gives a pruned tree, and the tree or rules made of it."""
    table, runner, n_trials = builder.table, builder.runner, builder.settings.trials
    if n_trials == 1:
        return Trials([build(replace(inputs, is_last=True))[1]])
    rows, weights = inputs.rows, table.weights_of(inputs.rows)
    labels, totals = table.labels, np.zeros((table.n_rows, table.n_classes))
    always_right = float(builder.factors.min(initial=1.0))
    built: list[Member] = []
    while True:
        tree, trial = build(replace(inputs, is_last=len(built) == n_trials - 1))
        built.append(trial)
        if len(built) == n_trials:
            return Trials(built)
        runner.report("Boosting", len(built) / n_trials)
        if len(built) == 1:
            inputs = replace(inputs, is_later_trial=True, leaves_for_weight=_leaves_for_weight(builder, tree))

        outcome = trial.outcome(table.cells, rows, runner)
        answers = outcome.answers()
        totals[rows, answers] += outcome.confidences()
        if len(built) > n_trials / 2:
            # No later votes could put these right.
            stays = totals[rows].max(axis=1) - totals[rows, labels[rows]] <= n_trials - len(built)
            rows, weights, answers = rows[stays], weights[stays], answers[stays]
        is_wrong = answers != labels[rows]
        bad, good = weights[is_wrong].sum(), weights[~is_wrong].sum()
        if bad < LEAST_WRONG_WEIGHT:
            return Trials(built, "accurate")
        if bad / len(rows) >= MOST_WRONG_SHARE or not good or (len(built) > 1 and len(trial) == 1):
            return Trials(built, "inaccurate")

        shift, scale = (good - bad) / 4, len(rows) / (good + bad)
        factor = scale * (good - shift) / good
        weights = np.where(is_wrong, scale * (weights + shift / is_wrong.sum()), factor * weights)
        weights = weights.clip(min=LEAST_WEIGHT * ~is_wrong + 1e-12)
        always_right *= factor
        inputs = replace(inputs, rows=rows, weights=weights, is_grown_on=_heavy(weights, always_right, table.n_rows))


def _heavy(weights: Array, always_right: float, n_cases: int) -> Array | None:
    if n_cases <= MOST_UNTRIMMED_CASES or always_right > TRIMMED_WEIGHT:
        return None
    return weights > always_right + LEAST_WEIGHT


def _leaves_for_weight(builder: TrialBuilder, first: Tree) -> float:
    """Work out the later trees' budget of leaves for each unit of weight, from the size of the first tree.

    They merge no leaves that hold cases, so its merged leaves count once for each value.
    """
    n_leaves = tree_size(first)
    if not builder.for_rules and not builder.settings.subsets:
        is_filled = first.is_leaf & (first.nodes["weight"] >= EMPTY)
        for index in np.flatnonzero(first.nodes["kind"] == GROUPS).tolist():
            children, table = first.children(index), first.branch_of_level(index)
            n_values = np.bincount(table[table >= 0], minlength=len(children))
            n_leaves += int((n_values - 1)[is_filled[children.start : children.stop]].sum())
    return LEAF_ALLOWANCE * n_leaves / builder.table.n_rows
