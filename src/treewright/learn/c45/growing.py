"""Growing one C4.5 tree."""

from collections.abc import Callable

from treewright.engine.grow import Grown, grow
from treewright.engine.ranking import RankedTable
from treewright.engine.workshop import Plan
from treewright.learn.c45.candidates import EPSILON
from treewright.learn.c45.rule import C45Rule
from treewright.learn.c45.settings import C45Settings
from treewright.prune.best_first import keep_best_first
from treewright.prune.collapse import collapse
from treewright.runtime import Runner


def grow_c45(
    ranked: RankedTable, make_rule: Callable[[], C45Rule], settings: C45Settings, plan: Plan, runner: Runner
) -> Grown:
    """The tree is not compacted."""
    tree, dealt = grow(ranked, make_rule, plan, runner)
    tree = collapse(tree, EPSILON, runner)
    if settings.max_leaf_nodes is not None:
        tree = collapse(keep_best_first(tree.compacted(runner), settings.max_leaf_nodes, runner), EPSILON, runner)
    return Grown(tree, dealt)
