"""One row, and which of its values a model looks at."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from treewright.data.conform import conform
from treewright.data.frames import Frame
from treewright.data.schema import Level, Schema
from treewright.data.table import cells_of
from treewright.model.firing import meets
from treewright.model.predictor import Answers, Predictor
from treewright.model.routing import new_visits, share_out
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Runner


class Visit(NamedTuple):
    """A node that a row reaches, the row's share there, and whether it goes no further."""

    node: int
    share: float
    is_end: bool


class Case:
    """A row whose values are fetched only when a test needs them, so that they may come from a person.

    ``unseen`` has the categories that the model never saw, which it takes as unknown. If the row ``is_at_hand``,
    its values come from a frame, and nobody is asked.
    """

    def __init__(
        self,
        schema: Schema,
        fetch: Callable[[int], float],
        unseen: dict[int, Level] | None = None,
        is_at_hand: bool = False,
    ):
        self.schema, self._fetch, self.unseen = schema, fetch, unseen or {}
        self.is_at_hand = is_at_hand
        self.fetched: dict[int, float] = {}

    def at(self, row: int, column: int) -> float:
        """Fetch a value, once. It stands in for ``Cells.at``, so that the interpreted kernels do the asking."""
        if column not in self.fetched:
            self.fetched[int(column)] = self._fetch(int(column))
        return self.fetched[column]

    def visits(self, tree: Tree) -> list[Visit]:
        """The nodes of a tree that the row reaches, parents before their children."""
        cells: Any = self
        visits = new_visits(len(tree))
        count = share_out(tree.routes(cells), 0, 0, visits)
        return list(map(Visit, *(array[:count].tolist() for array in visits)))

    def fired(self, rule_set: RuleSet) -> list[int]:
        """All the rules that the row meets if they vote, or else the first; failing those, the default."""
        fired = []
        for index, rule in enumerate(rule_set.rules[:-1]):
            conditions = rule_set.conditions[rule["first"] :][: rule["n_conditions"]]
            # A value that is already known may rule this one out, and spare a question.
            known_first = sorted(conditions, key=lambda condition: condition["column"] not in self.fetched)
            if all(meets(one, rule_set.members, self.at(0, one["column"])) for one in known_first):
                fired.append(index)
                if not rule_set.voting:
                    break
        return fired or [len(rule_set) - 1]

    def outcome(self, predictor: Predictor) -> Answers:
        """Answer the row as ``predict`` does. The values that the model needs must have been fetched."""
        values = np.full((1, len(self.schema.columns)), np.nan)
        values[0, list(self.fetched)] = list(self.fetched.values())
        return predictor.outcome(cells_of(values), np.arange(1), Runner(0))


def case_from(predictor: Predictor, frame: Frame) -> Case:
    """Make a case of the first row of a frame."""
    schema = predictor.schema
    values, unseen = conform(frame, schema, predictor.tested_columns, Runner(0))[0], {}
    for column in (column for column in predictor.tested_columns if np.isnan(values[column])):
        given = frame.values(frame.position[schema.columns[column].name] if frame.named and schema.named else column)
        if not given.unknown[0]:
            unseen[column] = given.column.levels[given.data[0]] if given.column.has_levels else given.data[0].item()
    return Case(schema, lambda column: float(values[column]), unseen, is_at_hand=True)
