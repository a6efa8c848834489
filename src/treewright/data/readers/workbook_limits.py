"""Refusing an ``.xlsx`` file that describes far more than it holds, before calamine makes room for it all."""

import re
import zipfile
from xml.parsers import expat

from treewright.data.readers.sources import MOST_CELLS, check_growth
from treewright.errors import TreewrightError

# A rectangle of more cells than this must have one in every so many filled.
FREELY_SPANNED_CELLS = 20_000_000
MOST_SPANNED_FOR_EACH_FILLED = 100
_OTHER_FORMATS = {"xl/workbook.bin", "content.xml"}
_STRINGS, _SHEET = re.compile(rb"[<:]sst[\s>]"), re.compile(rb"[<:]sheetData[\s>]")
_DIGITS = "0123456789"


def check_workbook(archive: zipfile.ZipFile, packed_bytes: int, source: str) -> None:
    if any(name.lower().replace("\\", "/") in _OTHER_FORMATS for name in archive.namelist()):
        raise TreewrightError(f"{source} is a binary or OpenDocument workbook. Save it as .xlsx or CSV.")
    lengths: dict[int, int] = {}
    for member in archive.infolist():
        if _STRINGS.search(content := archive.read(member)):
            _measure_strings(content, lengths)
    n_spanned = n_filled = text_bytes = 0
    for member in archive.infolist():
        if _SHEET.search(content := archive.read(member)):
            sheet = _Sheet(content, lengths)
            n_spanned, n_filled = n_spanned + sheet.n_rows * sheet.n_columns, n_filled + sheet.n_filled
            most = max(FREELY_SPANNED_CELLS, MOST_SPANNED_FOR_EACH_FILLED * n_filled)
            if n_spanned > most or sheet.n_rows * sheet.n_columns > MOST_CELLS:
                raise TreewrightError(
                    f"{source} has a sheet that spans {sheet.n_rows:,} rows by {sheet.n_columns:,} columns. The limit "
                    f"is {MOST_CELLS:,} cells, or {FREELY_SPANNED_CELLS:,} in all sheets if nearly all are empty. "
                    "Clear any stray cells far from the table, or save it as CSV."
                )
            check_growth(packed_bytes, text_bytes := text_bytes + sheet.text_bytes, source)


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


class _Sheet:
    """The rectangle from A1 around the cells that hold something. A row or a cell with no address follows the last."""

    def __init__(self, content: bytes, lengths: dict[int, int]) -> None:
        self.n_rows = self.n_columns = self.n_filled = self.text_bytes = 0
        self._row = self._column = self._row_of_cell = 0
        self._lengths, self._is_shared = lengths, False
        self._columns: dict[str, int] = {}
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.buffer_text = self._start, True
        self._parser.Parse(content, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._is_shared, self._parser.CharacterDataHandler = attributes.get("t") == "s", None
            if address := attributes.get("r"):
                letters = address.rstrip(_DIGITS)
                self._column = self._columns.get(letters) or self._columns.setdefault(letters, _column_number(letters))
                self._row_of_cell = int(address[len(letters) :])
            else:
                self._column, self._row_of_cell = self._column + 1, self._row
        elif tag in ("v", "is"):
            self.n_filled += 1
            self.n_rows, self.n_columns = max(self.n_rows, self._row_of_cell), max(self.n_columns, self._column)
            if self._is_shared:
                self._parser.CharacterDataHandler = self._shared_text
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0

    def _shared_text(self, index: str) -> None:
        # calamine takes the first text if it cannot read the number.
        if index.strip():
            self.text_bytes += self._lengths.get(int(index) if index.isdecimal() else 0, 0)


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(letters.upper()[:8][::-1]))
