"""The report's opening, in plain words."""

from collections.abc import Iterator

import numpy as np

from treewright.errors import counted
from treewright.evaluation.notices import remark_on_ranking
from treewright.evaluation.scores import Scores
from treewright.model.coverage import Coverage
from treewright.model.ensembles import members_of
from treewright.model.model import Model
from treewright.model.rules import RuleSet
from treewright.model.tree import Tree
from treewright.show.conditions import Wording, printable
from treewright.show.events import event_equation
from treewright.show.figures import amount, percent, rounded, rows_text
from treewright.show.models import ranked_importances
from treewright.show.rules import rule_conditions, rule_indices
from treewright.show.summaries import Summaries


def overview(model: Model, test: Scores | None) -> list[str]:
    """Sum a model up in a few short paragraphs."""
    paragraphs = [" ".join(_method(model)), " ".join(_quality(model, test))]
    if isinstance(model.predictor, Tree | RuleSet) and len(model.predictor) > 1:
        paragraphs.append(_chief_rule(model.predictor))
    return paragraphs


def _method(model: Model) -> Iterator[str]:
    predictor, name = model.predictor, printable(model.schema.target.name)
    if not predictor.tested_columns:
        yield f"This model gives the same {name} for every case, since it found no column that helps."
        return
    if isinstance(predictor, Tree):
        yield f"This tree predicts {name} by asking at most {counted(predictor.depth, 'question')} about a case."
    elif isinstance(predictor, RuleSet):
        yield f"This model predicts {name} from {counted(len(predictor) - 1, 'rule')}."
    else:
        members = counted(len(members_of(predictor)), members_of(predictor)[0].noun)
        yield f"This model predicts {name} by combining {members}."
    source = (
        f"was learned from {amount(Coverage.of(members_of(predictor)[0]).n_rows, ',')} rows, and " * predictor.is_single
    )
    n_asked = len(
        set(predictor.split_columns[~predictor.is_leaf]) if isinstance(predictor, Tree) else predictor.tested_columns
    )
    n_more = len(predictor.tested_columns) - n_asked
    stand_ins = f", and {n_more:,} more in place of values that are missing" if n_more else ""
    yield f"It {source}uses {n_asked:,} of {counted(len(model.schema.columns), 'column')}{stand_ins}."
    if chief := [one.name for one in ranked_importances(model)[:3] if one.is_tested]:
        yield f"It relies most on {', then '.join(chief)}."


def _quality(model: Model, test: Scores | None) -> Iterator[str]:
    is_numeric = model.schema.target.is_numeric
    rows = "" if test is None else rows_text(test.n_rows, test.is_weighted, "test row")
    if test is not None and is_numeric:
        error, baseline = rounded(test.figures()["rmse"], 3), rounded(test.baseline, 3)
        yield f"On {rows} it is typically off by {error} (root mean squared error)."
        yield f"Always giving their mean would be off by {baseline}."
    elif test is not None:
        yield f"On {rows} it is right {percent(1 - test.error, 1)} of the time."
        yield f"Always giving their commonest class would be right {percent(1 - test.baseline, 1)} of the time."
        if remark := remark_on_ranking(test, test.auc):
            yield remark
    else:
        yield "It was given no test rows. The figures below are for the rows that it learned from, and so flatter it."


def _chief_rule(predictor: Tree | RuleSet) -> str:
    summaries, indices = Summaries(predictor), rule_indices(predictor)
    indices = indices if isinstance(predictor, Tree) else indices[:-1]
    weights, rates = summaries.coverage.weights[indices], summaries.rates
    if rates and weights.any():
        # The most events beyond its share, which a tiny leaf with a high rate does not have.
        excess = summaries.coverage.class_weights[indices, predictor.schema.target.event_label] - rates.base * weights
        chief = indices[[np.argmax(np.where(weights > 0, excess, -np.inf))]]
        [conditions], summary = rule_conditions(predictor, chief, Wording(predictor.schema)), summaries[int(chief[0])]
        return (
            f"The rate of {event_equation(predictor.schema.target)} is {rates.figure(rates.base)} in all rows. It is "
            f"{rates.figure(rates.rate(chief.tolist()))} in the segment where {conditions}: {summary.size}."
        )
    widest = indices[[np.argmax(weights)]]
    [conditions], summary = rule_conditions(predictor, widest, Wording(predictor.schema)), summaries[int(widest[0])]
    figures = ", ".join(filter(None, (summary.size, summary.quality)))
    return f"Its widest rule: if {conditions}, then {summary.answer} ({figures})."
