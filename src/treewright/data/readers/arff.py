"""ARFF, the format of Weka."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treewright.data.file_frames import ColumnArrays
from treewright.data.readers.c45.frames import with_weights
from treewright.data.readers.options import Job
from treewright.data.readers.sources import MOST_CELLS
from treewright.errors import TreewrightError

# Commas count as blanks, and a percent sign outside quotation marks starts a comment.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}'"]|[^\x00-\x20,{}%'"]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_JAVA_DATE |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"}
_JAVA_DATE |= {"EEEE": "%A", "EEE": "%a", "XXX": "%z", "XX": "%z", "X": "%z", "Z": "%z", "z": "%Z", "%": "%%"}
_JAVA_PART = re.compile("|".join(["'([^']*)'", *_JAVA_DATE]))
_KINDS = {"numeric": "number", "real": "number", "integer": "number", "string": "text", "date": "date"}
# What a sparse row leaves out is 0: as a number, as the position of a category, or as milliseconds from 1970.
_LEFT_OUT = ""

Lines = Iterator[tuple[int, list[str]]]


class Declaration(NamedTuple):
    """A column as it is declared: with its categories, or with the pattern of its dates."""

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    pattern: str = ""


class _Mistake(Exception):
    """Has the number of a line, and what is wrong there."""


def read_arff(text: str, job: Job) -> ColumnArrays:
    """Read the table in an ARFF file."""
    job.form.append("ARFF")
    try:
        lines = _lines(text)
        attributes = list(_attributes(lines))
        job.check_target([attribute.name for attribute in attributes])
        data = list(lines)
        if len(data) * len(attributes) > max(MOST_CELLS, len(text)):
            raise TreewrightError(
                f"{job.source} is sparse and has over {MOST_CELLS:,} cells, which is the limit. Use Parquet."
            )
        if len({attribute.name for attribute in attributes}) < len(attributes):
            raise TreewrightError(f"{job.source} has two attributes of one name. Give each its own.")
        *cells, weights = (
            zip(*(_row(*line, len(attributes)) for line in data), strict=True) if data else [()] * (len(attributes) + 1)
        )
        numbers = [number for number, _ in data]
        arrays = {one.name: _values(one, own, numbers) for one, own in zip(attributes, cells, strict=True)}
        if set(weights) - {"1"}:
            arrays = with_weights(arrays, _values(Declaration("the weight", "number"), weights, numbers), job)
    except _Mistake as mistake:
        raise TreewrightError(
            f"Cannot read {job.source} as ARFF: in line {mistake.args[0]}, {mistake.args[1]}. Correct it."
        ) from None
    job.facts["declared"] = [attribute.name for attribute in attributes if attribute.kind == "category"]
    return ColumnArrays(arrays, len(data))


def _lines(text: str) -> Lines:
    """The number and the tokens of each line that has any."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        tokens = []
        for token in map(re.Match.group, _TOKEN.finditer(line)):
            if token in ("'", '"'):
                raise _Mistake(number, "a quotation mark is never closed")
            if token[0] != "%":
                tokens.append(token)
        if tokens:
            yield number, tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attributes(lines: Lines) -> Iterator[Declaration]:
    number, has_any = 1, False
    for number, (keyword, *tokens) in lines:
        if keyword.lower() == "@data" and has_any:
            return
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(tokens) < 2:
            raise _Mistake(number, "'@attribute', a name and a type are expected")
        (name, kind, *rest), has_any = map(_unquoted, tokens), True
        if tokens[1] == "{" and tokens[-1] == "}" and len(set(rest)) == len(rest):
            yield Declaration(name, "category", tuple(rest[:-1]))
        elif kind.lower() in _KINDS:
            # Weka skips what follows a type, such as a range.
            yield Declaration(name, _KINDS[kind.lower()], pattern="".join(rest[:1]))
        else:
            raise _Mistake(number, "the type is not numeric, string, date or a list of different values in braces")
    raise _Mistake(number, "the file ends before '@data'")


def _row(number: int, tokens: list[str], width: int) -> list[str]:
    """A token for each attribute, and then the weight."""
    weight = "1"
    if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
        tokens, weight = tokens[:-3], tokens[-2]
    if tokens[0] != "{":
        if len(tokens) != width:
            raise _Mistake(number, f"the number of values is {len(tokens):,}, but that of attributes is {width:,}")
        return [*tokens, weight]
    row, positions = [_LEFT_OUT] * width, tokens[1:-1:2]
    if (
        tokens[-1] != "}"
        or len(tokens) % 2
        or not all(at.isdecimal() and len(at) < 9 and int(at) < width for at in positions)
    ):
        raise _Mistake(number, f"a sparse row is not made of pairs of a position from 0 to {width - 1} and a value")
    for at, token in zip(positions, tokens[2::2], strict=True):
        row[int(at)] = token
    return [*row, weight]


def _values(attribute: Declaration, tokens: tuple[str, ...], lines: list[int]) -> Any:
    codes, distinct = pd.factorize(np.array(tokens, dtype=object))
    texts = pd.Series([_unquoted(token) if token not in ("?", _LEFT_OUT) else None for token in distinct], dtype=object)
    if attribute.kind == "text":
        return pd.Series(texts.tolist()).take(codes)
    if attribute.kind == "category":
        values, zero = (
            pd.Series(pd.Index(attribute.levels).get_indexer(texts)).replace(-1, np.nan),
            0 if attribute.levels else np.nan,
        )
    elif attribute.kind == "number":
        values, zero = texts.map(_number).astype(np.float64), 0
    else:
        pattern = _JAVA_PART.sub(lambda part: _JAVA_DATE.get(part[0]) or part[1].replace("%", "%%"), attribute.pattern)
        try:
            values = pd.to_datetime(texts, format=pattern or "ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
        except (ValueError, re.error):
            raise _Mistake(lines[0] if lines else 1, f"the pattern {attribute.pattern!r:.60} cannot be read") from None
        zero = pd.Timestamp(0)
    if (is_wrong := (values.isna() & texts.notna() & (texts != "NaN")).to_numpy()).any():
        row = is_wrong.take(codes).argmax()
        raise _Mistake(lines[row], f"{tokens[row]!r:.60} is not a value of {attribute.name!r:.60} as it is declared")
    values = values.mask(distinct == _LEFT_OUT, zero).take(codes)
    if attribute.kind == "category":
        return pd.Categorical.from_codes(values.fillna(-1).astype(np.intp), list(attribute.levels))
    return values.to_numpy()


def _number(text: str | None) -> float:
    try:
        return float(text or "nan")
    except ValueError:
        return np.nan
