"""Pruning a tree of classes by its rates of the event, and not by its labels.

If the event is rare, every leaf may have the same label, and no test then saves an error. Such a tree is pruned as a
tree of numbers whose target is 1 for the event and 0 otherwise, so that its loss is the Brier score.
"""

from dataclasses import replace

import numpy as np

from treewright.data.matching import level_finder
from treewright.data.schema import Target
from treewright.data.table import Table
from treewright.model.tree import Tree, copied
from treewright.prune.methods import PruningInputs
from treewright.runtime import Runner

BRIER_SCORE = "Brier score"
METHODS_BY_RATES = ("rep", "ccp")


def as_rates(tree: Tree, inputs: PruningInputs) -> tuple[Tree, PruningInputs]:
    """The tree, its rows and the way to grow another like it, all with the event as a number."""
    event, rows = tree.schema.target.event, inputs.rows

    def label_in(target: Target) -> int | None:
        return level_finder(target.column)(event)

    def of_numbers(one: Tree) -> Tree:
        nodes, label = copied(one.nodes), label_in(one.schema.target)
        nodes["mean"] = rates = 0.0 if label is None else one.probabilities[:, label]
        nodes["squares"] = one.weights * rates * (1 - rates)
        return replace(one, nodes=nodes, schema=replace(one.schema, target=Target(one.schema.target.name, (), ())))

    def regrow(table: Table, runner: Runner) -> Tree:
        return of_numbers(inputs.regrow(replace(table, targets=None), runner))

    if rows is not None:
        rows = replace(rows, targets=np.asarray(rows.labels == label_in(rows.schema.target), np.float64))
    return of_numbers(tree), replace(inputs, rows=rows, regrow=regrow)


def as_classes(pruned: Tree, original: Tree) -> Tree:
    """Undo ``as_rates`` for a tree that has been pruned."""
    nodes = copied(pruned.nodes)
    nodes["mean"] = nodes["squares"] = 0.0
    return replace(pruned, nodes=nodes, schema=original.schema)
