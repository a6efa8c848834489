"""Why a row meets a condition, or takes a branch, in plain words."""

import math

from treewright.model.cases import Case
from treewright.model.nodes import BETWEEN, NO_BRANCH, branch_of
from treewright.model.paths import Constraint, Paths, condition_of_branch, constraint_of
from treewright.show.conditions import branch_label, printable, shortened, spelt_bounds, spelt_value
from treewright.show.figures import percent

MOST_LEVELS = 6


def value_text(case: Case, column: int) -> str:
    value = case.at(0, column)
    if column in case.strangers:
        return f"{shortened(printable(case.strangers[column]))} (never seen in training, so unknown)"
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
    low, high = spelt_bounds(constraint, case.schema)
    if constraint.levels is not None and not (low or high):
        if len(constraint.levels) > MOST_LEVELS:
            return f"{text}, one of a group of {len(constraint.levels):,} values"
        codes = (code for code in constraint.levels if code != case.at(0, constraint.column))
        others = [spelt_value(case.schema, constraint.column, code) for code in codes]
        return f"{text}, which goes with {', '.join(others)}" if others else text
    words = {"date": ("after", "on or after", "before", "on or before")}.get(
        column.kind, ("above", "at least", "below", "at most")
    )
    bounds = [f"{words[first + bound.closed]} {bound.text}" for first, bound in ((0, low), (2, high)) if bound]
    return f"{text}, which is {' and '.join(bounds)}" if bounds else f"{text}, so it is known"


def taking(case: Case, paths: Paths, child: int, share: float) -> str:
    """Why a row goes to a node from its parent, or this share of it does."""
    tree, index = paths.tree, int(paths.tree.parents[child])
    test, branch = tree.nodes[index], child - tree.children(index).start
    column, where = int(test["column"]), branch_label(paths, child)
    route = tree.routes(case).route(test, 0)  # type: ignore[arg-type]
    if route == BETWEEN:
        return f"{fact(case, column)}, which is near the threshold, so {percent(share)} of the row goes where {where}"
    value = case.at(0, column)
    if branch_of(test, tree.groups, value) != NO_BRANCH or (test["names_unknown"] and math.isnan(value)):
        return meeting(case, paths.of_branch(child))
    for surrogate in tree.surrogates_of(index):
        if branch_of(surrogate, tree.groups, case.at(0, surrogate["column"])) != NO_BRANCH:
            stand_in = meeting(case, paths.narrowed(constraint_of(condition_of_branch(tree, surrogate, branch)), index))
            return f"{unplaced(case, column)}, so another column stands in for {where}: {stand_in}"
    if route == NO_BRANCH:
        return f"{unplaced(case, column)}, so the row is divided as the training rows were: {percent(share)} to {where}"
    return f"{unplaced(case, column)}, so the row takes the test's default branch, where {where}"


def unplaced(case: Case, column: int) -> str:
    return fact(case, column) + ("" if math.isnan(case.at(0, column)) else ", which no training row here had")
