"""A set of rules in a model file: one list for each field of the rules, and of their conditions in turn."""

from typing import Any

import numpy as np

from treewright.data.schema import Schema
from treewright.model.documents import coverage_sums, indices, listed, numbers, require, typed, weights
from treewright.model.firing import (
    ABOVE,
    AMONG,
    APPLICABLE_AT_MOST,
    AT_MOST,
    CONDITION,
    IS_KNOWN,
    IS_MISSING,
    NOT_APPLICABLE,
    RULE,
)
from treewright.model.rules import RuleSet
from treewright.model.tree import shown_thresholds, stored_thresholds
from treewright.runtime import Array

_KINDS = {
    "at most": AT_MOST,
    "above": ABOVE,
    "among": AMONG,
    "missing": IS_MISSING,
    "known": IS_KNOWN,
    "not applicable": NOT_APPLICABLE,
    "applicable, at most": APPLICABLE_AT_MOST,
}
_FLAGS = ("or_missing", "strict")


def rules_document(rule_set: RuleSet) -> dict[str, Any]:
    """A rule set's part of the model file."""
    conditions = rule_set.conditions
    optional = {
        "class_counts": rule_set.unweighted,
        "class_rows": rule_set.unweighted_totals,
        "coverage": rule_set.coverage,
    }
    return {
        "voting": rule_set.voting,
        **{name: listed(rule_set.rules[name]) for name in ("label", "confidence", "n_conditions")},
        "kind": np.array(list(_KINDS))[conditions["kind"]].tolist(),
        **{name: conditions[name].astype(int).tolist() for name in ("column", *_FLAGS)},
        "threshold": listed(shown_thresholds(conditions)),
        "members": rule_set.members.astype(int).tolist(),
        "class_totals": listed(rule_set.class_totals),
        "class_weights": listed(rule_set.class_weights),
        **{name: None if array is None else listed(array) for name, array in optional.items()},
    }


def rules_from(document: Any, schema: Schema) -> RuleSet:
    """Read a rule set from a model file, checked so that no kernel can go out of bounds on it."""
    target = schema.target
    require(not target.is_numeric, "its rules have no classes")
    conditions, members = _conditions(document, schema)
    rules = np.zeros(len(typed(document, "label", list)), RULE)
    rules["label"] = indices(document, "label", len(rules), 0, target.n_classes)
    rules["confidence"] = weights(document, "confidence", (len(rules),))
    rules["n_conditions"] = lengths = indices(document, "n_conditions", len(rules), 0, len(conditions) + 1)
    require(len(rules) and lengths[:-1].all() and not lengths[-1], "the last rule, and no other, must be the default")
    require(lengths.sum() == len(conditions), "the conditions do not fit the rules")
    require((rules["confidence"] <= 1).all(), "'confidence' is out of range")
    rules["first"] = np.cumsum(lengths) - lengths

    shape, is_seen = (len(rules), target.n_classes), np.array(target.seen, bool)
    totals = weights(document, "class_totals", shape[1:])
    require(totals.any() and not totals[~is_seen].any() and is_seen[rules["label"]].all(), "it holds an unseen class")
    counts = class_rows = None
    if document["class_counts"] is not None:
        counts, class_rows = weights(document, "class_counts", shape), weights(document, "class_rows", shape[1:])
        require(class_rows.any(), "'class_rows' is out of range")
    voting, class_weights = typed(document, "voting", bool), weights(document, "class_weights", shape)
    coverage = coverage_sums(document, len(rules) + 1, target, whole=-1)
    return RuleSet(schema, rules, conditions, members, voting, totals, class_weights, counts, class_rows, coverage)


def _conditions(document: Any, schema: Schema) -> tuple[Array, Array]:
    kinds = np.array([_KINDS[name] for name in typed(document, "kind", list)], np.int32)
    conditions, count = np.zeros(len(kinds), CONDITION), len(kinds)
    conditions["kind"] = kinds
    conditions["column"] = columns = indices(document, "column", count, 0, len(schema.columns))
    for name in _FLAGS:
        conditions[name] = indices(document, name, count, 0, 2)
    conditions["threshold"] = stored_thresholds(numbers(document, "threshold", (count,)), conditions["strict"])
    has_levels = np.array([column.has_levels for column in schema.columns])[columns]
    suits = (has_levels == (kinds == AMONG)) | (kinds == IS_MISSING) | (kinds == IS_KNOWN)
    require(suits.all(), "a condition does not suit its column")
    widths = np.where(kinds == AMONG, schema.n_levels[columns], 0)
    conditions["members"] = np.cumsum(widths) - widths
    return conditions, indices(document, "members", widths.sum(), 0, 2).astype(bool)
