"""Why a row meets a condition, or takes a branch, in plain words."""

import math

from treewright.model.cases import Case
from treewright.model.nodes import BETWEEN, NO_BRANCH, branch_of
from treewright.model.paths import Constraint, condition_of_branch, constraint_of
from treewright.model.tree import Tree
from treewright.show.conditions import branch_condition, printable, spelt_bounds, spelt_value

MOST_LEVELS = 6


def value_text(case: Case, column: int) -> str:
    value = case.at(0, column)
    if column in case.strangers:
        return f"{printable(case.strangers[column])} (never seen in training, so unknown)"
    return "unknown" if math.isnan(value) else spelt_value(case.schema, column, value)


def fact(case: Case, column: int) -> str:
    return f"{printable(case.schema.columns[column].name)} is {value_text(case, column)}"


def meeting(case: Case, constraint: Constraint) -> str:
    """The row's value, and what it is that the constraint asks of it."""
    column, text = case.schema.columns[constraint.column], fact(case, constraint.column)
    if math.isnan(case.at(0, constraint.column)):
        return f"{text}, which counts as a value of its own"
    if constraint.applicable is False:
        return f"{printable(column.name)} is N/A"
    if constraint.levels is not None:
        others = [printable(column.levels[c]) for c in constraint.levels if c != case.at(0, constraint.column)]
        if len(others) >= MOST_LEVELS:
            return f"{text}, one of a group of {len(others) + 1:,} values"
        return f"{text}, which goes with {', '.join(others)}" if others else text
    words = {"date": ("after", "on or after", "before", "on or before")}.get(
        column.kind, ("above", "at least", "below", "at most")
    )
    low, high = spelt_bounds(constraint, case.schema)
    bounds = [f"{words[first + bound.closed]} {bound.text}" for first, bound in ((0, low), (2, high)) if bound]
    return f"{text}, which is {' and '.join(bounds)}" if bounds else f"{text}, so it is known"


def taking(case: Case, tree: Tree, child: int, share: float) -> str:
    """Why a row goes to a node from its parent, or this share of it does."""
    index = int(tree.parents[child])
    test, branch = tree.nodes[index], child - tree.children(index).start
    column, where = int(test["column"]), branch_condition(tree, test, branch)
    route = tree.routes(case).route(test, 0)  # type: ignore[arg-type]
    if route == BETWEEN:
        return (
            f"{fact(case, column)}, which is near the threshold, so {share_text(share)} of the row goes where {where}"
        )
    value = case.at(0, column)
    if branch_of(test, tree.groups, value) != NO_BRANCH or (test["names_unknown"] and math.isnan(value)):
        return meeting(case, constraint_of(condition_of_branch(tree, test, branch)))
    for surrogate in tree.surrogates_of(index):
        if branch_of(surrogate, tree.groups, case.at(0, surrogate["column"])) != NO_BRANCH:
            stand_in = meeting(case, constraint_of(condition_of_branch(tree, surrogate, branch)))
            return f"{unplaced(case, column)}, so another column stands in for {where}: {stand_in}"
    if route == NO_BRANCH:
        return (
            f"{unplaced(case, column)}, so the row is divided as the training rows were: {share_text(share)} to {where}"
        )
    return f"{unplaced(case, column)}, so the row takes the test's default branch, where {where}"


def share_text(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 or share == 1 else f"{share:.2%}"


def unplaced(case: Case, column: int) -> str:
    return fact(case, column) + ("" if math.isnan(case.at(0, column)) else ", which no training row here had")
