"""Telling which sign separates a text's cells."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from treewright.data.readers.dates import looks_like_date
from treewright.data.readers.numbers import as_number
from treewright.data.readers.workspace import Content

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
NO_SEPARATOR = "\x1f"
LAYOUTS = SEPARATORS | {" ": "spaces", NO_SEPARATOR: "one column"}
BYTES_TO_SNIFF = 1 << 13
LINES_TO_SNIFF = 30
_QUOTED = re.compile(r'(?<![^,;\t| \r\n])"(?:[^"]|"")*+(?:"|$)')


def find_separator(content: Content, usually_has_names: bool) -> str:
    sample = content[:BYTES_TO_SNIFF].decode(errors="ignore").replace("\0", "")
    lines = [line for line in sample.splitlines() if line.strip()][:LINES_TO_SNIFF]
    unquoted = [line for line in _QUOTED.sub("x", sample).splitlines() if line.strip()][:LINES_TO_SNIFF]
    signs = [sign for sign in SEPARATORS if _runs_through(sign, unquoted)]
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
    if len(below) < len(lines) and (n_lines < 2 or all(map(as_number, lines[1:-1] or lines[1:]))):
        return False
    return 2 * n_lines >= len(below) > 0


def _is_aligned_by_blanks(lines: Sequence[str]) -> bool:
    """As in many UCI files. One column of phrases, dates or numbers such as 1 234 is not."""
    rows = [line.split() for line in lines]
    return (
        len(rows) > 1
        and all(len(row) > 1 for row in rows[:-1])
        and all(any(map(as_number, row)) for row in rows[1:-1])
        and not any(as_number(line) or looks_like_date(line) for line in lines)
        and (len({len(row) for row in rows[:-1]}) == 1 or '"' in lines[0])
        and sum(as_number(cell) is not None for cell in rows[1]) > 1
    )
