"""The training rows behind a local model's answer."""

import math
from typing import Any

import numpy as np

from treewright.errors import counted
from treewright.learn.local.answering import Neighbourhood
from treewright.learn.local.model import LocalModel
from treewright.runtime import Array
from treewright.show.conditions import printable, spelt_value
from treewright.show.figures import fixed
from treewright.show.reports import Block
from treewright.show.tables import Grid

MOST_NEIGHBOURS = 16
MOST_COLUMNS = 5


def neighbour_records(model: LocalModel, found: Neighbourhood) -> list[dict[str, Any]]:
    """A ``row`` is counted from 1 in the table that the model was fitted on."""
    rows = found.rows if model.origins is None else model.origins[found.rows]
    classes = model.schema.target.labels[model.labels[found.rows]]
    columns = (array.tolist() for array in (rows + 1, found.distances, found.weights, classes))
    return [dict(zip(("row", "distance", "weight", "class"), one, strict=True)) for one in zip(*columns, strict=True)]


def neighbour_blocks(model: LocalModel, found: Neighbourhood, query: Array) -> list[Block]:
    """The nearest few under the query, with their values in the columns that count most."""
    columns, records = model.schema.columns, neighbour_records(model, found)[:MOST_NEIGHBOURS]
    shown = sorted(np.argsort(-model.relevance, kind="stable")[:MOST_COLUMNS].tolist())

    def cells(values: Array) -> list[str]:
        return [
            "?" if math.isnan(values[column]) else spelt_value(model.schema, column, values[column]) for column in shown
        ]

    names = (printable(columns[column].name) for column in shown)
    rows = [
        ["row", "distance", "weight", printable(model.schema.target.name), *names],
        ["this", "", "", "", *cells(query)],
    ]
    for one, row in zip(records, found.rows, strict=False):
        figures = [f"{one['row']:,}", fixed(one["distance"], 4), fixed(one["weight"], 4), printable(one["class"])]
        rows.append([*figures, *cells(model.values[row])])
    parts = [f"the nearest {len(records)} of {len(found.rows):,} rows"] * (len(records) < len(found.rows))
    parts += [f"{len(shown)} of {counted(len(columns), 'column')}, those that count most"] * (len(shown) < len(columns))
    grid = Grid(rows, ">>><" + "<" * len(shown))
    return [grid, f"That shows {', and '.join(parts)}."] if parts else [grid]
