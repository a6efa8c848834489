"""The node record, and the kernels that read and rearrange an array of nodes."""

import math
from typing import Any, NamedTuple

import numpy as np

from treewright.data.precision import is_above, is_plain
from treewright.runtime import Array, kernel, signed, unsigned

# Kinds of node.
LEAF = 0
VALUES = 1  # One branch for each level.
THRESHOLD = 2  # Branch 0 is `value <= threshold`.
GROUPS = 3  # Level v takes branch `groups[node["groups"] + v]`.
PRESENCE = 4  # Branch 0 is any known value, and branch 1 an unknown.

# Where a branch is expected, these may stand instead.
NO_BRANCH = -1  # No one branch takes the row. If the surrogates and the node's `unknown` say so too, all share it.
STAYS = -2  # The row ends at the test, and gets its answer.
BETWEEN = -3  # The value lies within the bounds of a soft threshold, and the row is shared between its two sides.

# The branch of a threshold that `has_not_applicable`. A branch for unknowns comes after it.
NOT_APPLICABLE_BRANCH = 2

# Figures this close are equal, so that a rule settles a tie and rounding does not.
TOLERANCE = 1e-9

# A surrogate is a record of the same type, of which only the test and the score are used.
NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("column", "i4"),
        ("first_child", "i4"),  # A node's children are adjacent, and come after it.
        ("n_branches", "i4"),
        ("groups", "i4"),
        ("unknown", "i4"),  # The route of a row that neither the test nor its surrogates can place.
        ("kind", "i1"),
        ("mirrored", "i1"),  # 1 if branches 0 and 1 of a threshold or a test of presence have changed places.
        ("strict", "?"),  # The threshold is shown as `<` the next number up, which means the same.
        ("names_unknown", "?"),  # Unknown is a value here, and the condition of its branch says so.
        ("label", "i4"),
        ("n_cases", "i4"),  # How many cases it was grown on, whatever their weights.
        ("surrogates", "i4"),
        ("n_surrogates", "i2"),
        ("is_forced", "?"),  # The user chose the test, so only the user prunes it.
        ("has_not_applicable", "?"),  # A threshold with a third branch, for C5.0's N/A, which is minus infinity.
        ("weight", "f8"),
        ("estimate", "f8"),  # Errors expected of the subtree: its training errors until it is pruned.
        ("mean", "f8"),  # For a numeric target: its mean, and the weighted sum of squares about that.
        ("squares", "f8"),
        ("lower", "f8"),  # The soft bounds of a threshold.
        ("upper", "f8"),
        ("score", "f8"),  # The figure that `Tree.score_name` names. Of a surrogate: its adjusted agreement.
        ("p_value", "f8"),
    ],
    align=True,
)


class Tests(NamedTuple):
    """The arrays that make up a tree's tests."""

    nodes: Array
    groups: Array
    surrogates: Array


@kernel
def branch_of(test: Any, groups: Array, value: float) -> int:
    """The branch that an encoded value takes at one test, or ``NO_BRANCH`` if it is unknown there."""
    if test["kind"] == THRESHOLD and is_plain(float(value), float(test["threshold"])):
        return int(value > test["threshold"]) ^ signed(test["mirrored"])
    if value != value:
        return 1 ^ signed(test["mirrored"]) if test["kind"] == PRESENCE else NO_BRANCH
    if test["kind"] == THRESHOLD:
        if value == -math.inf and test["has_not_applicable"]:
            return NOT_APPLICABLE_BRANCH
        return int(is_above(float(value), float(test["threshold"]), bool(test["strict"]))) ^ signed(test["mirrored"])
    if test["kind"] == VALUES:
        return int(value)
    if test["kind"] == GROUPS:
        return signed(groups[unsigned(test["groups"] + int(value))])
    return signed(test["mirrored"])


@kernel
def low_share(test: Any, value: float) -> float:
    """Between soft bounds, the share that goes low: 1 at the lower, a half at the threshold and 0 at the upper."""
    if value <= test["threshold"]:
        return 1 - (value - test["lower"]) / (test["threshold"] - test["lower"]) / 2
    return (test["upper"] - value) / (test["upper"] - test["threshold"]) / 2


@kernel
def exceeds(weight: float, other: float) -> bool:
    """Whether a weight is larger than another by more than rounding."""
    return weight > other + TOLERANCE * other


@kernel
def heaviest(class_weights: Array, favourite: int) -> int:
    """The class of most weight: the favourite if it ties, or else the first."""
    best, most = favourite, class_weights[favourite]
    for label in range(len(class_weights)):
        if exceeds(class_weights[label], most):
            best, most = label, class_weights[label]
    return best


@kernel
def total(weights: Array) -> float:
    """Add up weights in order, so that interpreted and compiled code round alike."""
    result = 0.0
    for weight in weights:
        result += weight
    return result


@kernel
def make_leaf(node: Any) -> None:
    """Turn a node into a leaf, in place. Its descendants stay in the array until the tree is compacted."""
    node["kind"] = LEAF
    node["n_branches"] = 0


@kernel
def copy_reachable(source: Tests, copies: Tests, n_levels: Array, origins: Array) -> tuple[int, int, int]:
    """Copy what node 0 reaches, breadth first, noting where each came from; return the lengths of the three copies."""
    origins[0] = 0
    count = 1
    index = n_groups = n_surrogates = 0
    while index < count:
        copies.nodes[index] = source.nodes[origins[index]]
        node = copies.nodes[index]
        index += 1
        first_child, node["first_child"] = node["first_child"], count
        for branch in range(node["n_branches"]):
            origins[count] = first_child + branch
            count += 1
        if node["kind"] == LEAF:
            node["column"] = node["mirrored"] = node["n_surrogates"] = node["score"] = node["p_value"] = 0
            node["unknown"], node["names_unknown"], node["is_forced"] = NO_BRANCH, False, False
        n_groups = _carry_test(node, source.groups, copies.groups, n_groups, n_levels)
        first_surrogate, node["surrogates"] = node["surrogates"], n_surrogates
        for surrogate in range(first_surrogate, first_surrogate + node["n_surrogates"]):
            copies.surrogates[n_surrogates] = source.surrogates[surrogate]
            n_groups = _carry_test(copies.surrogates[n_surrogates], source.groups, copies.groups, n_groups, n_levels)
            n_surrogates += 1
    return count, n_groups, n_surrogates


@kernel
def _carry_test(test: Any, groups: Array, copies: Array, n_groups: int, n_levels: Array) -> int:
    """Give a copied test its own table, and clear what its kind has no use for."""
    if test["kind"] != THRESHOLD:
        test["threshold"] = test["lower"] = test["upper"] = 0.0
        test["strict"] = test["has_not_applicable"] = False
    if test["kind"] != GROUPS:
        test["groups"] = 0
        return n_groups
    for level in range(n_levels[test["column"]]):
        copies[n_groups + level] = groups[test["groups"] + level]
    test["groups"] = n_groups
    return n_groups + n_levels[test["column"]]
