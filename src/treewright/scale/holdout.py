"""Holding rows out of a frame that may be on disk. They are those after a date, or those that ``split`` would pick."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from treewright.data.blocks import blocks, filled, row_numbers, rows_where, stable_order, taken
from treewright.data.columns import Values
from treewright.data.folds import held_out, shuffled_rows
from treewright.data.frames import Frame
from treewright.data.matching import number_in
from treewright.data.splitting import count_held_out
from treewright.data.training import column_of
from treewright.errors import TreewrightError, counted, notice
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


class Boundary(NamedTuple):
    """A moment that parts earlier rows from later ones, as an ``option`` gave it."""

    option: str
    column: str
    text: str

    @classmethod
    def parse(cls, option: str, entry: str) -> Self:
        """Read ``COLUMN=DATE``."""
        column, _, text = (part.strip() for part in entry.rpartition("="))
        if not (column and text):
            raise TreewrightError(f"Cannot read {option} {entry}. Write COLUMN=DATE, as in {option} month=2024-09.")
        return cls(option, column, text)

    def sides(self, frame: Frame) -> tuple[Array, Array]:
        """Which rows are up to it, and which after it. A day, a month, a quarter or a year is taken to its end."""
        values = column_of(frame, self.column, "the dates")
        if values.column.has_levels:
            raise TreewrightError(
                f"{self.option} needs dates or numbers, and {self.column!r} was read as categories. Write its dates as "
                "2024-09-30 or 2024-09, or name another column."
            )
        last = _end_of(self.text) if values.column.kind == "date" else number_in(self.text)
        if last is None:
            example = "a date such as 2024-09-30, 2024-09 or 2024Q3" if values.column.kind == "date" else "a number"
            raise TreewrightError(f"Cannot compare {self.column!r} with {self.text!r}. Give {self.option} {example}.")
        return values.data <= last, values.data > last


def _end_of(text: str) -> float | None:
    """The last moment of a period, in seconds. The year must come first, since 01/02/2024 may be either of two days."""
    import pandas as pd

    try:
        end = pd.Period(text).end_time if text[:4].isdecimal() else None
    except ValueError:
        return None
    return None if end is None else (end.floor("ms") - pd.Timestamp(0)).total_seconds()


def split_after(frame: Frame, boundary: Boundary, runner: Runner) -> tuple[RowSubset, RowSubset]:
    """Split a frame into the rows to learn from and the later ones to test on. A row with no date is in neither."""
    earlier, later = (rows_where(is_wanted, runner) for is_wanted in boundary.sides(frame))
    if not (len(earlier) and len(later)):
        raise TreewrightError(
            f"{'No' if len(earlier) else 'Every'} row has {boundary.column!r} after {boundary.text}, which leaves "
            f"nothing to {'test on' if len(earlier) else 'learn from'}. Choose a date within the table's."
        )
    if n_undated := frame.n_rows - len(earlier) - len(later):
        notice(f"Left out {counted(n_undated, 'row')} whose {boundary.column!r} is unknown.")
    return RowSubset(frame, earlier, runner), RowSubset(frame, later, runner)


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
