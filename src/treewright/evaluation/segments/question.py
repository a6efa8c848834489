"""What the user asks of the segments: the periods, what accepting a row is worth, and which end is accepted first."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treewright.allowed import COSTS, TEXT, Allowed, is_number, mapping, one_of
from treewright.data.by_class import class_positions, cost_matrix
from treewright.data.events import event_label_of
from treewright.errors import TreewrightError, listing
from treewright.evaluation.segments.periods import Period
from treewright.model.model import Model
from treewright.runtime import Array

VALUES = mapping("a mapping from each class to what a row of it is worth", Allowed("", is_number)) | Allowed(
    "the name of a column", TEXT.accepts
)


@dataclass(frozen=True)
class Question:
    """What the user asks of some rows. The fields are the arguments of ``treewright.segments``."""

    by: str | None = None
    period: Period | None = None
    event: Any = None
    exposure: str | None = None
    values: Mapping[Any, float] | str | None = None
    costs: Mapping[tuple[Any, Any], float] | None = None
    accept: str | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that it names."""
        return [name for name in (self.by, self.exposure, self.values) if isinstance(name, str)]


def settled(model: Model, question: Question) -> tuple[Question, Array | None]:
    """Check a question and fill in its ``accept`` and ``costs``. Beside it comes what a row of each class is worth.

    The highest rates are accepted first only if an event is worth more.
    With costs, a row that is accepted is predicted not to be an event, and is worth the cost that this saves.
    """
    VALUES.or_none().require("values", question.values)
    COSTS.or_none().require("costs", question.costs)
    one_of("low", "high").or_none().require("accept", question.accept)
    target, values, accept = model.schema.target, question.values, question.accept
    if values and question.costs:
        raise TreewrightError("values and costs both say what is at stake. Give only one.")
    if isinstance(values, str) or not (values or question.costs or _has_own_costs(model)):
        return replace(question, accept=accept or "low"), None
    if target.is_numeric:
        raise TreewrightError(
            f"{target.name!r} holds numbers, so there are no classes to give values or costs to. Name a column that "
            "has each row's value instead."
        )
    event, seen, worth = event_label_of(target, question.event), target.sorted_seen, np.zeros(target.n_classes)
    if values:
        positions = class_positions(values, target, "values")
        if lacking := [target.classes[label] for label in seen if label not in positions]:
            raise TreewrightError(f"values has none for {listing(lacking)}. Give each class one, if need be 0.")
        worth[positions] = list(values.values())
        accept = accept or ("high" if worth[event] == worth[seen].max() > worth[seen].min() else "low")
        return replace(question, accept=accept), worth
    if len(seen) != 2:
        raise TreewrightError("Costs price a cut-off only between two classes. Give each class a value instead.")
    costs = question.costs or model.settings["costs"]
    matrix = cost_matrix(costs, target)
    if matrix is None:
        matrix = 1 - np.eye(target.n_classes)
    other = seen[seen != event][0]
    worth = (matrix[:, event] - matrix[:, other]) * (-1 if accept == "high" else 1)
    return replace(question, accept=accept or "low", costs=costs), worth


def _has_own_costs(model: Model) -> bool:
    return bool(model.settings.get("costs")) and len(model.schema.target.sorted_seen) == 2
