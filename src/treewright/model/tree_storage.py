"""A tree in a model file: one list for each field, over the nodes to which it applies, breadth first."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.data.schema import Schema
from treewright.model.decision import BayesDecision
from treewright.model.documents import coverage_sums, indices, listed, numbers, require, typed, weights
from treewright.model.nodes import GROUPS, LEAF, NO_BRANCH, NODE, PRESENCE, STAYS, THRESHOLD, VALUES
from treewright.model.objectives import OBJECTIVES
from treewright.model.routing import C50_ROUTING, RECOUNTED_ROUTING, Routing
from treewright.model.sparse import SparseRows
from treewright.model.tree import Tree, shown_thresholds, stored_thresholds
from treewright.runtime import Array

_KINDS = {"leaf": LEAF, "values": VALUES, "threshold": THRESHOLD, "groups": GROUPS, "presence": PRESENCE}
_TEST_FLAGS = ("names_unknown", "is_forced")
_SCORE_NAMES = ("", "improvement", "statistic")


def tree_document(tree: Tree, sparse: Mapping[str, SparseRows] | None = None) -> dict[str, Any]:
    """Write a tree, or its outline and its ``sparse`` figures, as JSON's lists and numbers."""

    def by_class(name: str) -> Any:
        if sparse and name in sparse:
            return {"positions": listed(sparse[name].positions), "values": listed(sparse[name].values)}
        return None if getattr(tree, name) is None else listed(getattr(tree, name))

    nodes, tests, losses = tree.nodes, ~tree.is_leaf, tree.objective_losses
    of_nodes = ("weight", "mean", "squares") if tree.schema.target.is_numeric else ("weight", "label", "estimate")
    of_tests = ("n_branches", "unknown", "n_surrogates", *_TEST_FLAGS, "p_value")
    return {
        **_tests_document(nodes, tree),
        **{name: listed(nodes[name]) for name in (*of_nodes, "n_cases")},
        **{name: listed(nodes[name][tests].astype(np.float64)) for name in of_tests},
        "class_weights": by_class("class_weights"),
        "class_counts": by_class("unweighted"),
        "coverage": by_class("coverage"),
        "columns_with_unknowns": [column for column in tree.tested_columns if tree.had_unknowns(column)],
        "surrogates": _tests_document(tree.surrogates, tree),
        "score_name": tree.score_name,
        **({} if losses is None else {"objective": tree.objective_name, "loss": listed(losses)}),
        "follows_c50": tree.routing == C50_ROUTING,
        "is_recounted": tree.routing == RECOUNTED_ROUTING,
        "overrides": [[at, tree.answers[at].item()] for at in _overridden(tree)],
        "class_factors": None if tree.decision.class_factors is None else listed(tree.decision.class_factors),
        "costs": None if tree.decision.costs is None else listed(tree.decision.costs),
    }


def _tests_document(records: Array, tree: Tree) -> dict[str, Any]:
    kinds = records["kind"]
    tests, cuts = kinds != LEAF, kinds == THRESHOLD
    is_soft = (records["lower"] != records["upper"]).any()
    sizes = tree.schema.n_levels[records["column"][kinds == GROUPS]]
    places = np.repeat(records["groups"][kinds == GROUPS] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    return {
        "kind": np.array(list(_KINDS))[kinds].tolist(),
        **{name: listed(records[name][tests]) for name in ("column", "mirrored", "score")},
        "threshold": listed(shown_thresholds(records)[cuts]),
        **{name: listed(records[name][cuts].astype(int)) for name in ("strict", "has_not_applicable")},
        **{name: listed(records[name][cuts]) if is_soft else None for name in ("lower", "upper")},
        "groups": tree.groups[places].tolist(),
    }


def tree_from(document: Any, schema: Schema) -> Tree:
    """Read a tree from a model file, checked so that no kernel can go out of bounds on it."""
    nodes, surrogates = _tests(document, schema), _tests(typed(document, "surrogates", dict), schema)
    n_nodes, tests = len(nodes), nodes["kind"] != LEAF
    n_tests = int(tests.sum())
    nodes["n_branches"][tests] = n_branches = indices(document, "n_branches", n_tests, 1, n_nodes)
    nodes["unknown"] = NO_BRANCH
    nodes["unknown"][tests] = indices(document, "unknown", n_tests, STAYS, n_branches)
    nodes["n_surrogates"][tests] = indices(document, "n_surrogates", n_tests, 0, np.where(n_branches > 1, 2**15, 1))
    for name in _TEST_FLAGS:
        nodes[name][tests] = indices(document, name, n_tests, 0, 2)
    nodes["p_value"][tests] = weights(document, "p_value", (n_tests,))
    _link(nodes, surrogates, schema)

    groups = _groups(document, nodes, nodes["n_branches"], schema, 0)
    more = _groups(document["surrogates"], surrogates, np.full(len(surrogates), 2), schema, len(groups))
    n_classes = schema.target.n_classes
    shapes = {"class_counts": (n_nodes, n_classes), "class_factors": (n_classes,), "costs": (n_classes, n_classes)}
    counts, factors, costs = (None if document[k] is None else weights(document, k, s) for k, s in shapes.items())
    require(document["score_name"] in _SCORE_NAMES, "'score_name' is not valid")
    tree = Tree(
        schema,
        nodes,
        weights(document, "class_weights", (n_nodes, n_classes)),
        np.append(groups, more),
        surrogates,
        counts,
        BayesDecision(factors, costs),
        document["score_name"],
        _routing(document),
        coverage=coverage_sums(document, n_nodes, schema.target, whole=0),
        columns_with_unknowns=_columns_with_unknowns(document, schema),
    )
    if "objective" in document:
        objective = typed(document, "objective", str)
        require(schema.target.is_numeric and objective in OBJECTIVES, "'objective' is not valid")
        tree = replace(tree, objective_name=objective, objective_losses=weights(document, "loss", (n_nodes,)))
    if tree.is_soft:
        soft = nodes[nodes["lower"] != nodes["upper"]]
        is_valid = (soft["lower"] <= soft["threshold"]) & (soft["threshold"] <= soft["upper"]) & (soft["mirrored"] == 0)
        require(is_valid.all() and np.isfinite([soft["lower"], soft["upper"]]).all(), "a soft bound is not valid")
    _read_figures(document, tree)
    return replace(tree, overrides=_overrides(document, tree))


def _routing(document: Any) -> Routing:
    if typed(document, "follows_c50", bool):
        return C50_ROUTING
    return RECOUNTED_ROUTING if document.get("is_recounted") else Routing()


def _overridden(tree: Tree) -> list[int]:
    return [] if tree.overrides is None else np.flatnonzero(~np.isnan(tree.overrides)).tolist()


def _overrides(document: Any, tree: Tree) -> Array | None:
    if not document.get("overrides"):
        return None
    places, answers = numbers(document, "overrides", (len(document["overrides"]), 2)).T
    target, overrides = tree.schema.target, np.full(len(tree), np.nan)
    is_valid = np.isfinite(answers) if target.is_numeric else np.isin(answers, target.sorted_seen)
    require((is_valid & np.isin(places, np.flatnonzero(tree.is_leaf))).all(), "'overrides' is not valid")
    overrides[places.astype(np.intp)] = answers
    return overrides


def _columns_with_unknowns(document: Any, schema: Schema) -> frozenset[int] | None:
    key = "columns_with_unknowns"
    if key not in document:
        return None
    return frozenset(indices(document, key, len(document[key]), 0, len(schema.columns)).tolist())


def _tests(document: Any, schema: Schema) -> Array:
    kinds = np.array([_KINDS[name] for name in typed(document, "kind", list)], np.int8)
    tests, cuts = kinds != LEAF, kinds == THRESHOLD
    records, n_tests, n_cuts = np.zeros(len(kinds), NODE), int(tests.sum()), int(cuts.sum())
    records["kind"] = kinds
    records["column"][tests] = indices(document, "column", n_tests, 0, len(schema.columns))
    records["mirrored"][tests] = indices(document, "mirrored", n_tests, 0, 2)
    records["score"][tests] = weights(document, "score", (n_tests,))
    records["strict"][cuts] = is_strict = indices(document, "strict", n_cuts, 0, 2)
    records["has_not_applicable"][cuts] = indices(document, "has_not_applicable", n_cuts, 0, 2)
    records["threshold"][cuts] = thresholds = stored_thresholds(numbers(document, "threshold", (n_cuts,)), is_strict)
    for name in ("lower", "upper"):
        records[name][cuts] = thresholds if document[name] is None else numbers(document, name, (n_cuts,))
    has_levels = np.array([column.has_levels for column in schema.columns])[records["column"]]
    require((has_levels != cuts)[tests & (kinds != PRESENCE)].all(), "a test does not suit its column")
    return records


def _link(nodes: Array, surrogates: Array, schema: Schema) -> None:
    kinds, n_branches = nodes["kind"], nodes["n_branches"].astype(np.int64)
    first_children = 1 + np.cumsum(n_branches) - n_branches
    require(n_branches.sum() == len(nodes) - 1 and (first_children > np.arange(len(nodes))).all(), "it is not a tree")
    nodes["first_child"] = first_children
    needed = np.where(kinds == VALUES, schema.n_levels[nodes["column"]], 2) + nodes["has_not_applicable"]
    is_spare = nodes["names_unknown"] & (nodes["unknown"] == needed) & (kinds != PRESENCE)
    require((n_branches == needed + is_spare)[(kinds != LEAF) & (kinds != GROUPS)].all(), "a test lacks a branch")
    counts = nodes["n_surrogates"].astype(np.int64)
    require(counts.sum() == len(surrogates), "the surrogates do not fit the tree")
    is_two_way = np.isin(surrogates["kind"], [THRESHOLD, GROUPS, PRESENCE]) & ~surrogates["has_not_applicable"]
    require(is_two_way.all(), "a surrogate is not a two-way test")
    nodes["surrogates"] = np.cumsum(counts) - counts


def _groups(document: Any, records: Array, n_branches: Array, schema: Schema, start: int) -> Array:
    grouped = records["kind"] == GROUPS
    sizes = schema.n_levels[records["column"][grouped]]
    require(len(typed(document, "groups", list)) == sizes.sum(), "'groups' does not fit the tree")
    records["groups"][grouped] = start + np.cumsum(sizes) - sizes
    return indices(document, "groups", sizes.sum(), STAYS, np.repeat(n_branches[grouped], sizes))


def _read_figures(document: Any, tree: Tree) -> None:
    nodes, target, shape = tree.nodes, tree.schema.target, (len(tree),)
    nodes["weight"] = weights(document, "weight", shape)
    nodes["n_cases"] = indices(document, "n_cases", len(tree), 0, 2**31)
    if target.is_numeric:
        nodes["mean"], nodes["squares"] = numbers(document, "mean", shape), numbers(document, "squares", shape)
        require(np.isfinite(nodes["mean"]).all() and (nodes["squares"] >= 0).all(), "a mean or a spread is not valid")
    else:
        nodes["label"] = indices(document, "label", len(tree), 0, target.n_classes)
        nodes["estimate"] = numbers(document, "estimate", shape)
    below = tree.summed_over_children(nodes["weight"])
    shares = ~tree.is_leaf & (nodes["unknown"] == NO_BRANCH) & (not tree.routing.least_weight)
    require(
        nodes["weight"][0] > 0
        and (nodes["weight"] > 0)[below > 0].all()
        and (tree.routing.least_weight or (nodes["weight"][~tree.is_leaf] > 0).all())
        and np.allclose(below[shares], nodes["weight"][shares], rtol=1e-6, atol=0)
        and np.allclose(tree.class_weights.sum(axis=1), nodes["weight"], rtol=1e-6, atol=0),
        "its weights do not add up",
    )
    if not target.is_numeric:
        require(np.allclose(tree.probabilities[:, target.sorted_seen].sum(axis=1), 1), "it holds an unseen class")
