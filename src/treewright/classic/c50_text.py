"""Trees and rules as C5.0 prints them, with its ways of writing figures and values."""

import math
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from treewright.data.readers.c45.names import Names
from treewright.data.schema import EPOCH, Schema
from treewright.learn.c50.trees import has_not_applicable
from treewright.model.firing import ABOVE, AMONG, NOT_APPLICABLE
from treewright.model.nodes import NOT_APPLICABLE_BRANCH
from treewright.model.paths import condition_of_branch
from treewright.model.rules import Condition, RuleSet
from treewright.model.splits import Split
from treewright.model.tree import Tree
from treewright.prune.error_based.policy import EMPTY

LINE_WIDTH = 80
OPEN, CLOSED, FIRST = ":   ", "    ", ":..."
LEAST_SHOWN_NOT_APPLICABLE = 0.01
# The width that is allowed for a threshold of each form: hard, and soft.
_THRESHOLD_WIDTHS = {"continuous": (4, 11), "date": (10, 23), "time": (8, 19), "timestamp": (19, 41)}
TAB = 8


def weight_text(weight: float) -> str:
    """A weight to one decimal, rounded from 32 bits."""
    return f"{round(float(np.float32(10) * np.float32(weight))) / 10:.1f}".removesuffix(".0")


class Vocabulary:
    """The names of a model's columns, levels and classes, and the way that each column's numbers are written."""

    def __init__(self, schema: Schema, names: Names) -> None:
        self.columns = schema.columns
        self.classes = [str(label) for label in schema.target.classes]
        self.forms = [attribute.form for attribute in names.usable]

    def levels(self, column: int, codes: tuple[int, ...]) -> list[str]:
        """The names of some of a column's levels."""
        return [str(self.columns[column].levels[code]) for code in codes]

    def number(self, column: int, value: float) -> str:
        """A threshold in its column's form: a number, a date, a time or a timestamp."""
        form = self.forms[column]
        if form == "continuous":
            return f"{value:.7g}"
        day, _, time = (EPOCH + timedelta(seconds=round(value))).isoformat().replace("-", "/").partition("T")
        return {"date": day, "time": time}.get(form, f"{day} {time}")

    def short_set(self, column: int, codes: tuple[int, ...]) -> str | None:
        """The words for one value, or for a run of ordered ones."""
        described, values = self.columns[column], self.levels(column, codes)
        if len(values) == 1:
            return f"{described.name} = {values[0]}"
        if described.ordered and values and codes[-1] - codes[0] < len(codes):
            return f"{described.name} in [{values[0]}-{values[-1]}]"
        return None


def tree_text(tree: Tree, words: Vocabulary) -> Iterator[str]:
    """A tree as C5.0 prints it. A subtree that would run off the page is put off until the end."""
    printer = _C50Printer(tree, words)
    yield "\nDecision tree:\n"
    if len(tree) == 1:
        yield f"{printer.leaf(0)}\n"
        return
    for number, root in enumerate(printer.roots):
        if number:
            yield f"\nSubTree [S{number}]\n"
        yield f"{''.join(printer.subtree(root))}\n"


class _C50Printer:
    def __init__(self, tree: Tree, words: Vocabulary) -> None:
        self.tree, self.words, self.roots = tree, words, [0]
        labels = [tree.node(index).label for index in range(len(tree))]
        self.weights, self.labels = tree.weights.tolist(), [words.classes[label] for label in labels]
        self.errors = (tree.weights - tree.class_weights[np.arange(len(tree)), labels]).tolist()
        self.splits = {index: tree.split(index) for index in np.flatnonzero(~tree.is_leaf).tolist()}
        heights = np.zeros(len(tree), int)
        for level in reversed(tree.levels[1:]):
            np.maximum.at(heights, tree.parents[level], heights[level] + 1)
        self.heights = heights.tolist()

    def leaf(self, index: int) -> str:
        errors = f"/{weight_text(self.errors[index])}" if self.errors[index] >= EMPTY else ""
        return f" {self.labels[index]} ({weight_text(self.weights[index])}{errors})"

    def subtree(self, root: int) -> Iterator[str]:
        waiting = self._lines_of(root, "")
        while waiting:
            index, line, below = waiting.pop()
            yield f"\n{line}:"
            if not self.heights[index]:
                yield self.leaf(index)
            elif len(below) + self._width(index) > LINE_WIDTH:
                yield f" [S{len(self.roots)}]"
                self.roots.append(index)
            else:
                waiting += self._lines_of(index, below)

    def _lines_of(self, index: int, indent: str) -> list[tuple[int, str, str]]:
        """Each branch's node, its line, and the indent of the lines below it; the last branch first."""
        children = self._shown_children(index)
        empty = [child for child in children if self.weights[child] == 0]
        order = [*reversed(empty), *sorted((c for c in children if self.weights[c]), key=self.heights.__getitem__)]
        lines = []
        for child in order:
            start = indent[: -len(FIRST)] + FIRST if indent and child == order[0] else indent
            is_last = child == order[-1]
            wrapped = indent + (CLOSED if is_last and not self.heights[child] else OPEN)
            line = self._condition(index, child, start, wrapped)
            lines.append((child, line, indent + (CLOSED if is_last else OPEN)))
        return lines[::-1]

    def _shown_children(self, index: int) -> list[int]:
        """List a test's children in C5.0's order. That of N/A comes first, and is left out if it is empty."""
        split, children = self.splits[index], list(self.tree.children(index))
        if split.has_not_applicable:
            children.insert(0, children.pop(NOT_APPLICABLE_BRANCH))
        elif split.kind == "threshold" or not self._opens_with_not_applicable(split):
            return children
        return children[self.weights[children[0]] < LEAST_SHOWN_NOT_APPLICABLE :]

    def _opens_with_not_applicable(self, split: Split) -> bool:
        return has_not_applicable(self.words.columns[split.column]) and self._codes(split, 0) == (0,)

    def _codes(self, split: Split, branch: int) -> tuple[int, ...]:
        return condition_of_branch(self.tree.schema, split, branch).levels

    def _condition(self, index: int, child: int, start: str, wrapped: str) -> str:
        split, branch = self.splits[index], self.tree.children(index).index(child)
        column = split.column
        name, number = self.words.columns[column].name, self.words.number
        if split.kind == "threshold":
            if branch == NOT_APPLICABLE_BRANCH:
                return f"{start}{name} = N/A"
            threshold = number(column, split.threshold)
            if not split.soft_bounds:
                return f"{start}{name} {'>' if branch else '<='} {threshold}"
            return f"{start}{name} {'>=' if branch else '<='} {number(column, split.soft_bounds[branch])} ({threshold})"
        codes = self._codes(split, branch)
        if short := self.words.short_set(column, codes):
            return start + short
        lines, values = [f"{start}{name} in {{"], self.words.levels(column, codes)
        first_column = len(lines[0])
        for place, value in enumerate(values):
            is_last = place == len(values) - 1
            after = self._width_of_leaf(index, child) if is_last and not self.heights[child] else 1
            if place and len(lines[-1]) + len(value) + after + 1 > LINE_WIDTH:
                lines.append(wrapped.ljust(first_column))
            lines[-1] += value if is_last else f"{value},"
        return "\n".join(lines) + "}"

    def _width_of_leaf(self, index: int, child: int) -> int:
        """Guess the width of a leaf's text as C5.0 does, from the figures of the test above it."""
        errors = self.tree.node(index).estimated_errors if self.tree.decision.costs is None else self.errors[index]
        width = 5 + len(self.labels[child]) + _digits(self.weights[index])
        return width + (1 + _digits(errors) if errors >= EMPTY else 0)

    def _width(self, index: int) -> int:
        """C5.0's guess at the longest line of a test."""
        split, first = self.splits[index], self.tree.children(index).start
        column, extra = split.column, 1 if split.kind == "values" else 6
        widest = 0 if split.kind == "threshold" else len("N/A") + extra
        for child in self._shown_children(index):
            if split.kind == "threshold":
                width = _THRESHOLD_WIDTHS[self.words.forms[column]][bool(split.soft_bounds)]
            else:
                width = max(map(len, self.words.levels(column, self._codes(split, child - first))), default=0) + extra
            widest = max(widest, width + (0 if self.heights[child] else len(self.labels[child]) + 6))
        return len(self.words.columns[column].name) + 4 + widest


def _digits(figure: float) -> int:
    return 3 if figure < 10 else int(3 + math.log10(figure - 1))


def rules_text(rule_set: RuleSet, words: Vocabulary, n_cases: int, trial: int | None) -> Iterator[str]:
    """A set of rules as C5.0 prints it. Under boosting, each rule's number starts with the ``trial``."""
    yield "\nRules:\n"
    for index in range(len(rule_set) - 1):
        conditions, label, vote = rule_set.rule(index)
        weight, right = rule_set.class_weights[index].sum(), rule_set.class_weights[index, label]
        errors = f"/{weight_text(weight - right)}" if weight - right > 0.1 else ""
        lift = np.float32((right + 1) / (weight + 2)) / np.float32(max(rule_set.class_totals[label] / n_cases, 1e-30))
        number = index + 1 if trial is None else f"{trial}/{index + 1}"
        yield f"\nRule {number}: ({weight_text(weight)}{errors}, lift {lift:.1f})\n"
        yield from (f"\t{_condition_text(condition, words)}\n" for condition in conditions)
        yield f"\t->  class {words.classes[label]}  [{vote:.3f}]\n"
    yield f"\nDefault class: {words.classes[rule_set.default_label]}\n"


def _condition_text(condition: Condition, words: Vocabulary) -> str:
    column = condition.column
    name = words.columns[column].name
    if condition.kind == NOT_APPLICABLE:
        return f"{name} = N/A"
    if condition.kind != AMONG:
        return f"{name} {'>' if condition.kind == ABOVE else '<='} {words.number(column, condition.threshold)}"
    if short := words.short_set(column, condition.levels):
        return short
    first, *others = words.levels(column, condition.levels)
    text = f"{name} in {{{first}"
    indent = TAB + len(text) - len(first)
    length = indent + len(first)
    for value in others:
        length += 2 + len(value)
        if length >= LINE_WIDTH:
            text, length = f"{text},\n{' ' * indent}{value}", indent + len(value)
        else:
            text += f", {value}"
    return text + "}"
