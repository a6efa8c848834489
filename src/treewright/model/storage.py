"""The model file: JSON, with a format version. Loading runs no code and checks everything that a kernel relies on."""

import json
import math
from typing import Any, get_args

import numpy as np

from treewright.data.schema import Column, Kind, Level, Precision, Schema, Target
from treewright.errors import TreewrightError
from treewright.files import PathLike, read_bytes, replacing
from treewright.kernels import Array
from treewright.model.model import Model
from treewright.model.nodes import GROUPS, LEAF, NO_BRANCH, NODE, THRESHOLD, VALUES
from treewright.model.tree import Tree

FORMAT = "treewright-model"
VERSION = 1

_KIND_NAMES = {LEAF: "leaf", VALUES: "values", THRESHOLD: "threshold", GROUPS: "groups"}
_THRESHOLD_FIELDS = ("threshold", "lower", "upper")
_CLASS_TYPES = ("object", "bool", *(np.dtype(code).name for code in "bhiqBHIQefd"))


def save_model(model: Model, path: PathLike) -> None:
    schema, target = model.schema, model.schema.target
    document = {
        "format": FORMAT,
        "version": VERSION,
        "learner": model.learner,
        # JSON's keys are text and a class need not be, so a mapping is stored as pairs.
        "settings": {
            name: {"pairs": list(value.items())} if isinstance(value, dict) else value
            for name, value in model.settings.items()
        },
        "schema": {
            "columns": [vars(column) for column in schema.columns],
            "target": {"name": target.name, "classes": target.classes, "seen": target.seen, "dtype": target.dtype},
            "named": schema.named,
            "precision": schema.precision,
        },
        "tree": _tree_document(model.tree),
    }
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    with replacing(path) as stream:
        stream.write(text.encode(errors="backslashreplace") + b"\n")


def _tree_document(tree: Tree) -> dict[str, Any]:
    nodes = tree.nodes
    tests, cuts = ~tree.is_leaf, nodes["kind"] == THRESHOLD
    return {
        "kind": [_KIND_NAMES[kind] for kind in nodes["kind"].tolist()],
        "label": nodes["label"].tolist(),
        "weight": nodes["weight"].tolist(),
        "estimate": nodes["estimate"].tolist(),
        "class_weights": tree.class_weights.tolist(),
        "class_counts": None if tree.unweighted is None else tree.unweighted.tolist(),
        "column": nodes["column"][tests].tolist(),
        "n_branches": nodes["n_branches"][tests].tolist(),
        **{
            name: [str(value) if math.isinf(value) else value for value in nodes[name][cuts].tolist()]
            for name in _THRESHOLD_FIELDS
        },
        "groups": tree.groups.tolist(),
    }


def damaged(path: PathLike, detail: str) -> TreewrightError:
    return TreewrightError(
        f"The model file {path} is damaged ({detail.rstrip('.')}). Restore it from a copy, or fit the model again."
    )


def load_model(path: PathLike) -> Model:
    content = read_bytes(path)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in content[:100]:
            raise damaged(path, f"it is not whole JSON: {error}") from None
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise TreewrightError(
            f"{path} is not a treewright model file. Give one that `treewright fit -o` or `save` wrote."
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise TreewrightError(
            f"{path} has format version {version}, and this treewright reads up to {VERSION}. Upgrade treewright."
        )
    try:
        _require(type(version) is int and version == VERSION, "its format version is not valid")
        settings = {
            name: dict(value["pairs"]) if isinstance(value, dict) else value
            for name, value in _typed(document, "settings", dict).items()
        }
        schema = _schema(_typed(document, "schema", dict))
        return Model(_typed(document, "learner", str), settings, _tree(_typed(document, "tree", dict), schema))
    except KeyError as error:
        raise damaged(path, f"{error} is missing or not valid") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise damaged(path, str(error)) from None


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _typed(document: Any, key: str, expected: type) -> Any:
    _require(isinstance(document[key], expected), f"{key!r} has the wrong type")
    return document[key]


def _levels(document: Any, key: str) -> tuple[Level, ...]:
    levels = tuple(_typed(document, key, list))
    _require(all(isinstance(level, Level) and level == level for level in levels), f"{key!r} holds a strange value")
    _require(len(set(levels)) == len(levels), f"{key!r} holds a value twice")
    return levels


def _schema(document: Any) -> Schema:
    columns = tuple(
        Column(_typed(entry, "name", str), entry["kind"], _levels(entry, "levels"), _typed(entry, "ordered", bool))
        for entry in _typed(document, "columns", list)
    )
    _require(0 < len(columns) == len({column.name for column in columns}), "columns are missing or repeated")
    _require(all(column.kind in get_args(Kind) for column in columns), "a column is of no known kind")
    _require(all(column.has_levels or not column.levels for column in columns), "a column of numbers has levels")
    _require(document["precision"] in get_args(Precision), "the precision is not valid")
    entry = _typed(document, "target", dict)
    seen = tuple(_typed(entry, "seen", list))
    target = Target(_typed(entry, "name", str), _levels(entry, "classes"), seen, entry["dtype"])
    _require(len(seen) == len(target.classes) and any(seen) and set(seen) <= {True, False}, "'seen' is not valid")
    _require(target.dtype in _CLASS_TYPES and target.labels.tolist() == list(target.classes), "'dtype' is not valid")
    return Schema(columns, target, _typed(document, "named", bool), document["precision"])


def _numbers(document: Any, key: str, shape: tuple[int, ...]) -> Array:
    array = np.array(_typed(document, key, list), dtype=np.float64)
    _require(array.shape == shape and not np.isnan(array).any(), f"{key!r} does not fit the tree")
    return array


def _weights(document: Any, key: str, shape: tuple[int, ...]) -> Array:
    array = _numbers(document, key, shape)
    _require(((array >= 0) & (array < 1e300)).all(), f"{key!r} is out of range")
    return array


def _indices(document: Any, key: str, length: int, least: Any, limit: Any) -> Array:
    array = _numbers(document, key, (length,))
    _require(((array >= least) & (array < limit) & (array == np.trunc(array))).all(), f"{key!r} is out of range")
    return array.astype(np.int32)


def _tree(document: Any, schema: Schema) -> Tree:
    kind_named = {name: kind for kind, name in _KIND_NAMES.items()}
    kinds = np.array([kind_named[name] for name in _typed(document, "kind", list)], np.int32)
    n_nodes, n_classes = len(kinds), len(schema.target.classes)
    tests, cuts, grouped = kinds != LEAF, kinds == THRESHOLD, kinds == GROUPS
    nodes = np.zeros(n_nodes, NODE)
    nodes["kind"] = kinds
    nodes["label"] = _indices(document, "label", n_nodes, 0, n_classes)
    nodes["weight"] = _weights(document, "weight", (n_nodes,))
    nodes["estimate"] = _numbers(document, "estimate", (n_nodes,))
    nodes["column"][tests] = _indices(document, "column", tests.sum(), 0, len(schema.columns))
    nodes["n_branches"][tests] = _indices(document, "n_branches", tests.sum(), 1, n_nodes)
    for name in _THRESHOLD_FIELDS:
        nodes[name][cuts] = _numbers(document, name, (cuts.sum(),))

    n_branches = nodes["n_branches"].astype(np.int64)
    first_children = 1 + np.cumsum(n_branches) - n_branches
    _require(n_branches.sum() == n_nodes - 1 and (first_children > np.arange(n_nodes)).all(), "it is not a tree")
    nodes["first_child"] = first_children
    has_levels = np.array([column.has_levels for column in schema.columns])[nodes["column"]]
    n_levels = np.array([len(column.levels) for column in schema.columns])[nodes["column"]]
    _require((has_levels != cuts)[tests].all(), "a test does not suit its column")
    _require((n_branches == np.where(cuts, 2, n_levels))[tests & ~grouped].all(), "a test lacks a branch")
    sizes = n_levels[grouped]
    _require(len(_typed(document, "groups", list)) == sizes.sum(), "'groups' does not fit the tree")
    groups = _indices(document, "groups", sizes.sum(), NO_BRANCH, np.repeat(n_branches[grouped], sizes))
    nodes["groups"][grouped] = np.cumsum(sizes) - sizes

    class_weights = _weights(document, "class_weights", (n_nodes, n_classes))
    counts = None if document["class_counts"] is None else _weights(document, "class_counts", (n_nodes, n_classes))
    tree = Tree(schema, nodes, class_weights, groups, counts)
    below = np.bincount(tree.parents[1:], nodes["weight"][1:], n_nodes)
    _require(
        (nodes["weight"][tests] > 0).all()
        and np.allclose(below[tests], nodes["weight"][tests], rtol=1e-6, atol=0)
        and np.allclose(class_weights.sum(axis=1), nodes["weight"], rtol=1e-6, atol=0),
        "its weights do not add up",
    )
    _require(np.array(schema.target.seen)[tree.answers].all(), "it predicts a class that it never saw")
    return tree
