"""The node record, and the kernels that read and rearrange an array of nodes."""

from typing import Any

import numpy as np

from treewright.kernels import Array, kernel, signed, unsigned

# Kinds of node.
LEAF = 0
VALUES = 1  # One branch for each level.
THRESHOLD = 2  # Branch 0 is `value <= threshold`.
GROUPS = 3  # Level v takes branch `groups[node["groups"] + v]`.

NO_BRANCH = -1

# Figures this close are equal, so that a rule settles a tie and rounding does not.
TOLERANCE = 1e-9

NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("kind", "i4"),
        ("column", "i4"),
        ("first_child", "i4"),  # A node's children are adjacent, and come after it.
        ("n_branches", "i4"),
        ("groups", "i4"),
        ("label", "i4"),
        ("weight", "f8"),
        ("estimate", "f8"),  # Errors expected of the subtree: its training errors until it is pruned.
        ("lower", "f8"),  # The soft bounds of a threshold.
        ("upper", "f8"),
    ],
    align=True,
)


@kernel
def branch_of(node: Any, groups: Array, value: float) -> int:
    """The branch that an encoded value takes at a test, or ``NO_BRANCH`` if it is unknown there."""
    if value != value:
        return NO_BRANCH
    if node["kind"] == THRESHOLD:
        return int(value > node["threshold"])
    if node["kind"] == VALUES:
        return int(value)
    return signed(groups[unsigned(node["groups"] + int(value))])


@kernel
def exceeds(weight: float, other: float) -> bool:
    return weight > other + TOLERANCE * other


@kernel
def heaviest(class_weights: Array, favourite: int) -> int:
    """The class of most weight: the favourite if it ties, or else the first."""
    best = favourite
    for label in range(len(class_weights)):
        if exceeds(class_weights[label], class_weights[best]):
            best = label
    return best


@kernel
def total(weights: Array) -> float:
    result = 0.0
    for weight in weights:
        result += weight
    return result


@kernel
def make_leaf(node: Any) -> None:
    node["kind"] = LEAF
    node["n_branches"] = 0


@kernel
def copy_reachable(nodes: Array, copies: Array, origins: Array) -> int:
    """Copy what can be reached from node 0, breadth first, noting where each came from; return how many."""
    origins[0] = 0
    count = 1
    index = 0
    while index < count:
        node = nodes[origins[index]]
        copies[index] = node
        copy = copies[index]
        copy["first_child"] = count
        for branch in range(node["n_branches"]):
            origins[count] = node["first_child"] + branch
            count += 1
        if node["kind"] == LEAF:
            copy["column"] = 0
        if node["kind"] != THRESHOLD:
            copy["threshold"] = copy["lower"] = copy["upper"] = 0.0
        if node["kind"] != GROUPS:
            copy["groups"] = 0
        index += 1
    return count
