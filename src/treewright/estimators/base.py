"""What every estimator does, given its learner's name."""

import inspect
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from treewright.allowed import is_sequence, whole_from
from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.formula import Selection
from treewright.data.frames import Frame, as_array, as_frame, series_values
from treewright.data.schema import Task
from treewright.data.training import checked_weights, column_of
from treewright.errors import TreewrightError, counted
from treewright.evaluation.confusion import truth_of
from treewright.evaluation.testing import on_rows
from treewright.export.formats import export_text
from treewright.files import PathLike
from treewright.kernels import Array
from treewright.learn.registry import Fit, Learner, fit_frame, learner_named, selection_for
from treewright.learn.reviewing import Labelled, permutation_importances, runner_for
from treewright.learn.settings import Settings, fields_of
from treewright.model.cases import case_from
from treewright.model.model import Answers, Model, answers_for, outcome_on
from treewright.model.storage import save_model
from treewright.show.evaluations import Evaluation
from treewright.show.explanations import Explanation, explanation_of
from treewright.show.models import model_text
from treewright.show.rules import rule_table

ESTIMATORS: dict[tuple[str, Task], type["Estimator"]] = {}


class Estimator(BaseEstimator):
    """A subclass names its learner, and inherits that learner's settings, which gives it its ``__init__``."""

    _learner: ClassVar[str]
    _task: ClassVar[Task]
    model_: Model
    n_jobs: int | None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_learner" in vars(cls):
            ESTIMATORS[cls._learner, cls._task] = cls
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
            The target. With a ``formula``, leave it out to take the target from ``X``.
        sample_weight : array, or the name of a column, optional
            A row of weight 0 is left out.
        """
        return self._adopt(self._fitted(X, y, sample_weight).model)

    def predict(self, X: Any) -> Array:
        """Each row's class or number. Columns are matched by name, and categories by value."""
        target, answers = self._model.schema.target, self._outcome(X).answers()
        return answers if target.is_numeric else target.labels.take(answers)

    def permutation_importances(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, n_repeats: int = 5, random_state: int | None = 0
    ) -> Any:
        """The rise in the error when each column is shuffled, as a pandas series. Give rows held out of training."""
        import pandas as pd

        whole_from(1).require("n_repeats", n_repeats)
        rises = permutation_importances(self._model, self._labelled(X, y, sample_weight), n_repeats, random_state)
        return pd.Series(rises, [column.name for column in self._model.schema.columns], name="importance")

    def to_text(self, max_depth: int | None = None) -> str:
        """The model as text. A tree is folded below ``max_depth``, if that is given."""
        return model_text(self._model, max_depth)

    def rules(self) -> Any:
        """A pandas frame with a row for each leaf or rule: its ``number``, ``conditions``, answer and training figures.

        For classes they are ``answer``, ``rows``, ``support``, ``confidence``, ``lift`` and the model's own
        ``probability``; for numbers, ``mean``, ``spread``, ``rows`` and ``support``. After a weighted fit there is also
        ``weight``. An ensemble gives those of each member in turn, numbered in a first column ``tree``.
        """
        import pandas as pd

        return pd.DataFrame(rule_table(self._model.body))

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its answer. It prints well, and has ``prediction``, ``probabilities`` and ``steps``.

        Give a frame of one row, a pandas series, a mapping from column to value, or a list of values.
        """
        return explanation_of(self._model.body, case_from(self._model.body, _one_row(row)))

    def export(
        self,
        to: str,
        *,
        dialect: str | None = None,
        table: str | Sequence[str] | None = None,
        keep: str | Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> str:
        """The model as text that answers as ``predict`` does. What a format cannot hold exactly is refused.

        Parameters
        ----------
        to : "sql", "python", "pmml" or "dot"
            The other parameters are for SQL.
        dialect : "sqlite" (the default), "duckdb", "postgres", "mysql", "tsql" or "bigquery"
        table : str, or a list of its parts, default="cases"
            The table or view to read, such as ``"sales.cases"``.
        keep : str or list of str
            Columns to copy to the output, such as an identifier.
        columns : dict, optional
            The names in the table of columns that have other names in the model.
        """
        return export_text(self._model, to, dialect=dialect, table=table, keep=keep, columns=columns)

    def plot(
        self,
        path: PathLike | None = None,
        *,
        ax: Any = None,
        max_depth: int | None = None,
        node: int = 1,
        style: str = "colour",
        highlight: Any = None,
        tree: int = 1,
        max_rules: int | None = None,
        title: str | None = None,
    ) -> Any:
        """Draw the tree or the rules. Returns ``ax`` if it is given, or else a picture that a notebook shows.

        Parameters
        ----------
        path : optional
            An .svg, .png or .pdf file to write.
        ax : matplotlib Axes, optional
        max_depth : int, optional
            Show every node down to this many tests, on a page as large as that needs. By default the tree is folded
            to fit a slide.
        node : int
            The number of the node to start from.
        style : {"colour", "bars"}
            Whether a leaf is filled with its class's colour, or holds a small chart.
        highlight : a frame of one row, a series or a dict, optional
            The row whose path to mark.
        tree : int
            Which member of an ensemble to draw, from 1.
        max_rules : int, optional
            How many rules of a set to show. By default, as many as fit a slide.
        title : str, optional
            In place of the model's description. Give ``""`` for none.
        """
        from treewright.show.pictures.models import Choices, plot_model

        row = None if highlight is None else _one_row(highlight)
        return plot_model(self._model, Choices(max_depth, node, style, row, tree, max_rules, title), path, ax)

    def plot_importance(self, path: PathLike | None = None, *, ax: Any = None, max_columns: int = 20) -> Any:
        """Draw the highest ``feature_importances_`` as bars. ``path``, ``ax`` and the result are as in ``plot``."""
        from treewright.show.pictures.importance import importance_picture

        return importance_picture(self._model, max_columns).sent(path, ax)

    def report(
        self,
        path: PathLike | None = None,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        title: str | None = None,
    ) -> Any:
        """Write one HTML file that needs no network and holds no training rows. A notebook shows the result.

        Parameters
        ----------
        path : optional
            An .html file to write.
        X, y, sample_weight : optional
            Test rows to report results on. Leave ``y`` out to take the target from ``X``.
        title : str, optional
            In place of the model's description.
        """
        from treewright.show.report.document import document_of

        test = None if X is None else Evaluation(on_rows(self._model, self._labelled(X, y, sample_weight)))
        document = document_of(self._model, test, title)
        if path is not None:
            document.save(path)
        return document

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for ``treewright.load``. Only a local model's file holds training rows."""
        save_model(self._model, path)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the model's worth; all zero for a single leaf."""
        return self._model.importances()

    @property
    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _figure(self, name: str, lacking: str) -> Any:
        if name not in self._model.figures:
            raise AttributeError(lacking)
        return self._model.figures[name]

    def _fitted(self, X: Any, y: Any, sample_weight: Any) -> Fit:
        frame = as_frame(X)
        learner, settings, selection, target = self._job(frame, y, sample_weight)
        return fit_frame(learner, settings, frame, selection, target, sample_weight)

    def _job(
        self, frame: Frame, y: Any, sample_weight: Any, fitted: Model | None = None
    ) -> tuple[Learner, Settings, Selection, Values | None]:
        """What to learn, and how. With neither ``y`` nor a formula, a ``fitted`` model tells its target and columns."""
        self._refuse_undoing_a_pruning()
        learner = learner_named(self._learner)
        settings = learner.settings(self._task, self.get_params(deep=False))
        target = None if y is None else _target_values(y, "class" if self._task == "classification" else "y")
        weight_column = sample_weight if isinstance(sample_weight, str) else None
        if settings.formula is not None:
            selection = selection_for(frame, settings.formula, "", weight_column)
        elif target is not None:
            selection = Selection(target.column.name, tuple(name for name in frame.names if name != weight_column))
        elif fitted is not None:
            selection = Selection(fitted.schema.target.name, tuple(column.name for column in fitted.schema.columns))
            for name in (name for name in selection.features if name not in frame.position):
                column_of(frame, name, "one that the model was fitted on")
        else:
            raise TreewrightError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the target as y, or name its column in a formula, such as formula='class ~ .'."
            )
        return learner, settings, selection, target

    def _adopt(self, model: Model) -> Self:
        schema = model.schema
        self.model_ = model
        if not schema.target.is_numeric:
            self.classes_ = schema.target.labels[schema.target.sorted_seen]
        self.n_features_in_ = len(schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array([column.name for column in schema.columns], dtype=object)
        return self

    def _outcome(self, X: Any) -> Answers:
        return outcome_on(self._model.body, X, self.n_jobs)

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> Labelled:
        name = self._model.schema.target.name
        return Labelled(as_frame(X), None if y is None else _target_values(y, name), sample_weight)

    def _refuse_undoing_a_pruning(self) -> None:
        if hasattr(self, "model_") and "pruning" in self.model_.figures:
            raise TreewrightError(
                "This estimator came from prune(), and fitting it again would undo that. To cross-validate a way of "
                "pruning, set pruning= on a new estimator; to judge this tree, evaluate or score it on new rows."
            )

    def __sklearn_clone__(self) -> Self:
        self._refuse_undoing_a_pruning()
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    _task = "classification"

    def predict_proba(self, X: Any) -> Array:
        """Each row's probabilities, in the order of ``classes_``."""
        return self._outcome(X).probabilities(self._model.schema.target.sorted_seen)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share of rows that are predicted rightly. Leave ``y`` out to take the target from ``X``."""
        frame, target = as_frame(X), self._model.schema.target
        values = column_of(frame, target.name, "the target") if y is None else _target_values(y, target.name)
        if len(values.data) != frame.n_rows:
            raise TreewrightError(f"X has {counted(frame.n_rows, 'row')} but y has {len(values.data):,}. Match them.")
        labels, weights = truth_of(values, target).labels, checked_weights(sample_weight, frame)
        known = labels != UNKNOWN_CODE
        is_right = self._outcome(frame).answers() == labels
        return float(np.average(is_right[known], weights=None if weights is None else weights[known]))


class Regressor(RegressorMixin, Estimator):
    _task = "regression"

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R squared. Leave ``y`` out to take the target from ``X``."""
        rows = self._labelled(X, y, sample_weight)
        with runner_for(self._model, rows) as runner:
            table = rows.as_read_by(self._model, runner)
            return table.score_of(answers_for(self._model.body, table, runner), table.weights)


def _one_row(row: Any) -> Frame:
    row = row.to_dict() if getattr(row, "ndim", 0) == 1 and hasattr(row, "to_dict") else row
    row = row[0] if isinstance(row, list) and len(row) == 1 and isinstance(row[0], Mapping) else row
    if isinstance(row, Mapping):
        row = {name: value if is_sequence(value) else [value] for name, value in row.items()}
    elif is_sequence(row) and len(row) and not is_sequence(row[0]):
        row = [list(row)]
    frame = as_frame(row)
    if frame.n_rows != 1:
        raise TreewrightError(f"This takes one row, not {frame.n_rows:,}. Pick one, as in frame.iloc[[0]].")
    return frame


def _target_values(y: Any, default_name: str) -> Values:
    if isinstance(y, str):
        raise TreewrightError(f"y is the text {y!r}, not a column. Use formula='{y} ~ .' and leave y out.")
    y = y if hasattr(y, "shape") or hasattr(y, "type") else as_array(y)
    shape: tuple[int, ...] = getattr(y, "shape", (0,))
    if len(shape) == 1:
        name = getattr(y, "name", None)
        return series_values(y, name if isinstance(name, str) and name else default_name)
    if len(shape) != 2 or shape[1] != 1:
        raise TreewrightError(f"y should be a 1d array, with one target for each row, but has shape {shape}.")
    message = "A column-vector y was passed when a 1d array was expected. Pass one column, such as y.ravel()."
    warnings.warn(message, DataConversionWarning, stacklevel=3)
    return as_frame(y).values(0)
