"""The outline that takes a node's place when a person joins some of the leaves below it.

Leaves can be joined if only one column tells them apart. The splits on that column between them are laid out flat, as
bands or as groups. The leaves become one, and the splits are made again without the cuts that lay between them::

    debt <= 35            A            debt <= 45     A and B
    debt > 35                    ->    debt > 45      C
    |   debt <= 45        B
    |   debt > 45         C
"""

import math
from collections.abc import Sequence
from itertools import groupby

from treewright.errors import TreewrightError, listing
from treewright.model.building import Graft, chain_of_cuts
from treewright.model.nodes import NO_BRANCH, STAYS
from treewright.model.splits import Split
from treewright.model.tree import Node


class LeafJoiner:
    """Joins some leaves. ``top`` is the lowest node above them all, whose place the outline takes."""

    def __init__(self, leaves: Sequence[Node]) -> None:
        self._leaves, paths = sorted(leaf.index for leaf in leaves), [leaf.path for leaf in leaves]
        depth = next(at for at, nodes in enumerate(zip(*paths, strict=False)) if len(set(nodes)) > 1)
        self.top = paths[0][depth].parent
        self._splits = {node.parent.index: node.parent.split for path in paths for node in path[depth:]}
        self._numbers = listing(sorted(leaf.number for leaf in leaves))
        self._position, columns = self.top.split.column, self.top.tree.schema.columns
        self._column = columns[self._position]
        self._is_all = self.top.tree.leaves_below[self.top.index] == len(leaves)
        tested = sorted({split.column for split in self._splits.values()})
        if len(tested) > 1 and not self._is_all:
            raise TreewrightError(
                f"Leaves {self._numbers} differ in {listing(columns[at].name for at in tested)}. Join neighbouring "
                f"bands or categories of one column, or all the leaves below node {self.top.number}."
            )

    @property
    def moves_other_rows(self) -> bool:
        """Whether rows outside these leaves may change their way, because the splits lose their surrogates."""
        has_surrogates = any(split.surrogates or split.unknown == STAYS for split in self._splits.values())
        may_be_unplaced = self.top.tree.had_unknowns(self._position)
        return has_surrogates and may_be_unplaced and not self._is_all

    def outline(self) -> list[Graft]:
        """The new splits, above the subtrees that they keep."""
        if self._is_all:
            return [None]
        unknown = self._end_of(math.nan)
        names_unknown = any(split.names_unknown or split.kind == "presence" for split in self._splits.values())
        blank = Split("groups", self._position, names_unknown=names_unknown and bool(unknown), is_forced=True)
        ends, splits = self._groups(blank) if self._column.has_levels else self._bands(blank)
        if len(ends) == 1 and unknown and unknown not in ends:
            return [blank._replace(kind="presence", unknown=1, names_unknown=False), ends[0], unknown]
        below = [*ends, *[unknown] * (unknown is not None and unknown not in ends)]
        route = NO_BRANCH if unknown is None else below.index(unknown)
        if self._column.has_levels:
            return [splits[0]._replace(n_branches=len(below), unknown=route), *below]
        return chain_of_cuts(splits, below, route)

    def _groups(self, blank: Split) -> tuple[list[tuple[int, ...]], list[Split]]:
        of_level = [self._end_of(level) for level in range(len(self._column.levels))]
        ends = sorted({end for end in of_level if end})
        return ends, [blank._replace(groups=tuple(ends.index(end) if end else NO_BRANCH for end in of_level))]

    def _bands(self, blank: Split) -> tuple[list[tuple[int, ...]], list[Split]]:
        cuts = {split.highest_low_value: split for split in self._splits.values() if split.kind == "threshold"}
        if any(split.has_not_applicable for split in self._splits.values()):
            cuts[-math.inf] = blank._replace(threshold=-math.inf)
        # Each band is known by its highest value.
        runs = [(end, list(tops)[-1]) for end, tops in groupby([*sorted(cuts), math.inf], self._end_of)]
        ends = [end for end, _ in runs if end]
        if len(set(ends)) < len(ends):
            raise TreewrightError(
                f"Leaves {self._numbers} are not neighbouring bands of {self._column.name!r}. Join those between too."
            )
        splits = [
            blank._replace(kind="threshold", threshold=cuts[top].threshold, strict=cuts[top].strict)
            for _, top in runs[:-1]
        ]
        return ends, splits

    def _end_of(self, value: float) -> tuple[int, ...] | None:
        """The node, or the joined leaves, where a value leaves these splits. ``None`` if they share it out."""
        node = self.top
        while split := self._splits.get(node.index):
            branch = split.branch_of(value)
            branch = split.unknown if branch < 0 else branch
            if branch == STAYS:
                branch = max(node.children, key=lambda child: child.weight).branch
            if branch == NO_BRANCH:
                return None
            node = node.children[branch]
        return tuple(self._leaves) if node.index in self._leaves else (node.index,)
