"""A tree that is grown in pieces, and joining them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treewright.data.schema import Schema
from treewright.engine.site import N_GROUPS, N_NODES, N_SURROGATES, Growth
from treewright.errors import TreewrightError
from treewright.model.nodes import NODE
from treewright.runtime import Array, transient

MOST_TREE_BYTES = 4 << 30


@dataclass
class Piece:
    """Its root stands in for node ``index`` of the piece ``parent``, which comes before it."""

    growth: Growth
    parent: int = 0
    index: int = 0


def joined(pieces: Sequence[Piece]) -> Growth:
    """One growth, with no room to spare. A node's children still come after it."""
    parts = [trimmed(piece.growth) for piece in pieces]
    if len(parts) == 1:
        return parts[0]
    nodes, class_weights, groups, surrogates, jobs = (
        _end_to_end(arrays) for arrays in zip(*(part[:-1] for part in parts), strict=True)
    )
    counts = np.array([part.counts for part in parts])
    starts = np.cumsum(counts, axis=0) - counts
    for name, which in (("first_child", N_NODES), ("groups", N_GROUPS), ("surrogates", N_SURROGATES)):
        nodes[name] += np.repeat(starts[:, which], counts[:, N_NODES])
    surrogates["groups"] += np.repeat(starts[:, N_GROUPS], counts[:, N_SURROGATES])
    roots = starts[:, N_NODES]
    for piece, root in reversed(list(zip(pieces, roots, strict=True))[1:]):
        nodes[roots[piece.parent] + piece.index] = nodes[root]
    return Growth(nodes, class_weights, groups, surrogates, jobs, counts.sum(axis=0))


def trimmed(growth: Growth) -> Growth:
    """Only the part that is in use."""
    nodes, class_weights, groups, surrogates, jobs, counts = growth
    n_jobs, n_nodes, n_groups, n_surrogates = counts.tolist()
    return Growth(
        nodes[:n_nodes], class_weights[:n_nodes], groups[:n_groups], surrogates[:n_surrogates], jobs[:n_jobs], counts
    )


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


def _end_to_end(arrays: Sequence[Array]) -> Array:
    whole = transient((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    np.concatenate([array.view(np.uint8) for array in arrays], out=whole.view(np.uint8))
    return whole
