"""The fitted model: the training rows, and how many of them answer a query."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from treewright.data.precision import as_in_training
from treewright.data.schema import Schema
from treewright.data.table import Cells, Table
from treewright.errors import TreewrightError, counted
from treewright.learn.local.answering import LocalTrees, Neighbourhood, cells_for_a_query
from treewright.learn.local.settings import LocalSettings
from treewright.learn.settings import checked
from treewright.model.decision import first_best
from treewright.model.documents import indices, listed, require, typed, weights
from treewright.model.predictor import Answers, CustomPredictor, Paragraph
from treewright.model.tree import Tree
from treewright.model.tree_storage import tree_document, tree_from
from treewright.runtime import Array, Runner

GLOBAL = "global"
CANDIDATES: tuple[int | str, ...] = (16, 64, GLOBAL)
MOST_COLUMNS_SHOWN = 20


class CandidateErrors(NamedTuple):
    """The share of the probes that each of the ``CANDIDATES`` got wrong."""

    errors: tuple[float, ...]
    n_probes: int

    @property
    def winner(self) -> int | str:
        """The first candidate of least error."""
        return CANDIDATES[first_best(1 / (1 + np.array([self.errors])))[0]]


@dataclass(frozen=True, eq=False)
class LocalModel(CustomPredictor):
    """The training rows, from which a tree is grown for each query.

    ``validation`` is there if the number of neighbours was chosen by it, and ``global_tree`` if that won.
    """

    schema: Schema
    values: Array
    labels: Array
    weights: Array | None
    origins: Array | None
    settings: LocalSettings
    validation: CandidateErrors | None = None
    global_tree: Tree | None = None

    @property
    def table(self) -> Table:
        """The training rows as a table."""
        return Table(self.schema, self.values, self.labels, self.weights, origins=self.origins)

    @property
    def choice(self) -> int | str:
        """A number of neighbours, "all" or "global"."""
        if (asked := self.settings.n_neighbors) != "auto":
            return asked if isinstance(asked, str) else int(asked)
        return self.validation.winner if self.validation else CANDIDATES[0]

    @property
    def n_neighbours(self) -> int:
        """How many neighbours answer a query."""
        return len(self.labels) if isinstance(self.choice, str) else int(self.choice)

    @property
    def n_rows_held(self) -> int:
        """How many training rows the model holds."""
        return len(self.labels)

    @property
    def relevance(self) -> Array:
        """How much each column counts in the distance."""
        return self.local_trees(Runner(0)).space.points.relevance.copy()

    def local_trees(self, runner: Runner) -> LocalTrees:
        """The grower of local trees. It is made at first use and then kept, but never saved or pickled."""
        if "_local_trees" not in vars(self):
            vars(self)["_local_trees"] = LocalTrees(self.table, self.settings, runner)
        return vars(self)["_local_trees"]

    def neighbourhood(self, query: Array, n_neighbours: int, runner: Runner) -> Neighbourhood:
        """One query's neighbours and tree."""
        return self.local_trees(runner).neighbourhood(as_in_training(query[None], self.values)[0], n_neighbours, runner)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def with_schema(self, schema: Schema) -> Self:
        """The same model under another schema."""
        return replace(self, schema=schema, global_tree=self.global_tree and self.global_tree.with_schema(schema))

    def raw_importances(self) -> Array:
        """Each column's relevance, or its gains in the global tree."""
        return self.global_tree.raw_importances() if self.global_tree else self.relevance

    def prediction_cells(self, n_rows: int) -> int:
        """The size of a job of predicting so many rows."""
        if self.global_tree:
            return self.global_tree.prediction_cells(n_rows)
        return n_rows * cells_for_a_query(self.table, self.n_neighbours)

    def outcome(self, cells: Cells, rows: Array, runner: Runner) -> Answers:
        """Answer some rows."""
        if self.global_tree:
            outcome = self.global_tree.outcome(cells, rows, runner)
            return LocalVotes(self, outcome.probabilities(np.arange(self.schema.target.n_classes)))
        values = cells.flat[rows[:, None] * cells.row_step + np.arange(len(self.schema.columns)) * cells.column_step]
        return LocalVotes(
            self, self.local_trees(runner).votes(as_in_training(values, self.values), self.n_neighbours, runner)
        )

    def lacks(self, what: str) -> TreewrightError:
        """The error for something that only a fixed tree has."""
        if self.global_tree:
            return TreewrightError(
                f"A 'local-c45' model offers no {what}. This one chose a global tree, so fit 'c45' to get that tree."
            )
        return TreewrightError(
            f"A 'local-c45' model has no {what}: it grows a new tree for each row that it classifies. "
            "Use explain to see one row's tree, or fit 'c45' for one tree."
        )

    def size(self) -> dict[str, int]:
        """The figures that say how large the model is."""
        if self.global_tree:
            return {"rows_held": self.n_rows_held, "leaves": self.global_tree.n_leaves}
        return {"rows_held": self.n_rows_held, "neighbours": min(self.n_neighbours, self.n_rows_held)}

    def headline(self, title: str, target: str) -> str:
        """The model in one line, for the top of its text."""
        return f"{title} for {target}: {self.summary()}"

    def summary(self) -> str:
        """How the model answers, in a phrase."""
        held = counted(self.n_rows_held, "training row")
        if self.global_tree:
            return f"one global tree of {counted(self.global_tree.n_leaves, 'leaf', 'leaves')}, from {held}"
        some = "all" if self.n_neighbours >= self.n_rows_held else f"the nearest {self.n_neighbours:,}"
        return f"a tree for each row, from {some} of {held}"

    def paragraphs(self) -> list[Paragraph]:
        """The model's description, with the choice of neighbours and the columns' relevance."""
        paragraphs: list[Paragraph] = [f"It answers by {self.summary()}. The model holds those rows."]
        if self.validation:
            rows = [
                [
                    "one global tree" if one == GLOBAL else f"{one} neighbours",
                    f"{error:.2%}",
                    "chosen" * (one == self.choice),
                ]
                for one, error in zip(CANDIDATES, self.validation.errors, strict=True)
            ]
            paragraphs.append(
                [["candidate", f"error on {counted(self.validation.n_probes, 'held-out row')}", ""], *rows]
            )
        if self.settings.relevance and not self.global_tree:
            relevance = self.relevance
            order = np.argsort(-relevance, kind="stable")[:MOST_COLUMNS_SHOWN].tolist()
            rows = [[self.schema.columns[column].name, f"{relevance[column]:.3f}"] for column in order]
            paragraphs.append([["column", "relevance"], *rows])
        return paragraphs

    def document(self) -> dict[str, Any]:
        """The model's part of a saved file."""
        return {
            "values": [_listed_with_unknowns(column) for column in self.values.T],
            "labels": self.labels.tolist(),
            "weights": None if self.weights is None else listed(self.weights),
            "origins": None if self.origins is None else self.origins.tolist(),
            "validation": self.validation and self.validation._asdict(),
            "tree": self.global_tree and tree_document(self.global_tree),
        }


@dataclass(frozen=True)
class LocalVotes:
    """The answers for some rows."""

    model: LocalModel
    votes: Array

    def answers(self) -> Array:
        """Each row's most probable class."""
        return first_best(self.votes)

    def probabilities(self, classes: Array) -> Array:
        """Each row's probabilities of these classes."""
        return self.votes[:, classes]

    def numbers(self) -> Array:
        """Refuse, since local trees have no lasting leaves."""
        raise self.model.lacks("numbered leaves")


def _listed_with_unknowns(values: Array) -> list[Any]:
    is_known, cells = ~np.isnan(values), np.full(len(values), None)
    cells[is_known] = np.array(listed(values[is_known]), object)
    return cells.tolist()


def local_model_from(document: dict[str, Any], schema: Schema, settings: dict[str, Any]) -> LocalModel:
    """Read a saved model, and check it so that no kernel can go out of bounds on it."""
    target, n_rows = schema.target, len(typed(document, "labels", list))
    require(n_rows and not target.is_numeric, "it has no rows or no classes")
    require(schema.precision == "double", "the precision is not valid")
    labels = indices(document, "labels", n_rows, 0, target.n_classes)
    require(np.array(target.seen)[labels].all(), "it holds an unseen class")
    values = np.array(typed(document, "values", list), np.float64).T
    require(values.shape == (n_rows, len(schema.columns)), "'values' does not fit the model")
    for column, own in zip(schema.columns, values.T, strict=True):
        is_valid = not column.has_levels or np.isin(own[~np.isnan(own)], np.arange(len(column.levels))).all()
        require(is_valid, f"column {column.name!r} holds a level that it does not have")
    row_weights = None if document["weights"] is None else weights(document, "weights", (n_rows,))
    require(row_weights is None or row_weights.all(), "'weights' is out of range")
    origins = None if document["origins"] is None else indices(document, "origins", n_rows, 0, 2**31)

    validation = None
    if (entry := document["validation"]) is not None:
        validation = CandidateErrors(
            tuple(weights(entry, "errors", (len(CANDIDATES),)).tolist()), typed(entry, "n_probes", int)
        )
        require(max(validation.errors) <= 1 and 0 < validation.n_probes <= n_rows, "'validation' is out of range")
    tree = None if document["tree"] is None else tree_from(typed(document, "tree", dict), schema)
    model = LocalModel(schema, values, labels, row_weights, origins, checked(LocalSettings, settings), validation, tree)
    require(validation is None or model.settings.n_neighbors == "auto", "'validation' does not fit the settings")
    require((model.choice == GLOBAL) == (tree is not None), "'tree' does not fit the choice of neighbours")
    return model
