"""Rules and their evaluation, as Release 8 prints them."""

from collections.abc import Iterable, Iterator, Sequence

from treewright.classic.c45_report import matrix
from treewright.data.schema import Schema
from treewright.evaluation.confusion import Truth
from treewright.learn.c45_rules.ordering import RuleScores
from treewright.model.firing import AMONG, AT_MOST
from treewright.model.rules import Condition, Rule

_SCORES_HEADING = """
Rule  Size  Error  Used  Wrong\t          Advantage
----  ----  -----  ----  -----\t          ---------
"""


def condition_text(condition: Condition, schema: Schema) -> str:
    """One condition of a rule, such as ``age > 30``."""
    column = schema.columns[condition.column]
    if condition.kind != AMONG:
        return f"{column.name} {'<=' if condition.kind == AT_MOST else '>'} {condition.threshold:g}"
    values = ", ".join(str(column.levels[level]) for level in condition.levels)
    return f"{column.name} = {values}" if len(condition.levels) == 1 else f"{column.name} in {{{values}}}"


def listing(numbered_rules: Iterable[tuple[int, Rule]], default: int, schema: Schema) -> Iterator[str]:
    """The rules with their accuracies, and then the default class."""
    for number, rule in numbered_rules:
        yield f"\nRule {number}:\n"
        yield from (f"    \t{condition_text(condition, schema)}\n" for condition in rule.conditions)
        yield f"\t->  class {schema.target.classes[rule.label]}  [{100 * rule.confidence:.1f}%]\n"
    yield f"\nDefault class: {schema.target.classes[default]}\n"


def evaluation(rounds_by_list: Sequence[Iterable[RuleScores]], truth: Truth, is_training: bool) -> Iterator[str]:
    """How each list of rules does on some cases, rule by rule.

    A list has more than one round of scores if rules were dropped. The last list is the one saved.
    """
    n_lists, n_rows, results = len(rounds_by_list), len(truth.labels), []
    for number, rounds in enumerate(rounds_by_list):
        is_saved, has_dropped = number == n_lists - 1, False
        if n_lists > 1:
            yield "\nComposite ruleset:\n" if is_saved else f"\nRuleset {number}:\n"
        for scores in rounds:
            yield from _scores(scores, truth)
            if is_training and scores.harmful:
                has_dropped = True
                yield f"\nDrop rule {scores.harmful.number}\n"
        errors = truth.errors(scores.answers)
        results.append((len(scores.rules), errors))
        yield f"\nTested {n_rows}, errors {errors} ({100 * errors / n_rows:.1f}%){'   <<' if is_saved else ''}\n"
        if is_saved or has_dropped:
            yield from matrix(truth, scores.answers)
    if n_lists > 1:
        yield from _summary(results, n_rows)


def _scores(scores: RuleScores, truth: Truth) -> Iterator[str]:
    yield _SCORES_HEADING
    counts = (weights.astype(int).tolist() for weights in (scores.used, scores.wrong, scores.better, scores.worse))
    for rule, used, wrong, better, worse in zip(scores.rules, *counts, strict=True):
        if used:
            yield (
                f"{rule.number:4d}{len(rule.conditions):6d}{100 * rule.error:6.1f}%{used:6d}{wrong:7d} "
                f"({100 * wrong / used:.1f}%)\t{better - worse:6d} ({better}|{worse}) \t{truth.classes[rule.label]}\n"
            )


def _summary(results: list[tuple[int, int]], n_rows: int) -> Iterator[str]:
    yield "\nTrial   Size      Errors\n-----   ----      ------\n"
    for number, (size, errors) in enumerate(results):
        name = "**" if number == len(results) - 1 else number
        yield f"{name:>4}    {size:4d}  {errors:3d}({100 * errors / n_rows:4.1f}%)\n"
    mean_size, mean_errors = (sum(figures) / len(results) for figures in zip(*results, strict=True))
    yield f"\t\t\t\tAv size = {mean_size:.1f},  av errors = {mean_errors:.1f} ({100 * mean_errors / n_rows:.1f}%)\n"
