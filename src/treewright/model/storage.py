"""The model file: JSON, with a format version. Loading runs no code and checks everything that a kernel relies on."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from treewright.data.conform import unknown_codes
from treewright.data.events import with_event
from treewright.data.habits import habits_from
from treewright.data.schema import Column, Form, Kind, Level, Precision, Schema, Target
from treewright.errors import TreewrightError, counted, listing, notice
from treewright.files import PathLike, read_bytes, replacing
from treewright.model.documents import listed, numbers, require, typed, weights
from treewright.model.ensembles import Boosted, Forest, members_of
from treewright.model.model import Model
from treewright.model.nodes import NO_BRANCH
from treewright.model.predictor import CustomPredictor, Predictor, PredictorReader
from treewright.model.profile import check_profile, check_test_result
from treewright.model.rule_storage import rules_document, rules_from
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.model.tree_storage import tree_document, tree_from
from treewright.runtime import Array

FORMAT = "treewright-model"
VERSION = 2
MOST_BYTES = 4 << 30

_COLUMN_KEYS = ("name", "kind", "levels", "ordered", "form", "unit", "unknown_codes")
_TARGET_KEYS = ("name", "classes", "seen", "dtype", "ordered", "event", "exposure")
_CLASS_TYPES = ("object", "bool", *(np.dtype(code).name for code in "bhiqBHIQefd"))


def save_model(model: Model, path: PathLike) -> None:
    """Write a model file. One that is there already is replaced only when the new one is complete."""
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
            "columns": [{key: getattr(column, key) for key in _COLUMN_KEYS} for column in schema.columns],
            "target": {name: getattr(target, name) for name in _TARGET_KEYS},
            "named": schema.named,
            "precision": schema.precision,
            "habits": schema.habits._asdict(),
        },
        "figures": model.metadata,
        "segment_counts": None if model.segment_counts is None else listed(model.segment_counts),
        **_predictor_document(model.predictor),
    }
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    with replacing(path) as stream:
        stream.write(text.encode(errors="backslashreplace") + b"\n")
    if model.predictor.n_rows_held:
        held = counted(model.predictor.n_rows_held, "training row")
        notice(f"{path} holds the {held}, with every value. Share it only with those who may see that data.")


def _predictor_document(predictor: Predictor) -> dict[str, Any]:
    if isinstance(predictor, CustomPredictor):
        return {"body": predictor.document()}
    if isinstance(predictor, Boosted):
        return {"boosted": [_predictor_document(trial) for trial in predictor.trees]}
    if isinstance(predictor, Forest):
        return {"forest": [tree_document(*tree) for tree in predictor.trees.parts]}
    (member,) = members_of(predictor)
    return {"rules": rules_document(member)} if isinstance(member, RuleSet) else {"tree": tree_document(member)}


def _tree_or_rules(document: Any, schema: Schema) -> Tree | RuleSet:
    if "rules" in document:
        return rules_from(typed(document, "rules", dict), schema)
    return tree_from(typed(document, "tree", dict), schema)


def _predictor(document: Any, schema: Schema) -> Predictor:
    if "boosted" in document:
        trials = tuple(_tree_or_rules(entry, schema) for entry in typed(document, "boosted", list))
        require(len(set(map(type, trials))) == 1 and not schema.target.is_numeric, "its trials do not go together")
        return Boosted(schema, trials)
    if "forest" not in document:
        return _tree_or_rules(document, schema)
    forest = Forest.of(schema, (tree_from(entry, schema) for entry in typed(document, "forest", list)))
    require(forest.trees, "the forest has no trees")
    for tree in forest.outlines:
        is_whole = (tree.weights > 0).all() and (tree.nodes["unknown"][~tree.is_leaf] != NO_BRANCH).all()
        require(is_whole, "a tree of the forest has an empty leaf or shares rows")
    return forest


def damaged(path: PathLike, detail: str) -> TreewrightError:
    """The error for a model file that is not valid."""
    return TreewrightError(
        f"The model file {path} is damaged ({detail.rstrip('.')}). Restore it from a copy, or fit the model again."
    )


def load_model(path: PathLike, readers: Mapping[str, PredictorReader | None]) -> Model:
    """Read and check a model file. ``readers`` has every learner by name, and any reader of its own predictor."""
    document = _document_in(path)
    if isinstance(learner := document.get("learner"), str) and learner not in readers:
        raise TreewrightError(
            f"{path} was fitted by the learner {learner!r:.80}, which is not registered. Import the code that "
            f"registers it, or upgrade treewright. This one has {listing(readers, most=20)}."
        )
    try:
        return _model(document, readers[typed(document, "learner", str)])
    except KeyError as error:
        raise damaged(path, f"{error} is missing or not valid") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise damaged(path, str(error)) from None


def _document_in(path: PathLike) -> dict[str, Any]:
    """Parse a file, and refuse one that is no model file or is of a later version."""
    content = read_bytes(path, MOST_BYTES)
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
    return document


def _model(document: dict[str, Any], read: PredictorReader | None) -> Model:
    version = document.get("version")
    require(type(version) is int and version >= 1, "its format version is not valid")
    if version == 1:
        _upgrade_from_version_1(document)
    settings = {name: _setting(value) for name, value in typed(document, "settings", dict).items()}
    schema = _schema(typed(document, "schema", dict))
    metadata = _metadata(typed(document, "figures", dict), schema)
    predictor = read(typed(document, "body", dict), schema, settings) if read else _predictor(document, schema)
    if version == 1 and not isinstance(predictor, CustomPredictor):
        first = members_of(predictor)[0]
        totals = first.row_totals if isinstance(first, RuleSet) else first.class_counts[0]
        predictor = predictor.with_schema(replace(schema, target=with_event(schema.target, None, totals)))
    return Model(document["learner"], settings, predictor, metadata, _segment_counts(document, predictor))


def _setting(value: Any) -> Any:
    """Turn stored pairs back into a mapping. JSON has made lists of any keys that were tuples."""
    if not isinstance(value, dict):
        return value
    return {tuple(key) if isinstance(key, list) else key: item for key, item in value["pairs"]}


def _segment_counts(document: dict[str, Any], predictor: Predictor) -> Array | None:
    if document.get("segment_counts") is None:
        return None
    if not isinstance(predictor, Tree | RuleSet) or predictor.schema.target.is_numeric:
        raise ValueError("'segment_counts' does not fit the model")
    counts = weights(document, "segment_counts", (len(predictor), 1 + predictor.schema.target.n_classes))
    require(counts[:, 1:].any(), "'segment_counts' is out of range")
    return counts


def _upgrade_from_version_1(document: dict[str, Any]) -> None:
    """Give its columns a form, a unit and codes for unknown. Those of the training file held for all of them."""
    schema = typed(document, "schema", dict)
    words = habits_from(typed(schema, "habits", dict)).missing
    for entry in typed(schema, "columns", list):
        codes = unknown_codes(Column(entry["name"], entry["kind"]), words)
        entry |= {"form": "plain", "unit": "", "unknown_codes": list(codes)}


def _metadata(metadata: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Check each entry that the package reads."""
    for name, value in metadata.items():
        if name.endswith("importances"):
            require(np.isfinite(numbers(metadata, name, (len(schema.columns),))).all(), f"{name!r} is not valid")
        elif name in ("cp_table", "pruning"):
            is_table = isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
            require(is_table, f"{name!r} is not valid")
        elif name == "edits":
            require(isinstance(value, list) and value and all(map(_is_edit, value)), "'edits' is not valid")
        elif name == "training":
            check_profile(value, schema)
        elif name == "test":
            check_test_result(value, schema)
        elif name.startswith("oob_"):
            require(isinstance(value, int | float), f"{name!r} is not a number")
    return metadata


def _is_edit(entry: Any) -> bool:
    """Whether an entry of the audit trail has the edit's text, its warnings, and numbers."""
    texts = [typed(entry, "edit", str), *entry.get("warnings", ())]
    figures = [value for key, value in entry.items() if key not in ("edit", "warnings") and (key != "rows" or value)]
    is_whole = ("leaves_before" in entry) == ("leaves_after" in entry)
    has_texts = all(isinstance(text, str) for text in texts)
    return is_whole and has_texts and all(isinstance(figure, int | float) for figure in figures)


def _levels(document: Any, key: str) -> tuple[Level, ...]:
    levels = tuple(typed(document, key, list))
    require(all(isinstance(level, Level) and level == level for level in levels), f"{key!r} holds a strange value")
    require(len(set(levels)) == len(levels), f"{key!r} holds a value twice")
    return levels


def _column(entry: Any) -> Column:
    require(entry["form"] in get_args(Form), "a column is of no known form")
    name, ordered, unit = typed(entry, "name", str), typed(entry, "ordered", bool), typed(entry, "unit", str)
    codes = numbers(entry, "unknown_codes", (len(entry["unknown_codes"]),))
    require(np.isfinite(codes).all(), "'unknown_codes' is not valid")
    return Column(name, entry["kind"], _levels(entry, "levels"), ordered, entry["form"], unit, tuple(codes.tolist()))


def _schema(document: Any) -> Schema:
    columns = tuple(map(_column, typed(document, "columns", list)))
    require(0 < len(columns) == len({column.name for column in columns}), "columns are missing or repeated")
    require(all(column.kind in get_args(Kind) for column in columns), "a column is of no known kind")
    require(all(column.has_levels or not column.levels for column in columns), "a column of numbers has levels")
    require(document["precision"] in get_args(Precision), "the precision is not valid")
    entry = typed(document, "target", dict)
    classes, seen = _levels(entry, "classes"), tuple(typed(entry, "seen", list))
    require(len(seen) == len(classes) and (any(seen) or not seen) and set(seen) <= {True, False}, "'seen' is not valid")
    target = Target(typed(entry, "name", str), classes, seen, entry["dtype"], typed(entry, "ordered", bool))
    event, exposure = entry.get("event"), entry.get("exposure")
    require(event is None or event in target.classes, "'event' is not one of the classes")
    require(exposure is None or (isinstance(exposure, str) and target.is_numeric), "'exposure' is not valid")
    target = replace(target, event=event, exposure=exposure)
    require(target.dtype in _CLASS_TYPES and target.labels.tolist() == list(target.classes), "'dtype' is not valid")
    habits = habits_from(typed(document, "habits", dict))
    return Schema(columns, target, typed(document, "named", bool), document["precision"], habits)
