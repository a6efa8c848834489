"""From the search's draft to an ordinary tree, counted on every row of the table."""

from collections.abc import Callable, Sequence

import numpy as np

from treewright.data.blocks import blocks
from treewright.data.table import Table
from treewright.learn.compact.binning import BinnedColumn
from treewright.learn.compact.chain import Chain
from treewright.learn.compact.draft import SearchProblem
from treewright.learn.compact.monotonic import prune_to_limits
from treewright.model.building import Outline
from treewright.model.splits import Split
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner


def finished_tree(
    problem: SearchProblem,
    chain: Chain,
    binned: Sequence[BinnedColumn],
    table: Table,
    build: Callable[[Outline], Tree],
    least_rows: int,
    runner: Runner,
) -> Tree:
    """Turn the chain's tree into splits, which ``build`` counts on the table.

    The search may have seen only a sample, and it rounds weights and targets. So the limits are checked again on the
    tree's own figures, and a test that breaks one is undone.
    """
    outline, indices = _outline_of(problem, chain, binned, table)
    tree = build(outline)
    counts = tree.nodes["n_cases"][tree.by_number]
    if not problem.limits.is_monotonic and counts.min() >= least_rows:
        return tree
    draft, scratch = chain.draft, chain.scratch
    draft.nodes["n_rows"][indices] = counts
    draft.nodes["rate"][indices] = tree.outputs[tree.by_number, problem.objective.event]
    runner.call(prune_to_limits, problem.bins.columns, draft, least_rows, scratch.listed, scratch.waiting)
    smaller = _outline_of(problem, chain, binned, table)[0]
    return tree if len(smaller) == len(outline) else build(smaller)


def _outline_of(
    problem: SearchProblem, chain: Chain, binned: Sequence[BinnedColumn], table: Table
) -> tuple[list[Split | None], list[int]]:
    """List the tree's splits in preorder, and the node of the draft that each comes from."""
    nodes = chain.draft.nodes
    outline: list[Split | None] = []
    indices: list[int] = []
    incomplete = {column for column in table.incomplete_columns if _has_unknowns(table, column)}
    # With each node go the columns whose unknowns can still get there, since only those conditions mention them.
    waiting = [(int(chain.draft.header["root"][0]), incomplete)]
    while waiting:
        index, with_unknowns = waiting.pop()
        indices.append(index)
        if not nodes["is_split"][index]:
            outline.append(None)
            continue
        column, children = int(nodes["column"][index]), [int(nodes[side][index]) for side in ("left", "right")]
        sides = _sides_of(problem, chain, index)
        split = _split_of(column, binned[column], sides[:-1], int(sides[-1]), column in with_unknowns)
        if split.kind == "presence" and not sides[-1]:
            children.reverse()
        outline.append(split)
        for branch in (1, 0):
            waiting.append((children[branch], with_unknowns if branch == split.unknown else with_unknowns - {column}))
    return outline, indices


def _has_unknowns(table: Table, column: int) -> bool:
    """An infinity makes a column incomplete too, but here it is a known value."""
    return any(np.isnan(table.values[block, column]).any() for block in blocks(table.n_rows))


def _sides_of(problem: SearchProblem, chain: Chain, index: int) -> Array:
    """Each bin's side of a node's test, with the unknowns last.

    If no unknown came here in training, later ones follow the unnamed levels or the most rows. Under a monotonic
    constraint they keep the side that the search checked.
    """
    nodes, column = chain.draft.nodes, chain.draft.nodes["column"][index]
    described = problem.bins.columns[column]
    sides = chain.draft.sides[index, : described["unknown_bin"] + 1].copy()
    if not problem.limits.is_monotonic and problem.bins.codes[column][chain.rows_of(index)].max() < len(sides) - 1:
        left, right = (nodes["n_rows"][nodes[side][index]] for side in ("left", "right"))
        sides[-1] = described["most_named"] > 0 or right > left
    return sides


def _split_of(column: int, binned: BinnedColumn, sides: Array, unknown: int, names_unknown: bool) -> Split:
    """Turn the sides of a column's known bins into a split on its values."""
    sides = sides if binned.bin_of_level is None else sides[binned.bin_of_level]
    if sides.min() == sides.max():
        return Split("presence", column, unknown=1)
    split = Split("groups", column, unknown=unknown, names_unknown=names_unknown)
    if binned.cuts is None:
        return split._replace(groups=tuple(sides.tolist()))
    return split._replace(kind="threshold", threshold=float(binned.cuts[sides.argmax() - 1]))
