"""The compact learner: its optimum, its limits, and the tests that it writes."""

import functools
import math
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from support import SHARED, assert_same_tree, needs_shared, random_table, table_of, with_numeric_target

import treewright as tw
from treewright.data.schema import Column
from treewright.learn.compact.cuts import candidate_cuts
from treewright.learn.compact.prices import BITS_FOR_DEPTH, LIMITED_FOR_CLASSES
from treewright.learn.compact.sampling import draw_sample
from treewright.runtime import Runner

pytestmark = pytest.mark.usefixtures("compiled")
seeds = st.integers(0, 10**6)


def fit(frame, **settings):
    return tw.fit("y ~ .", frame, "compact", **settings)


def conditions(estimator):
    return estimator.rules()["conditions"].tolist()


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr("treewright.learn.compact.sampling.MOST_ROWS", 500)


# The witness: the objective of a tree on columns of four ordered levels, and its least value over all trees.

N_LEVELS = 4


def tiny_table(seed, n_rows=100, n_columns=3):
    rng = np.random.default_rng(seed)
    x = rng.integers(N_LEVELS, size=(n_rows, n_columns))
    sides = x > rng.integers(N_LEVELS - 1, size=n_columns)
    y = rng.integers(2 + seed % 2, size=[2] * n_columns)[tuple(sides.T.astype(int))]
    return x, np.where(rng.random(n_rows) < 0.15, rng.integers(2, size=n_rows), y)


def loss_of_leaf(y):
    counts = np.unique(y, return_counts=True)[1]
    return -(counts * np.log(counts / len(y))).sum() + LIMITED_FOR_CLASSES.error * (len(y) - counts.max())


def price_of_test(x, depth):
    return LIMITED_FOR_CLASSES.bit * (math.log2(x.shape[1] * (N_LEVELS - 1)) + BITS_FOR_DEPTH * depth)


def least_cost(x, y, most_leaves):
    @functools.cache
    def best(rows, n_leaves, depth):
        rows = np.array(rows)
        costs = [loss_of_leaf(y[rows])]
        for column, cut, on_left in product(range(x.shape[1]), range(N_LEVELS - 1), range(1, n_leaves)):
            left, right = (tuple(rows[(x[rows, column] > cut) == side].tolist()) for side in (False, True))
            if left and right:
                below = best(left, on_left, depth + 1) + best(right, n_leaves - on_left, depth + 1)
                costs.append(price_of_test(x, depth) + below)
        return min(costs)

    return best(tuple(range(len(y))), most_leaves, 0)


def found_cost(x, y, most_leaves):
    frame = pd.DataFrame({f"x{i}": pd.Categorical(column, ordered=True) for i, column in enumerate(x.T)})
    estimator = tw.CompactClassifier(max_leaf_nodes=most_leaves, min_samples_leaf=1).fit(frame, y)
    tree, leaves = estimator.model_.tree, estimator.apply(frame)
    losses = sum(loss_of_leaf(y[leaves == leaf]) for leaf in set(leaves))
    return losses + sum(price_of_test(x, depth) for depth in tree.depths[~tree.is_leaf])


def test_it_nearly_always_finds_the_best_of_all_trees():
    jobs = [(*tiny_table(seed), 3 + seed % 3) for seed in range(30)]
    gaps = np.array([found_cost(*job) - least_cost(*job) for job in jobs])
    assert gaps.min() > -1e-9
    assert (gaps < 1e-9).mean() >= 0.9


def test_it_finds_two_columns_that_tell_nothing_alone():
    x = np.random.default_rng(0).normal(size=(2000, 5))
    estimator = tw.CompactClassifier().fit(x, (x[:, 1] > 0) ^ (x[:, 3] > 0))
    assert (estimator.get_n_leaves(), estimator.model_.tree.tested_columns) == (4, [1, 3])


def with_clear_groups(seed, rate_in_south):
    """A table in which two rare flags are each a sure sign of the event."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"south": rng.random(8000) < 0.5, "late": rng.random(8000) < 0.01})
    frame["sued"] = rng.random(8000) < 0.01
    is_bad = rng.random(8000) < np.where(frame["south"], rate_in_south, 0.05)
    return frame.assign(y=is_bad | frame["late"] | frame["sued"])


@pytest.mark.parametrize("seed", range(3))
def test_the_large_division_comes_before_small_clear_groups(seed):
    frame = with_clear_groups(seed, rate_in_south=0.45)
    estimator = fit(frame)
    assert estimator.model_.tree.split(0).column == 0
    assert estimator.predict(frame[frame["late"] | frame["sued"]]).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_division_that_tells_nothing_is_not_made_for_the_shape(seed):
    assert fit(with_clear_groups(seed, rate_in_south=0.05)).model_.tree.tested_columns == [1, 2]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_noise_seldom_gets_a_test_and_many_levels_do_not_win_by_chance(task):
    rng = np.random.default_rng(0)
    frame = random_table(0, 3000).assign(shop=pd.Categorical(rng.integers(100, size=3000)))
    targets = rng.integers(2, size=(10, 3000)) if task == "classification" else rng.normal(size=(10, 3000))
    fitted = [fit(frame.assign(y=y), task=task) for y in targets]
    assert sum(one.get_n_leaves() - 1 for one in fitted) <= 3
    assert not any("shop" in one.to_text() for one in fitted)


# What must not change the tree.


@given(seeds, st.booleans(), st.sampled_from([None, 6]), st.sampled_from([1e-9, 0.3, 1000]))
def test_threads_row_order_and_the_scale_of_weights_change_nothing(seed, is_numeric, max_leaf_nodes, scale):
    frame = random_table(seed, 700, unknown=0.1)
    frame = with_numeric_target(frame) if is_numeric else frame
    rng = np.random.default_rng(seed)
    weights, order = rng.integers(1, 9, len(frame)) / 7, rng.permutation(len(frame))
    one = fit(frame, max_leaf_nodes=max_leaf_nodes, sample_weight=weights, n_jobs=1)
    other = fit(frame.iloc[order], max_leaf_nodes=max_leaf_nodes, sample_weight=weights[order] * scale, n_jobs=3)
    assert conditions(one) == conditions(other)


def test_the_sample_of_a_large_table_ignores_row_order_and_all_rows_are_counted(small_samples, caplog):
    frame = random_table(0, 4000, unknown=0.1)
    one, other = (fit(rows).model_.tree for rows in (frame, frame.sample(frac=1, random_state=0)))
    assert_same_tree(one, other)
    assert one.class_weights[0].sum() == 4000
    assert re.search(r"a sample of \d{3} rows, and the tree is then counted on all 4,000", caplog.text)


def test_a_sample_keeps_equal_rows_in_proportion_and_all_of_a_rare_class(small_samples):
    frame = pd.DataFrame({"x": [0] * 3000 + [1] * 1000 + [2] * 20, "y": ["usual"] * 4000 + ["rare"] * 20})
    sample = draw_sample(table_of(frame), 1, 0, Runner(0))
    x = frame["x"].to_numpy()[sample.rows]
    assert np.bincount(x)[2] == 20
    assert np.bincount(x, sample.repeats) == pytest.approx([3000, 1000, 20], abs=9)


def test_a_few_heavy_rows_count_as_few():
    frame = random_table(0, 2000)
    weights = np.where(np.arange(2000) < 30, 1000.5, 1)
    assert fit(frame, sample_weight=weights).get_n_leaves() < fit(frame).get_n_leaves() / 2


# Limits.


@given(seeds, st.integers(0, 5), st.integers(1, 12), st.sampled_from([1, 30, 0.07, 0.5]), st.sampled_from([400, 3000]))
def test_limits_on_depth_leaves_and_rows_hold(small_samples, seed, max_depth, max_leaf_nodes, least, n_rows):
    frame = random_table(seed, n_rows, unknown=0.1)
    weights = np.random.default_rng(seed).random(n_rows) + 0.01
    estimator = fit(
        frame, max_depth=max_depth, max_leaf_nodes=max_leaf_nodes, min_samples_leaf=least, sample_weight=weights
    )
    sizes = np.unique(estimator.apply(frame), return_counts=True)[1]
    assert estimator.get_depth() <= max_depth
    assert len(sizes) == estimator.get_n_leaves() <= max_leaf_nodes
    assert sizes.min() >= (least if least >= 1 else round(least * n_rows))


@given(seeds, st.booleans(), st.sampled_from([1, -1]), st.sampled_from([0, 0.15]), st.sampled_from([450, 3000]))
def test_a_constraint_holds_whatever_the_other_columns_hold(small_samples, seed, is_numeric, sign, unknown, n_rows):
    frame, new = random_table(seed, n_rows, 2, unknown), random_table(seed + 1, 150, unknown=0.3)
    frame = with_numeric_target(frame) if is_numeric else frame
    directions = {"tied": sign, "dense": 1, "few": -sign}
    estimator = fit(frame, monotonic_cst=directions, max_leaf_nodes=24, **({} if is_numeric else {"event": "c1"}))
    new["tied"] *= n_rows / 150
    for name, direction in directions.items():
        rising = np.linspace(frame[name].min(), frame[name].max(), 40)
        rows = pd.concat([new.assign(**{name: value}) for value in rising])
        rates = estimator.predict(rows) if is_numeric else estimator.predict_proba(rows)[:, 1]
        assert (np.diff(rates.reshape(40, -1), axis=0) * direction >= 0).all()
    assert estimator.get_n_leaves() > 1


def test_the_event_is_the_rarer_class_unless_another_is_named():
    frame = pd.DataFrame({"debt": range(200), "y": ["repaid"] * 150 + ["default"] * 50})
    assert fit(frame, monotonic_cst={"debt": 1}).get_n_leaves() == 2
    assert fit(frame, monotonic_cst={"debt": -1}).get_n_leaves() == 1
    assert fit(frame, monotonic_cst={"debt": -1}, event="repaid").get_n_leaves() == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_samples_leaf": 0.6}, "a share up to 0.5"),
        ({"min_samples_leaf": 61}, "only 60 rows"),
        ({"monotonic_cst": {"town": 1}}, "'town', whose categories have no order"),
        ({"monotonic_cst": {"dens": 1}}, "Did you mean 'dense'"),
        ({"monotonic_cst": {"dense": 2}}, "1 .rising., -1 .falling. or 0"),
        ({"monotonic_cst": {"dense": 1}}, "Name that class in the setting event"),
        ({"event": "c7"}, "event names 'c7'"),
    ],
)
def test_a_limit_that_cannot_be_met_gets_a_message(settings, message):
    with pytest.raises(tw.TreewrightError, match=message):
        fit(random_table(0, 60), **settings)


# Other losses.


def test_costs_move_the_one_test_to_where_the_answer_changes():
    # The shares of "bad" are 0, 20% and 90%. At 20 to 1 the middle group is refused, so the cut goes below it.
    bad = np.concatenate([np.arange(1000) < count for count in (0, 200, 900)])
    frame = pd.DataFrame({"x": np.repeat([0, 1, 2], 1000), "y": np.where(bad, "bad", "good")})
    assert "x <= 1" in conditions(fit(frame, max_leaf_nodes=2))
    for settings in ({"costs": {("bad", "good"): 20}}, {"class_weight": {"bad": 20}}):
        estimator = fit(frame, max_leaf_nodes=2, **settings)
        assert estimator.predict(pd.DataFrame({"x": [0, 1, 2]})).tolist() == ["good", "bad", "bad"]


def test_poisson_goes_by_ratios_where_squares_go_by_differences():
    x = np.repeat([0, 1, 2], 500)
    frame = pd.DataFrame({"x": x, "y": np.random.default_rng(0).poisson(np.array([0.2, 8, 18])[x]).astype(float)})
    assert "x <= 1" in conditions(fit(frame, max_leaf_nodes=2, task="regression"))
    estimator = fit(frame, max_leaf_nodes=2, criterion="poisson", task="regression")
    assert "x <= 0" in conditions(estimator)
    assert estimator.model_.tree.objective_name == "poisson"
    with pytest.raises(tw.TreewrightError, match="holds -1"):
        fit(frame.assign(y=frame["y"] - 1), criterion="poisson", task="regression")


def test_a_compact_tree_can_be_pruned_like_any_other():
    frame = random_table(0, 600)
    estimator = fit(frame)
    assert estimator.prune("leaves", max_leaf_nodes=3).get_n_leaves() == 3
    assert estimator.prune("ccp", frame, cv=3).get_n_leaves() <= estimator.get_n_leaves()


# The tests that it writes.


@pytest.mark.parametrize(
    ("values", "column", "expected"),
    [
        ([3, 8, 9, 31], Column("x", "number"), [5, 8, 20]),
        ([-0.27, 0.11, 0.347, 0.361], Column("x", "number"), [0, 0.2, 0.35]),
        ([1.21e-30, 1.38e-30], Column("x", "number"), [1.3e-30]),
        ([3400, 4000, 4700], Column("x", "number", form="duration"), [3600, 4500]),
    ],
)
def test_each_gap_offers_its_roundest_number(values, column, expected):
    assert candidate_cuts(np.array(values, float), column)[0].tolist() == expected


@pytest.mark.parametrize(
    ("moments", "form", "expected"),
    [
        (["2020-11-17", "2021-02-03", "2021-02-04"], "plain", ["2020-12-31", "2021-02-03"]),
        (["2021-03-05T09:41", "2021-03-05T10:07", "2021-04-02T08:00"], "plain", ["2021-03-05 10:00:00", "2021-04-01"]),
        (["2020-10", "2021-02", "2021-03"], "month", ["2020-12-01", "2021-02-01"]),
    ],
)
def test_dates_are_cut_at_the_ends_of_periods(moments, form, expected):
    cuts = candidate_cuts(np.array(moments, "datetime64[s]").astype(float), Column("x", "date", form=form))[0]
    assert cuts.tolist() == np.array(expected, "datetime64[s]").astype(float).tolist()


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=60), st.sampled_from(["number", "date"]))
def test_any_few_numbers_can_all_be_told_apart(values, kind):
    distinct = np.unique(values)
    cuts, bits = candidate_cuts(np.array(values), Column("x", kind))
    assert np.searchsorted(cuts, distinct).tolist() == list(range(len(distinct)))
    assert np.isfinite(bits).all()


def test_whole_numbers_are_cut_at_whole_numbers_and_a_frequent_one_swallows_no_cuts():
    values = np.append(np.zeros(50_000), np.random.default_rng(0).integers(1, 9000, 1000))
    cuts = candidate_cuts(values, Column("x", "number"))[0]
    assert (cuts[0], len(cuts) > 100, (cuts % 1).any()) == (0, True, False)


def test_a_finer_cut_must_pay_for_itself():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, 1000)
    noisy = rng.random(1000) < np.where(x > 50.4, 0.7, 0.3)
    assert conditions(fit(pd.DataFrame({"x": x, "y": noisy}), max_leaf_nodes=2, max_depth=1)) == ["x <= 50", "x > 50"]
    assert "x <= 53" in conditions(fit(pd.DataFrame({"x": x, "y": x > 53})))


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ("aba", {"x <= 5 or missing", "x > 5"}),
        ("abb", {"x <= 5", "x > 5 or missing"}),
        ("aab", {"x is known", "x is missing"}),
    ],
)
def test_unknowns_go_to_the_better_side_or_have_a_test_of_their_own(classes, expected):
    frame = pd.DataFrame({"x": [1, 9, None] * 40, "y": list(classes) * 40})
    assert set(conditions(fit(frame))) == expected


def test_rare_and_unseen_categories_go_with_any_other():
    towns = ["Oslo"] * 2000 + ["Rome", "Bern", "Riga"] * 300 + ["Tiny"] * 2
    classes = [town in ("Oslo", "Tiny") or row % 7 == 0 for row, town in enumerate(towns)]
    estimator = fit(pd.DataFrame({"town": towns, "y": classes}))
    assert "town = Oslo" in conditions(estimator)
    assert estimator.predict(pd.DataFrame({"town": ["Oslo", "Tiny", "Lima"]})).tolist() == [True, False, False]


def test_ordered_categories_are_cut_in_order():
    grade = pd.Categorical(list("ABCDE") * 50, ordered=True)
    tree = fit(pd.DataFrame({"grade": grade, "y": grade.isin(["B", "D"])})).model_.tree
    assert tree.n_leaves == 5
    assert all(list(split.groups) == sorted(split.groups) for split in map(tree.split, np.flatnonzero(~tree.is_leaf)))


def test_thousands_of_levels_and_many_classes_are_learned():
    level = np.arange(40_000) % 2000
    frame = pd.DataFrame({"shop": pd.Categorical(level), "y": np.random.default_rng(0).integers(8, size=2000)[level]})
    estimator = tw.CompactClassifier().fit(frame[["shop"]], frame["y"])
    assert estimator.score(frame) == 1
    assert estimator.get_n_leaves() <= 12


@needs_shared
@pytest.mark.parametrize(("name", "least"), [("hmeq", 0.86), ("lending", 0.68), ("caravan", 0.68)])
def test_ten_leaves_rank_a_rare_class(name, least):
    frame = pd.read_parquet(SHARED / "data" / "small-trees" / f"{name}.parquet")
    train, test = frame[: int(0.7 * len(frame))], frame[int(0.7 * len(frame)) :]
    estimator = fit(train, max_leaf_nodes=10, min_samples_leaf=0.03)
    assert roc_auc_score(test["y"] == estimator.classes_[1], estimator.predict_proba(test)[:, 1]) >= least
