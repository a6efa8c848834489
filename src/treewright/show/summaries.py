"""What a picture or the report says of a node or a rule."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treewright.model.nodes import NO_BRANCH, STAYS
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.colours import GREY, HUES, depth_of_confidence, tint
from treewright.show.conditions import column_name, printable
from treewright.show.figures import amount, percent, rounded
from treewright.show.text import significance


class Summary(NamedTuple):
    """``label`` is ``None`` for a mean. ``depth`` is that of its colour, and ``share`` its part of all rows."""

    answer: str
    quality: str
    label: int | None
    depth: float
    share: float

    @property
    def size(self) -> str:
        return f"{percent(self.share)} of rows" if self.share else "no rows"

    @property
    def figures(self) -> tuple[str, ...]:
        return (self.quality, self.size) if self.quality else (self.size,)

    def hue(self, hues: dict[int, str]) -> str:
        return HUES[0] if self.label is None else hues.get(self.label, GREY)

    def fill(self, hues: dict[int, str]) -> str:
        return tint(self.hue(hues), self.depth)


class Summaries:
    """The figures are those of the table of rules: they count training rows, whatever their weights."""

    def __init__(self, body: Tree | RuleSet) -> None:
        self.body = body
        self.n_rows = float((body.class_counts[0] if isinstance(body, Tree) else body.row_totals).sum())
        self.extremes = (float(body.answers.min()), float(body.answers.max()))

    @property
    def note(self) -> str:
        return f"Figures are for the {amount(self.n_rows, ',')} training {'row' if self.n_rows == 1 else 'rows'}."

    def __getitem__(self, index: int) -> Summary:
        return self.of([index])

    def __iter__(self) -> Iterator[Summary]:
        """That of each node or rule in turn."""
        counts, answers = self.body.class_counts, self.body.answers
        return map(self._summary, range(len(answers)), answers.tolist(), counts.sum(axis=1).tolist(), counts)

    def of(self, indices: Sequence[int]) -> Summary:
        """Several nodes together have an answer only if they share it."""
        counts, answers = self.body.class_counts[list(indices)].sum(axis=0), self.body.answers[list(indices)]
        if (answers != answers[0]).any():
            return Summary("various", "", -1, 0.0, float(counts.sum()) / self.n_rows)
        return self._summary(indices[0], answers[0].item(), float(counts.sum()), counts)

    def _summary(self, index: int, answer: Any, rows: float, counts: Array) -> Summary:
        body, share = self.body, rows / self.n_rows
        if isinstance(body, Tree) and body.schema.target.is_numeric:
            low, high = self.extremes
            depth = (answer - low) / (high - low) if high > low else 0.5
            return Summary(rounded(answer, 4), f"sd {rounded(body.spreads[index], 3)}", None, depth, share)
        confidence = float(counts[answer]) / rows if rows else 0.0
        name, quality = printable(body.schema.target.classes[answer]), f"{percent(confidence)} right" if rows else ""
        return Summary(name, quality, answer, depth_of_confidence(confidence), share)


def about_test(tree: Tree, index: int) -> Iterator[str]:
    """What follows the name of its column."""
    if figure := significance(tree, index):
        yield figure
    if len(surrogates := tree.surrogates_of(index)):
        yield f"stand-in: {column_name(tree, surrogates[0])}"


def marked_for_unknowns(tree: Tree, *, even_if_named: bool = False) -> Array:
    """Whether each node is where unknown values go from its parent, and its condition does not say so."""
    tests = ~tree.is_leaf & (tree.nodes["unknown"] >= 0) & (even_if_named | ~tree.nodes["names_unknown"])
    is_marked = np.zeros(len(tree), bool)
    is_marked[(tree.nodes["first_child"] + tree.nodes["unknown"])[tests]] = True
    return is_marked


def unknown_notes(tests: Array) -> Iterator[str]:
    if tests["n_surrogates"].any():
        yield "For an unknown value, stand-in columns are tried first, from the one shown."
    if (tests["unknown"] == STAYS).any():
        yield "At a test with the mark in its box, a row whose value is unknown stops, and gets that node's answer."
    if (is_shared := tests["unknown"] == NO_BRANCH).any():
        start = "A" if is_shared.all() else "Unless its way is shown, a"
        yield f"{start} row whose value is unknown is shared among the branches."


def rule_set_notes(rule_set: RuleSet) -> list[str]:
    voting = "Every rule that a row meets votes for its class, by its confidence."
    way = voting if rule_set.voting else "The first rule that a row meets decides it."
    return [way, "An unknown value meets no condition that does not name it."]
