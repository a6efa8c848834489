"""The arithmetic of shared rows and of votes, for any format that can write a formula.

Shares are worked out in the same order as in ``model.predict``, so that they fall on the same side of C5.0's least.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from treewright.errors import TreewrightError
from treewright.export.forks import fork_at, plain, plain_constraints
from treewright.model.nodes import NO_BRANCH, STAYS, THRESHOLD, TOLERANCE
from treewright.model.paths import Bound, Constraint
from treewright.model.rules import RuleSet
from treewright.model.tree import C50_LEAST_SHARE, C50_LEAST_WEIGHT, Tree

# A formula in the format's own text, or a number.
Term = str | float


class Formulas(Protocol):
    def value(self, column: int) -> str: ...

    def meets(self, constraints: Sequence[Constraint]) -> str:
        """Whether a row meets all of them."""

    def apply(self, operator: str, *terms: Term) -> str:
        """One of ``+ - * / < <= >= and max min``."""

    def choose(self, cases: Sequence[tuple[str, Term]], otherwise: Term) -> str:
        """The term of the first condition that holds."""

    def as_float(self, term: Term) -> str: ...

    def define(self, stage: str, formulas: dict[str, Term]) -> list[str]:
        """Work the formulas out once for each row, and return what stands for them from then on."""


class Verdict(NamedTuple):
    """The class is that of the first of ``choices`` to hold, or else ``otherwise``. ``probabilities`` is by class."""

    choices: list[tuple[str, int]]
    otherwise: int
    probabilities: list[str]


def least_weight(tree: Tree) -> float:
    """A branch must weigh more than this to get a share of a row."""
    return C50_LEAST_WEIGHT if tree.follows_c50 else 0.0


def require_exact_bounds(tree: Tree) -> None:
    if tree.is_soft and tree.schema.precision == "single":
        raise TreewrightError(
            "Soft thresholds with precision='single' need each value rounded to 32 bits, which this format cannot be "
            "relied on to do. Export to Python, or fit with precision='double'."
        )


def shared_votes(tree: Tree, formulas: Formulas) -> list[Term]:
    """Each class's vote, or the number, from a formula for the row's share in each node."""
    require_exact_bounds(tree)
    shares: dict[int, Term] = {0: 1.0}
    ends: list[tuple[int, Term]] = []
    smallest = _smallest_shares(tree)
    for depth, level in enumerate(tree.levels[:-1], 1):
        stage: dict[str, Term] = {}
        reached = []
        for index in range(level.start, level.stop):
            if index in shares and tree.children(index):
                for end, share in _shares_below(tree, index, shares[index], smallest[index], formulas).items():
                    stage[f"{'stays' if end == index else 'node'}_{tree.numbers[end]}"] = (
                        share if index else formulas.as_float(share)
                    )
                    reached.append((end, end == index or not tree.children(end)))
        for (end, is_end), name in zip(reached, formulas.define(f"depth_{depth}", stage), strict=True):
            if is_end:
                ends.append((end, name))
            else:
                shares[end] = name
    terms: list[list[Term]] = [[] for _ in tree.outputs[0]]
    for end, share in ends:
        for label in np.flatnonzero(tree.outputs[end]):
            output = float(tree.outputs[end, label])
            terms[label].append(share if output == 1 else formulas.apply("*", output, share))
    return [formulas.apply("+", *own) if own else 0.0 for own in terms]


def _smallest_shares(tree: Tree) -> list[float]:
    """For each node, a figure that no row's share there is below."""
    if tree.is_soft:
        return [1.0] + [0.0] * (len(tree) - 1)
    weights = tree.nodes["weight"]
    return (weights / weights[0] * (1 - TOLERANCE)).tolist()


def _shares_below(tree: Tree, index: int, share: Term, smallest: float, formulas: Formulas) -> dict[int, Term]:
    node, (places,) = tree.nodes[index], fork_at(tree, index).tests
    column, first = int(node["column"]), int(node["first_child"])
    dropped: list[tuple[str, Term]] = []
    if tree.follows_c50 and node["kind"] == THRESHOLD and smallest < C50_LEAST_SHARE:
        is_number = formulas.meets([plain(Constraint(column, applicable=True), tree.schema)])
        dropped = [(formulas.apply("and", is_number, formulas.apply("<", share, C50_LEAST_SHARE)), 0.0)]
    below: dict[int, Term] = {}
    for route in [*range(node["n_branches"]), STAYS]:
        end, cases = index if route == STAYS else first + route, []
        if tree.is_soft and node["lower"] < node["upper"] and route in (0, 1):
            cases.append(_between(node, route, share, formulas))
        if route in places:
            cases.append((formulas.meets([places[route]]), share))
        if NO_BRANCH in places and route != STAYS and (part := float(tree.nodes["weight"][end])) > least_weight(tree):
            whole = float(node["weight"])
            shared = part / whole if share == 1 else formulas.apply("/", formulas.apply("*", share, part), whole)
            cases.append((formulas.meets([places[NO_BRANCH]]), shared))
        if cases:
            below[end] = formulas.choose(dropped + cases, 0.0)
    return below


def _between(node: Any, side: int, share: Term, formulas: Formulas) -> tuple[str, Term]:
    column, lower, cut, upper = int(node["column"]), *(float(node[name]) for name in ("lower", "threshold", "upper"))
    # A side that has no width is never reached, but a database may work out its constant part.
    low = low_share(formulas, formulas.value(column), (lower, cut, upper), (cut - lower or 1.0, upper - cut or 1.0))
    part = formulas.apply("*", share, formulas.apply("-", 1.0, low) if side else low)
    is_between = formulas.meets([Constraint(column, Bound(lower, False), Bound(upper, False))])
    return is_between, formulas.choose([(formulas.apply(">=", part, C50_LEAST_SHARE), part)], 0.0)


def low_share(formulas: Formulas, value: str, bounds: Sequence[Term], widths: Sequence[Term]) -> str:
    """The formula of ``model.nodes.low_share``.

    A distance from a bound that is too small to count is not divided, since to PostgreSQL an underflow is an error.
    """
    apply, (lower, cut, upper) = formulas.apply, bounds
    below, above = (
        formulas.choose([(apply("<", gap, apply("*", 1e-20, width)), 0.0)], apply("/", apply("/", gap, width), 2.0))
        for gap, width in zip((apply("-", value, lower), apply("-", upper, value)), widths, strict=True)
    )
    return formulas.choose([(apply("<=", value, cut), apply("-", 1.0, below))], above)


def rule_votes(rule_set: RuleSet, formulas: Formulas) -> list[Term]:
    terms: list[list[Term]] = [[] for _ in rule_set.class_totals]
    for index, rule in enumerate(rule_set.rules[:-1]):
        is_met = formulas.meets(plain_constraints(rule_set, index))
        terms[rule["label"]].append(formulas.choose([(is_met, float(rule["confidence"]))], 0.0))
    return [formulas.apply("+", *own) if own else 0.0 for own in terms]


def named_votes(votes: Sequence[Term]) -> dict[str, Term]:
    return {f"vote_{number}": vote for number, vote in enumerate(votes, 1)}


def verdict_of(body: Tree | RuleSet, votes: Sequence[str], formulas: Formulas) -> Verdict:
    order = list(range(len(votes)))
    if isinstance(body, RuleSet):
        order.sort(key=lambda label: label != body.default_label)
        costs, if_no_votes = None, body.class_totals / math.fsum(body.class_totals)
    else:
        costs, if_no_votes = body.stakes.costs, body.probabilities[0]
    scores, apply = votes, formulas.apply
    if costs is None:
        best, comparison = apply("*", apply("max", *votes), 1 - TOLERANCE), ">="
    else:
        expected: dict[str, Term] = {
            f"cost_{number}": apply("+", *(apply("*", cost, vote) for cost, vote in zip(own, votes, strict=True)))
            for number, own in enumerate(costs.T.tolist(), 1)
        }
        scores = formulas.define("costs", expected)
        best, comparison = apply("*", apply("min", *scores), 1 + TOLERANCE), "<="
    total, best = formulas.define("totals", {"total": apply("+", *votes), "best": best})
    probabilities = [apply("/", vote, total) for vote in votes]
    if isinstance(body, RuleSet) or body.follows_c50:
        pairs = zip(if_no_votes.tolist(), probabilities, strict=True)
        probabilities = [formulas.choose([(apply("<=", total, 0.0), share)], own) for share, own in pairs]
    choices = [(apply(comparison, scores[label], best), label) for label in order[:-1]]
    return Verdict(choices, order[-1], probabilities)
