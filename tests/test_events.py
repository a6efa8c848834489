"""The event: which class it is, where its rate is shown, and that a tree whose labels never change is judged by it."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import brier_score_loss
from support import MODELS, random_table

import treewright as tw
from treewright.show.colours import rate_fill
from treewright.show.summaries import Summaries


@functools.cache
def loans():
    return tw.split(
        tw.example("loans")[["debt", "income", "amount", "late_payments", "bad"]].iloc[:12_000], target="bad"
    )


@functools.cache
def one_label(**settings):
    tree = tw.fit("bad ~ .", loans()[0], "cart", cp=None, max_leaf_nodes=12, min_samples_leaf=60, **settings)
    assert set(tree.predict(loans()[0])) == {"no"}
    return tree


def event_of(estimator):
    return estimator.model_.schema.target.event


def words_of(picture):
    return list(picture.scene.texts())


@pytest.mark.parametrize(
    ("y", "options", "event"),
    [
        (["a", "b", "b"], {}, "a"),
        (["no", "yes"], {}, "yes"),
        ([True, True, False], {}, False),
        ([0, 1, 1], {"event": "1"}, 1),
        (["a", "b", "b"], {"class_weight": {"a": 9}}, "a"),
        (["a", "b", "b"], {"sample_weight": [5, 1, 1] * 4}, "b"),
        (["a", "b", "c"], {}, None),
        (["a", "b", "c"], {"event": "b"}, "b"),
    ],
)
def test_the_event_is_the_named_class_or_the_rarer_of_two_and_is_saved(y, options, event, tmp_path):
    estimator = tw.fit("y ~ x", pd.DataFrame({"y": y * 4, "x": range(4 * len(y))}), "cart", **options)
    estimator.save(tmp_path / "model.json")
    assert event_of(estimator) == event_of(tw.load(tmp_path / "model.json")) == event


@pytest.mark.parametrize("name", MODELS)
def test_every_classifier_takes_an_event_which_changes_no_prediction(name):
    (learner, settings), frame = MODELS[name], random_table(0, 120, unknown=0.1)
    plain, named = (tw.fit("y ~ .", frame, learner, **settings, **more) for more in ({}, {"event": "c2"}))
    assert event_of(clone(named).fit(frame)) == "c2"
    np.testing.assert_array_equal(named.predict_proba(frame), plain.predict_proba(frame))


def test_a_model_of_the_first_format_gets_its_rarer_class(tmp_path):
    one_label(event="no").save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text()) | {"version": 1}
    del document["schema"]["target"]["event"], document["settings"]["event"]
    (tmp_path / "model.json").write_text(json.dumps(document))
    assert event_of(tw.load(tmp_path / "model.json")) == "yes"


@pytest.mark.parametrize("weights", [None, "amount"])
def test_the_picture_the_text_and_an_explanation_show_the_rate_and_the_share_at_every_node(weights):
    train = loans()[0]
    tree = tw.fit(
        "bad ~ debt + late_payments",
        train,
        "cart",
        cp=None,
        max_depth=2,
        first_split="late_payments",
        event="yes",
        sample_weight=weights,
    )
    w, words, text = train[weights] if weights else pd.Series(1.0, train.index), words_of(tree.plot()), tree.to_text()
    for condition in (
        "debt > 0",
        "late_payments < 1.5",
        f"late_payments < 1.5 and debt >= {tree.model_.tree.split(1).threshold}",
    ):
        rows = train.query(condition)
        rate, share = np.average(rows["bad"] == "yes", weights=w[rows.index]), w[rows.index].sum() / w.sum()
        assert f"{rate:.1%} bad" in words
        assert any(word.startswith(f"{share:.0%} of ") for word in words)
        assert f"{rate:.1%} bad ({len(rows):,} rows" in text
    assert tree.explain(rows.iloc[[0]]).steps["rate"].iloc[-1] == pytest.approx(rate)
    assert f"{rate:.1%}" in repr(tree.explain(rows.iloc[[0]]))
    assert f"{rate:.1%} bad" in tree.report().html


def test_colours_are_centred_on_the_base_rate():
    tree, train = one_label(), loans()[0]
    summaries, rates = Summaries(tree.model_.tree), (train["bad"] == "yes").groupby(tree.apply(train)).mean()
    lowest, highest = tree.model_.tree.by_number[[rates.idxmin() - 1, rates.idxmax() - 1]]
    assert [summaries[index].fill({}) for index in (lowest, 0, highest)] == list(map(rate_fill, (-1, 0, 1)))
    assert "% bad" not in one_label().to_text()


def test_stand_ins_and_marks_show_only_where_training_had_unknowns_and_long_numbers_are_grouped():
    frame = tw.example("loans").iloc[:3000]
    complete, incomplete = (
        " ".join(words_of(tw.fit("amount ~ income + score", rows, "cart", cp=0.002).plot()))
        for rows in (frame.dropna(), frame)
    )
    assert "unknown" not in complete
    assert "stand-in" not in complete
    assert "unknown" in incomplete or "missing" in incomplete
    assert any(word.count(",") == 1 and word.replace(",", "").isdecimal() for word in complete.split())
    assert not any(word.isdecimal() and len(word) > 4 for word in complete.split())


@pytest.mark.parametrize("options", [{"method": "rep"}, {"method": "ccp", "rule": "min"}])
def test_pruning_on_validation_rows_goes_by_the_brier_score(options, tmp_path):
    valid = loans()[1]
    smaller = one_label().prune(X=valid, **options)
    assert 2 < smaller.get_n_leaves() < one_label().get_n_leaves()
    for moment, tree in (("before", one_label()), ("after", smaller)):
        brier = brier_score_loss(valid["bad"] == "yes", tree.predict_proba(valid)[:, 1])
        assert smaller.pruning_[f"validation_error_{moment}"] == pytest.approx(brier)
    smaller.save(tmp_path / "model.json")
    assert tw.segments(tw.load(tmp_path / "model.json"), loans()[0]).psi == pytest.approx(0, abs=1e-12)


def test_pruning_by_cross_validation_keeps_the_tests_that_rank():
    assert one_label().prune("ccp", loans()[0], cv=3, rule="min").get_n_leaves() > 2


def test_permutation_importance_and_cross_validation_see_the_rates():
    importances = one_label().permutation_importances(loans()[1])
    assert min(importances["debt"], importances["late_payments"]) > max(2 * abs(importances["income"]), 1e-4)
    assert "rates still rank the rows" in " ".join(repr(tw.cross_validate(one_label(), loans()[0], cv=3)).split())
