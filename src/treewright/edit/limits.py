"""Which of the limits that a tree was fitted with it no longer keeps."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treewright.errors import counted
from treewright.model.nodes import TOLERANCE
from treewright.model.paths import Constraint, Paths
from treewright.model.tree import Tree
from treewright.runtime import Array


def broken_limits(tree: Tree, settings: Mapping[str, Any], event: int | None) -> dict[str, str]:
    """A sentence for each setting that the tree breaks, by the setting's name."""
    broken, leaves = {}, np.flatnonzero(tree.is_leaf)
    if (most := settings.get("max_leaf_nodes")) is not None and tree.n_leaves > most:
        broken["max_leaf_nodes"] = f"It has {tree.n_leaves:,} leaves, and was fitted with max_leaf_nodes={most}."
    if (most := settings.get("max_depth")) is not None and tree.depth > most:
        broken["max_depth"] = f"Its depth is {tree.depth}, and it was fitted with max_depth={most}."
    if least := settings.get("min_samples_leaf"):
        rows = tree.class_counts.sum(axis=1)
        for leaf in leaves[rows[leaves] < (least if least >= 1 else least * rows[0]) * (1 - TOLERANCE)][:1]:
            size = counted(round(rows[leaf]), "row")
            broken["min_samples_leaf"] = (
                f"Leaf {tree.numbers[leaf]} has {size}, and the tree was fitted with min_samples_leaf={least}."
            )
    for given, direction in (settings.get("monotonic_cst") or {}).items():
        column = tree.schema.position_of(given, "monotonic_cst")
        if direction and (pair := _falling_pair(tree, column, direction * tree.outputs[:, event or 0])):
            name = tree.schema.columns[column].name
            low, high = tree.numbers[list(pair)]
            broken[f"monotonic_cst of {name}"] = (
                f"As {name!r} rises from leaf {low} to leaf {high}, the {'mean' if event is None else 'rate'} "
                f"{'falls' if direction > 0 else 'rises'}, against the tree's monotonic_cst."
            )
    return broken


def _falling_pair(tree: Tree, column: int, figures: Array) -> tuple[int, int] | None:
    """Two leaves such that a row can go from the one to the other as the column rises, and its figure then falls."""
    paths, leaves = Paths(tree), np.flatnonzero(tree.is_leaf)
    boxes = [{constraint.column: constraint for constraint in paths.to_node(leaf)} for leaf in leaves.tolist()]
    spans = np.array([_span(box.get(column, Constraint(column))) for box in boxes])
    slack = TOLERANCE * np.abs(figures).max()
    for low, box in enumerate(boxes):
        is_lower = (spans[:, 1] > spans[low, 0]) & (figures[leaves] < figures[leaves[low]] - slack)
        for high in np.flatnonzero(is_lower).tolist():
            others = (box.keys() & boxes[high].keys()) - {column}
            if all(_overlap(box[other], boxes[high][other]) for other in others):
                return int(leaves[low]), int(leaves[high])
    return None


def _span(constraint: Constraint) -> tuple[float, float]:
    """The lowest and the highest known value that meets it, or NaN."""
    if not constraint.known or constraint.levels == ():
        return np.nan, np.nan
    if constraint.levels:
        return constraint.levels[0], constraint.levels[-1]
    low, high = constraint.low, constraint.high
    return (
        -np.inf if low is None else low.value if low.closed else np.nextafter(low.value, np.inf),
        np.inf if high is None else high.value if high.closed else np.nextafter(high.value, -np.inf),
    )


def _overlap(one: Constraint, other: Constraint) -> bool:
    both = one.joined(other)
    lowest, highest = _span(both)
    return both.missing or lowest <= highest
