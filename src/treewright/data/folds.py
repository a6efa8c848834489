"""Dealing a table's rows into folds."""

from typing import Any

import numpy as np

from treewright.data.table import Table
from treewright.errors import TreewrightError, counted
from treewright.kernels import Array


def dealing_order(n_rows: int, seed: int | None, strata: Array | None = None) -> Array:
    """The rows at random, stratum by stratum, so that an even pick from them has its share of each."""
    order = np.random.default_rng(seed).permutation(n_rows)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def held_out(order: Array, count: int) -> Array:
    """A mask of ``count`` rows, picked at even steps through a dealing order."""
    is_held = np.zeros(len(order), bool)
    is_held[order[((np.arange(count) + 0.5) * len(order) / count).astype(np.intp)]] = True
    return is_held


def folds_of(table: Table, cv: Any, seed: int, *, stratified: bool) -> Array:
    """Each row's fold, from 0. ``cv`` is how many, or has a fold number for each row of the user's table."""
    if np.ndim(cv) == 0:
        folds = np.empty(table.n_rows, np.intp)
        order = dealing_order(table.n_rows, seed, table.labels if stratified else None)
        folds[order] = np.arange(table.n_rows) % cv
        return folds
    given = np.asarray(cv)
    if len(given) != table.n_rows if table.origins is None else len(given) <= table.origins.max():
        raise TreewrightError(f"cv has {counted(len(given), 'fold number')}. Give one for each row of the table.")
    folds = np.unique(given if table.origins is None else given[table.origins], return_inverse=True)[1]
    if not folds.any():
        raise TreewrightError("cv puts every row in one fold. Give at least two different fold numbers.")
    return folds
