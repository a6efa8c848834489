"""A limit on leaves grows only part of the tree, and gives what growing all of it and cutting would."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_tree, random_table, with_numeric_target

import treewright as tw
from treewright.engine import growing
from treewright.engine.grower import on_demand
from treewright.runtime import Runner

LEARNERS = [
    ("id3", {}),
    ("c45", {}),
    ("c45", {"pruning": None, "unknowns": "branch"}),
    ("c45", {"first_split": "flag"}),
    ("c50", {}),
    ("c50", {"pruning": None}),
    ("cart", {"cp": None}),
    ("cart", {"cp": 0.002, "max_features": 2}),
    ("ctree", {}),
]


def fitted_tree(frame, learner, least_work, most_waiting=4, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(on_demand, "LEAST_WORK_TO_ASK", least_work)
        patch.setattr(on_demand, "MOST_WAITING_CASES", most_waiting)
        return tw.fit("y ~ .", frame, learner, **settings).model_.tree


def assert_as_if_grown_whole(frame, learner, most_waiting=4, **settings):
    whole = fitted_tree(frame, learner, math.inf, **settings)
    assert_same_tree(fitted_tree(frame, learner, 1, most_waiting, **settings), whole)
    return whole


@pytest.mark.parametrize(("learner", "settings"), LEARNERS)
@given(
    seed=st.integers(0, 1000),
    most_leaves=st.integers(1, 40),
    unknown=st.sampled_from([0, 0.3]),
    is_rare=st.booleans(),
    most_waiting=st.sampled_from([1, 4]),
)
def test_growing_on_demand_changes_no_tree(
    compiled, learner, settings, seed, most_leaves, unknown, is_rare, most_waiting
):
    frame = random_table(seed, 1200, 8 if is_rare else 3, unknown)
    frame = frame.assign(y=frame["y"] == "c0") if is_rare else frame
    assert_as_if_grown_whole(frame, learner, most_waiting, max_leaf_nodes=most_leaves, **settings)


@pytest.mark.parametrize(("learner", "settings"), [("cart", {"cp": None}), ("ctree", {})])
def test_growing_on_demand_changes_no_tree_for_numbers(mode, learner, settings):
    frame = with_numeric_target(random_table(0, 300, unknown=0.1))
    assert assert_as_if_grown_whole(frame, learner, max_leaf_nodes=4, **settings).n_leaves == 4


def test_a_test_that_saves_errors_only_far_below_it_takes_its_place_in_the_budget(mode):
    """On the left only the parity of three columns tells the class, so C4.5 would undo the first two tests alone."""
    rows = pd.MultiIndex.from_product([["l", "r"], *[["0", "1"]] * 3, range(5)], names=["side", "a", "b", "c", "copy"])
    frame = rows.to_frame(index=False)
    is_odd = frame[["a", "b", "c"]].astype(int).sum(axis=1) % 2 == 1
    frame = frame.assign(y=np.where(frame["side"] == "r", "z", np.where(is_odd, "x", "y"))).drop(columns="copy")
    assert assert_as_if_grown_whole(frame, "c45", max_leaf_nodes=9).n_leaves == 9


@pytest.mark.parametrize(("learner", "settings"), [("c45", {}), ("c50", {}), ("cart", {"cp": None}), ("id3", {})])
def test_few_leaves_take_few_passes_over_the_rows(compiled, monkeypatch, learner, settings):
    passes, tree_of = [], growing.Tree

    def counted(*arrays):
        nodes = tree_of(*arrays).compacted(Runner(0)).nodes
        passes.append(nodes["n_cases"][nodes["n_branches"] > 0].sum() / 40_000)
        return tree_of(*arrays)

    monkeypatch.setattr(growing, "Tree", counted)
    frame = random_table(0, 40_000)[["dense", "tied", "few", "y"]]
    for most_leaves in (8, None):
        tw.fit("y ~ .", frame, learner, max_leaf_nodes=most_leaves, n_jobs=1, **settings)
    # A tree of eight leaves has at most seven levels of tests.
    assert passes[0] <= 7 < passes[1]
