"""The ``consult`` command: classify cases with a saved tree, asking for each value when it is needed."""

from collections.abc import Iterator, Sequence

import numpy as np

from treewright.classic.c45_files import load_tree
from treewright.classic.c45_stem import read_names
from treewright.classic.c45_tree_text import classic_tree_text
from treewright.classic.command import banner, run_command
from treewright.classic.dialogue import FLAGS, Dialogue, Span, options_of, share_below
from treewright.model.nodes import GROUPS, NO_BRANCH, TOLERANCE
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import condition

NEGLIGIBLE = 0.01


def main(arguments: Sequence[str] | None = None) -> None:
    """Run ``consult``, until the user quits."""
    run_command("consult", FLAGS, _session, arguments)


def _session(arguments: Sequence[str]) -> Iterator[str]:
    yield banner("decision tree interpreter")
    options = options_of(arguments)
    tree = load_tree(options.stem, read_names(options.stem))
    if options.prints_model:
        yield f"\n{classic_tree_text(tree)}"
    dialogue = Dialogue(tree.schema)
    for _ in dialogue.cases():
        votes, floors = np.zeros((2, len(tree.schema.target.classes)))
        waiting = [(0, 1.0)]
        while waiting:
            index, weight = waiting.pop()
            node = tree.nodes[index]
            if options.traces and index:
                yield f"\t{condition(tree, index)}: weight {weight:.2f}\n"
            if tree.children(index):
                shares = zip(tree.children(index), _shares(tree, index, dialogue).tolist(), strict=True)
                waiting += reversed([(child, weight * share) for child, share in shares if share > 0])
                continue
            votes += weight * tree.probabilities[index]
            if node["weight"] > 0:
                floors[node["label"]] += weight * (1 - node["estimate"] / node["weight"])
        yield from _decision(tree, votes, floors)


def _shares(tree: Tree, index: int, dialogue: Dialogue) -> Array:
    """How a case is divided among the branches of a test."""
    node, children = tree.nodes[index], tree.children(index)
    answer = dialogue.answer(int(node["column"]), lambda: classic_tree_text(tree, index))
    if isinstance(answer, Span):
        below = share_below(answer, node["threshold"], node["lower"], node["upper"])
        return np.array([share if share > NEGLIGIBLE else 0.0 for share in (below, 1 - below)])
    by_size = tree.nodes["weight"][children] / (node["weight"] or 1.0)
    if answer is None:
        return by_size
    if node["kind"] != GROUPS:
        return np.array(answer)
    shares = np.bincount(tree.branch_of_level(index) - NO_BRANCH, answer, len(children) + 1)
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
