"""Small tables as aligned text."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from treewright.data.schema import Level
from treewright.runtime import Array
from treewright.show.conditions import printable
from treewright.show.figures import amount, resolutions, rounded

MOST_CLASSES_IN_MATRIX = 30


class TextTable(NamedTuple):
    """A table of text. The first row holds the headings. ``alignments`` has a ``<`` or a ``>`` for each column."""

    rows: list[list[str]]
    alignments: str

    @classmethod
    def of_columns(cls, columns: Iterable[tuple[str, Iterable[str]]], alignments: str) -> Self:
        """Make a table from each column's heading and cells."""
        rows = zip(*([heading, *cells] for heading, cells in columns), strict=True)
        return cls(list(map(list, rows)), alignments)


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Write rows of cells as aligned columns."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        paddings = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (c + p if side == "<" else p + c for c, p, side in zip(row, paddings, alignments, strict=True))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def records_text(records: Sequence[Mapping[str, Any]]) -> str:
    """Write rows of figures under their names."""
    columns = [(name, _cells([row[name] for row in records])) for name in records[0]]
    return aligned(*TextTable.of_columns(columns, ">" * len(columns)))


def _cells(values: list[Any]) -> list[str]:
    if not all(isinstance(value, float) for value in values):
        return [rounded(value) if isinstance(value, float) else str(value) for value in values]
    needed = resolutions(np.array(values), np.array(values)).tolist()
    return [rounded(value, 5, resolution) for value, resolution in zip(values, needed, strict=True)]


def confusion_grid(classes: Sequence[Level], counts: Array) -> TextTable:
    """Lay out a confusion matrix, or for very many classes each one's totals. Floats are weights, and not rows."""
    is_weighted = counts.dtype.kind == "f"
    corner = "true \\ predicted" + ", by weight" * is_weighted
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    names, counts = [printable(classes[label]) for label in used.tolist()], counts[np.ix_(used, used)]
    if len(used) > MOST_CLASSES_IN_MATRIX:
        heading = ["class", "weight" if is_weighted else "rows", "right", "predicted"]
        counts = np.column_stack([counts.sum(axis=1), counts.diagonal(), counts.sum(axis=0)])
    elif sum(map(len, names)) > 80:
        heading = [corner, *(f"({number})" for number in range(1, len(names) + 1))]
        names = [f"{key} {name}" for key, name in zip(heading[1:], names, strict=True)]
    else:
        heading = [corner, *names]
    rows = [
        [name, *(rounded(n) if is_weighted else amount(n, ",") for n in row)]
        for name, row in zip(names, counts.tolist(), strict=True)
    ]
    return TextTable([heading, *rows], "<" + ">" * (len(heading) - 1))


def _width(text: str) -> int:
    """Measure a text in a terminal's cells. Accents and joiners take none."""
    if text.isascii():
        return len(text)
    visible = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in visible)
