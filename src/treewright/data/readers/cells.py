"""A column's words, seen as numbers and as dates."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from treewright.data.readers import dates, unknowns
from treewright.data.readers.grid import RawColumn
from treewright.data.readers.numbers import Number, as_number
from treewright.data.readers.options import Job
from treewright.errors import TreewrightError
from treewright.runtime import Array

WORDS_TO_JUDGE_BY = 200


class Cells:
    """One column of a grid, with each of its words parsed at most once."""

    def __init__(self, name: str, raw: RawColumn, place: Callable[[int], str], job: Job) -> None:
        self.name, self.raw, self.job, self._place = name, raw, job, place
        self.not_values = unknowns.AMONG_NUMBERS | frozenset(job.options.missing)
        self._moments: dict[str, Array] = {}

    @property
    def words(self) -> list[str]:
        return self.raw.in_words[1]

    @cached_property
    def known(self) -> Array:
        return np.array([word not in self.not_values for word in self.words], bool)

    @cached_property
    def numbers(self) -> list[Number | None]:
        return [None if word in self.not_values else as_number(word) for word in self.words]

    def moments(self, order: str) -> Array:
        if order not in self._moments:
            self._moments[order] = dates.moments(self.words, order)
        return self._moments[order]

    def note(self, decision: str) -> None:
        self.job.note(decision, self.name)

    def mistake(self, is_wrong: Any, problem: str) -> TreewrightError:
        """An error at the first row whose word is one of the wrong ones."""
        is_wrong = np.asarray(is_wrong)
        row, n_rows = int(is_wrong.take(self.raw.in_words[0]).argmax()), self.raw.counts[is_wrong].sum()
        word, place = self.raw.cell(row), self._place(row)
        count = f" (the first of {n_rows:,} such rows)" if n_rows > 1 else ""
        problem = problem.replace("<missing>", self.job.options.spell("missing", word[:60]))
        return TreewrightError(
            f"{self.job.source}, {place}: column {self.name!r} holds {word[:60]!r}{count}, {problem}"
        )
