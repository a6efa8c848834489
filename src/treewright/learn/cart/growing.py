"""Growing CART trees on one table, under one set of settings."""

import math
from dataclasses import replace

import numpy as np

from treewright.data.blocks import blocks, scaled_by_code
from treewright.data.table import Table
from treewright.engine import GrowerParams, RankedTable, entropy, grow, rank
from treewright.engine.splitting.thresholds import MIDPOINT
from treewright.errors import TreewrightError
from treewright.learn.cart.criterion import ENTROPY, KINDS, OBJECTIVE, CartCriterion
from treewright.learn.cart.groupings import SplitLimits, new_groupings
from treewright.learn.cart.settings import GrowingSettings
from treewright.learn.cart.splitter import BEST, CartSplitter, ColumnDraw, Stopping, UnknownRouting
from treewright.learn.cart.surrogates import new_surrogate_search
from treewright.model.counting import recounted
from treewright.model.decision import BayesDecision
from treewright.model.nodes import STAYS
from treewright.model.objectives import OBJECTIVES
from treewright.model.tree import Tree
from treewright.prune.best_first import keep_best_first, leaf_limit
from treewright.runtime import Array, Runner

# Without a count of cases, a histogram's weights stand in for it, and any weight at all is then one case.
ANY_CASE = 5e-324


class CartGrower:
    """Grows CART trees on one table. Priors and costs act through the cases' weights, scaled by class meanwhile."""

    def __init__(
        self,
        table: Table,
        settings: GrowingSettings,
        params: GrowerParams,
        runner: Runner,
        decision: BayesDecision | None = None,
        unplaced: str = "majority",
        most_leaves: int | None = None,
    ) -> None:
        self.most_leaves = most_leaves
        self.table, self.settings, self.decision = table, settings, decision or BayesDecision()
        self.divisors = _altered_priors(table, self.decision)
        self.unknowns = UnknownRouting(
            self.divisors, not self.decision.are_plain, unplaced != "stay", STAYS if unplaced == "majority" else 0
        )
        self.is_grouped = np.array([column.has_levels and not column.ordered for column in table.schema.columns])
        self.n_drawn = _columns_to_draw(settings.max_features, len(self.is_grouped))
        least_cases = _rows(settings.min_samples_leaf, table)
        self.least_split = max(_rows(settings.min_samples_split, table), 2 * least_cases)
        self.total_weight = float(table.class_weights @ self.divisors)
        self.limits = SplitLimits(
            float(least_cases) if least_cases > 1 else ANY_CASE,
            settings.min_weight_fraction_leaf * self.total_weight,
            settings.splitter == "random",
            not table.class_weights[2:].any(),
            int(getattr(settings, "max_exhaustive_levels", 0)),
        )
        self.most_levels = int(table.schema.n_levels[self.is_grouped].max(initial=0))
        if not self.limits.has_one_order:
            runner.expect(2 ** min(self.most_levels, self.limits.most_exhaustive) * 8)
        self.params = replace(
            params,
            thresholds=MIDPOINT,
            shares_unknowns=False,
            counts_cases=least_cases > 1 or params.most_surrogates > 0,
            least_leaf_cases=least_cases,
            least_leaf_weight=self.limits.least_weight,
        )
        is_named = table.targets is None or settings.criterion in OBJECTIVES
        self.criterion_name = settings.criterion if is_named else "squared_error"
        self.criterion = self._criterion(runner)
        if not self.decision.are_plain:
            table = replace(table, weights=scaled_by_code(table.weights, table.labels, self.divisors, runner))
        self.ranked = rank(table, runner, least_labels=3 if params.most_surrogates else 1)

    def grow(self, ranked: RankedTable, runner: Runner, alpha: float = -1.0, **changes: int) -> Tree:
        """Grow a tree on ``self.ranked`` or a subset of it. ``changes`` are to the grower's parameters.

        A node that loses no more than ``alpha`` stays a leaf.
        """
        schema, ranks, params = self.table.schema, ranked.ranks, replace(self.params, **changes)  # type: ignore[arg-type]
        stopping = Stopping(self.least_split, self.settings.min_impurity_decrease * self.total_weight, float(alpha))

        def make_splitter() -> CartSplitter:
            order = np.arange(len(self.is_grouped))
            return CartSplitter(
                self.criterion,
                stopping,
                self.limits,
                self.unknowns,
                ColumnDraw(order, self.n_drawn, self.is_grouped, schema.n_levels, ranks.values, ranks.value_starts),
                new_groupings(self.most_levels, self.table.n_classes),
                new_surrogate_search(int(params.most_surrogates), self.is_grouped, schema.n_levels),
                np.zeros(1, BEST),
                np.empty(self.most_levels, np.int32),
            )

        demand = leaf_limit(self.most_leaves, "improvement")
        tree = grow(ranked, make_splitter, params, runner, demand).tree.compacted(runner)
        tree = replace(tree, decision=self.decision, score_name="improvement")
        if self.criterion.kind == OBJECTIVE:
            # Growing keeps only means and squares, so another objective's losses take a pass over the rows.
            rows = self.table if len(ranked.rows) == self.table.n_rows else self.table.take(ranked.rows)
            tree = replace(tree, objective_name=self.criterion_name)
            counted = recounted(tree, replace(rows, weights=ranked.weights), runner)
            tree = replace(tree, objective_losses=counted.objective_losses)
        if not self.decision.are_plain:
            tree.class_weights[:] /= self.divisors
            nodes = tree.nodes
            nodes["weight"], nodes["label"] = tree.class_weights.sum(axis=1), tree.answers
            nodes["estimate"] = nodes["weight"] - tree.class_weights[np.arange(len(tree)), tree.answers]
        return keep_best_first(tree, self.most_leaves, runner)

    def root_risk(self) -> float:
        """The loss of the tree that is only a root."""
        table, weights = self.table, self.table.class_weights[None]
        if table.targets is None:
            return float(self.decision.losses(weights, self.decision.answers(self.decision.adjusted(weights)))[0])
        if self.criterion.kind != OBJECTIVE or not table.moments[1]:
            return table.moments[1]
        loss_of, mean = self.criterion.objective.loss_of, table.moments[0]
        return math.fsum(
            np.sum(loss_of(table.targets[block], mean) * (1.0 if table.weights is None else table.weights[block]))
            for block in blocks(table.n_rows)
        )

    def _criterion(self, runner: Runner) -> CartCriterion:
        kind = KINDS.get(self.criterion_name, OBJECTIVE)
        bits = entropy(self.table.n_rows if kind == ENTROPY else 0, runner)
        losses = np.empty((0, 0))
        if not self.decision.are_plain:
            costs = 1 - np.eye(self.table.n_classes) if self.decision.costs is None else self.decision.costs
            losses = costs * self.decision.adjusted(1 / self.divisors)[:, None]
        if kind != OBJECTIVE or self.table.targets is None:
            return CartCriterion(kind, bits, losses)
        OBJECTIVES[self.criterion_name].check(self.table.targets, self.table.schema.target.name)
        return CartCriterion(kind, bits, losses, OBJECTIVES[self.criterion_name])


def _altered_priors(table: Table, decision: BayesDecision) -> Array:
    """Each class's factor: its prior over its share, times the cost of getting it wrong, scaled to keep the total."""
    factors = decision.adjusted(np.ones(table.n_classes)) * (
        1 if decision.costs is None else decision.costs.sum(axis=1)
    )
    occurs = table.class_weights > 0
    if not factors[occurs].all():
        name = table.schema.target.classes[int(np.flatnonzero(occurs & (factors == 0))[0])]
        raise TreewrightError(f"costs makes every error on the class {name!r} free. Give one of them a cost above 0.")
    if decision.are_plain:
        return factors
    return np.where(occurs, factors * table.class_weights.sum() / (factors @ table.class_weights), 1.0)


def _rows(setting: float, table: Table) -> int:
    return math.ceil(setting * table.n_rows) if setting < 1 else int(setting)


def _columns_to_draw(max_features: float | str | None, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        return max(int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)), 1)
    is_share = isinstance(max_features, float | np.floating)
    return min(max(int(max_features * n_columns + 1e-9 if is_share else max_features), 1), n_columns)
