"""Trees made by hand, against the learners' own trees and against counts in pandas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ONE_TREE_LEARNERS, TREE_LEARNERS, assert_same_tree, random_table, table_of, with_numeric_target

import treewright as tw
from treewright.data.formula import Selection
from treewright.data.frames import as_frame
from treewright.data.training import labelled_table, training_table
from treewright.model.building import grafted, outline_of, tree_from_splits
from treewright.model.counting import recounted, rows_at, unweighted_counts
from treewright.model.splits import Split
from treewright.runtime import Runner

DENSE, COLOUR = 0, 3
OUTLINE = [
    Split("threshold", DENSE, threshold=0.25, unknown=1, names_unknown=True),
    None,
    Split("groups", COLOUR, groups=(0, 1, 0), unknown=0, names_unknown=True),
    None,
    None,
]


def filters_of(frame):
    """The rows at each node of the outline."""
    high, green = ~(frame["dense"] <= 0.25), frame["colour"] == "g"
    return [high | ~high, ~high, high, high & ~green, high & green]


@given(st.integers(0, 10**6))
def test_a_built_tree_has_the_weights_that_pandas_counts(runner, seed):
    frame = random_table(seed, 80, unknown=0.2)
    weights = np.random.default_rng(seed).uniform(0.1, 3, len(frame))
    table = table_of(frame, weights)
    tree = tree_from_splits(OUTLINE, table, runner)
    assert outline_of(tree) == OUTLINE
    for index, rows in zip(tree.preorder(), filters_of(frame), strict=True):
        of_class = [rows & (frame["y"] == name) for name in ("c0", "c1", "c2")]
        assert tree.class_weights[index] == pytest.approx([weights[own].sum() for own in of_class])
        assert tree.class_counts[index].tolist() == [own.sum() for own in of_class]
        assert rows_at(tree, index, table, runner)[0].tolist() == np.flatnonzero(rows).tolist()


def test_means_and_squares_keep_their_digits_far_from_zero(runner):
    frame = with_numeric_target(random_table(1, 200, unknown=0.2))
    frame["y"] += 1e8
    selection = Selection("y", tuple(frame.columns[:-1]))
    tree = tree_from_splits(OUTLINE, training_table(as_frame(frame), selection, runner, task="regression"), runner)
    for index, rows in zip(tree.preorder(), filters_of(frame), strict=True):
        assert tree.answers[index] == pytest.approx(frame["y"][rows].mean(), abs=1e-6)
        assert tree.spreads[index] == pytest.approx(frame["y"][rows].std(ddof=0), rel=1e-6)


@pytest.mark.parametrize("learner", ONE_TREE_LEARNERS)
@pytest.mark.parametrize("unknown", [0, 0.25])
def test_a_learners_tree_is_rebuilt_from_its_splits(learner, unknown):
    # CART leaves out a row in which every column is unknown.
    frame, runner = random_table(3, 250, unknown=unknown).fillna({"few": 0.0}), Runner(0)
    tree = tw.fit("y ~ .", frame, learner, **({"pruning": None} if learner in TREE_LEARNERS else {})).model_.tree
    table = labelled_table(as_frame(frame), tree.schema, runner)
    built = tree_from_splits(outline_of(tree), table, runner)
    assert len(tree) > 3
    assert outline_of(built) == outline_of(tree)
    np.testing.assert_allclose(built.class_weights, tree.class_weights, atol=1e-3)


def test_an_outline_takes_the_place_of_a_node(runner):
    table = table_of(random_table(2, 120, unknown=0.2))
    stump = tree_from_splits([OUTLINE[0], None, None], table, runner)
    tree, origins = grafted(stump, 2, OUTLINE[2:], runner)
    assert origins.tolist() == [0, 1, 2, -1, -1]
    assert_same_tree(recounted(tree, table, runner), tree_from_splits(OUTLINE, table, runner))


@pytest.mark.parametrize("outline", [OUTLINE[:-1], [*OUTLINE, None]])
def test_an_outline_must_be_one_whole_tree(outline):
    with pytest.raises(ValueError, match="last leaf"):
        tree_from_splits(outline, table_of(random_table(0, 20)), Runner(0))


def test_rows_are_counted_by_hard_thresholds_with_weights_as_without():
    frame = random_table(3, 300, 2)
    tree = tw.fit("y ~ .", frame, "c50", soft_thresholds=True).model_.tree
    assert tree.is_soft
    table = table_of(frame, np.linspace(0.5, 2, len(frame)))
    np.testing.assert_allclose(unweighted_counts(tree, table, Runner(0)), tree.class_weights)
