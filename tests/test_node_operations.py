"""Growing from a node, and finding a node's best splits, against fits on that node's rows alone."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import random_table, table_of

import treewright as tw
from treewright.learn.best_splits import best_split
from treewright.learn.node_rows import table_at
from treewright.learn.registry import LEARNERS
from treewright.learn.settings import SplitForm
from treewright.runtime import Runner


@pytest.mark.parametrize(
    ("learner", "values"),
    [
        ("id3", {}),
        ("cart", {"cp": None}),
        ("cart", {"cp": None, "priors": [0.6, 0.3, 0.1]}),
        ("ctree", {"alpha": 0.5}),
    ],
)
def test_growing_a_stumps_leaves_gives_the_deeper_tree(learner, values):
    table, runner, grower = table_of(random_table(0, 250)), Runner(0), LEARNERS[learner].single_tree
    stump, below, deep = (LEARNERS[learner].settings("classification", values | {"max_depth": d}) for d in (1, 2, 3))
    tree, expected = grower.tree(table, stump, runner), grower.tree(table, deep, runner)
    for leaf in tree.children(0):
        tree = grower.grow_node(tree, leaf, table, below, runner) if tree.weights[leaf] else tree
    assert tree.depth == 3
    assert tree.split_columns.tolist() == expected.split_columns.tolist()
    np.testing.assert_allclose(tree.class_weights, expected.class_weights)


def test_a_nodes_best_cut_is_scikit_learns_on_its_rows():
    rng, runner = np.random.default_rng(0), Runner(0)
    frame = random_table(0, 200)[["y"]].assign(a=rng.normal(size=200), b=rng.normal(size=200).astype(np.float32))
    tree = tw.fit("y ~ .", frame, "cart", first_split="a", first_threshold=0.0, max_depth=1).model_.tree
    low = tree.children(0)[tree.split(0).branch_of(-1.0)]
    split = best_split(table_at(tree, low, table_of(frame), runner), 1, SplitForm(True, "gini"), runner)
    rows = frame[frame["a"] <= 0]
    expected = DecisionTreeClassifier(max_depth=1).fit(rows[["b"]], rows["y"]).tree_.threshold[0]
    assert (split.column, split.threshold) == (1, pytest.approx(expected))
