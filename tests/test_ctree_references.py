"""Conditional inference trees against party 1.3-18."""

import numpy as np
import pandas as pd
import pytest
from references import assert_same_predictions, cases_of, close, described, load, paired
from support import SHARED, needs_shared

import treewright as tw

pytestmark = [needs_shared, pytest.mark.usefixtures("compiled")]

TIED = ["adult/default", "letter/default", "soybean/default"]


@pytest.mark.parametrize("case", [case for case in cases_of("ctree") if case not in TIED])
def test_tree_statistics_and_predictions_are_partys(case):
    reference, train, test = load("ctree", case)
    fitted = tw.fit("y ~ .", train, "ctree", task=reference["task"])
    tree = fitted.model_.tree
    for index, node, agrees in paired(tree, reference, mirrors=True):
        assert agrees, node
        assert tree.nodes["weight"][index] == node["weight"]
        if node["split"]:
            assert tree.nodes[["score", "p_value"]][index].tolist() == close((node["statistic"], node["p_value"]))
    assert_same_predictions(fitted, reference, test)


def separation(labels, is_left):
    """party's score of a split: the largest standardised excess of a class on one side."""
    shares, n, whole = pd.get_dummies(labels).mean(), is_left.sum(), len(labels)
    variances = shares * (1 - shares) * n * (whole - n) / (whole - 1)
    return ((pd.get_dummies(labels)[is_left].sum() - n * shares).abs() / np.sqrt(variances[variances > 0])).max()


@pytest.mark.parametrize("case", TIED)
def test_where_the_trees_part_two_splits_of_one_column_tie(case):
    reference, train, _ = load("ctree", case)
    fitted = tw.fit("y ~ .", train, "ctree")
    tree = fitted.model_.tree
    partings = [(index, node["split"]) for index, node, agrees in paired(tree, reference, mirrors=True) if not agrees]
    assert partings
    for index, split in partings:
        name, left, _ = described(tree, tree.nodes[index])
        assert name == split["feature"]
        number = int(tree.numbers[index])
        reaches = fitted.prune("nodes", nodes=[number]).apply(train) == number
        rows = train[reaches].dropna(subset=name)
        if isinstance(left, list):
            sides = rows[name].isin(left), rows[name].isin(split["left_levels"])
        else:
            sides = rows[name] <= left.expected, rows[name] <= split["threshold"]
        assert separation(rows["y"], sides[0]) == close(separation(rows["y"], sides[1]))


@pytest.mark.parametrize(
    ("name", "settings", "n_leaves", "first_branch", "statistic", "error"),
    [
        ("car", {}, 33, "safety = low", 390.229445, 0.0405092593),
        ("kyphosis", {"sample_weight": 1 + np.arange(81) % 3}, 3, "Start <= 8", 28.8001176, 0.148148148),
        (
            "iris",
            {"statistic": "max", "test_type": "statistic", "min_statistic": 2.5},
            4,
            "Petal.Length <= 1.9",
            11.263787,
            0.04,
        ),
    ],
)
def test_ordered_categories_weights_and_the_largest_statistic(name, settings, n_leaves, first_branch, statistic, error):
    frame = tw.read(SHARED / "data" / name / f"{name}.data")
    if name == "car":
        frame = frame.assign(**{name: frame[name].cat.as_ordered() for name in frame.columns[:-1]})
    fitted = tw.fit("class ~ .", frame, "ctree", **settings)
    assert fitted.get_n_leaves() == n_leaves
    assert f"2) {first_branch}" in fitted.to_text()
    assert (fitted.model_.tree.nodes["score"][0], 1 - fitted.score(frame)) == close((statistic, error))
