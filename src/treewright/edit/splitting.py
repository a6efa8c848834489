"""The outline that takes a node's place when a person splits it: at cuts, into groups, or by a column's best test."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.data.conform import conform
from treewright.data.frames import as_frame
from treewright.data.matching import level_finder
from treewright.data.precision import is_above
from treewright.data.schema import Schema, spell_level
from treewright.data.table import Table
from treewright.errors import TreewrightError, listing, suggestion
from treewright.learn.best_splits import required_split
from treewright.learn.settings import SplitForm
from treewright.model.building import Graft, chain_of_cuts
from treewright.model.nodes import NO_BRANCH
from treewright.model.splits import Split
from treewright.model.tree import Node
from treewright.runtime import Array, Runner

UNKNOWNS = ("auto", "low", "high", "largest", "branch", "shared")


class NodeSplitter:
    """Splits one node on one column. ``table`` has that column alone, for the rows that reach the node.

    The known values are first put into *parts*: bands from the lowest up, or groups in the order given.
    """

    def __init__(self, node: Node, column: int, table: Table, runner: Runner) -> None:
        self._node, self._position, self._table, self._runner = node, column, table, runner
        self._column, self._values = table.schema.columns[0], table.values[:, 0]
        self._is_known = ~np.isnan(self._values)
        self._weights = np.ones(table.n_rows) if table.weights is None else table.weights
        # Where the node already tests this column, the subtrees below it are kept.
        self._old = None if node.is_leaf or node.split.column != column else node.split

    def best(self, form: SplitForm, unknowns: Any) -> list[Graft]:
        """By the test that the tree's learner would find best."""
        split = required_split(self._table, 0, form, self._runner)
        if split is None:
            raise TreewrightError(
                f"{self._column.name!r} has only one value at node {self._node.number}. Choose another column."
            )
        if split.kind == "threshold":
            return self._bands([(split.threshold, split.strict)], unknowns)
        branches = np.array(split.branches_of_levels(len(self._column.levels)))
        groups = [np.flatnonzero(branches == branch).tolist() for branch in range(split.n_branches)]
        return self._groups([group for group in groups if np.isin(self._values, group).any()], unknowns)

    def at(self, cuts: Sequence[Any], unknowns: Any) -> list[Graft]:
        """Into bands, each of which includes its upper cut."""
        if not self._column.has_levels:
            stored = sorted(set(_stored_cuts(cuts, self._table.schema)))
            return self._bands([(cut, False) for cut in stored], unknowns)
        if not self._column.ordered:
            raise TreewrightError(f"The categories of {self._column.name!r} have no order to cut in. Give groups.")
        ends = sorted({self._level(cut) + 1 for cut in cuts})
        return self._groups([band.tolist() for band in np.split(np.arange(len(self._column.levels)), ends)], unknowns)

    def into(self, groups: Sequence[Sequence[Any]], unknowns: Any) -> list[Graft]:
        """Into groups of categories. Those that are not named get a branch of their own, if rows here have any."""
        if not self._column.has_levels:
            raise TreewrightError(f"{self._column.name!r} has no categories to group. Give cuts, with at.")
        codes = [sorted({self._level(name) for name in group}) for group in groups]
        counts = np.bincount([code for group in codes for code in group], minlength=len(self._column.levels))
        if twice := [self._column.levels[code] for code in np.flatnonzero(counts > 1)]:
            raise TreewrightError(f"{listing(twice)} is in more than one group. Put each category in one.")
        others = np.flatnonzero(counts == 0).tolist()
        needs_others = len(codes) == 1 or np.isin(self._values, others).any()
        return self._groups([*codes, others] if needs_others else codes, unknowns)

    def _level(self, name: Any) -> int:
        if (position := level_finder(self._column)(name)) is None:
            hint = suggestion(str(name), map(spell_level, self._column.levels))
            raise TreewrightError(f"{self._column.name!r} has no category {name!r}. {hint}")
        return position

    def _bands(self, cuts: list[tuple[float, bool]], unknowns: Any) -> list[Graft]:
        splits = [Split("threshold", self._position, threshold=cut, strict=strict) for cut, strict in cuts]
        parts = np.zeros(len(self._values), np.intp)
        for split in splits:
            parts += _are_above(self._values, split)
        spelt = [self._column.spell(cut, self._table.schema.precision) for cut, _ in cuts]
        names = [f"up to {spelt[0]}", *map("from {} to {}".format, spelt, spelt[1:]), f"above {spelt[-1]}"]
        sizes = self._sizes(parts, names)
        below: list[Graft] = [None] * len(sizes)
        old, children = self._old, [(child.index,) for child in self._node.children]
        if old and old.kind == "threshold":
            if len(cuts) == 1 and unknowns == "auto":
                moved = old._replace(threshold=cuts[0][0], strict=cuts[0][1], soft_bounds=None, is_forced=True)
                return [moved, *children]
            below[0], below[-1] = children[old.mirrored], children[not old.mirrored]
        unknown = self._route_of_unknowns(unknowns, parts, sizes)
        below += [self._old_branch_of_unknowns()] * (unknown == len(sizes))
        splits = [split._replace(is_forced=True, names_unknown=self._names_unknown(unknown, sizes)) for split in splits]
        return chain_of_cuts(splits, below, unknown)

    def _groups(self, groups: list[list[int]], unknowns: Any) -> list[Graft]:
        part_of_level = np.full(len(self._column.levels), NO_BRANCH)
        for part, group in enumerate(groups):
            part_of_level[group] = part
        levels = np.where(self._is_known, self._values, 0).astype(np.intp)
        names = [f"of {listing(self._column.levels[at] for at in group) or 'any other category'}" for group in groups]
        sizes = self._sizes(part_of_level[levels], names)
        unknown = self._route_of_unknowns(unknowns, part_of_level[levels], sizes)
        below = self._kept_subtrees(part_of_level, levels)
        below += [self._old_branch_of_unknowns()] * (unknown == len(sizes))
        split = Split("groups", self._position, len(below), groups=tuple(part_of_level.tolist()), is_forced=True)
        return [split._replace(unknown=unknown, names_unknown=self._names_unknown(unknown, sizes)), *below]

    def _kept_subtrees(self, part_of_level: Array, levels: Array) -> list[Graft]:
        """Each group keeps the subtree of the old branch with which it shares most rows, unless another has it."""
        subtrees: list[Graft] = [None] * (part_of_level.max() + 1)
        if self._old is None or self._old.kind == "presence":
            return subtrees
        branches = np.array(self._old.branches_of_levels(len(part_of_level)))
        shared, is_in_both = np.zeros((len(subtrees), self._old.n_branches)), (part_of_level >= 0) & (branches >= 0)
        weights = np.bincount(levels, self._weights * self._is_known, len(part_of_level))
        np.add.at(shared, (part_of_level[is_in_both], branches[is_in_both]), weights[is_in_both])
        while shared.any():
            part, branch = np.unravel_index(shared.argmax(), shared.shape)
            subtrees[part] = (self._node.children[branch].index,)
            shared[part], shared[:, branch] = 0, 0
        return subtrees

    def _sizes(self, parts: Array, names: list[str]) -> Array:
        """The weight in each part, none of which may be empty."""
        sizes = np.bincount(parts[self._is_known], self._weights[self._is_known], len(names))
        if len(sizes) < 2 or not sizes.all():
            known, column = self._values[self._is_known], self._column
            has_span = len(known) and not column.has_levels
            span = f", from {column.spell(known.min())} to {column.spell(known.max())}" if has_span else ""
            lacking = names[sizes.argmin()] if len(sizes) > 1 else "outside one group"
            raise TreewrightError(
                f"No row at node {self._node.number} has a value of {column.name!r} {lacking}, so that branch would be "
                f"empty. Split the values that it has{span}."
            )
        return sizes

    def _route_of_unknowns(self, choice: Any, parts: Array, sizes: Array) -> int:
        """The part that takes the unknowns; one more than the last for a branch of their own; or ``NO_BRANCH``."""
        tree, has_unknowns = self._node.tree, not self._is_known.all()
        if choice == "auto":
            if has_unknowns and self._old_branch_of_unknowns():
                return len(sizes)
            if tree.shares_rows:
                return NO_BRANCH
            return self._most_alike(parts, sizes) if has_unknowns else int(sizes.argmax())
        if choice == "branch" and not has_unknowns:
            raise TreewrightError(
                f"No row at node {self._node.number} lacks {self._column.name!r}, so a branch for unknowns would be "
                "empty. Send them to another, such as the 'largest'."
            )
        if choice == "shared" and len(tree.surrogates):
            raise TreewrightError("A tree with surrogates cannot share unknowns out too. Send them to one branch.")
        routes: dict[Any, int] = {"low": 0, "high": len(sizes) - 1, "largest": int(sizes.argmax())}
        routes |= {"branch": len(sizes), "shared": NO_BRANCH} | {part + 1: part for part in range(len(sizes))}
        if not isinstance(choice, str | int) or choice not in routes:
            raise TreewrightError(
                f"unknowns={choice!r} is not allowed. Give {listing(UNKNOWNS)}, or the place of a band or group, from "
                f"1 to {len(sizes)}."
            )
        return routes[choice]

    def _most_alike(self, parts: Array, sizes: Array) -> int:
        """The part whose mean, or whose shares of the classes, are nearest to those of the unknowns."""
        table, parts = self._table, np.where(self._is_known, parts, len(sizes))
        sums = np.zeros((len(sizes) + 1, table.n_classes))
        np.add.at(sums, (parts, table.labels), self._weights * (1 if table.targets is None else table.targets))
        means = sums / np.bincount(parts, self._weights)[:, None]
        return int(((means[:-1] - means[-1]) ** 2).sum(axis=1).argmin())

    def _names_unknown(self, unknown: int, sizes: Array) -> bool:
        """Whether a condition mentions unknowns: they have a branch of their own, or some here take another."""
        return unknown == len(sizes) or (unknown != NO_BRANCH and not self._is_known.all())

    def _old_branch_of_unknowns(self) -> Graft:
        """The old split's branch that held nothing but unknowns, if it had one."""
        old, n_levels = self._old, len(self._column.levels)
        if old is None or old.kind == "presence" or not old.names_unknown:
            return None
        known = range(2 + old.has_not_applicable) if old.kind == "threshold" else old.branches_of_levels(n_levels)
        return None if old.unknown in known else (self._node.children[old.unknown].index,)


def _stored_cuts(cuts: Sequence[Any], schema: Schema) -> list[float]:
    """Cuts as a person writes them, such as 45, "12%", "2024-01-31" or "5 days", as the model stores them."""
    import pandas as pd

    column = schema.columns[0]
    alone, stored = replace(schema, columns=(replace(column, unknown_codes=()),), named=True), []
    for cut in cuts:
        try:
            given = cut.replace(column.unit, "") if isinstance(cut, str) else cut
            if column.form == "duration" and isinstance(given, str) and given[-1:].isalpha():
                given = pd.Timedelta(given)
            stored.append(float(conform(as_frame({column.name: [given]}), alone, [0], Runner(0))[0, 0]))
        except ValueError:
            stored.append(np.nan)
        if not np.isfinite(stored[-1]):
            example = column.spell(1_706_659_200 if column.kind == "date" else 34_200 if column.form != "plain" else 45)
            raise TreewrightError(f"Cannot cut {column.name!r} at {cut!r}. Give a value such as {example}.")
    return stored


def _are_above(values: Array, split: Split) -> Array:
    """Which values take a threshold's high side. One that is the cut in 32 bits goes where prediction sends it."""
    cut = split.highest_low_value
    with np.errstate(over="ignore"):
        rounded = float(np.float32(cut))
    return np.where(values == rounded, is_above(rounded, cut, split.strict), values > cut)
