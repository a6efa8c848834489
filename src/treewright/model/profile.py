"""What a model remembers of its training rows, in totals that give no row away.

The profile is kept in the model as ``training``, in plain values:

- ``outcome`` has each class's share, or a numeric target's mean and standard deviation;
- ``ranges`` has the position, and the usual low and high value, of each number or date that the model tests;
- ``checksums`` tell these rows from others, so that they are known again if they are given as test rows;
- ``earlier``, in an edited model, has the checksums of the tables that shaped it before it was counted on these rows.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.data.schema import Column, Schema
from treewright.data.table import Table
from treewright.model.documents import numbers, require, typed
from treewright.model.model import Model
from treewright.model.predictor import Predictor
from treewright.runtime import Array

# The usual range leaves out this share of the values at each end. It is found from a sample of the rows.
SHARE_IN_TAIL = 0.01
ROWS_IN_SAMPLE = 1000
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
SECONDS_IN_UNITS = (86400, 3600, 60, 1)
MOST_COLUMNS_SUMMED = 4
# This leaves out the sign bit, in which one NaN or one zero may differ from another.
MODULUS = 1 << 63

Checksums = dict[str, int]


def with_profile(model: Model, table: Table) -> Model:
    """Give a model the profile of the table that it was fitted on."""
    return replace(model, metadata=model.metadata | {"training": _profile_of(table, model.predictor)})


def with_renewed_profile(model: Model, table: Table, before: Model) -> Model:
    """Give a model the profile of the table that it was counted on, and remember those that it had ``before``."""
    earlier, (old, tested) = [], map(before.metadata.get, ("training", "test"))
    if old:
        whole = [added(old["checksums"], tested["checksums"])] if tested else []
        earlier = [*old.get("earlier", ()), old["checksums"], *whole]
    profile = _profile_of(table, model.predictor)
    profile["earlier"] = [sums for sums in earlier if sums != profile["checksums"]]
    return replace(model, metadata=model.metadata | {"training": profile})


def _profile_of(table: Table, predictor: Predictor) -> dict[str, Any]:
    if table.targets is None:
        weights = table.class_weights / table.class_divisors
        outcome = weights / weights.sum()
    else:
        mean, squares = table.moments
        outcome = np.nan_to_num([mean, math.sqrt(squares / table.class_weights.sum())])
    rows = _spread_rows(table.n_rows)
    ranges = [
        [position, *ends]
        for position in sorted(predictor.tested_columns)
        if not (column := table.schema.columns[position]).has_levels
        and (ends := _usual_range(table.values[rows, position], column))
    ]
    return {"outcome": outcome.tolist(), "ranges": ranges, "checksums": checksums_of(table, predictor)}


def _spread_rows(n_rows: int) -> Array:
    """Pick a sample of rows by steps of the golden ratio, which keep time with no cycle in a table."""
    if n_rows <= ROWS_IN_SAMPLE:
        return np.arange(n_rows)
    return (np.arange(ROWS_IN_SAMPLE) * GOLDEN_RATIO % 1 * n_rows).astype(np.intp)


def _usual_range(values: Array, column: Column) -> tuple[float, float] | None:
    """The middle 98% of some values, widened to round figures so that neither end tells what a row held."""
    known = np.sort(values[np.isfinite(values)])
    if not len(known):
        return None
    n_left_out = int(SHARE_IN_TAIL * len(known))
    low, high = float(known[n_left_out]), float(known[-1 - n_left_out])
    if not 1e-300 < (tenth := (high - low) / 10) < 1e300:
        return None
    step = 10.0 ** math.floor(math.log10(tenth))
    if not column.is_plain_number:
        step = next((unit for unit in SECONDS_IN_UNITS if unit <= tenth), step)
    if (known == np.rint(known)).all():
        step = max(step, 1.0)
    # Multiplying by a step such as 0.1 leaves noise in the last digits.
    return float(f"{math.floor(low / step) * step:.15g}"), float(f"{math.ceil(high / step) * step:.15g}")


def checksums_of(table: Table, predictor: Predictor) -> Checksums:
    """The number of rows, and the sum of the bits of a few tested columns. The order of the rows does not matter."""
    positions = sorted(predictor.tested_columns)[:MOST_COLUMNS_SUMMED]
    sums = {str(position): int(table.values[:, position].view(np.uint64).sum()) % MODULUS for position in positions}
    return {"rows": table.n_rows, **sums}


def added(first: Checksums, second: Checksums) -> Checksums:
    """The checksums of two sets of rows together."""
    return {key: (first[key] + second[key]) % MODULUS for key in first if key in second}


def are_same_rows(first: Checksums, second: Checksums) -> bool:
    """Whether two sets of rows are as many, and agree in every column that both have a sum of. They need one."""
    shared = first.keys() & second.keys()
    return len(shared) > 1 and all(first[key] == second[key] for key in shared)


def check_profile(profile: Any, schema: Schema) -> None:
    """Check the profile in a model file."""
    outcome = numbers(profile, "outcome", (len(schema.target.classes) or 2,))
    require(np.isfinite(outcome).all(), "'outcome' is not valid")
    for position, low, high in typed(profile, "ranges", list):
        is_column = type(position) is int and 0 <= position < len(schema.columns)
        require(is_column and math.isfinite(low) and math.isfinite(high) and low <= high, "'ranges' is not valid")
    for sums in [typed(profile, "checksums", dict), *(typed(profile, "earlier", list) if "earlier" in profile else ())]:
        _check_checksums(sums)


def check_test_result(result: Any, schema: Schema) -> None:
    """Check the test result in a model file, which ``evaluation.results`` wrote."""
    typed(result, "weighted", bool)
    typed(result, "held_out", bool)
    figures = typed(result, "figures", dict)
    is_whole = ("rmse" if schema.target.is_numeric else "error") in figures
    require(is_whole and all(map(math.isfinite, figures.values())), "the test's 'figures' are not valid")
    _check_checksums(typed(result, "checksums", dict))


def _check_checksums(sums: Any) -> None:
    require(
        type(sums) is dict and "rows" in sums and all(type(one) is int and 0 <= one < MODULUS for one in sums.values()),
        "'checksums' is not valid",
    )
