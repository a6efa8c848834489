"""A tree in Graphviz's language."""

from treewright.model.paths import Paths
from treewright.model.tree import Tree
from treewright.show.conditions import branch_label, column_name
from treewright.show.summaries import Summaries

# Graphviz reads no quoted text of over 16,384 bytes, but joins parts.
CHARACTERS_IN_PART = 2000


def dot_of(tree: Tree, title: str) -> str:
    """Write a tree as DOT source. Nodes have the numbers and the words of the text."""
    lines = ["digraph tree {", f"  graph [label={_label(title)}, labelloc=t, ordering=out];", "  node [shape=box];"]
    paths, summaries, numbers, parents = Paths(tree), Summaries(tree), tree.numbers.tolist(), tree.parents.tolist()
    for index in tree.preorder():
        number, is_leaf = numbers[index], not tree.children(index)
        heading = summaries.answer(index) if is_leaf else column_name(tree.schema, tree.split_columns[index])
        words = f"{number}) {heading} {summaries.line(index, as_test=not is_leaf)}"
        lines.append(f"  {number} [label={_label(words)}{', style=rounded' * is_leaf}];")
        if index:
            lines.append(f"  {numbers[parents[index]]} -> {number} [label={_label(branch_label(paths, index))}];")
    return "\n".join([*lines, "}", ""])


def _label(text: str) -> str:
    """Graphviz gives a meaning to backslashes and to HTML's entities."""
    parts = (text[at : at + CHARACTERS_IN_PART] for at in range(0, len(text), CHARACTERS_IN_PART))
    return " + ".join(
        '"' + part.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"' for part in parts
    )
