"""The picture of a set of rules: one line for each, from its conditions to its answer."""

import numpy as np

from treewright.errors import counted
from treewright.model.paths import rule_constraints
from treewright.model.rules import RuleSet
from treewright.show.colours import FAINT, GREY, INK, LINE, hues_of
from treewright.show.conditions import NO_CONDITIONS, constraint_text
from treewright.show.figures import amount, percent
from treewright.show.pictures.page import MARGIN, class_keys, confidence_key, page, rate_key
from treewright.show.pictures.scene import NOTE, PLAIN, SMALL, STRONG, Box, Scene, boxed, flowed, in_a_row, paragraph
from treewright.show.rules import OTHERWISE
from treewright.show.summaries import Summaries, rule_set_notes

ANSWER_WIDTH = 170
BAR_WIDTH = 80
GAP = 16
PADDING = 5
HEIGHT_OF_TITLE_AND_NOTES = 170
WIDTH_OF_OTHER_COLUMNS = 440
MOST_RULES = 1_000


def rules_scene(
    rule_set: RuleSet, title: str, size: tuple[float, float], most: int | None, lit: list[int], notes: tuple[str, ...]
) -> Scene:
    """Lay out a set of rules.

    Shows ``most`` rules, or as many as fit: those with most rows, the default, and those that are ``lit``.
    """
    summaries, default = Summaries(rule_set), len(rule_set) - 1
    width = min(max(size[0] - 2 * MARGIN - WIDTH_OF_OTHER_COLUMNS, 240), 640)
    conditions = {index: _conditions(rule_set, index, width) for index in (default, *lit)}
    height = HEIGHT_OF_TITLE_AND_NOTES
    for index in np.argsort(-summaries.coverage.weights[:-1], kind="stable")[: most or MOST_RULES].tolist():
        own = _conditions(rule_set, index, width)
        height += int(max(own.height, 22)) + 2 * PADDING
        if most is None and height > size[1] and len(conditions) > 2:
            break
        conditions[index] = own
    labels = rule_set.answers[list(conditions)].tolist()
    hues = hues_of(len(rule_set.class_totals), labels)
    widest = max(summaries[index].share for index in conditions) or 1.0
    is_weighted = summaries.coverage.is_weighted
    rates, target = summaries.rates, rule_set.schema.target
    headings = ["rule", "if", "then", "rate" if rates else "right"]
    headings += ["share of weight", "rows"] if is_weighted else ["share of rows"]
    rows = [[paragraph(heading, NOTE) for heading in headings]]
    for index in sorted(conditions):
        summary = summaries[index]
        answer = paragraph(summary.answer, STRONG, ANSWER_WIDTH, "center", most_lines=3)
        quality = summary.rate if rates else summary.quality.removesuffix(" right")
        bar = [Box(0, 0, BAR_WIDTH, 9, FAINT), Box(0, 0, BAR_WIDTH * summary.share / widest, 9, GREY)]
        rows.append(
            [
                paragraph(str(rule_set.numbers[index]), PLAIN),
                conditions[index],
                boxed(answer, Box(8, 3, 0, 0, summary.fill(hues), summary.hue(hues), 6)),
                paragraph(quality or "-", PLAIN, ANSWER_WIDTH),
                in_a_row([Scene(BAR_WIDTH, 9, [*bar]), paragraph(percent(summary.share), PLAIN)], 6),
                *[paragraph(amount(summaries.coverage.rows[index], ","), PLAIN)] * is_weighted,
            ]
        )
    table = _table(rows, [1 + sorted(conditions).index(index) for index in lit])
    legend = [rate_key(target, rates)] if rates else [*class_keys(target, hues, labels), confidence_key()]
    notes += tuple(rule_set_notes(rule_set))
    if n_hidden := len(rule_set) - len(conditions):
        notes += (f"Not shown: the {counted(n_hidden, 'rule')} with fewest rows, of {default:,}.",)
    return page(table, title, legend, [*notes, summaries.note])


def _conditions(rule_set: RuleSet, index: int, width: float) -> Scene:
    chips: list[Scene] = []
    for constraint in rule_constraints(rule_set, index):
        words = paragraph(constraint_text(constraint, rule_set.schema), PLAIN, width - 45)
        chip = boxed(words, Box(6, 2, 0, 0, FAINT, radius=4))
        chips.append(in_a_row([paragraph("and", NOTE), chip], 5) if chips else chip)
    return flowed(chips, width, 5) if chips else paragraph(OTHERWISE if index else NO_CONDITIONS, SMALL)


def _table(rows: list[list[Scene]], lit: list[int]) -> Scene:
    widths = [max(cell.width for cell in column) + GAP for column in zip(*rows, strict=True)]
    table = Scene(sum(widths))
    for place, row in enumerate(rows):
        top, height = table.height, max(cell.height for cell in row) + 2 * PADDING
        for column, cell in enumerate(row):
            table.put(cell, GAP / 2 + sum(widths[:column]), top + (height - cell.height) / 2)
        table.height = top + height
        table.add(Box(0, table.height - 0.6, table.width, 0.6, LINE))
        if place in lit:
            table.add(Box(0, top, table.width, height, None, INK, 4, 2.2))
    return table
