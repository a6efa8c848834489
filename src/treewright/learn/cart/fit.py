"""The whole of CART: grow, prune by cp, and tabulate the smaller trees."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.data.blocks import blocks, filled, rows_where
from treewright.data.by_class import cost_matrix, prior_shares
from treewright.data.folds import folds_of
from treewright.data.table import Table
from treewright.engine import GrowerParams
from treewright.errors import counted, listing, notice
from treewright.learn.cart.complexity import complexities
from treewright.learn.cart.growing import CartGrower
from treewright.learn.cart.settings import CartClassSettings, CartSettings
from treewright.learn.settings import Fitted
from treewright.model.counting import unweighted_counts
from treewright.model.decision import BayesDecision
from treewright.model.nodes import STAYS, TOLERANCE
from treewright.model.tree import Tree
from treewright.prune.cost_complexity import PathErrors, along_path, between, cross_validated_sums, estimates_of
from treewright.prune.losses import NodeLosses
from treewright.prune.methods import DEFAULT_FOLDS
from treewright.runtime import Array, Runner


def fit_cart(table: Table, settings: CartSettings, params: GrowerParams, runner: Runner) -> Fitted:
    """Fit a CART tree, with its table of cp values."""
    table = table if params.branches_unknowns else _as_rpart_reads(table, runner)
    cv = DEFAULT_FOLDS if settings.cv is None and settings.cp_rule else settings.cv
    runner.expect(table.values.size * (1 if cv is None else DEFAULT_FOLDS))
    params = replace(params, most_surrogates=min(settings.max_surrogates, len(table.schema.columns) - 1))
    decision = _decision(table, settings)
    grower = CartGrower(table, settings, params, runner, decision, settings.unplaced, settings.max_leaf_nodes)
    _mention_many_levels(grower)
    if settings.cp is None or settings.pruning is None:
        return Fitted(_for_prediction(grower.grow(grower.ranked, runner), table, settings, runner))

    root_risk = grower.root_risk()
    alpha = settings.cp * root_risk
    ranked = grower.ranked if cv is None else grower.ranked.subset(grower.ranked.rows, runner)
    grown = grower.grow(ranked, runner, alpha)
    effective_alphas = complexities(grown, alpha, runner)
    steps = _distinct(effective_alphas[np.isfinite(effective_alphas)], alpha)
    rows = _table_rows(grown, effective_alphas, steps, root_risk or 1.0)
    if len(steps) == 1 and np.isfinite(effective_alphas[0]):
        rows[0]["cp"] = float(effective_alphas[0] / root_risk) if root_risk else settings.cp
    chosen = len(steps) - 1
    if cv is not None and len(steps) > 1:
        folds = folds_of(table, cv, params.seed, stratified=False)
        true, transposed = _cross_validate(grower, folds, steps, settings, runner)
        scale = table.class_weights.sum() / root_risk
        for row, error, spread in zip(rows, transposed.errors, transposed.standard_errors, strict=True):
            row.update(xerror=float(error * scale), xstd=float(spread * scale))
        chosen = true.choice(settings.cp_rule) if settings.cp_rule else chosen
    tree = grown.cut(effective_alphas <= steps[chosen] * (1 + TOLERANCE), runner)
    return Fitted(_for_prediction(tree, table, settings, runner), None, {"cp_table": rows})


def _as_rpart_reads(table: Table, runner: Runner) -> Table:
    """Take infinities as unknowns, and leave out the rows with no known value, as rpart does."""
    if not table.incomplete_columns:
        return table
    values, parts = table.values, list(blocks(*table.values.shape))
    if any(np.isinf(values[block]).any() for block in parts):
        table = replace(table, values=runner.empty(values.shape, np.float64, "F"))
        for block in parts:
            table.values[block] = np.where(np.isinf(values[block]), np.nan, values[block])
    if len(table.incomplete_columns) < values.shape[1]:
        return table
    rows = rows_where(filled(table.n_rows, bool, runner, lambda block: np.isfinite(values[block]).any(axis=1)), runner)
    if not 0 < len(rows) < table.n_rows:
        return table
    notice(f"Left out {counted(table.n_rows - len(rows), 'row')} in which every column is unknown.")
    return table.take(rows)


def _decision(table: Table, settings: CartSettings) -> BayesDecision:
    if not isinstance(settings, CartClassSettings):
        return BayesDecision()
    factors, weights = None, table.class_weights
    if settings.priors is not None:
        shares = prior_shares(settings.priors, table.schema.target)
        factors = np.divide(shares * weights.sum(), weights, out=np.zeros_like(weights), where=weights > 0)
    return BayesDecision(factors, cost_matrix(settings.costs, table.schema.target))


def _mention_many_levels(grower: CartGrower) -> None:
    limits, columns = grower.limits, grower.table.schema.columns
    names = [c.name for c in columns if len(c.levels) > limits.most_exhaustive > 0 and not c.ordered]
    if names and not (limits.has_one_order or limits.is_random):
        notice(f"Not every grouping is tried for {listing(names)}, with more than {limits.most_exhaustive} levels.")


def _distinct(effective_alphas: Array, alpha: float) -> Array:
    """The distinct effective alphas from the highest down, and then ``alpha`` itself."""
    rising = np.append(alpha, np.sort(effective_alphas[effective_alphas > alpha]))
    return rising[np.append(True, rising[1:] > rising[:-1] * (1 + TOLERANCE))][::-1]


def _table_rows(tree: Tree, effective_alphas: Array, steps: Array, root_risk: float) -> list[dict[str, Any]]:
    as_leaves = np.column_stack([tree.losses, np.zeros(len(tree))])
    as_tests = np.column_stack([np.zeros(len(tree)), np.ones(len(tree))])
    sums = along_path(tree, effective_alphas, steps[::-1], NodeLosses(as_leaves, as_tests))[::-1]
    return [
        {"cp": step / root_risk, "nsplit": round(splits), "rel_error": max(risk, 0.0) / root_risk}
        for step, (risk, splits) in zip(steps.tolist(), sums.tolist(), strict=True)
    ]


def _cross_validate(
    grower: CartGrower, folds: Array, steps: Array, settings: CartSettings, runner: Runner
) -> tuple[PathErrors, PathErrors]:
    """The errors by the costs as given, and by their transpose, which is what rpart reports."""
    table, decision = grower.table, grower.decision
    first = 0.0 if grower.params.first_split is not None else 10 * steps[0]
    probes = np.append(max(first, steps[0]), between(steps))[::-1]
    variants = (
        [decision] if decision.costs is None else [decision, BayesDecision(decision.class_factors, decision.costs.T)]
    )
    # Without unknowns, only a level that is absent from a node makes a held-out row need a surrogate.
    most_surrogates = grower.params.most_surrogates * (grower.ranked.has_unknowns or grower.most_levels > 2)

    def grow_on(rest: Array, part: Runner) -> tuple[Tree, Array, Array]:
        share = table.weights_of(rest).sum() / table.class_weights.sum()
        alpha = steps[-1] * share
        tree = grower.grow(grower.ranked.subset(rest, part), part, alpha, most_surrogates=most_surrogates)
        effective_alphas = complexities(tree, alpha, part)
        if settings.unplaced == "majority":
            tree.nodes["unknown"][tree.nodes["unknown"] == STAYS] = 1
        return tree, effective_alphas, probes * share

    sums = cross_validated_sums(table, folds, grow_on, variants, runner)
    weight = math.fsum(table.class_weights)
    # As in rpart, counts make the standard errors smaller. Relative weights must not.
    unit = 1.0 if table.weight_kind == "counts" else weight / table.n_rows
    return estimates_of(sums[0] / unit, weight / unit), estimates_of(sums[-1] / unit, weight / unit)


def _for_prediction(tree: Tree, table: Table, settings: CartSettings, runner: Runner) -> Tree:
    """Count a tree's rows, and make each test's majority the child of more rows, not the side of more known weight."""
    if table.weights is not None:
        tree = replace(tree, unweighted=unweighted_counts(tree, table, runner))
    if settings.unplaced == "majority":
        nodes = tree.nodes
        tests = np.flatnonzero(~tree.is_leaf & ~nodes["names_unknown"])
        left, right = (nodes["n_cases"][nodes["first_child"][tests] + side] for side in (0, 1))
        nodes["unknown"][tests] = np.where(left == right, STAYS, right > left)
    return tree
