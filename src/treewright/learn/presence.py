"""Unknown as a value.

The engine gives a test's unknowns a branch of their own. So that a learner can also choose a test *because* of them,
it is shown one more column for each that has unknowns, which says whether the value is missing.
"""

from dataclasses import replace

import numpy as np

from treewright.data.schema import Column, Schema
from treewright.data.table import Table
from treewright.kernels import Array, Runner
from treewright.model.nodes import GROUPS, LEAF, PRESENCE
from treewright.model.tree import Tree


def with_presence_columns(table: Table) -> tuple[Table, Array]:
    """The wider table, and the columns that its new ones speak of."""
    is_missing = np.isnan(table.values)
    sources = np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0))
    added = (Column(f"{table.schema.columns[source].name} is missing", "boolean", (False, True)) for source in sources)
    schema = replace(table.schema, columns=(*table.schema.columns, *added))
    values = np.concatenate([table.values.T, is_missing.T[sources]]).T if len(sources) else table.values
    return replace(table, schema=schema, values=values), sources


def with_presence_tests(tree: Tree, schema: Schema, sources: Array, runner: Runner) -> Tree:
    """A tree of the wider table, as one of the table itself."""
    tree = tree.copy()
    for tests in (tree.nodes, tree.surrogates):
        added = np.flatnonzero((tests["kind"] != LEAF) & (tests["column"] >= len(schema.columns)))
        grouped = added[tests["kind"][added] == GROUPS]
        tests["mirrored"][grouped] = tree.groups[tests["groups"][grouped]] == 1
        tests["kind"][added], tests["column"][added] = PRESENCE, sources[tests["column"][added] - len(schema.columns)]
        tests["unknown"][added], tests["names_unknown"][added] = 1 - tests["mirrored"][added], True
        tests["n_surrogates"][added] = 0
    return tree.with_schema(schema).compacted(runner)
