"""The rows that the search looks at: all of them, or a sample of a very large table that ignores the rows' order."""

import math
from typing import NamedTuple

import numpy as np

from treewright.data.blocks import blocks, filled, taken, totals_by_code
from treewright.data.table import Table
from treewright.runtime import Array, Runner

MOST_ROWS = 1 << 17
# A wide table gets fewer rows, but never fewer than the second figure.
MOST_CELLS, LEAST_ROWS = 1 << 25, 1 << 14
# A rare class keeps this share of the rows that it would get if all classes were equal.
LEAST_SHARE_OF_EQUAL = 0.25
MIXER = np.uint64(0x9E3779B97F4A7C15)


class Sample(NamedTuple):
    """Some ``rows`` of a table, in rising order, and how many rows each stands for.

    ``information`` is the share that they carry of what the whole table tells about the target.
    """

    rows: Array
    repeats: Array
    information: float


def draw_sample(table: Table, effort: float, seed: int, runner: Runner) -> Sample:
    """Take every row of an ordinary table. Of a larger one, take every nth row of each class in a seeded order.

    That order is by a hash of each row's content. Equal rows are neighbours in it, and so are sampled in proportion.
    """
    most = min(MOST_ROWS, max(MOST_CELLS // table.values.shape[1], LEAST_ROWS)) * math.sqrt(max(effort, 1))
    if table.n_rows <= most:
        return Sample(np.arange(table.n_rows), np.ones(table.n_rows, np.int64), 1.0)
    counts = totals_by_code(table.labels, table.n_classes).astype(np.int64)
    least_of_class = math.ceil(LEAST_SHARE_OF_EQUAL * most / np.count_nonzero(counts))
    strides = (counts // least_of_class).clip(1, math.ceil(table.n_rows / most))
    keys = _keys_of(table, seed, runner)
    in_order = taken(keys, None, runner)
    in_order.sort()
    by_class = zip(np.cumsum(counts) - counts, np.cumsum(counts), strides, strict=True)
    picks = [in_order[start + stride // 2 : end : stride] for start, end, stride in by_class]
    wanted, n_copies = np.unique(np.concatenate(picks), return_counts=True)
    holders = np.empty(len(wanted), np.intp)
    for block in blocks(table.n_rows):
        runner.report("Sampling", block.start / table.n_rows)
        by_key = np.argsort(keys[block])
        places = np.searchsorted(wanted, keys[block][by_key]).clip(max=len(wanted) - 1)
        is_wanted = wanted[places] == keys[block][by_key]
        holders[places[is_wanted]] = block.start + by_key[is_wanted]
    rows = np.sort(holders.repeat(n_copies))
    whole = _gini_total(counts)
    information = _gini_total(np.array([len(pick) for pick in picks])) / whole if whole else len(rows) / table.n_rows
    return Sample(rows, strides[table.labels[rows]], information)


def _gini_total(counts: Array) -> float:
    """How much some rows can tell about their classes. With one rare class it is twice the rows of that class."""
    return float((counts * (1 - counts / counts.sum())).sum())


def _keys_of(table: Table, seed: int, runner: Runner) -> Array:
    """Give each row a number that sorts by class, and then by a hash of all else that the row holds."""
    label_bits = np.uint64(table.n_classes.bit_length())
    heaviest = 1.0 if table.weights is None else table.weights.max()

    def keys_of_block(block: slice) -> Array:
        columns = list(table.values[block].T)
        if table.targets is not None:
            columns.append(table.targets[block])
        if table.weights is not None:
            # Rounded, so that multiplying all weights by a constant changes no key.
            columns.append((table.weights[block] / heaviest).astype(np.float32).astype(float))
        hashes = np.full(block.stop - block.start, seed, np.uint64)
        for values in columns:
            hashes += np.where(values == values, values + 0.0, np.nan).view(np.uint64)
            for _ in range(2):
                hashes ^= hashes >> np.uint64(32)
                hashes *= MIXER
        return table.labels[block].astype(np.uint64) << (np.uint64(64) - label_bits) | hashes >> label_bits

    return filled(table.n_rows, np.uint64, runner, keys_of_block)
