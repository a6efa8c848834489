"""Reading labelled rows for an edit, which may test categories that the model has forgotten or never saw."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.data.columns import numbers_as_categories
from treewright.data.conform import positions_in
from treewright.data.frames import Frame
from treewright.data.matching import level_finder
from treewright.data.schema import Column, Level, Schema
from treewright.data.table import Table
from treewright.learn.registry import settings_of
from treewright.learn.reviewing import Labelled
from treewright.learn.settings import CountingSettings
from treewright.learn.weights import in_cases
from treewright.model.building import with_splits
from treewright.model.model import Model
from treewright.model.nodes import NO_BRANCH
from treewright.model.splits import Split
from treewright.model.tree import Tree
from treewright.runtime import Runner


class RowEncoder:
    """Encodes labelled rows. It keeps the last table, since the edits of a script often share a schema."""

    def __init__(self, rows: Labelled) -> None:
        self.rows = rows
        self._table: Table | None = None

    def table_under(self, schema: Schema, model: Model, runner: Runner) -> Table:
        """Encode the rows under a schema, with their weights as the model's learner reads them."""
        if self._table is not None and self._table.schema == schema:
            return self._table
        table = self.rows.as_read_by(replace(model, predictor=model.predictor.with_schema(schema)), runner)
        settings, target = settings_of(model), schema.target
        if isinstance(settings, CountingSettings) or model.tree.routing.softens:
            table = in_cases(table, settings, runner)
        if not target.is_numeric:
            target = replace(target, seen=tuple((np.array(target.seen) | (table.class_weights > 0)).tolist()))
        self._table = replace(table, schema=replace(schema, target=target))
        return self._table


def with_levels(schema: Schema, wanted: Iterable[int], frame: Frame) -> Schema:
    """Give those of the wanted columns whose categories the model has forgotten the categories of the rows."""
    columns, positions = list(schema.columns), positions_in(frame, schema)
    for index in wanted:
        if columns[index].has_levels and not columns[index].levels:
            columns[index] = replace(columns[index], levels=_levels_in(frame, positions[index]))
    return replace(schema, columns=tuple(columns))


def with_new_levels(tree: Tree, position: int, names: Sequence[Any], frame: Frame, runner: Runner) -> Tree:
    """Add the named categories that the rows have and the model never saw. The old splits take them as unknown."""
    column = tree.schema.columns[position]
    in_rows = Column("", "category", _levels_in(frame, positions_in(frame, tree.schema)[position]))
    known, find = level_finder(column), level_finder(in_rows)
    found = (find(name) for name in names if known(name) is None)
    new = tuple(dict.fromkeys(in_rows.levels[at] for at in found if at is not None))
    if not new or column.ordered or column.kind == "boolean":
        return tree

    def widened(split: Split) -> Split:
        split = split._replace(surrogates=tuple(map(widened, split.surrogates)))
        if split.column != position or split.kind == "presence":
            return split
        groups = (*split.branches_of_levels(len(column.levels)), *[NO_BRANCH] * len(new))
        return split._replace(kind="groups", groups=groups)

    columns = list(tree.schema.columns)
    columns[position] = replace(column, levels=column.levels + new)
    tests = np.flatnonzero(~tree.is_leaf)
    wider = with_splits(tree, tests, [widened(tree.split(index)) for index in tests.tolist()])
    return wider.with_schema(replace(tree.schema, columns=tuple(columns))).compacted(runner)


def _levels_in(frame: Frame, position: int) -> tuple[Level, ...]:
    values = frame.values(position)
    return (values if values.column.has_levels else numbers_as_categories(values, None)).column.levels
