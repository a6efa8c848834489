"""``treewright.fit`` and ``treewright.load``."""

from typing import Any

from treewright.errors import TreewrightError
from treewright.estimators.base import TreeClassifier
from treewright.estimators.c45 import C45Classifier
from treewright.files import PathLike
from treewright.learn.registry import DEFAULT_LEARNER, learner_named, load_checked

ESTIMATORS: dict[str, type[TreeClassifier]] = {"c45": C45Classifier}


def fit(
    formula: str, data: Any, learner: str = DEFAULT_LEARNER, *, sample_weight: Any = None, **settings: Any
) -> TreeClassifier:
    """Fit a learner to a table, and return its estimator.

    Parameters
    ----------
    formula : str
        The target and the columns, as in ``"Species ~ Sepal.Length + Petal.Width"`` or ``"y ~ . - id"``.
    data : pandas, polars or Arrow frame
        Rows whose target is unknown are left out, with a notice.
    learner : str, default="c45"
    sample_weight : array, or the name of a column, optional
        A column of weights is not learned from.
    **settings
        The learner's settings, as its estimator takes them.
    """
    if not isinstance(formula, str):
        raise TreewrightError(f"fit takes a formula first, not {type(formula).__name__}. Call fit('class ~ .', data).")
    settings["formula"] = formula
    learner_named(learner).settings.of(settings)
    return ESTIMATORS[learner](**settings).fit(data, sample_weight=sample_weight)


def load(path: PathLike) -> TreeClassifier:
    """Read a saved model, as its learner's estimator: fitted, and with its settings."""
    model = load_checked(path)
    return ESTIMATORS[model.learner](**model.settings)._adopt(model)
