"""Tidy trees, after Reingold and Tilford (1981): each subtree sits as near its neighbour as their outlines allow."""

from collections.abc import Sequence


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
