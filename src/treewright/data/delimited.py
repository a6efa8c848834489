"""CSV files, and those with other separators."""

import csv
import io
from collections.abc import Collection
from typing import Any

import numpy as np

from treewright.errors import TreewrightError, counted

SEPARATORS = (",", ";", "\t", "|")
UNKNOWN_ANYWHERE = ("", "?")
# Among words these may be real categories, but not among numbers or dates.
UNKNOWN_AMONG_NUMBERS = frozenset({"na", "n/a", "nan", "null", "#n/a"})
CHARACTERS_TO_SNIFF = 4096


def parse_delimited(text: str, source: str, text_columns: Collection[str] = ()) -> Any:
    """A pandas frame, from text whose first line names the columns. ``text_columns`` are left as they are written."""
    import pandas as pd

    separator = _separator(text[:CHARACTERS_TO_SNIFF].rpartition("\n")[0] or text[:CHARACTERS_TO_SNIFF])
    header = _checked_header(text, separator, source)
    try:
        frame = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=0,
            names=header,
            dtype={name: str for name in header if name in text_columns},
            na_values=UNKNOWN_ANYWHERE,
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError:
        _check_row_lengths(text, separator, len(header), source)
        raise TreewrightError(f"{source} has a quotation mark that is never closed. Close or remove it.") from None
    # pandas pads a short row, and takes the surplus of long ones for an index.
    if frame[header[-1]].isna().any() or not isinstance(frame.index, pd.RangeIndex):
        _check_row_lengths(text, separator, len(header), source)
    for name in header:
        if frame[name].dtype.kind == "O":
            frame[name] = _typed(frame[name], keep_text=name in text_columns)
    return frame


def _separator(sample: str) -> str:
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample.replace("\0", ""), delimiters=list(SEPARATORS))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _rows(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _checked_header(text: str, separator: str, source: str) -> list[str]:
    try:
        header = [name.strip() for name in next(filter(None, _rows(text, separator)), [])]
    except csv.Error as error:
        raise TreewrightError(f"Cannot read the first line of {source} ({error}). Save the table as CSV.") from None
    if not header:
        raise TreewrightError(f"{source} is empty. Give a file whose first line names the columns.")
    header = [name or f"column {position}" for position, name in enumerate(header, start=1)]
    if len(set(header)) < len(header):
        repeated = next(name for name in header if header.count(name) > 1)
        raise TreewrightError(
            f"{source}: the first line names more than one column {repeated!r}. Start the file with a line that "
            "gives each column its own name."
        )
    return header


def _check_row_lengths(text: str, separator: str, width: int, source: str) -> None:
    rows = _rows(text, separator)
    try:
        for row in rows:
            if len(row) != width and any(cell.strip() for cell in row):
                raise TreewrightError(
                    f"{source}, line {rows.line_num}: found {counted(len(row), 'value')}, but the first line names "
                    f"{counted(width, 'column')}. Give each row a value for each column (empty if unknown), quote "
                    f"values that hold {separator!r}, and remove any title above the names."
                )
    except csv.Error as error:
        raise TreewrightError(f"{source}, line {rows.line_num}: {error}. Check the quotation marks.") from None


def _typed(column: Any, keep_text: bool) -> Any:
    """A column that pandas left as text: as numbers, booleans or dates, if all its known values are."""
    import pandas as pd

    codes, distinct = column.factorize()
    words = pd.Series(distinct, dtype="str").str.strip()
    words = words.mask(words.isin(UNKNOWN_ANYWHERE))
    folded = words.str.lower()
    known = words.mask(folded.isin(UNKNOWN_AMONG_NUMBERS))
    converted = words
    if known.notna().any() and not keep_text:
        if folded[known.notna()].isin(["true", "false"]).all():
            converted = (folded == "true").astype("boolean").mask(known.isna())
        elif pd.to_numeric(known, errors="coerce").count() == known.count():
            converted = pd.Series(known.to_numpy(object, na_value=np.nan).astype(np.float64))
        elif known.dropna().str.match(r"\d{4}-\d\d-\d\d").all():
            moments = pd.to_datetime(known, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
            converted = moments if moments.count() == known.count() else words
    return converted.array.take(codes, allow_fill=True)
