"""What calamine does not tell of an ``.xlsx`` file: its percentages, its formulas without a value, and its size.

A small file can describe far more than it holds, so it is measured before calamine makes room for it all.
"""

import re
import zipfile
from collections import Counter
from xml.parsers import expat

from treewright.data.readers.sources import MOST_CELLS, check_growth
from treewright.errors import TreewrightError

# A rectangle of more cells than this must have one in every so many filled.
FREELY_SPANNED_CELLS = 20_000_000
MOST_SPANNED_FOR_EACH_FILLED = 100
_OTHER_FORMATS = {"xl/workbook.bin", "content.xml"}
_STRINGS, _SHEET = re.compile(rb"[<:]sst[\s>]"), re.compile(rb"[<:]sheetData[\s>]")
_DIGITS = "0123456789"


def scanned_sheets(archive: zipfile.ZipFile, packed_bytes: int, source: str) -> dict[str, "Sheet"]:
    """Scan each sheet, and refuse a workbook that is beyond the limits. Give the sheets by name."""
    if any(name.lower().replace("\\", "/") in _OTHER_FORMATS for name in archive.namelist()):
        raise TreewrightError(f"{source} is a binary or OpenDocument workbook. Save it as .xlsx or CSV.")
    lengths: dict[int, int] = {}
    for member in archive.infolist():
        if _STRINGS.search(content := archive.read(member)):
            _measure_strings(content, lengths)
    n_spanned = n_filled = text_bytes = 0
    percent_styles, sheets = _percent_styles(archive), {}
    for member in archive.infolist():
        if _SHEET.search(content := archive.read(member)):
            sheet = sheets[member.filename.rpartition("/")[2]] = Sheet(content, lengths, percent_styles)
            n_spanned, n_filled = n_spanned + sheet.n_rows * sheet.n_columns, n_filled + sheet.n_filled
            most = max(FREELY_SPANNED_CELLS, MOST_SPANNED_FOR_EACH_FILLED * n_filled)
            if n_spanned > most or sheet.n_rows * sheet.n_columns > MOST_CELLS:
                raise TreewrightError(
                    f"{source} has a sheet that spans {sheet.n_rows:,} rows by {sheet.n_columns:,} columns. The limit "
                    f"is {MOST_CELLS:,} cells, or {FREELY_SPANNED_CELLS:,} in all sheets if nearly all are empty. "
                    "Clear any stray cells far from the table, or save it as CSV."
                )
            check_growth(packed_bytes, text_bytes := text_bytes + sheet.text_bytes, source)
    files = {own.get("Id"): own.get("Target", "") for _, own in _elements(archive, "xl/_rels/workbook.xml.rels")}
    listed = (own for tag, own in _elements(archive, "xl/workbook.xml") if tag == "sheet")
    named = {own.get("name", ""): files.get(own.get("id"), "").rpartition("/")[2] for own in listed}
    return {name: sheets[file] for name, file in named.items() if file in sheets}


def _elements(archive: zipfile.ZipFile, name: str) -> list[tuple[str, dict[str, str]]]:
    """The tag and the attributes of each element in one of the workbook's files, without their prefixes."""
    found, parser = [], expat.ParserCreate()
    parser.StartElementHandler = lambda tag, own: found.append(
        (tag.rpartition(":")[2], {key.rpartition(":")[2]: own[key] for key in own})
    )
    if name in archive.namelist():
        parser.Parse(archive.read(name), True)
    return found


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    """The numbers of the cell styles that show a hundred times the value. A percent sign in quotes is only text."""
    elements = _elements(archive, "xl/styles.xml")
    first = next((at for at, (tag, _) in enumerate(elements) if tag == "cellXfs"), 0)
    codes = {own.get("numFmtId"): own.get("formatCode", "") for tag, own in elements[:first] if tag == "numFmt"}
    formats = {"9", "10", *(number for number, code in codes.items() if "%" in re.sub(r'"[^"]*"|[\\_].', "", code))}
    styles = (own for tag, own in elements[first:] if tag == "xf")
    return {str(number) for number, own in enumerate(styles) if own.get("numFmtId") in formats}


def _measure_strings(content: bytes, lengths: dict[int, int]) -> None:
    """A text is stored once, but is copied into every cell that names it."""
    index = -1

    def start(tag: str, _: object) -> None:
        nonlocal index
        index += tag.rpartition(":")[2] == "si"

    def text(some: str) -> None:
        lengths[index] = lengths.get(index, 0) + len(some)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler, parser.buffer_text = start, text, True
    parser.Parse(content, True)


class Sheet:
    """The rectangle from A1 around the cells that hold something. A row or a cell with no address follows the last.

    By column number, it has how many ``percentages`` there are, and the rows of formulas that are ``uncalculated``.
    """

    def __init__(self, content: bytes, lengths: dict[int, int], percent_styles: set[str]) -> None:
        self.percentages: Counter[int] = Counter()
        self.uncalculated: dict[int, list[int]] = {}
        self._percent_styles, self._attributes = percent_styles, dict[str, str]()
        self.n_rows = self.n_columns = self.n_filled = self.text_bytes = 0
        self._row = self._column = self._row_of_cell = 0
        self._lengths, self._awaits_value = lengths, False
        self._columns: dict[str, int] = {}
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.buffer_text = self._start, True
        self._parser.Parse(content, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._attributes, self._parser.CharacterDataHandler = attributes, None
            if address := attributes.get("r"):
                letters = address.rstrip(_DIGITS)
                self._column = self._columns.get(letters) or self._columns.setdefault(letters, _column_number(letters))
                self._row_of_cell = int(address[len(letters) :])
            else:
                self._column, self._row_of_cell = self._column + 1, self._row
            self._awaits_value = False
        elif tag == "f" and self._attributes.get("t") not in ("str", "inlineStr") and not self._awaits_value:
            self.uncalculated.setdefault(self._column, []).append(self._row_of_cell)
            self._awaits_value = True
        elif tag in ("v", "is"):
            self.n_filled += 1
            self.n_rows, self.n_columns = max(self.n_rows, self._row_of_cell), max(self.n_columns, self._column)
            if self._attributes.get("t") == "s":
                self._parser.CharacterDataHandler = self._shared_text
            elif self._awaits_value:
                self._parser.CharacterDataHandler = self._formula_value
            if self._attributes.get("s") in self._percent_styles:
                self.percentages[self._column] += 1
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0

    def _formula_value(self, text: str) -> None:
        if self._awaits_value and text.strip():
            self.uncalculated[self._column].pop()
            self._awaits_value = False

    def _shared_text(self, index: str) -> None:
        # calamine takes the first text if it cannot read the number.
        if index.strip():
            self.text_bytes += self._lengths.get(int(index) if index.isdecimal() else 0, 0)


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(letters.upper()[:8][::-1]))
