"""Random forests (Breiman 2001): CART trees, each on a bootstrap sample, with columns drawn at each node."""

from typing import Any

import numpy as np

from treewright.allowed import SHARE, TRUE_OR_FALSE, one_of, whole_from
from treewright.data.table import Table, cells_of
from treewright.engine import GrowerParams
from treewright.errors import TreewrightError
from treewright.learn.cart.growing import CartGrower
from treewright.learn.cart.settings import (
    GrowingSettings,
    criterion_setting,
    features_setting,
    leaf_setting,
    levels_setting,
    split_setting,
)
from treewright.learn.settings import ClassSettings, Fitted, depth_setting, setting, settings_class
from treewright.model.ensembles import Forest
from treewright.model.sparse import SparseTree, SparseTrees, sparse_tree
from treewright.runtime import Array, Runner
from treewright.runtime.sharing import Shared


@settings_class
class ForestSettings(GrowingSettings):
    """A forest's settings for numbers."""

    n_estimators: int = setting(100, whole_from(1, 100_000), "The number of trees.")
    max_features: float | str | None = features_setting(1 / 3)
    min_samples_split: float = split_setting(5)
    min_samples_leaf: float = leaf_setting(1)
    max_depth: int | None = depth_setting(None)
    max_leaf_nodes: int | None = setting(None, whole_from(1).or_none(), "The most leaves in each tree.")
    bootstrap: bool = setting(True, TRUE_OR_FALSE, "Grow each tree on rows drawn with replacement, instead of on all.")
    max_samples: float | None = setting(
        None, (whole_from(1) | SHARE).or_none(), "How many rows to draw for each tree. None means as many as there are."
    )
    importance: str = setting(
        "impurity",
        one_of("impurity", "permutation"),
        "What importances measure: the fall in impurity, or the rise in out-of-bag error when a column is shuffled.",
    )

    def _check_together(self) -> None:
        if not self.bootstrap and (self.max_samples is not None or self.importance == "permutation"):
            raise TreewrightError("max_samples and importance='permutation' need a bootstrap. Set bootstrap=True.")


@settings_class
class ForestClassSettings(ForestSettings, ClassSettings):
    """A forest's settings for classes."""

    criterion: str = criterion_setting()
    max_features: float | str | None = features_setting("sqrt")
    min_samples_split: float = split_setting(2)
    max_exhaustive_levels: int = levels_setting(6)


def fit_forest(table: Table, settings: ForestSettings, runner: Runner) -> Fitted:
    """Fit a random forest. A budget only spreads the trees over its cluster: each is grown in memory."""
    runner.expect(table.values.size * settings.n_estimators / 4)
    params, most_leaves = GrowerParams(settings.max_depth), settings.max_leaf_nodes
    grower = Shared(CartGrower(table, settings, params, runner.in_memory(), None, "heavier", most_leaves), runner)
    tasks = [(grower, settings, number) for number in range(settings.n_estimators)]
    grown = runner.spread(_grow_tree, tasks, "Growing the forest")
    forest = Forest(table.schema, SparseTrees(tuple(tree for tree, _ in grown))).with_schema(table.schema)
    left_out = np.stack([bits for _, bits in grown])
    metadata = _out_of_bag(forest, table, left_out, settings, runner.in_memory()) if left_out.any() else {}
    return Fitted(forest, None, metadata)


def _grow_tree(
    runner: Runner, shared: Shared[CartGrower], settings: ForestSettings, number: int
) -> tuple[SparseTree, Array]:
    """Grow one of the trees; return it, and a bit for each row that it never saw."""
    grower, runner, rng = shared.value, runner.in_memory(), np.random.default_rng([settings.random_state or 0, number])
    n_rows, rows, repeats = grower.table.n_rows, grower.ranked.rows, None
    left_out = np.empty(0, np.uint8)
    if settings.bootstrap:
        share = settings.max_samples or n_rows
        n_drawn = max(round(share * n_rows), 1) if share < 1 else int(share)
        counts = np.bincount(rng.integers(n_rows, size=n_drawn), minlength=n_rows)
        left_out, rows = np.packbits(counts == 0, bitorder="little"), np.flatnonzero(counts != 0)
        repeats = counts.take(rows).astype(np.float64)
    tree = grower.grow(grower.ranked.subset(rows, runner, repeats), runner, seed=int(rng.integers(2**63)))
    return sparse_tree(tree), left_out


def _out_of_bag(
    forest: Forest, table: Table, left_out: Array, settings: ForestSettings, runner: Runner
) -> dict[str, Any]:
    """Score the forest, with each row answered by the trees that were grown without it."""
    rows = np.arange(table.n_rows)
    weights = table.weights_of(rows) * np.unpackbits(np.bitwise_or.reduce(left_out), count=len(rows), bitorder="little")

    def answers_on(values: Array) -> Array:
        return forest.outcome(cells_of(values), rows, runner, left_out).answers()

    # Every tree reads most columns of its rows, which is quicker if a row's values lie together.
    answers = answers_on(np.ascontiguousarray(table.values))
    error = table.mean_loss(answers, weights)
    metadata: dict[str, Any] = {"oob_error": error, "oob_score": table.score_of(answers, weights)}
    if settings.importance == "permutation":
        shuffled = table.shuffled_columns(np.random.default_rng(settings.random_state or 0))
        metadata["permutation_importances"] = [
            table.mean_loss(answers_on(values), weights) - error for values in shuffled
        ]
    return metadata
