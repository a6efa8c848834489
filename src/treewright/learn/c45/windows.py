"""Windowing: grow a tree on some of the rows, add those that it gets wrong, and grow again."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treewright.data.table import Table
from treewright.learn.c45.settings import C45Settings
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel

_LAG, _SHORT_LAG, _DISCARDED, _MODULUS = 31, 3, 310, 2**31 - 1


class Cycle(NamedTuple):
    """One tree of a trial: its size, its window's, and its errors inside and outside the window."""

    n_nodes: int
    window: int
    window_errors: int
    other_errors: int


class WindowedTree(NamedTuple):
    """A tree, the rows that it was grown on, and the cycles of windowing that led to it."""

    tree: Tree
    rows: Array
    cycles: list[Cycle]
    partitioned: Array | None = None


class Windows:
    """The order of the rows and the stream of random numbers, which both carry on from one trial to the next."""

    def __init__(self, table: Table, settings: C45Settings, runner: Runner) -> None:
        self._table, self._runner = table, runner
        self._order = np.arange(table.n_rows)
        self._random = seeded(int(settings.random_state or 0))
        default_size = int(max(2 * math.sqrt(table.n_rows), table.n_rows // 5))
        self._size = min(int(settings.window_size or default_size), table.n_rows)
        self._increment = int(settings.window_increment or max(self._size // 5, 1))

    def trial(self, grow_on: Callable[[Array], Tree]) -> WindowedTree:
        """Grow trees as one window widens, and return the one of fewest errors."""
        table, order, runner = self._table, self._order, self._runner
        self._fill_first_window()
        size = self._size
        cycles: list[Cycle] = []
        best, fewest_errors = None, math.inf
        while True:
            tree, others = grow_on(order[:size]), order[size:]
            wrong = tree.outcome(table.cells, others, runner).answers() != table.labels[others]
            n_wrong = runner.call(bring_forward, others, wrong, len(others))
            window_errors = int(tree.nodes["estimate"][0] + 0.5)
            cycles.append(Cycle(len(tree), size, window_errors, n_wrong))
            errors = window_errors + table.weights_of(others[:n_wrong]).sum()
            if best is None or errors < fewest_errors:
                best, fewest_errors = WindowedTree(tree, order[:size].copy(), cycles), errors
            if not n_wrong:
                return best
            size += max(min(n_wrong, self._increment), n_wrong // 2)
            runner.report("Widening the window", size / table.n_rows)

    def _fill_first_window(self) -> None:
        """Shuffle, then bring forward as nearly equal a number of each class as there are."""
        order, labels = self._order, self._table.labels
        self._runner.call(shuffle, order, self._random)
        frequencies = np.bincount(labels)
        rarest_first = [label for label in np.argsort(frequencies, kind="stable") if frequencies[label]]
        quotas, places = {}, self._size
        for done, label in enumerate(rarest_first):
            quotas[label] = min(int(frequencies[label]), places // (len(rarest_first) - done))
            places -= quotas[label]
        filled = 0
        for label in sorted(quotas):
            filled += self._runner.call(bring_forward, order[filled:], labels[order[filled:]] == label, quotas[label])


def seeded(seed: int) -> Array:
    """Make the state of the GNU C library's ``random()``: 31 words, then a count. Seed 0 is an unseeded program's."""
    words = [1 + seed % (_MODULUS - 1)]
    while len(words) < _LAG:
        words.append(16807 * words[-1] % _MODULUS)
    state = np.array([*words, _LAG + _SHORT_LAG], np.int64)
    for _ in range(_DISCARDED):
        draw(state)
    return state


@kernel
def draw(state: Array) -> float:
    """The next random number, from 0 up to 1."""
    count = state[_LAG]
    word = (state[count % _LAG] + state[(count - _SHORT_LAG) % _LAG]) & 0xFFFFFFFF
    state[count % _LAG], state[_LAG] = word, count + 1
    return (word >> 1) / 2**31


@kernel
def shuffle(order: Array, state: Array) -> None:
    """Shuffle in place, as Release 8 does."""
    for position in range(len(order)):
        other = position + int((len(order) - position) * draw(state))
        order[position], order[other] = order[other], order[position]


@kernel
def bring_forward(order: Array, qualifies: Array, most: int) -> int:
    """Exchange up to ``most`` qualifying rows into the first places; return how many."""
    count = 0
    for position in range(len(order)):
        if count < most and qualifies[position]:
            order[count], order[position] = order[position], order[count]
            count += 1
    return count
