"""Finding a node's best splits, against fits on that node's rows alone."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import random_table, table_of

import treewright as tw
from treewright.learn.best_splits import best_split
from treewright.learn.node_rows import table_at
from treewright.learn.settings import SplitForm
from treewright.runtime import Runner


def test_a_nodes_best_cut_is_scikit_learns_on_its_rows():
    rng, runner = np.random.default_rng(0), Runner(0)
    frame = random_table(0, 200)[["y"]].assign(a=rng.normal(size=200), b=rng.normal(size=200).astype(np.float32))
    tree = tw.fit("y ~ .", frame, "cart", first_split="a", first_threshold=0.0, max_depth=1).model_.tree
    low = tree.children(0)[tree.split(0).branch_of(-1.0)]
    split = best_split(table_at(tree, low, table_of(frame), runner), 1, SplitForm(True, "gini"), runner)
    rows = frame[frame["a"] <= 0]
    expected = DecisionTreeClassifier(max_depth=1).fit(rows[["b"]], rows["y"]).tree_.threshold[0]
    assert (split.column, split.threshold) == (1, pytest.approx(expected))
