"""Applying edits to a model, and recording what each one changed."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.allowed import is_number, is_sequence
from treewright.data.blocks import scaled_by_code
from treewright.data.by_class import class_positions
from treewright.data.matching import number_in
from treewright.data.schema import Schema
from treewright.data.table import Table
from treewright.edit.joining import LeafJoiner
from treewright.edit.limits import broken_limits
from treewright.edit.rows import RowEncoder, with_levels, with_new_levels
from treewright.edit.script import Edit
from treewright.edit.splitting import NodeSplitter
from treewright.errors import TreewrightError, counted, listing
from treewright.evaluation.scores import Scores
from treewright.learn.compact.settings import as_rows
from treewright.learn.node_rows import table_at
from treewright.learn.registry import learner_named, settings_of
from treewright.learn.reviewing import Labelled, runner_for
from treewright.learn.settings import CountingSettings, SplitForm
from treewright.model.building import Graft, grafted, outline_of
from treewright.model.counting import recounted
from treewright.model.coverage import Coverage, with_coverage, with_overrides
from treewright.model.decision import BayesDecision
from treewright.model.model import Model
from treewright.model.nodes import NO_BRANCH
from treewright.model.profile import with_renewed_profile
from treewright.model.routing import RECOUNTED_ROUTING
from treewright.model.segments import with_segment_counts
from treewright.model.tree import Node, Tree
from treewright.runtime import Array, Runner

# These are about the whole tree, and mean nothing below its root.
_SETTINGS_OF_ROOT = ("first_split", "first_threshold", "priors", "formula")


class Editor:
    """Edits one tree, counting it on the given rows if there are any.

    Nodes go by their numbers in the tree that was given, until ``renumber``. An edit that fails changes nothing.
    """

    def __init__(self, model: Model, rows: Labelled | None) -> None:
        self.model, self._rows = model, rows
        # For each node, its number in the tree that was given, or 0 if it is new.
        self._numbers, self._n_given = model.tree.numbers, len(model.tree)
        self._encoder = None if rows is None else RowEncoder(rows)
        # The figures after the last edit, which spare the next a pass over the rows.
        self._figures: dict[str, float] | None = None

    def apply(self, edit: Edit) -> dict[str, Any] | None:
        """Make one edit, and return its entry in the audit trail."""
        if edit.verb == "renumber":
            self._numbers, self._n_given = self.model.tree.numbers, len(self.model.tree)
            return None
        nodes = [self.node(number) for number in edit.nodes]
        subject = [] if edit.subject is None else [edit.subject]
        with runner_for(self.model, self._rows) as runner:
            work = _Work(self.model, self._encoder, runner)
            getattr(work, edit.verb)(*nodes, *subject, **edit.options)
            tree = work.finished()
            before = self._figures or _figures(self.model.tree, work.table_before(), runner)
            after = _figures(tree, None if _leaves_hold_all(tree) else work.table, runner)
            entry: dict[str, Any] = {"edit": str(replace(edit, nodes=tuple(node.number for node in nodes)))}
            entry["rows"] = None if work.table is None else work.table.n_rows
            entry |= {f"{name}_before": value for name, value in before.items()}
            entry |= {f"{name}_after": value for name, value in after.items()}
            entry["warnings"] = _warnings(self.model, tree, work.origins)
            kept = {name: value for name, value in self.model.metadata.items() if name in ("pruning", "training")}
            kept["edits"] = [*self.model.metadata.get("edits", []), entry]
            model = Model.of(self.model.learner, self.model.settings, tree, kept)
            if work.table is not None:
                model = with_renewed_profile(with_segment_counts(model, work.table, runner), work.table, self.model)
            elif edit.verb == "answer":
                model = replace(model, segment_counts=self.model.segment_counts)
        self.model, self._figures = model, after
        self._numbers = np.append(self._numbers, 0)[work.origins]
        return entry

    def node(self, number: Any) -> Node:
        """The node that had this number in the tree that was given."""
        if isinstance(number, bool) or not isinstance(number, int | np.integer) or not 1 <= number <= self._n_given:
            raise TreewrightError(
                f"The tree has no node {number!r}. Give a number from 1 to {self._n_given:,}, as its text shows them."
            )
        if not len(found := np.flatnonzero(self._numbers == number)):
            raise TreewrightError(
                f"An earlier edit removed node {number}. Numbers mean those of the tree that was given; to use those "
                "of the edited tree, put `renumber` before this edit."
            )
        return self.model.tree.node(int(found[0]))


class _Work:
    """One edit in progress. It has a method for each verb, and works on the tree without its overrides."""

    def __init__(self, model: Model, encoder: RowEncoder | None, runner: Runner) -> None:
        self._model, self._encoder, self._runner = model, encoder, runner
        self._tree = with_overrides(model.tree, None)
        self._overrides = np.full(len(self._tree), np.nan) if model.tree.overrides is None else model.tree.overrides
        self.table: Table | None = None
        # For each node, where it was in the model's tree, or -1 if it is new.
        self.origins: Array = np.arange(len(self._tree))

    def recount(self) -> None:
        """Read the rows, so that ``finished`` counts the tree on them."""
        self._read(self._tree.schema)

    def split(self, node: Node, name: Any, at: Any = None, groups: Any = None, unknowns: Any = "auto") -> None:
        """Split a node at cuts, into groups, or by the column's best test."""
        if at is not None and groups is not None:
            raise TreewrightError("A split has cuts or groups, and not both. Leave one out.")
        if groups is not None and not (is_sequence(groups) and len(groups) and all(map(is_sequence, groups))):
            raise TreewrightError("groups is a list of lists of categories, as in [['Sales', 'Self'], ['Office']].")
        if is_sequence(at) and not len(at):
            raise TreewrightError("at has no cuts. Give one or more, or leave it out for the column's best test.")
        frame = self._required_encoder.rows.frame
        column = self._tree.schema.position_of(str(name), "The split")
        self._tree = self._tree.with_schema(with_levels(self._tree.schema, [column], frame))
        if groups and self._tree.schema.columns[column].has_levels:
            named = [level for group in groups for level in group]
            self._tree = with_new_levels(self._tree, column, named, frame, self._runner)
        whole = self._read(self._tree.schema)
        schema = replace(whole.schema, columns=(whole.schema.columns[column],))
        alone = replace(whole, schema=schema, values=whole.values[:, column : column + 1])
        splitter = NodeSplitter(self._tree.node(node.index), column, self._table_at(node, whole, alone), self._runner)
        if groups is not None:
            outline = splitter.into(groups, unknowns)
        elif at is not None:
            outline = splitter.at(at if is_sequence(at) else [at], unknowns)
        else:
            outline = splitter.best(getattr(settings_of(self._model), "_form", SplitForm)(), unknowns)
        self._graft(node, outline)

    def grow(self, node: Node, /, learner: str | None = None, **values: Any) -> None:
        """Put in a node's place the tree that a learner grows on its rows."""
        model, tree = self._model, self._tree
        chosen, task = learner_named(learner or model.learner), model.schema.target.task
        own = model.settings if chosen.name == model.learner else {}
        own = {name: value for name, value in own.items() if name not in _SETTINGS_OF_ROOT}
        # Any learner keeps the settings that say what the rows and the errors mean.
        for name in ("costs", "criterion" if tree.objective_losses is not None else "weights_are"):
            if name in model.settings and chosen.takes(name, task):
                own[name] = model.settings[name]
        schema = with_levels(tree.schema, range(len(tree.schema.columns)), self._required_encoder.rows.frame)
        whole = self._read(schema)
        table = self._table_at(node, whole, whole)
        values = own | values
        least, counts_weight = values.get("min_samples_leaf", 1), issubclass(chosen.tasks[task], CountingSettings)
        if is_number(least) and 0 < least < 1 and not counts_weight:
            # A share is of all the rows, and not of those at the node.
            values["min_samples_leaf"] = as_rows(least, whole.n_rows)
        if (factors := tree.decision.class_factors) is not None:
            # Priors are shares of the whole table, so below the root they act as weights.
            weights = scaled_by_code(table.weights, table.labels, factors, self._runner)
            table = replace(table, weights=weights, weight_kind="relative")
        grown = chosen.fit(table, chosen.settings(task, values), self._runner).predictor
        if not isinstance(grown, Tree):
            raise TreewrightError(f"{chosen.name!r} gives no single tree with these settings. Use one that does.")
        self._graft(node, _routed_like(grown, tree))

    def join(self, *leaves: Node) -> None:
        """Make some leaves one."""
        _require_leaves(leaves, "joined")
        if len(set(leaves)) < 2:
            raise TreewrightError("Joining takes two or more different leaves. Give their numbers.")
        joiner = LeafJoiner([self._tree.node(leaf.index) for leaf in set(leaves)])
        if self._encoder is not None:
            self._read(self._tree.schema)
        elif joiner.moves_other_rows:
            raise TreewrightError(
                "These leaves lie below surrogates, which a joined test cannot keep, so rows must be counted again. "
                "Give the rows, with data=."
            )
        self._graft(joiner.top, joiner.outline())

    def answer(self, leaf: Node, answer: Any) -> None:
        """Override a leaf's answer."""
        _require_leaves([leaf], "given an answer")
        target = self._tree.schema.target
        value: Any
        if not target.is_numeric:
            value = class_positions([answer], target, "The answer")[0]
            if not target.seen[value]:
                raise TreewrightError(f"No training row had the class {answer!r}. Give one that some row had.")
        elif not is_number(value := number_in(answer) if isinstance(answer, str) else answer) or math.isinf(value):
            raise TreewrightError(f"The tree predicts a number, so {answer!r} cannot be its answer. Give a number.")
        self._overrides = self._overrides.copy()
        self._overrides[leaf.index] = value
        if self._encoder is not None:
            self._read(self._tree.schema)

    def finished(self) -> Tree:
        """The edited tree, counted on the rows if they were read, and with the overrides of the leaves that remain."""
        tree = self._tree
        if self.table is not None:
            # The scores and p-values of the tests were about the training rows.
            routing = tree.routing if tree.routing.least_weight else RECOUNTED_ROUTING
            tree = replace(tree, decision=self._decision(self.table), score_name="", routing=routing)
            tree = with_coverage(recounted(tree, self.table, self._runner), self.table, self._runner)
        overrides = np.append(self._overrides, np.nan)[self.origins]
        return with_overrides(tree, np.where(tree.is_leaf, overrides, np.nan))

    def table_before(self) -> Table | None:
        """The rows as the unedited tree reads them. It does not know the categories that this edit added."""
        if self.table is None:
            return None
        levels = zip(self._model.schema.n_levels, self.table.schema.n_levels, strict=False)
        if all(own in (0, now) for own, now in levels):
            return self.table
        return self._required_encoder.table_under(self._model.schema, self._model, self._runner)

    @property
    def _required_encoder(self) -> RowEncoder:
        if self._encoder is None:
            raise TreewrightError("This edit is counted on labelled rows. Give some, such as the training rows.")
        return self._encoder

    def _read(self, schema: Schema) -> Table:
        self.table = self._required_encoder.table_under(schema, self._model, self._runner)
        self._tree = self._tree.with_schema(self.table.schema)
        return self.table

    def _table_at(self, node: Node, whole: Table, kept: Table) -> Table:
        """The rows of ``kept`` that reach a node. It is the ``whole`` table, or some of its columns."""
        table = table_at(self._tree, node.index, whole, self._runner, kept) if node.index else kept
        if not table.n_rows:
            raise TreewrightError(f"None of these rows reaches node {node.number}. Give rows that do.")
        return table

    def _graft(self, node: Node, outline: list[Graft]) -> None:
        self._overrides = np.where(np.arange(len(self._overrides)) == node.index, np.nan, self._overrides)
        self._tree, self.origins = grafted(self._tree, node.index, outline, self._runner)

    def _decision(self, table: Table) -> BayesDecision:
        """The tree's decision on new rows. Priors stay what they were, so their factors follow the classes' shares."""
        decision, then, now = self._tree.decision, self._model.tree.class_totals, table.class_weights
        if decision.class_factors is None:
            return decision
        ratios = np.divide(then / then.sum(), now / now.sum(), out=np.ones(len(now)), where=(now > 0) & (then > 0))
        return replace(decision, class_factors=decision.class_factors * ratios)


def _require_leaves(nodes: Any, action: str) -> None:
    if inner := [node.number for node in nodes if not node.is_leaf]:
        raise TreewrightError(f"Node {listing(inner)} is not a leaf, and only a leaf can be {action}. Name one.")


def _routed_like(grown: Tree, tree: Tree) -> list[Graft]:
    """A grown subtree's splits, with the tree's way for unknowns: SQL cannot both share rows and use surrogates."""
    outline: list[Graft] = []
    for index, split in zip(grown.preorder(), outline_of(grown), strict=True):
        if split and tree.shares_rows:
            split = split._replace(surrogates=())
        elif split and split.unknown == NO_BRANCH and len(tree) > 1:
            split = split._replace(unknown=int(grown.weights[grown.children(index)].argmax()))
        outline.append(split and (split if tree.routing.softens else split._replace(soft_bounds=None)))
    return outline


def _leaves_hold_all(tree: Tree) -> bool:
    """Whether each row that was counted ends whole in one leaf, so that the leaves' figures tell the error."""
    rows = Coverage.of(tree).sums[:, :, 0].sum(axis=1)
    return not tree.shares_rows and rows[tree.is_leaf].sum() == rows[0]


def _figures(tree: Tree, table: Table | None, runner: Runner) -> dict[str, float]:
    """The number of leaves, and the tree's errors."""
    return {"leaves": tree.n_leaves} | _errors(tree, table, runner)


def _errors(tree: Tree, table: Table | None, runner: Runner) -> dict[str, float]:
    """The error and the AUC, or the RMSE: on the rows, or else from the figures that the leaves hold."""
    target = tree.schema.target
    if table is None:
        sums = Coverage.of(tree).sums.sum(axis=1) * tree.is_leaf[:, None]
        if target.is_numeric:
            return {"rmse": math.sqrt(sums[:, 3].sum() / sums[:, 1].sum())}
        return _class_figures(_scores_of_nodes(tree, sums[:, 1:].ravel()))
    outcome, weights = tree.outcome(table.cells, np.arange(table.n_rows), runner), table.weights
    if table.targets is not None:
        return {"rmse": math.sqrt(table.mean_loss(outcome.answers(), weights))}
    if weights is not None and table.class_factors is not None:
        weights = weights / table.class_divisors[table.labels]
    if not tree.shares_rows:
        cells = outcome.leaves * target.n_classes + table.labels
        return _class_figures(_scores_of_nodes(tree, np.bincount(cells, weights, len(tree) * target.n_classes)))
    shares = outcome.probabilities(np.arange(2)) if target.n_classes == 2 else None
    return _class_figures(Scores(target.classes, table.labels, outcome.answers(), shares, weights))


def _scores_of_nodes(tree: Tree, weights: Array) -> Scores:
    """Score the weight of each class that ends at each node, which is far quicker than scoring row by row."""
    classes = tree.schema.target.classes
    ends, truth = np.divmod(np.flatnonzero(weights), len(classes))
    return Scores(classes, truth, tree.answers[ends], tree.probabilities[ends], weights[weights != 0].astype(float))


def _class_figures(scores: Scores) -> dict[str, float]:
    has_auc = len(scores.classes) == 2 and not math.isnan(scores.auc)
    return {"error": scores.error} | ({"auc": scores.auc} if has_auc else {})


def _warnings(model: Model, tree: Tree, origins: Array) -> list[str]:
    """What the edit broke that was whole before it."""
    old, event = model.tree, model.schema.target.event_label
    was_broken = broken_limits(old, model.settings, event)
    warnings = [text for name, text in broken_limits(tree, model.settings, event).items() if name not in was_broken]
    emptied = np.sort(tree.numbers[tree.is_leaf & (tree.weights == 0) & (np.append(old.weights, 0)[origins] > 0)])
    if len(emptied):
        warnings.append(
            f"No row now reaches {counted(len(emptied), 'leaf', 'leaves')} ({listing(emptied.tolist())}), which "
            "will answer as the node above does."
        )
    return warnings
