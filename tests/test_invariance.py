"""What must change no answer, for the models that are not one tree. Those that are have it in test_estimators.py."""

import numpy as np
import pytest
from support import MODELS, SEEDS, TREE_LEARNERS, random_table

import treewright as tw

OTHERS = [kind for kind in MODELS if kind not in TREE_LEARNERS]


def figures(kind, frame, new, **more):
    learner, settings = MODELS[kind]
    return tw.fit("y ~ .", frame, learner, **settings, **SEEDS.get(learner, {}), **more).predict_proba(new)


@pytest.mark.parametrize("kind", OTHERS)
def test_threads_change_no_answer(compiled, kind):
    frame, new = random_table(0, 9000, unknown=0.05), random_table(1, 2000, unknown=0.2)
    np.testing.assert_allclose(figures(kind, frame, new, n_jobs=3), figures(kind, frame, new, n_jobs=1), atol=1e-9)


# A forest samples rows by position, and so does the local learner's choice of a number of neighbours.
@pytest.mark.parametrize("kind", [kind for kind in OTHERS if kind != "forest"])
@pytest.mark.parametrize("seed", range(3))
def test_row_order_changes_no_answer(compiled, kind, seed):
    frame, new = random_table(seed, 600, unknown=0.1), random_table(9, 200, unknown=0.2)
    more = {"n_neighbors": 30} if kind == "local-c45" else {}
    shuffled = frame.sample(frac=1, random_state=seed)
    np.testing.assert_allclose(figures(kind, shuffled, new, **more), figures(kind, frame, new, **more), atol=1e-9)


@pytest.mark.parametrize("kind", [kind for kind in MODELS if kind.startswith("boosted")])
def test_both_modes_boost_alike(monkeypatch, kind):
    frame, new, found = random_table(0, 200, unknown=0.1), random_table(1, 50, unknown=0.3), []
    for mode in ("interpreted", "compiled"):
        monkeypatch.setenv("TREEWRIGHT_KERNELS", mode)
        found.append(figures(kind, frame, new))
    np.testing.assert_allclose(*found, atol=1e-12)
    np.testing.assert_allclose(found[0].sum(axis=1), 1)


@pytest.mark.parametrize("kind", MODELS)
def test_a_row_gets_the_same_answer_alone_as_among_many(compiled, kind):
    learner, settings = MODELS[kind]
    estimator = tw.fit("y ~ .", random_table(0, 300, unknown=0.1), learner, **settings)
    new = random_table(1, 40_000, unknown=0.2)
    together = estimator.predict_proba(new)
    for row in (0, 511, 16_384, 32_768, 39_999):
        np.testing.assert_array_equal(estimator.predict_proba(new.iloc[[row]])[0], together[row])
