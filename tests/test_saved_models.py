"""Models that were saved when their learners were first released, with the answers that they gave then."""

import numpy as np
import pandas as pd
import pytest
from support import DATA

import treewright as tw
from treewright.estimators.learners import ESTIMATORS

MODELS = DATA / "models"
PATHS = sorted(MODELS.glob("*.json"))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_saved_model_still_opens_and_gives_its_answers(path):
    loaded, rows, expected = tw.load(path), pd.read_csv(MODELS / "rows.csv"), pd.read_csv(path.with_suffix(".csv"))
    if hasattr(loaded, "classes_"):
        assert loaded.predict(rows).tolist() == expected["prediction"].tolist()
        shares, then = loaded.predict_proba(rows), expected.iloc[:, 1:].to_numpy()
        if isinstance(loaded, tw.C50RulesClassifier):
            # These were plain shares of the vote, which are now drawn toward even: each row's by one factor.
            even = 1 / shares.shape[1]
            factors = (shares.max(axis=1) - even) / (then.max(axis=1) - even)
            assert ((factors > 0) & (factors <= 1)).all()
            then = even + (then - even) * factors[:, None]
        np.testing.assert_allclose(shares, then, atol=1e-12)
    else:
        np.testing.assert_allclose(loaded.predict(rows), expected["prediction"], atol=1e-12)


def test_an_edited_model_keeps_its_trail_and_its_override():
    loaded = tw.load(MODELS / "edited.json")
    assert [edit.split()[0] for edit in loaded.edits_["edit"]] == ["split", "answer"]
    assert "(override)" in loaded.to_text()


def test_every_estimator_has_one():
    assert {type(tw.load(path)) for path in PATHS} == set(ESTIMATORS.values())
