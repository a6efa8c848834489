"""Results that print well both in a terminal and in a notebook."""

import html
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from treewright.show.tables import TextTable, aligned

WIDTH = 110

Block = str | TextTable


class PrintedResult(ABC):
    """A result that prints as paragraphs and tables."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """Paragraphs and tables."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The figures in plain Python values, as JSON can hold them."""

    def __repr__(self) -> str:
        return blocks_text(self.blocks())

    def _repr_html_(self) -> str:
        # Notebooks would set anything between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_as_html, self.blocks()))}</div>'


def blocks_text(blocks: Iterable[Block]) -> str:
    """Write paragraphs and tables as plain text."""
    return "\n\n".join(aligned(*block) if isinstance(block, TextTable) else _wrapped(block) for block in blocks)


def plain(value: Any) -> Any:
    """Convert to values that JSON can hold. NaN and infinities become ``None``."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Turn columns by name into a list of rows."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _wrapped(text: str) -> str:
    lines = text.split("\n")
    return "\n".join(textwrap.fill(line, WIDTH, break_on_hyphens=False, break_long_words=False) for line in lines)


def _as_html(block: Block) -> str:
    if not isinstance(block, TextTable):
        return f"<p>{html.escape(block).replace(chr(10), '<br>')}</p>"
    styles = [
        f'style="text-align:{"left" if side == "<" else "right"};white-space:pre-wrap"' for side in block.alignments
    ]
    lines = []
    for number, row in enumerate(block.rows):
        tag = "td" if number else "th"
        cells = (f"<{tag} {style}>{html.escape(cell)}</{tag}>" for cell, style in zip(row, styles, strict=True))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f"<table>{''.join(lines)}</table>"
