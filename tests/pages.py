"""Trying the form of an HTML report as a reader does."""

import re

import numpy as np
import pandas as pd

# Fills the form as a reader does, and reads the answer off the page.
TRY_CASES = """cases => cases.map((fields) => {
  for (const label of document.querySelectorAll("#fields label")) {
    const control = label.lastChild, text = fields[label.firstChild.data];
    control.value = control.options ? [...control.options].find((option) => option.text === text)?.value ?? "" : text;
  }
  document.getElementById("case").dispatchEvent(new Event("input"));
  const answer = document.getElementById("answer");
  const rows = [...document.querySelectorAll("#verdict tr")].map((r) => [r.cells[0].textContent, +r.dataset.value]);
  const lit = [...document.querySelectorAll("#rules tr.lit")].map((row) => +row.cells[0].textContent);
  return { text: answer.textContent, value: +answer.dataset.value, rows, lit };
})"""


def plain_conditions(texts):
    """Conditions from a page, as ``rules()`` writes them."""
    signs = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!="})
    return [re.sub(r"(?<=\d),(?=\d{3})", "", text.translate(signs)) for text in texts]


def as_typed(value):
    if pd.isna(value):
        return ""
    return "N/A" if value == -np.inf else str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def assert_form_agrees(page, estimator, rows):
    cases = [{name: as_typed(value) for name, value in row.items()} for row in rows.to_dict("records")]
    # Laying the page out for each case would take most of the time.
    page.evaluate("document.body.hidden = true")
    seen = page.evaluate(TRY_CASES, cases)
    page.evaluate("document.body.hidden = false")
    if not hasattr(estimator, "classes_"):
        np.testing.assert_allclose([one["value"] for one in seen], estimator.predict(rows), rtol=1e-9, atol=1e-12)
        return
    assert [one["text"] for one in seen] == list(map(as_typed, estimator.predict(rows)))
    shares = [[dict(one["rows"]).get(as_typed(name), 0) for name in estimator.classes_] for one in seen]
    np.testing.assert_allclose(shares, estimator.predict_proba(rows), atol=1e-9)
    if not hasattr(estimator.model_.predictor, "trees"):
        listed = set(estimator.rules()["number"])
        assert all(n in one["lit"] for one, n in zip(seen, estimator.apply(rows), strict=True) if n in listed)
