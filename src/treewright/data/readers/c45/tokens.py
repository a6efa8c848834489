"""The tokens of the ``.names``, ``.data``, ``.test`` and ``.costs`` files of C4.5 and C5.0."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

# "any" takes the files of both programs, and has neither's way with errors.
Dialect = Literal["c45", "c50", "any"]

# A token runs to a comma, a colon, a comment, the end of the line, or a period that a blank or a comment follows.
_TOKEN = r"[ \t]*+((?:\\.?|[^,{colon}|.\\]|\.(?![ \t|]|$))*+)({definition}[,:.]|\|.*|$)"
_C45_TOKEN = re.compile(_TOKEN.format(colon=":", definition=""))
_C50_TOKEN = re.compile(_TOKEN.format(colon=":", definition=":=|"))
_C50_DATA_TOKEN = re.compile(_TOKEN.format(colon="", definition=""))
_UNUSUAL = re.compile(r"[\\:|]|\.[ \t]")
_ESCAPE = re.compile(r"\\(.)")
_SPACES = re.compile(" {2,}")
_BLANKS = re.compile("[ \t]+")

LINE_END = "\n"


class Token(NamedTuple):
    """A name or a value, with what ends it and the number of its line.

    ``terminator`` is a comma, a colon, a period, ``:=`` or ``LINE_END``.
    """

    text: str
    terminator: str
    line: int


def with_plain_line_ends(text: str) -> str:
    """Turn the line ends of any system into line feeds."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def lines_of(text: str, first: int = 1) -> Iterator[tuple[int, str]]:
    """Each line of a text, with its number."""
    return enumerate(with_plain_line_ends(text).removesuffix("\n").split("\n"), first)


def declared_tokens(text: str, dialect: Dialect) -> Iterator[Token]:
    """The tokens of a ``.names`` or ``.costs`` file."""
    for number, line in lines_of(text):
        for token, terminator in _raw_tokens(line, _C45_TOKEN if dialect == "c45" else _C50_TOKEN):
            yield Token(cleaned(token, dialect), terminator, number)


def fields_of(line: str, dialect: Dialect) -> list[str]:
    """The raw tokens of a line of data, where the terminators do not matter. To C5.0 a colon there is ordinary."""
    if _UNUSUAL.search(line):
        return [token for token, _ in _raw_tokens(line, _C45_TOKEN if dialect == "c45" else _C50_DATA_TOKEN)]
    fields = line.removesuffix(".").split(",")
    if not fields[-1].strip():
        fields.pop()
    return fields


def cleaned(token: str, dialect: Dialect) -> str:
    """What a raw token stands for."""
    return (_SPACES if dialect == "c45" else _BLANKS).sub(" ", _ESCAPE.sub(r"\1", token)).strip(" \t")


def _raw_tokens(line: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    for match in pattern.finditer(line):
        token, terminator = match.groups()
        if terminator in (",", ":", ".", ":="):
            yield token, terminator
            continue
        if token:
            yield token, LINE_END
        return
