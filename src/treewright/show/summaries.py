"""What a picture or the report says of a node or a rule."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treewright.kernels import Array
from treewright.model.nodes import NO_BRANCH, STAYS
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.colours import GREY, HUES, depth_of_confidence, tint
from treewright.show.conditions import printable
from treewright.show.text import amount, rounded, significance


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

    def of(self, indices: Sequence[int]) -> Summary:
        """Several nodes together have an answer only if they share it."""
        body, target = self.body, self.body.schema.target
        counts, answers = body.class_counts[list(indices)].sum(axis=0), body.answers[list(indices)]
        rows, answer = float(counts.sum()), answers[0].item()
        if (answers != answer).any():
            return Summary("various", "", -1, 0.0, rows / self.n_rows)
        if target.is_numeric:
            low, high = self.extremes
            depth = (answer - low) / (high - low) if high > low else 0.5
            return Summary(
                rounded(answer, 4), f"sd {rounded(self.spread(indices[0]), 3)}", None, depth, rows / self.n_rows
            )
        confidence = float(counts[answer]) / rows if rows else 0.0
        quality = f"{percent(confidence)} right" if rows else ""
        name = printable(target.classes[answer])
        return Summary(name, quality, answer, depth_of_confidence(confidence), rows / self.n_rows)

    def spread(self, index: int) -> float:
        assert isinstance(self.body, Tree)
        node = self.body.nodes[index]
        return float(np.sqrt(node["squares"] / (node["weight"] or 1)))


def about_test(tree: Tree, index: int) -> Iterator[str]:
    """What follows the name of its column."""
    if figure := significance(tree, index):
        yield figure
    if len(surrogates := tree.surrogates_of(index)):
        yield f"stand-in: {printable(tree.schema.columns[surrogates['column'][0]].name)}"


def takes_unknowns(tree: Tree, siblings: Sequence[int]) -> bool:
    """Whether unknown values go to one of them, and no condition says so."""
    test = tree.nodes[tree.parents[siblings[0]]]
    is_named = test["names_unknown"] and len(siblings) == 1
    return bool(test["unknown"] >= 0 and test["first_child"] + test["unknown"] in siblings and not is_named)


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


def percent(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0.001 <= share < 0.0095 or 0.99 < share <= 0.999:
        return f"{share:.1%}"
    return "<0.1%" if 1e-9 < share < 0.001 else ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{share:.{decimals}%}"
