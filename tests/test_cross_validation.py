import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from support import QUICK, random_table, table_of, with_numeric_target

import treewright as tw
from treewright.data.folds import FoldSource
from treewright.engine.ranking.ranks import rank
from treewright.estimators.learners import ESTIMATORS

pytestmark = pytest.mark.usefixtures("compiled")


def awkward_table(seed, n_rows=240, unknown=0.1):
    """With levels, and a class, that some training parts lack."""
    frame = random_table(seed, n_rows, unknown=unknown)
    frame.loc[:5, "town"] = [f"a{number}" for number in range(6)]
    frame.loc[7, "y"] = "alone"
    return frame.assign(street=np.random.default_rng(seed).integers(n_rows // 3, size=n_rows).astype(str))


def assert_as_scikit_learn(estimator, frame, splitter):
    X, y = frame.drop(columns="y"), frame["y"]
    is_numeric = y.dtype.kind == "f"
    scoring, figure = ("neg_root_mean_squared_error", "rmse") if is_numeric else ("accuracy", "error")
    theirs = model_selection.cross_validate(estimator, X, y, cv=splitter, scoring=scoring, return_train_score=True)
    ours = tw.cross_validate(estimator, X, y, cv=splitter)
    for name, their_name in ((figure, "test_score"), (f"training_{figure}", "train_score")):
        np.testing.assert_allclose(ours.folds[name], (not is_numeric) - theirs[their_name], atol=1e-9)
    return ours


@pytest.mark.parametrize("unknown", [0, 0.1])
@pytest.mark.parametrize(("learner", "task"), ESTIMATORS)
def test_every_learner_gives_the_figures_of_scikit_learn(learner, task, unknown):
    frame, splitter = awkward_table(0, unknown=unknown), model_selection.KFold(4, shuffle=True, random_state=0)
    if task == "regression":
        frame = frame.assign(y=with_numeric_target(random_table(0, 240))["y"])
    estimator = ESTIMATORS[learner, task](**QUICK.get(learner, {}))
    ours = assert_as_scikit_learn(estimator, frame, splitter)
    answers = model_selection.cross_val_predict(estimator, frame.drop(columns="y"), frame["y"], cv=splitter)
    assert ours.predictions["prediction"].tolist() == pytest.approx(answers.tolist())
    json.dumps(ours.to_dict(), allow_nan=False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"unknowns": "branch"},
        {"subsets": True},
        {"precision": "single"},
        {"pruning": "rep"},
        {"pruning": "mep"},
        {"pruning": "ccp", "pruning_options": {"cv": 3}},
        {"window_trials": 2},
    ],
    ids=str,
)
def test_nothing_leaks_whatever_the_settings(settings, seed):
    frame = awkward_table(seed, unknown=0.1 * (seed > 0))
    frame = frame.astype({"town": "category", "y": "category"}) if seed == 2 else frame
    assert_as_scikit_learn(tw.C45Classifier(**settings), frame, model_selection.KFold(3))


def test_a_class_of_no_weight_is_tested_but_not_learned():
    frame, splitter = awkward_table(0), model_selection.KFold(3)
    X, y, estimator = frame.drop(columns="y"), frame["y"], tw.C45Classifier(class_weight={"c0": 0})
    theirs = model_selection.cross_val_score(estimator, X, y, cv=splitter)
    np.testing.assert_allclose(tw.cross_validate(estimator, X, y, cv=splitter).folds["error"], 1 - theirs)


@pytest.mark.parametrize("settings", [{"soft_thresholds": True}, {"trials": 3}, {"winnow": True}], ids=str)
def test_nothing_leaks_into_c50(settings):
    assert_as_scikit_learn(tw.C50Classifier(**settings), awkward_table(1, unknown=0), model_selection.KFold(3))


def test_training_rows_need_not_be_all_the_others():
    assert_as_scikit_learn(tw.CARTClassifier(cp=0), awkward_table(0), model_selection.TimeSeriesSplit(3))


def test_the_auc_of_each_fold_is_that_of_scikit_learn():
    frame, splitter = random_table(0, 4000, 2, 0.05), model_selection.StratifiedKFold(4)
    X, y = frame.drop(columns="y"), frame["y"]
    theirs = model_selection.cross_val_score(tw.C45Classifier(), X, y, cv=splitter, scoring="roc_auc")
    np.testing.assert_allclose(tw.cross_validate(tw.C45Classifier(), X, y, cv=splitter).folds["auc"], theirs)


@pytest.mark.parametrize("seed", range(4))
def test_a_folds_ranks_are_those_that_its_rows_would_get_alone(seed, runner):
    frame = awkward_table(seed, 150).assign(few=lambda table: table["few"].mask(table.index == 9, 0.25))
    rows = np.flatnonzero(np.random.default_rng(seed).random(150) < 0.5)
    training = FoldSource(table_of(frame), runner).fold(rows, np.setdiff1d(np.arange(150), rows)).training
    alone = table_of(frame.iloc[rows])
    assert training.schema == alone.schema
    np.testing.assert_array_equal(training.values, alone.values)
    ranked, plain = rank(training, runner), rank(replace(training, fold_origin=None), runner)
    ranks = ranked.ranks
    for column, place in enumerate(ranks.places):
        np.testing.assert_array_equal(ranked.distinct(column), plain.distinct(column))
        expected = plain.distinct(column).searchsorted(alone.values[:, column])
        if ranks.is_presorted[column]:
            entries = ranked.lists[place, : len(rows)]
            slots = ranks.packing.slot_of(entries)
            np.testing.assert_array_equal(ranks.packing.rank_of(entries), np.sort(expected))
            np.testing.assert_array_equal(ranks.packing.rank_of(entries), expected[slots])
            np.testing.assert_array_equal(ranks.packing.label_of(entries), alone.labels[slots])
        else:
            np.testing.assert_array_equal(ranks.codes[:, place], expected)


def test_folds_are_seeded_and_repeated():
    frame, estimator = random_table(0, 120), tw.C45Classifier(formula="y ~ .")
    result = tw.cross_validate(estimator, frame, cv=4, repeats=3)
    errors = result.folds.groupby("repeat")["error"]
    assert result.summary.loc["error"].tolist() == pytest.approx([errors.mean().mean(), errors.sem().mean()])
    assert errors.mean().nunique() > 1
    assert tw.cross_validate(estimator, frame, cv=4).error == pytest.approx(errors.mean()[1])
    assert tw.cross_validate(estimator, frame, cv=4, random_state=1).error != pytest.approx(errors.mean()[1])
    assert "has learned noise" in str(result)


def test_folds_are_stratified():
    frame = pd.DataFrame({"x": 0, "y": ["a"] * 10 + ["b"] * 40})
    assert tw.cross_validate(tw.C45Classifier(formula="y ~ ."), frame).folds["error"].tolist() == [0.2] * 10


def test_a_column_of_folds_is_not_learned_from():
    frame, folds = random_table(0, 120), np.repeat(["x", "y", "z"], 40)
    fitted = tw.C45Classifier().fit(frame.drop(columns="y"), frame["y"])
    by_array = tw.cross_validate(fitted, frame, cv=folds)
    by_name = tw.cross_validate(tw.C45Classifier(formula="y ~ ."), frame.assign(part=folds), cv="part")
    assert by_name.folds["size"].tolist() == by_array.folds["size"].tolist()


def test_weights_count_in_learning_and_in_the_figures():
    frame, weights, folds = random_table(0, 120), np.arange(120) % 5, np.arange(120) % 2
    result = tw.cross_validate(tw.C45Classifier(formula="y ~ ."), frame, cv=folds, sample_weight=weights)
    fitted = tw.fit("y ~ .", frame[folds == 1], "c45", sample_weight=weights[folds == 1])
    assert 1 - result.folds["error"][0] == pytest.approx(fitted.score(frame[::2], sample_weight=weights[::2]))


@pytest.mark.parametrize("settings", [{"costs": {("alone", "c0"): 3}}, {"priors": [0.1, 0.3, 0.3, 0.3]}])
def test_a_class_with_fewer_rows_than_folds_may_be_named_in_settings(settings, caplog):
    estimator = tw.CARTClassifier(formula="y ~ .", **settings)
    result = tw.cross_validate(estimator, awkward_table(0).drop(columns="street"), cv=3)
    assert result.by_class.loc["alone", "recall"] == 0
    assert caplog.text.count("fewer rows than folds of 'alone'") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 21}, "Cannot split 20 rows into 21 folds"),
        ({"cv": 1}, "from 2 up"),
        ({"cv": [0, 1]}, "2 fold numbers for 20 rows"),
        ({"cv": [0] * 20}, "every row in one fold"),
        ({"cv": [0, 1] * 10, "repeats": 2}, "cannot be repeated"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "no row twice"),
        ({"cv": "fold"}, "no column 'fold'"),
        ({"cv": model_selection.GroupKFold(2)}, "with any groups"),
        ({"repeats": 0}, "repeats=0"),
    ],
)
def test_folds_that_cannot_be_are_named(options, message):
    with pytest.raises(tw.TreewrightError, match=message):
        tw.cross_validate(tw.C45Classifier(formula="y ~ ."), random_table(0, 20), **options)


def test_a_pruned_estimator_is_refused():
    frame = random_table(0, 60)
    with pytest.raises(tw.TreewrightError, match="pruning="):
        tw.cross_validate(tw.fit("y ~ .", frame, "c45").prune("pep"), frame)
