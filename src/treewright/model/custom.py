"""What a learner's own kind of model must offer, so that predicting, printing and saving can take it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from treewright.data.schema import Schema
from treewright.data.table import Cells
from treewright.errors import TreewrightError
from treewright.runtime import Array, Runner

if TYPE_CHECKING:
    from treewright.model.model import Answers

# A sentence, or a table as rows of cells under a heading.
Paragraph = str | Sequence[Sequence[str]]


class CustomBody(ABC):
    """A body that is neither trees nor rules. Its learner registers a ``BodyReader`` for it."""

    schema: Schema

    @property
    def tested_columns(self) -> list[int]:
        return list(range(len(self.schema.columns)))

    @property
    def n_rows_held(self) -> int:
        """How many training rows it holds, and a saved copy with it."""
        return 0

    @abstractmethod
    def with_schema(self, schema: Schema) -> Self: ...

    @abstractmethod
    def worth_of_columns(self) -> Array: ...

    @abstractmethod
    def outcome(self, cells: Cells, rows: Array, runner: Runner) -> "Answers": ...

    @abstractmethod
    def prediction_cells(self, n_rows: int) -> int:
        """The size of a job of predicting, for a ``Runner``."""

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """Its part of the model file."""

    @abstractmethod
    def size(self) -> dict[str, int]: ...

    @abstractmethod
    def summary(self) -> str:
        """A few words for a headline."""

    @abstractmethod
    def paragraphs(self) -> list[Paragraph]:
        """What is printed of it: no more than a screenful."""

    @abstractmethod
    def lacks(self, what: str) -> TreewrightError:
        """The error for a request that needs ``what``, such as "rules", of it."""


# From a body's document, the schema and the settings. It raises ``ValueError`` at anything that is not valid.
BodyReader = Callable[[dict[str, Any], Schema, dict[str, Any]], CustomBody]
