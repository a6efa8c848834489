"""Unknown as a value.

The engine gives a test's unknowns a branch of their own. So that a learner can also choose a test *because* of them,
it is shown one more column for each that has unknowns, which says whether the value is missing.
"""

from dataclasses import replace

import numpy as np

from treewright.data.blocks import blocks
from treewright.data.schema import Column, Schema
from treewright.data.table import Table
from treewright.model.nodes import GROUPS, LEAF, PRESENCE
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def unknown_counts(table: Table) -> Array:
    """Count the unknown values in each column."""
    return np.sum([np.isnan(table.values[block]).sum(axis=0) for block in blocks(*table.values.shape)], axis=0)


def with_presence_columns(table: Table, runner: Runner) -> tuple[Table, Array]:
    """Add a column "is missing" for each that has unknowns; return the wider table, and those columns."""
    n_missing, n_columns = unknown_counts(table), table.values.shape[1]
    sources = np.flatnonzero((n_missing > 0) & (n_missing < table.n_rows))
    if not len(sources):
        return table, sources
    added = (Column(f"{table.schema.columns[source].name} is missing", "boolean", (False, True)) for source in sources)
    schema = replace(table.schema, columns=(*table.schema.columns, *added))
    values = runner.empty((table.n_rows, len(schema.columns)), np.float64, "F")
    values[:, :n_columns] = table.values
    for block in blocks(*table.values.shape):
        values[block, n_columns:] = np.isnan(table.values[block, sources])
    return replace(table, schema=schema, values=values), sources


def with_presence_tests(tree: Tree, schema: Schema, sources: Array, runner: Runner) -> Tree:
    """Turn a tree of the wider table into one of the table itself, with tests of known against missing."""
    if not len(sources):
        return tree
    tree = tree.copy()
    for tests in (tree.nodes, tree.surrogates):
        added = np.flatnonzero((tests["kind"] != LEAF) & (tests["column"] >= len(schema.columns)))
        grouped = added[tests["kind"][added] == GROUPS]
        tests["mirrored"][grouped] = tree.groups[tests["groups"][grouped]] == 1
        tests["kind"][added], tests["column"][added] = PRESENCE, sources[tests["column"][added] - len(schema.columns)]
        tests["unknown"][added], tests["names_unknown"][added] = 1 - tests["mirrored"][added], True
        tests["n_surrogates"][added] = 0
    return tree.with_schema(schema).compacted(runner)
