"""Leaving out the columns that name or number the rows.

A tree that tests a customer's name says nothing about new customers, and lists the old ones to whoever reads it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treewright.data.blocks import blocks, taken, totals_by_code
from treewright.data.columns import Values
from treewright.data.formula import Selection, quoted
from treewright.data.frames import Frame
from treewright.errors import TreewrightError, listing, notice
from treewright.runtime import Array, Runner

# Fewer values than this are all different as often as not.
LEAST_VALUES = 3
MANY_CATEGORIES = 20
# A category with fewer rows than this is rare.
COMMON_ROWS = 10
# Nearly every column of numbers is cleared by this many rows, without reading the rest.
FIRST_ROWS = 500
_NAMED_AS_KEY = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|number|index)\.?$|^id[\W_])|[a-z](I[Dd]|Key|No|Nr|Number)$|^Unnamed: 0$"
)


def without_identifiers(frame: Frame, selection: Selection, runner: Runner) -> tuple[Frame, Selection]:
    """Leave the identifiers out of a selection's ``screened`` columns, with a notice.

    The frame that is returned has the same columns, and saves converting them a second time.
    """
    selection = selection.without(frame.weights_name)
    screened = selection.screened - frame.declared if len(selection.features) > 1 else frozenset()
    names, converted = [name for name in selection.features if name in screened], {}

    def check(name: str) -> bool:
        values = frame.values(frame.position[name])
        is_found = is_identifier(values, runner)
        if is_found or runner.budget is None:
            converted[name] = _blank(values) if is_found else values
        return is_found

    found = [name for name, is_found in zip(names, runner.map(check, names), strict=True) if is_found]
    if len(found) == len(selection.features):
        # Numbers give nobody away, so they stay if nothing else would.
        for name in [name for name in found if not converted[name].column.has_levels]:
            found.remove(name)
            del converted[name]
    if found:
        what, them = ("looks like an identifier", "it") if len(found) == 1 else ("look like identifiers", "one")
        example = f"{quoted(selection.target)} ~ . + {quoted(found[0])}"
        cure = f"To learn from {them}, name it in the formula, as in {example!r}."
        if len(found) == len(selection.features):
            raise TreewrightError(f"The only columns, {listing(found)}, {what}. Add others. {cure}")
        notice(f"Left out {listing(found, most=20)}, which {what}. {cure}")
    # Columns without names are matched by position, so there an identifier keeps its place, with nothing in it.
    selection = selection.without(*found) if frame.named else selection
    return _ConvertedFrame(frame, converted) if converted else frame, replace(selection, screened=frozenset())


def is_identifier(values: Values, runner: Runner) -> bool:
    """Whether a column holds categories that seldom repeat, or whole numbers that count the rows or are a key."""
    if values.column.kind == "category":
        return _seldom_repeats(values)
    if values.column.kind != "number" or values.column.form != "plain" or not _all_differ(values.data[:FIRST_ROWS]):
        return False
    numbers, is_key = values.data, _NAMED_AS_KEY.search(values.column.name)
    n_known = len(numbers) - np.count_nonzero(values.unknown)
    if n_known < LEAST_VALUES:
        return False
    # In any order, since the order of the rows never changes a tree.
    counts_rows = (
        n_known == len(numbers) and (first := numbers.min()) in (0, 1) and numbers.max() - first == n_known - 1
    )
    return bool(is_key or counts_rows) and _all_differ(numbers, runner)


def _seldom_repeats(values: Values) -> bool:
    """Whether the categories are all different, or are many and most rows are in rare ones."""
    n_levels, n_known = len(values.column.levels), len(values.data) - np.count_nonzero(values.unknown)
    # Beyond the upper bound, rare categories cannot hold most of the rows.
    if not LEAST_VALUES <= n_known < 2 * COMMON_ROWS * n_levels:
        return False
    counts = totals_by_code(values.data, n_levels)
    n_rows_in_rare = counts[counts < COMMON_ROWS].sum()
    return bool(counts.max() == 1 or (np.count_nonzero(counts) > MANY_CATEGORIES and 2 * n_rows_in_rare > n_known))


def _all_differ(numbers: Array, runner: Runner | None = None) -> bool:
    """Whether the known numbers are whole and never repeat. They are sorted within the runner's budget."""
    if numbers.dtype.kind == "f" and any(
        (np.floor(numbers[rows]) < numbers[rows]).any() for rows in blocks(len(numbers))
    ):
        return False
    ordered = taken(numbers, None, runner)
    ordered.sort()
    return not any((ordered[1:][rows] == ordered[:-1][rows]).any() for rows in blocks(len(ordered) - 1))


def _blank(values: Values) -> Values:
    """The same column with every value unknown, which takes no memory."""
    unknown = np.int8(-1) if values.column.has_levels else np.float64("nan")
    return Values(replace(values.column, levels=()), np.broadcast_to(unknown, len(values.data)))


class _ConvertedFrame(Frame):
    """A frame with some of its columns converted already, or blanked."""

    def __init__(self, frame: Frame, converted: dict[str, Values]) -> None:
        vars(self).update(vars(frame))
        self._original, self._converted = frame, converted

    def values(self, position: int) -> Values:
        # Each is handed over and forgotten, so that it is freed once it is encoded. A blank one has to stay blank.
        take = self._converted.pop if self.named else self._converted.get
        return take(self.names[position], None) or self._original.values(position)

    def matrix(self, positions: Sequence[int]) -> Array | None:
        return self._original.matrix(positions) if self.named else None
