"""A short stand-in for a column in many chunks, from which the same rule is settled as from the whole.

It has each distinct word once, in order of first appearance, with its number of rows. Since nearly all the numbers
or dates of a column may differ, only the first few of each *shape* are listed, and the last of those stands for the
rest. A word's shape must hold everything that ``kinds`` and ``converting`` ask of it.
"""

from collections import Counter
from collections.abc import Callable, Hashable

import numpy as np

from treewright.data.habits import HABIT_CHOICES
from treewright.data.readers import dates
from treewright.data.readers.cells import WORDS_TO_JUDGE_BY, Cells
from treewright.data.readers.grid import ChunkedColumn, RawColumn
from treewright.data.readers.kinds import MOST_EXACT_DIGITS, PADDED, guessed_kind
from treewright.data.readers.numbers import Number
from treewright.data.readers.options import Job
from treewright.data.schema import Column

MOST_OF_ONE_SHAPE = WORDS_TO_JUDGE_BY


def summary(
    name: str, column: ChunkedColumn, given: str | Column | None, place: Callable[[int], str], job: Job
) -> Cells:
    first = column.chunk(0)
    if column.n_chunks == 1:
        return Cells(name, first, place, job)
    kind = given.kind if isinstance(given, Column) else given
    is_plain = not column.has_words and kind in (None, "number")
    is_unused = not given.levels and kind == "category" if isinstance(given, Column) else not kind and job.expected
    if is_plain or is_unused or kind == "text":
        return Cells(name, RawColumn(np.zeros(0, np.intp), None if is_plain else [], first.marks), place, job)
    raw, rows, is_whole = _listed(column, job, by_shape=kind in (None, "number", "date"))
    if kind is None and not is_whole:
        # Among codes and categories, every word counts.
        cells = Cells(name, raw, lambda _: "", job.quiet())
        if any(map(PADDED.fullmatch, cells.words)) or guessed_kind(cells) == "category":
            raw, rows, _ = _listed(column, job, by_shape=False)
    return Cells(name, raw, lambda index: place(rows[index]), job)


def _listed(column: ChunkedColumn, job: Job, by_shape: bool) -> tuple[RawColumn, list[int], bool]:
    """The words, the row in which each first appears, and whether they are all there."""
    counts: dict[str, int] = {}
    first_rows: list[int] = []
    n_alike: Counter[Hashable] = Counter()
    stand_ins: dict[Hashable, str] = {}
    for rows, raw in column.chunks():
        codes, words = raw.in_words
        # Codes are given out in order, so a word first appears where the greatest so far reaches it.
        firsts = (rows.start + np.searchsorted(np.maximum.accumulate(codes), np.arange(len(words)))).tolist()
        new = [word for word in words if word not in counts] if by_shape else []
        shapes = dict(zip(new, _shapes(new, job), strict=True))
        for word, count, row in zip(words, raw.counts.tolist(), firsts, strict=True):
            shape = shapes.get(word)
            if (listed := stand_ins.get(shape, word)) in counts:
                counts[listed] += count
                continue
            counts[word] = count
            first_rows.append(row)
            n_alike[shape] += 1
            if shape is not None and n_alike[shape] == MOST_OF_ONE_SHAPE:
                stand_ins[shape] = word
    repeats = np.array(list(counts.values()), np.intp)
    return RawColumn(np.arange(len(counts)), list(counts), repeats=repeats), first_rows, not stand_ins


def _shapes(words: list[str], job: Job) -> list[Hashable]:
    """None for a word that no other can stand for."""
    cells = Cells("", RawColumn(np.arange(len(words)), words), str, job)
    shapes = {word: _number_shape(word, number) for word, number in zip(words, cells.numbers, strict=True) if number}
    if others := [word for word in words if word not in shapes and word not in cells.not_values]:
        needs_order = [dates.needs_order(word) for word in others]
        moments = [
            dates.moments(others, order) for order in HABIT_CHOICES["date_order"][: 3 if any(needs_order) else 1]
        ]
        is_date = ~np.isnat(np.broadcast_to(moments, (3, len(others))))
        is_doubtful = is_date[0] & (moments[0] != moments[len(moments) // 2])
        traits = zip(needs_order, is_doubtful.tolist(), *is_date.tolist(), strict=True)
        shapes |= {word: shape for word, shape in zip(others, traits, strict=True) if any(shape[2:])}
    return [shapes.get(word) for word in words]


def _number_shape(word: str, number: Number) -> Hashable:
    if word.isdecimal() and len(word) > MOST_EXACT_DIGITS:
        return None
    spelling = word.isdecimal(), word[0] == "0", "," in word
    return number.unit, number.mark, number.is_ambiguous, number.with_point == 0, spelling
