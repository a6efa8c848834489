"""Row weights are counts of rows or relative, and ambiguous ones are refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from support import random_table

import treewright as tw

COUNTING = ["id3", "c45", "c45-rules", "ctree", "local-c45"]
QUICK = {"local-c45": {"n_neighbors": 16}, "forest": {"n_estimators": 3}}


def probabilities(frame, learner, weights, **settings):
    settings = QUICK.get(learner, {}) | settings
    return tw.fit("y ~ .", frame, learner, sample_weight=weights, **settings).predict_proba(frame[:40])


def noise():
    rng = np.random.default_rng(0)
    columns = {"a": rng.integers(20, size=100), "b": rng.normal(size=100), "y": rng.choice(["u", "v"], 100)}
    return pd.DataFrame(columns | {"w": rng.integers(500, 3000, 100)})


@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        *((learner, {}) for learner in [*COUNTING, "c50", "c50-rules", "cart", "forest"]),
        *((one, {"pruning": method}) for one in ("cart", "c45", "c50") for method in ("pep", "mep", "error-based")),
        ("cart", {"pruning": "ccp", "pruning_options": {"cv": 3}}),
        ("cart", {"cp": 0, "cv": 3, "cp_rule": "1se"}),
        ("c45", {"class_weight": {"c0": 2}}),
        ("ctree", {"class_weight": "balanced"}),
    ],
)
def test_multiplying_fractional_weights_changes_no_model(learner, settings):
    frame, weights = random_table(1, 120), np.random.default_rng(1).uniform(0.2, 3, 120)
    small, large = (probabilities(frame, learner, weights * factor, **settings) for factor in (1e-4, 1234.5))
    np.testing.assert_allclose(small, large, atol=1e-9)


@pytest.mark.parametrize("method", ["pep", "mep", "error-based"])
@pytest.mark.parametrize("learner", ["c45", "cart"])
def test_nor_how_a_fitted_tree_is_pruned(learner, method):
    frame, weights = random_table(1, 120), np.random.default_rng(1).uniform(0.2, 3, 120)

    def sizes(scaled):
        grown = tw.fit("y ~ .", frame, learner, sample_weight=scaled, pruning=None)
        return grown.prune(method).get_n_leaves(), grown.prune(method, frame, sample_weight=scaled).get_n_leaves()

    assert sizes(weights * 1e-4) == sizes(weights) == sizes(weights * 1234.5)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("learner", COUNTING)
def test_large_whole_weights_are_refused_until_it_is_said_what_they_are(learner, class_weight):
    with pytest.raises(tw.TreewrightError, match=r"ambiguous.*weights_are"):
        tw.fit("y ~ .", noise(), learner, sample_weight="w", class_weight=class_weight)


def test_a_survey_of_noise_gives_no_significant_test_unless_its_weights_are_counts():
    assert tw.fit("y ~ .", noise(), "ctree", sample_weight="w", weights_are="relative").get_n_leaves() == 1
    assert tw.fit("y ~ .", noise(), "ctree", sample_weight="w", weights_are="counts").get_n_leaves() > 10


@pytest.mark.parametrize("class_weight", [None, "balanced", {"c0": 0.3, "c1": 0.1}, {"c0": 3}])
@pytest.mark.parametrize("learner", ["id3", "c45", "ctree"])
def test_counts_are_repeated_rows(learner, class_weight):
    frame, counts = random_table(2, 60), np.random.default_rng(2).integers(1, 4, 60)
    repeated = tw.fit("y ~ .", frame.loc[frame.index.repeat(counts)], learner, class_weight=class_weight)
    weighted = probabilities(frame, learner, counts, class_weight=class_weight)
    np.testing.assert_allclose(weighted, repeated.predict_proba(frame[:40]), atol=1e-9)


def test_only_the_ratio_of_fractional_or_large_class_weights_matters():
    frame = random_table(3, 120, 2)
    small, large = (probabilities(frame, "c45", None, class_weight={"c0": f, "c1": 3 * f}) for f in (0.01, 100))
    np.testing.assert_allclose(small, large, atol=1e-9)


def test_every_fold_reads_the_weights_as_the_whole_table_does():
    frame, estimator = noise(), tw.C45Classifier(formula="y ~ a + b")
    with pytest.raises(tw.TreewrightError, match="ambiguous"):
        tw.cross_validate(estimator, frame, sample_weight="w", cv=3)
    frame.loc[0, "w"] = 1
    told = tw.C45Classifier(formula="y ~ a + b", weights_are="counts")
    errors = [tw.cross_validate(one, frame, sample_weight="w", cv=3).folds["error"] for one in (estimator, told)]
    assert errors[0].tolist() == errors[1].tolist()


def test_a_fitted_tree_is_pruned_on_a_survey_without_asking():
    frame = noise()
    grown = tw.fit("y ~ a + b", frame, "c45", pruning=None)
    for method in ("rep", "ccp", "error-based"):
        whole, scaled = (grown.prune(method, frame, sample_weight=frame["w"] * factor) for factor in (1, 1e-3))
        assert whole.get_n_leaves() == scaled.get_n_leaves()


def test_the_command_asks_and_can_be_told(run, capsys):
    noise().to_csv("noise.csv", index=False)
    with pytest.raises(SystemExit) as refusal:
        run("fit noise.csv --target y --weights w --learner ctree")
    assert "--set weights_are=relative" in capsys.readouterr().err + str(refusal.value)
    run("fit noise.csv --target y --weights w --learner ctree --set weights_are=relative -o model.json")
    assert tw.load("model.json").get_n_leaves() == 1


def test_a_comparison_can_be_told_what_the_weights_are(run):
    noise().to_csv("noise.csv", index=False)
    line = "compare noise.csv --target y --weights w --learner ctree --folds 2"
    with pytest.raises(SystemExit, match="--weights-are"):
        run(line)
    run(f"{line} --weights-are relative -o model.json")
    assert (tw.load("model.json").weights_are, tw.load("model.json").get_n_leaves()) == ("relative", 1)
    options = {"sample_weight": "w", "learners": ["ctree", "cart"], "cv": 2}
    table = tw.compare("y ~ .", noise(), weights_are="counts", **options).table
    assert table.query("learner == 'ctree'")["size"].max() > 10
    assert "cart" in set(table["learner"])
    with pytest.raises(tw.TreewrightError, match="weights_are='survey'"):
        tw.compare("y ~ .", noise(), weights_are="survey", **options)


@pytest.mark.parametrize("estimator", [tw.C45Classifier(), tw.CTreeClassifier()])
def test_adaboost_can_use_a_learner_that_counts_cases(estimator):
    iris = tw.example("iris")
    X, y = iris.drop(columns="Species"), iris["Species"].astype(str)
    assert AdaBoostClassifier(estimator, n_estimators=5).fit(X, y).score(X, y) > 0.9
