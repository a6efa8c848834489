"""CSV in which a spreadsheet runs none of the user's text."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from treewright.data.schema import spell_level

# What a spreadsheet would run. A plain number, or a lone sign, is harmless.
_FORMULA = re.compile(r"(?![+-]?(\d[\d.,]*+([eE][+-]?\d+)?%?|[\d.]*+)$)\s*[=+\-@]|[\t\r]")
# Its `writerow` returns the line.
_WRITER = csv.writer(SimpleNamespace(write=str))


def csv_line(cells: Iterable[Any]) -> bytes:
    """One line of CSV. Text that looks like a formula gets an apostrophe in front, and NaN and None are left empty."""
    line = _WRITER.writerow([_cell(cell) for cell in cells]).removesuffix("\r\n")
    return line.encode(errors="backslashreplace") + b"\n"


def csv_lines(columns: Mapping[str, Any]) -> Iterator[bytes]:
    """The lines of a CSV file of some columns, under their names."""
    yield csv_line(columns)
    yield from map(csv_line, zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True))


def is_formula(value: Any) -> bool:
    """Whether a spreadsheet would try to run this cell of a CSV file, as it does ``+1-555-0100``."""
    return isinstance(value, str) and _FORMULA.match(value) is not None


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if is_formula(value) else value
    return spell_level(value) if value is not None and value == value else ""
