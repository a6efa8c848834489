"""The one interface of everything that answers rows: a tree, a set of rules, an ensemble, or a learner's own kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol, Self

from treewright.data.schema import Schema
from treewright.data.table import Cells
from treewright.errors import TreewrightError
from treewright.runtime import Array, Runner

# Sending a row down a tree is about as much work as fitting on this many cells.
CELLS_FOR_EACH_PREDICTION = 2

# A sentence, or a table as rows of cells under a heading.
Paragraph = str | Sequence[Sequence[str]]


class Answers(Protocol):
    """What a predictor says of some rows."""

    def answers(self) -> Array:
        """Positions among the classes, or numbers."""

    def probabilities(self, classes: Array) -> Array:
        """A column for each of the classes at the given positions."""

    def numbers(self) -> Array:
        """The number of the leaf or the rule that answered."""


class Predictor(ABC):
    """The part of a fitted model that answers rows."""

    schema: Schema
    # Whether it is one tree or one set of rules, so that each row has one numbered leaf or rule.
    is_single: ClassVar[bool] = False

    @property
    @abstractmethod
    def tested_columns(self) -> list[int]:
        """The positions of the columns that an answer may depend on."""

    @property
    def n_rows_held(self) -> int:
        """How many training rows it holds, and a saved copy with it."""
        return 0

    @abstractmethod
    def with_schema(self, schema: Schema) -> Self:
        """The same predictor for a schema that has the same columns."""

    @abstractmethod
    def outcome(self, cells: Cells, rows: Array, runner: Runner) -> Answers:
        """Answer some rows of an encoded table."""

    @abstractmethod
    def prediction_cells(self, n_rows: int) -> int:
        """The size of the job of answering so many rows, for a ``Runner``."""

    @abstractmethod
    def raw_importances(self) -> Array:
        """How much it owes to each column, on any scale."""

    @abstractmethod
    def size(self) -> dict[str, int]:
        """Counts of its parts, such as ``{"nodes": 5, "leaves": 3}``."""

    @abstractmethod
    def headline(self, title: str, target: str) -> str:
        """One line that says what it is, given its learner's title and its target's name."""


class CustomPredictor(Predictor):
    """A predictor that is made of neither trees nor rules, and so describes and saves itself.

    Its learner registers a ``PredictorReader`` for it.
    """

    @property
    def tested_columns(self) -> list[int]:
        """The positions of all the columns."""
        return list(range(len(self.schema.columns)))

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """Its part of the model file."""

    @abstractmethod
    def paragraphs(self) -> list[Paragraph]:
        """What is printed of it: no more than a screenful."""

    @abstractmethod
    def lacks(self, what: str) -> TreewrightError:
        """The error for a request that needs ``what``, such as "rules", of it."""


# From a document, the schema and the settings. It raises ``ValueError`` at anything that is not valid.
PredictorReader = Callable[[dict[str, Any], Schema, dict[str, Any]], CustomPredictor]
