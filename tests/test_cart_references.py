"""CART against rpart 4.1.27."""

import numpy as np
import pytest
from references import as_described, assert_same_predictions, cases_of, close, described, load, paired
from support import SHARED, needs_shared

import treewright as tw

pytestmark = [needs_shared, pytest.mark.usefixtures("compiled")]

# Here two tests are equally good, and rpart's rounding picks one that is not the first.
TIED = ["crx/loss", *(f"soybean/{variant}" for variant in ("deep", "default", "information", "loss", "weights"))]
# Here that happens only in one fold of the cross-validation.
TIED_IN_A_FOLD = ["crx/deep", "letter/deep", "labor-neg/loss"]


def fit_like(reference, train):
    given, rows = reference["params"], np.arange(len(train))
    settings = {"cp": given["cp"], "min_samples_split": given["minsplit"], "min_samples_leaf": given["minbucket"]}
    if reference["variant"] == "information":
        settings["criterion"] = "entropy"
    if reference["variant"] == "loss":
        classes = list(enumerate(reference["classes"]))
        settings["costs"] = {(true, said): given["loss"][t][s] for t, true in classes for s, said in classes}
    weights = 1 + rows % 3 if reference["weights"] else None
    return tw.fit("y ~ .", train, "cart", task=reference["task"], sample_weight=weights, cv=rows % 10, **settings)


@pytest.mark.parametrize("case", [case for case in cases_of("cart") if case not in TIED])
def test_tree_predictions_importance_and_cp_table_are_rparts(case):
    reference, train, test = load("cart", case)
    fitted = fit_like(reference, train)
    tree = fitted.model_.tree
    for index, node, agrees in paired(tree, reference):
        assert agrees, node
        assert (tree.nodes["n_cases"][index], tree.losses[index]) == close((node["n"], node["risk"]))
        surrogates = node.get("surrogates") or []
        ours = tree.surrogates[tree.nodes["surrogates"][index] :][: tree.nodes["n_surrogates"][index]]
        assert [described(tree, one) for one in ours] == list(map(as_described, surrogates))
        assert ours["score"] == close([one["adj"] for one in surrogates])
    assert_same_predictions(fitted, reference, test)
    worth = {name: value for name, value in zip(fitted.feature_names_in_, tree.raw_importances(), strict=True) if value}
    in_nats = np.log(2) if reference["variant"] == "information" else 1
    assert {name: value * in_nats for name, value in worth.items()} == close(dict(reference["importance"] or {}))
    expected = [
        [np.nan if row[name] is None else row[name] for name in fitted.cp_table_] for row in reference["cp_table"]
    ]
    compared = slice(3 if case in TIED_IN_A_FOLD else 5)
    np.testing.assert_allclose(
        fitted.cp_table_.iloc[:, compared], np.array(expected)[:, compared], rtol=1e-7, atol=1e-9
    )


@pytest.mark.parametrize("case", TIED)
def test_where_the_trees_part_the_two_tests_tie(case):
    reference, train, _ = load("cart", case)
    tree, in_nats = fit_like(reference, train).model_.tree, np.log(2) if "information" in case else 1
    partings = [(index, node) for index, node, agrees in paired(tree, reference) if not agrees]
    assert partings
    for index, node in partings:
        assert tree.nodes["score"][index] * in_nats == close(node["split"]["improve"])


@pytest.mark.parametrize(
    ("case", "fold", "node", "ours", "rparts"),
    [("crx/deep", 4, 5, "A3", "A6"), ("letter/deep", 0, 23, "x.bar", "y.bar")],
)
def test_where_a_folds_trees_part_the_two_tests_tie(case, fold, node, ours, rparts):
    reference, train, _ = load("cart", case)
    rest = train[np.arange(len(train)) % 10 != fold]
    price = 0.001 * reference["nodes"][0]["risk"] * len(rest) / len(train)
    cp = price / (len(rest) - rest["y"].value_counts().max())
    fitted = tw.fit("y ~ .", rest, "cart", cp=cp, min_samples_split=10, min_samples_leaf=3)
    splits = fitted.splits(rest, node=node).set_index("column")
    assert splits["chosen"][ours]
    assert splits["gini"][ours] == close(splits["gini"][rparts])


def test_letting_another_column_win_its_ties_gives_rparts_cross_validation_of_labor():
    reference, train, _ = load("cart", "labor-neg/loss")
    fitted = fit_like(reference, train[["vacation", *train.columns.drop("vacation")]])
    assert fitted.cp_table_["xerror"].tolist() == close([row["xerror"] for row in reference["cp_table"]])


def kyphosis():
    return tw.read(SHARED / "data/kyphosis/kyphosis.data")


def assert_check_values(fitted, n_leaves, first_branch, improvement):
    assert fitted.get_n_leaves() == n_leaves
    assert f"2) {first_branch}" in fitted.to_text()
    assert fitted.model_.tree.nodes["score"][0] == close(improvement)


def test_priors():
    fitted = tw.fit("class ~ .", kyphosis(), "cart", priors={"absent": 0.65, "present": 0.35})
    assert_check_values(fitted, 3, "Start >= 12.5", 10.8971136)
    assert (fitted.model_.tree.losses[0], 1 - fitted.score(kyphosis())) == close((28.35, 0.172839506))


def test_ordered_categories():
    car = tw.read(SHARED / "data/car/car.data")
    car = car.assign(**{name: car[name].cat.as_ordered() for name in car.columns[:-1]})
    fitted = tw.fit("class ~ .", car, "cart", cp=0.005)
    assert_check_values(fitted, 23, "persons = 2", 122.906829)
    assert 1 - fitted.score(car) == close(0.0457175926)


def test_rows_that_stay():
    _, air, _ = load("cart", "airquality/default")
    fitted = tw.fit("y ~ .", air, "cart", max_surrogates=0, unplaced="stay")
    assert_check_values(fitted, 7, "Temp < 82.5", 0.480718198 * fitted.model_.tree.losses[0])
    assert ((fitted.predict(air) - air["y"]) ** 2).mean() == close(351.072932)


def test_the_one_standard_error_rule_picks_the_root_for_kyphosis():
    fitted = tw.fit("class ~ .", kyphosis(), "cart", cv=np.arange(81) % 10, cp_rule="1se")
    assert fitted.cp_table_["nsplit"].tolist() == [0, 1, 4]
    assert fitted.get_n_leaves() == 1
