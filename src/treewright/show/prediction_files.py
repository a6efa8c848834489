"""Writing predictions as CSV, Parquet or an Excel workbook, a piece at a time."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from treewright.data.schema import Level, Target, spell_level
from treewright.errors import TreewrightError, listing, notice
from treewright.evaluation.scores import distinct_rows
from treewright.files import replacing, suffix_of
from treewright.runtime import Array
from treewright.scale.resources import Resources
from treewright.show.spreadsheet import csv_line, is_formula

ROWS_IN_WRITE = 65_536
# Excel's limits. One of the rows is the heading.
MOST_SHEET_ROWS, MOST_SHEET_COLUMNS, MOST_CELL_CHARACTERS = 1_048_576, 16_384, 32_767


class Predictions(NamedTuple):
    """Some rows of the output: the kept columns as text, the numbers or classes' positions, and the probabilities.

    The ``extras`` are the leaves' numbers, if those were asked for, and then for each rank the reasons' positions among
    the ``texts``, or -1 where a row has none.
    """

    keys: list[Any]
    answers: Array
    probabilities: Array
    extras: list[Array]
    texts: list[str]

    def blocks(self) -> Iterator["Predictions"]:
        """The same rows, few enough at a time to be held as Python objects."""
        for start in range(0, len(self.answers), ROWS_IN_WRITE):
            rows = slice(start, start + ROWS_IN_WRITE)
            keys, extras = ([column[rows] for column in columns] for columns in (self.keys, self.extras))
            yield Predictions(keys, self.answers[rows], self.probabilities[rows], extras, self.texts)

    def extra_cells(self, names: list[str], rows: Any = slice(None)) -> list[Array]:
        """The extras of some rows as they are written, given the names of all columns. No reason is ``None``."""
        texts, own_names = np.array([*self.texts, None], object), names[len(names) - len(self.extras) :]
        pairs = zip(own_names, self.extras, strict=True)
        return [column[rows] if name == "leaf" else texts[column[rows]] for name, column in pairs]


Writer = Callable[[Predictions], None]


@contextmanager
def prediction_writer(
    output: Path | None, target: Target, key_names: Sequence[str], extra_names: Sequence[str], resources: Resources
) -> Iterator[Writer]:
    """Open the output in the format that its suffix names, or else as CSV, and give a function that adds rows to it."""
    own_names = ["prediction", *(f"p_{spell_level(target.classes[label])}" for label in target.sorted_seen)]
    own_names += extra_names
    if taken := [name for name in key_names if name in own_names]:
        raise TreewrightError(f"--keep {listing(taken)} would repeat a name in the output. Rename that column.")
    names, suffix = [*key_names, *own_names], suffix_of(output)
    with nullcontext(sys.stdout.buffer) if output is None else replacing(output) as stream:
        if suffix == ".xlsx":
            writer = _workbook_writer(stream, names, target.classes, resources)
        else:
            writer = (_parquet_writer if suffix == ".parquet" else _csv_writer)(stream, names, target.classes)
        with writer as write:
            yield write


@contextmanager
def _csv_writer(stream: BinaryIO, names: list[str], classes: Sequence[Level]) -> Iterator[Writer]:
    changed_keys: list[str] = []

    def write(predictions: Predictions) -> None:
        for block in predictions.blocks():
            keys, answers, probabilities, extras, _ = block
            # Many rows share their answer, so each is worded once.
            which, samples = distinct_rows([answers, *probabilities.T, *extras])
            columns = [answers[samples], *probabilities[samples].T, *block.extra_cells(names, samples)]
            distinct = zip(*(column.tolist() for column in columns), strict=True)
            lines = np.array([csv_line([classes[one] if classes else one, *rest]) for one, *rest in distinct], object)
            written = lines[which]
            if keys:
                rows = list(zip(*(key.tolist() for key in keys), strict=True))
                starts = [csv_line([*row, ""])[:-1] for row in rows]
                if not changed_keys and b"'" in b"".join(starts):
                    changed_keys.extend(cell for row in rows for cell in row if is_formula(cell))
                written = np.array(starts, object) + written
            stream.write(b"".join(written))

    stream.write(csv_line(names))
    yield write
    if changed_keys:
        notice(
            f"A spreadsheet would take kept values such as {changed_keys[0]!r:.60} for formulas, so they have an "
            "apostrophe in front. An output named .parquet or .xlsx has them unchanged."
        )


@contextmanager
def _parquet_writer(stream: BinaryIO, names: list[str], classes: Sequence[Level]) -> Iterator[Writer]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    # A column has one type, so classes of several types are written as text.
    labels = pa.array(classes if len(set(map(type, classes))) == 1 else list(map(spell_level, classes)))
    n_keys = names.index("prediction")
    types = [pa.string()] * n_keys + [labels.type if classes else pa.float64()]
    types += [
        pa.int64() if n == "leaf" else pa.float64() if n[:2] == "p_" else pa.string() for n in names[len(types) :]
    ]
    schema = pa.schema(zip(names, types, strict=True))

    def write(predictions: Predictions) -> None:
        keys, answers, probabilities, *_ = predictions
        columns = [pa.array(key, pa.string()) for key in keys]
        columns += [labels.take(answers) if classes else answers, *probabilities.T, *predictions.extra_cells(names)]
        file.write_table(pa.table(columns, schema=schema))

    with pq.ParquetWriter(stream, schema) as file:
        yield write


@contextmanager
def _workbook_writer(
    stream: BinaryIO, names: list[str], classes: Sequence[Level], resources: Resources
) -> Iterator[Writer]:
    import xlsxwriter

    n_rows = 0

    def write_row(cells: Sequence[Any], style: Any = None) -> None:
        nonlocal n_rows
        for column, cell in enumerate(cells):
            # `write` would take some text for a formula or a link.
            write_cell = sheet.write_string if isinstance(cell, str) else sheet.write
            if cell == cell and cell != "" and write_cell(n_rows, column, cell, style):
                raise _too_large(f"{MOST_SHEET_COLUMNS:,} columns, and a cell {MOST_CELL_CHARACTERS:,} characters")
        n_rows += 1

    def write(predictions: Predictions) -> None:
        if n_rows + len(predictions.answers) > MOST_SHEET_ROWS:
            raise _too_large(f"{MOST_SHEET_ROWS - 1:,} rows below its heading")
        for block in predictions.blocks():
            answers = np.array(classes, object)[block.answers] if classes else block.answers
            columns = (*block.keys, answers, *block.probabilities.T, *block.extra_cells(names))
            for cells in zip(*(column.tolist() for column in columns), strict=True):
                write_row(cells)

    with resources.budget() as budget:
        book = xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": budget.folder, "use_zip64": True})
        sheet = book.add_worksheet("predictions")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(names) - 1, min(max(map(len, names)) + 4, 40))
        write_row(names, book.add_format({"bold": True}))
        yield write
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _too_large(limit: str) -> TreewrightError:
    return TreewrightError(f"These predictions do not fit in a sheet, which holds {limit}. Write .parquet or .csv.")
