"""The engine's kernels, interpreted and compiled, against a few lines of NumPy."""

import importlib
import pkgutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_c45 import bits
from support import random_table, table_of

import treewright
from treewright.engine import histogram, partition
from treewright.engine.criterion import entropy
from treewright.engine.grower.depth_first import grow_depth_first
from treewright.engine.ranking import presorted, resorting
from treewright.engine.ranking.ranks import rank
from treewright.engine.splitting import column as columns
from treewright.engine.splitting import scan
from treewright.precompile.rehearsal import recorded_variants
from treewright.runtime.kernels import KERNELS

seeds = st.integers(0, 10**6)
PACKING = presorted.Packing(slot_bits=12, label_bits=2)


def random_column(seed, n, n_classes, n_values, unit):
    rng = np.random.default_rng(seed)
    ranks = np.sort(rng.integers(n_values, size=n))
    labels = (ranks * 3 // n_values + (rng.random(n) < 0.4) * rng.integers(n_classes, size=n)) % n_classes
    weights = np.ones(n) if unit else rng.uniform(0.1, 2, n)
    packing = presorted.Packing(12, (n_classes - 1).bit_length())
    entries = ((ranks << packing.label_bits | labels) << packing.slot_bits) | np.arange(n)
    return (
        columns.SortedColumn(entries, weights, weights, np.empty((0, 2)), unit, True, False, packing),
        ranks,
        labels,
        weights,
    )


def ranks_of(ranked, column):
    ranks, n_rows = ranked.ranks, ranked.table.n_rows
    if not ranks.is_presorted[column]:
        return ranks.codes[:, ranks.places[column]]
    entries = ranked.lists[ranks.places[column], :n_rows]
    assert (np.diff(ranks.packing.rank_of(entries)) >= 0).all()
    return ranks.packing.rank_of(entries)[np.argsort(ranks.packing.slot_of(entries))]


@given(st.lists(st.floats() | st.sampled_from([0.0, -0.0, 1.0, 1 + 2**-52]), min_size=1, max_size=200))
def test_ranks_order_any_floats_with_unknowns_last(runner, values):
    table = table_of(random_table(0, len(values))[["y"]].assign(x=values))
    ranked, distinct = rank(table, runner), np.unique([value for value in values if value == value])
    np.testing.assert_array_equal(ranked.distinct(0), distinct)
    np.testing.assert_array_equal(ranks_of(ranked, 0), distinct.searchsorted(values))


@pytest.mark.parametrize(
    "spread",
    [
        lambda x: x,
        lambda x: np.exp(300 * x.clip(-2, 2)) * np.sign(x),
        lambda x: 1 + (x * 1000).round() * 2.0**-52,
        lambda x: np.where(x > 2, 1e300, 1 + x * 1e-12),
        lambda x: np.select([x < -2, x < -1, x < 0, x > 2], [-np.inf, np.nan, -0.0, np.inf], x),
        lambda x: np.where(x < 2.5, np.nan, x),
    ],
)
def test_the_radix_sort_ranks_values_however_they_are_spread(runner, spread):
    values = spread(np.random.default_rng(0).normal(size=3000))
    ranked = rank(table_of(random_table(0, 3000)[["y"]].assign(x=values)), runner)
    np.testing.assert_array_equal(ranks_of(ranked, 0), np.unique(values).searchsorted(values))


@given(seeds, st.integers(1, 300), st.booleans())
def test_a_histogram_drains_into_the_sums_of_each_value_and_class(runner, seed, n, is_detailed):
    rng = np.random.default_rng(seed)
    codes, offsets, targets = rng.integers(60, size=(400, 2), dtype=np.uint16), np.array([0, 256, 512]), rng.random(400)
    some = np.zeros(n, partition.CASE)
    some["row"], some["label"], some["weight"] = rng.permutation(400)[:n], rng.integers(3, size=n), rng.random(n)
    scratch, binned = (
        histogram.new_histogram(512, n, is_detailed),
        histogram.BinnedColumns(codes, np.arange(2), offsets, 2),
    )
    is_marked = runner.call(histogram.build_histogram, scratch, some, binned, targets, 0.5)
    for column in range(2):
        entries, cells = np.empty(n, np.int64), codes[some["row"], column] * 4 + some["label"]
        count = runner.call(
            histogram.drain_histogram, scratch, offsets[column], offsets[column + 1], is_marked, entries, 12
        )
        np.testing.assert_array_equal(entries[:count] >> 12, np.unique(cells))
        deviations, weights = targets[some["row"]] - 0.5, some["weight"]
        found = [scratch.entry_weights, scratch.entry_amounts, *scratch.entry_details.T][: 1 + 3 * is_detailed]
        for sums, terms in zip(found, [weights, weights * deviations, None, weights * deviations**2], strict=False):
            np.testing.assert_allclose(sums[:count], np.bincount(cells, terms)[np.unique(cells)])
    assert not any(array.any() for array in scratch[:3])


@given(seeds, st.integers(1, 40))
def test_levels_are_tabulated_and_ordered_stably(runner, seed, n_levels):
    some, ranks, labels, weights = random_column(seed, 100, 3, n_levels, False)
    table, known = (
        columns.level_table(n_levels, 3),
        columns.KnownValues(some, 0.0, np.zeros(3), np.arange(3), 0.0, 0.0, 0.0),
    )
    count = runner.call(columns.tabulate, table, known)
    expected = np.bincount(ranks * 3 + labels, weights, 3 * n_levels).reshape(-1, 3)[np.unique(ranks)]
    np.testing.assert_allclose(table.totals[:count], expected)
    table.keys[:count] = keys = np.random.default_rng(seed).integers(5, size=count) / 3
    runner.call(columns.order_by_keys, table, count)
    np.testing.assert_array_equal(table.order[:count], np.argsort(keys, kind="stable"))


@given(seeds, st.integers(2, 1500), st.integers(2, 4), st.integers(2, 2000), st.booleans(), st.floats(0.5, 20))
def test_the_best_cut_is_the_least_of_all_cuts(runner, seed, n, n_classes, n_values, unit, least):
    some, ranks, labels, weights = random_column(seed, n, n_classes, n_values, unit)
    below = np.cumsum(np.eye(n_classes)[labels] * weights[:, None], axis=0)
    costs = {
        at: bits(below[at - 1]) + bits(below[-1] - below[at - 1])
        for at in np.flatnonzero(np.diff(ranks)) + 1
        if least <= below[at - 1].sum() <= below[-1].sum() - least
    }
    first, last = runner.call(scan.cut_range, some, least, 0.0)
    assert runner.call(scan.count_cuts, some, first, last) == len(costs)
    if costs:
        known = columns.KnownValues(
            some, weights.sum(), below[-1].copy(), np.arange(n_classes, dtype=np.uint32), 0.0, 0.0, 0.0
        )
        scratch = scan.new_scan_scratch(n, n_classes)
        at, cost, weight = runner.call(scan.best_cut, entropy(n), known, first, last, np.inf, 1e-9, scratch)
        assert at == next(at for at, cost in costs.items() if cost <= min(costs.values()) + 1e-9)
        assert (cost, weight) == pytest.approx((costs[at], below[at - 1].sum()), abs=1e-8)


@given(seeds, st.integers(1, 60))
def test_values_and_unknowns_are_weighed_as_by_bincount(runner, seed, n):
    some, ranks, labels, weights = random_column(seed, n, 3, 4, False)
    is_first = ranks == ranks[0]
    found = runner.call(scan.next_value, entropy(n), some, 0, scan.new_scan_scratch(n, 3))
    expected = is_first.sum(), weights[is_first].sum(), bits(np.bincount(labels, weights * is_first))
    assert found == pytest.approx(expected, abs=1e-9)


@given(seeds, st.integers(1, 300), st.integers(2, 5), st.booleans())
def test_partitioning_is_a_stable_sort_by_branch_with_unknowns_shared(runner, seed, n, n_branches, has_unknowns):
    rng = np.random.default_rng(seed)
    some, branches = np.zeros(n, partition.CASE), partition.new_branches(n, n_branches, 3, np.empty)
    some["row"], some["label"], some["weight"] = np.arange(n), rng.integers(3, size=n), rng.uniform(0.1, 2, n)
    branches.of_case[:] = branch = np.append(0, rng.integers(n_branches + has_unknowns, size=n - 1))
    table = np.zeros((n_branches + 1, 3))
    np.add.at(table, (branch, some["label"]), some["weight"])
    assert runner.call(partition.weigh_branches, branches, some, n_branches) == pytest.approx(table[:-1].sum())
    runner.call(partition.share_unknowns, branches, n_branches, table[:-1].sum())
    expected = table[:-1] + np.outer(table[:-1].sum(axis=1) / table[:-1].sum(), table[-1])
    np.testing.assert_allclose(branches.class_weights[:n_branches], expected)

    order, entries, spare = np.argsort(branch, kind="stable"), np.arange(n), np.empty(n, np.int64)
    runner.call(partition.partition_list, entries, branches.of_case, branches, n_branches, spare, PACKING)
    runner.call(partition.partition_cases, branches, some, n_branches)
    assert some["row"].tolist() == entries.tolist() == order.tolist()


@given(st.lists(st.booleans(), min_size=1, max_size=50))
def test_a_list_partitioned_in_two_merges_back(runner, sides):
    is_high, entries, merged = np.array(sides, np.uint8), np.arange(len(sides)), np.empty(len(sides), np.int64)
    runner.call(partition.partition_list_in_two, entries, is_high, merged, PACKING)
    np.testing.assert_array_equal(entries, np.argsort(is_high, kind="stable"))
    runner.call(presorted.merge_lists, entries[: sides.count(False)], entries[sides.count(False) :], merged)
    np.testing.assert_array_equal(merged, np.arange(len(sides)))


def test_no_field_of_a_named_tuple_has_the_name_of_a_kernel_method():
    """Numba would look for the method first, and fail far from the cause."""
    modules = [
        importlib.import_module(found.name)
        for found in pkgutil.walk_packages(treewright.__path__, "treewright.")
        if not found.name.endswith("__main__")
    ]
    methods = {function.__name__ for function in KERNELS if "." in function.__qualname__}
    compiled = [module for module in modules if hasattr(module, "kernel")]
    fields = {name for module in compiled for item in vars(module).values() for name in getattr(item, "_fields", ())}
    assert fields
    assert fields & methods == set()


@given(seeds, st.integers(0, 400), st.sampled_from([1, 3, 200, 2**20]))
def test_a_list_is_made_afresh_from_the_ranks_of_any_rows(runner, seed, n, n_ranks):
    rng = np.random.default_rng(seed)
    ranks, some = rng.integers(n_ranks, size=500).astype(np.uint32), np.zeros(n, partition.CASE)
    some["row"], some["label"] = rng.permutation(500)[:n], rng.integers(3, size=n)
    entries, packing = np.empty(n, np.int64), presorted.Packing(9, 2)
    runner.call(resorting.make_list, ranks, some, packing, entries, entries.copy(), resorting.digit_counts())
    slots = entries & 511
    assert sorted(slots.tolist()) == list(range(n))
    np.testing.assert_array_equal(entries >> 11, np.sort(ranks[some["row"]]))
    np.testing.assert_array_equal(entries >> 11, ranks[some["row"][slots]])
    np.testing.assert_array_equal(entries >> 9 & 3, some["label"][slots])


def test_criteria_and_subsets_are_chosen_without_compiling_again(compiled):
    frame = random_table(0, 100)
    counts = frame.assign(y=np.arange(100) % 13)
    with recorded_variants() as variants:
        treewright.fit("y ~ .", frame, "cart")
        treewright.fit("y ~ .", frame, "c45")
        treewright.fit("y ~ .", frame, "cart", criterion="entropy")
        treewright.fit("y ~ .", frame, "c45", subsets=True, criterion="gain")
        for criterion in ("squared_error", "poisson"):
            treewright.fit("y ~ .", counts, "cart", criterion=criterion)
    assert sum(variant.kernel is grow_depth_first for variant in variants) == 2
