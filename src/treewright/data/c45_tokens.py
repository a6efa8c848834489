"""The tokens of C4.5's ``.names``, ``.data`` and ``.test`` files."""

import re
from collections.abc import Iterator

# A token runs to a comma, a colon, a comment, the end of the line, or a period that a blank or a comment follows.
_TOKEN = re.compile(r"[ \t]*((?:\\.?|[^,:|.\\]|\.(?![ \t|]|$))*)([,:.]|\|.*|$)")
_UNUSUAL = re.compile(r"[\\:|]|\.[ \t]")
_ESCAPE = re.compile(r"\\(.)")
_SPACES = re.compile(" {2,}")

LINE_END = "\n"


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    return enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1)


def tokens_of(line: str) -> Iterator[tuple[str, str]]:
    """Each raw token of a line, with what ended it: a comma, a colon, a period or ``LINE_END``."""
    for match in _TOKEN.finditer(line):
        token, terminator = match.groups()
        if terminator in (",", ":", "."):
            yield token, terminator
            continue
        if token:
            yield token, LINE_END
        return


def fields_of(line: str) -> list[str]:
    """The raw tokens of a line of data, where the terminators do not matter."""
    if _UNUSUAL.search(line):
        return [token for token, _ in tokens_of(line)]
    fields = line.removesuffix(".").split(",")
    if not fields[-1].strip():
        fields.pop()
    return fields


def cleaned(token: str) -> str:
    """What a raw token stands for."""
    return _SPACES.sub(" ", _ESCAPE.sub(r"\1", token)).strip(" \t")
