"""Telling which signs separate and quote a text's cells."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from treewright.data.readers.shapes import is_number, is_word
from treewright.data.readers.workspace import Content

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
NO_SEPARATOR = "\x1f"
LAYOUTS = SEPARATORS | {" ": "spaces", NO_SEPARATOR: "one column"}
BYTES_TO_SNIFF = 1 << 13
LINES_TO_SNIFF = 30
_QUOTED = re.compile(r'(?<![^,;\t| \r\n])"(?:[^"]|"")*+(?:"|$)')
_DIRECTIVE = re.compile(rb"(?i)sep=[\t!#-,/:-@\[-`{-~](?=[\r\n])")
_QUOTED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")+')


def first_line_if_directive(content: Content) -> bytes:
    """A first line such as ``sep=;``, which tells Excel the separator, or else nothing."""
    found = _DIRECTIVE.match(content[:8])
    return found[0] if found else b""


def find_quote(content: Content, separator: str) -> str:
    """The apostrophe, if it encloses whole cells and nothing else does. Otherwise the usual quotation mark."""
    sample, edge = content[: 8 * BYTES_TO_SNIFF].decode(errors="ignore"), rf"{re.escape(separator)}\r\n"
    if "'" not in sample or re.search(rf'(?<![^{edge} ])"(?<!\\")', sample):
        return '"'
    whole_lines = sample[: max(sample.rfind("\n"), sample.rfind("\r"))]
    rest, n_quoted = re.subn(rf"(?<![^{edge}]) ?'(?:[^'\\\r\n]|\\.|'')*+'(?![^{edge}])", "x", whole_lines)
    return "'" if n_quoted and not re.search(rf"(?<![^{edge}]) ?'", rest) else '"'


def find_separator(content: Content, usually_has_names: bool) -> str:
    """The separator of a text's first lines. CleverCSV chooses if more than one sign runs through them."""
    sample = content[:BYTES_TO_SNIFF].decode(errors="ignore").replace("\0", "")
    lines = [line for line in sample.splitlines() if line.strip()][:LINES_TO_SNIFF]
    unquoted = [line for line in _QUOTED.sub("x", sample).splitlines() if line.strip()][:LINES_TO_SNIFF]
    signs = [sign for sign in SEPARATORS if _runs_through(sign, unquoted)]
    if lines and _QUOTED_NAMES.fullmatch(lines[0]):
        return " "
    if _is_aligned_by_blanks(lines) and (not signs or (signs == ["\t"] and not usually_has_names and "  " in sample)):
        return " "
    if len(signs) < 2:
        return signs[0] if signs else NO_SEPARATOR
    import clevercsv

    dialect = clevercsv.Sniffer().sniff("\n".join(lines), delimiters=signs)
    return dialect.delimiter if dialect and dialect.delimiter else signs[0]


def _runs_through(sign: str, lines: Sequence[str]) -> bool:
    """A sign that most lines lack, from its first on, belongs to a title or a value. So may a decimal comma."""
    below = list(dropwhile(lambda line: sign not in line, lines))
    n_lines = sum(sign in line for line in below)
    if len(below) < len(lines) and (n_lines < 2 or all(map(is_number, lines[1:-1] or lines[1:]))):
        return False
    return 2 * n_lines >= len(below) > 0


def _is_aligned_by_blanks(lines: Sequence[str]) -> bool:
    """As in many UCI files. One column of phrases, dates or numbers such as 1 234 is not."""
    rows = [line.split() for line in lines]
    return (
        len(rows) > 1
        and all(len(row) > 1 for row in rows[:-1])
        and all(any(map(is_number, row)) for row in rows[1:-1])
        and not any(not is_word(line.strip()) for line in lines)
        and (len({len(row) for row in rows[:-1]}) == 1 or '"' in lines[0])
        and sum(is_number(cell) for cell in rows[1]) > 1
    )
