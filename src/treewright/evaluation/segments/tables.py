"""The tables of segments, cut-offs, deciles and periods, as columns of figures."""

from functools import cached_property
from typing import Any

import numpy as np

from treewright.evaluation.scores import as_counts
from treewright.evaluation.segments.counting import Counts, Sums
from treewright.evaluation.segments.rates import (
    are_significant,
    have_shifted,
    intervals,
    ks_and_gini,
    p_values,
    ratio,
    stability_terms,
)
from treewright.model.nodes import TOLERANCE
from treewright.model.tree import Tree
from treewright.runtime import Array

Columns = dict[str, Any]

N_DECILES = 10


class SegmentTables:
    """Works out every table from the counts. Segments are in the order of ``indices``: by falling training rate.

    For a numeric target with no exposure, what is otherwise called a ``rate`` is a ``mean``, and there are no events.
    """

    def __init__(self, counts: Counts) -> None:
        self.counts, self.training, predictor = counts, counts.training, counts.training.predictor
        self.has_events = counts.event is not None or counts.exposure is not None
        self.rate = "rate" if self.has_events else "mean"
        is_listed = (counts.sums.all_rows.sum(axis=0) > 0) | (self.training.rows > 0)
        listed = np.flatnonzero(is_listed | (predictor.is_leaf if isinstance(predictor, Tree) else True))
        self.indices = listed[np.lexsort((predictor.numbers[listed], -self.training.rates[listed].round(12)))]
        self.numbers, self.scores = predictor.numbers[self.indices], self.training.rates[self.indices]
        self.by_period = counts.sums.at((slice(None), self.indices))
        self.sums = self.by_period.summed(axis=0)
        self.whole = self.sums.summed(axis=0)
        self.has_outcomes = bool(self.whole.rows)
        self.has_profits = counts.question.values is not None or counts.question.costs is not None

    @cached_property
    def segments(self) -> Columns:
        """A line for each segment. If any row has an outcome, only such rows count."""
        sums, training, rate = self.sums, self.training, self.rate
        old = {
            "training_rows": as_counts(training.rows[self.indices]),
            "training_share": training.shares[self.indices],
            f"training_{rate}": ratio(training.totals, training.weights)[self.indices],
        }
        if not self.has_outcomes:
            shares = self._population_shares(sums)
            sizes = self._sizes(sums.all_rows, sums.all_weight) | {"share": shares}
            return {"leaf": self.numbers, **sizes, "cumulative_share": shares.cumsum(), **old}
        shares, p = ratio(sums.size, self.whole.size), p_values(self.counts, sums, self.indices)
        table = {"leaf": self.numbers, **self._sizes(sums.rows, sums.weight, sums.size), "share": shares}
        table |= self._outcomes(sums, self.scores)
        if self.has_events:
            table["lift"] = ratio(table[rate], ratio(self.whole.total, self.whole.size))
        else:
            table["expected"] = self.scores
        table["cumulative_share"] = shares.cumsum()
        if self.has_events:
            table["capture"] = ratio(sums.total.cumsum(), self.whole.total)
        return table | old | {"p_value": p, "moved": are_significant(p)}

    @cached_property
    def cutoffs(self) -> Columns:
        """A line for accepting no segment, and one for each more. The events caught are those on the higher side."""
        step = 1 if self.counts.question.accept == "high" else -1
        taken = Sums(*(np.append(0, array[::step].cumsum()) for array in self.sums))
        table: Columns = {
            "leaf": [None, *self.numbers[::step].tolist()],
            "cutoff": np.append(np.nan, self.scores[::step]),
        }
        if not self.has_outcomes:
            return table | {
                "rows": as_counts(taken.all_rows),
                "accepted": ratio(taken.all_weight, taken.all_weight[-1]),
            }
        table |= {"rows": as_counts(taken.rows), "accepted": ratio(taken.size, taken.size[-1])}
        table[self.rate] = ratio(taken.total, taken.size)
        if self.has_events:
            caught = taken.total if step == 1 else taken.total[-1] - taken.total
            table |= {"caught": self._events(caught), "capture": ratio(caught, taken.total[-1])}
        if self.has_profits:
            best = np.argmax(taken.value >= taken.value.max() - TOLERANCE * np.abs(taken.value).max())
            table |= {"profit": taken.value, "best": np.arange(len(taken.value)) == best}
        return table

    @cached_property
    def deciles(self) -> Columns:
        """Tenths of the rows, from the highest training rate down. A segment that straddles two is shared out."""
        edges = np.linspace(0, self.whole.size, N_DECILES + 1)
        is_filled = self.sums.size > 0
        reached = np.append(0, self.sums.size[is_filled].cumsum())

        def shared_out(amounts: Array) -> Array:
            return np.diff(np.interp(edges, reached, np.append(0, amounts[is_filled].cumsum())))

        totals, sizes = shared_out(self.sums.total), np.diff(edges)
        table: Columns = {"decile": np.arange(1, N_DECILES + 1), "rows": shared_out(self.sums.rows)}
        table |= {"events": totals} if self.has_events else {}
        table |= {self.rate: totals / sizes, "expected": shared_out(self.scores * self.sums.size) / sizes}
        if self.has_events:
            table["lift"] = ratio(totals * N_DECILES, self.whole.total)
            table["capture"] = ratio(totals.cumsum(), self.whole.total)
        return table

    @cached_property
    def periods(self) -> Columns:
        """A line for each period and segment. ``psi`` is the period's, on each of its lines."""
        sums, (n_periods, n_segments) = self.by_period, self.by_period.rows.shape
        table: Columns = {
            "period": np.repeat(np.array(self.counts.periods, object), n_segments),
            "leaf": np.tile(self.numbers, n_periods),
        }
        figures = self._sizes(sums.all_rows, sums.all_weight) | {"share": self._population_shares(sums)}
        if self.has_outcomes:
            figures |= self._labelled(sums) | self._outcomes(sums, self.scores)
        table |= {name: column.ravel() for name, column in figures.items()}
        return table | {"psi": np.repeat(self.stability["psi"], n_segments)}

    @cached_property
    def stability(self) -> Columns:
        """A line for each period. ``expected`` is what its mix of segments would give at the training rates."""
        by_period, sums = self.by_period, self.by_period.summed(axis=1)
        table = {"period": np.array(self.counts.periods, object), **self._sizes(sums.all_rows, sums.all_weight)}
        table["psi"] = self._index_of(by_period)
        table["shifted"] = self._shifts(by_period)
        if not self.has_outcomes:
            return table | {"expected": self._population_shares(by_period) @ self.scores}
        table |= self._labelled(sums) | ({"events": self._events(sums.total)} if self.has_events else {})
        expected = ratio(by_period.size @ self.scores, sums.size)
        table[self.rate] = ratio(sums.total, sums.size)
        table["expected"] = np.where(sums.size > 0, expected, self._population_shares(by_period) @ self.scores)
        if self.counts.event is not None:
            found = [ks_and_gini(self.scores, *own) for own in zip(by_period.total, by_period.size, strict=True)]
            table |= {name: np.array([own[name] for own in found]) for name in ("ks", "gini")}
        return table

    @cached_property
    def figures(self) -> dict[str, float]:
        """The figures of all rows together, and those of the training rows."""
        whole, training, rate = self.whole, self.training, self.rate
        figures = {"rows": int(whole.rows if self.has_outcomes else whole.all_rows)}
        found: dict[str, Any] = {}
        if self.has_outcomes:
            found |= {"events": self._events(whole.total)} if self.has_events else {}
            found |= {rate: whole.total / whole.size, "expected": self.sums.size @ self.scores / whole.size}
        else:
            found["expected"] = self._population_shares(self.sums) @ self.scores
        found |= {"psi": self._index_of(self.sums), f"training_{rate}": training.base_rate}
        if self.counts.event is not None:
            found |= ks_and_gini(self.scores, self.sums.total, self.sums.size)
            old = ks_and_gini(training.rates, training.totals, training.weights * ~np.isnan(training.shares))
            found |= {f"training_{name}": value for name, value in old.items()}
        return figures | {name: np.asarray(value).item() for name, value in found.items()}

    @property
    def has_shifted(self) -> bool:
        """Whether the mix of segments in all rows together differs from that in training."""
        return bool(self._shifts(self.sums))

    def _population_shares(self, sums: Sums) -> Array:
        """The shares of all rows, whether or not their outcome is known."""
        return ratio(sums.all_weight, sums.all_weight.sum(axis=-1, keepdims=True))

    def _mixes(self, sums: Sums) -> tuple[Array, Array]:
        """The shares whose stability is measured: those of these rows, and those in training."""
        amounts, old = sums.all_weight, self.training.shares
        if self.counts.exposure is not None:
            # The training weights hold the exposure too, and new rows have none yet.
            amounts, old = sums.all_rows, self.training.rows / self.training.rows.sum()
        return ratio(amounts, amounts.sum(axis=-1, keepdims=True)), old[self.indices]

    def _index_of(self, sums: Sums) -> Array:
        return stability_terms(*self._mixes(sums)).sum(axis=-1)

    def _shifts(self, sums: Sums) -> Array:
        return have_shifted(*self._mixes(sums), sums.all_rows.sum(axis=-1), self.training.n_rows)

    def _sizes(self, rows: Array, weights: Array, exposures: Array | None = None) -> Columns:
        columns = {"rows": as_counts(rows)} | ({"weight": weights} if self.counts.is_weighted else {})
        return columns | ({} if exposures is None or self.counts.exposure is None else {"exposure": exposures})

    def _labelled(self, sums: Sums) -> Columns:
        return {"labelled": as_counts(sums.rows)} if self.whole.rows < self.whole.all_rows else {}

    def _outcomes(self, sums: Sums, centres: Array) -> Columns:
        low, high = intervals(self.counts, sums, centres)
        figures = {self.rate: ratio(sums.total, sums.size), f"{self.rate}_low": low, f"{self.rate}_high": high}
        return ({"events": self._events(sums.total)} if self.has_events else {}) | figures

    def _events(self, totals: Array) -> Array:
        return totals if self.counts.is_weighted else as_counts(totals)
