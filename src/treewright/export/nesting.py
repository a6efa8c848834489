"""A tree as nested lists of conditions, of which a row takes the first that it meets: SQL's CASE and PMML's nodes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treewright.model.lowering import Places, fork_at
from treewright.model.nodes import STAYS
from treewright.model.tree import Tree


class Choice(NamedTuple):
    """Whether a row takes ``route``. The first of the ``tests`` that places it decides, or else the ``fallback``."""

    tests: list[Places]
    fallback: int
    route: int


class Entry(NamedTuple):
    """A line of the nested lists. A row takes the first entry that it meets and goes on among those under it.

    Without a ``choice``, every row meets it. ``is_end`` says that the row gets the answer of the ``node``.
    """

    depth: int
    choice: Choice | None
    node: int
    is_end: bool


def entries_of(tree: Tree, *, flat: bool) -> Iterator[Entry]:
    """The entries under the root of a tree that shares no row out.

    If they are ``flat``, the branch that nests most comes last, and its entries carry on the list of its siblings.
    The depth is then at most the binary logarithm of the number of leaves, however deep the tree.
    """
    nesting, is_leaf = _nesting(tree) if flat else None, tree.is_leaf
    waiting: list[Entry] = []

    def open_up(index: int, depth: int) -> None:
        fork, first = fork_at(tree, index), tree.children(index).start
        ends = {route: index if route == STAYS else first + route for route in fork.routes}
        places = fork.places
        entries = [
            Entry(depth, Choice(places, fork.fallback, route), end, end == index or bool(is_leaf[end]))
            for route, end in ends.items()
        ]
        if nesting is not None:
            last = max(reversed(entries), key=lambda entry: 0 if entry.is_end else nesting[entry.node])
            entries = [*(entry for entry in entries if entry is not last), last._replace(choice=None)]
        waiting.extend(reversed(entries))

    if not is_leaf[0]:
        open_up(0, 0)
    while waiting:
        entry = waiting.pop()
        carries_on = entry.choice is None and not entry.is_end
        if not carries_on:
            yield entry
        if not entry.is_end:
            open_up(entry.node, entry.depth + (not carries_on))


def _nesting(tree: Tree) -> list[int]:
    """How deep each subtree's flat entries nest: its Strahler number."""
    nesting = [0] * len(tree)
    for index in reversed(np.flatnonzero(~tree.is_leaf).tolist()):
        *others, most = sorted(nesting[child] for child in tree.children(index))
        nesting[index] = max(most, max(others, default=0) + 1)
    return nesting
