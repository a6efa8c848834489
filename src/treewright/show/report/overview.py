"""The report's first screen, in plain words: what is predicted, how well, and which groups stand out."""

from collections.abc import Iterator

import numpy as np

from treewright.data.schema import Target
from treewright.errors import counted
from treewright.evaluation.notices import only_ranks
from treewright.evaluation.results import Result, training_outcome
from treewright.model.coverage import Coverage
from treewright.model.ensembles import members_of
from treewright.model.model import Model
from treewright.model.rules import RuleSet
from treewright.model.segments import SegmentConditions
from treewright.model.tree import Tree
from treewright.runtime import Array
from treewright.show.conditions import Wording, printable, shortened
from treewright.show.events import event_equation
from treewright.show.figures import percent, rounded, with_thousands
from treewright.show.models import ranked_importances
from treewright.show.report.markup import Html, joined, note, paragraph, tag
from treewright.show.report.results import rows_of, warning_about
from treewright.show.rules import rule_indices
from treewright.show.summaries import Summaries

MOST_CLASSES_NAMED = 5
MOST_GROUPS = 4


def title_of(model: Model) -> str:
    """The report's heading, unless the user gives one."""
    return f"Predicting {_subject(model)}"


def overview(model: Model, results: list[Result]) -> Html:
    """Answer the reader's first questions. ``results`` has the one to lead with first."""
    answers = {
        "What it predicts": joined([paragraph(*_outcomes(model)), paragraph(*_method(model))]),
        "How good it is": joined(_quality(model, results[0] if results else None)),
    }
    if isinstance(model.predictor, Tree | RuleSet) and len(model.predictor) > 1:
        answers["Which groups stand out"] = _groups(model.predictor)
    return joined(tag("div", tag("h2", question), answer) for question, answer in answers.items())


def _event_of_two(target: Target) -> str:
    """The name of the event, if there are just two outcomes. Otherwise it is empty."""
    return shortened(printable(target.event)) if target.event is not None and len(target.sorted_seen) == 2 else ""


def _subject(model: Model) -> str:
    target = model.schema.target
    name = printable(target.name)
    if target.exposure is not None:
        return f"{name} for each unit of {printable(target.exposure)}"
    return f"whether {name} is {event}" if (event := _event_of_two(target)) else name


def _number(value: float) -> str:
    return with_thousands(rounded(value, 3))


def _outcomes(model: Model) -> Iterator[str]:
    target, (n_rows, outcome) = model.schema.target, training_outcome(model)
    by_weight = ", by weight" * Coverage.of(members_of(model.predictor)[0]).is_weighted
    rows = f"the {counted(n_rows, 'row')} that it learned from{by_weight}"
    if target.is_numeric:
        yield joined(["It predicts ", tag("strong", _subject(model)), ", a number."])
        yield f"In {rows}, the mean is {_number(outcome[0])}, and a row is typically {_number(outcome[1])} from that."
        return
    labels = sorted(target.sorted_seen.tolist(), key=lambda label: (label != target.event_label, -outcome[label]))
    names = [shortened(printable(target.classes[label])) for label in labels]
    which = "" if _event_of_two(target) else f", which has {counted(len(labels), 'outcome')}"
    yield joined(["It predicts ", tag("strong", _subject(model)), f"{which}."])
    shares = [f"{percent(outcome[label])} are {name}" for label, name in zip(labels, names, strict=True)]
    if len(rest := labels[MOST_CLASSES_NAMED:]) > 1:
        share = percent(sum(outcome[label] for label in rest))
        shares[MOST_CLASSES_NAMED:] = [f"{share} are of the other {len(rest):,}"]
    yield f"Of {rows}, {' and '.join(filter(None, (', '.join(shares[:-1]), shares[-1])))}."


def _method(model: Model) -> Iterator[str]:
    predictor = model.predictor
    if not predictor.tested_columns:
        yield "It gives every case the same answer, since it found no column that helps."
        return
    n_asked = len(predictor.tested_columns)
    if isinstance(predictor, Tree):
        n_asked, questions = len(set(predictor.split_columns[~predictor.is_leaf])), counted(predictor.depth, "question")
        yield f"With at most {questions}, it puts a case in one of {predictor.n_leaves:,} groups: the tree's leaves."
    elif isinstance(predictor, RuleSet):
        yield f"It answers from {counted(len(predictor) - 1, 'rule')}."
    else:
        yield f"It combines the answers of {counted(len(members_of(predictor)), members_of(predictor)[0].noun)}."
    n_more = len(predictor.tested_columns) - n_asked
    stand_ins = f", and {n_more:,} more in place of values that are missing" if n_more else ""
    yield f"It uses {n_asked:,} of {counted(len(model.schema.columns), 'column')}{stand_ins}."
    if chief := [one.name for one in ranked_importances(model)[:3] if one.is_tested]:
        yield f"It relies most on {', then '.join(chief)}."


def _quality(model: Model, result: Result | None) -> Iterator[Html]:
    untested = "How it does on new rows has not been measured."
    if result is None:
        yield paragraph(untested, "The figures here are for the rows that it learned from, and so flatter it.")
        return
    figures, start = result.figures, f"On {rows_of(result)}, it is "
    if model.schema.target.is_numeric:
        miss, baseline = (_number(figures.get(name, np.inf)) for name in ("rmse", "baseline_rmse"))
        claim = [start, tag("strong", f"typically off by {miss}"), " (the root mean squared error, or RMSE)."]
        yield paragraph(joined(claim), f"Always giving the mean would be off by {baseline}.")
    else:
        right = tag("strong", f"right {percent(1 - figures['error'], 1)} of the time")
        sentences: list[str] = [joined([start, right, "."])]
        if "baseline_error" in figures:
            simplest = percent(1 - figures["baseline_error"], 1)
            sentences.append(f"Always giving the commonest outcome would be right {simplest} of the time.")
            if only_ranks(figures["error"], figures["baseline_error"], figures.get("auc", 0.0)):
                sentences.append("So its worth is in how it ranks the rows, and not in its plain answers.")
        yield paragraph(*sentences)
        yield paragraph(_ranking(model, figures["auc"]) if "auc" in figures else "")
    if not result.is_fair:
        yield tag("p", f"{warning_about(result)} {untested}", class_="warning")


def _ranking(model: Model, auc: float) -> str:
    if event := _event_of_two(model.schema.target):
        pair = f"one row that is {event} and one that is not, it gives the first the higher chance"
    else:
        pair = "one row with some outcome and one without, it gives the first the higher chance of it"
    return f"Given {pair} {percent(auc)} of the time (this is the AUC). Guessing would get 50%."


def _groups(predictor: Tree | RuleSet) -> Html:
    """The leaves or rules that differ most from all rows, each with its figure and its conditions."""
    summaries, target = Summaries(predictor), predictor.schema.target
    coverage, indices = summaries.coverage, rule_indices(predictor)
    indices = indices if isinstance(predictor, Tree) else indices[:-1]
    indices = indices[coverage.weights[indices] > 0]
    weights = coverage.weights[indices]
    if rates := summaries.rates:
        values = coverage.class_weights[indices, target.event_label] / weights
        chosen = _most_distinct(values - rates.base, weights)
        lead = f"Of all rows, {rates.figure(rates.base)} have {event_equation(target)}. In these groups, that share is:"
        figures = list(map(rates.figure, values[chosen]))
    elif target.is_numeric:
        values = coverage.means[indices]
        chosen = _most_distinct(values - coverage.means[0], weights)
        lead = f"The mean of all rows is {_number(coverage.means[0])}. In these groups, it is:"
        figures = [with_thousands(summaries.number(values[at], indices[at], 3)) for at in chosen]
    else:
        by_size = np.argsort(-weights * coverage.accuracies[indices], kind="stable")
        chosen = by_size[np.sort(np.unique(predictor.answers[indices[by_size]], return_index=True)[1])[:MOST_GROUPS]]
        lead = "The largest groups that get different answers:"
        figures = [f"{percent(coverage.accuracies[at])} are {summaries.answer(at)}" for at in indices[chosen].tolist()]
    kind, noun = ("node", "leaf") if isinstance(predictor, Tree) else ("rule", "rule")
    conditions, wording, items = SegmentConditions(predictor), Wording(predictor.schema, notation="typeset"), []
    for index, figure in zip(indices[chosen].tolist(), figures, strict=True):
        link = tag("a", f"{noun} {predictor.numbers[index]}", href=f"#{kind}-{predictor.numbers[index]}")
        size = tag("span", f"({summaries[index].size}; ", link, ")", class_="note")
        # A line breaks between conditions sooner than inside one.
        where = Html(" and ".join(tag("span", part) for part in wording.parts(conditions(index))))
        items.append(tag("li", tag("strong", figure), " ", tag("span", "where ", where, " ", size, class_="where")))
    source = note("These figures are for the rows that it learned from.")
    return joined([paragraph(lead), tag("ul", *items, id="groups"), source])


def _most_distinct(differences: Array, weights: Array) -> Array:
    """The positions of a few groups from each side of the whole, the highest first.

    A group counts by its difference times its size, so that a tiny one with an extreme figure is passed over.
    """
    ranked = np.argsort(-weights * np.abs(differences), kind="stable")
    above, below = ranked[differences[ranked] > 0], ranked[differences[ranked] <= 0]
    n_above = max(MOST_GROUPS // 2, MOST_GROUPS - len(below))
    chosen = np.concatenate([above[:n_above], below])[:MOST_GROUPS]
    return chosen[np.argsort(-differences[chosen], kind="stable")]
