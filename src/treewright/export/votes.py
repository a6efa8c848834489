"""The arithmetic of shared rows and of votes, for any format that can write a formula.

Shares are worked out in the same order as in ``model.routing``, so that they fall on the same side of C5.0's least.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from treewright.errors import TreewrightError
from treewright.model.lowering import Fork, fork_at, plain, plain_constraints, shares_without_votes
from treewright.model.nodes import NO_BRANCH, STAYS, TOLERANCE
from treewright.model.paths import Bound, Constraint
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree

# A formula in the format's own text, or a number.
Term = str | float


class Formulas(Protocol):
    """How one language, SQL or PMML, writes the arithmetic of shares and votes."""

    def value(self, column: int) -> str:
        """What stands for a row's value in a column."""

    def meets(self, constraints: Sequence[Constraint]) -> str:
        """Whether a row meets all of them."""

    def apply(self, operator: str, *terms: Term) -> str:
        """One of ``+ - * / < <= >= and max min``."""

    def choose(self, cases: Sequence[tuple[str, Term]], otherwise: Term) -> str:
        """The term of the first condition that holds."""

    def as_float(self, term: Term) -> str:
        """A term that is sure to be worked out in floating point."""

    def define(self, stage: str, formulas: Mapping[str, Term]) -> list[str]:
        """Work the formulas out once for each row, and return what stands for them from then on."""


class Verdict(NamedTuple):
    """The formulas of a row's class and probabilities.

    The class is that of the first of ``choices`` to hold, or else ``otherwise``. ``probabilities`` is by class.
    """

    choices: list[tuple[str, int]]
    otherwise: int
    probabilities: list[str]


class Edge(NamedTuple):
    """A way on from a node to ``end``: a child, or the node itself if the ``route`` is to stay.

    A row that meets ``taken`` goes this way whole. Of one that meets ``shared``, the share ``part / whole`` goes.
    """

    route: int
    end: int
    taken: Constraint | None
    shared: Constraint | None
    part: float
    whole: float


def edges_from(tree: Tree, index: int, fork: Fork) -> Iterator[Edge]:
    """List the ways on from a node that has no surrogates."""
    (places,), first = fork.places, tree.children(index).start
    for route in [*range(fork.n_branches), STAYS]:
        end = index if route == STAYS else first + route
        part, whole = float(tree.weights[end]), float(tree.weights[index])
        shared = places.get(NO_BRANCH) if route != STAYS and part > tree.routing.least_weight else None
        yield Edge(route, end, places.get(route), shared, part, whole)


def is_voted(predictor: Tree | RuleSet) -> bool:
    """Whether a row's answer adds up several rules or leaves."""
    if isinstance(predictor, Tree) and predictor.shares_rows and len(predictor.surrogates):
        raise TreewrightError("This tree both follows surrogates and shares rows out. Only Python can hold that.")
    return predictor.voting if isinstance(predictor, RuleSet) else predictor.shares_rows


def require_exact_bounds(tree: Tree) -> None:
    """Refuse soft thresholds that would need the format to round each value."""
    if tree.is_soft and tree.schema.precision == "single":
        raise TreewrightError(
            "Soft thresholds with precision='single' need each value rounded to 32 bits, which this format cannot be "
            "relied on to do. Export to Python, or fit with precision='double'."
        )


def _shares_at_ends(tree: Tree, formulas: Formulas) -> list[tuple[int, Term]]:
    """Define a row's share in each node, and give those of the nodes where it may end."""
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
                    name = f"{'stays' if end == index else 'node'}_{tree.numbers[end]}"
                    stage[name] = share if index else formulas.as_float(share)
                    reached.append((end, end == index or not tree.children(end)))
        for (end, is_end), name in zip(reached, formulas.define(f"depth_{depth}", stage), strict=True):
            if is_end:
                ends.append((end, name))
            else:
                shares[end] = name
    return ends


def _shared_votes(tree: Tree, ends: list[tuple[int, Term]], formulas: Formulas) -> list[Term]:
    """Each class's vote, or the number."""
    terms: list[list[Term]] = [[] for _ in tree.outputs[0]]
    for end, share in ends:
        for label in np.flatnonzero(tree.outputs[end]):
            output = float(tree.outputs[end, label])
            terms[label].append(share if output == 1 else formulas.apply("*", output, share))
    return [formulas.apply("+", *own) if own else 0.0 for own in terms]


def _leaf_of_largest_share(tree: Tree, ends: list[tuple[int, Term]], formulas: Formulas) -> str:
    """Of equal shares, that of the first node breadth first wins. A row of which nothing is left is at the root."""
    apply, ends = formulas.apply, sorted(ends)
    (largest,) = formulas.define("largest", {"largest": apply("max", *(share for _, share in ends))})
    least = apply("*", largest, 1 - TOLERANCE)
    cases: list[tuple[str, Term]] = [(apply("<=", largest, 0.0), 1.0)] if tree.routing.least_share else []
    cases += [(apply(">=", share, least), float(tree.numbers[end])) for end, share in ends[:-1]]
    return formulas.choose(cases, float(tree.numbers[ends[-1][0]]))


def _smallest_shares(tree: Tree) -> list[float]:
    """For each node, a figure that no row's share there is below."""
    if tree.is_soft:
        return [1.0] + [0.0] * (len(tree) - 1)
    return (tree.weights / tree.weights[0] * (1 - TOLERANCE)).tolist()


def _shares_below(tree: Tree, index: int, share: Term, smallest: float, formulas: Formulas) -> dict[int, Term]:
    fork = fork_at(tree, index)
    column = fork.tests[0].column
    dropped: list[tuple[str, Term]] = []
    if smallest < fork.least_share:
        is_number = formulas.meets([plain(Constraint(column, applicable=True), tree.schema)])
        dropped = [(formulas.apply("and", is_number, formulas.apply("<", share, fork.least_share)), 0.0)]
    below: dict[int, Term] = {}
    for route, end, taken, shared, part, whole in edges_from(tree, index, fork):
        cases = []
        if fork.soft and route in (0, 1):
            cases.append(_between(column, fork.soft, route, share, fork.least_share, formulas))
        if taken:
            cases.append((formulas.meets([taken]), share))
        if shared:
            own = part / whole if share == 1 else formulas.apply("/", formulas.apply("*", share, part), whole)
            cases.append((formulas.meets([shared]), own))
        if cases:
            below[end] = formulas.choose(dropped + cases, 0.0)
    return below


def _between(
    column: int, bounds: tuple[float, float, float], side: int, share: Term, least_share: float, formulas: Formulas
) -> tuple[str, Term]:
    lower, cut, upper = bounds
    # A side that has no width is never reached, but a database may work out its constant part.
    low = low_share(formulas, formulas.value(column), bounds, (cut - lower or 1.0, upper - cut or 1.0))
    part = formulas.apply("*", share, formulas.apply("-", 1.0, low) if side else low)
    is_between = formulas.meets([Constraint(column, Bound(lower, False), Bound(upper, False))])
    return is_between, formulas.choose([(formulas.apply(">=", part, least_share), part)], 0.0)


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


def vote_formulas(
    predictor: Tree | RuleSet, formulas: Formulas, with_leaf: bool = False
) -> tuple[dict[str, Term], dict[str, Term]]:
    """Each class's vote by name. For rules, the confidence of each class's surest rule follows.

    Beside them, ``with_leaf``, is a tree's ``leaf``, or the number of the rule that speaks for each class.
    """
    if isinstance(predictor, Tree):
        ends = _shares_at_ends(predictor, formulas)
        leaf: dict[str, Term] = {"leaf": _leaf_of_largest_share(predictor, ends, formulas)} if with_leaf else {}
        return _numbered("vote", _shared_votes(predictor, ends, formulas)), leaf
    terms: list[list[Term]] = [[] for _ in predictor.class_totals]
    for index in range(len(predictor) - 1):
        is_met = formulas.meets(plain_constraints(predictor, index))
        terms[predictor.answers[index]].append(formulas.choose([(is_met, float(predictor.confidences[index]))], 0.0))
    votes, surest = ([formulas.apply(way, *own) if own else 0.0 for own in terms] for way in ("+", "max"))
    speaking: list[list[tuple[str, Term]]] = [[] for _ in predictor.class_totals]
    for index in predictor.narrowest_last[::-1].tolist() if with_leaf else ():
        speaking[predictor.answers[index]].append((formulas.meets(plain_constraints(predictor, index)), index + 1.0))
    speakers = [formulas.choose(own, 0.0) for own in speaking if with_leaf]
    return _numbered("vote", votes) | _numbered("surest", surest), _numbered("speaker", speakers)


def deciding_rule(verdict: Verdict, speakers: Sequence[str], formulas: Formulas) -> str:
    """The number of the rule that speaks for the class which wins the vote."""
    return formulas.choose([(wins, speakers[label]) for wins, label in verdict.choices], speakers[verdict.otherwise])


def _numbered(name: str, terms: Sequence[Term]) -> dict[str, Term]:
    return {f"{name}_{number}": term for number, term in enumerate(terms, 1)}


def verdict_of(predictor: Tree | RuleSet, figures: Sequence[str], formulas: Formulas) -> Verdict:
    """The class and the probabilities, from what stands for each of the ``vote_formulas``."""
    target, apply = predictor.schema.target, formulas.apply
    votes, more = figures[: target.n_classes], figures[target.n_classes :]
    if isinstance(predictor, RuleSet):
        surest, deciding, favourite, costs = more, votes, predictor.default_label, None
    else:
        # With overrides, the votes that decide follow those of the probabilities.
        surest, deciding, favourite, costs = [], more or votes, 0, predictor.decision.costs
    if costs is None:
        scores, best, comparison = deciding, apply("*", apply("max", *deciding), 1 - TOLERANCE), ">="
    else:
        expected = [
            apply("+", *(apply("*", cost, vote) for cost, vote in zip(own, deciding, strict=True)))
            for own in costs.T.tolist()
        ]
        scores = formulas.define("costs", _numbered("cost", expected))
        best, comparison = apply("*", apply("min", *scores), 1 + TOLERANCE), "<="
    total, best = formulas.define("totals", {"total": apply("+", *votes), "best": best})
    *order, last = sorted(range(len(votes)), key=lambda label: label != favourite)
    choices = [(apply(comparison, scores[label], best), label) for label in order]
    probabilities = [apply("/", vote, total) for vote in votes]
    if surest and (even := 1 / len(target.sorted_seen)) < 1:
        # The formula of ``model.decision.tempered``.
        confidence = formulas.choose([(wins, surest[label]) for wins, label in choices], surest[last])
        (pull,) = formulas.define("pulls", {"pull": apply("/", apply("-", confidence, even), 1 - even)})
        probabilities = [apply("+", even, apply("*", apply("-", share, even), pull)) for share in probabilities]
    if surest or (isinstance(predictor, Tree) and predictor.routing.least_share):
        pairs = zip(shares_without_votes(predictor), probabilities, strict=True)
        probabilities = [formulas.choose([(apply("<=", total, 0.0), share)], own) for share, own in pairs]
    return Verdict(choices, last, probabilities)
