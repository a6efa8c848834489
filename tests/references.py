"""The trees of R's rpart and party, and comparing ours with them."""

import json

import numpy as np
import pandas as pd
import pytest
from support import SHARED

import treewright as tw
from treewright.model.nodes import THRESHOLD
from treewright.model.tree import shown_thresholds


def cases_of(algorithm):
    return [f"{path.parent.name}/{path.stem}" for path in sorted((SHARED / "reference" / algorithm).glob("*/*.json"))]


def load(algorithm, case):
    """The reference; its training rows, with the target as ``y``; and the rows that it predicted."""
    reference = json.loads((SHARED / "reference" / algorithm / f"{case}.json").read_text())
    folder = SHARED / "data" / reference["dataset"]
    frames = []
    for name in (reference["train"], reference["test"] or reference["train"]):
        frame = pd.read_csv(folder / name) if name.endswith(".csv") else tw.read(folder / name)
        frames.append(frame.rename(columns={frame.columns[-1]: "y"}))
    return reference, *frames


def close(value):
    return pytest.approx(value, rel=1e-7, abs=1e-9)


def described(tree, test):
    """A test in the references' terms: its column, and what goes left and right."""
    column = tree.schema.columns[test["column"]]
    if test["kind"] == THRESHOLD:
        return column.name, pytest.approx(float(shown_thresholds(test)), rel=1e-12), bool(test["mirrored"])
    branches = tree.groups[test["groups"] :][: len(column.levels)]
    sides = ([level for level, side in zip(column.levels, branches, strict=True) if side == s] for s in (0, 1))
    return column.name, *sides


def as_described(split):
    if split.get("threshold") is not None:
        return split["feature"], split["threshold"], split["left"] == ">="
    return split["feature"], split["left_levels"], split["right_levels"]


def paired(tree, reference, mirrors=False):
    """Our nodes beside theirs, from the root down. Nothing is paired below a difference, which comes with ``False``."""
    nodes, waiting, right_of = reference["nodes"], [(0, 0)], {}
    for place, node in enumerate(nodes):
        later = (at for at in range(place + 2, len(nodes)) if nodes[at]["depth"] == node["depth"] + 1)
        right_of[place] = next(later, None) if node["split"] else None
    while waiting:
        index, place = waiting.pop()
        children, split = list(tree.children(index)), nodes[place]["split"]
        agrees = bool(children) == bool(split)
        if agrees and split:
            ours, theirs = described(tree, tree.nodes[index]), as_described(split)
            if mirrors and isinstance(ours[1], list) and ours[1:] == theirs[:0:-1]:
                ours, children = (ours[0], *ours[:0:-1]), children[::-1]
            agrees = ours == theirs
        yield index, nodes[place], agrees
        if agrees and split:
            waiting += zip(children, (place + 1, right_of[place]), strict=True)


def assert_same_predictions(fitted, reference, rows):
    values = reference["predictions"]["values"]
    if reference["classes"]:
        np.testing.assert_array_equal(fitted.predict(rows), np.array(reference["classes"])[values])
    else:
        assert fitted.predict(rows) == close(values)
