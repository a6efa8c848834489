"""The report's sections on segments, cut-offs and periods. table.js shows the first two tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from treewright.errors import counted
from treewright.evaluation.segments.counting import Counts, SegmentCounter, Sums
from treewright.evaluation.segments.question import Question
from treewright.evaluation.segments.rates import LARGE_SHIFT, SOME_SHIFT
from treewright.evaluation.segments.tables import Columns, SegmentTables
from treewright.learn.reviewing import Labelled
from treewright.model.model import Model
from treewright.model.rules import RuleSet
from treewright.model.segments import training_figures
from treewright.model.tree import Tree
from treewright.show.conditions import printable
from treewright.show.figures import figure_name
from treewright.show.report.markup import Html, Section, image, joined, note, paragraph, scripted_table, table, tag
from treewright.show.report.phrases import Phrases
from treewright.show.segments.columns import Formats
from treewright.show.segments.findings import acceptance, findings, subject_of
from treewright.show.segments.reasons import NO_RULE
from treewright.show.tables import TextTable

MEANINGS = {
    "share": "Share is its part of all rows.",
    "interval": "The 95% interval is where its figure for all such rows is likely to lie.",
    "lift": "Lift is its rate over the rate of all rows, so 2 is twice as often.",
    "capture": "Capture is the part of all events that is in this segment and those above it.",
    "moved": "A segment has moved if it differs from training by more than chance allows.",
}
PERIOD_TERMS = (
    "PSI, the population stability index, says how far the mix of segments is from that in training: below "
    f"{SOME_SHIFT} is stable, and above {LARGE_SHIFT} is a large shift. Expected is what that mix gave in training."
)
GINI = " Gini says how well the segments rank the rows: 0 by guessing, and 1 at best."


def segment_tables(model: Model, rows: Labelled | None, question: Question) -> SegmentTables | None:
    """The segments on some rows, or else on the training rows. Only one tree or rule set with a rate has any."""
    target = model.schema.target
    has_segments = isinstance(model.predictor, Tree | RuleSet) and (target.is_numeric or target.event is not None)
    # If something was asked of a model that has none, the counter says why it cannot be answered.
    if rows is not None and (has_segments or question != Question()):
        counter = SegmentCounter(model, question)
        counter.add(rows)
        return SegmentTables(counter.result())
    if not has_segments or not (training := training_figures(model, target.event_label)).are_exact:
        return None
    counts, weights, nothing = training.rows, training.weights, np.zeros(len(training.rows))
    sums = Sums(counts, weights, counts, weights, weights, weights, training.totals, training.squares, nothing)
    event, question, sums = target.event_label, Question(accept="low"), sums.at(np.newaxis)
    return SegmentTables(Counts(model, question, event, target.exposure, training, [], sums, training.is_weighted))


class SegmentSections:
    """Words the tables. ``rows`` says which rows they count, or is ``None`` for the model's own training figures."""

    def __init__(self, tables: SegmentTables, rows: str | None, phrases: Phrases) -> None:
        self._tables, self._rows, self._phrases = tables, rows, phrases
        self._write, self._rate = Formats(tables).text, tables.rate
        self._noun = "leaf" if isinstance(tables.training.predictor, Tree) else "rule"
        self._has_cutoffs = tables.has_events or tables.has_profits

    def sections(self) -> Iterator[Section]:
        """The segments; their cut-offs, unless they are merely of means; and the periods, if there are any."""
        yield Section("segments", "Segments", self._segments())
        if self._has_cutoffs:
            yield Section("cutoffs", "Cut-offs", self._cutoffs())
        if self._tables.counts.periods:
            yield Section("periods", "Periods", self._periods())

    def listings(self) -> dict[str, Any]:
        """The columns of the tables that the script shows, by the tables' ids."""
        listings = {"segments": self._segment_columns()}
        if self._has_cutoffs:
            table, rate = self._tables.cutoffs, self._rate
            titles = {"leaf": f"as far as {self._noun}", rate: f"{rate} among them", "best": "note"}
            names = (name for name in ("leaf", "rows", "accepted", rate, "capture", "profit", "best") if name in table)
            listings["cutoffs"] = [self._column(table, name, titles.get(name, name)) for name in names]
        return listings

    @property
    def _names(self) -> list[str]:
        """The figures that the table of segments shows."""
        table, tested = self._tables.segments, self._rows is not None
        names = ["rows", "share", self._rate, *["interval", f"training_{self._rate}"] * tested, "lift", "capture"]
        names += ["moved"] if tested and table["moved"].any() else []
        return [name for name in names if name in table or name == "interval"]

    def _segments(self) -> Html:
        tables = self._tables
        rows = self._rows or f"the {counted(int(tables.figures['rows']), 'training row')}"
        own = "the leaf where it ends" if self._noun == "leaf" else "the rule that decides it, whatever others it meets"
        what = [f"Each row falls in one segment: {own}."]
        what.append(f"The table gives the {subject_of(tables)} in each, on {rows}.")
        what += ["A row with that outcome is called an event."] * (tables.counts.event is not None)
        what.append(f"The segment with the highest {self._rate} in training comes first.")
        found = list(findings(tables, compares=self._rows is not None))
        terms = " ".join(MEANINGS[name] for name in self._names if name in MEANINGS)
        return joined([paragraph(*what), paragraph(*found), note(terms), scripted_table("segments")])

    def _segment_columns(self) -> list[dict[str, Any]]:
        tables, rate, write, predictor = self._tables, self._rate, self._write, self._tables.training.predictor
        ends = zip(tables.segments[f"{rate}_low"], tables.segments[f"{rate}_high"], strict=True)
        intervals = ["-" if np.isnan(low) else f"{write(rate, low)} to {write(rate, high)}" for low, high in ends]
        table = tables.segments | {"interval": intervals}
        titles = {"interval": "95% interval", f"training_{rate}": "in training", "moved": "note"}
        conditions = {"name": "conditions", "texts": self._phrases.of_segments(predictor, tables.indices, NO_RULE)}
        figures = (self._column(table, name, titles.get(name, name)) for name in self._names)
        return [self._column(table, "leaf", self._noun), conditions, *figures]

    def _column(self, table: Columns, name: str, title: str) -> dict[str, Any]:
        texts = [self._phrases[self._write(name, one)] for one in table[name]]
        column: dict[str, Any] = {"name": title, "texts": texts}
        if name not in ("interval", "moved", "best"):
            column["values"] = [float(f"{one:.8g}") for one in np.array(table[name], float).tolist()]
        return column | {"hasBars": title == self._rate}

    def _cutoffs(self) -> Html:
        tables = self._tables
        side = "among those accepted" if tables.counts.question.accept == "high" else "among those turned away"
        terms = f"Accepted is the share of rows so far. Capture is the part of all events that is {side}."
        what = f"A cut-off accepts some segments and turns the rest away. Each line adds one, {acceptance(tables)}."
        parts = [paragraph(what), note(terms), scripted_table("cutoffs")]
        if self._rows is not None:
            from treewright.show.segments.plots import cutoffs_picture

            parts.append(tag("figure", image(cutoffs_picture(tables, of_profits=tables.has_profits), "The cut-offs")))
        return joined(parts)

    def _periods(self) -> Html:
        from treewright.show.segments.plots import periods_picture

        tables = self._tables
        names = [name for name in ("period", "rows", "psi", self._rate, "expected", "gini") if name in tables.stability]
        columns = ((figure_name(name), [self._write(name, one) for one in tables.stability[name]]) for name in names)
        grid = table(TextTable.of_columns(columns, "<".ljust(len(names), ">")), "Periods")
        pictures = (
            image(periods_picture(tables, show), f"Each segment's {show} by period") for show in ("share", self._rate)
        )
        what = paragraph(f"The same rows, by {printable(str(tables.counts.question.by))}.")
        return joined([what, note(PERIOD_TERMS + GINI * ("gini" in names)), grid, tag("figure", *pictures)])
