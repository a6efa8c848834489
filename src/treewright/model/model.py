"""A fitted model: a tree, with the learner and the settings that made it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from treewright.data.conform import conform
from treewright.data.frames import as_frame
from treewright.data.schema import Schema
from treewright.data.table import Table, cells_of
from treewright.kernels import Array, Runner
from treewright.model.predict import Outcome, send_down, unweighted_counts
from treewright.model.tree import Tree

# Sending a row down a tree is about as much work as fitting on this many cells.
CELLS_FOR_EACH_PREDICTION = 2


@dataclass(frozen=True, eq=False)
class Model:
    learner: str
    settings: dict[str, Any]
    tree: Tree

    @classmethod
    def fitted(cls, learner: str, settings: dict[str, Any], tree: Tree, table: Table, runner: Runner) -> Self:
        """Finish a tree that was learned from ``table``."""
        unweighted = None if table.weights is None else unweighted_counts(tree, table, runner)
        schema = tree.schema.with_levels_of(set(tree.tested_columns))
        return cls(learner, settings, replace(tree, schema=schema, unweighted=unweighted))

    @property
    def schema(self) -> Schema:
        return self.tree.schema

    def importances(self) -> Array:
        """Each column's share of the weighted decrease in entropy; all zero for a single leaf."""
        tree = self.tree
        tests = ~tree.is_leaf
        sums = np.bincount(tree.nodes["column"][tests], tree.bits_saved()[tests], len(self.schema.columns))
        return sums / (sums.sum() or 1.0)


def outcome_on(tree: Tree, data: Any, n_jobs: int | None = None) -> Outcome:
    """Send the rows of any frame or array down a tree."""
    frame = as_frame(data)
    with Runner(frame.n_rows * CELLS_FOR_EACH_PREDICTION, n_jobs) as runner:
        values = conform(frame, tree.schema, tree.tested_columns, runner)
        return send_down(tree, cells_of(values), np.arange(frame.n_rows), runner)
