"""Holding rows out of a frame that may be on disk. They are the rows that ``treewright.split`` would pick."""

from collections.abc import Iterator

import numpy as np

from treewright.data.blocks import blocks, filled, row_numbers, rows_where, stable_order, taken
from treewright.data.columns import Values
from treewright.data.folds import held_out, shuffled_rows
from treewright.data.frames import Frame
from treewright.data.splitting import count_held_out
from treewright.runtime import Array, Runner
from treewright.scale.resources import CELLS_FOR_EACH_CLASS, spans_within_budget


class RowSubset(Frame):
    """Some of the rows of another frame. With a ``runner``, a column is copied within its budget."""

    def __init__(self, whole: Frame, rows: Array, runner: Runner | None = None) -> None:
        vars(self).update(vars(whole), n_rows=len(rows))
        self._whole, self._rows, self._runner = whole, rows, runner

    def values(self, position: int) -> Values:
        """A column's values in these rows."""
        return self._whole.values(position).take(self._rows, self._runner)

    def pieces(self, n_classes: int, runner: Runner) -> Iterator[Frame]:
        """The rows in pieces, each small enough to be scored within the budget."""
        spans = spans_within_budget(self.n_rows, len(self.names) + CELLS_FOR_EACH_CLASS * n_classes, runner)
        return (RowSubset(self._whole, self._rows[span]) for span in spans)


def holdout_split(frame: Frame, share: float, seed: int, strata: Array, runner: Runner) -> tuple[RowSubset, RowSubset]:
    """Split a frame into the rows to learn from and those to test on, with each stratum in its share."""
    count = count_held_out(frame.n_rows, share, seed)
    if runner.budget is None:
        is_held = held_out(shuffled_rows(frame.n_rows, seed, strata), count)
    else:
        is_held = _held_out_on_disk(strata, count, seed, runner)
    held = rows_where(is_held, runner)
    kept = rows_where(np.logical_not(is_held, out=is_held), runner)
    return RowSubset(frame, kept, runner), RowSubset(frame, held, runner)


def _held_out_on_disk(strata: Array, count: int, seed: int, runner: Runner) -> Array:
    n_rows = len(strata)
    order = row_numbers(n_rows, runner)
    np.random.default_rng(seed).shuffle(order)
    by_stratum = stable_order(taken(strata, order, runner), runner)
    is_held = filled(n_rows, bool, runner, lambda _: False)
    for picks in blocks(count):
        places = ((np.arange(picks.start, picks.stop) + 0.5) * n_rows / count).astype(np.intp)
        is_held[order[by_stratum[places].astype(np.intp)]] = True
    return is_held
