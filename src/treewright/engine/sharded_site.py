"""A node that is too large for memory, as a learner's rule sees it.

The rule's kernels run in the interpreter here. Whatever they ask of the site that takes a pass over its cases is
handed to compiled code, and each column is scored by a task of its own.
"""

from typing import Any, Self, TypeVar

import numpy as np

from treewright.engine.pieces import trimmed
from treewright.engine.site import Scorer, Site
from treewright.engine.workshop import Workshop
from treewright.runtime import Array, Runner, kernel
from treewright.runtime.mapping import mapping_of

Copied = TypeVar("Copied")


class ShardedSite:
    """Stands in for a ``Site`` whose columns are all listed, and whose cases' rows are their positions."""

    def __init__(self, site: Site, workshop: Workshop, runner: Runner) -> None:
        self._site, self._workshop, self._runner = site, workshop, runner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._site, name)

    def score_columns(self, scorer: Scorer, columns: Array) -> None:
        # A task makes a room of its own.
        site = self._site._replace(growth=trimmed(self._site.growth), room=None)  # type: ignore[arg-type]
        is_high = self._site.room.is_high
        tasks = [(scorer, _on_column(site, column), self._workshop, is_high, column) for column in columns.tolist()]
        for column, found in zip(columns.tolist(), self._runner.spread(_score_column, tasks), strict=True):
            if not hasattr(scorer, "prefers") or scorer.prefers(found):
                for place, figures in zip(scorer.findings(column), found, strict=True):
                    place[:] = figures

    def route_cases(self, test: Any, only_unplaced: bool) -> None:
        self._runner.call(Site.route_cases, _on_column(self._site, test["column"]), test, only_unplaced)

    def weigh(self) -> float:
        return self._runner.call(Site.weigh, self._compact())

    def send_unplaced(self, unplaced: int, branch: int) -> None:
        self._runner.call(Site.send_unplaced, self._compact(), unplaced, branch)

    def exchange_branches(self) -> None:
        self._runner.call(Site.exchange_branches, self._compact())

    def labelled_by_branch(self, divisors: Array, branch_weights: Array) -> Self:
        self._runner.call(Site.label_spare_cases, self._compact(), divisors, branch_weights)
        return type(self)(self._site.on_spare_cases(branch_weights), self._workshop, self._runner)

    def _compact(self) -> Site:
        """With contiguous lists, as everywhere else, so that a kernel is compiled for one type."""
        return _on_column(self._site, 0)


def own_copy(value: Copied) -> Copied:
    """A named tuple with its own copy of each array that is in memory. Those on disk are only ever read."""
    if isinstance(value, tuple):
        return type(value)(*map(own_copy, value))
    if isinstance(value, np.ndarray) and mapping_of(value) is None:
        return value.copy()
    return value


def _on_column(site: Site, column: int) -> Site:
    ranks = site.ranks._replace(places=np.zeros_like(site.ranks.places))
    return site._replace(lists=site.lists[column][None], ranks=ranks)


def _score_column(
    runner: Runner, scorer: Scorer, site: Site, workshop: Workshop, is_high: Array, column: int
) -> list[Array]:
    scorer, room = own_copy(scorer), workshop.new_room(len(site.cases), runner.spare)._replace(is_high=is_high)
    runner.call(show_columns, scorer, site._replace(room=room), np.array([column]))
    return scorer.findings(column)


@kernel
def show_columns(scorer: Scorer, site: Site, columns: Array) -> None:
    site.score_columns(scorer, columns)
