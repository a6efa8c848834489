"""Trees that answer together, by the mean of their probabilities or numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treewright.data.schema import Schema
from treewright.data.table import Cells
from treewright.errors import TreewrightError
from treewright.model.ensemble import Ensemble
from treewright.model.predict import DESCENT_ROOM, ROWS_IN_TASK, Routes, descend, routes_of
from treewright.model.stakes import first_best
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner, kernel, unsigned


class Forest(Ensemble[Tree]):
    """Its trees never share a row among branches, and have no empty leaves."""

    def outcome(self, cells: Cells, rows: Array, runner: Runner, voters: Array | None = None) -> "Votes":
        """``voters`` has a bit for each tree and row, if not all trees are to vote on all rows."""
        votes = np.zeros((len(rows), self.trees[0].class_weights.shape[1]))
        counts = np.zeros(len(rows))
        size = min(-(-len(rows) // (8 * runner.threads)) * 8, ROWS_IN_TASK) or 8
        everyone, is_numeric = np.full(size // 8, 0xFF, np.uint8), self.schema.target.is_numeric

        def vote_on_part(first: int) -> None:
            part = slice(first, first + size)
            ballot = Ballot(rows[part], votes[part], counts[part], np.empty((4, max(size, DESCENT_ROOM)), np.intp))
            for number, tree in enumerate(self.trees):
                bits = everyone if voters is None else voters[number, first // 8 :]
                runner.call(add_votes, routes_of(tree, cells), tree.class_weights, is_numeric, bits, ballot)

        runner.map(vote_on_part, range(0, len(rows), size), "Predicting")
        return Votes(self.schema, votes / counts.clip(min=1)[:, None], counts)


@dataclass(frozen=True)
class Votes:
    """Each row's mean vote, and how many trees cast one."""

    schema: Schema
    means: Array
    counts: Array

    def answers(self) -> Array:
        return self.means[:, 0] if self.schema.target.is_numeric else first_best(self.means)

    def probabilities(self, classes: Array) -> Array:
        return self.means[:, classes]

    def numbers(self) -> Array:
        raise TreewrightError("A forest has no one leaf for a row. Fit a single tree, such as 'cart', to get leaves.")


class Ballot(NamedTuple):
    rows: Array
    votes: Array
    counts: Array
    scratch: Array


@kernel
def add_votes(routes: Routes, class_weights: Array, is_numeric: bool, voters: Array, ballot: Ballot) -> None:
    places, rows, ends = ballot.scratch[0], ballot.scratch[1], ballot.scratch[2]
    count = 0
    for place in range(len(ballot.rows)):
        places[count], rows[count], ends[count] = place, ballot.rows[place], 0
        count += int(voters[place >> 3] >> (place & 7)) & 1
    descend(routes, rows[:count], ends[:count], ballot.scratch[3][:DESCENT_ROOM])
    for turn in range(count):
        place, index = unsigned(places[turn]), unsigned(ends[turn])
        node = routes.nodes[index]
        ballot.counts[place] += 1
        if is_numeric:
            ballot.votes[place, 0] += node["mean"]
        elif node["estimate"] == 0:
            ballot.votes[place, node["label"]] += 1
        else:
            for label in range(class_weights.shape[1]):
                ballot.votes[place, label] += class_weights[index, label] / node["weight"]
