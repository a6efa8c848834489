"""Laying out a tree: which nodes to show when it is too large for its page, and where to put them.

Placing follows Reingold and Tilford (1981): each subtree sits as near its neighbour as their outlines allow.
"""

import heapq
import math
from collections.abc import Callable, Collection, Mapping, Sequence

from treewright.errors import TreewrightError
from treewright.model.tree import Tree

# What is drawn as one box: a node, or several siblings folded together.
Item = tuple[int, ...]
# The branches of each test that is open.
Opened = dict[int, list[Item]]

MOST_NODES = 2_000
FEWEST_BOXES, FIRST_BOXES, MOST_BRANCHES = 3, 4, 8
# A test that fewer of the rows meet stays folded, even if there is room for it.
LEAST_SHARE = 0.005


def opened_to_depth(tree: Tree, top: int, max_depth: int) -> Opened:
    """Open every split down to a depth below the top node."""
    opened: Opened = {}
    level, n_nodes = [top], 1
    for _ in range(min(max_depth, tree.depth)):
        opened |= {index: [(child,) for child in tree.children(index)] for index in level if tree.children(index)}
        level = [child for index in level for child in tree.children(index)]
        n_nodes += len(level)
        if n_nodes > MOST_NODES:
            raise TreewrightError(
                f"Down to depth {max_depth} the tree has more than {MOST_NODES:,} nodes, too many for a picture. "
                "Give a smaller depth or none, choose a node to start from, or write an .html report."
            )
    return opened


def opened_to_fit(
    tree: Tree, top: int, fits: Callable[[Opened], bool], reached: Mapping[int, float], path: Collection[int]
) -> Opened:
    """Open tests while they fit, first those that a highlighted row ``reached``, then those whose subtrees gain most.

    A test is opened with its few chief branches, and gets the others as their turn comes. The top, and the tests
    on ``path``, are opened whether they fit or not.
    """
    worth = tree.summed_over_subtrees(tree.gains())
    weights, opened = tree.weights, Opened()
    waiting = [(0.0, 0.0, top, FIRST_BOXES)] if tree.children(top) else []
    while waiting:
        *_, index, n_boxes = heapq.heappop(waiting)
        ranked = sorted(tree.children(index), key=lambda c: (c not in path, -reached.get(c, 0), -weights[c]))
        n_alone = len(ranked) if len(ranked) <= n_boxes else n_boxes - 1
        alone, rest = sorted(ranked[:n_alone]), sorted(ranked[n_alone:])
        trial = opened | {index: [*((child,) for child in alone), *([tuple(rest)] if rest else [])]}
        is_needed = index not in opened and (index == top or index in path)
        if not is_needed and not fits(trial):
            if index not in opened and min(n_boxes, len(ranked)) > FEWEST_BOXES:
                heapq.heappush(waiting, (-math.inf, 0.0, index, FEWEST_BOXES))
            continue
        for child in alone:
            matters = weights[child] >= LEAST_SHARE * weights[top] or child in reached
            if matters and tree.children(child) and (child,) not in opened.get(index, ()):
                heapq.heappush(waiting, (-reached.get(child, 0) - (child in path), -worth[child], child, FIRST_BOXES))
        if rest:
            # More than a handful of branches wait until the rest of the tree has had its turn.
            urge = worth[index] * weights[rest].sum() / weights[index] if n_boxes < MOST_BRANCHES else 0.0
            heapq.heappush(waiting, (0.0, -urge, index, n_boxes + 1))
        opened = trial
    return opened


def centres(children: Sequence[Sequence[int]], widths: Sequence[float], gap: float) -> list[float]:
    """The middle of each node, such that the leftmost edge is at 0. A node comes before its children.

    At each depth, nodes keep their order, so no two edges cross.
    """
    offsets = [0.0] * len(widths)
    # A subtree's leftmost and rightmost edge at each depth, from the middle of its root.
    outlines: dict[int, list[tuple[float, float]]] = {}
    for node in reversed(range(len(widths))):
        joint: list[tuple[float, float]] = []
        for child in children[node]:
            outline = outlines.pop(child)
            shift = offsets[child] = max((a[1] - b[0] + gap for a, b in zip(joint, outline, strict=False)), default=0.0)
            for depth, (left, right) in enumerate(outline):
                joint[depth : depth + 1] = [(joint[depth][0] if depth < len(joint) else left + shift, right + shift)]
        middle = offsets[children[node][-1]] / 2 if children[node] else 0.0
        for child in children[node]:
            offsets[child] -= middle
        outlines[node] = [(-widths[node] / 2, widths[node] / 2), *((a - middle, b - middle) for a, b in joint)]
    offsets[0] = -min(left for left, _ in outlines[0])
    for node, own in enumerate(children):
        for child in own:
            offsets[child] += offsets[node]
    return offsets
