import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_c45 import PlainC45, assert_matches
from support import assert_same_tree, random_table, table_of

import treewright as tw
from treewright.learn.c45.windows import draw, seeded
from treewright.prune.error_based.policy import pessimism

seeds, unknowns = st.integers(0, 10**6), st.sampled_from([0, 0.1, 0.3])


@given(seeds, st.integers(5, 250), st.integers(2, 5), unknowns, st.booleans(), st.sampled_from([1, 2, 5]))
def test_trees_and_probabilities_are_the_plain_algorithms(mode, seed, n_rows, n_classes, unknown, weighted, min_cases):
    frame = random_table(seed, n_rows, n_classes, unknown)
    weights = np.random.default_rng(seed).uniform(0.2, 3, n_rows) if weighted else None
    table = table_of(frame, weights)
    plain = PlainC45(table, min_cases)
    grown = plain.grow(plain.rows, plain.weights)
    for pruning, root in [(None, grown), ("auto", plain.prune(grown, plain.rows, plain.weights))]:
        # Given X and y it keeps every column, even one whose few rows make it look like an identifier.
        fitted = tw.C45Classifier(weights_are="counts", min_cases=min_cases, pruning=pruning)
        fitted.fit(frame.drop(columns="y"), frame["y"], weights)
        assert_matches(fitted.model_.tree, root)
        expected = [plain.probabilities(root, row) for row in table.values]
        np.testing.assert_allclose(fitted.predict_proba(frame), expected, atol=1e-9)


@pytest.mark.parametrize(("n_classes", "unknown"), [(2, 0), (2, 0.1), (4, 0)])
def test_a_table_large_enough_for_threads_and_bounds_gives_the_plain_tree(compiled, n_classes, unknown):
    frame = random_table(1, 9000, n_classes, unknown).round(2)
    plain = PlainC45(table_of(frame), 15)
    root = plain.prune(plain.grow(plain.rows, plain.weights), plain.rows, plain.weights)
    assert_matches(tw.fit("y ~ .", frame, "c45", min_cases=15, n_jobs=3).model_.tree, root)


@given(seeds, unknowns, st.booleans())
def test_a_whole_weight_is_a_repeated_row(compiled, seed, unknown, subsets):
    frame, weights = random_table(seed, 150, unknown=unknown), np.random.default_rng(seed).integers(0, 4, 150)
    weighted = tw.fit("y ~ .", frame, "c45", sample_weight=weights, subsets=subsets)
    repeated = tw.fit("y ~ .", frame.iloc[np.repeat(np.arange(150), weights)], "c45", subsets=subsets)
    assert_same_tree(weighted.model_.tree, repeated.model_.tree)


def test_class_weights_multiply_row_weights():
    frame = random_table(0, 200)
    by_class = tw.fit("y ~ .", frame, "c45", class_weight={"c1": 3})
    by_row = tw.fit("y ~ .", frame, "c45", sample_weight=np.where(frame["y"] == "c1", 3, 1))
    assert_same_tree(by_class.model_.tree, by_row.model_.tree)
    assert by_class.model_.tree.class_counts[0].tolist() == frame["y"].value_counts().sort_index().tolist()


@pytest.mark.parametrize(("n", "e", "extra"), [(6, 0, 1.2378), (3.5, 0.5, 1.1384), (16, 1, 1.5069), (1.5, 1, 0.335)])
def test_pessimistic_errors_are_release_8s(n, e, extra):
    assert pessimism(0.25).expected_errors(n, e) - e == pytest.approx(extra, abs=5e-5)


def test_windows_use_the_c_librarys_random_numbers():
    state = seeded(0)
    assert [draw(state) * 2**31 for _ in range(3)] == [1804289383, 846930886, 1681692777]


def test_windows_repeat_for_a_seed():
    frame = random_table(0, 300)
    one, same, other = (
        tw.fit("y ~ .", frame, "c45", window_size=30, window_trials=2, random_state=s) for s in (1, 1, 2)
    )
    assert one.to_text() == same.to_text() != other.to_text()


def test_single_precision_makes_no_cut_in_a_tiny_gap():
    frame = pd.DataFrame({"x": [0.0, 1e-6] * 10, "y": ["a", "b"] * 10})
    assert tw.fit("y ~ .", frame, "c45").get_n_leaves() == 2
    assert tw.fit("y ~ .", frame, "c45", precision="single").get_n_leaves() == 1


def test_subsets_of_many_levels_find_the_two_groups(compiled):
    shops = np.arange(3000) % 1000
    frame = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "y": shops % 7 < 3})
    fitted = tw.fit("y ~ .", frame, "c45", subsets=True)
    assert (fitted.get_n_leaves(), fitted.score(frame)) == (2, 1)
