"""A model in the plain terms that SQL, PMML, the Python export and the report's form all start from.

Lowering leaves only what any language can say. An ``Input`` tells how to read a column into a 64-bit number or a
position among categories. A ``Test`` is then a table look-up, with no N/A, mirroring or 32-bit rounding left in it.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from treewright.data.conform import codes_in_any_precision
from treewright.data.matching import WORDS_FOR_UNKNOWN, Spellings
from treewright.data.precision import is_above
from treewright.data.schema import Column, Schema
from treewright.model.ensembles import Boosted, Member, members_of
from treewright.model.nodes import NO_BRANCH, NOT_APPLICABLE_BRANCH, STAYS
from treewright.model.paths import Bound, Constraint, rule_constraints
from treewright.model.predictor import Predictor
from treewright.model.rules import RuleSet
from treewright.model.splits import Split
from treewright.model.tree import Tree, shown_thresholds

# What a value must meet for each route. The routes exclude one another, and NO_BRANCH has what the test cannot place.
Places = dict[int, Constraint]
# The numbers above the first, if there is one, and up to the second.
Span = tuple[float | None, float]


class Input(NamedTuple):
    """How to read one of the columns that a model tests.

    A category is found by its ``spellings``. A number or a date is unknown if it is written as one of the ``words``,
    in any letter case. If it is among the ``replacements`` it stands for another, or for unknown (``None``).
    """

    position: int
    column: Column
    spellings: Spellings
    words: tuple[str, ...]
    replacements: dict[float, float | None]


class Test(NamedTuple):
    """A split or a surrogate, lowered to a look-up.

    A category takes ``routes[its position]``, and a number ``routes[how many cuts it is above]``.

    ``cuts`` is ``None`` for a test on categories. The last cut of a test that ``is_strict`` was shown with ``<``.
    """

    column: int
    cuts: tuple[float, ...] | None
    routes: tuple[int, ...]
    if_unknown: int = NO_BRANCH
    is_strict: bool = False

    def places(self, fallback: int) -> Places:
        """The same test as a constraint for each route, with ``fallback`` as the route of all that it cannot place."""
        if self.cuts is None:
            levels: dict[int, list[int]] = {}
            for level, route in enumerate(self.routes):
                levels.setdefault(fallback if route == NO_BRANCH else route, []).append(level)
            places = {route: Constraint(self.column, levels=tuple(own)) for route, own in levels.items()}
        else:
            highs: list[Bound | None] = [*(Bound(cut, True) for cut in self.cuts), None]
            if self.is_strict:
                highs[-2] = Bound(math.nextafter(self.cuts[-1], math.inf), False)
            lows = [high and Bound(high.value, not high.closed) for high in (None, *highs[:-1])]
            places = {route: Constraint(self.column, lows[at], highs[at]) for at, route in enumerate(self.routes)}
        route = fallback if self.if_unknown == NO_BRANCH else self.if_unknown
        return places | {route: places.get(route, Constraint(self.column, known=False))._replace(missing=True)}


class Fork(NamedTuple):
    """Where a row goes from a node: by the first of the ``tests`` that places it, or else by the ``fallback``.

    ``soft`` is the lower bound, the cut and the upper bound of a threshold that shares out the values between. A share
    of a row that has a number here goes no further if it is below ``least_share``.
    """

    n_branches: int
    fallback: int
    tests: tuple[Test, ...]
    least_share: float
    soft: tuple[float, float, float] | None

    @property
    def places(self) -> list[Places]:
        """Each test's constraint for each route.

        A lone test has the fallback folded in, so there ``NO_BRANCH`` means "shared out".
        """
        return [test.places(self.fallback if len(self.tests) == 1 else NO_BRANCH) for test in self.tests]

    @property
    def routes(self) -> list[int]:
        """The branches that a row can take, in order, and then ``STAYS`` and ``NO_BRANCH`` if it can take those."""
        routes = {route for test in self.tests for route in test.routes} - {NO_BRANCH}
        first = self.tests[0]
        routes.add(self.fallback if len(self.tests) > 1 or first.if_unknown == NO_BRANCH else first.if_unknown)
        return sorted(routes, key=lambda route: (route < 0, route))


def inputs_of(predictor: Predictor) -> list[Input]:
    """How to read each column that the model tests."""
    schema = predictor.schema
    words = tuple(dict.fromkeys([*WORDS_FOR_UNKNOWN, *map(str.lower, schema.habits.missing)]))
    replacements: dict[int, dict[float, float | None]] = {position: {} for position in predictor.tested_columns}
    for position, rounded, threshold in sorted(_rounded_thresholds(predictor), key=lambda one: abs(one[1] - one[2])):
        replacements[position][rounded] = threshold
    inputs = []
    for position, own in replacements.items():
        column = schema.columns[position]
        own = dict(sorted(own.items())) | dict.fromkeys(codes_in_any_precision(column))
        inputs.append(Input(position, column, Spellings(column), words, own))
    return inputs


def _rounded_thresholds(predictor: Predictor) -> Iterator[tuple[int, float, float]]:
    """Each column, 32-bit number and threshold where the number stands for the threshold but lies beyond it."""
    for member in members_of(predictor):
        tests = member.threshold_records
        tests = tests[np.abs(tests["threshold"]) < 1e30]
        if isinstance(member, Tree) and member.is_soft:
            near = tests["threshold"].astype(np.float32)
            tests = tests[(near <= tests["lower"]) | (near >= tests["upper"])]
        fields = (tests["column"], tests["threshold"], tests["strict"], shown_thresholds(tests))
        for rounded, column, cut, is_strict, shown in zip(
            *(field.tolist() for field in (tests["threshold"].astype(np.float32), *fields)), strict=True
        ):
            if is_strict != (rounded > cut) and is_above(rounded, cut, is_strict) == is_strict:
                yield column, rounded, shown


def fork_at(tree: Tree, index: int) -> Fork:
    """The lowered split of a node."""
    split = tree.split(index)
    tests = tuple(_test(one, tree.schema) for one in (split, *split.surrogates))
    bounds = split.soft_bounds if tree.is_soft else None
    soft = bounds and (bounds[0], split.highest_low_value, bounds[1])
    least_share = tree.routing.least_share if split.kind == "threshold" else 0.0
    is_stuck = split.unknown == NO_BRANCH and tree.weights[tree.children(index)].max() <= tree.routing.least_weight
    return Fork(split.n_branches, STAYS if is_stuck else split.unknown, tests, least_share, soft)


def _test(split: Split, schema: Schema) -> Test:
    column, low = schema.columns[split.column], int(split.mirrored)
    if split.kind == "presence":
        return Test(split.column, (), (low,), 1 - low)
    if column.has_levels:
        return Test(split.column, None, tuple(split.branches_of_levels(len(column.levels))))
    cuts: tuple[float, ...] = (-math.inf,) * split.has_not_applicable + (split.highest_low_value,)
    routes = (NOT_APPLICABLE_BRANCH,) * split.has_not_applicable + (low, 1 - low)
    if _is_rounded(column, schema):
        return Test(split.column, tuple(map(_last_to_round_to, cuts)), routes)
    return Test(split.column, cuts, routes, NO_BRANCH, split.strict)


def plain_constraints(rule_set: RuleSet, index: int) -> list[Constraint]:
    """The lowered conditions of a rule."""
    return [plain(constraint, rule_set.schema) for constraint in rule_constraints(rule_set, index)]


def plain(constraint: Constraint, schema: Schema) -> Constraint:
    """The same constraint, in bounds alone, and for values that have not been rounded."""
    if constraint.applicable is False:
        constraint = constraint._replace(high=Bound(-math.inf, True))
    elif constraint.applicable:
        constraint = constraint._replace(low=constraint.low or Bound(-math.inf, False))
    if not _is_rounded(schema.columns[constraint.column], schema):
        return constraint
    above, up_to = span_of(constraint)
    return constraint._replace(
        low=None if above is None else Bound(_last_to_round_to(above), False),
        high=constraint.high and Bound(_last_to_round_to(up_to), True),
    )


def span_of(constraint: Constraint) -> Span:
    """A constraint's range, open at the low end and closed at the high one."""
    low, high = constraint.low, constraint.high or Bound(math.inf, True)
    up_to = high.value if high.closed else math.nextafter(high.value, -math.inf)
    return low and (math.nextafter(low.value, -math.inf) if low.closed else low.value), up_to


def lowest_number(schema: Schema) -> float:
    """A value that is not above this is minus infinity to the model."""
    return _last_to_round_to(-math.inf) if schema.precision == "single" else -math.inf


def _is_rounded(column: Column, schema: Schema) -> bool:
    return schema.precision == "single" and column.kind == "number"


def _last_to_round_to(limit: float) -> float:
    """The largest number that is at most ``limit`` once it is rounded to 32 bits."""
    if limit == math.inf:
        return limit
    with np.errstate(over="ignore"):
        below = np.float32(limit)
        if float(below) > limit:
            below = np.nextafter(below, np.float32(-math.inf))
        above = np.nextafter(below, np.float32(math.inf))
        middle = (max(float(below), -(2.0**128)) + min(float(above), 2.0**128)) / 2
        return middle if np.float32(middle) == below else math.nextafter(middle, -math.inf)


class Tables(NamedTuple):
    """A lowered member as plain data, for the two outputs that run a loop: Python and JavaScript.

    A row of a tree is a node: its weight and its outputs, and for a test its first child and its ``Fork``. A row of a
    rule set is a rule: its conditions, class and confidence, and its probabilities if the rules are in order. A
    condition is a column, whether an unknown meets it, a ``Span`` and its categories.

    ``costs`` is predicted classes by true ones. ``voters`` are the rules that vote, the narrowest last.
    """

    rows: list[tuple[Any, ...]]
    least_weight: float = 0.0
    costs: list[list[float]] | None = None
    voters: list[int] | None = None


def tables_of(member: Member) -> Tables:
    """A tree or a set of rules as plain data."""
    if isinstance(member, RuleSet):
        rules = [_rule_row(member, index) for index in range(len(member))]
        return Tables(rules, voters=member.narrowest_last.tolist() if member.voting else None)
    nodes: list[tuple[Any, ...]] = []
    for index, (weight, figures) in enumerate(zip(member.weights.tolist(), member.outputs.tolist(), strict=True)):
        outputs = tuple(pair for pair in enumerate(figures) if pair[1])
        if not (children := member.children(index)):
            nodes.append((weight, outputs))
            continue
        fork = fork_at(member, index)
        plain_fork = fork.n_branches, fork.fallback, tuple(test[:4] for test in fork.tests), *fork[3:]
        nodes.append((weight, outputs if STAYS in fork.routes else (), children.start, *plain_fork))
    costs = member.decision.costs
    return Tables(nodes, member.routing.least_weight, None if costs is None else costs.T.tolist())


def _rule_row(rule_set: RuleSet, index: int) -> tuple[Any, ...]:
    conditions = tuple(
        (own.column, own.missing, *span_of(own), own.levels if own.known else ())
        for own in plain_constraints(rule_set, index)
    )
    shares = () if rule_set.voting else tuple(rule_set.probabilities[index].tolist())
    return conditions, int(rule_set.answers[index]), float(rule_set.confidences[index]), shares


def shares_without_votes(predictor: Predictor) -> list[float]:
    """The probabilities of a row for which nothing votes."""
    totals = (
        predictor.class_totals
        if isinstance(predictor, RuleSet | Boosted)
        else members_of(predictor)[0].probabilities[0]
    )
    return (totals / math.fsum(totals)).tolist()
