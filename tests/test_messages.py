"""Wrong settings, lists of choices, seeds and the progress line."""

import inspect
import io
import sys

import numpy as np
import pytest

import treewright as tw
from treewright.errors import listing
from treewright.estimators.learners import ESTIMATORS
from treewright.learn.registry import LEARNERS
from treewright.runtime import progress

IRIS = tw.example("iris")


@pytest.mark.parametrize("estimator", ESTIMATORS.values())
def test_a_setting_that_a_learner_lacks_gets_our_message(estimator):
    with pytest.raises(tw.TreewrightError, match=r"no setting 'n_job'\. Did you mean 'n_jobs'"):
        estimator(n_job=2)
    with pytest.raises(tw.TreewrightError, match="no setting 'ccp_alpha'"):
        estimator().set_params(ccp_alpha=0.1)
    assert set(inspect.signature(estimator).parameters) == set(estimator().get_params())


@pytest.mark.parametrize(
    ("learner", "setting", "nearest"),
    [
        ("cart", "ccp_alpha", "pruning='ccp'.*'cp'"),
        ("ctree", "ccp_alpha", "pruning='ccp'"),
        ("cart", "minbucket", "'min_samples_leaf'"),
        ("c45", "min_samples_leaf", "'min_cases'"),
        ("c50", "n_estimators", "'trials'"),
    ],
)
def test_the_nearest_setting_is_nearest_in_meaning(learner, setting, nearest):
    with pytest.raises(tw.TreewrightError, match=f"The nearest is {nearest}"):
        tw.fit("Species ~ .", IRIS, learner, **{setting: 1})


def test_every_choice_is_listed():
    with pytest.raises(tw.TreewrightError) as error:
        tw.fit("Species ~ .", IRIS, "xgboost")
    assert all(repr(name) in str(error.value) for name in LEARNERS)
    assert listing(range(4), most=3) == "0, 1, 2, 3"
    assert listing(range(9), most=3) == "0, 1, 2 and 6 more"


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_gives_a_seed_that_the_model_records(generator, tmp_path):
    def forest(random_state):
        return tw.ForestClassifier(n_estimators=3, formula="Species ~ .", random_state=random_state).fit(IRIS)

    shared = generator(1)
    first, second = forest(shared), forest(shared)
    assert first.random_state is shared
    assert first.rules().equals(forest(generator(1)).rules())
    assert not first.rules().equals(second.rules())
    first.save(tmp_path / "model.json")
    assert first.rules().equals(forest(tw.load(tmp_path / "model.json").random_state).rules())


@pytest.mark.parametrize(
    "job",
    [
        lambda seed: tw.split(IRIS, random_state=seed)[0],
        lambda seed: tw.fit("Species ~ .", IRIS, "forest", n_estimators=2, random_state=seed).rules(),
        lambda seed: tw.fit("Species ~ .", IRIS, "cart").permutation_importances(IRIS, random_state=seed),
        lambda seed: (
            tw.cross_validate(tw.ID3Classifier(formula="Species ~ ."), IRIS, cv=2, random_state=seed).confusion
        ),
        lambda seed: tw.compare("Species ~ .", IRIS, learners=["ctree"], cv=2, random_state=seed).best.rules(),
    ],
)
def test_every_function_takes_a_random_state(job):
    assert job(np.random.RandomState(3)).equals(job(np.random.RandomState(3)))


def progress_of(reports, is_terminal, monkeypatch):
    """What is written for reports of ``(seconds from the start, share done)``."""
    stream, now = io.StringIO(), 0
    stream.isatty = lambda: is_terminal
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        patch.setattr(progress.time, "monotonic", lambda: now)
        line = progress.Progress()
        for seconds, share in reports:
            now = seconds
            line.show("Growing", share)
    return stream.getvalue()


def test_progress_never_goes_backwards(monkeypatch):
    reports = [(1, 0.1), (3, 0.5), (4, 0.2), (5, 0.7)]
    assert progress_of(reports, True, monkeypatch) == "\rGrowing: 50%\rGrowing: 70%"


def test_a_file_gets_no_progress_for_a_job_of_a_few_seconds(monkeypatch):
    reports = [(seconds, seconds / 100) for seconds in range(50)]
    assert progress_of(reports[:20], False, monkeypatch) == ""
    assert progress_of(reports, False, monkeypatch) == "Growing: 22%\nGrowing: 42%\n"
