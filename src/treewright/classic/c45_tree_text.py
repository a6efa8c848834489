"""A tree as Release 8 prints it."""

from collections.abc import Iterator

from treewright.data.schema import Column, Schema
from treewright.model.nodes import TOLERANCE
from treewright.model.paths import condition_of_branch
from treewright.model.splits import Split
from treewright.model.tree import Node, Tree

WIDTH = 80
INDENT = "|   "
# Release 8 prints [S??] for any further subtree and never shows it. The report has to match, so we do too.
MOST_SUBTREES = 99


def classic_tree_text(tree: Tree, root: int = 0) -> str:
    """The tree below ``root`` as Release 8 prints it, with wide subtrees put off until the end."""
    return "".join(_pieces(tree.node(root)))


def byte_length(text: str) -> int:
    """The width of a text as a C program counts it."""
    return len(text.encode(errors="surrogateescape"))


def bounds_of(split: Split) -> tuple[float, float]:
    """A threshold's soft bounds as Release 8 holds them: the threshold twice, if it is hard."""
    return split.soft_bounds or (split.threshold, split.threshold)


def _pieces(root: Node) -> Iterator[str]:
    roots = [root]
    yield "Decision Tree:\n"
    for number, node in enumerate(roots):
        if number:
            yield f"\n\nSubtree [S{number}]\n"
        yield from _subtree(node, roots)
        yield "\n"
    yield "\n"


def _subtree(root: Node, roots: list[Node]) -> Iterator[str]:
    """The lines below a node. A subtree that is too wide is added to ``roots`` instead."""
    waiting = [(root, 0, "")]
    while waiting:
        node, depth, line = waiting.pop()
        yield line
        if node.is_leaf:
            errors = f"/{node.estimated_errors:.1f}" if node.estimated_errors > TOLERANCE else ""
            yield f" {_label(node)} ({node.weight:.1f}{errors})"
            continue
        schema, split, children = node.tree.schema, node.split, node.children
        if not depth or len(INDENT) * depth + _widest_line(schema.columns[split.column], children) <= WIDTH:
            for branch, child in sorted(enumerate(children), key=lambda pair: not pair[1].is_leaf)[::-1]:
                waiting.append((child, depth + 1, f"\n{INDENT * depth}{_heading(schema, split, branch, depth)}"))
        elif len(roots) <= MOST_SUBTREES:
            yield f"[S{len(roots)}]"
            roots.append(node)
        else:
            yield "[S??]"


def _label(node: Node) -> str:
    return str(node.tree.schema.target.classes[node.label])


def _widest_line(column: Column, children: list[Node]) -> int:
    """Guess a test's longest line as Release 8 does: by the k-th declared value, whatever group branch k holds."""
    widths = (
        (byte_length(str(column.levels[branch])) if column.levels else 4)
        + (byte_length(_label(child)) + 6 if child.is_leaf else 0)
        for branch, child in enumerate(children)
    )
    return byte_length(column.name) + 5 + max(widths)


def _heading(schema: Schema, split: Split, branch: int, depth: int) -> str:
    column = schema.columns[split.column]
    if split.kind == "threshold":
        bounds = "[{:g},{:g}]".format(*split.soft_bounds) if split.soft_bounds else ""
        return f"{column.name} {'>' if branch else '<='} {split.threshold:g} {bounds}:"
    first, *others = (str(column.levels[code]) for code in condition_of_branch(schema, split, branch).levels)
    if not others:
        return f"{column.name} = {first}:"
    margin = byte_length(column.name) + 5
    text, used = f"{column.name} in {{{first}", margin + byte_length(first) + 1
    for value in others:
        text += ","
        if used + byte_length(value) + 11 > WIDTH:
            text, used = f"{text}\n{INDENT * depth}{' ' * margin}", margin
        text, used = text + value, used + byte_length(value) + 1
    return text + "}:"
