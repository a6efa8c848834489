"""The ``.data`` and ``.test`` files, which hold one token for each attribute, and the class."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np

from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.frames import ColumnsFrame
from treewright.data.readers.c45.names import Names
from treewright.data.readers.c45.scanning import scan_cases
from treewright.data.readers.c45.tokens import fields_of, lines_of, with_plain_line_ends
from treewright.data.readers.c45.values import UNKNOWN, AttributeReader, BadValueError
from treewright.data.schema import Column
from treewright.errors import TreewrightError, counted, notice
from treewright.runtime import Array, Runner

# Tokens are converted a batch at a time, since as Python strings they take eight times the room.
TOKENS_IN_BATCH = 200_000
# Below this, plain Python has finished before a kernel is loaded.
LEAST_SCANNED_CHARACTERS = 500_000
C50_ERROR_LIMIT = 10

Readers = Sequence[AttributeReader | None]


class Cases(ColumnsFrame):
    """The cases of a ``.data`` or ``.test`` file, as a frame.

    The usable attributes, then the target. C5.0's N/A is the first level of a category, and -inf as a number.

    ``labels`` identify the cases, and ``given_weights`` are those of ``case weight``, NaN if unknown or N/A.
    """

    def __init__(self, columns: dict[str, Values], names: Names, n_dropped: int) -> None:
        target = columns[names.target.name]
        super().__init__([*(columns[attribute.name] for attribute in names.usable), target], len(target.data))
        self.labels = [columns[attribute.name] for attribute in names.attributes if attribute.form == "label"]
        self.n_dropped = n_dropped
        self.given_weights: Array | None = None
        if names.case_weight is not None:
            weights = columns[names.case_weight.name].data
            self.given_weights = np.where(np.isfinite(weights), weights, np.nan)

    def c50_weights(self, *more: "Cases") -> Array | None:
        """The cases' weights as C5.0 reads them, followed by those of any ``more`` cases.

        A positive weight is divided by the mean of the positive ones, and any other becomes 1.
        """
        if self.given_weights is None:
            return None
        weights = np.concatenate([each.given_weights for each in (self, *more) if each.given_weights is not None])
        positive = weights > 0
        return np.where(positive, weights / (weights[positive].mean() if positive.any() else 1), 1.0)


def parse_cases(text: str, source: str, names: Names, *, is_training: bool = True) -> Cases:
    """Parse a whole ``.data`` or ``.test`` file. Only training cases count against ``discrete n``.

    In C5.0's dialect a bad value is reported and taken as unknown, until the tenth, and a case of unknown class is
    dropped. In the others, the first bad value is an error.
    """
    readers = _readers(names, is_training)
    for _ in _filling(readers, iter([text]), len(text), source, names):
        pass
    return _gathered(readers, source, names)


def parse_chunks(texts: Iterator[str], size: int, source: str, names: Names, *, is_training: bool) -> Iterator[Cases]:
    """The cases of a file of this size, given in stretches of whole lines. The last chunk has all the levels."""
    readers = _readers(names, is_training)
    return (_gathered(readers, source, names) for _ in _filling(readers, texts, size, source, names))


def _filling(readers: Readers, texts: Iterator[str], size: int, source: str, names: Names) -> Iterator[None]:
    """Gives the readers some cases at each step: by the kernel while the lines are regular, and then in Python."""
    parts = [reader.parts for reader in readers if reader]
    may_scan = size >= LEAST_SCANNED_CHARACTERS and os.environ.get("TREEWRIGHT_KERNELS") != "interpreted"
    line, has_cases = 1, False
    for text in map(with_plain_line_ends, texts):
        if may_scan and scan_cases(text, readers, names.dialect == "c45", Runner(size)):
            steps: Iterable[None] = [None]
        else:
            for spoilt in parts:
                spoilt.clear()
            steps = _read_cases(_numbered_lines(chain([text], texts), line), len(text), source, names, readers)
        for _ in steps:
            if any(map(len, parts[0])):
                has_cases = True
                yield
        line += text.count("\n")
    if not has_cases:
        raise TreewrightError(f"{source} holds no cases. Give one line for each: its values, then its class.")


def _numbered_lines(texts: Iterable[str], first: int) -> Iterator[tuple[int, str]]:
    for text in texts:
        for number, line in lines_of(text, first):
            yield number, line
            first = number + 1


def _gathered(readers: Readers, source: str, names: Names) -> Cases:
    columns = {reader.attribute.name: reader.values() for reader in readers if reader}
    target = columns[names.target.name]
    if names.thresholds:
        codes = np.where(target.unknown, UNKNOWN_CODE, np.searchsorted(names.thresholds, target.data))
        target = Values(Column(names.target.name, "category", names.classes), codes, declared=True)
        columns[names.target.name] = target
    n_dropped = int(target.unknown.sum()) if names.dialect == "c50" else 0
    if n_dropped == len(target.data):
        raise TreewrightError(f"{source} holds no case of a known class. Give each case its class.")
    if n_dropped:
        notice(f"{source}: left out {counted(n_dropped, 'case')} of bad or unknown class.")
        kept = ~target.unknown
        columns = {name: replace(values, data=values.data[kept]) for name, values in columns.items()}
    return Cases(columns, names, n_dropped)


def _readers(names: Names, is_training: bool) -> Readers:
    wanted = {*names.usable, names.target, names.case_weight}
    return [
        AttributeReader(field, names, is_training) if field in wanted or field.form == "label" else None
        for field in names.fields
    ]


def _read_cases(
    numbered: Iterator[tuple[int, str]], most_tokens: int, source: str, names: Names, readers: Readers
) -> Iterator[None]:
    n_errors = 0

    def converted(reader: AttributeReader, tokens: list[str], lines: list[int]) -> Array:
        nonlocal n_errors
        if reader.attribute.form == "continuous":
            with suppress(ValueError):
                return np.array(tokens, dtype=np.float64)
        meanings: dict[str, float] = dict.fromkeys(tokens, reader.unknown)
        for token in meanings:
            try:
                meanings[token] = reader.meaning(token)
            except TreewrightError as error:
                message = f"{source}, line {lines[tokens.index(token)]}: {error}"
                if names.dialect != "c50" or not isinstance(error, BadValueError):
                    raise TreewrightError(message) from None
                count = tokens.count(token)
                n_errors += count
                if n_errors >= C50_ERROR_LIMIT:
                    raise TreewrightError(f"{message} The file has {C50_ERROR_LIMIT} or more such errors.") from None
                notice(f"{message} It is taken as unknown in {counted(count, 'case')}.")
        return np.fromiter(map(meanings.__getitem__, tokens), np.float64, len(tokens))

    for tokens, lines in _batches(numbered, min(most_tokens, TOKENS_IN_BATCH), source, names):
        for position, reader in enumerate(readers):
            if reader:
                reader.parts.append(converted(reader, tokens[position :: len(readers)], lines))
        yield


def _batches(
    numbered: Iterator[tuple[int, str]], most_tokens: int, source: str, names: Names
) -> Iterator[tuple[list[str], list[int]]]:
    """Whole cases' tokens, and the line on which each case starts. A case may span lines, but must end with one."""
    width = len(names.fields)

    def misfit(line: int, count: int) -> TreewrightError:
        return TreewrightError(
            f"{source}, line {line}: found {counted(count, 'value')}, but {names.source} calls for {width}, the "
            f"class included. Write {UNKNOWN} for an unknown, and a backslash before a comma or colon in a value."
        )

    tokens: list[str] = []
    lines: list[int] = []
    unfinished = count_on_first_line = 0
    for number, line in numbered:
        fields = fields_of(line, names.dialect)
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
        if len(tokens) > most_tokens and not unfinished:
            yield tokens, lines
            tokens, lines = [], []
    if unfinished:
        raise misfit(lines[-1], count_on_first_line)
    yield tokens, lines
