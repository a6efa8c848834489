"""``treewright.fit`` and ``treewright.load``."""

from typing import Any

from treewright.data.columns import Values
from treewright.data.frames import as_frame
from treewright.data.schema import Task
from treewright.data.training import column_of
from treewright.errors import TreewrightError, notice
from treewright.estimators.base import Estimator
from treewright.estimators.learners import ESTIMATORS
from treewright.evaluation.notices import remarks_on_fit
from treewright.files import PathLike
from treewright.learn.registry import Learner, learner_and_task, load_checked, selection_for, with_costs_of
from treewright.model.model import Model


def fit(
    formula: str,
    data: Any,
    learner: str | None = None,
    *,
    task: str | None = None,
    sample_weight: Any = None,
    **settings: Any,
) -> Any:
    """Fit a learner to a table, and return its estimator.

    Parameters
    ----------
    formula : str
        The target and the columns, as in ``"Species ~ Sepal.Length + Petal.Width"`` or ``"y ~ . - id"``.
    data : pandas, polars or Arrow frame
        Rows whose target is unknown are left out, with a notice.
    learner : str, optional
        One of those that ``treewright learners`` lists. There is a default for classes, and one for numbers.
    task : {"classification", "regression"}, optional
        By default a numeric target is taken as classes only if it has at most ten values, whole and repeated.
    sample_weight : array, or the name of a column, optional
        A column of weights is not learned from.
    **settings
        The learner's settings, as its estimator takes them.
    """
    if not isinstance(formula, str):
        raise TreewrightError(f"fit takes a formula first, not {type(formula).__name__}. Call fit('class ~ .', data).")
    frame = as_frame(data)
    target = column_of(frame, selection_for(frame, formula, "").target, "the target")
    chosen, chosen_task = task_for(learner, task, target)
    settings = with_costs_of(frame, target.column.name, chosen, settings) | {"formula": formula}
    chosen.settings(chosen_task, settings)
    estimator = ESTIMATORS[chosen.name, chosen_task](**settings)
    fitted = estimator._fitted(frame, None, sample_weight)
    for remark in remarks_on_fit(fitted.model.body, fitted.table):
        notice(remark)
    return estimator._adopt(fitted.model)


def task_for(learner: str | None, task: str | None, target: Values) -> tuple[Learner, Task]:
    chosen, chosen_task = learner_and_task(learner, task, target)
    is_guess = task is None and target.column.kind == "number" and (learner is None or chosen.for_numbers)
    if is_guess and chosen_task == "classification":
        notice(
            f"Took the few whole numbers in {target.column.name!r} as classes. task='regression' takes them as numbers."
        )
    return chosen, chosen_task


def load(path: PathLike) -> Estimator:
    """Read a saved model, as its learner's estimator: fitted, and with its settings."""
    return estimator_of(load_checked(path))


def estimator_of(model: Model) -> Estimator:
    return ESTIMATORS[model.learner, model.schema.target.task](**model.settings)._adopt(model)
