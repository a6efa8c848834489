"""What the text, a picture or the report says of a node or a rule."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from treewright.model.coverage import OTHER, Coverage
from treewright.model.nodes import NO_BRANCH, STAYS
from treewright.model.paths import Paths
from treewright.model.rules import RuleSet
from treewright.model.splits import Split
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.colours import GREY, HUES, depth_of_confidence, rate_hue, tint
from treewright.show.conditions import column_name, printable
from treewright.show.events import EventRates
from treewright.show.figures import amount, counted_rows, percent, resolutions, rounded, with_thousands


class Summary(NamedTuple):
    """The words and the colour of a box.

    ``label`` is ``None`` for a mean, and ``depth`` is that of its colour. ``share`` is the part of all rows that meets
    its conditions, and ``other_share`` the part that gets there by surrogates or in shares. Where there is an event,
    ``rate`` words its rate, and ``depth`` is that rate's place on the scale from -1 to 1.
    """

    answer: str
    quality: str
    size: str
    others: str
    label: int | None
    depth: float
    share: float
    other_share: float
    rate: str | None = None

    @property
    def heading(self) -> str:
        """The first line of its box."""
        return self.rate or self.answer

    @property
    def figures(self) -> tuple[str, ...]:
        """The lines below the answer."""
        return tuple(filter(None, (self.quality, self.size, self.others)))

    def hue(self, hues: dict[int, str]) -> str:
        """The colour of the border."""
        if self.rate is not None:
            return rate_hue(self.depth)
        return HUES[0] if self.label is None else hues.get(self.label, GREY)

    def fill(self, hues: dict[int, str]) -> str:
        """The colour of the inside."""
        return tint(self.hue(hues), abs(self.depth))


class Summaries:
    """Words the training figures of a tree's nodes, or of a set's rules. They are those of the table of rules."""

    def __init__(self, predictor: Tree | RuleSet) -> None:
        self.predictor, self.coverage = predictor, Coverage.of(predictor)
        self.is_numeric, label = predictor.schema.target.is_numeric, predictor.schema.target.event_label
        self.rates = None if label is None else EventRates(self.coverage, label)

    @property
    def note(self) -> str:
        """What the figures count, for the foot of a picture."""
        coverage = self.coverage
        note = f"Figures are for the {counted_rows(coverage.n_rows, 'training row')}"
        note += ", and all rates and means are weighted." if coverage.is_weighted else "."
        if coverage.has_others:
            note += " Others have an unknown value, and get to a box without meeting its conditions."
        if self.rates and isinstance(self.predictor, Tree) and self._has_one_label:
            note += f" Every box predicts {printable(self.predictor.schema.target.name)} = {self.answer(0)}."
        return note

    @cached_property
    def _has_one_label(self) -> bool:
        return bool((self.predictor.answers == self.predictor.answers[0]).all())

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest answer."""
        return float(self.predictor.answers.min()), float(self.predictor.answers.max())

    def answer(self, index: int, digits: int = 5) -> str:
        """A node's or rule's class, or its prediction."""
        mark = " (override)" if isinstance(self.predictor, Tree) and self.predictor.is_overridden(index) else ""
        if self.is_numeric:
            return self.number(float(self.predictor.answers[index]), index, digits) + mark
        return printable(self.predictor.schema.target.classes[self.predictor.answers[index]]) + mark

    def number(self, value: float, index: int, digits: int = 5) -> str:
        """A value of a numeric target at a node, in enough digits to tell that node from the leaves."""
        return rounded(value, digits, float(self._resolutions[index]))

    def line(self, index: int, *, as_test: bool = False) -> str:
        """The figures for the text, such as ``(48, 1 wrong)``. A test has only its size."""
        coverage = self.coverage
        rows, others = float(coverage.rows[index]), float(coverage.other_rows[index])
        parts = [amount(rows)]
        if coverage.is_weighted:
            parts = [counted_rows(rows, thousands=""), f"weight {rounded(coverage.weights[index])}"]
        if rows and not as_test:
            parts += self._moments(index, 5) if self.is_numeric else self._mistakes(rows, coverage.errors[index])
        if not others:
            return f"({', '.join(parts)})"
        apart = [f"plus {counted_rows(others, thousands='') if coverage.is_weighted else amount(others)} with unknowns"]
        if not (as_test or self.is_numeric):
            apart += self._mistakes(others, coverage.other_errors[index])
        return f"({', '.join(parts)}; {', '.join(apart)})"

    def rate_line(self, index: int) -> str:
        """The figures for the text of a tree that is about rates, such as ``24.3% bad (1,200 rows, 5% of all)``."""
        assert self.rates is not None
        coverage, rate, others = self.coverage, self.rates.text(self.rates.rate([index])), ""
        size = counted_rows(float(coverage.rows[index]))
        if index and rate:
            share = percent(coverage.weights[index] / coverage.total_weight)
            size += f", {share} of {'the weight' if coverage.is_weighted else 'all'}"
        if coverage.other_rows[index]:
            their_rate = self.rates.text(self.rates.rate([index], OTHER))
            others = f"; plus {amount(coverage.other_rows[index], ',')} with unknowns, {their_rate}"
        return f"{rate} ({size}{others})".lstrip()

    def __getitem__(self, index: int) -> Summary:
        return self.of([index])

    def of(self, indices: Sequence[int]) -> Summary:
        """The summary of several nodes together. They have an answer only if they share it."""
        coverage, first = self.coverage, indices[0]
        rows, weight, other_weight = (
            sum(float(figures[index]) for index in indices)
            for figures in (coverage.rows, coverage.weights, coverage.other_weights)
        )
        total = coverage.total_weight or 1.0
        size = f"{percent(weight / total)} of {'weight' if coverage.is_weighted else 'rows'}" if rows else "no rows"
        if coverage.is_weighted and rows:
            size += f", {counted_rows(rows)}"
        shares, answer = (weight / total, other_weight / total), self.predictor.answers[first].item()
        others = f"+ {percent(shares[1])} others" if other_weight else ""
        is_mixed = any(self.predictor.answers[index] != answer for index in indices[1:])
        if rates := self.rates:
            rate, name = rates.rate(indices), "various" if is_mixed else self.answer(first)
            others += f", {rates.text(rates.rate(indices, OTHER))}" if other_weight else ""
            quality = "" if is_mixed or self._has_one_label or not weight else f"predicts {name}"
            return Summary(name, quality, size, others, None, rates.depth(rate), *shares, rates.text(rate))
        if is_mixed:
            return Summary("various", "", size, others, -1, 0.0, *shares)
        if self.is_numeric:
            low, high = self.extremes
            depth = (answer - low) / (high - low) if high > low else 0.5
            quality = ", ".join(self._moments(first, 4)) if rows and len(indices) == 1 else ""
            mean = with_thousands(self.answer(first, 4))
            return Summary(mean, with_thousands(quality), size, others, None, depth, *shares)
        right, others_right = coverage.sums[list(indices), :, 1 + answer].sum(axis=0).tolist()
        quality = f"{percent(right / weight)} right" if weight else ""
        others += f", {percent(others_right / other_weight)} right" if other_weight else ""
        depth = depth_of_confidence((right + others_right) / (weight + other_weight or 1.0))
        return Summary(self.answer(first), quality, size, others, answer, depth, *shares)

    def _mistakes(self, rows: float, error: float) -> list[str]:
        if not error > 0:
            return []
        return [f"{percent(error, 1) if self.coverage.is_weighted else amount(error * rows)} wrong"]

    def _moments(self, index: int, digits: int) -> list[str]:
        """The rows' standard deviation; and their mean, if other rows have drawn the prediction away from it."""
        mean = self.number(float(self.coverage.means[index]), index, digits)
        spread = f"sd {rounded(self.coverage.spreads[index], 3)}"
        return [spread] if mean == self.answer(index, digits) else [f"mean {mean}", spread]

    @cached_property
    def _resolutions(self) -> Array:
        assert isinstance(self.predictor, Tree)
        answers = self.predictor.answers
        return resolutions(answers, answers[self.predictor.is_leaf], self.predictor.spreads)


def significance(tree: Tree, split: Split) -> str:
    """Write a split's p-value. It is empty unless a statistical test chose the column."""
    if tree.score_name != "statistic" or split.is_forced:
        return ""
    if split.p_value == 1:
        return f"statistic {split.score:.4g}"
    return "p < 1e-16" if split.p_value < 1e-16 else f"p = {split.p_value:.3g}"


def about_test(tree: Tree, split: Split) -> Iterator[str]:
    """The remarks that follow the name of a split's column."""
    if figure := significance(tree, split):
        yield figure
    if split.surrogates and tree.had_unknowns(split.column):
        yield f"stand-in: {column_name(tree.schema, split.surrogates[0].column)}"


def takes_unknowns(paths: Paths, index: int) -> bool:
    """Whether a node other than the root is where unknown values go from its parent, if training had any."""
    split, branch = paths.step_to(index)
    return branch == split.unknown and paths.tree.had_unknowns(split.column)


def keeps_unknowns(tree: Tree, split: Split) -> bool:
    """Whether unknown values stay at a split, if training had any."""
    return split.unknown == STAYS and tree.had_unknowns(split.column)


def needs_unknown_mark(paths: Paths, coverage: Coverage, index: int) -> bool:
    """Whether unknown values go to a node from its parent, and its label does not say so.

    If every row meets its conditions, a label is silent only where a test above has sent the unknowns elsewhere.
    """
    return index > 0 and coverage.has_others and takes_unknowns(paths, index) and not paths.of_branch(index).missing


def unknown_notes(tree: Tree, splits: Sequence[Split]) -> Iterator[str]:
    """Say what some splits do with unknown values, where training had any, for the foot of a picture."""
    splits = [split for split in splits if tree.had_unknowns(split.column)]
    routes = {split.unknown for split in splits}
    if any(split.surrogates for split in splits):
        yield "For an unknown value, stand-in columns are tried first, from the one shown."
    if STAYS in routes:
        yield "At a test with the mark in its box, a row whose value is unknown stops, and gets that node's answer."
    if NO_BRANCH in routes:
        start = "A" if len(routes) == 1 else "Unless its way is shown, a"
        yield f"{start} row whose value is unknown is shared among the branches."


def rule_set_notes(rule_set: RuleSet) -> list[str]:
    """Say how a set of rules is read, for the foot of a picture."""
    voting = "Every rule that a row meets votes for its class, by its confidence."
    way = voting if rule_set.voting else "The first rule that a row meets decides it, and counts it."
    return [way, "An unknown value meets no condition that does not name it."]
