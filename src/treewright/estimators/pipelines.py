"""A scikit-learn pipeline that ends in one of our estimators, taken apart."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from treewright.data.frames import Frame, as_frame
from treewright.data.schema import Schema
from treewright.data.training import checked_weights, column_of
from treewright.errors import TreewrightError
from treewright.estimators.base import Estimator
from treewright.learn.reviewing import Labelled


class Parts(NamedTuple):
    """An estimator, and the steps of its pipeline that come before it, if there are any."""

    estimator: Estimator
    steps: Pipeline | None

    @property
    def schema(self) -> Schema | None:
        """The columns to read a file by. After other steps, the estimator's own are not those of the file."""
        return self.estimator._model.schema if self.steps is None else None

    def labelled(self, X: Any, y: Any, sample_weight: Any) -> Labelled:
        """Rows as the estimator is given them, with the target and the weights taken from the rows as they were."""
        rows, features = self.estimator._labelled(X, y, sample_weight), self.features(X)
        if features is None:
            return rows
        target = rows.target or column_of(rows.frame, self.estimator._model.schema.target.name, "the target")
        return Labelled(features, target, checked_weights(sample_weight, rows.frame))

    def features(self, X: Any) -> Frame | None:
        """What the estimator is given for some rows, or ``None`` if that is the rows themselves."""
        if self.steps is None:
            return None
        names = getattr(self.steps, "feature_names_in_", None)
        # The table may also hold the target, the weights and the periods, which the steps have never seen.
        if names is not None and np.isin(names, as_frame(X).names).all():
            import narwhals as nw

            X = nw.from_native(X, eager_only=True).select(names.tolist()).to_native()
        return as_frame(self.steps.transform(X))


def steps_of(estimator: Any) -> list[Any]:
    """List a pipeline's steps, with those of inner pipelines in their places. Anything else is its own only step."""
    if isinstance(estimator, Pipeline):
        return [step for _, inner in estimator.steps for step in steps_of(inner)]
    return [] if estimator is None or isinstance(estimator, str) else [estimator]


def parts_of(given: Any, function: str) -> Parts:
    """Find our estimator in what a function was given, or refuse that."""
    *steps, estimator = steps_of(given) or [given]
    if not isinstance(estimator, Estimator):
        raise TreewrightError(
            f"{function} takes a treewright estimator first, or a pipeline that ends in one, not "
            f"{type(estimator).__name__}. Give one, such as treewright.fit returns. For any other, use scikit-learn's "
            "own functions."
        )
    return Parts(estimator, _Fitted([(str(place), step) for place, step in enumerate(steps)]) if steps else None)


class _Fitted(Pipeline):
    """A pipeline that counts as fitted. Otherwise that is up to its last step, and one with no state never is."""

    def __sklearn_is_fitted__(self) -> bool:
        return True
