import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import random_table

import treewright as tw

FRAME = random_table(0, 300, unknown=0.1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.json"
    tw.fit("y ~ .", FRAME, "c45", subsets=True, class_weight={"c0": 2}, max_depth=4).save(path)
    return path.read_text()


@settings(max_examples=400)
@given(st.data(), st.sampled_from([None, -1, 0, 1, 2, 7, 10**6, 1e308, 0.5, "leaf", "x", [], {}, [[]], True]))
def test_a_changed_value_gives_an_error_or_a_model_that_works(monkeypatch, tmp_path, saved, data, value):
    # The interpreter checks the bounds that compiled code takes on trust.
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    document = part = json.loads(saved)
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not isinstance(part[key], dict | list) or not part[key] or data.draw(st.integers(0, 9)) == 0:
            break
        part = part[key]
    part[key] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    try:
        loaded = tw.load(tmp_path / "model.json")
        probabilities = loaded.predict_proba(FRAME[:40])
    except tw.TreewrightError:
        return
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert loaded.to_text().startswith("1) all rows")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged .it is not whole JSON"),
        (lambda text: "a,b\n1,2\n", "not a treewright model file"),
        (lambda text: "[" * 100_000, "not a treewright model file"),
        (lambda text: text.replace('"version":2', '"version":99'), "format version 99.* Upgrade"),
        (lambda text: text.replace('"learner":"c45"', '"learner":"oblique"'), "learner 'oblique', which is not regis"),
        (lambda text: text.replace('"learner":"c45"', '"learner":45'), "is damaged .'learner' has the wrong type"),
    ],
)
def test_a_file_that_cannot_be_a_model(tmp_path, saved, change, message):
    (tmp_path / "model.json").write_text(change(saved))
    with pytest.raises(tw.TreewrightError, match=message):
        tw.load(tmp_path / "model.json")


def test_the_levels_of_an_untested_column_are_not_saved(tmp_path):
    frame = FRAME.assign(person=[f"Private Person {row}" for row in range(len(FRAME))])
    tw.fit("y ~ .", frame, "c45").save(tmp_path / "model.json")
    assert "Private" not in (tmp_path / "model.json").read_text()
