"""What every estimator does, given its learner's name."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from treewright.allowed import Seed, seed_of, whole_from
from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.conform import UnseenCategories
from treewright.data.formula import Selection
from treewright.data.frames import Frame, as_frame
from treewright.data.readers.options import Options
from treewright.data.schema import Task
from treewright.data.training import checked_weights, column_of
from treewright.errors import TreewrightError
from treewright.estimators.inputs import target_values, weight_column
from treewright.estimators.showing import ShowMixin
from treewright.evaluation.confusion import require_one_for_each_row, truth_of
from treewright.learn.registry import Learner, fit_frame, learner_named, selection_for
from treewright.learn.reviewing import permutation_importances, runner_for
from treewright.learn.settings import Settings, fields_of
from treewright.model.model import Model, answers_for, outcome_on
from treewright.model.predictor import Answers
from treewright.runtime import Array
from treewright.scale.resources import Resources
from treewright.scale.streaming import counting_from, is_source, pieces

if TYPE_CHECKING:
    import pandas as pd

ESTIMATORS: dict[tuple[str, Task], type["Estimator"]] = {}


def _refusing_unknown_settings(init: Callable[..., None]) -> Callable[..., None]:
    """Wrap an estimator's ``__init__``, so that a setting that it lacks gets our message and not a ``TypeError``."""
    names = inspect.signature(init).parameters.keys()

    @functools.wraps(init)
    def checked_init(self: Estimator, *arguments: Any, **settings: Any) -> None:
        self._refuse_settings(settings.keys() - names)
        init(self, *arguments, **settings)

    return checked_init


class Estimator(ShowMixin, BaseEstimator):
    """A learner as a scikit-learn estimator.

    A subclass names its learner, and inherits that learner's settings, which gives it its ``__init__``.
    """

    _learner: ClassVar[str]
    _task: ClassVar[Task]
    n_jobs: int | None
    classes_: Array
    n_features_in_: int
    feature_names_in_: Array

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_learner" in vars(cls):
            ESTIMATORS[cls._learner, cls._task] = cls
            cls.__init__ = _refusing_unknown_settings(cls.__init__)  # type: ignore[method-assign]
            parameters = "\n".join(
                f"{field.name} : {field.metadata['allowed'].words}, default={field.default!r}\n"
                + textwrap.indent(textwrap.fill(field.metadata["doc"], 100), "    ")
                for field in fields_of(learner_named(cls._learner).tasks[cls._task])
            )
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\nParameters\n----------\n{parameters}\n"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a table as it is: text, categories, booleans, dates and unknowns need no encoding.

        Parameters
        ----------
        X : pandas, polars or Arrow frame, or array
        y : series or array, optional
            The target. With a ``formula``, leave it out to take the target from ``X``, and then identifiers are left
            out as by ``treewright.fit``. Otherwise every column that is given is learned from.
        sample_weight : array, or the name of a column, optional
            A row of weight 0 is left out.
        """
        frame = as_frame(X)
        learner, settings, selection, target = self._job(frame, y, sample_weight)
        selection = selection if y is None else replace(selection, screened=frozenset())
        return self._adopt(fit_frame(learner, settings, frame, selection, target, sample_weight).model)

    def predict(self, X: Any) -> Array:
        """Each row's class or number. Columns are matched by name, and categories by value.

        ``X`` may also be a path or a Dask frame, which is read a piece at a time.
        """
        target, answers = self._model.schema.target, self._answers(X, lambda outcome: outcome.answers())
        return answers if target.is_numeric else target.labels.take(answers)

    def reasons(self, X: Any, n: int = 3, *, event: Any = None) -> "pd.DataFrame":
        """For each row, up to ``n`` conditions of its leaf or rule that raised its rate most, in a pandas frame.

        The columns are ``reason_1``, ``reason_2`` and so on, each empty where a row has fewer. The rate is that of the
        model's event, unless ``event`` names another class; for a numeric target it is the mean.
        """
        import pandas as pd

        from treewright.show.segments.reasons import ReasonWording

        wording = ReasonWording(self._model, n, event)
        codes = self._by_piece(X, lambda rows, unseen: wording.of_rows(rows, self.n_jobs, unseen).codes, axis=1)
        dtype = pd.CategoricalDtype(wording.texts)
        columns = (pd.Categorical.from_codes(own, dtype=dtype, validate=False) for own in codes)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(dict(zip(wording.names, columns, strict=True)), index, copy=False)

    def permutation_importances(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, n_repeats: int = 5, random_state: Seed = 0
    ) -> "pd.Series":
        """The rise in the error when each column is shuffled, as a pandas series. Give rows held out of training.

        For a model that is about the rates of an event, the error is the Brier score of those rates.
        """
        import pandas as pd

        whole_from(1).require("n_repeats", n_repeats)
        rows = self._labelled(X, y, sample_weight)
        rises = permutation_importances(self._model, rows, n_repeats, seed_of(random_state))
        return pd.Series(rises, [column.name for column in self._model.schema.columns], name="importance")

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the model's worth; all zero for a single leaf."""
        return self._model.importances()

    def set_params(self, **params: Any) -> Self:
        """Change settings for the next ``fit``, and return the estimator."""
        self._refuse_settings(params.keys() - self.get_params(deep=False).keys())
        return super().set_params(**params)

    def _refuse_settings(self, unknown: Collection[str]) -> None:
        if unknown:
            learner_named(self._learner).settings(self._task, {min(unknown): None})

    def _metadata(self, name: str, lacking: str) -> Any:
        if name not in self._model.metadata:
            raise AttributeError(lacking)
        return self._model.metadata[name]

    def _job(
        self, frame: Frame, y: Any, sample_weight: Any, fitted: Model | None = None
    ) -> tuple[Learner, Settings, Selection, Values | None]:
        """What to learn, and how. With neither ``y`` nor a formula, a ``fitted`` model tells its target and columns."""
        self._refuse_undoing_changes()
        learner = learner_named(self._learner)
        values = self.get_params(deep=False)
        settings = learner.settings(self._task, values | {"random_state": seed_of(values["random_state"])})
        target = None if y is None else target_values(y, "class" if self._task == "classification" else "y")
        weights = weight_column(sample_weight)
        if settings.formula is not None:
            selection = selection_for(frame, settings.formula, "", weights)
        elif target is not None:
            selection = Selection(target.column.name, tuple(name for name in frame.names if name != weights))
        elif fitted is not None:
            selection = Selection(fitted.schema.target.name, tuple(column.name for column in fitted.schema.columns))
            if lacking := [name for name in selection.features if name not in frame.position]:
                column_of(frame, lacking[0], "one that the model was fitted on")  # This raises the error.
        else:
            raise TreewrightError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the target as y, or name its column in a formula, such as formula='class ~ .'."
            )
        return learner, settings, selection, target

    def _adopt(self, model: Model) -> Self:
        """Become fitted, with this model."""
        schema = model.schema
        self.model_ = model
        if not schema.target.is_numeric:
            self.classes_ = schema.target.labels[schema.target.sorted_seen]
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array([column.name for column in schema.columns], dtype=object)
        return self

    def _answers(self, X: Any, wanted: Callable[[Answers], Array]) -> Array:
        predictor = self._model.predictor
        return self._by_piece(X, lambda rows, unseen: wanted(outcome_on(predictor, rows, self.n_jobs, unseen)))

    def _by_piece(self, X: Any, work: Callable[[Frame, UnseenCategories], Array], axis: int = 0) -> Array:
        """Do some work on a frame, or on each piece of a source, and join the results along their axis of rows."""
        predictor, parts, n_rows, unseen = self._model.predictor, [], 0, UnseenCategories()
        if not is_source(X):
            parts.append(work(as_frame(X), unseen))
        else:
            with closing(pieces(X, Options(), Resources(), predictor.schema, set(predictor.tested_columns))) as files:
                for file in files:
                    with counting_from(n_rows):
                        parts.append(work(file.frame, unseen))
                    n_rows += file.frame.n_rows
        unseen.report()
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)

    def _refuse_undoing_changes(self) -> None:
        metadata = self.model_.metadata if hasattr(self, "model_") else {}
        if "edits" in metadata:
            raise TreewrightError(
                "This tree was edited by hand or imported, and fitting it again would undo that. To judge it, evaluate "
                "or score it on new rows; to renew its figures, use recount."
            )
        if "pruning" in metadata:
            raise TreewrightError(
                "This estimator came from prune(), and fitting it again would undo that. To cross-validate a way of "
                "pruning, set pruning= on a new estimator; to judge this tree, evaluate or score it on new rows."
            )

    def __sklearn_clone__(self) -> Self:
        self._refuse_undoing_changes()
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    """An estimator that predicts classes."""

    _task = "classification"

    def predict_proba(self, X: Any) -> Array:
        """Each row's probabilities, in the order of ``classes_``."""
        return self._answers(X, lambda outcome: outcome.probabilities(self._model.schema.target.sorted_seen))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that are predicted rightly. Leave ``y`` out to take the target from ``X``."""
        frame, target = as_frame(X), self._model.schema.target
        values = column_of(frame, target.name, "the target") if y is None else target_values(y, target.name)
        require_one_for_each_row(values, frame)
        labels, weights = truth_of(values, target).labels, checked_weights(sample_weight, frame)
        known = labels != UNKNOWN_CODE
        is_right = outcome_on(self._model.predictor, frame, self.n_jobs).answers() == labels
        return float(np.average(is_right[known], weights=None if weights is None else weights[known]))


class Regressor(RegressorMixin, Estimator):
    """An estimator that predicts numbers."""

    _task = "regression"

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R squared. Leave ``y`` out to take the target from ``X``."""
        rows = self._labelled(X, y, sample_weight)
        with runner_for(self._model, rows) as runner:
            table = rows.as_read_by(self._model, runner)
            return table.score_of(answers_for(self._model.predictor, table, runner), table.weights)
