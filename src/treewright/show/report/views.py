"""What the report shows of one tree or rule set: see tree.js and rules.js."""

from typing import Any

import numpy as np

from treewright.model.nodes import STAYS
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.colours import hues_of, legend_of
from treewright.show.conditions import column_name, edge_condition, printable
from treewright.show.rules import cell_text, rule_table
from treewright.show.summaries import Summaries, about_test, marked_for_unknowns, rule_set_notes, unknown_notes
from treewright.show.text import opened_tests

DEPTH_OPEN_AT_FIRST, NODES_OPEN_AT_FIRST = 4, 17
COLUMN_MEANINGS = {
    "support": "Support is a rule's share of the training rows.",
    "confidence": "Confidence is the share of its rows that it gets right.",
    "lift": "Lift is that over its class's share of all rows.",
    "probability": "Probability is the model's own figure for its answer.",
    "spread": "Spread is the standard deviation of its rows.",
}


class Phrases(dict[str, int]):
    """Gives each text a position, so that the page holds it once."""

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))


def view_of(member: Tree | RuleSet, name: str, phrases: Phrases) -> dict[str, Any]:
    tree = _tree(member, phrases) if isinstance(member, Tree) else None
    return {"name": name, "numbers": member.numbers.tolist(), "tree": tree, "rules": _rules(member, phrases)}


def _tree(tree: Tree, phrases: Phrases) -> dict[str, Any]:
    target, summaries = tree.schema.target, Summaries(tree)
    hues = hues_of(len(target.classes), np.argsort(-tree.class_counts[0], kind="stable").tolist())
    nodes, all_summaries, tests = tree.nodes, list(summaries), np.flatnonzero(~tree.is_leaf).tolist()
    names, remarks = [""] * len(tree), [""] * len(tree)
    for index in tests:
        names[index], remarks[index] = column_name(tree, nodes[index]), ", ".join(about_test(tree, index))
    texts = {
        "condition": ["", *(edge_condition(tree, index) for index in range(1, len(tree)))],
        "column": names,
        "about": remarks,
        "answer": [summary.answer for summary in all_summaries],
        "figures": [", ".join(summary.figures) for summary in all_summaries],
        "fill": [summary.fill(hues) for summary in all_summaries],
        "hue": [summary.hue(hues) for summary in all_summaries],
    }
    figures = {
        "number": tree.numbers.tolist(),
        "first": nodes["first_child"].tolist(),
        "nBranches": nodes["n_branches"].tolist(),
        "leaves": tree.leaves_below.tolist(),
        "share": [round(summary.share, 3) for summary in all_summaries],
        "takesUnknowns": marked_for_unknowns(tree).astype(int).tolist(),
        "keepsUnknowns": (~tree.is_leaf & (nodes["unknown"] == STAYS)).astype(int).tolist(),
    }
    rows = zip(zip(*texts.values(), strict=True), zip(*figures.values(), strict=True), strict=True)
    depth = "a higher mean" if target.is_numeric else "more rows right"
    notes = [f"Deeper colour means {depth}, and wider lines more rows.", summaries.note]
    return {
        "fields": [*texts, *figures],
        "nodes": [[*map(phrases.__getitem__, words), *numbers] for words, numbers in rows],
        "open": np.flatnonzero(opened_tests(tree, DEPTH_OPEN_AT_FIRST, NODES_OPEN_AT_FIRST)).tolist() or [0],
        "legend": [] if target.is_numeric else legend_of(target, hues, tree.answers.tolist()),
        "note": " ".join([*notes, *unknown_notes(tree.nodes[~tree.is_leaf])]),
    }


def _rules(member: Tree | RuleSet, phrases: Phrases) -> dict[str, Any]:
    table = rule_table(member)
    columns: list[dict[str, Any]] = []
    for name, array in table.items():
        values = array.tolist()
        if name == "conditions":
            # The script joins the pieces again, so it does not matter if a name holds the word.
            columns.append({"name": name, "texts": [[phrases[p] for p in text.split(" and ")] for text in values]})
        elif name == "answer":
            columns.append({"name": name, "texts": [phrases[printable(value)] for value in values]})
        else:
            keys = [value if isinstance(value, int) else float(f"{value:.8g}") for value in values]
            columns.append({"name": name, "texts": [phrases[cell_text(name, v)] for v in values], "values": keys})
    notes = rule_set_notes(member) if isinstance(member, RuleSet) else ["Each rule is a leaf, under its number."]
    return {
        "columns": columns,
        "note": " ".join([*notes, *(COLUMN_MEANINGS[n] for n in table if n in COLUMN_MEANINGS)]),
    }
