"""What every estimator does, given its learner's name."""

import inspect
import textwrap
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.formula import Selection
from treewright.data.frames import as_array, as_frame, series_values
from treewright.data.training import checked_weights, column_of
from treewright.errors import TreewrightError, counted
from treewright.evaluate.confusion import truth_of
from treewright.files import PathLike
from treewright.kernels import Array
from treewright.learn.registry import fit_frame, learner_named, selection_for
from treewright.model.model import Model, outcome_on
from treewright.model.predict import Outcome
from treewright.model.storage import save_model
from treewright.show.text import tree_text


class TreeClassifier(ClassifierMixin, BaseEstimator):
    """A subclass names its learner and lists that learner's settings in ``__init__``."""

    _learner: ClassVar[str]
    model_: Model
    n_jobs: int | None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_learner" in vars(cls):
            parameters = "\n".join(
                f"{field.name} : {field.metadata['allowed'].words}, default={field.default!r}\n"
                + textwrap.indent(textwrap.fill(field.metadata["doc"], 100), "    ")
                for field in learner_named(cls._learner).settings.fields()
            )
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\nParameters\n----------\n{parameters}\n"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a table as it is: text, categories, booleans, dates and unknowns need no encoding.

        Parameters
        ----------
        X : pandas, polars or Arrow frame, or array
        y : series or array, optional
            The classes. With a ``formula``, leave it out to take the target from ``X``.
        sample_weight : array, or the name of a column, optional
            A row of weight 2 counts as two rows, and one of weight 0 is left out.
        """
        learner = learner_named(self._learner)
        settings = learner.settings(**self.get_params(deep=False))
        frame = as_frame(X)
        if y is None and settings.formula is None:
            raise TreewrightError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the classes as y, or name their column in a formula, such as formula='class ~ .'."
            )
        target = None if y is None else _target_values(y)
        weight_column = sample_weight if isinstance(sample_weight, str) else None
        if target is None or settings.formula is not None:
            selection = selection_for(frame, settings, "", weight_column)
        else:
            selection = Selection(target.column.name, tuple(name for name in frame.names if name != weight_column))
        return self._adopt(fit_frame(learner, settings, frame, selection, target, sample_weight).model)

    def predict(self, X: Any) -> Array:
        """The most probable class of each row. Columns are matched by name, and categories by value."""
        return self._model.schema.target.labels.take(self._outcome(X).labels())

    def predict_proba(self, X: Any) -> Array:
        """Each row's probabilities, in the order of ``classes_``."""
        return self._outcome(X).probabilities(self._model.schema.target.sorted_seen)

    def apply(self, X: Any) -> Array:
        """The number of each row's leaf, as in ``to_text``. A row that is shared out gets that of its largest share."""
        return self._model.tree.numbers.take(self._outcome(X).leaves)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that are predicted rightly. Leave ``y`` out to take the target from ``X``."""
        frame, target = as_frame(X), self._model.schema.target
        values = column_of(frame, target.name, "the target") if y is None else _target_values(y)
        if len(values.data) != frame.n_rows:
            raise TreewrightError(f"X has {counted(frame.n_rows, 'row')} but y has {len(values.data):,}. Match them.")
        labels, weights = truth_of(values, target).labels, checked_weights(sample_weight, frame)
        known = labels != UNKNOWN_CODE
        is_right = self._outcome(frame).labels() == labels
        return float(np.average(is_right[known], weights=None if weights is None else weights[known]))

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as text, folded below ``max_depth`` if that is given."""
        return tree_text(self._model.tree, max_depth)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for ``treewright.load``. The file holds no training rows."""
        save_model(self._model, path)

    def get_n_leaves(self) -> int:
        """The number of leaves, those that no training row reached included."""
        return self._model.tree.n_leaves

    def get_depth(self) -> int:
        """The most tests on any path from the root to a leaf."""
        return self._model.tree.depth

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the weighted decrease in entropy; all zero for a single leaf."""
        return self._model.importances()

    @property
    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _keep_settings(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of ``__init__`` unchecked and under their own names, as scikit-learn requires."""
        self.__dict__.update((name, value) for name, value in arguments.items() if value is not self)

    def _adopt(self, model: Model) -> Self:
        schema = model.schema
        self.model_ = model
        self.classes_ = schema.target.labels[schema.target.sorted_seen]
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array([column.name for column in schema.columns], dtype=object)
        return self

    def _outcome(self, X: Any) -> Outcome:
        return outcome_on(self._model.tree, X, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _target_values(y: Any) -> Values:
    if isinstance(y, str):
        raise TreewrightError(f"y is the text {y!r}, not a column of classes. Use formula='{y} ~ .' and leave y out.")
    y = y if hasattr(y, "shape") or hasattr(y, "type") else as_array(y)
    shape: tuple[int, ...] = getattr(y, "shape", (0,))
    if len(shape) == 1:
        name = getattr(y, "name", None)
        return series_values(y, name if isinstance(name, str) and name else "class")
    if len(shape) != 2 or shape[1] != 1:
        raise TreewrightError(f"y should be a 1d array, with one class for each row, but has shape {shape}.")
    message = "A column-vector y was passed when a 1d array was expected. Pass one column, such as y.ravel()."
    warnings.warn(message, DataConversionWarning, stacklevel=3)
    return as_frame(y).values(0)
