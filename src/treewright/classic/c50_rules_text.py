"""A set of rules as C5.0 prints it."""

from collections.abc import Iterator

import numpy as np

from treewright.classic.c50_wording import LINE_WIDTH, Vocabulary, weight_text
from treewright.model.rules import ABOVE, AMONG, NOT_APPLICABLE, Condition, RuleSet

TAB = 8


def rules_text(rule_set: RuleSet, words: Vocabulary, n_cases: int, trial: int | None) -> Iterator[str]:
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
