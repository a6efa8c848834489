"""A summary of each column, as treewright sees it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from treewright.data.columns import Values
from treewright.data.frames import as_frame
from treewright.data.schema import spell_level

if TYPE_CHECKING:
    import pandas as pd

LEVELS_SHOWN = 3


def describe(data: Any) -> "pd.DataFrame":
    """List a table's columns, in a pandas frame with one row for each.

    It gives the column's name, its kind (number, date, category or boolean), how many of its values are unknown,
    how many distinct ones are known, and its range or its commonest values.
    """
    import pandas as pd

    frame = as_frame(data)
    rows = [_summary(frame.values(position)) for position in range(len(frame.names))]
    return pd.DataFrame(rows, columns=["column", "kind", "unknown", "distinct", "values"])


def _summary(values: Values) -> tuple[str, str, int, int, str]:
    column, unknown = values.column, values.unknown
    distinct, counts = np.unique(values.data[~unknown], return_counts=True)
    if not len(distinct):
        text = ""
    elif column.has_levels:
        commonest = np.argsort(-counts, kind="stable")[:LEVELS_SHOWN]
        text = ", ".join(f"{spell_level(column.levels[distinct[i]])} ({counts[i]:,})" for i in commonest)
        text += ", ..." if len(distinct) > LEVELS_SHOWN else ""
    else:
        text = f"{column.spell(distinct[0])} to {column.spell(distinct[-1])}"
    return column.name, column.kind, int(unknown.sum()), len(distinct), text
