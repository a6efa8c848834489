"""Checks of everything that a fitted model gives. Each takes some rows, and texts that must come through unchanged."""

import copy
import csv
import io
import json
import pickle
import subprocess
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from engines import assert_agrees, program

import treewright as tw
from treewright.show.rules import rule_table
from treewright.show.spreadsheet import csv_lines


def is_single(estimator):
    return not hasattr(estimator.model_.predictor, "trees") and not is_local(estimator)


def is_local(estimator):
    return isinstance(estimator, tw.LocalC45Classifier)


def figures(estimator, rows):
    return estimator.predict_proba(rows) if hasattr(estimator, "classes_") else estimator.predict(rows)


def assert_holds(text, texts):
    assert [one for one in texts if one not in text] == []


def assert_refused(job, *arguments):
    with pytest.raises(tw.TreewrightError, match=r"local-c45|members that vote|rules is not one"):
        job(*arguments)


def check_copies(estimator, rows, folder):
    estimator.save(folder / "model.json")
    answers, backwards = estimator.predict(rows), rows.iloc[::-1, ::-1]
    for other in (tw.load(folder / "model.json"), copy.deepcopy(estimator), pickle.loads(pickle.dumps(estimator))):
        assert other.to_text() == estimator.to_text()
        np.testing.assert_array_equal(other.predict(backwards), answers[::-1], strict=True)
        np.testing.assert_array_equal(figures(other, backwards), figures(estimator, rows)[::-1])


def check_rules(estimator, texts):
    if is_local(estimator):
        return assert_refused(estimator.rules)
    rules = estimator.rules()
    saved = b"".join(csv_lines(rule_table(estimator.model_.predictor))).decode("utf-8")
    lines = list(csv.DictReader(io.StringIO(saved, newline="")))
    # An apostrophe keeps a spreadsheet from running a range that starts with a minus sign.
    assert [line["conditions"].removeprefix("'") for line in lines] == rules["conditions"].tolist()
    assert_holds(" ".join(cell for line in lines for cell in line.values()), texts)
    if is_single(estimator):
        assert_holds(estimator.to_text(), texts)


def check_explanations(estimator, rows):
    for position, (answer, own) in enumerate(zip(estimator.predict(rows), figures(estimator, rows), strict=True)):
        explanation = estimator.explain(rows.iloc[[position]])
        assert explanation.prediction == answer
        assert explanation.probabilities is None or explanation.probabilities.tolist() == pytest.approx(own)
        assert "Prediction: " in repr(explanation)
        json.dumps(explanation.to_dict(), allow_nan=False)
        ET.fromstring(explanation._repr_html_().replace("<br>", "<br/>"))


def check_picture(estimator, rows, texts):
    if is_local(estimator):
        return assert_refused(estimator.plot)
    style = "bars" if len(rows) % 2 and "Rules" not in type(estimator).__name__ else "colour"
    svg = estimator.plot(highlight=rows.iloc[[-1]], style=style).to_bytes("svg")
    assert b"nan" not in svg
    # A long text is wrapped at its spaces.
    assert_holds("".join("".join(ET.fromstring(svg).itertext()).split()), ["".join(text.split()) for text in texts])


def check_dot(estimator, texts):
    if not is_single(estimator) or "Rules" in type(estimator).__name__:
        return assert_refused(estimator.export, "dot")
    source = estimator.export("dot").encode()
    drawn = subprocess.run([program("dot"), "-Tsvg"], input=source, capture_output=True, check=True).stdout
    assert_holds("".join(ET.fromstring(drawn).itertext()), texts)


def check_export(estimator, rows, name, engine):
    if is_local(estimator) or (name != "python" and not is_single(estimator)):
        return assert_refused(estimator.export, name if name in ("python", "pmml") else "sql")
    assert_agrees(engine, estimator, rows)
