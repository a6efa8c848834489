"""A model as the report's script runs it: see predict.js."""

from typing import Any

import numpy as np

from treewright.model import nodes, rules, tree
from treewright.model.boosted import Boosted
from treewright.model.forest import Forest
from treewright.model.model import Body, members_of
from treewright.model.nodes import GROUPS, NO_BRANCH, STAYS, THRESHOLD
from treewright.model.rules import APPLICABLE_AT_MOST, NOT_APPLICABLE, RuleSet
from treewright.model.tree import Tree
from treewright.show.conditions import printable

_SHARED_NAMES = {
    nodes: "VALUES THRESHOLD GROUPS PRESENCE NO_BRANCH STAYS BETWEEN NOT_APPLICABLE_BRANCH TOLERANCE",
    rules: "AT_MOST ABOVE AMONG IS_MISSING IS_KNOWN NOT_APPLICABLE APPLICABLE_AT_MOST",
    tree: "C50_LEAST_SHARE C50_LEAST_WEIGHT",
}
CODES = {name: getattr(module, name) for module, names in _SHARED_NAMES.items() for name in names.split()}


def logic_of(body: Body) -> dict[str, Any]:
    target = body.schema.target
    logic = {
        "nClasses": target.n_classes,
        "isNumeric": target.is_numeric,
        "isSingle": body.schema.precision == "single",
        "members": [_tree(one) if isinstance(one, Tree) else _rule_set(one) for one in members_of(body)],
    }
    if isinstance(body, Boosted):
        totals = body.class_totals.tolist()
        return logic | {"voting": "confidence", "favourite": body.favourite, "seen": target.seen, "classTotals": totals}
    return logic | ({"voting": "mean"} if isinstance(body, Forest) else {})


def form_columns(body: Body) -> list[dict[str, Any]]:
    """Only those that the model tests."""
    with_not_applicable: set[int] = set()
    for one in members_of(body):
        if isinstance(one, Tree):
            tests = one.nodes[one.nodes["has_not_applicable"]]
        else:
            tests = one.conditions[np.isin(one.conditions["kind"], (NOT_APPLICABLE, APPLICABLE_AT_MOST))]
        with_not_applicable.update(tests["column"].tolist())
    return [
        {
            "index": index,
            "name": printable(column.name),
            "levels": list(map(printable, column.levels)) if column.has_levels else None,
            "isDate": column.kind == "date",
            "takesNotApplicable": index in with_not_applicable,
        }
        for index, column in ((index, body.schema.columns[index]) for index in body.tested_columns)
    ]


def _tree(tree: Tree) -> dict[str, Any]:
    can_answer = tree.is_leaf | (tree.nodes["unknown"] == STAYS) | (np.arange(len(tree)) == 0)
    outputs, positions = np.unique(tree.outputs * can_answer[:, None], axis=0, return_inverse=True)
    return {
        "tests": [0 if is_leaf else _node(tree, index) for index, is_leaf in enumerate(tree.is_leaf.tolist())],
        "outputs": [[pair for pair in enumerate(row) if pair[1]] for row in outputs.tolist()],
        "outputOf": positions.ravel().tolist(),
        "followsC50": tree.follows_c50,
        "costs": None if tree.stakes.costs is None else tree.stakes.costs.tolist(),
    }


def _node(tree: Tree, index: int) -> dict[str, Any]:
    node = tree.nodes[index]
    test = _test(tree, node) | {"first": int(node["first_child"]), "unknown": int(node["unknown"])}
    if node["n_surrogates"]:
        test["surrogates"] = [_test(tree, surrogate) for surrogate in tree.surrogates_of(index)]
    if node["unknown"] == NO_BRANCH:
        test |= {"weight": float(node["weight"]), "weights": tree.nodes["weight"][tree.children(index)].tolist()}
    if tree.is_soft and node["lower"] != node["upper"]:
        test |= {"lower": float(node["lower"]), "upper": float(node["upper"])}
    return test


def _test(tree: Tree, record: Any) -> dict[str, Any]:
    test: dict[str, Any] = {"column": int(record["column"]), "kind": int(record["kind"])}
    if record["kind"] == THRESHOLD:
        test["threshold"] = float(record["threshold"])
    if record["kind"] == GROUPS:
        test["groups"] = tree.table_of(record).tolist()
    flags = {"mirrored": record["mirrored"], "hasNotApplicable": record["has_not_applicable"]}
    return test | {name: 1 for name, is_set in flags.items() if is_set}


def _rule_set(rule_set: RuleSet) -> dict[str, Any]:
    listed = []
    for index in range(len(rule_set)):
        conditions, label, confidence = rule_set.rule(index)
        listed.append(
            {
                "conditions": [(c.column, c.kind, c.threshold, c.levels, c.or_missing) for c in conditions],
                "label": label,
                "confidence": confidence,
                "probabilities": None if rule_set.voting else rule_set.probabilities[index].tolist(),
            }
        )
    order = rule_set.narrowest_last.tolist() if rule_set.voting else None
    return {"rules": listed, "narrowestLast": order, "classTotals": rule_set.class_totals.tolist()}
