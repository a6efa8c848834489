"""Editors and type checkers know what the public functions take and return."""

import inspect
import re
from pathlib import Path
from typing import Any, get_args

import mypy.api
import pytest

import treewright as tw
from treewright.estimators.functions import LearnerName
from treewright.estimators.learners import ESTIMATORS, AnyEstimator
from treewright.estimators.showing import ExportFormat, SqlDialect
from treewright.estimators.trees import PruningMethod
from treewright.export.dialects import DIALECTS
from treewright.export.formats import FORMATS
from treewright.learn.registry import LEARNERS
from treewright.prune.methods import METHODS

ROOT = Path(__file__).parents[1]
# Under strict checking, an `ignore` is itself an error unless its line is one.
MORE_USES = """
from typing import assert_type
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from treewright.show.pictures.picture import Picture

assert_type(tree.to_text(), str)
assert_type(tree.plot(max_depth=2), Picture)
assert_type(tree.plot(ax=Figure().add_subplot()), Axes)
assert_type(tw.load("model.json").prune("pep").get_n_leaves(), int)
assert_type(tw.load("model.json").predict_proba(test).ndim, int)
tw.fit("Species ~ .", train, "kart")  # type: ignore[arg-type]
tree.export("sql", dialect="oracle")  # type: ignore[arg-type]
tw.fitt  # type: ignore[attr-defined]
"""


def test_the_readmes_example_type_checks_and_mistakes_do_not(tmp_path, monkeypatch):
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))
    (tmp_path / "example.py").write_text("\n".join([*examples, MORE_USES]), "utf-8")
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("MYPYPATH", str(ROOT / "src"))
    report, errors, status = mypy.api.run([str(tmp_path / "example.py"), "--follow-imports=silent"])
    assert status == 0, report + errors


def own_members(owner):
    for name, member in inspect.getmembers(owner):
        function = getattr(member, "fget", member)
        if name[0] != "_" and inspect.isfunction(function) and function.__module__.startswith("treewright"):
            yield name, function


def test_nothing_public_returns_any():
    functions = {name: one for name in tw.__all__ if inspect.isfunction(one := getattr(tw, name))}
    functions |= dict(own_members(AnyEstimator))
    assert [name for name, one in functions.items() if one.__annotations__["return"] is Any] == []


def test_what_fit_returns_offers_the_members_of_every_estimator():
    offered = dict(own_members(AnyEstimator))
    assert {name for one in ESTIMATORS.values() for name, _ in own_members(one)} == set(offered)


@pytest.mark.parametrize(
    ("literal", "choices"),
    [(LearnerName, LEARNERS), (ExportFormat, FORMATS), (SqlDialect, DIALECTS), (PruningMethod, METHODS)],
)
def test_a_literal_lists_every_choice(literal, choices):
    assert set(get_args(literal)) == set(choices)
