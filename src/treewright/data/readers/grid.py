"""A table's cells as the file has them, before any column has a kind."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treewright.data.file_frames import pandas_array
from treewright.data.readers.arrow import bytes_of, factorized, texts_of, to_arrow, to_numpy
from treewright.data.readers.quantities import Look, Quantities, rewritten
from treewright.runtime import Array

WORDS_AT_ONCE = 256
_INVISIBLE = {0: None, 0x200B: None, 0xFEFF: None, 0xA0: " ", 0x202F: " "}
_NEEDS_CLEANING = r'[\x00\x{a0}\x{200b}\x{202f}\x{feff}\x{1100}-\x{11ff}\x{2126}-\x{212b}\p{M}]|^\s*="'
# Programs write ="007" so that Excel keeps the zeros.
_EXCEL_TEXT = re.compile(r'="([^"]*)"')


def spelt(value: Any) -> str:
    """Write a stored value as a cell's text."""
    if isinstance(value, str):
        return value
    if type(value) is float:
        return str(value).removesuffix(".0") if value == value else ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0" if isinstance(value, np.floating) else " 00:00:00")


def trimmed(cell: str) -> str:
    """Remove the differences that nobody sees: outer spaces, no-break spaces, accents as separate characters."""
    if cell.isascii() and "\0" not in cell and "=" not in cell:
        return cell.strip()
    cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).strip()
    return text[1].strip() if (text := _EXCEL_TEXT.fullmatch(cell)) else cell


@dataclass(frozen=True)
class Chunk:
    """Some rows of one column. ``codes`` are positions in ``words``, an Arrow array in which "" is an empty cell.

    The words are in order of first appearance, and each is used. One may be listed several times.
    ``stored`` lists those that the file holds as numbers. If Arrow has converted the cells already, these are the
    ``values``, and the words are only an example of them and "".
    """

    codes: Array
    words: Any
    stored: Any = None
    values: Array | None = None

    @classmethod
    def of_words(cls, codes: Array, words: Any, stored: Any = None) -> Self:
        """Take words as the file has them, and trim them."""
        if not (text := bytes_of(words)[1].tobytes()).isascii() or b"\0" in text or b"=" in text:
            words = rewritten(words, _NEEDS_CLEANING, trimmed)
        return cls(codes, pc.utf8_trim_whitespace(words), stored)

    @classmethod
    def of_values(cls, values: Array, example: str) -> Self:
        """Take numbers or dates that were all written like the example."""
        return cls(np.isnan(values).view(np.int8), texts_of([example, ""]), values=values)

    @classmethod
    def of_texts(cls, texts: Sequence[str], stored: Collection[str] = ()) -> Self:
        """Take each cell's text."""
        return cls.of_words(*factorized(texts_of(texts)), texts_of(stored) if stored else None)

    @classmethod
    def of_array(cls, array: Any) -> Self:
        """Write out the values of a column that has a kind."""
        import pandas as pd

        codes, distinct = pd.factorize(pd.Index(pandas_array(array), tupleize_cols=False), use_na_sentinel=False)
        texts = ["" if pd.isna(value) is True else spelt(value) for value in distinct]
        cells = cls.of_texts(texts, [spelt(value) for value in distinct if isinstance(value, float)])
        return replace(cells, codes=cells.codes.take(codes))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put the pieces of a column of text together."""
        if values := [part.values for part in parts if part.values is not None]:
            return cls.of_values(np.concatenate(values), parts[0].words[0].as_py())
        codes, n_rows, n_words = np.empty(sum(len(part.codes) for part in parts), np.int32), 0, 0
        for part in parts:
            np.add(part.codes, n_words, out=codes[n_rows : n_rows + len(part.codes)])
            n_rows, n_words = n_rows + len(part.codes), n_words + len(part.words)
        return cls(codes, pa.concat_arrays([part.words for part in parts]))

    @cached_property
    def counts(self) -> Array:
        """How many rows hold each word."""
        return np.bincount(self.codes, minlength=len(self.words))

    @cached_property
    def quantities(self) -> Quantities:
        """The words as numbers, dates and times."""
        return Quantities(self.words, self.stored)

    def texts(self, rows: Array) -> list[str]:
        """The texts in some rows."""
        if self.values is not None:
            return [spelt(value) for value in self.values[rows].tolist()]
        return self.words.take(to_arrow(self.codes[rows])).to_pylist()

    def as_written(self) -> Array:
        """The text in each row, as Python's objects."""
        return np.array(self.words.to_pylist(), object).take(self.codes)

    def numbers(self, mark: str) -> Array:
        """The number in each row, or NaN."""
        if self.values is not None and self.values.dtype.kind == "f":
            return self.values
        return self.quantities.numbers(mark).take(self.codes)

    def among(self, words: Collection[str]) -> Array:
        """Which words are among these."""
        return to_numpy(pc.is_in(self.words, texts_of(words)), bool)

    def positions_in(self, words: Sequence[str]) -> Array:
        """Each word's position among these, or -1."""
        return to_numpy(pc.index_in(self.words, texts_of(words)), np.int32, -1)

    def matching(self, pattern: str) -> Array:
        """Which words hold a match of this regular expression."""
        return to_numpy(pc.match_substring_regex(self.words, pattern), bool)

    def looking(self, test: Callable[[Look], Any]) -> Array:
        """Which words have a look that passes the test."""
        which, looks = self.quantities.looks
        return np.array([bool(test(look)) for look in looks], bool).take(which)

    def take(self, is_kept: Array) -> Self:
        """Keep some of the rows."""
        if self.values is not None:
            return replace(self, codes=self.codes[is_kept], values=self.values[is_kept])
        codes, used = factorized(to_arrow(self.codes[is_kept]))
        return replace(self, codes=codes, words=self.words.take(used))

    def respelt(self, spellings: Mapping[str, str]) -> Self:
        """Put other words in place of some."""
        others = texts_of(spellings.values()).take(pc.index_in(self.words, texts_of(spellings)))
        return replace(self, words=pc.coalesce(others, self.words))


# Picks some of a chunk's words.
Choice = Callable[[Chunk], Array]


class ChunkedColumn:
    """A column in chunks that are fetched one at a time. In memory there is only one.

    ``starts`` has each chunk's first row, and then the number of rows. No answer depends on where the chunks end.
    """

    def __init__(self, fetchers: Sequence[Callable[[], Chunk]], starts: Sequence[int]) -> None:
        self._fetchers, self.starts = fetchers, starts
        self._latest = 0, fetchers[0]()

    @classmethod
    def whole(cls, cells: Chunk) -> Self:
        """Make a column of one chunk."""
        return cls([lambda: cells], [0, len(cells.codes)])

    def chunk(self, index: int) -> Chunk:
        """Fetch one chunk."""
        if self._latest[0] != index:
            self._latest = index, self._fetchers[index]()
        return self._latest[1]

    def chunks(self) -> Iterator[tuple[slice, Chunk]]:
        """Fetch each chunk, with its rows."""
        return ((slice(*rows), self.chunk(index)) for index, rows in enumerate(pairwise(self.starts)))

    def changed(self, change: Callable[[int, Chunk], Chunk], starts: Sequence[int]) -> "ChunkedColumn":
        """Change each chunk, given its index, as it is fetched."""

        def fetch(index: int) -> Chunk:
            return change(index, self._fetchers[index]())

        if len(self._fetchers) == 1:
            return self.whole(fetch(0))
        return ChunkedColumn([partial(fetch, index) for index in range(len(self._fetchers))], starts)

    def cells(self, rows: Array) -> list[str]:
        """The texts in some rows, which are in order."""
        found, bounds = [], np.searchsorted(rows, self.starts)
        for index in np.flatnonzero(np.diff(bounds)).tolist():
            found += self.chunk(index).texts(rows[bounds[index] : bounds[index + 1]] - self.starts[index])
        return found

    def cell(self, row: int) -> str:
        """The text in one row."""
        return self.cells(np.array([row]))[0]

    def rows_of(self, choice: Choice) -> Array:
        """Whether each row holds one of the chosen words."""
        found = np.zeros(self.starts[-1], bool)
        for rows, cells in self.chunks():
            if (chosen := choice(cells)).any():
                found[rows] = chosen.take(cells.codes)
        return found

    def holds(self, word: str) -> Array:
        """Whether each row holds this word."""
        return self.rows_of(lambda cells: cells.among([word]))

    def distinct(self, choice: Choice | None = None, most: int | None = None) -> list[str]:
        """The first few distinct words, or of the chosen ones."""
        found: dict[str, None] = {}
        for _, cells in self.chunks():
            words = cells.words if choice is None else cells.words.filter(to_arrow(choice(cells)))
            for start in range(0, len(words), WORDS_AT_ONCE):
                found |= dict.fromkeys(words[start : start + WORDS_AT_ONCE].to_pylist())
                if most is not None and len(found) >= most:
                    return list(found)[:most]
        return list(found)

    def word_counts(self) -> Counter[str]:
        """How many rows hold each word."""
        found: Counter[str] = Counter()
        for _, cells in self.chunks():
            for word, count in zip(cells.words.to_pylist(), cells.counts.tolist(), strict=True):
                found[word] = found.get(word, 0) + count
        return found

    def look_counts(self) -> Counter[Look]:
        """How many rows have each look."""
        found: Counter[Look] = Counter()
        for _, cells in self.chunks():
            which, looks = cells.quantities.looks
            for look, count in zip(looks, np.bincount(which, cells.counts).tolist(), strict=True):
                found[look] += int(count)
        return found


@dataclass(frozen=True)
class Grid:
    """The rows below the header, without blank lines. ``line`` gives the number of a row's line or row in the file."""

    names: list[str]
    columns: list[ChunkedColumn]
    line: Callable[[int], int]
    line_word: str = "row"

    @property
    def starts(self) -> Sequence[int]:
        """Each chunk's first row, and then the number of rows."""
        return self.columns[0].starts

    def place(self, row: int) -> str:
        """Where a row is in the file, as in "line 7"."""
        return f"{self.line_word} {self.line(row)}"

    def row(self, index: int) -> list[str]:
        """The texts in one row."""
        return [column.cell(index) for column in self.columns]

    def rows_holding(self, cells: Sequence[str]) -> Array:
        """Whether each row has exactly these cells."""
        found = np.ones(self.starts[-1], bool)
        for column, cell in zip(self.columns, cells, strict=True):
            found &= column.holds(cell)
            if not found.any():
                break
        return found

    def take(self, is_kept: Array) -> "Grid":
        """Keep some of the rows."""
        if is_kept.all():
            return self
        firsts, old_line = self.starts, self.line
        flags = [is_kept[start:stop] for start, stop in pairwise(firsts)]
        starts = [0, *accumulate(int(some.sum()) for some in flags)]

        def line(row: int) -> int:
            index = bisect_right(starts, row) - 1
            return old_line(firsts[index] + int(np.flatnonzero(flags[index])[row - starts[index]]))

        def take(index: int, cells: Chunk) -> Chunk:
            return cells if flags[index].all() else cells.take(flags[index])

        return replace(self, columns=[column.changed(take, starts) for column in self.columns], line=line)
