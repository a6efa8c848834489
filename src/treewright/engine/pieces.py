"""A tree that is grown in pieces, and joining them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treewright.data.schema import Schema
from treewright.engine.site import N_GROUPS, N_NODES, N_SURROGATES, Growth
from treewright.errors import TreewrightError
from treewright.kernels import Array
from treewright.model.nodes import NODE

MOST_TREE_BYTES = 4 << 30


@dataclass
class Piece:
    """Its root stands in for node ``index`` of the piece ``parent``, which comes before it."""

    growth: Growth
    parent: int = 0
    index: int = 0


def joined(pieces: Sequence[Piece]) -> Growth:
    """One growth, with no room to spare. A node's children still come after it."""
    parts = [piece.growth for piece in pieces]
    counts = np.array([part.counts for part in parts])
    n_nodes, n_groups, n_surrogates = (counts[:, which] for which in (N_NODES, N_GROUPS, N_SURROGATES))
    nodes = _end_to_end([part.nodes for part in parts], n_nodes)
    surrogates = _end_to_end([part.surrogates for part in parts], n_surrogates)
    if len(parts) > 1:
        roots, tables, stand_ins = (np.cumsum(sizes) - sizes for sizes in (n_nodes, n_groups, n_surrogates))
        for name, starts in (("first_child", roots), ("groups", tables), ("surrogates", stand_ins)):
            nodes[name] += np.repeat(starts, n_nodes)
        surrogates["groups"] += np.repeat(tables, n_surrogates)
        for piece, root in reversed(list(zip(pieces, roots, strict=True))[1:]):
            nodes[roots[piece.parent] + piece.index] = nodes[root]
    class_weights = _end_to_end([part.class_weights for part in parts], n_nodes)
    groups = _end_to_end([part.groups for part in parts], n_groups)
    return Growth(nodes, class_weights, groups, surrogates, parts[0].jobs[:0], counts.sum(axis=0))


def refuse_a_huge_tree(pieces: Sequence[Piece], schema: Schema) -> None:
    n_nodes, n_groups = (sum(int(piece.growth.counts[which]) for piece in pieces) for which in (N_NODES, N_GROUPS))
    n_classes = schema.target.n_classes
    if n_nodes * (NODE.itemsize + 8 * n_classes) + 4 * n_groups > MOST_TREE_BYTES:
        widest = max(schema.columns, key=lambda column: len(column.levels))
        advice = f"leave out {widest.name!r}, which has {len(widest.levels):,} levels, " if widest.levels else ""
        raise TreewrightError(
            f"The tree has passed the limit of {MOST_TREE_BYTES >> 30} GB, with {n_nodes:,} nodes for "
            f"{n_classes:,} classes. Check the target, {advice}or set max_depth."
        )


def _end_to_end(arrays: list[Array], lengths: Array) -> Array:
    if len(arrays) == 1:
        return arrays[0][: lengths[0]]
    used = [array[:length].view(np.uint8) for array, length in zip(arrays, lengths, strict=True)]
    return np.concatenate(used).view(arrays[0].dtype)
