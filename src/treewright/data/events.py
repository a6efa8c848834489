"""What a rate is a rate of: the event among classes, and the exposure beside counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from treewright.data.blocks import filled
from treewright.data.by_class import class_positions
from treewright.data.columns import Values
from treewright.data.schema import Target
from treewright.errors import TreewrightError, counted, listing
from treewright.runtime import Array, Runner


def with_event(target: Target, name: Any, class_totals: Array) -> Target:
    """Give a target its event: the class that is named, or else the rarer of two.

    Of two that are equally rare it is the later in sorted order, such as "yes" or 1. Other targets have none.
    """
    if name is not None:
        return replace(target, event=target.classes[class_positions([name], target, "event")[0]])
    if len(target.sorted_seen) != 2:
        return target
    first, second = target.sorted_seen.tolist()
    is_first_rarer = class_totals[first] < class_totals[second] * (1 - 1e-9)
    return replace(target, event=target.classes[first if is_first_rarer else second])


def event_label_of(target: Target, name: Any = None) -> int:
    """The position of the class that is named, or else of the target's event. It is an error if there is neither."""
    if name is not None:
        if target.is_numeric:
            raise TreewrightError(f"event names a class, and {target.name!r} holds numbers. Leave it out.")
        return class_positions([name], target, "event")[0]
    if target.event_label is None:
        seen = target.labels[target.sorted_seen].tolist()
        raise TreewrightError(
            f"A rate is that of one class, and {target.name!r} has {counted(len(seen), 'class', 'classes')}: "
            f"{listing(seen)}. Name one as the event, with event= or --event."
        )
    return target.event_label


def checked_exposures(exposures: Values, counts: Array) -> Array:
    """Each row's exposure. A row whose count is known needs one above 0, or else a count of 0."""
    name, data = exposures.column.name, exposures.data
    if exposures.column.kind != "number":
        raise TreewrightError(f"The exposures in {name!r} are not all numbers. Correct them, or name another column.")
    is_bad = ~(np.isfinite(data) & ((data > 0) | ((data == 0) & (counts == 0)))) & ~np.isnan(counts)
    if is_bad.any():
        row = int(is_bad.argmax())
        raise TreewrightError(
            f"The exposure {name!r} is {'unknown' if np.isnan(data[row]) else f'{data[row]:g}'} in row {row + 1:,} "
            f"(counting from 1), whose count is {counts[row]:g}. Give each such row an exposure above 0, or drop it."
        )
    if (counts < 0).any():
        row = int((counts < 0).argmax())
        raise TreewrightError(
            f"With an exposure the target counts events, and row {row + 1:,} (counting from 1) has {counts[row]:g}. "
            "Correct it, or leave the exposure out."
        )
    return data


def as_rates(counts: Array, weights: Array | None, exposures: Values, runner: Runner) -> tuple[Array, Array]:
    """Turn counts into rates, and weight each by its exposure. A row of no exposure gets no weight."""
    data = checked_exposures(exposures, counts if weights is None else np.where(weights > 0, counts, np.nan))

    def rates(rows: slice) -> Array:
        return counts[rows] / np.where(data[rows] > 0, data[rows], 1.0)

    def joint_weights(rows: slice) -> Array:
        return np.where(np.isfinite(data[rows]), data[rows], 0.0) * (1 if weights is None else weights[rows])

    return filled(len(data), np.float64, runner, rates), filled(len(data), np.float64, runner, joint_weights)
