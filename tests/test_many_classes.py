"""Hundreds of classes: forests keep no zeros, and scores and comparisons stay right."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from support import random_table

import treewright as tw
from treewright.evaluation.scores import Scores
from treewright.learn import forest
from treewright.model import sparse


def small_forest(frame, **options):
    return tw.fit("y ~ .", frame, "forest", n_estimators=3, min_samples_leaf=3, **options)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_sparse_forest_is_the_dense_one_and_stays_so_when_saved(mode, monkeypatch, tmp_path, is_weighted):
    frame = random_table(0, 160, 40, unknown=0.1)
    options = {"sample_weight": np.linspace(0.5, 2, len(frame))} if is_weighted else {}
    fitted = small_forest(frame, **options)
    fitted.save(tmp_path / "sparse.json")
    loaded = tw.load(tmp_path / "sparse.json")
    monkeypatch.setattr(sparse, "MOST_DENSE_CLASSES", 1000)
    plain = small_forest(frame, **options)
    for one in (fitted, loaded):
        assert one.model_.predictor.trees.parts[0].figures
        np.testing.assert_array_equal(one.predict_proba(frame), plain.predict_proba(frame))
        assert (str(one), one.oob_error_) == (str(plain), plain.oob_error_)
        for tree, twin in zip(one.model_.predictor.trees, plain.model_.predictor.trees, strict=True):
            np.testing.assert_array_equal(tree.class_weights, twin.class_weights)
            np.testing.assert_array_equal(tree.coverage, twin.coverage)


def test_a_forests_size_does_not_go_by_its_number_of_classes(compiled):
    few, many = (len(pickle.dumps(small_forest(random_table(0, 3000, count)))) for count in (50, 500))
    assert many < 2 * few


@pytest.mark.parametrize("position", [-1, 10**7, 0.5])
def test_a_position_outside_a_sparse_array_is_refused(tmp_path, position):
    path = tmp_path / "forest.json"
    small_forest(random_table(0, 120, 40)).save(path)
    document = json.loads(path.read_text())
    document["forest"][0]["class_weights"]["positions"][0] = position
    path.write_text(json.dumps(document))
    with pytest.raises(tw.TreewrightError, match="'positions' is out of range"):
        tw.load(path)


def test_a_forest_that_runs_out_of_memory_is_not_told_to_use_the_disk(monkeypatch, tmp_path):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(forest, "_grow_tree", exhausted)
    random_table(0, 50).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(MemoryError) as raised:
        tw.fit("y ~ .", tmp_path / "rows.csv", "forest")
    assert raised.value.__notes__ == ["Ask for a smaller model, as with max_depth, or use a sample of the rows."]


@given(seed=st.integers(0, 1000), n_classes=st.integers(3, 40), n_leaves=st.integers(1, 90), is_weighted=st.booleans())
def test_each_classs_auc_is_scikit_learns(seed, n_classes, n_leaves, is_weighted):
    rng = np.random.default_rng(seed)
    truth, weights = rng.integers(n_classes, size=60), rng.uniform(0.1, 3, 60) if is_weighted else None
    probabilities = rng.multinomial(4, np.full(n_classes, 1 / n_classes), n_leaves)[rng.integers(n_leaves, size=60)] / 4
    expected = [
        roc_auc_score(truth == label, probabilities[:, label], sample_weight=weights) if label in truth else np.nan
        for label in range(n_classes)
    ]
    np.testing.assert_allclose(Scores(tuple(range(n_classes)), truth, truth, probabilities, weights).aucs, expected)


def test_compare_counts_classes_in_a_tables_size(compiled, monkeypatch):
    from treewright.evaluation import comparing

    monkeypatch.setattr(comparing, "LEARNERS", {name: comparing.LEARNERS[name] for name in ("cart", "local-c45")})
    report = str(tw.compare("y ~ .", random_table(0, 600, 150), cv=2))
    assert "Left out as slow on a table this large: 'local-c45'" in report
