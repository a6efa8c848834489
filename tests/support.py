"""Helpers that several test files use."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from treewright.data.formula import Selection
from treewright.data.frames import as_frame
from treewright.data.training import training_table
from treewright.learn.registry import LEARNERS
from treewright.learn.settings import TreeSettings
from treewright.runtime import Runner

DATA = Path(__file__).parent / "data"
SHARED = Path(__file__).parents[2] / "shared"

RULE_LEARNERS = [name for name in LEARNERS if name.endswith("-rules")]
TREE_LEARNERS = [
    name
    for name, learner in LEARNERS.items()
    if issubclass(learner.for_classes, TreeSettings) and name not in RULE_LEARNERS
]
# Also the one tree that is searched for as a whole, which takes no settings for growing and pruning.
ONE_TREE_LEARNERS = ["compact", *TREE_LEARNERS]
QUICK = {"compact": {"effort": 0.2}, "forest": {"n_estimators": 8}}
SEEDS = {"forest": {"random_state": 0}}
# A name for each kind of model, with its learner and settings.
MODELS = {name: (name, QUICK.get(name, {})) for name in LEARNERS} | {
    "boosted": ("c50", {"trials": 3}),
    "boosted-rules": ("c50-rules", {"trials": 3}),
}

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the public data sets and the original programs' outputs are not beside this checkout"
)


def copy_stem(folder, stem, destination):
    for suffix in (".names", ".data", ".test"):
        if (folder / f"{stem}{suffix}").exists():
            shutil.copyfile(folder / f"{stem}{suffix}", destination / f"{stem}{suffix}")


def random_table(seed, n_rows, n_classes=3, unknown=0.0):
    """Columns of every sort that the engine treats differently, and a noisy class ``y`` that depends on them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dense": rng.normal(size=n_rows),
            "tied": rng.integers(0, max(n_rows // 3, 2), n_rows).astype(float),
            "few": rng.integers(0, 6, n_rows) / 10,
            "colour": rng.choice(list("rgb"), n_rows),
            "town": rng.choice([f"t{number}" for number in range(9)], n_rows),
            "flag": pd.array(rng.random(n_rows) < 0.4, dtype="boolean"),
        }
    )
    signal = frame["dense"] + 3 * frame["few"] * (frame["colour"] == "r") + frame["town"].isin(["t1", "t4", "t7"])
    signal += np.sin(frame["tied"] / n_rows * 20) + rng.normal(size=n_rows) * 0.6
    classes = pd.qcut(signal.rank(), n_classes, labels=False) if n_rows >= n_classes else np.zeros(n_rows, int)
    frame = frame.mask(rng.random(frame.shape) < unknown)
    return frame.assign(y=[f"c{label}" for label in classes])


def rows_meeting(text, frame):
    """Reads a rule's conditions as a person would, by turning them into a pandas expression."""
    if text in ("all rows", "otherwise"):
        return np.ones(len(frame), bool)
    frame = frame.assign(
        **{name: frame[name].map({True: "true", False: "false"}) for name in frame.select_dtypes("boolean")}
    )
    is_met = np.ones(len(frame), bool)
    for condition in text.split(" and "):
        condition = condition.strip("()")
        [name] = [word for word in condition.split() if word in frame]
        column, test = frame[name], re.sub(r" \[.*\]", "", condition.removesuffix(" or missing"))
        if test.endswith((" is missing", " is known")):
            meets = column.isna() == test.endswith("missing")
        elif listed := re.fullmatch(r"\w+ (=|!=|in|not in) \{?(.*?)\}?", test):
            meets = column.notna() & (column.isin(listed[2].split(", ")) != (listed[1] in ("!=", "not in")))
        elif isinstance(column.dtype, pd.CategoricalDtype):
            places = {level: place for place, level in enumerate(column.cat.categories)}
            meets = pd.eval(test, local_dict=places | {name: column.cat.codes}, engine="python") & column.notna()
        else:
            meets = frame.eval(test, engine="python")
        is_met &= (meets | (column.isna() & condition.endswith(" or missing"))).to_numpy(bool)
    return is_met


def with_numeric_target(frame):
    return frame.assign(y=frame["y"].str[1:].astype(int) + np.random.default_rng(2**40).normal(size=len(frame)) / 3)


def assert_same_tree(one, other):
    assert one.schema.columns == other.schema.columns
    assert len(one) == len(other)
    for field in ("kind", "column", "n_branches", "threshold", "label", "unknown", "mirrored", "n_surrogates"):
        np.testing.assert_array_equal(one.nodes[field], other.nodes[field], err_msg=field)
    np.testing.assert_array_equal(one.groups, other.groups)
    np.testing.assert_allclose(one.class_weights, other.class_weights, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(one.nodes["mean"], other.nodes["mean"], rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(one.nodes["estimate"], other.nodes["estimate"], rtol=1e-9, atol=1e-9)


def table_of(frame, weights=None):
    """The encoded table of a frame whose target is ``y``."""
    selection = Selection("y", tuple(name for name in frame if name != "y"))
    return training_table(as_frame(frame), selection, Runner(0), weights=weights)
