"""A tree in Graphviz's language."""

from treewright.model.tree import Tree
from treewright.show.conditions import condition, printable
from treewright.show.text import amount, leaf_text

# Graphviz reads no quoted text of over 16,384 bytes, but joins parts.
CHARACTERS_IN_PART = 2000


def dot_of(tree: Tree, title: str) -> str:
    """Nodes have the numbers and the words of the text."""
    lines = ["digraph tree {", f"  graph [label={_label(title)}, labelloc=t, ordering=out];", "  node [shape=box];"]
    rows, numbers = tree.class_counts.sum(axis=1), tree.numbers
    for index in tree.preorder():
        if tree.children(index):
            name = printable(tree.schema.columns[tree.nodes["column"][index]].name)
            look = f"label={_label(f'{numbers[index]}) {name} ({amount(rows[index])})')}"
        else:
            look = f"label={_label(f'{numbers[index]}) {leaf_text(tree, index, rows[index])}')}, style=rounded"
        lines.append(f"  {numbers[index]} [{look}];")
        if index:
            lines.append(
                f"  {numbers[tree.parents[index]]} -> {numbers[index]} [label={_label(condition(tree, index))}];"
            )
    return "\n".join([*lines, "}", ""])


def _label(text: str) -> str:
    """Graphviz gives a meaning to backslashes and to HTML's entities."""
    parts = (text[at : at + CHARACTERS_IN_PART] for at in range(0, len(text), CHARACTERS_IN_PART))
    return " + ".join('"' + part.translate({92: "\\\\", 34: '\\"', 38: "&amp;"}) + '"' for part in parts)
