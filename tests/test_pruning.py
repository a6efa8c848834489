"""Post-pruning: a worked example, and each method's promise against a listing of all pruned subtrees."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeRegressor
from support import TREE_LEARNERS, assert_same_tree, random_table, with_numeric_target

import treewright as tw

# Each leaf: its path, then its training and its validation rows of the classes A and B.
LEAVES = {
    "p1": ((0, 0, 0), 18, 1, 8, 1),
    "p2": ((0, 1, 0), 2, 3, 1, 2),
    "s1": ((1, 0, 0), 7, 1, 3, 2),
    "s2": ((1, 0, 1), 1, 4, 1, 1),
    "q2": ((1, 1, 0), 1, 14, 1, 6),
    "u1": ((2, 0, 0), 5, 1, 2, 1),
    "u2": ((2, 1, 0), 1, 1, 1, 0),
}
NAMES = {(35, 25): "R", (20, 4): "P", (9, 19): "Q", (8, 5): "S", (6, 2): "U"} | {v[1:3]: k for k, v in LEAVES.items()}
FULL = {"cp": None, "min_samples_split": 2, "min_samples_leaf": 1}
seeds = st.integers(0, 10**6)


def example_rows(first):
    rows = [
        {"top": "PQU"[top], "second": second, "third": third, "y": label}
        for (top, second, third), *counts in LEAVES.values()
        for label, count in zip("AB", counts[first : first + 2], strict=True)
        for _ in range(count)
    ]
    return pd.DataFrame(rows)


@pytest.fixture
def example(mode):
    fitted = tw.fit("y ~ .", example_rows(0), "id3", first_split="top")
    fitted.model_.tree.nodes["is_forced"] = False
    assert leaves(fitted) == list(LEAVES)
    return fitted


def leaves(fitted):
    tree = fitted.model_.tree
    return [NAMES[tuple(tree.class_weights[index])] for index in tree.preorder() if tree.is_leaf[index]]


def test_reduced_error_example(example, caplog):
    pruned = example.prune("rep", example_rows(2))
    assert leaves(pruned) == ["p1", "p2", "S", "q2", "U"]
    assert pruned.pruning_["validation_error_after"] == pytest.approx(7 / 30)
    assert "from 7 to 5 leaves; training error from 13.33% to 18.33%; validation error from 23.33%" in caplog.text


def test_pessimistic_example(example):
    assert leaves(example.prune("pep")) == ["P", "s1", "s2", "q2", "U"]


@pytest.mark.parametrize(("name", "bar"), [("P", 0.5 / 1.8257), ("S", 2.5 / 1.5191)])
def test_a_node_goes_at_the_z_that_its_standard_error_gives(example, name, bar):
    assert name not in leaves(example.prune("pep", z=bar * 0.9999))
    assert name in leaves(example.prune("pep", z=bar * 1.0001))


def test_minimum_error_example(example):
    assert leaves(example.prune("mep")) == ["p1", "p2", "s1", "s2", "q2", "U"]
    assert leaves(example.prune("mep", m=10, priors={"A": 35, "B": 25})) == ["P", "s1", "s2", "q2", "U"]


def test_cost_complexity_example(example):
    path = example.pruning_path(example_rows(2))
    assert path["alpha"].tolist() == pytest.approx([0, 1 / 60, 1 / 20, 1 / 12])
    assert path["leaves"].tolist() == [6, 5, 3, 1]
    assert (path["training_error"] * 60).tolist() == pytest.approx([8, 9, 15, 25])
    assert (path["error"] * 30).tolist() == pytest.approx([7, 8, 9, 13])
    assert path["standard_error"][0] * 30 == pytest.approx(2.3166, abs=1e-4)
    assert example.prune("ccp", example_rows(2), rule="min").get_n_leaves() == 6
    assert leaves(example.prune("ccp", example_rows(2))) == ["P", "Q", "U"]
    assert leaves(example.prune("ccp", alpha=1 / 20)) == leaves(example.prune("ccp", cp=3 / 25)) == ["P", "Q", "U"]


def test_cross_validated_regression_example(mode):
    frame = pd.DataFrame({"x": range(1, 10), "y": [1, 2, 4.5, 10, 11.5, 15, 30, 31.2, 36]})
    # The example sends a value at a midpoint low, and rpart sends it high, so x is negated.
    frame, folds = frame.assign(x=-frame["x"]), [0, 1, 2] * 3
    fitted = tw.fit("y ~ x", frame, "cart", **FULL)
    path = fitted.pruning_path(frame, cv=folds)
    assert path["alpha"].round(4).tolist() == [0, 0.0556, 0.08, 0.125, 0.6667, 1.338, 2.16, 15.5741, 139.6306]
    errors = [33.6089, 33.6089, 33.9144, 35.2403, 37.3931, 43.5181, 43.5792, 76.5722, 164.8857]
    assert path["error"].tolist() == pytest.approx(errors, abs=1e-4)
    assert path["standard_error"][1] == pytest.approx(22.7989, abs=1e-4)
    assert [fitted.prune("ccp", frame, cv=folds, rule=rule).get_n_leaves() for rule in ("min", "1se")] == [8, 3]
    assert tw.fit("y ~ x", frame, "cart", **FULL, pruning="ccp", pruning_options={"cv": folds}).get_n_leaves() == 3


def small_tree(seed, numeric=False):
    frame, valid = (random_table(seed + turn, 60).drop(columns="town") for turn in range(2))
    if numeric:
        frame, valid = with_numeric_target(frame), with_numeric_target(valid)
    return tw.fit("y ~ .", frame, "cart" if numeric else "id3", max_depth=3, **(FULL if numeric else {})), valid


def subtrees(tree, index=0):
    """The leaves of every pruned subtree."""
    below = (
        itertools.product(*(subtrees(tree, child) for child in tree.children(index))) if tree.children(index) else []
    )
    return [[index], *([leaf for part in parts for leaf in part] for parts in below)]


def assert_smallest_of_least_cost(pruned, tree, costs):
    totals = [(costs[leaves].sum(), leaves) for leaves in subtrees(tree)]
    least = min(total for total, _ in totals)
    best = min((leaves for total, leaves in totals if total <= least + 1e-9 * costs[0]), key=len)
    ours = pruned.model_.tree
    assert [ours.nodes["weight"][i] for i in ours.preorder() if ours.is_leaf[i]] == tree.nodes["weight"][best].tolist()


def validation_losses(fitted, valid):
    tree, losses = fitted.model_.tree, np.zeros(len(fitted.model_.tree))
    for number, truth in zip(fitted.apply(valid), valid["y"], strict=True):
        index = int(np.flatnonzero(tree.numbers == number)[0])
        for _ in range(next(depth for depth, level in enumerate(tree.levels) if index < level.stop) + 1):
            answer, classes = tree.answers[index], tree.schema.target.classes
            losses[index] += classes[answer] != truth if classes else (answer - truth) ** 2
            index = tree.parents[index]
    return losses


def is_pruned_from(small, large):
    def conditions(fitted):
        return {
            line.split(") ", 1)[0].count("|") * " " + line.split(") ", 1)[1].split(" (")[0].split(":")[0]
            for line in fitted.to_text().splitlines()
        }

    return conditions(small) <= conditions(large) and small.get_n_leaves() <= large.get_n_leaves()


@given(seeds, st.booleans())
def test_reduced_error_is_the_smallest_subtree_of_least_validation_loss(seed, numeric):
    fitted, valid = small_tree(seed, numeric)
    valid = valid[fitted.model_.tree.is_leaf[np.argsort(fitted.model_.tree.numbers)][fitted.apply(valid) - 1]]
    pruned = fitted.prune("rep", valid)
    assert_smallest_of_least_cost(pruned, fitted.model_.tree, validation_losses(fitted, valid))
    assert pruned.prune("rep", valid).to_text() == pruned.to_text()
    assert fitted.pruning_path(valid)["error"].min() >= pruned.pruning_["validation_error_after"] - 1e-9


@given(seeds, st.sampled_from([0, 1, 3, 20]))
def test_minimum_error_is_the_smallest_subtree_of_least_static_error(seed, m):
    fitted, _ = small_tree(seed)
    tree, pruned = fitted.model_.tree, fitted.prune("mep", m=m)
    n = tree.nodes["weight"]
    assert_smallest_of_least_cost(pruned, tree, n * (n - tree.class_weights.max(axis=1) + m * 2 / 3) / (n + m + 1e-300))
    assert pruned.prune("mep", m=m).to_text() == pruned.to_text()
    assert m or pruned.to_text() == fitted.prune("ccp", alpha=0).to_text()


@given(seeds, st.booleans())
def test_each_tree_of_the_path_is_the_smallest_of_least_cost(seed, numeric):
    fitted, valid = small_tree(seed, numeric)
    tree, path = fitted.model_.tree, fitted.pruning_path(valid)
    assert path["leaves"].iloc[-1] == 1
    assert (np.diff(path["alpha"]) > 0).all()
    assert (np.diff(path["leaves"]) < 0).all()
    assert path["alpha"][1:].tolist() == pytest.approx(-np.diff(path["training_error"]) / np.diff(path["leaves"]))
    larger = fitted
    for alpha in sorted([*path["alpha"], *(path["alpha"][1:] * 0.999)]):
        pruned = fitted.prune("ccp", alpha=alpha)
        assert_smallest_of_least_cost(pruned, tree, tree.losses / 60 + alpha)
        assert is_pruned_from(pruned, larger)
        larger = pruned
    assert is_pruned_from(fitted.prune("ccp", valid), fitted.prune("ccp", valid, rule="min"))


@given(seeds, st.floats(0, 2), st.floats(0, 2))
def test_pessimism_prunes_more_as_z_rises_and_keeps_only_tests_that_pay(seed, z, more):
    fitted, _ = small_tree(seed)
    assert is_pruned_from(fitted.prune("pep", z=z + more), fitted.prune("pep", z=z))
    tree = fitted.model_.tree
    saved = tree.losses[0] - tree.losses[tree.is_leaf].sum()
    assert fitted.prune("pep", z=z).get_n_leaves() == 1 or saved > (tree.n_leaves - 1) / 2


def test_the_path_for_numbers_is_scikit_learns():
    frame = with_numeric_target(random_table(0, 200))[["dense", "y"]]
    theirs = DecisionTreeRegressor().cost_complexity_pruning_path(frame[["dense"]], frame["y"])
    path = tw.fit("y ~ .", frame, "cart", **FULL, max_depth=None).pruning_path()
    np.testing.assert_allclose(path["alpha"], theirs.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(path["training_error"], theirs.impurities, atol=1e-12)


def test_error_based_pruning_afterwards_is_c45s_own():
    frame = random_table(0, 300, unknown=0.1)
    grown, own = (tw.fit("y ~ .", frame, "c45", pruning=pruning) for pruning in (None, "auto"))
    assert_same_tree(grown.prune("error-based", frame).model_.tree, own.model_.tree)
    assert grown.prune("error-based").get_n_leaves() < grown.get_n_leaves()


OPTIONS = {"support": {"min_support": 20}, "depth": {"max_depth": 2}, "leaves": {"max_leaf_nodes": 5}}


@pytest.mark.parametrize("learner", TREE_LEARNERS)
@pytest.mark.parametrize("method", ["rep", "pep", "mep", "ccp", "error-based", "merge", *OPTIONS])
@pytest.mark.parametrize("unknowns", ["auto", "branch"])
def test_any_method_prunes_any_tree_as_a_setting_or_afterwards(compiled, tmp_path, learner, method, unknowns):
    frame, new = (random_table(seed, 500, unknown=0.15) for seed in range(2))
    grown = tw.fit("y ~ .", frame, learner, pruning=None, unknowns=unknowns)
    before = grown.to_text()
    afterwards = grown.prune(method, frame if method == "error-based" else new, **OPTIONS.get(method, {}))
    as_setting = tw.fit("y ~ .", frame, learner, pruning=method, pruning_options=OPTIONS.get(method), unknowns=unknowns)
    assert grown.to_text() == before
    assert method in ("rep", "ccp") or as_setting.to_text() == afterwards.to_text()
    for pruned in (afterwards, as_setting):
        assert method == "rep" or pruned.get_n_leaves() <= grown.get_n_leaves()
        pruned.save(tmp_path / "model.json")
        np.testing.assert_allclose(tw.load(tmp_path / "model.json").predict_proba(new), pruned.predict_proba(new))
        np.testing.assert_allclose(pruned.predict_proba(new).sum(axis=1), 1)


@pytest.mark.parametrize("learner", ["id3", "cart"])
@given(seeds, st.integers(2, 80), st.sampled_from([0, 0.2]))
def test_every_leaf_has_the_least_support(compiled, learner, seed, least, unknown):
    frame = random_table(seed, 400, unknown=unknown)
    pruned = tw.fit("y ~ .", frame, learner, pruning=None, unknowns="branch").prune("support", min_support=least)
    tree = pruned.model_.tree
    assert tree.class_counts.sum(axis=1).min() >= least
    if learner == "id3":
        counts = np.bincount(pruned.apply(frame), minlength=len(tree) + 1)[tree.numbers]
        np.testing.assert_array_equal(counts[tree.is_leaf], tree.class_counts.sum(axis=1)[tree.is_leaf])


def test_a_rare_level_does_not_cost_the_whole_test():
    frame = pd.DataFrame({"town": ["a"] * 50 + ["b"] * 50 + ["c"] * 2, "y": ["no"] * 50 + ["yes"] * 52})
    pruned = tw.fit("y ~ .", frame, "id3").prune("support", min_support=0.1)
    assert pruned.to_text().splitlines()[1:] == ["|   2) town = a: no (50)", "|   3) town != a: yes (52)"]


@given(seeds)
def test_merging_changes_no_answer_and_leaves_no_like_siblings(compiled, seed):
    frame = random_table(seed, 300)
    grown = tw.fit("y ~ .", frame, "id3", max_depth=3)
    tree = (merged := grown.prune("merge")).model_.tree
    np.testing.assert_array_equal(merged.predict(frame), grown.predict(frame))
    siblings = list(zip(tree.parents[tree.is_leaf], tree.answers[tree.is_leaf], strict=True))
    assert len(siblings) == len(set(siblings))


def test_cutting_by_depth_leaves_and_number(example):
    assert leaves(example.prune("depth", max_depth=1)) == ["P", "Q", "U"]
    assert leaves(example.prune("leaves", max_leaf_nodes=4)) == ["P", "S", "q2", "U"]
    assert leaves(example.prune("nodes", nodes=[2, 6])) == ["P", "S", "q2", "u1", "u2"]


def test_a_pruned_estimator_refuses_to_be_fitted_again(example, tmp_path):
    frame, pruned = example_rows(0), example.prune("pep")
    pruned.save(tmp_path / "model.json")
    for one in (pruned, tw.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(pruned))):
        with pytest.raises(tw.TreewrightError, match=r"pruning=.*evaluate"):
            one.fit(frame)
        with pytest.raises(tw.TreewrightError, match="pruning="):
            cross_val_score(one, frame, frame["y"])


@pytest.mark.parametrize(
    ("numeric", "method", "options", "message"),
    [
        (True, "pep", {}, "does not apply to numbers. Use 'ccp' or 'rep'"),
        (True, "error-based", {}, "Use 'ccp' or 'rep'"),
        (False, "rep", {}, "needs validation rows.*'pep'"),
        (False, "ccp", {}, "Give alpha"),
        (False, "pep", {"zz": 1}, "no option 'zz'"),
        (False, "support", {}, "needs the option min_support"),
        (False, "nodes", {"nodes": [999]}, "no node 999"),
        (False, "shrink", {}, "Choose from 'rep'"),
    ],
)
def test_a_method_that_does_not_apply_names_one_that_does(numeric, method, options, message):
    with pytest.raises(tw.TreewrightError, match=message):
        small_tree(0, numeric)[0].prune(method, **options)
