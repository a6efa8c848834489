"""A tree as flat arrays, a view of one of its nodes, and what it says of some rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from treewright.data.schema import Schema
from treewright.data.table import Cells
from treewright.errors import counted
from treewright.model.decision import BayesDecision, looked_up, shares_of
from treewright.model.nodes import LEAF, NO_BRANCH, NODE, PRESENCE, THRESHOLD, Tests, copy_reachable
from treewright.model.objectives import OBJECTIVES, Objective
from treewright.model.predictor import CELLS_FOR_EACH_PREDICTION, Predictor
from treewright.model.routing import ROWS_IN_TASK, Routes, Routing, blend, descended, new_visits
from treewright.model.splits import Split, split_from
from treewright.runtime import Array, Runner, transient

_FOR_EACH_NODE = ("class_weights", "unweighted", "objective_losses", "coverage", "overrides")


@dataclass(frozen=True, eq=False)
class Tree(Predictor):
    """A tree of any learner.

    Nodes are stored breadth first, from the root at index 0. Users see ``numbers`` instead.

    ``class_weights`` is nodes by classes. ``unweighted`` is the same without row and class weights, or ``None``
    if there were none. Both hold fractions where rows with unknown values were shared out.
    ``score_name`` says what the tests' scores are: CART's "improvement", ctree's "statistic", or nothing.
    A tree for numbers whose objective is not squared error has each node's loss by its mean in ``objective_losses``.
    ``overrides`` has the answer that a person gave each leaf, or NaN.
    """

    is_single: ClassVar[bool] = True
    noun: ClassVar[str] = "tree"

    schema: Schema
    nodes: Array
    class_weights: Array
    groups: Array
    surrogates: Array = field(default_factory=lambda: np.zeros(0, NODE))
    unweighted: Array | None = None
    decision: BayesDecision = field(default_factory=BayesDecision)
    score_name: str = ""
    routing: Routing = Routing()  # noqa: RUF009 - A tuple is safe to share.
    objective_name: str = "squared_error"
    objective_losses: Array | None = None
    # For showing it: see `model/coverage.py`. Whoever changes a test or moves rows must call `with_coverage` again.
    coverage: Array | None = None
    columns_with_unknowns: frozenset[int] | None = None
    overrides: Array | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def class_counts(self) -> Array:
        """Nodes by classes, in rows: ``class_weights`` as if no row had a weight."""
        return self.class_weights if self.unweighted is None else self.unweighted

    @property
    def class_totals(self) -> Array:
        """The training weight of each class."""
        return self.class_weights[0]

    @property
    def default_label(self) -> int:
        """The class of the root."""
        return self.node(0).label

    @property
    def is_leaf(self) -> Array:
        """Whether each node is a leaf."""
        return self.nodes["kind"] == LEAF

    @property
    def weights(self) -> Array:
        """The training weight at each node."""
        return self.nodes["weight"]

    @cached_property
    def split_columns(self) -> Array:
        """The column that each node tests, or -1 at a leaf."""
        return np.where(self.is_leaf, -1, self.nodes["column"])

    @property
    def n_leaves(self) -> int:
        """The number of leaves, empty ones included."""
        return int(np.count_nonzero(self.is_leaf))

    @property
    def depth(self) -> int:
        """The most splits on any path from the root to a leaf."""
        return len(self.levels) - 1

    @cached_property
    def is_soft(self) -> bool:
        """Whether the bounds of some threshold change predictions. C4.5's are only shown."""
        return self.routing.softens and bool((self.nodes["lower"] != self.nodes["upper"]).any())

    @property
    def shares_rows(self) -> bool:
        """Whether some row could go down several branches."""
        may_share = (self.nodes["unknown"] == NO_BRANCH) & ~self.is_leaf & (self.nodes["kind"] != PRESENCE)
        return self.is_soft or bool(may_share.any())

    @property
    def threshold_records(self) -> Array:
        """The records of its splits and surrogates that have a threshold."""
        return np.concatenate([tests[tests["kind"] == THRESHOLD] for tests in (self.nodes, self.surrogates)])

    @property
    def columns_with_not_applicable(self) -> set[int]:
        """The columns in which it tells C5.0's N/A from other numbers."""
        return set(self.nodes["column"][self.nodes["has_not_applicable"]].tolist())

    @cached_property
    def tested_columns(self) -> list[int]:
        """The positions of the columns that its splits and surrogates test."""
        columns = np.append(self.nodes["column"][~self.is_leaf], self.surrogates["column"])
        return np.flatnonzero(np.bincount(columns)).tolist()

    @cached_property
    def parents(self) -> Array:
        """Each node's parent; the root is its own."""
        return np.append(0, np.repeat(np.arange(len(self)), self.nodes["n_branches"]))

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        first_child = np.append(self.nodes["first_child"], len(self))
        levels = [slice(0, 1)]
        while levels[-1].stop < len(self):
            levels.append(slice(levels[-1].stop, int(first_child[levels[-1].stop])))
        return levels

    @cached_property
    def numbers(self) -> Array:
        """Each node's number as users see it: from 1, in preorder."""
        before = np.cumsum(self.nodes_below) - self.nodes_below
        eldest = self.nodes["first_child"][self.parents[1:]]
        numbers = np.append(1, 1 + before[1:] - before[eldest])
        for level in self.levels[1:]:
            numbers[level] += numbers[self.parents[level]]
        return numbers

    @cached_property
    def by_number(self) -> Array:
        """The indices of the nodes in preorder."""
        return np.argsort(self.numbers)

    @cached_property
    def depths(self) -> Array:
        """Each node's depth. The root's is 0."""
        return np.repeat(np.arange(len(self.levels)), [level.stop - level.start for level in self.levels])

    @cached_property
    def nodes_below(self) -> Array:
        """The number of nodes in each node's subtree, itself included."""
        return self.summed_over_subtrees(np.ones(len(self), np.int64))

    @cached_property
    def leaves_below(self) -> Array:
        """The number of leaves in each node's subtree."""
        return self.summed_over_subtrees(self.is_leaf.astype(np.int64))

    @cached_property
    def spreads(self) -> Array:
        """The standard deviation of a numeric target at each node."""
        return np.sqrt(self.nodes["squares"] / np.where(self.nodes["weight"] > 0, self.nodes["weight"], 1.0))

    @cached_property
    def probabilities(self) -> Array:
        """Each node's class shares. One that no training row reached is sure of its label, unless it is C5.0's."""
        adjusted = self.decision.adjusted(self.class_weights)
        totals = adjusted.sum(axis=1, keepdims=True)
        shares = adjusted / np.where(totals > 0, totals, 1.0)
        empty = np.flatnonzero(totals == 0)
        shares[empty, self.nodes["label"][empty]] = 1.0
        for level in self.levels[1:] if (totals < self.routing.least_weight).any() else ():
            unreached = level.start + np.flatnonzero(totals[level] < self.routing.least_weight)
            shares[unreached] = shares[self.parents[unreached]]
        return shares

    @cached_property
    def outputs(self) -> Array:
        """What is averaged for a row that is shared out: a column of numbers, or the probabilities.

        If there are overrides, the probabilities are followed by the votes that decide, in which an overridden leaf is
        sure of its answer.
        """
        if self.schema.target.is_numeric:
            return self.answers[:, None].copy()
        if self.overrides is None:
            return self.probabilities
        is_sure = self.answers[:, None] == np.arange(self.schema.target.n_classes)
        return np.hstack([self.probabilities, np.where(np.isnan(self.overrides)[:, None], self.probabilities, is_sure)])

    @cached_property
    def answers(self) -> Array:
        """The position of the class, or the number, predicted for a row that ends at each node."""
        is_numeric = self.schema.target.is_numeric
        own = self.values_of(self.nodes) if is_numeric else self.decision.answers(self.probabilities)
        if self.overrides is None:
            return own
        return np.where(np.isnan(self.overrides), own, self.overrides).astype(own.dtype)

    def values_of(self, records: Array) -> Array:
        """The number that the objective predicts for each of some node records, as a leaf."""
        return np.array(self.objective.leaf_value(records["weight"], records["mean"]))

    def is_overridden(self, index: int) -> bool:
        """Whether a person set a node's answer."""
        return self.overrides is not None and not np.isnan(self.overrides[index])

    @cached_property
    def confidences(self) -> Array:
        """What each node's answer counts for in C5.0's boosting."""
        return self.decision.confidences(self.probabilities)

    @property
    def objective(self) -> Objective:
        """What a tree for numbers minimises."""
        return OBJECTIVES[self.objective_name]

    @cached_property
    def losses(self) -> Array:
        """Each node's training loss as a leaf: the weight or the cost of its errors, or its objective's."""
        return self.losses_by(self.values_of(self.nodes) if self.schema.target.is_numeric else self.answers)

    def losses_by(self, answers: Array) -> Array:
        """What each node's training rows would lose by the given answers."""
        if not self.schema.target.is_numeric:
            return self.decision.losses(self.class_weights, answers)
        by_mean = self.nodes["squares"] if self.objective_losses is None else self.objective_losses
        return by_mean + self.weights * self.objective.loss_of(self.nodes["mean"], answers)

    def gains(self) -> Array:
        """What each test is worth: its improvement, or else the fall in squares or in entropy times weight."""
        if self.score_name == "improvement":
            return np.where(self.is_leaf, 0.0, self.nodes["score"])
        impurities = self.nodes["squares"] if self.schema.target.is_numeric else total_bits(self.class_weights)
        return np.where(self.is_leaf, 0.0, impurities - self.summed_over_children(impurities)).clip(min=0)

    def raw_importances(self) -> Array:
        """The gains of each column's tests. A surrogate earns its test's gain times its adjusted agreement."""
        gains, n_columns = self.gains(), len(self.schema.columns)
        earned = np.repeat(gains, self.nodes["n_surrogates"]) * self.surrogates["score"]
        by_tests = np.bincount(self.nodes["column"], gains, n_columns)
        return by_tests + np.bincount(self.surrogates["column"], earned, n_columns)

    def had_unknowns(self, column: int) -> bool:
        """Whether some training row had no value in a column. True if that was not recorded."""
        return self.columns_with_unknowns is None or column in self.columns_with_unknowns

    def with_schema(self, schema: Schema) -> Self:
        """The same tree for a schema that has the same columns."""
        return replace(self, schema=schema)

    def outcome(self, cells: Cells, rows: Array, runner: Runner, start: int = 0) -> "Outcome":
        """Send rows down from the root, or from the node at ``start``."""
        routes = self.routes(cells)
        leaves = np.empty(len(rows), np.intp)

        def send_part(first: int) -> tuple[Array, Array]:
            part = rows[first : first + ROWS_IN_TASK]
            ends = descended(routes, part, runner, start)
            stopped = np.flatnonzero(self.nodes["kind"][ends] != LEAF)
            votes = np.zeros((len(stopped), self.outputs.shape[1]))
            if len(stopped):
                main_leaves = ends[stopped]
                runner.call(blend, routes, self.outputs, part[stopped], main_leaves, votes, new_visits(len(self)))
                ends[stopped] = main_leaves
            leaves[first : first + ROWS_IN_TASK] = ends
            return first + stopped, votes

        parts = runner.map(send_part, range(0, max(len(rows), 1), ROWS_IN_TASK), "Predicting")
        blended, votes = map(np.concatenate, zip(*parts, strict=True))
        return Outcome(self, leaves, blended, votes)

    def routes(self, cells: Cells) -> Routes:
        """The tree and the rows as kernels take them."""
        return Routes(self.nodes, self.groups, self.surrogates, cells, *self.routing[:2], self.is_soft)

    def prediction_cells(self, n_rows: int) -> int:
        """The size of the job of answering so many rows."""
        return n_rows * CELLS_FOR_EACH_PREDICTION

    def size(self) -> dict[str, int]:
        """Its numbers of nodes and of leaves."""
        return {"nodes": len(self), "leaves": self.n_leaves}

    def headline(self, title: str, target: str) -> str:
        """One line that says what it predicts, its leaves and its depth."""
        return f"{title} tree for {target}: {counted(self.n_leaves, 'leaf', 'leaves')}, depth {self.depth}"

    def node(self, index: int) -> "Node":
        """A view of the node at an index."""
        return Node(self, index)

    def split(self, index: int) -> Split:
        """The split at a node that is not a leaf."""
        return split_from(self.nodes[index], self.groups, self.surrogates, self.schema.n_levels)

    def children(self, index: int) -> range:
        """The indices of a node's children, in the order of its branches. A leaf has none."""
        first = int(self.nodes["first_child"][index])
        return range(first, first + int(self.nodes["n_branches"][index]))

    def branch_of_level(self, index: int) -> Array:
        """The branch of each level at a split on groups, as a view."""
        node = self.nodes[index]
        return self.groups[node["groups"] :][: self.schema.n_levels[node["column"]]]

    def preorder(self) -> Iterator[int]:
        """The nodes' indices, each before those of its subtree."""
        return iter(self.by_number.tolist())

    def summed_over_children(self, figures: Array) -> Array:
        """For each node, the sum of its children's figures."""
        return np.bincount(self.parents[1:], figures[1:], len(self))

    def summed_over_subtrees(self, figures: Array) -> Array:
        """For each node, the sum of its own figures and those of all nodes below it."""
        sums = figures.copy()
        for level in reversed(self.levels[1:]):
            np.add.at(sums, self.parents[level], sums[level].copy())
        return sums

    def copy(self) -> Self:
        """A tree whose arrays may be changed. Once nodes have been cut off or moved, it must be ``compacted``."""
        return replace(
            self.with_nodes(np.arange(len(self))), groups=self.groups.copy(), surrogates=copied(self.surrogates)
        )

    def with_nodes(self, indices: Array, records: Array | None = None) -> Self:
        """A tree whose nodes are copies of those at the indices, with their figures, and perhaps other records."""
        arrays = {name: getattr(self, name) for name in _FOR_EACH_NODE}
        figures = {name: array.take(indices, axis=0) for name, array in arrays.items() if array is not None}
        as_bytes = self.nodes.view(f"V{NODE.itemsize}")
        return replace(self, nodes=as_bytes.take(indices).view(NODE) if records is None else records, **figures)

    def compacted(self, runner: Runner) -> Self:
        """The tree with only the nodes that the root can reach, breadth first."""
        return self.compacted_from(runner)[0]

    def compacted_from(self, runner: Runner) -> tuple[Self, Array]:
        """The compacted tree, and where each of its nodes was."""
        source, origins = Tests(self.nodes, self.groups, self.surrogates), np.empty(len(self), np.int32)
        copies = Tests(*(transient(len(array), array.dtype) for array in source))
        counts = runner.call(copy_reachable, source, copies, self.schema.n_levels, origins)
        nodes, groups, surrogates = (
            array[:count] if 2 * count >= len(array) else copied(array[:count])
            for array, count in zip(copies, counts, strict=True)
        )
        origins = origins[: len(nodes)]
        return replace(self.with_nodes(origins, nodes), groups=groups, surrogates=surrogates), origins

    def cut(self, is_cut: Array, runner: Runner) -> Self:
        """The tree in which the marked nodes are leaves."""
        nodes = copied(self.nodes)
        cut = np.flatnonzero(is_cut & ~self.is_leaf)
        nodes["kind"][cut], nodes["n_branches"][cut] = LEAF, 0
        nodes["estimate"][cut] = nodes["weight"][cut] - self.class_weights[cut, nodes["label"][cut]]
        return replace(self, nodes=nodes).compacted(runner)


@dataclass(frozen=True)
class Node:
    """A read-only view of one node of a tree. ``index`` is its place in the tree's arrays."""

    tree: Tree
    index: int

    @property
    def number(self) -> int:
        """Its number as users see it: from 1, in preorder."""
        return int(self.tree.numbers[self.index])

    @property
    def is_leaf(self) -> bool:
        """Whether it has no split."""
        return not self.tree.children(self.index)

    @property
    def split(self) -> Split:
        """Its split, if it is not a leaf."""
        return self.tree.split(self.index)

    @property
    def children(self) -> list["Node"]:
        """Its children, in the order of its branches."""
        return [Node(self.tree, child) for child in self.tree.children(self.index)]

    @property
    def parent(self) -> "Node":
        """The node above it. The root is its own parent."""
        return Node(self.tree, int(self.tree.parents[self.index]))

    @property
    def branch(self) -> int:
        """Which of its parent's branches leads to it."""
        return self.index - self.tree.children(self.parent.index).start

    @property
    def path(self) -> list["Node"]:
        """The nodes on the way to it, from a child of the root down to itself."""
        path = [self]
        while path[-1].index:
            path.append(path[-1].parent)
        return path[-2::-1]

    @property
    def weight(self) -> float:
        """The training weight that reached it."""
        return float(self.tree.weights[self.index])

    @property
    def label(self) -> int:
        """The class that its learner gave it. ``Tree.answers`` has what it predicts, given priors and costs."""
        return int(self.tree.nodes["label"][self.index])

    @property
    def estimated_errors(self) -> float:
        """The errors expected of its subtree: those in training, unless pruning put its own estimate there."""
        return float(self.tree.nodes["estimate"][self.index])


@dataclass(frozen=True)
class Outcome:
    """Where rows ended. Those at the positions ``blended`` reached no one leaf, and have their own ``votes``."""

    tree: Tree
    leaves: Array
    blended: Array
    votes: Array

    def answers(self) -> Array:
        """Each row's number, or the position of its class."""
        answers = self.tree.answers.take(self.leaves)
        target = self.tree.schema.target
        deciding = self.votes[:, -target.n_classes :]
        answers[self.blended] = deciding[:, 0] if target.is_numeric else self.tree.decision.answers(deciding)
        return answers

    def probabilities(self, classes: Array) -> Array:
        """A column for each of the classes at the given positions."""
        probabilities = looked_up(self.tree.probabilities, self.leaves, classes)
        if_none = self.tree.probabilities[0]
        probabilities[self.blended] = shares_of(self.votes[:, : len(if_none)], if_none)[:, classes]
        return probabilities

    def confidences(self) -> Array:
        """What each answer counts for in C5.0's boosting."""
        confidences = self.tree.confidences.take(self.leaves)
        confidences[self.blended] = self.tree.decision.confidences(self.votes)
        return confidences

    def numbers(self) -> Array:
        """The number of the node at which each row, or its largest share, ended."""
        return self.tree.numbers.take(self.leaves)


def copied(records: Array) -> Array:
    """Copy an array of records as bytes, which is several times quicker than ``copy``, field by field."""
    return records.view(np.uint8).copy().view(records.dtype)


def shown_thresholds(tests: Any) -> Any:
    """The number that follows ``<`` if a test is strict, and ``<=`` if not."""
    with np.errstate(over="ignore"):
        return np.where(tests["strict"], np.nextafter(tests["threshold"], np.inf), tests["threshold"])


def stored_thresholds(shown: Array, is_strict: Array) -> Array:
    """Turn shown thresholds back into the numbers that follow ``<=``."""
    with np.errstate(over="ignore"):
        return np.where(is_strict, np.nextafter(shown, -np.inf), shown)


def total_bits(weights: Array, whole: float | None = None) -> Array:
    """For each row of weights, its entropy times its sum. The shares are of that sum, or of a larger ``whole``."""
    totals = weights.sum(axis=-1, keepdims=True) if whole is None else whole
    return (weights * np.log2(np.divide(totals, weights, out=np.ones_like(weights), where=weights > 0))).sum(axis=-1)
