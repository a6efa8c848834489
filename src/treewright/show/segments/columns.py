"""How each column of the tables of segments is written, in text and in a workbook."""

import math
from typing import Any

from treewright.evaluation.segments.tables import SegmentTables
from treewright.show.conditions import printable
from treewright.show.events import rate_decimals
from treewright.show.figures import amount, fixed, percent, rounded

_SHARES = ("share", "cumulative_share", "capture", "accepted", "training_share")
_COUNTS = ("rows", "labelled", "training_rows", "events", "caught", "weight", "exposure")
_RATES = ("rate", "rate_low", "rate_high", "training_rate", "expected", "cutoff")
_MEANS = ("mean", "mean_low", "mean_high", "training_mean")
_INDICES = ("psi", "ks", "gini", "training_ks", "training_gini", "p_value")
FLAGS = ("moved", "best")


class Formats:
    """Writes the figures of one analysis. Rates of an event are percentages, and other rates and means are numbers."""

    def __init__(self, tables: SegmentTables) -> None:
        self.are_percentages = tables.counts.event is not None
        scores = tables.scores
        # Enough decimals to tell the segments apart.
        if self.are_percentages:
            self._decimals = rate_decimals(tables.training.base_rate)
        else:
            scale = float(scores.max() - scores.min()) or abs(float(scores.max())) or 1.0
            self._decimals = min(max(3 - math.floor(math.log10(scale)), 0), 15)

    def text(self, name: str, value: Any) -> str:
        """A cell of a printed table."""
        if name in FLAGS:
            return name if value else ""
        if value is None or value != value:
            return "none" if name == "leaf" else "-"
        if name in _RATES + _MEANS:
            return percent(value, self._decimals) if self.are_percentages else f"{value:,.{self._decimals}f}"
        if name in _SHARES:
            return percent(value, 1)
        if name in _COUNTS:
            return amount(value, ",")
        if name == "profit":
            return f"{value:,.0f}" if abs(value) >= 1000 else rounded(value)
        return fixed(value, 3 if name in _INDICES else 2) if name in (*_INDICES, "lift") else printable(value)

    def number_format(self, name: str, values: list[Any]) -> str:
        """A spreadsheet's format for a column."""
        decimals = "." + "0" * self._decimals if self._decimals else ""
        if name in _RATES + _MEANS:
            return f"0{decimals}%" if self.are_percentages else f"#,##0{decimals}"
        if name in (*_COUNTS, "profit"):
            is_coarse = all(value == round(value) for value in values) or max(map(abs, values)) >= 10_000
            return "#,##0" if is_coarse else "#,##0.00" if name == "profit" else "#,##0.0"
        return "0.0%" if name in _SHARES else "0.000" if name in _INDICES else "0.00" if name == "lift" else "General"
