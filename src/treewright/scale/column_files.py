"""One column on disk: a file of its values, and another of its levels."""

import json
import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from treewright.data.blocks import ROWS_IN_BLOCK, blocks
from treewright.data.columns import UNKNOWN_CODE, Values, categories
from treewright.data.schema import Column, Form, Kind, Level
from treewright.errors import TreewrightError
from treewright.runtime import Array


@dataclass(frozen=True)
class ColumnFile:
    """What the manifest says of a column. ``checksum`` is the CRC-32 of its values and then its levels."""

    name: str
    kind: Kind
    ordered: bool
    declared: bool
    dtype: str
    checksum: int
    form: Form = "plain"

    def values(self, path: Path, n_rows: int) -> Values:
        """Map the column's file into memory, and read its levels."""
        levels = tuple(json.loads(_levels_path(path).read_bytes()))
        column = Column(self.name, self.kind, levels, self.ordered, self.form)
        data = np.memmap(path, self.dtype, "r", shape=n_rows) if n_rows else np.zeros(0, self.dtype)
        return Values(column, np.asarray(data), self.declared)

    def is_whole(self, path: Path, n_rows: int) -> bool:
        """Whether its files have the right size and checksum, and every code is that of a level."""
        if np.dtype(self.dtype).kind not in "iuf" or path.stat().st_size != n_rows * np.dtype(self.dtype).itemsize:
            return False
        values, checksum = self.values(path, n_rows), 0
        for rows in blocks(n_rows):
            data = values.data[rows]
            checksum = zlib.crc32(data.data, checksum)
            # Kernels trust a code to lie among the levels.
            if values.column.has_levels and not UNKNOWN_CODE <= data.min() <= data.max() < len(values.column.levels):
                return False
        return zlib.crc32(_levels_path(path).read_bytes(), checksum) == self.checksum


class ColumnWriter:
    """Joins a column's chunks into what converting the whole would have given. ``like`` is the first."""

    def __init__(self, path: Path, source: str, like: Values) -> None:
        self._path, self._source = path, source
        self._n_rows, self._has_known = 0, False
        self._start_as(like)

    def add(self, values: Values) -> None:
        """Append a chunk. Its kind must be that of the chunks before, unless either side is all unknown."""
        if values.column.kind != self._like.column.kind and not self._has_known:
            self._start_as(values)
        like, data = self._like, values.data
        if values.column.kind != like.column.kind:
            if not values.unknown.all():
                raise TreewrightError(
                    f"{self._source}: column {like.column.name!r} is of kind {like.column.kind} at first, but of kind "
                    f"{values.column.kind} in the rows from {self._n_rows + 1:,}. Give it one type throughout."
                )
            data = _unknowns(like, len(data))
        elif like.column.has_levels:
            codes = [self._codes.setdefault(level, len(self._codes)) for level in values.column.levels]
            data = np.array([*codes, UNKNOWN_CODE], like.data.dtype).take(data)
        self._has_known = self._has_known or not values.unknown.all()
        if len(data):
            self._append_widening(data)

    def finish(self) -> ColumnFile:
        """Put the levels in their final order and write them; return the column's entry for the manifest."""
        column, declared = self._like.column, self._like.declared
        met = np.array([*range(len(self._codes)), UNKNOWN_CODE], self._like.data.dtype)
        final = categories(column.name, met, self._codes, declared=declared) if self._codes else self._like
        if self._codes and (final.data != met).any():
            self._rewrite(final.data.take)
        levels = json.dumps(final.column.levels).encode()
        _append(_levels_path(self._path), levels)
        checksum = zlib.crc32(levels, self._checksum)
        return ColumnFile(
            column.name, column.kind, column.ordered, declared, self._like.data.dtype.str, checksum, column.form
        )

    def _start_as(self, values: Values) -> None:
        """Start the file again as a column of this kind. Any rows so far are all unknown, and so showed no kind."""
        n_unknown, dtype = self._n_rows, np.int32 if values.column.kind == "category" else values.data.dtype
        self._like = Values(replace(values.column, levels=()), np.zeros(0, dtype), values.declared)
        self._codes: dict[Level, int] = {}
        self._path.unlink(missing_ok=True)
        self._n_rows = self._checksum = 0
        _append(self._path, b"")
        for rows in blocks(n_unknown):
            self._append_widening(_unknowns(self._like, rows.stop - rows.start))

    def _append_widening(self, data: Array) -> None:
        dtype = np.result_type(self._like.data, data)
        if dtype != self._like.data.dtype:
            self._rewrite(lambda old: old.astype(dtype))
            self._like = replace(self._like, data=np.zeros(0, dtype))
        data = np.ascontiguousarray(data, dtype)
        _append(self._path, data.data)
        self._n_rows += len(data)
        self._checksum = zlib.crc32(data.data, self._checksum)

    def _rewrite(self, change: Callable[[Array], Array]) -> None:
        draft, self._checksum = self._path.with_suffix(".draft"), 0
        _append(draft, b"")
        for data in map(change, self._written()):
            _append(draft, data.data)
            self._checksum = zlib.crc32(data.data, self._checksum)
        draft.replace(self._path)

    def _written(self) -> Iterator[Array]:
        dtype = self._like.data.dtype
        with self._path.open("rb") as file:
            while raw := file.read(ROWS_IN_BLOCK * dtype.itemsize):
                yield np.frombuffer(raw, dtype)


def _unknowns(like: Values, n_rows: int) -> Array:
    if like.column.has_levels:
        return np.full(n_rows, UNKNOWN_CODE, like.data.dtype)
    return np.full(n_rows, np.nan, like.data.dtype if like.data.dtype.kind == "f" else np.float64)


def _levels_path(path: Path) -> Path:
    return path.with_suffix(".levels")


def _append(path: Path, content: Any) -> None:
    """Open a file, append and close it. A table may have more columns than a process may have files open."""
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
