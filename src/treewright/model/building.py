"""Making trees by hand: from splits, and by putting new splits in a node's place.

An outline lists nodes in preorder, with ``None`` for a leaf. This one has three leaves::

    outline = [Split("threshold", age, threshold=45), None, Split("presence", debt), None, None]
    tree = tree_from_splits(outline, table, runner)

A graft may also name old nodes. This one keeps the subtree at index 7, and pools the leaves at 8 and 9::

    grafted(tree, index, [Split("threshold", debt, threshold=45), (7,), (8, 9)], runner)
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treewright.data.schema import Schema
from treewright.data.table import Table
from treewright.model.counting import recounted
from treewright.model.coverage import shifted
from treewright.model.decision import BayesDecision, first_best
from treewright.model.nodes import NO_BRANCH, make_leaf
from treewright.model.splits import Split, records_of
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

# Splits in preorder, with None for each leaf.
Outline = Sequence[Split | None]
# A new split; a new leaf; the index of a subtree to keep; or the indices of leaves to pool.
Graft = Split | None | tuple[int, ...]

_OF_SPLIT = ["threshold", "column", "n_branches", "groups", "unknown", "kind", "mirrored", "strict", "names_unknown"]
_OF_SPLIT += ["surrogates", "n_surrogates", "is_forced", "has_not_applicable", "lower", "upper", "score", "p_value"]


def outline_of(tree: Tree) -> list[Split | None]:
    """A tree's splits in preorder, with ``None`` for each leaf. Node ``n``, as users number it, is at ``n - 1``."""
    return [tree.split(index) if tree.children(index) else None for index in tree.preorder()]


def tree_from_splits(
    outline: Outline,
    table: Table,
    runner: Runner,
    decision: BayesDecision | None = None,
    objective_name: str = "squared_error",
) -> Tree:
    """Build a tree from its splits in preorder, with ``None`` for each leaf, and count it on a table."""
    tree = replace(_uncounted(table.schema, outline, runner), decision=decision or BayesDecision())
    return recounted(replace(tree, objective_name=objective_name), table, runner)


def tree_from_figures(
    schema: Schema,
    outline: Outline,
    class_weights: Array,
    n_rows: Array,
    runner: Runner,
    means: Array | None = None,
    squares: Array | None = None,
) -> Tree:
    """Build a tree whose figures were counted elsewhere. Each array is in the outline's order."""
    tree = _uncounted(schema, outline, runner)
    nodes, order = tree.nodes, tree.numbers - 1
    class_weights, n_rows = class_weights[order], n_rows[order]
    nodes["weight"], nodes["n_cases"], nodes["label"] = class_weights.sum(axis=1), n_rows, first_best(class_weights)
    nodes["estimate"] = tree.summed_over_subtrees((nodes["weight"] - class_weights.max(axis=1)) * tree.is_leaf)
    if means is not None and squares is not None:
        nodes["mean"], nodes["squares"] = means[order], squares[order]
    counts = None if np.allclose(nodes["weight"], n_rows) else class_weights * (n_rows / nodes["weight"])[:, None]
    return replace(tree, class_weights=class_weights, unweighted=counts)


def _uncounted(schema: Schema, outline: Outline, runner: Runner) -> Tree:
    runner.expect(len(outline))
    (records, groups, surrogates), (places, first_children) = records_of(outline), _laid_out(outline)
    records["first_child"] = first_children
    class_weights = np.zeros((len(outline), schema.target.n_classes))
    return Tree(schema, records[np.argsort(places)], class_weights, groups, surrogates).compacted(runner)


def grafted(tree: Tree, index: int, outline: Sequence[Graft], runner: Runner) -> tuple[Tree, Array]:
    """Put an outline in a node's place. Return the tree, and where each of its nodes was before, or -1 if it is new.

    The figures are right if the outline only rearranges and pools old nodes. Otherwise the tree must be ``recounted``.
    """
    splits = [entry if isinstance(entry, Split) else None for entry in outline]
    places, first_children = (len(tree) + array for array in _laid_out(splits))
    places[0] = index
    origins = np.append(np.arange(len(tree)), np.full(len(outline), -1))
    wide = with_splits(tree.with_nodes(np.where(origins < 0, index, origins)), places, splits)
    wide.nodes["first_child"][places] = first_children
    if any(entry and not isinstance(entry, Split) for entry in outline):
        for entry, place in zip(outline[:0:-1], places[:0:-1].tolist(), strict=True):
            if isinstance(entry, Split):
                split = wide.nodes[[*_OF_SPLIT, "first_child"]][place].item()
                pool(wide, np.array(wide.children(place)), place)
                wide.nodes[[*_OF_SPLIT, "first_child"]][place] = split
            elif entry:
                pool(wide, np.array(entry), place)
                origins[place] = entry[0] if len(entry) == 1 else -1
    result, sources = wide.compacted_from(runner)
    return result, origins[sources]


def _laid_out(outline: Sequence[Split | None]) -> tuple[Array, Array]:
    """Give each node of an outline a place, with siblings side by side; return those, and each one's first child's."""
    places, waiting, first_children, n_placed = [], [0], [], 1
    for split in outline:
        if not waiting:
            raise ValueError("The outline goes on after its last leaf.")
        places.append(waiting.pop())
        first_children.append(n_placed)
        n_placed += split.n_branches if split else 0
        waiting += reversed(range(first_children[-1], n_placed))
    if waiting:
        raise ValueError("The outline ends before its last leaf.")
    return np.array(places), np.array(first_children)


def with_splits(tree: Tree, indices: Array, splits: Sequence[Split | None]) -> Tree:
    """A copy of the tree in which some nodes have other splits, and the same figures."""
    records, groups, surrogates = records_of(splits)
    records["surrogates"] += len(tree.surrogates)
    for tests in (records, surrogates):
        tests["groups"] += len(tree.groups)
    result = tree.copy()
    for name in _OF_SPLIT:
        result.nodes[name][indices] = records[name]
    surrogates = np.concatenate([tree.surrogates, surrogates], dtype=surrogates.dtype)
    return replace(result, groups=np.concatenate([tree.groups, groups]), surrogates=surrogates)


def chain_of_cuts(cuts: Sequence[Split], below: Sequence[Graft], unknown: int) -> list[Graft]:
    """The outline of bands: each cut has the next one on its high side.

    ``below`` is what each band leads to, from the lowest. Unknowns go to ``below[unknown]``, which may be one more
    entry after the bands, or are shared out if that is ``NO_BRANCH``.
    """
    outline: list[Graft] = []
    is_apart = unknown > len(cuts)
    for band, cut in enumerate(cuts):
        route = NO_BRANCH if unknown == NO_BRANCH else 2 if is_apart and not band else int(unknown > band)
        can_arrive = not band or (band <= unknown and not is_apart)
        cut = cut._replace(n_branches=2 + (route == 2), unknown=route, names_unknown=cut.names_unknown and can_arrive)
        outline += [cut, below[band]]
    return [*outline, *below[len(cuts) :]]


def pool(tree: Tree, members: Array, place: int) -> None:
    """Write at ``place`` one node as it is, or several as one leaf with their figures added up."""
    parts = tree.nodes[members]
    tree.nodes[place] = parts[0]
    for weights in (tree.class_weights, tree.unweighted, tree.objective_losses):
        if weights is not None:
            weights[place] = weights[members].sum(axis=0)
    if len(members) > 1:
        _make_joint_leaf(tree, parts, place)
    if tree.coverage is not None:
        shifts = tree.values_of(parts) - tree.values_of(tree.nodes[place])
        tree.coverage[place] = shifted(tree.coverage[members], shifts).sum(axis=0)


def _make_joint_leaf(tree: Tree, parts: Array, place: int) -> None:
    leaf, class_weights = tree.nodes[place], tree.class_weights[place]
    make_leaf(leaf)
    leaf["weight"], leaf["n_cases"] = parts["weight"].sum(), parts["n_cases"].sum()
    if leaf["weight"] > 0:
        leaf["mean"] = parts["mean"][0] + np.average(parts["mean"] - parts["mean"][0], weights=parts["weight"])
        leaf["squares"] = (parts["squares"] + parts["weight"] * (parts["mean"] - leaf["mean"]) ** 2).sum()
        if tree.objective_losses is not None:
            tree.objective_losses[place] += parts["weight"] @ tree.objective.loss_of(parts["mean"], leaf["mean"])
        leaf["label"] = tree.decision.answers(tree.decision.adjusted(class_weights)[None])[0]
    leaf["estimate"] = leaf["weight"] - class_weights[leaf["label"]]
