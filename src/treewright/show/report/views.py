"""What the report shows of one tree or rule set: see tree.js and rules.js."""

from typing import Any

import numpy as np

from treewright.model.paths import Paths
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.colours import hues_of, legend_of, rate_fill, rate_hue
from treewright.show.conditions import branch_label, column_name
from treewright.show.events import event_equation
from treewright.show.figures import figure_name
from treewright.show.report.phrases import Phrases
from treewright.show.rules import OTHERWISE, column_texts, rule_indices, rule_table
from treewright.show.summaries import (
    Summaries,
    about_test,
    keeps_unknowns,
    needs_unknown_mark,
    rule_set_notes,
    unknown_notes,
)
from treewright.show.text import opened_tests

# A small tree is open whole at first, and a larger one near its top.
MOST_NODES_ALL_OPEN, DEPTH_OPEN_AT_FIRST, NODES_OPEN_AT_FIRST = 31, 6, 21
HOW_TO_READ = "Read from the left. Each box stands under the condition that leads to it, and names any next test."
BOX_TERMS = {
    "sd ": "The sd, or standard deviation, is how far a row typically is from the mean.",
    "p = ": "The p-value is how often chance alone would give so strong a link.",
    "p < ": "A p-value below 1e-16 rules out chance as the cause of a link.",
}
COLUMN_MEANINGS = {
    "support": "Support is a rule's share of the training rows.",
    "confidence": "Confidence is the share of its rows that it gets right.",
    "lift": "Lift is that over its answer's share of all rows, so 2 is twice as often.",
    "probability": "Probability is the model's own figure for its answer.",
    "spread": "Spread is the standard deviation: how far its rows typically are from their mean.",
    "weight": "Weight is the total weight of its rows, and all rates and means are weighted.",
    "other_rows": "Other rows do not meet its conditions, but get there by a stand-in or as a share.",
}


def view_of(member: Tree | RuleSet, name: str, phrases: Phrases) -> dict[str, Any]:
    """Gather what the page's scripts show of one tree or rule set."""
    tree = _tree(member, phrases) if isinstance(member, Tree) else None
    return {"name": name, "numbers": member.numbers.tolist(), "tree": tree, "rules": _rules(member, phrases)}


def _tree(tree: Tree, phrases: Phrases) -> dict[str, Any]:
    target, summaries, paths = tree.schema.target, Summaries(tree), Paths(tree)
    hues = hues_of(len(target.classes), np.argsort(-tree.class_counts[0], kind="stable").tolist())
    all_summaries = [summaries[index] for index in range(len(tree))]
    splits = {index: paths.split(index) for index in np.flatnonzero(~tree.is_leaf).tolist()}
    names, remarks, children = [""] * len(tree), [""] * len(tree), list(map(tree.children, range(len(tree))))
    for index, split in splits.items():
        names[index], remarks[index] = column_name(tree.schema, split.column), ", ".join(about_test(tree, split))
        if summaries.rates:
            own = all_summaries[index]
            remarks[index] = "\n".join(filter(None, (own.rate, own.size, remarks[index])))
    texts = {
        "condition": ["", *(branch_label(paths, index, named=False) for index in range(1, len(tree)))],
        "column": names,
        "about": remarks,
        "answer": [summary.heading for summary in all_summaries],
        "figures": [" · ".join(filter(None, (summary.quality, summary.size))) for summary in all_summaries],
        "others": [summary.others for summary in all_summaries],
        "fill": [summary.fill(hues) for summary in all_summaries],
        "hue": [summary.hue(hues) for summary in all_summaries],
    }
    figures = {
        "number": tree.numbers.tolist(),
        "first": [own.start for own in children],
        "nBranches": list(map(len, children)),
        "leaves": tree.leaves_below.tolist(),
        "share": [round(summary.share + summary.other_share, 3) for summary in all_summaries],
        "takesUnknowns": [int(needs_unknown_mark(paths, summaries.coverage, index)) for index in range(len(tree))],
        "keepsUnknowns": [int(index in splits and keeps_unknowns(tree, splits[index])) for index in range(len(tree))],
    }
    rows = zip(zip(*texts.values(), strict=True), zip(*figures.values(), strict=True), strict=True)
    depth = "a higher mean" if target.is_numeric else "more rows right"
    notes = [f"Deeper colour means {depth}, and wider lines more rows.", summaries.note]
    legend = [] if target.is_numeric else legend_of(target, hues, tree.answers.tolist())
    if rates := summaries.rates:
        notes[0] = f"Colour shows the rate of {event_equation(target)}, and wider lines mean more rows."
        marks = {-1.0: "lowest", 0.0: "all rows", 1.0: "highest"}
        ends = zip(marks, (rates.extremes[0], rates.base, rates.extremes[1]), strict=True)
        legend = [(f"{rates.text(rate)} ({marks[at]})", rate_fill(at), rate_hue(at)) for at, rate in ends]
    in_boxes = "\n".join([*remarks, *texts["figures"]])
    notes += [meaning for term, meaning in BOX_TERMS.items() if term in in_boxes]
    limits = (None, None) if len(tree) <= MOST_NODES_ALL_OPEN else (DEPTH_OPEN_AT_FIRST, NODES_OPEN_AT_FIRST)
    return {
        "fields": [*texts, *figures],
        "nodes": [[*map(phrases.__getitem__, words), *numbers] for words, numbers in rows],
        "open": np.flatnonzero(opened_tests(tree, *limits)).tolist() or [0],
        "legend": legend,
        "coloursTests": summaries.rates is not None,
        "note": " ".join([HOW_TO_READ, *notes, *unknown_notes(tree, list(splits.values()))]),
    }


def _rules(member: Tree | RuleSet, phrases: Phrases) -> dict[str, Any]:
    table = rule_table(member, whole=False)
    columns: list[dict[str, Any]] = []
    for name, array in table.items():
        values = array.tolist()
        if name == "conditions":
            columns.append({"name": name, "texts": phrases.of_segments(member, rule_indices(member), OTHERWISE)})
            continue
        columns.append({"name": figure_name(name), "texts": [phrases[text] for text in column_texts(table, name)]})
        if name != "answer" or member.schema.target.is_numeric:
            digits = 15 if name in ("answer", "mean") else 8
            columns[-1]["values"] = [v if isinstance(v, int) else float(f"{v:.{digits}g}") for v in values]
    about_leaves = ["Each rule is a leaf of the tree, and its number opens it there."]
    notes = rule_set_notes(member) if isinstance(member, RuleSet) else about_leaves
    meanings = (COLUMN_MEANINGS[name] for name in table if name in COLUMN_MEANINGS)
    return {"columns": columns, "note": " ".join([*notes, *meanings])}
