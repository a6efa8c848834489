"""The pruning methods by name, with their options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treewright.allowed import FOLDS, PRIORS, SHARE, Allowed, list_of, number_above, number_from, one_of, whole_from
from treewright.data.by_class import prior_shares
from treewright.data.folds import folds_of
from treewright.data.table import Table
from treewright.errors import TreewrightError, listing, notice, suggestion
from treewright.model.counting import unweighted_counts
from treewright.model.nodes import STAYS
from treewright.model.tree import Tree
from treewright.prune import by_hand
from treewright.prune.best_first import keep_best_first
from treewright.prune.cost_complexity import PathErrors, PruningPath, path_of
from treewright.prune.error_based.policy import c45_policy
from treewright.prune.error_based.pruner import prune_by_estimated_error
from treewright.prune.losses import NodeLosses, validation_losses
from treewright.prune.one_pass import cheapest_subtree, minimum_error, pessimistic
from treewright.runtime import Runner

DEFAULT_FOLDS = 10
DEFAULT_CONFIDENCE = 0.25


@dataclass(frozen=True)
class PruningInputs:
    """Rows to judge by, if there are any, and a way to grow another tree like the one that is being pruned.

    The rows' weights are numbers of cases. In the tree, one case has the weight ``weight_of_case``.
    """

    rows: Table | None
    regrow: Callable[[Table, Runner], Tree]
    seed: int = 0
    weight_of_case: float = 1.0
    path: PruningPath | None = None  # The tree's own, if it is known already.


def _reduced_error(tree: Tree, inputs: PruningInputs, runner: Runner) -> Tree:
    if inputs.rows is None:
        instead = "'ccp' with an alpha" if tree.schema.target.is_numeric else "'pep' or 'mep'"
        raise TreewrightError(
            "'rep' needs validation rows that the tree was not grown on. Give some; or set pruning='rep', which holds "
            f"some out; or use {instead}."
        )
    return tree.cut(cheapest_subtree(tree, validation_losses(tree, inputs.rows, runner)), runner)


def _pessimistic(tree: Tree, inputs: PruningInputs, runner: Runner, z: float = 1.0) -> Tree:
    return tree.cut(pessimistic(tree, z, inputs.weight_of_case), runner)


def _minimum_error(
    tree: Tree, inputs: PruningInputs, runner: Runner, m: float | None = None, priors: Any = None
) -> Tree:
    shares = None if priors is None else prior_shares(priors, tree.schema.target)
    return tree.cut(minimum_error(tree, m, shares, inputs.weight_of_case), runner)


def _cost_complexity(
    tree: Tree,
    inputs: PruningInputs,
    runner: Runner,
    alpha: float | None = None,
    cp: float | None = None,
    cv: Any = None,
    rule: str = "1se",
) -> Tree:
    if sum(option is not None for option in (alpha, cp, cv)) > 1:
        raise TreewrightError("alpha, cp and cv each choose the tree. Give only one.")
    path = inputs.path or path_of(tree, runner)
    if cp is not None:
        alpha = cp * tree.losses[0] / tree.nodes["weight"][0]
    if alpha is None:
        alpha = path.alphas[::-1][estimates_along(path, inputs, cv, runner).choice(rule)]
    return tree.cut(path.cut_at(alpha), runner)


def estimates_along(path: PruningPath, inputs: PruningInputs, cv: Any, runner: Runner) -> PathErrors:
    """Estimate each subtree's error, on validation rows or by cross-validation."""
    if inputs.rows is None:
        raise TreewrightError(
            "'ccp' needs a way to choose a tree. Give alpha; or validation rows; or the training rows and cv=10."
        )
    if cv is None:
        return path.validated(inputs.rows, runner)
    if inputs.rows.n_rows < 2:
        raise TreewrightError("One sample is too few to cross-validate. Give more rows, or an alpha.")
    folds = folds_of(inputs.rows, cv, inputs.seed, stratified=True)
    return path.cross_validated(inputs.rows, folds, inputs.regrow, runner)


def _error_based(tree: Tree, inputs: PruningInputs, runner: Runner, confidence: float = DEFAULT_CONFIDENCE) -> Tree:
    if inputs.rows is None:
        notice("Without the training rows, 'error-based' can make leaves, but cannot raise subtrees.")
        estimator, cases = c45_policy(confidence), tree.class_weights / inputs.weight_of_case
        as_leaf = np.array([estimator.leaf_estimate(weights, weights.sum()) for weights in cases])
        return tree.cut(cheapest_subtree(tree, NodeLosses(as_leaf, np.where(tree.is_leaf, 0.0, 0.1))), runner)
    tree = tree.copy()
    # Raising moves rows between tests, so every row must reach a leaf.
    tree.nodes["unknown"][tree.nodes["unknown"] == STAYS] = 0
    pruned = prune_by_estimated_error(tree, inputs.rows, confidence, runner).tree
    counts = None if inputs.rows.weights is None else unweighted_counts(pruned, inputs.rows, runner)
    return replace(pruned, unweighted=counts)


def _by_hand(cut: Callable[..., Tree]) -> Callable[..., Tree]:
    return lambda tree, _, runner, **options: cut(tree, *options.values(), runner)


class PruningMethod(NamedTuple):
    """One way of pruning, with the values that its options allow.

    A method that ``counts_errors`` applies to classes alone, and knows nothing of costs and priors.
    """

    apply: Callable[..., Tree]
    options: Mapping[str, Allowed]
    counts_errors: bool = False
    needs_options: bool = False


METHODS = {
    "rep": PruningMethod(_reduced_error, {"holdout": SHARE}),
    "pep": PruningMethod(_pessimistic, {"z": number_from(0)}, counts_errors=True),
    "mep": PruningMethod(_minimum_error, {"m": number_from(0), "priors": PRIORS}, counts_errors=True),
    "ccp": PruningMethod(
        _cost_complexity,
        {"alpha": number_from(0), "cp": number_from(0), "cv": FOLDS, "holdout": SHARE, "rule": one_of("1se", "min")},
    ),
    "error-based": PruningMethod(_error_based, {"confidence": number_above(0, most=1)}, counts_errors=True),
    "support": PruningMethod(_by_hand(by_hand.by_support), {"min_support": whole_from(1) | SHARE}, needs_options=True),
    "depth": PruningMethod(_by_hand(by_hand.to_depth), {"max_depth": whole_from(0)}, needs_options=True),
    "leaves": PruningMethod(_by_hand(keep_best_first), {"max_leaf_nodes": whole_from(1)}, needs_options=True),
    "nodes": PruningMethod(
        _by_hand(by_hand.at_nodes), {"nodes": list_of("a list of node numbers", whole_from(1))}, needs_options=True
    ),
    "merge": PruningMethod(_by_hand(by_hand.merge_alike), {}),
}
# Node numbers belong to one fitted tree.
METHODS_AS_SETTINGS = [name for name in METHODS if name != "nodes"]


def check_method(name: str, options: Mapping[str, Any], *, is_numeric: bool) -> PruningMethod:
    """Look up a method, and refuse options or a target that do not suit it."""
    if name not in METHODS:
        raise TreewrightError(f"There is no pruning method called {name!r}. Choose from {listing(METHODS, most=20)}.")
    method = METHODS[name]
    if method.counts_errors and is_numeric:
        raise TreewrightError(f"{name!r} counts wrong classes, so it does not apply to numbers. Use 'ccp' or 'rep'.")
    for option, value in options.items():
        if option not in method.options:
            hint = suggestion(option, method.options) if method.options else "It takes none."
            raise TreewrightError(f"The pruning method {name!r} has no option {option!r}. {hint}")
        method.options[option].require(f"The option {option}", value)
    if method.needs_options and not options:
        [(option, allowed)] = method.options.items()
        raise TreewrightError(f"The pruning method {name!r} needs the option {option}. Give {allowed.words}.")
    return method


def prune(tree: Tree, name: str, options: Mapping[str, Any], inputs: PruningInputs, runner: Runner) -> Tree:
    """Prune a tree by a named method. The tree itself is left as it is."""
    method = check_method(name, options, is_numeric=tree.schema.target.is_numeric)
    if method.counts_errors and not tree.decision.are_plain:
        raise TreewrightError(f"{name!r} counts errors alike, and this tree has costs or priors. Use 'ccp' or 'rep'.")
    if "holdout" in options:
        raise TreewrightError("holdout is for the setting pruning=. A fitted tree needs rows that it was not grown on.")
    return method.apply(tree, inputs, runner, **options)
