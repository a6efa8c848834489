"""The result of ``treewright.segments``."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from treewright.errors import TreewrightError, counted
from treewright.evaluation.segments.counting import Counts
from treewright.evaluation.segments.tables import Columns, SegmentTables
from treewright.files import PathLike, replacing, suffix_of
from treewright.show.conditions import Wording, printable
from treewright.show.figures import figure_name, rows_text
from treewright.show.models import headline
from treewright.show.printing import Block, PrintedResult, plain, records
from treewright.show.rules import rule_conditions
from treewright.show.segments.columns import Formats
from treewright.show.segments.findings import acceptance, findings, shift_in_words, subject_of
from treewright.show.segments.reasons import NO_RULE
from treewright.show.spreadsheet import csv_lines
from treewright.show.tables import TextTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from treewright.show.pictures.picture import Picture

MOST_LINES_SHOWN = 40
SUFFIXES = (".xlsx", ".csv")


class Segments(PrintedResult):
    """How the segments of a tree or a set of rules fare on some rows. It prints well.

    ``table``, ``cutoffs``, ``deciles``, ``periods`` and ``stability`` are pandas frames. ``figures`` has those of all
    rows together, and ``ks``, ``gini`` and ``psi`` are three of them.
    """

    def __init__(self, counts: Counts, source: str | None = None, most_lines: int | None = MOST_LINES_SHOWN) -> None:
        self._tables, self._source, self._most_lines = SegmentTables(counts), source, most_lines

    @property
    def figures(self) -> dict[str, float]:
        """The rows, the rate, the rate that was ``expected``, PSI, KS and Gini, and their like in training."""
        return dict(self._tables.figures)

    @property
    def ks(self) -> float:
        """The widest gap between the shares of events and of other rows above a cut-off. NaN without both sorts."""
        return self._tables.figures.get("ks", np.nan)

    @property
    def gini(self) -> float:
        """Twice the AUC less 1, with each row scored by its segment's training rate. NaN without both sorts."""
        return self._tables.figures.get("gini", np.nan)

    @property
    def psi(self) -> float:
        """The population stability index of all rows' shares among the segments, against the training rows'."""
        return self._tables.figures["psi"]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each segment, by falling training rate, with its conditions, and figures here and in training."""
        return pd.DataFrame(self._segments)

    @property
    def cutoffs(self) -> pd.DataFrame:
        """A row for accepting no segment, and one for each more, up to and including its ``leaf``."""
        return pd.DataFrame(self._tables.cutoffs).astype({"leaf": "Int64"})

    @property
    def deciles(self) -> pd.DataFrame:
        """A row for each tenth of the rows, from the highest training rate down."""
        return pd.DataFrame(self._with_outcomes("Deciles").deciles)

    @property
    def periods(self) -> pd.DataFrame:
        """A row for each period and segment, with its share and its rate, and the period's stability index."""
        return pd.DataFrame(self._with_periods().periods).infer_objects()

    @property
    def stability(self) -> pd.DataFrame:
        """A row for each period, with its stability index, its rate against the expected one, KS and Gini."""
        return pd.DataFrame(self._with_periods().stability).infer_objects()

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Picture | Any":
        """Draw each segment's rate beside that in training. ``path``, ``ax`` and the result are as for an estimator."""
        from treewright.show.segments.plots import rates_picture

        return rates_picture(self._with_outcomes("Rates")).sent(path, ax)

    def plot_cutoffs(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Picture | Any":
        """Draw the profit of each cut-off or, if no values or costs were given, the rate among those accepted."""
        from treewright.show.segments.plots import cutoffs_picture

        tables = self._with_outcomes("Cut-offs")
        return cutoffs_picture(tables, of_profits=tables.has_profits).sent(path, ax)

    def plot_deciles(self, path: PathLike | None = None, *, ax: "Axes | None" = None) -> "Picture | Any":
        """Draw each decile's rate beside the expected one."""
        from treewright.show.segments.plots import deciles_picture

        return deciles_picture(self._with_outcomes("Deciles")).sent(path, ax)

    def plot_periods(
        self, path: PathLike | None = None, *, ax: "Axes | None" = None, show: str = "share"
    ) -> "Picture | Any":
        """Draw the periods: ``show`` is each segment's ``"share"`` or its ``"rate"``, or else ``"psi"``."""
        from treewright.show.segments.plots import periods_picture

        if show in ("rate", "mean"):
            self._with_outcomes("Rates")
        return periods_picture(self._with_periods(), show).sent(path, ax)

    def save(self, path: PathLike) -> None:
        """Write an .xlsx workbook of all tables and pictures, or ``table`` alone as .csv."""
        check_suffix(path)
        if suffix_of(path) == ".csv":
            contents = b"".join(csv_lines(self._segments))
        else:
            from treewright.show.segments.workbook import workbook_of

            contents = workbook_of(self._tables, self._with_conditions(whole=False), self._source)
        with replacing(path) as stream:
            stream.write(contents)

    def to_dict(self) -> dict[str, Any]:
        """The figures and the tables in plain Python values, as JSON can hold them."""
        tables, model = self._tables, self._tables.counts.model
        target, event = model.schema.target, tables.counts.event
        parts = {"segments": self._segments, "cutoffs": tables.cutoffs}
        parts |= {"deciles": tables.deciles} if tables.has_outcomes else {}
        parts |= {"stability": tables.stability, "periods": tables.periods} if tables.counts.periods else {}
        event_class = None if event is None else target.classes[event]
        about = {"learner": model.learner, "target": target.name, "event": event_class}
        return plain(about | tables.figures | {name: records(columns) for name, columns in parts.items()})

    def blocks(self) -> Iterator[Block]:
        """The main figures, the segments, the cut-offs if they have profits, and the periods."""
        tables, rate = self._tables, self._tables.rate
        rows = rows_text(int(tables.figures["rows"]), tables.counts.is_weighted)
        yield f"{headline(tables.counts.model)}. The {subject_of(tables)}, on {rows}:"
        yield "\n".join(self._figure_lines())
        names = ["leaf", "rows", "exposure", "share", "events", rate, f"{rate}_low", f"{rate}_high", "lift", "capture"]
        names += ["training_share"] * (not tables.has_outcomes) + [f"training_{rate}", "moved", "conditions"]
        yield from self._grid(self._with_conditions(whole=False, most=self._most_lines), names, "segment")
        if "profit" in tables.cutoffs:
            yield f"Cut-offs, {acceptance(tables)}:"
            yield from self._grid(tables.cutoffs, ["leaf", "accepted", rate, "capture", "profit", "best"], "cut-off")
        if tables.counts.periods:
            yield f"By {printable(str(tables.counts.question.by))}:"
            yield from self._grid(tables.stability, ["period", "rows", "psi", rate, "expected", "gini"], "period")
        if found := "\n".join(findings(tables)):
            yield found

    def _figure_lines(self) -> Iterator[str]:
        figures, rate, write = self._tables.figures, self._tables.rate, Formats(self._tables).text
        texts = {name: write(name, value) for name, value in figures.items()}
        expected = f"{texts['expected']} from these rows' segments. In training: {texts[f'training_{rate}']}."
        start = f"{rate.title()}: {texts[rate]}. Expected" if rate in texts else f"Expected {rate}"
        yield f"{start}: {expected}"
        if not np.isnan(self.ks):
            yield "KS: {ks}. Gini: {gini}. In training: {training_ks} and {training_gini}.".format(**texts)
        yield f"PSI: {texts['psi']} ({shift_in_words(self.psi, self._tables.has_shifted)})."

    def _grid(self, columns: Columns, names: list[str], noun: str) -> Iterator[Block]:
        write, n_lines = Formats(self._tables).text, len(columns[names[0]])
        names = [name for name in names if name in columns and (name != "moved" or columns[name].any())]
        cells = {name: [write(name, value) for value in columns[name][: self._most_lines]] for name in names}
        if (low := f"{self._tables.rate}_low") in cells:
            ends = zip(cells[low], cells.pop(low.replace("low", "high")), strict=True)
            cells[low] = ["-" if start == "-" else f"{start} to {end}" for start, end in ends]
        titles = {low: "95% interval", "moved": "", "best": "", f"training_{self._tables.rate}": "training"}
        alignments = "".join("<" if name in ("conditions", "period", "moved", "best") else ">" for name in cells)
        yield TextTable.of_columns(((titles.get(name, figure_name(name)), cells[name]) for name in cells), alignments)
        if n_hidden := n_lines - len(cells[names[0]]):
            yield f"Not shown: {counted(n_hidden, f'more {noun}')}. The workbook and the frames have all."

    @cached_property
    def _segments(self) -> Columns:
        return self._with_conditions(whole=True)

    def _with_conditions(self, *, whole: bool, most: int | None = None) -> Columns:
        tables, predictor = self._tables, self._tables.training.predictor
        texts = rule_conditions(predictor, tables.indices[:most], Wording(predictor.schema, whole=whole), NO_RULE)
        return {"leaf": tables.numbers, "conditions": np.array(texts, object)} | tables.segments

    def _with_outcomes(self, subject: str) -> SegmentTables:
        if not self._tables.has_outcomes:
            name = self._tables.counts.model.schema.target.name
            raise TreewrightError(f"{subject} need outcomes, and no row has a known {name!r}. Give rows that do.")
        return self._tables

    def _with_periods(self) -> SegmentTables:
        if not self._tables.counts.periods:
            raise TreewrightError("These rows were not divided into periods. Name a column for that, as in by='month'.")
        return self._tables


def check_suffix(path: PathLike) -> None:
    """Refuse a file's name that ``Segments.save`` has no format for."""
    if suffix_of(path) not in SUFFIXES:
        raise TreewrightError(
            f"Cannot tell what to write to {path!s:.80}. End the name in .xlsx for the workbook, or in .csv for the "
            "table of segments."
        )
