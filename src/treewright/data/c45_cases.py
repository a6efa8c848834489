"""The ``.data`` and ``.test`` files, which hold one token for each attribute and then the class."""

import math
from collections.abc import Iterator

import numpy as np

from treewright.data.c45_names import Attribute, Names
from treewright.data.c45_tokens import cleaned, fields_of, lines_of
from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.frames import ColumnsFrame
from treewright.data.schema import Column
from treewright.errors import TreewrightError, counted, suggestion
from treewright.kernels import Array

UNKNOWN = "?"
# Tokens are converted a batch at a time, since as Python strings they take eight times the room.
TOKENS_IN_BATCH = 200_000


def parse_cases(text: str, source: str, names: Names, *, is_training: bool = True) -> ColumnsFrame:
    """The attributes that are not ignored, then the class. Only training cases count against ``discrete n``."""
    attributes = (*names.attributes, names.target)
    readers = {
        position: _Reader(attribute, source, names.source, is_training)
        for position, attribute in enumerate(attributes)
        if attribute.form != "ignore"
    }
    n_cases = 0
    for tokens, lines in _batches(text, source, len(attributes), names.source):
        for position, reader in readers.items():
            reader.add(tokens[position :: len(attributes)], lines)
        n_cases += len(lines)
    if not n_cases:
        raise TreewrightError(f"{source} holds no cases. Give one line for each: its values, then its class.")
    return ColumnsFrame([reader.values() for reader in readers.values()], n_cases)


def _batches(text: str, source: str, width: int, names_source: str) -> Iterator[tuple[list[str], list[int]]]:
    """Whole cases' tokens, and the line on which each case starts. A case may span lines, but must end with one."""

    def misfit(line: int, count: int) -> TreewrightError:
        return TreewrightError(
            f"{source}, line {line}: found {counted(count, 'value')}, but {names_source} calls for {width}, the "
            f"class included. Write {UNKNOWN} for an unknown, and a backslash before a comma or colon in a value."
        )

    tokens: list[str] = []
    lines: list[int] = []
    unfinished = count_on_first_line = 0
    for number, line in lines_of(text):
        fields = fields_of(line)
        if not fields:
            continue
        tokens += fields
        if not unfinished:
            count_on_first_line = len(fields)
            lines.append(number)
        unfinished += len(fields)
        if unfinished > width:
            if unfinished % width or unfinished > len(fields):
                raise misfit(lines[-1], count_on_first_line)
            lines += [number] * (unfinished // width - 1)
        unfinished %= width
        if len(tokens) > TOKENS_IN_BATCH and not unfinished:
            yield tokens, lines
            tokens, lines = [], []
    if unfinished:
        raise misfit(lines[-1], count_on_first_line)
    yield tokens, lines


class _Reader:
    """Converts one attribute's tokens."""

    def __init__(self, attribute: Attribute, source: str, names_source: str, is_training: bool) -> None:
        self._attribute, self._source, self._names_source = attribute, source, names_source
        self._most_values = attribute.most_values if is_training or attribute.form != "open" else math.inf
        self._codes = {value: code for code, value in enumerate(attribute.values)}
        self._parts: list[Array] = []

    def add(self, tokens: list[str], lines: list[int]) -> None:
        if self._attribute.form == "continuous":
            try:
                self._parts.append(np.array(tokens, dtype=np.float64))
                return
            except ValueError:
                pass
        meanings: dict[str, float] = dict.fromkeys(tokens, 0.0)
        for token in meanings:
            try:
                meanings[token] = self._meaning(cleaned(token))
            except TreewrightError as error:
                raise TreewrightError(f"{self._source}, line {lines[tokens.index(token)]}: {error}") from None
        dtype = np.float64 if self._attribute.form == "continuous" else np.int32
        self._parts.append(np.fromiter(map(meanings.__getitem__, tokens), dtype, len(tokens)))

    def values(self) -> Values:
        name, data = self._attribute.name, np.concatenate(self._parts)
        if self._attribute.form == "continuous":
            return Values(Column(name, "number"), data)
        return Values(Column(name, "category", tuple(self._codes)), data, declared=True)

    def _meaning(self, value: str) -> float:
        name, form = self._attribute.name, self._attribute.form
        if value == UNKNOWN:
            return math.nan if form == "continuous" else UNKNOWN_CODE
        if not value:
            raise TreewrightError(f"the value of {name!r} is empty. Write {UNKNOWN} for an unknown.")
        if form == "continuous":
            try:
                return float(value)
            except ValueError:
                raise TreewrightError(
                    f"{value!r} is not a number, but {name!r} is continuous. Correct it, or write {UNKNOWN}."
                ) from None
        if value not in self._codes:
            if form == "listed":
                raise TreewrightError(
                    f"{value!r} is not declared as a value of {name!r}. {suggestion(value, self._codes)} "
                    f"Correct it, or add it to {self._names_source}."
                )
            if len(self._codes) >= self._most_values:
                raise TreewrightError(
                    f"{name!r} has more than the {self._most_values} values that {self._names_source} allows. "
                    "Raise that number."
                )
            self._codes[value] = len(self._codes)
        return self._codes[value]
