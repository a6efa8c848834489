"""An estimator's model as text, pictures, exports and a file."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from sklearn.exceptions import NotFittedError

from treewright.data.frames import as_frame
from treewright.estimators.inputs import one_row, target_values
from treewright.export.formats import export_text
from treewright.files import PathLike
from treewright.learn.reviewing import Labelled
from treewright.model.cases import case_from
from treewright.model.model import Model
from treewright.model.storage import save_model
from treewright.show.explanations import Explanation, explanation_of
from treewright.show.models import model_text
from treewright.show.rules import rule_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from treewright.evaluation.segments.periods import Period
    from treewright.show.pictures.picture import Picture
    from treewright.show.report.document import Document

ExportFormat = Literal["sql", "python", "pmml", "dot"]
SqlDialect = Literal["sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery"]
LeafStyle = Literal["colour", "bars"]


class ShowMixin:
    """The part of an estimator that needs only its fitted model."""

    model_: Model

    def to_text(self, max_depth: int | None = None) -> str:
        """The model as text. A tree is folded below ``max_depth``, if that is given."""
        return model_text(self._model, max_depth)

    def rules(self) -> "pd.DataFrame":
        """A pandas frame with a row for each leaf or rule: its ``number``, ``conditions``, answer and training figures.

        For classes they are ``answer``, ``rows``, ``support``, ``confidence``, ``lift`` and the model's own
        ``probability``; for numbers, ``mean``, ``spread``, ``rows`` and ``support``. After a weighted fit there is also
        ``weight``. The figures describe the rows that meet the conditions, and ``other_rows`` counts any that get to
        the leaf by surrogates or in shares. An ensemble gives those of each member in turn, numbered in a first column
        ``tree``.
        """
        import pandas as pd

        return pd.DataFrame(rule_table(self._model.predictor))

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its answer. It prints well, and has ``prediction``, ``probabilities`` and ``steps``.

        Give a frame of one row, a pandas series, a mapping from column to value, or a list of values.
        """
        return explanation_of(self._model.predictor, case_from(self._model.predictor, one_row(row)))

    def export(
        self,
        to: ExportFormat,
        *,
        dialect: SqlDialect | None = None,
        table: str | Sequence[str] | None = None,
        keep: str | Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        leaf: bool = False,
        reasons: int | None = None,
    ) -> str:
        """The model as text that answers as ``predict`` does. What a format cannot hold exactly is refused.

        Parameters
        ----------
        to : "sql", "python", "pmml" or "dot"
            All other parameters but ``leaf`` are for SQL.
        dialect : "sqlite" (the default), "duckdb", "postgres", "mysql", "tsql" or "bigquery"
        table : str, or a list of its parts, default="cases"
            The table or view to read, such as ``"sales.cases"``.
        keep : str or list of str
            Columns to copy to the output, such as an identifier.
        columns : dict, optional
            The names in the table of columns that have other names in the model.
        leaf : bool, default=False
            Add the number of the row's leaf or rule, as ``apply`` gives it.
        reasons : int, optional
            Add up to this many reasons, as ``reasons`` gives them.
        """
        return export_text(
            self._model, to, dialect=dialect, table=table, keep=keep, columns=columns, leaf=leaf, reasons=reasons
        )

    @overload
    def plot(
        self,
        path: PathLike | None = None,
        *,
        ax: None = None,
        max_depth: int | None = None,
        node: int = 1,
        style: LeafStyle = "colour",
        highlight: Any = None,
        tree: int = 1,
        max_rules: int | None = None,
        title: str | None = None,
    ) -> "Picture": ...

    @overload
    def plot(
        self,
        path: PathLike | None = None,
        *,
        ax: "Axes",
        max_depth: int | None = None,
        node: int = 1,
        style: LeafStyle = "colour",
        highlight: Any = None,
        tree: int = 1,
        max_rules: int | None = None,
        title: str | None = None,
    ) -> "Axes": ...

    def plot(
        self,
        path: PathLike | None = None,
        *,
        ax: "Axes | None" = None,
        max_depth: int | None = None,
        node: int = 1,
        style: LeafStyle = "colour",
        highlight: Any = None,
        tree: int = 1,
        max_rules: int | None = None,
        title: str | None = None,
    ) -> "Picture | Axes":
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
        from treewright.show.pictures.models import PlotOptions, plot_model

        row = None if highlight is None else one_row(highlight)
        return plot_model(self._model, PlotOptions(max_depth, node, style, row, tree, max_rules, title), path, ax)

    def plot_importance(
        self, path: PathLike | None = None, *, ax: "Axes | None" = None, max_columns: int = 20
    ) -> "Picture | Any":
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
        by: str | None = None,
        period: "Period | None" = None,
        values: Mapping[Any, float] | str | None = None,
        accept: Literal["low", "high"] | None = None,
    ) -> "Document":
        """Write one HTML file that needs no network and holds no training rows. A notebook shows the result.

        Parameters
        ----------
        path : optional
            An .html file to write.
        X, y, sample_weight : optional
            Test rows to report results on. Leave ``y`` out to take the target from ``X``.
        title : str, optional
            The heading, in place of what the model predicts.
        by, period, values, accept : optional
            As in ``treewright.segments``: the test rows' periods, and what the cut-offs are worth.
        """
        from treewright.evaluation.segments.question import Question
        from treewright.show.report.document import document_of

        rows = self._labelled_if_given(X, y, sample_weight)
        document = document_of(self._model, rows, title, Question(by, period, values=values, accept=accept))
        if path is not None:
            document.save(path)
        return document

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for ``treewright.load``. Only a local model's file holds training rows."""
        save_model(self._model, path)

    @property
    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> Labelled:
        name = self._model.schema.target.name
        return Labelled(as_frame(X), None if y is None else target_values(y, name), sample_weight)

    def _labelled_if_given(self, X: Any, y: Any, sample_weight: Any) -> Labelled | None:
        return None if X is None else self._labelled(X, y, sample_weight)
