"""Costs, priors and class weights, which the user gives by class name, as arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treewright.data.matching import level_finder
from treewright.data.schema import Target
from treewright.errors import TreewrightError, listing
from treewright.runtime import Array


def cost_matrix(costs: Mapping[tuple[Any, Any], float] | None, target: Target) -> Array | None:
    """Make the matrix of true classes by predicted ones. An error costs 1 unless named; ``None`` if all do."""
    plain = 1 - np.eye(target.n_classes)
    matrix = plain.copy()
    for pair, cost in (costs or {}).items():
        true, predicted = class_positions(pair, target, "costs")
        if true == predicted and cost:
            raise TreewrightError(f"costs charges {cost} for {pair!r}, a right answer. Give costs only for errors.")
        matrix[true, predicted] = cost
    return None if (matrix == plain).all() else matrix


def prior_shares(priors: Any, target: Target) -> Array:
    """A share for each class that occurs, scaled to sum to 1."""
    seen = target.sorted_seen.tolist()
    is_named = isinstance(priors, Mapping)
    positions = class_positions(priors, target, "priors") if is_named else seen
    if len(positions) != len(priors) or not set(seen) <= set(positions):
        names = listing(target.classes[position] for position in seen)
        raise TreewrightError(f"priors must give a share for each of the classes {names}. Give one for each.")
    shares = np.zeros(target.n_classes)
    shares[positions] = list(priors.values() if is_named else priors)
    return shares * target.seen / shares[seen].sum()


def factors_by_class(class_weight: Mapping[Any, float], target: Target) -> Array:
    """Each class's factor for the weights of its rows: 1 unless it is named."""
    find, factors = level_finder(target.column), np.ones(len(target.classes))
    positions = {name: find(name) for name in class_weight}
    unmatched = [name for name, position in positions.items() if position is None]
    # As in scikit-learn, a spare key is harmless if every class has one: a fold may lack a rare class.
    if unmatched and not set(target.sorted_seen.tolist()) <= set(positions.values()):
        raise TreewrightError(
            f"class_weight names {listing(unmatched)}, but the classes are {listing(target.classes)}. Use those names."
        )
    for name, position in positions.items():
        if position is not None:
            factors[position] = class_weight[name]
    return factors


def class_positions(names: Any, target: Target, setting: str) -> list[int]:
    """Find the classes that a setting names, or refuse a name that is none of them."""
    find, positions = level_finder(target.column), []
    for name in names:
        if (position := find(name)) is None:
            raise TreewrightError(
                f"{setting} names {name!r}, but the classes are {listing(target.classes)}. Use those."
            )
        positions.append(position)
    return positions
