"""A tree in Graphviz's language."""

import numpy as np

from treewright.model.tree import Tree
from treewright.show.conditions import column_name, condition
from treewright.show.figures import amount
from treewright.show.text import answer_texts

# Graphviz reads no quoted text of over 16,384 bytes, but joins parts.
CHARACTERS_IN_PART = 2000


def dot_of(tree: Tree, title: str) -> str:
    """Nodes have the numbers and the words of the text."""
    lines = ["digraph tree {", f"  graph [label={_label(title)}, labelloc=t, ordering=out];", "  node [shape=box];"]
    rows, numbers, parents = tree.class_counts.sum(axis=1).tolist(), tree.numbers.tolist(), tree.parents.tolist()
    leaves = np.flatnonzero(tree.is_leaf)
    answers = dict(zip(leaves.tolist(), answer_texts(tree, leaves), strict=True))
    for index in tree.preorder():
        number, is_leaf = numbers[index], index in answers
        words = answers[index] if is_leaf else f"{column_name(tree, tree.nodes[index])} ({amount(rows[index])})"
        lines.append(f"  {number} [label={_label(f'{number}) {words}')}{', style=rounded' * is_leaf}];")
        if index:
            lines.append(f"  {numbers[parents[index]]} -> {number} [label={_label(condition(tree, index))}];")
    return "\n".join([*lines, "}", ""])


def _label(text: str) -> str:
    """Graphviz gives a meaning to backslashes and to HTML's entities."""
    parts = (text[at : at + CHARACTERS_IN_PART] for at in range(0, len(text), CHARACTERS_IN_PART))
    return " + ".join(
        '"' + part.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"' for part in parts
    )
