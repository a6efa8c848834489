"""Bringing in scikit-learn's trees and forests, with their answers and with tests on the original categories."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from treewright.data.columns import as_level
from treewright.data.events import with_event
from treewright.data.schema import Column, Level, Schema, Target
from treewright.errors import TreewrightError
from treewright.estimators.functions import estimator_of
from treewright.estimators.learners import AnyEstimator
from treewright.estimators.pipelines import steps_of
from treewright.learn.registry import learner_named
from treewright.learn.settings import as_dict
from treewright.model.building import tree_from_figures
from treewright.model.ensembles import Forest
from treewright.model.model import Model
from treewright.model.splits import Split
from treewright.model.tree import Tree
from treewright.runtime import Array, Runner

_TREES = (DecisionTreeClassifier, DecisionTreeRegressor)
_FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)


class _Feature(NamedTuple):
    """One of the numbers that scikit-learn's tree sees, and the input column that it comes from.

    For an encoded column, ``of_levels`` has its value for each category, and ``of_unknowns`` for each thing that we
    take as unknown and that the encoder accepts: a missing value, or a category that it never saw.
    """

    column: int
    of_levels: Array | None = None
    of_unknowns: Array | None = None


def from_sklearn(fitted: Any, *, target: str = "y") -> AnyEstimator:
    """Turn a fitted scikit-learn tree or forest into an estimator that gives the same answers.

    Parameters
    ----------
    fitted : estimator or pipeline
        A decision tree, random forest or extra trees, for classes or numbers. A pipeline may first encode columns with
        a ``OneHotEncoder`` or an ``OrdinalEncoder``, alone or in a ``ColumnTransformer``; the tests are then on the
        original categories. Anything that cannot be held exactly is refused.
    target : str, default="y"
        The name of the target, which scikit-learn does not keep.
    """
    *steps, final = _working_steps(fitted) or [fitted]
    _check(final)
    first = steps[0] if steps else final
    given_names = getattr(first, "feature_names_in_", [f"x{at}" for at in range(first.n_features_in_)])
    names = list(map(str, given_names))
    if target in names:
        raise TreewrightError(f"The model has a column called {target!r}. Give the target its own name, with target=.")
    levels: dict[int, tuple[Level, ...]] = {}
    features = list(_features(steps, list(range(len(names))), levels))
    columns = tuple(
        Column(n, "category" if at in levels else "number", levels.get(at, ())) for at, n in enumerate(names)
    )
    # scikit-learn rounds every number to 32 bits before it compares.
    schema = Schema(columns, _target(final, target), hasattr(first, "feature_names_in_"), "single")
    is_forest = isinstance(final, _FORESTS)
    members = final.estimators_ if is_forest else [final]
    with Runner(0) as runner:
        trees = tuple(_tree(one.tree_, schema, features, runner) for one in members)
    learner = learner_named("forest" if is_forest else "cart")
    values = {"n_estimators": len(trees)} if is_forest else {"cp": None, "max_surrogates": 0}
    values |= {"max_depth": final.max_depth, "min_samples_leaf": 1}
    settings = as_dict(learner.settings(schema.target.task, {k: v for k, v in values.items() if learner.takes(k)}))
    metadata = {"edits": [{"edit": f"imported from scikit-learn's {type(final).__name__}"}]}
    return estimator_of(Model.of(learner.name, settings, Forest.of(schema, trees) if is_forest else trees[0], metadata))


def _working_steps(estimator: Any) -> list[Any]:
    return [step for step in steps_of(estimator) if not isinstance(step, FunctionTransformer) or step.func]


def _check(final: Any) -> None:
    if not isinstance(final, _TREES + _FORESTS):
        raise TreewrightError(
            f"from_sklearn takes a decision tree, a random forest or extra trees, not {type(final).__name__}. Give one "
            "of those, alone or at the end of a pipeline."
        )
    try:
        check_is_fitted(final)
    except NotFittedError:
        raise TreewrightError(f"This {type(final).__name__} is not fitted. Call its fit first.") from None
    if final.n_outputs_ > 1:
        raise TreewrightError(f"This model predicts {final.n_outputs_} targets, and a tree here has one. Fit one each.")
    if final.criterion in ("absolute_error", "poisson"):
        raise TreewrightError(
            f"With criterion={final.criterion!r}, scikit-learn does not keep the spread at each node, which a tree "
            "here must show. Fit with 'squared_error', or fit 'cart' here, which has criterion='poisson'."
        )


def _target(final: Any, name: str) -> Target:
    if not hasattr(final, "classes_"):
        return Target(name, (), ())
    classes = tuple(level for level in map(as_level, final.classes_) if level is not None)
    if len(classes) < len(final.classes_):
        raise TreewrightError("One of the classes is blank, which means unknown here. Name it, and fit again.")
    dtype = final.classes_.dtype
    target = Target(name, classes, (True,) * len(classes), dtype.name if dtype.kind in "biuf" else "object")
    roots = [one.tree_.value[0, 0] for one in getattr(final, "estimators_", [final])]
    return with_event(target, None, np.sum(roots, axis=0))


def _features(steps: list[Any], columns: list[int], levels: dict[int, tuple[Level, ...]]) -> Iterator[_Feature]:
    """What some steps make of these input columns, in order. The categories that they encode are put in ``levels``."""
    if not steps:
        yield from map(_Feature, columns)
    elif len(steps) == 1 and isinstance(steps[0], OneHotEncoder | OrdinalEncoder):
        yield from _encoded(steps[0], columns, levels)
    elif len(steps) == 1 and isinstance(steps[0], ColumnTransformer) and not steps[0].transformer_weights:
        given, used = pd.Series(columns, getattr(steps[0], "feature_names_in_", None)), list[int]()
        for name, inner, wanted in steps[0].transformers_:
            if (outputs := steps[0].output_indices_[name]).stop > outputs.start:
                first = (wanted.start or wanted.stop) if isinstance(wanted, slice) else np.ravel(wanted)[0]
                own = np.ravel((given.loc if isinstance(first, str) else given.iloc)[wanted]).tolist()
                if set(used).intersection(own):
                    raise TreewrightError("The pipeline encodes one column in two ways. Encode each column once.")
                used += own
                yield from _features(_working_steps(inner), own, levels)
    else:
        raise TreewrightError(
            f"The pipeline's {' and '.join(type(step).__name__ for step in steps)} cannot be turned into tests on the "
            "original columns. Leave only a OneHotEncoder or an OrdinalEncoder before the tree, alone or in a "
            "ColumnTransformer, or import the last step by itself."
        )


def _encoded(encoder: Any, columns: list[int], levels: dict[int, tuple[Level, ...]]) -> Iterator[_Feature]:
    """Ask the encoder itself what it makes of each category, so that dropped and infrequent ones need no rules here."""
    firsts, found = [own[:1] for own in encoder.categories_], {}
    for place, (column, categories) in enumerate(zip(columns, encoder.categories_, strict=True)):
        is_known = np.array([not pd.isna(one) and as_level(one) is not None for one in categories])
        levels[column] = tuple(level for level in map(as_level, categories[is_known]) if level is not None)
        if encoder.handle_unknown != "error":
            unseen = categories[is_known].max(initial=0) + 1 if categories.dtype.kind in "fiu" else "\0never seen"
            categories, is_known = np.append(categories, np.array([unseen], object)), np.append(is_known, False)
        probe = pd.DataFrame(
            {at: categories if at == place else own.repeat(len(categories)) for at, own in enumerate(firsts)}
        )
        probe.columns = getattr(encoder, "feature_names_in_", probe.columns)
        with warnings.catch_warnings(action="ignore"):
            result = encoder.transform(probe)
        values = np.asarray(result.toarray() if hasattr(result, "toarray") else result, np.float32)
        comparable = np.nan_to_num(values, nan=-np.inf)
        for feature in np.flatnonzero((comparable != comparable[0]).any(axis=0)):
            found[int(feature)] = _Feature(column, values[is_known, feature], values[~is_known, feature])
    # A feature that never varies is never tested.
    return (found.get(feature, _Feature(columns[0])) for feature in range(values.shape[1]))


def _tree(theirs: Any, schema: Schema, features: list[_Feature], runner: Runner) -> Tree:
    order, waiting, lefts, rights = [], [0], theirs.children_left.tolist(), theirs.children_right.tolist()
    while waiting:
        order.append(node := waiting.pop())
        waiting += [rights[node], lefts[node]] if lefts[node] >= 0 else []
    cuts, sides = _short_cuts(theirs.threshold), (1 - theirs.missing_go_to_left).tolist()
    tested = theirs.feature.tolist()
    outline = [_split(features[tested[at]], *cuts[at], sides[at], schema) if lefts[at] >= 0 else None for at in order]
    weights, values = theirs.weighted_n_node_samples[order], theirs.value[order, 0]
    n_rows = theirs.n_node_samples[order]
    if schema.target.is_numeric:
        squares = theirs.impurity[order].clip(min=0) * weights
        return tree_from_figures(schema, outline, weights[:, None], n_rows, runner, values[:, 0], squares)
    class_weights = values * weights[:, None]
    # Shares times a whole number of rows come back to whole numbers only nearly.
    rounded = class_weights.round()
    class_weights = np.where(np.abs(class_weights - rounded) < 1e-9 * class_weights, rounded, class_weights)
    return tree_from_figures(schema, outline, class_weights, n_rows, runner)


def _short_cuts(thresholds: Array) -> list[tuple[float, bool]]:
    """Each threshold as ``<=`` the 32-bit number below it or ``<`` the one above, whichever takes fewer digits."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    above = np.nextafter(below, np.float32(np.inf))
    is_strict = np.char.str_len(above.astype(str)) < np.char.str_len(below.astype(str))
    return list(zip(np.where(is_strict, above, below).tolist(), is_strict.tolist(), strict=True))


def _split(feature: _Feature, cut: float, is_strict: bool, side_of_nan: int, schema: Schema) -> Split:
    if feature.of_levels is None or feature.of_unknowns is None:
        if cut == np.inf:
            return Split("presence", feature.column, unknown=1)
        return Split("threshold", feature.column, threshold=cut, strict=is_strict, unknown=side_of_nan)
    groups, unknowns = (
        np.where(np.isnan(own), side_of_nan, own >= cut if is_strict else own > cut).tolist()
        for own in (feature.of_levels, feature.of_unknowns)
    )
    if len(set(unknowns)) > 1:
        raise TreewrightError(
            f"The tree treats a missing value of {schema.columns[feature.column].name!r} and a category that it never "
            "saw differently, and here both are unknown. Give the encoder handle_unknown='error', or fill that "
            "column's gaps with a category, and fit again."
        )
    # What the encoder would refuse goes with most categories.
    unknown = unknowns[0] if unknowns else int(2 * sum(groups) > len(groups))
    if len(set(groups)) == 1 and unknown != groups[0]:
        return Split("presence", feature.column, mirrored=bool(groups[0]), unknown=unknown)
    return Split("groups", feature.column, groups=tuple(groups), unknown=unknown)
