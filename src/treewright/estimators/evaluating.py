"""Measuring how well estimators do: ``treewright.evaluate``, ``cross_validate`` and ``compare``."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, Literal

import numpy as np

from treewright.allowed import COSTS, Seed, seed_of
from treewright.data.columns import Values
from treewright.data.frames import Frame, as_frame
from treewright.data.readers.options import Options
from treewright.data.schema import Task
from treewright.data.training import column_of
from treewright.errors import TreewrightError
from treewright.estimators.base import Estimator
from treewright.estimators.functions import LearnerName, estimator_of, task_for
from treewright.estimators.inputs import in_pieces, weight_column
from treewright.estimators.pipelines import parts_of
from treewright.evaluation.comparing import ComparisonPlan, compared
from treewright.evaluation.testing import on_pieces
from treewright.evaluation.validation import ValidationSetup, cross_validated
from treewright.files import PathLike
from treewright.learn.registry import costs_of, selection_for
from treewright.learn.settings import Costs
from treewright.scale.resources import Resources
from treewright.show.comparisons import Comparison
from treewright.show.evaluations import Evaluation
from treewright.show.validations import CrossValidation


def evaluate(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None, costs: Costs = None) -> Evaluation:
    """How well a fitted estimator does on labelled rows, which it should not have been fitted on.

    Parameters
    ----------
    estimator : a fitted treewright estimator, or a scikit-learn pipeline that ends in one
    X, y : frame, and series or array
        Leave ``y`` out to take the target from ``X``. That may then be a path or a Dask frame, which is read a piece at
        a time: only each row's answers are kept.
    sample_weight : array, or the name of a column, optional
    costs : mapping from (true class, predicted class) to a cost, optional
        By default the estimator's own.

    Returns
    -------
    Evaluation
        It prints well. It has ``figures``, and the frames ``confusion``, ``by_class``, ``leaves`` and ``predictions``.
    """
    parts = parts_of(estimator, "evaluate")
    COSTS.or_none().require("costs", costs)
    model = parts.estimator._model
    with closing(in_pieces(X, y, sample_weight, Options(), Resources(), parts.schema)) as frames:
        return Evaluation(on_pieces(model, (parts.labelled(rows, y, sample_weight) for rows in frames), costs))


def cross_validate(
    estimator: Estimator,
    X: Any,
    y: Any = None,
    *,
    cv: Any = 10,
    repeats: int = 1,
    random_state: Seed = 0,
    sample_weight: Any = None,
    client: Any = None,
    scratch: PathLike | None = None,
) -> CrossValidation:
    """How well an estimator's learner and settings do on rows that they did not learn from. It is left unchanged.

    Parameters
    ----------
    estimator : a treewright estimator, fitted or not
    X, y : frame, and series or array
        Leave ``y`` out to take the target from ``X``. If the estimator has a formula, identifiers are left out as by
        ``fit``.
    cv : default=10
        A number of folds, stratified for classes; each row's fold; the name of a column that holds those; a
        scikit-learn splitter; or pairs of training and test positions.
    repeats : int, default=1
        How many times to cross-validate, with other folds each time.
    random_state : int or RandomState, default=0
        The seed that assigns rows to folds.
    sample_weight : array, or the name of a column, optional
        It weights both the learning and the figures.
    client : dask.distributed.Client or a scheduler's address, optional
        A cluster to spread the folds over. The results are the same.
    scratch : path, optional
        A folder that the cluster's workers share, through which they get the table.

    Returns
    -------
    CrossValidation
        It prints well. It has the frames ``summary``, ``folds`` and ``predictions``.
    """
    if not isinstance(estimator, Estimator):
        raise TreewrightError(
            f"cross_validate takes a treewright estimator first, not {type(estimator).__name__}. Give one, such as "
            "treewright.fit returns. For any other, use scikit-learn's own functions."
        )
    frame = as_frame(X)
    learner, settings, selection, target = estimator._job(frame, y, sample_weight, getattr(estimator, "model_", None))
    folds = _folds(cv, frame, target or column_of(frame, selection.target, "the target"))
    setup = ValidationSetup(frame, selection, target, sample_weight, folds, repeats, seed_of(random_state))
    with Resources(None, client, scratch).cluster_budget() as budget:
        return CrossValidation(cross_validated(learner, settings, setup, budget))


def compare(
    formula: str,
    data: Any,
    *,
    test: Any = None,
    learners: Sequence[LearnerName] | None = None,
    max_size: int = 60,
    measure: Literal["error", "auc", "cost", "rmse", "mae", "r2"] | None = None,
    costs: Costs = None,
    task: Task | None = None,
    cv: Any = 10,
    repeats: int = 1,
    random_state: Seed = 0,
    sample_weight: Any = None,
    weights_are: Literal["auto", "counts", "relative"] = "auto",
    n_jobs: int | None = None,
    client: Any = None,
    scratch: PathLike | None = None,
) -> Comparison:
    """Cross-validate the learners at several sizes on the same folds, and recommend a model that can be read.

    That is the smallest readable model within one standard error of the best readable one.

    Parameters
    ----------
    formula, data, task, sample_weight
        As for ``fit``.
    test : frame, optional
        Other rows, for an honest figure of the recommended model.
    learners : list of str, optional
        By default all that suit the target, but for the slowest on a large table.
    max_size : int, default=60
        The most leaves or rules that count as readable.
    measure : {"error", "auc", "cost", "rmse", "mae", "r2"}, optional
        By default the cost if there are costs, the AUC if a class is rare, or else the error or the RMSE.
    costs : mapping from (true class, predicted class) to a cost, optional
    cv, repeats, random_state, client, scratch
        As for ``cross_validate``.
    weights_are : {"auto", "counts", "relative"}, default="auto"
        Whether the weights count identical rows, for the learners that have this setting.
    n_jobs : int, optional
        Threads to use; by default all cores.

    Returns
    -------
    Comparison
        It prints well. ``best`` is the recommended estimator, fitted on all rows, and ``table`` a frame of all models.
    """
    if not isinstance(formula, str):
        raise TreewrightError(f"compare takes a formula first, not {type(formula).__name__}. Write 'class ~ .', say.")
    frame = as_frame(data)
    selection = selection_for(frame, formula, "", weight_column(sample_weight))
    target = column_of(frame, selection.target, "the target")
    test_rows = None if test is None else lambda _: as_frame(test)
    folds = _folds(cv, frame, target)
    setup = ValidationSetup(frame, selection, None, sample_weight, folds, repeats, seed_of(random_state))
    costs = costs_of(frame, selection.target) if costs is None else costs
    _, task = task_for(None, task, target)
    plan = ComparisonPlan(task, learners, max_size, measure, costs, formula, weights_are, n_jobs)
    with Resources(None, client, scratch).cluster_budget() as budget:
        result = compared(setup, plan, test_rows, budget)
    model = result.recommended_model
    return Comparison(result, model and estimator_of(model))


def _folds(cv: Any, frame: Frame, target: Values) -> Any:
    if hasattr(cv, "get_n_splits"):
        try:
            return list(cv.split(np.empty((frame.n_rows, 0)), np.nan_to_num(target.data)))
        except ValueError as error:
            raise TreewrightError(
                f"{type(cv).__name__} could not split the rows: {error} Give a number of folds, or call its split "
                "yourself, with any groups, and pass the result as cv."
            ) from None
    return list(cv) if isinstance(cv, Iterator) else cv
