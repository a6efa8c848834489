"""Reading row weights as numbers of cases.

Least sizes, significance tests and estimates of error all depend on how many cases there are, so they need to know
whether a weight of 500 is 500 rows or one important row.
"""

from dataclasses import replace

import numpy as np

from treewright.data.by_class import factors_by_class
from treewright.data.table import LEAST_AMBIGUOUS_WEIGHT, Table, weight_kind_of
from treewright.errors import TreewrightError
from treewright.learn.settings import CountingSettings, Settings
from treewright.model.tree import Tree
from treewright.runtime import Runner


def in_cases(table: Table, settings: Settings, runner: Runner) -> Table:
    """Scale a table's weights to numbers of cases: counts stay as they are, and relative weights average 1."""
    if table.weights is None:
        return table
    kind = settings.weights_are if isinstance(settings, CountingSettings) else "relative"
    kind = table.weight_kind if kind == "auto" else kind
    if kind == "ambiguous":
        raise TreewrightError(
            f"The weights are ambiguous: whole numbers that are all {LEAST_AMBIGUOUS_WEIGHT} or more may be counts of "
            "identical rows, or relative weights, as in a survey. Say which with the setting weights_are='counts' or "
            "weights_are='relative' (--set weights_are=relative). In compare, the option is --weights-are."
        )
    if kind == "relative" and table.weights.min() == table.weights.max():
        return replace(table, weights=None)
    unit = table.weights.mean() if kind == "relative" else _inflation_by_class(table, settings)
    return (
        table if unit == 1 else replace(table, weights=np.divide(table.weights, unit, out=runner.empty(table.n_rows)))
    )


def weight_of_case(tree: Tree, settings: Settings) -> float:
    """The weight that stands for one case in a tree that was grown with these settings."""
    return 1.0 if isinstance(settings, CountingSettings) else tree.class_weights[0].sum() / tree.class_counts[0].sum()


def _inflation_by_class(table: Table, settings: Settings) -> float:
    """The factor by which a relative ``class_weight`` has changed the total. "balanced" keeps the total."""
    class_weight, occurs = getattr(settings, "class_weight", None), table.class_weights > 0
    if class_weight is None or isinstance(class_weight, str):
        return 1.0
    factors, totals = factors_by_class(class_weight, table.schema.target)[occurs], table.class_weights[occurs]
    return 1.0 if weight_kind_of(factors) == "counts" else totals.sum() / (totals / factors).sum()
