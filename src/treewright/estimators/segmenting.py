"""``treewright.segments``."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any, Literal

from treewright.data.readers.options import Options
from treewright.estimators.inputs import in_pieces
from treewright.estimators.pipelines import parts_of
from treewright.evaluation.segments.counting import SegmentCounter
from treewright.evaluation.segments.periods import Period
from treewright.evaluation.segments.question import Question
from treewright.learn.settings import Costs
from treewright.scale.resources import Resources
from treewright.scale.streaming import is_path
from treewright.show.segments.result import Segments


def segments(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    by: str | None = None,
    period: Period | None = None,
    values: Mapping[Any, float] | str | None = None,
    costs: Costs = None,
    accept: Literal["low", "high"] | None = None,
    event: Any = None,
    exposure: str | None = None,
    memory_limit: int | str | None = None,
) -> Segments:
    """The rate in each leaf or rule on some rows, beside that in training; with cut-offs, deciles and stability.

    Parameters
    ----------
    estimator : a fitted tree or set of rules, or a scikit-learn pipeline that ends in one
    X, y : frame, and series or array
        Leave ``y`` out to take the target from ``X``. That may then be a path or a Dask frame, which is read a piece at
        a time. Rows with no target give shares and their stability, but no rates.
    sample_weight : array, or the name of a column, optional
    by : str, optional
        A column that divides the rows into periods, or into any other groups.
    period : {"month", "quarter", "year"}, optional
        How to divide a column of dates. The default is by month.
    values : dict or str, optional
        What accepting a row is worth: by class, as in ``{"good": 300, "bad": -2500}``, or the name of a column.
    costs : mapping from (true class, predicted class) to a cost, optional
        In place of ``values``, and by default the estimator's own. The profit is then the cost that is saved.
    accept : {"low", "high"}, optional
        Whether cut-offs accept the lowest rates first, as a lender does, or the highest, as a campaign does. The
        default is the lowest, unless ``values`` make an event worth most.
    event : a class, optional
        The class whose rate is wanted, if not the model's own event.
    exposure : str, optional
        The column of exposures, if it has another name than when the model was fitted.
    memory_limit : str or int, optional
        For a path or a Dask frame, the memory for its pieces, as in ``"2GB"`` or in bytes.

    Returns
    -------
    Segments
        It prints well, and ``save`` writes it as a workbook. It has the frames ``table``, ``cutoffs``, ``deciles``,
        ``periods`` and ``stability``, and the figures ``ks``, ``gini`` and ``psi``.
    """
    parts = parts_of(estimator, "segments")
    model, resources = parts.estimator._model, Resources(memory_limit)
    question = Question(by, period, event, exposure, values, costs, accept)
    counter, options = SegmentCounter(model, question), Options(wanted=question.columns)
    with closing(in_pieces(X, y, sample_weight, options, resources, parts.schema)) as frames:
        for rows in frames:
            counter.add(parts.estimator._labelled(rows, y, sample_weight), parts.features(rows))
    return Segments(counter.result(), str(X) if is_path(X) else None)
