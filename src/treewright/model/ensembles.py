"""Members that answer together: a forest's trees by their mean, and boosted trees or rule sets by a vote."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar, cast

import numpy as np

from treewright.data.schema import Schema
from treewright.data.table import Cells
from treewright.errors import TreewrightError, counted
from treewright.model.decision import first_best, shares_of, tempered
from treewright.model.objectives import Objective
from treewright.model.predictor import CustomPredictor, Predictor
from treewright.model.routing import DESCENT_SCRATCH, ROWS_IN_TASK, Routes, descend
from treewright.model.rules import RuleOutcome, RuleSet
from treewright.model.sparse import NO_ROWS, SparseRows, SparseTrees, sparse_tree
from treewright.model.tree import Outcome, Tree
from treewright.runtime import Array, Runner, kernel, unsigned

Member = Tree | RuleSet
MemberKind = TypeVar("MemberKind", bound=Member)


@dataclass(frozen=True, eq=False)
class Ensemble(Predictor, Generic[MemberKind]):
    """Several trees that answer together. Boosting's ``trees`` may be all rule sets instead."""

    schema: Schema
    trees: Sequence[MemberKind]

    @property
    def outlines(self) -> Sequence[MemberKind]:
        """The members, for work that reads none of their figures by class."""
        return self.trees

    def with_outlines(self, change: Callable[[MemberKind], MemberKind]) -> Self:
        """The same ensemble, with a change to each member that leaves its figures by class alone."""
        return replace(self, trees=tuple(map(change, self.trees)))

    @cached_property
    def tested_columns(self) -> list[int]:
        """The positions of the columns that any member tests."""
        tested: set[int] = set()
        for member in self.outlines:
            if len(tested) < len(self.schema.columns):
                tested.update(member.tested_columns)
        return sorted(tested)

    def with_schema(self, schema: Schema) -> Self:
        """The same ensemble for a schema that has the same columns."""
        return replace(self.with_outlines(lambda member: cast(MemberKind, member.with_schema(schema))), schema=schema)

    def raw_importances(self) -> Array:
        """The sum of its members' importances."""
        return np.sum([member.raw_importances() for member in self.trees], axis=0)

    def prediction_cells(self, n_rows: int) -> int:
        """The size of the job of answering so many rows."""
        return sum(member.prediction_cells(n_rows) for member in self.outlines)

    def size(self) -> dict[str, int]:
        """The number of members, and that of all their leaves or rules."""
        members, parts = ("trees", "leaves") if isinstance(self.outlines[0], Tree) else ("rule_sets", "rules")
        return {members: len(self.trees), parts: sum(member.size()[parts] for member in self.outlines)}


class Forest(Ensemble[Tree]):
    """Trees that answer by the mean of their probabilities or numbers.

    They never share a row among branches, and have no empty leaves.
    """

    trees: SparseTrees

    @classmethod
    def of(cls, schema: Schema, trees: Iterable[Tree]) -> Self:
        """The forest of these trees."""
        return cls(schema, SparseTrees(tuple(map(sparse_tree, trees))))

    def raw_importances(self) -> Array:
        """The sum over its trees. Unless their tests are scored by improvement, that takes their class weights."""
        trees = self.outlines if self.outlines[0].score_name == "improvement" else self.trees
        return np.sum([tree.raw_importances() for tree in trees], axis=0)

    @property
    def outlines(self) -> Sequence[Tree]:
        """The trees, without expanding them."""
        return [part.outline for part in self.trees.parts]

    def with_outlines(self, change: Callable[[Tree], Tree]) -> Self:
        """The same forest, with a change to each tree's outline."""
        parts = (part._replace(outline=change(part.outline)) for part in self.trees.parts)
        return type(self)(self.schema, SparseTrees(tuple(parts)))

    def headline(self, title: str, target: str) -> str:
        """One line that says what it predicts."""
        return f"{title} forest for {target}"

    def outcome(self, cells: Cells, rows: Array, runner: Runner, voters: Array | None = None) -> "ForestOutcome":
        """Average the trees' votes. ``voters`` has a bit for each tree and row, if not all vote on all rows."""
        votes = np.zeros((len(rows), self.schema.target.n_classes))
        counts = np.zeros(len(rows))
        size = min(-(-len(rows) // (8 * runner.threads)) * 8, ROWS_IN_TASK) or 8
        everyone, is_numeric = np.full(size // 8, 0xFF, np.uint8), self.schema.target.is_numeric

        def vote_on_part(first: int) -> None:
            part = slice(first, first + size)
            scratch = np.empty((4, max(size, DESCENT_SCRATCH)), np.intp)
            buffer = VoteBuffer(rows[part], votes[part], counts[part], scratch)
            for number, (tree, figures) in enumerate(self.trees.parts):
                bits = everyone if voters is None else voters[number, first // 8 :]
                leaves = Leaves(is_numeric, tree.objective, tree.class_weights, figures.get("class_weights", NO_ROWS))
                runner.call(add_votes, tree.routes(cells), leaves, bits, buffer)

        runner.map(vote_on_part, range(0, len(rows), size), "Predicting")
        return ForestOutcome(self.schema, votes / counts.clip(min=1)[:, None], counts)


@dataclass(frozen=True)
class ForestOutcome:
    """Each row's mean vote, and how many trees cast one."""

    schema: Schema
    means: Array
    counts: Array

    def answers(self) -> Array:
        """Each row's mean number, or the position of its most probable class."""
        return self.means[:, 0] if self.schema.target.is_numeric else first_best(self.means)

    def probabilities(self, classes: Array) -> Array:
        """The mean probability of each of the given classes."""
        return self.means[:, classes]

    def numbers(self) -> Array:
        """Refuse, since no one leaf answers a row."""
        raise TreewrightError("A forest has no one leaf for a row. Fit a single tree, such as 'cart', to get leaves.")


class VoteBuffer(NamedTuple):
    """Some rows, the votes and the number of voters that each has so far, and scratch."""

    rows: Array
    votes: Array
    counts: Array
    scratch: Array


class Leaves(NamedTuple):
    """What a tree's leaves vote by: its objective, or its class weights, which are dense or else ``sparse``."""

    is_numeric: bool
    objective: Objective
    class_weights: Array
    sparse: SparseRows


@kernel
def add_votes(routes: Routes, leaves: Leaves, voters: Array, buffer: VoteBuffer) -> None:
    """Add one tree's votes for the rows whose bit in ``voters`` is set."""
    is_numeric, objective, class_weights, sparse = leaves
    places, rows, ends = buffer.scratch[0], buffer.scratch[1], buffer.scratch[2]
    count = 0
    for place in range(len(buffer.rows)):
        places[count], rows[count], ends[count] = place, buffer.rows[place], 0
        count += int(voters[place >> 3] >> (place & 7)) & 1
    descend(routes, rows[:count], ends[:count], buffer.scratch[3][:DESCENT_SCRATCH])
    for turn in range(count):
        place, index = unsigned(places[turn]), unsigned(ends[turn])
        node = routes.nodes[index]
        buffer.counts[place] += 1
        if is_numeric:
            buffer.votes[place, 0] += objective.leaf_value(node["weight"], node["mean"])
        elif node["estimate"] == 0:
            buffer.votes[place, node["label"]] += 1
        elif len(sparse.starts):
            for item in range(sparse.starts[index], sparse.starts[ends[turn] + 1]):
                label = sparse.positions[item] - ends[turn] * class_weights.shape[1]
                buffer.votes[place, label] += sparse.values[item] / node["weight"]
        else:
            for label in range(class_weights.shape[1]):
                buffer.votes[place, label] += class_weights[index, label] / node["weight"]


class Boosted(Ensemble[Member]):
    """The trials of boosting, which answer by a weighted vote.

    Each trial adds its ``confidences()`` to the class that it predicts, and the highest total wins.

    A tie goes to the ``favourite`` if that is among the tied, or else to the first class. Costs play no part here.
    """

    @property
    def favourite(self) -> int:
        """The class that wins a tie: the first trial's default."""
        return self.trees[0].default_label

    @property
    def class_totals(self) -> Array:
        """The training weight of each class."""
        return self.trees[0].class_totals

    def headline(self, title: str, target: str) -> str:
        """One line that says what it predicts, and how many trials vote."""
        return f"Boosted {title} for {target}: {counted(len(self.trees), self.trees[0].noun)} that vote"

    def outcome(self, cells: Cells, rows: Array, runner: Runner) -> "BoostedOutcome":
        """Have every trial vote on some rows."""
        return self.poll((trial.outcome(cells, rows, runner) for trial in self.trees), len(rows))

    def poll(self, outcomes: Iterable[Outcome | RuleOutcome], n_rows: int) -> "BoostedOutcome":
        """Add up the trials' votes, given what each says of the rows."""
        votes, surest = np.zeros((2, n_rows, self.schema.target.n_classes))
        for outcome in outcomes:
            chosen, confidences = (np.arange(n_rows), outcome.answers()), outcome.confidences()
            votes[chosen] += confidences
            surest[chosen] = np.maximum(surest[chosen], confidences)
        return BoostedOutcome(self, votes, surest)


@dataclass(frozen=True)
class BoostedOutcome:
    """Each row's total vote for each class, and the highest that one trial gave it."""

    boosted: Boosted
    votes: Array
    surest: Array

    def answers(self) -> Array:
        """The position of the class that wins each row's vote."""
        return first_best(self.votes, self.boosted.favourite)

    def probabilities(self, classes: Array) -> Array:
        """The shares of the vote, tempered if rules cast it. A row with no votes gets the training shares."""
        is_seen, totals = np.array(self.boosted.schema.target.seen), self.boosted.class_totals
        if isinstance(self.boosted.trees[0], Tree):
            return shares_of(self.votes * is_seen, totals)[:, classes]
        confidences = self.surest[np.arange(len(self.votes)), self.answers()]
        return tempered(self.votes * is_seen, confidences, is_seen, totals)[:, classes]

    def numbers(self) -> Array:
        """Refuse, since no one leaf or rule answers a row."""
        raise TreewrightError("A boosted model has no one leaf or rule for a row. Fit with trials=1 to get those.")


def members_of(predictor: Predictor) -> Sequence[Member]:
    """The trees or rule sets that a predictor is made of."""
    if isinstance(predictor, CustomPredictor):
        raise predictor.lacks("tree or rules to show")
    return predictor.trees if isinstance(predictor, Ensemble) else (cast(Member, predictor),)
