"""The cases that error-based pruning sends down a tree."""

from typing import NamedTuple

import numpy as np

from treewright.data.blocks import blocks, row_numbers, taken
from treewright.data.table import Cells, Table, cells_of
from treewright.engine.cases import cases_of
from treewright.model.predict import send_down
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel


class Sample(NamedTuple):
    """If ``is_dealt``, the cases are in the order of the leaves. If rows were renumbered, ``origins`` are the old."""

    cells: Cells
    cases: Array
    is_dealt: bool
    origins: Array | None = None


def sample_of(
    tree: Tree, table: Table, runner: Runner, dealt: Array | None = None, some: tuple[Array, Array | None] | None = None
) -> Sample:
    """The table's rows, or ``some`` of them with their weights. ``dealt`` are the same, as growing left them."""
    if dealt is not None:
        return Sample(table.cells, dealt, True)
    if runner.budget is not None:
        return _in_leaf_order(tree.compacted(runner), table, runner)
    rows, weights = some or (np.arange(table.n_rows), table.weights)
    return Sample(table.cells, cases_of(table, rows, weights, len(rows)), False)


def reordered(columns: Array, origins: Array, runner: Runner) -> Array:
    """Each of the matrix's rows, which are a table's columns, in a new order."""
    result = runner.for_tasks(len(columns), len(origins), columns.dtype)
    runner.spread(_gather, [(old, origins, new) for old, new in zip(columns, result, strict=True)], "Sorting rows")
    return result


def _gather(_: Runner, column: Array, origins: Array, gathered: Array) -> None:
    column.take(origins, out=gathered[: len(origins)], mode="clip")


def _in_leaf_order(tree: Tree, table: Table, runner: Runner) -> Sample:
    """A copy of the table in which a subtree's rows lie together, so that pruning it reads few pages of the disk."""
    ends, sizes, is_dealt = runner.empty(table.n_rows, np.int32), np.zeros(len(tree) + 1, np.int64), True
    for block in blocks(table.n_rows):
        outcome = send_down(tree, table.cells, np.arange(block.start, block.stop), runner)
        ends[block], is_dealt = outcome.numbers(), is_dealt and not len(outcome.blended)
        runner.report("Sorting rows", block.stop / table.n_rows)
    origins = runner.empty(table.n_rows, np.intp)
    runner.call(order_by_count, ends, sizes, origins)
    weights = None if table.weights is None else taken(table.weights, origins, runner)
    cases = cases_of(table, row_numbers(table.n_rows, runner), weights, table.n_rows, runner.empty)
    cases["label"] = taken(table.labels, origins, runner)
    return Sample(cells_of(reordered(table.values.T, origins, runner).T), cases, is_dealt, origins)


@kernel
def order_by_count(keys: Array, cursors: Array, order: Array) -> None:
    """A stable counting sort. ``cursors`` starts as a zero for each key."""
    for key in keys:
        cursors[key] += 1
    start = 0
    for key in range(len(cursors)):
        cursors[key], start = start, start + cursors[key]
    for position in range(len(keys)):
        order[cursors[keys[position]]] = position
        cursors[keys[position]] += 1
