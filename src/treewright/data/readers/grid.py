"""A table's cells as the file has them, before any column has a kind."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from treewright.runtime import Array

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
    In a summary of a column, each row stands for several: its ``repeats``.
    """

    data: Array
    words: list[str] | None = None
    marks: frozenset[str] = frozenset()
    repeats: Array | None = None

    @classmethod
    def of_words(cls, codes: Array, words: Any) -> Self:
        recoded, distinct = pd.factorize(np.array([trimmed(word) for word in words.tolist()], dtype=object))
        return cls(codes if len(distinct) == len(words) else recoded.take(codes), distinct.tolist())

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> Self:
        if set(map(type, values)) <= {int, float}:
            return cls(np.array(values, dtype=np.float64))
        codes, words = pd.factorize(
            np.array([value if isinstance(value, str) else spelt(value) for value in values], dtype=object)
        )
        return cls.of_words(codes, words)

    @classmethod
    def of_parts(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1 or parts[0].words is None:
            return parts[0] if len(parts) == 1 else replace(parts[0], data=np.concatenate([p.data for p in parts]))
        recoded, distinct = pd.factorize(np.array([word for part in parts for word in part.in_words[1]], dtype=object))
        tables = np.split(recoded, np.cumsum([len(part.in_words[1]) for part in parts[:-1]]))
        starts = [0, *accumulate(len(part.data) for part in parts)]
        codes = np.empty(starts[-1], np.intp)
        for table, part, start in zip(tables, parts, starts, strict=False):
            table.take(part.data, out=codes[start : start + len(part.data)], mode="clip")
        return cls(codes, distinct.tolist())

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
        return np.bincount(codes, minlength=len(words)) if self.repeats is None else self.repeats

    def holds(self, word: str) -> Array:
        if self.words is None:
            return np.isnan(self.data) if word == "" else np.zeros(len(self.data), bool)
        return self.data == self.words.index(word) if word in self.words else np.zeros(len(self.data), bool)

    def cell(self, row: int) -> str:
        return spelt(self.data[row]) if self.words is None else self.words[self.data[row]]

    def take(self, is_kept: Array) -> Self:
        if self.words is None:
            return replace(self, data=self.data[is_kept])
        codes, used = pd.factorize(self.data[is_kept])
        return replace(self, data=codes, words=[self.words[code] for code in used.tolist()])


class ChunkedColumn:
    """A column in chunks that are fetched one at a time. In memory there is only one.

    ``starts`` has each chunk's first row, and then the number of rows.
    """

    def __init__(self, fetchers: Sequence[Callable[[], RawColumn]], starts: Sequence[int]) -> None:
        self._fetchers, self.starts = fetchers, starts
        self._latest = 0, fetchers[0]()
        self.has_words = self._latest[1].words is not None

    @classmethod
    def whole(cls, raw: RawColumn) -> Self:
        return cls([lambda: raw], [0, len(raw.data)])

    @property
    def n_chunks(self) -> int:
        return len(self._fetchers)

    def chunk(self, index: int) -> RawColumn:
        if self._latest[0] != index:
            self._latest = index, self._fetchers[index]()
        return self._latest[1]

    def chunks(self) -> Iterator[tuple[slice, RawColumn]]:
        return ((slice(*self.starts[index : index + 2]), self.chunk(index)) for index in range(self.n_chunks))

    def holds(self, word: str) -> Array:
        if self.n_chunks == 1:
            return self.chunk(0).holds(word)
        found = np.zeros(self.starts[-1], bool)
        if self.has_words or not word:
            for rows, raw in self.chunks():
                found[rows] = raw.holds(word)
        return found

    def cell(self, row: int) -> str:
        index = bisect_right(self.starts, row) - 1
        return self.chunk(index).cell(row - self.starts[index])

    def take(self, is_kept: Array, starts: Sequence[int]) -> "ChunkedColumn":
        def fetch(index: int) -> RawColumn:
            raw, flags = self._fetchers[index](), is_kept[self.starts[index] : self.starts[index + 1]]
            return raw if flags.all() else raw.take(flags)

        if self.n_chunks == 1:
            return self.whole(fetch(0))
        return ChunkedColumn([partial(fetch, index) for index in range(self.n_chunks)], starts)


@dataclass(frozen=True)
class Grid:
    """The rows below the header. ``place`` words where a row is in the file, as in "line 7".

    A ``blank`` row has no cells at all, and a ``bare`` one only separators.
    """

    names: list[str]
    columns: list[ChunkedColumn]
    place: Callable[[int], str]
    blank: Sequence[int] = ()
    bare: Sequence[int] = ()

    @property
    def starts(self) -> Sequence[int]:
        return self.columns[0].starts

    @property
    def n_rows(self) -> int:
        return self.starts[-1]

    def row(self, index: int) -> list[str]:
        return [column.cell(index) for column in self.columns]

    def rows_holding(self, cells: Sequence[str]) -> Array:
        found = np.ones(self.n_rows, bool)
        for column, cell in zip(self.columns, cells, strict=True):
            found &= column.holds(cell)
            if not found.any():
                break
        return np.flatnonzero(found)

    def take(self, is_kept: Array) -> "Grid":
        if is_kept.all():
            return self
        starts = [0, *accumulate(int(is_kept[start:stop].sum()) for start, stop in pairwise(self.starts))]
        old_starts, old_place = self.starts, self.place

        def place(row: int) -> str:
            index = bisect_right(starts, row) - 1
            first, stop = old_starts[index : index + 2]
            return old_place(first + int(np.flatnonzero(is_kept[first:stop])[row - starts[index]]))

        return Grid(self.names, [column.take(is_kept, starts) for column in self.columns], place)
