"""Excel workbooks."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from treewright.data.file_frames import ColumnArrays
from treewright.data.readers.framing import from_grid
from treewright.data.readers.grid import Chunk, ChunkedColumn, Grid, spelt, trimmed
from treewright.data.readers.heading import ROWS_TO_JUDGE_BY, find_heading
from treewright.data.readers.options import Job
from treewright.data.readers.sources import DAMAGED_ARCHIVE
from treewright.data.readers.workbook_xml import Sheet, scanned_sheets
from treewright.data.schema import Column
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, listing, suggestion

# A sheet this much smaller than another is a cover or some notes.
LEAST_SHARE_OF_LARGEST = 0.25


def read_workbook(content: bytes, job: Job) -> Iterator[ColumnArrays]:
    """Read the table in one sheet."""
    try:
        is_xlsx = content.startswith(b"PK")
        scanned = scanned_sheets(zipfile.ZipFile(io.BytesIO(content)), len(content), job.source) if is_xlsx else {}
        sheet = _chosen_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), job)
        rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
    except TreewrightError:
        raise
    except BaseException as error:
        # A panic in calamine's Rust is no Exception.
        if (
            not isinstance(error, (CalamineError, ExpatError, LookupError, *DAMAGED_ARCHIVE))
            and type(error).__name__ != "PanicException"
        ):
            raise
        raise TreewrightError(f"Cannot read {job.source} as a workbook ({error}). Save it as .xlsx again.") from None
    job.form += ["workbook", f"sheet {sheet.name!r}"]
    n_head = (job.options.header or (sheet.start or (0, 0))[0]) + 2 * ROWS_TO_JUDGE_BY
    names, n_above = find_heading([[trimmed(spelt(cell)) for cell in row] for row in rows[:n_head]], job)
    job.check_target(names)
    _fill_merged(rows, sheet.merged_cell_ranges or (), n_above, len(names))
    numbers = [
        number
        for number, row in enumerate(rows, 1)
        if number > n_above and (len(names) == 1 or row.count("") < len(row))
    ]
    facts, columns = scanned.get(sheet.name), []
    for at in range(len(names)):
        n_percentages = facts.percentages[at + 1] if facts and job.trained_on.has_units else 0
        columns.append(ChunkedColumn.whole(_cells([rows[number - 1][at] for number in numbers], n_percentages)))
    if facts:
        _refuse_uncalculated(facts, names, n_above, job)
    return from_grid(Grid(names, columns, numbers.__getitem__), job)


def _cells(values: list[Any], n_percentages: int) -> Chunk:
    """If most numbers are shown as percentages, all are written so, as they are when the sheet is saved as CSV."""
    texts = [spelt(value) for value in values]
    numbers = [at for at, value in enumerate(values) if type(value) in (int, float)]
    for at in numbers if 2 * n_percentages > len(numbers) else ():
        texts[at] = f"{100 * values[at]:.15g}%"
    return Chunk.of_texts(texts, {texts[at] for at in numbers})


def _refuse_uncalculated(sheet: Sheet, names: list[str], n_above: int, job: Job) -> None:
    """A program that writes a workbook often stores its formulas without their values."""
    declared = job.declared_kinds(names)
    for at, name in enumerate(names, 1):
        said = declared.get(name)
        is_needed = (isinstance(said, Column) and said.name not in job.unused) if job.expected else said != "ignore"
        if is_needed and (rows := [row for row in sheet.uncalculated.get(at, ()) if row > n_above]):
            raise TreewrightError(
                f"{job.source}, row {rows[0]}: column {name!r} holds a formula with no stored value. Open the workbook "
                "in a spreadsheet program and save it, which calculates its formulas."
            )


def _fill_merged(rows: list[list[Any]], ranges: Iterable[Any], n_above: int, width: int) -> None:
    """A cell that is merged down over several rows gives each of them its value. No cell is filled twice."""
    reached = [n_above] * width
    for (top, left), (bottom, right) in sorted(ranges):
        if left == right < width and reached[left] <= top < len(rows):
            reached[left] = bottom + 1
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _chosen_sheet(book: CalamineWorkbook, job: Job) -> Any:
    wanted, names = job.options.sheet, book.sheet_names
    load = partial(book.get_sheet_by_name, load_merged_cells=True)
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, start=1)}
        name = matcher(names)(wanted) if isinstance(wanted, str) else None
        if (name := name or by_number.get(str(wanted))) is None:
            raise TreewrightError(
                f"{job.source} has no sheet {wanted!r}; the first is number 1. {suggestion(str(wanted), names)}"
            )
        return load(name)
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not names:
        raise TreewrightError(f"{job.source} has no visible sheet of cells. Use {job.options.spell('sheet', 'NAME')}.")
    if len(names) == 1:
        return load(names[0])
    sizes = {sheet.name: sheet.height * sheet.width for sheet in map(load, names)}
    name = next(name for name in names if sizes[name] >= LEAST_SHARE_OF_LARGEST * max(sizes.values()))
    if others := [other for other in names if other != name and sizes[other]]:
        job.note(f"read the sheet {name!r}, not {listing(others)}. {job.options.spell('sheet', 'NAME')} picks another.")
    return load(name)
