"""Finding the row of names, below any titles."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from treewright.data.readers.options import Job
from treewright.data.readers.shapes import UNKNOWN_VALUES, is_value, is_word
from treewright.data.spelling import matcher
from treewright.errors import TreewrightError, counted

Row = Sequence[str]

MOST_COLUMNS = 200_000
ROWS_TO_JUDGE_BY = 60
COLUMNS_TO_JUDGE_BY = 300
# In fewer columns than this, names may by chance be values too.
LEAST_TELLING_COLUMNS = 4
_ORANGE_KINDS = {"discrete": "category", "continuous": "number", "string": "text", "time": ""}
_ORANGE_KINDS |= {word[0]: kind for word, kind in _ORANGE_KINDS.items()}
_ORANGE_ROLE = re.compile(r"|c|class|m|meta|i|ignore|w|weight|\w+=.*")


class Heading(NamedTuple):
    """The columns' names, ``""`` where the file gives none, and how many rows come before the data."""

    names: list[str]
    n_above: int


def find_heading(head: Sequence[Row], job: Job, usually_has_names: bool = True) -> Heading:
    """Find the names in a file's first rows, which include any blank ones."""
    given, spell = job.options.header, job.options.spell
    numbers = [number for number, row in enumerate(head) if any(row)][:ROWS_TO_JUDGE_BY]
    if not numbers:
        raise TreewrightError(f"{job.source} is empty. Give a table whose first row names the columns.")
    if max(map(len, head)) > MOST_COLUMNS:
        raise TreewrightError(f"{job.source} has over {MOST_COLUMNS:,} columns, which is the limit. Give fewer.")
    if given:
        if given > len(head) or not any(head[given - 1]):
            raise TreewrightError(f"{job.source} has no names in row {given}. Correct {spell('header', given)}.")
        return Heading(list(head[given - 1]), given)
    rows = [head[number][:COLUMNS_TO_JUDGE_BY] for number in numbers]
    first = _row_of_expected_names(rows, job) if given is None else None
    has_names = first is not None
    if first is None:
        first = _first_row_of_table(rows)
        has_names = given is None and _holds_names(rows[first], rows[first + 1 :], job, usually_has_names)
    start = numbers[first]
    if given is None and (joined := _two_rows_of_names(head, start)):
        job.note(f"took the names from rows {joined.n_above - 1} and {joined.n_above} together.")
        return joined
    if first:
        job.note(
            f"skipped {counted(first, 'row')} above the table, from {next(filter(None, rows[0]))[:40]!r}. "
            f"{spell('header', numbers[0] + 1)} would take the names from there."
        )
    if has_names:
        return Heading(list(head[start]), start + 1 + _take_orange_rows(head[start : start + 3], job))
    if given is None:
        job.note(
            "no row names the columns, so they are 'column 1', 'column 2' and so on. "
            f"{spell('header', start + 1)} would take the names from the first row."
        )
    return Heading([""] * len(head[start]), start)


def n_filled(row: Row) -> int:
    """Count the cells that are not empty."""
    return sum(map(bool, row))


def _two_rows_of_names(head: Sequence[Row], start: int) -> Heading | None:
    """Names in one row that stand over groups of columns, which the next row names one by one.

    A column has its lower name if any, after its group's if that alone would not tell it apart.
    """
    for top in range(max(start - 1, 0), min(start + 1, len(head) - 2)):
        pairs = list(zip_longest(head[top], head[top + 1], fillvalue=""))
        lowers = Counter(lower for _, lower in pairs if lower)
        has_group = any(left and under and not right and lower for (left, under), (right, lower) in pairwise(pairs))
        is_needed = any(upper and not lower for upper, lower in pairs) or max(lowers.values(), default=0) > 1
        # A title stands alone in its row.
        is_needed = is_needed and n_filled(head[top]) > 1
        if has_group and is_needed and len(head[top]) == len(head[top + 1]) and all(map(is_word, lowers)):
            below = [row for row in head[top + 2 :] if len(row) == len(pairs)]
            cells = [(cell, lower) for row in below for cell, (_, lower) in zip(row, pairs, strict=True) if lower]
            if not cells or any(cell == lower for cell, lower in cells):
                continue
            groups: Iterable[str] = accumulate(head[top], lambda group, upper: upper or group)
            names = [
                f"{group} {lower}".strip() if lowers[lower] > 1 else lower or upper
                for group, (upper, lower) in zip(groups, pairs, strict=True)
            ]
            return Heading(names, top + 2)
    return None


def _take_orange_rows(rows: Sequence[Row], job: Job) -> int:
    """Orange follows the names with a row of types and a row of roles. Give the number of such rows."""
    if len(rows) < 3 or not any(kind in _ORANGE_KINDS for kind in rows[1]) or len(rows[1]) != len(rows[0]):
        return 0
    names, kinds, roles = rows
    has_class = "class" in roles or "c" in roles
    if not all(kind in _ORANGE_KINDS or not kind or (has_class and " " in kind) for kind in kinds):
        return 0
    if not all(map(_ORANGE_ROLE.fullmatch, roles)) or (
        all(roles) and len(roles) == len(names) and "class" not in roles
    ):
        return 0
    for name, kind, role in zip_longest(names, kinds, roles[: len(names)], fillvalue=""):
        is_ignored = role[:1] in ("m", "i") and "=" not in role
        if said := "ignore" if is_ignored else _ORANGE_KINDS.get(kind, "category" * bool(kind)):
            job.kinds_in_file[name] = said
        if role in ("class", "c"):
            job.target_in_file = name
        elif role in ("weight", "w"):
            job.facts["weights"] = name
    job.form.append("Orange")
    return 2


def _row_of_expected_names(rows: Sequence[Row], job: Job) -> int | None:
    match = matcher(column.name for column in job.expected)
    found = [len({match(cell) for cell in row if not is_value(cell)} - {None}) for row in rows]
    return found.index(max(found)) if 2 * max(found) > min(len(job.expected), COLUMNS_TO_JUDGE_BY) else None


def _first_row_of_table(rows: Sequence[Row]) -> int:
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    width = lengths.most_common(1)[0][0] if lengths else 1
    full = max(n_filled(row[:width]) for row in rows)
    for number, row in enumerate(rows):
        lacks_only_corner = n_filled(row) == full - 1 > 0 and not row[0] and any(other[0] for other in rows)
        if (n_filled(row) >= full or lacks_only_corner) and not row[0].startswith("```"):
            # Only names fill a row with words that head numbers, or never recur. What precedes them has gaps.
            below = {cell for other in rows[number + 1 :] for cell in other}
            if not any(map(is_value, row)) and (any(map(is_value, below)) or below.isdisjoint(filter(None, row))):
                return number
            if lacks_only_corner or full == 1:
                return number
            break
    return next((number for number, row in enumerate(rows) if 2 * n_filled(row) > full), 0)


def _holds_names(row: Row, below: Sequence[Row], job: Job, usually: bool) -> bool:
    columns = list(zip_longest(row, *(other for other in below if other != row), fillvalue=""))[: len(row)]
    known = [[cell for cell in column[1:] if cell not in UNKNOWN_VALUES] for column in columns]
    recurring = {cell for cell, rest in zip(row, known, strict=True) if cell in rest}
    over_values = [cell for cell, rest in zip(row, known, strict=True) if 2 * sum(map(is_value, rest)) > len(rest)]
    values = [cell for cell in row if is_value(cell)]
    words = set(row) - set(values) - UNKNOWN_VALUES
    if words.intersection(over_values) - recurring and (usually or not values):
        return True
    if not usually or (job.expected and job.expected[0].name.startswith("column ")):
        return False
    if not values:
        return len(row) < LEAST_TELLING_COLUMNS or not words <= recurring
    if all(cell.isdecimal() and len(cell) < 9 for cell in values) and not words & recurring:
        is_series = {int(later) - int(earlier) for earlier, later in pairwise(values)} == {1}
        if is_series and (values[0] == "0" or len(values[0]) == 4 or (words and len(values) > 2)):
            return True  # Years, or numbered columns such as pandas writes.
    if below and not any(map(is_value, over_values)) and not words & recurring:
        return True
    if len(set(row)) < len(row) or (words <= recurring and (words or 2 * len(recurring) > len(row))):
        return False
    spell = job.options.spell
    raise TreewrightError(
        f"{job.source}: the first row holds values such as {values[0]!r}, so it may be data or the columns' names. "
        f"Use {spell('header', 0)} if it is data, or give its line, as in {spell('header', 1)}."
    )
