"""Adding up rows by period and segment. All else is worked out from these sums, so no row need be kept."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treewright.allowed import TEXT
from treewright.data.columns import UNKNOWN_CODE, Values
from treewright.data.conform import UNSEEN_CLASS, UnseenCategories, conform, conform_labels
from treewright.data.events import checked_exposures, event_label_of
from treewright.data.frames import Frame
from treewright.data.spelling import matcher
from treewright.data.table import cells_of
from treewright.data.training import checked_weights, column_of, target_numbers
from treewright.errors import TreewrightError, counted, listing, notice
from treewright.evaluation.confusion import require_one_for_each_row
from treewright.evaluation.scores import factorize
from treewright.evaluation.segments.periods import Periods
from treewright.evaluation.segments.question import Question, settled
from treewright.learn.reviewing import Labelled
from treewright.model.model import Model
from treewright.model.segments import TrainingFigures, segmented, segments_of, training_figures
from treewright.runtime import Array, Runner
from treewright.scale.streaming import counting_from


class Sums(NamedTuple):
    """Arrays of sums over rows, all of one shape. Only the first two take in rows whose outcome is unknown.

    ``size`` is the weight, times the exposure if there is one, and ``squared_weight`` is the weight times that.
    ``total`` is the weighted sum of the outcomes, so that a rate is ``total / size``. ``squares`` are of a number's
    distances from the training mean of its segment. ``value`` is what the rows are worth if they are accepted.
    """

    all_rows: Array
    all_weight: Array
    rows: Array
    weight: Array
    size: Array
    squared_weight: Array
    total: Array
    squares: Array
    value: Array

    def summed(self, axis: int) -> "Sums":
        """The sums added up along an axis."""
        return Sums(*(array.sum(axis=axis) for array in self))

    def at(self, index: Any) -> "Sums":
        """The sums at some positions."""
        return Sums(*(array[index] for array in self))


@dataclass(frozen=True, eq=False)
class Counts:
    """``sums`` are periods by nodes or rules. Without ``by`` there is one period. ``event`` is ``None`` for numbers."""

    model: Model
    question: Question
    event: int | None
    exposure: str | None
    training: TrainingFigures
    periods: list[Any]
    sums: Sums
    is_weighted: bool


class SegmentCounter:
    """Counts rows that come in pieces."""

    def __init__(self, model: Model, question: Question) -> None:
        self._question, self._class_values = settled(model, question)
        self._model, self._predictor, target = model, segmented(model), model.schema.target
        self._event = None if target.is_numeric and question.event is None else event_label_of(target, question.event)
        self._exposure = question.exposure or target.exposure
        if self._exposure is not None and target.exposure is None:
            raise TreewrightError(
                "This model was not fitted with an exposure, so its figures are not rates for each unit of one. "
                f"Fit it again with exposure={self._exposure!r}."
            )
        TEXT.or_none().require("by", question.by)
        if question.period is not None and question.by is None:
            raise TreewrightError("A period divides a column of dates. Name that column with by= or --by.")
        self._training = training_figures(model, self._event)
        self._periods, self._unseen = Periods(question.period), UnseenCategories()
        self._sums = np.zeros((len(Sums._fields), 0, len(self._predictor)))
        self._n_rows = self._n_of_unseen_classes = 0
        self._is_weighted = self._has_target = False

    def add(self, rows: Labelled, features: Frame | None = None, is_wanted: Array | None = None) -> None:
        """Count one piece. The model reads the ``features``, if they are not those of the rows themselves."""
        predictor, frame, n_before = self._predictor, rows.frame, self._n_rows
        self._n_rows += frame.n_rows
        runner = Runner(predictor.prediction_cells(self._n_rows), self._model.settings.get("n_jobs"))
        with runner, counting_from(n_before):
            values = conform(features or frame, predictor.schema, predictor.tested_columns, runner, self._unseen)
            ends = segments_of(predictor, cells_of(values), frame.n_rows, runner)
            weights = checked_weights(rows.weights, frame)
            self._is_weighted |= weights is not None
            if weights is not None and not weights.all():
                is_wanted = weights > 0 if is_wanted is None else is_wanted & (weights > 0)
            terms = self._terms(rows, ends, weights, is_wanted)
            by = None if self._question.by is None else column_of(frame, self._question.by, "the periods")
        kept = slice(None) if is_wanted is None else np.flatnonzero(is_wanted)
        cells = ends[kept]
        if by is not None:
            cells = self._periods.numbers(replace(by, data=by.data[kept])) * len(predictor) + cells
        shape = max(len(self._periods), 1), len(predictor)
        self._sums = np.pad(self._sums, ((0, 0), (0, shape[0] - self._sums.shape[1]), (0, 0)))
        sums = self._added(cells, shape[0] * shape[1], _Terms._make(own if own is None else own[kept] for own in terms))
        self._sums += np.reshape(sums, (-1, *shape))

    def result(self) -> Counts:
        """Give the notices, and the sums of all pieces."""
        target, sums = self._model.schema.target, Sums(*self._sums)
        n_rows, n_labelled = int(sums.all_rows.sum()), int(sums.rows.sum())
        if not n_rows:
            raise TreewrightError("There is no row to count. Give at least one, with a weight above 0.")
        if self._n_of_unseen_classes and not n_labelled:
            raise TreewrightError(
                f"No row has one of the model's classes, {listing(target.classes)}. Check the target."
            )
        self._unseen.report()
        if not self._has_target:
            notice(f"The table has no column {target.name!r}, so there are shares and their stability, but no rates.")
        elif n_labelled < n_rows:
            unseen = " or of a class that the model never saw" * bool(self._n_of_unseen_classes)
            notice(
                f"Left out of the rates {counted(n_rows - n_labelled, 'row')} whose {target.name!r} is "
                f"unknown{unseen}. They count in the stability index, and in the shares by period."
            )
        if not self._training.are_exact:
            notice(
                "This model's training figures count a row in every leaf or rule that it reaches, and these figures "
                "only in its own segment. A model that is fitted anew, with its event, has both alike."
            )
        names, order = self._periods.in_order()
        sums = sums.at(order) if names else sums
        return Counts(
            self._model, self._question, self._event, self._exposure, self._training, names, sums, self._is_weighted
        )

    def _terms(self, rows: Labelled, ends: Array, weights: Array | None, is_wanted: Array | None) -> "_Terms":
        frame, target, values = rows.frame, self._model.schema.target, rows.target
        if values is None and (name := matcher(frame.names)(target.name)) is not None:
            values = column_of(frame, name, "the target")
        unlabelled = _Terms(np.zeros(frame.n_rows, np.int8), weights)
        if values is None:
            return unlabelled
        require_one_for_each_row(values, frame)
        self._has_target = True
        if self._event is not None:
            # Each distinct value is matched with the classes once.
            codes, distinct = factorize(values.data)
            labels = conform_labels(replace(values, data=distinct), target)
            if (labels == UNSEEN_CLASS).any():
                self._n_of_unseen_classes += int(np.count_nonzero((labels == UNSEEN_CLASS)[codes]))
            states = np.where(labels <= UNKNOWN_CODE, _UNKNOWN, np.where(labels == self._event, _EVENT, _KNOWN))
            terms = _Terms(states.astype(np.int8).take(codes), weights)
            if self._class_values is not None:
                terms = terms._replace(values=self._class_values[labels.clip(min=0)].take(codes))
        elif values.unknown.all():
            return unlabelled
        else:
            numbers = np.where(values.unknown, np.nan, target_numbers(values))
            numbers = numbers if is_wanted is None else np.where(is_wanted, numbers, np.nan)
            terms = _Terms((~np.isnan(numbers)).astype(np.int8), weights, numbers)
            if self._exposure is None:
                terms = terms._replace(residuals=numbers - self._training.rates.take(ends))
            else:
                exposures = checked_exposures(column_of(frame, self._exposure, "the exposure"), numbers)
                terms = terms._replace(exposures=exposures)
        if isinstance(self._question.values, str):
            is_needed = (terms.states != _UNKNOWN) & (True if is_wanted is None else is_wanted)
            terms = terms._replace(values=_row_values(column_of(frame, self._question.values, "the values"), is_needed))
        return terms

    @staticmethod
    def _added(cells: Array, n_cells: int, terms: "_Terms") -> Sums:
        keys, weights, nothing = cells * _N_STATES + terms.states, terms.weights, np.zeros(n_cells)

        def by_state(amounts: Array | None) -> Array:
            return np.bincount(keys, amounts, n_cells * _N_STATES).reshape(-1, _N_STATES).astype(np.float64)

        def of_known(amounts: Array | None, otherwise: Array) -> Array:
            if amounts is None:
                return otherwise
            return by_state(amounts if weights is None else amounts * weights)[:, _KNOWN:].sum(axis=1)

        rows = by_state(None)
        weight = rows if weights is None else by_state(weights)
        known_weight, exposures = weight[:, _KNOWN:].sum(axis=1), terms.exposures
        size = of_known(exposures, known_weight)
        return Sums(
            all_rows=rows.sum(axis=1),
            all_weight=weight.sum(axis=1),
            rows=rows[:, _KNOWN:].sum(axis=1),
            weight=known_weight,
            size=size,
            squared_weight=of_known(weights if weights is None or exposures is None else weights * exposures, size),
            total=of_known(terms.numbers, weight[:, _EVENT]),
            squares=of_known(None if terms.residuals is None else terms.residuals**2, nothing),
            value=of_known(terms.values, nothing),
        )


# A row's outcome is unknown; or it is known, and is a number or another class than the event; or it is the event.
_UNKNOWN, _KNOWN, _EVENT, _N_STATES = range(4)


class _Terms(NamedTuple):
    """What each row adds to the sums. Anything may stand where a row's outcome is unknown."""

    states: Array
    weights: Array | None
    numbers: Array | None = None
    residuals: Array | None = None
    exposures: Array | None = None
    values: Array | None = None


def _row_values(values: Values, is_needed: Array) -> Array:
    name = values.column.name
    if not values.column.is_plain_number:
        raise TreewrightError(f"The values in {name!r} are not all numbers. Correct them, or name another column.")
    if (is_bad := is_needed & ~np.isfinite(values.data)).any():
        raise TreewrightError(
            f"The value {name!r} is unknown in row {is_bad.argmax() + 1:,} (counting from 1). Give each row whose "
            "outcome is known a number."
        )
    return values.data
