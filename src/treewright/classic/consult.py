"""The ``consult`` command: classify cases with a saved tree, asking for each value when it is needed."""

from collections.abc import Iterator, Sequence

import numpy as np

from treewright.classic.c45_files import load_tree
from treewright.classic.c45_tree_text import bounds_of, classic_tree_text
from treewright.classic.command import Given, banner, run_command
from treewright.classic.dialogue import FLAGS, Dialogue, Span, share_below
from treewright.classic.stems import DEFAULT_STEM, read_names
from treewright.model.nodes import NO_BRANCH, TOLERANCE
from treewright.model.tree import Node, Tree
from treewright.runtime import Array
from treewright.show.conditions import condition

NEGLIGIBLE = 0.01


def main(arguments: Sequence[str] | None = None) -> None:
    """Run ``consult``, until the user quits."""
    heading = banner("C4.5 [release 8] decision tree interpreter")
    run_command("consult", heading, FLAGS, _session, arguments, echoes=False)


def _session(given: Given) -> Iterator[str]:
    stem = given.get("f", DEFAULT_STEM)
    tree = load_tree(stem, read_names(stem))
    if "t" in given:
        yield f"\n{classic_tree_text(tree)}"
    dialogue = Dialogue(tree.schema)
    for _ in dialogue.cases():
        votes, floors = np.zeros((2, len(tree.schema.target.classes)))
        waiting = [(tree.node(0), 1.0)]
        while waiting:
            node, weight = waiting.pop()
            if "v" in given and node.index:
                yield f"\t{condition(tree, node.index)}: weight {weight:.2f}\n"
            if not node.is_leaf:
                shares = zip(node.children, _shares(node, dialogue).tolist(), strict=True)
                waiting += reversed([(child, weight * share) for child, share in shares if share > 0])
                continue
            votes += weight * tree.probabilities[node.index]
            if node.weight > 0:
                floors[node.label] += weight * (1 - node.estimated_errors / node.weight)
        yield from _decision(tree, votes, floors)


def _shares(node: Node, dialogue: Dialogue) -> Array:
    """How a case is divided among the branches of a test."""
    split = node.split
    answer = dialogue.answer(split.column, lambda: classic_tree_text(node.tree, node.index))
    if isinstance(answer, Span):
        below = share_below(answer, split.threshold, *bounds_of(split))
        return np.array([share if share > NEGLIGIBLE else 0.0 for share in (below, 1 - below)])
    by_size = np.array([child.weight for child in node.children]) / (node.weight or 1.0)
    if answer is None:
        return by_size
    if split.kind != "groups":
        return np.array(answer)
    shares = np.bincount(np.array(split.groups) - NO_BRANCH, answer, split.n_branches + 1)
    return shares[1:] + shares[0] * by_size


def _decision(tree: Tree, votes: Array, floors: Array) -> Iterator[str]:
    yield "\nDecision:\n"
    doubt = 1 - floors.sum()
    best, *others = np.argsort(-np.round(votes / TOLERANCE), kind="stable").tolist()
    for label in [best, *(other for other in others if len(others) > 1 and votes[other] >= NEGLIGIBLE)]:
        yield f"\t{tree.schema.target.classes[label]}"
        if votes[label] < 1 - NEGLIGIBLE or doubt > NEGLIGIBLE:
            yield f"  CF = {votes[label]:.2f}"
        yield f"  [ {floors[label]:.2f} - {floors[label] + doubt:.2f} ]\n" if doubt > NEGLIGIBLE else "\n"
