"""All that is known of how good a model is, and on what kind of rows each result was measured."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from treewright.evaluation.testing import EvaluationResult
from treewright.model.coverage import Coverage
from treewright.model.ensembles import Forest, members_of
from treewright.model.model import Model
from treewright.model.profile import Checksums, added, are_same_rows
from treewright.model.tree import Tree

# "test" rows were given now, and "earlier test" or "held out" ones to the fit. "mixed" ones are the training rows
# together with those.
RowKind = Literal["test", "earlier test", "held out", "out of bag", "training", "mixed"]


class Result(NamedTuple):
    """A model's main figures on some rows, under the names that an evaluation gives them. NaNs are left out."""

    kind: RowKind
    n_rows: int
    is_weighted: bool
    figures: dict[str, float]

    @property
    def is_fair(self) -> bool:
        """Whether the model did not learn from these rows."""
        return self.kind not in ("training", "mixed")


def with_test_result(tested: EvaluationResult, *, held_out: bool) -> Model:
    """The model that was tested, keeping the result. Whatever changes its answers must drop ``test`` again."""
    result, model = result_of(tested), tested.model
    if not result.figures.keys() & {"error", "rmse"}:
        return model
    kept = {"held_out": held_out, "weighted": result.is_weighted, "figures": result.figures}
    return replace(model, metadata=model.metadata | {"test": kept | {"checksums": tested.checksums}})


def result_of(tested: EvaluationResult) -> Result:
    """The result of an evaluation."""
    scores = tested.scores
    finite = {name: float(value) for name, value in scores.figures_in_context().items() if math.isfinite(value)}
    return Result(_kind_of(tested.checksums, tested.model, "test"), scores.n_rows, scores.is_weighted, finite)


def results_of(model: Model, tested: EvaluationResult | None) -> list[Result]:
    """The result on the rows that are given now, and those that the model keeps. The fair ones come first."""
    results = [] if tested is None else [result_of(tested)]
    kept = model.metadata.get("test")
    if kept and not (tested and are_same_rows(kept["checksums"], tested.checksums)):
        kind = _kind_of(kept["checksums"], model, "held out" if kept["held_out"] else "earlier test")
        results.append(Result(kind, kept["checksums"]["rows"], kept["weighted"], kept["figures"]))
    if "oob_error" in model.metadata:
        results.append(_out_of_bag(model))
    if not results and isinstance(model.predictor, Tree):
        results = _from_leaves(model, model.predictor)
    return sorted(results, key=lambda result: not result.is_fair)


def training_outcome(model: Model) -> tuple[int, list[float]]:
    """The number of training rows; and each class's share of them, or their mean and standard deviation."""
    profile = model.metadata.get("training")
    if profile and isinstance(model.predictor, Forest):
        # Each of its trees counts only its own sample.
        return profile["checksums"]["rows"], profile["outcome"]
    coverage = Coverage.of(members_of(model.predictor)[0])
    if model.schema.target.is_numeric:
        return round(coverage.n_rows), [float(coverage.means[0]), float(coverage.spreads[0])]
    return round(coverage.n_rows), coverage.class_shares.tolist()


def _kind_of(rows: Checksums, model: Model, otherwise: RowKind) -> RowKind:
    if "training" not in model.metadata:
        return otherwise
    training, kept = model.metadata["training"]["checksums"], model.metadata.get("test")
    if any(are_same_rows(rows, sums) for sums in [training, *model.metadata["training"].get("earlier", ())]):
        return "training"
    return "mixed" if kept and are_same_rows(rows, added(training, kept["checksums"])) else otherwise


def _on_training_rows(model: Model, kind: RowKind, loss: float) -> Result:
    """``loss`` is the share of wrong classes, or the mean squared error."""
    n_rows, outcome = training_outcome(model)
    if model.schema.target.is_numeric:
        figures = {"rmse": abs(loss) ** 0.5, "baseline_rmse": outcome[1]}
    else:
        figures = {"error": loss, "baseline_error": 1 - max(outcome)}
    return Result(kind, n_rows, Coverage.of(members_of(model.predictor)[0]).is_weighted, figures)


def _out_of_bag(model: Model) -> Result:
    result = _on_training_rows(model, "out of bag", model.metadata["oob_error"])
    if model.settings.get("class_weight") is None:
        return result
    # Class weights count in the out-of-bag error, and not in the classes' shares, so these give it no baseline.
    return result._replace(is_weighted=True, figures={"error": result.figures["error"]})


def _from_leaves(model: Model, tree: Tree) -> list[Result]:
    """The result on the training rows, if the leaves' counts tell it: each row must end whole in one leaf."""
    coverage = Coverage.of(tree)
    weights = np.concatenate([coverage.weights[tree.is_leaf], coverage.other_weights[tree.is_leaf]])
    are_rows_shared = tree.is_soft or (tree.shares_rows and coverage.has_others)
    if are_rows_shared or not np.isclose(weights.sum(), coverage.total_weight):
        return []
    errors = np.nan_to_num(np.concatenate([coverage.errors[tree.is_leaf], coverage.other_errors[tree.is_leaf]]))
    losses = errors**2 if tree.schema.target.is_numeric else errors
    return [_on_training_rows(model, "training", float(np.average(losses, weights=weights)))]
