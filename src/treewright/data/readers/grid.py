"""A table's cells as the file has them, before any column has a kind."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from treewright.kernels import Array

_INVISIBLE = {0: None, 0x200B: None, 0xFEFF: None, 0xA0: " ", 0x202F: " "}


class Stored(str):
    """The spelling of a number that the file stores as a number, so that no decimal mark is in doubt."""

    __slots__ = ()


def spelt(value: Any) -> str:
    """A stored value as a cell's text."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, int | float | np.number):
        return Stored(str(value).removesuffix(".0"))
    return str(value).removesuffix(" 00:00:00")


def trimmed(cell: str) -> str:
    """Without the differences that nobody sees: outer spaces, no-break spaces, accents as separate characters."""
    if cell.isascii() and "\0" not in cell:
        return cell if isinstance(cell, Stored) else cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).strip()


@dataclass(frozen=True)
class RawColumn:
    """``data`` holds positions among the distinct ``words``, of which ``""`` is an empty cell.

    Without words it holds the numbers themselves, and ``marks`` are how the file wrote decimals and unknowns.
    """

    data: Array
    words: list[str] | None = None
    marks: frozenset[str] = frozenset()

    @classmethod
    def of_words(cls, codes: Array, words: Sequence[str]) -> Self:
        recoded, distinct = pd.factorize(np.array([trimmed(word) for word in words], dtype=object))
        return cls(recoded.take(codes), distinct.tolist())

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> Self:
        if set(map(type, values)) <= {int, float}:
            return cls(np.array(values, dtype=np.float64))
        codes, words = pd.factorize(np.array([spelt(value) for value in values], dtype=object))
        return cls.of_words(codes, words)

    @cached_property
    def in_words(self) -> tuple[Array, list[str]]:
        if self.words is not None:
            return self.data, self.words
        codes, numbers = pd.factorize(self.data, use_na_sentinel=False)
        return codes, [spelt(number) for number in numbers.tolist()]

    @cached_property
    def counts(self) -> Array:
        """How many rows hold each word."""
        codes, words = self.in_words
        return np.bincount(codes, minlength=len(words))

    def holds(self, word: str) -> Array:
        if self.words is None:
            return np.isnan(self.data) if word == "" else np.zeros(len(self.data), bool)
        return self.data == (self.words.index(word) if word in self.words else -1)

    def cell(self, row: int) -> str:
        return spelt(self.data[row]) if self.words is None else self.words[self.data[row]]

    def take(self, rows: Array | slice) -> Self:
        if self.words is None:
            return replace(self, data=self.data[rows])
        codes, used = pd.factorize(self.data[rows])
        return replace(self, data=codes, words=[self.words[code] for code in used.tolist()])


@dataclass(frozen=True)
class Grid:
    """The rows below the header. ``place`` words where a row is in the file, as in "line 7".

    A ``blank`` row has no cells at all, and a ``bare`` one only separators.
    """

    names: list[str]
    columns: list[RawColumn]
    place: Callable[[int], str]
    blank: Sequence[int] = ()
    bare: Sequence[int] = ()

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].data)

    def row(self, index: int) -> list[str]:
        return [column.cell(index) for column in self.columns]

    def rows_holding(self, cells: Sequence[str]) -> Array:
        found = np.ones(self.n_rows, bool)
        for column, cell in zip(self.columns, cells, strict=True):
            found &= column.holds(cell)
            if not found.any():
                break
        return np.flatnonzero(found)

    def take(self, rows: Array) -> "Grid":
        if len(rows) == self.n_rows:
            return self
        return Grid(self.names, [column.take(rows) for column in self.columns], lambda row: self.place(int(rows[row])))
