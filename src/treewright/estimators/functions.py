"""Getting a fitted estimator: ``treewright.fit`` and ``treewright.load``."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal, cast

from treewright.allowed import seed_of
from treewright.data.columns import Values
from treewright.data.readers.options import Options
from treewright.data.schema import Task
from treewright.data.training import column_of
from treewright.errors import TreewrightError, listing, notice, suggestion
from treewright.estimators.base import Estimator
from treewright.estimators.inputs import weight_column
from treewright.estimators.learners import ESTIMATORS, AnyEstimator
from treewright.evaluation.notices import remarks_on_fit
from treewright.files import PathLike
from treewright.learn.registry import (
    Learner,
    fit_table,
    learner_and_task,
    load_checked,
    selection_for,
    table_for,
    with_costs_of,
)
from treewright.model.model import Model
from treewright.scale.fitting import LearnerRequest, training_on
from treewright.scale.resources import Resources

LearnerName = Literal["compact", "id3", "c45", "c45-rules", "c50", "c50-rules", "cart", "ctree", "local-c45", "forest"]


def fit(
    formula: str,
    data: Any,
    learner: LearnerName | None = None,
    *,
    task: Task | None = None,
    sample_weight: Any = None,
    reading: Mapping[str, Any] | None = None,
    memory_limit: int | str | None = None,
    client: Any = None,
    scratch: PathLike | None = None,
    keep_columns: PathLike | None = None,
    **settings: Any,
) -> AnyEstimator:
    """Fit a learner to a table, and return its estimator.

    Parameters
    ----------
    formula : str
        The target and the columns, as in ``"Species ~ Sepal.Length + Petal.Width"`` or ``"y ~ . - age"``.
        Identifiers, such as people's names, are left out with a notice unless it names them.
    data : pandas, polars, Arrow or Dask frame, or a path
        A path is of anything that ``read`` takes, or of a folder from ``keep_columns``.
        Rows whose target is unknown are left out, with a notice.
    learner : str, optional
        One of those that ``treewright learners`` lists. The default is ``"compact"``.
    task : {"classification", "regression"}, optional
        By default a numeric target is taken as classes only if it has at most ten values, whole and repeated.
    sample_weight : array, or the name of a column, optional
        A column of weights is not learned from.
    reading : dict, optional
        For a path, any of the arguments of ``read`` that say how to read it, such as ``{"separator": ";"}``.
    memory_limit : str or int, optional
        The memory for the rows and the work on them, as in ``"2GB"`` or in bytes. The rest goes on disk, and the
        model is the same. By default that happens only to a table that would not fit, and with ``"none"`` never.
    client : dask.distributed.Client or a scheduler's address, optional
        A cluster to do the work. The model is the same.
    scratch : path, optional
        The folder for scratch files, which a cluster's workers must share. By default the system's, on disk.
    keep_columns : path, optional
        A folder to keep the table in as it was read, for later fits to start from.
    **settings
        The learner's settings, as its estimator takes them. Among them are ``event``, the class whose rate is shown,
        and ``exposure``, the column beside a target that counts events.
    """
    if not isinstance(formula, str):
        raise TreewrightError(f"fit takes a formula first, not {type(formula).__name__}. Call fit('class ~ .', data).")
    if "random_state" in settings:
        settings["random_state"] = seed_of(settings["random_state"])
    resources, request = Resources(memory_limit, client, scratch, keep_columns), LearnerRequest(learner, task, settings)
    with training_on(data, _options(reading or {}), resources, request) as training:
        frame = training.frame
        selection = selection_for(frame, formula, "", weight_column(sample_weight))
        target = column_of(frame, selection.target, "the target")
        chosen, chosen_task = task_for(learner, request.task, target)
        settings = with_costs_of(frame, target.column.name, chosen, settings) | {"formula": formula}
        checked, estimator = chosen.settings(chosen_task, settings), _estimator_class(chosen.name, chosen_task)
        with training.runner(chosen, checked, selection) as runner:
            table = table_for(checked, frame, selection, training.for_the_table(runner), None, sample_weight)
            model = fit_table(chosen, checked, table, runner).model
        for remark in remarks_on_fit(model.predictor, table):
            notice(remark)
    return cast(AnyEstimator, estimator(**settings)._adopt(model))


def _options(reading: Mapping[str, Any]) -> Options:
    names = [field.name for field in fields(Options) if field.name not in ("as_flags", "target", "wanted")]
    if not isinstance(reading, Mapping):
        raise TreewrightError(f"reading takes a dict, not {reading!r:.60}. Its keys are {listing(names, most=20)}.")
    for name in reading.keys() - names:
        raise TreewrightError(f"reading has no option {name!r}. {suggestion(str(name), names)}")
    return Options(**reading)


def task_for(learner: str | None, task: str | None, target: Values) -> tuple[Learner, Task]:
    """Choose the learner and the task that were not given, with a notice if numbers are taken as classes."""
    chosen, chosen_task = learner_and_task(learner, task, target)
    is_guess = task is None and target.column.kind == "number" and chosen.for_numbers
    if is_guess and chosen_task == "classification":
        notice(
            f"Took the few whole numbers in {target.column.name!r} as classes. task='regression' takes them as numbers."
        )
    return chosen, chosen_task


def load(path: PathLike) -> AnyEstimator:
    """Read a saved model, as its learner's estimator: fitted, and with its settings."""
    return estimator_of(load_checked(path))


def estimator_of(model: Model) -> AnyEstimator:
    """Wrap a model in its learner's estimator."""
    estimator = _estimator_class(model.learner, model.schema.target.task)
    return cast(AnyEstimator, estimator(**model.settings)._adopt(model))


def _estimator_class(learner: str, task: Task) -> type[Estimator]:
    if (learner, task) not in ESTIMATORS:
        base = "Classifier" if task == "classification" else "Regressor"
        raise TreewrightError(
            f"The learner {learner!r} has no estimator for {task}. Define a class that inherits from its settings and "
            f"from {base}, with _learner = {learner!r}."
        )
    return ESTIMATORS[learner, task]
