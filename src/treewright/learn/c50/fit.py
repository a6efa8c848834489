"""The whole of C5.0: winnow, then build one tree or rule set, or boost several."""

from dataclasses import dataclass, replace

import numpy as np

from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.errors import notice
from treewright.learn.c50.boosting import Trials, boost
from treewright.learn.c50.rule_sets import RuleMaker
from treewright.learn.c50.settings import LEAST_BOOSTED_TRIALS, C50Common, C50RulesSettings, C50Settings
from treewright.learn.c50.trees import TrialBuilder, TrialInputs
from treewright.learn.c50.winnowing import Winnowed, winnow
from treewright.learn.settings import Fitted
from treewright.learn.soft_thresholds import soften_as_c50
from treewright.model.ensembles import Boosted, Member
from treewright.model.rules import RuleSet, recounted_rules
from treewright.model.tree import Tree
from treewright.runtime import Runner


@dataclass(frozen=True)
class C50Run:
    """Everything that the classic report shows. ``grown`` is the first trial's tree before pruning, if kept."""

    winnowed: Winnowed | None
    trials: Trials
    grown: Tree | None

    @property
    def predictor(self) -> Member | Boosted:
        """What predicts: the first trial, or all the trials that vote."""
        kept = self.trials.kept
        return Boosted(kept[0].schema, tuple(kept)) if len(kept) >= LEAST_BOOSTED_TRIALS else kept[0]


def fit_c50(table: Table, settings: C50Common, params: GrowerParams, runner: Runner) -> Fitted:
    """Fit a C5.0 tree or rule set, or boost several."""
    run = run_c50(table, settings, params, runner)
    predictor, stopped = run.predictor, run.trials.stopped
    if stopped:
        outcome = (
            f"at {len(predictor.trees)} trials"
            if isinstance(predictor, Boosted)
            else "and only the first trial is kept"
        )
        notice(f"Boosting stopped {outcome}: the last one was very {stopped}.")
    if isinstance(predictor, RuleSet) and table.weights is not None:
        predictor = recounted_rules(predictor, replace(table, weights=table.weights / table.weights.mean()), runner)
    return Fitted(predictor, run.grown if isinstance(predictor, Tree) and params.keeps_grown else None)


def run_c50(table: Table, settings: C50Common, params: GrowerParams, runner: Runner) -> C50Run:
    """Run all of C5.0, and keep every trial."""
    # Rules and boosting go over the cases many times.
    runner.expect(table.values.size * settings.trials * (2 if isinstance(settings, C50RulesSettings) else 1))
    builder = TrialBuilder(table, settings, params, runner)
    winnowed = winnow(builder) if settings.winnow else None
    inputs = builder.whole() if winnowed is None else replace(builder.whole(), usable=winnowed.usable)
    maker = RuleMaker(builder, settings.utility_order) if isinstance(settings, C50RulesSettings) else None
    first_grown: list[Tree | None] = []

    def build(inputs: TrialInputs) -> tuple[Tree, Member]:
        grown, tree = builder.build(inputs)
        if not first_grown:
            first_grown.append(grown)
        if maker is not None:
            return tree, maker.rules_of(tree, inputs)
        if isinstance(settings, C50Settings) and settings.soft_thresholds:
            weights = np.ones(len(inputs.rows)) if inputs.weights is None else inputs.weights
            weights = builder.plain(weights, table.labels[inputs.rows])
            return tree, soften_as_c50(tree, table, inputs.rows, weights, runner)
        return tree, tree

    return C50Run(winnowed, boost(builder, inputs, build), first_grown[0])
