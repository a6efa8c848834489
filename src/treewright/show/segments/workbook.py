"""The workbook of an analysis of segments: a summary, the model's picture, and each table with its plots."""

import io
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import xlsxwriter

from treewright.errors import TreewrightError, counted
from treewright.evaluation.segments.rates import ratio
from treewright.evaluation.segments.tables import Columns, SegmentTables
from treewright.model.rules import RuleSet
from treewright.runtime import Array
from treewright.show.colours import FAINT, INK, LINE, MUTED, WHITE, rate_fill
from treewright.show.conditions import printable
from treewright.show.figures import figure_name
from treewright.show.models import headline
from treewright.show.pictures.models import PlotOptions, model_scene
from treewright.show.pictures.picture import Picture
from treewright.show.prediction_files import MOST_CELL_CHARACTERS
from treewright.show.segments import plots
from treewright.show.segments.columns import FLAGS, Formats
from treewright.show.segments.findings import acceptance, findings, shift_in_words, subject_of

# A workbook is for reading. These keep it quick to write, and within Excel's limits.
MOST_SEGMENTS, MOST_PERIOD_CELLS = 10_000, 250_000
# Widths are in characters, and heights in points.
FIGURE_WIDTH, CONDITIONS_WIDTH, LINE_HEIGHT = 10, 64, 15
PICTURE_SCALE = 0.8
# A sheet that is no longer than this is printed on one page.
MOST_LINES_ON_PAGE = 70
MARKED = {"bg_color": rate_fill(0.45), "bold": True}


def workbook_of(tables: SegmentTables, segments: Columns, source: str | None) -> bytes:
    """The contents of an .xlsx file. ``segments`` is the table of segments with their conditions."""
    n_segments, n_periods = len(tables.indices), len(tables.counts.periods)
    if n_segments > MOST_SEGMENTS or n_segments * n_periods > MOST_PERIOD_CELLS:
        raise TreewrightError(
            f"A workbook holds up to {MOST_SEGMENTS:,} segments, and {MOST_PERIOD_CELLS:,} of segments times periods. "
            f"This has {n_segments:,} in {counted(max(n_periods, 1), 'period')}. Fit a smaller tree, or write a .csv."
        )
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as file:
        book = _Book(file, Formats(tables))
        _summary(book, tables, segments, source)
        _model(book, tables)
        _segments(book, tables, segments)
        _cutoffs(book, tables, segments)
        if tables.has_outcomes:
            _deciles(book, tables)
        if n_periods:
            _periods(book, tables)
        for sheet in book.sheets:
            sheet.finish()
    return stream.getvalue()


def _summary(book: "_Book", tables: SegmentTables, segments: Columns, source: str | None) -> None:
    counts, figures, rate = tables.counts, tables.figures, tables.rate
    sheet = book.sheet("Summary", f"Segments by the {subject_of(tables)}", [24, 13, 13, 76])
    sheet.note(headline(counts.model) + "." + ("" if source is None else f" Rows from {printable(source)}."))
    sheet.row += 1
    if len(tables.indices) > 1:
        for end, at in (("highest", 0), ("lowest", -1)):
            figure = book.formats.text(rate, tables.scores[at])
            where = f"leaf {segments['leaf'][at]}: {segments['conditions'][at]}"
            sheet.note(f"The {end} {rate} in training, {figure}, is that of {where}.", font_color=INK)
    for finding in findings(tables):
        sheet.note(finding, font_color=INK)
    shift = shift_in_words(figures["psi"], tables.has_shifted)
    meanings = {
        "rows": "Rates and shares are weighted." if counts.is_weighted else "",
        "events": "",
        rate: f"The {subject_of(tables)}.",
        "expected": f"What these rows' segments would give at their training {rate}s.",
        "ks": "The widest gap between the shares of events and of other rows above a cut-off.",
        "gini": "How well the segments rank the rows: 0 is chance, and 1 is perfect.",
        "psi": f"How far the mix of segments is from that in training: {shift}.",
    }
    old = figures | {"training_rows": tables.training.n_rows}
    sheet.row += 1
    sheet.headings(["", "These rows", "Training", ""], [False, True, True, False])
    for name in (name for name in meanings if name in figures or f"training_{name}" in old):
        pair = [figures.get(name), old.get(f"training_{name}")]
        number_format = book.formats.number_format(name, [value for value in pair if value is not None])
        sheet.cell(0, _capitalised(figure_name(name)), bold=True)
        for column, value in enumerate(pair, 1):
            sheet.cell(column, value, num_format=number_format)
        sheet.cell(3, meanings[name], font_color=MUTED, indent=1)
        sheet.row += 1
    if tables.has_outcomes:
        sheet.pictures([plots.rates_picture(tables)])


def _model(book: "_Book", tables: SegmentTables) -> None:
    sheet = book.sheet("Rules" if isinstance(tables.training.predictor, RuleSet) else "Tree", "", [])
    model = tables.counts.model
    if tables.counts.event is not None:
        model = model.with_event(tables.counts.event)
    picture = Picture.of(model_scene(model, PlotOptions()))
    sheet.pictures([picture], scale=1.0)
    if picture.height > picture.width:
        sheet.page.set_portrait()


def _segments(book: "_Book", tables: SegmentTables, segments: Columns) -> None:
    widths = [FIGURE_WIDTH + (2 if name == "cumulative_share" else -1) for name in list(segments)[2:]]
    rate = tables.rate
    sheet = book.sheet("Segments", f"Segments, by falling training {rate}", [6, CONDITIONS_WIDTH, *widths])
    if tables.has_outcomes:
        sheet.note(
            f"Low and high bound the {rate}'s 95% interval. A segment has moved if its {rate} differs from that in "
            "training by more than chance allows, given the number of segments."
        )
    if isinstance(predictor := tables.training.predictor, RuleSet):
        by_vote, by_order = "the narrowest rule of the class that wins its vote", "the lowest-numbered rule it meets"
        sheet.note(f"A row may meet several rules. Its segment is {by_vote if predictor.voting else by_order}.")
    elif predictor.shares_rows or len(predictor.surrogates):
        sheet.note("A row with an unknown value may belong to a segment without meeting all of its conditions.")
    sheet.page.freeze_panes(sheet.row + 2, 2)
    sheet.page.repeat_rows(sheet.row + 1)
    first = sheet.table(segments, marked_rows=segments.get("moved"), marked_columns=["moved"])
    for name in (rate, f"training_{rate}"):
        if name in segments:
            sheet.colour_scale(first, list(segments).index(name), 1, tables.training.base_rate, tables.scores)


def _cutoffs(book: "_Book", tables: SegmentTables, segments: Columns) -> None:
    table, question, rate = tables.cutoffs, tables.counts.question, tables.rate
    sheet = book.sheet("Cut-offs", f"Cut-offs, {acceptance(tables)}", [*[FIGURE_WIDTH] * len(table), CONDITIONS_WIDTH])
    caught = "among them" if question.accept == "high" else "among the rows that are declined"
    sheet.note(
        f"Each line accepts its leaf and all those above it. The cut-off is that leaf's training {rate}."
        + f" The {rate} is that of the rows accepted." * tables.has_outcomes
        + f" The events caught are those {caught}." * ("caught" in table)
    )
    if "profit" in table:
        sheet.note(_profit_note(tables))
    conditions = dict(zip(tables.numbers.tolist(), segments["conditions"], strict=True))
    table = table | {"leaf": ["none", *table["leaf"][1:]], "conditions": [conditions.get(n, "") for n in table["leaf"]]}
    sheet.table(table, marked_rows=table.get("best"), marked_columns=table)
    if tables.has_outcomes:
        kinds = [True, False] if tables.has_profits else [False]
        sheet.pictures([plots.cutoffs_picture(tables, of_profits=kind) for kind in kinds])


def _profit_note(tables: SegmentTables) -> str:
    question = tables.counts.question
    if isinstance(question.values, str):
        return f"The profit is the sum of {printable(question.values)} over the rows accepted."
    if question.values:
        target = printable(tables.counts.model.schema.target.name)
        worth = ", ".join(f"{value:,.10g} if {target} = {printable(name)}" for name, value in question.values.items())
        return f"The profit takes each row that is accepted to be worth {worth}."
    costs = (question.costs or {}).items()
    listed = ", ".join(f"{cost:,.10g} for taking {printable(a)} for {printable(b)}" for (a, b), cost in costs)
    return f"The profit is the cost saved against accepting no row. An error costs {listed}; any other costs 1."


def _deciles(book: "_Book", tables: SegmentTables) -> None:
    sheet = book.sheet("Deciles", f"Deciles, from the highest training {tables.rate} down", [FIGURE_WIDTH + 3] * 7)
    sheet.note("A segment that straddles two deciles is shared between them in proportion.")
    sheet.table(tables.deciles)
    sheet.pictures([plots.deciles_picture(tables)])


def _periods(book: "_Book", tables: SegmentTables) -> None:
    table, sums, by = tables.stability, tables.by_period, printable(str(tables.counts.question.by))
    names = [printable(period) for period in tables.counts.periods]
    width = min(max(FIGURE_WIDTH - 1, *(len(name) + 2 for name in names)), 40)
    sheet = book.sheet("Periods", f"Stability by {by}", [width, *[FIGURE_WIDTH + 4] * max(len(table), 9)])
    sheet.note(
        f"PSI compares the mix of segments with that in training. Expected is what that mix would give at the "
        f"training {tables.rate}s."
    )
    shifts = {"psi": table["psi"], "population": list(map(shift_in_words, table["psi"], table["shifted"]))}
    first = {"period": names, "rows": table["rows"], **shifts}
    rest = {name: column for name, column in table.items() if name not in (*first, "shifted")}
    sheet.table(first | rest, marked_rows=table["shifted"], marked_columns=shifts)
    sheet.pictures([plots.periods_picture(tables, show) for show in ("psi", "share")])

    matrices = {"share": ratio(sums.all_weight, sums.all_weight.sum(axis=1, keepdims=True))}
    matrices |= {tables.rate: ratio(sums.total, sums.size)} if tables.has_outcomes else {}
    sheet = book.sheet("Segments by period", f"Each segment by {by}", [7, FIGURE_WIDTH, *[min(width, 24)] * len(names)])
    sheet.page.freeze_panes(0, 2)
    for figure, matrix in matrices.items():
        sheet.row += 1
        sheet.page.write_string(sheet.row, 0, _capitalised(figure), book.style(bold=True, font_size=12))
        sheet.row += 1
        sheet.headings(["Leaf", "Training", *names], [True] * (len(names) + 2))
        first_row, number_format = sheet.row, book.formats.number_format(figure, [])
        lines = np.column_stack([tables.segments[f"training_{figure}"], matrix.T]).tolist()
        for leaf, line in zip(tables.numbers.tolist(), lines, strict=True):
            sheet.cell(0, leaf)
            for column, value in enumerate(line, 1):
                sheet.cell(column, value, num_format=number_format, bold=column == 1)
            sheet.row += 1
        if figure != "share":
            sheet.colour_scale(first_row, 1, len(names) + 1, tables.training.base_rate, tables.scores)
    if tables.has_outcomes:
        sheet.pictures([plots.periods_picture(tables, "rate")])


class _Book:
    """A workbook, with its sheets and one style for each look."""

    def __init__(self, file: Any, formats: Formats) -> None:
        self.file, self.formats = file, formats
        self.sheets: list[_Sheet] = []
        self._styles: dict[tuple[Any, ...], Any] = {}

    def style(self, **look: Any) -> Any:
        """The cell format with these properties, made when first wanted."""
        if (key := tuple(sorted(look.items()))) not in self._styles:
            self._styles[key] = self.file.add_format({"font_color": INK, "valign": "vcenter"} | look)
        return self._styles[key]

    def sheet(self, name: str, title: str, widths: Sequence[int]) -> "_Sheet":
        """Add a sheet, with the widths of its columns."""
        self.sheets.append(_Sheet(self, name, title, widths))
        return self.sheets[-1]


class _Sheet:
    """Writes a sheet from the top down. Text goes in by ``write_string``, so none becomes a formula or a link."""

    def __init__(self, book: _Book, name: str, title: str, widths: Sequence[int]) -> None:
        self._book, self._widths, self.row = book, list(widths), 0
        self.page = page = book.file.add_worksheet(name)
        page.hide_gridlines(2)
        page.set_landscape()
        page.set_paper(9)
        page.set_margins(0.5, 0.5, 0.5, 0.7)
        page.set_footer("&L&A&RPage &P of &N")
        if title:
            page.set_row(0, 26)
            page.write_string(0, 0, title[:MOST_CELL_CHARACTERS], book.style(bold=True, font_size=15))
            self.row = 1

    def finish(self) -> None:
        """Set the widths of the columns, and the number of printed pages."""
        for column, width in enumerate(self._widths):
            self.page.set_column(column, column, width)
        self.page.fit_to_pages(1, 1 if self.row <= MOST_LINES_ON_PAGE else 0)

    def note(self, text: str, font_color: str = MUTED) -> None:
        """Write a paragraph across the columns."""
        style = self._book.style(font_color=font_color, text_wrap=True, valign="top")
        # Across more columns than this, a note would not fit a screen.
        last = min(len(self._widths), 11) - 1
        self.page.merge_range(self.row, 0, self.row, last, "", style)
        self.page.write_string(self.row, 0, text[:MOST_CELL_CHARACTERS], style)
        self._fit_height(text, sum(self._widths[: last + 1]))
        self.row += 1

    def headings(self, names: Sequence[str], are_figures: Sequence[bool]) -> None:
        """Write a row of headings."""
        for column, (name, is_figure) in enumerate(zip(names, are_figures, strict=True)):
            look = {"bold": True, "font_color": WHITE, "bg_color": INK, "text_wrap": True}
            self.cell(column, name, **look, **({"align": "right"} if is_figure else {"indent": 1} if column else {}))
        self.page.set_row(self.row, 2 * LINE_HEIGHT + 2)
        self.row += 1

    def cell(self, column: int, value: Any, **look: Any) -> None:
        """Write one cell of the current row."""
        style = self._book.style(bottom=1, bottom_color=LINE, **look)
        if isinstance(value, str) and value:
            self.page.write_string(self.row, column, value[:MOST_CELL_CHARACTERS], style)
        elif isinstance(value, int | float) and math.isfinite(value):
            self.page.write_number(self.row, column, value, style)
            # A number that is too wide for its column would be shown as ####.
            n_decimals = len(look.get("num_format", "").partition(".")[2])
            self._widths[column] = max(self._widths[column], len(f"{value:,.{n_decimals}f}") + 2)
        else:
            self.page.write_blank(self.row, column, None, style)

    def table(self, columns: Columns, marked_rows: Array | None = None, marked_columns: Collection[str] = ()) -> int:
        """Write a table, and return its first row. Cells in both the marked rows and the marked columns stand out."""
        cells = {name: own.tolist() if isinstance(own, np.ndarray) else own for name, own in columns.items()}
        cells |= {name: ["yes" if flag else "" for flag in cells[name]] for name in FLAGS if name in cells}
        self.row += 1
        are_figures = [not isinstance(own[-1], str) for own in cells.values()]
        self.headings([_capitalised(figure_name(name)) for name in cells], are_figures)
        first, looks = self.row, list(self._looks(cells, are_figures))
        for at, line in enumerate(zip(*cells.values(), strict=True)):
            marked = marked_columns if marked_rows is not None and marked_rows[at] else ()
            for column, (name, value, look) in enumerate(zip(cells, line, looks, strict=True)):
                self.cell(column, value, **look, **(MARKED if name in marked else {}))
            if "conditions" in cells:
                self._fit_height(cells["conditions"][at], CONDITIONS_WIDTH)
            self.row += 1
        return first

    def _looks(self, cells: Columns, are_figures: Sequence[bool]) -> Iterator[dict[str, Any]]:
        for column, ((name, own), is_figure) in enumerate(zip(cells.items(), are_figures, strict=True)):
            look: dict[str, Any] = {"text_wrap": True, "indent": min(column, 1)}
            if is_figure:
                look = {"num_format": self._book.formats.number_format(name, own), "align": "right"}
            yield look | ({"bg_color": FAINT} if name.startswith("training_") else {})

    def colour_scale(self, first: int, column: int, width: int, centre: float, rates: Any) -> None:
        """Colour the rates from row ``first`` to here, from blue through white at the base rate to red."""
        scale: dict[str, Any] = {"type": "3_color_scale"}
        ends = {"min": (rates.min(), rate_fill(-0.8)), "mid": (centre, WHITE), "max": (rates.max(), rate_fill(1.0))}
        for end, (value, colour) in ends.items():
            scale |= {f"{end}_type": "num", f"{end}_value": float(value), f"{end}_color": colour}
        if rates.min() < centre < rates.max():
            self.page.conditional_format(first, column, self.row - 1, column + width - 1, scale)

    def pictures(self, pictures: Sequence[Picture], scale: float = PICTURE_SCALE) -> None:
        """Put pictures side by side below what is there."""
        self.row, left = self.row + bool(self.row), 0.0
        for picture in pictures:
            place = {"x_scale": scale, "y_scale": scale, "x_offset": round(left * 4 / 3), "object_position": 2}
            image = {"image_data": io.BytesIO(picture.to_bytes("png")), "description": picture.words[:250]}
            self.page.insert_image(self.row, 0, "picture.png", place | image)
            left += picture.width * scale
        self.row += math.ceil(max(picture.height for picture in pictures) * scale / LINE_HEIGHT)

    def _fit_height(self, text: str, width: int) -> None:
        """Make the row high enough for a text. Excel does not do that for merged or unopened rows."""
        self.page.set_row(self.row, min(LINE_HEIGHT * math.ceil(max(len(text), 1) / width) + 3, 400))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
